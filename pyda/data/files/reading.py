"""`read_data`: any supported file as a data frame, and what was detected on the way."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pyda.data.files import typed
from pyda.data.files.cells import doubt_text
from pyda.data.files.columns import Columns, describe_columns, to_frame
from pyda.data.files.ids import doubt_moved, find_ids, is_row_number
from pyda.data.files.layout import TextLayout, read_head
from pyda.data.files.options import Notes, ReadOptions
from pyda.data.files.sheets import read_sheet
from pyda.data.files.text import read_blocks
from pyda.errors import PydaError, checks_keywords, counted, listing, suggestion, warn

_SIGNATURES = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"ARROW1": "feather",
    b"$FL2": "spss",
    b"$FL3": "spss",
    b"<stata_dta>": "stata",
}
# A workbook is known by its signature alone: many a ".xls" export is text.
_SUFFIXES = {".rds": "rds", ".rdata": "rdata", ".rda": "rdata", ".dta": "stata"}
_SUFFIXES |= {".sav": "spss", ".parquet": "parquet"}
_GRID_OPTIONS = ("dec", "skip", "header", "na_strings")
_OPTIONS = {
    "text": ("sep", "encoding", *_GRID_OPTIONS),
    "workbook": ("sheet", *_GRID_OPTIONS),
    "rds": ("sheet", "encoding"),
    "rdata": ("sheet", "encoding"),
    "spss": ("encoding",),
    "stata": ("encoding",),
}


@dataclass(frozen=True)
class Reading:
    """A file's data, and how it was read. It prints as plain sentences."""

    frame: pd.DataFrame
    format: str  # as from `file_format`
    given: ReadOptions
    used: ReadOptions  # given or detected; None where the format has no such thing
    names: tuple[str, ...]  # the file's columns in order, with those in the index or left out
    facts: tuple[str, ...]
    doubts: tuple[str, ...]
    layout: TextLayout | None = None

    def __str__(self) -> str:
        rows, columns = self.frame.shape
        return "\n".join([f"{counted(rows, 'row')} and {counted(columns, 'column')}.", *self.facts])


def file_format(path: str | os.PathLike[str]) -> str:
    """'text', 'workbook', 'rds', 'rdata', 'spss', 'stata', 'parquet' or 'feather'."""
    if not isinstance(path, str | os.PathLike):
        raise PydaError(f"the path must be a file name, not {type(path).__name__}.")
    file = Path(os.path.expanduser(path))
    if "://" in str(path):
        raise PydaError(f"cannot open file '{path}': download it first, and give its path.")
    try:
        if file.exists() and not file.is_file():
            raise PydaError(f"cannot open file '{path}': it is a folder or a device, not a file.")
        with open(file, "rb") as opened:
            start = opened.read(16)
    except OSError as error:
        hint = ""
        if isinstance(error, FileNotFoundError) and os.access(file.parent, os.R_OK):
            hint = suggestion(file.name, os.listdir(file.parent))
        raise PydaError(f"cannot open file '{path}': {error.strerror}.{hint}") from error
    if not start:
        raise PydaError(f"no lines available in input: '{path}' is empty.")
    by_content = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
    return next(by_content, _SUFFIXES.get(file.suffix.lower(), "text"))


def finish_table(table: pa.Table, columns: Columns, notes: Notes) -> pd.DataFrame:
    """The frame, after the checks that need whole columns."""
    known = {*table.column_names, *columns.unnamed}
    if empty := [name for name in columns.kinds if name not in known]:
        notes.say(f"Left out for being empty: {listing(empty)}.")
    if table.num_columns == 1 and (mark := re.search("[,;]", table.column_names[0])):
        notes.doubt(
            f"there is only one column, with '{mark[0]}' in its name. If it holds whole rows, "
            "give sep=, or split it with the spreadsheet's Text to Columns."
        )
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name in columns.unnamed and name not in columns.ids:
            notes.doubt(f"a column has no name, and is read as '{name}'.")
        if name not in columns.ids and pa.types.is_string(values.type):
            doubt_text(name, values, columns.dec, notes)
    return to_frame(table, columns)


def finish_frame(frame: pd.DataFrame, options: ReadOptions, notes: Notes) -> pd.DataFrame:
    """Move the ids of a typed file to the index, and check its labels."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind in "iuf":
            columns[name] = pa.array(column, from_pandas=column.hasnans)
        elif column.dtype.kind in "bmMc" or pd.api.types.infer_dtype(column) == "bytes":
            columns[name] = pa.nulls(len(frame))
        else:
            columns[name] = pa.array(column.astype(pd.StringDtype("pyarrow"))).cast(pa.string())
    ids = find_ids({str(name): values for name, values in columns.items()}, options, notes)
    for name, values in columns.items():
        if str(name) not in ids and pa.types.is_string(values.type):
            doubt_text(str(name), values, ".", notes)
    if not ids:
        return frame
    moved = [name for name in frame if str(name) in ids]
    for name in moved:  # SPSS and R store whole numbers as doubles
        if frame[name].dtype.kind == "f" and (frame[name].abs() < 2**53).all():
            frame[name] = frame[name].astype("int64" if (frame[name] % 1 == 0).all() else float)
    has_row_names = not isinstance(frame.index, pd.RangeIndex) or bool(frame.index.name)
    return frame.set_index(moved, append=has_row_names)


def _read(path: str, kind: str, options: ReadOptions) -> Reading:
    notes, used, layout = Notes(), options, None
    if kind == "text":
        layout, table = read_head(path, options, notes)
        columns, used = layout.columns, layout.detected()
        if table is None:
            [table] = read_blocks(path, layout, notes)
            for name in table.column_names if options.row_names is None else ():
                if name not in columns.ids and is_row_number(name, table[name]):
                    columns = replace(columns, ids=(*columns.ids, name))
                    doubt_moved(name, notes)
    elif kind == "workbook":
        raw, unnamed, used = read_sheet(path, options, notes)
        columns, table = describe_columns(raw, unnamed, used.dec or ".", options, notes)
    elif kind in ("rds", "rdata"):
        frame, chosen = typed.read_r(path, options, notes)
        used = replace(options, sheet=chosen)
    elif kind in ("spss", "stata"):
        frame = typed.read_labelled(path, kind, options, notes)
    else:
        frame = typed.read_arrow(path, kind, notes)
    if kind in ("text", "workbook"):
        names, frame = tuple(columns.kinds), finish_table(table, columns, notes)
        ids = columns.ids
    else:
        names, frame = tuple(map(str, frame)), finish_frame(frame, options, notes)
        ids = tuple(name for name in names if name in map(str, frame.index.names))
    used = replace(used, row_names=ids)
    return Reading(frame, kind, options, used, names, (*notes.facts,), (*notes.doubts,), layout)


def read_described(path: str | os.PathLike[str], options: ReadOptions) -> Reading:
    """Read as `read_data` does, and return its warnings as `doubts` instead of issuing them."""
    kind = file_format(path)
    with reading_errors(path, kind, options):
        return _read(os.path.expanduser(path), kind, options)


@contextlib.contextmanager
def reading_errors(path: str | os.PathLike[str], kind: str, options: ReadOptions) -> Iterator[None]:
    """Refuse options that a file of `kind` lacks, and name the file in errors from reading it."""
    if unused := [o for o in options.given() if o not in ("row_names", *_OPTIONS.get(kind, ()))]:
        raise PydaError(f"'{path}' is a {kind} file, to which {listing(unused)} cannot apply.")
    try:
        yield
    except PydaError as error:
        error.args = (f"{error} (File: '{path}')",)
        raise
    except Exception as error:
        if kind == "text" and isinstance(error, UnicodeError):
            raise PydaError(
                f"'{path}' is not {options.encoding or 'UTF-8'} text. "
                "Give encoding=, such as 'cp1252' or 'mac_roman'."
            ) from error
        # Each library has errors of its own for a damaged file; in text, only its bytes can be.
        if isinstance(error, MemoryError) or (kind == "text" and not isinstance(error, OSError)):
            raise
        raise PydaError(
            f"cannot read '{path}' as a {kind} file: {error or type(error).__name__}. "
            "It may be damaged, protected or of another format: save it again, or as CSV."
        ) from error


@checks_keywords
def read_data(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    dec: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    na_strings: str | Sequence[str] | None = None,
    row_names: str | int | Sequence[str | int] | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Read a text, spreadsheet, R, SPSS, Stata or Parquet file. What is not given is detected.

    Parameters
    ----------
    path : str or path
    sep, dec : str, optional
        The separator ('' for any white space) and the decimal mark.
    skip : int, optional
        The number of lines above the header.
    header : bool, optional
        Whether the first line holds the column names.
    sheet : str or int, optional
        A workbook's sheet or an .RData file's table, by name or by number from 1.
    encoding : str, optional
    na_strings : str or list of str, optional
        The cells that are missing, in place of 'NA'. An empty cell always is.
    row_names : str, int, list or False, optional
        The columns for the index, by name or by number from 1, in place of the detected ids;
        False for none.
    verbose : bool
        Print what was detected.

    Returns
    -------
    DataFrame
        Row names and ids are its index, so that `.` in a formula leaves them out.
    """
    options = ReadOptions(sep, dec, skip, header, sheet, encoding, na_strings, row_names)
    reading = read_described(path, options)
    if verbose:
        print(reading)
    for doubt in reading.doubts:
        warn(doubt)
    return reading.frame
