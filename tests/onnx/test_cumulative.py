"""Running totals and determinants."""

import numpy as np

from .cases import (
    Case,
    Const,
    assert_mentions,
    by_reference,
    case,
    check,
    f32,
    grid,
    ints,
    noise,
    parse,
    refusal,
)
from .sweeps import sweep

FLAGS = grid(exclusive=[0, 1], reverse=[0, 1])


def test_sums_along_every_axis():
    shapes = [(3, 5, 37), (1, 4, 1), (0, 3), (6,)]
    check(
        [
            case("CumSum", noise(*shape), ints(axis), **flags)
            for shape in shapes
            for axis in range(-1, len(shape) - 1)
            for flags in FLAGS
        ]
    )


def test_types_and_products():
    x = np.random.default_rng(0).integers(1, 4, (4, 6))
    types = [np.int32, np.int64, np.uint32, np.uint64, np.float16, np.float32, np.float64]
    cases = [
        case(op, x.astype(dtype), Const(np.int32(index % 2)), opset=26, **FLAGS[index % 4])
        for op in ("CumSum", "CumProd")
        for index, dtype in enumerate(types)
    ]
    ones = np.ones(3000, np.float16)
    cases.append(case("CumSum", ones, ints(0), opset=26).gives(np.float16(np.arange(1, 3001))))
    cases.append(case("CumProd", Const(x), ints(1), opset=26, reverse=1))
    check(cases, by_reference)


def test_a_scan_between_maps_and_views():
    model = parse("""g (float[6, 20] x) => (float[20, 2, 3] y) {
        axis = Constant<value = int64 {0}>()
        shape = Constant<value = int64[3] {2, 3, 20}>()
        a = Exp(x)
        b = CumSum<reverse = 1>(a, axis)
        c = Mul(b, x)
        d = Reshape(c, shape)
        y = Transpose<perm = [2, 0, 1]>(d)
    }""")
    check([Case("fused", model, {"x": noise(6, 20)})])


def test_logarithms_of_sums():
    inf, nan = np.inf, np.nan
    edges = np.array([[-inf, -inf, 1, -inf], [1e4, 1e4, -1e4, inf], [inf, inf, nan, 0]])
    cases = [
        case("LogCumSumExp", x.astype(dtype), axis=axis, opset=29)
        for x in (edges, noise(5, 19) * 100, noise(0, 2))
        for dtype in (np.float16, np.float32, np.float64)
        for axis in (0, -1)
    ]
    long = case("LogCumSumExp", np.zeros(100_000, np.float32), opset=29)
    check([*cases, long.gives(f32(np.log(np.arange(1, 100_001))))], by_reference, rtol=1e-5)


def test_determinants():
    singular = f32([[[0, 1], [0, 2]], [[1, 2], [2, 4]], [[0, 1], [1, 0]], [[np.nan, 1], [0, 1]]])
    matrices = [noise(1, 1), noise(2, 3, 3, 3), noise(20, 20), noise(0, 2, 2), noise(2, 0, 0)]
    matrices += [singular, noise(3, 7, 7, dtype=np.float64), noise(4, 4, dtype=np.float16)]
    matrices.append(np.diag(f32([1e30, 1e30, 1e-30, 1e-30])))
    with np.errstate(invalid="ignore"):
        check(
            [case("Det", x).gives(np.linalg.det(np.float64(x)).astype(x.dtype)) for x in matrices]
        )


def test_sizes_in_a_range():
    sizes = [{"m": 2, "n": 1}, {"m": 1, "n": 19}, {"m": 7, "n": 4}]
    for axis in (0, 1):
        sweep(lambda m, n, a=axis: case("CumSum", noise(m, n), ints(a), **FLAGS[3 * a]), *sizes)
    sweep(lambda m, n: case("Det", noise(m, n, n)), *sizes)


def test_bad_nodes():
    assert_mentions(refusal(case("CumSum", noise(2), ints(1))), "no axis 1")
    assert_mentions(refusal(case("CumSum", noise(2, 2), ints([0, 1]))), "one integer")
    assert_mentions(refusal(case("LogCumSumExp", f32(1), opset=29)), "no axis 0")
    assert_mentions(refusal(case("Det", noise(2, 3))), "square")
    assert_mentions(refusal(case("Det", noise(2))), "square")
