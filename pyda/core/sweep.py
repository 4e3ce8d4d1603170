"""A scatter matrix with some columns partialled out: what each other column would add."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyda.core.matrix import Floats
from pyda.core.whitening import invert_upper

# A column with less than this share of its scatter to itself brings nothing new.
TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Scatter:
    """`square` (p, p) plus root' root, for `root` (any, p). Wide data has no `square`.

    `diagonal` is 0 for a constant column, and the rank is at most `freedom`.
    """

    square: Floats | None
    root: Floats
    diagonal: Floats
    freedom: float

    def row(self, column: int) -> Floats:
        product = self.root[:, column] @ self.root
        return product if self.square is None else product + self.square[column]

    def block(self, columns: list[int]) -> Floats:
        product = self.root[:, columns].T @ self.root[:, columns]
        return product if self.square is None else product + self.square[np.ix_(columns, columns)]


class Sweep:
    """A Cholesky factor that grows by a row for each column in `kept`.

    `left` is what remains of each column's scatter. `aliased` says whether a column that varies
    was passed over, as a combination of those before it.
    """

    def __init__(self, scatter: Scatter, columns: Iterable[int] = ()) -> None:
        self.scatter, self.left, self.aliased = scatter, scatter.diagonal.copy(), False
        self.kept: list[int] = []
        self._floor = np.where(scatter.diagonal > 0, TOLERANCE * scatter.diagonal, np.inf)
        self._rows = np.empty((8, len(self.left)))
        self.add(columns)

    @property
    def factor(self) -> Floats:
        """(q, p), upper triangular in the kept columns."""
        return self._rows[: len(self.kept)]

    @property
    def is_new(self) -> np.ndarray:
        """Whether each column would add a direction."""
        return (self.left > self._floor) & (len(self.kept) + 1 <= self.scatter.freedom)

    @property
    def log_determinant(self) -> float:
        return float(2 * np.log(self.factor[np.arange(len(self.kept)), self.kept]).sum())

    def add(self, columns: Iterable[int]) -> list[int]:
        """Partial out those of `columns` that add a direction, and return them."""
        start = len(self.kept)
        for column in columns:
            if not self.is_new[column]:
                self.aliased |= bool(self.scatter.diagonal[column])
                continue
            if len(self.kept) == len(self._rows):
                self._rows = np.vstack([self._rows, np.empty_like(self._rows)])
            row = self.scatter.row(column) - self.factor[:, column] @ self.factor
            row /= np.sqrt(self.left[column])
            row[self.kept] = 0
            self._rows[len(self.kept)] = row
            self.left -= row**2
            self.left[column] = 0
            self.kept.append(column)
        return self.kept[start:]

    def whitener(self) -> Floats:
        """(q, q): whitens the kept columns' scatter."""
        return invert_upper(self.factor[:, self.kept])

    def remainder(self, columns: list[int]) -> tuple[list[int], Floats]:
        """Those of `columns` that would add a direction, and the factor of what they would add."""
        known = self.factor[:, columns]
        block = self.scatter.block(columns) - known.T @ known
        kept: list[int] = []
        for at, column in enumerate(columns):
            has_room = len(self.kept) + len(kept) + 1 <= self.scatter.freedom
            if has_room and block[at, at] > self._floor[column]:
                block[at] /= np.sqrt(block[at, at])
                block[at + 1 :] -= np.outer(block[at, at + 1 :], block[at])
                kept.append(at)
        return [columns[at] for at in kept], np.triu(block[np.ix_(kept, kept)])


@dataclass(frozen=True, eq=False)
class Total:
    """The same columns partialled out of a sweep's scatter plus spread' spread.

    The sum is never formed: one far class would drown the scatter within groups.
    """

    factor: Floats  # (q, q), upper triangular
    spread: Floats  # (K, p): what remains of it
    left: Floats

    @classmethod
    def of(cls, within: Sweep, spread: Floats) -> "Total":
        stacked, size = np.vstack([spread, within.factor]), len(within.kept)
        turn, upper = np.linalg.qr(stacked[:, within.kept], "complete")
        rest = turn[:, size:].T @ stacked
        return cls(upper[:size], rest, within.left + np.einsum("ij,ij->j", rest, rest))

    @property
    def log_determinant(self) -> float:
        return float(2 * np.log(np.abs(self.factor.diagonal())).sum())

    def pivots(self, columns: list[int], factor: Floats) -> Floats:
        """The diagonal that the `remainder` of `columns` has here, given the sweep's `factor`."""
        return np.abs(np.linalg.qr(np.vstack([self.spread[:, columns], factor])).R.diagonal())
