"""Ranges, sizes from data, constants, control flow and state, through each sub-command."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

from ..onnx.cases import parse
from .support import assert_close, call, oracle, random, refusal

# A range, a loop, a branch, a size from the data, and a state that grows.
MIXED = """g (float[n, 4] x, float[n, 4] mask, int64 turns, float[past, 4] old)
    => (float[n, 4] y, int64[2, k] places, float[all, 4] new) <float zero = {0}> {
    new = Concat<axis=0>(old, x)
    total = ReduceSum<keepdims=0>(new)
    [repeat] grown = Loop(turns, "", x) <body = b (int64 i, bool go, float[n, 4] v)
        => (bool more, float[n, 4] w) { more = Identity(go) [squash] w = Tanh(v) }>
    big = Mul(total, total)
    never = Less(big, zero)
    y = If(never) <
        then_branch = t () => (float[n, 4] a) { [skipped] a = Exp(grown) },
        else_branch = e () => (float[n, 4] c) { [taken] c = Add(grown, mask) }>
    positive = Greater(mask, zero)
    [found] places = NonZero(positive)
}"""
FLAGS = ["--dim", "n=1..64", "--dim", "past=0..100", "--state", "new=old", "--const", "turns=3"]


def save(folder, text):
    onnx.save(parse(text), folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save(tmp_path_factory.mktemp("mixed"), MIXED)


@pytest.fixture(scope="module")
def bundle(command, model):
    call(command, "compile", model, *FLAGS, "-o", model.parent / "bundle")
    return model.parent / "bundle"


def input_files(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return ["-i", *(f"{name}={folder / name}.npy" for name in arrays)]


@pytest.mark.parametrize("size", [1, 64])
def test_run_follows_the_files_sizes(command, model, bundle, tmp_path, size):
    feeds = {"x": random(1, size, 4), "mask": random(2, size, 4)}
    call(command, "run", bundle, *input_files(tmp_path, **feeds), "-o", tmp_path, CC="/no/compiler")
    y, places, _ = oracle(model, **feeds, turns=np.array(3), old=random(0, 0, 4))
    assert_close(np.load(tmp_path / "y.npy"), y)
    np.testing.assert_array_equal(np.load(tmp_path / "places.npy"), places, strict=True)


@pytest.mark.parametrize(
    ("sizes", "flags", "words"),
    [
        ((65, 65), [], "input 'x' has size 65, but its dimension 'n' has the range 1..64"),
        ((2, 3), [], "is 2 on axis 0 of input 'x' and 3 on axis 0 of input 'mask'"),
        ((2, 2), ["--at", "n=3"], "a file gives dimension 'n' the size 2"),
        ((2, 2), ["--at", "m=2"], "no input has a dimension 'm'"),
        ((2, 2), ["--const", "turns=2"], "compiled already"),
    ],
)
def test_wrong_sizes_are_named(command, bundle, tmp_path, sizes, flags, words):
    files = input_files(tmp_path, x=random(1, sizes[0], 4), mask=random(2, sizes[1], 4))
    assert words in refusal(command, "run", bundle, *flags, *files, "-o", tmp_path / "out")


def test_the_profile_adds_up_repeats_and_skips(command, bundle, tmp_path):
    files = input_files(tmp_path, x=random(1, 60, 4))  # Two such runs would overfill one state.
    output = call(command, "bench", bundle, *files, "--runs", 3, "--profile", "--json").stdout
    timing = json.loads(output)
    kernels = {kernel["name"].split("/")[-1]: kernel for kernel in timing["profile"]}
    assert [kernels[name]["calls"] for name in ("squash", "skipped", "taken")] == [3, 0, 1]
    assert kernels["squash"]["ms"] > kernels["skipped"]["ms"] == 0
    assert timing["gflops"] is None
    assert "GFLOP/s\n" not in call(command, "bench", bundle, "--runs", 1, "--at", "n=2").stdout


def test_verify_agrees_and_can_bisect(command, model):
    assert call(command, "verify", model, *FLAGS, "--at", "n=9").stdout.count("agrees") == 2
    report = call(command, "verify", model, *FLAGS, "--tolerance", 0, status=1).stdout
    assert "first node that diverges" in report


def test_inspect_lists_dimensions_and_state(command, bundle):
    stats = json.loads(call(command, "inspect", bundle, "--json").stdout)
    found = {
        entry["name"]: (entry["min"], entry["max"], entry["from"]) for entry in stats["dimensions"]
    }
    assert found == {"n": (1, 64, "input"), "found": (0, 256, "data"), "past": (0, 100, "state")}
    assert [port["shape"] for port in stats["outputs"]] == [["n", 4], [2, "found"]]
    assert stats["state_bytes"] >= 100 * 4 * 4
    summary = call(command, "inspect", bundle).stdout
    assert "dimension   past: 0..100, from the state\n" in summary
    assert "\nstate  " in summary


def test_inspect_names_a_size_that_has_no_bound_yet(command, tmp_path):
    text = """g (float[100] x) => (y) <float zero = {0}, float one = {1}> {
        length = ReduceSum<keepdims=0>(x)
        [frames] y = Range(zero, length, one)
    }"""
    path = save(tmp_path, text)
    assert "--dim frames=N" in refusal(command, "compile", path, "-o", tmp_path / "bundle")
    assert (
        "frames: 0..1024, from the data (an assumed bound" in call(command, "inspect", path).stdout
    )
    assert (
        "frames: 0..50, from the data\n"
        in call(command, "inspect", path, "--dim", "frames=50").stdout
    )


def test_each_spelling_of_a_constant(command, tmp_path):
    text = """g (int64[2] s, float[6] x, float k, bool on, int64[1] axes) => (y) {
        shaped = Reshape(x, s)
        other = Neg(shaped)
        chosen = Where(on, shaped, other)
        scaled = Mul(chosen, k)
        y = Unsqueeze(scaled, axes)
    }"""
    path = save(tmp_path, text)
    np.save(tmp_path / "x.npy", random(1, 6))
    values = ["s=3,-1", f"x={tmp_path / 'x.npy'}", "k=-2.5e1", "on=false", "axes=0"]
    call(command, "run", path, *(f"--const={value}" for value in values), "-o", tmp_path)
    assert_close(np.load(tmp_path / "y.npy"), random(1, 6).reshape(1, 3, 2) * 25)
    assert "--const s=VALUE" in refusal(command, "compile", path, "-o", tmp_path / "bundle")


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--dim=n=5..2", "empty range 5..2"),
        ("--dim=n=1..", "n=1..512"),
        ("--shape=x=1..2..3x4", "x=1..8x3x224x224"),
        ("--const=turns=1,,2", "numbers with commas"),
        ("--const=turns", "a name, '=' and a value"),
        ("--state=new", "an input's name"),
    ],
)
def test_a_misspelt_flag_is_wrong_usage(command, model, flag, words):
    assert words in refusal(command, "inspect", model, flag, status=2)


def test_an_image_keeps_the_size_that_the_range_allows(command, tmp_path):
    path = save(tmp_path, "g (float[b, 3, h, w] x) => (y) { y = Relu(x) }")
    call(command, "compile", path, "--shape", "x=1..8x3x8..32x8..64", "-o", tmp_path / "bundle")
    Image.new("RGB", (40, 20)).save(tmp_path / "x.png")
    for flags, size in [([], (20, 40)), (["--resize", 10], (10, 20)), (["--at", "w=9"], (20, 9))]:
        call(command, "run", tmp_path / "bundle", *flags, "-i", tmp_path / "x.png", "-o", tmp_path)
        assert np.load(tmp_path / "y.npy").shape == (1, 3, *size)
