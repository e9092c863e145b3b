"""Ways to optimise a model, and to check the result against ONNX's checker and ONNX Runtime."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import tensmith
from onnx import numpy_helper

from .cases import by_onnxruntime, difference, parse


def optimized(model, checks=True, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "out.onnx"
        tensmith.optimize(model, path, **options)
        result = onnx.load(path)
    if checks:
        onnx.checker.check_model(result, full_check=True)
    return result


def ops(model):
    return Counter(node.op_type for node in model.graph.node)


def assert_same(before, after, *all_feeds):
    for feeds in all_feeds:
        results = zip(by_onnxruntime(after, feeds), by_onnxruntime(before, feeds), strict=True)
        for port, (actual, expected) in zip(before.graph.output, results, strict=True):
            sizes = {name: np.shape(array) for name, array in feeds.items()}
            assert not difference(actual, expected, 1e-4, 1e-5), f"{port.name} for {sizes}"


def symbolic(inputs, body, opset=21, functions="", **constants):
    """A model of statements on float inputs. Each value named y... is an output."""
    model = parse(f"g ({inputs}) => (float[] y) {{ {body} }} {functions}", opset)
    del model.graph.output[:]
    for name in (name for node in model.graph.node for name in node.output if name[:1] == "y"):
        model.graph.output.add(name=name)
    for name, values in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    return model
