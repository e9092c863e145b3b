"""ONNX's backend tests, through compiled code.

`python bench/backend.py -k Conv` runs one operator's cases singly, and lists those that fail.
"""

import functools
import itertools
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import tensmith
from onnx import helper
from tensmith import onnx_backend

from .cases import Case, by_onnxruntime, difference, f32, opset_of, parse, side_by_side

conformance = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "bench/conformance.py"))
)

SHARDS = 8
BATCH = 150
SAMPLE_STEP = 150
TYPE_WORDS = re.compile(r"string|sequence|optional|complex|float[468]|int[24]\b", re.IGNORECASE)


@functools.cache
def all_cases():
    return conformance.load_cases()


@functools.cache
def refusal_of(case):
    """None if the case gets as far as the C compiler, which is not there."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(tensmith.Error) as caught:
        patch.setenv("CC", "/no/compiler")
        onnx_backend.run_model(case.model, case.inputs)
    return None if caught.type is tensmith.ToolchainError else str(caught.value)


def fault_of(case, results):
    """ONNX Runtime judges the cases whose own values are in dispute."""
    if not case.is_disputed:
        return case.fault(results)
    (actual,), (expected,) = results, by_onnxruntime(case.model, case.feeds)
    return difference(actual, expected, 1e-3, 1e-4)


def run_batch(cases):
    model, feeds = side_by_side([Case(one.name, one.model, one.feeds) for one in cases])
    results = iter(tensmith.compile(model).run(feeds))
    return [fault_of(one, [next(results) for _ in one.outputs]) for one in cases]


def faults_in(cases):
    """Where a batch fails as a whole, its halves are run apart."""
    try:
        return run_batch(cases)
    except tensmith.Error as error:
        if len(cases) == 1:
            return [str(error)]
    return faults_in(cases[: len(cases) // 2]) + faults_in(cases[len(cases) // 2 :])


def batches_of(shard):
    """Each has one opset."""
    ordered = sorted(filter(lambda case: case.is_in_scope, all_cases()), key=case_opset)
    batches = []
    for _, group in itertools.groupby(ordered, case_opset):
        cases = list(group)
        batches += [cases[start : start + BATCH] for start in range(0, len(cases), BATCH)]
    return batches[shard::SHARDS]


def case_opset(case):
    return opset_of(case.model)


def listing(reasons):
    return "\n".join(f"{name}: {reason}" for name, reason in reasons.items())


@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_case_that_compiles_is_right(shard):
    faults, count = {}, 0
    for batch in batches_of(shard):
        if cases := [case for case in batch if refusal_of(case) is None]:
            faults |= {c.name: f for c, f in zip(cases, faults_in(cases), strict=True) if f}
            count += len(cases)
    assert count
    assert not faults, listing(faults)


@pytest.mark.parametrize(("suite", "share"), [("node", 0.98), ("simple", 1)])
def test_nearly_all_compile_and_the_rest_are_refused_by_name(suite, share):
    cases = [case for case in all_cases() if case.suite == suite]
    refusals = {case.name: reason for case in cases if (reason := refusal_of(case))}
    nameless = {
        case.name: reason
        for case in cases
        if (reason := refusals.get(case.name))
        and not (TYPE_WORDS.search(reason) or any(name in reason for name in case.operators))
    }
    assert not nameless, listing(nameless)
    for case in cases:
        if not case.is_in_scope and case.name not in refusals:
            assert not case.fault(onnx_backend.run_model(case.model, case.inputs)), case.name
    wanted = [case.name for case in cases if case.is_in_scope]
    missed = {name: refusals[name] for name in wanted if name in refusals}
    missed |= {case.name: "disputed" for case in cases if case.is_disputed}
    assert len(wanted) - len(missed) >= share * len(wanted) > 0, listing(missed)


def test_a_sample_one_by_one():
    sample = [case for case in all_cases() if case.is_in_scope][::SAMPLE_STEP]
    faults = {
        case.name: fault_of(case, onnx_backend.prepare(case.model, "CPU").run(case.inputs))
        for case in sample
        if refusal_of(case) is None
    }
    assert faults
    assert not any(faults.values()), listing(faults)


def test_a_wrong_result_is_noticed():
    case = next(case for case in all_cases() if case.name == "test_add")
    (right,) = case.outputs
    assert case.fault([right]) is None
    for wrong in ([], [right * 1.01], [right.astype(np.float64)], [right.ravel()]):
        assert case.fault(wrong)


def test_the_interface():
    node = helper.make_node("Split", ["x", "sizes"], ["head", "tail"])
    results = onnx_backend.run_node(node, [f32([1, 2, 3]), np.int64([1, 2])], opset_version=13)
    assert (results[0].tolist(), results["tail"].tolist()) == ([1], [2, 3])
    model = parse("g (float[n] x) => (float[n] y) { y = Neg(x) }")
    prepared = onnx_backend.prepare(model, rtol=1e-3, threads=2)
    for inputs in (f32([1, 2]), {"x": f32([1, 2])}, [onnx.numpy_helper.from_array(f32([1, 2]))]):
        assert prepared.run(inputs).y.tolist() == [-1, -2]
    with pytest.raises(tensmith.InvalidError, match="2 inputs were given"):
        prepared.run([f32([1]), f32([1])])
    assert onnx_backend.supports_device("CPU")
    assert onnx_backend.is_compatible(model)
    assert not onnx_backend.is_compatible(model, "CUDA:0")
    assert not onnx_backend.is_compatible(parse("g (float[1] x) => (float[1] y) { y = Odd(x) }"))
