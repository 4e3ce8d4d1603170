"""Unpenalised logistic regression by Newton's method, with the first class as the baseline."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from pyda.core.logit import Likelihood, block_rows, null_model, row_shares, standardise
from pyda.core.matrix import Codes, Floats, Matrix
from pyda.core.separation import Separation, find_separation, proves_overlap
from pyda.core.whitening import WORST_TRUSTED_CONDITION, first_dependency, invert_upper
from pyda.parallel import SMALLEST_THREADED, over_blocks, single_threaded_blas

# glm's start, stopping rule and limit: its standard errors are those of the last step's weights.
_SETTLED = 1e-8
_USUAL_STEPS = 25
_MOST_STEPS = 200
# Along a direction whose curvature has all but vanished, a step can be 1e150 long.
_MOST_HALVINGS = 600
_SHORT_STEP = 1e-3
# A standardised column with less than this much that is new is a combination of earlier ones.
_ALIASED = 1e-10

_Derivatives = tuple[float, Floats, Floats]


@dataclass(frozen=True)
class Estimates:
    """The maximum, or with a `separation` the point at which the search for one was given up."""

    coefficients: Floats  # (classes - 1) x (1 + columns); zero for an aliased column
    kept: np.ndarray  # the terms that are not aliased
    covariance: Floats  # of their coefficients, one equation after another
    deviance: float
    null_deviance: float
    steps: int
    converged: bool
    separation: Separation | None  # its direction is by standardised column, intercept first


def _independent(terms: Floats, gram: Floats) -> tuple[np.ndarray, Floats | None]:
    """The terms that earlier ones do not explain and, if they nearly do, a whitener of those."""
    kept, values = np.arange(len(terms)), np.linalg.eigvalsh(gram)
    if values[0] * WORST_TRUSTED_CONDITION > values[-1]:
        return kept, None
    kept = kept[gram.diagonal() > 0]
    root = np.linalg.qr(terms[kept].T, mode="r") / np.sqrt(terms.shape[1])
    while dependency := first_dependency(root, _ALIASED):
        kept = np.delete(kept, dependency[0])
        root = np.linalg.qr(np.delete(root, dependency[0], axis=1), mode="r")
    return kept, invert_upper(root).T


def _derivatives(
    terms: Floats, likelihood: Likelihood, at: Floats, scores: Floats | None = None
) -> _Derivatives:
    """The loss, gradient and Hessian `at` coefficients.

    With `scores`, the quadratic is taken about those, and the gradient is its slope at 0.
    """
    rows, size = terms.shape[1], block_rows(at.size)
    if rows > size:

        def of_block(block: slice) -> _Derivatives:
            some = None if scores is None else scores[:, block]
            return _derivatives(terms[:, block], likelihood.part(block), at, some)

        def work(blocks: Iterator[slice]) -> _Derivatives:
            return reduce(_add, map(of_block, blocks))

        return reduce(_add, over_blocks(work, rows, size, rows * at.size))
    loss, fitted = likelihood.evaluate(at @ terms if scores is None else scores)
    residuals = likelihood.residuals(fitted)
    if scores is not None:
        residuals -= fitted * (1 - fitted) * likelihood.shares * scores
    return loss, (residuals @ terms.T).ravel(), likelihood.hessian([terms] * len(at), fitted)


def _add(a: _Derivatives, b: _Derivatives) -> _Derivatives:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def _inverse(hessian: Floats) -> Floats:
    """The inverse, with curvature that rounding has swallowed raised to the size of rounding."""
    with suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(hessian)
        if inverse.diagonal().min() > 0:
            return inverse
    values, vectors = np.linalg.eigh(hessian)
    return vectors / np.maximum(values, max(1e-15 * values[-1], 1e-150)) @ vectors.T


class _Summit(NamedTuple):
    at: Floats
    loss: float
    inverse_hessian: Floats
    steps: int
    converged: bool
    separation: Separation | None


def _climb(
    terms: Floats,
    likelihood: Likelihood,
    codes: Codes,
    at: Floats,
    first: _Derivatives,
    total: float,
) -> _Summit:
    """Newton steps from `at`, until the maximum is reached or shown not to exist."""
    (loss, gradient, hessian), is_binomial = first, len(at) == 1
    separation, converged, overlaps = None, False, False

    def is_settled(gain: float) -> bool:
        return abs(gain) < _SETTLED * (loss + 0.05 / total)

    for steps in range(1, _MOST_STEPS + 1):
        inverse = _inverse(hessian)
        step = -inverse.dot(gradient).reshape(at.shape)
        # Two classes need no Hessian after the last step, whose gain the quadratic foretells.
        gain = -float(np.vdot(gradient, step)) / 2
        if is_binomial and steps > 1 and is_settled(gain) and proves_overlap(terms, step):
            return _Summit(at + step, loss - gain, inverse, steps, True, None)
        before = loss
        for halvings in range(_MOST_HALVINGS):
            trial = at + step * 0.5**halvings
            loss, gradient, hessian = _derivatives(terms, likelihood, trial)
            # The loss at glm's start belongs to no coefficients, so it cannot be beaten.
            if loss <= before * (1 + 1e-12) + 1e-14 or (is_binomial and steps == 1):
                break
        at, settled = trial, is_settled(before - loss)
        # A far row's score stays too noisy for the proof, so known overlap needs less.
        is_short = overlaps and np.abs(step).max() < _SHORT_STEP * np.abs(at).max()
        if settled and (converged := bool(is_short) or proves_overlap(terms, step)):
            break
        if (settled or steps == _USUAL_STEPS) and not overlaps:
            if separation := find_separation(terms, codes, at, step):
                break
            overlaps = True
    if converged and not is_binomial:
        inverse = _inverse(hessian)
        at = at - inverse.dot(gradient).reshape(at.shape)
    return _Summit(at, loss, inverse, steps, converged, separation)


@np.errstate(all="ignore")
def maximise_likelihood(
    x: Matrix, codes: Codes, classes: int, weights: Floats | None = None
) -> Estimates:
    """`x` is finite with more rows than columns, `weights` are positive, and no class is empty."""
    rows, columns = x.shape
    shares, total = row_shares(rows, weights)
    likelihood = Likelihood.of(codes, classes, shares, baseline=True)
    null_intercepts, null_loss = null_model(codes, shares)

    def start(terms: Floats) -> tuple[Floats, _Derivatives]:
        at, scores = np.zeros((classes - 1, len(terms))), None
        if classes > 2:
            at[:, 0] = null_intercepts[1:] / terms[0, 0]
        else:
            scores = (2.0 * codes[None] - 1) * np.log1p(2.0 if weights is None else 2 * weights)
        return at, _derivatives(terms, likelihood, at, scores)

    # Once woken between two passes, BLAS's threads would spin on the cores that the next needs.
    is_large = rows * (1 + columns) * (classes - 1) >= SMALLEST_THREADED
    with single_threaded_blas() if is_large else nullcontext():
        data = standardise(x, shares)
        at, first = start(terms := data.terms)
        kept, whitener = _independent(terms, first[2][: 1 + columns, : 1 + columns])
        if whitener is not None:
            at, first = start(terms := whitener @ terms[kept])
        summit = _climb(terms, likelihood, codes, at, first, total)

    # Row i is what coefficient i of the summit means: by standardised column, then in the data.
    meaning = np.zeros((len(kept), 1 + columns))
    meaning[:, kept] = np.eye(len(kept)) if whitener is None else whitener
    if separation := summit.separation:
        separation = replace(separation, direction=separation.direction @ meaning)
    data.restore_units(meaning)
    meaning = meaning[:, kept]
    coefficients = np.zeros((classes - 1, 1 + columns))
    coefficients[:, kept] = summit.at @ meaning
    each = np.kron(np.eye(classes - 1), meaning) if classes > 2 else meaning
    return Estimates(
        coefficients,
        kept,
        each.T @ summit.inverse_hessian @ each / total,
        max(2 * total * summit.loss, 0.0),
        2 * total * null_loss,
        summit.steps,
        summit.converged,
        separation,
    )
