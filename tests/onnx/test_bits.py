"""Bit operations, and the inverse trigonometric functions."""

import numpy as np
import pytest
import tensmith
from onnx import TensorProto, helper

from .cases import Const, assert_mentions, by_reference, case, check, f32, parse, refusal

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
BFLOAT16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)


def patterns(dtype, count=40, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * dtype.itemsize), dtype)


def test_inverse_trigonometry():
    x = np.array([-np.inf, -2, -1, -0.6, -1e-3, 0, 0.3, 1, 50, np.nan] * 3)
    types = (np.float16, np.float32, np.float64)
    check([case(op, x.astype(t)) for op in ("Acos", "Asin", "Atan") for t in types], by_reference)


def test_bitwise_operators_broadcast_and_know_their_neutral_operands():
    cases = []
    for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        for dtype in INTEGERS:
            cases.append(case(op, patterns(dtype).reshape(5, 8), patterns(dtype, 8, seed=1)))
        for number in (0, -1, 1, 127):
            cases.append(case(op, patterns(INTEGERS[0]), Const(np.int8(number))))
    check(cases, by_reference)


def test_bits_of_sizes_are_not_taken_for_truth_values():
    model = parse("""g (float[n] x) => (int64[1] a, int64[1] b) {
        n = Shape(x)
        k = Constant<value = int64[1] {3}>()
        a = BitwiseAnd(n, k)
        b = BitwiseOr(n, k)
    }""")
    results = tensmith.compile(model, dims={"n": (4, 9)}).run({"x": np.zeros(6, np.float32)})
    assert [result.item() for result in results] == [2, 7]


def test_shifts_by_any_count():
    counts = np.array([0, 1, 7, 8, 15, 16, 31, 32, 63, 64, 65, 127, -1, -128])
    cases = [
        case("BitShift", patterns(t, 6)[:, None], counts.astype(t), direction=way, opset=28)
        for t in INTEGERS
        for way in ("LEFT", "RIGHT")
    ]
    check(cases, by_reference)


@pytest.mark.parametrize(
    "types",
    [
        (np.uint16, np.float16, BFLOAT16, np.int16),
        (np.uint32, np.float32, np.int32),
        (np.uint64, np.float64, np.int64),
    ],
)
def test_bit_casts_keep_every_pattern(types):
    bits = np.arange(1 << 16, dtype=np.uint16)
    if types[0] != np.uint16:
        bits = np.stack([bits[::-1]] * (np.dtype(types[0]).itemsize // 2 - 1) + [bits], 1)
    numbers = [helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in types]
    for source in types[:2]:
        x = bits.view(source).ravel()
        model = case("BitCast", x, to=numbers[0], opset=26).model
        for to in numbers[1:]:
            model.graph.node.append(helper.make_node("BitCast", ["in0"], [f"as{to}"], to=to))
            model.graph.output.add(name=f"as{to}")
        for result, dtype in zip(tensmith.compile(model).run({"in0": x}), types, strict=True):
            assert result.dtype == dtype
            assert result.tobytes() == bits.tobytes()


def test_bit_casts_of_bytes_and_constants():
    truths = np.array([True, False])
    check(
        [
            case("BitCast", truths, to=TensorProto.INT8, opset=26).gives(np.int8([1, 0])),
            case("BitCast", np.uint8([1, 0]), to=TensorProto.BOOL, opset=26).gives(truths),
            case("BitCast", Const(f32([1, -0.0])), to=TensorProto.UINT32, opset=26).gives(
                np.uint32([0x3F800000, 0x80000000])
            ),
        ]
    )


def test_bad_nodes():
    x = np.uint8([1])
    assert_mentions(refusal(case("BitCast", x, to=TensorProto.FLOAT, opset=26)), "same width")
    assert_mentions(refusal(case("BitShift", x, x)), "direction")
    assert_mentions(refusal(case("BitwiseOr", f32([1]), f32([1]))), "integers")
    assert_mentions(refusal(case("And", x, x)), "bools")
