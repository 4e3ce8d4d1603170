"""The first pass over a stream: its classes, its design and its statistics."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pyda.core.matrix import Columns, Matrix
from pyda.data.design import as_pandas, response_name
from pyda.data.formula import contrasts
from pyda.data.formula.learning import counted_factors
from pyda.data.formula.moments import Moments
from pyda.data.formula.scope import Coding, Learned
from pyda.data.formula.syntax import Expr
from pyda.data.formula.terms import Terms
from pyda.data.formula.values import (
    MOST_LEVELS,
    Factor,
    Logical,
    Value,
    check_level_count,
    is_missing,
    present_levels,
    refuse_numbers_as_text,
)
from pyda.data.formula.values import Block as Several
from pyda.data.frames import Frame
from pyda.data.sample import require_scatter_memory
from pyda.data.streams.block_scope import BlockScope, odd_cell
from pyda.data.streams.indicators import MOST_INDICATORS, indicator_matrix
from pyda.data.streams.rows import Recipe, Rows, class_copies
from pyda.data.streams.stream import Block, Each, total
from pyda.data.streams.sums import Levels, Sums
from pyda.data.training import MOST_CLASSES, check_class_count, class_codes
from pyda.errors import PydaError
from pyda.rbase.levels import is_factor

# Sets the class column apart among the kinds of column.
CLASS_MARK = "\0"


class Visit(NamedTuple):
    """What a block held, so that later passes know where it stands and whether it has changed."""

    key: int
    rows: int
    labels: tuple[Any, ...]
    copies: np.ndarray
    checksum: float
    has_every_row: bool


def _added(first: dict[Any, Any], second: dict[Any, Any]) -> dict[Any, Any]:
    return {key: total(first.get(key), second.get(key)) for key in first | second}


@dataclass(eq=False)
class Survey:
    """What some blocks showed. While there are `moments` or `ranks` to learn, the rest must wait.

    `kinds` has a cell for each (column, kind), and `refusals` the complaints about text that looks
    like numbers, with their rows. The `labels` that some chosen, complete row has are `used`.
    `weighed` has each factor's levels, and those in rows with some weight. Unless `is_summed`,
    `sums` miss some rows.
    """

    kinds: dict[tuple[str, str], Any] = field(default_factory=dict)
    moments: dict[str, Moments] = field(default_factory=dict)
    ranks: dict[str, Levels] = field(default_factory=dict)
    codings: dict[str, Coding] = field(default_factory=dict)
    levels: dict[str, Levels] = field(default_factory=dict)
    weighed: dict[str, Each] = field(default_factory=dict)
    refusals: dict[str, list[str]] = field(default_factory=dict)
    refused_rows: dict[str, int] = field(default_factory=dict)
    labels: Levels = Levels()
    used: frozenset[Any] = frozenset()
    visits: tuple[Visit, ...] = ()
    indexes: tuple[pd.Index, ...] = ()
    gaps: frozenset[str] = frozenset()
    chosen: int = 0
    dropped: int = 0
    sums: Sums | None = None
    is_summed: bool = True

    @property
    def is_waiting(self) -> bool:
        return bool(self.moments or self.ranks)

    def note(self, scope: BlockScope) -> None:
        self.moments |= scope.new_moments
        self.ranks |= scope.new_ranks

    def __add__(self, other: Self) -> Self:
        is_summed = self.is_summed and other.is_summed
        # Sums of blocks whose columns are of different kinds do not have the same shape.
        kinds = other.kinds | self.kinds
        is_summed &= len({name for name, _ in kinds}) == len(kinds)
        is_summed &= len(self.labels.seen) + len(other.labels.seen) <= 2 * MOST_CLASSES
        levels = _added(self.levels, other.levels)
        if levels and self.sums and other.sums:
            is_summed &= len({*self.sums.columns, *other.sums.columns}) <= MOST_INDICATORS
        for key, each in levels.items():
            check_level_count(len(each.seen), key)
        return type(self)(
            kinds,
            _added(self.moments, other.moments),
            _added(self.ranks, other.ranks),
            other.codings | self.codings,
            levels,
            _added(self.weighed, other.weighed),
            _added(self.refusals, other.refusals),
            _added(self.refused_rows, other.refused_rows),
            self.labels + other.labels,
            self.used | other.used,
            self.visits + other.visits,
            self.indexes + other.indexes,
            self.gaps | other.gaps,
            self.chosen + other.chosen,
            self.dropped + other.dropped,
            total(self.sums, other.sums) if is_summed else None,
            is_summed,
        )

    def learned(self, known: Learned) -> Learned:
        """`known`, and what this pass adds to it."""
        codings = self.codings | {
            key: self.codings[key]._replace(labels=each.in_order())
            for key, each in self.levels.items()
        }
        return Learned(
            {name: kind for name, kind in self.kinds if kind != "numeric"},
            codings,
            known.ranks | {key: each.in_order() for key, each in self.ranks.items()},
            known.moments | self.moments,
        )


def _predictors(
    scope: BlockScope, structure: Terms, survey: Survey
) -> tuple[Matrix, tuple[str, ...], list[Value]]:
    """The design matrix, its names and its values. A factor is one column, with the same gaps."""
    frame = scope.frame
    if structure.are_columns and (x := frame.numbers(structure.variables)) is not None:
        firsts = np.isnan(x[:1][0]).tolist()
        for name, may_be_blank in zip(structure.variables, firsts, strict=True):
            if not (may_be_blank and np.isnan(frame.column(name)).all()):
                scope.kinds[name, "numeric"] = None
        return x, structure.labels, []
    values: list[Value] = []
    for predictor in structure.predictors:
        value = scope.value(predictor)
        if is_missing(value).all():
            value = np.full(len(frame), np.nan)
        elif isinstance(value, Logical):
            survey.codings[predictor.code] = Coding("logical", (False, True))
        elif isinstance(value, Several):
            survey.codings[predictor.code] = Coding("block", value.suffixes)
        elif isinstance(value, Factor):
            _note_factor(scope, predictor, value, survey)
        values.append(value)
    codings = {key: each for key, each in survey.codings.items() if key not in survey.levels}
    layout, labels = contrasts.lay_out(structure, codings), structure.predictor_labels
    names = tuple(name for parts in layout for name in contrasts.column_names(parts, labels))
    gapped = [np.where(v.codes < 0, np.nan, 1) if isinstance(v, Factor) else v for v in values]
    return Columns(contrasts.matrix_columns(layout, gapped, labels)), names, values


def gapped_matrix(frame: Frame, known: Learned, structure: Terms) -> tuple[Matrix, tuple[str, ...]]:
    """Columns with the design's gaps, and their names, whatever levels the rows have."""
    return _predictors(BlockScope(frame, known, structure, None), structure, Survey())[:2]


def _note_factor(scope: BlockScope, predictor: Expr, factor: Factor, survey: Survey) -> None:
    key = predictor.code
    survey.codings[key] = Coding("ordered" if factor.kind == "ordered" else "factor", ())
    survey.levels[key] = Levels(orders=scope.orders(predictor, factor))
    if factor.kind == "character" and predictor.kind == "name":
        try:
            refuse_numbers_as_text(factor, predictor.value, scope.frame)
        except PydaError as error:
            if len(factor.levels) > MOST_LEVELS:
                raise
            survey.refusals[key], survey.refused_rows[key] = [str(error)], len(scope.frame)


def _classes(
    block: Block, recipe: Recipe, known: Learned, survey: Survey
) -> tuple[np.ndarray, tuple[Any, ...]]:
    response, (_, labels, weights) = recipe.structure.response, recipe.split(block)
    orders = None
    if response is not None and response.kind == "name":
        labels = block.frame.column(response.value)
    elif response is not None:
        scope = BlockScope(block.frame, known, recipe.structure, weights)
        value = scope.value(response)
        labels, orders = as_pandas(value, block.frame), scope.orders(response, value)
        survey.note(scope)
    codes, levels = class_codes(labels, len(block.frame))
    if len(levels) > MOST_CLASSES:
        check_class_count(len(levels), len(codes), recipe.structure)
    survey.labels = Levels(frozenset(levels), orders or (levels,) * is_factor(labels))
    if levels:
        name = recipe.grouping or response_name(recipe.structure) or "grouping"
        words = tuple(label for label in levels if isinstance(label, str))
        survey.kinds[f"{CLASS_MARK}{name}", "character" if words else "numeric"] = odd_cell(words)
    return codes, levels


def survey_moments(frame: Frame, known: Learned, structure: Terms, weights: Any) -> Survey:
    """The next depth of the moments that `known` lacks."""
    scope = BlockScope(frame, known, structure, weights)
    for predictor in structure.predictors:
        scope.value(predictor)
    return Survey(moments=scope.new_moments)


def _of_rows(value: Value, positions: np.ndarray) -> Value:
    if isinstance(value, np.ndarray):
        return value[positions]
    return type(value)(value[0][..., positions], *value[1:])


def _note_levels(structure: Terms, values: list[Value], survey: Survey) -> dict[str, Coding]:
    """The codings that the `values` of some rows alone would have."""
    codings = dict(survey.codings)
    for predictor, value in zip(structure.predictors, values, strict=True):
        if isinstance(value, Factor):
            key, levels = predictor.code, present_levels(value, predictor.text)
            codings[key] = Coding("factor", levels)
            survey.levels[key] += Levels(frozenset(levels))
    return codings


def _note_weighed(scope: BlockScope, structure: Terms, rows: Rows, survey: Survey) -> None:
    if rows.weights is None:
        return
    used = np.arange(len(rows.codes)) if rows.positions is None else rows.positions
    weighty = used[rows.weights > 0]
    for predictor in structure.predictors:
        nodes = [predictor] * (predictor.code in survey.levels)
        for node in nodes + counted_factors(predictor, scope.learned):
            if isinstance(value := scope.value(node), Factor):
                parts = (value._replace(codes=value.codes[at]) for at in (used, weighty))
                found = (frozenset(present_levels(part, node.text)) for part in parts)
                survey.weighed[node.text] = Each(map(Levels, found))


def survey_block(block: Block, recipe: Recipe, known: Learned, most: float) -> Survey:
    """`most` is the largest number of cells of scatter to keep for each class apart."""
    survey = Survey(indexes=(block.frame.index,) if recipe.keeps_index else ())
    codes, labels = _classes(block, recipe, known, survey)
    structure, (predictors, _, weights) = recipe.structure, recipe.split(block)
    scope = BlockScope(predictors, known, structure, weights)
    x, names, values = _predictors(scope, structure, survey)
    survey.kinds |= scope.kinds
    survey.note(scope)
    if survey.is_waiting:
        return survey
    rows = recipe.complete_rows(block, x, names, codes)
    copies = class_copies(rows.codes, rows.weights, len(labels))
    sizes = copies if rows.weights is None else np.bincount(rows.codes)
    survey.used = frozenset(labels[k] for k in np.flatnonzero(sizes))
    has_every_row = len(rows.codes) == len(codes)
    survey.visits = (Visit(block.key, len(codes), labels, copies, rows.checksum, has_every_row),)
    survey.gaps = frozenset(rows.gaps)
    survey.dropped = 0 if rows.omitted is None else len(rows.omitted)
    survey.chosen = len(rows.codes) + survey.dropped
    if not len(rows.codes):
        return survey
    _note_weighed(scope, structure, rows, survey)
    summed: Any = rows.x, names
    if survey.levels:
        if rows.positions is not None:
            values = [_of_rows(value, rows.positions) for value in values]
        codings = _note_levels(structure, values, survey)
        summed = indicator_matrix(structure, codings, values, len(rows.codes))
    survey.is_summed = summed is not None
    if summed is not None:
        x, keys = summed
        require_scatter_memory(1, len(keys))
        survey.sums = replace(Sums.of(x, rows.codes, labels, rows.weights, most), columns=keys)
    return survey
