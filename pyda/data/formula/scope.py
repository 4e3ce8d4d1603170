"""What a design learns from data, and the scope in which it is learned or replayed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pyda.core.matrix import Floats
from pyda.data.formula.moments import Moments
from pyda.data.formula.syntax import parse_expression, quote_name
from pyda.data.formula.terms import names_in
from pyda.data.formula.values import (
    Factor,
    Label,
    Logical,
    Value,
    as_labels,
    is_missing,
    level_counts,
    read_column,
    relabelled,
    with_levels,
)
from pyda.data.frames import Frame
from pyda.data.row_options import frequency_weights
from pyda.errors import PydaError, listing, suggestion
from pyda.rbase.format import label_text
from pyda.rbase.levels import level_positions, recode


class Coding(NamedTuple):
    """How a predictor that is not one column of numbers becomes columns."""

    kind: str  # "factor", "ordered", "logical" or "block"
    labels: tuple[Label, ...]  # the levels, or a block's suffixes


@dataclass(frozen=True)
class Learned:
    """Everything that a design took from rows, keyed by column or by an expression's code."""

    # "logical", "character" or "factor" (categories that are not text). The rest are numeric.
    kinds: dict[str, str] = field(default_factory=dict)
    codings: dict[str, Coding] = field(default_factory=dict)
    # The levels of factors whose order a function uses, as as.numeric() does.
    ranks: dict[str, tuple[Label, ...]] = field(default_factory=dict)
    moments: dict[str, Moments] = field(default_factory=dict)

    def levels_from(self, name: str) -> list[Label]:
        """The levels of every factor that is made from a column."""
        coded = {key: each.labels for key, each in self.codings.items() if each.kind != "block"}
        return [
            level
            for key, levels in (coded | self.ranks).items()
            if name in names_in([parse_expression(key)])
            for level in levels
        ]


def kind_of(value: Value) -> str:
    if isinstance(value, Factor):
        return "character" if all(type(level) is str for level in value.levels[:9]) else "factor"
    return "logical" if isinstance(value, Logical) else "numeric"


def known_levels(factor: Factor, levels: tuple[Label, ...], label: str) -> Factor:
    """`factor` coded by the levels of the fit. As in R, 1 and "1" are the same level."""
    if set(levels).issuperset(factor.levels):
        return with_levels(factor, levels, factor.kind)
    positions = level_positions(factor.levels, levels)
    found = zip(factor.levels, positions, level_counts(factor).tolist(), strict=True)
    if new := [level for level, position, count in found if count and position < 0]:
        raise PydaError(
            f"factor {label} has new level{'s' * (len(new) > 1)} {listing(new)}. The model "
            f"was fitted on {listing(levels)}."
            + (suggestion(new[0], levels) or " Recode those rows, or leave them out.")
        )
    return Factor(recode(factor.codes, positions), levels, factor.kind)


def usable_weights(weights: Any, rows: int) -> Floats | None:
    """A row that the fit leaves out need not have a valid weight. It then counts once."""
    if (values := frequency_weights(weights, rows, used=np.arange(0))) is None:
        return None
    return np.where(np.isfinite(values) & (values >= 0), values, 1.0)


class Scope:
    """Replays `learned` on a frame."""

    def __init__(
        self, frame: Frame, learned: Learned, columns: Collection[str], checks_kinds: bool = True
    ) -> None:
        self.checks_kinds = checks_kinds
        self.frame = frame
        self.learned = learned
        self.columns = columns

    def column(self, name: str) -> Value:
        value = read_column(self.frame, name)
        fitted, given = self.learned.kinds.get(name, "numeric"), kind_of(value)
        if fitted == given or not self.checks_kinds:
            return value
        if fitted == "factor":
            return as_labels(value, name)  # type: ignore[arg-type]
        # A column with no values has whatever type its reader guessed.
        if is_missing(value).all():
            nothing = np.full(len(self.frame), np.nan)
            if fitted == "character":
                return Factor(np.full(len(nothing), -1), (), fitted)
            return Logical(nothing) if fitted == "logical" else nothing
        # R checks the type of a whole term only, so numbers serve as a condition inside a call.
        is_condition = fitted == "logical" and quote_name(name) not in self.learned.codings
        if is_condition and isinstance(value, np.ndarray):
            return Logical(value) if (np.isin(value, (0, 1)) | np.isnan(value)).all() else value
        if fitted == "character":
            factor = as_labels(value, name)  # type: ignore[arg-type]
            texts = list(map(label_text, factor.levels))
            if max(level_positions(texts, self.learned.levels_from(name))) >= 0:
                return relabelled(factor.codes, texts, fitted)
        cells = f" It holds {listing(value.levels)}." if isinstance(value, Factor) else ""
        raise PydaError(
            f'variable \'{name}\' was fitted with type "{fitted}" but type "{given}" was '
            f"supplied.{cells} Give the column the type that it had in the fit."
        )

    def moments(self, key: str, values: Floats, degree: int) -> Moments:
        moments = self.learned.moments.get(key)
        if moments is None or len(moments.spreads) != degree:
            raise PydaError(f"the model is damaged: it lacks what was learned for {key}.")
        return moments

    def ranked(self, key: str, factor: Factor) -> Factor | None:
        """`factor` with the levels that it had in the fit, or None if it was mere text."""
        levels = self.learned.ranks.get(key)
        return None if levels is None else known_levels(factor, levels, key)


class RelearningScope(Scope):
    """Learns the moments that `learned` lacks, and replays the rest."""

    def __init__(
        self, frame: Frame, learned: Learned, columns: Collection[str], weights: Any = None
    ) -> None:
        super().__init__(frame, learned, columns)
        self.weights = usable_weights(weights, len(frame))

    def moments(self, key: str, values: Floats, degree: int) -> Moments:
        if key not in self.learned.moments:
            self.learned.moments[key] = Moments.of(values, degree, self.weights)
        return self.learned.moments[key]


class LearningScope(RelearningScope):
    """Fills `learned` as it goes."""

    def column(self, name: str) -> Value:
        value = read_column(self.frame, name)
        if (kind := kind_of(value)) != "numeric":
            self.learned.kinds[name] = kind
        return value

    def ranked(self, key: str, factor: Factor) -> Factor | None:
        if factor.kind == "character":
            return None
        self.learned.ranks[key] = factor.levels
        return factor
