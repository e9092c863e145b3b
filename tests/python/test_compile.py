"""What `compile` takes, what it refuses, and how a model describes itself."""

import copy
import json
import pickle
import subprocess

import numpy as np
import onnx
import pytest
import tensmith
from onnx import helper

from .models import assert_agrees, build, dense, port, random, sum_and_difference


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "dense modèle.onnx"
    onnx.save(dense(), path)
    return path


@pytest.mark.parametrize(
    "form",
    [
        str,
        lambda path: path,
        lambda path: path.read_bytes(),
        lambda path: bytearray(path.read_bytes()),
        lambda path: memoryview(path.read_bytes()),
        onnx.load,
    ],
    ids=["str", "Path", "bytes", "bytearray", "memoryview", "ModelProto"],
)
def test_every_form_of_a_model_compiles(path, form):
    model = tensmith.compile(form(path))
    path.unlink()
    assert_agrees(model, dense(), {"x": random(2, 8)})


def test_external_data_is_found_beside_the_path(tmp_path):
    onnx.save(dense(), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert_agrees(tensmith.compile(tmp_path / "m.onnx"), dense(), {"x": random(2, 8)})


@pytest.mark.parametrize(
    "options",
    [
        {"dims": {"batch": 3}},
        {"dims": {"batch": np.int64(3)}},
        {"shapes": {"x": (3, 8)}},
        {"shapes": {"x": np.array([3, 8])}},
        {"dims": {"batch": 3}, "threads": 2},
        {"dims": {"batch": 3}, "target": "generic"},
    ],
    ids=str,
)
def test_options(options):
    model = tensmith.compile(dense("batch"), **options)
    assert model.inputs[0].shape == (3, 8)
    assert_agrees(model, dense("batch"), {"x": random(3, 8)})


def test_ports_are_in_the_graphs_order():
    model = tensmith.compile(sum_and_difference())
    float32 = np.dtype(np.float32)
    assert model.inputs == tuple(tensmith.Port(name, float32, (3, 4)) for name in "ba")
    assert [output.name for output in model.outputs] == ["sum", "difference"]
    assert "b: float32[3, 4], a: float32[3, 4]" in repr(model)


def test_stats_are_what_the_command_prints(path, command):
    printed = subprocess.run([command, "inspect", path, "--json"], capture_output=True, check=True)
    model = tensmith.compile(path)
    model.stats.clear()
    assert model.stats == json.loads(printed.stdout)
    assert model.stats.keys() >= {"kernels", "arena_bytes", "peak_live_bytes", "weight_bytes"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dims": {"batch": (8, 1)}}, "empty range"),
        ({"state": {"y": 1}}, r"state\['y'\] must be a str"),
        ({"dims": {"batch": 1, "bacth": 1}}, "bacth"),
        ({"dims": {"batch": -1}}, "batch"),
        ({"dims": {"batch": 2.0}}, r"dims\['batch'\] must be an integer"),
        ({"dims": {"batch": True}}, "must be an integer"),
        ({"dims": {"batch": np.array([1, 2, 3])}}, "must be an integer"),
        ({"dims": {"batch": 2**64 + 1}}, "64 bits"),
        ({"dims": {"batch\0x": 1}}, "NUL"),
        ({"dims": {0: 1}}, "a key of dims must be a str"),
        ({"dims": [("batch", 1)]}, "dims must be a dict"),
        ({"shapes": {"image": (1, 8)}}, "image"),
        ({"shapes": {"x": (1, 9)}}, "x"),
        ({"shapes": {"x": "1x8"}}, r"shapes\['x'\] must be sizes"),
        ({"shapes": {"x": 8}}, "must be sizes"),
        ({"shapes": {"x": (None, 8)}}, "must be an integer, not None"),
        ({"threads": 0}, "threads"),
        ({"threads": "2"}, "threads must be an integer"),
        ({"target": "z80"}, "z80"),
        ({"name": "no name"}, "no name"),
    ],
    ids=str,
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(tensmith.InvalidError, match=message):
        tensmith.compile(dense("batch"), **options)


@pytest.mark.parametrize(
    "model",
    [b"", b"not a model", dense().SerializeToString()[:-40], None, dense().graph, "m\0.onnx"],
    ids=["empty", "foreign", "truncated", "None", "GraphProto", "NUL"],
)
def test_what_is_no_model_is_refused(model):
    with pytest.raises(tensmith.InvalidError):
        tensmith.compile(model)


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(tensmith.FileError, match=r"absent\.onnx") as caught:
        tensmith.compile(tmp_path / "absent.onnx")
    assert isinstance(caught.value, OSError)


def test_an_unknown_operator_is_unsupported():
    node = helper.make_node("Frobnicate", ["x"], ["y"], name="odd_one")
    with pytest.raises(tensmith.UnsupportedError, match=r"(?s)Frobnicate.*odd_one"):
        tensmith.compile(build([node], [port("x", [1])], [port("y", [1])]))


def test_a_missing_c_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(tensmith.ToolchainError, match="no-such-compiler"):
        tensmith.compile(dense())


def test_errors_can_cross_processes():
    with pytest.raises(tensmith.Error) as caught:
        tensmith.compile(b"not a model")
    again = pickle.loads(pickle.dumps(caught.value))
    assert (type(again), str(again)) == (tensmith.InvalidError, str(caught.value))


def test_a_model_can_be_copied_but_not_pickled_or_constructed():
    model = tensmith.compile(dense())
    assert copy.copy(model) is copy.deepcopy(model) is model
    with pytest.raises(tensmith.UnsupportedError, match=r"tensmith\.load"):
        pickle.dumps(model)
    with pytest.raises(TypeError, match=r"tensmith\.compile"):
        tensmith.Model("dense.onnx")


def test_the_optimiser_takes_limits():
    model = dense(depth=100)
    inputs = {"x": random(2, 100)}
    unfolded = tensmith.compile(model, target="generic", fold_limit=0)
    assert len(unfolded.stats["declined_folds"]) == 1
    assert_agrees(unfolded, model, inputs)
    rule = next(iter(unfolded.stats["rules"]))
    assert rule not in tensmith.compile(model, disabled_rules=[rule]).stats["rules"]
    assert tensmith.compile(model, max_rewrites=1).stats["rewrites"] == 1
    with pytest.raises(tensmith.InvalidError, match="list of names"):
        tensmith.compile(model, disabled_rules=rule)
