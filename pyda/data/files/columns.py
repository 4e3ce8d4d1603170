"""What each column of a table of text holds, and the cleaning that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyda.data.files import cells
from pyda.data.files.grid import unique_names
from pyda.data.files.ids import find_ids
from pyda.data.files.options import Notes, ReadOptions
from pyda.errors import PydaError, listing

Kind = Literal["integer", "number", "logical", "text", "id", "unknown"]


@dataclass(frozen=True)
class Columns:
    """Every column's name and kind, in the file's order, as its first rows show them."""

    kinds: Mapping[str, Kind]
    ids: tuple[str, ...]
    unnamed: tuple[str, ...]
    dec: str


def _kind(values: cells.Column) -> Kind:
    if values.null_count == len(values):
        return "unknown"
    kinds: dict[str, Kind] = {"int64": "integer", "double": "number", "bool": "logical"}
    return kinds.get(str(values.type), "text")


def _is_blank(column: cells.Column) -> cells.Column:
    return pc.equal(pc.utf8_trim(column, cells.PADDING), "")


def empty_rows(table: pa.Table) -> cells.Column | None:
    """A mask of the rows in which all text is blank and all else is missing, if there are any."""
    empty = None
    for column in table.itercolumns():
        blank = _is_blank(column) if pa.types.is_string(column.type) else column.is_null()
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return None
    return empty


def without_empty_rows(raw: pa.Table) -> pa.Table:
    """A table of raw text without the rows that are blank. A row of NAs is data, and stays."""
    return raw if (empty := empty_rows(raw)) is None else raw.filter(pc.invert(empty))


def name_columns(header: Sequence[str], notes: Notes) -> tuple[list[str], tuple[str, ...]]:
    """A distinct name for each column, and those of the names that had to be made up."""
    names = unique_names(header, notes)
    return names, tuple(name for name, given in zip(names, header, strict=True) if not given)


def describe_columns(
    raw: pa.Table, unnamed: tuple[str, ...], dec: str, options: ReadOptions, notes: Notes
) -> tuple[Columns, pa.Table]:
    """Judge the columns from a table of raw text, which comes back cleaned."""
    if not len(raw):
        raise PydaError(f"there are no rows of data under the names {listing(raw.column_names)}.")
    text = dict(zip(raw.column_names, raw.columns, strict=True))
    said = {name: Notes() for name in text}
    typed = {name: cells.infer(name, text[name], dec, options, said[name]) for name in text}
    kinds = {name: _kind(values) for name, values in typed.items()}
    used = {n: values for n, values in typed.items() if kinds[n] != "unknown" or n not in unnamed}
    ids = find_ids(used, options, notes, unnamed=unnamed, cells=text)
    for name in text:
        if name in ids:
            kinds[name], typed[name] = "id", cells.as_id(cells.as_text(text[name], options))
        elif kinds[name] == "unknown" and is_empty(text[name]):
            del typed[name]
        else:
            notes.facts += said[name].facts
            notes.doubts += said[name].doubts
    return Columns(kinds, ids, unnamed, dec), pa.table(typed)


def is_empty(column: cells.Column) -> bool:
    return bool(pc.all(_is_blank(column)).as_py())


def clean_table(table: pa.Table, columns: Columns, options: ReadOptions, notes: Notes) -> pa.Table:
    """Give each column that is still raw text its type, and leave out those that are blank.

    A column of numbers with a stray cell comes back as text.
    """
    cleaned = {}
    for name, values in zip(table.column_names, table.columns, strict=True):
        kind = columns.kinds[name]
        if not pa.types.is_string(values.type):
            cleaned[name] = values
        elif kind in ("text", "id", "logical"):
            text = cells.as_text(values, options)
            logical = cells.as_logical(text, letters=True) if kind == "logical" else None
            typed = cells.as_id(text) if kind == "id" else logical
            cleaned[name] = text if typed is None else typed
        elif kind != "unknown" or not is_empty(values):
            typed = cells.infer(name, values, columns.dec, options, notes)
            widen = kind == "number" and pa.types.is_integer(typed.type)
            cleaned[name] = typed.cast(pa.float64(), safe=False) if widen else typed
    return pa.table(cleaned)


def to_frame(table: pa.Table, columns: Columns) -> pd.DataFrame:
    """A cleaned table as a frame, with its ids as the index."""
    frame = table.to_pandas(use_threads=len(table) > 50_000)
    for name, values in zip(table.column_names, table.columns, strict=True):
        if values.null_count and pa.types.is_boolean(values.type):
            frame[name] = frame[name].astype("boolean")
    if not columns.ids:
        return frame
    frame = frame.set_index(list(columns.ids))
    frame.index.names = [None if name in columns.unnamed else name for name in columns.ids]
    return with_row_names(frame)


def with_row_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Name whole-number row names "", since an index without a name counts positions from 0."""
    if frame.index.name is None and frame.index.dtype.kind in "iu":
        frame.index = frame.index.rename("")
    return frame
