"""`unlabelled=` of lda() and qda(): maximum likelihood by EM, as mclust::MclustSSC finds it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyda.core.densities import Density
from pyda.core.distances import BlockMap, ClassDistances, SharedDistances
from pyda.core.matrix import Floats, dense
from pyda.core.mixture import expected_stats, labelled_likelihood
from pyda.core.rules import DistanceRule
from pyda.core.stats import GroupStats
from pyda.core.whitening import whiten_pooled
from pyda.data.frames import Frame
from pyda.data.row_options import omits_missing
from pyda.data.source import KnownStats, Source, is_stream, needs_rows
from pyda.data.training import row_name
from pyda.errors import PydaError, counted, listing, warn
from pyda.models.estimation import estimate_separate
from pyda.progress import progress

# EM stops at this gain in log-likelihood, as mclust's does.
_LEAST_GAIN = 1e-5
_MOST_STEPS = 20_000


def require_supervised(unlabelled: int) -> None:
    if unlabelled:
        raise PydaError(
            "cannot use leave-one-out CV with 'unlabelled', as its closed form ignores those "
            'rows. Use cross_validate(fit, folds="loo"), which refits with them.'
        )


def _usable_rows(source: Source, unlabelled: Any, na_action: str | None) -> Frame:
    """A private copy of the complete rows."""
    if is_stream(unlabelled):
        raise needs_rows("'unlabelled'")
    design = source.design
    try:
        frame = design.new_frame(unlabelled)
        x = dense(design.matrix(frame))
    except PydaError as error:
        raise PydaError(str(error).replace("newdata", "'unlabelled'")) from None
    missing = np.isnan(x)
    incomplete = np.asarray(missing.any(axis=1))
    infinite = np.isinf(x) & ~incomplete[:, None]
    omit = omits_missing(na_action, default=design.formula is not None)
    if (refused := infinite if omit else infinite | missing).any():
        row, column = np.argwhere(refused)[0].tolist()
        where = row_name(frame.index, row)
        raise PydaError(
            f"infinite, NA or NaN values in 'unlabelled': '{design.columns[column]}' is "
            + (
                f'missing in {where}. Fill it in, or pass na_action="omit".'
                if missing[row, column]
                else f"infinite in {where}. Correct the value, or leave the row out."
            )
        )
    columns = listing(design.columns[column] for column in np.flatnonzero(missing.any(axis=0)))
    if incomplete.all():
        remedy = f"Fill in {columns}" if columns else "Give some"
        raise PydaError(f"'unlabelled' has no complete rows. {remedy}, or leave 'unlabelled' out.")
    if incomplete.any() and na_action is None:
        warn(
            f"{counted(incomplete.sum(), 'unlabelled row')} of {len(x):,} dropped for missing "
            f'values in {columns}. Pass na_action="omit" to drop them without this warning.'
        )
    return frame.take(np.flatnonzero(~incomplete))


def _holding(source: Source, stats: GroupStats) -> KnownStats:
    return KnownStats(
        design=source.design,
        levels=source.levels,
        classes=source.classes,
        is_part=source.is_part,
        known=stats,
    )


@dataclass(frozen=True, eq=False)
class EMTrainer:
    """Learns from labelled rows and `rows` together. `tol` is lda's; qda has None."""

    train: Callable[..., Any]
    rows: Frame
    tol: float | None

    def __call__(self, source: Source) -> Any:
        fit = self.train(_holding(source, self._maximise(source)), method="mle")
        return replace(fit, source=source, trainer=self, unlabelled=len(self.rows))

    def _rule(
        self, source: Source, stats: GroupStats, before: GroupStats
    ) -> tuple[BlockMap, Floats, float]:
        """The map to log(prior x density), its whiteners, and a gain that the map leaves out.

        A shared determinant changes no posterior. Its gain is measured from the step `before`,
        which holds for collinear columns too, and keeps its digits beside a far class.
        """
        distances: BlockMap
        if self.tol is None:
            estimate = estimate_separate(_holding(source, stats), "mle", np.nan)
            whiteners, ldet, gain = estimate.whiteners, estimate.ldet, 0.0
            distances = ClassDistances(stats.means, whiteners)
        else:
            whitener = whiten_pooled(stats, self.tol).divided_by(stats.total).matrix
            shrinkage = np.linalg.slogdet(whitener.T @ before.within @ whitener / stats.total)[1]
            ldet, gain = np.zeros(1), stats.total / 2 * shrinkage
            whiteners, distances = whitener[None], SharedDistances.between(stats.means, whitener)
        return DistanceRule(distances, Density(-ldet / 2, 0.5), stats.counts), whiteners, gain

    def _maximise(self, source: Source) -> GroupStats:
        design, classes, per_class = source.design, len(source.classes), self.tol is None
        x = dense(design.matrix(self.rows))
        known = source.stats(per_class)
        if (total := known.total + len(x)) < x.shape[1] + classes:
            raise PydaError(
                f"{counted(total, 'row')}, labelled or not, are too few for the likelihood of "
                f"{x.shape[1]:,} columns to have a maximum. Use fewer columns, or rda()."
            )
        with np.errstate(all="ignore"):
            stats = known + expected_stats(x, None, classes, per_class)[0]
        before, last = stats, -np.inf
        if (overflowed := np.flatnonzero(~np.isfinite(stats.within.diagonal()))).size:
            raise PydaError(
                f"the 'unlabelled' values of {listing(design.columns[j] for j in overflowed)} are "
                "too large to be squared. Correct them, or change their units."
            )
        for _ in progress(range(_MOST_STEPS), "EM"):
            rule, whiteners, gain = self._rule(source, stats, before)
            expected, likelihood = expected_stats(x, rule, classes, per_class)
            likelihood += labelled_likelihood(known, rule, whiteners)
            if not gain + likelihood - last >= _LEAST_GAIN:
                break
            before, stats, last = stats, known + expected, likelihood
        else:
            warn(
                f"EM did not converge in {_MOST_STEPS:,} steps: the unlabelled rows hardly "
                "separate into classes. Label more rows, or leave 'unlabelled' out."
            )
        # On a binary grid the expected counts add up to N exactly.
        grain = np.spacing(total)
        counts = np.round(stats.counts / grain) * grain
        counts[counts.argmax()] += total - counts.sum()
        return replace(stats, counts=counts)


def fit_with_unlabelled(
    train: Callable[..., Any],
    source: Source,
    unlabelled: Any,
    method: str,
    na_action: str | None,
    tol: float | None = None,
) -> Any:
    """`train(source, method=)` is the supervised fit. `tol` is lda's; qda has none."""
    if unlabelled is None:
        return train(source, method=method)
    if method not in ("moment", "mle"):
        raise PydaError(
            f"cannot use 'unlabelled' with method '{method}': EM finds the Gaussian maximum "
            "likelihood. Leave one of them out."
        )
    return EMTrainer(train, _usable_rows(source, unlabelled, na_action), tol)(source)
