"""Choosing rda()'s parameters: by cross-validation, or by Ledoit and Wolf's formula."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pyda.core.accumulate import residuals
from pyda.core.matrix import Codes, Floats, Matrix
from pyda.core.shrinkage import Residuals, Scatter, Spread, fourth_moment, ledoit_wolf, unit_scales
from pyda.core.shrinkage_grid import Candidates, Grid, ScatterCandidates, WideCandidates
from pyda.data.folds import Folds, copies_of, make_folds, matrix_for
from pyda.data.source import Source
from pyda.limits import require_memory
from pyda.models.priors import NamedPrior, class_prior
from pyda.parallel import each_block
from pyda.progress import progress

# Columns whose standard deviations differ by more than this factor may be in different units.
_COMPARABLE_SPREADS = 10
_WORKING_COPIES = 6


def spread_of(source: Source, per_class: bool) -> Scatter | Residuals:
    """What the blends are made of."""
    if not source.is_wide:
        return Scatter.of(source.stats(per_class))
    sample = source.rows("a fit of wide data")
    with np.errstate(all="ignore"):
        parts = residuals(sample.x, sample.codes, len(sample.classes), sample.weights)
        spread = Residuals.of(*parts, np.sort(sample.codes))
    sample.require_range(spread.means, spread.squares)
    return spread


def analytic_delta(source: Source, spread: Scatter | Residuals, diagonal: bool) -> float:
    means, scales = spread.means, unit_scales(spread, diagonal)
    fourth = source.add_up(
        lambda rows: fourth_moment(rows.x, rows.codes, rows.weights, means, scales),
        'delta="ledoit-wolf"',
    )
    return ledoit_wolf(spread, scales, fourth)


def has_mixed_units(spread: Spread) -> bool:
    variances = np.where(spread.variances > 0, spread.variances, spread.between)
    return bool(variances.max() > _COMPARABLE_SPREADS**2 * variances[variances > 0].min())


class FoldRules:
    """The rules of some grids, learned from one fold's `training` data, out of all `classes`."""

    def __init__(
        self, training: Source, grids: Sequence[Grid], prior: NamedPrior, classes: Sequence[Any]
    ) -> None:
        spread = spread_of(training, per_class=bool(grids[0].own.any()))
        if isinstance(spread, Scatter):
            require_memory(
                spread.scatter.nbytes * sum(len(grid.lines()) + _WORKING_COPIES for grid in grids),
                f"the candidate covariances of {spread.means.shape[1]:,} columns",
                "Give alpha=0, or fewer candidates.",
            )
        priors = class_prior(prior, training.classes, spread.counts)
        self._candidates: list[Candidates] = [
            ScatterCandidates(grid, spread, priors)
            if isinstance(spread, Scatter)
            else WideCandidates(grid, spread, priors)
            for grid in grids
        ]
        self._design = training.design
        places = {label: place for place, label in enumerate(training.classes)}
        self._places = np.array([places.get(label, -1) for label in classes])

    def held_out(self, folds: Folds, fold: int) -> Floats:
        """`errors` on the rows of a fold."""
        rows, weights = folds.held_out(fold)
        x = matrix_for(self._design, folds.sample, rows)
        return self.errors(x, folds.sample.codes[rows], weights)

    def errors(self, x: Matrix, codes: Codes, weights: Floats | None) -> Floats:
        """(grids, K, own, kept): the weight of misclassified rows. Blocks and folds add."""
        grid, places = self._candidates[0].grid, self._places
        errors = np.empty((len(self._candidates), len(places), len(grid.own), len(grid.kept)))
        # A class that the training data lacks is always missed.
        errors[:] = np.bincount(codes, weights, len(places))[:, None, None]
        known = np.flatnonzero(places[codes] >= 0)
        if len(known) < len(codes):
            x, codes, weights = x[known], codes[known], None if weights is None else weights[known]
        for out, candidates in zip(errors, self._candidates, strict=True):
            out[places >= 0] = candidates.errors(x, places[codes], weights)
        return errors


def held_out_errors(
    source: Source, grids: Sequence[Grid], prior: NamedPrior, plan: Any, seed: Any, purpose: str
) -> Floats:
    """`FoldRules.errors`, summed over the folds."""
    if source.is_streamed:
        return _streamed_errors(source, grids, prior, plan, seed, purpose)
    sample = source.rows(purpose)
    if isinstance(plan, int):
        copies = len(sample) if sample.weights is None else copies_of(sample.weights)[0].sum()
        plan = min(plan, int(copies))
    folds, errors = make_folds(sample, plan, seed), {}
    ticks, lock = iter(progress(range(len(folds)), "Tuning")), threading.Lock()

    def score(share: slice) -> None:
        training = folds.training(share.start)
        with lock:
            next(ticks)
        rules = FoldRules(training, grids, prior, sample.classes)
        errors[share.start] = rules.held_out(folds, share.start)

    # Small decompositions gain nothing from BLAS's threads, so the folds get them.
    rows, columns = sample.x.shape
    each_block(score, len(folds), 1, len(folds) * rows * columns * min(rows, columns, 32) * 8)
    return np.sum([errors[fold] for fold in range(len(folds))], axis=0)


def _streamed_errors(
    source: Any, grids: Sequence[Grid], prior: NamedPrior, plan: Any, seed: Any, purpose: str
) -> Floats:
    """All the folds' rules are held at once, so that one pass scores them."""
    from pyda.data.streams.folds import stream_folds

    if isinstance(plan, int):
        plan = min(plan, int(source.copies(purpose)[1].sum()))
    folds = stream_folds(source, plan, seed, purpose)
    rules = [
        FoldRules(folds.training(fold), grids, prior, source.classes) for fold in range(len(folds))
    ]

    def score(block: Folds) -> Any:
        present: list[int] = np.flatnonzero(block.counts.sum(axis=1)).tolist()
        return np.sum([rules[fold].held_out(block, fold) for fold in present], axis=0)

    return folds.add_up(score)


def grids_to_try(grid: Grid, spread: Spread, may_change_target: bool) -> list[Grid]:
    """Shrinking towards the identity drowns columns in small units, so try the diagonal too."""
    if may_change_target and len(grid.kept) > 1 and has_mixed_units(spread):
        return [grid, replace(grid, diagonal=True)]
    return [grid]


def ranked(rates: Floats) -> list[tuple[int, ...]]:
    """The cells that have an error rate, from the least up. Ties go to the earliest."""
    order = rates.round(12).argsort(axis=None, kind="stable")[: np.isfinite(rates).sum()]
    return list(zip(*(axis.tolist() for axis in np.unravel_index(order, rates.shape)), strict=True))
