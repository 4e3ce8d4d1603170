"""What blocks add up to when their labels are not known beforehand."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pyda.core.accumulate import accumulate
from pyda.core.matrix import Codes, Columns, Floats, Matrix
from pyda.core.stats import GroupStats
from pyda.rbase.levels import sort_levels

# A mean this many standard deviations from 0 is rounded by enough to show when blocks are added.
_FAR_FROM_ZERO = 1e3
# A pass keeps each class's scatter apart up to this many numbers, since QDA may want it.
MOST_KEPT = 1 << 21


def merged_order(labels: Iterable[Any], orders: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """`labels` in the order that some blocks declare for them, or else sorted."""
    labels = set(labels)
    complete = next((order for order in orders if labels.issubset(order)), None)
    if complete is None and any(list(order) != sort_levels(order) for order in orders):
        complete = tuple(dict.fromkeys(label for order in orders for label in order))
        # astype("category") sorts each block's text by code point, as it would the whole column.
        if all(list(order) == sorted(order, key=str) for order in orders):
            complete = tuple(sorted(complete, key=str))
    if complete is None or not labels.issubset(complete):
        return tuple(sort_levels(labels))
    return tuple(label for label in complete if label in labels)


@dataclass(frozen=True, eq=False)
class Levels:
    """The labels that were `seen`, and the distinct `orders` of the categories that held them."""

    seen: frozenset[Any] = frozenset()
    orders: tuple[tuple[Any, ...], ...] = ()

    def __add__(self, other: Self) -> Self:
        # One missing value turns a block's integers into floats, and so it would the whole column.
        floats = frozenset(label for label in other.seen if isinstance(label, float))
        orders = tuple(dict.fromkeys(self.orders + other.orders))
        return type(self)(floats | self.seen | other.seen, orders)

    def in_order(self) -> tuple[Any, ...]:
        labels = merged_order(self.seen, self.orders)
        if {int, float} == set(map(type, self.seen)):
            return tuple(map(float, labels))
        return labels


def spread_over(
    stats: GroupStats, own: Sequence[Any], classes: Sequence[Any], per_class: bool
) -> GroupStats:
    """The statistics of the classes `own` as those of `classes`, where the others are empty."""
    stats = stats if per_class else stats.pooled()
    if tuple(own) == tuple(classes):
        return stats
    scatter = placed(stats.scatter, own, classes) if per_class else stats.scatter
    return GroupStats(
        placed(stats.counts, own, classes), placed(stats.means, own, classes), scatter
    )


def placed(values: Floats, own: Sequence[Any], classes: Sequence[Any]) -> Floats:
    places = {label: place for place, label in enumerate(own)}
    padded = np.concatenate([values, np.zeros((1, *values.shape[1:]))])
    return padded[[places.get(label, -1) for label in classes]]


@dataclass(frozen=True, eq=False)
class Sums:
    """Group statistics that add by label. Their means count from `origins`, to keep every digit.

    Scatter is pooled once that of each class would be more than `most` numbers. If the
    `columns` have keys, they add by those, and one that a block lacks is 0 there.
    """

    labels: tuple[Any, ...]
    origins: Floats
    relative: GroupStats
    most: float
    columns: tuple[Hashable, ...] = ()

    @classmethod
    def of(
        cls, x: Matrix, codes: Codes, labels: Sequence[Any], weights: Floats | None, most: float
    ) -> Self:
        per_class = len(labels) * x.shape[1] ** 2 <= most
        stats = accumulate(x, codes, len(labels), per_class, weights, blocks=1)
        rests = np.zeros(stats.means.shape)
        with np.errstate(all="ignore"):
            spreads = np.sqrt(stats.scatter.diagonal(axis1=1, axis2=2).sum(axis=0) / stats.total)
            for j in np.flatnonzero(np.abs(stats.means).max(axis=0) > _FAR_FROM_ZERO * spreads):
                column = x.arrays[j] if isinstance(x, Columns) else x[:, j]
                errors = (column - stats.means[codes, j]) * (1 if weights is None else weights)
                sums = np.bincount(codes, errors, len(labels))
                np.divide(sums, stats.counts, out=rests[:, j], where=stats.counts > 0)
        return cls(tuple(labels), stats.means, GroupStats(stats.counts, rests, stats.scatter), most)

    def _keeps_apart(self, classes: int) -> bool:
        return classes * self.origins.shape[1] ** 2 <= self.most

    def _over(self, columns: tuple[Hashable, ...]) -> Self:
        def widened(values: Floats) -> Floats:
            return placed(values.T, self.columns, columns).T

        stats = self.relative
        if len(self.labels) * len(columns) ** 2 > self.most:
            stats = stats.pooled()
        scatter = widened(widened(stats.scatter).swapaxes(1, 2))
        relative = GroupStats(stats.counts, widened(stats.means), scatter)
        return replace(self, origins=widened(self.origins), relative=relative, columns=columns)

    def __add__(self, other: Self) -> Self:
        if self.columns != other.columns:
            columns = tuple(dict.fromkeys(self.columns + other.columns))
            return self._over(columns) + other._over(columns)
        labels = tuple(dict.fromkeys(self.labels + other.labels))
        per_class = self._keeps_apart(len(labels))
        ours, theirs = (spread_over(s.relative, s.labels, labels, per_class) for s in (self, other))
        here, there = (placed(each.origins, each.labels, labels) for each in (self, other))
        origins = np.where(ours.counts[:, None] > 0, here, there)
        with np.errstate(all="ignore"):
            means = np.where(theirs.counts[:, None] > 0, there - origins + theirs.means, 0)
            relative = ours + GroupStats(theirs.counts, means, theirs.scatter)
        return replace(self, labels=labels, origins=origins, relative=relative)

    def stats(self, classes: Sequence[Any]) -> GroupStats:
        found = self.relative
        whole = GroupStats(found.counts, self.origins + found.means, found.scatter)
        return spread_over(whole, self.labels, classes, self._keeps_apart(len(self.labels)))
