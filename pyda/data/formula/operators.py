"""R's arithmetic, comparison and logic on columns, with its rules for missing values."""

import operator
from collections.abc import Callable

import numpy as np
import pandas as pd

from pyda.data.formula.scope import Scope
from pyda.data.formula.syntax import Expr
from pyda.data.formula.values import (
    Block,
    Factor,
    Label,
    Logical,
    Value,
    as_labels,
    is_missing,
    numbers_in,
    per_level,
)
from pyda.errors import PydaError, listing
from pyda.rbase.format import label_text
from pyda.rbase.levels import unpadded

_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": operator.pow,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}


def numbers(value: Value, where: Expr) -> np.ndarray:
    """`value` as floats."""
    if isinstance(value, Factor):
        raise PydaError(
            f"non-numeric argument in {where.text}: it is given text or categories, such as "
            f"{listing(value.levels[:3])}. Convert the column to numbers."
        )
    return numbers_in(value)


def single(value: Value, where: Expr) -> np.ndarray | Logical | Factor:
    if isinstance(value, Block):
        raise PydaError(f"{where.text} needs one column, but is given {len(value.suffixes)}.")
    return value


def elementwise(function: Callable[..., np.ndarray], where: Expr, *values: Value) -> Value:
    blocks = [value for value in values if isinstance(value, Block)]
    if len({len(block.suffixes) for block in blocks}) > 1:
        raise PydaError(f"non-conformable arrays in {where.text}: their numbers of columns differ.")
    result = np.asarray(function(*[numbers(value, where) for value in values]))
    return Block(result, blocks[0].suffixes) if blocks else result


def truth(value: Value, where: Expr) -> np.ndarray:
    """0, 1 or NaN."""
    return np.abs(np.sign(numbers(single(value, where), where)))


def as_text(label: Label) -> str:
    """R's as.character() of a label, with whole numbers taken as doubles."""
    is_small_integer = type(label) is int and abs(label) < 1e15
    return label_text(float(label) if is_small_integer else label)


def match_text(label: Label) -> str:
    """R compares a label with a number as text, so that 1, 1.0 and "1" all match."""
    return unpadded(as_text(label))


def is_in(value: Value, choices: list[Label], where: Expr) -> Logical:
    value = single(value, where)
    known = [choice for choice in choices if not pd.isna(choice)]
    has_na = len(known) < len(choices)
    if isinstance(value, Factor) or any(isinstance(choice, str) for choice in known):
        texts = set(map(match_text, known))
        factor = as_labels(value, where.text)
        return Logical(per_level(factor, lambda level: match_text(level) in texts, has_na))
    found = np.isin(numbers_in(value), known)
    return Logical(found | is_missing(value) if has_na else found)


def _label_positions(scope: Scope, symbol: str, where: Expr, *sides: Value) -> list[np.ndarray]:
    """Numbers that compare as the labels of the two sides do."""
    factors = [as_labels(single(side, where), where.text) for side in sides]
    if symbol in ("==", "!="):
        levels = [level for factor in factors for level in factor.levels]
    else:
        column = max(factors, key=lambda factor: factor.codes.ndim)
        # New data may spell an ordered factor as text; the fit's order then decides.
        has_order = column.kind == "ordered" or where.code in scope.learned.ranks
        ranked = scope.ranked(where.code, column) if has_order else None
        if ranked is None:
            raise PydaError(
                f"'{symbol}' not meaningful for factors or text, in {where.text}. Convert the "
                "column to numbers or to an ordered factor."
            )
        levels = list(ranked.levels)
    positions = {match_text(level): position for position, level in enumerate(levels)}
    for factor in factors:
        if (
            not factor.codes.ndim
            and factor.levels
            and match_text(factor.levels[0]) not in positions
        ):
            raise PydaError(f"{where.text} needs one of the levels {listing(levels)}.")
    return [
        per_level(factor, lambda level: positions.get(match_text(level), np.nan), np.nan)
        for factor in factors
    ]


def apply_binary(scope: Scope, symbol: str, left: Value, right: Value, where: Expr) -> Value:
    if symbol in _ARITHMETIC:
        return elementwise(_ARITHMETIC[symbol], where, left, right)
    if symbol in _COMPARISONS:
        if isinstance(left, Factor) or isinstance(right, Factor):
            left, right = _label_positions(scope, symbol, where, left, right)
        first, second = numbers_in(single(left, where)), numbers_in(single(right, where))  # type: ignore[arg-type]
        missing = np.isnan(first) | np.isnan(second)
        result = _COMPARISONS[symbol](first, second)
        return Logical(np.where(missing, np.nan, result) if missing.any() else result)
    if symbol == ":":
        raise PydaError(f"':' cannot be used on columns in {where.text}. For a product, write *.")
    first, second = truth(left, where), truth(right, where)
    # One side can settle the answer even when the other is missing.
    settled = float(symbol == "|")
    return Logical(np.where((first == settled) | (second == settled), settled, first * second))


def apply_unary(symbol: str, value: Value, where: Expr) -> Value:
    if symbol == "!":
        return Logical(1 - truth(value, where))
    return elementwise(np.negative if symbol == "-" else np.positive, where, value)
