"""Text and Parquet files as frames of a few megabytes, with only the columns that are needed."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from pyda.data.files import Notes, ReadOptions, TextLayout, detect_layout, lines, read_blocks
from pyda.data.files.columns import to_frame
from pyda.data.files.reading import finish_frame, finish_table, reading_errors
from pyda.data.files.typed import plain_table
from pyda.data.frames import ColumnsFrame, Frame
from pyda.data.streams.stream import BLOCK_NUMBERS, Request
from pyda.errors import PydaError, listing
from pyda.rbase.levels import recode, sort_levels

TEXT_BLOCK_BYTES = 1 << 24
_HEAD_NUMBERS = 1 << 18
_FEWEST_ROWS = 1024
_COLUMN_BUFFER_BYTES = 1 << 16
_FOLDER_VALUE = re.compile(r"([^/\\=]+)=([^/\\]*)(?=[/\\])")


@dataclass(frozen=True)
class Piece:
    """Rows from position `start`, which one thread can read by itself."""

    frames: Callable[[], Iterator[Frame]]
    start: int = 0
    is_last: bool = True


@dataclass(frozen=True, eq=False)
class Reader:
    """`head` is the first rows, with the `ids` as its index. Text has the first file's `layout`."""

    format: str
    head: pd.DataFrame
    ids: tuple[str, ...]
    pieces: Callable[[Request], list[Piece]]
    layout: TextLayout | None = None


def _wanted(request: Request, head: pd.DataFrame) -> list[str]:
    names = list(map(str, head.columns))
    return list(filter(request.needs, names)) or names[:1]


def is_text(head: pd.DataFrame, name: str) -> bool:
    return name in head and pd.api.types.is_string_dtype(head[name].dtype)


def _require_columns(wanted: Sequence[str], present: Any) -> None:
    if lacking := [name for name in wanted if name not in present]:
        raise PydaError(f"the first file has {listing(lacking)}, and this one does not.")


def _values(column: pa.ChunkedArray) -> Any:
    """Numbers as NumPy has them, without a copy if possible. A frame converts the rest."""
    is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return column.to_numpy() if is_number else column


def _frame(table: pa.Table, names: list[str], index: pd.Index, known: dict[str, Any]) -> Frame:
    columns = [known[name] if name in known else _values(table[name]) for name in names]
    return ColumnsFrame(columns, tuple(names), len(index), index)


def text_reader(
    paths: Sequence[str], options: ReadOptions, notes: Notes, more_ids: Sequence[str]
) -> Reader:
    with reading_errors(paths[0], "text", options):
        layout = detect_layout(paths[0], options, notes)
        ids = (*layout.columns.ids, *more_ids)
        layout = replace(layout, columns=replace(layout.columns, ids=ids))
        first = next(read_blocks(paths[0], layout, Notes(), lines.HEAD_BYTES))
    # A column that is blank so far may have values further down.
    for name, kind in layout.columns.kinds.items():
        is_blank = kind == "unknown" and name not in (*first.column_names, *layout.columns.unnamed)
        if is_blank and _has_values(paths, layout, name):
            first = first.append_column(name, pa.nulls(len(first), pa.float64()))
    first = first.select([name for name in layout.columns.kinds if name in first.column_names])
    head = finish_table(first, layout.columns, notes)
    return Reader(
        "text", head, layout.columns.ids, partial(_text_pieces, paths, layout, head, notes), layout
    )


def _has_values(paths: Sequence[str], layout: TextLayout, name: str) -> bool:
    only = [name, next(other for other, kind in layout.columns.kinds.items() if kind != "unknown")]
    return any(name in table.column_names for table in _tables(paths, layout, Notes(), only))


def _tables(
    paths: Sequence[str], first: TextLayout, notes: Notes, only: list[str], text: Sequence[str] = ()
) -> Iterator[pa.Table]:
    """Later files have their own header and encoding, and the first one's kinds of column."""
    kinds = {**first.columns.kinds, **dict.fromkeys(text, "text")}
    for path in paths:
        with reading_errors(path, "text", first.options):
            layout = first
            if path != paths[0]:
                options = replace(first.options, row_names=False)
                try:
                    layout = detect_layout(path, options, Notes())
                except PydaError as error:
                    if "no rows of data" in str(error):
                        continue
                    raise
                _require_columns(only, layout.columns.kinds)
            own: Any = {name: kinds.get(name, kind) for name, kind in layout.columns.kinds.items()}
            layout = replace(layout, columns=replace(layout.columns, kinds=own))
            yield from read_blocks(path, layout, notes, TEXT_BLOCK_BYTES, only)


def _text_pieces(
    paths: Sequence[str], layout: TextLayout, head: pd.DataFrame, notes: Notes, request: Request
) -> list[Piece]:
    names, ids = _wanted(request, head), list(layout.columns.ids) * request.needs_index

    def frames() -> Iterator[Frame]:
        start = 0
        for table in _tables(paths, layout, notes, names + ids, request.text):
            rows = len(table)
            index = pd.RangeIndex(start, start := start + rows)
            if ids:
                index = to_frame(table.select(ids), layout.columns).index
            blank = {name: np.full(rows, np.nan) for name in {*names} - {*table.column_names}}
            yield _frame(table, names, index, blank)

    return [Piece(frames)]


@contextmanager
def open_parquet(path: str, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet

    with pa.OSFile(os.fsencode(path)) as source:
        # Without a buffer, Arrow loads each column of a row group whole.
        yield pyarrow.parquet.ParquetFile(
            source, pre_buffer=False, buffer_size=_COLUMN_BUFFER_BYTES, **options
        )


def _folder_values(paths: Sequence[str]) -> list[dict[str, Any]]:
    """The columns that Spark, Hive and Dask write as folders, such as year=2020."""
    found = [{key: unquote(text) for key, text in _FOLDER_VALUE.findall(path)} for path in paths]
    values: list[dict[str, Any]] = [{} for _ in paths]
    for key in found[0]:
        texts = [each.get(key, "__HIVE_DEFAULT_PARTITION__") for each in found]
        given = set(texts) - {"__HIVE_DEFAULT_PARTITION__"}
        parse = int if all(re.fullmatch(r"0|-?[1-9]\d*", text) for text in given) else str
        for each, text in zip(values, texts, strict=True):
            if len(set(texts)) > 1:
                each[key] = parse(text) if text in given else np.nan
    return values


def _repeated(value: Any, rows: int) -> Any:
    return (
        pa.chunked_array([pa.repeat(value, rows)])
        if isinstance(value, str)
        else np.full(rows, value)
    )


def parquet_reader(
    paths: Sequence[str], options: ReadOptions, notes: Notes, more_ids: Sequence[str]
) -> Reader:
    sizes, first = [], None
    for path in paths:
        with reading_errors(path, "parquet", options), open_parquet(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            sizes.append([group.num_rows for group in groups])
            if first is None and file.metadata.num_rows:
                rows = max(_FEWEST_ROWS, _HEAD_NUMBERS // file.metadata.num_columns)
                first = pa.Table.from_batches([next(filter(len, file.iter_batches(rows)))])
    if first is None:
        raise PydaError(f"there are no rows of data in {listing(paths)}.")
    notes.say("A Parquet file.")
    head = finish_frame(plain_table(first, notes).to_pandas(), options, notes)
    if more_ids:
        head = head.set_index(list(more_ids), append=not isinstance(head.index, pd.RangeIndex))
    stored = [name for name in first.column_names if name not in map(str, head.columns)]
    folders = [
        {key: value for key, value in each.items() if key not in first.column_names}
        for each in _folder_values(paths)
    ]
    pieces = partial(_parquet_pieces, paths, sizes, folders, head.assign(**folders[0]), stored)
    return Reader("parquet", head.assign(**folders[0]), tuple(stored), pieces)


def _parquet_pieces(
    paths: Sequence[str],
    sizes: list[list[int]],
    folders: list[dict[str, Any]],
    head: pd.DataFrame,
    ids: list[str],
    request: Request,
) -> list[Piece]:
    names, ids = _wanted(request, head), ids * request.needs_index
    stored = [name for name in names if name not in folders[0]] + ids
    rows = max(_FEWEST_ROWS, BLOCK_NUMBERS // max(len(request.columns or head.columns), 8))
    coded = [name for name in stored if name == request.labels and is_text(head, name)]

    def frames(
        path: str, groups: range, start: int, size: int, folder: dict[str, Any]
    ) -> Iterator[Frame]:
        # Equal blocks, since a short last one costs nearly as much Python as a full one.
        each = math.ceil(size / math.ceil(size / rows)) if size else rows
        with reading_errors(path, "parquet", ReadOptions()):
            with open_parquet(path) as file:
                _require_columns(stored, set(file.schema_arrow.names))
            with open_parquet(path, metadata=file.metadata, read_dictionary=coded) as file:
                batches = file.iter_batches(each, groups, stored, use_threads=False)
                for table in _evenly_cut(batches, each):
                    table = plain_table(table, Notes())
                    index = pd.RangeIndex(start, start := start + len(table))
                    known = {key: _repeated(value, len(table)) for key, value in folder.items()}
                    known |= {name: _sorted_labels(table[name]) for name in coded}
                    yield _frame(table, names, _index(table, ids, head) if ids else index, known)

    pieces, start = [], 0
    for path, groups, folder in zip(paths, sizes, folders, strict=True):
        # Small row groups are read together, but never so many that one thread has them all.
        first = held = 0
        for group, size in enumerate(groups, 1):
            held += size
            if held >= rows or group == len(groups):
                work = partial(frames, path, range(first, group), start, held, folder)
                pieces.append(Piece(work, start, is_last=False))
                first, start, held = group, start + held, 0
    return [*pieces[:-1], replace(pieces[-1], is_last=True)]


def _evenly_cut(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Arrow ends a batch wherever a column's dictionary changes, and passes differ in columns."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= rows:
            table = pa.Table.from_batches(held)
            held = table[rows:].to_batches() if len(table) > rows else []
            yield table[:rows]
    if held:
        yield pa.Table.from_batches(held)


def _sorted_labels(column: pa.ChunkedArray) -> Any:
    """Text that was read as categories, in the order that text has."""
    if not pa.types.is_dictionary(column.type):
        return column
    coded = column.combine_chunks()
    found = coded.dictionary.to_pylist()
    places = {label: place for place, label in enumerate(sort_levels(found))}
    codes = recode(coded.indices.fill_null(-1).to_numpy(), [places[label] for label in found])
    return pd.Categorical.from_codes(codes, pd.Index(places, dtype=object), validate=False)


def _index(table: pa.Table, ids: list[str], head: pd.DataFrame) -> pd.Index:
    index = table.select(ids).to_pandas(ignore_metadata=True).set_index(ids).index
    return index.set_names([name if name in head.index.names else None for name in ids])
