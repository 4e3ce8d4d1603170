"""confusion_matrix(): from classes, a fit, an error rate or a table to the counts."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.data.row_options import frequency_weights
from pyda.errors import PydaError, checks_keywords, counted, listing, match_arg, warn
from pyda.evaluation.confusion_result import MODES, ConfusionMatrix
from pyda.evaluation.error_rate import error_rate
from pyda.evaluation.scoring import ErrorRate, align_labels, cross_counts, whole
from pyda.evaluation.selection import Selection
from pyda.models.fit import Fit
from pyda.models.prediction import Prediction
from pyda.models.priors import match_labels, named_prior
from pyda.rbase.levels import factorize, is_factor, sort_levels

# What addmargins() and pandas.crosstab() call the totals, and how tables name the true classes.
_MARGINS, _TRUTH = ("Sum", "All", "Total"), ("truth", "true", "reference", "actual", "observed")
# Beyond this many classes the labels are measurements or ids.
_MOST_LABELS = 5_000


def _from_labels(predicted: Any, truth: Any, weights: Any) -> tuple[Floats, Any, float]:
    actual, levels = factorize(truth, most=_MOST_LABELS)
    predicted = getattr(predicted, "class_", predicted)
    called, labels = align_labels(predicted, levels, is_block=len(levels) == 1)
    if len(labels) > len(levels) and not is_factor(truth):
        # A class that the truth happens to lack keeps its place, and so does `positive`.
        actual, labels = align_labels(truth, sort_levels(labels))
        called = align_labels(predicted, labels)[0]
    levels = labels
    if len(levels) > _MOST_LABELS:
        raise PydaError(f"there are {len(levels):,} different labels. Give classes, not scores.")
    if len(called) != len(actual):
        raise PydaError(
            f"all arguments must have the same length: {counted(len(called), 'prediction')} and "
            f"{counted(len(actual), 'true class', 'true classes')}. Take both from the same rows."
        )
    weights = frequency_weights(weights, len(actual))
    counts = cross_counts(called, actual, [len(levels)] * 2, weights)
    return counts[:-1, :-1], levels, counts[-1].sum() + counts[:-1, -1].sum()


def _from_result(result: ErrorRate) -> tuple[Floats, Any, float]:
    counts, size = result.tally.cells, len(result.labels)
    cells = np.zeros((size, size))
    cells[: counts.shape[1] - 1] = counts[:, :-1].T
    return cells, result.labels, result.unassigned + result.incomplete


def _from_table(counts: Any) -> tuple[Floats, Any, float]:
    if isinstance(counts, Prediction) or np.ndim(counts) != 2:
        raise PydaError("'truth' is missing. Give the true classes, or else a table of counts.")
    table = pd.DataFrame(counts)
    if set(table.index) != set(table.columns) or len(table) != table.shape[1]:
        raise PydaError(
            f"the table must have the same classes in rows and columns, not {listing(table.index)} "
            f"and {listing(table.columns)}. Pass the predicted and true classes instead."
        )
    cells = (
        table.loc[table.columns].apply(pd.to_numeric, errors="coerce").to_numpy(float, copy=True)
    )
    if not (np.isfinite(cells) & (cells >= 0)).all():
        raise PydaError("the table must hold counts: numbers, none missing or negative.")
    levels = tuple(table.columns)
    if len(levels) > 2 and levels[-1] in _MARGINS and np.allclose(cells[-1], cells[:-1].sum(0)):
        cells, levels = cells[:-1, :-1], levels[:-1]
    if (cells % 1).any() and any(np.allclose(cells.sum(axis), 1) for axis in (None, 0, 1)):
        raise PydaError("the table holds proportions. Give the counts, which the tests need.")
    down, across = (str(labels.name).lower() for labels in table.axes)
    is_turned = down.startswith(_TRUTH) or across.startswith("pred")
    return cells.T if is_turned else cells, levels, 0


def _prevalence(given: Any, levels: tuple[Any, ...], positive: Any) -> Floats | None:
    if given is None:
        return None
    if len(levels) == 2 and isinstance(given, Real):
        given = {level: float(given) if level == positive else 1 - float(given) for level in levels}
    try:
        named = named_prior(given, levels, levels) or {}
    except PydaError as error:
        raise PydaError(str(error).replace("'prior'", "'prevalence'")) from None
    return np.array([named[level] for level in levels])


@checks_keywords
def confusion_matrix(
    predicted: Any,
    truth: Any = None,
    positive: Any = None,
    dnn: Any = ("Prediction", "Reference"),
    prevalence: Any = None,
    mode: str = "sens_spec",
    *,
    weights: Any = None,
) -> ConfusionMatrix:
    """Predicted against true classes, with the statistics of caret's `confusionMatrix`.

    Parameters
    ----------
    predicted, truth
        Classes, paired by position; or a fit, and perhaps a test set. Without `truth`, also a
        result of `error_rate` or `cross_validate`, or a table with predictions in rows (unless
        its axes are named otherwise, as "truth", "actual" or "predicted").
    positive
        Of two classes, the one that sensitivity is about. By default the first.
    dnn
        The names of the table's rows and columns.
    prevalence
        For the predictive values: the positive class's share of the population, or each class's.
    mode
        What to print: "sens_spec", "prec_recall" or "everything".
    weights
        How often each pair counts.

    Returns
    -------
    ConfusionMatrix
    """
    mode = match_arg("mode", mode, MODES)
    if isinstance(predicted, Fit | Selection):
        predicted, truth, weights = error_rate(predicted, truth, weights=weights), None, None
    if truth is not None:
        cells, levels, missing = _from_labels(predicted, truth, weights)
    else:
        read = _from_result if isinstance(predicted, ErrorRate) else _from_table
        cells, levels, missing = read(predicted)
        if weights is not None:
            raise PydaError("'weights' go with predicted and true classes, not with counts.")
    if len(levels) < 2 or not cells.any():
        raise PydaError(
            "there must be at least 2 factors levels in the data, and a row that has both a "
            f"predicted and a true class. The levels are: {listing(levels) or 'none'}."
        )
    if not pd.api.types.is_list_like(dnn) or len(dnn) != 2:
        raise PydaError(f"'dnn' must be two names, for the rows and the columns, not {dnn!r}.")
    positive = levels[0] if positive is None else match_labels([positive], levels, "positive")[0]
    if missing:
        warn(
            f"the statistics leave out {counted(missing, 'row')} with no prediction or no true "
            "class. error_rate() counts unassigned rows as errors."
        )
    return ConfusionMatrix(
        cells=cells,
        levels=levels,
        positive=positive if len(levels) == 2 else None,
        dnn=tuple(dnn),
        prevalence=_prevalence(prevalence, levels, positive),
        mode=mode,
        missing=whole(missing),
    )
