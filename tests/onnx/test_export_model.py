"""What `optimize` keeps of a model besides its arithmetic: names, types, notes, functions, data."""

import numpy as np
import onnx
import pytest
import tensmith
from onnx import TensorProto, helper, numpy_helper

from .cases import by_onnxruntime, by_reference, f32, noise, parse
from .exports import assert_same, ops, optimized, symbolic


def dims(port):
    return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]


def test_metadata_survives():
    model = parse("""g (float[n, 2] x) => (float[n, "width"] y) <float[2] w = {1, 2}> {
        [first] t = Mul(x, w) [second] u = Softplus(t) [third] y = Identity(u) }""")
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(f32([1, 2]), "w"))
    model.producer_name, model.producer_version, model.domain = "maker", "1.2", "org.example"
    model.model_version, model.doc_string = 7, "About the model"
    graph = model.graph
    for index, part in enumerate([model, graph, *graph.node, *graph.input, *graph.initializer]):
        part.doc_string = f"note {index}"
        part.metadata_props.add(key="place", value=str(index))
    graph.input[0].type.denotation = "TENSOR"
    graph.input[0].type.tensor_type.shape.dim[1].denotation = "DATA_FEATURE"
    result = optimized(model)
    del graph.node[2]
    graph.node[0].ClearField("domain")
    graph.node[1].output[0] = "y"
    assert result == model


def test_ports_that_are_inputs_constants_or_each_other():
    model = parse("""
        g (float[2] x, float[2] unused) => (float[2] x, float[2] y1, float[2] y2, float[2] y3,
            float[2] w, float[2] y4, float[2] y5) <float[2] w = {1, 2}> {
            y1 = Identity(x) y2 = Neg(x) y3 = Neg(x) y4 = Identity(w) y5 = Add(w, w) }""")
    result = optimized(model)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert ops(result) == {"Neg": 1, "Identity": 2}
    assert_same(model, result, {"x": noise(2), "unused": noise(2)})


def test_pins_reach_the_outputs_and_other_sizes_stay():
    model = parse("g (float[n, m] x) => (float[m, n] y) { y = Transpose(x) }")
    result = optimized(model, dims={"n": 3})
    assert (dims(result.graph.input[0]), dims(result.graph.output[0])) == ([3, "m"], ["m", 3])
    assert_same(model, result, {"x": noise(3, 1)}, {"x": noise(3, 4)})


def test_missing_and_stale_output_types_are_put_right():
    model = symbolic("float[n, 3] x", "y1 = Transpose(x) y2 = Neg(x)")
    model.graph.output[1].CopyFrom(helper.make_tensor_value_info("y2", TensorProto.FLOAT, ["n", 9]))
    assert [dims(port) for port in optimized(model).graph.output] == [[3, "n"], ["n", 3]]


def test_old_models_lose_the_inputs_that_have_initializers():
    model = symbolic("float[2] x, float[2] w", "y = Add(x, w)", 8, w=f32([1, 2]))
    model.ir_version = 3
    result = optimized(model)
    assert [port.name for port in result.graph.input] == ["x"]
    assert result.ir_version == 4


def test_unknown_operators_keep_their_attributes_and_types():
    model = parse("""g (float[n, 3] x) => (float[n, 3] y) {
        same = Identity(x) t, , rest = local.Mystery <knob = 3, text = "abc"> (same, , x)
        u = Transpose(t) y = Transpose(u) z = local.Unused(x) }""")
    model.graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, ["n", 3]))
    result = optimized(model)
    (node,) = result.graph.node
    assert (node.domain, node.op_type, node.attribute) == (
        "local",
        "Mystery",
        model.graph.node[1].attribute,
    )
    assert (node.input, node.output) == (["x", "", "x"], ["y", "", "rest"])
    assert result.opset_import == model.opset_import


def test_a_model_without_the_default_domain():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["ai.onnx.ml" : 1]>
        g (float[n, 2] x) => (float[n, 2] y) { y = ai.onnx.ml.Binarizer <threshold = 0.5> (x) }""")
    assert optimized(model) == model


def test_only_the_functions_that_are_still_called_stay():
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    functions = f"""{header} Flip (a) => (b) {{ b = Transpose(a) }}
        {header} Inner (a) => (b) {{ b = Softplus(a) }}
        {header} Outer (a) => (b) {{ b = local.Inner(a) }}
        {header} InBranch (a) => (b) {{ b = Neg(a) }}"""
    body = """t = local.Flip(x) y1 = local.Outer(t)
        y2 = If(c) <then_branch = a () => (float[2, 2] p) { p = local.InBranch(t) },
                    else_branch = b () => (float[2, 2] q) { q = Abs(t) }>"""
    model = symbolic("float[2, 2] x, bool c", body, functions=functions)
    for port in model.graph.output:
        port.type.CopyFrom(model.graph.input[0].type)
    result = optimized(model)
    assert list(result.functions) == list(model.functions)[1:]
    assert_same(model, result, {"x": noise(2, 2), "c": np.array(True)})


def test_names_inside_sub_graphs_are_never_defined_before_them():
    model = parse("""g (float[2] x, bool c) => (float[2] r, float[2] y, float[2] k) {
        early = Neg(x) again = Neg(x)
        r = If(c) <then_branch = a () => (float[2] y) { k = Abs(early) y = Add(k, again) },
                   else_branch = b () => (float[2] r) { r = Abs(x) }>
        y = Identity(early)
        k = Constant <value_floats = [1.0, 2.0]> () }""")
    onnx.checker.check_model(model, full_check=True)
    result = optimized(model)
    for c in (True, False):  # ONNX Runtime reorders the nodes, and then refuses even the source.
        feeds = {"x": noise(2), "c": np.array(c)}
        np.testing.assert_equal(by_reference(result, feeds), by_reference(model, feeds))


def test_a_loop_reads_a_folded_constant():
    model = parse("""g (float[n] x, int64 count) => (float[n] y) <float half = {0.5}> {
        quarter = Mul(half, half)
        y = Loop(count, , x) <body = b (int64 i, bool go, float[n] s) => (bool on, float[n] t) {
            on = Identity(go) t = Mul(s, quarter) }> }""")
    result = optimized(model)
    assert ops(result) == {"Loop": 1}
    assert_same(model, result, {"x": noise(3), "count": np.array(2)})


def model_with_hidden_weights():
    """It has weights that are rewritten, of a type that we lack, and inside a branch."""
    model = parse("""g (float[2, 64] x, bool c) => (float[2, 64] y) {
        flipped = Transpose(w) t = MatMul(x, flipped)
        d = DequantizeLinear(q, scale) u = MatMul(t, d)
        y = If(c) <then_branch = a () => (float[2, 64] p) { p = MatMul(u, inner) },
                   else_branch = b () => (float[2, 64] r) { r = Neg(u) }> }""")
    nibbles = np.random.default_rng(0).bytes(64 * 32)
    model.graph.initializer.extend(
        [
            numpy_helper.from_array(noise(64, 64) / 8, "w"),
            numpy_helper.from_array(f32(0.03), "scale"),
            helper.make_tensor("q", TensorProto.INT4, [64, 64], nibbles, raw=True),
        ]
    )
    branch = model.graph.node[-1].attribute[0].g
    branch.initializer.append(numpy_helper.from_array(noise(64, 64, seed=1) / 8, "inner"))
    return model


def test_external_data_moves_into_the_result(tmp_path):
    source = tmp_path / "in.onnx"
    onnx.save(model_with_hidden_weights(), source, save_as_external_data=True, location="in.data")
    assert source.stat().st_size < 1500
    feeds = {"x": noise(2, 64), "c": np.array(True)}
    assert_same(model_with_hidden_weights(), optimized(source), feeds)

    with pytest.raises(tensmith.InvalidError, match="holds the model's weights"):
        tensmith.optimize(source, tmp_path / "in.data")
    tensmith.optimize(source, source)
    (tmp_path / "in.data").unlink()
    assert_same(model_with_hidden_weights(), onnx.load(source), feeds)


def test_missing_external_data_of_a_kept_node_is_an_error(tmp_path):
    model = model_with_hidden_weights()
    inner = model.graph.node[-1].attribute[0].g.initializer[0]
    onnx.external_data_helper.set_external_data(inner, "lost.data")
    inner.ClearField("raw_data")
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(tensmith.FileError, match=r"in\.onnx.*lost\.data' is missing"):
        tensmith.optimize(tmp_path / "in.onnx", tmp_path / "out.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["in.onnx"]


def test_the_result_compiles_and_is_a_fixed_point():
    body = """t = Conv <pads = [1, 1, 1, 1]> (x, w) u = BatchNormalization(t, s, s, s, s)
        r = Relu(u) p = GlobalAveragePool(r) y = Flatten(p)"""
    model = symbolic("float[n, 2, 5, 5] x", body, w=noise(3, 2, 3, 3), s=f32([1, 2, 3]))
    result = optimized(model)
    assert ops(optimized(result)) == ops(result)
    feeds = {"x": noise(2, 2, 5, 5)}
    (y,) = tensmith.compile(result, dims={"n": 2}).run(feeds)
    np.testing.assert_allclose(y, by_onnxruntime(model, feeds)[0], atol=1e-5)
