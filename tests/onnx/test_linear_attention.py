"""LinearAttention, CausalConvWithState and GroupedMatMul."""

import numpy as np
import pytest
import tensmith

from .cases import Const, assert_mentions, by_reference, case, check, grid, noise, refusal
from .sweeps import sweep


def linear(batch=2, length=3, rule="gated_delta", heads=(4, 2, 0), fine=False, past=True):
    own = heads[2] or heads[1]
    widths = heads[0] * 3, heads[1] * 3, own * 5
    inputs = [noise(batch, length, width, seed=n) / 2 for n, width in enumerate(widths)]
    inputs.append(noise(batch, own, 3, 5) if past else None)
    inputs.append(-abs(noise(batch, length, own * (3 if fine else 1))) if "gated" in rule else None)
    inputs.append(abs(noise(batch, length, own if fine else 1)) if "delta" in rule else None)
    counts = dict(zip(["q_num_heads", "kv_num_heads", "v_num_heads"], heads, strict=True))
    return case("LinearAttention", *inputs, opset=29, outputs=2 + fine, update_rule=rule, **counts)


def test_linear_attention():
    cases = [linear(rule=rule) for rule in ("linear", "gated", "delta")]
    cases += [linear(heads=(2, 2, 6), fine=True), linear(past=False)]
    cases += [linear(length=length, fine=True) for length in (0, 1)]
    check(cases, by_reference)


def causal_conv(batch=2, length=4, kernel=3, past=True, dilation=1, **keywords):
    inputs = noise(batch, 5, length), Const(noise(5, 1, kernel)), Const(noise(5)) if past else None
    state = noise(batch, 5, (kernel - 1) * dilation, seed=1) if past else None
    return case(
        "CausalConvWithState", *inputs, state, opset=29, outputs=2, dilation=dilation, **keywords
    )


def test_causal_conv():
    cases = [causal_conv(**row) for row in grid(length=[0, 1, 6], past=[False, True])]
    check([*cases, causal_conv(kernel=1), causal_conv(dilation=3, activation="silu")], by_reference)


def experts(rows=9, choices=2, biased=True, transB=0):
    indices = (np.arange(rows * choices) ** 2 % 5).reshape(rows, choices)
    weights = Const(noise(5, 7, 6) if transB else noise(5, 6, 7))
    bias = Const(noise(5, 7)) if biased else None
    return case("GroupedMatMul", noise(rows, 6), weights, indices, bias, opset=29, transB=transB)


def test_grouped_matmul():
    check([experts(), experts(1, 1, False), experts(40, 3, transB=1), experts(0)], by_reference)


def test_a_group_out_of_range_is_an_error():
    one = experts(1, 2)
    model = tensmith.compile(one.model)
    for wrong in (5, -1):
        with pytest.raises(tensmith.Error):
            model.run(one.feeds | {"in2": np.array([[0, wrong]])})


@pytest.mark.parametrize("make", [linear, causal_conv, experts])
def test_sizes_are_symbols(make):
    sweep(make, (1, 7), (3, 1), (2, 0), oracle=by_reference)


@pytest.mark.parametrize(
    ("one", "part"),
    [
        (linear(heads=(3, 2, 0)), "multiple"),
        (linear(heads=(4, 2, 4)), "multiple"),
        (causal_conv(past=False, dilation=0), "positive"),
        (causal_conv(past=False, dilation=2**62), ""),
        (
            case("GroupedMatMul", noise(2, 3), noise(1, 4, 4), np.zeros((2, 1), int), opset=29),
            "[?, 3, ?]",
        ),
    ],
)
def test_bad_nodes(one, part):
    assert_mentions(refusal(one), "subject", part)
