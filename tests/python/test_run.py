"""What `run` takes, what it refuses, and what it returns."""

import array
import collections
import ctypes
import sys
import types

import numpy as np
import pytest
import tensmith
from onnx import helper

from .models import build, cast, identities, lookup, port, random, sum_and_difference

NUMBERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES = [*NUMBERS, "float16", "float32", "float64", "bool"]
A, B = random(3, 4, seed=1), random(3, 4, seed=2)


@pytest.fixture(scope="module")
def model():
    return tensmith.compile(sum_and_difference())


@pytest.fixture(scope="module")
def every_type():
    return tensmith.compile(identities({name: name for name in DTYPES}, [6]))


def one_of_each():
    return {name: np.array([0, 1, 2, 3, 100, 127], name) for name in DTYPES}


def assert_equal(outputs, expected):
    assert type(outputs) is list
    for output, value in zip(outputs, expected, strict=True):
        assert type(output) is np.ndarray
        np.testing.assert_array_equal(output, value, strict=True)


def misaligned(values):
    moved = np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)
    assert not moved.flags.aligned
    return moved


def swapped(values):
    return values.astype(values.dtype.newbyteorder())


LAYOUTS = {
    "plain": lambda a: a,
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "column-major": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "misaligned": misaligned,
    "byte-swapped": swapped,
    "all three": lambda a: misaligned(swapped(a).T).T,
    "memoryview": memoryview,
    "array.array": lambda a: memoryview(array.array("f", a.flat)).cast("B").cast("f", a.shape),
    "ctypes": lambda a: (ctypes.c_float * 4 * 3).from_buffer_copy(a),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_answer(model, layout):
    a = LAYOUTS[layout](A.copy())
    assert_equal(model.run({"a": a, "b": B}), [B + A, B - A])
    np.testing.assert_array_equal(a, A)


def test_a_broadcast_input(model):
    assert_equal(model.run({"a": np.broadcast_to(A[0], (3, 4)), "b": B}), [B + A[0], B - A[0]])


@pytest.mark.parametrize("kind", [collections.OrderedDict, types.MappingProxyType])
def test_any_mapping(model, kind):
    assert_equal(model.run(kind({"a": A, "b": B})), [B + A, B - A])


@pytest.mark.parametrize("layout", [np.asarray, swapped, lambda a: np.repeat(a, 2)[::2]])
def test_every_type_in_and_out(every_type, layout):
    inputs = one_of_each()
    outputs = every_type.run({name: layout(value) for name, value in inputs.items()})
    assert_equal(outputs, inputs.values())


def test_ready_arrays_run_no_python_code(every_type):
    inputs = one_of_each() | {"int64": np.arange(6, dtype=np.longlong)}
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        every_type.run(inputs)
    finally:
        sys.setprofile(None)
    assert "c_call" in events
    assert "call" not in events


@pytest.mark.parametrize("wanted", DTYPES)
def test_no_type_passes_for_another(every_type, wanted):
    for given in {*DTYPES, "complex64", "datetime64[s]", "object", "|S4"} - {wanted}:
        with pytest.raises(tensmith.InvalidError) as caught:
            every_type.run(one_of_each() | {wanted: np.zeros(6, given)})
        assert f"'{wanted}' has type {given}, but the model takes {wanted}" in str(caught.value)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": A}, "missing input 'b'; the model takes 'b', 'a'"),
        ({}, "missing input 'b', 'a'"),
        ({"a": A, "b": B, "c": A}, "unknown input 'c'; the model takes 'b', 'a'"),
        ({"a": A, "B": B}, "unknown input 'B' and missing input 'b'"),
        ({0: A, 1: B}, "unknown input 0, 1"),
        (collections.defaultdict(lambda: A), "missing input"),
        (A, "a dict of arrays by name, not ndarray"),
        ((A, B), "a dict of arrays by name, not tuple"),
        ({"a": A.reshape(4, 3), "b": B}, "'a' has shape (4, 3), but the model was compiled for"),
        ({"a": A.ravel(), "b": B}, "shape (12,)"),
        ({"a": A[..., None], "b": B}, "shape (3, 4, 1)"),
        ({"a": A[:1], "b": B}, "shape (1, 4)"),
        ({"a": np.float32(1), "b": B}, "shape ()"),
        ({"a": A.tolist(), "b": B}, "'a' has type float64"),
        ({"a": A.tobytes(), "b": B}, "'a' has type"),
        ({"a": None, "b": B}, "'a' has type object"),
        ({"a": [[1], [1, 2]], "b": B}, "'a' cannot be read as an array"),
    ],
)
def test_bad_inputs_get_one_clear_error(model, inputs, message):
    with pytest.raises(tensmith.InvalidError) as caught:
        model.run(inputs)
    assert message in str(caught.value)
    assert caught.value.__context__ is None or caught.value.__suppress_context__
    assert_equal(model.run({"a": A, "b": B}), [B + A, B - A])


def test_a_failure_inside_the_model_is_raised():
    model = tensmith.compile(lookup(A))
    with pytest.raises(tensmith.InvalidError, match="out of range"):
        model.run({"index": np.int64(3)})
    assert_equal(model.run({"index": 2}), [A[2]])


def test_scalars():
    model = tensmith.compile(sum_and_difference(()))
    expected = [np.array(5, np.float32), np.array(1, np.float32)]
    assert_equal(model.run({"a": np.float32(2), "b": np.array(3, np.float32)}), expected)
    assert_equal(model.run({"a": np.float32(2), "b": np.array(3, ">f4")}), expected)
    with pytest.raises(tensmith.InvalidError, match="float64"):
        model.run({"a": 2.0, "b": np.float32(3)})


def test_empty_tensors():
    empty = np.zeros((0, 4), np.float32)
    model = tensmith.compile(sum_and_difference((0, 4)))
    assert_equal(model.run({"a": empty, "b": empty}), [empty, empty])


def test_a_model_without_inputs_returns_a_copy_of_its_constant():
    node = helper.make_node("Identity", ["w"], ["y"])
    model = tensmith.compile(build([node], [], [port("y", [3, 4])], w=A))
    model.run({})[0].fill(0)
    assert_equal(model.run({}), [A])


def test_any_nonzero_byte_is_true():
    model = tensmith.compile(cast(bool, np.float32, [11]))
    for position in range(11):
        mask = np.zeros(11, np.uint8)
        mask[position] = 255
        assert_equal(model.run({"x": mask.view(bool)}), [np.float32(mask != 0)])


def test_names_stay_text():
    name = 'größe/"%s":0'
    model = tensmith.compile(identities({name: np.float32}, [3, 4]))
    assert model.outputs[0].name == f"{name}_out"
    assert_equal(model.run({name: A}), [A])


def test_outputs_are_new_aligned_and_outlive_the_model():
    model = tensmith.compile(identities({"x": np.float32}, [3, 4]))
    inputs = [A + i for i in range(20)]
    outputs = [model.run({"x": x})[0] for x in inputs]
    del model
    assert_equal(outputs, inputs)
    for x, output in zip(inputs, outputs, strict=True):
        assert output.ctypes.data % 64 == 0
        assert output.flags.c_contiguous and output.flags.writeable
        assert not np.shares_memory(x, output)


def test_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    widen = tensmith.compile(cast(bfloat16, np.float32, [3, 4]))
    narrow = tensmith.compile(cast(np.float32, bfloat16, [3, 4]))
    rounded = A.astype(bfloat16)
    assert_equal(narrow.run({"x": A}), [rounded])
    for layout in (np.asarray, np.asfortranarray, misaligned, swapped):
        assert_equal(widen.run({"x": layout(rounded)}), [rounded.astype(np.float32)])
    for other in (np.uint16, np.float16):
        with pytest.raises(tensmith.InvalidError, match="takes bfloat16"):
            widen.run({"x": rounded.view(other)})


def test_bfloat16_without_ml_dtypes_says_what_to_install(monkeypatch):
    proto = cast(pytest.importorskip("ml_dtypes").bfloat16, np.float32, [3, 4])
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(tensmith.UnsupportedError, match="pip install ml_dtypes"):
        tensmith.compile(proto)


def test_torch_tensors(model):
    torch = pytest.importorskip("torch")
    a = torch.tensor(A)
    for tensor in (a, a.T.contiguous().T, torch.nn.Parameter(a)):
        assert_equal(model.run({"a": tensor, "b": B}), [B + A, B - A])
    for tensor, message in [(a.double(), "float64"), (a.to("meta"), r"\.cpu\(\)")]:
        with pytest.raises(tensmith.InvalidError, match=message):
            model.run({"a": tensor, "b": B})

    widen = tensmith.compile(cast(pytest.importorskip("ml_dtypes").bfloat16, np.float32, [3, 4]))
    assert_equal(widen.run({"x": a.bfloat16()}), [a.bfloat16().float().numpy()])


def test_a_written_input_is_never_a_copy(tmp_path):
    path = tmp_path / "negate.tsm"
    path.write_text("x = input float32[2]\ny = neg(x)\nz = copy(y)\noutput(z)\nstore(x, z)\n")
    model = tensmith.compile(path)
    assert model.inputs[0].is_written
    x = np.array([1, 2, 3, 4], np.float32)
    assert model.run({"x": x[:2]})[0].tolist() == [-1, -2]
    assert x.tolist() == [-1, -2, 3, 4]
    for unfit in (x[::2], np.frombuffer(bytes(8), np.float32)):
        with pytest.raises(tensmith.InvalidError, match="'x' is written in place"):
            model.run({"x": unfit})
