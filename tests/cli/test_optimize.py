"""tensmith optimize."""

import os

import onnx
import pytest

from .support import (
    CNN_INPUT,
    assert_close,
    call,
    node,
    oracle,
    port,
    random,
    refusal,
    save_cnn,
    save_model,
    snapshot,
)


def save_detour(path):
    nodes = [node("Transpose", ["x"], "t"), node("Transpose", ["t"], "u"), node("Neg", ["u"], "y")]
    return save_model(path, nodes, [port("x", ["n", "m"])], [port("y", ["n", "m"])])


def test_it_writes_a_model_and_says_so(command, tmp_path):
    output = tmp_path / "new folder" / "out.onnx"
    result = call(command, "optimize", save_detour(tmp_path / "in.onnx"), "-o", output)
    assert result.stdout == f"wrote {output}: 1 node (was 3), {output.stat().st_size} bytes\n"
    onnx.checker.check_model(output, full_check=True)
    assert_close(oracle(output, x=random(0, 2, 5))[0], -random(0, 2, 5))


def test_the_output_may_be_the_input(command, tmp_path):
    model = save_cnn(tmp_path / "m.onnx")
    (expected,) = oracle(model, x=random(0, *CNN_INPUT))
    call(command, "optimize", model, "-o", model)
    assert list(snapshot(tmp_path)) == ["m.onnx"]
    assert_close(oracle(model, x=random(0, *CNN_INPUT))[0], expected)


@pytest.mark.parametrize("flags", [["--shape", "x=2x5"], ["--dim", "n=2", "--dim", "m=5"]])
def test_sizes_can_be_fixed(command, tmp_path, flags):
    model = save_detour(tmp_path / "m.onnx")
    call(command, "optimize", model, "-o", model, *flags)
    assert list(onnx.load(model).graph.output) == [port("y", [2, 5])]


def test_it_takes_the_optimiser_flags(command, tmp_path):
    model = save_detour(tmp_path / "m.onnx")
    flags = ["--max-rewrites", "0", "--fold-limit", "1MB"]
    assert "3 nodes" in call(command, "optimize", model, "-o", model, *flags).stdout


def test_wrong_usage(command, tmp_path):
    model = save_detour(tmp_path / "m.onnx")
    assert "-o OUT.onnx" in refusal(command, "optimize", model, status=2)
    assert "--threads" in refusal(command, "optimize", model, "-o", model, "--threads", 2, status=2)
    assert "'n', 'm'" in refusal(command, "optimize", model, "-o", model, "--dim", "k=1")


def test_bad_input_leaves_an_older_output_alone(command, tmp_path):
    output = save_detour(tmp_path / "out.onnx")
    whole = save_cnn(tmp_path / "whole.onnx").read_bytes()
    contents = {"truncated": whole[:-500], "is empty": b"", "not an ONNX model": b"hello"}
    for index, content in enumerate(contents.values()):
        (tmp_path / f"{index}.onnx").write_bytes(content)
    before = snapshot(tmp_path)
    for index, words in enumerate(contents):
        message = refusal(command, "optimize", tmp_path / f"{index}.onnx", "-o", output)
        assert f"{index}.onnx" in message
        assert words in message
    assert "No such file" in refusal(command, "optimize", tmp_path / "none.onnx", "-o", output)
    assert "is a folder" in refusal(command, "optimize", tmp_path, "-o", output)
    assert snapshot(tmp_path) == before


def test_only_a_regular_file_is_replaced(command, tmp_path):
    model = save_detour(tmp_path / "m.onnx")
    os.mkfifo(tmp_path / "pipe")
    for output in (tmp_path, tmp_path / "pipe", f"{tmp_path}/new/"):
        assert "not a regular file" in refusal(command, "optimize", model, "-o", output)
    assert "cannot create" in refusal(command, "optimize", model, "-o", model / "out.onnx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.onnx", "pipe"]
