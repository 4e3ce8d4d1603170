"""Folds of a stream: each block gets the folds that its rows would have in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from pyda.core.matrix import Floats
from pyda.core.stats import GroupStats
from pyda.data.folds import Dealer, Folds, require_fold_column, sums_of_others, whole_number
from pyda.data.sample import require_scatter_memory
from pyda.data.streams.samples import BlockSample
from pyda.data.streams.stream import Each, per_row
from pyda.data.streams.streamed import Streamed
from pyda.data.streams.sums import MOST_KEPT, Levels, Sums
from pyda.errors import PydaError
from pyda.rbase.levels import factorize, recode

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class StreamFolds:
    """`Folds` for a stream. One pass gives the statistics of all the folds."""

    source: Streamed
    count: int
    split: Callable[[BlockSample], Folds]
    purpose: str
    _measured: dict[bool, list[GroupStats]] = field(default_factory=dict, init=False)
    _others: dict[bool, list[GroupStats]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.count

    def add_up(self, work: Callable[[Folds], T]) -> T:
        """The sum of `work` over each block's folds."""
        split = self.split
        return self.source.add_up(lambda sample: work(split(sample)), self.purpose)

    def _stats(self, per_class: bool) -> list[GroupStats]:
        classes, columns = self.source.classes, len(self.source.design.columns)
        matrices = self.count * len(classes)
        per_class = per_class or matrices * columns**2 <= MOST_KEPT
        if per_class not in self._measured:
            require_scatter_memory(matrices if per_class else self.count, columns)
            sums = self.add_up(partial(_fold_sums, per_class=per_class))
            self._measured[per_class] = [each.stats(classes) for each in sums]
        return self._measured[per_class]

    @cached_property
    def counts(self) -> Floats:
        """(count, K): the weight of each class in each fold."""
        return np.array([stats.counts for stats in self._stats(per_class=False)])

    def training(self, fold: int) -> Streamed:
        """What a model may learn from when `fold` is held out. Emptied classes drop out."""
        present = np.flatnonzero(np.delete(self.counts, fold, axis=0).sum(axis=0))
        split = self.split

        def stats(per_class: bool) -> GroupStats:
            if per_class not in self._others:
                parts = [each if per_class else each.pooled() for each in self._stats(per_class)]
                self._others[per_class] = sums_of_others(parts)
            return self._others[per_class][fold].of_classes(present)

        part = self.source.part(lambda sample: split(sample).others(fold), present, stats)
        return part.relearned(self.purpose)


def _fold_sums(folds: Folds, per_class: bool) -> Each:
    sample, most = folds.sample, math.inf if per_class else 0
    return Each(
        Sums.of(sample.x[rows], sample.codes[rows], sample.classes, weights, most)
        if len(rows)
        else None
        for rows, weights in map(folds.held_out, range(folds.count))
    )


def _given_ids(sample: BlockSample, name: str) -> tuple[np.ndarray, tuple[Any, ...]]:
    block = sample.block
    codes, ids = factorize(block.beside[name] if name in block.beside else block.frame.column(name))
    codes = codes if sample.positions is None else codes[sample.positions]
    if codes.min() < 0:
        raise PydaError(f"'folds' is missing in {sample.row_name(codes.argmin())}. Give it a fold.")
    return codes, ids


def _given_folds(source: Streamed, given: Any, purpose: str) -> StreamFolds:
    request = source.request
    if isinstance(given, str):
        require_fold_column(source.stream.head(), source.design, given, "folds")
        name, request = given, replace(request, extra=(*request.extra, given))
    else:
        name = "inner folds" if "folds" in request.beside else "folds"
        request = replace(request, beside=request.beside | {name: per_row("folds", given)})
    source = replace(source, request=request)

    def used(sample: BlockSample) -> Levels:
        codes, ids = _given_ids(sample, name)
        return Levels(frozenset(ids[code] for code in np.unique(codes)), (ids,))

    numbers = {each: at for at, each in enumerate(source.add_up(used, purpose).in_order())}
    if len(numbers) < 2:
        raise PydaError("the fold ids put every row in one fold. At least two folds are needed.")

    def split(sample: BlockSample) -> Folds:
        codes, ids = _given_ids(sample, name)
        return Folds(sample, len(numbers), recode(codes, [numbers.get(each, 0) for each in ids]))

    return StreamFolds(source, len(numbers), split, purpose)


def stream_folds(
    source: Streamed, folds: Any, seed: Any, purpose: str, repeat: int = 0
) -> StreamFolds:
    """`make_folds` for a stream."""
    if hasattr(folds, "__len__"):
        return _given_folds(source, folds, purpose)
    keys, copies = source.copies(purpose)
    dealer = Dealer(whole_number("folds", folds, 2), copies.sum(axis=0).tolist(), seed, repeat)
    before = dict(zip(keys, (copies.cumsum(axis=0) - copies).tolist(), strict=True))
    return StreamFolds(
        source, dealer.count, lambda sample: dealer.deal(sample, before[sample.block.key]), purpose
    )
