"""Folds: which rows each one holds out, and the training data that is left.

A row of weight w stands for w copies, which are dealt to the folds one by one, exactly as
repeated rows would be.
"""

import itertools
import operator
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from pyda.core.accumulate import Basis, accumulate
from pyda.core.matrix import Codes, Floats, Matrix
from pyda.core.stats import GroupStats
from pyda.data.design import Design, quote_name
from pyda.data.frames import Frame
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.errors import PydaError, counted, suggestion
from pyda.rbase.levels import code_type, drop_unused, factorize

# Beyond this many numbers, the folds' scatter matrices are not all kept at once.
_MOST_KEPT = 1 << 24
# A class with more copies than this is split at random, without listing them.
_MOST_DEALT = 1 << 24
# A class with more copies than this is shuffled in runs of this many.
_RUN = 1 << 14


def whole_number(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Real) or isinstance(value, bool) or value % 1 or value < least:
        raise PydaError(f"'{name}' must be a whole number from {least} up, not {value!r:.60}.")
    return int(float(value)) if isinstance(value, float) else int(value)  # type: ignore[call-overload]


def random_stream(seed: Any, repeat: int = 0, *more: int) -> np.random.Generator:
    """A private stream, the same on every run. None is seed 0."""
    first = 0 if seed is None else whole_number("seed", seed, 0)
    return np.random.default_rng([first, repeat, *more])


def copies_of(weights: Floats) -> tuple[np.ndarray, Floats]:
    """How many copies each row stands for, and what each weighs: 1, if the weight is whole."""
    copies = np.maximum(np.floor(weights), weights > 0)
    return copies.astype(np.int64), weights / np.maximum(copies, 1)


def part_of(sample: Sample, rows: np.ndarray, weights: Floats | None = None) -> Sample:
    """Some rows as training data of their own, with poly(), scale() and the like relearned."""
    part = sample.take(rows, weights)
    if not part.design.learned.moments:
        return part
    frame = part.frame_of(np.arange(len(part)))
    design = part.design.relearn(frame, part.weights)
    return replace(part, design=design, x=design.matrix(frame))


def matrix_for(design: Design, sample: Sample, rows: np.ndarray | slice) -> Matrix:
    """Rows of `sample` as a model with `design` reads them: it may have relearned or selected."""
    if design is sample.design:
        x = sample.x
        # take() is faster than indexing, but would copy all of an array that is not contiguous.
        if isinstance(x, np.ndarray) and isinstance(rows, np.ndarray) and x.flags.forc:
            return x.take(rows, axis=0) if x.flags.c_contiguous else x.T.take(rows, axis=1).T
        return x[rows]
    places = {name: place for place, name in enumerate(sample.design.columns)}
    is_ambiguous = len(places) < len(sample.design.columns)
    if design.learned.moments or is_ambiguous or set(design.columns) - set(places):
        return design.matrix(sample.frame_of(np.arange(len(sample))[rows]))
    return sample.x[rows][:, [places[name] for name in design.columns]]


@dataclass(frozen=True, eq=False)
class Folds:
    """`ids` (n) is the fold, from 0, of each row of `sample`, or of its first copy.

    Where copies of a row lie in several folds, `shares` (count, n) is its weight in each.
    """

    sample: Sample
    count: int
    ids: Codes
    shares: Floats | None = None
    _others: dict[bool, list[GroupStats]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.count

    def held_out(self, fold: int) -> tuple[np.ndarray, Floats | None]:
        """The positions in `sample` of a fold's rows, and their weights there."""
        if self.shares is not None:
            rows = np.flatnonzero((self.shares[fold] > 0) | (self.ids == fold))
            return rows, self.shares[fold, rows]
        rows = np.flatnonzero(self.ids == fold)
        return rows, None if self.sample.weights is None else self.sample.weights[rows]

    @cached_property
    def _cells(self) -> Codes:
        classes = len(self.sample.classes)
        return self.ids.astype(code_type(self.count * classes)) * classes + self.sample.codes

    @cached_property
    def counts(self) -> Floats:
        """(count, K): the weight of each class in each fold."""
        sample, classes = self.sample, len(self.sample.classes)
        if self.shares is not None:
            return np.array([np.bincount(sample.codes, share, classes) for share in self.shares])
        cells = np.bincount(self._cells, sample.weights, self.count * classes)
        return cells.reshape(self.count, classes).astype(float)

    def _can_keep(self, per_class: bool) -> bool:
        matrices = self.count * (len(self.sample.classes) if per_class else 1)
        return matrices * self.sample.x.shape[1] ** 2 <= _MOST_KEPT

    def stats(self, per_class: bool) -> list[GroupStats]:
        """The statistics of each fold's own rows, over all of the sample's classes."""
        sample, classes = self.sample, len(self.sample.classes)
        if self.shares is not None or not self._can_keep(per_class=True):
            return [
                accumulate(sample.x[rows], sample.codes[rows], classes, per_class, weights)
                for rows, weights in map(self.held_out, range(self.count))
            ]
        cells = accumulate(sample.x, self._cells, self.count * classes, True, sample.weights)
        each = map(cells.of_classes, np.arange(self.count * classes).reshape(self.count, classes))
        return [stats if per_class else stats.pooled() for stats in each]

    def training_stats(self, fold: int, per_class: bool) -> GroupStats:
        """The statistics of all the other folds, over all of the sample's classes."""
        if per_class not in self._others:
            self._others[per_class] = sums_of_others(self.stats(per_class))
        return self._others[per_class][fold]

    def others(self, fold: int) -> tuple[np.ndarray, Floats | None]:
        """The positions of the rows outside a fold, and their weights if those differ there."""
        if self.shares is None:
            return np.flatnonzero(self.ids != fold), None
        weights = np.delete(self.shares, fold, axis=0).sum(axis=0)
        rows = np.flatnonzero(weights)
        return rows, weights[rows]

    def training_rows(self, fold: int) -> Sample:
        return part_of(self.sample, *self.others(fold))

    def training(self, fold: int) -> Source:
        """What a model may learn from when `fold` is held out. Emptied classes drop out."""
        sample = self.sample
        present = np.flatnonzero(np.delete(self.counts, fold, axis=0).sum(axis=0))
        # With few rows per column, what is left may be wide.
        if sample.design.learned.moments or len(sample) < 2 * sample.x.shape[1]:
            return self.training_rows(fold)
        classes = tuple(sample.classes[k] for k in present)
        return _OtherFolds(
            design=sample.design,
            levels=sample.levels,
            classes=classes,
            is_part=True,
            folds=self,
            fold=fold,
            present=present,
        )


def sums_of_others(parts: list[GroupStats]) -> list[GroupStats]:
    """For each part, the sum of the rest. Subtracting it from the whole would lose digits."""
    before = list(itertools.accumulate(parts[:-1]))
    after = list(itertools.accumulate(parts[:0:-1]))[::-1]
    return [after[0], *map(operator.add, before, after[1:]), before[-1]]


@dataclass(frozen=True, eq=False, kw_only=True)
class _OtherFolds(Source):
    """Statistics are summed, and rows gathered, only for a model that asks for them."""

    folds: Folds
    fold: int
    present: np.ndarray

    @cached_property
    def _rows(self) -> Sample:
        return self.folds.training_rows(self.fold)

    def stats(self, per_class: bool) -> GroupStats:
        if not self.folds._can_keep(per_class):
            return self._rows.stats(per_class)
        stats = self.folds.training_stats(self.fold, per_class)
        return stats if len(self.present) == len(stats.counts) else stats.of_classes(self.present)

    def remeasure(self, basis: Basis) -> GroupStats:
        return self._rows.remeasure(basis)

    def rows(self, purpose: str) -> Sample:
        return self._rows


def require_fold_column(frame: Frame, design: Design, name: str, argument: str) -> None:
    if name not in (frame.names or ()):
        raise PydaError(
            f"'{argument}' is '{name}', which is not a column of the data. Give a number of "
            f"folds, or a fold id for each row."
            + (frame.index_hint(name) or suggestion(name, frame.names or ()))
        )
    if name in design.variables and not design.spells_out(name):
        raise PydaError(
            f"'{argument}' names '{name}', which is also among the predictors. Leave it out, as "
            f"in 'g ~ . - {quote_name(name)}'. If it should be both, pass the column's values."
        )


def fold_plan(sample: Sample, folds: Any, argument: str = "folds") -> int | Codes:
    """Check a user's `folds`: a number, a column's name, or an id for each row.

    Ids come back as codes for the rows of the user's frame, so that they also suit any part of
    the sample. A trainer should keep this, and hand it to `make_folds`.
    """
    frame = sample.frame
    if isinstance(folds, str):
        require_fold_column(frame, sample.design, folds, argument)
        folds = frame.column(folds)
    elif not hasattr(folds, "__len__"):
        return whole_number(argument, folds, 2)
    try:
        codes = factorize(folds)[0]
    except (PydaError, TypeError):
        raise PydaError(f"'{argument}' must be a number, or one fold id for each row.") from None
    used = slice(None) if sample.positions is None else sample.positions
    if len(codes) == len(sample) != len(frame):
        codes, given = np.zeros(len(frame), codes.dtype), codes
        codes[used] = given
    if len(codes) != len(frame):
        raise PydaError(
            f"'{argument}' has {counted(len(codes), 'id')}, but the data has "
            f"{counted(len(frame), 'row')}. Give one fold id for each row."
        )
    if codes[used].min() < 0:
        row = np.arange(len(frame))[used][codes[used].argmin()]
        raise PydaError(f"'{argument}' is missing in the row at position {row}. Give it a fold.")
    return codes


def make_folds(sample: Sample, folds: Any = 10, seed: Any = None, repeat: int = 0) -> Folds:
    """Stratified random folds if `folds` is a number, else the user's own: see `fold_plan`."""
    plan = fold_plan(sample, folds)
    if isinstance(plan, int):
        copies = None if sample.weights is None else copies_of(sample.weights)[0]
        sizes = np.bincount(sample.codes, copies).astype(np.int64).tolist()
        return Dealer(plan, sizes, seed, repeat).deal(sample, [0] * len(sizes))
    ids = plan if sample.positions is None else plan[sample.positions]
    ids, present = drop_unused(ids, int(ids.max()) + 1)
    if np.count_nonzero(np.bincount(ids, sample.weights)) < 2:
        raise PydaError("the fold ids put every row in one fold. At least two folds are needed.")
    return Folds(sample, len(present), ids)


class Dealer:
    """Each class goes round the folds from where the last one stopped, and is then shuffled.

    Class k has `sizes[k]` copies. A large one is shuffled run by run, so that any block of rows
    can be dealt by itself.
    """

    def __init__(self, count: int, sizes: list[int], seed: Any, repeat: int) -> None:
        if count > sum(sizes):
            raise PydaError(
                f"cannot make {count:,} folds of {counted(sum(sizes), 'row')}. Use fewer folds."
            )
        self.count, self._sizes, self._seed = count, sizes, (seed, repeat)
        self._starts = list(itertools.accumulate([0, *sizes]))
        stream = random_stream(seed, repeat)
        self._small = {k: self._run(k, 0, stream) for k, size in enumerate(sizes) if size <= _RUN}

    def _run(self, k: int, first: int, stream: np.random.Generator) -> Codes:
        start = self._starts[k] + first
        dealt = np.arange(start, start + min(_RUN, self._sizes[k] - first)) % self.count
        stream.shuffle(dealt)
        return dealt.astype(code_type(self.count))

    def _dealt(self, k: int, first: int, size: int) -> Codes:
        """The folds of `size` copies of class k, from its copy number `first`."""
        if k in self._small:
            return self._small[k][first : first + size]
        starts = range(first - first % _RUN, first + size, _RUN)
        runs = [self._run(k, at, random_stream(*self._seed, k + 1, at)) for at in starts]
        return np.concatenate(runs)[first % _RUN :][:size]

    def deal(self, sample: Sample, before: list[int]) -> Folds:
        """The folds of rows that come after `before[k]` copies of each class k."""
        count = self.count
        copies, each = (None, None) if sample.weights is None else copies_of(sample.weights)
        ids = np.zeros(len(sample), code_type(count))
        shares = None if copies is None else np.zeros((count, len(sample)))
        order = sample.codes.argsort(kind="stable")
        for k, rows in enumerate(np.split(order, np.bincount(sample.codes).cumsum()[:-1])):
            if not (size := len(rows) if copies is None else int(copies[rows].sum())):
                continue
            if copies is None or shares is None:
                ids[rows] = self._dealt(k, before[k], size)
            elif size > _MOST_DEALT:
                stream = random_stream(*self._seed, k + 1, before[k])
                shares[:, rows] = stream.multinomial(copies[rows], np.full(count, 1 / count)).T
                ids[rows] = shares[:, rows].argmax(axis=0)
            else:
                dealt, rows = self._dealt(k, before[k], size), rows[copies[rows] > 0]
                ids[rows] = dealt[copies[rows].cumsum() - copies[rows]]
                np.add.at(shares, (dealt, rows.repeat(copies[rows])), 1)
        return Folds(sample, count, ids, None if shares is None or each is None else shares * each)
