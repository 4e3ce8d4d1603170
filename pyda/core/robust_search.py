"""MASS's search for the minimum volume ellipsoid or covariance determinant, over small subsets."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyda.core.matrix import Floats
from pyda.core.robust_ellipsoids import (
    TIE,
    Naming,
    chi_square_quantile,
    fit_ellipsoids,
    positions,
    quartiles,
    require_rank,
    require_rows,
    require_spread,
    smallest,
    squared_distances,
    with_ones,
)
from pyda.errors import PydaError, warn
from pyda.parallel import each_block
from pyda.progress import progress
from pyda.rbase.stream import RandomStream

_NUMBERS_PER_BATCH = 1 << 18
_NUMBERS_PER_ROUND = 1 << 29
_MCD_STEPS = 4


class SearchResult(NamedTuple):
    center: Floats  # p
    covariance: Floats  # p x p
    criterion: float
    best: np.ndarray  # positions of the rows inside the winning ellipsoid
    singular: int  # how many subsets were
    trials: int
    kept: np.ndarray  # n: whether the row counts towards the estimate


def _drawn_subsets(n: int, size: int, count: int, stream: RandomStream) -> np.ndarray:
    """Each from a fresh pool of the rows, whose last row moves into the slot just emptied."""
    uniforms = stream.uniform(count * size).reshape(count, size)
    slots = (uniforms * np.arange(n, n - size, -1)).astype(np.intp).T.copy()
    for step in reversed(range(size - 1)):
        later = slots[step + 1 :]
        later[later == slots[step]] = n - 1 - step
    return slots.T


def _rounds(n: int, size: int, trials: int, stream: RandomStream | None) -> Iterator[np.ndarray]:
    """The subsets, as many at a time as take about a second."""
    step = int(np.clip(_NUMBERS_PER_ROUND // (n * size), 16, 1 << 16))
    every = itertools.chain.from_iterable(itertools.combinations(range(n), size))
    for start in progress(range(0, trials, step), "robust covariance"):
        if stream is None:
            yield np.fromiter(itertools.islice(every, step * size), np.intp).reshape(-1, size)
        else:
            yield _drawn_subsets(n, size, min(step, trials - start), stream)


def _first_within(distances: Floats, limits: Floats, h: int) -> np.ndarray:
    """For each row of `distances`, the first `h` positions within its limit."""
    within = distances <= limits[:, None] * (1 + TIE)
    if np.count_nonzero(within) > h * len(within):
        within &= np.cumsum(within, axis=1) <= h
    return positions(within)


def _refine(
    z: Floats, columns: Floats, h: int, log_dets: Floats, distances: Floats, limits: Floats
) -> None:
    """MASS's concentration steps, in place. As there, the last limit is not brought up to date."""
    active = np.flatnonzero(np.isfinite(log_dets))
    for step in range(_MCD_STEPS):
        if not len(active):
            break
        current = distances[active]
        if step:
            limits[active] = smallest(current, h)
        fits = fit_ellipsoids(z, _first_within(current, limits[active], h))
        active, fits = active[~fits.singular], fits.select(~fits.singular)
        distances[active] = squared_distances(columns, fits)
        gains = (fits.log_dets < 0.999 * log_dets[active]) | (step == 0)
        active = active[gains]
        log_dets[active] = fits.log_dets[gains]


def _trials(
    z: Floats, columns: Floats, subsets: np.ndarray, method: str, h: int
) -> tuple[Floats, Floats, Floats]:
    """For each subset its criterion (infinite if singular), the distances, and their limit."""
    fits = fit_ellipsoids(z, subsets)
    distances = squared_distances(columns, fits)
    criteria, limits = np.where(fits.singular, np.inf, fits.log_dets), smallest(distances, h)
    if method == "mcd":
        _refine(z, columns, h, criteria, distances, limits)
    else:
        criteria += z.shape[1] * np.log(np.maximum(limits, 1e-300))
    return criteria, distances, limits


def _criteria(z: Floats, columns: Floats, subsets: np.ndarray, method: str, h: int) -> Floats:
    n, p = z.shape
    criteria = np.empty(len(subsets))

    def work(batch: slice) -> None:
        criteria[batch] = _trials(z, columns, subsets[batch], method, h)[0]

    numbers = n * p // 2 + n if method == "mcd" else n + 4 * p * p
    each_block(work, len(subsets), max(1, _NUMBERS_PER_BATCH // numbers), len(subsets) * n * p)
    return criteria


def _reweighted(z: Floats, columns: Floats, best: np.ndarray, h: int) -> np.ndarray:
    """The rows within the 97.5% ellipsoid of `best`, once it is scaled to normal data."""
    n, p = z.shape
    distances = squared_distances(columns, fit_ellipsoids(z, best[None]))[0]
    scale = np.quantile(distances, h / n) / chi_square_quantile(h / n, p)
    return distances < scale * chi_square_quantile(0.975, p)


def _plan(n: int, p: int, nsamp: int | str) -> tuple[int, bool]:
    """How many subsets to try, and whether that is all of them."""
    possible = math.comb(n, p + 1)
    if isinstance(nsamp, int) and nsamp > possible:
        warn(f"only {possible:,} sets, so all sets will be tried.")
    elif nsamp == "sample" or (nsamp == "best" and possible >= 5000):
        return min(500 * (p + 1), 3000), False
    elif isinstance(nsamp, int):
        return nsamp, False
    if possible >= 2**31:
        raise PydaError(
            f"too many combinations: there are over 2^31 subsets of {p + 1} of the {n:,} rows. "
            "Use nsamp='best', or a number."
        )
    return possible, True


def search(
    x: Floats,
    method: str,
    stream: RandomStream,
    naming: Naming,
    h: int | None = None,
    nsamp: int | str = "best",
) -> SearchResult:
    """The estimate from the best ellipsoid around `h` rows that subsets of p + 1 rows lead to."""
    require_rows(x, naming)
    n, p = x.shape
    h = h or (n + p + 1) // 2
    trials, is_exhaustive = _plan(n, p, nsamp)
    low, middle, high = quartiles(x)
    units = high - low
    require_spread(units, naming)
    z = np.ascontiguousarray(x / units)
    # MASS does not centre. Doing so changes the rounding, so it is kept for when it saves digits.
    z = z if np.abs(middle / units).max() < 1e3 else np.ascontiguousarray((x - middle) / units)
    columns = with_ones(z)
    lowest, best, singular = np.inf, None, 0
    for subsets in _rounds(n, p + 1, trials, None if is_exhaustive else stream):
        criteria = _criteria(z, columns, subsets, method, h)
        singular += int(np.isinf(criteria).sum())
        first = np.argmax(criteria <= criteria.min() + TIE)
        if criteria[first] < lowest - TIE:
            lowest = criteria[first]
            _, distances, limits = _trials(z, columns, subsets[[first]], method, h)
            best = np.flatnonzero(distances <= limits * (1 + TIE))
    if best is None or not len(best):
        require_rank(z, z, naming)
        raise PydaError(
            f"'x' is probably collinear{naming.where}: none of {trials:,} subsets of the rows gave "
            "an ellipsoid. Drop dummy or heavily tied variables, or raise 'nsamp'."
        )
    require_rank(z, z[best], naming)
    kept = _reweighted(z, columns, best, h)
    require_rank(z, z[kept], naming)
    lowest += 2 * np.log(units).sum() - (p * np.log(h - 1) if method == "mcd" else 0)
    rows = x[kept]
    return SearchResult(
        rows.mean(axis=0),
        np.atleast_2d(np.cov(rows.T)),
        float(lowest),
        best,
        singular,
        trials,
        kept,
    )
