"""The elastic-net path of a binomial or multinomial regression, with glmnet's conventions."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from pyda.core.elastic_net_newton import PathSolver
from pyda.core.logit import Likelihood, Standardised, null_model, row_shares, standardise
from pyda.core.matrix import Codes, Floats, Matrix
from pyda.parallel import single_threaded_blas

# A path of its own choosing ends once the share of deviance explained stalls or is nearly all.
_LEAST_LAMBDAS = 5
_LEAST_GAIN = 1e-5
_MOST_EXPLAINED = 0.999
# No finite lambda empties a ridge fit: its path starts where this alpha's would, at the null model.
_LEAST_ALPHA = 1e-3
_INFINITE_LAMBDA = 9.9e35
# Lambdas far apart are bridged by unreported ones, which keeps the working set small.
_WIDE_BRIDGE, _TALL_BRIDGE = 0.6, 0.1
_BRIDGE_END = 1e-6
_NO_SLOPE = 1e-14
# With fewer numbers, waking BLAS's threads costs more than each short product saves.
_LEAST_THREADED = 1 << 21


@dataclass(frozen=True)
class Path:
    """One fit per lambda. A binomial fit has one equation, a multinomial fit one per class."""

    lambdas: Floats  # falling
    coefficients: Floats  # lambdas x equations x (1 + columns), in the data's units
    explained: Floats  # the share of the null deviance
    null_deviance: float
    passes: int
    failed_at: float | None  # the lambda that did not converge, before which the path ends


class NoSlopes(Exception):
    """No column tells the classes apart, so there is no largest lambda to start a path from."""


def interpolate(lambdas: Floats, coefficients: Floats, wanted: Floats) -> Floats:
    """A path's coefficients at other lambdas: linear between its own, and flat beyond its ends."""
    place = np.interp(-wanted, -lambdas, np.arange(len(lambdas)))
    before, share = place.astype(int), (place % 1)[:, None, None]
    return coefficients[before] * (1 - share) + coefficients[np.ceil(place).astype(int)] * share


def _is_finished(explained: list[float]) -> bool:
    if len(explained) < _LEAST_LAMBDAS:
        return False
    return explained[-1] - explained[-2] < _LEAST_GAIN or explained[-1] > _MOST_EXPLAINED


def _row_space(data: Standardised, units: Floats) -> tuple[Floats, Floats, Floats]:
    """A ridge solution lies in the span of the rows: its terms, their basis and their penalty."""
    basis, reduced = np.linalg.qr(data.terms[1:] / units[:, None])
    sizes = reduced.std(axis=1)
    sizes = np.maximum(sizes, 1e-8 * sizes.max() or 1)
    basis *= (data.varies / units)[:, None] / sizes
    return np.vstack([data.terms[0], reduced / sizes[:, None]]), basis, np.append(0.0, 1 / sizes)


def elastic_net_path(
    x: Matrix,
    codes: Codes,
    classes: int,
    weights: Floats | None = None,
    *,
    multinomial: bool,
    alpha: float = 1.0,
    lambdas: Floats | None = None,
    count: int = 100,
    min_ratio: float | None = None,
    standardize: bool = True,
    most_passes: int = 100_000,
) -> Path:
    """Minimise -loglik / N + lambda ((1 - alpha) |b|^2 / 2 + alpha |b|_1) for each lambda.

    `x` is finite, `weights` are positive and every class has a row. Without `lambdas`, which
    must fall, there are up to `count`, from the least that leaves no slope to `min_ratio` of it.
    """
    rows, columns = x.shape
    shares, total = row_shares(rows, weights)
    likelihood = Likelihood.of(codes, classes, shares, baseline=not multinomial)
    data = standardise(x, shares)
    # The solver always sees standardised columns; the data's own units go into the penalty.
    units = np.ones(columns) if standardize else 1 / data.scale
    slopes = likelihood.observed @ data.terms[1:].T
    largest = float((np.abs(slopes) / units).max()) / max(alpha, _LEAST_ALPHA)
    if lambdas is None and np.abs(slopes).max() < _NO_SLOPE:
        raise NoSlopes

    terms, basis, penalty = data.terms, None, np.append(0.0, units)
    if alpha == 0 and columns > rows:
        terms, basis, penalty = _row_space(data, units)
    intercepts, null = null_model(codes, shares)
    lasso, ridge = alpha * penalty, (1 - alpha) * penalty**2
    solver = PathSolver(terms, likelihood, intercepts[-likelihood.equations :], lasso, ridge)

    fits, explained = [], []
    is_own_path = lambdas is None
    if lambdas is None:
        if min_ratio is None:
            min_ratio = 0.01 if rows < columns else 1e-4
        lambdas = largest * min_ratio ** np.linspace(0, 1, count)
        fits.append(solver.coefficients.copy())
        explained.append(0.0)
        if alpha == 0:
            ridge = np.tile(ridge, likelihood.equations) * _INFINITE_LAMBDA
            fits[0][ridge > 0] = -solver.gradient[ridge > 0] / ridge[ridge > 0]
    bridge = _TALL_BRIDGE if rows > 50 * columns else _WIDE_BRIDGE
    rest = lambdas[len(fits) :].tolist()

    def follow() -> float | None:
        """Add the fits at the `rest` of the lambdas, and return the one that failed, if any."""
        reached = largest
        for lambda_ in rest:
            while (reached := reached * bridge) > max(lambda_, largest * _BRIDGE_END):
                solver.solve(reached)
            reached = min(lambda_, largest)
            if not solver.solve(lambda_) or solver.passes > most_passes:
                return lambda_
            fits.append(solver.coefficients)
            explained.append(1 - solver.loss / null)
            if is_own_path and _is_finished(explained):
                break
        return None

    # On small products BLAS's threads cost more than they save.
    is_small = terms.size < _LEAST_THREADED
    with single_threaded_blas() if is_small else nullcontext(), np.errstate(all="ignore"):
        failed_at = follow()

    coefficients: Floats = np.reshape(fits, (len(fits), likelihood.equations, len(terms)))
    if basis is not None:
        coefficients = np.dstack([coefficients[..., :1], coefficients[..., 1:] @ basis.T])
    data.restore_units(coefficients)
    if multinomial:
        # Adding one number to a term in every class changes no probability. With an even number
        # of classes it may not change the lasso's penalty either: glmnet then centres the median.
        if alpha == 1:
            used = np.flatnonzero(coefficients.any(axis=(0, 1)))
            coefficients[..., used] -= np.median(coefficients[..., used], axis=1, keepdims=True)
        coefficients[..., 0] -= coefficients[..., 0].mean(axis=1, keepdims=True)
    return Path(
        lambdas[: len(fits)],
        coefficients,
        np.array(explained),
        2 * total * null,
        solver.passes,
        failed_at,
    )
