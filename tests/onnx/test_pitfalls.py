"""Small models on which compilers have gone wrong, each with its literal right answer."""

import numpy as np
import tensmith
from onnx import TensorProto

from .cases import Case, Const, assert_mentions, case, check, f32, floats, ints, parse, refusal


def i32(values):
    return np.array(values, np.int32)


def graph(text, **feeds):
    return Case(text, parse(text), feeds)


def test_softmax_has_two_meanings():
    zeros = np.zeros((2, 3, 4), np.float32)
    check(
        [
            case("Softmax", zeros, opset=11).gives(zeros + 1 / 12),
            case("Softmax", zeros, opset=13).gives(zeros + 1 / 4),
        ]
    )


def test_single_operators():
    five, ten = f32([1, 2, 3, 4, 5]), f32(range(10))
    image = f32(range(9)).reshape(1, 1, 3, 3)
    picked = [0, 0, 0, 1, 1, 2, 2]
    lowest = np.iinfo(np.int32).min
    pool = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    check(
        [
            case("AveragePool", five[None, None], opset=19, **pool).gives(f32([[[1.5, 3.5, 5]]])),
            case("Slice", ten, ints([9]), ints([0]), None, ints([-3])).gives(f32([9, 6, 3])),
            case("Slice", ten, ints([0]), ints([5]), None, ints([-1])).gives(f32([])),
            case("Resize", image, None, floats([1, 1, 2.5, 2.5])).gives(
                image[:, :, picked][..., picked]
            ),
            case("Pad", five, ints([1, 0]), None).gives(f32(range(6))),
            case("Gather", five, np.array([-1, -3, 0])).gives(f32([5, 3, 1])),
            case("Gather", five, ints([-1, -3, 0])).gives(f32([5, 3, 1])),
            case("Div", i32([-7, 1, lowest]), i32([2, 0, -1])).gives(i32([-3, 0, lowest])),
            case("Div", Const(i32([-7, 1, lowest])), Const(i32([2, 0, -1]))).gives(
                i32([-3, 0, lowest])
            ),
            case("Mod", ints(-5), ints(3), fmod=0).gives(np.int64(1)),
            case("Mod", floats(-5.5), floats(3), fmod=1).gives(f32(-2.5)),
        ],
        rtol=0,
        atol=0,
    )


def test_a_function_with_listed_initializers_and_scalars():
    model = parse("""
        g (float[1, 2] x, float[2, 2] w) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
            y = local.Layer(x, w)
        }
        <domain: "local", opset_import: ["" : 21]>
        Layer (x, w) => (y) {
            half = Constant <value = float {0.5}> ()
            product = MatMul(x, w)
            y = Add(product, half)
        }""")
    assert tensmith.compile(model).run({"x": f32([[1, 1]])})[0].tolist() == [[4.5, 6.5]]


def test_unnamed_dimensions_are_unrelated():
    model = parse("g (float[?] a, float[?] b) => (float[?] y) { y = Concat <axis = 0> (a, b) }")
    assert_mentions(refusal(model, shapes={"a": (2,)}), "--shape b=N")
    compiled = tensmith.compile(model, shapes={"a": (2,), "b": (1,)})
    assert compiled.run({"a": f32([1, 2]), "b": f32([3])})[0].tolist() == [1, 2, 3]


def test_what_rewrites_must_not_change():
    cube = f32(range(48)).reshape(3, 4, 2, 2)
    square = f32([[1, 2], [3, 4]])
    pad_then_pool = """
        g (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y)
        <int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}> {
            padded = Pad(x, pads)
            y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (padded)
        }"""
    two_reshapes = """
        g (float[3, 4, 2, 2] x) => (float[3, 2, 8] y)
        <int64[5] first = {3, 2, 2, 2, 2}, int64[3] second = {0, 0, -1}> {
            between = Reshape(x, first)
            y = Reshape(between, second)
        }"""
    identity_transpose = """
        g (float[2, 2] x) => (float[2, 2] y) <float[2, 2] w = {1, 0, 1, 1}> {
            same = Transpose <perm = [0, 1]> (x)
            y = MatMul(same, w)
        }"""
    add_is_no_bias = """
        g (float[3, 1] x) => (float[3, 4] y) <float[1, 1] w = {2}, float[1, 4] b = {0, 1, 2, 3}> {
            column = MatMul(x, w)
            y = Add(column, b)
        }"""
    conv_then_norm = """
        g (float[1, 1, 1, 1] x) => (float[1, 1, 1, 1] y)
        <float[1, 1, 1, 1] w = {1}, float[1] zero = {0}, float[1] one = {1}, float[1] two = {2}> {
            conv = Conv(x, w, one)
            y = BatchNormalization <epsilon = 0.0> (conv, two, zero, zero, one)
        }"""
    two_casts = f"""
        g (float[2] x) => (float[2] y) {{
            whole = Cast <to = {TensorProto.INT32}> (x)
            y = Cast <to = {TensorProto.FLOAT}> (whole)
        }}"""
    norm_of_columns = """
        g (float[2, 2] x) => (float[2, 2] y)
        <int64[1] axes = {0}, float two = {2}, float epsilon = {1e-12}> {
            mean = ReduceMean(x, axes)
            centered = Sub(x, mean)
            squares = Pow(centered, two)
            variance = ReduceMean(squares, axes)
            lifted = Add(variance, epsilon)
            deviation = Sqrt(lifted)
            y = Div(centered, deviation)
        }"""
    pixels = np.zeros((1, 1, 2, 2), np.float32)
    check(
        [
            graph(pad_then_pool, x=pixels - 1).gives(pixels),
            graph(two_reshapes, x=cube).gives(cube.reshape(3, 2, 8)),
            graph(identity_transpose, x=square).gives(f32([[3, 2], [7, 4]])),
            graph(add_is_no_bias, x=f32([[0], [2], [4]])).gives(f32(range(12)).reshape(3, 4)),
            graph(conv_then_norm, x=f32([[[[0]]]])).gives(f32([[[[2]]]])),
            graph(two_casts, x=f32([1.75, -2.5])).gives(f32([1, -2])),
            graph(norm_of_columns, x=square).gives(f32([[-1, -1], [1, 1]])),
        ]
    )
