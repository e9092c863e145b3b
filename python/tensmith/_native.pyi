from collections.abc import Mapping
from typing import Any, NewType, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Handle = NewType("_Handle", object)
_Settings: TypeAlias = list[tuple[str, object]]
_Port: TypeAlias = tuple[bytes, str, tuple[int, ...]]

version: str

@disjoint_base
class Runner:
    def __new__(
        cls,
        handle: _Handle,
        input_names: tuple[str, ...],
        output_shapes: tuple[tuple[int, ...], ...],
        output_dtypes: tuple[np.dtype[Any], ...],
        array_type: type[NDArray[Any]],
        /,
    ) -> Self: ...
    def run(self, inputs: Mapping[str, object], /) -> list[NDArray[Any]]: ...

def compile_file(path: bytes, settings: _Settings, /) -> _Handle: ...
def compile_bytes(content: bytes, settings: _Settings, /) -> _Handle: ...
def load(folder: bytes, settings: _Settings, /) -> _Handle: ...
def save(handle: _Handle, folder: bytes, /) -> None: ...
def optimize(
    path: bytes | None, content: bytes | None, output: bytes, settings: _Settings, /
) -> None: ...
def inputs(handle: _Handle, /) -> list[_Port]: ...
def outputs(handle: _Handle, /) -> list[_Port]: ...
def stats(handle: _Handle, /) -> str: ...
