"""Files that are no model, and models that cannot be compiled."""

import gzip
import pickle
import random
import struct
import zipfile

import pytest
import tensmith
from onnx import TensorProto, helper

from .cases import assert_mentions, f32, field, make_model, parse, refusal

LAYERS = """
    g (float[1, 1, 2, 2] x) => (float[1, 4] y)
    <float[1, 1, 1, 1] w = {2}, int64[2] shape = {1, -1}> {
        conv = Conv <pads = [0, 0, 0, 0]> (x, w)
        flat = Reshape(conv, shape)
        y = local.Finish <slope = 0.5> (flat)
    }
    <domain: "local", opset_import: ["" : 21]>
    Finish <slope> (x) => (y) { y = LeakyRelu <alpha: float = @slope> (x) }"""


def test_truncation_at_every_length():
    whole = parse(LAYERS).SerializeToString()
    tensmith.compile(whole)
    for length in range(1, len(whole)):
        message = refusal(whole[:length])
        # A cut between two fields leaves a well-formed model that lacks its function.
        assert "truncated" in message or "nor a function of the model" in message


def test_damage_anywhere_is_an_error_and_no_crash():
    model = parse(LAYERS)
    # Import fails at this last step at the latest, so nothing reaches the C compiler.
    model.graph.output.add(name="first_undefined")
    model.graph.output.add(name="second_undefined")
    whole, generator = model.SerializeToString(), random.Random(1)
    for position in list(range(len(whole))) * 2:
        damaged = bytearray(whole)
        damaged[position] ^= 1 << generator.randrange(8)
        assert refusal(bytes(damaged))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
        (pickle.dumps({"weights": [1.0]}, protocol=2), "pickle"),
        (b"\x1c\0\0\0TFL3" + bytes(32), "TensorFlow Lite"),
        (struct.pack("<Q", 8) + b'{"a":{}}', "safetensors"),
        (b"GGUF\3\0\0\0", "GGUF"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b"just some words\n", "not an ONNX model"),
        (TensorProto(dims=[1], data_type=1, float_data=[1]).SerializeToString(), "no graph"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file(tmp_path, content, reason):
    path = tmp_path / "m.onnx"
    path.write_bytes(content)
    assert_mentions(refusal(path).split("m.onnx: ")[1], reason)


def test_a_pytorch_checkpoint(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", b"")
    assert_mentions(refusal(tmp_path / "model.pt"), "zip archive", "torch.onnx.export")


def test_deeply_nested_graphs_do_not_overflow_the_stack():
    graph = b""
    for _ in range(20_000):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    model = make_model([], {}, ["y"]).SerializeToString() + field(7, graph)
    assert_mentions(refusal(model), "nested more than 64 deep")


def test_all_unsupported_operators_are_listed_at_once():
    nodes = [helper.make_node("Odd", ["x"], [f"d{i}"], name=f"odd{i}") for i in range(7)]
    nodes += [
        helper.make_node("Relu", ["x"], ["fine"]),
        helper.make_node("Gelu", ["x"], ["early"]),
        helper.make_node("Relu", ["x"], ["y"], name="custom", domain="com.example"),
    ]
    message = refusal(make_model(nodes, {"x": f32([1])}, ["y"], opset=17))
    assert_mentions(
        message,
        "Odd (opset 17): nodes 'odd0', 'odd1', 'odd2', 'odd3', 'odd4' and 2 more",
        "Gelu (opset 17; it exists from opset 20 on): node 'early'",
        "com.example.Relu",
        "'custom'",
    )
    assert "fine" not in message


@pytest.mark.parametrize("opset", [6, 30])
def test_an_opset_out_of_range(opset):
    model = parse("g (float[1] x) => (float[1] y) { y = Dropout(x) }", opset)
    assert_mentions(refusal(model), f"opset {opset} is not supported", "7 to 29")


def test_an_old_kind_of_broadcast():
    text = "g (float[2, 2] x, float[2] b) => (float[2, 2] y) { y = Add<broadcast=1, axis=0>(x, b) }"
    assert_mentions(refusal(parse(text, 6)), "Add", "broadcast")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("[b] y = Neg(t) [a] t = Neg(x)", "node 'b' uses 't' before node 'a' makes it"),
        ("y = Neg(y)", "topological order"),
        ("y = Neg(t)", "node 'y' uses 't', which nothing defines"),
        ("t = Neg(x)", "nothing defines the output 'y'"),
        ("y = Neg(x) y = Abs(x)", "'y' is defined twice"),
        ("y = Shape(x)", "declared as float32, but the graph computes int64"),
        ("y = Elu <alpha: float = @a> (x)", "outside any function"),
    ],
)
def test_a_malformed_graph(body, reason):
    assert_mentions(refusal(parse(f"g (float[1] x) => (float[1] y) {{ {body} }}")), reason)


@pytest.mark.parametrize(
    ("declared", "reason"),
    [("string[1]", "string is not supported"), ("seq(float[1])", "only dense tensors")],
)
def test_an_unsupported_input(declared, reason):
    model = parse(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    assert_mentions(refusal(model), "input 'x'", reason)
