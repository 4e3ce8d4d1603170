"""Regularised discriminant analysis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from pyda.core.densities import Density
from pyda.core.distances import BlockMap, ClassDistances, SharedDistances
from pyda.core.matrix import Floats
from pyda.core.rules import (
    FARTHEST_LINEAR,
    DistanceRule,
    LinearRule,
    Posteriors,
    classify,
    log_prior,
)
from pyda.core.shrinkage import Spread
from pyda.core.shrinkage_grid import Grid
from pyda.core.shrinkage_wide import LowRank, LowRankDistances
from pyda.data.folds import fold_plan, whole_number
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, checks_keywords, counted, listing
from pyda.models import rda_tuning as tuning
from pyda.models.call import Call
from pyda.models.estimation import checked_method
from pyda.models.fit import Classifier, GaussianFit
from pyda.models.labelled import labelled, read_only, series
from pyda.models.leave_one_out import refit_rows, without_row
from pyda.models.prediction import Prediction
from pyda.models.priors import NamedPrior, class_prior, named_prior
from pyda.models.rda_covariances import Singular, invert, remedy
from pyda.models.rda_options import Regularisation, regularisation
from pyda.rbase.display import Section


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RDA(GaussianFit):
    """A regularised fit, at `alpha` and `delta` or else at `gamma` and `lambda_`.

    The covariances are held as `whiteners` (K, p, p), or for wide data as `low_rank`, with their
    `log_determinants` (K); where the classes share one, there is just one. A tuned fit has the
    `cv_errors` at its `candidates` for alpha (or lambda) and for delta (or gamma).
    """

    alpha: float | None = None
    delta: float | None = None
    gamma: float | None = None
    lambda_: float | None = None
    target: str
    log_determinants: Floats
    whiteners: Floats | None = None
    low_rank: LowRank | None = None
    candidates: tuple[Floats, Floats] | None = None
    cv_errors: Floats | None = None

    @labelled
    def regularization(self) -> pd.Series:
        """The two parameters, by name."""
        if self.gamma is None:
            return series(np.array([self.alpha, self.delta]), ["alpha", "delta"])
        return series(np.array([self.gamma, self.lambda_]), ["gamma", "lambda"])

    @labelled
    def error_surface(self) -> pd.DataFrame | None:
        """Cross-validated error rates, with NaN where singular. None if nothing was tuned."""
        if self.candidates is None or self.cv_errors is None:
            return None
        names = ("alpha", "delta") if self.gamma is None else ("lambda", "gamma")
        rows, columns = (pd.Index(v, name=n) for v, n in zip(self.candidates, names, strict=True))
        return pd.DataFrame(self.cv_errors, rows, columns).sort_index().sort_index(axis=1)

    @property
    def cv_error(self) -> float | None:
        """The surface at the chosen parameters. It flatters: see `cross_validate`."""
        if self.error_surface is None:
            return None
        at = (self.alpha, self.delta) if self.gamma is None else (self.lambda_, self.gamma)
        return float(self.error_surface.loc[at])

    @property
    def is_linear(self) -> bool:
        """Whether the classes share one covariance."""
        return len(self.log_determinants) == 1

    @property
    def ldet(self) -> Floats:
        """The log determinant of each class's covariance."""
        return np.broadcast_to(self.log_determinants, len(self.classes))

    @property
    def covariances(self) -> Floats:
        """(K, p, p): each class's regularised covariance."""
        if self.whiteners is None or self.whiteners.shape[1] != self.whiteners.shape[2]:
            raise PydaError(
                "this fit holds no covariance matrices, as its data is wide or singular. "
                "Its predictions do not need them."
            )
        roots = np.linalg.inv(self.whiteners)
        matrices = roots.swapaxes(1, 2) @ roots
        return read_only(np.broadcast_to(matrices, (len(self.classes), *matrices.shape[1:])))

    @cached_property
    def _distances(self) -> BlockMap:
        if self.low_rank is not None:
            return LowRankDistances(self.class_means, self.low_rank)
        assert self.whiteners is not None
        if self.is_linear:
            return SharedDistances.between(self.class_means, self.whiteners[0])
        return ClassDistances(self.class_means, self.whiteners)

    def class_distances(self) -> BlockMap:
        """The map from rows of a design matrix to their squared distance from each class."""
        return self._distances

    def linear_rule(self, prior: Floats, center: Floats) -> tuple[Floats, Floats]:
        """If `is_linear`, log posteriors are (x - `center`) @ slopes + offsets: these two."""
        gaps = self.class_means - center
        if self.low_rank is not None:
            slopes = self.low_rank.solve(gaps)
        else:
            assert self.whiteners is not None
            slopes = gaps @ self.whiteners[0] @ self.whiteners[0].T
        return slopes.T, log_prior(prior) - np.einsum("kj,kj->k", gaps, slopes) / 2

    def classifier(self, prior: Any = None) -> Classifier:
        priors = self.prior_for(prior)
        if self.is_linear:
            center = self.class_prior @ self.class_means
            slopes, offsets = self.linear_rule(priors, center)
            if np.vecdot(self.class_means - center, slopes.T).max() <= FARTHEST_LINEAR:
                return partial(classify, LinearRule(slopes, center, offsets))
        return partial(classify, self._distance_rule(priors))

    def _distance_rule(self, prior: Floats) -> DistanceRule:
        return DistanceRule(self._distances, Density(-self.ldet / 2, 0.5), prior)

    def coef(self) -> Any:
        raise PydaError("an RDA fit has no discriminants. See its log_odds(), or use lda().")

    def leave_one_out(self) -> Prediction:
        """What `CV=True` gives: a refit for each row, which tunes again."""
        sample = self.training_source("leave-one-out").rows("leave-one-out for rda()")

        def rule(rest: Source, prior: Floats, row: str) -> DistanceRule:
            return cast(RDA, self.refit(rest))._distance_rule(prior)

        rows = len(sample)
        result = Posteriors(np.empty(rows, np.int32), np.empty((rows, len(self.classes))))
        rests: dict[int, Any] = dict.fromkeys(range(rows), without_row)
        return self.prediction(refit_rows(result, sample, rests, self.class_prior, rule), sample)

    def _sections(self) -> Iterator[Section]:
        yield Section("Call:", self.call)
        towards = " (towards the diagonal)" * (self.target == "diagonal")
        yield Section(f"Regularization parameters{towards}: ", self.regularization)
        yield Section("Prior probabilities of groups: ", self.prior)
        lines = [f"       apparent: {_percent(self.apparent_error())}"]
        if self.cv_error is not None:
            lines.append(f"cross-validated: {_percent(self.cv_error)}")
        yield Section("Misclassification rate: ", "\n".join(lines))

    def apparent_error(self) -> float | None:
        """On the training rows, if they are at hand, with classes weighed by the prior."""
        sample = self.source
        if not isinstance(sample, Sample) or sample.has_changed():
            return None
        wrong = self._default_classifier(sample.x).codes != sample.codes
        errors = np.bincount(
            sample.codes, wrong * (1 if sample.weights is None else sample.weights)
        )
        return float(self.class_prior @ (errors / self.class_counts))


def _percent(rate: float | None) -> str:
    return "-- %" if rate is None else f"{round(100 * rate, 3):g} %"


def _require_spread(spread: Spread) -> None:
    counts = spread.counts
    if counts.sum() <= len(counts) and spread.squares.any():
        raise PydaError(
            f"{counted(counts.sum(), 'row')} in {len(counts)} groups leave nothing to estimate "
            "the spread within groups from. Weights count as rows: scale them up."
        )
    if not (spread.variances.any() or spread.between.any()):
        raise PydaError("every variable is constant, so none can tell the groups apart.")


def fit_rda(
    source: Source, prior: NamedPrior, options: Regularisation, folds: Any = 10, seed: Any = None
) -> RDA:
    """Every front end ends here. `folds` is a `fold_plan`."""
    first, second, diagonal = options.first, options.second, options.target == "diagonal"
    own = 1 - first if options.klar else first
    spread = tuning.spread_of(source, per_class=bool(own.any()))
    _require_spread(spread)
    priors = class_prior(prior, source.classes, spread.counts)
    if second is None:
        second = np.array([tuning.analytic_delta(source, spread, diagonal)])
    grid = Grid(own, 1 - second if options.klar else second, options.klar, diagonal)
    grids = tuning.grids_to_try(grid, spread, options.target is None)
    rates = np.zeros((1, 1, 1))
    if options.tuned:
        purpose = f"choosing {listing(options.tuned)} by cross-validation"
        errors = tuning.held_out_errors(source, grids, prior, folds, seed, purpose)
        rates = np.einsum("k,gkij->gij", priors / spread.counts, errors)
    for which, row, column in tuning.ranked(rates):
        try:
            inverse = invert(source, spread, grids[which].blend(row, column))
        except Singular:
            if not options.tuned:
                raise
            # A class that borrowed the pooled covariance in every fold has its own here.
            rates[which, row, column] = np.nan
            continue
        names = ("lambda_", "gamma") if options.klar else ("alpha", "delta")
        chosen: dict[str, Any] = {names[0]: first[row].item(), names[1]: second[column].item()}
        if options.tuned:
            chosen |= {"candidates": (first, second), "cv_errors": rates[which]}
        return RDA(
            **RDA.fields_of(source),
            **chosen,
            trainer=partial(fit_rda, prior=prior, options=options, folds=folds, seed=seed),
            class_counts=spread.counts,
            class_prior=priors,
            class_means=spread.means,
            target="diagonal" if grids[which].diagonal else "identity",
            log_determinants=inverse.ldet,
            whiteners=inverse.whiteners,
            low_rank=inverse.low_rank,
        )
    raise Singular(
        f"rank deficiency: a covariance is singular at every {listing(options.tuned)} that was "
        f"tried, in some fold. {remedy(options.klar)}"
    )


@checks_keywords
def rda(
    x: Any = None,
    grouping: Any = None,
    prior: Any = None,
    *,
    alpha: Any = None,
    delta: Any = None,
    gamma: Any = None,
    lambda_: Any = None,
    target: str | None = None,
    folds: Any = 10,
    seed: int | None = None,
    CV: bool = False,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> Any:
    """Regularised discriminant analysis: `rda(formula, data)` or `rda(x, grouping)`.

    A class's covariance is alpha S_k + (1 - alpha)(delta S + (1 - delta) T), from its own S_k,
    the pooled S and a target T. The arguments not listed here are those of `lda`.

    Parameters
    ----------
    alpha, delta
        From 0 to 1. One that is left out, or given as a list, is chosen by cross-validation,
        and ties go to the simpler model. delta="ledoit-wolf" chooses it by formula.
    gamma, lambda_
        klaR's family instead: (1 - gamma) A + gamma T, with A = (1 - lambda_) S_k + lambda_ S
        and T the target of A.
    target
        "identity" for the mean variance times I, or "diagonal", which no units affect. By default
        the identity; but if delta or gamma is tuned and the columns' standard deviations differ
        more than tenfold, the diagonal is tried too, and taken if it errs less.
    folds, seed
        The number of stratified folds, or a fold id for each row; and the seed that deals them.
        R's random stream is not used.
    CV
        Return leave-one-out classes and posteriors instead of the fit, by one refit a row.

    Returns
    -------
    RDA, or a Prediction if `CV`.

    Examples
    --------
    >>> import pyda
    >>> iris = pyda.datasets.load("iris")
    >>> pyda.rda("Species ~ .", data=iris, alpha=0.5, delta=0.9).ldet.round(2)
    array([-10.45,  -9.85,  -9.03])
    """
    origin = Call.capture(rda, locals())
    options = regularisation(alpha, delta, gamma, lambda_, target)
    checked_method("moment", None, CV)
    if seed is not None:
        whole_number("seed", seed, 0)
    source = training_data(
        x, grouping, formula=formula, data=data, subset=subset, na_action=na_action, weights=weights
    )
    plan = fold_plan(source, folds) if isinstance(source, Sample) else folds
    fit = fit_rda(source, named_prior(prior, source.levels, source.classes), options, plan, seed)
    return fit.leave_one_out() if CV else fit.called_as(origin)
