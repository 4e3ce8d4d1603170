"""The evidence behind the advice: every test that the data allows, with its effect size."""

import contextlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import fdtri

from pyda.core import normality, shapiro
from pyda.core.accumulate import accumulate
from pyda.core.matrix import Floats
from pyda.core.robust import deterministic_mcd
from pyda.core.robust_ellipsoids import chi_square_quantile
from pyda.core.stats import GroupStats
from pyda.core.whitening import RankDeficiency, whiten_each, whiten_pooled
from pyda.data.groups import group_rows
from pyda.data.sample import Sample
from pyda.diagnostics.homogeneity import BoxM, box_m_from
from pyda.diagnostics.normality import henze_zirkler_lines, mardia_lines, royston_lines
from pyda.diagnostics.outliers import distances_from
from pyda.errors import PydaError

MOST_ROWS, MOST_GROUPS, MOST_COLUMNS = 1000, 30, 50
# The chance that a normal group has any row called far out.
_FALSE_ALARM = 0.001
_FEWEST_FOR_OUTLIERS = 15
# Far rows stand apart if most lie beyond a gap across which the distance doubles.
_GAP = 2
_BLOCK_ROWS = 1 << 16


@dataclass(frozen=True, eq=False)
class Group:
    """What one group's rows show. What could not be measured is None."""

    rows_tested: int
    p_values: dict[str, float]
    least_w: float
    skewness: float  # per variable, beyond chance
    tails: float  # kurtosis over that of normal data
    outliers: float | None = None  # as mv_outliers counts them
    far: float | None = None  # too far out for any row of a normal group
    inflation: float = 1.0  # the most that the far rows multiply a variance by
    apart: np.ndarray | None = None  # the far rows' positions, unless they are a tail
    core: GroupStats | None = None  # without the far rows
    core_tails: float = 1.0


@dataclass(frozen=True, eq=False)
class Screening:
    """`stats` cover the measured columns. `testable` are the classes whose covariance has full
    rank there, and `flat` those that have rows enough for it and yet are singular.
    """

    stats: GroupStats
    testable: list[int]
    flat: list[int]
    groups: dict[int, Group] = field(default_factory=dict)


def discrete_columns(sample: Sample) -> np.ndarray:
    """A mask of dummies and the like, which cannot be normal, judged on an even spread of rows."""
    ordered = np.sort(np.asarray(sample.x[:: -(-len(sample) // MOST_ROWS)]), axis=0)
    values = 1 + np.count_nonzero(ordered[1:] != ordered[:-1], axis=0)
    return values <= (4 if len(sample) >= 30 else 2)


def _whitened(rows: Floats) -> Floats:
    return np.linalg.qr(rows - rows.mean(axis=0)).Q * np.sqrt(len(rows))


def _tails(b2p: float, n: int, p: int) -> float:
    return b2p / (p * (p + 2) * (n - 1) / (n + 1))


def _shape(rows: Floats) -> Group:
    (n, p), z = rows.shape, _whitened(rows)
    b1p, b2p = normality.skewness(z), normality.kurtosis(z)
    w, p_values = shapiro.shapiro_wilk(rows)
    skew, kurtosis = mardia_lines(b1p, b2p, n, p)
    tests = {"Shapiro-Wilk": min(1.0, p * p_values.min()), "HZ": henze_zirkler_lines(z)[0].p_value}
    with contextlib.suppress(PydaError):
        tests["Royston"] = royston_lines(rows)[0].p_value
    tests |= {"skewness": skew.p_value, "kurtosis": kurtosis.p_value}
    by_chance = p * (p + 2) * ((n + 1) * (p + 1) - 6) / ((n + 1) * (n + 3))
    skewness = float(np.sqrt(max(b1p - by_chance, 0) / p))
    return Group(n, tests, float(w.min()), skewness, _tails(b2p, n, p))


def _with_outliers(
    group: Group, sample: Sample, k: int, columns: np.ndarray, rows: Floats, whole: GroupStats
) -> Group:
    """Estimate on the tested `rows`, but look at all: one wild row can spoil a million."""
    estimate = deterministic_mcd(rows)
    p, kept = len(columns), int(estimate.kept.sum())
    # Hotelling's prediction limit, at half the rows' worth since the MCD is not efficient.
    df = max((kept - p) / 2, 1)
    limit = p * (kept + 1) / max(kept - p, 1) * fdtri(p, df, 1 - _FALSE_ALARM / whole.total)
    positions = np.flatnonzero(sample.codes == k)
    weights = np.ones(len(positions)) if sample.weights is None else sample.weights[positions]
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(positions), _BLOCK_ROWS)]

    def read(block: slice) -> Floats:
        x = sample.x[positions[block]]
        return x if p == x.shape[1] else x[:, columns]

    distances = np.concatenate([distances_from(estimate, read(block)) for block in blocks])
    outliers, far = weights @ (distances > chi_square_quantile(0.975, p)), distances > limit
    group = replace(group, outliers=float(outliers), far=float(weights @ far))
    if not group.far:
        return group
    parts = [
        accumulate(read(block), np.zeros(len(near), np.int8), 1, True, near)
        for block in blocks
        for near in [np.where(far[block], 0, weights[block])]
    ]
    core = sum(parts[1:], parts[0])
    whitener = whiten_each(core)[0][0]
    ratios = np.linalg.eigvalsh(whitener.T @ whole.scatter[0] @ whitener)
    inner = _whitened(rows[estimate.distances <= limit])
    outward = np.sort(distances[far].repeat(np.minimum(weights[far], MOST_ROWS).astype(int)))
    steps = np.append(distances[~far & (weights > 0)].max(), outward[: len(outward) // 2 + 1])
    return replace(
        group,
        apart=positions[far] if (steps[1:] > _GAP**2 * steps[:-1]).any() else None,
        inflation=float(ratios[-1] * (core.total - 1) / (whole.total - 1)),
        core=core,
        core_tails=_tails(normality.kurtosis(inner), *inner.shape),
    )


def _is_singular(stats: GroupStats) -> bool:
    try:
        whiten_each(stats)
    except RankDeficiency:
        return True
    return False


def screen(stats: GroupStats, sample: Sample | None, columns: np.ndarray) -> Screening:
    """Examine the classes of `stats` on `columns`, and their rows if `sample` is given."""
    stats, p = stats.of_columns(columns), len(columns)
    large = np.flatnonzero(stats.counts >= p + 1).tolist()
    flat = []
    if large and _is_singular(stats.of_classes(np.array(large))):
        flat = [k for k in large if _is_singular(stats.of_classes(np.array([k])))]
    found = Screening(stats, [k for k in large if k not in flat], flat)
    if sample is None or p > MOST_COLUMNS:
        return found
    for k in sorted(sorted(found.testable, key=lambda k: -stats.counts[k])[:MOST_GROUPS]):
        rows = group_rows(sample, k, MOST_ROWS)[:, columns]
        if len(rows) < max(p + 2, 4) or not np.ptp(rows, axis=0).all():
            continue
        found.groups[k] = group = _shape(rows)
        if len(rows) >= max(3 * p, _FEWEST_FOR_OUTLIERS):
            # Heavily tied values leave the MCD undefined.
            with contextlib.suppress(PydaError, RankDeficiency, np.linalg.LinAlgError):
                whole = stats.of_classes(np.array([k]))
                found.groups[k] = _with_outliers(group, sample, k, columns, rows, whole)
    return found


def compare_covariances(
    found: Screening, classes: tuple[Any, ...], without_far: bool
) -> tuple[BoxM, float] | None:
    """Box's M of the testable classes, and the factor by which their tails inflate it."""
    if len(found.testable) < 2:
        return None
    parts, tails = [], []
    for k in found.testable:
        group = found.groups.get(k)
        core = group.core if group and without_far else None
        parts.append(core or found.stats.of_classes(np.array([k])))
        if group:
            tails.append(group.core_tails if core else group.tails)
    fields = zip(*((part.counts, part.means, part.scatter) for part in parts), strict=True)
    stats = GroupStats(*map(np.concatenate, fields))
    whitening = whiten_pooled(stats, 0)
    if whitening.rank < stats.means.shape[1]:
        return None
    labels = tuple(classes[k] for k in found.testable)
    test = box_m_from(labels, stats.counts, whiten_each(stats)[1], whitening.matrix)
    return test, max(1.0, float(np.mean(tails or 1)))
