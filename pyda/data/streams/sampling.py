"""A seeded sample of a stream's rows, in one pass."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pyda.data.folds import random_stream, whole_number
from pyda.data.frames import as_frame
from pyda.data.source import is_stream
from pyda.data.streams.opening import as_stream
from pyda.data.streams.stream import Block, Request
from pyda.errors import PydaError, checks_keywords


@dataclass(frozen=True, eq=False)
class _Drawn:
    """Each row has a random ticket, and the `size` lowest stay, in each group of `by`."""

    rows: pd.DataFrame
    tickets: np.ndarray
    size: int
    by: str | None

    def __add__(self, other: Self) -> Self:
        rows, tickets = pd.concat([self.rows, other.rows]), np.r_[self.tickets, other.tickets]
        kept = _lowest(tickets, self.size, self.by and rows[self.by])
        return type(self)(rows.iloc[kept], tickets[kept], self.size, self.by)


def _lowest(tickets: np.ndarray, size: int, groups: Any) -> np.ndarray:
    if groups is None:
        return np.sort(tickets.argpartition(min(size, len(tickets)) - 1)[:size])
    is_kept = np.ones(len(tickets), bool)
    for rows in pd.Series(tickets).groupby(pd.factorize(groups)[0]).indices.values():
        if len(rows) > size:
            is_kept[rows[tickets[rows].argpartition(size)[size:]]] = False
    return np.flatnonzero(is_kept)


@checks_keywords
def sample_rows(
    data: Any, size: int = 10_000, *, by: str | None = None, seed: int | None = None
) -> pd.DataFrame:
    """A random sample of the rows of data in blocks, for plots and for tests that need rows.

    It is the same on every run and however the data is cut into blocks, and keeps the rows' order.

    Parameters
    ----------
    data
        A scan, a Dask DataFrame or an iterable of frames.
    size
        How many rows to draw, if there are so many.
    by
        A column's name: draw `size` rows for each of its values, so that no class is missed.
    seed
        Chooses another sample.
    """
    size = whole_number("size", size, 1)
    random_stream(seed)  # refuses a bad seed before an iterator is begun
    stream = as_stream(data if is_stream(data) else [as_frame(data)])
    if by is not None:
        stream.head().positions([by])
    # A partition's key is its number, and any other block's is its first row.
    starts = np.cumsum([0, *stream.lengths]).tolist() if hasattr(stream, "lengths") else None

    def draw(block: Block) -> _Drawn:
        numbers = random_stream(seed)
        numbers.bit_generator.advance(starts[block.key] if starts else block.key)  # type: ignore[attr-defined]
        tickets = numbers.random(len(block.frame))
        kept = _lowest(tickets, size, by and block.frame.column(by))
        return _Drawn(block.frame.take(kept).to_pandas(), tickets[kept], size, by)

    drawn = stream.add_up(draw, Request("sample_rows()", needs_index=True))
    if drawn is None:
        raise PydaError("the data has no rows.")
    return drawn.rows
