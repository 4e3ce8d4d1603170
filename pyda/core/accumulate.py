"""Group statistics from rows, in one pass and without a copy of them."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyda.core.matrix import Codes, Columns, Floats, Matrix, dense
from pyda.core.stats import GroupStats, outer_sum
from pyda.parallel import over_blocks

# Long blocks keep the threads from queueing for Python; a small share of the data bounds memory.
_FEWEST_BLOCK_NUMBERS, _MOST_BLOCK_NUMBERS, _BLOCKS = 1 << 17, 1 << 19, 24
_FEWEST_BLOCK_ROWS = 2048
_ROWS_PER_CLASS = 512
_TILE_ROWS = 64
_FEW_NUMBERS = 1 << 13


@dataclass(frozen=True, eq=False)
class Basis:
    """New coordinates (x - origins[k]) @ axes[k], with origins (K, p) and axes (K or 1, p, p)."""

    origins: Floats
    axes: Floats


def _gather(x: Matrix, window: slice, order: np.ndarray, buffer: Floats) -> Floats:
    """The window's rows in `order`, as float64 in `buffer`, read the way they lie in memory."""
    buffer = buffer[: len(order) * x.shape[1]]
    if isinstance(x, Columns) or (x.strides[0] < x.strides[1] and len(order) > _TILE_ROWS):
        by_column = buffer.reshape(-1, len(order))
        for column, out in zip(x.arrays if isinstance(x, Columns) else x.T, by_column, strict=True):
            _take(column[window], order, out)
        return by_column.T
    by_row = buffer.reshape(len(order), -1)
    _take(x[window], order, by_row)
    return by_row


def _take(values: np.ndarray, order: np.ndarray, out: Floats) -> None:
    if values.dtype == out.dtype and values.flags.c_contiguous:
        values.take(order, axis=0, out=out, mode="clip")  # "raise" would buffer the output
    else:
        out[...] = values.take(order, axis=0) if values.flags.c_contiguous else values[order]


def _subtract(rows: Floats, origin: Floats) -> None:
    """rows -= origin. NumPy is slow along short rows, so several are joined into one."""
    if rows.flags.c_contiguous and len(rows) > 8 * _TILE_ROWS > 8 * len(origin):
        joined = len(rows) - len(rows) % _TILE_ROWS
        tiles = rows[:joined].reshape(-1, _TILE_ROWS * len(origin))
        tiles -= origin[None].repeat(_TILE_ROWS, axis=0).ravel()
        rows = rows[joined:]
    rows -= origin


def _center(rows: Floats, weights: Floats, count: float) -> Floats:
    """Subtract the mean and return it. Going by way of one row leaves a constant column at 0."""
    origin = rows[weights.argmax()].copy()
    origin += weights.dot(rows - origin) / count
    _subtract(rows, origin)
    return origin


class _Sums:
    """Sums and products of one thread's rows, each class about a point near its mean."""

    def __init__(self, classes: int, columns: int, per_class: bool, basis: Basis | None) -> None:
        self.per_class, self.basis = per_class, basis
        self.counts = np.zeros(classes)
        self.origins = np.zeros((classes, columns))
        self.sums = np.zeros((classes, columns))
        self.products = np.zeros((classes if per_class else 1, columns, columns))

    def add(self, block: Floats, ends: list[int], weights: Floats, weighted: bool) -> None:
        """Add rows that are sorted by class, overwriting them. Class k stops at ends[k]."""
        for k, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if start == end:
                continue
            rows, row_weights = block[start:end], weights[start:end]
            count = row_weights.sum() if weighted else end - start
            if self.basis:
                rows[...] = (rows - self.basis.origins[k]) @ self.basis.axes[k * self.per_class]
            elif count and not self.counts[k]:
                self.origins[k] = _center(rows, row_weights, count)
            else:
                _subtract(rows, self.origins[k])
            self.counts[k] += count
            self.sums[k] += row_weights @ rows
            if weighted:
                rows *= np.sqrt(row_weights)[:, None]
            if self.per_class:
                self.products[k] += rows.T @ rows
        if not self.per_class:
            self.products[0] += block.T @ block

    def stats(self) -> GroupStats:
        shifts = self.sums / np.where(self.counts > 0, self.counts, 1)[:, None]
        self.products -= outer_sum(shifts, self.counts, self.per_class)
        return GroupStats(self.counts, self.origins + shifts, self.products)


def _at_once(x: Floats, codes: Codes, classes: int, per_class: bool) -> GroupStats:
    """The same statistics for a few rows, where looping over the classes would cost the most."""
    own, columns = codes.astype(np.intp), x.shape[1]

    def by_class(values: Floats) -> Floats:
        # Summed in row order, so a class's figures do not depend on the other classes' rows.
        width = values.shape[1]
        cells = (own * width)[:, None] + np.arange(width)
        sums = np.bincount(cells.ravel(), values.ravel(), classes * width)
        return sums.astype(float, copy=False).reshape(classes, width)

    counts, origins = (
        np.bincount(own, minlength=classes).astype(float),
        np.zeros((classes, columns)),
    )
    origins[own] = x
    rows = x - origins.take(own, axis=0)
    shifts = by_class(rows) / np.maximum(counts, 1)[:, None]
    rows -= shifts.take(own, axis=0)
    if not per_class:
        return GroupStats(counts, origins + shifts, (rows.T @ rows)[None])
    products = by_class((rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1))
    return GroupStats(counts, origins + shifts, products.reshape(classes, columns, columns))


def accumulate(
    x: Matrix,
    codes: Codes,
    classes: int,
    per_class: bool,
    weights: Floats | None = None,
    basis: Basis | None = None,
    blocks: int = _BLOCKS,
) -> GroupStats:
    """The statistics of rows `x` (n, p) with class `codes` in 0..classes-1.

    A thread copies about one of so many `blocks` at a time.
    """
    rows, columns = x.shape
    if 0 < rows * columns ** (1 + per_class) <= _FEW_NUMBERS and weights is None and basis is None:
        with np.errstate(all="ignore"):
            return _at_once(dense(x), codes, classes, per_class)
    numbers = min(max(rows * columns // blocks, _FEWEST_BLOCK_NUMBERS), _MOST_BLOCK_NUMBERS)
    block_rows = max(1, min(rows, max(numbers // columns, _FEWEST_BLOCK_ROWS)))
    # Rows are sorted by class a window at a time, which must give each class a fair run.
    window_rows = block_rows * max(1, classes * _ROWS_PER_CLASS // block_rows)
    labels = np.arange(classes, dtype=codes.dtype)

    def work(windows: Iterator[slice]) -> GroupStats:
        sums = _Sums(classes, columns, per_class, basis)
        buffer, ones = np.empty(block_rows * columns), np.ones(block_rows)
        for window in windows:
            order = codes[window].argsort(kind="stable")
            for start in range(0, len(order), block_rows):
                part = order[start : start + block_rows]
                ends = codes[window].take(part).searchsorted(labels, side="right").tolist()
                block_weights = ones if weights is None else weights[window].take(part)
                sums.add(_gather(x, window, part, buffer), ends, block_weights, weights is not None)
        return sums.stats()

    parts = over_blocks(work, rows, window_rows, rows * columns)
    with np.errstate(all="ignore"):
        return functools.reduce(operator.add, parts)


def residuals(
    x: Matrix, codes: Codes, classes: int, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Counts, means and rows R (n, p) sorted by class, with R'R the scatter: for wide data."""
    order = codes.argsort(kind="stable")
    rows = dense(x[order])
    weights = np.ones(len(rows)) if weights is None else weights[order]
    counts = np.bincount(codes[order], weights, classes).astype(float)
    means = np.zeros((classes, rows.shape[1]))
    ends = np.bincount(codes, minlength=classes).cumsum().tolist()
    for k, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if counts[k]:
            means[k] = _center(rows[start:end], weights[start:end], counts[k])
    if (weights != 1).any():
        rows *= np.sqrt(weights)[:, None]
    return counts, means, rows
