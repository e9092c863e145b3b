"""NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss."""

import numpy as np
import pytest
import tensmith

from .cases import assert_mentions, case, check, f32, grid, noise, refusal
from .sweeps import sweep

OPS = ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"]


def loss(op, sizes=(3, 2), weighted=True, ignored=None, **keywords):
    labels = (np.arange(np.prod(sizes)) * 3 % 5).reshape(sizes)
    if ignored is not None:
        labels.flat[1] = keywords["ignore_index"] = ignored
    inputs = noise(sizes[0], 5, *sizes[1:]), labels, abs(noise(5)) if weighted else None
    return case(op, *inputs, outputs=1 + OPS.index(op), **keywords)


@pytest.mark.parametrize("op", OPS)
def test_reductions(op):
    rows = grid(reduction=["none", "sum", "mean"], ignored=[None, -100])
    cases = [loss(op, **row) for row in rows]
    check([*cases, loss(op, (4,), False), loss(op, (2, 3, 2), False, ignored=0)])


def test_an_ignored_score_may_be_infinite():
    x, labels = f32([[-np.inf, -1], [-2, -3]]), np.array([7, 1], np.int32)
    check([case(OPS[0], x, labels, ignore_index=7).gives(f32(3))])


def test_a_tiny_loss_and_a_tie():
    one = case(OPS[1], f32([[20, 0], [3, 3]]), np.array([0, 1]), reduction="none")
    check([one.gives(f32([np.exp(-20), np.log(2)]))], atol=0)


def test_sizes_are_symbols():
    sweep(lambda *sizes: loss(OPS[1], sizes, ignored=2), (1, 9), (4, 1))


def test_bad_labels():
    one = loss(OPS[0], (2,))
    model = tensmith.compile(one.model)
    for wrong in (5, -1):
        with pytest.raises(tensmith.Error):
            model.run(one.feeds | {"in1": np.array([wrong, 0])})
    assert_mentions(refusal(case(OPS[0], noise(2, 3), np.zeros(3, np.int64))), "shape [2]")
    assert_mentions(refusal(case(OPS[1], noise(2), np.zeros(2, np.int64))), "class axis")
