"""Group statistics from the figures that a textbook or a paper prints."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.core.stats import GroupStats
from pyda.core.whitening import reciprocal
from pyda.data.design import learn_columns
from pyda.data.frames import as_frame
from pyda.data.source import KnownStats
from pyda.errors import PydaError, counted, listing

# Printed figures are rounded, so their correlations may miss being possible by about this much.
_ROUNDING = 1e-8


def _numbers(values: Any, name: str) -> Floats:
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise PydaError(f"{name} must be numbers, in rows of equal length.") from None
    if not np.isfinite(numbers).all():
        raise PydaError(f"{name} must be numbers, none missing or infinite.")
    return numbers


def _names(values: Any) -> list[Any] | None:
    """The keys of a dict, or an index that is not just positions."""
    if isinstance(values, Mapping):
        return list(values)
    index = values.index if isinstance(values, pd.Series | pd.DataFrame) else None
    is_default = index is None or (isinstance(index, pd.RangeIndex) and index.start == 0)
    return None if index is None or is_default else index.tolist()


def _order(given: Sequence[Any], wanted: Sequence[Any], name: str) -> list[int]:
    if len(given) != len(wanted) or set(given) != set(wanted):
        raise PydaError(f"{name} has {listing(given)}, but {listing(wanted)} are needed.")
    return [given.index(label) for label in wanted]


def _by_class(values: Any, classes: Sequence[Any], name: str) -> list[Any]:
    items = list(values.values() if isinstance(values, Mapping) else values)
    if names := _names(values):
        return [items[at] for at in _order(names, classes, f"'{name}'")]
    if len(items) != len(classes):
        found = counted(len(items), "entry", "entries")
        raise PydaError(f"'{name}' has {found} for the classes {listing(classes)}.")
    return items


def _covariance(given: Any, columns: list[str] | None, size: int, name: str) -> Floats:
    matrix = np.atleast_2d(_numbers(given, name))
    if matrix.shape != (size, size):
        raise PydaError(f"{name} must be {size} x {size} to match 'means', not {matrix.shape}.")
    if columns and (own := _names(given.T) if isinstance(given, pd.DataFrame) else None):
        across = _order(list(map(str, own)), columns, name)
        down = _order(list(map(str, _names(given) or own)), columns, name)
        matrix = matrix[down][:, across]
    scales = reciprocal(np.sqrt(np.abs(matrix.diagonal())))
    scales = np.where(scales > 0, scales, 1)
    scaled = matrix * scales * scales[:, None]
    if (uneven := np.argwhere(np.abs(scaled - scaled.T) > _ROUNDING)).size:
        i, j = uneven[0]
        raise PydaError(
            f"{name} is not symmetric: it has {matrix[i, j]:g} at [{i}, {j}] and "
            f"{matrix[j, i]:g} at [{j}, {i}]. Give the whole matrix."
        )
    if np.linalg.eigvalsh(scaled)[0] < -_ROUNDING:
        raise PydaError(
            f"{name} is not positive semi-definite, so no data can have it. Check the figures, or "
            "give more digits."
        )
    return (matrix + matrix.T) / 2


def read_given(means: Any, covariances: Any, counts: Any) -> KnownStats:
    """Classes without names are 1, 2 and so on, and variables x1, x2."""
    names = _names(means) or _names(counts)
    names = names or (list(covariances) if isinstance(covariances, Mapping) else None)
    if isinstance(means, Mapping):
        rows = list(means.values())
        is_named = all(isinstance(row, Mapping | pd.Series) for row in rows)
        means = pd.DataFrame(list(map(dict, rows))) if is_named else rows
    centres = _numbers(means, "'means'")
    centres = centres[:, None] if centres.ndim == 1 else centres
    if centres.ndim != 2 or not centres.size:
        raise PydaError("'means' must have a row for each class, and a column for each variable.")
    classes = tuple(names or range(1, len(centres) + 1))
    if len(set(classes)) != len(centres):
        raise PydaError(f"'means' must have one row for each of the classes {listing(classes)}.")
    sizes = [counts] * len(classes) if np.isscalar(counts) else _by_class(counts, classes, "counts")
    weights = _numbers(sizes, "'counts'")
    if weights.ndim != 1 or weights.min() < 1:
        raise PydaError("'counts' must be the number of rows of each class, at least 1.")

    is_listed = isinstance(covariances, list | tuple) and any(np.ndim(c) == 2 for c in covariances)
    has_variances = centres.shape[1] == 1 and np.ndim(covariances) == 1 and len(covariances) > 1
    per_class = isinstance(covariances, Mapping) or is_listed or has_variances
    per_class = per_class or _numbers(covariances, "'covariances'").ndim == 3
    matrices = _by_class(covariances, classes, "covariances") if per_class else [covariances]
    tables = [each for each in (means, *matrices) if isinstance(each, pd.DataFrame)]
    found = next(filter(None, (_names(table.T) for table in tables)), None)
    columns = found and list(map(str, found))
    titles = [f"the covariance of {listing([label])}" for label in classes]
    scatter = np.array(
        [
            _covariance(matrix, columns, centres.shape[1], title if per_class else "'covariances'")
            for matrix, title in zip(matrices, titles, strict=False)
        ]
    )
    scatter *= (weights - 1)[:, None, None] if per_class else weights.sum() - len(classes)
    if columns and len(columns) != centres.shape[1]:
        raise PydaError(f"'means' must have a column for each of {listing(columns)}.")
    design = learn_columns(as_frame(pd.DataFrame(centres, columns=columns) if columns else centres))
    stats = GroupStats(weights, centres, scatter)
    return KnownStats(design=design, levels=classes, classes=classes, known=stats)
