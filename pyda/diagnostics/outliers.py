"""Multivariate outliers, by distance from a centre and covariance that they cannot move."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.distances import ClassDistances, apply
from pyda.core.matrix import Codes, Floats, Matrix
from pyda.core.robust import RobustEstimate, deterministic_mcd
from pyda.core.robust_ellipsoids import chi_square_quantile
from pyda.core.whitening import invert_upper
from pyda.data.groups import group_rows, in_group, is_pooled, read_rows
from pyda.data.sample import Sample
from pyda.errors import PydaError, checks_keywords, counted
from pyda.models.labelled import label_index, labelled, series
from pyda.parallel import each_block
from pyda.rbase.arguments import checked_flag
from pyda.rbase.display import Printable, Section
from pyda.rbase.format import format_number

_ROWS_PRINTED = 20
# About how often the MCD reads each number, which decides whether threads pay.
_MCD_PASSES = 50


@dataclass(frozen=True, eq=False, repr=False)
class Outliers(Printable):
    """Each row's squared robust distance, and whether it lies beyond `cutoff`.

    `distances`, `is_outlier` and `groups` (None without groups) carry the data's index. `cutoff`
    is the `level` quantile of the chi-square distribution with `df` degrees of freedom.
    """

    cutoff: float
    level: float
    df: int
    _distances: Floats
    _index: pd.Index
    _codes: Codes
    _classes: Sequence[Any]
    _levels: Sequence[Any]
    _weights: Floats | None
    _is_pooled: bool

    @labelled
    def distances(self) -> pd.Series:
        return series(self._distances, self._index).rename("distance")

    @labelled
    def is_outlier(self) -> pd.Series:
        return series(self._distances > self.cutoff, self._index).rename("outlier")

    @labelled
    def groups(self) -> pd.Series | None:
        if self._is_pooled:
            return None
        labels = pd.Categorical.from_codes(self._codes, label_index(self._classes))
        return pd.Series(labels, self._index, name="group")

    @labelled
    def outliers(self) -> pd.DataFrame:
        """The flagged rows, farthest first."""
        flagged = np.flatnonzero(self._distances > self.cutoff)
        flagged = flagged[np.argsort(-self._distances[flagged], kind="stable")]
        columns = [column for column in (self.groups, self.distances) if column is not None]
        return pd.concat([column.iloc[flagged] for column in columns], axis=1)

    @labelled
    def counts(self) -> pd.DataFrame:
        """For each group its rows, its outliers, and those that normal data would give."""
        weights = np.ones(len(self._codes)) if self._weights is None else self._weights
        rows = np.bincount(self._codes, weights).astype(int)
        flagged = np.bincount(self._codes, weights * (self._distances > self.cutoff)).astype(int)
        table = {"rows": rows, "outliers": flagged, "by chance": rows * (1 - self.level)}
        return pd.DataFrame(table, label_index(self._classes))

    def _sections(self) -> Iterator[Section]:
        title = (
            f"Multivariate outliers: squared MCD distance above {format_number(self.cutoff, 5)} "
            f"(chi-square, {self.df} df, {self.level:g})"
        )
        yield Section(title, self.counts, digits=4)
        if (count := len(self.outliers)) > _ROWS_PRINTED:
            title = f"The farthest {_ROWS_PRINTED} of {counted(count, 'row')}:"
            yield Section(title, self.outliers.iloc[:_ROWS_PRINTED], digits=4)
        elif count:
            yield Section("Farthest first:", self.outliers, digits=4)


def distances_from(estimate: RobustEstimate, x: Matrix) -> Floats:
    """Squared distances of any rows from a robust estimate."""
    whitener = invert_upper(np.linalg.cholesky(estimate.covariance).T)
    return apply(ClassDistances(estimate.center[None], whitener[None]), x)[:, 0]


def _outliers(sample: Sample, level: float) -> Outliers:
    sample.stats(per_class=False)  # Refuses values that cannot be squared.
    names, distances = sample.design.columns, np.empty(len(sample))

    def measure(group: slice) -> None:
        k = group.start
        estimate = deterministic_mcd(group_rows(sample, k), names, in_group(sample, k))
        rows = np.flatnonzero(sample.codes == k)
        is_plain = sample.weights is None
        distances[rows] = (
            estimate.distances if is_plain else distances_from(estimate, sample.x[rows])
        )

    each_block(measure, len(sample.classes), 1, _MCD_PASSES * len(sample) * len(names))
    return Outliers(
        chi_square_quantile(level, len(names)),
        level,
        len(names),
        distances,
        sample.index,
        sample.codes.copy(),
        sample.classes,
        sample.levels,
        sample.weights,
        is_pooled(sample),
    )


@checks_keywords
def mv_outliers(
    x: Any = None,
    grouping: Any = None,
    level: float = 0.975,
    *,
    formula: str | None = None,
    data: Any = None,
    pooled: bool = False,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> Outliers:
    """Flag rows whose robust distance exceeds the `level` quantile of chi-square.

    The distance is from the deterministic MCD of the row's own group, so every run gives the same
    answer. The other arguments are those of `mvn`.
    """
    if not (isinstance(level, Real) and 0.5 <= float(level) < 1):
        raise PydaError(f"'level' must be from 0.5 to below 1, such as 0.975, not {level!r}.")
    pooled = checked_flag("pooled", pooled)
    rows = {"subset": subset, "na_action": na_action, "weights": weights}
    sample = read_rows("mv_outliers()", x, grouping, formula, data, pooled, **rows)
    return _outliers(sample, float(level))
