"""Operators that put elements by index, and ReverseSequence."""

import numpy as np
import pytest
import tensmith

from .cases import assert_mentions, by_reference, case, check, grid, ints, noise, refusal
from .sweeps import sweep


def indices(size, *shape):
    return np.random.default_rng(shape).integers(-size, size, shape)


def test_scatter_elements():
    x = noise(4, 5, 6)
    cases = [
        case(
            "ScatterElements",
            x,
            indices(x.shape[choice["axis"]], 3, 5, 2),
            noise(3, 5, 2),
            **choice,
        )
        for choice in grid(axis=[0, 1, -1], reduction=["none", "add", "mul", "min", "max"])
    ]
    cases.append(case("ScatterElements", x, indices(4, 0, 5, 6), noise(0, 5, 6)))
    cases.append(
        case("ScatterElements", noise(3), np.int32(indices(3, 9)), noise(9), reduction="add")
    )
    cases.append(case("Scatter", noise(2, 3), ints([[2], [0]]), noise(2, 1), axis=1, opset=9))
    check(cases)


def test_scatter_elements_of_other_types():
    x, places, updates = indices(9, 3, 4), indices(3, 7, 4), indices(9, 7, 4)
    kinds = [("mean", np.int8), ("mean", np.float16), ("mean", np.float64), ("max", np.uint16)]
    check(
        [
            case("ScatterElements", x.astype(t), places, updates.astype(t), reduction=how, opset=29)
            for how, t in [*kinds, ("none", bool), ("add", bool)]
        ],
        by_reference,
    )


def cache_update(starts, steps=2, **attributes):
    batch = len(starts)
    cache, rows = noise(batch, 3, 6, 17), noise(batch, 3, steps, 17)
    return case("TensorScatter", cache, rows, np.array(starts), opset=24, **attributes)


def test_tensor_scatter():
    cases = [cache_update(starts) for starts in ([4], [0, 3])]
    cases += [cache_update(starts, mode="circular") for starts in ([5], [-1, 11])]
    cases += [cache_update([6], steps=0), cache_update([0], steps=6)]
    cases.append(case("TensorScatter", noise(2, 5), noise(2, 3), axis=1, opset=24))
    cases.append(case("TensorScatter", noise(1, 5), noise(1, 3), ints([1]), axis=-1, opset=24))
    check(cases, by_reference)


def test_max_unpool():
    x = noise(2, 2, 3, 2)
    places = np.random.default_rng(0).permutation(48)[:24].reshape(x.shape)
    check(
        [
            case("MaxUnpool", x, places, kernel_shape=[2, 2]),
            case("MaxUnpool", x, places, kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 0, 1]),
            case("MaxUnpool", np.float16(x), places, ints([2, 2, 7, 5]), kernel_shape=[2, 2]),
            case("MaxUnpool", x[0], np.arange(12).reshape(2, 3, 2), kernel_shape=[2], strides=[2]),
        ],
        by_reference,
    )


def test_reverse_sequence():
    lengths = np.array([0, 1, 3, 5])
    check(
        [
            case("ReverseSequence", noise(5, 4), lengths),
            case("ReverseSequence", indices(9, 4, 5, 2, 9), lengths, batch_axis=0, time_axis=1),
            case("ReverseSequence", noise(0, 2), np.array([0, 0])),
        ],
        by_reference,
    )


def test_sizes_in_a_range():
    sizes = [{"m": 2, "n": 1}, {"m": 1, "n": 4}, {"m": 5, "n": 3}]
    for make in (
        lambda m, n: case(
            "ScatterElements", noise(m, 7), indices(7, m, n), noise(m, n), axis=1, reduction="add"
        ),
        lambda m, n: case("ScatterND", noise(3, m), indices(3, n, 1), noise(n, m), reduction="add"),
        lambda m, n: case("ReverseSequence", noise(n, m), np.arange(m) % (n + 1)),
        lambda m, n: cache_update([m], steps=min(n, 6 - m)),
        lambda m, n: cache_update([1] * m, steps=n),
    ):
        sweep(make, *sizes, oracle=by_reference)


@pytest.mark.parametrize(
    ("one", "name", "bad_values"),
    [
        (
            case("ScatterElements", noise(3, 2), np.array([[0]]), noise(1, 1), axis=1),
            "in1",
            [2, -3],
        ),
        (cache_update([0]), "in2", [5, -1]),
        (cache_update([0, 0]), "in2", [5, -1]),
        (case("MaxUnpool", noise(1, 1, 1), np.array([[[0]]]), kernel_shape=[2]), "in1", [2, -1]),
        (case("ReverseSequence", noise(3, 2), np.array([0, 0])), "in1", [4, -1]),
    ],
)
def test_an_index_out_of_range_is_an_error(one, name, bad_values):
    compiled = tensmith.compile(one.model)
    for value in [*bad_values, 2**63 - 1, -(2**63)]:
        with pytest.raises(tensmith.Error, match="index"):
            compiled.run(one.feeds | {name: np.full_like(one.feeds[name], value)})
    np.testing.assert_equal(list(compiled.run(one.feeds)), by_reference(one.model, one.feeds))


def test_bad_nodes():
    x = noise(1, 2, 2)
    places = np.zeros(x.shape, np.int64)
    for one, words in [
        (case("ScatterElements", x, places, noise(1, 2, 1)), "shape"),
        (case("ScatterElements", x[:, :1], places, x), "longer than the data"),
        (case("ScatterElements", x, x, x), "int32 or int64"),
        (case("TensorScatter", x, x, axis=0, opset=24), "batch"),
        (cache_update([0], steps=7), "longer than the cache"),
        (case("MaxUnpool", x, places, kernel_shape=[2, 2]), "each spatial axis"),
        (case("MaxUnpool", x, places, kernel_shape=[0]), "positive"),
        (case("ReverseSequence", x, np.array([1, 1]), batch_axis=0), "time_axis"),
    ]:
        assert_mentions(refusal(one), "subject", words)
