"""Pandas labels for results, built on first use, that nobody can edit in place."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from pyda.errors import PydaError, counted
from pyda.rbase.levels import factorize, level_positions

T = TypeVar("T")


def read_only(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.setflags(write=False)
    return view


@functools.lru_cache(maxsize=64, typed=True)
def _short_index(*labels: Any) -> pd.Index:
    return pd.Index(list(labels), tupleize_cols=False)


def label_index(labels: Sequence[Any] | pd.Index) -> pd.Index:
    """Building an index takes longer than a small prediction, so short ones are kept."""
    if isinstance(labels, pd.Index):
        return labels
    return (_short_index if len(labels) < 100 else _short_index.__wrapped__)(*labels).view()


@functools.lru_cache(maxsize=16, typed=True)
def level_dtype(*levels: Any) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(label_index(levels))


def series(values: np.ndarray, labels: Any) -> pd.Series:
    return pd.Series(read_only(values), index=label_index(labels), copy=False)


def frame(values: np.ndarray, rows: Any, columns: Any) -> pd.DataFrame:
    return pd.DataFrame(read_only(values), label_index(rows), label_index(columns), copy=False)


def shallow_copy(table: Any) -> Any:
    """A Series or DataFrame on the same values, with axes that can be renamed freely."""
    copy = table.copy(deep=False)
    if copy.index is table.index:  # pandas 2 shares them
        copy.index = table.index.view()
        if table.ndim == 2:
            copy.columns = table.columns.view()
    return copy


class labelled(Generic[T]):
    """A cached property that hands out shallow copies, so that edits stay with the editor."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build, self._key, self.__doc__ = build, f"_labelled_{build.__name__}", build.__doc__

    def __get__(self, result: Any, owner: type | None = None) -> T:
        if result is None:
            return self  # type: ignore[return-value]
        if self._key not in result.__dict__:
            result.__dict__[self._key] = self._build(result)
        value = result.__dict__[self._key]
        return cast(T, None if value is None else shallow_copy(value))


class Classes(pd.Series):
    """Predicted classes: a categorical Series that compares by position with any labels.

    Pandas refuses to compare categoricals whose categories or indexes differ.
    """

    @property
    def _constructor(self) -> Callable[..., pd.Series]:
        def construct(*args: Any, **kwargs: Any) -> pd.Series:
            result = pd.Series(*args, **kwargs)
            return Classes(result) if isinstance(result.dtype, pd.CategoricalDtype) else result

        return construct

    def __eq__(self, other: Any) -> pd.Series:
        is_labels = isinstance(self.dtype, pd.CategoricalDtype) and pd.api.types.is_list_like(other)
        if not is_labels:
            return super().__eq__(other)
        if len(other) != len(self):
            raise PydaError(
                f"cannot compare {counted(len(self), 'predicted class', 'predicted classes')} with "
                f"{counted(len(other), 'label')}. If the fit left rows out, compare with "
                "labels.loc[pred.class_.index]."
            )
        codes, levels = factorize(other)
        recoded = np.array([*level_positions(levels, self.dtype.categories.tolist()), -1])[codes]
        return pd.Series((recoded == self.array.codes) & (recoded >= 0), index=self.index)

    def __ne__(self, other: object) -> pd.Series:
        return ~(self == other)
