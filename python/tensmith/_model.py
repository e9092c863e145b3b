"""Compiling, loading, saving and optimising models."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _native
from ._errors import InvalidError, UnsupportedError
from ._ports import Port, make_port, prepare


class ModelProto(Protocol):
    """What identifies an onnx.ModelProto, without importing onnx."""

    @property
    def graph(self) -> object: ...

    def SerializeToString(self) -> bytes: ...


class Model(_native.Runner):
    """A compiled model, from `compile` or `load`. Threads and forked processes may share it."""

    _handle: "_native._Handle"
    _inputs: tuple[Port, ...]
    _outputs: tuple[Port, ...]

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        raise TypeError("a Model comes from tensmith.compile or tensmith.load")

    @classmethod
    def _adopt(cls, handle: "_native._Handle") -> Self:
        inputs = tuple(make_port(*port) for port in _native.inputs(handle))
        outputs = tuple(make_port(*port) for port in _native.outputs(handle))
        model = super().__new__(
            cls,
            handle,
            tuple(port.name for port in inputs),
            tuple(port.shape for port in outputs),
            tuple(port.dtype for port in outputs),
            np.ndarray,
        )
        model._handle, model._inputs, model._outputs = handle, inputs, outputs
        return model

    @property
    def inputs(self) -> tuple[Port, ...]:
        """What `run` takes, in the graph's order."""
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """What `run` returns, in the graph's order."""
        return self._outputs

    @property
    def stats(self) -> dict[str, Any]:
        """What `tensmith inspect --json` prints, as a new dict."""
        stats: dict[str, Any] = json.loads(_native.stats(self._handle))
        return stats

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the bundle that `tensmith compile` would, creating the folder if need be."""
        _native.save(self._handle, _arguments.path(folder, "folder"))

    def _prepare(self, inputs: object) -> list[NDArray[Any]]:
        """Called by `run` when it cannot use the inputs as they are."""
        return prepare(self._inputs, inputs)

    def __repr__(self) -> str:
        return f"<tensmith.Model ({_signature(self._inputs)}) -> ({_signature(self._outputs)})>"

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError(
            "a Model cannot be pickled; save it to a folder, and call tensmith.load on that "
            "folder in the other process"
        )

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def compile(
    model: str | os.PathLike[str] | bytes | bytearray | memoryview | ModelProto,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    threads: int = 1,
    target: str | None = None,
    name: str | None = None,
    fold_limit: int | None = None,
    disabled_rules: Sequence[str] = (),
    max_rewrites: int | None = None,
) -> Model:
    """Compile an ONNX model, given as a path, a file's content or an onnx.ModelProto.

    `shapes` fixes whole inputs, and `dims` fixes named dimensions wherever they appear. `threads`
    is the most that one run uses. `target` is the instruction set, by default this machine's.
    `name` starts the file and symbol names of a saved bundle. `fold_limit` is the most bytes that
    folding may add to the constants. `disabled_rules` and `max_rewrites` help to bisect a fault.
    """
    settings = _arguments.settings(
        shapes=shapes,
        dims=dims,
        threads=threads,
        target=target,
        name=name,
        fold_limit=fold_limit,
        disabled_rules=disabled_rules,
        max_rewrites=max_rewrites,
    )
    if isinstance(model, str | os.PathLike):
        return Model._adopt(_native.compile_file(_arguments.path(model, "model"), settings))
    return Model._adopt(_native.compile_bytes(_content(model), settings))


def load(
    folder: str | os.PathLike[str], *, threads: int | None = None, name: str | None = None
) -> Model:
    """Load a bundle. It is native code: trust it as you would a shared library.

    `threads` may be fewer than the bundle was compiled for, which is the default. `name` chooses
    among several bundles in one folder.
    """
    settings = _arguments.settings(threads=threads, name=name)
    return Model._adopt(_native.load(_arguments.path(folder, "folder"), settings))


def optimize(
    model: str | os.PathLike[str] | bytes | bytearray | memoryview | ModelProto,
    output: str | os.PathLike[str],
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    fold_limit: int | None = None,
    disabled_rules: Sequence[str] = (),
    max_rewrites: int | None = None,
) -> None:
    """Simplify an ONNX model, and write it to `output` as standard ONNX for any runtime.

    The arguments are those of `compile`, but sizes that are not fixed stay symbolic, and by default
    the constants may not grow. Past 2 GB, the weights go into a second file beside `output`.
    """
    settings = _arguments.settings(
        shapes=shapes,
        dims=dims,
        fold_limit=fold_limit,
        disabled_rules=disabled_rules,
        max_rewrites=max_rewrites,
    )
    destination = _arguments.path(output, "output")
    if isinstance(model, str | os.PathLike):
        _native.optimize(_arguments.path(model, "model"), None, destination, settings)
    else:
        _native.optimize(None, _content(model), destination, settings)


def _content(model: object) -> bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    # Not a runtime protocol: from Python 3.12 those cannot see the fields of a protobuf message.
    if not (hasattr(model, "graph") and hasattr(model, "SerializeToString")):
        raise InvalidError(
            f"model must be a path, bytes or an onnx.ModelProto, not {type(model).__name__}"
        )
    try:
        return bytes(model.SerializeToString())
    except Exception as error:  # Each back end of protobuf raises its own kind.
        raise InvalidError(
            f"the ModelProto cannot be serialised ({error}); if it is over 2 GB, save it with "
            f"external data and pass its path"
        ) from error


def _signature(ports: Sequence[Port]) -> str:
    return ", ".join(f"{port.name}: {port.dtype}{list(port.shape)}" for port in ports)
