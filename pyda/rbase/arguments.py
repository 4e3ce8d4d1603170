"""Checks of arguments that R functions of every kind take."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from pyda.errors import PydaError, listing

_NUMBERS = (Real, Decimal, np.bool_)


def checked_flag(name: str, value: Any) -> bool:
    """True or False, or 1 or 0 as R allows. Anything else, even "FALSE", would pass for True."""
    if not (isinstance(value, int | np.bool_ | Integral) and value in (0, 1)):
        raise PydaError(f"invalid '{name}' argument: give True or False, not {value!r:.40}.")
    return bool(value)


def as_pandas(x: Any) -> Any:
    """A dict, or an object of polars or Arrow, in pandas. Anything else is left as it is."""
    if isinstance(x, (np.ndarray, pd.DataFrame, pd.Series)):
        return x
    if isinstance(x, Mapping):
        try:
            return pd.Series(x) if all(map(np.isscalar, x.values())) else pd.DataFrame(x)
        except ValueError as error:
            raise PydaError(f"the columns do not make a table: {error}.") from None
    return x.to_pandas() if hasattr(x, "to_pandas") else x


def as_named_vector(values: Any) -> Any:
    """`as_pandas`, with a frame of one row or column as a Series, so that it keeps its names."""
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame) and 1 in values.shape:
        return values.iloc[0] if len(values) == 1 else values.iloc[:, 0]
    return values


def as_floats(x: Any, name: str) -> np.ndarray:
    """`x` as float64, with NaN where it is missing or masked. It may be the caller's own memory."""
    if isinstance(x, pd.DataFrame):
        if other := [at for at, dtype in enumerate(x.dtypes.tolist()) if dtype.kind not in "biuf"]:
            text = [x.columns[at] for at in other if not _holds_numbers(x.iloc[:, at])]
            if text and len(x):
                raise PydaError(f"'{name}' must be numeric. Leave out or convert {listing(text)}.")
            x = x.astype(object).where(x.notna(), np.nan)
        return x.to_numpy(float)
    try:
        array = np.asanyarray(x.to_numpy() if isinstance(x, pd.Series) else x)
        if x is not None and _holds_numbers(x if isinstance(x, pd.Series) else array):
            if array.dtype == object or isinstance(array, np.ma.MaskedArray):
                cells = np.asarray(array)
                array = np.where(np.ma.getmaskarray(array) | pd.isna(cells), np.nan, cells)
            return np.asarray(array, float)
    except (ValueError, OverflowError):
        pass
    found = f"a column of {x.dtype}" if isinstance(x, pd.Series) else f"{x!r:.60}"
    raise PydaError(f"'{name}' must be numeric, in rows of equal length, not {found}.")


def _holds_numbers(cells: Any) -> bool:
    """Objects are judged one by one, since float() would also take the text "1"."""
    if cells.dtype.kind != "O" or not isinstance(cells.dtype, np.dtype):
        return cells.dtype.kind in "biuf"
    cells = np.asarray(cells).ravel()
    return all(issubclass(kind, _NUMBERS) for kind in set(map(type, cells[~pd.isna(cells)])))
