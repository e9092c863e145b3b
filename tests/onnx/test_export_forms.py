"""The operators that `optimize` writes, and how few of them."""

import numpy as np
import pytest

from .cases import f32, noise
from .exports import assert_same, ops, optimized, symbolic

CONSTANTS = {
    "w": noise(6, 6),
    "row": noise(6),
    "shift": noise(6, seed=1),
    "channels": noise(4),
    "variance": f32([1, 2, 3, 4]),
    "filters": noise(4, 4, 3, 3),
    "no_bias": np.zeros(4, np.float32),
    **{f"f{number}": f32(number) for number in (0, 1, 2, 6)},
    "half": f32(0.5),
    "tenth": f32(0.1),
    "root2": f32(2**0.5),
    **{f"i{number}": [number] for number in (0, 1, 2, 3, 4, 6)},
    "first": 0,
    "last": -1,
    "heads": [0, 0, 0, 2, 3],
    "spatial": [2, 3],
}
SHAPES = {"x": ["n", 4, "m", 6], "a": ["n", 6], "v": [6]}
NORM = """mean = ReduceMean <axes = [-1]> (x) d = Sub(x, mean) p = Pow(d, f2)
    var = ReduceMean <axes = [-1]> (p) e = Add(var, tenth) s = Sqrt(e) q = Div(d, s)
    t = Mul(q, row) y = Add(t, shift)"""
GELU = "q = Div(x, root2) e = Erf(q) s = Add(e, f1) t = Mul(x, s) y = Mul(t, half)"

# The opset, the statements, and the operators of the result.
FORMS = {
    "implicit broadcast": (21, "s = Shape(x) r = Expand(row, s) y = Add(x, r)", "Add"),
    "relu": (21, "y = Max(x, f0)", "Relu"),
    "clip": (21, "t = Relu(x) y = Min(t, f6)", "Clip"),
    "clip with attributes": (9, "t = Relu(x) y = Min(t, half)", "Clip"),
    "hard sigmoid": (21, "t = Mul(x, tenth) u = Add(t, half) y = Clip(u, f0, f1)", "HardSigmoid"),
    "leaky relu": (21, "c = Less(x, f0) t = Mul(x, tenth) y = Where(c, t, x)", "LeakyRelu"),
    "is nan": (21, "c = IsNaN(x) y = Where(c, f0, x)", "IsNaN Where"),
    "gemm": (21, "t = MatMul(a, w) y = Add(row, t)", "Gemm"),
    "gemm transposed": (21, "t = Transpose(a) y = MatMul(a, t)", "Gemm"),
    "gemm before optional bias": (9, "t = Transpose(a) y = MatMul(t, a)", "Gemm"),
    "matrix by vector": (21, "y = MatMul(x, v)", "MatMul"),
    "vector by matrix": (21, "y = MatMul(v, w)", "MatMul"),
    "layer norm": (17, NORM, "LayerNormalization"),
    "layer norm before its operator": (
        13,
        NORM,
        "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add",
    ),
    "rms norm": (23, "y = RMSNormalization(x, row)", "RMSNormalization"),
    "instance norm": (
        21,
        "y = InstanceNormalization(x, channels, variance)",
        "InstanceNormalization",
    ),
    "batch norm": (
        21,
        "y = BatchNormalization(x, channels, channels, channels, variance)",
        "BatchNormalization",
    ),
    "batch norm into conv": (
        9,
        """t = Conv <pads = [1, 1, 1, 1]> (x, filters)
        y = BatchNormalization(t, channels, channels, channels, variance)""",
        "Conv",
    ),
    "uniform bias": (21, "y = Conv <pads = [1, 1, 1, 1]> (x, filters, no_bias)", "Conv"),
    "gelu": (20, GELU, "Gelu"),
    "gelu before its operator": (19, GELU, "Div Erf Add Mul Mul"),
    "silu": (21, "s = Sigmoid(x) y = Mul(x, s)", "Sigmoid Mul"),
    "hard swish": (14, "y = HardSwish(x)", "HardSwish"),
    "global pool": (21, "y = ReduceMean(x, spatial)", "GlobalAveragePool"),
    "no kept axes": (21, "t = GlobalMaxPool(x) y = Flatten(t)", "ReduceMax"),
    "flatten": (21, "y = Flatten <axis = 3> (x)", "Flatten"),
    "squeeze and unsqueeze": (21, "t = Unsqueeze(x, spatial) y = Squeeze(t, i2)", "Unsqueeze"),
    "zeros copy sizes": (21, "t = Reshape(x, heads) y = Relu(t)", "Reshape Relu"),
    "minus one": (
        21,
        """s = Shape(x) n = Gather(s, i0) m = Gather(s, i2) k = Mul(m, i4)
        to = Concat <axis = 0> (n, k, i2, i3) y = Reshape(x, to)""",
        "Reshape",
    ),
    "gather": (21, "y = Gather <axis = 2> (x, last)", "Gather"),
    "slice and squeeze": (21, "t = Slice(x, i1, i2, i1) y = Squeeze(t, i1)", "Gather"),
    "split": (21, "y1 = Slice(x, i0, i2, i3) y2 = Slice(x, i2, i6, i3)", "Split"),
    "shape": (21, "t = Relu(x) y = Shape(t)", "Shape"),
    "range": (21, "n = Size(x) one = Squeeze(i1) y = Range(first, n, one)", "Size Range"),
}


@pytest.mark.parametrize("name", FORMS)
def test_form(name):
    opset, body, expected = FORMS[name]
    inputs = ", ".join(f"float{shape} {x}".replace("'", "") for x, shape in SHAPES.items())
    model = symbolic(inputs, body, opset, **CONSTANTS)
    result = optimized(model)
    assert [node.op_type for node in result.graph.node] == expected.split()
    for sizes in ({"n": 1, "m": 1}, {"n": 3, "m": 5}):
        feeds = {x: noise(*[sizes.get(s, s) for s in shape]) for x, shape in SHAPES.items()}
        assert_same(model, result, feeds)


def test_a_region_update_stays_one_scatter():
    places = np.array([[[row, column] for column in (1, 3)] for row in (0, 1, 2)])
    model = symbolic("float[4, 5] x, float[3, 2] u", "y = ScatterND(x, places, u)", places=places)
    result = optimized(model)
    assert ops(result) == {"ScatterND": 1}
    assert_same(model, result, {"x": noise(4, 5), "u": noise(3, 2)})


def test_constants_do_not_grow_unless_the_limit_lets_them():
    body = "outer = Mul(row, column) y = Add(x, outer)"
    model = symbolic("float[64, 64] x", body, row=noise(64), column=noise(64, 1))
    assert ops(optimized(model)) == {"Mul": 1, "Add": 1}
    assert ops(optimized(model, fold_limit=20_000)) == {"Add": 1}


def test_what_repeats_is_not_stored():
    body = "y1 = Tile(w, repeats) y2 = ConstantOfShape(sizes) y3 = Expand(column, sizes)"
    constants = {"w": noise(3, 5), "repeats": [40, 30], "sizes": [90, 90], "column": noise(90, 1)}
    model = symbolic("", body, **constants)
    result = optimized(model)
    assert result.ByteSize() < 2000
    assert set(ops(result)) == {"Tile", "ConstantOfShape", "Expand"}
    assert_same(model, result, {})


def test_a_shared_weight_is_stored_once():
    body = "t = Transpose(w) y1 = MatMul(x, w) y2 = MatMul(x, t) y3 = Add(z, w)"
    model = symbolic("float[2, 64] x, float[3, 64, 64] z", body, w=noise(64, 64))
    result = optimized(model)
    assert result.ByteSize() < 1.1 * 64 * 64 * 4
    assert_same(model, result, {"x": noise(2, 64), "z": noise(3, 64, 64)})


@pytest.mark.parametrize("dtype", ["float16", "double", "int8", "int32", "int64", "uint8"])
def test_other_types_still_run(dtype):
    body = "t = Transpose(x) u = Max(t, low) v = Min(u, high) y = Add(v, v)"
    numpy_type = np.dtype(dtype)
    model = symbolic(f"{dtype}[n, 3] x", body, low=numpy_type.type(0), high=numpy_type.type(6))
    assert_same(model, optimized(model), {"x": (np.arange(12).reshape(4, 3) - 2).astype(dtype)})


def test_a_float64_norm_keeps_its_precision():
    body = "y = LayerNormalization <stash_type = 11, epsilon = 0.25> (x, scale)"
    model = symbolic("double[n, 6] x", body, scale=noise(6, dtype=np.float64))
    (node,) = optimized(model).graph.node
    assert {attribute.name: attribute.i for attribute in node.attribute}["stash_type"] == 11
