"""Carry statistics to a design that orders its terms or codes its factors otherwise."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, TypeAlias

import numpy as np

from pyda.core.stats import GroupStats
from pyda.data.design import Design
from pyda.data.formula import contrasts
from pyda.data.formula.scope import Coding
from pyda.data.formula.terms import Terms
from pyda.data.formula.values import Factor
from pyda.errors import PydaError, listing

# A column as a sum of products, each of (predictor, level or suffix) pairs. The empty one is 1.
_Polynomial: TypeAlias = dict[frozenset[tuple[str, Any]], float]


def term_codes(structure: Terms, term: int) -> frozenset[str]:
    return frozenset(structure.predictors[member].code for member in structure.members[term])


def common_design(first: Design, second: Design) -> Design:
    """The design with the terms that both must have, and the levels of either."""
    from pyda.data.streams.sums import merged_order

    terms = [
        {term_codes(design.structure, at): label for at, label in enumerate(design.terms)}
        for design in (first, second)
    ]
    if odd := [(terms[0] | terms[1])[key] for key in terms[0].keys() ^ terms[1].keys()]:
        raise PydaError(
            f"cannot add statistics of different variables: only one side has "
            f"{listing(sorted(odd))}. Use the same formula for both."
        )
    if first.response and second.response and first.response != second.response:
        raise PydaError(
            f"cannot add statistics grouped by '{first.response}' to those grouped by "
            f"'{second.response}'. Use the same formula for both."
        )
    ours, theirs = first.learned, second.learned
    for mine, other in ((ours.moments, theirs.moments), (ours.ranks, theirs.ranks)):
        if odd := [key for key in {**mine, **other} if mine.get(key) != other.get(key)]:
            raise PydaError(
                f"cannot add these statistics: each side learned {listing(odd)} from its own rows. "
                "Write out the constants, as in scale(x, 5, 2) or poly(x, 2, raw = TRUE), or give "
                "factor() its levels."
            )
    codings = {}
    for key in ours.codings | theirs.codings:
        one, two = ours.codings.get(key), theirs.codings.get(key)
        is_read_alike = ours.kinds.get(key) == theirs.kinds.get(key)
        if not (one and two and one.kind == two.kind and is_read_alike):
            raise PydaError(
                f"cannot add these statistics: '{key}' is not of the same type on both sides."
            )
        labels = merged_order(one.labels + two.labels, [one.labels, two.labels])
        codings[key] = Coding(one.kind, labels)
    return replace(first, learned=replace(ours, codings=codings))


def _part_polynomials(
    part: contrasts.Part, code: str, held: Coding | None
) -> list[dict[Any, float]]:
    """A predictor's columns on rows that have only the levels `held`. None stands for 1."""
    if part.coding is None or held is None or held.kind == "block":
        return [{(code, suffix): 1.0} for suffix in part.suffixes()]
    each_level = Factor(np.arange(len(held.labels)), held.labels, "factor")
    # The first level's dummy is 1 less the others, which makes the form unique.
    return [
        {None: first}
        | {(code, label): value - first for label, value in zip(held.labels[1:], rest, strict=True)}
        for first, *rest in np.array(contrasts.part_columns(part, each_level, code), float).tolist()
    ]


def _polynomials(design: Design, held: dict[str, Coding]) -> list[_Polynomial]:
    codes, columns = [each.code for each in design.structure.predictors], []
    for parts in contrasts.lay_out(design.structure, design.learned.codings):
        factors = [
            _part_polynomials(part, codes[part.predictor], held.get(codes[part.predictor]))
            for part in reversed(parts)
        ]
        for chosen in product(*factors):
            column: _Polynomial = defaultdict(float)
            for pairs in product(*([item for item in each.items() if item[1]] for each in chosen)):
                column[frozenset(key for key, _ in pairs if key)] += prod(v for _, v in pairs)
            columns.append(column)
    return columns


def recoded(stats: GroupStats, old: Design, new: Design) -> GroupStats:
    """The statistics that the rows behind `stats` have under the `new` design."""
    places = {name: place for place, name in enumerate(old.columns)}
    is_coded_alike = all(old.learned.codings.get(k) == c for k, c in new.learned.codings.items())
    if is_coded_alike and len(places) == len(old.columns) and places.keys() >= set(new.columns):
        return stats.of_columns(np.array([places[name] for name in new.columns]))
    held = old.learned.codings
    have: list[_Polynomial] = [{frozenset(): 1.0}, *_polynomials(old, held)]
    want = _polynomials(new, held)
    keys = list(dict.fromkeys(key for column in have + want for key in column))
    given, asked = (
        np.array([[c.get(key, 0) for c in side] for key in keys]) for side in (have, want)
    )
    solution = np.linalg.lstsq(given, asked)[0]
    # Exact zeros and ones keep a constant column constant.
    solution = np.where(np.abs(solution - solution.round()) < 1e-11, solution.round(), solution)
    if not np.allclose(given @ solution, asked):
        raise PydaError(
            f"these statistics do not determine the columns of {new.structure.right_side()}. "
            "Give that formula to group_stats()."
        )
    shift, turn = solution[0], solution[1:]
    return GroupStats(stats.counts, stats.means @ turn + shift, turn.T @ stats.scatter @ turn)
