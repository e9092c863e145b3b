"""Operators that sample, pool or assemble images at computed places."""

import numpy as np
import pytest
import tensmith

from .cases import (
    Const,
    assert_mentions,
    by_reference,
    case,
    check,
    f32,
    grid,
    ints,
    noise,
    refusal,
)
from .sweeps import sweep

PADDINGS = ["zeros", "border", "reflection"]


def test_grid_sample():
    x, points = noise(2, 3, 4, 5), noise(2, 6, 7, 2) * 1.5
    choices = grid(mode=["nearest", "linear", "cubic"], padding_mode=PADDINGS, align_corners=[0, 1])
    cases = [case("GridSample", x, points, **choice) for choice in choices]
    cases.append(case("GridSample", x, points, opset=16, mode="bicubic"))
    check(cases)


def test_grid_sample_in_other_ranks():
    cases = [
        case("GridSample", noise(2, 2, *[3] * rank), noise(2, *[2] * rank, rank), **choice)
        for rank, choice in [
            (1, {"mode": "cubic", "padding_mode": "reflection"}),
            (3, {"mode": "cubic"}),
            (3, {"mode": "nearest", "padding_mode": "border"}),
            (4, {"align_corners": 1}),
        ]
    ]
    check(cases, oracle=by_reference)


def test_grid_sample_at_the_extremes():
    x = f32([[[np.nan, 2, 4]]])
    far = f32([[[-9], [np.inf], [1e30], [2 / 3]]])
    middle = f32([[[0.5]]])
    check(
        [
            case("GridSample", x, far).gives(f32([[[0, 0, 0, 4]]])),
            case("GridSample", x, far[:, 1:], padding_mode="border").gives(f32([[[4, 4, 4]]])),
            case("GridSample", x, middle * np.nan).gives(f32([[[np.nan]]])),
            case("GridSample", x[..., :0], middle).gives(f32([[[0]]])),
            case(
                "GridSample", x[..., 2:], far[:, :1], padding_mode="reflection", align_corners=1
            ).gives(f32([[[4]]])),
            case("GridSample", np.uint8([[[1, 2, 9]]]), middle).gives(np.uint8([[[7]]])),
            case("GridSample", np.array([[[0, 0, 2**60 + 1]]]), middle, mode="nearest").gives(
                [[[2**60 + 1]]]
            ),
        ]
    )


def test_affine_grid():
    check(
        [
            case("AffineGrid", noise(2, rank, rank + 1), ints([2, 3, *sizes]), align_corners=flag)
            for rank, sizes in [(2, (4, 5)), (3, (2, 3, 4))]
            for flag in (0, 1)
        ]
    )


def boxes(count, size):
    """Some are tiny, and some lie partly or wholly outside the image."""
    starts = noise(count, 2) * size / 2 + size / 3
    return np.hstack([starts, starts + noise(count, 2, seed=1) ** 2 * size / 2])


def roi_align(count=12, size=9, **attributes):
    x, owners = noise(2, 3, size, 8), np.arange(count) % 2
    shape = {"output_height": 2, "output_width": 3, "spatial_scale": 0.8}
    return case("RoiAlign", x, boxes(count, size), owners, **shape, **attributes)


def max_roi_pool(count=12, size=9):
    rois = np.hstack([f32(np.arange(count) % 2)[:, None], boxes(count, size)])
    return case("MaxRoiPool", noise(2, 3, size, 8), rois, pooled_shape=[2, 3], spatial_scale=0.8)


def test_roi_align():
    choices = grid(mode=["avg", "max"], sampling_ratio=[0, 2])
    mappings = ["half_pixel", "output_half_pixel"]
    cases = [
        roi_align(coordinate_transformation_mode=mapping, **choice)
        for choice in choices
        for mapping in mappings
    ]
    check([*cases, roi_align(opset=10), roi_align(0), roi_align(0, sampling_ratio=1)])


def test_roi_align_of_huge_and_flat_boxes():
    rois = f32([[-300, -200, 400, 90], [-50, 1, 2, 3], [1, 1, 1, 3], [0, 0, 3, 200]])
    x, owners = noise(1, 2, 3, 4) - 1, np.zeros(4, np.int64)
    check(
        [case("RoiAlign", x, rois, owners, mode=mode, output_height=2) for mode in ("avg", "max")],
        atol=1e-7,
    )


def test_a_box_outside_the_batch_is_an_error():
    one = roi_align()
    model = tensmith.compile(one.model)
    with pytest.raises(tensmith.Error, match="index"):
        model.run(one.feeds | {"in2": np.full(12, 2)})
    [pooled] = model.run(
        one.feeds | {"in1": np.tile(f32([np.nan, -np.inf, 1e30, np.inf]), (12, 1))}
    )
    assert pooled.shape == (12, 3, 2, 3)


def test_max_roi_pool():
    check([max_roi_pool(40)], rtol=0, atol=0)


@pytest.mark.parametrize(
    "make", [roi_align, lambda **sizes: roi_align(sampling_ratio=2, **sizes), max_roi_pool]
)
def test_symbolic_boxes_and_images(make):
    sweep(make, {"count": 7, "size": 20}, {"count": 0, "size": 5}, {"count": 3, "size": 1})


def deform_conv(height=5, groups=2, offset_groups=3):
    x, outputs = noise(2, 6, height, 6), ((height + 1) // 2, 3)
    return case(
        "DeformConv",
        x,
        Const(noise(6, 6 // groups, 2, 3)),
        noise(2, offset_groups * 12, *outputs) * 2,
        Const(noise(6)),
        noise(2, offset_groups * 6, *outputs) if groups > 1 else None,
        group=groups,
        offset_group=offset_groups,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 0, 1],
    )


def test_deform_conv():
    cases = [deform_conv(), deform_conv(groups=1, offset_groups=1), deform_conv(groups=6)]
    # Whole offsets only move the image.
    x, weights = noise(1, 2, 3, 4, 5), noise(3, 2, 2, 2, 2)
    offsets = np.tile(f32([0, 1, -1]), 8).reshape(1, 24, 1, 1, 1) * np.ones((2, 3, 4), np.float32)
    moved = case("Conv", x[..., 1:, :-1], weights, pads=[0, 0, 1, 0, 1, 0])
    cases.append(
        case("DeformConv", x, weights, offsets).gives(*by_reference(moved.model, moved.feeds))
    )
    check(cases)


def test_symbolic_sampling():
    def make(n, size):
        return case(
            "GridSample", noise(n, 3, size, 4), noise(n, 2, size + 1, 2), padding_mode="reflection"
        )

    sweep(make, {"n": 1, "size": 9}, {"n": 3, "size": 1})
    sweep(deform_conv, {"height": 2}, {"height": 9})


def col2im(image, kernel, strides, dilations, pads, dtype=np.float32):
    padded = np.add(image, np.reshape(pads, (2, -1)).sum(0))
    blocks = (padded - (np.array(kernel) - 1) * dilations - 1) // strides + 1
    x = (noise(2, 2 * np.prod(kernel), blocks.prod()) * 9).astype(dtype)
    return case(
        "Col2Im", x, ints(image), ints(kernel), strides=strides, dilations=dilations, pads=pads
    )


def test_col2im():
    cases = [
        col2im([9], [4], [2], [1], [1, 2], np.int32),
        col2im([6, 8], [2, 2], [2, 3], [1, 1], [0] * 4),
        col2im([9, 11], [3, 4], [1, 3], [3, 2], [2, 0, 1, 3]),
        col2im([3, 4, 3, 2], [2, 3, 1, 2], [1, 2, 2, 1], [1] * 4, [0, 1] * 4),
    ]
    check(cases, oracle=by_reference)


def test_center_crop_pad():
    def make(size):
        return case("CenterCropPad", noise(size, 5, 2), ints([3, 6]), axes=[-1, 0])

    check([make(9), case("CenterCropPad", np.arange(12).reshape(3, 4), ints([6, 1]))])
    sweep(make, *({"size": size} for size in (1, 5, 6, 9)))


IMAGE = noise(1, 2, 4, 4)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (case("GridSample", IMAGE, noise(1, 2, 2, 3)), "grid"),
        (case("GridSample", IMAGE, noise(2, 2, 2, 2)), "batch"),
        (case("GridSample", IMAGE, noise(1, 2, 2, 2), mode="bilinear"), "mode"),
        (case("AffineGrid", noise(1, 2, 3), ints([1, 2, 3])), "theta"),
        (case("RoiAlign", IMAGE, noise(2, 5), ints([0, 0])), "4 columns"),
        (case("RoiAlign", IMAGE, noise(2, 4), ints([0])), "input 2"),
        (case("RoiAlign", IMAGE, noise(1, 4), ints([0]), output_width=0), "positive"),
        (case("MaxRoiPool", IMAGE, noise(1, 5)), "pooled_shape"),
        (case("DeformConv", IMAGE, noise(1, 2, 2, 2), noise(1, 8, 3, 4)), "offsets"),
        (
            case("DeformConv", IMAGE, noise(1, 2, 2, 2), noise(1, 8, 3, 3), offset_group=0),
            "offset_group",
        ),
        (case("Col2Im", noise(1, 4, 5), ints([3, 3]), ints([2, 2])), "does not fit"),
        (case("Col2Im", noise(1, 4, 5), ints([3, 1]), ints([2, 2])), "larger"),
        (case("CenterCropPad", IMAGE, ints([2])), "one size"),
    ],
)
def test_bad_nodes(bad, words):
    assert_mentions(refusal(bad), "'subject'", words)
