"""Small models, and ways to call the command on them."""

import os
import subprocess

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

CNN_INPUT = (1, 3, 32, 32)


def port(name, shape, dtype=onnx.TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def node(op, inputs, output, **attributes):
    return helper.make_node(op, inputs, [output], name=f"{output}_node", **attributes)


def save_model(path, nodes, inputs, outputs, **weights):
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, tensors)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def random(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def save_cnn(path, seed=0):
    """Convolutions with a residual, a pool, a matmul and a softmax, from x to y."""
    nodes = [
        node("Conv", ["x", "w1"], "stem", pads=[1] * 4),
        node("Relu", ["stem"], "relu"),
        node("Conv", ["relu", "w2"], "branch", pads=[1] * 4),
        node("Tanh", ["branch"], "tanh"),
        node("Add", ["tanh", "relu"], "sum"),
        node("MaxPool", ["sum"], "pool", kernel_shape=[4, 4], strides=[4, 4]),
        node("Flatten", ["pool"], "flat"),
        node("MatMul", ["flat", "w3"], "logits"),
        node("Softmax", ["logits"], "y"),
    ]
    weights = {
        "w1": random(seed, 16, 3, 3, 3) / 5,
        "w2": random(seed + 1, 16, 16, 3, 3) / 8,
        "w3": random(seed + 2, 1024, 10) / 64,
    }
    return save_model(path, nodes, [port("x", CNN_INPUT)], [port("y", (1, 10))], **weights)


def save_difference(path, shape=(2, 3), names=("a", "b")):
    inputs = [port(name, shape) for name in names]
    return save_model(path, [node("Sub", names, "y")], inputs, [port("y", shape)])


def oracle(path, **inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)


def assert_close(actual, expected):
    bound = 1e-4 * max(1, np.abs(expected).max())
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound, strict=True)


def call(*words, status=0, **variables):
    """Runs a program with extra environment variables, and checks its exit status."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(
        [str(word) for word in words],
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def refusal(*words, status=1, **variables):
    """The one line with which the command refuses."""
    lines = call(*words, status=status, **variables).stderr.splitlines()
    assert len(lines) == 1, lines
    return lines[0]


def snapshot(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def assert_runs_like(command, bundle, model, folder, *flags):
    """Checks a bundle of save_cnn's model against ONNX Runtime."""
    x = random(7, *CNN_INPUT)
    np.save(folder / "x.npy", x)
    call(command, "run", bundle, "-i", folder / "x.npy", "-o", folder / "outputs", *flags)
    assert_close(np.load(folder / "outputs/y.npy"), oracle(model, x=x)[0])
