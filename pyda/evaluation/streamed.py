"""Error rates of data in blocks: each block is scored into a table, and the tables add."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pyda.core.matrix import Floats
from pyda.core.rules import Posteriors
from pyda.data.folds import Folds
from pyda.data.formula.terms import names_in
from pyda.data.sample import Sample
from pyda.data.source import needs_rows
from pyda.data.streams import as_stream
from pyda.data.streams.folds import StreamFolds, stream_folds
from pyda.data.streams.stream import Block, Each, per_row
from pyda.data.streams.sums import placed
from pyda.data.streams.training import labels_column
from pyda.errors import PydaError
from pyda.evaluation import cross_validation as cv
from pyda.evaluation.error_rate import score_test_set, truth_or_column
from pyda.evaluation.refitting import Options
from pyda.evaluation.scoring import Scored, Tally, align_labels
from pyda.models.fit import Fit
from pyda.models.streamed_prediction import new_frame, newdata_request
from pyda.rbase.levels import sort_levels

_PURPOSE = "cross_validate()"


class _LeftOut(cv.CrossValidation):
    """Its one round has two folds: the rows that were right, and those that were wrong."""

    @property
    def fold_errors(self) -> Floats:
        raise needs_rows("'fold_errors' of leave-one-out")


def _k_fold(fit: Fit, folds: StreamFolds, options: Options) -> cv.Round:
    rules, split = cv.fold_rules(fit, folds, options), folds.split

    def score(block: Folds) -> Each:
        scored, _, errors = cv.score_folds(rules, block, options)
        return Each([scored.tally(), errors])

    def posteriors(sample: Any) -> Posteriors:
        return cv.score_folds(rules, split(sample), options)[1]

    tally, errors = folds.add_up(score)
    prediction = fit.training_prediction(folds.source, posteriors, _PURPOSE)
    return cv.Round(tally, None, prediction, None, *cv.fold_losses(errors, folds.counts))


def _leave_one_out(fit: Fit, source: Any, options: Options) -> cv.Round:
    if not (closed := cv.closed_form(fit, options)):
        raise needs_rows("leave-one-out of anything but a plain lda() or qda()")
    left_out = closed.of_sample

    def posteriors(sample: Sample) -> Posteriors:
        return options.decide(left_out(sample))

    def score(sample: Sample) -> Each:
        scored = Scored(options.classes, sample.codes, posteriors(sample), sample.weights)
        whole = None if sample.weights is None else np.ceil(sample.weights)
        return Each([scored.tally(), np.bincount(sample.codes, whole, len(sample.classes))])

    tally, copies = source.add_up(score, _PURPOSE)
    cv.warn_of_lone_classes(fit.classes, copies == 1)
    sizes = np.array([tally.correct.sum(), tally.cells.sum() - tally.correct.sum()])
    prediction = fit.training_prediction(source, posteriors, _PURPOSE)
    return cv.Round(tally, None, prediction, None, np.array([0.0, 1.0]), sizes, copies.sum() - 1)


def validate_stream(
    fit: Fit, source: Any, folds: Any, repeats: Any, seed: Any, options: Options
) -> cv.CrossValidation:
    """`cross_validate` for a `Streamed` source."""
    repeats, is_loo = cv.checked_folds(folds, repeats, source.stream.head().headers)
    if is_loo:
        rounds = [_leave_one_out(fit, source, options)]
        return _LeftOut(**cv.summary_fields(rounds, None, options, source.dropped))
    splits = (stream_folds(source, folds, seed, _PURPOSE, repeat) for repeat in range(repeats))
    rounds = [_k_fold(fit, split, options) for split in splits]
    count = len(rounds[0].sizes)
    return cv.CrossValidation(**cv.summary_fields(rounds, count, options, source.dropped))


@dataclass(frozen=True, eq=False)
class _Labelled:
    """A tally whose rows may have labels that the fit never saw."""

    labels: tuple[Any, ...]
    tally: Tally

    def over(self, labels: tuple[Any, ...]) -> Tally:
        return Tally(placed(self.tally.cells, self.labels, labels), self.tally.incomplete)

    def __add__(self, other: Self) -> Self:
        labels = tuple(dict.fromkeys(self.labels + other.labels))
        return type(self)(labels, self.over(labels) + other.over(labels))


def score_stream(
    fit: Fit, newdata: Any, truth: Any, weights: Any, options: Options
) -> tuple[tuple[Any, ...], Tally]:
    """The true labels of a test set in blocks, and its tally."""
    model, stream = fit.without_data(), as_stream(newdata)
    given = {"truth": truth_or_column(fit, truth), "weights": weights}
    named = {key: value for key, value in given.items() if isinstance(value, str)}
    response = names_in(filter(None, [fit.design.structure.response]))
    request = newdata_request(fit.design, stream, "error_rate()", *named.values(), *response)
    beside = {k: per_row(k, v) for k, v in given.items() if v is not None and k not in named}
    column = labels_column(fit.design.structure, named.get("truth"))
    request = replace(request, labels=column, beside=beside)

    def score(block: Block) -> _Labelled:
        frame, own = new_frame(model.design, block.frame), named | block.beside
        scored = score_test_set(model, frame, own.get("truth"), own.get("weights"), options, True)
        return _Labelled(scored.labels, scored.tally())

    found = stream.add_up(score, request)
    if found is None:
        raise PydaError("newdata has no rows.")
    unseen = sort_levels(found.labels[len(fit.classes) :])
    if unseen and not found.tally.cells[: len(fit.classes)].any():
        align_labels(unseen, fit.classes)  # refuses labels that have nothing in common
    labels = (*fit.classes, *unseen)
    return labels, found.over(labels)
