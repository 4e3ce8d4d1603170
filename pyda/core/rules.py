"""Classification rules, and the posteriors that they give.

A rule is a BlockMap whose numbers are log(prior x density) for each class, up to a constant.
"""

import functools
from dataclasses import dataclass

import numpy as np

from pyda.core.densities import Density
from pyda.core.distances import Affine, BlockMap, SharedDistances, block_rows
from pyda.core.matrix import Codes, Floats, Matrix, dense
from pyda.limits import require_memory
from pyda.parallel import each_block
from pyda.rbase.levels import code_type

# Log posteriors this close are a tie that rounding broke.
_TIE = 1e-12
# Past this squared distance of a class from the centre, a linear rule loses digits.
FARTHEST_LINEAR = 1e5
_SHRINK, _MOST_SHRINKS = 2.0**-64, 32


def log_prior(prior: Floats) -> Floats:
    return np.log(prior, out=np.full(len(prior), -np.inf), where=prior > 0)


class LinearRule(Affine):
    """Linear log posteriors: coefficients (p, K), an optional center (p) and intercepts (K)."""


class DistanceRule:
    """Log posteriors from each class's squared distance."""

    def __init__(self, distances: BlockMap, density: Density, prior: Floats) -> None:
        self.size, self.width = distances.size, distances.width
        self._distances = distances
        self._constant = (density.constant + log_prior(prior))[:, None]
        self._slope = np.reshape(density.slope, (-1, 1))
        self._power = None if density.power is None else np.reshape(density.power, (-1, 1))

    def __call__(self, block: Floats, out: Floats) -> None:
        self._distances(block, out)
        out *= self._slope
        if self._power is not None:
            np.log1p(out, out=out)
            out *= self._power
        np.subtract(self._constant, out, out=out)


def nearest_rule(
    centroids: Floats,
    density: Density,
    prior: Floats,
    whitener: Floats | None = None,
    origin: Floats | None = None,
) -> BlockMap:
    """The rule for one shared covariance, on whitened rows or on (x - origin) @ whitener.

    The linear form is quicker and holds for any far row, but loses digits to far centroids.
    """
    whitener = np.eye(centroids.shape[1]) if whitener is None else whitener
    lengths = np.vecdot(centroids, centroids)
    if density.power is not None or lengths.max() > FARTHEST_LINEAR:
        return DistanceRule(SharedDistances(Affine(whitener, origin), centroids), density, prior)
    intercepts = density.constant - density.slope * lengths + log_prior(prior)
    return LinearRule(2 * density.slope * whitener @ centroids.T, origin, intercepts)


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Class `codes` (n), `probabilities` (n, K) and perhaps `scores` (n, r).

    A row with a missing or infinite value has code -1 and NaN.
    """

    codes: Codes
    probabilities: Floats
    scores: Floats | None = None


@functools.lru_cache(64)
def _countdown(classes: int) -> Codes:
    """K, K-1, ... 1 as a column, in the least type that holds a class's code."""
    return np.arange(classes, 0, -1, dtype=code_type(classes))[:, None]


def likeliest(log_posteriors: Floats) -> Codes:
    """The likeliest class in (K, b), first on a tie, or -1. Shifts each largest to 0 in place."""
    countdown = _countdown(len(log_posteriors))
    log_posteriors -= np.maximum.reduce(log_posteriors)
    # argmax is slow across rows. The largest of K, K-1, ... among the winners marks the first.
    marks = np.maximum.reduce((log_posteriors > -_TIE) * countdown)
    codes = countdown[0] - marks
    if np.count_nonzero(marks) < len(marks):
        codes[marks == 0] = -1
    return codes


def softmax(log_posteriors: Floats) -> Codes:
    """Turn (K, b) into probabilities in place, and return the likeliest class."""
    codes = likeliest(log_posteriors)
    if len(log_posteriors) == 2:  # One of the two is now 0, which saves half the exponentials.
        np.maximum(log_posteriors == 0, np.exp(np.add(*log_posteriors)), out=log_posteriors)
    else:
        np.exp(log_posteriors, out=log_posteriors)
    log_posteriors /= np.add.reduce(log_posteriors)
    return codes


def classify(rule: BlockMap, x: Matrix, via: BlockMap | None = None) -> Posteriors:
    """Apply `rule` to the rows, or to their scores `via(x)`, which are then returned too."""
    result = _classify_once(rule, x, via)
    if np.count_nonzero(result.codes < 0):
        lost = np.flatnonzero(result.codes < 0)
        rows = dense(x[lost])
        finite = np.isfinite(rows).all(axis=1)
        if result.scores is not None:
            result.scores[lost[~finite]] = np.nan
        lost, rows = lost[finite], rows[finite]
        # A row far enough out to overflow keeps its posterior when drawn in along its direction.
        for _ in range(_MOST_SHRINKS if len(lost) else 0):
            rows = rows * _SHRINK
            nearer = _classify_once(rule, rows, via)
            result.codes[lost], result.probabilities[lost] = nearer.codes, nearer.probabilities
            lost, rows = lost[nearer.codes < 0], rows[nearer.codes < 0]
    return result


def empty_posteriors(rows: int, classes: int) -> Floats:
    """Room for posteriors, class by row."""
    what = f"the posteriors of {rows:,} rows in {classes:,} classes"
    require_memory(8 * rows * classes, what, "Predict fewer rows at a time.")
    return np.empty((classes, rows))


def _classify_once(rule: BlockMap, x: Matrix, via: BlockMap | None) -> Posteriors:
    codes = np.empty(len(x), _countdown(rule.size).dtype)
    probabilities = empty_posteriors(len(x), rule.size)
    scores = np.empty((via.size if via else 0, len(x)))
    width = rule.width + (via.width - via.size if via else 0)

    def work(rows: slice) -> None:
        block, out = dense(x[rows]), probabilities[:, rows]
        if via:
            via(block, between := scores[:, rows])
            block = between.T
        rule(block, out)
        codes[rows] = softmax(out)

    each_block(work, len(x), block_rows(width), len(x) * width)
    return Posteriors(codes, probabilities.T, scores.T if via else None)
