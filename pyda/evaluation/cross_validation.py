"""Cross-validation: a rule for each fold from the others' statistics, then one pass to score."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.leave_one_out import copies_left_out
from pyda.core.matrix import Codes, Floats
from pyda.core.rules import Posteriors
from pyda.data.folds import Folds, fold_plan, make_folds, part_of, whole_number
from pyda.data.sample import Sample
from pyda.data.source import needs_rows
from pyda.data.training import describe_row
from pyda.errors import PydaError, listing, warn
from pyda.evaluation.refitting import Options, Rule, as_fit, learning_source
from pyda.evaluation.scoring import ErrorRate, Scored, Tally, share
from pyda.models.fit import Fit, GaussianFit
from pyda.models.labelled import labelled, read_only
from pyda.models.lda import LDA, fit_lda
from pyda.models.prediction import Prediction
from pyda.models.qda import QDA, fit_qda
from pyda.parallel import each_block
from pyda.progress import progress
from pyda.rbase.format import format_number
from pyda.rbase.levels import code_type

# Each fold's share of a block of rows holds about this many numbers.
_NUMBERS_PER_FOLD = 1 << 16


@dataclass(frozen=True, eq=False)
class Round:
    """One pass over the rows. Fold f weighs `sizes[f]`, and `losses[f]` is its error rate.

    A stream has no `scored` rows and no `ids`.
    """

    tally: Tally
    scored: Scored | None
    prediction: Prediction
    ids: Codes | None
    losses: Floats
    sizes: Floats
    freedom: float

    def variance(self, values: Floats) -> float:
        """That of the mean of a value for each fold."""
        weights = self.sizes / self.sizes.sum()
        return float(weights @ (values - weights @ values) ** 2 / self.freedom)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidation(ErrorRate):
    """A cross-validated error rate. Counts are averaged over the repeats."""

    rounds: tuple[Round, ...]

    @property
    def se(self) -> float:
        """The standard deviation of the folds' errors over the root of their number.

        Repeats steady this figure but do not shrink it: they reuse the same rows.
        """
        return float(np.sqrt(np.mean([each.variance(each.losses) for each in self.rounds])))

    @property
    def predictions(self) -> tuple[Prediction, ...]:
        """The out-of-fold predictions of each repeat."""
        return tuple(each.prediction for each in self.rounds)

    @property
    def class_(self) -> pd.Series:
        """Each row's out-of-fold class, in the first repeat."""
        return self.predictions[0].class_

    @property
    def posterior(self) -> pd.DataFrame:
        """Each row's out-of-fold posterior, in the first repeat."""
        return self.predictions[0].posterior

    @labelled
    def folds(self) -> pd.Series:
        """Each row's fold, from 0, in the first repeat."""
        if (ids := self.rounds[0].ids) is None:
            raise needs_rows("'folds'")
        return pd.Series(ids.astype(int), self.predictions[0].index, name="fold")

    @property
    def fold_errors(self) -> Floats:
        """(repeats, folds): the error rate of each fold."""
        return read_only(np.array([each.losses for each in self.rounds]))

    def _headline(self) -> str:
        return f"{super()._headline()}, standard error {format_number(self.se, 4)}"


def out_of_fold(
    rules: Sequence[Rule], sample: Sample, ids: Codes, rows: np.ndarray | None = None
) -> Posteriors:
    """Classify each of `rows` (None: all) by the rule of its fold in `ids`."""
    classes, columns = rules[0].size, sample.x.shape[1]
    codes, probabilities = np.empty(len(ids), code_type(classes)), np.empty((classes, len(ids)))

    def work(block: slice) -> None:
        order = ids[block].argsort(kind="stable")
        ends = np.bincount(ids[block], minlength=len(rules)).cumsum().tolist()
        own = order + block.start if rows is None else rows[block][order]
        parts = zip(rules, [0, *ends], ends, strict=False)
        found = [rule(sample, own[start:end]) for rule, start, end in parts if start < end]
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        codes[block] = np.concatenate([each.codes for each in found]).take(back)
        by_fold = np.concatenate([each.probabilities.T for each in found], axis=1)
        for column, values in zip(probabilities, by_fold, strict=True):
            values.take(back, out=column[block], mode="clip")  # "raise" would buffer the output

    block_rows = len(rules) * max(_NUMBERS_PER_FOLD // (columns + classes), 256)
    each_block(work, len(ids), block_rows, len(ids) * columns)
    return Posteriors(codes, probabilities.T)


def warn_of_lone_classes(classes: Sequence[Any], is_lone: np.ndarray) -> None:
    if lone := np.flatnonzero(is_lone).tolist():
        warn(
            f"all the rows of {listing(classes[k] for k in lone)} are held out "
            "at once, so no fit can get them right. They count as errors."
        )


def fold_rules(fit: Fit, folds: Any, options: Options) -> list[Rule]:
    """A rule from the other folds for each of `Folds` or `StreamFolds`."""
    rules = [
        Rule.learn(fit, folds.training(fold), options, f"without fold {fold} of {len(folds)}")
        for fold in progress(range(len(folds)), "Cross-validating")
    ]
    warn_of_lone_classes(fit.classes, np.count_nonzero(folds.counts, axis=0) == 1)
    return rules


def score_folds(
    rules: Sequence[Rule], folds: Folds, options: Options
) -> tuple[Scored, Posteriors, Floats]:
    """The scored copies of the rows, each row's posterior, and each fold's weight of errors."""
    sample = folds.sample
    if folds.shares is None:
        ids, first = folds.ids, options.decide(out_of_fold(rules, sample, folds.ids))
        scored = Scored(options.classes, sample.codes, first, sample.weights)
    else:
        is_first = folds.ids == np.arange(len(folds))[:, None]
        rows, ids = np.nonzero((is_first | (folds.shares > 0)).T)
        found = options.decide(out_of_fold(rules, sample, ids, rows))
        scored = Scored(options.classes, sample.codes[rows], found, folds.shares[ids, rows])
        shown = is_first[ids, rows]
        first = Posteriors(found.codes[shown], found.probabilities[shown])
    wrong = np.flatnonzero(scored.is_wrong)
    weights = None if scored.weights is None else scored.weights[wrong]
    return scored, first, np.bincount(ids[wrong], weights, len(folds)).astype(float)


def fold_losses(errors: Floats, counts: Floats) -> tuple[Floats, Floats, float]:
    """A round's `losses`, `sizes` and `freedom`."""
    sizes = counts.sum(axis=1)
    return np.nan_to_num(share(errors, sizes)), sizes, (sizes > 0).sum() - 1.0


def _k_fold(fit: Fit, folds: Folds, options: Options) -> Round:
    scored, first, errors = score_folds(fold_rules(fit, folds, options), folds, options)
    prediction = fit.prediction(first, folds.sample)
    return Round(scored.tally(), scored, prediction, folds.ids, *fold_losses(errors, folds.counts))


def closed_form(fit: Fit, options: Options) -> Any:
    """What CV=True gives, if the fit's trainer is plain LDA or QDA and so chose nothing."""
    rule = {"method": "plug-in"} | options.rule
    prior = rule.pop("prior", None)
    if (
        isinstance(fit, LDA | QDA)
        and isinstance(fit.trainer, functools.partial)
        and fit.trainer.func in (fit_lda, fit_qda)
        and fit.method in ("moment", "mle")
        and rule == {"method": "plug-in"}
    ):
        return replace(fit, class_prior=fit.prior_for(prior)).leave_one_out()
    return None


def _refit_without_each(fit: Fit, sample: Sample, options: Options) -> Posteriors:
    if isinstance(fit, GaussianFit):
        # As with CV=True. Estimated anew, the prior would always lean away from the row's class.
        held = dict(zip(fit.classes, fit.class_prior.tolist(), strict=True))
        options = replace(options, rule={"prior": held} | options.rule)
    everyone = np.arange(len(sample))
    codes, probabilities = np.empty(len(sample), int), np.empty((len(sample), len(fit.classes)))
    for row in progress(range(len(sample)), "Leaving one out"):
        if sample.weights is None:
            part = part_of(sample, np.delete(everyone, row))
        else:
            left = sample.weights - (everyone == row) * copies_left_out(sample.weights, row)
            part = part_of(sample, np.flatnonzero(left), left[left > 0])
        rule = Rule.learn(fit, part, options, f"without {describe_row(sample, row)}")
        found = rule(sample, everyone[row : row + 1])
        codes[row], probabilities[row] = found.codes[0], found.probabilities[0]
    return Posteriors(codes, probabilities)


def _leave_one_out(fit: Fit, sample: Sample, options: Options) -> Round:
    closed = closed_form(fit, options)
    found = options.decide(closed.arrays if closed else _refit_without_each(fit, sample, options))
    scored = Scored(fit.classes, sample.codes, found, sample.weights)
    sizes = np.ones(len(sample)) if sample.weights is None else sample.weights
    copies = np.bincount(sample.codes, None if sample.weights is None else np.ceil(sizes))
    warn_of_lone_classes(sample.classes, copies == 1)
    prediction, ids = fit.prediction(found, sample), np.arange(len(sample))
    losses = scored.is_wrong.astype(float)
    return Round(scored.tally(), scored, prediction, ids, losses, sizes, copies.sum() - 1)


def checked_folds(folds: Any, repeats: Any, columns: Sequence[str]) -> tuple[int, bool]:
    """The number of repeats, and whether `folds` asks for leave-one-out."""
    repeats = whole_number("repeats", repeats, 1)
    is_loo = isinstance(folds, str) and folds.lower() in ("loo", "loocv")
    if isinstance(folds, str) and not is_loo and folds not in columns:
        raise PydaError(
            f"'folds' must be a number, \"loo\", fold ids or their column's name, not '{folds}'."
        )
    if repeats > 1 and hasattr(folds, "__len__"):
        raise PydaError("these folds are fixed, so 'repeats' would change nothing. Leave it out.")
    return repeats, is_loo


def summary_fields(
    rounds: Sequence[Round], folds: int | None, options: Options, dropped: int
) -> dict[str, Any]:
    """The fields of a `CrossValidation` of so many `folds`, or else of leaving one out."""
    repeats, total = len(rounds), functools.reduce(operator.add, (each.tally for each in rounds))
    title = f"{folds}-fold cross-validated error" if folds else "Leave-one-out error"
    return {
        "title": title + f", {repeats} repeats" * (repeats > 1),
        "labels": options.classes,
        "tally": Tally(total.cells / repeats, total.incomplete / repeats + dropped),
        "scored": rounds[0].scored,
        "costs": options.cost,
        "rounds": tuple(rounds),
    }


def validator(
    sample: Sample, folds: Any, repeats: Any, seed: Any
) -> Callable[[Fit, Sample, Options], CrossValidation]:
    """Check the folds once. The result scores any fit of the same rows on the same folds."""
    repeats, is_loo = checked_folds(folds, repeats, sample.frame.headers)
    plan = None if is_loo else fold_plan(sample, folds)
    splits = [] if plan is None else [make_folds(sample, plan, seed, r) for r in range(repeats)]
    count = len(splits[0]) if splits else None

    def validate(fit: Fit, rows: Sample, options: Options) -> CrossValidation:
        rounds = [_k_fold(fit, replace(split, sample=rows), options) for split in splits]
        rounds = rounds or [_leave_one_out(fit, rows, options)]
        return CrossValidation(**summary_fields(rounds, count, options, rows.dropped))

    return validate


def cross_validate(
    fit: Any, folds: Any = 10, repeats: int = 1, seed: int | None = None, **options: Any
) -> CrossValidation:
    """The error rate on rows that were held out. All that the fit learned is learned again.

    Parameters
    ----------
    fit
        Any fit, or a selection.
    folds
        The number of stratified folds; a fold id for each row, or their column's name; or "loo".
    repeats
        How many times to draw the folds.
    seed
        Chooses other folds. By default they are the same on every run.
    **options
        Those of `predict`: `prior`, `method`, `dimen`, `s`, `cost`, `threshold`.

    Returns
    -------
    CrossValidation
        With `error`, `se`, `table`, `by_class`, and the out-of-fold `class_` and `posterior`.

    Examples
    --------
    >>> import pyda
    >>> fit = pyda.lda("Species ~ .", data=pyda.datasets.load("iris"))
    >>> pyda.cross_validate(fit, "loo").error
    0.02
    """
    fit = as_fit(fit, "cross_validate")
    chosen = Options.read(fit, cross_validate, options)
    source = learning_source(fit, "cross_validate()")
    if source.is_streamed:
        from pyda.evaluation.streamed import validate_stream

        return validate_stream(fit, source, folds, repeats, seed, chosen)
    sample = source.rows("cross_validate()")
    return validator(sample, folds, repeats, seed)(fit, sample, chosen)
