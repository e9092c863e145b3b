"""Products of integer codes are exact, on the float32 tiles or not."""

import numpy as np
import pytest
import tensmith

from .cases import (
    Const,
    assert_mentions,
    by_onnxruntime,
    by_reference,
    case,
    check,
    f32,
    grid,
    noise,
    parse,
    refusal,
)
from .quantized import BYTES, codes, contrib, scales

STEP = Const(f32(0.02))


def matmul_integer(a, b, a_zero=None, b_zero=None, is_constant=False):
    left = a.astype(np.int64) - (0 if a_zero is None else a_zero.reshape(*a_zero.shape[:1], -1))
    right = b.astype(np.int64) - (0 if b_zero is None else b_zero)
    given = [x if x is None or not is_constant else Const(x) for x in (b, b_zero)]
    return case("MatMulInteger", a, given[0], a_zero, given[1]).gives((left @ right).astype("i4"))


def test_matmul_shapes_and_zero_points():
    cases = [
        matmul_integer(
            codes(5, 9, dtype=a), codes(9, 7, dtype=b), codes(dtype=a), codes(7, dtype=b)
        )
        for a in BYTES
        for b in BYTES
    ]
    cases += [
        matmul_integer(codes(5, 9), codes(9, 5), codes(5), codes()),
        matmul_integer(codes(2, 3, 9), codes(2, 9, 4), None, codes(2, 1, 4)),
        matmul_integer(codes(9), codes(2, 9, 4)),
        matmul_integer(codes(3, 9), codes(9)),
        matmul_integer(codes(3, 0), codes(0, 4)),
        matmul_integer(codes(0, 3), codes(3, 4)),
    ]
    check(cases)


def test_long_sums_are_exact():
    """Odd terms near the largest, so that any sum past 2^24 would round."""
    cases = [matmul_integer(np.full((1, 64), 255, "u1"), np.full((64, 16), 127, "i1"))]
    assert cases[0].expected[0][0, 0] == 2_072_640
    for row in grid(depth=[258, 259, 1031, 40000], is_constant=[False, True]):
        a, b = codes(5, row["depth"]) | 0xFD, codes(row["depth"], 3) | 0xFD
        cases.append(matmul_integer(a, b, is_constant=row["is_constant"]))
    lopsided = np.repeat(np.int8([[127, -127], [-127, 127], [1, 127]]), 700, axis=0)
    cases += [
        matmul_integer(np.full((6, 2100), 255, "u1"), lopsided, is_constant=True),
        matmul_integer(255 * (lopsided.T > 0).astype("u1"), lopsided, np.uint8(0), None, True),
        matmul_integer(codes(2, 1, 3, 600) | 0xFD, codes(3, 600, 2) | 0xFD),
        matmul_integer(codes(2, 3, 600) & 2, codes(600, 2) | 0xFD, np.uint8(255)),
    ]
    check(cases)


CONVS = [
    ((2, 3, 7, 8), (4, 3, 3, 3), {"pads": [1, 2, 0, 1], "strides": [2, 1]}),
    ((1, 6, 6, 6), (6, 1, 3, 3), {"group": 6, "auto_pad": "SAME_UPPER"}),
    ((1, 4, 9), (6, 2, 2), {"group": 2, "dilations": [2]}),
    ((1, 2, 3, 4, 3), (3, 2, 2, 2, 2), {}),
    ((1, 9, 4, 4), (20, 9, 1, 1), {}),
]
LONG_CONVS = [
    ((2, 67, 4, 4), (3, 67, 3, 3), {"pads": [1, 1, 1, 1]}),
    ((1, 80, 3, 3), (4, 40, 3, 3), {"group": 2}),
    ((1, 600, 2, 2), (3, 600, 1, 1), {}),
    ((1, 2, 201), (3, 2, 199), {}),
    ((1, 1, 302), (2, 1, 301), {}),
]


def test_conv_integer():
    cases = [
        case("ConvInteger", codes(*x), codes(*w), codes(), codes(seed=1), **attributes)
        for x, w, attributes in CONVS
    ]
    cases += [
        case("ConvInteger", codes(*x) | 0xFD, kind(codes(*w) | 0xFD), **attributes)
        for x, w, attributes in LONG_CONVS
        for kind in (Const, np.asarray)
    ]
    x, w = codes(1, 2, 3, 3, dtype=np.int8), codes(4, 2, 2, 2, dtype=np.int8)
    by_channel = case("ConvInteger", x, w, np.int8(-7), codes(4, dtype=np.int8), pads=[1] * 4)
    check([*cases, by_channel.gives(*by_reference(by_channel.model, by_channel.feeds))])


def small_weights(*shape):
    """Some processors' kernels in ONNX Runtime saturate on larger ones."""
    return Const(codes(*shape, dtype=np.int8) // 2)


def operands(x, w, channels, dtype=np.uint8):
    zero = Const(codes(dtype=dtype) // 4)
    w_zero = Const(np.zeros(channels, np.int8))
    return [codes(*x, dtype=dtype), STEP, zero, small_weights(*w), Const(scales(*channels)), w_zero]


def test_requantized_products():
    output = [Const(f32(0.3)), Const(np.uint8(101))]
    cases = []
    for x, w, attributes in CONVS + LONG_CONVS[:1]:
        bias = Const(codes(w[0], dtype=np.int16).astype("i4"))
        cases.append(case("QLinearConv", *operands(x, w, w[:1]), *output, bias, **attributes))
    signed = [Const(f32(0.3)), Const(np.int8(-5))]
    pixels, matrices = operands((1, 5, 5, 3), (4, 3, 2, 2), ()), operands((6, 9), (9, 7), (7,))
    cases += [
        case("QLinearConv", *operands((1, 3, 5, 5), (4, 3, 2, 2), (), np.int8), *signed),
        contrib("QLinearConv", *pixels, *output, channels_last=1),
        case("QLinearMatMul", *operands((2, 6, 9), (9, 7), (7,)), *output),
        case("QLinearMatMul", *operands((6, 9), (9, 7), (), np.int8), *signed),
        contrib("QGemm", *matrices, Const(np.arange(7, dtype="i4") * 999), *output),
        contrib("QGemm", *operands((9, 6), (7, 9), (7,)), transA=1, transB=1, alpha=0.5),
    ]
    check(cases)


def test_padding_ties_and_a_bias_that_fills_an_int32():
    def conv(x, w, w_scale, y_scale, bias=None, **attributes):
        given = [f32(0.5), np.uint8(7), w, f32(w_scale), np.int8(0), f32(y_scale), np.uint8(101)]
        given += [] if bias is None else [np.int32(bias)]
        return case("QLinearConv", np.uint8([[x]]), *map(Const, given), **attributes)

    padded = conv([8, 10, 12], np.int8([[[1]]]), 1, 1, pads=[1, 1])
    tiny = conv([255], np.int8([[[127]], [[-127]]]), 10 / 2**31, 0.1, [2**31 - 1, -0.9 * 2**31])
    check(
        [
            padded.gives(np.uint8([[[101, 101, 103, 103, 101]]])),
            tiny.gives(np.uint8([[[151], [56]]])),
        ]
    )


def test_products_to_float():
    a, b, bias = codes(2, 5, 300), small_weights(300, 7), noise(7)
    check(
        [
            contrib("MatMulIntegerToFloat", a, b, f32(0.1), scales(7), codes(), None, bias),
            contrib("MatMulIntegerToFloat", a, b, scales(7), f32(0.1), None, np.int8(3)),
            contrib("DynamicQuantizeMatMul", noise(2, 5, 300), b, scales(7), None, bias),
            contrib("DynamicQuantizeMatMul", noise(5, 9), codes(9, 7), f32(0.1), codes()),
        ],
        atol=1e-4,
    )


def test_symbolic_sizes():
    model = parse("""g (uint8[m, k] a, uint8[k, 3] b, uint8[1, 40, m, 4] x, uint8[2, 40, 3, 3] w)
        => (int32[m, 3] product, int32[1, 2, m, 4] image) {
            product = MatMulInteger(a, b)
            image = ConvInteger<pads = [1, 1, 1, 1]>(x, w)
        }""")
    compiled = tensmith.compile(model, dims={"m": (1, 9), "k": (1, 1000)})
    for m, k in [(1, 1), (9, 1000), (4, 777)]:
        shapes = {"a": (m, k), "b": (k, 3), "x": (1, 40, m, 4), "w": (2, 40, 3, 3)}
        feeds = {name: codes(*shape) | 0xFD for name, shape in shapes.items()}
        for actual, expected in zip(compiled.run(feeds), by_onnxruntime(model, feeds), strict=True):
            np.testing.assert_array_equal(actual, expected)


A, B, ZERO = codes(4, 4), codes(4, 4, seed=1), np.uint8(0)
IMAGE, FILTERS = codes(1, 2, 3), codes(3, 2, 1)


@pytest.mark.parametrize(
    ("one", "words"),
    [
        (case("MatMulInteger", noise(4, 4), B), "int8 or uint8, not float32"),
        (case("MatMulInteger", A, B, np.int8(0)), "must be uint8"),
        (case("MatMulInteger", A, B, codes(4, 4)), "within a row"),
        (case("MatMulInteger", A, B, ZERO, codes(4, 1)), "within a column"),
        (case("MatMulInteger", A, B, ZERO, codes(3)), "[3]"),
        (case("MatMulInteger", codes(), B), "subject"),
        (case("ConvInteger", IMAGE, FILTERS, codes(2)), "one element"),
        (case("ConvInteger", IMAGE, FILTERS, ZERO, codes(2)), "as long as its axis"),
        (case("ConvInteger", A, B), "spatial axis"),
        (case("QLinearMatMul", A, STEP, ZERO, B, STEP, ZERO), "input 6 is missing"),
        (contrib("QGemm", IMAGE, STEP, ZERO, B, STEP, ZERO), "matrices"),
        (contrib("QGemm", A, STEP, ZERO, B, STEP, ZERO, noise(4)), "int32"),
    ],
)
def test_refusals(one, words):
    assert_mentions(refusal(one), words)
