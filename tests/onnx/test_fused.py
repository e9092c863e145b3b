"""ONNX Runtime's fused activations, products and norms."""

import numpy as np
import pytest

from .cases import Const, assert_mentions, case, check, grid, noise, refusal
from .sweeps import contrib, sweep, without_outputs


def weights(*shape, seed=1):
    return Const(noise(*shape, seed=seed))


def test_activations():
    x, bias = noise(2, 3, 5) * 3, weights(5)
    cases = [contrib(op, x) for op in ("Gelu", "FastGelu", "QuickGelu")]
    cases += [contrib(op, x, bias) for op in ("BiasGelu", "FastGelu")]
    cases.append(contrib("QuickGelu", x, alpha=1.0))
    z = x @ noise(5, 5, seed=1) + bias.array
    y = z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))) / 2
    cases.append(contrib("GemmFastGelu", x, weights(5, 5), bias).gives(y.astype(np.float32)))
    check(cases)


def test_matmul():
    a, b = noise(3, 3, 3, 3), noise(3, 3, 3, 3, seed=1)
    rows = grid(transA=[0, 1], transB=[0, 1], transBatchA=[0, 1])
    cases = [contrib("FusedMatMul", a, b, transBatchB=row["transB"], **row) for row in rows]
    cases.append(contrib("FusedMatMul", noise(4), noise(2, 4, 3), transA=1, alpha=0.5))
    cases.append(contrib("TransposeMatMul", noise(2, 4), weights(3, 4), transB=1))
    check(cases)


def test_gemm_and_conv():
    def gemm(activation, **keywords):
        inputs = noise(3, 4), weights(5, 4), weights(5)
        return contrib("FusedGemm", *inputs, transB=1, alpha=0.5, activation=activation, **keywords)

    def conv(activation, *rest, **keywords):
        inputs = noise(1, 2, 5, 5), weights(3, 2, 3, 3), weights(3), *rest
        return contrib("FusedConv", *inputs, pads=[1] * 4, activation=activation, **keywords)

    check(
        [
            *map(gemm, ["Relu", "Tanh", "Softplus"]),
            gemm("LeakyRelu", activation_alpha=0.3),
            gemm("HardSigmoid", activation_alpha=0.3, activation_beta=0.1),
            gemm("Selu", activation_alpha=0.3, activation_gamma=2.0),
            conv("Sigmoid"),
            conv("Relu", noise(1, 3, 5, 5)),
            conv("Clip", activation_params=[-1.0, 2.0]),
            conv("HardSigmoid", activation_params=[0.1, 0.4]),
        ]
    )


def test_norms():
    x, skip = noise(2, 3, 8), noise(2, 3, 8, seed=2)
    rows = [weights(8, seed=seed) for seed in range(3)]
    check(
        [
            contrib("SkipLayerNormalization", x, skip[0], rows[0]),
            contrib("SkipLayerNormalization", x, skip, *rows, outputs=4, epsilon=0.1),
            without_outputs(
                contrib("SkipSimplifiedLayerNormalization", x, skip, *rows[:2], outputs=4), 1, 2
            ),
            case("SimplifiedLayerNormalization", x, rows[0], outputs=2, epsilon=0.1),
            case("SimplifiedLayerNormalization", x, weights(3, 8), axis=1, stash_type=1),
        ]
    )
    check([case("LayerNormalization", x, *rows[:2], opset=12)])


def embedding(batch, length, full=True):
    ids = np.arange(batch * length, dtype=np.int32).reshape(batch, length)
    inputs = [ids % 11, ids % 2 if full else None, weights(11, 8), weights(20, 8)]
    inputs += [weights(2, 8) if full else None, weights(8), weights(8, seed=2)]
    inputs += [np.minimum(ids % 3, 1)] if full else [None, ids[:1, ::-1].copy()]
    return contrib("EmbedLayerNormalization", *inputs, outputs=3)


def test_embedding():
    check([embedding(2, 5), embedding(2, 5, full=False)])
    sweep(embedding, (1, 20), (3, 2))


@pytest.mark.parametrize(
    ("one", "part"),
    [
        (contrib("BiasGelu", noise(2, 3), weights(2)), "shape [3]"),
        (contrib("FusedGemm", noise(2, 2), noise(2, 2), activation="Sum"), "'Sum'"),
        (contrib("FusedMatMul", noise(2, 2), noise(2, 2), transBatchA=1), "three axes"),
        (contrib("SkipLayerNormalization", noise(2, 3), noise(2, 2, 3), weights(3)), "broadcast"),
    ],
)
def test_bad_nodes(one, part):
    assert_mentions(refusal(one), "subject", part)
