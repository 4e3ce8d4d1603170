"""The functions of a formula that make factors."""

import itertools
import math

import numpy as np

from pyda.data.formula.call import Call
from pyda.data.formula.operators import as_text, match_text
from pyda.data.formula.syntax import Expr
from pyda.data.formula.values import (
    Factor,
    Label,
    Value,
    as_labels,
    check_level_count,
    plain_label,
    present_levels,
    relabelled,
    with_levels,
)
from pyda.errors import PydaError, counted, listing
from pyda.rbase.levels import level_positions, recode


def _labels(call: Call, node: Expr) -> list[Label]:
    return [plain_label(constant) for constant in call.constants(node)]


def make_factor(
    call: Call,
    x: Expr,
    levels: Expr | None = None,
    labels: Expr | None = None,
    *,
    ordered: Expr | None = None,
) -> Factor:
    factor = as_labels(call.single(x), x.text)
    is_ordered = call.node.value.endswith("ordered") or factor.kind == "ordered"
    kind = "ordered" if (call.constant(ordered, bool) if ordered else is_ordered) else "factor"
    if levels:
        chosen = _labels(call, levels)
        positions = {match_text(level): position for position, level in enumerate(chosen)}
        if len(positions) < len(chosen):
            raise PydaError(f"a factor level is duplicated in {call.node.text}.")
        targets = [positions.get(match_text(level), -1) for level in factor.levels]
        factor = Factor(recode(factor.codes, targets), tuple(chosen), kind)
    else:
        factor = with_levels(factor, present_levels(factor, x.text), kind)
    if not labels:
        return factor
    # Labels go by position, so new data with fewer levels must not shift them.
    factor = call.scope.ranked(call.node.code, factor) or factor
    names = _labels(call, labels)
    if len(names) != len(factor.levels):
        raise PydaError(
            f"invalid 'labels' in {call.node.text}: give one for each of {listing(factor.levels)}."
        )
    return relabelled(factor.codes, names, kind)


def as_factor(call: Call, x: Expr) -> Factor:
    """Unlike factor(), it keeps the unused levels of a factor, which as.numeric() counts."""
    factor = as_labels(call.single(x), x.text)
    if factor.kind == "character":
        factor = with_levels(factor, present_levels(factor, x.text), "factor")
    return factor._replace(kind="ordered") if call.node.value == "as.ordered" else factor


def relevel(call: Call, x: Expr, ref: Expr) -> Factor:
    factor = as_factor(call, x)
    factor = call.scope.ranked(call.node.code, factor) or factor
    first = call.constant(ref, str, float)
    texts = list(map(match_text, factor.levels))
    position = level_positions([first], texts)[0] if isinstance(first, str) else -1
    if isinstance(first, float) and 1 <= first <= len(texts):
        position = int(first) - 1
    if position < 0:
        raise PydaError(f"{ref.text} must be an existing level: one of {listing(texts)}.")
    levels = factor.levels
    return with_levels(
        factor, (levels[position], *levels[:position], *levels[position + 1 :]), "factor"
    )


def _interval_names(breaks: list[float], right: bool, closed: bool) -> list[Label]:
    """R's labels, with 3 digits or as many more as tell the breaks apart."""
    infinity = " Inf" if breaks[0] == -math.inf else "Inf"
    for digits in range(3, 13):
        texts = (f"{end + 0:.{digits}g}" for end in breaks)
        ends = [{"-inf": "-Inf", "inf": infinity}.get(text, text) for text in texts]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{number}" for number in range(1, len(breaks))]
    last = len(breaks) - 2
    return [
        ("(" if right and not (closed and at == 0) else "[")
        + f"{low},{high}"
        + ("]" if right or (closed and at == last) else ")")
        for at, (low, high) in enumerate(itertools.pairwise(ends))
    ]


def cut(
    call: Call,
    x: Expr,
    breaks: Expr,
    labels: Expr | None = None,
    include_lowest: Expr | None = None,
    right: Expr | None = None,
) -> Value:
    column, ends = call.column(x), call.constants(breaks)
    if len(ends) < 2 or any(type(end) is not float or math.isnan(end) for end in ends):
        raise PydaError(
            f"{call.node.text} needs its breaks written out as numbers, as in "
            f"cut({x.text}, c(0, 10, Inf)). Or compute it as a column of the data."
        )
    if len(set(ends)) < len(ends):
        raise PydaError(f"'breaks' are not unique in {call.node.text}.")
    ends.sort()
    is_right = call.constant(right, bool) if right else True
    is_closed = call.constant(include_lowest, bool) if include_lowest else False
    codes = np.searchsorted(ends, column, "left" if is_right else "right") - 1
    codes[codes == len(ends) - 1] = -1
    if is_closed:
        codes[column == ends[0 if is_right else -1]] = 0 if is_right else len(ends) - 2
    names = _labels(call, labels) if labels else _interval_names(ends, is_right, is_closed)
    if len(names) == 1 and names[0] is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    if len(names) != len(ends) - 1:
        raise PydaError(
            f"number of intervals and length of 'labels' differ in {call.node.text}: give "
            f"{counted(len(ends) - 1, 'label')}."
        )
    return relabelled(codes, names, "factor")


def interaction(call: Call, x: Expr, *more: Expr, drop: Expr | None = None) -> Factor:
    """A level for each combination. The first factor varies fastest."""
    factor = as_factor(call, x)
    codes, names = factor.codes, list(map(as_text, factor.levels))
    for other in (as_factor(call, arg) for arg in more):
        check_level_count(len(names) * len(other.levels), call.node.text)
        is_absent = (codes < 0) | (other.codes < 0)
        codes = np.where(is_absent, -1, codes + other.codes.astype(np.intp) * len(names))
        names = [f"{name}.{as_text(level)}" for level in other.levels for name in names]
    factor = relabelled(codes, names, "factor")
    if drop and call.constant(drop, bool):
        return with_levels(factor, present_levels(factor, call.node.text), "factor")
    return factor
