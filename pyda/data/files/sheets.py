"""Read a table from an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyda.data.files.cells import decimal_mark, is_number, tidy
from pyda.data.files.columns import name_columns, without_empty_rows
from pyda.data.files.footer import FOOT_ROWS, count_footer
from pyda.data.files.grid import HEAD_ROWS, find_header
from pyda.data.files.options import Notes, ReadOptions
from pyda.errors import PydaError, import_extra, listing, suggestion


def choose(names: Sequence[str], wanted: str | int, noun: str) -> str:
    """The sheet or object that `sheet=` names, or numbers from 1 as R does."""
    if wanted in names:
        return str(wanted)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise PydaError(
        f"there is no {noun} {wanted!r}: give sheet= one of {listing(names, most=20, last='or')}, "
        f"or its number from 1.{suggestion(wanted, names)}"
    )


def _text(value: Any, dec: str = ".") -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", dec)
    return str(value).upper() if isinstance(value, bool) else str(value)


def _text_rows(rows: list[list[Any]]) -> list[list[str]]:
    return [[tidy(_text(value)) for value in row] for row in rows]


def _text_column(values: Sequence[Any], dec: str) -> pa.Array:
    if set(map(type, values)) != {float} or max(map(abs, values)) >= 1e10:
        return pa.array([_text(value, dec) for value in values], pa.string())
    return pc.replace_substring(pa.array(values).cast(pa.string()), ".", dec)


def _load(book: Any, name: str) -> Any:
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _data_sheet(book: Any, notes: Notes) -> Any:
    """The first visible sheet that holds rows with numbers, rather than notes."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    wanted = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    shown = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == wanted]
    sheets = {name: _load(book, name) for name in shown or book.sheet_names}
    sizes = {
        name: sum(
            any(map(is_number, row)) and len(row) - row.count("") > 1
            for row in _text_rows(sheet.to_python(nrows=30))
        )
        for name, sheet in sheets.items()
    }
    tables = [name for name in sheets if sizes[name] >= max(1, max(sizes.values()) / 4)]
    if tables[1:]:
        notes.doubt(
            f"sheet '{tables[0]}' is read, and there is also data in {listing(tables[1:])}. "
            "Give sheet= to choose."
        )
    return sheets[tables[0]] if tables else max(sheets.values(), key=lambda sheet: sheet.height)


def read_sheet(
    path: str, options: ReadOptions, notes: Notes
) -> tuple[pa.Table, tuple[str, ...], ReadOptions]:
    """The cells as raw text, the columns that have no name, and the options as detected."""
    calamine = import_extra("python_calamine", "files", "Reading a spreadsheet")
    # As an open file, so that its content decides the format and not its name.
    with open(path, "rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    if options.sheet is None:
        sheet = _data_sheet(book, notes)
    else:
        sheet = _load(book, choose(book.sheet_names, options.sheet, "sheet"))
    notes.say(f"Sheet '{sheet.name}' of a workbook.")
    rows = sheet.to_python(skip_empty_area=False)
    skip = options.skip or 0
    header = find_header(_text_rows(rows[skip : skip + HEAD_ROWS]), options, notes)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        # A label merged down over its group's rows is stored in the first alone.
        if left == right < len(header.names) and top >= header.data_skip:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    rows = rows[header.data_skip :]
    while rows and rows[-1].count("") == len(rows[-1]):
        rows.pop()
    footer = count_footer(
        _text_rows(rows[-FOOT_ROWS:]), lambda label: sum(label in row for row in rows), notes
    )
    names, unnamed = name_columns(header.names, notes)
    values = list(zip(*rows[: len(rows) - footer], strict=True)) or [()] * len(names)
    typed_in = (pa.array([v for v in column if type(v) is str], pa.string()) for column in values)
    dec = options.dec or decimal_mark(zip(names, typed_in, strict=True), None, notes)
    if dec == ",":
        notes.say("Numbers stored as text have decimal commas.")
    raw = without_empty_rows(pa.table([_text_column(column, dec) for column in values], names))
    used = replace(options, sheet=sheet.name, skip=header.skip, header=header.is_present, dec=dec)
    return raw, unnamed, used
