"""`scan`: text and Parquet files as a stream."""

import glob
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pyda.data.files import Notes, ReadOptions, file_format
from pyda.data.files.ids import doubt_moved, may_number_rows
from pyda.data.frames import Frame, as_frame
from pyda.data.streams.readers import Piece, Reader, is_text, parquet_reader, text_reader
from pyda.data.streams.stream import (
    Block,
    Each,
    Request,
    Stream,
    local_blocks,
    tree_sum,
)
from pyda.errors import PydaError, checks_keywords, counted, listing, warn
from pyda.parallel import in_threads
from pyda.progress import progress

T = TypeVar("T")

# Each thread holds a block, so this bounds the memory.
_MOST_THREADS = 4


def _stamp(path: str) -> tuple[int, int] | None:
    found = os.stat(path) if os.path.exists(path) else None
    return found and (found.st_size, found.st_mtime_ns)


class Scan(Stream):
    """Files that are read block by block. Iterating gives DataFrames, with ids as the index.

    `paths` are the files, `columns` the columns other than ids, and `notes` what was detected.
    """

    may_change = False  # the files' sizes and times are compared

    def __init__(self, paths: Sequence[str], reader: Reader, notes: Notes) -> None:
        self.paths, self.reader, self.notes = tuple(paths), reader, notes
        self.parses_text = reader.format == "text"
        self._stamps = list(map(_stamp, paths))
        self._name = f"'{paths[0]}'" if len(paths) == 1 else f"the {len(paths):,} files"
        self._doubts_told = len(notes.doubts)

    def __repr__(self) -> str:
        return f"<Scan of {self._name}: {counted(len(self.columns), 'column')}>"

    @property
    def columns(self) -> pd.Index:
        return self.reader.head.columns

    def head(self) -> Frame:
        return as_frame(self.reader.head)

    def codes_text(self, name: str) -> bool:
        return not self.parses_text and is_text(self.reader.head, name)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return self.map(lambda block: block.frame.to_pandas(), Request("", needs_index=True))

    def _pieces(self, request: Request) -> list[Piece]:
        for path, stamp in zip(self.paths, self._stamps, strict=True):
            if _stamp(path) != stamp:
                raise PydaError(f"'{path}' has changed or gone since scan(). Scan it again.")
        return self.reader.pieces(request)

    def _blocks(self, piece: Piece, request: Request) -> Iterator[Block]:
        return local_blocks(piece.frames(), request, self._name, piece.start, piece.is_last)

    def _tell_doubts(self) -> None:
        doubts, self._doubts_told = self.notes.doubts[self._doubts_told :], len(self.notes.doubts)
        for doubt in doubts[:3]:
            warn(doubt)

    def map(self, work: Callable[[Block], T], request: Request) -> Iterator[T]:
        pieces = (self._blocks(piece, request) for piece in self._pieces(request))
        for block in progress(itertools.chain.from_iterable(pieces), "Reading blocks"):
            yield block.run(work)
        self._tell_doubts()

    def add_up(self, work: Callable[[Block], Any], request: Request) -> Any:
        pieces = self._pieces(request)
        if len(pieces) < 2:
            return super().add_up(work, request)

        def add_piece(piece: Piece) -> Any:
            return tree_sum(block.run(work) for block in self._blocks(piece, request))

        with closing(in_threads(add_piece, pieces, _MOST_THREADS)) as sums:
            return tree_sum(progress(sums, "Reading row groups", len(pieces)))


def _is_data(path: Path) -> bool:
    """Writers leave files such as _SUCCESS and .crc beside the data."""
    return not any(part.startswith(("_", ".")) for part in path.parts)


def _files(given: Any) -> list[str]:
    if isinstance(given, list | tuple) and given:
        return [path for each in given for path in _files(each)]
    if not isinstance(given, str | os.PathLike):
        raise PydaError(f"scan() needs a file, a folder or a pattern, not {given!r:.60}.")
    path = os.path.expanduser(given)
    if os.path.isdir(path):
        found = [str(each) for each in Path(path).rglob("*") if _is_data(each.relative_to(path))]
    elif os.path.exists(path) or glob.escape(path) == path or "://" in path:
        file_format(given)
        found = [path]
    else:
        found = glob.glob(path, recursive=True)
    if not (found := [os.path.abspath(each) for each in found if os.path.isfile(each)]):
        raise PydaError(f"cannot open '{given}': no file is there. Check the folder or pattern.")
    return sorted(found, key=_in_counting_order)


def _in_counting_order(path: str) -> list[Any]:
    """So that part9 comes before part10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", path))]


def open_scan(path: Any, options: ReadOptions) -> Scan:
    """`scan`, with its warnings left in the result's `notes`."""
    paths, notes = _files(path), Notes()
    if len(set(paths)) < len(paths):
        raise PydaError("scan() was given a file twice, whose rows would count twice.")
    paths = [each for each in paths if os.path.getsize(each)] or paths
    formats = {file_format(each): each for each in paths}
    if len(formats) > 1:
        raise PydaError(
            f"the files are of different formats, as {listing(formats.values())} show. "
            "Choose some by a pattern, such as 'folder/*.parquet'."
        )
    [kind] = formats
    if kind not in ("text", "parquet"):
        raise PydaError(
            f"'{paths[0]}' is a {kind} file, and only text and Parquet files can be read in "
            "blocks. Use read_data()."
        )
    reader = partial(text_reader if kind == "text" else parquet_reader, paths, options, notes)
    found = Scan(paths, reader(()), notes)
    if options.row_names is not None or not (numbering := _shuffled_row_numbers(found)):
        return found
    for name in numbering:
        doubt_moved(name, notes)
    return Scan(paths, reader(numbering), notes)


def _shuffled_row_numbers(found: Scan) -> list[str]:
    """Row numbers in another order. The first rows can only rule them out, so this takes a pass."""
    head = found.reader.head
    names = [str(name) for name, column in head.items() if may_number_rows(str(name), column)]
    if not names:
        return []

    def extent(values: Any) -> list[Any]:
        is_whole = values.dtype.kind in "iu"
        return [
            (values.min(), values.max(), values.mean(), len(values)) if is_whole else (np.nan,) * 4
        ]

    blocks = found.add_up(
        lambda block: Each(extent(block.frame.column(name)) for name in names),
        Request("scan()", tuple(names)),
    )
    numbering = []
    for name, parts in zip(names, blocks, strict=True):
        lows, highs, means, rows = np.array(parts, float).T
        low, high = lows.min(), highs.max()
        if (
            high - low == rows.sum() - 1
            and abs(means @ rows / rows.sum() - (low + high) / 2) < 0.01
        ):
            numbering.append(name)
    return numbering


@checks_keywords
def scan(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    sep: str | None = None,
    dec: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    na_strings: str | Sequence[str] | None = None,
    row_names: str | Sequence[str] | bool | None = None,
) -> Scan:
    """Text or Parquet files as `data` or `newdata`, read in blocks whenever they are needed.

    Parameters
    ----------
    path
        A file, a folder, a pattern such as "part-*.parquet", or a list of them.
    sep, dec, skip, header, encoding, na_strings, row_names
        As in `read_data`. What is not given is detected from the first rows.
    """
    found = open_scan(
        path, ReadOptions(sep, dec, skip, header, None, encoding, na_strings, row_names)
    )
    for doubt in found.notes.doubts:
        warn(doubt)
    return found
