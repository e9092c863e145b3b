"""Describes inputs and outputs, and converts or refuses what the extension cannot take as it is."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError, UnsupportedError


@dataclass(frozen=True)
class Port:
    """An input or an output of a model."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def make_port(name: bytes, dtype: str, shape: tuple[int, ...]) -> Port:
    text = name.decode("utf-8", "surrogateescape")
    return Port(
        sys.intern(text), _bfloat16(text) if dtype == "bfloat16" else np.dtype(dtype), shape
    )


def prepare(ports: Sequence[Port], inputs: object) -> list[NDArray[Any]]:
    """A dense, aligned array of the right type and shape for each port."""
    names = [port.name for port in ports]
    if not isinstance(inputs, Mapping):
        raise InvalidError(
            f"run takes a dict of arrays by name, not {type(inputs).__name__}; "
            f"the model takes {_quoted(names)}"
        )
    _check_names(names, inputs)
    return [_conform(port, _as_array(port, inputs[port.name])) for port in ports]


def _check_names(names: Sequence[str], inputs: Mapping[object, object]) -> None:
    known = set(names)
    faults = []
    if unknown := [name for name in inputs if name not in known]:
        faults.append(f"unknown input {_quoted(unknown)}")
    if missing := [name for name in names if name not in inputs]:
        faults.append(f"missing input {_quoted(missing)}")
    if faults:
        raise InvalidError(f"{' and '.join(faults)}; the model takes {_quoted(names)}")


def _quoted(names: Iterable[object]) -> str:
    return ", ".join(map(repr, names)) or "no inputs"


def _as_array(port: Port, value: object) -> NDArray[Any]:
    # Whoever holds a tensor has imported torch, so this never has to.
    torch = sys.modules.get("torch")
    try:
        if torch and isinstance(value, torch.Tensor):
            return _from_torch(port, value, torch)
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidError(f"input {port.name!r} cannot be read as an array: {error}") from None


def _from_torch(port: Port, tensor: Any, torch: Any) -> NDArray[Any]:
    if not tensor.is_cpu:
        raise ValueError(f"it is on the device {tensor.device}; move it with .cpu()")
    if tensor.dtype != torch.bfloat16:
        return np.asarray(tensor.numpy(force=True))
    bits = tensor.detach().resolve_neg().view(torch.int16)
    return np.asarray(bits.numpy()).view(_bfloat16(port.name))


def _conform(port: Port, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype not in (port.dtype, port.dtype.newbyteorder()):
        raise InvalidError(
            f"input {port.name!r} has type {array.dtype}, but the model takes {port.dtype}; "
            f"pass an array of that type, since nothing is cast"
        )
    if array.shape != port.shape:
        raise InvalidError(
            f"input {port.name!r} has shape {array.shape}, but the model was compiled for "
            f"{port.shape}"
        )
    if array.dtype == np.bool_:
        # True may be any byte but 0 here, and must be 1 in compiled code.
        array = array.view(np.uint8)
    elif array.dtype == port.dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return array.astype(port.dtype, order="C")


def _bfloat16(name: str) -> np.dtype[Any]:
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError(
            f"{name!r} is bfloat16, which NumPy lacks; run `pip install ml_dtypes`"
        ) from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype
