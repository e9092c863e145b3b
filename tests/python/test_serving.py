"""What a web server needs: threads, forks and shared weights."""

import contextlib
import multiprocessing
import os
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensmith

from .models import assert_agrees, chain, dense, random

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

INPUTS = {"x": random(128, 128)}
FORK = multiprocessing.get_context("fork")
# Only a hang waits this long.
PATIENCE = 120


@pytest.fixture(scope="module", params=[1, 2], ids=["1 thread", "2 threads"])
def model(request):
    model = tensmith.compile(chain(), threads=request.param)
    assert_agrees(model, chain(), INPUTS)
    return model


@contextlib.contextmanager
def in_background(job):
    """Repeats the job on another thread."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            job()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        future.result()


def in_child(job):
    child = FORK.Process(target=job)
    child.start()
    child.join(PATIENCE)
    child.kill()
    child.join()
    assert child.exitcode == 0


def releases_the_gil(job, attempts):
    """Whether a counter thread advances during the job, when no thread is ever preempted."""
    count = 0

    def advance():
        nonlocal count
        count += 1
        threading.Event().wait(1e-4)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE)
    try:
        with in_background(advance):
            before = count
            for _ in range(attempts):
                job()
                if count > before:
                    return True
            return False
    finally:
        sys.setswitchinterval(interval)


def test_the_counter_stands_still_while_the_gil_is_held():
    assert not releases_the_gil(lambda: sum(range(100_000)), 20)


def test_run_releases_the_gil(model):
    assert releases_the_gil(lambda: model.run(INPUTS), 10_000)


def test_compile_releases_the_gil():
    content = dense().SerializeToString()
    tensmith.compile(content)  # Any import, which would release it too, happens here.
    assert releases_the_gil(lambda: tensmith.compile(content), 100)


def test_concurrent_calls_keep_their_own_answers(model):
    inputs = [{"x": random(128, 128, seed=seed)} for seed in range(8)]
    expected = [model.run(each) for each in inputs]
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(model.run, inputs * 25))
    np.testing.assert_array_equal(outputs, expected * 25)


def test_concurrent_compilations_keep_their_own_models_and_errors():
    def job(seed):
        with pytest.raises(tensmith.FileError, match=f"absent{seed}"):
            tensmith.compile(f"absent{seed}.onnx")
        assert_agrees(tensmith.compile(dense(seed=seed)), dense(seed=seed), {"x": random(2, 8)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, range(4)))


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "mid-run"])
def test_a_model_survives_fork(model, busy):
    expected = model.run(INPUTS)

    def check():
        np.testing.assert_array_equal(model.run(INPUTS), expected)

    with in_background(lambda: model.run(INPUTS)) if busy else contextlib.nullcontext():
        for _ in range(10):
            in_child(check)
    check()


def test_a_child_that_frees_a_model_leaves_the_parents_whole(tmp_path):
    models = [tensmith.compile(chain(), threads=2)]
    models[0].run(INPUTS)
    in_child(models.clear)
    assert_agrees(models[0], chain(), INPUTS)
    models[0].save(tmp_path)
    assert_agrees(tensmith.load(tmp_path), chain(), INPUTS)


def test_a_child_can_compile_while_its_parent_does():
    content = dense().SerializeToString()
    expected = tensmith.compile(content).run({"x": random(2, 8)})

    def check():
        np.testing.assert_array_equal(tensmith.compile(content).run({"x": random(2, 8)}), expected)

    with in_background(check):
        for _ in range(3):
            in_child(check)


def test_a_pool_of_forked_workers(model):
    inputs = [{"x": random(128, 128, seed=seed)} for seed in range(6)]
    with FORK.Pool(2, adopt, [model]) as pool:
        outputs = pool.map_async(run_adopted, inputs).get(PATIENCE)
    np.testing.assert_array_equal(outputs, [model.run(each) for each in inputs])


def adopt(model):
    global adopted
    adopted = model


def run_adopted(inputs):
    return adopted.run(inputs)


def memory_of_weights():
    """The shared and the private KiB of this process's mapped weights files."""
    mappings = re.split(r"(?m)^(?=[0-9a-f]+-[0-9a-f]+ )", Path("/proc/self/smaps").read_text())
    text = "".join(each for each in mappings if "/big.weights" in each)
    found = (re.findall(rf"{kind}_(?:Clean|Dirty): +(\d+)", text) for kind in ("Shared", "Private"))
    return [sum(map(int, sizes)) for sizes in found]


@pytest.mark.skipif(not os.path.exists("/proc/self/smaps"), reason="needs /proc/self/smaps")
def test_processes_that_load_one_bundle_share_its_weights(tmp_path):
    tensmith.compile(dense(2, 1024, 1024), name="big").save(tmp_path)
    inputs = {"x": random(2, 1024)}
    here, there = FORK.Pipe()

    def load_and_measure():
        there.recv()
        model = tensmith.load(tmp_path)
        model.run(inputs)
        there.send(memory_of_weights())

    # The fork comes first, so the child inherits no mapping.
    child = FORK.Process(target=load_and_measure, daemon=True)
    child.start()
    there.close()
    model = tensmith.load(tmp_path)
    model.run(inputs)
    here.send("loaded")
    shared, private = here.recv()
    child.join()
    assert shared >= 4096
    assert private <= 256
