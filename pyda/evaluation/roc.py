"""roc(): from scores, posteriors, a fit or an error rate to its curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Codes, Floats
from pyda.data.row_options import frequency_weights
from pyda.errors import PydaError, checks_keywords, counted, listing, match_arg, warn
from pyda.evaluation.curves import ROC, MulticlassROC
from pyda.evaluation.error_rate import error_rate
from pyda.evaluation.refitting import as_fit
from pyda.evaluation.scoring import ErrorRate, align_labels, whole
from pyda.evaluation.selection import Selection
from pyda.models.fit import Fit
from pyda.models.priors import match_labels
from pyda.rbase.levels import factorize


def _present(truth: Codes) -> list[int]:
    return np.flatnonzero(np.bincount(truth[truth >= 0])).tolist()


def _known_levels(response: Any, predictor: Any) -> Sequence[Any]:
    """The levels of the fit or of the true classes, where they include empty ones."""
    if isinstance(response, Fit | Selection):
        return as_fit(response, "roc").lev
    if isinstance(response, ErrorRate) and response.levels:
        return response.levels
    for each in predictor, response:
        classes = getattr(each, "class_", each)
        if isinstance(kind := getattr(classes, "dtype", None), pd.CategoricalDtype):
            return kind.categories.tolist()
    return ()


def _read(response: Any, predictor: Any) -> tuple[Codes, tuple[Any, ...], Floats]:
    """True codes, their labels, and one score a row or a column for each leading label."""
    if predictor is None:
        raise PydaError("'predictor' is missing. Give a score for each row, or the posteriors.")
    predictor = getattr(predictor, "posterior", predictor)
    if getattr(getattr(predictor, "dtype", None), "ordered", False):
        ranks = pd.Categorical(predictor).codes
        predictor = np.where(ranks < 0, np.nan, ranks + 1.0)
    try:
        scores = np.array(predictor, dtype=float)
    except (TypeError, ValueError):
        raise PydaError(
            "Predictor must be numeric: a score for each row or the posteriors, not classes."
        ) from None
    scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    if scores.ndim == 2 and isinstance(predictor, pd.DataFrame):
        truth, labels = align_labels(response, predictor.columns.tolist())
    else:
        truth, labels = factorize(response)
        if scores.ndim == 2 and scores.shape[1] < len(labels):
            # Posteriors have no column for an empty level.
            truth, labels = align_labels(response, [labels[k] for k in _present(truth)])
        if scores.ndim == 2 and scores.shape[1] != len(labels):
            raise PydaError(
                f"'predictor' has {scores.shape[1]} columns for the classes {listing(labels)}. "
                "Give a data frame whose columns are named by class."
            )
    if scores.shape[:1] != truth.shape or scores.ndim > 2:
        raise PydaError(
            f"Response and predictor must be vectors of the same length, not {len(truth):,} and "
            f"of shape {scores.shape}. Take both from the same rows."
        )
    return truth, labels, scores


@checks_keywords
def roc(
    response: Any,
    predictor: Any = None,
    levels: Any = None,
    direction: str = "auto",
    *,
    weights: Any = None,
) -> Any:
    """The ROC curve and its area, as pROC's `roc`; for many classes, each against the rest.

    Parameters
    ----------
    response
        The true classes. Or a fit, or a result of `error_rate` or `cross_validate`.
    predictor
        A score or an ordered rating for each row, a table of posteriors, or a prediction. After
        a fit, a test set.
    levels
        The controls' class and the cases'. By default the two classes in level order.
    direction
        "<" if cases score higher and ">" if lower. "auto" compares the medians of a score, as
        pROC does, but never turns posteriors round.
    weights
        How often each row counts.

    Returns
    -------
    ROC, or MulticlassROC for the posteriors of more than two classes.
    """
    direction = match_arg("direction", direction, ("auto", "<", ">"))
    if isinstance(response, Fit | Selection | ErrorRate):
        if not isinstance(response, ErrorRate):
            scored = error_rate(response, predictor, weights=weights).scored
        elif predictor is None and weights is None:
            scored = response.scored
        else:
            raise PydaError("an error rate has its own rows. Leave out 'predictor' and 'weights'.")
        if scored is None:
            raise PydaError("this result holds only counts, and roc() needs each row's posterior.")
        truth, labels, weights = scored.truth, scored.labels, scored.weights
        scores = scored.posteriors.probabilities
    else:
        truth, labels, scores = _read(response, predictor)
        weights = frequency_weights(weights, len(truth))
    is_missing = (truth < 0) | np.isnan(scores if scores.ndim == 1 else scores.sum(axis=1))
    if missing := whole(is_missing.sum() if weights is None else weights[is_missing].sum()):
        warn(f"roc() leaves out {counted(missing, 'row')} with a missing class or score.")
    kept = ~is_missing if weights is None else ~is_missing & (weights > 0)
    if levels is not None:
        if not pd.api.types.is_list_like(levels) or len(levels) != 2:
            raise PydaError("'levels' must be two classes: the controls' and then the cases'.")
        pair = [labels.index(label) for label in match_labels(levels, labels, "levels")]
        kept &= np.isin(truth, pair)
    if not kept.all():
        truth, scores, weights = (
            truth[kept],
            scores[kept],
            None if weights is None else weights[kept],
        )
    present = _present(truth)
    if len(present) < 2:
        found = listing(labels[k] for k in present) or "none"
        raise PydaError(f"'response' must have two levels with rows, and has {found}.")
    if scores.ndim == 1 and len(present) > 2:
        raise PydaError(
            f"'response' has more than two levels: {listing(labels[k] for k in present)}. Give the "
            "whole table of posteriors, or name two as 'levels'."
        )
    control, case = present[:2] if levels is None else pair
    if scores.ndim == 2:
        if len(present) > 2 or case >= scores.shape[1]:
            return MulticlassROC(
                levels=tuple(dict.fromkeys([*_known_levels(response, predictor), *labels])),
                places=_scored_places(present, labels, scores.shape[1], direction),
                truth=truth,
                scores=scores,
                weights=weights,
                missing=missing,
            )
        scores, direction = scores[:, case], "<" if direction == "auto" else direction
    names = labels[control], labels[case]
    return ROC.of(
        scores, truth == case, weights, levels=names, direction=direction, missing=missing
    )


def _scored_places(present: list[int], labels: Any, width: int, direction: str) -> dict[Any, int]:
    """The column of each class that has both rows and a posterior."""
    places = {labels[k]: k for k in present if k < width}
    if direction == ">":
        raise PydaError("'direction' is for one curve. Name its two classes as 'levels'.")
    if unscored := [labels[k] for k in present if k >= width]:
        problem = f"there is no posterior for {listing(unscored)}"
        if len(places) < 2:
            raise PydaError(f"{problem}. Give a column for each class.")
        warn(f"{problem}, whose rows count only among the rest.")
    return places
