"""Operators that choose elements by their order or their truth."""

import numpy as np
import pytest
import tensmith

from .cases import (
    Const,
    assert_mentions,
    by_onnxruntime,
    case,
    check,
    f32,
    floats,
    grid,
    ints,
    noise,
    parse,
    refusal,
)
from .sweeps import sweep

NUMBERS = [
    np.dtype(name) for name in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
]


def few_values(*shape, values=4):
    return np.random.default_rng(shape).integers(0, values, shape)


def top_k(x, k, axis=-1, largest=1):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
    one = case("TopK", x, ints([k]), axis=axis, largest=largest, outputs=2)
    return one.gives(np.take_along_axis(x, order, axis), order)


def test_top_k_of_every_type_at_its_extremes():
    cases = []
    for dtype in NUMBERS:
        x = np.frombuffer(np.random.default_rng(0).bytes(600 * dtype.itemsize), dtype).copy()
        if dtype.kind == "f":
            x[::11] = np.resize([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0], 55)
        else:
            x[::11] = np.resize(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype), 55)
        with np.errstate(invalid="ignore"):
            cases += [top_k(x, k, largest=largest) for k in (3, 600) for largest in (0, 1)]
    with np.errstate(invalid="ignore"):
        check(cases, rtol=0, atol=0)


def test_top_k_is_stable_however_long_the_row():
    rising = np.arange(3000, dtype=np.float32)
    rows = np.stack([noise(3000), rising, -rising, f32(few_values(3000)), rising * 0])
    cases = [top_k(rows, **choice) for choice in grid(k=[0, 1, 24, 25, 700], largest=[0, 1])]
    cases += [top_k(f32(few_values(4, 5, 6)), 3, axis) for axis in (0, 1)]
    cases += [top_k(noise(0, 3), 2), top_k(noise(2, 0), 0), top_k(noise(3, 50_000), 50_000)]
    cases.append(case("TopK", noise(3, 4), k=2, axis=0, opset=9, outputs=2))
    cases.append(case("TopK", Const(noise(3, 4)), ints([2]), opset=10, outputs=2))
    check(cases, rtol=0, atol=0)


def test_k_may_be_data():
    one = case("TopK", noise(3, 9), np.array([1]), outputs=2)
    compiled = tensmith.compile(one.model)
    for k in (4, 0, 9):
        feeds = one.feeds | {"in1": np.array([k])}
        np.testing.assert_equal(list(compiled.run(feeds)), top_k(noise(3, 9), k).expected)
    for k in (10, -1):
        with pytest.raises(tensmith.Error):
            compiled.run(one.feeds | {"in1": np.array([k])})


def test_non_zero_and_compress():
    sparse = few_values(7, 100, values=40) == 0
    tensors = [sparse, ~sparse, f32([0, -0.0, np.nan, 2]), few_values(2, 3, 4), f32([0, 0])]
    tensors += [noise(2, 0), np.float16([[1], [0]])]
    cases = [case("NonZero", x).gives(np.stack(np.nonzero(x))) for x in tensors]
    cases += [case("NonZero", f32(n)).gives(np.zeros((0, n), np.int64)) for n in (0, 1)]
    cases.append(case("NonZero", Const(sparse)))
    for condition in ([True, False, True], [False, True], [False]):
        for axis in ({}, {"axis": 0}, {"axis": -1}):
            cases.append(case("Compress", noise(3, 4), np.array(condition), **axis))
    cases.append(case("Compress", noise(3, 4), Const(np.array([False, True, True])), axis=1))
    check(cases)


def test_selections_by_one_mask_share_a_dimension():
    model = parse("""g (bool[9] m, int64[9] x) => (int64[1, n] y) {
        a = NonZero(m)
        b = NonZero(m)
        c = Compress(x, m)
        d = Add(a, b)
        y = Add(d, c)
    }""")
    with pytest.raises(tensmith.Error, match="'b'"):
        tensmith.compile(model, dims={"b": 9})
    feeds = {"m": np.arange(9) % 4 == 0, "x": np.arange(9)}
    assert tensmith.compile(model, dims={"a": 9}).run(feeds)[0].tolist() == [[0, 12, 24]]


def test_a_condition_past_the_axis_is_a_bad_index():
    one = case("Compress", noise(2), np.array([True, False, True]))
    with pytest.raises(tensmith.Error, match="index"):
        tensmith.compile(one.model).run(one.feeds)


def test_unique():
    flat = [f32(few_values(3, 40, values=30)), np.int8([3, -1, 3]), few_values(5), noise(1)]
    cases = [case("Unique", x, sorted=order, outputs=4) for x in flat for order in (0, 1)]
    for choice in grid(axis=[0, -1], sorted=[0, 1]):
        x = np.moveaxis(f32(few_values(60, 2, 2, values=2)), 0, choice["axis"])
        cases.append(case("Unique", x.copy(), outputs=4, **choice))
    for x in (f32([np.nan, 1, np.nan, -np.inf]), few_values(9) > 1, noise(0), f32(2)):
        y, first, inverse, counts = np.unique(x, True, True, True)
        cases.append(case("Unique", x, outputs=4).gives(y, first, inverse.ravel(), counts))
    check(cases)


def detections(images, classes, count):
    random = np.random.default_rng(count)
    corners = random.uniform(0, 40, (images, count, 2))
    boxes = np.concatenate([corners, corners + random.uniform(-12, 12, corners.shape)], 2)
    return f32(boxes), f32(random.integers(-20, 100, (images, classes, count)) / 100)


def test_non_max_suppression():
    boxes, scores = detections(2, 3, 500)
    cases = [
        case(
            "NonMaxSuppression",
            boxes,
            scores,
            ints([most]),
            floats([overlap]),
            bar,
            center_point_box=center,
        )
        for most, overlap, bar, center in [
            (5, 0.5, None, 0),
            (2**63 - 1, 0.3, None, 0),
            (70, 0, floats(0.2), 0),
            (100, 0.1, floats(0.9), 1),
            (20, 0.01, None, 1),
            (9, 1, floats(2), 0),
            (0, 0.5, None, 0),
        ]
    ]
    cases.append(case("NonMaxSuppression", boxes, scores))
    cases.append(case("NonMaxSuppression", *detections(1, 2, 0), ints([3])))
    cases.append(case("NonMaxSuppression", *detections(1, 1, 40_000), ints([50]), floats(0.1)))
    halves = f32([[[0, 0, 1, 2], [0, 0, 1, 1], [5, 5, 6, 6], [np.nan, 0, 1, 1]]])
    tie = case("NonMaxSuppression", halves, f32([[[3, 2, np.nan, -np.inf]]]), ints(9), floats(0.5))
    check([*cases, tie.gives([[0, 0, 0], [0, 0, 1], [0, 0, 3]])])


def test_suppression_takes_its_limits_at_run_time():
    one = case("NonMaxSuppression", *detections(1, 40, 300), np.array([1]), f32([0]), f32([0]))
    compiled = tensmith.compile(one.model, threads=3)
    for most, overlap, bar in [(3, 0.5, 0), (10**12, 0.2, 0.5), (0, 0.5, 0), (-1, 0.5, 0)]:
        feeds = one.feeds | {"in2": np.array([most]), "in3": f32([overlap]), "in4": f32([bar])}
        np.testing.assert_equal(list(compiled.run(feeds)), by_onnxruntime(one.model, feeds))


@pytest.mark.parametrize(
    "make",
    [
        lambda m, n: case("TopK", noise(m, n), ints([3]), outputs=2),
        lambda m, n: case("NonZero", few_values(m, n)),
        lambda m, n: case("Unique", f32(few_values(n, m)), axis=0, sorted=0, outputs=4),
        lambda m, n: case("NonMaxSuppression", *detections(m, 2, n), ints([9]), floats([0.1])),
    ],
)
def test_sizes_in_a_range(make):
    sweep(make, {"m": 2, "n": 3}, {"m": 1, "n": 90}, {"m": 4, "n": 17})


def test_bad_nodes():
    boxes, scores = detections(1, 2, 3)
    for one, words in [
        (case("TopK", noise(3), ints([4]), outputs=2), "k must be"),
        (case("TopK", noise(3), ints([-1]), outputs=2), "k must be"),
        (case("TopK", noise(3), floats([1]), outputs=2), "int64"),
        (case("TopK", f32(1), ints([1]), outputs=2), "no axis"),
        (case("Compress", noise(3), np.ones((1, 3), bool)), "shape"),
        (case("Unique", noise(3), axis=1), "no axis"),
        (case("NonMaxSuppression", boxes[..., :3], scores), "shape"),
        (case("NonMaxSuppression", boxes, scores[..., :2]), "shape"),
        (case("NonMaxSuppression", boxes, np.float64(scores)), "float32"),
    ]:
        assert_mentions(refusal(one), "subject", words)
