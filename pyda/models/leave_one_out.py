"""CV=True: each row's posterior from a fit without it, with the prior held fixed."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from pyda.core.densities import Density
from pyda.core.discriminants import separating_columns
from pyda.core.distances import ClassDistances, SharedDistances
from pyda.core.leave_one_out import copies_left_out, lda_leave_one_out, qda_leave_one_out
from pyda.core.matrix import Floats, Matrix, dense
from pyda.core.rules import DistanceRule, Posteriors, classify
from pyda.core.stats import GroupStats
from pyda.core.whitening import WORST_TRUSTED_CONDITION, Whitening
from pyda.data.sample import Sample
from pyda.data.source import KnownStats, Source
from pyda.data.training import describe_row
from pyda.errors import PydaError, listing, warn
from pyda.models.estimation import (
    class_divisors,
    estimate_pooled,
    estimate_separate,
    pooled_divisor,
    require_class_sizes,
)
from pyda.progress import progress

# From the data without a row, the prior of its classes and that row's name.
Refit: TypeAlias = Callable[[Source, Floats, str], DistanceRule]

_PURPOSE = "leave-one-out"
_MOST_STREAM_REFITS = 50


def _others(sample: Sample, row: int) -> tuple[np.ndarray, Floats | None]:
    rows = np.arange(len(sample))
    if sample.weights is None:
        return np.delete(rows, row), None
    return rows, sample.weights - (rows == row) * copies_left_out(sample.weights, row)


def without_row(sample: Sample, row: int) -> Sample:
    return sample.take(*_others(sample, row))


def _downdated(sample: Sample, row: int) -> Source:
    """The sample without a row that holds little of the scatter, with no pass over the others."""
    stats, own = sample.stats(per_class=False), sample.codes[row]
    copies = copies_left_out(sample.weights, row)
    counts, means = stats.counts.copy(), stats.means.copy()
    error = dense(sample.x[row : row + 1])[0] - means[own]
    counts[own] -= copies
    means[own] -= error * copies / counts[own]
    scatter = stats.scatter - np.outer(error, error) * copies * stats.counts[own] / counts[own]
    return KnownStats(
        design=sample.design,
        levels=sample.levels,
        classes=sample.classes,
        known=GroupStats(counts, means, scatter),
        load=lambda: without_row(sample, row),
    )


def refit_rows(
    result: Posteriors,
    sample: Sample,
    rests: dict[int, Callable[[Sample, int], Source]],
    prior: Floats,
    rule: Refit,
) -> Posteriors:
    """Overwrite some rows of `result` by real refits. `rests` says how to leave each one out."""
    for row in progress(rests, "Refitting"):
        rest, x, name = rests[row](sample, row), sample.x[row : row + 1], describe_row(sample, row)
        result.codes[row], result.probabilities[row] = _refit(
            rest, x, name, sample.classes, prior, rule
        )
    return result


def _refit(
    rest: Source, x: Matrix, name: str, classes: tuple[Any, ...], prior: Floats, rule: Refit
) -> tuple[int, Floats]:
    """The class and posterior of the one row `x`, which `rest` lacks."""
    kept, probabilities = np.array([*map(classes.index, rest.classes)]), np.zeros(len(classes))
    try:
        refit = classify(rule(rest, prior[kept], name), x)
    except PydaError as error:
        raise PydaError(f"cannot leave out {name}: {error}") from None
    probabilities[kept] = refit.probabilities[0]
    return kept[refit.codes[0]], probabilities


def _left_out(
    source: Source,
    closed_form: Callable[[Sample], tuple[Posteriors, np.ndarray]],
    prior: Floats,
    rule: Refit,
    every_row: Callable[[Sample, int], Source] | None = None,
) -> Callable[[Sample], Posteriors]:
    """The closed form, with refits of the rows that it does not trust, or else of `every_row`."""
    if source.is_streamed:
        if every_row:
            source.rows(f"{_PURPOSE}, when a collinear combination separates the classes,")
        return _left_out_of_stream(source, closed_form, prior, rule)
    sample = source.rows(_PURPOSE)
    result, untrusted = closed_form(sample)
    rests = dict.fromkeys(range(len(sample)), every_row) if every_row else {}
    rests |= dict.fromkeys(untrusted.tolist(), without_row)
    result = refit_rows(result, sample, rests, prior, rule)
    return lambda _: result


def _left_out_of_stream(
    source: Any,
    closed_form: Callable[[Sample], tuple[Posteriors, np.ndarray]],
    prior: Floats,
    rule: Refit,
) -> Callable[[Sample], Posteriors]:
    """One pass finds the rows that need a refit, and each of those takes another."""

    def untrusted(block: Any) -> list[tuple[int, int, int, Any, Matrix, str]]:
        return [
            (
                block.block.key,
                row,
                block.codes[row],
                copies_left_out(block.weights, row),
                block.x[[row]],
                block.row_name(row),
            )
            for row in closed_form(block)[1][: _MOST_STREAM_REFITS + 1].tolist()
        ]

    found = source.add_up(untrusted, _PURPOSE)
    if len(found) > _MOST_STREAM_REFITS:
        source.rows(f"{_PURPOSE} with over {_MOST_STREAM_REFITS} rows that each need a refit")
    refits = {}
    for key, row, own, copies, x, name in progress(found, "Refitting"):
        counts = source.stats(per_class=False).counts.copy()
        counts[own] -= copies
        rest = source.part(partial(_others_in_block, key=key, row=row), np.flatnonzero(counts > 0))
        refits[key, row] = _refit(rest, x, name, source.classes, prior, rule)

    def posteriors(block: Any) -> Posteriors:
        result = closed_form(block)[0]
        for (key, row), refit in refits.items():
            if key == block.block.key:
                result.codes[row], result.probabilities[row] = refit
        return result

    return posteriors


def _others_in_block(block: Any, key: int, row: int) -> tuple[np.ndarray, Floats | None]:
    return _others(block, row) if block.block.key == key else (np.arange(len(block)), None)


def lda_posteriors(
    source: Source,
    counts: Floats,
    means: Floats,
    whitening: Whitening,
    prior: Floats,
    method: str,
    tol: float,
) -> Callable[[Sample], Posteriors]:
    """The closed form holds only while the kept directions stay the same, or do not matter."""
    least_retained = max((tol / whitening.weakest) ** 2, 1 / WORST_TRUSTED_CONDITION)
    fixed = counts, means, whitening.matrix, pooled_divisor(counts, method), prior, least_retained
    flattened: dict[str, str] = {}

    def closed_form(rows: Sample) -> tuple[Posteriors, np.ndarray]:
        return lda_leave_one_out(rows.x, rows.codes, rows.weights, *fixed)

    def rule(rest: Source, prior: Floats, row: str) -> DistanceRule:
        refit = estimate_pooled(rest, method, np.nan, tol)
        if not refit.whitening.rank:
            raise PydaError("every variable is then constant within groups. More rows are needed.")
        for column in np.setdiff1d(refit.whitening.constant, whitening.constant):
            flattened[source.design.columns[column]] = row
        distances = SharedDistances.between(refit.means, refit.whitening.matrix)
        return DistanceRule(distances, Density(np.zeros(len(prior)), 0.5), prior)

    every_row: Callable[[Sample, int], Source] | None = None
    if source.is_wide or separating_columns(means, whitening, tol).size:
        every_row = without_row if source.is_wide else _downdated
    posteriors = _left_out(source, closed_form, prior, rule, every_row)
    if flattened:
        name, row = next(iter(flattened.items()))
        others = f" The same holds for {listing([*flattened][1:])}." * (len(flattened) > 1)
        warn(
            f"variable '{name}' is constant within groups once {row} is left out, so that row is "
            f"classified without it.{others}"
        )
    return posteriors


def qda_posteriors(
    source: Source,
    counts: Floats,
    distances: ClassDistances,
    ldet: Floats,
    prior: Floats,
    method: str,
) -> Callable[[Sample], Posteriors]:
    require_class_sizes(source, counts, spare=2, use="leaving a row out of 'qda'")
    fixed = counts, distances, ldet, class_divisors(counts, method), prior

    def closed_form(rows: Sample) -> tuple[Posteriors, np.ndarray]:
        return qda_leave_one_out(rows.x, rows.codes, rows.weights, *fixed)

    def rule(rest: Source, prior: Floats, row: str) -> DistanceRule:
        refit = estimate_separate(rest, method, np.nan)
        distances = ClassDistances(refit.stats.means, refit.whiteners)
        return DistanceRule(distances, Density(-refit.ldet / 2, 0.5), prior)

    return _left_out(source, closed_form, prior, rule)
