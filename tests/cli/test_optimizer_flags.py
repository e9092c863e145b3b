"""The fold limit, the rule switches, and what `inspect` says of them."""

import json

import numpy as np
import pytest

from .support import assert_close, call, node, oracle, port, random, refusal, save_model

ROWS, COLUMNS = 100, 17  # Packing pads the columns on every target.


@pytest.fixture
def model(tmp_path):
    """Two transposes that cancel, and a product with weights that are stored twice."""
    nodes = [
        node("Transpose", ["x"], "there"),
        node("Transpose", ["there"], "back"),
        node("MatMul", ["back", "w"], "first"),
        node("Tanh", ["x"], "bent"),
        node("MatMul", ["bent", "twin"], "second"),
        node("Mul", ["first", "second"], "y"),
    ]
    w = random(0, ROWS, COLUMNS)
    ports = [port("x", (5, ROWS))], [port("y", (5, COLUMNS))]
    return save_model(tmp_path / "model.onnx", nodes, *ports, w=w, twin=w)


def stats(command, model, *flags):
    return json.loads(call(command, "inspect", model, "--json", *flags).stdout)


def assert_runs(command, model, *flags):
    folder = model.parent
    x = random(1, 5, ROWS)
    np.save(folder / "x.npy", x)
    call(command, "run", model, "-i", folder / "x.npy", "-o", folder, *flags)
    assert_close(np.load(folder / "y.npy"), oracle(model, x=x)[0])


def test_equal_weights_are_stored_and_packed_once(command, model):
    report = stats(command, model, "--target", "x86-64-v3")
    assert report["weight_bytes"] == 64 + ROWS * 32 * 4
    assert report["fold_growth_bytes"] == ROWS * (32 - COLUMNS) * 4
    assert report["declined_folds"] == []


@pytest.mark.parametrize(("limit", "folds"), [("0", 0), ("5999", 0), ("6kB", 1), ("5.9KiB", 1)])
def test_packing_obeys_the_limit(command, model, limit, folds):
    report = stats(command, model, "--target", "x86-64-v3", "--fold-limit", limit)
    assert report["folds"] == folds
    assert len(report["declined_folds"]) == 1 - folds
    assert (report["weight_bytes"] < 128 + ROWS * COLUMNS * 4) == (folds == 0)


def test_a_declined_fold_is_explained_and_runs_as_a_kernel(command, model):
    summary = call(command, "inspect", model, "--fold-limit", "0").stdout
    (line,) = (line for line in summary.splitlines() if line.startswith("declined"))
    assert "_node: the constants would grow past the limit of 0 bytes" in line
    assert stats(command, model, "--fold-limit", "0")["kernels"] > stats(command, model)["kernels"]
    assert_runs(command, model, "--fold-limit", "0")


def test_a_rule_can_be_switched_off(command, model):
    assert stats(command, model)["rules"]["merge_transposes"] == 1
    assert "1 merge_transposes" in call(command, "inspect", model).stdout
    report = stats(command, model, "--disable-rule", "merge_transposes")
    assert "merge_transposes" not in report["rules"]
    assert report["operations"]["transpose"] == 2
    assert_runs(command, model, "--disable-rule", "merge_transposes")


def test_every_prefix_of_the_rewrites_is_a_valid_place_to_stop(command, model):
    whole = stats(command, model)
    assert whole["rewrites"] == sum(whole["rules"].values()) > 2
    for count in range(whole["rewrites"] + 1):
        report = stats(command, model, "--max-rewrites", count)
        assert report["rewrites"] == count
        assert ("last_rewrite" in report) == (count > 0)
    assert_runs(command, model, "--max-rewrites", "0")


@pytest.mark.parametrize(
    ("flag", "value", "advice"),
    [
        ("--fold-limit", "-1", "64KiB"),
        ("--fold-limit", "1e3", "64KiB"),
        ("--fold-limit", "3 apples", "64KiB"),
        ("--fold-limit", "99999999999GiB", "64KiB"),
        ("--max-rewrites", "some", "whole number"),
        ("--disable-rule", "no_such_rule", "merge_transposes"),
    ],
)
def test_bad_values_are_refused(command, model, flag, value, advice):
    message = call(command, "inspect", model, flag, value, status=2).stderr
    assert flag in message
    assert advice in message


def test_a_bundle_takes_no_optimiser_flags(command, model, tmp_path):
    call(command, "compile", model, "-o", tmp_path / "bundle")
    assert "compiled already" in refusal(command, "bench", tmp_path / "bundle", "--fold-limit", "0")
