"""Saving and loading."""

import shutil
import subprocess

import numpy as np
import onnx
import pytest
import tensmith

from .models import assert_agrees, dense, random, sum_and_difference

INPUTS = {"x": random(2, 8)}


def test_a_loaded_model_is_the_saved_one(tmp_path, monkeypatch):
    model = tensmith.compile(dense())
    model.save(tmp_path / "new" / "bundle")
    shutil.move(tmp_path / "new" / "bundle", tmp_path / "moved")
    monkeypatch.setenv("CC", "no-such-compiler")
    loaded = tensmith.load(str(tmp_path / "moved"))
    assert (loaded.inputs, loaded.outputs) == (model.inputs, model.outputs)
    assert loaded.stats == model.stats
    np.testing.assert_array_equal(loaded.run(INPUTS), model.run(INPUTS))
    assert_agrees(loaded, dense(), INPUTS)


def test_bundles_pass_between_python_and_the_command(tmp_path, command):
    onnx.save(dense(), tmp_path / "m.onnx")
    subprocess.run([command, "compile", "m.onnx", "-o", "theirs"], cwd=tmp_path, check=True)
    model = tensmith.load(tmp_path / "theirs")
    assert_agrees(model, dense(), INPUTS)

    model.save(tmp_path / "ours")
    np.save(tmp_path / "x.npy", INPUTS["x"])
    subprocess.run([command, "run", "ours", "-i", "x.npy", "-o", "out"], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "y.npy"), model.run(INPUTS)[0])


def test_a_model_can_be_saved_over_its_own_bundle(tmp_path):
    tensmith.compile(dense()).save(tmp_path)
    loaded = tensmith.load(tmp_path)
    loaded.save(tmp_path)
    assert_agrees(loaded, dense(), INPUTS)
    assert_agrees(tensmith.load(tmp_path), dense(), INPUTS)


@pytest.mark.parametrize(
    ("second", "inputs"),
    [(dense(seed=7), INPUTS), (sum_and_difference(), {"a": random(3, 4), "b": random(3, 4)})],
    ids=["other weights", "other code"],
)
def test_replacing_a_loaded_bundle_changes_only_later_loads(tmp_path, second, inputs):
    folder = tmp_path / "bundle"
    tensmith.compile(dense()).save(folder)
    first = tensmith.load(folder)
    tensmith.compile(second).save(folder)
    assert_agrees(tensmith.load(folder), second, inputs)
    assert_agrees(first, dense(), INPUTS)


def test_a_loaded_model_never_saves_what_replaced_it(tmp_path):
    tensmith.compile(dense()).save(tmp_path / "bundle")
    first = tensmith.load(tmp_path / "bundle")
    tensmith.compile(dense(seed=7)).save(tmp_path / "bundle")
    first.save(tmp_path / "copy")
    assert_agrees(tensmith.load(tmp_path / "copy"), dense(), INPUTS)


def test_a_loaded_model_outlives_its_folder(tmp_path):
    tensmith.compile(dense()).save(tmp_path / "bundle")
    loaded = tensmith.load(tmp_path / "bundle")
    shutil.rmtree(tmp_path / "bundle")
    assert_agrees(loaded, dense(), INPUTS)


def test_a_name_chooses_among_bundles(tmp_path):
    protos = {"first": dense(), "second": dense(seed=7)}
    for name, proto in protos.items():
        tensmith.compile(proto, name=name).save(tmp_path)
        assert (tmp_path / f"{name}.h").is_file()
    for name, proto in protos.items():
        assert_agrees(tensmith.load(tmp_path, name=name), proto, INPUTS)
    with pytest.raises(tensmith.Error, match=r"first.*second"):
        tensmith.load(tmp_path)


def test_a_bundle_loads_with_fewer_threads_but_not_more(tmp_path):
    tensmith.compile(dense(), threads=2).save(tmp_path)
    assert_agrees(tensmith.load(tmp_path, threads=1), dense(), INPUTS)
    with pytest.raises(tensmith.InvalidError, match="thread"):
        tensmith.load(tmp_path, threads=3)


def test_foreign_weights_are_refused(tmp_path):
    tensmith.compile(dense()).save(tmp_path / "a")
    tensmith.compile(dense(columns=40)).save(tmp_path / "b")
    (tmp_path / "b" / "model.weights").replace(tmp_path / "a" / "model.weights")
    with pytest.raises(tensmith.InvalidError, match="weights"):
        tensmith.load(tmp_path / "a")


def test_bad_folders_are_named(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").touch()
    for name in ("absent", "empty", "file"):
        with pytest.raises(tensmith.Error, match=f"/{name}"):
            tensmith.load(tmp_path / name)
    with pytest.raises(tensmith.FileError, match="/file"):
        tensmith.compile(dense()).save(tmp_path / "file")
    with pytest.raises(tensmith.InvalidError, match="folder must be a path"):
        tensmith.load(None)
