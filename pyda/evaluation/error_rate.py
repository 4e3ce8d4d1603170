"""The error rate of a fit on its training rows or on a test set."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyda.data.frames import Frame
from pyda.data.row_options import frequency_weights
from pyda.data.sample import Sample
from pyda.data.source import is_stream
from pyda.errors import PydaError, counted, listing, warn
from pyda.evaluation.refitting import Options, as_fit
from pyda.evaluation.scoring import ErrorRate, Scored, align_labels
from pyda.models.fit import Fit


def error_rate(
    fit: Any, newdata: Any = None, truth: Any = None, *, weights: Any = None, **options: Any
) -> ErrorRate:
    """The share of rows that a fit gets wrong, overall and by class.

    Parameters
    ----------
    fit
        Any fit, or a selection.
    newdata
        A test set. By default the training rows, whose error is too low.
    truth
        The test set's classes, or their column's name. A formula fit finds them itself.
    weights
        How often each row of the test set counts, or the name of a column that says so.
    **options
        Those of `predict`: `prior`, `method`, `dimen`, `s`, `cost`, `threshold`.

    Returns
    -------
    ErrorRate
        With `error`, `by_class`, `table`, and the numbers of `unassigned` and `incomplete` rows.

    Examples
    --------
    >>> import pyda
    >>> float(pyda.error_rate(pyda.lda("Species ~ .", data=pyda.datasets.load("iris"))))
    0.02
    """
    fit = as_fit(fit, "error_rate")
    chosen = Options.read(fit, error_rate, options)
    if newdata is None:
        if truth is not None or weights is not None:
            raise PydaError("'truth' and 'weights' describe a test set. Pass it as 'newdata'.")
        purpose = "error_rate() without 'newdata'"
        source = fit.training_source(purpose, takes_newdata=True)

        def score(rows: Sample) -> Scored:
            posteriors = chosen.decide(chosen.classifier(rows.x))
            return Scored(chosen.classes, rows.codes, posteriors, rows.weights)

        scored = None if source.is_streamed else score(source.rows(purpose))
        tally = (
            scored.tally() if scored else source.add_up(lambda rows: score(rows).tally(), purpose)
        )
        labels, tally = fit.classes, replace(tally, incomplete=tally.incomplete + source.dropped)
    elif is_stream(newdata):
        from pyda.evaluation.streamed import score_stream

        scored, (labels, tally) = None, score_stream(fit, newdata, truth, weights, chosen)
    else:
        scored = score_test_set(fit, fit.design.new_frame(newdata), truth, weights, chosen)
        labels, tally = scored.labels, scored.tally()
    title = "Training error" if newdata is None else "Test error"
    result = ErrorRate(
        title=title,
        labels=labels,
        levels=tuple(fit.lev),
        tally=tally,
        scored=scored,
        costs=chosen.cost,
    )
    if newdata is not None:
        _report_unscored(result, len(fit.classes))
    return result


def truth_or_column(fit: Fit, truth: Any) -> Any:
    """`truth`, or else the name of the column that was the fit's `grouping`, if any."""
    grouping = (fit.origin.arguments or {}).get("grouping")
    return grouping if truth is None and isinstance(grouping, str) else truth


def _true_classes(fit: Fit, frame: Frame, truth: Any) -> Any:
    if (truth := truth_or_column(fit, truth)) is not None:
        return frame.column(truth) if isinstance(truth, str) else truth
    if fit.design.response is None:
        raise PydaError(
            "this fit has no formula to find the true classes by. Pass them as 'truth'."
        )
    try:
        return fit.design.response_values(frame)
    except PydaError:
        raise PydaError(
            f"newdata lacks the true classes, '{fit.design.response}'. Add that column, or pass "
            "them as 'truth'."
        ) from None


def score_test_set(
    fit: Fit, frame: Frame, truth: Any, weights: Any, options: Options, is_block: bool = False
) -> Scored:
    if not len(frame):
        raise PydaError("newdata has no rows.")
    codes, labels = align_labels(_true_classes(fit, frame, truth), fit.classes, is_block)
    if len(codes) != len(frame):
        raise PydaError(
            f"'truth' has {counted(len(codes), 'label')}, but newdata has "
            f"{counted(len(frame), 'row')}. Give one label for each row."
        )
    weights = frame.column(weights) if isinstance(weights, str) else weights
    posteriors = options.decide(options.classifier(fit.design.matrix(frame)))
    return Scored(labels, codes, posteriors, frequency_weights(weights, len(frame)))


def _report_unscored(result: ErrorRate, classes: int) -> None:
    if not result.n:
        raise PydaError(
            "no row of newdata can be scored: each has a missing value or weighs 0. Check the "
            "class column and the predictors."
        )
    sizes = result.tally.cells[classes:].sum(axis=1)
    if unseen := [result.labels[classes + k] for k in np.flatnonzero(sizes)]:
        warn(
            f"the fit never saw {listing(unseen)}, so it cannot be right on "
            f"{counted(sizes.sum(), 'row')} of newdata. They count as errors."
        )
    if result.incomplete:
        warn(
            f"the error rate leaves out {counted(result.incomplete, 'row')} with a missing or "
            f"infinite value, and covers the other {result.n:,}."
        )
