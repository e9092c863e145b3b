"""ONNX Runtime's QLinear operators, and what its quantisers make of a small model."""

import numpy as np
import pytest

from .cases import Const, assert_mentions, f32, noise, refusal
from .quantized import BYTES, check_within_a_step, codes, contrib


def coding(scale, zero, dtype):
    """`zero` counts from the middle of the type."""
    return [Const(f32(scale)), Const(dtype(zero + 128 * (dtype == np.uint8)))]


@pytest.mark.parametrize("dtype", BYTES)
def test_operators(dtype):
    def tensor(*shape, scale=0.031, zero=-9):
        return [codes(*shape, dtype=dtype), *coding(scale, zero, dtype)]

    x, out, unit = tensor(2, 5, 6, 7), coding(0.047, 5, dtype), coding(1 / 256, -128, dtype)
    row = tensor(7, scale=0.013, zero=20)
    window = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 1]}
    fine = coding(0.0071, -9, dtype)
    check_within_a_step(
        [
            contrib("QLinearAdd", *x, *row, *out),
            contrib("QLinearAdd", *x, *row, out[0]),
            contrib("QLinearMul", *row, *x, *out),
            contrib("QLinearSigmoid", *x, *unit),
            contrib("QLinearLeakyRelu", *x, *out, alpha=0.2),
            contrib("QLinearAveragePool", *x, *out, **window),
            contrib("QLinearAveragePool", *x, *out, **window, count_include_pad=1, channels_last=1),
            contrib(
                "QLinearAveragePool", *x, *out, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1
            ),
            contrib("QLinearGlobalAveragePool", *x, *fine),
            contrib("QLinearGlobalAveragePool", *x, *fine, channels_last=1),
            contrib("QLinearConcat", *out, *x, *tensor(2, 1, 6, 7, scale=0.02), axis=-3),
            contrib("QLinearWhere", noise(6, 1) > 0, *x, *row, *out),
            contrib("NhwcMaxPool", x[0], **window),
            *[softmax(x, unit, *choice) for choice in [(13, 1), (13, -1), (11, 2), (11, None)]],
        ]
    )


def softmax(x, output, opset, axis):
    one = contrib("QLinearSoftmax", *x, *output, axis=axis)
    one.model.graph.node[0].attribute.add(name="opset", type="INT", i=opset)
    return one


TENSOR, OUT = [codes(2, 3), *coding(1, 0, np.uint8)], coding(1, 0, np.uint8)


@pytest.mark.parametrize(
    ("one", "words"),
    [
        (contrib("QLinearAdd", *TENSOR, *TENSOR), "input 6 is missing"),
        (contrib("QLinearSigmoid", noise(2), *OUT, *OUT), "int8 or uint8"),
        (contrib("QLinearSigmoid", codes(2), f32([1, 2]), None, *OUT), "one element"),
        (contrib("QLinearSigmoid", *TENSOR, *OUT, alpha=1.0), "'alpha' is unexpected"),
        (contrib("QLinearConcat", *OUT, axis=0), "input 2 is missing"),
        (contrib("QLinearSoftmax", *TENSOR, *OUT), "'opset' is required"),
        (contrib("QLinearGlobalAveragePool", *TENSOR, *OUT, channels_last=1), "spatial"),
    ],
)
def test_refusals(one, words):
    assert_mentions(refusal(one), "subject", words)
