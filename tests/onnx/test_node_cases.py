"""ONNX's own test cases, for each operator that docs/operators.md lists."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from .cases import Case, check, make_model, opset_of, refusal

PAGE = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
TABLE = PAGE.split("## Supported operators")[1].split("##")[0]
FAMILIES = {
    family: re.findall(r"`(\w+)`", names)
    for family, names in re.findall(r"^\| (.+?) \| (`.+) \|$", TABLE, re.MULTILINE)
}
DOCUMENTED = {name for names in FAMILIES.values() for name in names}

ELEMENT_TYPES = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.BFLOAT16} - {
    TensorProto.STRING
}
COMPILE_TIME_INPUTS = {
    "ConstantOfShape": [0],
    "Dropout": [1, 2],
    "Expand": [1],
    "OneHot": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
} | {name: [1] for name in DOCUMENTED if name.startswith("Reduce")}

# Its values count the overhang of a last window as padding, unlike PyTorch and ONNX Runtime.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def is_in_scope(test):
    graph = test.model.graph
    ports = [*graph.input, *graph.output]
    return (
        len(graph.node) == 1
        and graph.node[0].domain == ""
        and all(port.type.tensor_type.elem_type in ELEMENT_TYPES for port in ports)
        and not (test.name.startswith("test_training_dropout") and "zero_ratio" not in test.name)
    )


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def as_case(test):
    inputs, outputs = test.data_sets[0]
    graph, node = test.model.graph, test.model.graph.node[0]
    feeds = {port.name: as_array(array) for port, array in zip(graph.input, inputs, strict=True)}
    fixed = [
        numpy_helper.from_array(feeds.pop(name), name)
        for index, name in enumerate(node.input)
        if name in feeds and index in COMPILE_TIME_INPUTS.get(node.op_type, [])
    ]
    results = [port.name for port in graph.output]
    opset = max(opset_of(test.model), 7)  # a case has the opset in which its operator last changed
    model = make_model([node], feeds, results, [*graph.initializer, *fixed], opset)
    expected = None if test.name == DISPUTED else [as_array(array) for array in outputs]
    return Case(test.name, model, feeds, expected)


@pytest.fixture(scope="module")
def node_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [test for test in collect_testcases() if is_in_scope(test)]


@pytest.mark.parametrize("family", FAMILIES)
def test_family(node_tests, family):
    tests = [test for test in node_tests if test.model.graph.node[0].op_type in FAMILIES[family]]
    check([as_case(test) for test in tests], rtol=1e-3, atol=1e-5)


def test_the_page_lists_exactly_the_supported_operators():
    names = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain == ""}
    nodes = [helper.make_node(name, [], [name]) for name in sorted(names)]
    message = refusal(make_model(nodes, {}, ["Abs"], opset=29))
    assert names - set(re.findall(r"(\w+) \(opset", message)) == DOCUMENTED
