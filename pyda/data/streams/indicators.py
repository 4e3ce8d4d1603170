"""Sum factors before their levels are known: by a column for each level, and contrasts later."""

import functools
import itertools
import math
from collections.abc import Hashable

import numpy as np

from pyda.core.matrix import Columns, Floats
from pyda.core.stats import GroupStats
from pyda.data.design import Design
from pyda.data.formula.contrasts import Part, lay_out, matrix_columns, part_columns
from pyda.data.formula.scope import Coding
from pyda.data.formula.terms import Terms
from pyda.data.formula.values import Factor, Value
from pyda.data.streams.sums import Sums
from pyda.limits import require_memory

# A factor with more may be an identifier, which must be refused before its scatter is formed.
MOST_INDICATORS = 1000
# A contrast's scatter is a difference, which may be this much smaller than its terms.
_MOST_CANCELLED = 1e4

Layout = list[tuple[Part, ...]]


def is_factor_coding(coding: Coding | None) -> bool:
    return coding is not None and coding.kind in ("factor", "ordered")


def _layout(structure: Terms, codings: dict[str, Coding]) -> Layout:
    """The design's layout, but with every level of each factor, of which there may be only one."""
    own = [codings.get(predictor.code) for predictor in structure.predictors]
    any_levels = {
        key: Coding("factor", (0, 1)) for key in codings if is_factor_coding(codings[key])
    }
    return [
        tuple(
            Part(part.predictor, own[part.predictor], False)
            if is_factor_coding(part.coding)
            else part
            for part in parts
        )
        for parts in lay_out(structure, codings | any_levels)
    ]


def _keys(layout: Layout) -> tuple[Hashable, ...]:
    """Each column's term and levels, which mean the same in every block."""
    return tuple(
        (term, levels)
        for term, parts in enumerate(layout)
        for levels in itertools.product(
            *(p.coding.labels[p.contrasts :] if p.coding else [None] for p in reversed(parts))
        )
    )


def indicator_matrix(
    structure: Terms, codings: dict[str, Coding], values: list[Value], rows: int
) -> tuple[Columns, tuple[Hashable, ...]] | None:
    """The columns of a block's `values` and their keys, or None if they are too many."""
    layout = _layout(structure, codings)
    width = sum(math.prod(part.width for part in parts) for parts in layout)
    if width > MOST_INDICATORS:
        return None
    require_memory(rows * width, f"a block of {width:,} columns", "Use smaller blocks.")
    return Columns(matrix_columns(layout, values, structure.predictor_labels)), _keys(layout)


def _contrasts(part: Part) -> Floats:
    """From the part's columns in `_layout` to those in the design."""
    if not (part.coding and is_factor_coding(part.coding)):
        return np.eye(part.width)
    levels = part.coding.labels
    each_level = Factor(np.arange(len(levels)), levels, "factor")
    return np.array(part_columns(part, each_level, ""), float).T


def design_stats(sums: Sums, design: Design, classes: tuple[Hashable, ...]) -> GroupStats | None:
    """The statistics of the design's columns, or None unless the `sums` give them accurately."""
    structure, codings = design.structure, design.learned.codings
    if not any(map(is_factor_coding, codings.values())):
        return sums.stats(classes)
    keys = _keys(_layout(structure, codings))
    if len(keys) > MOST_INDICATORS or not set(sums.columns) <= set(keys):
        return None
    turn, row, column = np.zeros((len(keys), len(design.columns))), 0, 0
    for parts in lay_out(structure, codings):
        term = functools.reduce(np.kron, map(_contrasts, reversed(parts)))
        turn[row : row + len(term), column : column + term.shape[1]] = term
        row, column = row + len(term), column + term.shape[1]
    places = {key: place for place, key in enumerate(keys)}
    stats, turn = sums.stats(classes), turn[[places[key] for key in sums.columns]]
    for scatter in (stats.scatter, stats.pooled().scatter):
        with np.errstate(all="ignore"):
            turned = turn.T @ scatter @ turn
            terms = scatter.diagonal(axis1=1, axis2=2) @ turn**2
            if not (terms > _MOST_CANCELLED * turned.diagonal(axis1=1, axis2=2)).any():
                return GroupStats(stats.counts, stats.means @ turn, turned)
    return None
