"""Sweeps over the attributes of convolution, pooling, padding and resizing."""

import numpy as np
import pytest

from .cases import Const, by_reference, case, check, f32, floats, grid, ints, noise

SPATIAL = {1: (7,), 2: (6, 7), 3: (4, 5, 6)}
AUTO_PADS = ["VALID", "SAME_UPPER", "SAME_LOWER"]


def paddings(rank):
    return [{"pads": [1, 0, 1][:rank] + [0, 1, 1][:rank]}] + [{"auto_pad": a} for a in AUTO_PADS]


@pytest.mark.parametrize("rank", SPATIAL)
def test_conv(rank):
    x, kernel = noise(2, 4, *SPATIAL[rank]), (2, 3, 2)[:rank]
    cases = []
    for index, padding in enumerate(paddings(rank) * 3):
        group = (1, 2, 4)[index % 3]
        weights = Const(noise(4, 4 // group, *kernel))
        bias = Const(noise(4)) if index % 2 else None
        steps = [{}, {"strides": [2, 3, 2][:rank]}, {"dilations": [2] * rank}][index // 4]
        cases.append(case("Conv", x, weights, bias, group=group, **steps, **padding))
    cases.append(case("Conv", x, noise(3, 4, *kernel), noise(3), kernel_shape=kernel))
    # ONNX Runtime refuses dilations with auto_pad.
    check(cases, oracle=by_reference)


@pytest.mark.parametrize("rank", SPATIAL)
def test_pools(rank):
    # Few distinct values, so that the indices have ties to break.
    x = np.round(noise(2, 2, *SPATIAL[rank]))
    base = {"kernel_shape": [3, 2, 2][:rank], "strides": [2] * rank}
    cases = []
    for index, options in enumerate([*paddings(rank), {"dilations": [1, 2, 2][-rank:]}]):
        for ceil_mode in (0, 1):
            window = base | options | {"ceil_mode": ceil_mode}
            flag = (index + ceil_mode) % 2
            cases.append(case("MaxPool", x, outputs=2, storage_order=flag, **window))
            cases.append(case("AveragePool", x, count_include_pad=1 - flag, **window))
        cases.append(case("LpPool", x, p=1 + index % 3, ceil_mode=1, **base, **options))
    check(cases)


def test_max_pool_of_integers_and_infinities():
    x = np.array([[[-128, -128, -5, 7]]], np.int8)
    window = {"kernel_shape": [2], "pads": [1, 1]}
    low = f32([[[-np.inf] * 2]])
    check(
        [
            case("MaxPool", x, **window).gives(np.array([[[-128, -128, -5, 7, 7]]], np.int8)),
            case("MaxPool", low, outputs=2, **window).gives(f32([[[-np.inf] * 3]]), [[[0, 0, 1]]]),
        ]
    )


def test_pad():
    x = noise(3, 4)
    cases = []
    for mode in ("constant", "reflect", "edge", "wrap"):
        cases += [
            case("Pad", x, ints([1, 2, 2, 3]), mode=mode).gives(np.pad(x, [(1, 2), (2, 3)], mode)),
            case("Pad", x, ints([9, 7]), None, ints([-1]), mode=mode).gives(
                np.pad(x, [(0, 0), (9, 7)], mode)
            ),
            case("Pad", x, ints([-1, 1, 1, -1]), mode=mode).gives(
                np.pad(x[1:, :-1], [(0, 1), (1, 0)], mode)
            ),
            case("Pad", x[:1], ints([2, 0, 1, 0]), mode=mode).gives(
                np.pad(x[:1], [(2, 1), (0, 0)], mode)
            ),
        ]
    cases += [
        case("Pad", x, ints([0, 1, 0, 1]), f32(7)),
        case("Pad", x, opset=10, pads=[1, 0, 0, -2], value=1.5),
        case("Pad", f32([1, 2]), ints([-3, 3]), floats(9)).gives(f32([9, 9])),
    ]
    check(cases)


MAPPINGS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
TARGETS = [(floats([1, 1, 0.6, 2.5]),), (None, ints([1, 2, 9, 1]))]


def resize(target, **attributes):
    return case("Resize", noise(1, 2, 5, 6), None, *target, **attributes)


def test_resize_nearest():
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    sweep = grid(coordinate_transformation_mode=MAPPINGS, nearest_mode=roundings)
    check([resize(target, **options) for options in sweep for target in TARGETS], rtol=0, atol=0)


def test_resize_nearest_by_whole_factors():
    """Some of these only repeat each element, and are views."""
    mappings = [*MAPPINGS, "tf_half_pixel_for_nn"]
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    sweep = grid(coordinate_transformation_mode=mappings, nearest_mode=roundings)
    check([resize((floats([1, 1, 3, 2]),), **options) for options in sweep], rtol=0, atol=0)


def test_resize_nearest_at_a_tie_that_float32_misses():
    # Output 18 of 37 lies exactly between inputs 12 and 13 of 26.
    picked = [-((74 - (2 * i + 1) * 26) // 74) for i in range(37)]
    assert picked[18] == 12
    check([case("Resize", f32(range(26)), None, None, ints([37])).gives(f32(picked))])


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_resize_interpolating(mode):
    sweep = grid(coordinate_transformation_mode=MAPPINGS, antialias=[0, 1])
    cases = [
        resize(target, mode=mode, exclude_outside=index // 2 % 2, cubic_coeff_a=-0.5, **options)
        for index, options in enumerate(sweep)
        for target in TARGETS
    ]
    check(cases, oracle=by_reference)


def test_resize_crops_and_keeps_aspect():
    x = noise(1, 2, 5, 6)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    roi = floats([-0.3, 0.1, 0.7, 1.2])
    cases = []
    for mode in ("nearest", "linear", "cubic"):
        cases.append(case("Resize", x, roi, None, ints([4, 6]), axes=[2, 3], mode=mode, **crop))
        cases += [
            resize((None, ints([9, 4])), axes=[-1, 2], mode=mode, keep_aspect_ratio_policy=policy)
            for policy in ("stretch", "not_larger", "not_smaller")
        ]
    check(cases, oracle=by_reference)


def test_resize_at_old_opsets():
    x, empty = noise(1, 2, 5, 6), floats([])
    for_nn = {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    cases = [case("Resize", x, empty, empty, ints([1, 2, 3, 8]), opset=11, **for_nn)]
    for mode in ("nearest", "linear"):
        cases += [
            case("Upsample", x, opset=7, mode=mode, scales=[1.0, 1.0, 2.0, 1.5]),
            case("Upsample", x, floats([1, 1, 3, 2.5]), opset=9, mode=mode),
            case("Resize", x, floats([1, 1, 0.7, 1.7]), opset=10, mode=mode),
        ]
    check(cases)


def test_resize_rounds_and_saturates_integers():
    x = np.array([[0, 0, 254, 254, 2, 100]], np.uint8)
    cases = [case("Resize", x, None, floats([1, 2.5]), mode=mode) for mode in ("linear", "cubic")]
    check(cases, oracle=by_reference)
