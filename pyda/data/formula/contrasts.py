"""From terms and their values to the columns of R's model matrix."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyda.data.formula.moments import gauss_rule
from pyda.data.formula.scope import Coding, known_levels
from pyda.data.formula.terms import Terms
from pyda.data.formula.values import Block, Factor, Logical, Value, as_labels
from pyda.errors import PydaError, listing
from pyda.rbase.format import label_text
from pyda.rbase.levels import code_type

MOST_COLUMNS = 200_000
MOST_ORDERED_LEVELS = 95


class Part(NamedTuple):
    """A predictor's share in a term."""

    predictor: int
    coding: Coding | None
    contrasts: bool  # else a factor has a column for every level

    @property
    def width(self) -> int:
        return len(self.coding.labels) - self.contrasts if self.coding else 1

    def suffixes(self) -> list[str]:
        if self.coding is None:
            return [""]
        if self.contrasts and self.coding.kind == "ordered":
            return [".L", ".Q", ".C", *(f"^{k}" for k in range(4, self.width + 1))][: self.width]
        return list(map(label_text, self.coding.labels[self.contrasts :]))


def _check_coding(coding: Coding, label: str) -> None:
    if len(coding.labels) < 2:
        found = f"only {listing(coding.labels)}" if coding.labels else "only missing values"
        raise PydaError(
            "contrasts can be applied only to factors with 2 or more levels: "
            f"'{label}' has {found} in the rows used. Leave it out."
        )
    if coding.kind == "ordered" and len(coding.labels) > MOST_ORDERED_LEVELS:
        raise PydaError(
            f"orthogonal polynomials cannot be represented accurately enough for '{label}', which "
            f"has {len(coding.labels)} ordered levels. Use as.numeric({label})."
        )


def lay_out(terms: Terms, codings: dict[str, Coding]) -> list[tuple[Part, ...]]:
    """Decide for each factor in each term between contrasts and a column for every level.

    R's rule: contrasts if the rest of the term lies within an earlier term. Without an
    intercept, the first factor keeps every level.
    """
    coded = [codings.get(predictor.code) for predictor in terms.predictors]
    for coding, label in zip(coded, terms.predictor_labels, strict=True):
        if coding:
            _check_coding(coding, label)
    earlier: defaultdict[int, set[int]] = defaultdict(set)
    seen: set[tuple[int, ...]] = {()}
    has_baseline = terms.intercept
    columns_left = MOST_COLUMNS + len(terms.members)
    layout = []
    for position, term in enumerate(terms.members):
        parts = []
        for at, member in enumerate(term):
            coding, contrasts = coded[member], False
            if coding and coding.kind != "block":
                rest = term[:at] + term[at + 1 :]
                contrasts = has_baseline and (
                    rest in seen or bool(set.intersection(*[earlier[other] for other in rest]))
                )
                has_baseline = True
            parts.append(Part(member, coding, contrasts))
        seen.add(term)
        for member in term:
            earlier[member].add(position)
        columns_left -= math.prod(part.width for part in parts)
        if columns_left < 0:
            raise PydaError(
                f"the factors make more than {MOST_COLUMNS:,} columns, by the term "
                f"'{terms.labels[position]:.200}'. Use fewer interactions or fewer levels."
            )
        layout.append(tuple(parts))
    return layout


def column_names(parts: tuple[Part, ...], labels: tuple[str, ...]) -> list[str]:
    """The first predictor varies fastest."""
    names = [[labels[part.predictor] + suffix for suffix in part.suffixes()] for part in parts]
    return [":".join(reversed(chosen)) for chosen in itertools.product(*reversed(names))]


@functools.lru_cache(maxsize=16)
def _polynomial_contrasts(levels: int) -> np.ndarray:
    """R's contr.poly(), degrees x levels, with a last column of NaN for the code -1."""
    k = np.arange(1, levels)
    spreads = np.sqrt(k**2 * (levels**2 - k**2) / (4.0 * (4 * k**2 - 1)))
    contrasts = gauss_rule((0.0,) * levels, tuple(spreads))[1][1:]
    return np.column_stack([contrasts, np.full(levels - 1, np.nan)])


def part_columns(part: Part, value: Value, label: str) -> list[np.ndarray]:
    coding = part.coding
    if coding is None and isinstance(value, np.ndarray):
        return [value]
    if coding and isinstance(value, Block) and coding == ("block", value.suffixes):
        return list(value.columns)
    if not (coding and coding.kind != "block" and isinstance(value, Logical | Factor)):
        raise PydaError(f"'{label}' does not have the type that it had in the fit.")
    codes = known_levels(as_labels(value, label), coding.labels, label).codes
    if part.contrasts and coding.kind == "ordered":
        return list(_polynomial_contrasts(len(coding.labels)).take(codes, axis=1))
    levels = np.arange(part.contrasts, len(coding.labels), dtype=code_type(len(coding.labels)))
    # A byte for each cell, unless NaN is needed.
    dummies = (codes == levels[:, None]).view(np.uint8)
    missing = codes < 0
    return list(np.where(missing, np.float32("nan"), dummies) if missing.any() else dummies)


def matrix_columns(
    layout: list[tuple[Part, ...]], values: Sequence[Value], labels: tuple[str, ...]
) -> list[np.ndarray]:
    """The columns of every term, in the order of `column_names`."""
    coded: dict[tuple[int, bool], list[np.ndarray]] = {}

    def columns_of(part: Part) -> list[np.ndarray]:
        key = at, _ = part.predictor, part.contrasts
        if key not in coded:
            coded[key] = part_columns(part, values[at], labels[at])
        return coded[key]

    matrix = []
    with np.errstate(all="ignore"):
        for first, *rest in layout:
            columns = columns_of(first)
            for following in map(columns_of, rest):
                columns = [np.multiply(a, b, dtype=np.float64) for b in following for a in columns]
            matrix += columns
    return matrix
