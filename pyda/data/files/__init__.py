"""Data files as people have them: text, spreadsheets, R, SPSS, Stata and Parquet."""

# Before Arrow, whose wheel would load the system's C++ library, which can be too old for conda's R.
import numpy  # noqa: F401

from pyda.data.files.layout import TextLayout, detect_layout
from pyda.data.files.options import Notes, ReadOptions
from pyda.data.files.reading import Reading, file_format, read_data, read_described
from pyda.data.files.text import read_blocks

__all__ = [
    "Notes",
    "ReadOptions",
    "Reading",
    "TextLayout",
    "detect_layout",
    "file_format",
    "read_blocks",
    "read_data",
    "read_described",
]
