"""Small models, and ways to check many of them with one compilation."""

import itertools
from dataclasses import dataclass

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
import tensmith
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

IR_VERSION = 10


@dataclass
class Const:
    """An input that becomes an initializer."""

    array: np.ndarray


@dataclass
class Case:
    label: str
    model: onnx.ModelProto
    feeds: dict
    expected: list | None = None

    def gives(self, *expected):
        self.expected = [np.asarray(array) for array in expected]
        return self


def f32(values):
    return np.array(values, np.float32)


def ints(values):
    return Const(np.array(values, np.int64))


def floats(values):
    return Const(f32(values))


def noise(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def grid(**choices):
    """Every combination of the choices, as dicts."""
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


def declare(name, array):
    element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element_type, array.shape)


def make_model(nodes, feeds, outputs, initializers=(), opset=21):
    graph = helper.make_graph(
        nodes,
        "graph",
        [declare(name, array) for name, array in feeds.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        initializers,
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def case(op, *inputs, opset=21, outputs=1, **attributes):
    """One node. Each input is an array to feed, a Const, or None for an absent one."""
    names, feeds, initializers, shown = [], {}, [], []
    for index, given in enumerate(inputs):
        names.append("" if given is None else f"in{index}")
        if isinstance(given, Const):
            initializers.append(numpy_helper.from_array(given.array, names[-1]))
            shown.append(given.array.tolist() if given.array.size <= 8 else given.array.shape)
        elif given is not None:
            feeds[names[-1]] = np.asarray(given)
            shown.append(f"{given.dtype}{list(given.shape)}")
    results = [f"out{index}" for index in range(outputs)]
    node = helper.make_node(op, names, results, name="subject", **attributes)
    model = make_model([node], feeds, results, initializers, opset)
    return Case(f"{op}-{opset} {shown} {attributes}", model, feeds)


def parse(text, opset=21):
    """A model from ONNX's text syntax. It may call functions of the domain `local`."""
    header = f'<ir_version: {IR_VERSION}, opset_import: ["" : {opset}, "local" : 1]>'
    return onnx.parser.parse_model(header + text)


def by_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def by_reference(model, feeds):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


def opset_of(model):
    return next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))


def side_by_side(cases):
    """One model that holds all the cases, which share an opset, and its feeds."""
    merged = make_model([], {}, [], opset=opset_of(cases[0].model))
    feeds = {}
    for index, one in enumerate(cases):
        graph = onnx.compose.add_prefix_graph(one.model.graph, f"c{index}_")
        for part in ("node", "input", "output", "initializer"):
            getattr(merged.graph, part).extend(getattr(graph, part))
        feeds |= {f"c{index}_{name}": array for name, array in one.feeds.items()}
    return merged, feeds


def difference(actual, expected, rtol, atol):
    """What is wrong with `actual`, or None."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    if expected.dtype.kind in "iub":
        is_right = actual == expected
    else:
        step = {"float16": 2.0**-10, "bfloat16": 2.0**-6}.get(expected.dtype.name, 0)
        wide = [array.astype(np.float64) for array in (actual, expected)]
        is_right = np.isclose(*wide, rtol=max(rtol, 2 * step), atol=atol, equal_nan=True)
    if is_right.all():
        return None
    return f"{actual[~is_right][:4]}, not {expected[~is_right][:4]} ({(~is_right).sum()} differ)"


def check(cases, oracle=by_onnxruntime, rtol=1e-4, atol=1e-5):
    """Compares each case with its literal values or, if it has none, with the oracle."""
    assert cases
    faults = []
    for opset in sorted({opset_of(one.model) for one in cases}):
        group = [one for one in cases if opset_of(one.model) == opset]
        model, feeds = side_by_side(group)
        results = iter(tensmith.compile(model).run(feeds))
        for one in group:
            for index, expected in enumerate(one.expected or oracle(one.model, one.feeds)):
                if fault := difference(next(results), np.asarray(expected), rtol, atol):
                    faults.append(f"{one.label}, output {index}: {fault}")
        assert next(results, None) is None
    assert not faults, "\n".join(faults)


def refusal(model, **options):
    """The message that the model is refused with, or that says what it lacks to be compiled."""
    with pytest.raises(tensmith.Error) as caught:
        _ = tensmith.compile(model.model if isinstance(model, Case) else model, **options).stats
    return str(caught.value)


def assert_mentions(message, *parts):
    for part in parts:
        assert part in message


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, payload):
    """A length-delimited field in the wire format."""
    return varint(number << 3 | 2) + varint(len(payload)) + payload
