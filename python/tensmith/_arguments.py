"""Checks Python arguments and puts them in the extension's terms. The library checks values."""

import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import SupportsIndex

from ._errors import InvalidError, UnsupportedError

Setting = tuple[str, object]


def path(value: object, what: str) -> bytes:
    if not isinstance(value, str | os.PathLike):
        raise InvalidError(f"{what} must be a path, not {type(value).__name__}")
    return _without_nul(os.fsencode(value), what)


def settings(
    *,
    shapes: object = None,
    dims: object = None,
    threads: object = None,
    target: object = None,
    name: object = None,
    fold_limit: object = None,
    disabled_rules: object = (),
    max_rewrites: object = None,
) -> list[Setting]:
    result: list[Setting] = []
    for key, value, what in _entries(shapes, "shapes"):
        result.append(("shape", (key, _shape(value, what))))
    for key, value, what in _entries(dims, "dims"):
        result.append(("dim", (key, _size(value, what))))
    if threads is not None:
        result.append(("threads", _integer(threads, "threads")))
    if target is not None:
        result.append(("target", _text(target, "target")))
    if name is not None:
        result.append(("name", _text(name, "name")))
    if fold_limit is not None:
        result.append(("fold_limit", _integer(fold_limit, "fold_limit")))
    if max_rewrites is not None:
        result.append(("max_rewrites", _integer(max_rewrites, "max_rewrites")))
    if isinstance(disabled_rules, str | bytes) or not isinstance(disabled_rules, Iterable):
        raise InvalidError(f"disabled_rules must be a list of names, not {disabled_rules!r}")
    result += [("disable_rule", _text(rule, "each of disabled_rules")) for rule in disabled_rules]
    return result


def _entries(mapping: object, what: str) -> Iterator[tuple[bytes, object, str]]:
    """Each key, its value, and what a message calls that value."""
    if mapping is None:
        return
    if not isinstance(mapping, Mapping):
        raise InvalidError(f"{what} must be a dict by name, not {type(mapping).__name__}")
    for key, value in mapping.items():
        yield _text(key, f"a key of {what}"), value, f"{what}[{key!r}]"


def _shape(value: object, what: str) -> tuple[int, ...]:
    if isinstance(value, str | bytes | set | Mapping) or not isinstance(value, Iterable):
        raise InvalidError(f"{what} must be sizes such as (1, 3, 224, 224), not {value!r}")
    return tuple(_integer(size, f"each size of {what}") for size in value)


def _size(value: object, what: str) -> int:
    if isinstance(value, tuple | list) and len(value) == 2:
        raise UnsupportedError(
            f"{what}: a (min, max) range is not supported yet; compile once for each size"
        )
    return _integer(value, what)


def _integer(value: object, what: str) -> int:
    if isinstance(value, SupportsIndex) and not isinstance(value, bool):
        with suppress(TypeError):  # Every array has __index__, but few are one integer.
            number = operator.index(value)
            if number.bit_length() > 63:
                raise InvalidError(f"{what} does not fit in 64 bits")
            return number
    raise InvalidError(f"{what} must be an integer, not {value!r}")


def _text(value: object, what: str) -> bytes:
    if not isinstance(value, str):
        raise InvalidError(f"{what} must be a str, not {type(value).__name__}")
    return _without_nul(value.encode("utf-8", "surrogateescape"), what)


def _without_nul(text: bytes, what: str) -> bytes:
    if b"\0" in text:
        raise InvalidError(f"{what} holds a NUL character: {text!r}")
    return text
