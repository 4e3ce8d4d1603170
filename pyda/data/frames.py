"""One read-only view of every kind of table that users bring."""

import contextlib
import functools
import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Columns, Matrix
from pyda.errors import PydaError, counted, listing, suggestion

Rows = np.ndarray | Sequence[int]

# Slicing a pandas frame costs as much as fetching this many columns, or joining this many rows.
_FEWEST_SLICED_COLUMNS, _FEWEST_SLICED_ROWS = 10, 20_000
# Columns up to this long are quicker copied together than fetched one by one.
_MOST_JOINED_ROWS = 1000


@functools.lru_cache(maxsize=8)
def default_names(width: int) -> tuple[str, ...]:
    """What the columns of a bare array are called."""
    return tuple(f"x{position + 1}" for position in range(width))


@functools.lru_cache(maxsize=16)
def _positions_by_name(names: tuple[str, ...]) -> dict[str, int]:
    """Repeated names are left out: they are an error only when someone asks for them."""
    counts = Counter(names)
    return {name: position for position, name in enumerate(names) if counts[name] == 1}


def is_numeric(column: Any) -> bool:
    """Whether the kernels can read `column` as it is."""
    return type(column) is np.ndarray and column.dtype.kind in "fiu"


class Frame(ABC):
    """Columns of equal length, left where the user has them.

    `names` is None for a bare array, whose columns answer to x1, x2 and so on; `headers` has the
    names in either case. A column is a 1-D NumPy or pandas array: never write to it.
    """

    withheld: frozenset[str] = frozenset()

    def __init__(self, names: tuple[str, ...] | None, shape: tuple[int, int], index: Any) -> None:
        self.names = names
        self.headers = default_names(shape[1]) if names is None else names
        self.shape = shape
        self._index = index
        self._positions: dict[str, int] | None = None
        # Text is coded once, however often a design reads it.
        self.coded: dict[str, Any] = {}

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def index(self) -> pd.Index:
        if self._index is None:
            self._index = pd.RangeIndex(len(self))
        return self._index

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where the named columns are."""
        if self._positions is None:
            self._positions = _positions_by_name(self.headers)
        try:
            return [self._positions[name] for name in names]
        except KeyError as error:
            name = error.args[0]
        if name in self.headers:
            raise PydaError(
                f"duplicated name '{name}' in the data: {self.headers.count(name)} columns have "
                "it. Give each column its own name."
            )
        raise PydaError(
            f"object '{name}' not found: the data have no such column."
            + (
                self.index_hint(name)
                or suggestion(name, self.headers)
                or f" They have {listing(self.headers) or 'none'}."
            )
        )

    def index_hint(self, name: str) -> str:
        """A sentence for a message, if a column that is sought is in the index."""
        if name not in [str(each) for each in self.index.names if each is not None]:
            return ""
        return f" '{name}' is in the index: make it a column with .reset_index()."

    def column(self, name: str) -> Any:
        return self._column(self.positions([name])[0])

    def numbers(self, names: tuple[str, ...]) -> Matrix | None:
        """The named columns, or None unless all are plain NumPy numbers."""
        positions = self.positions(names)
        if (block := self._block(positions)) is not None:
            return block
        columns = list(itertools.takewhile(is_numeric, map(self._column, positions)))
        return Columns(columns) if len(columns) == len(positions) else None

    def renamed(self, names: tuple[str, ...]) -> "Frame":
        """The same columns under other names."""
        frame = object.__new__(type(self))
        vars(frame).update(vars(self), names=names, headers=names, _positions=None, coded={})
        return frame

    def without(self, names: Collection[str]) -> "Frame":
        """The other columns, not copied. A formula may still subtract those in `names`."""
        return _Remainder(self, frozenset(names))

    def take(self, positions: Rows | slice) -> "Frame":
        """The rows at `positions`, which keep their index."""
        if not isinstance(positions, slice | np.ndarray):
            positions = np.asarray(positions, dtype=np.intp)
        return self._take(positions)

    def to_pandas(self) -> pd.DataFrame:
        """A copy as a DataFrame."""
        columns = {position: self._column(position) for position in range(self.shape[1])}
        return pd.DataFrame(columns, index=self.index).set_axis(list(self.headers), axis=1)

    def _block(self, positions: list[int]) -> np.ndarray | None:
        return None

    @abstractmethod
    def _column(self, position: int) -> Any: ...

    @abstractmethod
    def _take(self, rows: slice | np.ndarray) -> "Frame": ...


class _Remainder(Frame):
    def __init__(self, whole: Frame, withheld: frozenset[str]) -> None:
        self._whole, self.withheld = whole, withheld
        self._kept = [at for at, name in enumerate(whole.headers) if name not in withheld]
        names = tuple(whole.headers[at] for at in self._kept)
        super().__init__(names, (len(whole), len(names)), whole._index)

    def _column(self, position: int) -> Any:
        return self._whole._column(self._kept[position])

    def _block(self, positions: list[int]) -> np.ndarray | None:
        return self._whole._block([self._kept[position] for position in positions])

    def _take(self, rows: slice | np.ndarray) -> Frame:
        return _Remainder(self._whole._take(rows), self.withheld).renamed(self.headers)


def _column_run(data: pd.DataFrame, run: range) -> pd.DataFrame:
    return data if len(run) == data.shape[1] else data.iloc[:, run.start : run.stop]


class _PandasFrame(Frame):
    """Keeps what it has fetched, as a design reads a column several times and pandas is slow."""

    def __init__(self, data: pd.DataFrame, labels: list[Any]) -> None:
        super().__init__(tuple(map(str, labels)), data.shape, data.index)
        self._data, self._labels = data, labels
        self._columns: dict[int, Any] = {}
        self._blocks: dict[range, np.ndarray | None] = {}

    def _column(self, position: int) -> Any:
        if position not in self._columns:
            data, label = self._data, self._labels[position]
            is_key = isinstance(label, str) and data.columns.is_unique  # thrice as quick as iloc
            self._columns[position] = _from_series(
                data[label] if is_key else data.iloc[:, position]
            )
        return self._columns[position]

    def _block(self, positions: list[int]) -> np.ndarray | None:
        run = range(positions[0], positions[0] + len(positions))
        are_few = len(run) < min(self.shape[1], _FEWEST_SLICED_COLUMNS)
        if (are_few and len(self) < _FEWEST_SLICED_ROWS) or positions != list(run):
            return None
        if run not in self._blocks:
            self._blocks[run] = self._joined(run)
        return self._blocks[run]

    def _joined(self, run: range) -> np.ndarray | None:
        """The columns as one array of numbers, unless they are long and that would copy them."""
        is_short = len(self) <= _MOST_JOINED_ROWS
        head = _column_run(self._data if is_short else self._data.iloc[:1], run)
        if not all(isinstance(of, np.dtype) and of.kind in "fiu" for of in head.dtypes.tolist()):
            return None
        if is_short:
            return head.to_numpy()
        is_view = np.may_share_memory(head.to_numpy(), self._column(run.start))
        return _column_run(self._data, run).to_numpy() if is_view else None

    def _take(self, rows: slice | np.ndarray) -> Frame:
        return _PandasFrame(self._data.iloc[rows], self._labels).renamed(self.headers)

    def __getstate__(self) -> dict[str, Any]:
        # Each fetched view would be pickled as one more copy of the data.
        return vars(self) | {"_columns": {}, "_blocks": {}}


class _ArrayFrame(Frame):
    def __init__(self, array: np.ndarray, names: Any = None, index: Any = None) -> None:
        super().__init__(names, (len(array), array.shape[1]), index)
        self._array = array

    def _column(self, position: int) -> Any:
        return self._array[:, position]

    def numbers(self, names: tuple[str, ...]) -> Matrix | None:
        if self._array.dtype.kind not in "fiub":
            return None
        if names == self.headers:
            return self._array
        return Columns([self._array[:, position] for position in self.positions(names)])

    def _take(self, rows: slice | np.ndarray) -> Frame:
        return _ArrayFrame(self._array[rows], self.names, self.index[rows])


class ColumnsFrame(Frame):
    """Separate columns. Those of polars and Arrow are converted when first read."""

    def __init__(self, columns: list, names: Any, length: int, index: Any = None) -> None:
        super().__init__(names, (length, len(columns)), index)
        self._columns = columns

    def _column(self, position: int) -> Any:
        column = self._columns[position]
        if _library(column) in _ARROW_LIBRARIES:
            column = self._columns[position] = _from_arrow(column)
        return column

    def _take(self, rows: slice | np.ndarray) -> Frame:
        index = self.index[rows]
        columns = [self._column(position)[rows] for position in range(self.shape[1])]
        return ColumnsFrame(columns, self.names, len(index), index)


_ARROW_LIBRARIES = ("polars", "pyarrow")


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _from_arrow(column: Any) -> Any:
    if _library(column) == "polars":
        if (column.dtype.is_float() or column.dtype.is_integer()) and not column.null_count():
            return column.to_numpy()
        # A polars Categorical lists its categories as first met; only an Enum has an order.
        if str(column.dtype).startswith("Categorical"):
            column = column.cast(str)
        elif str(column.dtype).startswith("Enum"):
            return column.to_pandas().array.as_unordered()
    return _from_series(column.to_pandas())


def _from_series(series: pd.Series | pd.Index) -> Any:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _unmasked(array: Any) -> np.ndarray:
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        return np.where(array.mask, np.nan if array.dtype.kind in "fiu" else None, array.data)  # type: ignore[arg-type]
    return np.asarray(array)


def _from_lists(cells: Any) -> np.ndarray:
    """Numbers if every cell is one. Else objects: NumPy would make text of 1.5 beside 'a'."""
    try:
        array = np.array(cells, dtype=object)
    except ValueError:
        raise PydaError("the data must be rows by columns, but its lists nest unevenly.") from None
    types = set(map(type, array.flat))
    if types <= {float, np.float64, int, np.int64}:
        with contextlib.suppress(OverflowError):
            return array.astype(np.int64 if types <= {int, np.int64} else np.float64)
    return array


def _as_column(name: str, values: Any) -> Any:
    """A 1-D array, or a 0-D one for a scalar."""
    if isinstance(values, pd.Series | pd.Index):
        return _from_series(values)
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if _library(values) in _ARROW_LIBRARIES and hasattr(values, "__len__"):
        return _from_arrow(values)
    column = _unmasked(values) if hasattr(values, "__array__") else _from_lists(values)
    if column.ndim == 2 and column.shape[1] == 1:
        return column[:, 0]
    if column.ndim > 1:
        raise PydaError(f"column '{name}' has shape {column.shape}. Give one value for each row.")
    return column


def _from_mapping(data: Mapping, index: Any = None) -> Frame:
    names = tuple(map(str, data))
    columns = [_as_column(name, values) for name, values in zip(names, data.values(), strict=True)]
    lengths = {
        len(column): name for name, column in zip(names, columns, strict=True) if column.ndim
    }
    if len(lengths) > 1:
        found = ", ".join(f"'{name}' has {length:,}" for length, name in lengths.items())
        raise PydaError(f"arguments imply differing number of rows: {found}.")
    length = next(iter(lengths), 1 if columns else 0)
    indexes = [values.index for values in data.values() if isinstance(values, pd.Series)]
    if indexes:
        index = indexes[0]
        if not all(index.equals(other) for other in indexes):
            raise PydaError(
                "the Series in the data have different indexes, so their rows may not match. "
                "Join them with pandas.DataFrame(), or pass their .to_numpy()."
            )
    columns = [column if column.ndim else column.repeat(length) for column in columns]
    return ColumnsFrame(columns, names, length, index)


def _from_array(array: np.ndarray) -> Frame:
    if array.dtype.names and array.ndim <= 1:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    array = _unmasked(array)
    if array.ndim not in (1, 2):
        raise PydaError(f"the data must be rows by columns, not an array of shape {array.shape}.")
    return _ArrayFrame(array if array.ndim == 2 else array[:, None])


def _from_rows(rows: Sequence) -> Frame:
    if rows and all(isinstance(row, Mapping | pd.Series) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row.keys())  # noqa: SIM118
        return _from_mapping({name: [row.get(name) for row in rows] for name in names})
    widths = [len(row) if pd.api.types.is_list_like(row) else 1 for row in rows]
    if len(set(widths)) > 1:
        odd = next(row for row, width in enumerate(widths) if width != widths[0])
        raise PydaError(
            f"the rows differ in length: row 0 has {counted(widths[0], 'value')} and row {odd} "
            f"has {widths[odd]}."
        )
    return _from_array(_from_lists(rows))


def row_frame(row: pd.Series) -> Frame:
    """A Series as one row, with its index as the column names."""
    cells = dict(zip(row.index, row.tolist(), strict=True))
    if len(cells) < len(row):
        raise PydaError("the row has duplicated names. Give each value its own name.")
    return _from_mapping(cells, None if row.name is None else pd.Index([row.name]))


def as_frame(data: Any) -> Frame:
    """View `data` as a Frame. Later changes to the set of its columns do not reach the view."""
    if isinstance(data, pd.DataFrame):
        return _PandasFrame(data.copy(deep=False), data.columns.tolist())
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if isinstance(data, Frame):
        return data
    if isinstance(data, pd.Series):
        names = None if data.name is None else (str(data.name),)
        return ColumnsFrame([_from_series(data)], names, len(data), data.index)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, list | tuple | range):
        return _from_rows(data)
    library = _library(data)
    if library == "polars" and hasattr(data, "get_columns"):
        return ColumnsFrame(data.get_columns(), tuple(data.columns), len(data))
    if library == "pyarrow" and hasattr(data, "column_names"):
        return ColumnsFrame(list(data.columns), tuple(data.column_names), len(data))
    if library != "dask" and hasattr(data, "__array__") and hasattr(data, "__len__"):
        if library in _ARROW_LIBRARIES or isinstance(data, pd.api.extensions.ExtensionArray):
            name = getattr(data, "name", "")
            return ColumnsFrame([_as_column(name, data)], (name,) if name else None, len(data))
        return _from_array(np.asarray(data))
    remedies = {"polars": " Call .collect() first.", "scipy": " Call .toarray() first."}
    remedy = " To read a file, use pyda.read_data()." if isinstance(data, str) else ""
    raise PydaError(
        "the data must be a data frame, a dict of columns, an array or a list of rows, not "
        f"{type(data).__name__}.{remedies.get(library, remedy)}"
    )
