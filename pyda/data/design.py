"""The design: how a frame becomes a matrix, learned at the fit and replayed at predict."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Columns, Floats, Matrix
from pyda.data.formula import contrasts, saving
from pyda.data.formula.evaluation import column_value
from pyda.data.formula.learning import check_moments, needed, observe
from pyda.data.formula.scope import Learned, RelearningScope, Scope, usable_weights
from pyda.data.formula.syntax import parse_formula, quote_name
from pyda.data.formula.terms import Terms, column_terms, expand_formula, names_in, updated
from pyda.data.formula.values import (
    Block,
    Factor,
    Logical,
    Value,
    check_level_count,
)
from pyda.data.frames import Frame, Rows
from pyda.data.newdata import read_newdata
from pyda.errors import PydaError, listing
from pyda.limits import require_memory

__all__ = ["Design", "learn_columns", "learn_formula", "observe", "quote_name", "update_formula"]


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """Terms, and what was learned about them. It holds no rows."""

    structure: Terms
    learned: Learned
    array_width: int | None = None  # of the bare array that it was learned from

    def __post_init__(self) -> None:
        if not self.structure.members:
            raise PydaError(
                "there are no predictors. Give at least one column besides the class, as in "
                "'g ~ x1 + x2'."
            )
        for key, moments in self.learned.moments.items():
            check_moments(key, moments.count, moments.spreads)
        if self.learned.codings:
            _ = self._layout

    def __repr__(self) -> str:
        return f"Design({self.formula or self.structure.right_side()!r:.200})"

    @property
    def formula(self) -> str | None:
        return self.structure.formula

    @property
    def named(self) -> bool:
        return self.array_width is None

    @property
    def response(self) -> str | None:
        """The left side: a column's name as the data spell it, or else R's label."""
        return response_name(self.structure)

    @property
    def terms(self) -> tuple[str, ...]:
        return self.structure.labels

    @property
    def variables(self) -> tuple[str, ...]:
        return self.structure.variables

    def spells_out(self, name: str) -> bool:
        """Whether the user wrote the column's name on a formula's right side."""
        return self.formula is not None and name in names_in([parse_formula(self.formula)[1]])

    @functools.cached_property
    def _layout(self) -> list[tuple[contrasts.Part, ...]]:
        return contrasts.lay_out(self.structure, self.learned.codings)

    @functools.cached_property
    def _names_by_term(self) -> list[list[str]]:
        labels = self.structure.predictor_labels
        return [contrasts.column_names(parts, labels) for parts in self._layout]

    @functools.cached_property
    def columns(self) -> tuple[str, ...]:
        """The names that R's model.matrix() gives, without the intercept."""
        if not self.learned.codings:
            return self.terms
        return tuple(name for names in self._names_by_term for name in names)

    @functools.cached_property
    def assign(self) -> tuple[int, ...]:
        """For each column, the position of its term."""
        if not self.learned.codings:
            return tuple(range(len(self.terms)))
        return tuple(term for term, names in enumerate(self._names_by_term) for _ in names)

    def matrix(self, frame: Frame) -> Matrix:
        """A row for each row of `frame`, with NaN where a value is missing."""
        structure = self.structure
        if structure.are_columns and not self.learned.kinds and not self.learned.codings:
            numbers = frame.numbers(structure.variables)
            if numbers is not None:
                return numbers
        standing = sum(predictor.kind == "name" for predictor in structure.predictors)
        require_memory(
            8 * len(frame) * (len(self.columns) - standing),
            f"a design matrix of {len(frame):,} rows and {len(self.columns):,} columns",
            "Use fewer terms, levels or rows.",
        )
        scope = Scope(frame, self.learned, structure.mentioned)
        values = [column_value(predictor, scope) for predictor in structure.predictors]
        return Columns(contrasts.matrix_columns(self._layout, values, structure.predictor_labels))

    def new_frame(self, newdata: Any) -> Frame:
        """`newdata` as a frame that `matrix` can read."""
        return read_newdata(newdata, self.variables, self.array_width)

    def response_values(self, frame: Frame) -> Any:
        """The left side on `frame`: labels for `factorize`, or a DataFrame for cbind()."""
        response = self.structure.response
        if response is None:
            raise PydaError("the formula has no response. Name the class column, as in 'g ~ x'.")
        if response.kind == "name":
            return frame.column(response.value)
        # Labels that are text in one frame may be categories or booleans in another.
        scope = Scope(frame, self.learned, self.structure.mentioned, checks_kinds=False)
        return as_pandas(column_value(response, scope), frame)

    def relearn(self, frame: Frame, weights: Floats | None = None) -> "Design":
        """The same columns, with poly(), scale(), mean() and sd() learned from `frame`."""
        if not self.learned.moments:
            return self
        learned = self.unlearned()
        scope = RelearningScope(frame, learned, self.structure.mentioned, weights)
        for predictor in self.structure.predictors:
            if any(node.code in self.learned.moments for node in predictor.walk()):
                column_value(predictor, scope)
        return replace(self, learned=learned)

    def unlearned(self) -> Learned:
        """What stays when the predictors' moments are learned again."""
        # The response keeps its meaning, or the folds would have different classes.
        kept = needed(self.learned, filter(None, [self.structure.response])).moments
        return replace(self.learned, moments=kept)

    def select(self, term_positions: Iterable[int]) -> "Design":
        """The design of just these terms."""
        positions = list(dict.fromkeys(term_positions))
        if self.formula is None:
            structure = column_terms(tuple(self.variables[at] for at in positions))
        else:
            structure = expand_formula(self.structure.written(positions), self.structure.mentioned)
        expressions = [*structure.predictors, *filter(None, [structure.response])]
        return Design(structure, needed(self.learned, expressions), self.array_width)

    def to_dict(self) -> dict[str, Any]:
        return saving.write_design(self.structure, self.learned, self.array_width)

    @classmethod
    def from_dict(cls, saved: Any) -> "Design":
        return cls(*saving.read_design(saved))


def response_name(structure: Terms) -> str | None:
    response = structure.response
    return response and (response.value if response.kind == "name" else response.text)


def as_pandas(value: Value, frame: Frame) -> Any:
    if isinstance(value, Block):
        return pd.DataFrame(value.columns.T, frame.index, list(value.suffixes))
    if isinstance(value, Logical):
        missing, truth = np.isnan(value.truth), value.truth == 1
        return pd.arrays.BooleanArray(truth, missing) if missing.any() else truth
    if isinstance(value, Factor):
        labels = pd.Categorical.from_codes(value.codes, list(value.levels), value.kind == "ordered")
        return np.asarray(labels, dtype=object) if value.kind == "character" else labels
    return value


@functools.lru_cache(maxsize=32)
def _numeric_design(structure: Terms, array_width: int | None) -> Design:
    return Design(structure, Learned(), array_width)


def _learn(structure: Terms, frame: Frame, rows: Rows | None, weights: Floats | None) -> Design:
    width = frame.shape[1] if frame.names is None else None
    if (
        structure.members
        and structure.are_columns
        and (structure.response is None or structure.response.kind == "name")
        and frame.numbers(structure.variables) is not None
    ):
        return _numeric_design(structure, width)
    used = len(frame) if rows is None else len(rows)
    if (weights := usable_weights(weights, len(frame))) is not None:
        copies = int(np.ceil(weights if rows is None else weights[rows]).sum())
        # Weights that are all 0 are left for the fit to refuse, in its own words.
        used, weights = (copies, weights) if copies else (used, None)
    learned = observe(structure, frame, rows, weights=weights)
    for key, coding in learned.codings.items():
        if coding.kind != "block":
            check_level_count(len(coding.labels), key, used)
    return Design(structure, learned, width)


def _check_text(formula: object) -> None:
    if not isinstance(formula, str):
        raise PydaError(f"a formula is text, such as 'g ~ x1 + x2', not {type(formula).__name__}.")


def terms_for(formula: str | None, frame: Frame) -> Terms:
    """The terms of `formula`, or else every column, provided that `frame` has what they name."""
    if formula is None:
        if frame.names is not None:
            frame.positions(frame.names)
        return column_terms(frame.headers)
    structure = expand_formula(formula, frame.headers)
    if frame.withheld and (used := frame.withheld.intersection(structure.variables)):
        raise PydaError(f"{listing(used)} holds the weights, so it cannot be a predictor too.")
    frame.positions([name for name in structure.mentioned if name not in frame.withheld])
    return structure


def learn_formula(
    formula: str, frame: Frame, rows: Rows | None = None, weights: Floats | None = None
) -> Design:
    """The design of `formula` on `frame`. Levels that `rows` lack are left out.

    `weights` says how often each row of `frame` counts. Outside `rows`, NaN counts as 1.
    """
    _check_text(formula)
    return _learn(terms_for(formula, frame), frame, rows, weights)


def learn_columns(frame: Frame, rows: Rows | None = None, weights: Floats | None = None) -> Design:
    """The design in which every column is a predictor under its own name."""
    return _learn(terms_for(None, frame), frame, rows, weights)


def update_formula(design: Design, change: str) -> str:
    """R's update(): in `change`, a dot stands for that side of the design's formula."""
    _check_text(change)
    return updated(design.structure, change)
