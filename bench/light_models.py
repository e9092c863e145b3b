"""Check the nine classic networks that the onnx package ships without weights."""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import tensmith
from numpy.typing import NDArray
from onnx import helper, numpy_helper

FOLDER = Path(onnx.__file__).parent / "backend/test/data/light"
NAMES = sorted(path.stem.removeprefix("light_") for path in FOLDER.glob("light_*.onnx"))
TOLERANCE = 1e-4  # of the largest output, or of 1

Floats = NDArray[np.float32]


def random_weights(
    random: np.random.Generator, shape: list[int], user: onnx.NodeProto, operand: int
) -> Floats:
    """Weights that keep the activations near their size, layer after layer."""
    values = random.random(shape, np.float32) * 2 - 1
    if user.op_type in ("Conv", "Gemm") and operand == 1:
        outputs = next(size for size in shape if size > 1)
        values *= math.sqrt(6 * outputs / values.size)
    elif (user.op_type, operand) in (("BatchNormalization", 1), ("Mul", 1)):
        values = values * 0.2 + 0.8
    elif (user.op_type, operand) == ("BatchNormalization", 4):
        values = values * 0.2 + 1
    else:
        values *= 0.1
    return values.astype(np.float32, copy=False)


def final_user(graph: onnx.GraphProto, name: str) -> tuple[onnx.NodeProto, int]:
    """The node that computes with a weight, and the weight's place among its inputs."""
    user = next(node for node in graph.node if name in node.input)
    if user.op_type in ("Reshape", "Unsqueeze"):
        return final_user(graph, user.output[0])
    return user, list(user.input).index(name)


def load(name: str) -> onnx.ModelProto:
    """The network up to its softmax, with seeded random weights for its constant-filled ones."""
    model = onnx.load(FOLDER / f"light_{name}.onnx")
    graph = model.graph
    given = {tensor.name: tensor for tensor in graph.initializer}
    random = np.random.default_rng(0)
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = numpy_helper.to_array(given[node.input[0]]).tolist()
        weights = random_weights(random, shape, *final_user(graph, node.output[0]))
        graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))
        graph.node.remove(node)
    if graph.node[-1].op_type == "Softmax":
        graph.output[0].name = graph.node.pop().input[0]
    model.ir_version = 4  # the first in which an initializer need not be an input
    return model


def with_sliced_groups(model: onnx.ModelProto) -> onnx.ModelProto:
    """Spells each grouped convolution as plain ones on Slices of its input, weights and bias."""
    graph = model.graph
    sizes = {tensor.name: tensor.dims for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        groups = attributes.pop("group", 1)
        if groups == 1:
            nodes.append(node)
            continue
        filters, channels = sizes[node.input[1]][:2]
        cuts = [(1, channels), (0, filters // groups), (0, filters // groups)]
        results = [f"{node.output[0]}/{group}" for group in range(groups)]
        for group, result in enumerate(results):
            parts = [f"{result}/{name}" for name in node.input]
            for whole, part, (axis, size) in zip(node.input, parts, cuts, strict=True):
                starts, ends = [group * size], [(group + 1) * size]
                nodes.append(
                    helper.make_node(
                        "Slice", [whole], [part], axes=[axis], starts=starts, ends=ends
                    )
                )
            nodes.append(helper.make_node("Conv", parts, [result], **attributes))
        nodes.append(helper.make_node("Concat", results, node.output, axis=1))
    graph.ClearField("node")
    graph.node.extend(nodes)
    return model


def sample(path: Path) -> tuple[dict[str, Floats], Floats]:
    """A seeded input for the model, and ONNX Runtime's result."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    (port,) = session.get_inputs()
    feeds = {port.name: np.random.default_rng(1).standard_normal(port.shape, np.float32)}
    return feeds, session.run(None, feeds)[0]


def error_of(actual: Floats, expected: Floats) -> float:
    """NaN if either has one."""
    if actual.shape != expected.shape:
        return math.inf
    return float(np.abs(actual - expected).max() / max(1, np.abs(expected).max()))


def compiled_error(path: Path) -> tuple[float, float]:
    """How far the compiled model is from ONNX Runtime, and the largest output."""
    feeds, expected = sample(path)
    (actual,) = tensmith.compile(path).run(feeds)
    return error_of(actual, expected), float(np.abs(expected).max())


def constant_slices_in_ir(command: str, path: Path) -> int:
    """How many slices in the optimised graph do not depend on an input."""
    text = subprocess.check_output([command, "inspect", path, "--ir", "optimized"], text=True)
    variable: set[str] = set()
    count = 0
    for label, op, operands in re.findall(r"^(\w+) = (\w+)(?:\((.*?)\))?", text, re.MULTILINE):
        if op == "input" or variable & set(operands.split(", ")):
            variable.add(label)
        elif op == "slice":
            count += 1
    if not variable:
        raise ValueError(f"the graph of {path} shows no input")
    return count


def constant_slices_in_onnx(path: Path) -> int:
    """The same for the Slices and Splits of a model."""
    graph = onnx.load(path).graph
    variable = {port.name for port in graph.input} - {each.name for each in graph.initializer}
    count = 0
    for node in graph.node:
        if variable & set(node.input):
            variable |= set(node.output)
        elif node.op_type in ("Slice", "Split"):
            count += 1
    return count


def check_sliced_alexnet(command: str, folder: Path) -> bool:
    path, optimized = folder / "sliced.onnx", folder / "optimized.onnx"
    onnx.save(with_sliced_groups(load("bvlc_alexnet")), path)
    subprocess.run([command, "optimize", path, "-o", optimized], check=True, stdout=subprocess.PIPE)
    in_ir, in_onnx = constant_slices_in_ir(command, path), constant_slices_in_onnx(optimized)
    errors = compiled_error(path)[0], error_of(sample(optimized)[1], sample(path)[1])
    print(
        f"AlexNet with {constant_slices_in_onnx(path)} slices of weights: {in_ir} left in the "
        f"graph (error {errors[0]:.1e}), {in_onnx} in the optimised ONNX (error {errors[1]:.1e})"
    )
    return in_ir == in_onnx == 0 and all(error <= TOLERANCE for error in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--command",
        default=os.environ.get("TENSMITH_COMMAND") or "tensmith",
        help="the tensmith command (default: TENSMITH_COMMAND, or the one on PATH)",
    )
    command = parser.parse_args().command
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        print(f"{'Network':<14}{'Largest':>10}{'Error':>10}")
        for name in NAMES:
            path = Path(folder) / "model.onnx"
            onnx.save(load(name), path)
            error, largest = compiled_error(path)
            print(f"{name:<14}{largest:>10.3g}{error:>10.1e}", flush=True)
            if not error <= TOLERANCE:
                faults.append(name)
        if not check_sliced_alexnet(command, Path(folder)):
            faults.append("AlexNet with slices")
    if faults:
        sys.exit(f"failed: {', '.join(faults)}")


if __name__ == "__main__":
    main()
