"""Random models, run by ONNX Runtime before and after they are optimised."""

import numpy as np
import pytest

from .exports import assert_same, optimized
from .random_models import Builder


def check_seed(seed):
    builder = Builder(seed)
    model = builder.model(4 + seed % 13)
    result = optimized(model)
    assert result.graph.input == model.graph.input
    assert_same(model, result, *(builder.feeds(n=n, m=m) for n, m in [(1, 1), (2, 5), (3, 2)]))
    assert_same(model, optimized(model, dims={"n": 2, "m": 3}), builder.feeds(n=2, m=3))
    return len(model.graph.node), len(result.graph.node)


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_random_models(first_seed):
    before, after = np.sum([check_seed(seed) for seed in range(first_seed, first_seed + 50)], 0)
    assert after < before
