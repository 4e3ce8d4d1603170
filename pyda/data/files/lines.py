"""A text file as blocks of whole lines in UTF-8, and such a block as a table of raw cells."""

import contextlib
import csv
import io
import mmap
import os
import re
from collections.abc import Iterator, Sequence

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from pyda.data.files.cells import PADDING, tidy
from pyda.data.files.footer import FOOT_ROWS, count_footer
from pyda.data.files.grid import Row
from pyda.data.files.options import WHITESPACE, Notes
from pyda.errors import PydaError, counted

HEAD_BYTES = 1 << 18
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_ARROW_BLOCK_BYTES = 1 << 20
_TAIL_BYTES = 1 << 17
_ENCODING_BYTES = 1 << 23
_QUOTED = rb'"[^"]*(?:""[^"]*)*"'
_WORD = re.compile(rb"%s(?![^ \t\r\n])|[^ \t\r\n]+|\r\n?|\n" % _QUOTED)
# Without a space after it, # may start a cell: #N/A, #12.
_QUOTE_OR_COMMENT = re.compile(
    rb"(?<![^ \t\r\n])(?:(?:%s|'(?P<single>[^'\r\n]*)')(?![^ \t\r\n])"
    rb"|(?P<comment>#+[ \t]+[^ \t\r\n][^\r\n]*|(?<![^\r\n])#+[ \t]*(?![^\r\n])))" % _QUOTED
)


def compression(path: str | os.PathLike[str]) -> str | None:
    return _CODECS.get(os.path.splitext(path)[1].lower())


def open_bytes(path: str) -> pa.NativeFile:
    """The file's bytes, decompressed. Arrow takes a name that is not UTF-8 only as bytes."""
    return pa.input_stream(pa.OSFile(os.fsencode(path)), compression(path))


def detect_encoding(path: str) -> str:
    """UTF-8, UTF-16 or Windows-1252, as charset-normalizer finds the first 8 MB."""
    with open_bytes(path) as file:
        sample = file.read(_ENCODING_BYTES)
    # Not in the middle of a character.
    end = next((at for at in range(_ENCODING_BYTES, 0, -2) if sample[at - 1 : at].isascii()), 0)
    # A table is no prose: only whether the bytes decode may count, and not how the text reads.
    found = charset_normalizer.from_bytes(
        sample[:end],
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=100,
    ).best()
    return found.encoding.replace("_", "-") if found else "utf-8"


def open_utf8(path: str, encoding: str) -> pa.NativeFile:
    """The file's bytes, decompressed and in UTF-8."""
    return pa.transcoding_input_stream(open_bytes(path), encoding, "utf-8")


def end_of_rows(data: bytes) -> int:
    """Where the last whole row ends: at a line end outside quotes."""
    newline = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(newline) + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    for _ in range(200):
        if quotes % 2 == 0:
            return end
        if not (previous := data.rfind(newline, 0, end - 1) + 1):
            break
        quotes -= data.count(b'"', previous, end)
        end = previous
    return last  # the odd quote is an inch mark, say, and opens nothing


def _as_in_csv(found: re.Match[bytes]) -> bytes:
    if found["single"] is not None:
        return b'"%s"' % found["single"].replace(b'"', b'""')
    return b"" if found["comment"] else found[0]


def _is_standard(data: bytes | mmap.mmap, sep: str, start: int = 0) -> bool:
    """Whether the lines from `start` on need no standardising."""

    def has(*texts: bytes) -> bool:
        return any(data.find(text, start) >= 0 for text in texts)

    if has(b'"') and has(b"\\"):
        return False
    if sep != WHITESPACE:
        return not (has(b'"') and has(b" ") and has(b' "', b'" '))
    is_padded = b" " in (data[start : start + 1], data[-1:]) or has(b"  ", b"\n ", b" \n")
    return not (is_padded or has(b"\t", b"\f", b"'", b"#") or (has(b"\r") and has(b"\r ", b" \r")))


def standardise(data: bytes, sep: str, keep_comments: bool = False) -> bytes:
    """The same lines with one space between aligned columns, and with CSV's way of quoting.

    Between white space, single quotes and # comments count too, as they do for `read.table`.
    """
    if _is_standard(data, sep):
        return data
    mark = re.escape(sep.encode())
    # write.table escapes a quote with a backslash, which elsewhere may just end a cell.
    if re.search(rb'\\"(?![%s\r\n]|$)' % mark, data):
        data = data.replace(b'\\"', b'""')
    if sep != WHITESPACE:
        field = rb"(?<![^%s\r\n]) *(%s) *(?![^%s\r\n])" % (mark, _QUOTED, mark)
        return re.sub(field, rb"\1", data) if b" " in data else data
    if not keep_comments and (b"'" in data or b"#" in data):
        data = _QUOTE_OR_COMMENT.sub(_as_in_csv, data)
    if b'"' in data:
        return re.sub(rb" ?(\r\n?|\n) ?", rb"\1", b" ".join(_WORD.findall(data)))
    return b"\n".join([b" ".join(line.split()) for line in data.splitlines()]) + b"\n"


def split_rows(
    data: bytes, sep: str, first_line: int = 1, strict: bool = False
) -> Iterator[tuple[int, Row]]:
    """Each row of standardised lines, with the number of the line on which it starts."""
    reader = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=sep, strict=strict)
    line = first_line
    try:
        for row in reader:
            yield line, row
            line = first_line + reader.line_num
    except csv.Error as error:
        raise PydaError(
            f'the quote (") opened on line {line:,} is not closed at the end of a cell, or the '
            "cell is too long. Correct that line."
        ) from error


def without_footer(data: bytes, sep: str, notes: Notes) -> bytes:
    """The last lines of a file, without the totals and notes below the table."""
    tail = data[-_TAIL_BYTES:].splitlines(keepends=True)[len(data) > _TAIL_BYTES :]
    while tail and not tail[-1].strip(b" \t\r\n\x1a" + sep.encode()):
        tail.pop()
    tail = tail[-FOOT_ROWS:]
    if any(line.count(b'"') % 2 for line in tail):
        return data
    rows = [[tidy(cell) for cell in next(split_rows(line, sep))[1]] for line in tail]
    if sep == WHITESPACE:  # where a sentence falls into many cells
        rows = [
            [" ".join(row)] if re.match(r"\S*:$|[#`]", "".join(row[:1])) else row for row in rows
        ]
    count = count_footer(rows, lambda label: data.count(label.encode()), notes)
    return data[: data.rfind(b"".join(tail[-count:]))] if count else data


def mapped_rows(path: str, offset: int, sep: str) -> memoryview | None:
    """The rows of a UTF-8 file without a copy, unless they need standardising or have a footer."""
    if compression(path):
        return None
    try:
        with open(path, "rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError:  # Not every file system can.
        return None
    if not _is_standard(mapped, sep, offset):
        return None
    tail = mapped[max(offset, len(mapped) - 2 * _TAIL_BYTES) :]
    return memoryview(mapped)[offset:] if without_footer(tail, sep, Notes()) == tail else None


def parse_csv(
    data: bytes | memoryview,
    sep: str,
    convert: pyarrow.csv.ConvertOptions,
    first_line: int,
    *,
    names: Sequence[str],
    careful: bool,
) -> pa.Table:
    """Standardised lines, without a header, through Arrow. It raises ArrowInvalid on a misfit.

    Unless `careful`, which is slower, a line break inside a cell may count as a misfit.
    """
    block_size = max(_ARROW_BLOCK_BYTES * (4 if len(data) > 1 << 26 else 1), 4096 * len(names))
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=len(data) > block_size, block_size=block_size
        ),
        pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=careful),
        convert,
    )
    # With a quote that is never closed, Arrow swallows the rows below it.
    text = (
        part for column in table.columns if column.type == pa.string() for part in column.chunks
    )
    contents = (bytes(part.buffers()[2] or b"") for part in text)
    if any(b"\n" in cells or b"\r" in cells for cells in contents):
        for _ in split_rows(bytes(data), sep, first_line, strict=True):
            pass
    return table


def raw_table(
    data: bytes,
    names: Sequence[str],
    unnamed: Sequence[str],
    sep: str,
    first_line: int,
    notes: Notes,
) -> pa.Table:
    """Standardised lines as columns of text. A short row is filled, as `read.csv` fills it."""
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    with contextlib.suppress(pa.ArrowInvalid):
        return parse_csv(data, sep, as_text, first_line, names=names, careful=True)
    width = needed = len(names)
    while needed > 1 and names[needed - 1] in unnamed:
        needed -= 1
    rows, short = [], []
    for line, row in split_rows(data, sep, first_line, strict=True):
        if not "".join(row).strip(PADDING):
            continue
        if "".join(row[width:]).strip(PADDING) or (len(row) < needed and sep == WHITESPACE):
            raise PydaError(
                f"line {line:,} did not have {counted(needed, 'element')} but {len(row)}: "
                f"{sep.join(row)[:60]!r}. Correct it, put quotes around a cell that holds "
                f"{sep!r}, or give sep= or skip=."
            )
        if len(row) < needed:
            short.append(line)
        rows.append((row + [""] * width)[:width])
    if short:
        more = f" (and {counted(len(short) - 1, 'later line')})" if short[1:] else ""
        notes.doubt(
            f"line {short[0]:,}{more} has fewer than {needed} cells. The last ones are read as "
            "missing: correct the line if another is."
        )
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pa.table([pa.array(column, pa.string()) for column in columns], names=list(names))
