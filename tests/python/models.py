"""Tiny ONNX models, and the oracle for them."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper


def port(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def build(nodes, inputs, outputs, **weights):
    constants = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def random(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def dense(rows=2, depth=8, columns=5, seed=1):
    """y = relu(x @ w + b)"""
    nodes = [
        helper.make_node("Gemm", ["x", "w", "b"], ["sum"]),
        helper.make_node("Relu", ["sum"], ["y"]),
    ]
    weights = {"w": random(depth, columns, seed=seed), "b": random(columns, seed=seed)}
    return build(nodes, [port("x", [rows, depth])], [port("y", [rows, columns])], **weights)


def chain(size=128, length=4):
    """Products in a row, so that a run takes a while and keeps its results in the arena."""
    names = ["x", *(f"step{i}" for i in range(1, length)), "y"]
    nodes = [helper.make_node("MatMul", [names[i], "w"], [names[i + 1]]) for i in range(length)]
    w = random(size, size, seed=2) / np.float32(size**0.5)
    return build(nodes, [port("x", [size, size])], [port("y", [size, size])], w=w)


def sum_and_difference(shape=(3, 4)):
    """The ports are not in alphabetical order."""
    nodes = [
        helper.make_node("Add", ["b", "a"], ["sum"]),
        helper.make_node("Sub", ["b", "a"], ["difference"]),
    ]
    inputs = [port("b", shape), port("a", shape)]
    return build(nodes, inputs, [port("sum", shape), port("difference", shape)])


def identities(dtypes, shape):
    """An input, and an output that copies it, for each type by name."""
    nodes = [helper.make_node("Identity", [name], [f"{name}_out"]) for name in dtypes]
    inputs = [port(name, shape, dtype) for name, dtype in dtypes.items()]
    outputs = [port(f"{name}_out", shape, dtype) for name, dtype in dtypes.items()]
    return build(nodes, inputs, outputs)


def cast(source, target, shape):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
    node = helper.make_node("Cast", ["x"], ["y"], to=to)
    return build([node], [port("x", shape, source)], [port("y", shape, target)])


def lookup(table):
    """y = table[index]"""
    node = helper.make_node("Gather", ["table", "index"], ["y"])
    inputs = [port("index", [], np.int64)]
    return build([node], inputs, [port("y", table.shape[1:])], table=table)


def assert_agrees(model, proto, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    expected = onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, inputs)
    for ours, theirs in zip(model.run(inputs), expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4 * max(1, abs(theirs).max()))
