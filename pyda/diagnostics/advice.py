"""Which model the data suits, and why."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pyda.core.stats import GroupStats
from pyda.core.whitening import Whitening, whiten_pooled
from pyda.data.groups import read_groups
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.diagnostics import robustness, screening
from pyda.diagnostics.advice_result import Advice, shape_verdict
from pyda.diagnostics.homogeneity import BoxM
from pyda.diagnostics.manova import manova_from
from pyda.diagnostics.screening import Screening
from pyda.errors import PydaError, checks_keywords, counted, listing
from pyda.models.estimation import require_class_sizes, whiten_classes

_ALPHA = 0.01
# Box's M per row for two groups whose standard deviations differ by 22% in one direction.
_SMALLEST_DIFFERENCE = 0.02
# Rows per column: beyond the class means for LDA, and in every class for QDA.
_LDA_ROWS, _QDA_ROWS = 3, 5
# Far below lda()'s tol, since one wild row is enough to make columns look collinear.
_COLLINEAR = 1e-6


def _p(p_value: float) -> str:
    return "p < 2e-16" if p_value < 2e-16 else f"p = {p_value:.2g}"


def fullest_stats(source: Source) -> GroupStats:
    """Per class, unless the source lacks that or it would not fit in memory."""
    with contextlib.suppress(PydaError):
        return source.stats(per_class=True)
    return source.stats(per_class=False)


def _rows_of(source: Source, notes: list[str]) -> Sample | None:
    """The rows, if they can be had and counted."""
    with contextlib.suppress(PydaError):
        sample = source.rows("")
        if sample.weights is None or not (sample.weights % 1).any():
            return sample
    notes.append("Normality and outliers were not checked: that needs rows, with whole weights.")
    return None


def _measured_columns(
    source: Source, sample: Sample | None, whitening: Whitening, notes: list[str]
) -> np.ndarray:
    """The columns that can be tested: they vary, are not dummies, and add something."""
    names, usable = np.array(source.design.columns, dtype=object), whitening.sd > 0
    if sample is not None and (discrete := usable & screening.discrete_columns(sample)).any():
        notes.append(
            f"Left out of the tests, as dummies or the like cannot be normal: "
            f"{listing(names[discrete])}. LDA bears them well; logistic() assumes less."
        )
        usable &= ~discrete
    columns = np.flatnonzero(usable)
    if len(columns) and whitening.rank < np.count_nonzero(whitening.sd):
        from scipy.linalg import qr

        own = whiten_pooled(source.stats(per_class=False).of_columns(columns), _COLLINEAR)
        order = columns[qr(own.kept_axes().T, mode="r", pivoting=True)[1]]
        columns = np.sort(order[: own.rank])
        if len(redundant := order[own.rank :]):
            notes.append(f"Left out, as combinations of the others: {listing(names[redundant])}.")
    return columns


def _covariance_advice(test: BoxM, tails: float, without_far: bool) -> tuple[bool, bool, str]:
    """Whether the covariances differ, and whether by enough to repay estimating each in full."""
    fair = replace(test, M=test.M / tails)
    basis = " without the outliers" * without_far + ", allowing for the tails" * (tails > 1)
    evidence = f"(Box's M{basis}: {_p(fair.f_p_value)}, effect size {fair.effect_size:.2g})"
    if fair.f_p_value >= _ALPHA:
        return False, False, f"The groups show no clear difference in covariance {evidence}."
    if fair.effect_size < _SMALLEST_DIFFERENCE:
        verdict = "The covariances differ too little to matter, which only so many rows can detect"
        return False, False, f"{verdict} {evidence}."
    # Akaike's criterion: separate covariances must gain twice what they gain by chance.
    return True, 2 * fair.expected_M < fair.M, f"The groups differ in covariance {evidence}."


def _obstacle_to_qda(source: Source, counts: np.ndarray) -> str | None:
    columns, k = len(source.design.columns), counts.argmin()
    if counts[k] < _QDA_ROWS * columns:
        return (
            f"Group {listing([source.classes[k]])} has {counted(counts[k], 'row')}, too few to "
            f"estimate its own covariance of {counted(columns, 'column')} well."
        )
    try:
        require_class_sizes(source, counts)
        whiten_classes(source)
    except PydaError as error:
        return f"QDA cannot be fitted: {str(error).partition('. Drop')[0]}."
    return None


def _shape_advice(found: Screening, classes: tuple[Any, ...]) -> list[str]:
    verdicts: dict[str, list[Any]] = {}
    for k, group in found.groups.items():
        verdicts.setdefault(shape_verdict(group, len(found.groups)), []).append(classes[k])
    wording = {
        "normal": "The tests find no departure from normality in {}.",
        "near normal": "The departure from normality in {} is detectable but slight.",
        "not normal": "The data is clearly not normal in {}, so trust the posteriors less than "
        "the classes. Try transforming skewed variables, and compare with logistic().",
    }
    return [text.format(listing(verdicts[key])) for key, text in wording.items() if key in verdicts]


def _coverage_notes(found: Screening, classes: tuple[Any, ...], has_rows: bool) -> Iterator[str]:
    groups, testable = found.groups, set(found.testable)
    if untestable := [label for k, label in enumerate(classes) if k not in testable]:
        yield f"Too small or too flat to be tested: {listing(untestable)}."
    if not has_rows:
        return
    if found.stats.means.shape[1] > screening.MOST_COLUMNS:
        yield f"Normality and outliers are not checked beyond {screening.MOST_COLUMNS} variables."
    elif skipped := [classes[k] for k in found.testable if k not in groups]:
        yield f"Normality and outliers were not checked in {listing(skipped)}."
    if unchecked := [classes[k] for k, group in groups.items() if group.far is None]:
        yield f"Too few rows, or too many ties, to look for outliers in {listing(unchecked)}."
    if sampled := [classes[k] for k in groups if groups[k].rows_tested < found.stats.counts[k]]:
        yield (
            f"In {listing(sampled)}, the normality tests and the robust estimate use a seeded "
            f"sample of {screening.MOST_ROWS:,} rows."
        )


def _too_few_rows(counts: np.ndarray, columns: int) -> str:
    return (
        f"{counted(counts.sum(), 'row')} in {len(counts)} groups are too few to estimate a "
        f"covariance of {counted(columns, 'column')} well, so it should be shrunk."
    )


def _model_advice(
    source: Source,
    found: Screening,
    rank: int,
    compared: tuple[BoxM, float] | None,
    without_far: bool,
) -> tuple[str, list[str]]:
    """The model that the covariances and the numbers of rows call for, and why."""
    counts, columns = found.stats.counts, len(source.design.columns)
    differ, repays, reason = False, False, "The covariances of the groups cannot be compared."
    if compared:
        differ, repays, reason = _covariance_advice(*compared, without_far)
    enough = _QDA_ROWS * found.stats.means.shape[1]
    if flat := [source.classes[k] for k in found.flat if counts[k] >= enough]:
        differ, reason = True, f"Only in {listing(flat)} is the covariance singular."
    if counts.sum() - len(counts) < _LDA_ROWS * rank:
        return "rda", [_too_few_rows(counts, columns), reason]
    if not differ:
        if counts.min() > columns:
            return "lda", [reason]
        return "lda", [reason, f"{_obstacle_to_qda(source, counts)} That rules out QDA."]
    if obstacle := _obstacle_to_qda(source, counts):
        return "rda", [reason, obstacle]
    if repays:
        return "qda", [reason, "Every group has rows enough to estimate its own."]
    return "rda", [reason, "That is too little to repay estimating each covariance in full."]


def advise(source: Source, robust_methods: Sequence[str] = ("mcd", "t")) -> Advice:
    """`check_assumptions` for `source`. It leaves every random stream alone."""
    names, classes, notes = source.design.columns, source.classes, list[str]()
    stats = None if source.is_wide else fullest_stats(source)
    counts = source.rows("").counts if stats is None else stats.counts
    if stats is None or counts.sum() - len(counts) <= len(names):
        note = "No test can be run on so few rows."
        return Advice("rda", "moment", (_too_few_rows(counts, len(names)),), (note,))
    sample = _rows_of(source, notes) if stats.per_class else None
    whitening = whiten_pooled(stats, _COLLINEAR, source.remeasure)
    if len(whitening.constant) and not (source.is_part and whitening.rank):
        raise PydaError(
            f"{listing(names[j] for j in whitening.constant)} must vary within the groups. Leave "
            "out what is constant; if it differs between groups, it tells them apart by itself."
        )
    columns = _measured_columns(source, sample, whitening, notes)
    found = Screening(stats, [], [])
    if not stats.per_class:
        notes.append("The groups were not checked: only their pooled covariance can be had.")
    elif len(columns):
        found = screening.screen(stats, sample, columns)
        notes += _coverage_notes(found, classes, sample is not None)
    compared = screening.compare_covariances(found, classes, without_far=False)
    model, reasons = _model_advice(source, found, whitening.rank, compared, without_far=False)
    method, outlying = "moment", robustness.outlier_reasons(found, classes)
    if (harmed := robustness.harmed_groups(found)) and sample is not None:
        cores = screening.compare_covariances(found, classes, without_far=True)
        suited, why = _model_advice(source, found, whitening.rank, cores, without_far=True)
        verdict = "A regularised fit is not robust: correct or leave out any slips, and ask again."
        if suited != "rda":
            rival = suited if model == "rda" else model  # tuning would take too long
            method, verdict = robustness.try_robust_fit(
                sample, suited, robust_methods, rival, harmed
            )
        if method != "moment":
            model, reasons = suited, why
        outlying.append(verdict)
    reasons += outlying + _shape_advice(found, classes)
    means = manova_from(stats, whitening.matrix, source.design.response or "grouping")
    if means.p_value > 0.05 and not harmed:  # far rows can hide any difference
        reasons.append(
            f"The group means do not clearly differ (MANOVA, {_p(means.p_value)})"
            + (", so expect little from any model." if model == "lda" else ".")
        )
    tested = tuple((classes[k], counts[k], group) for k, group in found.groups.items())
    box = compared[0] if compared else None
    return Advice(model, method, tuple(reasons), tuple(notes), box, means, tested)


@checks_keywords
def check_assumptions(
    x: Any = None,
    grouping: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> Advice:
    """Test each group, and say whether LDA, QDA, or a regularised or robust fit suits the data.

    A departure counts only if it is both significant and large. The arguments are those of `lda`.

    Examples
    --------
    >>> import pyda
    >>> advice = pyda.check_assumptions("especie ~ .", data=pyda.datasets.load("insects"))
    >>> advice.model, advice.robust
    ('lda', False)
    """
    rows = {"subset": subset, "na_action": na_action, "weights": weights}
    return advise(read_groups(x, grouping, formula, data, takes_factors=True, **rows))
