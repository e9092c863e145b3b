"""What `optimize` reads: symbolic sizes, and the nodes, types and opsets that it only keeps."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from .cases import assert_mentions, by_onnxruntime, f32, field, grid, noise, parse
from .exports import assert_same, ops, symbolic

LOWEST, HIGHEST = -(2**63) + 1, 2**63 - 1


@pytest.fixture
def optimize(command, tmp_path):
    """Gives the optimised model or, with `fails`, the message."""

    def run(model, *flags, fails=False):
        source, result = tmp_path / "in.onnx", tmp_path / "out.onnx"
        source.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        done = subprocess.run(
            [command, "optimize", source, "-o", result, *flags], capture_output=True, text=True
        )
        assert done.returncode == int(fails), done.stderr
        return done.stderr if fails else onnx.load(result)

    return run


def with_shapes(model):
    """Adds each output's Shape as an output, which shows what sizes were inferred for it."""
    for name in [port.name for port in model.graph.output]:
        model.graph.node.append(helper.make_node("Shape", [name], [f"{name}_shape"]))
        port = helper.make_tensor_value_info(f"{name}_shape", TensorProto.INT64, [None])
        model.graph.output.append(port)
    return model


# Two transposes that cancel only if their input has a type. They follow a value `t` of rank 2.
DETOUR = "u = Transpose(t) y = Transpose(u)"


def test_shape_arithmetic_feeds_a_reshape(optimize):
    body = """s = Shape(x) b = Gather(s, first) n = Gather(s, second) c = Gather(s, last)
        half = Div(c, two) target = Concat <axis = 0> (b, n, two, half)
        heads = Reshape(x, target) back = Reshape(heads, s) y = Relu(back)"""
    model = symbolic("float[batch, seq, 8] x", body, first=[0], second=[1], last=[-1], two=[2])
    result = optimize(model)
    assert ops(result) == {"Relu": 1}
    assert_same(model, result, {"x": noise(1, 1, 8)}, {"x": noise(3, 5, 8)})


def test_a_fixed_size_of_a_symbolic_shape_is_a_constant(optimize):
    body = "s = Shape(x) d = Gather(s, one) f = Cast <to = 1> (d) r = Sqrt(f) y = Mul(x, r)"
    model = symbolic("float[n, 9] x", body, one=1)
    result = optimize(model)
    assert ops(result) == {"Mul": 1}
    assert_same(model, result, {"x": noise(2, 9)})


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_of_a_symbolic_axis_are_clamped(optimize, step):
    bounds = {"low": LOWEST, "m3": -3, "m1": -1, "zero": 0, "one": 1, "four": 4}
    bounds |= {"high": HIGHEST} if step > 0 else {}
    names = [*bounds, "size", "before", "back", "either"]
    body = """size = Shape(z) before = Sub(size, one) back = Neg(size) either = Add(size, m3)"""
    for index, pair in enumerate(grid(start=names, end=names)):
        body += f" y{index} = Slice(x, {pair['start']}, {pair['end']}, zero, step)"
    constants = {name: [value] for name, value in bounds.items()}
    model = with_shapes(symbolic("float[n] x, float[m] z", body, step=[step], **constants))
    sizes = grid(n=[1, 2, 4, 7], m=[1, 3, 5])
    assert_same(model, optimize(model), *({"x": noise(s["n"]), "z": noise(s["m"])} for s in sizes))


def test_a_symbolic_size_in_a_reshape_may_be_zero_or_minus_one(optimize):
    body = """m = Shape(z) k = Sub(m, two) target = Concat <axis = 0> (k, four)
        y = Reshape(x, target)"""
    model = with_shapes(symbolic("float[n, 4] x, float[m] z", body, two=[2], four=[4]))
    assert_same(model, optimize(model), *({"x": noise(3, 4), "z": noise(m)} for m in (1, 2, 5)))


SYMBOLIC_CASES = {
    "zero copies": "y = Reshape(x, copy_rest)",
    "unprovable reshape": "both = Concat <axis = 1> (x, x) y = Reshape(both, rest_by_two)",
    "size": "y = Size(x)",
    "flatten": "y = Flatten <axis = 2> (x)",
    "squeeze of all ones": "y = Squeeze(x)",
    "expand": "s = Shape(x) y = Expand(row, s)",
    "filled": "s = Shape(x) y = ConstantOfShape(s)",
    "range": "n = Size(x) y = Range(zero, n, one)",
    "falling range": "n = Size(x) y = Range(n, one, minus_two)",
    "tile": "s = Shape(x) y = Tile(row, s)",
    "split": "both = Concat <axis = 0> (x, x) y1, y2 = Split <num_outputs = 2> (both)",
    "split by sizes": """s = Shape(x) both = Concat <axis = 0> (x, xt) xs = Shape <end = 1> (x)
        sizes = Concat <axis = 0> (xs, xs) y1, y2 = Split(both, sizes)""",
    "pad": "s = Shape(x) pads = Concat <axis = 0> (s, s) y = Pad(x, pads)",
    "edge pad": 'y = Pad <mode = "edge"> (x, margins)',
    "resize": "y = Resize(x, , scales)",
    "argmax": "y = ArgMax <axis = 1> (x)",
    "nonzero": "i = NonZero(x) s = Shape(i) y = ConstantOfShape(s)",
}


@pytest.mark.parametrize("name", SYMBOLIC_CASES)
def test_operator_on_symbolic_sizes(optimize, name):
    constants = {"copy_rest": [0, -1], "rest_by_two": [-1, 2], "row": f32([[5]]), "zero": 0}
    constants |= {"one": 1, "minus_two": -2, "margins": [1, 0, 0, 2], "scales": f32([2, 1.5])}
    body = "xt = Neg(x) " + SYMBOLIC_CASES[name]
    model = with_shapes(symbolic("float[a, b] x", body, **constants))
    assert_same(model, optimize(model), *({"x": noise(*s)} for s in [(1, 1), (1, 4), (3, 2)]))


@pytest.mark.parametrize("second", ["float[m, 2] z", "float[?, 2] z"])
def test_unrelated_sizes_may_broadcast(optimize, second):
    first = "float[?, 2] x" if "?" in second else "float[n, 2] x"
    model = with_shapes(symbolic(f"{first}, {second}", f"t = Add(x, z) {DETOUR}"))
    result = optimize(model)
    assert ops(result)["Add"] == 1
    assert "Transpose" not in ops(result)
    pairs = [(1, 3), (3, 1), (2, 2)]
    assert_same(model, result, *({"x": noise(n, 2), "z": noise(m, 2)} for n, m in pairs))


def test_an_empty_size_broadcasts_with_one(optimize):
    body = "t = Slice(x, two, high) y = Add(t, z)"
    model = with_shapes(symbolic("float[n] x, float[m] z", body, two=[2], high=[HIGHEST]))
    assert_same(model, optimize(model), *({"x": noise(n), "z": noise(1)} for n in (1, 3, 5)))


@pytest.mark.parametrize("name", ["Softplus", "HardSigmoid", "Acos", "LogSoftmax"])
def test_the_graph_after_a_kept_node_is_optimised(optimize, name):
    model = symbolic("float[n, 3] x", f"t = {name}(x) {DETOUR}")
    result = optimize(model)
    assert ops(result) == {name: 1}
    assert_same(model, result, {"x": noise(2, 3)})


def test_a_kept_operator_folds_when_it_is_constant(optimize):
    model = symbolic("float[2] x", "t = Softplus(w) y = Mul(x, t)", w=f32([1, -1]))
    result = optimize(model)
    assert ops(result) == {"Mul": 1}
    assert_same(model, result, {"x": noise(2)})


def test_random_and_dequantized_constants_stay(optimize):
    body = """a = RandomUniform <shape = [2]> () b = RandomUniform <shape = [2]> ()
        w = DequantizeLinear(q, scale) y = Sum(x, a, b, w)"""
    result = optimize(symbolic("float[2] x", body, q=np.int8([1, 2]), scale=f32(0.5)))
    assert ops(result) == {"RandomUniform": 2, "DequantizeLinear": 1, "Sum": 1}


def test_only_the_rank_of_a_declared_type_is_trusted(optimize):
    model = with_shapes(symbolic("float[n, 3] x", f"t = com.microsoft.Trilu(x) {DETOUR}"))
    model.opset_import.add(domain="com.microsoft", version=1)
    assert ops(optimize(model))["Transpose"] == 2
    model.graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, [1, 3]))
    result = optimize(model)
    assert "Transpose" not in ops(result)
    y, shape = by_onnxruntime(result, {"x": noise(4, 3)})
    assert np.array_equal(y, np.triu(noise(4, 3)))
    assert shape.tolist() == [4, 3]


def test_sub_graphs_keep_what_they_capture(optimize):
    body = """same = Identity(x) sum = Add(w, w) unused = Neg(x)
        y = If(c) <
            then_branch = a () => (float[] r) {
                r = If(c) <then_branch = aa () => (float[] p) { p = Mul(same, sum) },
                           else_branch = ab () => (float[] q) { q = Identity(w) }>
            },
            else_branch = b () => (float[] s) { local = Neg(same) s = Add(local, w) }>"""
    model = symbolic("float[2] x, bool c", body, w=f32([1, 2]))
    result = optimize(model)
    assert not {"Neg", "Add"} & set(ops(result))
    assert_same(model, result, *({"x": noise(2), "c": np.array(c)} for c in (True, False)))


def test_a_function_is_inlined_only_if_all_of_it_lowers(optimize):
    functions = """
        <domain: "local", opset_import: ["" : 21]> Flip (a) => (b) { b = Transpose(a) }
        <domain: "local", opset_import: ["" : 21]> Soft (a) => (b) { t = Neg(a) b = Softplus(t) }"""
    body = "t = local.Flip(x) u = local.Flip(t) y = local.Soft(u)"
    model = symbolic("float[n, 3] x", body, functions=functions)
    result = optimize(model)
    assert ops(result) == {"Soft": 1}
    assert_same(model, result, {"x": noise(2, 3)})


def test_types_that_we_lack_pass_through(optimize):
    model = parse("""
        g (string[n] s, seq(float[2]) list, float[] any) => (string[] y1, float[2] y2, float[] y3)
        <string[1] more = {"end"}, int64 zero = {0}> {
            y1 = Concat <axis = 0> (s, more)
            y2 = SequenceAt(list, zero)
            scale = Constant <value_float = 0.5> ()
            w = DequantizeLinear(q, scale)
            t = Mul(any, w)
            u = Identity(t)
            y3 = Add(u, sparse)
        }""")
    model.graph.initializer.append(helper.make_tensor("q", TensorProto.INT4, [2], [3, -2]))
    values, indices = numpy_helper.from_array(f32([7]), "sparse"), np.array([1])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2])
    model.graph.sparse_initializer.append(sparse)
    result = optimize(model)
    assert result.graph.input == model.graph.input
    assert len(result.graph.sparse_initializer) == 1
    feeds = {"s": np.array(["a"], object), "list": [f32([1, 2])], "any": f32([[2, 2]])}
    assert [y.tolist() for y in by_onnxruntime(result, feeds)] == [["a", "end"], [1, 2], [[3, 5]]]


@pytest.mark.parametrize("opset", [6, 99])
def test_every_node_of_an_unknown_opset_is_kept(optimize, opset):
    model = symbolic("float[2, 3] x", f"t = Relu(x) {DETOUR}", opset)
    assert ops(optimize(model)) == ops(model)


def test_a_node_that_is_plainly_wrong_is_an_error(optimize):
    model = symbolic("float[2] x, float[3] z", "y = Add(x, z)")
    assert_mentions(optimize(model, fails=True), "in.onnx", "'y'", "do not broadcast")


def test_deep_nesting_is_refused(optimize):
    from_inside = helper.make_node("Neg", ["x"], ["y"]).SerializeToString()
    for _ in range(100):
        from_inside = field(4, b"If") + field(5, field(1, b"g") + field(6, field(1, from_inside)))
    model = symbolic("float[2] x", "y = Neg(x)").SerializeToString()
    message = optimize(model + field(7, field(1, from_inside)), fails=True)
    assert_mentions(message, "nested more than 64")


def test_silero_keeps_its_branches(optimize):
    path = Path(os.environ.get("TENSMITH_DATA", "")) / "models/silero_vad.onnx"
    if not path.exists():
        pytest.skip("TENSMITH_DATA has no silero_vad.onnx")
    model = onnx.load(path)
    result = optimize(model)
    assert ops(result)["If"] == ops(model)["If"]
    feeds = {"input": noise(2, 576) / 4, "state": noise(2, 2, 128), "sr": np.array(16000)}
    assert_same(model, result, feeds)
