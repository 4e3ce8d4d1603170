"""Read the rows of a text file, whole or block by block."""

import contextlib
from collections.abc import Iterator, Sequence

import pyarrow as pa

from pyda.data.files import lines
from pyda.data.files.columns import clean_table, empty_rows, without_empty_rows
from pyda.data.files.layout import TextLayout
from pyda.data.files.options import Notes


def parse_block(
    data: bytes | memoryview,
    layout: TextLayout,
    first_line: int,
    notes: Notes,
    only: Sequence[str] | None,
) -> pa.Table:
    """Standardised lines as a table for `clean_table`: numbers parsed, if Arrow can by itself."""
    names, sep = list(layout.columns.kinds), layout.sep
    with contextlib.suppress(pa.ArrowInvalid):
        convert = layout.convert_options()
        convert.include_columns = list(only or ())
        table = lines.parse_csv(data, sep, convert, first_line, names=names, careful=False)
        if empty_rows(table) is None:  # Else only the text tells a blank row from one of NAs.
            return table
    raw = lines.raw_table(bytes(data), names, layout.columns.unnamed, sep, first_line, notes)
    return without_empty_rows(raw).select(list(only or names))


def read_blocks(
    path: str,
    layout: TextLayout,
    notes: Notes,
    block_bytes: int | None = None,
    only: Sequence[str] | None = None,
) -> Iterator[pa.Table]:
    """Cleaned tables of about `block_bytes` of text each; one table for the file without it.

    With `only`, no other columns are converted.
    """
    line = layout.header.data_skip + 1
    is_mappable = block_bytes is None and layout.encoding == "utf-8"
    if is_mappable and (rows := lines.mapped_rows(path, layout.offset, layout.sep)):
        table = parse_block(rows, layout, line, notes, only)
        yield clean_table(table, layout.columns, layout.options, notes)
        return
    with lines.open_utf8(path, layout.encoding) as file:
        file.read(layout.offset)
        data = file.read(block_bytes)
        while data:
            more = file.read(block_bytes) if block_bytes else b""
            # The last rows stay together, so that totals and notes are seen as such.
            if more and (len(more) < (block_bytes or 0) or not (end := lines.end_of_rows(data))):
                data += more
                continue
            block, data = (data[:end], data[end:] + more) if more else (data, b"")
            block = lines.standardise(block, layout.sep)
            if not more:
                block = lines.without_footer(block, layout.sep, notes)
            table = parse_block(block, layout, line, notes, only)
            if len(table):
                yield clean_table(table, layout.columns, layout.options, notes)
            if more:
                line += block.count(b"\n") or block.count(b"\r")
