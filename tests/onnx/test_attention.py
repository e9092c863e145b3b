"""Attention and RotaryEmbedding."""

import numpy as np
import pytest
import tensmith

from .cases import Const, assert_mentions, by_reference, case, check, grid, noise, refusal
from .sweeps import as_state, contrib, sweep


def attention(mask=None, past=None, lengths=None, *, length=3, keys=5, batch=2, **keywords):
    heads, dtype = keywords.pop("key_heads", 2), keywords.pop("dtype", np.float32)
    shapes = [(batch, 4, length, 6), (batch, heads, keys, 6), (batch, heads, keys, 5)]
    inputs = [noise(*shape, dtype=dtype, seed=seed) for seed, shape in enumerate(shapes)]
    if keywords.pop("packed", False):
        inputs = [x.swapaxes(1, 2).reshape(batch, x.shape[2], -1) for x in inputs]
        keywords |= {"q_num_heads": 4, "kv_num_heads": heads}
    inputs.append(mask)
    if past is not None:
        inputs += [noise(batch, heads, past, size, dtype=dtype, seed=4) for size in (6, 5)]
        keywords.setdefault("outputs", 3)
    if lengths:
        inputs += [None, None, np.array(lengths)]
    return case("Attention", *inputs, **{"opset": 25} | keywords)


def test_heads_and_layouts():
    rows = grid(key_heads=[1, 2, 4], packed=[False, True])
    check([attention(past=2, is_causal=1, **row) for row in rows], by_reference)


def test_masks_and_windows():
    holes = noise(2, 1, 3, 5) > 0
    holes[1, 0, 2] = False
    masks = [holes, noise(4, 3, 5), noise(5), noise(3, 2) > -1, np.arange(15).reshape(3, 5) % 3]
    cases = [attention(mask) for mask in masks]
    cases += [attention(lengths=[2, 5], is_causal=1), attention(lengths=[0, 4], scale=0.3)]
    cases += [attention(length=7, left_window_size=1, right_window_size=2)]
    cases += [attention(past=4, left_window_size=2, is_causal=1)]
    check(cases, by_reference)


def test_scores_of_each_stage():
    mask = noise(3, 5) > 0
    mask[1] = False
    cases = [attention(mask, outputs=4, qk_matmul_output_mode=n, softcap=1.5) for n in (1, 2, 3)]
    raw = attention(mask, outputs=4, softcap=1.5)
    plain = attention(mask, outputs=4)
    y, *_ = by_reference(raw.model, raw.feeds)
    cases.append(raw.gives(y, *by_reference(plain.model, plain.feeds)[1:]))
    check(cases, by_reference)


def test_types():
    check([attention(dtype=np.float64, is_causal=1), attention(softmax_precision=11)], by_reference)
    check(
        [attention(dtype=np.float16, past=1), attention(softmax_precision=10)],
        by_reference,
        atol=4e-3,
    )


def test_opset_23_broadcasts_a_column():
    plain = attention()
    check([attention(noise(3, 1), opset=23).gives(*by_reference(plain.model, plain.feeds))])


def test_a_nan_is_not_taken_for_a_masked_row():
    one = attention(np.ones((3, 5), bool))
    one.feeds["in0"][0, 1, 2, 3] = np.nan
    check([one], by_reference)


def test_empty():
    no_keys = attention(noise(3, 0), keys=0).gives(np.zeros((2, 4, 3, 5), np.float32))
    check([attention(length=0, is_causal=1), attention(past=0), no_keys], by_reference)


def test_sizes_are_symbols():
    def make(batch, length, past):
        mask = noise(batch, 1, length, past + length) > -1
        return attention(mask, past, length=length, keys=length, batch=batch, is_causal=1, opset=23)

    sweep(make, (1, 20, 0), (3, 1, 37), (2, 5, 2))


def test_the_present_is_a_state():
    one = attention(past=0, keys=3, is_causal=1)
    model = as_state(one, {"out1": "in4", "out2": "in5"}, axis=2, capacity=9)
    feeds = dict(one.feeds)
    for step in range(3):
        feeds["in1"] = noise(2, 2, 3, 6, seed=step)
        y, feeds["in4"], feeds["in5"] = by_reference(one.model, feeds)
        (actual,) = model.run({name: feeds[name] for name in ("in0", "in1", "in2")})
        np.testing.assert_allclose(actual, y, atol=1e-5)


def rotary(shape, turned=0, positions=None, make=case, **keywords):
    tables = [Const(noise(30, (turned or 8) // 2, seed=seed)) for seed in (1, 2)]
    inputs = [*tables, positions] if make is case else [positions, *tables]
    if turned or make is case:
        keywords["num_heads"] = shape[2] // 8 if len(shape) == 3 else shape[1]
    return make(
        "RotaryEmbedding", noise(*shape), *inputs, opset=23, rotary_embedding_dim=turned, **keywords
    )


def test_rotary():
    positions = np.array([[0, 5, 29], [3, 2, 1]])
    rows = grid(shape=[(2, 3, 16), (2, 4, 3, 8)], turned=[0, 4], interleaved=[0, 1])
    cases = [rotary(positions=positions, **row) for row in rows]
    cases += [rotary(positions=positions, make=contrib, **row) for row in rows[1::2]]
    cases.append(rotary((2, 3, 16), positions=np.array([7]), make=contrib))
    cases.append(
        case("RotaryEmbedding", noise(2, 1, 3, 4), noise(2, 3, 2), noise(2, 3, 2, seed=1), opset=23)
    )
    check(cases)


def test_rotary_sizes_are_symbols():
    def make(batch, length):
        return rotary((batch, length, 16), 4, np.arange(batch * length).reshape(batch, length))

    sweep(make, (1, 9), (3, 1))


def test_a_position_outside_the_table_is_an_error():
    one = rotary((1, 1, 8), positions=np.array([[0]]))
    model = tensmith.compile(one.model)
    for wrong in (30, -1):
        with pytest.raises(tensmith.Error):
            model.run(one.feeds | {"in3": np.array([[wrong]])})


@pytest.mark.parametrize(
    ("one", "part"),
    [
        (attention(key_heads=3), "multiple"),
        (attention(noise(3, 6)), "more columns"),
        (attention(noise(2, 5)), "broadcast"),
        (attention(noise(1, 1, 1, 3, 5)), "four axes"),
        (attention(past=1, lengths=None, q_num_heads=3), "heads"),
        (attention(left_window_size=-2), "window"),
        (attention(left_window_size=1, opset=24), "unexpected"),
        (attention(qk_matmul_output_mode=4), "0 to 3"),
        (case("Attention", *[noise(1, 2, 4)] * 3, opset=23), "q_num_heads"),
        (
            case("Attention", *[noise(1, 1, 2, 4)] * 2, noise(1, 1, 3, 4), opset=23),
            "values must fit",
        ),
        (rotary((1, 1, 8), 10, np.array([[0]])), "no larger"),
        (rotary((1, 1, 1, 6), 0, np.array([[0]])), "[?, 3]"),
    ],
)
def test_bad_nodes(one, part):
    assert_mentions(refusal(one), "subject", part)
