"""R's set.seed, runif, rnorm and sample, MASS's mvrnorm and caret's createDataPartition."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pyda.errors import PydaError, checks_keywords, counted, listing, warn
from pyda.limits import require_memory
from pyda.rbase.arguments import as_floats, as_named_vector, as_pandas, checked_flag
from pyda.rbase.levels import factorize, is_factor, sort_levels
from pyda.rbase.stream import RandomStream, current_stream

__all__ = [
    "RandomStream",
    "create_data_partition",
    "current_stream",
    "mvrnorm",
    "rnorm",
    "runif",
    "sample",
    "set_seed",
]

_LARGEST_COUNT = 4.5e15
_FEW_DRAWS = 10**6


def _count(name: str, value: Any, least: int = 0) -> int:
    """A count. R drops the fraction, and scripts rely on it: `sample(n, 0.7 * n)`."""
    if isinstance(value, bool) or not (
        isinstance(value, int | Real) and least <= float(value) <= _LARGEST_COUNT
    ):
        raise PydaError(
            f"invalid '{name}' argument: expected a number from {least} to 4.5e15, "
            f"not {value!r:.40}."
        )
    return int(float(value))


def _require_room(draws: int, copies: int) -> None:
    if draws > _FEW_DRAWS:
        require_memory(8 * copies * draws, f"a vector of {draws:,} draws", "Draw fewer at a time.")


def _numbers(name: str, values: Any) -> NDArray[np.float64]:
    array = as_floats(values, name)
    if not array.size:
        raise PydaError(f"invalid '{name}' argument: it is empty.")
    if not np.isfinite(array).all():
        position = int(np.argmin(np.isfinite(array)))
        where = f" at position {position}" if array.ndim else ""
        raise PydaError(f"invalid '{name}' argument: it is missing or infinite{where}.")
    return array


def _recycled(name: str, values: Any, n: int) -> Any:
    """One number, or `values` repeated to length `n`."""
    if isinstance(values, int | float) and math.isfinite(values):
        return float(values)
    array = _numbers(name, values).ravel(order="F")
    return array[0] if len(array) == 1 else np.tile(array, -(-n // len(array)))[:n]


def _length(n: Any) -> int:
    """As in R, a vector stands for its length."""
    if not isinstance(n, int | Real | str):
        values = np.asarray(n, dtype=object if isinstance(n, Sequence) else None)
        n = values.item() if values.size == 1 else values.size
    n = _count("n", n)
    _require_room(n, 1)
    return n


def _located(draw: Any, n: int, origin: Any, spread: Any, if_negative: str) -> NDArray[np.float64]:
    """origin + spread * draws. R spends no draw where the spread is zero."""
    least = spread if isinstance(spread, float) else spread.min(initial=1)
    if least < 0:
        raise PydaError(if_negative)
    if least > 0:
        values = draw(n)
    else:
        values, varies = np.zeros(n), np.broadcast_to(spread > 0, n)
        values[varies] = draw(np.count_nonzero(varies))
    values *= spread
    values += origin
    return values


@checks_keywords
def set_seed(seed: int | None, sample_kind: str | None = None) -> None:
    """Seed the stream as R's `set.seed` does. NumPy's own generators are left alone.

    Parameters
    ----------
    seed : int or None
        None starts from an unpredictable state.
    sample_kind : {"Rejection", "Rounding"}, optional
        "Rounding" gives the `sample` of R before 3.6. It holds until another kind is named.
    """
    current_stream().seed(seed, sample_kind)


@checks_keywords
def runif(n: int, min: ArrayLike = 0, max: ArrayLike = 1) -> NDArray[np.float64]:
    """`n` uniform draws, equal to R's. Vectors `min` and `max` are recycled."""
    n = _length(n)
    low, high = _recycled("min", min, n), _recycled("max", max, n)
    return _located(current_stream().uniform, n, low, high - low, "'min' must not exceed 'max'.")


@checks_keywords
def rnorm(n: int, mean: ArrayLike = 0, sd: ArrayLike = 1) -> NDArray[np.float64]:
    """`n` normal draws, equal to R's. Vectors `mean` and `sd` are recycled."""
    n = _length(n)
    mean, sd = _recycled("mean", mean, n), _recycled("sd", sd, n)
    return _located(current_stream().normal, n, mean, sd, "'sd' must not be negative.")


def _probabilities(prob: ArrayLike, n: int, needed: int) -> NDArray[np.float64]:
    weights = _numbers("prob", prob).ravel(order="F")
    if len(weights) != n:
        raise PydaError(
            f"incorrect number of probabilities: {weights.size:,} for {counted(n, 'item')}."
        )
    if weights.min() < 0:
        raise PydaError(f"negative probability at position {weights.argmin()} of 'prob'.")
    # A running sum rounds as R's does, and the last digit can decide an item's alias.
    weights = weights / (np.cumsum(weights)[-1] or 1)
    if (positive := np.count_nonzero(weights)) < needed:
        raise PydaError(f"too few positive probabilities: {positive:,} where {needed:,} must be.")
    return weights


@checks_keywords
def sample(
    x: Any, size: float | None = None, replace: bool = False, prob: ArrayLike | None = None
) -> Any:
    """Draw the items that R's `sample` draws.

    Parameters
    ----------
    x : int or sequence
        A number stands for the positions 0 to x - 1. An array or frame is sampled by rows.
    size : int, optional
        How many to draw; all of them by default. A fraction is dropped, as in R.
    replace : bool
    prob : sequence of float, optional
        A weight for each item, in order.

    Returns
    -------
    An array of positions or items. A frame or Series keeps its type and labels.
    """
    is_count = isinstance(x, int | Real)
    if isinstance(x, str | bytes) or not (is_count or isinstance(x, Sequence) or np.ndim(x)):
        raise PydaError(f"invalid first argument: give a count or a sequence, not {x!r:.40}.")
    n = _count("x", x) if is_count else len(x)
    size = n if size is None else _count("size", size)
    replace = checked_flag("replace", replace)
    if size and not n:
        raise PydaError("invalid first argument: there is nothing to sample from.")
    if size > n and not replace:
        raise PydaError(
            "cannot take a sample larger than the population when 'replace = FALSE': "
            f"{size:,} of {n:,}. Take fewer, or pass replace=True."
        )
    _require_room(size, 2 if replace else 6)
    weights = None if prob is None else _probabilities(prob, n, 1 if replace else size)
    positions = current_stream().sample(n, size, replace, weights)
    if is_count:
        return positions
    if isinstance(x, range):
        return x.start + x.step * positions
    if isinstance(x, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        return x.take(positions)
    if hasattr(x, "to_pandas"):  # Arrow or polars
        return x.take(positions) if hasattr(x, "take") else x[positions]
    if isinstance(x, Sequence) and not all(issubclass(kind, Real) for kind in set(map(type, x))):
        # As objects, or NumPy would make text of mixed items.
        return np.fromiter(x, object, n)[positions]
    return np.asanyarray(x)[positions]


@checks_keywords
def mvrnorm(
    n: int = 1, mu: Any = None, Sigma: Any = None, tol: float = 1e-6, empirical: bool = False
) -> Any:
    """Multivariate normal rows, as MASS's `mvrnorm` draws them.

    Parameters
    ----------
    n : int
    mu, Sigma : array-like
        The mean and the covariance matrix.
    tol : float
        How far below zero an eigenvalue may be, relative to the largest.
    empirical : bool
        Make `mu` and `Sigma` the exact mean and covariance of the rows.

    Returns
    -------
    An n x p array, or a vector when n is 1; a DataFrame or Series if `mu` or `Sigma` has names.
    """
    from scipy.linalg import eigh

    if mu is None or Sigma is None:
        raise PydaError("mvrnorm() needs both the mean 'mu' and the covariance matrix 'Sigma'.")
    mu, Sigma = as_named_vector(mu), as_pandas(Sigma)
    empirical = checked_flag("empirical", empirical)
    names = mu.index if isinstance(mu, pd.Series) else getattr(Sigma, "columns", None)
    if names is not None and isinstance(Sigma, pd.DataFrame) and set(names) == set(Sigma.columns):
        Sigma = Sigma.set_axis(Sigma.columns).loc[names, names] if names.is_unique else Sigma
    n, mean = _count("n", n), _numbers("mu", mu).ravel()
    covariance, p = np.atleast_2d(_numbers("Sigma", Sigma)), len(mean)
    if covariance.shape != (p, p):
        raise PydaError(
            f"incompatible arguments: 'mu' has {counted(p, 'value')}, so 'Sigma' must be "
            f"{p} x {p}, not of shape {covariance.shape}."
        )
    if np.abs(covariance - covariance.T).max() > 1e-6 * np.abs(covariance).max():
        raise PydaError("'Sigma' is not symmetric, so it is no covariance matrix.")
    # R's LAPACK routine, because the draws depend on the signs of the eigenvectors.
    variances, axes = eigh(covariance, driver="evr")
    if variances[0] < -_numbers("tol", tol).max() * abs(variances[-1]):
        raise PydaError(f"'Sigma' is not positive definite: an eigenvalue is {variances[0]:.3g}.")
    if empirical and n <= p:
        raise PydaError(f"empirical=True needs more rows than columns: n is {n} and p is {p}.")
    _require_room(n * p, 3)
    draws = current_stream().normal(n * p).reshape(p, n).T
    if empirical:
        draws = np.linalg.svd(draws - draws.mean(axis=0), full_matrices=False).U * math.sqrt(n - 1)
    rows = draws @ (axes * np.sqrt(variances.clip(0)))[:, ::-1].T + mean
    if names is None:
        return rows[0] if n == 1 else rows
    return pd.Series(rows[0], names) if n == 1 else pd.DataFrame(rows, columns=names)


def _strata(y: Any, groups: int) -> list[NDArray[np.int64]]:
    """The rows of each class or, for numbers, of each span between quantiles."""
    codes, levels = factorize(y)
    if len(codes) < 2:
        raise PydaError("y must have at least 2 data points.")
    if (codes < 0).any():
        raise PydaError(
            f"y is missing at position {listing(np.flatnonzero(codes < 0))}. Drop those rows first."
        )
    has_levels = is_factor(y)
    is_numeric = not has_levels and np.asarray(levels).dtype.kind in "iuf"
    if is_numeric:
        values = _numbers("y", np.asarray(levels)[codes])
        breaks = np.unique(np.quantile(values, np.linspace(0, 1, min(groups, len(values)))))
        codes = np.searchsorted(breaks[1:-1], values).astype(codes.dtype)
    counts = np.bincount(codes)
    if not is_numeric and (single := [levels[k] for k in np.flatnonzero(counts == 1)]):
        warn(f"Some classes have a single record ({listing(single)}): it is always selected.")
    strata = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    if has_levels and np.count_nonzero(counts) < len(levels):
        # In dropping an unused level caret also sorts the others, as text.
        by_name = {str(level): rows for level, rows in zip(levels, strata, strict=False)}
        strata = [by_name[name] for name in sort_levels(by_name)]
    return [rows for rows in strata if len(rows)]


@checks_keywords
def create_data_partition(
    y: Any, times: int = 1, p: float = 0.5, list: bool = False, groups: int = 5
) -> Any:
    """The training rows that caret's `createDataPartition` picks, as sorted 0-based positions.

    Parameters
    ----------
    y : sequence
        Class labels, sampled class by class. As in caret, numbers are cut at quantiles instead:
        pass numeric class codes as a Categorical.
    times : int
        The number of partitions.
    p : float
        The share of each class to pick, rounded up.
    list : bool
        Return a dict of partitions, named "Resample1" and so on.
    groups : int
        The number of quantiles at which a numeric `y` is cut.

    Returns
    -------
    An array for `.iloc`, with a column for each partition when `times` is above 1.
    """
    if isinstance(times, float) and 0 < times < 1:
        raise PydaError(f"the second argument is 'times'. Did you mean p={times}?")
    times, list = _count("times", times, least=1), checked_flag("list", list)
    if not (isinstance(p, Real) and 0 < float(p) <= 1):
        raise PydaError(f"'p' must be a share above 0 and at most 1, not {p!r:.40}.")
    strata = _strata(y, max(2, _count("groups", groups)))
    _require_room(math.ceil(times * p * sum(map(len, strata))), 2)
    stream, partitions = current_stream(), []
    with stream.lock:
        for _ in range(times):
            picks = [
                rows[stream.sample(len(rows), math.ceil(len(rows) * p))] if len(rows) > 1 else rows
                for rows in strata
            ]
            partitions.append(np.sort(np.concatenate(picks)))
    if list:
        width = len(str(times))
        return {f"Resample{k:0{width}}": rows for k, rows in enumerate(partitions, 1)}
    return partitions[0] if times == 1 else np.column_stack(partitions)
