"""The compilations of a model whose inputs decide what to compile."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

from . import _arguments, _native
from ._errors import Error, Status
from ._model import CompiledModel

Arrays = Mapping[str, NDArray[Any]]
Ranges = dict[tuple[str, int], range]  # By input and open axis.

MOST_VARIANTS = 32
# After so many different values of the inputs, the values are likely to be data.
VALUES_TO_GENERALIZE = 3
# Sizes cost nothing until a run has them, so they get room to spare.
HEADROOM, LEAST_ROOM = 8, 64
# For sizes that come from the data. The smaller are for when a tensor would be too large.
OPEN_BOUNDS = (1 << 20, 1 << 12, 1 << 8)
SEEDS_APART = 1 << 40


class Fit(IntEnum):
    """How closely a compilation follows a run's inputs. Each takes models that the last cannot."""

    ANY_VALUES = 0  # Sizes that follow from an input's value are measured in each run.
    RANGES = 1
    ONES_FIXED = 2  # Only an axis that is fixed at 1 broadcasts.
    EXACT = 3


class ProcessLock:
    """A lock that is free again in the child of a fork."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self) -> threading.Lock:
        process = os.getpid()
        return self._locks.get(process) or self._locks.setdefault(process, threading.Lock())


@dataclass(eq=False)
class Variant:
    model: CompiledModel
    bound: int
    ranks: dict[str, int]  # Of the inputs that do not declare one.
    ranges: Ranges
    values: dict[str, tuple[tuple[int, ...], bytes]]  # Of the inputs that are compiled in.
    saw_values: bool
    last_use: int = 0

    def fit(self, arrays: Arrays) -> Fit:
        if not self.saw_values:
            return Fit.ANY_VALUES
        ranged = [arrays[name].shape[axis] for name, axis in self.ranged_axes()]
        return Fit.EXACT if not ranged else Fit.ONES_FIXED if min(ranged) > 1 else Fit.RANGES

    def ranged_axes(self) -> list[tuple[str, int]]:
        return [key for key, sizes in self.ranges.items() if len(sizes) > 1]

    def serves(self, arrays: Arrays) -> bool:
        return (
            all(_value(arrays[name]) == value for name, value in self.values.items())
            and all(arrays[name].ndim == rank for name, rank in self.ranks.items())
            and all(
                arrays[name].shape[axis] in sizes for (name, axis), sizes in self.ranges.items()
            )
        )

    def replaces(self, other: "Variant") -> bool:
        return (
            (self.values, self.ranks, self.saw_values)
            == (other.values, other.ranks, other.saw_values)
            and self.ranged_axes() == other.ranged_axes()
            and self.bound >= other.bound
            and all(
                self.ranges[key].start <= sizes.start and sizes.stop <= self.ranges[key].stop
                for key, sizes in other.ranges.items()
            )
        )


class Variants:
    """Readers take no lock: `kept` is replaced, and never changed."""

    def __init__(
        self,
        source: _arguments.Source,
        settings: list[_arguments.Setting],
        open_axes: Mapping[str, Sequence[int] | None],
    ) -> None:
        """An input of unknown rank has None for its open axes."""
        self._source, self._settings, self._open_axes = source, settings, open_axes
        self._lock = ProcessLock()
        self._rooms: dict[tuple[str, int], int] = {}
        self._seed = 0
        self._uses = 0
        self._needs_values = False
        self.kept: tuple[Variant, ...] = ()  # The closest fits first.
        self.compilations = 0

    def find(self, arrays: Arrays, fit: Fit, bound: int) -> Variant:
        """One that serves the arrays, with at least this fit and this bound."""
        variant = self._look_up(arrays, fit, bound)
        if not variant:
            with self._lock():
                variant = self._look_up(arrays, fit, bound) or self._add(arrays, fit, bound)
        variant.last_use = self._uses = self._uses + 1
        return variant

    def seed(self, seed: int) -> None:
        with self._lock():
            self._seed = seed
            for variant in self.kept:
                self._give_seed(variant)

    def _give_seed(self, variant: Variant) -> None:
        _native.set_seed(variant.model._handle, self._seed)
        self._seed += SEEDS_APART

    def _look_up(self, arrays: Arrays, fit: Fit, bound: int) -> Variant | None:
        for variant in self.kept:
            if variant.bound >= bound and variant.serves(arrays) and variant.fit(arrays) >= fit:
                return variant
        return None

    def _add(self, arrays: Arrays, fit: Fit, bound: int) -> Variant:
        variant = self._compile_loosest(arrays, fit, bound)
        self._give_seed(variant)
        others = [other for other in self.kept if not variant.replaces(other)]
        others.sort(key=lambda other: other.last_use, reverse=True)
        kept = [variant, *others[: MOST_VARIANTS - 1]]
        kept.sort(key=lambda one: (not one.saw_values, len(one.ranged_axes())))
        self.kept = tuple(kept)
        self.compilations += 1
        return variant

    def _compile_loosest(self, arrays: Arrays, loosest: Fit, least_bound: int) -> Variant:
        """The refusal of the exact shapes is the real one."""
        if loosest == Fit.ANY_VALUES and self._should_generalize():
            ranges = self._ranges(arrays, Fit.RANGES)
            with _suppress_refusal():
                return self._compile_bounded(arrays, ranges, least_bound, sees_values=False)
            self._needs_values = True
        ladder = [self._ranges(arrays, fit) for fit in Fit if fit >= max(loosest, Fit.RANGES)]
        for ranges, tighter in pairwise(ladder):
            if ranges != tighter:
                with _suppress_refusal():
                    return self._compile_bounded(arrays, ranges, least_bound, sees_values=True)
        return self._compile_bounded(arrays, ladder[-1], least_bound, sees_values=True)

    def _should_generalize(self) -> bool:
        values = {tuple(variant.values.items()) for variant in self.kept if variant.values}
        return len(values) >= VALUES_TO_GENERALIZE and not self._needs_values

    def _compile_bounded(
        self, arrays: Arrays, ranges: Ranges, least_bound: int, *, sees_values: bool
    ) -> Variant:
        *generous, last = [least_bound] if least_bound else OPEN_BOUNDS
        for bound in generous:
            try:
                return self._compile(arrays, ranges, bound, sees_values)
            except Error as error:
                if error._status != Status.LIMIT:
                    raise
        return self._compile(arrays, ranges, last, sees_values)

    def _ranges(self, arrays: Arrays, fit: Fit) -> Ranges:
        ranges = {}
        for name, array in arrays.items():
            axes = self._open_axes[name]
            for axis in range(array.ndim) if axes is None else axes:
                size = array.shape[axis]
                if fit == Fit.EXACT or (fit == Fit.ONES_FIXED and size <= 1):
                    ranges[name, axis] = range(size, size + 1)
                else:
                    ranges[name, axis] = range(min(size, 1), self._room(name, axis, size) + 1)
        return ranges

    def _room(self, name: str, axis: int, size: int) -> int:
        room = self._rooms.get((name, axis), 0)
        if size >= room:
            room = max(LEAST_ROOM, 1 << (size * HEADROOM - 1).bit_length())
        self._rooms[name, axis] = room
        return room

    def _compile(self, arrays: Arrays, ranges: Ranges, bound: int, sees_values: bool) -> Variant:
        settings = [*self._settings, ("open_bound", bound)]
        for name, array in arrays.items():
            greatest = [ranges.get((name, axis), [0])[-1] for axis in range(array.ndim)]
            settings.append(_arguments.example(name, array, tuple(greatest), sees_values))
        model = CompiledModel(_native.compile(self._source, settings))
        taken = {port.name for port in model.inputs}
        values = {name: _value(array) for name, array in arrays.items() if name not in taken}
        ranks = {name: arrays[name].ndim for name in arrays if self._open_axes[name] is None}
        return Variant(model, bound, ranks, ranges, values, sees_values)


@contextmanager
def _suppress_refusal() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if error._status in (Status.TOOLCHAIN, Status.IO):
            raise


def _value(array: NDArray[Any]) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.tobytes()
