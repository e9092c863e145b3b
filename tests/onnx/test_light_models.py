"""The smaller of ONNX's light networks. bench/light_models.py checks all nine."""

import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import onnx
import pytest
from onnx import numpy_helper

from .cases import noise, parse

light = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "bench/light_models.py")))

SMALL_ALEXNET = """
alexnet (float[1, 3, 35, 35] x) => (float[1, 10] y) <int64[2] flat = {1, -1}> {
    c1 = Conv <strides = [2, 2]> (x, w1, b1)
    r1 = Relu(c1)
    n1 = LRN <size = 5> (r1)
    p1 = MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (n1)
    c2 = Conv <group = 2, pads = [2, 2, 2, 2]> (p1, w2, b2)
    r2 = Relu(c2)
    c3 = Conv <group = 2, pads = [1, 1, 1, 1]> (r2, w3, b3)
    r3 = Relu(c3)
    p3 = MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (r3)
    f = Reshape(p3, flat)
    y = Gemm <transB = 1> (f, w4, b4)
}
"""
WEIGHTS = [(16, 3, 5, 5), (48, 8, 5, 5), (32, 24, 3, 3), (10, 288)]


@pytest.mark.parametrize("name", ["squeezenet", "shufflenet", "inception_v1"])
def test_agrees_with_onnxruntime(name, tmp_path):
    onnx.save(light.load(name), tmp_path / "model.onnx")
    error, largest = light.compiled_error(tmp_path / "model.onnx")
    assert error <= light.TOLERANCE
    assert 0.1 < largest < 1e4


@pytest.fixture
def sliced(tmp_path):
    model = parse(SMALL_ALEXNET, opset=9)
    for layer, shape in enumerate(WEIGHTS, 1):
        for name, array in (("w", noise(*shape) / 8), ("b", noise(shape[0]))):
            model.graph.initializer.append(numpy_helper.from_array(array, f"{name}{layer}"))
    onnx.save(model, tmp_path / "grouped.onnx")
    path = tmp_path / "sliced.onnx"
    onnx.save(light.with_sliced_groups(model), path)
    assert light.constant_slices_in_onnx(path) == 8
    assert light.error_of(light.sample(path)[1], light.sample(tmp_path / "grouped.onnx")[1]) < 1e-5
    return path


def test_no_slice_of_a_weight_is_compiled(command, sliced):
    assert light.constant_slices_in_ir(command, sliced) == 0
    assert light.compiled_error(sliced)[0] <= light.TOLERANCE


def test_no_slice_of_a_weight_is_exported(command, sliced):
    optimized = sliced.with_name("optimized.onnx")
    subprocess.run([command, "optimize", sliced, "-o", optimized], check=True)
    assert light.constant_slices_in_onnx(optimized) == 0
    assert light.error_of(light.sample(optimized)[1], light.sample(sliced)[1]) <= light.TOLERANCE
