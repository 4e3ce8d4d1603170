"""R's scale() and mahalanobis()."""

import pickle
from contextlib import nullcontext
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyda.errors import PydaError, checks_keywords, counted, listing
from pyda.parallel import each_block, single_threaded_blas
from pyda.rbase.arguments import as_floats, as_named_vector, as_pandas, checked_flag
from pyda.rbase.printing import print_matrix, print_vector

_BLOCK_CELLS = 1 << 16
_TALL = 10_000
_NO_LABELS = object()  # Names the columns of an array, whose numbers are only positions.


class _PrintsAsScaled:
    center: Any = None
    scale: Any = None

    def __repr__(self: Any) -> str:
        labels = self.axes if isinstance(self, pd.DataFrame) else (None, None)
        lines = [print_matrix(np.asarray(self), *labels)]
        for name, values in (("center", self.center), ("scale", self.scale)):
            if values is not None:
                names = getattr(values, "index", None)
                lines += [f'attr(,"scaled:{name}")', print_vector(values, names)]
        return "\n".join(lines)

    __str__ = __repr__

    def __deepcopy__(self, memo: Any = None) -> Any:
        return pickle.loads(pickle.dumps(self))


class ScaledFrame(_PrintsAsScaled, pd.DataFrame):
    """A scaled DataFrame with its `center` and `scale`. What is derived from it is plain."""

    _metadata = ["center", "scale"]


class ScaledArray(_PrintsAsScaled, np.ndarray):
    """A scaled array with its `center` and `scale`. What is derived from it is plain."""

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray.view, (np.asarray(self), ScaledArray), (self.center, self.scale)

    def __setstate__(self, state: Any) -> None:
        self.center, self.scale = state

    def __repr__(self) -> str:
        return super().__repr__() if self.ndim == 2 else repr(np.asarray(self))

    __str__ = __repr__


def _places(labels: pd.Index, columns: pd.Index, name: str) -> Any:
    """Where each of `columns` is among `labels`: by name if both have names."""
    if labels.equals(columns):
        return slice(None)
    if isinstance(labels, pd.RangeIndex) or isinstance(columns, pd.RangeIndex):
        if columns.name is not _NO_LABELS and set(labels) == set(columns):
            raise PydaError(
                f"'{name}' is numbered in another order than the columns of 'x', so it could match "
                "by number or by position. Put both in the same order, or pass an array."
            )
        return slice(None)
    if not (labels.is_unique and columns.is_unique):
        raise PydaError(f"'{name}' cannot be matched to repeated column names. Rename the columns.")
    positions = labels.get_indexer(columns)
    if (positions < 0).any():
        raise PydaError(
            f"'{name}' has no value for {listing(columns[positions < 0])}; it has "
            f"{listing(labels)}. Leave out such columns, or pass an array to match by position."
        )
    return positions


def _per_column(values: Any, columns: pd.Index, name: str) -> np.ndarray:
    """One finite number for each column: by name if there are names, else by position."""
    values = as_named_vector(values)
    if isinstance(values, pd.Series):
        values = values.iloc[_places(values.index, columns, name)]
    numbers = as_floats(values, name)
    if not numbers.size == max(numbers.shape, default=1) == len(columns):
        raise PydaError(
            f"length of '{name}' must equal the number of columns of 'x': "
            f"{len(columns)}, not {' x '.join(map(str, numbers.shape)) or 1}."
        )
    numbers = numbers.flatten()
    _refuse(~np.isfinite(numbers), columns, f"'{name}' is missing or infinite for {{}}.")
    return numbers


def _refuse(is_bad: np.ndarray, columns: pd.Index, message: str) -> None:
    if np.count_nonzero(is_bad):
        noun = "column" if is_bad.sum() == 1 else "columns"
        raise PydaError(message.format(f"{noun} {listing(columns[is_bad])}"))


def _columns_of(x: Any, values: np.ndarray) -> pd.Index:
    if values.ndim != 2 or not values.shape[1]:
        raise PydaError(f"'x' must have rows and columns, not the shape {values.shape}.")
    if isinstance(x, pd.DataFrame):
        return x.columns
    return pd.RangeIndex(values.shape[1], name=_NO_LABELS)


def _block_rows(values: np.ndarray) -> int:
    return max(_BLOCK_CELLS // values.shape[1], 256)


def _moments(values: np.ndarray, columns: pd.Index, center: Any) -> tuple[Any, np.ndarray]:
    """The centre (the means if `center` is True) and R's root mean square about it."""
    count, mean, squares = np.zeros((3, len(columns)))
    # Measured from a value of its own, a constant column has a spread of exactly zero.
    origin = values[0] if len(values) else mean.copy()
    if np.isnan(origin).any():
        origin = np.nan_to_num(np.fmax.reduce(values), posinf=0, neginf=0)
    for start in range(0, len(values), step := _block_rows(values)):
        rows = slice(start, start + step)
        block = np.subtract(values[rows].T, origin[:, None], order="C")
        size, total, gaps = block.shape[1], block.sum(1), None
        if not np.isfinite(total).all():
            infinite = np.isinf(values[rows]).any(0)
            _refuse(infinite, columns, "infinite values in {}. Replace them, or set them to NaN.")
            gaps = np.isnan(block)
            size, total = size - gaps.sum(1), np.nansum(block, 1)
        block_mean = total / np.maximum(size, 1)
        block -= block_mean[:, None]
        if gaps is not None:
            block[gaps] = 0
        weight = size / np.maximum(count + size, 1)
        squares += np.vecdot(block, block) + (block_mean - mean) ** 2 * count * weight
        mean += (block_mean - mean) * weight
        count += size
    _refuse(count == 0, columns, "no values to learn from in {}. Leave it out, or fill it in.")
    if center is True:
        center = origin + mean
    else:
        squares += count * (origin - (0 if center is None else center) + mean) ** 2
    return center, np.sqrt(squares / np.maximum(count - 1, 1))


def _option(value: Any, columns: pd.Index, name: str) -> Any:
    """True to learn the values from the data, None to do without, or the values themselves."""
    if value is None or isinstance(value, bool | np.bool_):
        return True if value else None
    return _per_column(value, columns, name)


@checks_keywords
def scale(x: Any, center: Any = True, scale: Any = True) -> ScaledFrame | ScaledArray:
    """Centre and scale columns, as R's `scale()`.

    Parameters
    ----------
    x : DataFrame, Series or array-like
        Numeric columns. Missing values are ignored, and stay missing.
    center, scale : bool or one number for each column
        True subtracts the mean and divides by the standard deviation (the root mean square
        if the columns are not centred on their means). A Series or dict is matched by name.

    Returns
    -------
    DataFrame or ndarray
        With the values that were used as `center` and `scale`, so that
        ``scale(test, z.center, z.scale)`` treats new rows alike.
    """
    x = as_pandas(x)
    x = x.to_frame() if isinstance(x, pd.Series) else x
    values = as_floats(x, "x")
    values = values[:, None] if values.ndim == 1 else values
    columns = _columns_of(x, values)
    center, scale = _option(center, columns, "center"), _option(scale, columns, "scale")
    if center is True or scale is True:
        with np.errstate(invalid="ignore", over="ignore"):
            center, spread = _moments(values, columns, center)
        if scale is True:
            scale = spread
            is_lost = ~np.isfinite(scale) | (scale > 0) & (scale < 1e-150)
            _refuse(is_lost, columns, "values too large or small to square in {}. Change units.")
    if scale is not None:
        _refuse(scale == 0, columns, "cannot rescale constant {}. Leave out what does not vary.")
    scaled = np.empty_like(values)

    def rescale(rows: slice) -> None:
        block = np.subtract(values[rows], 0 if center is None else center, out=scaled[rows])
        if scale is not None:
            block /= scale

    each_block(rescale, len(values), _block_rows(values), values.size)
    result: Any = scaled.view(ScaledArray)
    if isinstance(x, pd.DataFrame):
        result = ScaledFrame(scaled, x.index, columns, copy=False)
        center, scale = (v if v is None else pd.Series(v, columns) for v in (center, scale))
    result.center, result.scale = center, scale
    return result


def _covariance(cov: Any, columns: pd.Index) -> np.ndarray:
    """`cov` as a finite matrix, in the order of `columns`."""
    matrix = np.atleast_2d(as_floats(cov, "cov"))
    if matrix.shape != (len(columns),) * 2:
        raise PydaError(
            f"non-conformable arguments: 'x' has {counted(len(columns), 'column')}, "
            f"but 'cov' is {' x '.join(map(str, matrix.shape))}."
        )
    if isinstance(cov, pd.DataFrame):
        rows = cov.columns if isinstance(cov.index, pd.RangeIndex) else cov.index
        matrix = matrix[_places(rows, columns, "cov")][:, _places(cov.columns, columns, "cov")]
    _refuse(~np.isfinite(matrix).all(0), columns, "'cov' is missing or infinite for {}.")
    return matrix


def _whitener(cov: np.ndarray, columns: pd.Index, inverted: bool) -> np.ndarray:
    """A matrix W for which |W (x - center)|^2 is the squared distance."""
    variances = cov.diagonal()
    is_flat = variances <= 0
    if not inverted:
        _refuse(is_flat, columns, "system is singular: no variance in {}. Leave it out.")
    # As correlations, so that the units of the columns cannot make the matrix look singular.
    spread = np.sqrt(np.where(is_flat, 1, variances))
    matrix = cov / spread / spread[:, None]
    skew = matrix - matrix.T
    roots, vectors = np.linalg.eigh(matrix - skew / 2)
    noise = abs(roots[-1]) * len(roots) * 2.0**-52
    if skew.max() > 1e-6 or roots[0] < -1e3 * noise:
        raise PydaError("'cov' is not a covariance matrix: it must be symmetric positive definite.")
    if inverted:
        return (vectors * np.sqrt(np.maximum(roots, 0))).T * spread
    if roots[0] <= noise:
        _refuse(
            (np.abs(vectors[:, roots <= noise]) > 1e-6).any(1),
            columns,
            "system is computationally singular: {} are collinear. Leave one of them out.",
        )
    return (vectors / np.sqrt(roots)).T / spread


@checks_keywords
def mahalanobis(x: Any, center: Any, cov: Any, inverted: bool = False) -> Any:
    """Squared Mahalanobis distances from a centre, as R's `mahalanobis()`.

    Parameters
    ----------
    x : DataFrame, Series or array-like
        Rows of points, or a vector that is one point.
    center : array-like, or one number for all columns
    cov : DataFrame or array-like
        The covariance matrix. Like `center`, it is matched by name if it has names.
    inverted : bool
        Whether `cov` is already the inverse.

    Returns
    -------
    Series, ndarray or float
        A Series for a data frame, a float for one point. NaN for a row with a missing value.
    """
    x, cov = as_pandas(x), as_pandas(cov)
    values = np.atleast_1d(as_floats(x, "x"))
    is_point = values.ndim == 1 and (len(values) == 1 or as_floats(cov, "cov").size > 1)
    if values.ndim == 1:
        values = values[None] if is_point else values[:, None]
    columns = _columns_of(x, values)
    if is_point and isinstance(x, pd.Series) and len(x) > 1:
        columns = x.index
    is_numbered = isinstance(columns, pd.RangeIndex)
    if is_numbered and isinstance(cov, pd.DataFrame) and cov.shape[1] == len(columns):
        # Without names on x, cov's own order is the one that the centre must follow.
        columns = cov.columns[_places(cov.columns, columns, "cov")]
    # BLAS's threads would go on spinning, on the cores that a tall x is about to need.
    with single_threaded_blas() if len(values) > _TALL else nullcontext():
        whitener = _whitener(_covariance(cov, columns), columns, checked_flag("inverted", inverted))
    center = [center] * len(columns) if isinstance(center, Real) else center
    middle = _per_column(center, columns, "center")
    distances = np.empty(len(values))

    def measure(rows: slice) -> None:
        white = whitener @ np.subtract(values[rows].T, middle[:, None], order="C")
        np.einsum("ij,ij->j", white, white, out=distances[rows])

    each_block(measure, len(values), _block_rows(values), values.size)
    # An infinite value makes NaN too, but its row is not missing.
    if len(lost := np.isnan(distances).nonzero()[0]):
        distances[lost[~np.isnan(values[lost]).any(1)]] = np.inf
    if is_point:
        return float(distances[0])
    is_labelled = isinstance(x, pd.Series | pd.DataFrame)
    return pd.Series(distances, x.index, copy=False) if is_labelled else distances
