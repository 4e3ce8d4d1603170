"""Read the formats that store their columns' types: R, SPSS, Stata and Parquet."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pyda.data.files.columns import with_row_names
from pyda.data.files.grid import unique_names
from pyda.data.files.options import Notes, ReadOptions
from pyda.data.files.sheets import choose
from pyda.errors import PydaError, import_extra, listing


def _labelled(values: Any, labels: Mapping[Any, str]) -> Any:
    """Codes as a factor of their labels, in the codes' order.

    A measurement with a label for the odd value, such as 99 for "refused", stays a number.
    """
    values = pd.Series(values)
    present = set(values.dropna().unique().tolist())
    unlabelled = present - set(labels)
    if not labels or len(unlabelled) >= max(1, len(present) - len(unlabelled)):
        return values.array
    codes = sorted(present | {code for code in labels if pd.notna(code)}, key=_code_order)
    names = [labels.get(code) or str(code).removesuffix(".0") for code in codes]
    return pd.Categorical(values.map(dict(zip(codes, names, strict=True))), [*dict.fromkeys(names)])


def _code_order(code: Any) -> tuple[bool, Any]:
    return isinstance(code, str), code


def _r_vector(values: Any) -> Any:
    """An R vector with the types that a text file would give it."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        if values.dtype == bool:
            return pd.arrays.BooleanArray(values.data, values.mask)
        return np.ma.filled(values.astype(float), np.nan)
    if not isinstance(values, np.ndarray):
        return values
    values = np.asarray(values)
    if values.dtype.kind == "f":
        # R's NA is a signalling NaN, on which NumPy's arithmetic warns.
        return np.where(np.isnan(values), np.nan, values)
    return values.astype({"i": np.int64, "U": object}.get(values.dtype.kind, values.dtype))


def _r_matrix(matrix: Any, prefix: str) -> pd.DataFrame:
    names = {axis: matrix.coords.get(dim) for axis, dim in enumerate(getattr(matrix, "dims", ()))}
    rows, columns = (None if names.get(axis) is None else names[axis].values for axis in (0, 1))
    values = _r_vector(matrix if isinstance(matrix, np.ndarray) else matrix.values)
    if columns is None:
        columns = [f"{prefix or 'V'}{j + 1}" for j in range(values.shape[1])]
    else:
        columns = [f"{prefix}{name}" for name in columns]
    return pd.DataFrame(values, index=rows, columns=columns)


def _r_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
    names = [str(name) for name in attributes.get("names", ())]
    if len(names) > len(columns):
        twice = next(name for name in names if names.count(name) > 1)
        raise PydaError(f"more than one column is named '{twice}'. Rename one of them in R.")
    flat = {}
    for name, values in columns.items():
        if getattr(values, "ndim", 1) == 2:
            matrix = _r_matrix(values, f"{name}.")
            parts = {n if matrix.shape[1] > 1 else str(name): c.array for n, c in matrix.items()}
            flat.update(parts)
        else:
            flat[str(name)] = _r_vector(values)
    frame = pd.DataFrame(flat)
    rows = attributes["row.names"]
    is_automatic = np.ma.is_masked(rows) or not len(rows)
    frame.index = pd.RangeIndex(1, len(frame) + 1) if is_automatic else pd.Index(_r_vector(rows))
    return with_row_names(frame)


def _r_factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Categorical:
    levels = [level if level is None else str(level) for level in attributes["levels"]]
    return pd.Categorical.from_codes(
        np.ma.filled(codes, 0) - 1,
        ["<NA>" if level is None else level for level in levels],
        ordered="ordered" in attributes["class"],
    )


def _r_labelled(values: Any, attributes: Mapping[str, Any]) -> Any:
    labels: Any = attributes.get("labels")
    if not hasattr(labels, "dims"):
        return _r_vector(values)
    names = labels.coords[labels.dims[0]].values.tolist()
    return _labelled(_r_vector(values), dict(zip(labels.values.tolist(), names, strict=True)))


_R_CLASSES: dict[str | bytes, Any] = {
    "data.frame": _r_frame,
    "factor": _r_factor,
    "ordered": _r_factor,
    "haven_labelled": _r_labelled,
    "Date": lambda days, _: pd.to_datetime(_r_vector(days), unit="D"),
    "POSIXct": lambda seconds, _: pd.to_datetime(_r_vector(seconds), unit="s", utc=True),
}


def read_r(path: str, options: ReadOptions, notes: Notes) -> tuple[pd.DataFrame, str | None]:
    """The data frame or matrix in an .rds or .RData file, and its name if the file has several."""
    import rdata

    with warnings.catch_warnings():
        # It warns of each class that it reads as the underlying one, such as a tibble.
        warnings.simplefilter("ignore", UserWarning)
        with open(path, "rb") as file:
            parsed = rdata.parser.parse_data(file.read())
        content = rdata.conversion.convert(parsed, _R_CLASSES, default_encoding=options.encoding)
    objects = content if isinstance(content, dict) else {None: content}
    tables = {
        name and str(name): value if isinstance(value, pd.DataFrame) else _r_matrix(value, "")
        for name, value in objects.items()
        if getattr(value, "ndim", 0) == 2
    }
    names = [name for name in tables if name]
    if not tables:
        raise PydaError("the file holds no data frame or matrix. Save one from R with saveRDS().")
    if options.sheet is None and len(tables) > 1:
        raise PydaError(f"the file holds {listing(names, most=20)}. Give sheet= to choose one.")
    name = (
        choose(names, options.sheet, "table")
        if names and options.sheet is not None
        else [*tables][0]
    )
    notes.say(f"The table '{name}' in a file saved by R." if name else "A table saved by R.")
    return tables[name], name


def read_labelled(path: str, kind: str, options: ReadOptions, notes: Notes) -> pd.DataFrame:
    """An SPSS or Stata file, with value labels as factors."""
    program = {"spss": "SPSS", "stata": "Stata"}[kind]
    pyreadstat = import_extra("pyreadstat", "files", f"Reading a file from {program}")
    read = pyreadstat.read_sav if kind == "spss" else pyreadstat.read_dta
    frame, about = read(path, encoding=options.encoding)
    notes.say(f"A file from {program}.")
    for name, column in frame.items():
        if pd.api.types.is_string_dtype(column):
            frame[name] = column.mask(column == "")
        elif column.dtype == object:  # Stata's integers, where some are missing
            frame[name] = column.astype(object).fillna(np.nan).infer_objects()
    for name, labels in about.variable_value_labels.items():
        # A code that SPSS is told means "missing" has a label too, and is no level.
        frame[name] = _labelled(frame[name], labels)
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = frame[name].cat.remove_unused_categories()
        elif found := [code for code in labels if (frame[name] == code).any()]:
            notes.doubt(
                f"column '{name}' is read as numbers, although {found[0]} has the label "
                f"'{labels[found[0]]}'. If that means missing, declare it so in {program}."
            )
    return frame


def read_arrow(path: str, kind: str, notes: Notes) -> pd.DataFrame:
    """A Parquet or Feather file."""
    import pyarrow.feather
    import pyarrow.parquet

    with pa.OSFile(os.fsencode(path)) as file:
        table = (pyarrow.parquet if kind == "parquet" else pyarrow.feather).read_table(file)
    notes.say(f"A {kind.title()} file.")
    return plain_table(table, notes).to_pandas()


def plain_table(table: pa.Table, notes: Notes) -> pa.Table:
    """`table` with a distinct name for each column, and decimals as floats."""
    if len(set(table.column_names)) < table.num_columns:
        table = table.rename_columns(unique_names(table.column_names, notes))
    for position, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            table = table.set_column(position, field.name, table[position].cast(pa.float64()))
    return table
