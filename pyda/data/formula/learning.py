"""Learn from rows what a design must replay: kinds of column, levels and moments."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pyda.core.matrix import Floats
from pyda.data.formula.evaluation import column_value
from pyda.data.formula.functions import ROW_WISE
from pyda.data.formula.scope import Coding, Learned, LearningScope
from pyda.data.formula.syntax import Expr
from pyda.data.formula.terms import BUILT_IN, Terms
from pyda.data.formula.values import (
    HEAD_ROWS,
    MOST_LEVELS,
    Block,
    Factor,
    Logical,
    present_levels,
    refuse_numbers_as_text,
)
from pyda.data.frames import Frame, Rows, is_numeric
from pyda.errors import PydaError, counted, listing


def observe(
    structure: Terms,
    frame: Frame,
    rows: Rows | None = None,
    known: Learned | None = None,
    weights: Floats | None = None,
) -> Learned:
    """What `frame` teaches, with the moments in `known` taken as given.

    As in R, moments come from all the rows. Levels come from `rows` alone. Whether the result
    is enough for a design is left to `Design`, so a frame may be one block of many. There
    is one of the frequency `weights` for each row of `frame`.
    """
    learned = Learned(moments=dict(known.moments) if known else {})
    scope = head = LearningScope(frame, learned, structure.mentioned, weights)
    if structure.response and structure.response.kind != "name":
        column_value(structure.response, scope)
        learned.kinds.clear()
    if len(frame) > 2 * HEAD_ROWS:
        first = frame.take(slice(HEAD_ROWS) if rows is None else rows[:HEAD_ROWS])
        head = LearningScope(first, Learned(), structure.mentioned)
    for predictor in structure.predictors:
        if head is not scope:
            _refuse_identifier(predictor, head)
        is_quick = head is not scope and _learns_nothing(predictor, frame)
        if coding := _coding(predictor, head if is_quick else scope, rows):
            learned.codings[predictor.code] = coding
        if not is_quick and scope.weights is not None and not scope.weights.all():
            _require_weighted_levels(predictor, scope, rows, scope.weights > 0)
    return learned


def _require_weighted_levels(
    predictor: Expr, scope: LearningScope, rows: Rows | None, has_weight: np.ndarray
) -> None:
    """A row of weight 0 teaches nothing but gets a prediction, so others must teach its level."""
    used = slice(None) if rows is None else np.asarray(rows)
    for node in [predictor, *counted_factors(predictor, scope.learned)]:
        if isinstance(value := column_value(node, scope), Factor):
            codes = value.codes[used]
            weightless = np.setdiff1d(codes[codes >= 0], codes[has_weight[used]])
            refuse_weightless(node.text, [value.levels[code] for code in weightless])


def refuse_weightless(factor: str, levels: Sequence[Any]) -> None:
    if levels:
        raise PydaError(
            f"factor {factor} has level{'s' * (len(levels) > 1)} {listing(levels)} only in rows "
            "of weight 0, so the fit could not predict those rows. Remove them from the data, or "
            "give them another level."
        )


def counted_factors(predictor: Expr, learned: Learned) -> list[Expr]:
    """The factors inside `predictor` where a level shifts the codes of the others."""
    if not any(node.code in learned.ranks for node in predictor.walk()):
        return []
    return list(filter(_is_bare_factor, predictor.walk()))


def _is_bare_factor(node: Expr) -> bool:
    return node.kind == "call" and node.value in ("factor", "as.factor") and len(node.args) == 1


def _learns_nothing(predictor: Expr, frame: Frame) -> bool:
    """Whether `predictor` only computes with plain numbers, row by row."""

    def is_plain(node: Expr) -> bool:
        if node.kind == "name":
            return node.value not in BUILT_IN and is_numeric(frame.column(node.value))
        if node.kind == "constant":
            return not isinstance(node.value, str)
        return node.kind != "call" or node.value in ROW_WISE

    return all(map(is_plain, predictor.walk()))


def _refuse_identifier(predictor: Expr, head: LearningScope) -> None:
    """Coding millions of distinct strings takes seconds, and the first rows tell as much."""
    is_factor = _is_bare_factor(predictor)
    column = predictor.args[0] if is_factor else predictor
    if column.kind == "name" and isinstance(value := column_value(column, head), Factor):
        if not is_factor and value.kind == "character" and len(value.levels) > MOST_LEVELS:
            refuse_numbers_as_text(value, column.value, head.frame)
        present_levels(value, column.text)


def _coding(predictor: Expr, scope: LearningScope, rows: Rows | None) -> Coding | None:
    value = column_value(predictor, scope)
    if isinstance(value, Logical):
        return Coding("logical", (False, True))
    if isinstance(value, Block):
        return Coding("block", value.suffixes)
    if not isinstance(value, Factor):
        return None
    if value.kind == "character" and predictor.kind == "name":
        refuse_numbers_as_text(value, predictor.value, scope.frame)
    if rows is not None:
        value = value._replace(codes=value.codes[rows])
    kind = "ordered" if value.kind == "ordered" else "factor"
    return Coding(kind, present_levels(value, predictor.text))


def check_moments(key: str, count: float, spreads: tuple[float, ...]) -> None:
    if not count:
        raise PydaError(f"{key} has no finite values to learn from. Leave it out.")
    if not all(spreads):
        distinct = counted(1 + sum(map(bool, spreads)), "distinct value")
        if key.startswith("poly("):
            raise PydaError(
                f"'degree' must be less than number of unique points: {key} has {distinct}."
            )
        raise PydaError(f"{key} is given a constant column. Leave it out.")


def needed(learned: Learned, expressions: Iterable[Expr]) -> Learned:
    """The part of `learned` that `expressions` need."""
    nodes = [node for expression in expressions for node in expression.walk()]
    codes = {node.code for node in nodes}
    names = {node.value for node in nodes if node.kind == "name"}
    return Learned(
        {name: kind for name, kind in learned.kinds.items() if name in names},
        {key: each for key, each in learned.codings.items() if key in codes},
        {key: each for key, each in learned.ranks.items() if key in codes},
        {key: each for key, each in learned.moments.items() if key in codes},
    )
