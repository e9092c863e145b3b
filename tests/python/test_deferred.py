"""Models that lack a size or a value, and so are compiled when they are run."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import tensmith

from ..onnx.cases import by_onnxruntime, f32, noise, parse
from .test_shapes import CACHE, NONZERO, SUM

BROADCAST = "g (float[n, 3] a, float[m, 3] b) => (float[k, 3] y) { y = Add(a, b) }"
RESHAPE = "g (float[6] x, int64[2] s) => (float[a, b] y) { y = Reshape(x, s) }"


def compilations_after(model, text, **feeds):
    (actual,), (expected,) = model.run(feeds), by_onnxruntime(parse(text), feeds)
    np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, strict=True)
    return model.stats["compilations"]


def test_ranges_grow_geometrically():
    model = tensmith.compile(parse(SUM))
    assert model.inputs[1] == tensmith.Port("b", np.dtype(np.float32), ("n", 3))
    counts = [
        compilations_after(model, SUM, a=noise(size, 3), b=noise(size, 3, seed=1))
        for size in (1, 64, 7, 65, 1000, 1, 0, 500)
    ]
    assert counts == [1, 1, 1, 2, 2, 2, 3, 3]
    with pytest.raises(tensmith.InvalidError, match="dimension 'n'"):
        model.run({"a": noise(2, 3), "b": noise(3, 3)})
    with pytest.raises(tensmith.InvalidError, match="unknown input 'c' and missing input 'b'"):
        model.run({"a": noise(2, 3), "c": noise(2, 3)})


def test_a_size_of_one_broadcasts_and_a_misfit_is_the_real_error():
    model = tensmith.compile(parse(BROADCAST))
    counts = [
        compilations_after(model, BROADCAST, a=noise(n, 3), b=noise(m, 3))
        for n, m in [(4, 4), (1, 4), (1, 9), (5, 5)]
    ]
    assert counts == [1, 2, 2, 2]
    with pytest.raises(tensmith.InvalidError, match=r"Add.*\[2, 3\] and \[3, 3\]"):
        model.run({"a": noise(2, 3), "b": noise(3, 3)})


def test_a_range_that_was_given_still_holds():
    model = tensmith.compile(parse(BROADCAST), dims={"n": (1, 4)})
    with pytest.raises(tensmith.InvalidError, match=r"'n' has the range 1\.\.4"):
        model.run({"a": noise(5, 3), "b": noise(5, 3)})


def test_a_bound_on_the_data_needs_none_on_the_inputs():
    model = tensmith.compile(parse(NONZERO), dims={"found": 2})
    assert model.run({"x": f32([0, 1, 1])})[0].tolist() == [[1, 2]]
    with pytest.raises(tensmith.Error, match="'found' the size 3"):
        model.run({"x": f32([1, 1, 1])})


def test_what_needs_fixed_sizes_is_compiled_for_each():
    text = "g (float[n, m] x) => (y) { y = Squeeze(x) }"
    model = tensmith.compile(parse(text))
    for shape in [(3, 1), (3, 2), (1, 1), (3, 1)]:
        compilations_after(model, text, x=noise(*shape))


def test_an_input_of_unknown_rank():
    proto = parse("g (float[n] x) => (y) { y = Neg(x) }")
    proto.graph.input[0].type.tensor_type.ClearField("shape")
    model = tensmith.compile(proto)
    assert (model.inputs[0].shape, model.outputs[0].dtype) == ((...,), None)
    for shape in [(3,), (2, 4), (), (5,)]:
        np.testing.assert_array_equal(model.run({"x": noise(*shape)})[0], -noise(*shape))
    assert model.stats["compilations"] == 3


def test_values_that_decide_a_shape_are_cached():
    model = tensmith.compile(parse(RESHAPE))
    counts = [
        compilations_after(model, RESHAPE, x=noise(6), s=np.int64(shape))
        for shape in [(2, 3), (2, 3), (3, -1), (2, 3), (1, 6), (6, 1), (3, 2), (-1, 3), (0, 1)]
    ]
    assert counts[:5] == [1, 1, 2, 2, 3]
    with pytest.raises(tensmith.InvalidError, match="input 's' has type int32"):
        model.run({"x": noise(6), "s": np.int32([0, 1])})
    with pytest.raises(tensmith.InvalidError, match="Reshape"):
        model.run({"x": noise(6), "s": np.int64([4, 2])})


def test_values_that_keep_changing_are_measured_and_their_bound_grows():
    text = "g (int64 n) => (y) <int64 zero = {0}, int64 one = {1}> { y = Range(zero, n, one) }"
    model = tensmith.compile(parse(text))
    counts = [
        compilations_after(model, text, n=np.array(size))
        for size in (1, 2, 3, 4, 5, 0, 9000, (1 << 20) + 1, 8)
    ]
    assert counts == [1, 2, 3, 4, 4, 4, 4, 5, 5]


def test_the_cache_of_values_is_bounded(monkeypatch):
    monkeypatch.setattr("tensmith._variants.MOST_VARIANTS", 2)
    text = "g (float[2, 3, 4] x, int64[1] axes) => (y) { y = ReduceSum<keepdims=0>(x, axes) }"
    model = tensmith.compile(parse(text))
    counts = [
        compilations_after(model, text, x=noise(2, 3, 4), axes=np.int64([axis]))
        for axis in (0, 1, 0, 2, 0, 1)
    ]
    assert counts == [1, 2, 2, 3, 3, 4]


def test_stats_and_save_say_what_was_compiled(tmp_path):
    onnx.save(parse(SUM), tmp_path / "sum.onnx")
    model = tensmith.compile(tmp_path / "sum.onnx")
    (tmp_path / "sum.onnx").unlink()
    for ask in (lambda: model.stats, lambda: model.save(tmp_path / "early")):
        with pytest.raises(tensmith.InvalidError, match=r'until it has been run.*dims=\{"n"'):
            ask()
    model.run({"a": noise(2, 3), "b": noise(2, 3)})
    model.save(tmp_path / "bundle")
    assert tensmith.load(tmp_path / "bundle").stats.items() <= model.stats.items()

    model = tensmith.compile(parse(RESHAPE))
    model.run({"x": noise(6), "s": np.int64([2, 3])})
    assert model.stats["specialized"] == ["s"]
    with pytest.raises(tensmith.InvalidError, match=r"no one bundle.*--const s="):
        model.save(tmp_path / "late")
    assert [path.name for path in tmp_path.iterdir()] == ["bundle"]


def test_a_real_fault_is_raised_at_once():
    with pytest.raises(tensmith.UnsupportedError, match="Odd"):
        tensmith.compile(parse("g (float[n] x) => (y) { y = Odd(x) }"))


def test_a_state_outlives_a_compilation():
    model = tensmith.compile(parse(CACHE), dims={"past": (0, 500)}, state={"new_*": "old_*"})
    other = model.new_state()
    assert (model.run({"x": f32([1, 2])}), other.run({"x": f32([3])})) == ([8], [12])
    assert model.run({"x": np.ones(100, np.float32)}) == [208]
    assert other.copy().run({"x": f32([1])}) == other.run({"x": f32([1])}) == [14]
    assert model.stats["compilations"] == 2


def test_threads_share_one_compilation():
    model = tensmith.compile(parse(SUM))

    def is_right(size):
        a = noise(size, 3)
        return np.array_equal(model.run({"a": a, "b": a})[0], 2 * a)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(1, 60)))
    assert model.stats["compilations"] == 1
