import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from .support import (
    assert_runs_like,
    call,
    node,
    port,
    random,
    refusal,
    save_cnn,
    save_difference,
    save_model,
)

A, B = random(1, 2, 3), random(2, 2, 3)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_difference("sub.onnx")
    np.save("a.npy", A)
    np.save("b.npy", B)
    np.save("doubles.npy", B.astype(np.float64))
    np.save("turned.npy", B.T)
    B.tofile("b.raw")
    B.tofile("odd=name.bin")
    B[0].tofile("short.raw")
    onnx.save_tensor(numpy_helper.from_array(A), "a.pb")


@pytest.mark.parametrize("threads", [1, 2])
def test_a_model_agrees_with_onnx_runtime(command, tmp_path, threads):
    model = save_cnn(tmp_path / "cnn.onnx")
    assert_runs_like(command, model, model, tmp_path, "--threads", threads)


@pytest.mark.parametrize(
    "inputs",
    [
        "-i a.npy b.npy",
        "-i b=b.npy -i a=a.npy",
        "-i b=b.raw a.pb",
        "--input=a.pb --input odd=name.bin",
    ],
)
def test_inputs_by_name_and_by_place(command, inputs):
    printed = call(command, "run", "sub.onnx", *inputs.split(), "-o", "new/out").stdout
    np.testing.assert_array_equal(np.load("new/out/y.npy"), A - B, strict=True)
    assert f"input a: float32[2, 3], from {A.min():g} to {A.max():g}" in printed


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("a.npy c=b.npy", "no input named 'c'; its inputs are 'a', 'b'"),
        ("a.npy", "input 'b' has no file; give it one with -i b=FILE"),
        ("a.npy b.npy b.raw", "no input is left for the file 'b.raw'"),
        ("a.npy absent.npy", "'absent.npy': No such file"),
        (
            "a.npy turned.npy",
            "'b' has the wrong shape: it must be float32[2, 3], not float32[3, 2]",
        ),
        (
            "a.npy doubles.npy",
            "'b' has the wrong type: it must be float32[2, 3], not float64[2, 3]",
        ),
        ("a.npy short.raw", "short.raw"),
    ],
)
def test_wrong_inputs_write_nothing(command, tmp_path, inputs, message):
    assert message in refusal(command, "run", "sub.onnx", "-o", "out", "-i", *inputs.split())
    assert not (tmp_path / "out").exists()


def test_flags_that_would_be_ignored_are_refused(command):
    run = [command, "run", "sub.onnx", "-o", "out", "-i"]
    assert "given twice" in refusal(*run, "a=a.npy", "a=b.npy", status=2)
    assert "--mean is for JPEG" in refusal(*run, "a.npy", "b.npy", "--mean", "1", status=2)


def test_dimensions_must_be_pinned(command):
    save_difference("open.onnx", shape=("rows", 3))
    run = [command, "run", "open.onnx", "-i", "a.npy", "b.npy", "-o", "out"]
    assert "--dim rows=" in refusal(*run)
    assert "'columns'" in refusal(*run, "--dim", "columns=2")
    for pin in ["--dim=rows=2", "--shape=a=2x3"]:
        call(*run, pin)
        np.testing.assert_array_equal(np.load("out/y.npy"), A - B)


def test_output_files_are_safe_and_distinct(command, tmp_path):
    names = ["../up", "a/b", "a_b", "A:B", "x" * 300, "x" * 301, ".hidden"]
    nodes = [helper.make_node("Add", ["a", f"k{i}"], [name]) for i, name in enumerate(names)]
    addends = {f"k{i}": np.array(i, np.float32) for i in range(len(names))}
    outputs = [port(name, (2, 3)) for name in names]
    save_model("names.onnx", nodes, [port("a", (2, 3))], outputs, **addends)
    call(command, "run", "names.onnx", "-i", "a.npy", "-o", "out")
    stems = ["_._up", "a_b_2", "a_b", "A_B_3", "x" * 200, "x" * 200 + "_2", "_hidden"]
    assert {path.stem for path in (tmp_path / "out").iterdir()} == set(stems)
    for i, stem in enumerate(stems):
        np.testing.assert_array_equal(np.load(f"out/{stem}.npy"), A + np.float32(i))


def test_an_index_out_of_range_is_an_error(command):
    ids = port("ids", (2,), onnx.TensorProto.INT64)
    nodes = [node("Gather", ["table", "ids"], "y")]
    save_model("lookup.onnx", nodes, [ids], [port("y", (2, 3))], table=A)
    np.save("ids.npy", np.array([1, 2]))
    assert "out of range" in refusal(command, "run", "lookup.onnx", "-i", "ids.npy", "-o", "out")
    call(command, "verify", "lookup.onnx")
