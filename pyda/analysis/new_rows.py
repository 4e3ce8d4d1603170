"""Read a file for a fitted model: its cells as they are, and its predictors as the fit had them.

`read_data` judges a column by its looks, which in a small file mislead: three ages look like ids,
and the levels "1" and "2" of a factor that also had "3+" look like numbers.
"""

import codecs
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from pyda.data.design import Design, quote_name
from pyda.data.files import (
    Notes,
    ReadOptions,
    cells,
    detect_layout,
    file_format,
    read_blocks,
    read_described,
)
from pyda.data.files.columns import is_empty
from pyda.data.files.lines import open_utf8
from pyda.data.files.reading import reading_errors
from pyda.data.files.sheets import read_sheet
from pyda.data.formula.terms import names_in
from pyda.errors import PydaError, checks_keywords, listing, reject_keywords, warn
from pyda.models.fit import Fit
from pyda.rbase.format import label_text

BLOCK_BYTES = 1 << 24
_BLOCK_CELLS = 1 << 21
_LONGEST_SYMBOL = 2  # x and X, or Co and CO, are not one column
# NumPy's types would turn whole numbers with a gap into floats.
_EXACT_TYPES = {
    pa.string(): pd.StringDtype("pyarrow"),
    pa.bool_(): pd.BooleanDtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}


def _respellings(words: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The words that are not `known`, but are another spelling of just one that is."""
    if not (strange := [word for word in words if word not in known]):
        return {}
    counts = Counter(map(cells.folded, known))
    meant = {key: word for word in known if counts[key := cells.folded(word)] == 1}
    return {word: meant[key] for word in strange if (key := cells.folded(word)) in meant}


@dataclass(frozen=True)
class NewRows:
    """A file's rows in `blocks`. From text and spreadsheets every cell is text, as typed.

    `header` is the file's own, where that has blanks or repeats. `is_for_excel` marks a file from
    a program that knows UTF-8 only by its byte order mark.
    """

    blocks: Iterator[pd.DataFrame]
    options: ReadOptions
    notes: Notes = field(default_factory=Notes)
    header: tuple[str, ...] | None = None
    sep: str = ","
    dec: str = "."
    is_for_excel: bool = False

    def typed(
        self, block: pd.DataFrame, kinds: Mapping[str, str], labels: Mapping[str, Collection[str]]
    ) -> pd.DataFrame:
        """`block` with the columns in `kinds` converted, and spelled as they and `labels` are."""
        typed = block.copy(deep=False)
        long_names = [name for name in kinds if len(name) > _LONGEST_SYMBOL and name not in block]
        spare = [name for name in block if isinstance(name, str) and name not in kinds]
        if renamed := _respellings(long_names, spare):
            ours, theirs = listing(renamed, most=3), listing(renamed.values(), most=3)
            verb = "are" if len(renamed) > 1 else "is"
            self.notes.doubt(f"{theirs} {verb} read as the model's {ours}.")
            typed = typed.rename(columns={old: new for new, old in renamed.items()})
        for name in [name for name in typed if name in kinds]:
            typed[name] = self._column(typed[name], name, kinds[name])
            if name in labels:
                typed[name] = self._respelled(typed[name], name, labels[name])
        return typed

    def _respelled(self, column: pd.Series, name: str, labels: Collection[str]) -> pd.Series:
        meant = _respellings(column.dropna().unique(), labels)
        for word, label in meant.items():
            self.notes.doubt(f"{word!r} in column '{name}' is read as the model's {label!r}.")
        return column.astype(object).replace(meant) if meant else column

    def _column(self, column: pd.Series, name: str, kind: str) -> Any:
        if not isinstance(column.dtype, pd.StringDtype):
            return column.map(label_text, na_action="ignore") if kind == "character" else column
        values = text = pa.array(column).cast(pa.string())
        if kind in ("character", "logical"):
            values = cells.as_text(text, self.options)
            if kind == "logical" and (truth := cells.as_logical(values, letters=True)) is not None:
                values = truth
        else:
            values = cells.infer(name, text, self.dec, self.options, self.notes)
            if kind == "numeric" and pa.types.is_string(values.type):
                self._refuse_text(name, values, column.index)
        return values.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get).array

    def _refuse_text(self, name: str, text: cells.Column, rows: pd.Index) -> None:
        cell = next(
            cell
            for cell in text.drop_null().unique().to_pylist()
            if cells.as_numbers(name, pa.array([cell]), self.dec, self.options, Notes()) is None
        )
        remedy = f"if it stands for a missing value, give na_strings=['NA', {cell[:40]!r}]"
        if cells.is_number(cell):
            remedy = f"give dec=, as the decimal mark was taken to be '{self.dec}'"
        raise PydaError(
            f"column '{name}' must hold numbers, but data row {rows[text.index(cell).as_py()]:,} "
            f"has {cell[:40]!r}. Correct it, or {remedy}."
        )


def _numbered(tables: Iterator[pa.Table]) -> Iterator[pd.DataFrame]:
    start = 1
    for table in tables:
        frame = table.to_pandas(types_mapper=_EXACT_TYPES.get, ignore_metadata=True)
        frame.index = pd.RangeIndex(start, start := start + len(frame), name="")
        yield frame


def _text_rows(path: str, options: ReadOptions) -> NewRows:
    with reading_errors(path, "text", options):
        layout = detect_layout(path, options, notes := Notes())
    columns = replace(layout.columns, kinds=dict.fromkeys(layout.columns.kinds, "text"))
    as_typed = replace(layout, columns=columns, options=replace(options, na_strings=()))

    def tables() -> Iterator[pa.Table]:
        with reading_errors(path, "text", options):
            yield from read_blocks(path, as_typed, notes, BLOCK_BYTES)

    with open_utf8(path, layout.encoding) as file:
        is_for_excel = layout.encoding != "utf-8" or file.read(3) == codecs.BOM_UTF8
    sep = layout.sep if layout.sep != " " else ","
    return NewRows(
        _numbered(tables()),
        options,
        notes,
        layout.header.names,
        ";" if sep == columns.dec else sep,
        columns.dec,
        is_for_excel,
    )


def _sheet_rows(path: str, options: ReadOptions) -> NewRows:
    with reading_errors(path, "workbook", options):
        raw, unnamed, used = read_sheet(path, options, notes := Notes())
    names = [name for name in raw.column_names if not (name in unnamed and is_empty(raw[name]))]
    as_typed = replace(options, na_strings=())
    table = pa.table({name: cells.as_text(raw[name], as_typed) for name in names})
    return NewRows(
        _numbered(filter(len, [table])),
        options,
        notes,
        tuple("" if name in unnamed else name for name in names),
        ";" if used.dec == "," else ",",
        used.dec or ".",
        is_for_excel=True,
    )


def _parquet_tables(path: str) -> Iterator[pa.Table]:
    from pyda.data.streams.readers import open_parquet

    with reading_errors(path, "parquet", ReadOptions()), open_parquet(path) as file:
        rows = max(1, _BLOCK_CELLS // max(1, len(file.schema_arrow)))
        yield from (pa.Table.from_batches([batch]) for batch in file.iter_batches(rows))


def open_rows(path: str | os.PathLike[str], options: ReadOptions) -> NewRows:
    """Text and Parquet come block by block, so the file may be larger than memory."""
    kind, name = file_format(path), os.path.expanduser(path)
    if kind == "parquet" and not options.given():
        return NewRows(_numbered(_parquet_tables(name)), options)
    options = replace(options, row_names=False)
    if kind == "text":
        return _text_rows(name, options)
    if kind == "workbook":
        return _sheet_rows(name, options)
    reading = read_described(path, options)
    frame, notes = reading.frame, Notes([*reading.facts], [*reading.doubts])
    if isinstance(frame.index, pd.RangeIndex):
        return NewRows(iter([frame]), options, notes)
    names = [level or "" for level in frame.index.names]
    return NewRows(iter([frame.reset_index(names=names, allow_duplicates=True)]), options, notes)


def predictor_kinds(fit: Fit) -> dict[str, str]:
    return {name: fit.design.learned.kinds.get(name, "numeric") for name in fit.design.variables}


def predictor_labels(design: Design) -> dict[str, Collection[str]]:
    """The levels of each column of text that is itself a predictor."""
    learned = design.learned
    return {
        name: dict.fromkeys(map(str, coding.labels))
        for name, kind in learned.kinds.items()
        if kind == "character" and (coding := learned.codings.get(quote_name(name)))
    }


def read_test_set(
    fit: Fit, path: str | os.PathLike[str], options: ReadOptions
) -> tuple[pd.DataFrame, Notes]:
    """The whole file, with the predictors and the class column as the fit had them."""
    rows, response = open_rows(path, options), fit.design.structure.response
    kinds = dict.fromkeys(names_in([response] if response else []), "factor")
    labels = predictor_labels(fit.design)
    if response and response.kind == "name" and isinstance(fit.classes[0], str):
        kinds[response.value], labels[response.value] = "character", fit.classes
    if not (blocks := list(rows.blocks)):
        raise PydaError(f"'{path}' has no rows.")
    return rows.typed(pd.concat(blocks), kinds | predictor_kinds(fit), labels), rows.notes


@checks_keywords
def read_for(fit: Fit, path: str | os.PathLike[str], options: dict | None = None) -> pd.DataFrame:
    """Read new data for `fit`: its columns get the types that they had there, and others stay text.

    `options` are those of `read_data`.
    """
    reject_keywords("read_for", options or {}, ReadOptions.__dataclass_fields__)
    frame, notes = read_test_set(fit, path, ReadOptions(**(options or {})))
    for doubt in notes.doubts:
        warn(doubt)
    return frame
