"""The R functions that a formula may call. No others exist."""

import functools
import math
from collections.abc import Callable

import numpy as np

from pyda.data.formula.call import Call
from pyda.data.formula.factors import as_factor, cut, interaction, make_factor, relevel
from pyda.data.formula.operators import as_text, numbers, truth
from pyda.data.formula.syntax import Expr
from pyda.data.formula.values import (
    Block,
    Factor,
    Label,
    Logical,
    Value,
    as_labels,
    is_missing,
    per_level,
    relabelled,
)
from pyda.errors import PydaError
from pyda.limits import require_memory
from pyda.rbase.format import rounded

MOST_DEGREE = 25


def _mathematical(function: Callable[..., np.ndarray]) -> Callable[..., Value]:
    return lambda call, x: call.map(function, x)


def _log(call: Call, x: Expr, base: Expr | None = None) -> Value:
    if base is None:
        return call.map(np.log, x)
    # Dividing logarithms would miss log(1000, 10) = 3.
    if base.kind == "constant" and base.value in (2, 10):
        return call.map(np.log2 if base.value == 2 else np.log10, x)
    return call.map(lambda values, bases: np.log(values) / np.log(bases), x, base)


def _round(call: Call, x: Expr, digits: Expr | None = None) -> Value:
    places = call.constant(digits, float) if digits else 0.0
    if not (abs(places) <= 22 and places.is_integer()):
        raise PydaError(f"'digits' must be a whole number from -22 to 22 in {call.node.text}.")
    return call.map(lambda values: rounded(values, places), x)


def _extreme(function: np.ufunc) -> Callable[..., Value]:
    return lambda call, x, *more: call.map(lambda *all: functools.reduce(function, all), x, *more)


def _ifelse(call: Call, test: Expr, yes: Expr, no: Expr) -> Value:
    chosen = truth(call.value(test), call.node)
    first, second = call.single(yes), call.single(no)
    if isinstance(first, Factor) or isinstance(second, Factor):
        first, second = as_labels(first, yes.text), as_labels(second, no.text)
        shifted = np.where(second.codes < 0, -1, second.codes + np.intp(len(first.levels)))
        codes = np.where(np.isnan(chosen), -1, np.where(chosen, first.codes, shifted))
        return relabelled(codes, list(map(as_text, first.levels + second.levels)), "character")
    result = np.where(chosen, numbers(first, call.node), numbers(second, call.node))
    result = np.where(np.isnan(chosen), np.nan, result)
    return Logical(result) if type(first) is type(second) is Logical else result


def _mean(call: Call, x: Expr, na_rm: Expr | None = None) -> Value:
    return np.array(call.scope.moments(call.node.code, call.column(x), 0).mean)


def _sd(call: Call, x: Expr, na_rm: Expr | None = None) -> Value:
    return np.array(call.scope.moments(call.node.code, call.column(x), 1).deviation())


def _scale(call: Call, x: Expr, center: Expr | None = None, scale: Expr | None = None) -> Value:
    column = call.column(x)
    shift = call.constant(center, bool, float) if center else True
    divisor = call.constant(scale, bool, float) if scale else True
    if shift is True or divisor is True:
        moments = call.scope.moments(call.node.code, column, int(divisor is True))
        if divisor is True:
            divisor = moments.deviation(None if shift is True else shift)
        if shift is True:
            shift = moments.mean
    return (column - shift) / (1.0 if divisor is False else divisor)


def _poly(call: Call, x: Expr, degree: Expr | None = None, *, raw: Expr | None = None) -> Value:
    column = call.column(x)
    highest = call.constant(degree, float) if degree else 1.0
    if not (1 <= highest <= MOST_DEGREE and highest.is_integer()):
        raise PydaError(
            f"'degree' must be a whole number from 1 to {MOST_DEGREE} in {call.node.text}."
        )
    degrees = range(1, int(highest) + 1)
    require_memory(16 * len(column) * len(degrees), call.node.text, "Lower the degree.")
    if raw and call.constant(raw, bool):
        columns = np.array([column**power for power in degrees])
    else:
        columns = call.scope.moments(call.node.code, column, len(degrees)).polynomials(column)
    return Block(columns, tuple(map(str, degrees))) if highest > 1 else columns[0]


def _cbind(call: Call, x: Expr, *more: Expr) -> Value:
    if not more:
        return call.column(x)
    suffixes = [
        arg.value if arg.kind == "name" else str(position)
        for position, arg in enumerate((x, *more), 1)
    ]
    require_memory(16 * len(call.scope.frame) * len(suffixes), "cbind()", "Use fewer columns.")
    return Block(np.array([call.column(arg) for arg in (x, *more)]), tuple(suffixes))


def _parsed(label: Label) -> float:
    try:
        return math.nan if "_" in str(label) else float(label)
    except (ValueError, OverflowError):
        return math.nan


def _as_numeric(call: Call, x: Expr) -> np.ndarray:
    value = call.single(x)
    if not isinstance(value, Factor):
        return numbers(value, call.node)
    if ranked := call.scope.ranked(call.node.code, value):
        return np.where(ranked.codes < 0, np.nan, ranked.codes + 1.0)
    return per_level(value, _parsed, math.nan)


def _as_character(call: Call, x: Expr) -> Factor:
    factor = as_labels(call.single(x), x.text)
    return relabelled(factor.codes, list(map(as_text, factor.levels)), "character")


_MATHEMATICAL: dict[str, Callable[..., np.ndarray]] = {
    name: getattr(np, name)
    for name in "log2 log10 log1p exp expm1 sqrt abs sign floor trunc sin cos tan tanh".split()  # noqa: SIM905
} | {"ceiling": np.ceil, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}

FUNCTIONS: dict[str, Callable[..., Value]] = {
    "I": lambda call, x: call.value(x),
    "poly": _poly,
    "scale": _scale,
    "factor": make_factor,
    "ordered": make_factor,
    "as.factor": as_factor,
    "as.ordered": as_factor,
    "relevel": relevel,
    "cut": cut,
    "interaction": interaction,
    "as.numeric": _as_numeric,
    "as.integer": lambda call, x: np.asarray(np.trunc(_as_numeric(call, x))),
    "as.character": _as_character,
    "is.na": lambda call, x: Logical(is_missing(call.single(x))),
    "ifelse": _ifelse,
    "cbind": _cbind,
    "mean": _mean,
    "sd": _sd,
    "pmin": _extreme(np.minimum),
    "pmax": _extreme(np.maximum),
    "log": _log,
    "round": _round,
    **{name: _mathematical(function) for name, function in _MATHEMATICAL.items()},
}
# These learn nothing from numbers, so one row shows what kind of value they give.
ROW_WISE = {"I", "log", "round", "pmin", "pmax", "is.na", *_MATHEMATICAL}
