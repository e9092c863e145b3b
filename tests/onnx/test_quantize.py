"""QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear."""

import numpy as np
import pytest
import tensmith
from onnx import TensorProto, helper, numpy_helper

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

CODE_TYPES = [*BYTES, np.uint16, np.int16]
NARROW_TYPES = [TensorProto.INT4, TensorProto.UINT4, TensorProto.INT2, TensorProto.UINT2]
# The parameters' shape, and the attributes, for an input of [3, 10, 4].
GRANULARITIES = [
    ((), {}),
    ((1,), {}),
    ((10,), {}),
    ((3,), {"axis": 0}),
    ((4,), {"axis": -1}),
    ((3, 2, 4), {"block_size": 5}),
    ((3, 3, 4), {"block_size": 4}),
    ((3, 10, 1), {"block_size": 64, "axis": 2}),
]


def narrow(data_type, *shape, seed=0):
    bits = 4 if data_type in NARROW_TYPES[:2] else 2
    values = codes(*shape, seed=seed).astype(int) % 2**bits
    values -= 2 ** (bits - 1) * (data_type in NARROW_TYPES[::2])
    return np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(data_type))


def test_granularities():
    cases = []
    for row in grid(dtype=CODE_TYPES, where=GRANULARITIES):
        dtype, (shape, attributes) = row["dtype"], row["where"]
        scale, zero = scales(*shape), Const(codes(*shape, dtype=dtype))
        x = codes(3, 10, 4, dtype=dtype, seed=1)
        cases.append(case("QuantizeLinear", noise(3, 10, 4), scale, zero, **attributes))
        cases.append(case("DequantizeLinear", x, scale, zero, **attributes))
    check(cases, rtol=0, atol=0)


def test_defaults_old_opsets_and_the_other_domain():
    x, scale, zero = noise(2, 3), Const(f32(0.01)), Const(np.int8(3))
    cases = [case("QuantizeLinear", x, scale, opset=opset) for opset in (10, 21)]
    cases += [
        case("DequantizeLinear", codes(2, 3, dtype=np.int8), scale, zero, opset=10),
        case("DequantizeLinear", codes(5, dtype=np.int32), scales(5), axis=0),
        case("DequantizeLinear", codes(2, 3), np.float16(0.1)),
        case("QuantizeLinear", x, scale, output_dtype=TensorProto.INT16),
        case("QuantizeLinear", f32(0.5), scale, zero),
        case("QuantizeLinear", noise(0, 3), scales(3)),
        contrib("QuantizeLinear", x, scales(2), codes(2, dtype=np.int16), axis=0, opset=10),
        contrib("DequantizeLinear", codes(2, 3, dtype=np.uint16), scales(3), axis=1, opset=10),
    ]
    check(cases, rtol=0, atol=0)


def test_ties_limits_and_nan():
    x = f32([0.5, 1.5, 2.5, -0.5, -1.5, 1e20, -1e20, np.inf, -np.inf, np.nan])
    cases = []
    for dtype in [*CODE_TYPES, np.int32]:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        expected = np.array([3, 5, 5, 3, 1, high, low, high, low, low], dtype)
        cases.append(case("QuantizeLinear", x, f32(1), Const(dtype(3))).gives(expected))
    check(cases)


def test_precision_and_output_type():
    x, half = f32([2049, 4099]), TensorProto.FLOAT16
    options = {"opset": 23, "output_dtype": TensorProto.INT16}
    extremes = np.array([-(2**31), 2**31 - 1], np.int32)
    check(
        [
            case("QuantizeLinear", x, f32(1), **options).gives(np.int16([2049, 4099])),
            case("QuantizeLinear", x, f32(1), precision=half, **options).gives(
                np.int16([2048, 4100])
            ),
            case("QuantizeLinear", x, np.float16(1), **options).gives(np.int16([2048, 4100])),
            case("QuantizeLinear", np.int32([5, 7]), np.int32(2), **options).gives(
                np.int16([2, 4])
            ),
            case(
                "DequantizeLinear", np.uint16([65535]), f32(0.5), opset=23, output_dtype=half
            ).gives(np.float16([32768])),
            case("DequantizeLinear", extremes, f32(1), np.int32(2**31 - 1), opset=23).gives(
                f32([-(2**32), 0])
            ),
        ],
        rtol=0,
        atol=0,
    )


def test_dynamic():
    inputs = [noise(4, 9), np.abs(noise(7)), -np.abs(noise(7)), f32([0, 0]), f32(3), noise(3000)]
    check([case("DynamicQuantizeLinear", x, outputs=3) for x in inputs], by_reference, 0, 0)
    empty = case("DynamicQuantizeLinear", noise(0), outputs=3)
    check([empty.gives(codes(0), f32(1), np.uint8(0))])


def test_padding_between_dequantize_and_quantize_is_the_zero_point():
    model = parse("""g (uint8[2] x) => (uint8[4] y)
        <float s = {0.1}, uint8 z = {77}, int64[2] pads = {1, 1}> {
            real = DequantizeLinear(x, s, z)
            padded = Pad(real, pads)
            y = QuantizeLinear(padded, s, z)
        }""")
    assert tensmith.compile(model).run({"x": np.uint8([0, 255])})[0].tolist() == [77, 0, 255, 77]


def test_narrow_initializers():
    cases = []
    for data_type in NARROW_TYPES:
        x = Const(narrow(data_type, 3, 7))
        for shape, attributes in [((), {}), ((7,), {}), ((3, 2), {"block_size": 4})]:
            zero = Const(narrow(data_type, *shape, seed=1))
            cases.append(case("DequantizeLinear", x, scales(*shape), zero, opset=25, **attributes))
    listed = helper.make_tensor("in0", TensorProto.INT4, [3], [-8, 7, -1])
    cases.append(case("DequantizeLinear", Const(numpy_helper.to_array(listed)), f32(2), opset=25))
    cases[-1].model.graph.initializer[0].CopyFrom(listed)
    check(cases, by_reference, rtol=0, atol=0)


def test_symbolic_sizes():
    model = parse("""g (float[n, m] x, float[n, b] s) => (float[n, m] y, uint8[n, m] q) {
        codes = QuantizeLinear<block_size = 4>(x, s)
        y = DequantizeLinear<block_size = 4>(codes, s)
        q, scale, zero = DynamicQuantizeLinear(x)
    }""")
    compiled = tensmith.compile(model, dims={"n": (1, 4), "m": (1, 20), "b": (1, 5)})
    for n, m in [(1, 3), (4, 20), (2, 9)]:
        feeds = {"x": noise(n, m), "s": scales(n, -(-m // 4))}
        for actual, expected in zip(compiled.run(feeds), by_onnxruntime(model, feeds), strict=True):
            np.testing.assert_array_equal(actual, expected)
    with pytest.raises(tensmith.Error):
        compiled.run({"x": noise(2, 9), "s": scales(2, 2)})


X, ONE, FOUR_BITS = noise(2, 6), f32(1), narrow(TensorProto.INT4, 2, 6)


@pytest.mark.parametrize(
    ("one", "words"),
    [
        (case("QuantizeLinear", X, scales(5)), "as long as its axis"),
        (case("QuantizeLinear", X, scales(6), opset=10), "single numbers"),
        (case("QuantizeLinear", X, scales(2, 6)), "a list of them"),
        (case("QuantizeLinear", X, scales(6), axis=2**32), "no axis"),
        (case("QuantizeLinear", X, scales(2, 2), block_size=2), "[2, 3], not [2, 2]"),
        (case("QuantizeLinear", X, ONE, block_size=-1), "block_size"),
        (case("QuantizeLinear", X, ONE, np.uint8(0), output_dtype=3), "must be int8, not uint8"),
        (case("QuantizeLinear", X, ONE, output_dtype=1), "not float32"),
        (case("QuantizeLinear", X, ONE, output_dtype=TensorProto.FLOAT8E5M2), "float8e5m2"),
        (case("QuantizeLinear", X, ONE, Const(narrow(TensorProto.UINT4))), "uint4"),
        (case("DequantizeLinear", FOUR_BITS, ONE), "int4"),
        (case("Identity", Const(FOUR_BITS)), "int4"),
        (case("DequantizeLinear", X, ONE), "not float32"),
        (case("DequantizeLinear", codes(2), ONE, np.int8(0)), "must be uint8, not int8"),
    ],
)
def test_refusals(one, words):
    assert_mentions(refusal(one), words)
