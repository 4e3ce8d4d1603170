"""The two steps of EM for rows whose class is unknown."""

import functools
from collections.abc import Iterator

import numpy as np

from pyda.core.distances import BlockMap, block_rows
from pyda.core.matrix import Floats
from pyda.core.stats import GroupStats
from pyda.core.whitening import reciprocal
from pyda.parallel import over_blocks


def soft_stats(block: Floats, shares: Floats, per_class: bool) -> GroupStats:
    """The statistics of rows (b, p) that belong to the classes in `shares` (K, b)."""
    # Going by way of one row leaves a constant column at 0.
    rows, counts = np.ascontiguousarray(block.T) - block[0, :, None], shares.sum(axis=1)
    means = shares @ rows.T * reciprocal(counts)[:, None]
    if per_class:
        scatter = np.empty((len(counts), len(rows), len(rows)))
        for mean, roots, out in zip(means, np.sqrt(shares), scatter, strict=True):
            errors = rows - mean[:, None]
            errors *= roots
            np.matmul(errors, errors.T, out=out)
    else:
        # A row's scatter is that about its expected mean, plus the doubt about which mean it has.
        rows -= means.T @ shares
        first, second = np.nonzero(np.tri(len(counts), k=-1))
        gaps = (means[first] - means[second]) * np.sqrt(shares @ shares.T)[first, second, None]
        scatter = (rows @ rows.T + gaps.T @ gaps)[None]
    return GroupStats(counts, (means + block[0]) * (counts > 0)[:, None], scatter)


def expected_stats(
    x: Floats, rule: BlockMap | None, classes: int, per_class: bool
) -> tuple[GroupStats, float]:
    """The rows' statistics by their posteriors, and their log-likelihood.

    `rule` gives log(prior x density). Without one, each row is shared equally.
    """
    width = x.shape[1] + (rule.width if rule else classes)

    def part(block: Floats) -> tuple[GroupStats, float]:
        shares = np.zeros((classes, len(block)))
        if rule:
            rule(block, shares)
        largest = shares.max(axis=0)
        shares -= largest
        sums = np.exp(shares, out=shares).sum(axis=0)
        shares /= sums
        return soft_stats(block, shares, per_class), float(largest.sum() + np.log(sums).sum())

    def add(a: tuple[GroupStats, float], b: tuple[GroupStats, float]) -> tuple[GroupStats, float]:
        return a[0] + b[0], a[1] + b[1]

    def work(blocks: Iterator[slice]) -> tuple[GroupStats, float]:
        return functools.reduce(add, (part(x[rows]) for rows in blocks))

    return functools.reduce(add, over_blocks(work, len(x), block_rows(width), len(x) * width))


def labelled_likelihood(stats: GroupStats, rule: BlockMap, whiteners: Floats) -> float:
    """The log-likelihood of labelled rows under a Gaussian `rule` with these `whiteners`."""
    at_means = np.empty((rule.size, rule.size))
    rule(stats.means, at_means)
    spread = (stats.scatter @ whiteners * whiteners).sum()
    return float(stats.counts @ at_means.diagonal() - spread / 2)
