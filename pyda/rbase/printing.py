"""R's print() of vectors, matrices, data frames and factors. No text ends with a newline."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from pyda.rbase.format import (
    as_vector,
    format_numbers,
    is_text,
    label_text,
    pad,
    printed_labels,
    text_width,
)

WIDTH = 80
MAX_PRINT = 99_999
_EMPTY_VECTORS = {"f": "numeric(0)", "i": "integer(0)", "u": "integer(0)", "b": "logical(0)"}


def format_cells(values: Any, digits: int = 7, shown: int | None = None) -> list[str]:
    """The first `shown` cells of a column of any type. Numbers share a width; text is unpadded."""
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return printed_labels(pd.Categorical(values)[:shown])
    vector = as_vector(values)
    if is_text(vector):
        return printed_labels(vector[:shown])
    return format_numbers(vector, digits, shown=shown)


def _head(values: Any, count: int) -> Any:
    if len(values) <= count:
        return values
    return values.iloc[:count] if isinstance(values, pd.Series) else values[:count]


def omission(count: int, noun: str) -> list[str]:
    """R's closing line for what max.print cut off, if it cut anything."""
    return [f' [ reached getOption("max.print") -- omitted {count} {noun} ]'] if count else []


def _entries_shown(count: int) -> int:
    return count if count <= MAX_PRINT + 1 else MAX_PRINT


def _indexed_lines(cells: list[str]) -> list[str]:
    margin = len(str(len(cells))) + 2
    step = max((WIDTH - margin) // (text_width(cells[0]) + 1), 1)
    return [
        f"[{start + 1}]".rjust(margin) + " " + " ".join(cells[start : start + step])
        for start in range(0, len(cells), step)
    ]


def named_lines(cells: list[str], names: list[str]) -> list[str]:
    """Lines of names, each above its line of values."""
    both = pad(names + cells)
    step = max(WIDTH // (text_width(both[0]) + 1), 1)
    return [
        " ".join(part[start : start + step]) + " "
        for parts in [(both[: len(names)], both[len(names) :])]
        for start in range(0, len(cells), step)
        for part in parts
    ]


def print_vector(values: Any, names: Any = None, digits: int = 7, *, quote: bool = False) -> str:
    """A vector, under its `names` if it has any. Text is quoted only on request."""
    shown = _entries_shown(len(values))
    vector = as_vector(_head(values, shown))
    if not shown:
        empty = _EMPTY_VECTORS.get(vector.dtype.kind, "character(0)")
        return empty if names is None else f"named {empty}"
    cells = format_cells(vector, digits)
    if quote and is_text(vector):
        quoted = ['"' + cell.replace('"', '\\"') + '"' for cell in cells]
        cells = np.where(pd.isna(vector), "NA", quoted).tolist()
    if names is None:
        lines = _indexed_lines(pad(cells, right=not is_text(vector)))
    else:
        lines = named_lines(cells, printed_labels(_head(names, shown)))
    return "\n".join(lines + omission(len(values) - shown, "entries"))


def _blocks(widths: list[int], margin: int) -> Iterator[slice]:
    """Runs of columns that fit on a line beside the row labels."""
    start, used = 0, margin
    for position, width in enumerate(widths):
        if position > start and used + width + 1 >= WIDTH:
            yield slice(start, position)
            start, used = position, margin
        used += width + 1
    yield slice(start, None)


def grid_lines(
    cells: list[list[str]],
    rows: list[str],
    columns: list[str],
    dnn: Sequence[Any] | None = None,
    right: bool = True,
    margin: int = 0,
) -> list[str]:
    """Lay out columns of finished cells beside row labels at least `margin` wide, in blocks."""
    stub, above = pad(["", *rows], margin, right=False), []
    margin = len(stub[0])
    if dnn is not None:
        row_title, column_title = ("" if name is None else label_text(name) for name in dnn)
        indent = " " * max(2, text_width(row_title) - margin)
        stub = pad([row_title, *(indent + row for row in stub[1:])], len(indent), right=False)
        margin = text_width(stub[0])
        above = [" " * margin + column_title]
        # R pads this one title by its bytes, not by its width.
        stub[0] = row_title + " " * (margin - len(row_title.encode()))
    body = [pad([name, *column], right=right) for name, column in zip(columns, cells, strict=True)]
    lines = []
    for block in _blocks([text_width(column[0]) for column in body], margin):
        lines += above
        lines += map(" ".join, zip(stub, *body[block], strict=False))
    return lines


def rows_shown(height: int, width: int) -> int:
    """The rows of a matrix that max.print lets through."""
    return min(height, MAX_PRINT // max(width, 1))


def omitted_rows(count: int) -> list[str]:
    return omission(count, "row" if count == 1 else "rows")


def print_matrix(
    values: Any,
    rows: Any = None,
    columns: Any = None,
    digits: int = 7,
    dnn: Sequence[Any] | None = None,
    *,
    right: bool = True,
) -> str:
    """A matrix, each column with its own decimals. `dnn` names the two dimensions.

    Text is unquoted, and flush right unless `right` is false.
    """
    matrix = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    height, width = matrix.shape
    if not height and not width:
        return "<0 x 0 matrix>"
    tall = rows_shown(height, width)
    if rows is None:
        margin = len(str(height + 1)) + 3
        labels = [f"[{i + 1},]".rjust(margin) for i in range(tall)]
    else:
        margin, labels = _widest_label(rows, tall), printed_labels(_head(rows, tall))
    cells = [format_cells(column, digits, max(tall, 1)) for column in matrix.T]
    if columns is None:
        columns = [f"[,{j + 1}]" for j in range(width)]
        for j, column in enumerate(cells):
            if matrix.dtype.kind in "OU" and is_text(as_vector(matrix[:, j])):
                columns[j] = columns[j].ljust(max(map(text_width, column), default=0))
    lines = grid_lines(cells, labels, printed_labels(columns), dnn, right, margin)
    return "\n".join(lines + omitted_rows(height - tall))


def _widest_label(labels: Any, shown: int) -> int:
    """R leaves room for the row labels that max.print hides."""
    if len(labels) <= shown:
        return 0
    index = pd.Index(labels)
    hidden = [index.min(), index.max()] if index.dtype.kind in "iu" else index[shown:].tolist()
    return max(map(text_width, printed_labels(hidden)))


def print_frame(frame: pd.DataFrame, digits: int = 7) -> str:
    """A data frame, with its index as the row names."""
    height, width = frame.shape
    if not width:
        return f"data frame with 0 columns and {height} row{'' if height == 1 else 's'}"
    if not height:
        return f"{print_vector(frame.columns.map(str))}\n<0 rows> (or 0-length row.names)"
    head = frame.iloc[: rows_shown(height, width)]
    cells = [format_cells(column, digits) for _, column in head.items()]
    rows = printed_labels(head.index)
    lines = grid_lines(cells, rows, printed_labels(frame.columns), margin=0 if rows else 4)
    if hidden := height - len(head):
        lines.append(f" [ reached 'max' / getOption(\"max.print\") -- omitted {hidden} rows ]")
    return "\n".join(lines)


def _levels_line(levels: list[str], ordered: bool) -> str:
    gap, title = " < " if ordered else " ", "Levels: "
    room = WIDTH - len(title) - 7
    fitting = sum(end <= room for end in accumulate(text_width(x) + len(gap) for x in levels))
    if fitting == len(levels) or len(levels) == 1:
        return title + gap.join(levels)
    kept = [*levels[: fitting - 1], "...", levels[-1]] if fitting > 1 else [levels[0], "..."]
    return f"{len(levels)} {title}{gap.join(kept)}"


def print_factor(codes: Any, levels: Sequence[Any], *, ordered: bool = False) -> str:
    """A factor and its `Levels:` line. A code of -1 is a missing value."""
    labels = printed_labels(levels)
    shown = _entries_shown(len(codes))
    if shown:
        used, positions = np.unique(np.asarray(codes)[:shown], return_inverse=True)
        cells = pad([labels[code] if code >= 0 else "<NA>" for code in used.tolist()], right=False)
        lines = _indexed_lines(np.array(cells, dtype=object)[positions].tolist())
    else:
        lines = ["ordered()" if ordered else "factor()"]
    return "\n".join(
        [*lines, *omission(len(codes) - shown, "entries"), _levels_line(labels, ordered)]
    )
