"""Sizes for the inputs' dimensions."""

import numpy as np
import pytest
import tensmith

from .cases import assert_mentions, parse, refusal

NAMED = parse("""
    g (float[batch, seq, 3] x, float[batch, seq] mask) => (int64[3] a, int64[2] b) {
        a = Shape(x)
        b = Shape(mask)
    }""")


@pytest.mark.parametrize(
    "pins",
    [
        {"dims": {"batch": 2, "seq": 5}},
        {"shapes": {"x": (2, 5, 3)}},
        {"shapes": {"mask": (2, 5)}, "dims": {"seq": 5}},
    ],
)
def test_a_pin_reaches_every_input(pins):
    feeds = {"x": np.zeros((2, 5, 3), np.float32), "mask": np.zeros((2, 5), np.float32)}
    shapes = tensmith.compile(NAMED, **pins).run(feeds)
    assert [shape.tolist() for shape in shapes] == [[2, 5, 3], [2, 5]]


def test_all_that_is_unpinned_is_in_one_message():
    model = parse("""
        g (float[n, seq] a, float[seq, ?, 3] b, float[] c, float[n, 1] d) => (float[] y) {
            y = Identity(c)
        }""")
    model.graph.input[3].type.tensor_type.shape.dim[1].dim_param = "past + 1"
    assert_mentions(
        refusal(model, dims={"seq": 7}),
        "'b' [seq, ?, 3]",
        "'c' of unknown rank",
        "--dim n=N --shape b=7xNx3 --shape c=Nx... --dim 'past + 1'=N",
        'dims={"n": N, "past + 1": N}',
        'shapes={"b": (7, N, 3), "c": (N, ...)}',
    )


def test_negative_sizes_and_placeholders_are_unnamed():
    model = parse("g (float[1] a, float[1] b, float[1] c) => (float[] y) { y = Identity(a) }")
    a, b, c = (port.type.tensor_type.shape.dim[0] for port in model.graph.input)
    a.dim_param, b.dim_param, c.dim_value = "?", "?", -1
    assert_mentions(refusal(model, shapes={"a": (2,)}), "--shape b=N --shape c=N")


@pytest.mark.parametrize(
    ("pins", "reason"),
    [
        ({"dims": {"sq": 1}}, "no input has a dimension 'sq'; named dimensions: 'batch', 'seq'"),
        ({"shapes": {"y": (1,)}}, "no input 'y'; inputs: 'x', 'mask'"),
        ({"shapes": {"x": (2, 5)}}, "rank 3, not 2"),
        ({"shapes": {"x": (2, 5, 4)}}, "fixes axis 2 of input 'x' at 3"),
        ({"shapes": {"x": (2, 5, 3), "mask": (2, 6)}}, "5 by --shape x=2x5x3, but to 6 by"),
        ({"shapes": {"x": (2, 5, 3)}, "dims": {"batch": 1}}, "1 by --dim batch=1, but to 2 by"),
    ],
)
def test_a_wrong_pin(pins, reason):
    assert_mentions(refusal(NAMED, **pins), reason)
