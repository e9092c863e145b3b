"""ONNX's own node cases, optimised: as they are, with symbolic sizes, and on constants."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from .cases import by_onnxruntime, by_reference, difference
from .exports import optimized

PAGE = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
DOCUMENTED = set(re.findall(r"`(\w+)`", PAGE.split("\n## ")[1]))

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


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@pytest.fixture(scope="module")
def node_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [test for test in collect_testcases() if test.name != DISPUTED]


def is_plain(test):
    ports = [*test.model.graph.input, *test.model.graph.output]
    return all(port.type.tensor_type.elem_type in ELEMENT_TYPES for port in ports)


def is_lowered(test):
    nodes = test.model.graph.node
    return is_plain(test) and all(node.op_type in DOCUMENTED for node in nodes)


def seed_random_nodes(model):
    """Otherwise a draw may match the expected one by luck, and the next one fail to."""
    for node in model.graph.node:
        is_random = re.fullmatch("Random.*|Bernoulli|Multinomial", node.op_type)
        if is_random and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(helper.make_attribute("seed", 1.0))


def prepared(test, is_fixed):
    """The model and its feeds. The inputs that `is_fixed` names become initializers."""
    model = onnx.ModelProto()
    model.CopyFrom(test.model)
    model.ir_version = min(model.ir_version, 10)
    seed_random_nodes(model)
    feeds = {}
    for port, array in zip(test.model.graph.input, test.data_sets[0][0], strict=True):
        if is_fixed(port.name):
            model.graph.input.remove(port)
            model.graph.initializer.append(numpy_helper.from_array(as_array(array), port.name))
        else:
            feeds[port.name] = as_array(array)
    model.ir_version = max(model.ir_version, 4)
    return model, feeds


def shape_inputs(test):
    return {
        name
        for node in test.model.graph.node
        for index, name in enumerate(node.input)
        if index in COMPILE_TIME_INPUTS.get(node.op_type, [])
    }


def first_difference(results, test):
    expected = map(as_array, test.data_sets[0][1])
    faults = (
        difference(np.asarray(a), e, 1e-3, 1e-5) for a, e in zip(results, expected, strict=True)
    )
    return next(filter(None, faults), None)


def fault_in(result, model, feeds, test):
    """Judged by the first runtime that gets the model itself right; None if neither does."""
    for run in (by_onnxruntime, by_reference):
        try:
            if first_difference(run(model, feeds), test):
                continue
        except Exception:
            continue
        return first_difference(run(result, feeds), test) or ""
    return None


def passes_checker(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except onnx.shape_inference.InferenceError:
        return False
    return True


def check_all(tests, prepare, least_count):
    faults, judged = [], 0
    for test in tests:
        model, feeds = prepare(test)
        if not passes_checker(model):
            continue
        try:
            result = optimized(model)
            fault = fault_in(result, model, feeds, test)
        except Exception as error:
            faults.append(f"{test.name}: {error}")
            continue
        judged += fault is not None
        if len(result.graph.node) > len(model.graph.node):
            fault = f"became {[node.op_type for node in result.graph.node]}"
        if fault:
            faults.append(f"{test.name}: {fault}")
    assert not faults, "\n".join(faults)
    assert judged >= least_count


def test_static_sizes(node_tests):
    tests = filter(is_lowered, node_tests)
    check_all(tests, lambda test: prepared(test, shape_inputs(test).__contains__), 800)


def test_symbolic_sizes(node_tests):
    """Axes that have one size get one name, so that they can be shown to fit."""

    def prepare(test):
        model, feeds = prepared(test, shape_inputs(test).__contains__)
        for port in model.graph.input:
            for dim in port.type.tensor_type.shape.dim:
                if dim.dim_value > 1:
                    dim.dim_param = f"size{dim.dim_value}"
        return model, feeds

    # A mask that is really read becomes a Shape and a ConstantOfShape.
    tests = (test for test in node_tests if not re.search("dropout.*mask", test.name))
    check_all(filter(is_lowered, tests), prepare, 800)


def test_constant_inputs(node_tests):
    tests = (test for test in node_tests if is_lowered(test) and len(test.model.graph.node) == 1)
    check_all(tests, lambda test: prepared(test, lambda name: True), 600)


def test_other_operators_pass_through(node_tests):
    count = 0
    for test in node_tests:
        graph = test.model.graph
        if len(graph.node) > 1 or graph.node[0].op_type in DOCUMENTED:
            continue
        result = optimized(test.model)
        assert result.graph.node == graph.node, test.name
        assert (result.graph.input, result.graph.output) == (graph.input, graph.output), test.name
        count += 1
    assert count >= 50
