"""ConvTranspose."""

import numpy as np
import pytest

from .cases import Const, assert_mentions, case, check, f32, noise, refusal


def drawn_case(rng, rank):
    group = int(rng.choice([1, 1, 2, 4]))
    filters = int(rng.choice([1, 3, 32]))
    kernel, strides = rng.integers(1, 7 - rank, (2, rank))
    dilations = rng.choice([1, 1, 1, 2, 3], rank)
    sizes = rng.integers(2, 5, rank)
    full = (sizes - 1) * strides + (kernel - 1) * dilations + 1
    return case(
        "ConvTranspose",
        noise(2, 4, *sizes),
        Const(noise(4, filters, *kernel)),
        Const(noise(group * filters)) if rng.random() < 0.7 else None,
        group=group,
        strides=strides.tolist(),
        dilations=dilations.tolist(),
        pads=rng.integers(0, (full + 1) // 2, (2, rank)).ravel().tolist(),
        output_padding=rng.integers(0, strides).tolist(),
    )


@pytest.mark.parametrize(("rank", "count"), [(1, 24), (2, 8), (3, 3)])
def test_drawn_attributes(rank, count):
    rng = np.random.default_rng(rank)
    check([drawn_case(rng, rank) for _ in range(count)])


def test_sizes_that_decide_the_pads():
    x, weights = noise(1, 2, 3, 4), Const(noise(2, 3, 4, 3))
    choices = [{"auto_pad": mode} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")]
    choices += [{"output_shape": shape} for shape in ([5, 8], [9, 10])]
    choices += [{"output_shape": [5, 8], "auto_pad": "SAME_UPPER", "output_padding": [1, 0]}]
    check([case("ConvTranspose", x, weights, strides=[2, 2], **choice) for choice in choices])


def test_types_and_edges():
    x, weights = f32([[[1, 2]]]), f32([[[1, 10, 100]]])
    result = f32([[[1, 10, 102, 20, 200]]])
    cases = [
        case("ConvTranspose", x.astype(t), weights.astype(t), strides=[2]).gives(result.astype(t))
        for t in (np.float16, np.float32, np.float64)
    ]
    cases += [
        case("ConvTranspose", x[:0], weights, strides=[2]).gives(result[:0]),
        # An infinity reaches only the outputs that a tap of it does.
        case("ConvTranspose", f32([[[np.inf, 2]]]), Const(weights), strides=[2]).gives(
            f32([[[np.inf, np.inf, np.inf, 20, 200]]])
        ),
        case("ConvTranspose", x, weights, f32([5]), strides=[4], auto_pad="SAME_LOWER").gives(
            f32([[[6, 15, 105, 5, 7, 25, 205, 5]]])
        ),
    ]
    check(cases)


@pytest.mark.parametrize(
    ("weights", "attributes", "words"),
    [
        ((3, 1, 2), {}, "channels"),
        ((2, 1, 2, 2), {}, "rank"),
        ((2, 1, 2), {"group": 0}, "group"),
        ((2, 1, 2), {"kernel_shape": [3]}, "kernel"),
        ((2, 1, 2), {"pads": [9, 9]}, "pads"),
        ((2, 1, 2), {"strides": [1 << 30]}, "strides"),
        ((2, 1, 2), {"output_shape": [1, 2]}, "output_shape"),
    ],
)
def test_bad_nodes(weights, attributes, words):
    bad = case("ConvTranspose", noise(1, 2, 3), noise(*weights), **attributes)
    assert_mentions(refusal(bad), "'subject'", words)
