"""Evaluate a formula on one block, while what depends on all the rows is still being learned."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.data.formula.call import Call
from pyda.data.formula.evaluation import column_value, evaluate
from pyda.data.formula.factors import as_factor
from pyda.data.formula.moments import Moments
from pyda.data.formula.scope import Learned, Scope, kind_of, usable_weights
from pyda.data.formula.syntax import Expr, name_expr
from pyda.data.formula.terms import Terms
from pyda.data.formula.values import Factor, Value, is_missing, read_column
from pyda.data.frames import Frame
from pyda.data.streams.sums import Levels
from pyda.errors import PydaError


class _Waiting(Exception):
    """An expression depends on all the rows, so its value must wait for the next pass."""


def odd_cell(labels: tuple[Any, ...]) -> Any:
    """The cell most likely to have made a column text."""
    words = (label for label in labels if np.isnan(pd.to_numeric(str(label), "coerce")))
    return next(words, labels[0] if labels else None)


class BlockScope(Scope):
    """Replays what earlier passes learned, and notes this block's share of the rest.

    `kinds` has a cell for each (column, kind) that was read.
    """

    def __init__(self, frame: Frame, known: Learned, structure: Terms, weights: Any) -> None:
        super().__init__(frame, known, structure.mentioned)
        self.weights = usable_weights(weights, len(frame))
        self.kinds: dict[tuple[str, str], Any] = {}
        self.new_moments: dict[str, Moments] = {}
        self.new_ranks: dict[str, Levels] = {}
        self._stand_ins: dict[str, Factor] = {}
        # What the current expression was made from, outermost first.
        self._ingredients: list[Value] = []
        self._has_blank = False

    def column(self, name: str) -> Value:
        if name in self._stand_ins:
            return self._stand_ins[name]
        value = read_column(self.frame, name)
        self._ingredients.append(value)
        # A column with no values has whatever type its reader guessed.
        if is_missing(value).all():
            self._has_blank = True
        else:
            labels = value.levels if isinstance(value, Factor) else ()
            self.kinds[name, kind_of(value)] = odd_cell(labels)
        return value

    def moments(self, key: str, values: Floats, degree: int) -> Moments:
        if key in self.learned.moments:
            return self.learned.moments[key]
        self.new_moments[key] = Moments.of(values, degree, self.weights)
        raise _Waiting

    def ranked(self, key: str, factor: Factor) -> Factor | None:
        if factor.kind == "character" or key in self.learned.ranks:
            return super().ranked(key, factor)
        self.new_ranks[key] = Levels(frozenset(factor.levels), self.orders(factor))
        raise _Waiting

    def value(self, expression: Expr) -> Value:
        """All missing while it waits."""
        self._ingredients, self._has_blank = [], False
        with contextlib.suppress(_Waiting), np.errstate(all="ignore"):
            try:
                return column_value(self._prepared(expression), self)
            except PydaError:
                if not self._has_blank:
                    raise
        return np.full(len(self.frame), np.nan)

    def orders(self, value: Value) -> tuple[tuple[Any, ...], ...]:
        """factor() drops the levels that a block lacks, but what it was made from keeps them."""
        if not _has_order(value):
            return ()
        return tuple(each.levels for each in (value, *self._ingredients) if _has_order(each))  # type: ignore[union-attr]

    def _prepared(self, node: Expr) -> Expr:
        """`node`, ready to give levels in the order that they have in all the rows."""
        function = node.value if node.kind == "call" else None
        if function == "interaction":
            return self._crossed(node)
        node = node._replace(args=tuple(map(self._prepared, node.args)))
        if function in ("factor", "ordered") and node.args and node.args[0].kind == "call":
            self._ingredients.insert(0, evaluate(node.args[0], self))
        return node

    def _crossed(self, node: Expr) -> Expr:
        """interaction(), of factors that have the levels of all the blocks."""
        args, stand_ins, has_waited = list(node.args), [], False
        for at, (tag, arg) in enumerate(zip(node.tags, node.args, strict=True)):
            if tag not in ("", "x"):
                continue
            self._ingredients, key = [], f"{arg.code} in {node.code}"
            factor = as_factor(Call(node, self, evaluate), self._prepared(arg))
            try:
                self._stand_ins[key] = self.ranked(key, factor) or factor
            except _Waiting:
                has_waited = True  # the other arguments are learned in the same pass
            args[at] = name_expr(key)
            stand_ins.append(args[at])
        if has_waited:
            raise _Waiting
        undropped = node._replace(args=tuple(stand_ins), tags=("",) * len(stand_ins))
        self._ingredients = [evaluate(undropped, self)]
        return node._replace(args=tuple(args))


def _has_order(value: Value) -> bool:
    return isinstance(value, Factor) and value.kind != "character"
