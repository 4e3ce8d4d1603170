"""Box's M test of equal covariance matrices."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, digamma, fdtrc

from pyda.core.matrix import Floats
from pyda.data.groups import read_groups
from pyda.diagnostics.covariances import whiten_groups, whiten_within
from pyda.errors import checks_keywords
from pyda.models.labelled import labelled, series
from pyda.rbase.display import Printable, Section
from pyda.rbase.format import format_number, format_p_value


def _outcome(name: str, statistic: float, df: str, p_value: float) -> str:
    """A line as R prints it for any test."""
    p = format_p_value(p_value)
    return f"{name} = {format_number(statistic, 5)}, {df}, p-value {p if '<' in p else '= ' + p}"


@dataclass(frozen=True, eq=False, repr=False)
class BoxM(Printable):
    """Box's `M`, and its two approximations.

    `statistic`, `df` and `p_value` are the chi-square one, as R gives it. `f_statistic`, `f_df` and
    `f_p_value` are the F one, as SPSS gives it. `log_det` has each group's log determinant.
    """

    M: float
    pooled_log_det: float
    _log_dets: Floats
    _classes: tuple[Any, ...]
    _dfs: Floats
    _columns: int

    @labelled
    def log_det(self) -> pd.Series:
        return series(self._log_dets, self._classes)

    def _imbalance(self, power: int) -> float:
        gap = (self._dfs**-power).sum() - self._dfs.sum() ** -power
        return float(gap / (6 * (len(self._dfs) - 1)))

    @property
    def _c1(self) -> float:
        p = self._columns
        return self._imbalance(1) * (2 * p**2 + 3 * p - 1) / (p + 1)

    @property
    def _c2(self) -> float:
        return self._imbalance(2) * (self._columns - 1) * (self._columns + 2)

    @property
    def statistic(self) -> float:
        return (1 - self._c1) * self.M

    @property
    def df(self) -> int:
        return (len(self._dfs) - 1) * self._columns * (self._columns + 1) // 2

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.df, self.statistic))

    @property
    def f_df(self) -> tuple[int, float]:
        return self.df, (self.df + 2) / max(abs(self._c2 - self._c1**2), 1e-100)

    @property
    def f_statistic(self) -> float:
        c1, (df1, df2) = self._c1, self.f_df
        if self._c2 > c1**2:
            return self.M * (1 - c1 - df1 / df2) / df1
        bound = df2 / (1 - c1 + 2 / df2)
        return df2 * self.M / (df1 * (bound - self.M)) if bound > self.M else np.inf

    @property
    def f_p_value(self) -> float:
        return float(fdtrc(*self.f_df, self.f_statistic))

    @property
    def expected_M(self) -> float:
        """The mean of M for normal groups with one covariance."""
        dfs = np.append(self._dfs, self._dfs.sum())[:, None]
        biases = (dfs * (digamma((dfs - np.arange(self._columns)) / 2) - np.log(dfs / 2))).sum(1)
        return float(biases[-1] - biases[:-1].sum())

    @property
    def effect_size(self) -> float:
        """M per row, beyond what chance gives. Unlike M, it does not grow with the sample."""
        return max(self.M - self.expected_M, 0) / float(self._dfs.sum())

    @property
    def notes(self) -> tuple[str, ...]:
        """Where the approximations are outside their range."""
        fewest = self._dfs.min() + 1
        if fewest < 2 * self._columns:
            return ("both p-values are rough: a group has under 2 rows per variable.",)
        if fewest < max(20, 5 * self._columns):
            return ("for groups this small the F approximation is the closer one.",)
        return ()

    def _sections(self) -> Iterator[Section]:
        f_df = f"num df = {self.df}, denom df = {format_number(self.f_df[1], 5)}"
        lines = [
            _outcome("Chi-Sq (approx.)", self.statistic, f"df = {self.df}", self.p_value),
            _outcome("F (approx.)", self.f_statistic, f_df, self.f_p_value),
            f"M = {format_number(self.M, 5)}, effect size = {format_number(self.effect_size, 3)}",
            *(f"Note: {note}" for note in self.notes),
        ]
        yield Section("Box's M-test for Homogeneity of Covariance Matrices", "\n".join(lines))


def box_m_from(
    classes: tuple[Any, ...], counts: Floats, log_dets: Floats, whitener: Floats
) -> BoxM:
    """From the log determinant of each class's scatter, and the `whitener` of their sum."""
    dfs, columns = counts - 1, len(whitener)
    log_dets = log_dets - columns * np.log(dfs)
    pooled = -2 * np.linalg.slogdet(whitener).logabsdet - columns * np.log(dfs.sum())
    m = max(float(dfs @ (pooled - log_dets)), 0.0)
    return BoxM(m, float(pooled), log_dets, classes, dfs, columns)


@checks_keywords
def box_m(
    x: Any = None,
    grouping: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> BoxM:
    """Box's M test that all groups have one covariance matrix, as R's `biotools::boxM`.

    The data arguments are those of `lda`; "cbind(a, b) ~ g" works too. The test assumes normal
    groups, and rejects too often when their tails are heavy.

    Examples
    --------
    >>> import pyda
    >>> test = pyda.box_m("Species ~ .", data=pyda.datasets.load("iris"))
    >>> round(test.statistic, 2), test.df
    (140.94, 20)
    """
    rows = {"subset": subset, "na_action": na_action, "weights": weights}
    source = read_groups(x, grouping, formula, data, **rows)
    log_dets, stats = whiten_groups(source, "Box's M", 1)[1], source.stats(per_class=True)
    whitener = whiten_within(source, stats, 0).matrix
    return box_m_from(source.classes, stats.counts, log_dets, whitener)
