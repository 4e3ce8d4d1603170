"""Each row's distance to each class, and the chance that a member would lie farther out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from pyda.core.distances import apply, block_rows
from pyda.core.matrix import Codes, Floats, dense
from pyda.data.source import is_stream, needs_rows
from pyda.models.estimation import class_divisors, pooled_divisor
from pyda.models.labelled import frame, labelled
from pyda.models.lda import LDA
from pyda.models.qda import QDA
from pyda.models.rda import RDA
from pyda.models.reading import estimates
from pyda.models.reading.sections import note, table_section
from pyda.parallel import each_block
from pyda.rbase.display import Printable, Section

_EPSILON = np.finfo(float).eps
# A tail probability costs about as much as this many multiplications.
_TAIL_COST = 16


def _f_tail(ratio: Floats, df1: int, df2: Floats | float) -> Floats:
    """P(F df1 / df2 > ratio). NaN where `df2` is not positive."""
    return fdtrc(df1, df2, ratio * (df2 / df1))


def _why_no_typicality(fit: estimates.Gaussian) -> str | None:
    if isinstance(fit, RDA):
        return "distances by a regularised covariance have no known distribution"
    if fit.method == "t" and fit.origin.text.startswith("MASS::"):
        return "a MASS fit does not hold its 'nu'"
    return estimates.why_too_wide(fit) if isinstance(fit, LDA) else None


def _approximate(fit: LDA | QDA, squared: Floats) -> Floats:
    """Tail probabilities that take the estimates for the truth."""
    p, nu = estimates.dimensions(fit), fit.nu
    if fit.method != "t":
        return chdtrc(p, squared)
    # LDA holds the t distribution's covariance, and QDA its scale matrix.
    return _f_tail(squared / (nu - 2 if isinstance(fit, LDA) else nu), p, nu)


class _Predictive:
    """Exact tail probabilities for squared distances (K, b) by estimated means and covariances."""

    def __init__(self, fit: LDA | QDA) -> None:
        counts, self._fit, self._p = fit.class_counts, fit, estimates.dimensions(fit)
        if isinstance(fit, LDA):
            divisors = np.full(len(counts), pooled_divisor(counts, fit.method))
            freedom = np.full(len(counts), estimates.error_freedom(fit))
        else:
            divisors, freedom = class_divisors(counts, fit.method), counts - 1
        self._counts, self._divisors = counts[:, None], divisors[:, None]
        self._df = freedom[:, None] - self._p + 1

    @cached_property
    def _apart(self) -> Floats:
        return estimates.mean_distances(self._fit) / self._divisors

    def of_new(self, squared: Floats) -> Floats:
        counts = self._counts
        return _f_tail(squared * (counts / (counts + 1) / self._divisors), self._p, self._df)

    def of_training(self, squared: Floats, codes: Codes, share: Floats) -> Floats:
        """As new rows, to the fit without `share` of each one's weight, by a rank-one downdate."""
        d, own = squared / self._divisors, (codes, np.arange(len(codes)))
        leverage, size = d[own], self._counts[codes, 0]
        rest = size - share
        # The only row of a class takes its class with it, and leaves the scatter as it was.
        stretch = np.divide(size, rest, out=np.zeros(len(rest)), where=rest > 0)
        lost = np.where(rest > 0, share, size - 1)
        remaining = np.maximum(1 - share * stretch * leverage, _EPSILON)
        if isinstance(self._fit, QDA):
            df = np.repeat(self._df, len(codes), axis=1)
            df[own] -= lost
        else:
            df = self._df[0] - lost
            d += (d + leverage - self._apart[:, codes]) ** 2 * (share * stretch / remaining / 4)
        d *= self._counts / (self._counts + 1)
        d[own] = np.where(rest > 0, stretch**2 * leverage / remaining * rest / (rest + 1), np.nan)
        return _f_tail(d, self._p, df)


@dataclass(frozen=True, eq=False, repr=False)
class Distances(Printable):
    """The `squared` Mahalanobis distance and the `typicality` of each row, for each class."""

    _fit: estimates.Gaussian
    _squared: Floats
    _index: pd.Index
    _codes: Codes | None = None
    _weights: Floats | None = None

    @labelled
    def squared(self) -> pd.DataFrame:
        """By the fit's own means and covariances. NaN for a missing or infinite value."""
        return frame(self._squared, self._index, self._fit.classes)

    @labelled
    def typicality(self) -> pd.DataFrame | None:
        """The chance that a member of the class lies farther out. None for RDA and wide LDA."""
        fit, squared = self._fit, self._squared.T
        if _why_no_typicality(fit):
            return None
        assert not isinstance(fit, RDA)
        exact = None if estimates.why_not_classical(fit) else _Predictive(fit)
        tails = np.empty(squared.shape)

        def work(rows: slice) -> None:
            block = squared[:, rows]
            if exact is None:
                tails[:, rows] = _approximate(fit, block)
            elif self._codes is None:
                tails[:, rows] = exact.of_new(block)
            else:
                weights = np.ones(block.shape[1]) if self._weights is None else self._weights[rows]
                tails[:, rows] = exact.of_training(block, self._codes[rows], np.minimum(weights, 1))

        width = _TAIL_COST * len(squared)
        each_block(work, len(self._index), block_rows(width // 4), len(self._index) * width)
        return frame(tails.T, self._index, fit.classes)

    def _sections(self) -> Iterator[Section]:
        yield table_section("Squared Mahalanobis distances:", self.squared)
        if self.typicality is None:
            yield note(f"No typicality probabilities: {_why_no_typicality(self._fit)}.")
        else:
            yield table_section("Typicality probabilities:", self.typicality)


def distances(fit: estimates.Gaussian, newdata: Any = None) -> Distances:
    measure = estimates.distance_map(fit)
    if newdata is None:
        purpose = "distances() without 'newdata'"
        sample = fit.training_source(purpose, takes_newdata=True).rows(purpose)
        return Distances(fit, apply(measure, sample.x), sample.index, sample.codes, sample.weights)
    if is_stream(newdata):
        raise needs_rows("distances()")
    rows = fit.design.new_frame(newdata)
    x = fit.design.matrix(rows)
    with np.errstate(all="ignore"):
        squared = apply(measure, x)
        lost = np.flatnonzero(~np.isfinite(squared.sum(axis=1)))
    if len(lost):
        # A finite row can only have overflowed.
        finite = np.isfinite(dense(x[lost])).all(axis=1, keepdims=True)
        overflowed = np.where(np.isnan(squared[lost]), np.inf, squared[lost])
        squared[lost] = np.where(finite, overflowed, np.nan)
    return Distances(fit, squared, rows.index)
