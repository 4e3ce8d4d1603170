"""R's contingency tables, as pandas objects that print as R prints them."""

import functools
import math
from collections.abc import Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pyda.errors import PydaError, checks_keywords, listing, match_arg, reject_keywords
from pyda.rbase.arguments import as_floats
from pyda.rbase.display import Section, sections_html
from pyda.rbase.format import format_numbers, label_text, printed_labels
from pyda.rbase.levels import code_type, factorize, level_positions
from pyda.rbase.printing import (
    MAX_PRINT,
    grid_lines,
    named_lines,
    omission,
    omitted_rows,
    rows_shown,
)

_MOST_CELLS, _MOST_FACTORS = 2**28, 28


class _PrintsAsTable:
    def __repr__(self: Any) -> str:
        parts = _parts(self)
        # Reshaping with pandas can leave something that is no longer a table.
        return super().__repr__() if parts is None else _table_text(*parts)

    def _repr_html_(self: Any) -> str:
        return sections_html([Section(None, self)])


class OneWayTable(_PrintsAsTable, pd.Series):
    """Counts by level: a Series that prints as R's table."""

    @property
    def _constructor(self) -> type["OneWayTable"]:
        return OneWayTable


class Table(_PrintsAsTable, pd.DataFrame):
    """A DataFrame that prints as R's table. Its columns are the last factor, its rows the rest."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    @classmethod
    def from_counts(
        cls,
        counts: Any,
        row_levels: Sequence[Any],
        column_levels: Sequence[Any],
        dnn: Sequence[Any] | None = None,
    ) -> "Table":
        """A two-way table from a matrix of counts. `dnn` names the rows and the columns."""
        rows, columns = (None, None) if dnn is None else dnn
        return _labelled(np.array(counts), [_axis(row_levels, rows), _axis(column_levels, columns)])

    def sum(self, axis: Any = None, **kwargs: Any) -> Any:
        """The grand total, as in R and NumPy; along an `axis`, the totals as in pandas."""
        totals = super().sum(axis=0 if axis is None else axis, **kwargs)
        return totals.sum() if axis is None and totals.dtype.kind in "iuf" else totals


@functools.lru_cache(maxsize=64)
def _text_index(levels: tuple[str, ...]) -> pd.Index:
    """Building an index of text takes longer than counting a small table."""
    return pd.Index(levels)


def _axis(levels: Sequence[Any], name: Any) -> pd.Index:
    if len(levels) < 100 and all(type(level) is str for level in levels):
        axis = _text_index(tuple(levels)).view()
    else:
        axis = pd.Index(list(levels), tupleize_cols=False)
    axis.name = None if name == "" else name
    return axis


def _labelled(cells: np.ndarray, axes: list[pd.Index]) -> Any:
    if len(axes) == 1:
        return OneWayTable(cells, index=axes[0], copy=False)
    rows = axes[0] if len(axes) == 2 else pd.MultiIndex.from_product(axes[:-1])
    return Table(cells.reshape(len(rows), len(axes[-1])), rows, axes[-1], copy=False)


def _parts(t: pd.Series | pd.DataFrame) -> tuple[np.ndarray, list[pd.Index]] | None:
    """The cells, with one dimension per factor, and the levels. None if `t` is not a table."""
    cells, axes = t.to_numpy(), []
    if cells.dtype == object:
        cells = pd.DataFrame(cells).infer_objects().to_numpy()
    for axis in t.axes:
        if isinstance(axis, pd.MultiIndex):
            factors = [axis.unique(level) for level in range(axis.nlevels)]
            is_full = math.prod(map(len, factors)) == len(axis)
            if not is_full or not pd.MultiIndex.from_product(factors).equals(axis):
                return None
            axes += factors
        else:
            axes.append(axis.view())
    return (
        (cells.reshape([len(axis) for axis in axes]), axes) if cells.dtype.kind in "biuf" else None
    )


def _table_text(cells: np.ndarray, axes: list[pd.Index]) -> str:
    if not cells.size:
        return f"< table of extent {' x '.join(map(str, cells.shape))} >"
    # Unlike a matrix, a table has one format for all its cells, and leaves 0/0 blank.
    texts = np.array(format_numbers(cells.ravel(), nan="NaN"), dtype=object).reshape(cells.shape)
    texts[np.isnan(cells)] = ""
    levels = [printed_labels(axis) for axis in axes]
    titles = ["" if axis.name is None else label_text(axis.name) for axis in axes]
    if cells.ndim == 1:
        lines = named_lines(texts[:MAX_PRINT].tolist(), levels[0][:MAX_PRINT])
        return "\n".join([titles[0], *lines, *omission(len(texts[MAX_PRINT:]), "entries")])
    height, width = cells.shape[:2]
    tall = rows_shown(height, width)
    lines = []
    slices = list(product(*map(range, cells.shape[:1:-1])))
    shown = max(MAX_PRINT // (height * width), 1)
    for backwards in slices[:shown]:
        place = backwards[::-1]
        columns = texts.T[backwards][:, :tall].tolist()
        grid = grid_lines(columns, levels[0][:tall], levels[1], titles[:2])
        where = ", ".join(f"{titles[d]} = {label_text(axes[d][k])}" for d, k in enumerate(place, 2))
        lines += [f", , {where}", "", *grid, ""] if place else grid
    cut = omitted_rows(height - tall) + omission(len(slices[shown:]), "matrix slice(s)")
    return "\n".join(lines + cut)


def _named_factors(unnamed: tuple[Any, ...], named: dict[str, Any]) -> list[tuple[Any, Any]]:
    # A keyword whose value is no column is a misspelt option, not a factor.
    options = [key for key, value in named.items() if pd.api.types.is_scalar(value)]
    reject_keywords("table", options, ("exclude", "useNA", "dnn"))
    factors: list[tuple[Any, Any]] = []
    for name, values in [*((None, values) for values in unnamed), *named.items()]:
        if name is None and isinstance(values, pd.DataFrame | Mapping):
            factors += values.items()
        elif name is None and hasattr(type(values), "get_columns"):  # polars
            factors += zip(values.columns, values.get_columns(), strict=True)
        elif name is None and hasattr(type(values), "column_names"):  # Arrow
            factors += zip(values.column_names, values.columns, strict=True)
        else:
            factors.append((name, values))
    if not factors:
        raise PydaError("nothing to tabulate: give table() one or more columns of labels.")
    return factors


def _count(codes: list[np.ndarray], sizes: list[int]) -> np.ndarray:
    """Counts of each combination. The first place on every dimension is for missing labels."""
    shape = [size + 1 for size in sizes]
    cells = math.prod(shape)
    if cells > _MOST_CELLS or len(shape) > _MOST_FACTORS:
        raise PydaError(
            f"attempt to make a table of {' x '.join(f'{size:,}' for size in sizes)} cells. "
            "Tabulate classes, not measurements: bin those first, as with pandas.cut()."
        )
    cell = np.add(codes[0], 1, dtype=np.promote_types(codes[0].dtype, code_type(cells)))
    for column, size in zip(codes[1:], shape[1:], strict=True):
        cell *= size
        cell += column
        cell += 1
    return np.bincount(cell, minlength=cells).reshape(shape)


def _without(exclude: Any, counts: np.ndarray, dimension: int, levels: Any) -> tuple[Any, Any]:
    """The counts and levels that are left on one dimension, whose first place is for missing."""
    places = set(level_positions(exclude, levels)) - {-1}
    left = [level for place, level in enumerate(levels) if place not in places]
    return np.delete(counts, [place + 1 for place in places], dimension), left


def table(
    *factors: Any, exclude: Any = np.nan, useNA: str | None = None, dnn: Any = None, **named: Any
) -> Any:
    """Count each combination of labels, as R's `table()`.

    Parameters
    ----------
    *factors, **named : array-like
        Columns of labels, paired by position. A keyword names its dimension, as in
        ``table(truth=a, predicted=b)``; a data frame stands for its columns.
    dnn : str or sequence of str, optional
        The names of the dimensions.
    exclude : label or sequence of labels, or None for none
        The levels to leave out.
    useNA : {"no", "ifany", "always"}, optional
        Whether missing labels get a level of their own: "no" if `exclude` holds NaN, else "ifany".

    Returns
    -------
    OneWayTable or Table
        A Series for one factor, else a DataFrame. Levels are in R's order, and a
        Categorical keeps its unused ones.
    """
    if not pd.api.types.is_list_like(exclude):
        exclude = [] if exclude is None else [exclude]
    exclude = list(exclude)
    excluded = [label for label in exclude if not pd.isna(label)]
    if useNA is None:
        useNA = "no" if len(excluded) < len(exclude) else "ifany"
    useNA = match_arg("useNA", useNA, ("no", "ifany", "always"))
    names, columns = zip(*_named_factors(factors, named), strict=True)
    if dnn is not None:
        names = tuple(dnn) if pd.api.types.is_list_like(dnn) else (dnn,)
        if len(names) != len(columns):
            raise PydaError(
                f"'dnn' needs a name for each factor: {len(columns)}, not {len(names)}."
            )
    codes, levels = zip(*map(factorize, columns), strict=True)
    if len(set(map(len, codes))) > 1:
        raise PydaError(
            f"all arguments must have the same length, not {listing(map(len, codes))}. "
            "Labels are paired by position: take them from the same rows."
        )
    counts = _count(list(codes), [len(found) for found in levels])
    axes = []
    for dimension, (found, name) in enumerate(zip(levels, names, strict=True)):
        if excluded:
            counts, found = _without(excluded, counts, dimension, found)
        if useNA == "always" or (useNA == "ifany" and (codes[dimension] < 0).any()):
            counts = np.roll(counts, -1, dimension)
            axes.append(pd.Index([*found, np.nan], dtype=object, name=name or None))
        else:
            counts = counts[(slice(None),) * dimension + (slice(1, None),)]
            axes.append(_axis(found, name))
    return _labelled(counts.copy(), axes)


def _table_parts(t: Any, function: str) -> tuple[np.ndarray, list[pd.Index]]:
    if isinstance(t, pd.Series | pd.DataFrame):
        parts = _parts(t)
    else:
        try:
            cells = as_floats(t, "x") if np.ma.is_masked(t) else np.asarray(t)
        except ValueError:
            raise PydaError(f"{function}() needs rows of equal length.") from None
        is_table = cells.ndim and cells.dtype.kind in "biuf"
        parts = (cells, [pd.RangeIndex(size) for size in cells.shape]) if is_table else None
    if parts is None:
        raise PydaError(
            f"{function}() needs a table with a number in every cell. "
            f"To count labels first, write {function}(table(...))."
        )
    return parts


def _dimensions(margin: Any, axes: list[pd.Index]) -> list[int]:
    """Positions of the dimensions that `margin` gives by R's number or by name."""
    names = [axis.name for axis in axes]
    found = []
    for one in margin if pd.api.types.is_list_like(margin) else [margin]:
        if isinstance(one, str) and one in names:
            found.append(names.index(one))
        elif isinstance(one, Integral) and 1 <= int(one) <= len(axes):
            found.append(int(one) - 1)
        else:
            choices = [*range(1, len(axes) + 1), *filter(None, names)]
            raise PydaError(
                f"'margin' should be {listing(choices, most=20, last='or')}, not {one!r}. "
                "As in R, 1 means rows and 2 means columns."
            )
    return list(dict.fromkeys(found))


@checks_keywords
def prop_table(x: Any, margin: Any = None) -> Any:
    """Express a table's cells as shares, as R's `prop.table()`.

    Parameters
    ----------
    x : table, DataFrame, Series or array
    margin : int, str or a sequence of them, optional
        1 makes each row add up to one and 2 each column; a dimension's name works too.
        By default the whole table adds up to one.

    Returns
    -------
    OneWayTable, Table or ndarray
        An array only if `x` has no labels. Shares of an empty total are NaN.
    """
    cells, axes = _table_parts(x, "prop_table")
    kept = [] if margin is None else _dimensions(margin, axes)
    summed = tuple(dimension for dimension in range(cells.ndim) if dimension not in kept)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = cells / np.add.reduce(cells, summed, float, keepdims=True)
    return _labelled(shares, axes) if isinstance(x, pd.Series | pd.DataFrame) else shares


@checks_keywords
def addmargins(A: Any, margin: Any = None) -> Any:
    """Add totals to a table under the label "Sum", as R's `addmargins()`.

    Parameters
    ----------
    A : table, DataFrame, Series or array
    margin : int, str or a sequence of them, optional
        The dimensions that get a total: 1 adds a row and 2 a column. All by default.

    Returns
    -------
    OneWayTable or Table
    """
    cells, axes = _table_parts(A, "addmargins")
    for dimension in range(cells.ndim) if margin is None else _dimensions(margin, axes):
        levels = axes[dimension].tolist()
        if cells.ndim > 2 and "Sum" in levels:
            raise PydaError(
                f"dimension {dimension + 1} already has a level 'Sum'. Rename it first."
            )
        cells = np.concatenate([cells, cells.sum(dimension, keepdims=True)], dimension)
        axes[dimension] = _axis([*levels, "Sum"], axes[dimension].name)
    return _labelled(cells, axes)
