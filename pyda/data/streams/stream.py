"""A table in blocks, and the one operation on it: map the blocks and add the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pyda.data.frames import Frame
from pyda.data.source import is_dask
from pyda.errors import PydaError, counted

T = TypeVar("T")

# Large enough to hide a block's Python overhead, small enough for several threads to hold one.
BLOCK_NUMBERS = 1 << 22
MAKE_REPEATABLE = (
    "Pass a function that returns a new iterator each time, as in data=lambda: chunks(), or a "
    "list of frames, or pyda.scan()."
)


@dataclass(frozen=True)
class Request:
    """What a pass needs. A stream may deliver more `columns` (None: all) than were asked for.

    `extra` columns are read too but, like the index, must not change where blocks are cut.
    `text` columns are not to be parsed. The `labels` column may come as categories, if that is
    faster. `beside` holds arguments with a value for each row, to be cut up as the rows are.
    """

    purpose: str
    columns: tuple[str, ...] | None = None
    extra: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    labels: str | None = None
    beside: dict[str, Any] = field(default_factory=dict)
    needs_index: bool = False

    def needs(self, name: str) -> bool:
        return self.columns is None or name in self._names

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset((*(self.columns or ()), *self.extra))


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows. `key` rises from block to block, and is the same in every pass."""

    frame: Frame
    key: int
    where: str
    beside: dict[str, Any]

    def run(self, work: Callable[["Block"], T]) -> T:
        try:
            for name, values in self.beside.items():
                if len(values) != len(self.frame):
                    raise PydaError(
                        f"'{name}' has {counted(len(values), 'value')} for "
                        f"{counted(len(self.frame), 'row')}. Give one for each row."
                    )
            return work(self)
        except PydaError as error:
            error.args = (f"{error} (In {self.where}.)",)
            raise


def total(*parts: Any) -> Any:
    """The sum of those `parts` that are not None; None if all are."""
    found = [part for part in parts if part is not None]
    return sum(found[1:], found[0]) if found else None


class Each(tuple):
    """Several results of a block, which add one by one."""

    def __add__(self, other: Any) -> "Each":
        return Each(map(total, self, other))


def tree_sum(parts: Iterable[Any]) -> Any:
    """`total`, in order and in pairs of equal size, so that rounding does not pile up."""
    stack: list[Any] = []
    for count, part in enumerate(parts, 1):
        stack.append(part)
        while count % 2 == 0:
            stack[-2:], count = [total(*stack[-2:])], count // 2
    return total(*stack)


class Stream(ABC):
    """Blocks without rows are skipped."""

    is_repeatable = True
    # Whether only a checksum can tell that a later pass has other rows.
    may_change = True
    # Whether `Request.text` can change how a column is read.
    parses_text = False

    @abstractmethod
    def head(self) -> Frame:
        """A frame that has the columns, and perhaps some rows."""

    @abstractmethod
    def map(self, work: Callable[[Block], T], request: Request) -> Iterator[T]:
        """`work` of each block, in order, as it is asked for."""

    def codes_text(self, name: str) -> bool:
        """Whether the column is text that comes as categories when it is `Request.labels`."""
        return False

    def require_pass(self, purpose: str) -> None:
        """Refuse a pass after the first, unless the stream can be read again."""
        if not self.is_repeatable:
            raise PydaError(
                f"{purpose} needs another pass over the data, and an iterator can be read only "
                f"once. {MAKE_REPEATABLE}"
            )

    def add_up(self, work: Callable[[Block], Any], request: Request) -> Any:
        """The sum of `work` over the blocks, in order."""
        return tree_sum(self.map(work, request))


def local_blocks(
    frames: Iterable[Frame], request: Request, name: str, start: int = 0, is_last: bool = True
) -> Iterator[Block]:
    """Frames as blocks, whose key is the position of their first row."""
    for argument, values in request.beside.items():
        if is_dask(values):
            raise PydaError(f"'{argument}' is a Dask collection, so the data must be one too.")
    for frame in frames:
        if len(frame):
            rows = slice(start, start + len(frame))
            beside = {key: rows_of(values, rows) for key, values in request.beside.items()}
            yield Block(frame, start, f"the block from row {start:,} of {name}", beside)
            start = rows.stop
    if is_last:
        require_lengths(request.beside, start)


def require_lengths(beside: dict[str, Any], rows: int) -> None:
    for name, values in beside.items():
        if len(values) != rows:
            raise PydaError(
                f"'{name}' has {counted(len(values), 'value')}, but the data has "
                f"{counted(rows, 'row')}. Give one for each row."
            )


def rows_of(values: Any, rows: slice) -> Any:
    return values.iloc[rows] if isinstance(values, pd.Series | pd.DataFrame) else values[rows]


def per_row(name: str, values: Any) -> Any:
    """An argument that can be cut into blocks."""
    if not is_dask(values) and np.ndim(values) == 0:
        raise PydaError(f"'{name}' must have a value for each row, not {values!r:.60}.")
    return values
