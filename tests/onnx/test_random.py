"""The random operators. Seeds are fixed, and the bounds lie far out in each statistic's tail."""

import math

import numpy as np
import tensmith
from onnx import TensorProto

from .cases import Const, assert_mentions, case, f32, floats, parse, refusal, side_by_side

COUNT = 40_000
LIMIT = 5 / math.sqrt(COUNT)
NORMAL_SHARE = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)


def draw(*cases, **options):
    model, feeds = side_by_side(cases)
    return list(tensmith.compile(model, **options).run(feeds))


def assert_independent(streams):
    correlations = np.corrcoef([np.ravel(stream) for stream in streams]) - np.eye(len(streams))
    assert abs(correlations).max() < LIMIT


def assert_uniform(x):
    """By Kolmogorov and Smirnov's distance, and by the correlation of neighbours."""
    x = np.float64(x).ravel()
    assert abs(np.sort(x) - np.linspace(0, 1, x.size)).max() < LIMIT / 2
    assert_independent([np.roll(x, lag) for lag in (0, 1, 3, 200)])


def test_uniform_numbers():
    like = np.zeros((200, 200), np.int8)
    plain, double, half, vast = draw(
        case("RandomUniform", shape=[COUNT]),
        case("RandomUniformLike", like, dtype=TensorProto.DOUBLE, low=-3.0, high=5.0),
        case("RandomUniformLike", np.float16(like)),
        case("RandomUniform", shape=[COUNT], low=-3e38, high=3e38),
    )
    assert [x.dtype for x in (plain, double, half)] == [np.float32, np.float64, np.float16]
    assert double.shape == half.shape == like.shape
    assert (np.float32(double) != double).mean() > 0.99
    for x in (plain, (double + 3) / 8, half, np.float64(vast) / 6e38 + 0.5):
        assert 0 <= x.min() < x.max() < 1
        assert_uniform(x)


def test_normal_numbers():
    plain, double, single, empty = draw(
        case("RandomNormal", shape=[2, COUNT // 2], seed=3.0),
        case("RandomNormalLike", np.zeros(COUNT), mean=10.0, scale=0.5),
        case("RandomNormal", shape=[1], dtype=TensorProto.FLOAT16, mean=2.0, scale=0.0),
        case("RandomNormalLike", np.zeros((0, 2), np.float32)),
    )
    assert (plain.dtype, double.dtype, single.dtype) == (np.float32, np.float64, np.float16)
    assert (single.tolist(), empty.shape) == ([2], (0, 2))
    for x in (plain, (double - 10) * 2):
        assert_uniform(NORMAL_SHARE(x))
        assert 3.5 < abs(x).max() < 6


def test_nodes_seeds_calls_and_turns_are_independent():
    model = parse(f"""g () => (float[{COUNT}] a, float[{COUNT}] b, float[2, 2, {COUNT}] c) {{
        a = RandomUniform<shape = [{COUNT}], seed = 1.0>()
        b = RandomUniform<shape = [{COUNT}], seed = 1.0>()
        two = Constant<value = int64 {{2}}>()
        c = Loop<body = outer (int64 i, bool p) => (bool p, float[2, {COUNT}] d) {{
            d = Loop<body = inner (int64 j, bool q) => (bool q, float[{COUNT}] e) {{
                e = RandomUniform<shape = [{COUNT}]>()
            }}>(two, "")
        }}>(two, "")
    }}""")
    compiled = tensmith.compile(model)
    a, b, c = compiled.run({})
    next_call = compiled.run({})[0]
    model.graph.node[0].attribute[1].f = 2
    assert_independent([a, b, *c.reshape(4, -1), next_call, tensmith.compile(model).run({})[0]])


def test_threads_and_ranges_change_no_number():
    one = case("RandomUniformLike", np.zeros((8, 5000), np.float32))
    pinned = tensmith.compile(one.model, threads=1).run(one.feeds)[0]
    one.model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "n"
    ranged = tensmith.compile(one.model, threads=3, dims={"n": (1, 9000)})
    np.testing.assert_array_equal(ranged.run(one.feeds)[0], pinned)


def test_bernoulli():
    chances = np.tile(f32([0, 0.1, 0.75, 1]), (COUNT, 1))
    same, truths = draw(case("Bernoulli", chances), case("Bernoulli", np.float16(chances), dtype=9))
    assert (same.dtype, truths.dtype) == (np.float32, bool)
    for x in (same, truths):
        assert set(np.unique(x)) == {0, 1}
        assert x.mean(0)[[0, 3]].tolist() == [0, 1]
        np.testing.assert_allclose(x.mean(0), chances[0], atol=LIMIT / 2)


def test_multinomial():
    chances = np.array([[0, 0.1, 0.2, 0, 0.7, 0], [0.5, 0, 0, 0, 0, 0.5]])
    with np.errstate(divide="ignore"):
        logits = f32(np.log(chances)) + f32([[300], [-300]])
    samples, sure = draw(
        case("Multinomial", logits, sample_size=COUNT),
        case("Multinomial", np.zeros((3, 1)), dtype=TensorProto.INT64),
    )
    assert (samples.dtype, sure.dtype, sure.tolist()) == (np.int32, np.int64, [[0]] * 3)
    shares = np.stack([np.bincount(row, minlength=6) / COUNT for row in samples])
    np.testing.assert_array_equal(shares == 0, chances == 0)
    np.testing.assert_allclose(shares, chances, atol=LIMIT / 2)


def assert_dropped(x, y, mask, ratio):
    assert abs(mask.mean() - (1 - ratio)) <= (LIMIT / 2 if ratio else 0)
    assert y.dtype == x.dtype
    np.testing.assert_allclose(y, x * mask / (1 - ratio), rtol=1e-3)


def test_dropout_in_training():
    x = np.linspace(1, 2, COUNT, dtype=np.float32)
    trains = Const(np.array(True))
    results = draw(
        case("Dropout", x, None, trains, outputs=2),
        case("Dropout", np.float16(x), floats(0.2), trains, seed=4, outputs=2),
    )
    assert_dropped(x, *results[:2], 0.5)
    assert_dropped(np.float16(x), *results[2:], 0.2)
    compiled = tensmith.compile(case("Dropout", x, f32(0), np.array(True), outputs=2).model)
    for ratio, mode in [(0.75, True), (0.75, False), (0, True)]:
        y, mask = compiled.run({"in0": x, "in1": f32(ratio), "in2": np.array(mode)})
        assert_dropped(x, y, mask, ratio * mode)


def test_bad_nodes():
    for one, words in [
        (case("RandomNormal", shape=[-1]), "negative"),
        (case("RandomUniform"), "shape"),
        (case("RandomUniformLike", np.int32([1])), "float type"),
        (case("Multinomial", f32([1, 2])), "matrix"),
        (case("Multinomial", f32([[]])), "each class"),
        (case("Multinomial", f32([[1]]), dtype=TensorProto.FLOAT), "int32 or int64"),
    ]:
        assert_mentions(refusal(one), "subject", words)
