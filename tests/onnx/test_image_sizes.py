"""Windows, resizing and norms that are compiled once for a range of image sizes."""

import subprocess

import numpy as np
import onnx
import pytest
import tensmith
from onnx import numpy_helper

from .cases import (
    Case,
    Const,
    by_onnxruntime,
    by_reference,
    case,
    difference,
    f32,
    floats,
    grid,
    ints,
    noise,
    parse,
    side_by_side,
)
from .sweeps import sweep

SHAPES = [(1, 4, 5, 12), (2, 4, 10, 7), (3, 4, 21, 6), (1, 4, 8, 30)]


def sweep_images(make_cases, **options):
    def make(shape):
        return Case(str(shape), *side_by_side(make_cases(noise(*shape))))

    sweep(make, *({"shape": shape} for shape in SHAPES), **options)


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
def test_same_padding(auto_pad):
    def make_cases(x):
        window = {"auto_pad": auto_pad, "strides": [2, 3]}
        return [
            case("Conv", x, Const(noise(5, 4, 3, 4)), **window),
            case("Conv", x, Const(noise(4, 1, 5, 3)), group=4, **window),
            case("Conv", x, Const(noise(2, 4, 1, 2)), **window),
            case("MaxPool", x, kernel_shape=[3, 3], outputs=2, **window),
            case("AveragePool", x, kernel_shape=[2, 4], count_include_pad=1, **window),
            case("ConvTranspose", x, Const(noise(4, 2, 3, 4)), **window),
        ]

    sweep_images(make_cases)


def test_pools_that_round_up():
    def make_cases(x):
        window = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [0, 1, 1, 1], "ceil_mode": 1}
        return [
            case("MaxPool", x, outputs=2, storage_order=1, **window),
            case("AveragePool", x, **window),
            case("LpPool", x, **window),
        ]

    sweep_images(make_cases)


def test_conv_transpose():
    def make_cases(x):
        return [
            case("ConvTranspose", x, Const(noise(4, 32, 4, 3)), strides=[2, 2], pads=[1] * 4),
            case("ConvTranspose", x, Const(noise(4, 2, 2, 8)), strides=[2, 4], pads=[0, 2] * 2),
            case(
                "ConvTranspose", x, Const(noise(4, 1, 3, 3)), strides=[2, 2], output_shape=[9, 12]
            ),
        ]

    sweep_images(make_cases)


def test_norms_and_reductions():
    def make_cases(x):
        channels = [Const(noise(4, seed=seed) ** 2) for seed in range(4)]
        return [
            *(case(f"Global{kind}Pool", x) for kind in ("Average", "Max")),
            *(case(f"Reduce{kind}", x, ints([0, 3])) for kind in ("Mean", "L2", "LogSumExp")),
            *(case(name, x, axis=2) for name in ("ArgMax", "Hardmax", "LogSoftmax", "Softmax")),
            case("LpNormalization", x),
            case("LRN", x, size=3),
            case("MeanVarianceNormalization", x),
            case("BatchNormalization", x, *channels),
            case("InstanceNormalization", x, *channels[:2]),
            case("GroupNormalization", x, *channels[:2], num_groups=2),
        ]

    sweep_images(make_cases)


def resize(x, target, roi=None, **attributes):
    return case("Resize", x, roi, *target, axes=[2, 3], **attributes)


MAPPINGS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
TARGETS = [(floats([0.7, 2]),), (None, ints([9, 1])), (floats([3, 0.5]),)]


def test_resize_nearest():
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    choices = grid(coordinate_transformation_mode=MAPPINGS, nearest_mode=roundings)
    sweep_images(
        lambda x: [resize(x, TARGETS[i % 3], **choice) for i, choice in enumerate(choices)]
    )


def test_resize_interpolating():
    def make_cases(x):
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
        return [
            resize(x, TARGETS[1], mode="linear", coordinate_transformation_mode="align_corners"),
            resize(x, TARGETS[1], mode="linear", antialias=1),
            resize(x, TARGETS[2], mode="cubic", antialias=1, exclude_outside=1),
            resize(x, TARGETS[1], f32([-0.3, 0.1, 0.7, 0.8]), mode="linear", **crop),
            resize(x, (None, ints([9, 7])), mode="cubic", keep_aspect_ratio_policy="not_larger"),
            resize(x, (None, ints([4, 3])), mode="linear", keep_aspect_ratio_policy="not_smaller"),
        ]

    sweep_images(make_cases, oracle=by_reference)


PYRAMID = """
g (float[n, 3, h, w] x) => (float[n, 2, h, w] y, float[n, 8, a, b] doubled) {
    c1 = Conv<strides = [2, 2], auto_pad = "SAME_UPPER">(x, w1)
    r1 = Relu(c1)
    p2 = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(r1)
    c3 = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(p2, w3)
    s2 = Shape(p2)
    u2 = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(c3, , , s2)
    m2 = Add(u2, p2)
    t1 = ConvTranspose<strides = [2, 2]>(m2, w3)
    s1 = Shape<start = 2>(r1)
    u1 = Resize<mode = "linear", axes = [2, 3]>(t1, , , s1)
    m1 = Concat<axis = 1>(u1, r1)
    logits = Conv(m1, head)
    s0 = Shape<start = 2>(x)
    y = Resize<mode = "linear", axes = [2, 3]>(logits, , , s0)
    twice = Constant<value_floats = [1.0, 1.0, 2.0, 2.0]>()
    doubled = Resize(m2, , twice)
}
"""


def test_a_pyramid_at_many_sizes():
    model = parse(PYRAMID)
    for name, shape in {"w1": (8, 3, 3, 3), "w3": (8, 8, 3, 3), "head": (2, 16, 1, 1)}.items():
        model.graph.initializer.append(numpy_helper.from_array(noise(*shape) / 4, name))
    compiled = tensmith.compile(model, dims={"n": (1, 2), "h": (9, 640), "w": (9, 640)})
    sizes = [
        (640, 9),
        *zip(range(9, 42), np.random.default_rng(0).integers(9, 99, 33), strict=True),
    ]
    for height, width in sizes:
        feeds = {"x": noise(1 + height % 2, 3, height, width)}
        for pair in zip(compiled.run(feeds), by_onnxruntime(model, feeds), strict=True):
            assert difference(*pair, 1e-4, 1e-4) is None, (height, width)


@pytest.mark.parametrize(("step", "number"), [("Mul", 2.0), ("Mul", 0.75), ("Div", 3.0)])
@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Identity"])
def test_sizes_that_are_scaled_in_floats(step, number, rounding, command, tmp_path):
    """As PyTorch exports a scale factor."""
    model = parse(f"""
        g (float[1, 1, h, w] x) => (float[1, 1, a, b] y) {{
            shape = Shape<start = 2>(x)
            floats = Cast<to = 1>(shape)
            number = Constant<value_float = {number}>()
            scaled = {step}(floats, number)
            rounded = {rounding}(scaled)
            sizes = Cast<to = 7>(rounded)
            y = Resize<axes = [2, 3]>(x, , , sizes)
        }}""")
    onnx.save(model, tmp_path / "model.onnx")
    ranges = ["--dim", "h=3..40", "--dim", "w=3..40"]
    arguments = [command, "inspect", tmp_path / "model.onnx", "--ir", "imported", *ranges]
    assert b"measure" not in subprocess.run(arguments, check=True, capture_output=True).stdout
    compiled = tensmith.compile(model, dims={"h": (3, 40), "w": (3, 40)})
    for feeds in ({"x": noise(1, 1, 3, 40)}, {"x": noise(1, 1, 17, 8)}):
        assert difference(*compiled.run(feeds), *by_onnxruntime(model, feeds), 0, 0) is None
