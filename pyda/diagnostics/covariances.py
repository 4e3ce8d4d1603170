"""Whiten the scatter for a test, or say what stands in the test's way."""

import numpy as np

from pyda.core.matrix import Floats
from pyda.core.stats import GroupStats
from pyda.core.whitening import RankDeficiency, Whitening, whiten_each, whiten_pooled
from pyda.data.groups import in_group
from pyda.data.source import Source
from pyda.errors import PydaError, counted, listing


def whiten_groups(source: Source, test: str, spare: int) -> tuple[Floats, Floats]:
    """Each group's whitener and log determinant. The test needs `spare` more rows than columns."""
    names = source.design.columns
    counts = source.class_counts(per_class=True)
    if counts[k := int(counts.argmin())] < len(names) + spare:
        raise PydaError(
            f"too few rows for {test}: with {counted(len(names), 'variable')} it needs "
            f"{len(names) + spare:,}, and has {counts[k]:,.15g}{in_group(source, k)}. "
            "Add rows, or test fewer variables."
        )
    try:
        return whiten_each(source.stats(per_class=True), source.remeasure)
    except RankDeficiency as found:
        involved = listing(names[j] for j in [*found.parents, found.column])
        cause = "are collinear. Drop one of them." if found.parents else "is constant. Drop it."
        where = in_group(source, found.group)
        raise PydaError(f"rank deficiency{where}: {involved} {cause}") from None


def whiten_within(source: Source, stats: GroupStats, tol: float) -> Whitening:
    """Whiten the pooled scatter, or name the columns that make it singular."""
    whitening, names = whiten_pooled(stats, tol, source.remeasure), source.design.columns
    if whitening.rank == len(names):
        return whitening
    if len(whitening.constant):
        cause = f"{listing(names[j] for j in whitening.constant)} must vary within the groups. "
        cause += "Leave out what is constant."
    else:
        involved = np.flatnonzero(np.square(whitening.kept_axes()).sum(axis=1) < 1 - 1e-6)
        cause = f"{listing(names[j] for j in involved)} are collinear. Drop one of them."
    raise PydaError(f"residuals have rank {whitening.rank} < {len(names)}: {cause}")
