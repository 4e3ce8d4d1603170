"""The arguments that choose and weigh rows: subset, na_action and weights."""

from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.data.frames import Frame
from pyda.errors import PydaError, counted, match_arg


def _as_array(subset: Any, rows: int) -> np.ndarray:
    if isinstance(subset, slice):
        return np.arange(rows)[subset]
    if isinstance(subset, tuple) and len(subset) == 1 and np.ndim(subset[0]):
        return np.array(subset[0])  # from np.where
    chosen = np.array(subset, dtype=object if isinstance(subset, list) else None)
    if chosen.dtype != object or chosen.ndim != 1:
        return chosen
    if pd.api.types.infer_dtype(chosen) == "boolean":
        return np.where(pd.isna(chosen), False, chosen).astype(bool)
    return np.array(chosen.tolist())


def require_same_order(name: str, given: Any, frame: Frame) -> None:
    """Rows go by position. Refuse a pandas object whose labels would pick other rows."""
    if name == "subset" and isinstance(given, pd.Index) and given.dtype != bool:
        is_clear = frame.index.equals(pd.RangeIndex(len(frame)))
        remedy = "data.index.get_indexer(labels) to choose by label"
    elif isinstance(given, pd.Series | pd.DataFrame) and len(given) == len(frame) and frame.names:
        ours, theirs = frame.index, given.index
        is_clear = theirs.equals(ours) or not (theirs.isin(ours).all() and ours.isin(theirs).all())
        remedy = "series.loc[data.index] to match by label"
    else:
        return
    if not is_clear:
        raise PydaError(
            f"'{name}' is matched to the rows by position, but its pandas labels point to other "
            f"rows of the data. Pass {remedy}, or .to_numpy() if positions are meant."
        )


def subset_positions(subset: Any, rows: int) -> np.ndarray | None:
    """0-based positions from positions, a slice or a mask, in which missing counts as False."""
    if subset is None:
        return None
    try:
        chosen = _as_array(subset, rows)
    except (TypeError, ValueError):
        chosen = np.array(None)
    if chosen.ndim != 1 or chosen.dtype.kind not in "biuf":
        raise PydaError(
            f"'subset' must be 0-based row positions or a boolean mask, not {subset!r:.60}. "
            'For a condition write subset=data["x"] > 0.'
        )
    if chosen.dtype == bool or (len(chosen) == rows > 2 and np.isin(chosen, (0, 1)).all()):
        if len(chosen) != rows:
            raise PydaError(
                f"'subset' is a mask of length {len(chosen):,}, but the data has "
                f"{counted(rows, 'row')}. Give one True or False per row."
            )
        chosen = np.flatnonzero(chosen)
    if not len(chosen):
        raise PydaError("'subset' selects no rows. Check its condition.")
    if (chosen < 0).any():
        raise PydaError(
            f"'subset' holds the negative position {chosen.min()}. To leave rows out, as R's "
            "-train does, pass a mask or np.setdiff1d(np.arange(n), train)."
        )
    if (unfit := (chosen >= rows) | (chosen != np.floor(chosen))).any():
        raise PydaError(
            f"'subset' holds {chosen[unfit][0]}, but positions run from 0 to {rows - 1}. "
            "Subtract 1 from R's row numbers."
        )
    return chosen.astype(np.intp)


def omits_missing(na_action: Any, default: bool) -> bool:
    """Whether incomplete rows are dropped. R's spelling, "na.omit", is accepted too."""
    if na_action is None:
        return default
    if isinstance(na_action, str):
        na_action = na_action.removeprefix("na.").removeprefix("na_")
    return match_arg("na_action", na_action, ("omit", "exclude", "fail")) != "fail"


def frequency_weights(weights: Any, rows: int, used: np.ndarray | None = None) -> Floats | None:
    """A copy of the weights, checked in the rows that are `used`."""
    if weights is None:
        return None
    try:
        values = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise PydaError(
            "'weights' must be numbers, none missing: how often each row counts."
        ) from None
    if values.shape != (rows,):
        raise PydaError(
            f"'weights' has shape {values.shape}, but the data has {counted(rows, 'row')}. "
            "Give one weight per row, before any 'subset'."
        )
    unfit = np.flatnonzero(~np.isfinite(values) | (values < 0))
    if len(unfit := unfit if used is None else np.intersect1d(unfit, used)):
        raise PydaError(
            f"'weights' is {values[unfit[0]]} in the row at position {unfit[0]}. Weights are "
            "frequencies, so they must be finite and not negative."
        )
    return values
