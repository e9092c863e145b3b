"""References, buffers, memory and the system's resources are all given back."""

import contextlib
import gc
import os
import sys
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest
import tensmith

from .models import chain, dense, lookup, random, sum_and_difference

A, B = random(3, 4, seed=1), random(3, 4, seed=2)


def assert_no_growth(job, watched, repeats):
    def measure():
        for _ in range(repeats):
            with contextlib.suppress(tensmith.Error):
                job()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(each) for each in watched]

    tracemalloc.start()
    try:
        (bytes_before, counts_before), (bytes_after, counts_after) = measure(), measure()
    finally:
        tracemalloc.stop()
    assert counts_after == counts_before
    assert bytes_after - bytes_before < 16 * repeats


@pytest.fixture(scope="module")
def model():
    return tensmith.compile(sum_and_difference())


@pytest.mark.parametrize(
    "inputs",
    [
        {"b": B, "a": A},
        {"b": B, "a": np.asfortranarray(A)},
        {"b": B, "a": A.astype(np.float64)},
        {"b": B, "a": A[:2]},
        {"b": B, "c": A},
    ],
    ids=["ready", "copied", "wrong type", "wrong shape", "wrong name"],
)
def test_run_leaks_nothing(model, inputs):
    output = model.outputs[0]
    watched = [model, inputs, *inputs.values(), output.shape, output.dtype, np.ndarray]
    assert_no_growth(lambda: model.run(inputs), watched, 500)


def test_a_failed_run_leaks_nothing():
    model, index = tensmith.compile(lookup(A)), np.array(3)
    assert_no_growth(lambda: model.run({"index": index}), [model, index], 500)


def test_only_the_caller_holds_an_output(model):
    output = model.run({"a": A, "b": B})[0]
    memory, alive = output.base, weakref.ref(output)
    del output
    assert alive() is None
    unshared = bytearray()
    assert sys.getrefcount(memory) == sys.getrefcount(unshared)


def test_describing_and_refusing_leak_nothing(model):
    def job():
        assert model.stats
        tensmith.compile(b"not a model", shapes={"x": (1, 2)}, dims={"n": 1}, name="m")

    assert_no_growth(job, [model, tensmith.InvalidError], 500)


def test_loading_leaks_no_objects(tmp_path):
    tensmith.compile(dense()).save(tmp_path)
    folder = str(tmp_path)
    assert_no_growth(lambda: tensmith.load(folder), [tensmith.Model, np.dtype(np.float32)], 200)


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="needs /proc")
def test_a_dropped_model_leaves_no_file_or_mapping(tmp_path):
    def resources():
        maps = Path("/proc/self/maps").read_text().splitlines()
        return set(os.listdir("/proc/self/fd")), [line for line in maps if "dropped" in line]

    gc.collect()
    before = resources()
    compiled = tensmith.compile(chain(), threads=2, name="dropped")
    compiled.save(tmp_path)
    loaded = tensmith.load(tmp_path)
    np.testing.assert_array_equal(*(m.run({"x": random(128, 128)}) for m in (compiled, loaded)))
    assert resources() != before
    del compiled, loaded
    assert resources() == before
