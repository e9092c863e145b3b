"""ONNX's backend interface, through compiled code. This module needs the onnx package.

outputs = tensmith.onnx_backend.prepare(model).run([image])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend import base

from ._compile import compile
from ._errors import Error, InvalidError, Status, UnsupportedError
from ._model import Model

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]

# ONNX's test runner passes its tolerances along with the options.
_IGNORED = {"rtol", "atol"}


class _Prepared(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._results = base.namedtupledict("Outputs", [port.name for port in model.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays in the graph's order or by name, and gives them both ways."""
        feeds = _by_name([port.name for port in self._model.inputs], inputs)
        return self._results(*self._model.run(feeds))


def supports_device(device: str) -> bool:
    return device.partition(":")[0] == "CPU"


def prepare(model: onnx.ModelProto, device: str = "CPU", **options: Any) -> base.BackendRep:
    """The options are those of `tensmith.compile`."""
    if not supports_device(device):
        raise UnsupportedError(f"the device {device!r} is not supported, only 'CPU'")
    return _Prepared(compile(model, **{key: options[key] for key in options.keys() - _IGNORED}))


def is_compatible(model: onnx.ModelProto, device: str = "CPU", **options: Any) -> bool:
    """False if `prepare` refuses the model. It compiles the model to find out."""
    try:
        prepare(model, device, **options)
    except Error as error:
        if error._status in (Status.TOOLCHAIN, Status.IO, Status.NO_MEMORY):
            raise
        return False
    return True


def run_model(
    model: onnx.ModelProto, inputs: Any, device: str = "CPU", **options: Any
) -> tuple[Any, ...]:
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: onnx.NodeProto,
    inputs: Any,
    device: str = "CPU",
    outputs_info: object = None,
    *,
    opset_version: int | None = None,
    **options: Any,
) -> tuple[Any, ...]:
    """Runs one node, by default at the newest opset that the onnx package knows."""
    feeds = _by_name([name for name in node.input if name], inputs)
    ports = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in feeds.items()
    ]
    results = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    opsets = [helper.make_opsetid("", opset_version or onnx.defs.onnx_opset_version())]
    if node.domain:
        opsets.append(helper.make_opsetid(node.domain, 1))
    graph = helper.make_graph([node], "node", ports, results)
    return run_model(helper.make_model(graph, opset_imports=opsets), feeds, device, **options)


def _by_name(names: Sequence[str], inputs: Any) -> dict[str, Any]:
    if not isinstance(inputs, Mapping):
        values = inputs if isinstance(inputs, list | tuple) else [inputs]
        if len(values) != len(names):
            raise InvalidError(f"{len(values)} inputs were given, but the model takes {names}")
        inputs = dict(zip(names, values, strict=True))
    return {name: _array(value) for name, value in inputs.items()}


def _array(value: Any) -> Any:
    is_proto = isinstance(value, onnx.TensorProto)
    return numpy_helper.to_array(value) if is_proto else np.asarray(value)
