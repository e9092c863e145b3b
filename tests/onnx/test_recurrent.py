"""RNN, GRU and LSTM."""

import numpy as np
import pytest
import tensmith

from .cases import (
    Const,
    assert_mentions,
    by_onnxruntime,
    by_reference,
    case,
    check,
    f32,
    grid,
    noise,
    refusal,
)
from .sweeps import sweep, without_outputs

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
DIRECTIONS = ["forward", "reverse", "bidirectional"]


def layer(op, length=4, batch=3, units=5, lengths=None, bare=False, dtype=np.float32, **keywords):
    directions = 2 if keywords.get("direction") == "bidirectional" else 1
    width = GATES[op] * units

    def values(*shape, seed):
        return (noise(*shape, seed=seed) / 2).astype(dtype)

    def batched(first, last, seed):
        shape = (batch, first, last) if keywords.get("layout") else (first, batch, last)
        return values(*shape, seed=seed)

    inputs = [batched(length, 2, 1)]
    inputs += [Const(values(directions, width, size, seed=2)) for size in (2, units)]
    if not bare:
        inputs.append(Const(values(directions, 2 * width, seed=3)))
        inputs.append(None if lengths is None else np.array(lengths, np.int32))
        inputs.append(batched(directions, units, 4))
    if not bare and op == "LSTM":
        inputs += [batched(directions, units, 5), Const(values(directions, 3 * units, seed=6))]
    return case(op, *inputs, outputs=2 + (op == "LSTM"), hidden_size=units, **keywords)


@pytest.mark.parametrize("op", GATES)
def test_directions_and_lengths(op):
    cases = [layer(op, **row) for row in grid(direction=DIRECTIONS, lengths=[None, [4, 0, 2]])]
    cases += [layer(op, bare=True, units=19), layer(op, length=1, direction="bidirectional")]
    cases += [without_outputs(layer(op, direction="bidirectional", lengths=[1, 4, 3]), 0)]
    check(cases)


def test_variants():
    check(
        [
            layer("LSTM", clip=0.3),
            layer("LSTM", input_forget=1),
            layer("GRU", clip=0.3),
            layer("GRU", linear_before_reset=1, direction="bidirectional"),
            layer("GRU", linear_before_reset=1, bare=True),
            layer("RNN", clip=0.3, activations=["Relu", "Tanh"]),
        ]
    )
    check([layer("LSTM", opset=7)])


def test_each_activation_takes_its_parameters_in_turn():
    first = ["HardSigmoid", "Relu", "ScaledTanh", "Softsign", "LeakyRelu", "Affine"]
    second = ["Sigmoid", "Elu", "ThresholdedRelu", "Sigmoid", "tanh", "Softplus"]
    both = {"direction": "bidirectional"}
    check(
        [
            layer(
                "LSTM",
                activations=first,
                activation_alpha=[0.3, 1.5, 0.1, 0.7],
                activation_beta=[0.4, 0.8, -0.2],
                **both,
            ),
            layer("LSTM", activations=second, activation_alpha=[0.6, 0.1], **both),
        ]
    )


def test_activations_default_as_their_operators_do():
    x, one = f32([[[-2], [1], [0.5]]]), Const(f32([[[1]]]))
    expected = {
        "LeakyRelu": [-0.02, 1, 0.5],
        "HardSigmoid": [0.1, 0.7, 0.6],
        "ThresholdedRelu": [0, 1, 0],
        "Affine": [-2, 1, 0.5],
    }
    check(
        [
            case("RNN", x, one, one, activations=[name]).gives(f32(y).reshape(1, 1, 3, 1))
            for name, y in expected.items()
        ]
    )


def test_batch_first_and_float64():
    cases = [layer("LSTM", layout=1, direction="bidirectional"), layer("LSTM", dtype=np.float64)]
    check(cases, by_reference)


def test_float16_is_rounded_only_at_the_end():
    check([layer(op, dtype=np.float16) for op in ("GRU", "LSTM")], by_onnxruntime, atol=1e-3)


def test_nothing_to_do():
    still = layer("LSTM", length=0)
    still.gives(np.zeros((0, 1, 3, 5), np.float32), still.feeds["in5"], still.feeds["in6"])
    nobody = layer("GRU", batch=0).gives(noise(4, 1, 0, 5), noise(1, 0, 5))
    check([still, nobody])


@pytest.mark.parametrize("op", ["GRU", "LSTM"])
def test_length_and_batch_are_symbols(op):
    def make(length, batch):
        lengths = np.arange(batch) % length + 1 if op == "GRU" else None
        return layer(op, length, batch, lengths=lengths, direction="bidirectional")

    sweep(make, (1, 2), (9, 1), (4, 11))


def test_a_length_out_of_range_is_an_error():
    one = layer("RNN", lengths=[1, 2, 3])
    model = tensmith.compile(one.model)
    for wrong in (5, -1):
        with pytest.raises(tensmith.Error):
            model.run(one.feeds | {"in4": np.array([1, wrong, 3], np.int32)})


@pytest.mark.parametrize(
    ("one", "part"),
    [
        (layer("LSTM", activations=["Tanh"]), "3 activations"),
        (layer("RNN", activations=["Gelu"]), "'Gelu'"),
        (layer("RNN", direction="up"), "bidirectional"),
        (layer("RNN", lengths=[1]), "shape [3]"),
        (layer("RNN", clip=-1.0), "clip"),
        (layer("GRU", layout=0, opset=13), "layout"),
        (case("GRU", noise(4, 2), noise(1, 3, 2), noise(1, 3, 1)), "[?, ?, ?]"),
        (case("GRU", noise(4, 1, 2), noise(1, 3, 2), noise(1, 3, 1), hidden_size=2), "hidden_size"),
    ],
)
def test_bad_nodes(one, part):
    assert_mentions(refusal(one), "subject", part)
