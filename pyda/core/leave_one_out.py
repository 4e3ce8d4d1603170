"""Leave-one-out posteriors in closed form: removing a row changes the scatter by rank one.

Where that loses digits or changes the rank, the row is reported for a real refit.
With frequency weights one copy of the row is left out.
"""

from collections.abc import Callable

import numpy as np

from pyda.core.distances import Affine, ClassDistances, block_rows
from pyda.core.matrix import Codes, Floats, Matrix, dense
from pyda.core.rules import Posteriors, empty_posteriors, log_prior, softmax
from pyda.core.whitening import WORST_TRUSTED_CONDITION
from pyda.parallel import each_block


def copies_left_out(weights: Floats | None, rows: slice | int) -> Floats | float:
    return 1.0 if weights is None else np.minimum(weights[rows], 1)


def _posteriors(
    rule: Callable[[slice, Floats], Floats], rows: int, classes: int, width: int, least: float
) -> tuple[Posteriors, np.ndarray]:
    """`rule` writes log posteriors and returns the share of scatter left along each residual."""
    probabilities, codes = empty_posteriors(rows, classes), np.empty(rows, np.int32)
    trusted = np.empty(rows, bool)

    def work(block: slice) -> None:
        retained = rule(block, probabilities[:, block])
        trusted[block] = retained > max(least, 1 / WORST_TRUSTED_CONDITION)
        codes[block] = softmax(probabilities[:, block])

    each_block(work, rows, block_rows(width), rows * width)
    return Posteriors(codes, probabilities.T), np.flatnonzero(~trusted | (codes < 0))


def lda_leave_one_out(
    x: Matrix,
    codes: Codes,
    weights: Floats | None,
    counts: Floats,
    means: Floats,
    whitener: Floats,
    divisor: float,
    prior: Floats,
    least_retained: float,
) -> tuple[Posteriors, np.ndarray]:
    """`whitener` (p, rank) whitens the covariance, which is the pooled scatter over `divisor`."""
    whiten = Affine(whitener, means[0])
    centroids = (means - means[0]) @ whitener
    gaps = np.array([((centroids - centroid) ** 2).sum(axis=1) for centroid in centroids])
    log_priors = log_prior(prior)[:, None]

    def rule(rows: slice, out: Floats) -> Floats:
        own, each = codes[rows].astype(np.intp), np.arange(out.shape[1])
        errors = np.empty((whiten.size, len(own)))
        whiten(dense(x[rows]), errors)
        errors -= centroids.T.take(own, axis=1)
        lengths = np.einsum("jb,jb->b", errors, errors)
        # The residual's product with the gap from each class's mean to its own.
        along = centroids @ errors
        np.subtract(along[own, each], along, out=along)
        copies = copies_left_out(weights, rows)
        stretch = counts[own] / (counts[own] - copies)
        removed = copies * stretch / divisor
        retained = 1 - removed * lengths
        along += lengths
        np.multiply(along, removed / retained, out=out)
        out += 2
        out *= along
        out -= lengths
        out += gaps.take(own, axis=1)
        out[own, each] = stretch**2 * lengths / retained
        out *= (copies - divisor) / (2 * divisor)
        out += log_priors
        return np.where(counts[own] > copies, retained, 0)

    return _posteriors(rule, len(x), len(counts), whiten.width + 2 * len(counts), least_retained)


def qda_leave_one_out(
    x: Matrix,
    codes: Codes,
    weights: Floats | None,
    counts: Floats,
    distances: ClassDistances,
    ldet: Floats,
    divisors: Floats,
    prior: Floats,
) -> tuple[Posteriors, np.ndarray]:
    """Each class's covariance is its scatter over its divisor, with log determinant `ldet`."""
    constants = (log_prior(prior) - ldet / 2)[:, None]

    def rule(rows: slice, out: Floats) -> Floats:
        own, each = codes[rows].astype(np.intp), np.arange(out.shape[1])
        distances(dense(x[rows]), out)
        lengths, copies = out[own, each], copies_left_out(weights, rows)
        stretch = counts[own] / (counts[own] - copies)
        shrink = 1 - copies / divisors[own]
        retained = 1 - copies * stretch * lengths / divisors[own]
        ldet_change = np.log(retained) - x.shape[1] * np.log(shrink)
        out[own, each] = shrink * stretch**2 * lengths / retained + ldet_change
        out *= -0.5
        out += constants
        return retained

    return _posteriors(rule, len(x), len(counts), distances.width, 0)
