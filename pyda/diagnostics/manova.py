"""One-way MANOVA: whether the group means differ."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from pyda.core.matrix import Floats
from pyda.core.rao import rao_constants
from pyda.core.stats import GroupStats
from pyda.core.whitening import QR_TOLERANCE
from pyda.data.groups import read_groups
from pyda.diagnostics.covariances import whiten_within
from pyda.errors import PydaError, checks_keywords, counted, match_arg
from pyda.models.labelled import labelled, read_only
from pyda.rbase.coefficients import print_starred
from pyda.rbase.display import Printable, Section
from pyda.rbase.format import format_number, format_p_value, printed_labels

TESTS = ("Pillai", "Wilks", "Hotelling-Lawley", "Roy")
_COLUMNS = ("statistic", "approx F", "num Df", "den Df", "Pr(>F)")


def _f_test(test: str, roots: Floats, p: int, q: int, v: float) -> tuple[float, ...]:
    """One row of _COLUMNS, for p variables with q degrees of freedom between and v within."""
    s, r = min(p, q), max(p, q)
    if test == "Pillai":
        statistic = (roots / (1 + roots)).sum()
        ratio, df1, df2 = statistic / (1 / (1 + roots)).sum(), s * r, s * (v - p + s)
    elif test == "Wilks":
        power, df1, df2 = rao_constants(p, q, v)
        log_inverse = np.log1p(roots).sum()
        statistic, ratio = np.exp(-log_inverse), np.expm1(log_inverse / power)
    elif test == "Hotelling-Lawley":
        statistic = roots.sum()
        ratio, df1, df2 = statistic / s, s * r, s * (v - p - 1) + 2
    else:
        statistic = ratio = roots[0]
        df1, df2 = r, v - r + q
    f = ratio * df2 / df1
    return tuple(map(float, (statistic, f, df1, df2, fdtrc(df1, df2, f))))


@dataclass(frozen=True, eq=False, repr=False)
class Manova(Printable):
    """The `statistic`, `f_statistic`, `df` and `p_value` of one `test`; `table` has all four.

    `eigenvalues` are those of the between-group scatter relative to the within-group scatter.
    """

    test: str
    eigenvalues: Floats
    term: str
    _shape: tuple[int, int, float]

    def _row(self) -> tuple[float, ...]:
        return _f_test(self.test, self.eigenvalues, *self._shape)

    @property
    def statistic(self) -> float:
        return self._row()[0]

    @property
    def f_statistic(self) -> float:
        return self._row()[1]

    @property
    def df(self) -> tuple[float, ...]:
        """Of the numerator and the denominator."""
        return self._row()[2:4]

    @property
    def p_value(self) -> float:
        """For Roy's test, a lower bound."""
        return self._row()[4]

    @labelled
    def table(self) -> pd.DataFrame:
        rows = [_f_test(test, self.eigenvalues, *self._shape) for test in TESTS]
        return pd.DataFrame(rows, list(TESTS), list(_COLUMNS))

    @checks_keywords
    def summary(self, test: str | None = None) -> "Manova":
        """The same analysis by another test, as R's `summary(fit, test=)`."""
        return self if test is None else replace(self, test=_checked_test(test))

    def _sections(self) -> Iterator[Section]:
        *numbers, p = self._row()
        if numbers[0] > 0:  # R rounds the statistic twice.
            numbers[0] = round(numbers[0], max(0, round(5 - np.log10(numbers[0]))))
        cells = [[format_number(df, 5) for df in self._shape[1:]]]
        cells += [[format_number(number, 5), ""] for number in numbers]
        cells.append([format_p_value(p), ""])
        rows, names = printed_labels([self.term, "Residuals"]), ["Df", self.test, *_COLUMNS[1:]]
        text = print_starred(cells, rows, names, np.array([p, np.nan]))
        yield Section(None, self.table.loc[[self.test]], text)


def _checked_test(test: Any) -> str:
    return match_arg("test", test.title() if isinstance(test, str) else test, TESTS)


def manova_from(stats: GroupStats, whitener: Floats, term: str, test: str = "Pillai") -> Manova:
    """The analysis on the directions that `whitener` (p, rank) of the pooled scatter keeps."""
    spread = (stats.means - stats.grand_mean) * np.sqrt(stats.counts)[:, None]
    p, q = whitener.shape[1], len(stats.counts) - 1
    roots = np.linalg.svd(spread @ whitener, compute_uv=False)[: min(p, q)] ** 2
    return Manova(test, read_only(roots), term, (p, q, stats.total - q - 1))


@checks_keywords
def manova(
    x: Any = None,
    grouping: Any = None,
    test: str = "Pillai",
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> Manova:
    """Test that the group means are equal, as R's `summary(manova(cbind(a, b) ~ g), test=)`.

    Parameters
    ----------
    x, grouping, formula, data, subset, na_action, weights
        As in `lda`. R's "cbind(a, b) ~ g" is the same as "g ~ a + b".
    test : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}

    Examples
    --------
    >>> import pyda
    >>> iris = pyda.datasets.load("iris")
    >>> round(pyda.manova("Species ~ .", data=iris, test="Wilks").statistic, 6)
    0.023439
    """
    test = _checked_test(test)
    rows = {"subset": subset, "na_action": na_action, "weights": weights}
    source = read_groups(x, grouping, formula, data, **rows)
    columns, groups = len(source.design.columns), len(source.classes)
    counts = source.class_counts(per_class=False)
    if counts.sum() < groups + columns:
        raise PydaError(
            f"too few rows for manova(): {counted(columns, 'variable')} in {groups} groups need "
            f"{columns + groups:,}, and there are {counts.sum():,.15g}. Use fewer variables."
        )
    stats = source.stats(per_class=False)
    whitener = whiten_within(source, stats, QR_TOLERANCE).matrix
    return manova_from(stats, whitener, source.design.response or "grouping", test)
