"""The procedure: prepare the data, check the assumptions, fit, and estimate the error."""

import os
import warnings
from dataclasses import replace

from pyda.analysis.choice import Choice, Trainer, is_large
from pyda.analysis.dataset import Dataset
from pyda.analysis.dealing import deal_folds, thinned
from pyda.analysis.new_rows import read_test_set
from pyda.analysis.preparation import prepare
from pyda.analysis.result import Analysis, Request
from pyda.data.source import Source
from pyda.diagnostics.advice import advise
from pyda.errors import PydaError, PydaWarning, listing, warn
from pyda.evaluation.cross_validation import cross_validate
from pyda.evaluation.error_rate import error_rate
from pyda.evaluation.scoring import ErrorRate
from pyda.models.call import Call
from pyda.models.fit import GaussianFit
from pyda.models.priors import named_prior

SAMPLE_ROWS = 4_000
_FOLDS = 10
_MOST_REFITS = 2_000


def _is_too_long(source: Source) -> bool:
    return source.is_streamed or len(source.rows("")) > _MOST_REFITS


def _cross_validated(
    fit: GaussianFit, request: Request, folds: int | str, is_streamed: bool
) -> tuple[ErrorRate, list[Choice]]:
    """The error, and each fold's model if that is chosen or tuned."""
    if (fit.class_counts > 1).sum() < 2:
        lone = [label for label, count in fit.counts.items() if count == 1]
        raise PydaError(
            f"the error cannot be estimated with a single row of {listing(lone)}. At least two "
            "groups need two rows or more."
        )
    choices: list[Choice] = []

    def recording(part: Source) -> GaussianFit:
        choices.append(Choice.of(refit := fit.refit(part)))  # type: ignore[arg-type]
        return refit  # type: ignore[return-value]

    watched = replace(fit, trainer=recording) if request.model in ("auto", "rda") else fit
    if isinstance(folds, str) or is_streamed:
        return cross_validate(watched, folds, seed=request.seed), choices
    return cross_validate(watched, deal_folds(fit, folds, request.seed)), choices


def _tested(fit: GaussianFit, request: Request, dataset: Dataset) -> ErrorRate:
    assert request.test is not None
    frame, notes = read_test_set(fit, request.test, request.test_options)
    for doubt in notes.doubts:
        warn(f"In the test file, {doubt}")
    if os.path.samefile(request.test, dataset.path):
        warn("The test file is the training file, so its error is too low.")
    try:
        return error_rate(fit, frame)
    except PydaError as error:
        message = str(error).replace("newdata", "the test file")
        raise PydaError(message.replace(", or pass them as 'truth'", "")) from None


def _analysis(dataset: Dataset, request: Request) -> Analysis:
    source, notes = prepare(dataset, request.formula, request.model in ("auto", "rda"))
    if request.folds == "loo" and request.model in ("auto", "rda") and _is_too_long(source):
        raise PydaError(
            f"leaving one out would repeat the {'choice' if request.model == 'auto' else 'tuning'} "
            f"for each of over {_MOST_REFITS:,} rows. Give a number of folds, or lda() or qda()."
        )
    prior = named_prior(request.prior, source.levels, source.classes)
    trainer = Trainer(request.model, prior, is_large(source))
    advice = checks = trainer.advice(source)
    fit = trainer.fit(source, advice)
    function = "auto" if request.model == "auto" else request.model
    fit = replace(fit, origin=Call(f"{function}({source.design.formula!r}, data=data)"))
    if trainer.large:
        checks = advise(rows := thinned(source, fit.class_counts, SAMPLE_ROWS, request.seed))
    else:
        rows = source.rows("the analysis")
    folds: int | str | None = None
    if request.test:
        error, choices = _tested(fit, request, dataset), list[Choice]()
    else:
        folds = request.folds or min(_FOLDS, int(fit.N))
        error, choices = _cross_validated(fit, request, folds, source.is_streamed)
    return Analysis(
        dataset=dataset,
        request=request,
        trainer=trainer,
        fit=fit,
        rows=rows,
        advice=advice,
        checks=checks,
        error=error,
        folds=folds,
        choices=tuple(choices),
        notes=(*dataset.doubts, *notes),
    )


def analyze(dataset: Dataset, request: Request) -> Analysis:
    """Run every step. What would have been a warning is among the result's `notes`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PydaWarning)
        analysis = _analysis(dataset, request)
    notes = list(analysis.notes)
    for each in caught:
        if issubclass(each.category, PydaWarning):
            notes.append(str(each.message))
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    # Each fold repeats a warning, with counts of its own.
    by_wording: dict[str, str] = {}
    for note in notes:
        by_wording.setdefault(note.split(" rows span only")[0].rstrip("0123456789,"), note)
    return replace(analysis, notes=tuple(by_wording.values()))
