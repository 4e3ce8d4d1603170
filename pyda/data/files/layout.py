"""The layout of a text file, detected from its head."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, takewhile

import pyarrow as pa
import pyarrow.csv

from pyda.data.files import lines
from pyda.data.files.cells import decimal_mark, is_number, tidy
from pyda.data.files.columns import Columns, describe_columns, name_columns, without_empty_rows
from pyda.data.files.grid import HEAD_ROWS, Header, Row, find_header
from pyda.data.files.options import WHITESPACE, Notes, ReadOptions
from pyda.errors import PydaError

_BOM = b"\xef\xbb\xbf"
_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", WHITESPACE: "spaces"}
_QUOTED = re.compile(r'"(?<![^\s,;|]")(?:\\"(?![,;\t\r\n])|""|[^"])*+"(?![^\s,;|])')
# What is left inside the cells when a line is split on the wrong separator.
_LEFTOVERS = {
    "\t": re.compile(r";.*;|\0[,;]|[,;]\0"),
    ";": re.compile(r"\t|\0,|,\0"),
    ",": re.compile(r"[;\t]| (?<=[\d\0] ) *[-\d\0]"),
    "|": re.compile(r"[;\t]|\0,|,\0"),
    WHITESPACE: re.compile(r"[;|]|(?<!\d),|,(?!\d)|,\d+[.,]"),
}


@dataclass(frozen=True)
class TextLayout:
    """All that is needed to read any block of a text file's rows in the same way."""

    encoding: str
    sep: str
    header: Header
    columns: Columns
    offset: int  # bytes above the data, once the file is in UTF-8
    options: ReadOptions

    def convert_options(self) -> pyarrow.csv.ConvertOptions:
        """Arrow's options for parsing the numbers; other columns come as text, to be cleaned."""
        types = {"integer": pa.int64(), "number": pa.float64()}
        return pyarrow.csv.ConvertOptions(
            column_types={
                n: types.get(kind, pa.string()) for n, kind in self.columns.kinds.items()
            },
            null_values=[*self.options.missing, "NA"],
            decimal_point=self.columns.dec,
        )

    def detected(self) -> ReadOptions:
        """The options with which the file is read, whether given or detected."""
        return replace(
            self.options,
            sep=self.sep,
            dec=self.columns.dec,
            skip=self.header.skip,
            header=self.header.is_present,
            encoding=self.encoding,
        )


def _unquoted_rows(text: bytes) -> list[str]:
    return [row for row in re.split(r"\r\n?|\n", _QUOTED.sub("\0", text.decode())) if row.strip()]


def _separator(text: bytes) -> str:
    """The separator that splits the most lines evenly, into numbers and not into leftovers."""
    rows = _unquoted_rows(text)
    if rows[1:] and "," not in rows[0] and all(is_number(row.strip()) for row in rows[1:]):
        return ";" if any("," in row for row in rows) else ","  # a single column
    scores = {}
    for sep, leftover in _LEFTOVERS.items():
        if sep == WHITESPACE and (b"'" in text or b"#" in text):
            rows = _unquoted_rows(lines.standardise(text, sep))
        if sep != WHITESPACE and sep.encode() not in text:
            continue
        split = [row.split(None if sep == WHITESPACE else sep) for row in rows]
        widths = list(map(len, split))
        counts = Counter(width for width in widths if width > 1)
        if not counts:
            continue
        width, even = max(counts.items(), key=lambda pair: pair[::-1])
        first = widths.index(width)
        over_row_names = first > 0 and widths[first - 1] == width - 1
        score = even + 0.9 * over_row_names
        if score > len(rows) / 2 or (sep != WHITESPACE and 2 * counts.total() >= len(rows) - first):
            unsplit = sum(bool(leftover.search(row)) for row in rows)
            numbered = sum(any(is_number(cell.strip()) for cell in row[:20]) for row in split)
            # Any prose has spaces, so they count only as far as the last lines agree.
            last = widths[-5:]
            weight = 0.8 * last.count(width) / len(last) if sep == WHITESPACE else 1
            scores[sep] = (score - unsplit / 2 + 0.6 * numbered) * weight
    return max(scores, key=scores.__getitem__, default=",")


def _head_rows(head: list[bytes], sep: str, first_line: int) -> list[Row]:
    """One row for each line, so that positions count lines; a row's later lines are empty."""
    rows: list[Row] = []
    # The last comment above the data may be its header.
    top = list(takewhile(lambda line: sep == WHITESPACE and line.startswith(b"#"), head))
    text = lines.standardise(b"".join(top), sep, keep_comments=True) if top else b""
    text += lines.standardise(b"".join(head[len(top) :]), sep)
    for line, row in lines.split_rows(text, sep, first_line):
        rows += [[]] * (line - first_line - len(rows)) + [list(map(tidy, row))]
    return rows


def read_head(path: str, options: ReadOptions, notes: Notes) -> tuple[TextLayout, pa.Table | None]:
    """The layout and, if the head is the whole file, its cleaned table."""
    encoding = options.encoding or lines.detect_encoding(path)
    with lines.open_utf8(path, encoding) as file:
        data = file.read(lines.HEAD_BYTES)
        # A very wide table needs more, to show a few rows.
        while (more := file.read(len(data) or 1)) and max(map(data.count, b"\n\r")) < 30:
            data += more
        if more:
            data = data[: lines.end_of_rows(data)]
        if b"\0\0\0" in data[:512].rstrip(b"\0") or data[1:6:2] == b"\0\0\0":
            raise PydaError(
                "the file is not text, or is UTF-16 without its mark: give encoding='utf-16-le'."
            )
        return _layout(data, not more, encoding, options, notes)


def _layout(
    data: bytes, is_whole: bool, encoding: str, options: ReadOptions, notes: Notes
) -> tuple[TextLayout, pa.Table | None]:
    every_line = data.removeprefix(_BOM).splitlines(keepends=True)
    declared = re.match(rb'"?sep=([^\w"\r\n])"?[,;\t]*\s*$', every_line[0]) if every_line else None
    skip = options.skip or int(bool(declared))
    head = every_line[skip : skip + HEAD_ROWS]
    sample = b"".join(line[:4096] + b"\n" if len(line) > 1 << 16 else line for line in head[:60])
    sep = options.sep or (declared[1].decode() if declared else _separator(sample))

    above = skip if options.skip is None else 0
    rows: list[Row] = [[]] * above
    rows += _head_rows(head, sep, skip + 1)
    header = find_header(rows, options, notes)
    data_skip = header.data_skip
    while header.is_present and rows[data_skip - skip + above :][:1] == [[]]:
        data_skip += 1  # past the later lines of a header with a line break in a cell
    header = replace(header, data_skip=data_skip)
    body = b"".join(islice(every_line, data_skip, None))
    offset = len(data) - len(body)

    body = lines.standardise(body, sep)
    # The rows of a longer file are read again, and speak for themselves then.
    row_notes = notes if is_whole else Notes()
    if is_whole:
        body = lines.without_footer(body, sep, notes)
    names, unnamed = name_columns(header.names, notes)
    raw = without_empty_rows(lines.raw_table(body, names, unnamed, sep, data_skip + 1, row_notes))
    dec = options.dec or decimal_mark(zip(names, raw.columns, strict=True), sep, notes)
    columns, table = describe_columns(raw, unnamed, dec, options, notes)
    notes.facts.insert(
        0,
        f"Text in {encoding.upper().replace('CP', 'Windows-')}, separated by "
        f"{_NAMES.get(sep, repr(sep))}, with decimal {'points' if dec == '.' else 'commas'}.",
    )
    return TextLayout(encoding, sep, header, columns, offset, options), table if is_whole else None


def detect_layout(path: str, options: ReadOptions, notes: Notes) -> TextLayout:
    """The layout of a text file, from about its first 250 kB."""
    return read_head(path, options, notes)[0]
