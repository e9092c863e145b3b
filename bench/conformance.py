"""ONNX's backend test cases, and what it takes to pass one."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, numpy_helper
from onnx.backend.test import loader

ELEMENT_TYPES = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.BFLOAT16} - {
    TensorProto.STRING
}
RANDOM_OPERATORS = re.compile("Random.*|Bernoulli|Multinomial")
BFLOAT16_RTOL = 2.0**-6  # as in ONNX's runner
# Cases that do not count as passed, though the results are sound.
DISPUTED = re.compile(
    # Expects a last window's overhang to count as padding, unlike PyTorch and ONNX Runtime.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    # Expects log(1 + tiny) to keep the tiny, where the graph rounds the sum to 1.
    "|test_logsoftmax_small_log_probability_.*_expanded(_ver18)?"
    # Expects its own rounding error of 2e-7, where the answer is 0.
    "|test_dft_inverse(_opset19)?"
    # Allows one float16 step, after many operators that each round.
    "|test_attention_4d_causal_fp16_expanded"
)


@dataclass(eq=False)
class BackendCase:
    name: str
    suite: str
    model: onnx.ModelProto
    inputs: list[Any]
    outputs: list[Any]
    rtol: float
    atol: float

    @property
    def operators(self) -> set[str]:
        return {node.op_type for node in nodes_in(self.model.graph)}

    @property
    def feeds(self) -> dict[str, Any]:
        constants = {tensor.name for tensor in self.model.graph.initializer}
        names = [port.name for port in self.model.graph.input if port.name not in constants]
        return dict(zip(names, self.inputs, strict=True))

    @property
    def is_in_scope(self) -> bool:
        """Whether it has only ONNX's own operators, and tensors of the types that we compile."""
        ports = [*self.model.graph.input, *self.model.graph.output]
        return all(port.type.tensor_type.elem_type in ELEMENT_TYPES for port in ports) and all(
            node.domain in ("", "ai.onnx") for node in nodes_in(self.model.graph)
        )

    @property
    def is_disputed(self) -> bool:
        return bool(DISPUTED.fullmatch(self.name))

    @property
    def is_random(self) -> bool:
        drops = "training_dropout" in self.name and "zero_ratio" not in self.name
        return drops or any(map(RANDOM_OPERATORS.fullmatch, self.operators))

    def fault(self, results: Sequence[Any]) -> str | None:
        """What is wrong with the results. Of random ones, only shape and type count."""
        if len(results) != len(self.outputs):
            return f"{len(results)} outputs, not {len(self.outputs)}"
        for index, (actual, expected) in enumerate(zip(results, self.outputs, strict=True)):
            if fault := self._difference(actual, expected):
                return f"output {index}: {fault}"
        return None

    def _difference(self, actual: Any, expected: Any) -> str | None:
        if isinstance(expected, list):
            if not isinstance(actual, list) or len(actual) != len(expected):
                return f"not a sequence of {len(expected)}"
            return next(filter(None, map(self._difference, actual, expected)), None)
        actual, expected = np.asarray(actual), np.asarray(expected)
        is_text = {actual.dtype.kind, expected.dtype.kind} <= set("OU")
        if actual.shape != expected.shape or (actual.dtype != expected.dtype and not is_text):
            return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
        if expected.dtype.kind in "iubOU":
            is_right = np.asarray(actual == expected)
        else:
            rtol = max(self.rtol, BFLOAT16_RTOL if expected.dtype.name == "bfloat16" else 0)
            wide = [array.astype(np.complex128) for array in (actual, expected)]
            is_right = np.asarray(np.isclose(wide[0], wide[1], rtol, self.atol, equal_nan=True))
        if is_right.all() or self.is_random:
            return None
        wrong = ~is_right
        return f"{actual[wrong][:3]}, not {expected[wrong][:3]} ({wrong.sum()} of {wrong.size})"


def nodes_in(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.type == AttributeProto.GRAPH:
                yield from nodes_in(attribute.g)


def load_cases() -> list[BackendCase]:
    """The node suite, and the simple suite."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = [*loader.load_model_tests(kind="node"), *loader.load_model_tests(kind="simple")]
    return sorted(map(_load, tests), key=lambda case: case.name)


def _load(test: Any) -> BackendCase:
    if test.model:
        model, (inputs, outputs) = test.model, test.data_sets[0]
    else:
        folder = Path(test.model_dir)
        model = onnx.load(folder / "model.onnx")
        inputs = _read(folder, "input", model.graph.input)
        outputs = _read(folder, "output", model.graph.output)
    inputs, outputs = _as_arrays(list(inputs)), _as_arrays(list(outputs))
    return BackendCase(test.name, test.kind, model, inputs, outputs, test.rtol, test.atol)


def _read(folder: Path, role: str, ports: Sequence[onnx.ValueInfoProto]) -> Iterator[Any]:
    for index, port in enumerate(ports):
        path = folder / f"test_data_set_0/{role}_{index}.pb"
        if path.exists() and port.type.HasField("sequence_type"):
            yield numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
        elif path.exists():
            yield onnx.load_tensor(path)


def _as_arrays(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_arrays(item) for item in value]
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return value if value is None else np.asarray(value)
