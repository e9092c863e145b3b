"""ONNX Runtime's Attention, MultiHeadAttention and GroupQueryAttention."""

import numpy as np
import pytest
import tensmith

from .cases import Const, assert_mentions, by_onnxruntime, check, noise, refusal
from .sweeps import as_state, contrib, sweep


def i32(values):
    return np.array(values, np.int32)


def keeps(*shape):
    return (noise(*shape) > -0.5).astype(np.int32)


def packed(mask=None, past=None, bias=None, batch=2, length=3, width=24, **keywords):
    inputs = [noise(batch, length, 7), Const(noise(7, width) / 2), Const(noise(width)), mask]
    inputs += [None if past is None else noise(2, batch, 2, past, 4), bias]
    return contrib("Attention", *inputs, num_heads=2, outputs=1 + (past is not None), **keywords)


def test_attention_masks():
    masks = [None, i32([2, 3]), i32([3, 2, 1, 0]), keeps(2, 3), keeps(2, 3, 3), i32([[1], [1]])]
    cases = [packed(mask) for mask in masks]
    cases += [packed(i32([[0, 0, 1], [1, 1, 0]]), unidirectional=1, mask_filter_value=-2.0)]
    cases += [packed(keeps(2, 7), 4, unidirectional=1, scale=0.7), packed(bias=noise(1, 2, 3, 3))]
    cases += [packed(width=22, qkv_hidden_sizes=[8, 8, 6])]
    check(cases)


def test_masks_that_onnxruntime_takes_only_on_a_gpu():
    square = keeps(2, 1, 9, 9)
    window, ends = packed(square[:, 0, 2:5, :5], 2), packed(i32([2, 3]))
    check(
        [
            packed(square, 2).gives(*by_onnxruntime(window.model, window.feeds)),
            packed(i32([2, 3, 0, 2, 5, 0, 2, 5])).gives(*by_onnxruntime(ends.model, ends.feeds)),
        ]
    )


def test_attention_sizes_are_symbols():
    def make(batch, length, past):
        mask = np.arange(batch, dtype=np.int32) + length
        return packed(mask, past, batch=batch, length=length, unidirectional=1)

    sweep(make, (1, 19, 0), (3, 1, 7))


def multi_head(*rest, length=3, keys=5, apart=False, **keywords):
    shapes = [(2, 2, keys, 4)] * 2 if apart else [(2, keys, 8)] * 2
    inputs = [noise(2, length, 8), *(noise(*shape, seed=n) for n, shape in enumerate(shapes, 1))]
    return contrib("MultiHeadAttention", *inputs, *rest, num_heads=2, **keywords)


def test_multi_head():
    pasts = [noise(2, 2, 4, 4, seed=seed) for seed in (3, 4)]
    bias = Const(noise(24))
    scored = multi_head(bias, keeps(2, 7), None, *pasts, keys=3, unidirectional=1, outputs=4)
    scored.model.graph.output[3].type.tensor_type.elem_type = 1
    check(
        [
            multi_head(),
            multi_head(bias, i32([5, 2])),
            multi_head(None, keeps(2, 3, 5), noise(2, 1, 3, 5), scale=0.2),
            scored,
            multi_head(bias, apart=True),
            multi_head(unidirectional=1),
            multi_head(unidirectional=1, length=1),
        ]
    )


def test_multi_head_packed():
    plain = multi_head(keys=3)
    q, k, v = (x.reshape(2, 3, 2, 4) for x in plain.feeds.values())
    expected = by_onnxruntime(plain.model, plain.feeds)
    inputs = [[np.stack([q, k, v], 3)], [plain.feeds["in0"], np.stack([k, v], 3)]]
    check([contrib("MultiHeadAttention", *x, num_heads=2).gives(*expected) for x in inputs])


def grouped(lengths, length, past, *rest, total=None, joined=False, **keywords):
    """The unused rows of the past are 0, as ONNX Runtime leaves those of the present."""
    batch = len(lengths)
    inputs = [noise(batch, length, heads * 16, seed=n) for n, heads in enumerate([4, 2, 2])]
    if joined:
        inputs = [np.concatenate(inputs, 2), None, None]
    is_used = np.arange(past or 0)[:, None] < i32(lengths).reshape(-1, 1, 1, 1) - length
    inputs += [
        None if past is None else noise(batch, 2, past, 16, seed=n) * is_used for n in (3, 4)
    ]
    inputs += [i32(lengths) - 1, i32(max(lengths)) if total is None else total, *rest]
    return contrib(
        "GroupQueryAttention", *inputs, num_heads=4, kv_num_heads=2, outputs=3, **keywords
    )


def tables():
    return [Const(noise(40, 8, seed=seed)) for seed in (5, 6)]


def test_grouped_caches():
    check(
        [
            grouped([3, 3], 3, None),
            grouped([3], 3, 0, joined=True),
            grouped([6, 3], 1, 5, *tables(), do_rotary=1),
            grouped([7], 3, 4, *tables(), do_rotary=1, rotary_interleaved=1, joined=True),
            grouped([6, 2], 1, 9, total=Const(i32(6))),
        ]
    )


def test_grouped_variants():
    places = np.array([[9, 4, 7]])
    check(
        [
            grouped([7], 3, 4, local_window_size=2),
            grouped([7], 3, 4, softcap=2.0, scale=0.5),
            grouped([7], 3, 4, causal=0),
            grouped([7], 3, 4, smooth_softmax=1),
            grouped([7], 3, 4, None, None, None, noise(1, 4, 3, 7), noise(4)),
            grouped([7], 3, 4, *tables(), places, do_rotary=1),
            grouped([3], 3, 0, *tables(), places, do_rotary=1),
        ]
    )


def test_grouped_norms():
    weights = [noise(16, seed=seed) for seed in (7, 8)]
    plain = grouped([3], 3, None)
    for name, weight in zip(["in0", "in1"], weights, strict=True):
        x = plain.feeds[name].reshape(1, 3, -1, 16)
        x = x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 0.25) * weight
        plain.feeds[name] = x.reshape(1, 3, -1)
    one = grouped([3], 3, None, *[None] * 7, *weights, qk_norm_epsilon=0.25)
    check([one.gives(*by_onnxruntime(plain.model, plain.feeds))])


def test_grouped_sizes_are_symbols():
    def make(lengths, length, past):
        return grouped(lengths, length, past, *tables(), do_rotary=1)

    sweep(make, ([20], 20, 0), ([8, 3, 5], 1, 7), ([4, 2], 1, 12))


def test_grouped_cache_is_a_state():
    def step(past):
        return grouped([past + 2], 2, past, *tables(), do_rotary=1)

    model = as_state(step(0), {"out1": "in3", "out2": "in4"}, axis=2, capacity=8)
    cache = {name: step(0).feeds[name] for name in ("in3", "in4")}
    for past in (0, 2, 4):
        one = step(past)
        y, cache["in3"], cache["in4"] = by_onnxruntime(one.model, one.feeds | cache)
        feeds = {name: x for name, x in one.feeds.items() if name not in cache}
        np.testing.assert_allclose(model.run(feeds)[0], y, atol=1e-4)
    with pytest.raises(tensmith.Error):
        model.run(feeds)  # its length is no longer that of the cache


@pytest.mark.parametrize(
    ("one", "part"),
    [
        (packed(do_rotary=1), "do_rotary is not supported"),
        (packed(width=25), "columns"),
        (packed(width=27), "2 heads"),
        (packed(i32([1, 2, 3])), "shape [2]"),
        (packed(noise(2, 3)), "integers"),
        (multi_head(Const(noise(5))), "shape [24]"),
        (grouped([3], 3, None, k_quant_type="PER_TENSOR"), "quantised cache"),
        (grouped([3], 3, None, local_window_size=0), "local_window_size"),
        (grouped([3], 3, None, do_rotary=1), "input 7"),
    ],
)
def test_bad_nodes(one, part):
    assert_mentions(refusal(one), "subject", part)
