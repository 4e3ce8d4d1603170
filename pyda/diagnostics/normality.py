"""Tests of normality: of each variable, and of all of them together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from pyda.core import normality, shapiro
from pyda.core.matrix import Floats
from pyda.core.whitening import column_norms
from pyda.data.groups import group_rows, in_group, is_pooled, read_rows
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.diagnostics.covariances import whiten_groups
from pyda.errors import PydaError, checks_keywords, listing, match_arg, suggestion
from pyda.models.labelled import frame, label_index, labelled
from pyda.rbase.arguments import checked_flag
from pyda.rbase.display import Printable, Section

SHAPIRO_ROWS = (3, 5000)
ROYSTON_ROWS = (4, 2000)
HZ_ROWS = (3, 200_000)
HZ_MOST_COLUMNS = 60


class Line(NamedTuple):
    """One statistic, with what limits the trust in its p-value."""

    statistic: float
    df: float
    p_value: float
    caveat: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class NormalityTests(Printable):
    """A `table` with a row for each test, and `notes` on p-values that are only rough.

    `statistic`, `df` and `p_value` are numbers for a single test, and otherwise Series by group,
    variable or measure. `result[group]` holds one group's tests.
    """

    method: str
    _groups: tuple[Any, ...] | None
    _parts: tuple[str, tuple[Any, ...]] | None  # what the tests of a group are of, and their names
    _columns: dict[str, np.ndarray]
    _caveats: tuple[str | None, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        doubts = dict.fromkeys(filter(None, self._caveats))
        if self._groups is None:
            return tuple(f"{doubt}." for doubt in doubts)
        pairs = list(zip(self._groups, self._caveats, strict=False))
        return tuple(
            f"{doubt} ({listing(group for group, own in pairs if own == doubt)})."
            for doubt in doubts
        )

    @labelled
    def table(self) -> pd.DataFrame:
        axes = [] if self._groups is None else [("group", self._groups)]
        axes += [self._parts] if self._parts else []
        names, levels = [name for name, _ in axes], [label_index(labels) for _, labels in axes]
        if len(axes) == 2:
            # from_product would sort the labels, and takes longer than the tests.
            codes = np.indices([len(level) for level in levels]).reshape(2, -1)
            index = pd.MultiIndex(levels, codes, names=names, verify_integrity=False)
        else:
            index = levels[0].rename(names[0]) if axes else label_index([""])
        values = np.column_stack([column.ravel() for column in self._columns.values()])
        return frame(values, index, list(self._columns))

    def _values(self, name: str) -> Any:
        if name not in self._columns:
            return None
        if self._groups is None and self._parts is None:
            return self._columns[name].item()
        return self.table[name]

    @property
    def statistic(self) -> Any:
        return self._values("statistic")

    @property
    def df(self) -> Any:
        """None for a test that has none, and infinite for a normal deviate."""
        return self._values("df")

    @property
    def p_value(self) -> Any:
        return self._values("p_value")

    def __getitem__(self, group: Any) -> "NormalityTests":
        if self._groups is None or group not in self._groups:
            raise KeyError(f"there is no group {group!r}.{suggestion(group, self._groups or ())}")
        k = self._groups.index(group)
        columns = {name: values[k : k + 1] for name, values in self._columns.items()}
        return NormalityTests(self.method, None, self._parts, columns, self._caveats[k : k + 1])

    __iter__ = None

    def _sections(self) -> Iterator[Section]:
        table = self.table
        if table.index.nlevels > 1:
            table = table.reset_index(level=1)
        yield Section(self.method, table)
        if self.notes:
            yield Section(None, "\n".join(f"Note: {note}" for note in self.notes))


def _require_range(sample: Sample, limits: tuple[int, int], test: str, instead: str) -> None:
    for k, count in enumerate(sample.counts.tolist()):
        if not limits[0] <= count <= limits[1]:
            fewer = "Add rows." if is_pooled(sample) else "Add rows, or leave the group out."
            raise PydaError(
                f"sample size must be between {limits[0]} and {limits[1]} for {test}, but it is "
                f"{count:,.15g}{in_group(sample, k)}. " + (fewer if count < limits[0] else instead)
            )


def mardia_lines(b1p: float, b2p: float, n: int, p: int) -> list[Line]:
    """Mardia's tests of the skewness `b1p` and the kurtosis `b2p`."""
    df, expected = p * (p + 1) * (p + 2) / 6, p * (p + 2)
    factor = (p + 1) * (n + 1) * (n + 3) / (n * ((n + 1) * (p + 1) - 6)) if n < 20 else 1
    skew, z = n * factor * b1p / 6, (b2p - expected) / np.sqrt(8 * expected / n)
    # On normal data the mean of z is about -sqrt(expected / 2n), and not 0.
    caveat = (
        f"Mardia's p-values are rough below {2 * expected:,} rows" if n < 2 * expected else None
    )
    return [Line(skew, df, chdtrc(df, skew), caveat), Line(z, np.inf, 2 * ndtr(-abs(z)))]


def _mardia(z: Floats) -> list[Line]:
    return mardia_lines(normality.skewness(z), normality.kurtosis(z), *z.shape)


def henze_zirkler_lines(z: Floats) -> list[Line]:
    n, p = z.shape
    statistic = normality.henze_zirkler(z)
    mean, sd = normality.henze_zirkler_null(n, p)
    caveat = "the p-value is rough below 20 rows" if n < 20 else None
    if p > 20:
        caveat = "beyond 20 variables the test rejects too seldom"
    return [Line(statistic, 0, ndtr((mean - np.log(statistic)) / sd), caveat)]


def royston_lines(x: Floats) -> list[Line]:
    statistic, df, p_value = shapiro.royston(x)
    if not 0 < df < np.inf:
        raise PydaError(
            f"Royston's approximation fails for these correlations at {len(x):,} rows: it gives "
            f'{df:.3g} degrees of freedom. Use test="hz" or test="mardia".'
        )
    caveat = None
    if df > 1.25 * x.shape[1]:
        caveat = "the p-value is rough, as the equivalent df exceed the number of variables"
    return [Line(statistic, df, p_value, caveat)]


_TESTS: dict[str, tuple[str, Callable[[Floats], list[Line]]]] = {
    "hz": ("Henze-Zirkler", henze_zirkler_lines),
    "royston": ("Royston", royston_lines),
    "mardia": ("Mardia", _mardia),
}


def _mvn(sample: Sample, test: str) -> NormalityTests:
    (name, lines_of), columns = _TESTS[test], sample.x.shape[1]
    # Whitened, any p + 1 rows are the corners of the same simplex.
    whiteners = whiten_groups(sample, f"the {name} test", 2)[0]
    instead = 'Use test="mardia", or test a random sample of the rows.'
    if test != "mardia":
        _require_range(sample, HZ_ROWS if test == "hz" else ROYSTON_ROWS, name, instead)
    if test == "hz" and columns > HZ_MOST_COLUMNS:
        raise PydaError(
            f"the Henze-Zirkler test takes at most {HZ_MOST_COLUMNS} variables, not {columns:,}: "
            'beyond that its statistic is 1 for any data. Use test="mardia".'
        )
    means, found = sample.stats(per_class=True).means, []
    for k in range(len(means)):
        rows = group_rows(sample, k)
        if test != "royston":
            rows = (rows - means[k]) @ (whiteners[k] * np.sqrt(len(rows)))
        found.append(lines_of(rows))
    numbers = np.array([[line[:3] for line in lines] for lines in found])
    table = dict(zip(Line._fields, numbers.transpose(2, 0, 1), strict=False))
    if test == "hz":
        del table["df"]
    return NormalityTests(
        f"{name} test of multivariate normality",
        None if is_pooled(sample) else sample.classes,
        ("measure", ("skewness", "kurtosis")) if test == "mardia" else None,
        table,
        tuple(lines[0].caveat for lines in found),
    )


def shapiro_of(source: Source) -> NormalityTests:
    """`shapiro_by_group` for each class of `source`."""
    sample = source.rows("shapiro_by_group()")
    instead = 'Test a random sample of the rows, or use mvn(test="mardia").'
    _require_range(sample, SHAPIRO_ROWS, "Shapiro-Wilk", instead)
    names = sample.design.columns
    groups = [group_rows(sample, k) for k in range(len(sample.classes))]
    with np.errstate(all="ignore"):
        firsts = np.array([rows[0] for rows in groups])
        gaps = (rows - rows[0] for rows in groups)
        squares = np.array([np.einsum("ij,ij->j", gap, gap) for gap in gaps])
    sample.require_range(firsts, squares)
    if (is_flat := column_norms(squares, firsts, sample.counts[:, None]) == 0).any():
        k = int(is_flat.any(axis=1).argmax())
        raise PydaError(
            f"all 'x' values are identical{in_group(sample, k)} for "
            f"{listing(names[j] for j in np.flatnonzero(is_flat[k]))}. Leave out what is constant."
        )
    w, p_values = np.stack([shapiro.shapiro_wilk(rows) for rows in groups], axis=1)
    return NormalityTests(
        "Shapiro-Wilk normality test",
        None if is_pooled(sample) else sample.classes,
        ("variable", tuple(names)),
        {"statistic": w, "p_value": p_values},
    )


@checks_keywords
def mvn(
    x: Any = None,
    grouping: Any = None,
    test: str = "hz",
    *,
    formula: str | None = None,
    data: Any = None,
    pooled: bool = False,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> NormalityTests:
    """Test multivariate normality, with the figures of R's MVN package.

    Parameters
    ----------
    x, grouping, formula, data
        Numeric columns alone, or "~ a + b" and its data, are tested as one sample. With a
        `grouping`, or a formula such as "g ~ .", each group is tested.
    test : {"hz", "royston", "mardia"}
        Henze-Zirkler, Royston (4 to 2000 rows), or Mardia's skewness and kurtosis.
    pooled : bool
        Ignore the groups. Discriminant analysis assumes normality within each, not of the mixture.
    subset, na_action, weights
        As in `lda`. Weights must be whole.

    Examples
    --------
    >>> import pyda
    >>> iris = pyda.datasets.load("iris")
    >>> round(pyda.mvn(iris.iloc[:, :4], test="royston").statistic, 5)
    50.39667
    """
    test = match_arg("test", test.lower() if isinstance(test, str) else test, _TESTS)
    pooled = checked_flag("pooled", pooled)
    rows = {"subset": subset, "na_action": na_action, "weights": weights}
    return _mvn(read_rows("mvn()", x, grouping, formula, data, pooled, **rows), test)


@checks_keywords
def shapiro_by_group(
    x: Any = None,
    grouping: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    pooled: bool = False,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> NormalityTests:
    """R's `shapiro.test` of each variable in each group of 3 to 5000 rows.

    The arguments are those of `mvn`. The result's `statistic` is W.
    """
    pooled = checked_flag("pooled", pooled)
    rows = {"subset": subset, "na_action": na_action, "weights": weights}
    return shapiro_of(read_rows("shapiro_by_group()", x, grouping, formula, data, pooled, **rows))
