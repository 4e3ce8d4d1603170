"""The file that is analysed: read whole or, if it is large, streamed."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pyda.data.files import ReadOptions, file_format, read_described
from pyda.data.files.lines import compression
from pyda.data.formula.syntax import parse_formula
from pyda.data.formula.terms import names_in
from pyda.limits import available_memory

# A stream is parsed once for each pass, so memory is faster for as long as it is ample.
MOST_BYTES_IN_MEMORY = 1 << 30
_WORKING_COPIES = 8
_COMPRESSION_RATIO = 4


@dataclass(frozen=True, eq=False)
class Dataset:
    """`data` is what the models get: the `frame`, or a scan of which `frame` is the head."""

    path: Path
    options: ReadOptions
    data: Any
    frame: pd.DataFrame
    ids: tuple[str, ...]
    facts: tuple[str, ...]
    doubts: tuple[str, ...]

    @property
    def is_streamed(self) -> bool:
        return self.data is not self.frame


def named_columns(formula: str) -> list[str]:
    """The columns that a formula spells out, the class first."""
    return names_in(filter(None, parse_formula(formula)))


def _bytes_in_memory(path: Path, kind: str) -> int:
    """Roughly; 0 for a file that cannot be streamed."""
    if kind == "text":
        return path.stat().st_size * (_COMPRESSION_RATIO if compression(path) else 1)
    if kind != "parquet":
        return 0
    from pyarrow.parquet import read_metadata

    try:
        about = read_metadata(path)
    except (ValueError, OSError):  # The reader will say what is wrong.
        return 0
    return 8 * about.num_rows * about.num_columns


def _is_large(path: Path) -> bool:
    size = _bytes_in_memory(path, file_format(path))
    return size > min(MOST_BYTES_IN_MEMORY, available_memory() // _WORKING_COPIES)


def _read(path: Path, options: ReadOptions) -> Dataset:
    reading = read_described(path, options)
    frame = reading.frame
    if isinstance(frame.index, pd.RangeIndex | pd.MultiIndex) and frame.index.name is None:
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="")  # as the file's owner counts
    ids = reading.used.row_names
    return Dataset(path, options, frame, frame, ids, reading.facts, reading.doubts)


def _scan(path: Path, options: ReadOptions) -> Dataset:
    from pyda.data.streams.files import open_scan

    scan = open_scan(path, options)
    facts, doubts = tuple(scan.notes.facts), tuple(scan.notes.doubts)
    return Dataset(path, options, scan, scan.reader.head, scan.reader.ids, facts, doubts)


def open_dataset(path: Path, options: ReadOptions, formula: str | None) -> Dataset:
    """A column that the formula names is a variable, even if it looks like an id."""
    read = _scan if _is_large(path) else _read
    dataset, named = read(path, options), named_columns(formula) if formula else []
    if options.row_names is None and set(dataset.ids) & set(named):
        return read(path, replace(options, row_names=[i for i in dataset.ids if i not in named]))
    return dataset
