"""The kinds of value in a saved model. Each checks what it reads.

What they write is plain JSON, but for the numbers of arrays, which stay in flat NumPy arrays so
that they can be checked at once.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from types import GenericAlias
from typing import Any, NamedTuple, Protocol, TypeAlias

import msgspec
import numpy as np

# The lengths of named axes. One that is not there yet is set by the first array that has it.
Sizes: TypeAlias = dict[str, int]


class Invalid(Exception):
    """What is wrong with a saved value."""


def require(holds: object, problem: str) -> None:
    if not holds:
        raise Invalid(problem)


class Kind(Protocol):
    def write(self, value: Any) -> Any: ...

    def read(self, saved: Any, sizes: Sizes) -> Any: ...


@dataclass(frozen=True)
class Scalar:
    """Text, a truth value or a finite number, perhaps one of some `choices`."""

    type: type
    least: float = -math.inf
    most: float = math.inf
    choices: tuple[str, ...] = ()

    def write(self, value: Any) -> Any:
        return self.type(value)

    def read(self, saved: Any, sizes: Sizes) -> Any:
        # Other programs write 2.0 as 2.
        value = float(saved) if self.type is float and type(saved) is int else saved
        valid = type(value) is self.type and (not self.choices or value in self.choices)
        if valid and self.type in (int, float):
            valid = math.isfinite(value) and self.least <= value <= self.most
        if not valid:
            raise Invalid(f"cannot be {saved!r:.40}")
        return value


@dataclass(frozen=True)
class Array:
    """Numbers along named `axes`. With `gaps`, null is NaN.

    The axis "K|1" has either length, and "m=K|1" also names that length m.
    """

    axes: str
    least: float = -sys.float_info.max
    most: float = sys.float_info.max
    type: type = float
    gaps: bool = False

    def write(self, value: np.ndarray) -> dict[str, Any]:
        saved: dict[str, Any] = {"shape": list(value.shape)}
        # The layout in memory decides how products round, and so the last bit of a prediction.
        if not value.flags.c_contiguous:
            order = sorted(range(value.ndim), key=lambda axis: -abs(value.strides[axis]))
            if order != sorted(order):
                saved["order"], value = order, value.transpose(order)
        # msgspec writes NaN as null, but the checksum must see None too.
        flat: np.ndarray = np.asarray(value, self.type).ravel()
        cells = np.where(np.isnan(flat), np.array(None), flat).tolist() if self.gaps else flat
        return saved | {"values": cells}

    @cached_property
    def _axes(self) -> list[tuple[str, list[str]]]:
        parts = (axis.rpartition("=") for axis in self.axes.split())
        return [(alias, names.split("|")) for alias, _, names in parts]

    def _shape(self, shape: Any, sizes: Sizes) -> list[int]:
        require(type(shape) is list and len(shape) == len(self._axes), "has no valid shape")
        for (alias, names), length in zip(self._axes, shape, strict=True):
            require(type(length) is int and 0 <= length < 2**31, "has no valid shape")
            if length not in [sizes.setdefault(name, length) for name in names]:
                raise Invalid(f"has shape {shape}, which does not fit the other values")
            sizes[alias] = length
        return shape

    @cached_property
    def _cells_type(self) -> Any:
        return GenericAlias(list, self.type | None if self.gaps else self.type)

    def _numbers(self, cells: Any) -> np.ndarray:
        if not isinstance(cells, np.ndarray):
            try:
                cells = np.fromiter(msgspec.convert(cells, self._cells_type), self.type, len(cells))
            except msgspec.ValidationError:
                raise Invalid("holds something that is not a number") from None
        known = cells[~np.isnan(cells)] if self.gaps else cells
        if known.size and not self.least <= known.min() <= known.max() <= self.most:
            raise Invalid("holds a number that is out of range")
        return cells

    def read(self, saved: Any, sizes: Sizes) -> np.ndarray:
        is_array = isinstance(saved, dict) and saved.keys() - {"order"} == {"shape", "values"}
        require(is_array, "is not an array")
        shape, values = self._shape(saved["shape"], sizes), self._numbers(saved["values"])
        if len(values) != math.prod(shape):
            raise Invalid(f"has {len(values):,} values for shape {shape}")
        if "order" not in saved:
            return values.reshape(shape)
        order = saved["order"]
        is_order = type(order) is list and all(type(axis) is int for axis in order)
        require(is_order and sorted(order) == list(range(len(shape))), "has no valid order")
        return values.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))


@dataclass(frozen=True)
class Nullable:
    kind: Kind

    def write(self, value: Any) -> Any:
        return None if value is None else self.kind.write(value)

    def read(self, saved: Any, sizes: Sizes) -> Any:
        return None if saved is None else self.kind.read(saved, sizes)


class Field(NamedTuple):
    """The file's `key` is fixed for good. `name` is the attribute and keyword, if different."""

    key: str
    kind: Kind
    name: str | None = None
    get: Callable[[Any], Any] | None = None


@dataclass(frozen=True)
class Record:
    """An object with just these `fields`, from which `build` makes the value."""

    build: Callable[..., Any]
    fields: tuple[Field, ...]

    def write(self, value: Any) -> dict[str, Any]:
        return {
            key: kind.write((get or attrgetter(name or key))(value))
            for key, kind, name, get in self.fields
        }

    def read(self, saved: Any, sizes: Sizes) -> Any:
        require(isinstance(saved, dict), "is not an object")
        for key in sorted(saved.keys() ^ {field.key for field in self.fields}):
            raise Invalid(f"has the unknown key {key!r:.40}" if key in saved else f"lacks '{key}'")
        values = {}
        for key, kind, name, _ in self.fields:
            try:
                values[name or key] = kind.read(saved[key], sizes)
            except Invalid as problem:
                raise Invalid(f"has a value '{key}' that {problem}") from None
        return self.build(**values)
