"""The base of every result: immutable, printed as R prints, shown as tables in Jupyter."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import pandas as pd

from pyda.rbase.format import printed_labels
from pyda.rbase.printing import format_cells, print_factor, print_frame, print_matrix, print_vector

_MOST_ROWS, _MOST_COLUMNS = 60, 30
_ROWS_KEPT, _COLUMNS_KEPT = 10, 20


@dataclass(frozen=True, eq=False)
class Section:
    """One part of a result. `text` replaces R's printing of `body`, but not its HTML table."""

    title: str | None
    body: str | pd.Series | pd.DataFrame
    text: str | None = None
    digits: int = 7


def _body_text(body: str | pd.Series | pd.DataFrame, digits: int) -> str:
    if isinstance(body, str):
        return body
    if isinstance(body, pd.Series):
        if isinstance(body.dtype, pd.CategoricalDtype):
            factor = body.array
            return print_factor(factor.codes, factor.categories, ordered=factor.ordered)
        return print_vector(body, body.index, digits)
    dtypes = set(body.dtypes.tolist())
    if dtypes and all(dtype.kind in "iuf" for dtype in dtypes):
        # As objects, a column of counts beside one of floats stays whole numbers.
        values = body.to_numpy(dtype=object if len(dtypes) > 1 else None)
        return print_matrix(values, body.index, body.columns, digits)
    return print_frame(body, digits)


def section_text(section: Section) -> str:
    """The title on its own line, then the body as R prints it."""
    text = _body_text(section.body, section.digits) if section.text is None else section.text
    return "\n".join(filter(None, [section.title, text]))


def _escaped(text: str) -> str:
    # MathJax pairs up dollar signs only within one text node.
    return html.escape(text).replace("$", "<span>$</span>")


def _row_html(label: str, cells: Iterable[str], tag: str = "td") -> str:
    inner = "".join(f"<{tag}>{_escaped(cell.strip())}</{tag}>" for cell in cells)
    return f"<tr><th>{_escaped(label)}</th>{inner}</tr>"


def _axis_labels(axis: pd.Index) -> list[str]:
    if isinstance(axis, pd.MultiIndex):
        return [", ".join(printed_labels(key)) for key in axis]
    return printed_labels(axis)


def _table_html(frame: pd.DataFrame, digits: int) -> str:
    height, width = frame.shape
    tall = height if height <= _MOST_ROWS else _ROWS_KEPT
    wide = width if width <= _MOST_COLUMNS else _COLUMNS_KEPT
    head = frame if (tall, wide) == frame.shape else frame.iloc[:tall, :wide]
    names, labels = _axis_labels(head.columns), _axis_labels(head.index)
    columns = [format_cells(column, digits) for _, column in head.items()]
    if wide < width:
        names, columns = [*names, "…"], [*columns, ["…"] * tall]
    rows = [_row_html(label, cells) for label, *cells in zip(labels, *columns, strict=True)]
    if tall < height:
        rows.append(_row_html("…", ["…"] * len(names)))
    titles = (name for name in (*frame.index.names, frame.columns.name) if name not in (None, ""))
    header = _row_html(" \\ ".join(map(str, titles)), names, "th")
    size = f"<p>{height:,} × {width:,} in all</p>" if head.shape != frame.shape else ""
    return (
        f'<table class="dataframe"><thead>{header}</thead>'
        f"<tbody>{''.join(rows)}</tbody></table>{size}"
    )


def section_html(section: Section) -> str:
    """A section as escaped HTML, with R's number formatting. A long table is cut short."""
    body = section.body
    title = f"<p><strong>{_escaped(section.title)}</strong></p>" if section.title else ""
    if isinstance(body, str):
        style = "white-space: pre-wrap"
        return title + (f'<pre style="{style}">{_escaped(body)}</pre>' if body else "")
    if isinstance(body, pd.Series):
        body = body.to_frame("" if body.name is None else body.name)
    return title + _table_html(body, section.digits)


def sections_html(sections: Iterable[Section]) -> str:
    """Sections as one block for a notebook, marked so that MathJax leaves it alone."""
    inner = "\n".join(map(section_html, sections))
    return f'<div class="pyda tex2jax_ignore mathjax_ignore">\n{inner}\n</div>'


class Immutable:
    """Refuses assignment. A subclass fills `self.__dict__`, or is a frozen dataclass."""

    def __setattr__(self, name: str, value: Any) -> None:
        self._refuse("set", name)

    def __delattr__(self, name: str) -> None:
        self._refuse("delete", name)

    def _refuse(self, action: str, name: str) -> NoReturn:
        raise AttributeError(f"cannot {action} '{name}': {type(self).__name__} is immutable.")


class Printable(Immutable):
    """A result that describes itself once, as sections, for both the console and Jupyter."""

    def _sections(self) -> Iterable[Section]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n\n".join(map(section_text, self._sections()))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return sections_html(self._sections())
