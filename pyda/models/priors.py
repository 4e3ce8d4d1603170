"""Prior probabilities: by position or by name, checked once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.errors import PydaError, counted, listing, suggestion
from pyda.rbase.levels import level_positions

NamedPrior: TypeAlias = dict[Any, float] | None


def match_labels(names: Iterable[Any], levels: Sequence[Any], argument: str) -> list[Any]:
    """The level that each name stands for, itself or as text, as in R."""
    names, matched = list(names), []
    for name, place in zip(names, level_positions(names, levels), strict=True):
        if place < 0:
            raise PydaError(
                f"'{argument}' names {name!r}, which is not one of the groups "
                f"{listing(levels)}.{suggestion(name, levels)}"
            )
        matched.append(levels[place])
    if len(set(matched)) < len(matched):
        raise PydaError(f"'{argument}' names a group twice: {listing(matched)}. Name each once.")
    return matched


def named_prior(prior: Any, levels: Sequence[Any], classes: Sequence[Any]) -> NamedPrior:
    """The user's prior by level, so that it also fits a fold that lacks some classes."""
    if prior is None:
        return None
    if isinstance(prior, str) and prior == "equal":
        return dict.fromkeys(classes, 1 / len(classes))
    if isinstance(prior, pd.Series):
        is_unnamed = isinstance(prior.index, pd.RangeIndex) and prior.index.start == 0
        by_position = is_unnamed and not set(prior.index) <= set(levels)
        if not by_position:
            match_labels(prior.index, levels, "prior")
        prior = prior.tolist() if by_position else dict(prior.items())
    try:
        values = np.array([*prior.values()] if isinstance(prior, Mapping) else prior, float)
    except (TypeError, ValueError):
        raise PydaError(
            f"invalid 'prior': {prior!r:.60}. Give one probability for each of "
            f'{listing(classes)}, or "equal".'
        ) from None
    values = values.ravel()
    if isinstance(prior, Mapping):
        names: Sequence[Any] = match_labels(prior, levels, "prior")
        if absent := [label for label in classes if label not in set(names)]:
            raise PydaError(f"'prior' is of incorrect length: it lacks {listing(absent)}. Add it.")
    else:
        names = levels if len(classes) != len(values) == len(levels) else classes
    if len(values) != len(names):
        raise PydaError(
            f"'prior' is of incorrect length: {counted(values.size, 'value')} for the "
            f"{len(classes)} groups {listing(classes)}. Give one for each, in that order."
        )
    if not (values >= 0).all() or round(values.sum(), 5) != 1:
        raise PydaError(
            f"invalid 'prior': {listing(values.tolist())} must not be negative and must sum to 1"
            + (f", not {values.sum():.7g}. Divide by the sum." if (values >= 0).all() else ".")
        )
    return dict(zip(names, values.tolist(), strict=True))


def class_prior(prior: NamedPrior, classes: Sequence[Any], counts: Floats) -> Floats:
    """The prior of each class: as given, rescaled if classes dropped out, or the proportions."""
    if prior is None:
        return counts / counts.sum()
    values = np.array([prior[label] for label in classes])
    if not values.any():
        raise PydaError(f"invalid 'prior': it is 0 for all of {listing(classes)}, which have rows.")
    return values if len(prior) == len(classes) else values / values.sum()
