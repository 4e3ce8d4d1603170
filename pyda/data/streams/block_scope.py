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
from pyda.data.formula.syntax import Expr, name_expr, parse_expression
from pyda.data.formula.terms import Terms, names_in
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
        # The columns that were read, and stand-ins for the arguments of interaction().
        self._columns: dict[str, Value] = {}
        self._blanks: set[str] = set()

    def column(self, name: str) -> Value:
        if name not in self._columns:
            self._columns[name] = value = read_column(self.frame, name)
            # A column with no values has whatever type its reader guessed.
            if is_missing(value).all():
                self._blanks.add(name)
            else:
                labels = value.levels if isinstance(value, Factor) else ()
                self.kinds[name, kind_of(value)] = odd_cell(labels)
        return self._columns[name]

    def moments(self, key: str, values: Floats, degree: int) -> Moments:
        if key in self.learned.moments:
            return self.learned.moments[key]
        self.new_moments[key] = Moments.of(values, degree, self.weights)
        raise _Waiting

    def ranked(self, key: str, factor: Factor) -> Factor | None:
        if factor.kind == "character" or key in self.learned.ranks:
            return super().ranked(key, factor)
        orders = self.orders(parse_expression(key), factor)
        self.new_ranks[key] = Levels(frozenset(factor.levels), orders)
        raise _Waiting

    def value(self, expression: Expr) -> Value:
        """All missing while it waits."""
        with contextlib.suppress(_Waiting), np.errstate(all="ignore"):
            try:
                return column_value(self._prepared(expression), self)
            except PydaError:
                if self._blanks.isdisjoint(names_in([expression])):
                    raise
        return np.full(len(self.frame), np.nan)

    def orders(self, node: Expr, value: Value) -> tuple[tuple[Any, ...], ...]:
        """factor() drops the levels that a block lacks, but what `node` made it from keeps them."""
        if not isinstance(value, Factor) or value.kind == "character":
            return ()
        orders: tuple[tuple[Any, ...], ...] = (value.levels,)
        with np.errstate(all="ignore"):
            for source in _sources(node):
                orders += self.orders(source, evaluate(self._prepared(source), self))
        return orders

    def _prepared(self, node: Expr) -> Expr:
        """`node`, with each interaction() made of factors that have the levels of all blocks."""
        if not _is_interaction(node):
            return node._replace(args=tuple(map(self._prepared, node.args)))
        args, has_waited = list(node.args), False
        for at in _subjects(node):
            key = f"{args[at].code} in {node.code}"
            factor = as_factor(Call(node, self, evaluate), self._prepared(args[at]))
            if ranked := super().ranked(key, factor):
                self._columns[key], args[at] = ranked, name_expr(key)
            else:
                levels = Levels(frozenset(factor.levels), self.orders(args[at], factor))
                self.new_ranks[key], has_waited = levels, True
        if has_waited:
            raise _Waiting
        return node._replace(args=tuple(args))


def _is_interaction(node: Expr) -> bool:
    return node.kind == "call" and node.value == "interaction"


def _subjects(call: Expr) -> list[int]:
    """The places of `x` and of the other arguments that have no keyword."""
    return [at for wanted in ("x", "") for at, tag in enumerate(call.tags) if tag == wanted]


def _sources(node: Expr) -> tuple[Expr, ...]:
    """The expressions from which a factor may have the order of its levels."""
    if node.kind != "call":
        return node.args
    subjects = tuple(node.args[at] for at in _subjects(node))
    if not _is_interaction(node):
        return subjects[:1]
    undropped = node._replace(args=subjects, tags=("",) * len(subjects))
    return () if undropped == node else (undropped,)
