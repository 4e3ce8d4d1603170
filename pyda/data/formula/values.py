"""The values that a formula computes with, and how a column becomes one."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pyda.data.formula.syntax import quote_name
from pyda.data.frames import Frame, is_numeric
from pyda.errors import PydaError, counted, listing
from pyda.rbase.format import label_text
from pyda.rbase.levels import code_type, factorize, recode, sort_levels

MOST_LEVELS = 5_000
# Enough rows to tell an identifier from a factor without reading them all.
HEAD_ROWS = 4 * MOST_LEVELS

Label: TypeAlias = str | int | float | bool

_DIGITS = r"(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?"
_NUMBER = re.compile(rf"\s*[-+−]?{_DIGITS}\s*")
# Also 12%, $5, <0.1, (4.7) and 5.1 cm.
_QUANTITY = re.compile(
    rf"[-+−(<>≤≥~$€£¥\s]*{_DIGITS}(\s?([)%‰$€£¥]|°[CF]?)|[cmk]?[mg]|\s[^\W\d]{{1,3}})?\s*"
)
# Up to this many, as in a rating scale or doses of 10 mg and 20 mg, may well be categories.
_MOST_NUMBERED_CATEGORIES = 7
_NUMBER_TYPES = ("floating", "integer", "mixed-integer-float", "decimal", "empty")


class Logical(NamedTuple):
    truth: np.ndarray  # booleans, or 0, 1 and NaN


class Factor(NamedTuple):
    codes: np.ndarray  # -1 where missing
    levels: tuple[Label, ...]
    kind: str  # "factor", "ordered", or "character", whose levels are in no order yet


class Block(NamedTuple):
    """Several columns from one call, such as poly()."""

    columns: np.ndarray  # columns x rows
    suffixes: tuple[str, ...]


# Numbers are a bare array. A constant has no dimensions.
Value: TypeAlias = np.ndarray | Logical | Factor | Block


def plain_label(label: Any) -> Label:
    """A label that JSON can hold. As in R, numbers that agree to 15 digits are one level."""
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if isinstance(label, float):
        if not math.isfinite(label):
            return label_text(label)
        return label if label.is_integer() else float(f"{label:.15g}")
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    return label if type(label) in (str, int, bool) else str(label)


def relabelled(codes: np.ndarray, labels: Sequence[Label], kind: str) -> Factor:
    """A factor in which equal labels are one level."""
    levels = {label: position for position, label in enumerate(dict.fromkeys(labels))}
    if len(levels) < len(labels):
        codes = recode(codes, [levels[label] for label in labels])
    return Factor(codes, tuple(levels), kind)


def with_levels(factor: Factor, levels: Sequence[Label], kind: str) -> Factor:
    """`factor` coded by `levels`. Any other label becomes missing."""
    if factor.levels == levels:
        return Factor(factor.codes, factor.levels, kind)
    positions = {level: position for position, level in enumerate(levels)}
    targets = [positions.get(level, -1) for level in factor.levels]
    return Factor(recode(factor.codes, targets), tuple(levels), kind)


def level_counts(factor: Factor, rows: int | None = None) -> np.ndarray:
    codes = np.add(factor.codes.ravel()[:rows], 1, dtype=np.intp)
    return np.bincount(codes, minlength=len(factor.levels) + 1)[1:]


def present_levels(factor: Factor, label: str) -> tuple[Label, ...]:
    """The levels that have rows, in R's order."""
    # Usually the first rows already show every level.
    counts = level_counts(factor, 4096)
    if factor.codes.size > 4096 and not counts.all():
        counts = level_counts(factor)
    check_level_count(int(np.count_nonzero(counts)), label)
    levels = tuple(itertools.compress(factor.levels, counts.tolist()))
    return _sorted_text(levels) if factor.kind == "character" else levels


@functools.lru_cache(maxsize=64)
def _sorted_text(levels: tuple[Label, ...]) -> tuple[Label, ...]:
    return tuple(sort_levels(levels))


def check_level_count(levels: int, label: str, rows: float = math.inf) -> None:
    if levels > MOST_LEVELS or (levels >= 10 and levels > 0.9 * rows):
        extent = f"in {counted(rows, 'row')}" if levels <= MOST_LEVELS else "or more"
        raise PydaError(
            f"'{label}' has {levels:,} levels {extent}, so it looks like an identifier or a "
            f"measurement. A factor needs levels that repeat, and at most {MOST_LEVELS:,} of "
            f"them. Leave it out, or use it as a number."
        )


def as_labels(value: np.ndarray | Logical | Factor, label: str) -> Factor:
    """`value` as a factor, with numbers and booleans for levels."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Logical):
        codes = np.where(np.isnan(value.truth), -1, value.truth).astype(np.int8)
        return Factor(codes, (False, True), "factor")
    cells = value.ravel()
    if cells.dtype.kind == "f" and cells.dtype != np.float32:
        cells = cells.astype(np.float64, copy=False)
    if len(cells) > HEAD_ROWS:
        check_level_count(len(pd.unique(cells[:HEAD_ROWS])), label)
    codes, levels = factorize(cells, most=MOST_LEVELS)
    check_level_count(len(levels), label)
    if cells.dtype == np.float32:
        # So that a 0.1 in new data is the same level.
        levels = tuple(float(str(np.float32(level))) for level in levels)
    return relabelled(codes.reshape(value.shape), list(map(plain_label, levels)), "factor")


def per_level(factor: Factor, function: Callable[[Label], Any], missing: float) -> np.ndarray:
    """Apply `function` once for each level, and spread the numbers over the rows."""
    return np.array([*map(function, factor.levels), missing], np.float64).take(factor.codes)


def is_missing(value: Value) -> np.ndarray:
    return value.codes < 0 if isinstance(value, Factor) else np.isnan(numbers_in(value))


def numbers_in(value: np.ndarray | Logical | Block) -> np.ndarray:
    return np.asarray(value[0] if isinstance(value, tuple) else value, dtype=np.float64)


def are_measurements(counts: Mapping[str, int]) -> bool:
    """Whether cells of text, given with how often each occurs, were meant as numbers."""
    quantities = [cell for cell in counts if _QUANTITY.fullmatch(cell)]
    if len(quantities) <= _MOST_NUMBERED_CATEGORIES:
        quantities = list(filter(_NUMBER.fullmatch, quantities))
    elif len(counts) - len(quantities) <= 2:
        # A mark for missing values may fill most of the rows.
        return True
    return 2 * sum(counts[cell] for cell in quantities) > sum(counts.values())


def refuse_numbers_as_text(factor: Factor, name: str, frame: Frame) -> None:
    """One stray cell makes a reader take a column of numbers for text."""
    cells = list(map(str, factor.levels[:HEAD_ROWS]))
    if not any(map(_QUANTITY.fullmatch, cells)):
        return
    if not are_measurements(dict(zip(cells, level_counts(factor).tolist(), strict=False))):
        return
    odd = [code for code, cell in enumerate(cells) if not _QUANTITY.fullmatch(cell)]
    example = next((cell for cell in cells if not _NUMBER.fullmatch(cell)), cells[0])
    found = f"holds numbers as text, such as '{example}'. Convert it to numbers"
    if odd:
        row = frame.index[int(np.argmax(factor.codes == odd[0]))]
        found = (
            f"is text, but its values are mostly numbers: row {row} holds '{factor.levels[odd[0]]}'"
            + (f", and others {listing(factor.levels[at] for at in odd[1:])}" if odd[1:] else "")
            + ". Correct such cells, or mark them as missing with na_strings= of read_data()"
        )
    raise PydaError(
        f"column '{name}' {found}. If these are categories, write factor({quote_name(name)}) in "
        "a formula, or make the column categorical."
    )


def _refuse_type(name: str, found: str) -> PydaError:
    is_time = any(word in found.lower() for word in ("date", "time", "period", "duration"))
    remedy = "Turn it into numbers, such as days since a start" if is_time else "Convert it"
    return PydaError(
        f"invalid type ({found}) for variable '{name}': a predictor must hold real numbers, "
        f"booleans, text or categories. {remedy}, or leave it out."
    )


def _from_text(column: Any) -> Factor:
    codes, uniques = pd.factorize(column)
    labels = uniques.tolist()
    codes = codes.astype(code_type(len(labels)))
    if set(map(type, labels)) <= {str}:
        return Factor(codes, tuple(labels), "character")
    return relabelled(codes, [label_text(plain_label(label)) for label in labels], "character")


def _from_objects(column: np.ndarray, name: str) -> Value:
    found = pd.api.types.infer_dtype(column)
    if found == "string":
        return _from_text(column)
    missing = pd.isna(column)
    cells = column[~missing]
    if found != "boolean" and found not in _NUMBER_TYPES:
        types = set(map(type, cells))
        for kind in types:
            if not issubclass(kind, str | bytes | Real | Decimal | np.bool_):
                raise _refuse_type(name, kind.__name__)
        if any(issubclass(kind, str | bytes) for kind in types):
            return _from_text(column)
    try:
        if found == "integer" and not missing.any() and abs(cells).max() < 2**63:
            return cells.astype(np.int64)
        numbers = np.full(len(column), np.nan)
        numbers[~missing] = cells
    except OverflowError:
        raise PydaError(f"column '{name}' holds a number beyond 1e308. Rescale it.") from None
    return Logical(numbers) if found == "boolean" else numbers


def _convert(column: Any, name: str) -> Value:
    if isinstance(column, pd.arrays.ArrowExtensionArray) and "dictionary" in str(column.dtype):
        column = column.__arrow_array__().to_pandas().array
    if isinstance(column, pd.Categorical):
        labels = list(map(plain_label, column.categories.tolist()))
        return relabelled(column.codes, labels, "ordered" if column.ordered else "factor")
    if isinstance(column, pd.arrays.SparseArray):
        column = np.asarray(column)
    if is_numeric(column):
        return column
    kind = column.dtype.kind
    if kind == "b" and isinstance(column, np.ndarray):
        return Logical(column)
    if kind in "fiub":
        if kind in "iu" and not column.isna().any():
            return column.to_numpy(np.int64 if kind == "i" else np.uint64)
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return Logical(numbers) if kind == "b" else numbers
    if isinstance(column.dtype, pd.StringDtype) or kind == "U":
        return _from_text(column)
    if kind in "OST":
        return _from_objects(np.asarray(column, dtype=object), name)
    raise _refuse_type(name, str(column.dtype))


def read_column(frame: Frame, name: str) -> Value:
    if name in frame.coded:
        return frame.coded[name]
    value = _convert(frame.column(name), name)
    if isinstance(value, Factor):
        frame.coded[name] = value
    return value
