"""Ranges, sizes from data, constants, state and seeds, in a model that is compiled once."""

import copy
import os
import threading

import numpy as np
import pytest
import tensmith

from ..onnx.cases import f32, noise, parse

SUM = "g (float[n, 3] a, float[n, 3] b) => (float[n, 3] y) { y = Add(a, b) }"
NONZERO = "g (float[n] x) => (int64[1, k] y) { [found] y = NonZero(x) }"
COUNTER = """g (float[2] x, float[2] total) => (float[2] y, float[2] next) {
    next = Add(total, x)
    y = Neg(next)
}"""
CACHE = """g (float[n] x, float[past] old_a, float[past] old_b)
    => (float y, float[all] new_a, float[all] new_b) {
    new_a = Concat<axis=0>(old_a, x)
    square = Mul(x, x)
    new_b = Concat<axis=0>(old_b, square)
    both = Add(new_a, new_b)
    y = ReduceSum<keepdims=0>(both)
}"""


@pytest.fixture(scope="module")
def ranged():
    return tensmith.compile(parse(SUM), dims={"n": (2, 1 << 30)})


@pytest.fixture(scope="module")
def counter():
    return tensmith.compile(parse(COUNTER), state={"next": "total"})


def count_with(runner, step=1):
    return -runner.run({"x": f32([step, 0])})[0][0]


def test_a_generous_range_serves_each_size_in_little_memory(ranged):
    assert ranged.inputs[0].shape == ranged.outputs[0].shape == ("n", 3)
    assert ranged.stats["dimensions"] == [
        {"name": "n", "min": 2, "max": 1 << 30, "from": "input", "assumed": False}
    ]
    for size in (5, 2, 300, 7):
        a, b = noise(size, 3), noise(3, size).T
        (y,) = ranged.run({"a": a, "b": b})
        np.testing.assert_array_equal(y, a + b, strict=True)
        assert y.ctypes.data % 64 == 0


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ((1, 3), (1, 3), "axis 0 of input 'a' has size 1, but its dimension 'n' has the range 2.."),
        ((4, 3), (5, 3), r"'n' \(2\.\.\d+\).* 4 on axis 0 of input 'a' and 5 on .* input 'b'"),
        ((4, 2), (4, 3), r"input 'a' has shape \(4, 2\)"),
    ],
)
def test_wrong_sizes_are_named(ranged, a, b, message):
    with pytest.raises(tensmith.InvalidError, match=message):
        ranged.run({"a": noise(*a), "b": noise(*b)})


def test_a_saved_range_needs_no_compiler(ranged, tmp_path, monkeypatch):
    ranged.save(tmp_path)
    monkeypatch.setenv("CC", "/no/compiler")
    a = noise(9, 3)
    np.testing.assert_array_equal(tensmith.load(tmp_path).run({"a": a, "b": a})[0], 2 * a)


def test_a_capacity_grows_to_its_bound_and_no_further():
    model = tensmith.compile(parse(NONZERO), shapes={"x": [(0, 9000)]}, dims={"found": 5000})
    for size, step in [(10, 3), (3000, 1), (9000, 4000), (0, 1), (5000, 1)]:
        x = f32(np.arange(size) % step == 0)
        np.testing.assert_array_equal(model.run({"x": x})[0], np.nonzero(x), strict=True)
    with pytest.raises(tensmith.Error, match=r"'found' the size 5001.* 5000.*--dim 'found'="):
        model.run({"x": np.ones(5001, np.float32)})


def test_constants_take_the_inputs_type():
    model = parse("g (float[6] x, int64[2] s, float k) => (y) { r = Reshape(x, s) y = Mul(r, k) }")
    compiled = tensmith.compile(model, constants={"s": (3, -1), "k": 2})
    assert [port.name for port in compiled.inputs] == ["x"]
    np.testing.assert_array_equal(compiled.run({"x": noise(6)})[0], noise(6).reshape(3, 2) * 2)
    for value, message in [([1.5, 4], "cannot hold"), ([6], "do not fit"), ("3", "a number")]:
        with pytest.raises(tensmith.InvalidError, match=message):
            tensmith.compile(model, constants={"s": value})


def test_states_are_apart_and_can_be_reset_and_copied(counter):
    counter.reset()
    first = counter.new_state()
    assert [count_with(counter), count_with(first, 5), count_with(counter)] == [1, 5, 2]
    second = copy.copy(first)
    first.reset()
    counter.reset()
    assert [count_with(first), count_with(second), count_with(counter)] == [1, 6, 1]
    assert counter.stats["state_bytes"] > 0


def test_threads_take_turns_with_a_state(counter):
    state, seen = counter.new_state(), []

    def work():
        seen.extend([count_with(state) for _ in range(500)])

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == list(range(1, 2001))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_finds_a_busy_state_whole_or_says_so(counter):
    state, stop = counter.new_state(), threading.Event()

    def work():
        while not stop.is_set():
            count_with(state)

    def in_child():
        try:
            is_sound = count_with(state) + 1 == count_with(state)
        except tensmith.InvalidError as error:
            is_sound = "forked" in str(error)
        state.reset()
        return is_sound and count_with(state) == 1

    thread = threading.Thread(target=work)
    thread.start()
    try:
        for _ in range(10):
            if not (child := os.fork()):
                try:
                    os._exit(not in_child())
                finally:
                    os._exit(2)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        thread.join()


def test_a_cache_grows_until_it_is_full():
    model = tensmith.compile(
        parse(CACHE), dims={"n": (1, 8), "past": (0, 6)}, state={"new_*": "old_*"}
    )
    assert [port.name for port in (*model.inputs, *model.outputs)] == ["x", "y"]
    assert model.run({"x": f32([1, 2, 3])}) == [20]
    with pytest.raises(tensmith.Error, match=r"state is full.*--dim 'past'=0\.\.6"):
        model.run({"x": f32([1, 1, 1, 1])})
    assert model.run({"x": f32([1, 1, 1])}) == [26]
    model.reset()
    assert model.run({"x": f32([4])}) == [20]


@pytest.mark.parametrize("batch", [{"b": (1, 4)}, {}])
def test_a_growing_state_keeps_its_batch_until_it_is_reset(batch):
    text = """g (float[b, 1] x, float[b, past] old) => (float[b, ?] y, float[b, ?] new) {
        new = Concat<axis = 1>(old, x)
        y = Neg(new) }"""
    model = tensmith.compile(parse(text), dims={"past": (0, 6)} | batch, state={"new": "old"})
    model.run({"x": f32([[7], [7]])})
    model.reset()
    model.run({"x": f32([[1]])})
    with pytest.raises(tensmith.Error, match="the state"):
        model.run({"x": f32([[2], [2]])})
    assert model.run({"x": f32([[3]])})[0].tolist() == [[-1, -3]]


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"out_*": "old_*"}, "no output matches 'out_"),
        ({"new_*": "in_*"}, "no input 'in_a'"),
        ({"new_*": "old_*", "y": "old_a"}, "'old_a'"),
    ],
)
def test_a_wrong_state_is_named(state, message):
    with pytest.raises(tensmith.InvalidError, match=message):
        tensmith.compile(parse(CACHE), dims={"n": 1, "past": (0, 6)}, state=state)


@pytest.mark.parametrize("size", ["64", "n"])
def test_the_seed_moves_on_and_can_be_set(size):
    model = tensmith.compile(parse(f"g (float[{size}] x) => (y) {{ y = RandomUniformLike(x) }}"))

    def draw_from(seed):
        model.seed(seed)
        return [model.run({"x": noise(64)})[0].tolist() for _ in range(2)]

    first, second = draw_from(7)
    assert first != second
    assert draw_from(7) == [first, second]
    assert draw_from(8)[0] == second
