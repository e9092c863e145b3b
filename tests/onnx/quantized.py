"""What the tests of quantised operators share."""

import numpy as np
import tensmith
from onnx import helper

from .cases import by_onnxruntime, case, side_by_side

BYTES = [np.uint8, np.int8]


def codes(*shape, dtype=np.uint8, seed=0):
    limits = np.iinfo(dtype)
    rng = np.random.default_rng([seed, *shape])
    return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def scales(*shape, around=0.02, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).uniform(0.5, 2, shape) * around, "f4")


def with_contrib(model):
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def contrib(op, *inputs, **attributes):
    one = case(op, *inputs, **attributes)
    one.model.graph.node[0].domain = "com.microsoft"
    with_contrib(one.model)
    return one


def check_within_a_step(cases):
    """ONNX Runtime rounds at other points, so a few codes may differ by one."""
    model, feeds = side_by_side(cases)
    for one, actual in zip(cases, tensmith.compile(model).run(feeds), strict=True):
        (expected,) = by_onnxruntime(one.model, one.feeds)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), one.label
        steps = np.abs(actual.astype(int) - expected)
        assert steps.max() <= 1, one.label
        assert steps.mean() <= 0.03, one.label
        assert len(np.unique(expected)) > 3, one.label
