"""Labelled training data, wherever it lives. Models ask a source for group statistics."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from pyda.core.accumulate import Basis
from pyda.core.matrix import Floats
from pyda.core.stats import GroupStats
from pyda.data.design import Design
from pyda.errors import PydaError, listing

if TYPE_CHECKING:
    from pyda.data.sample import Sample

T = TypeVar("T")

# Squares of values beyond these leave the range of floating point.
_LARGEST, _SMALLEST = 1e150, 1e-140


def is_table(data: Any) -> bool:
    """Whether `data` is a data frame of pandas, polars or Arrow."""
    if isinstance(data, pd.DataFrame):
        return True
    return type(data).__name__ in ("DataFrame", "Table", "RecordBatch") and not is_dask(data)


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_stream(data: Any) -> bool:
    """Whether `data` comes in blocks: a scan, a Dask collection, frames, or a function for them."""
    if isinstance(data, pd.DataFrame | np.ndarray | Mapping | str | bytes | range | set):
        return False
    if isinstance(data, list | tuple):
        return len(data) > 0 and is_table(data[0])
    if is_dask(data) or hasattr(type(data), "require_pass"):  # a Stream, without importing it
        return True
    is_array = hasattr(data, "__array__") or hasattr(data, "shape")
    return not (is_array or isinstance(data, Source)) and (
        isinstance(data, Iterable) or callable(data)
    )


def needs_rows(purpose: str) -> PydaError:
    return PydaError(
        f"{purpose} needs all the rows in memory, and this data comes in blocks. If it fits, load "
        "it with read_data(), compute() or pandas.concat(). If not, draw a sample with "
        "pyda.data.streams.sample_rows()."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Source(ABC):
    """`levels` are all the levels of the response; `classes` are those that have rows.

    `omitted` holds the positions of rows dropped for missing values. `is_part` marks a fold or
    resample, where a column that became constant is dropped and not refused.
    """

    design: Design
    levels: tuple[Any, ...]
    classes: tuple[Any, ...]
    omitted: np.ndarray | None = None
    is_part: bool = False
    is_streamed: ClassVar[bool] = False

    @abstractmethod
    def stats(self, per_class: bool) -> GroupStats:
        """The statistics of `classes`, with scatter per class or pooled."""

    @abstractmethod
    def remeasure(self, basis: Basis) -> GroupStats | None:
        """The statistics in another basis, from a second pass; None if the rows are gone."""

    @property
    def is_wide(self) -> bool:
        """Whether there are more columns than rows, so that no p x p matrix should be formed."""
        return False

    def class_counts(self, per_class: bool) -> Floats:
        """From the statistics that the caller needs next, unless the data is too wide for them."""
        return self.rows("").counts if self.is_wide else self.stats(per_class).counts

    def rows(self, purpose: str) -> "Sample":
        """All the rows in memory, for a `purpose` that statistics cannot serve."""
        raise PydaError(
            f"{purpose} needs all the rows in memory, and only their statistics are here. "
            "Pass a data frame or an array."
        )

    def add_up(self, work: Callable[["Sample"], T], purpose: str) -> T:
        """The sum of `work` over blocks of the rows. In memory they are one block."""
        return work(self.rows(purpose))

    def require_range(self, means: Floats, squares: Floats) -> None:
        """Refuse columns whose sums of `squares` (any, p) overflowed or underflowed."""
        if squares.min() > _SMALLEST**2 and max(squares.max(), abs(means).max()) < _LARGEST:
            return  # no column need be looked at
        size = np.abs(np.concatenate([means, np.sqrt(np.abs(squares))])).max(axis=0)
        if len(unfit := ((size != 0) & ~((size > _SMALLEST) & (size < _LARGEST))).nonzero()[0]):
            names = listing(self.design.columns[column] for column in unfit)
            raise PydaError(
                f"the values of {names} are too large or too small to be squared. Change their "
                f"units to bring them between {_SMALLEST:g} and {_LARGEST:g}."
            )

    def omitted_rows(self) -> np.ndarray | None:
        """`omitted`, which a stream finds only when asked."""
        return self.omitted

    @property
    def dropped(self) -> int:
        """How many rows were dropped for missing values."""
        return 0 if self.omitted is None else len(self.omitted)

    def as_asked(self, formula: str | None, given: dict[str, Any], fewest: int) -> "Source":
        """The source for a call that has it as its data, with these other arguments."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownStats(Source):
    """Statistics that are already summed. `load`, if given, fetches their rows when needed."""

    known: GroupStats
    load: Callable[[], Source] | None = None

    def stats(self, per_class: bool) -> GroupStats:
        if not per_class:
            return self.known.pooled()
        if self.known.per_class:
            return self.known
        if self.load:
            return self.load().stats(per_class)
        raise PydaError(
            "this needs each class's covariance, and these statistics hold only the pooled one. "
            "Give one covariance per class, or use lda()."
        )

    def remeasure(self, basis: Basis) -> GroupStats | None:
        return self.load().remeasure(basis) if self.load else None

    def rows(self, purpose: str) -> "Sample":
        return self.load().rows(purpose) if self.load else super().rows(purpose)
