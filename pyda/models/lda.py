"""Linear discriminant analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyda.core import densities
from pyda.core.discriminants import (
    collinear_columns,
    discriminants,
    prior_center,
    separating_columns,
)
from pyda.core.distances import Affine, BlockMap, SharedDistances, apply
from pyda.core.matrix import Floats, Matrix
from pyda.core.rules import DistanceRule, Posteriors, classify, nearest_rule
from pyda.core.stats import GroupStats
from pyda.core.whitening import Whitening
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, checks_keywords, counted, listing, match_arg, warn
from pyda.models.call import Call
from pyda.models.estimation import (
    Pooled,
    checked_method,
    checked_tol,
    estimate_pooled,
    outlier_hint,
    require_closed_form,
)
from pyda.models.fit import Classifier, GaussianFit
from pyda.models.labelled import frame, labelled, read_only, series
from pyda.models.leave_one_out import lda_posteriors
from pyda.models.mass_rules import RULES, checked_against_exact, require_proper
from pyda.models.prediction import Prediction, discriminant_names
from pyda.models.priors import NamedPrior, class_prior, named_prior
from pyda.models.unlabelled import fit_with_unlabelled, require_supervised
from pyda.rbase.display import Section
from pyda.rbase.printing import print_matrix


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LDA(GaussianFit):
    """A linear discriminant fit, with MASS's `prior`, `counts`, `means`, `scaling` and `svd`.

    `whitening` whitens the pooled covariance; a fit converted from R has none. `stats` are the
    statistics behind it; wide data has none.
    """

    coefficients: Floats
    singular_values: Floats
    method: str = "moment"
    nu: float = 5
    tol: float = 1e-4
    whitening: Whitening | None = None
    stats: GroupStats | None = None
    unlabelled: int = 0

    @labelled
    def scaling(self) -> pd.DataFrame:
        """The discriminants' coefficients, scaled to unit variance within groups."""
        return frame(self.coefficients, self.design.columns, discriminant_names(len(self.svd)))

    @property
    def svd(self) -> Floats:
        """Each discriminant's ratio of the standard deviations between and within groups."""
        return read_only(self.singular_values)

    def coef(self) -> pd.DataFrame:
        return self.scaling

    def classifier(
        self, prior: Any = None, dimen: int | None = None, method: str = "plug-in"
    ) -> Classifier:
        method, priors = match_arg("method", method, RULES), self.prior_for(prior)
        if dimen is not None and not (isinstance(dimen, Real) and dimen >= 1 and dimen % 1 == 0):
            raise PydaError(f"'dimen' must be a whole number from 1 up, not {dimen!r}.")
        scaling = self.coefficients[:, : dimen and int(dimen)]
        center = prior_center(self.class_means, priors)
        scores, centroids = Affine(scaling, center), (self.class_means - center) @ scaling
        if method == "plug-in":
            density = densities.Density(np.zeros(len(priors)), 0.5)
            return partial(classify, nearest_rule(centroids, density, priors), via=scores)
        if method.endswith("-exact"):
            density, exact = self._exact_rule(method, scaling, priors)
            require_proper(density, method, self)
            return _with_scores(exact, scores)
        if method == "debiased":
            density = densities.lda_debiased_mass(self.class_counts, scaling.shape[1])
            rule = nearest_rule(centroids, require_proper(density, method, self), priors)
            mass: Classifier = partial(classify, rule, via=scores)
        else:
            mass = _with_scores(self._mass_predictive(center, priors), scores)
        if self.whitening is None:
            return mass
        density, exact = self._exact_rule(method, scaling, priors)
        return checked_against_exact(mass, exact, method) if density.is_proper else mass

    @cached_property
    def default_rule(self) -> BlockMap:
        center = prior_center(self.class_means, self.class_prior)
        centroids = (self.class_means - center) @ self.coefficients
        density = densities.Density(np.zeros(len(centroids)), 0.5)
        return nearest_rule(centroids, density, self.class_prior, self.coefficients, center)

    def _mass_predictive(self, center: Floats, prior: Floats) -> Classifier:
        """MASS stretches the rows' scores but not the centroids, and ignores `dimen`."""
        counts, scaling = self.class_counts, self.coefficients
        stretched = Affine(scaling * np.sqrt(counts.sum() / (counts.sum() - len(counts))), center)
        distances = SharedDistances(stretched, (self.class_means - center) @ scaling)
        density = densities.lda_predictive_mass(counts, len(scaling))
        return partial(classify, DistanceRule(distances, density, prior))

    def _exact_rule(
        self, method: str, scaling: Floats, prior: Floats
    ) -> tuple[densities.Density, Classifier]:
        """On all the variables, or on the leading discriminants when `dimen` leaves some out."""
        if scaling.shape == self.coefficients.shape:
            scaling = self.full_whitening(f'method="{method}"').matrix
        counts, columns = self.class_counts, scaling.shape[1]
        if method.startswith("predictive"):
            density = densities.lda_predictive_exact(counts, columns)
        else:
            density = densities.lda_debiased_exact(counts, columns)
        density = density.for_mle(counts.sum(), len(counts)) if self.method == "mle" else density
        origin = self.class_means[0]
        rule = nearest_rule((self.class_means - origin) @ scaling, density, prior, scaling, origin)
        return density, partial(classify, rule)

    def full_whitening(self, purpose: str) -> Whitening:
        if self.whitening is None:
            raise PydaError(
                f"{purpose} needs the pooled covariance, which a MASS fit does not hold. "
                "Fit again from the data with pyda.lda()."
            )
        return self.whitening

    def leave_one_out(self) -> Prediction:
        """What `CV=True` gives."""
        require_closed_form(self.method)
        require_supervised(self.unlabelled)
        self.require_unselected()
        source = self.training_source("leave-one-out")
        whitening = self.full_whitening("leave-one-out")
        posteriors = lda_posteriors(
            source,
            self.class_counts,
            self.class_means,
            whitening,
            self.class_prior,
            self.method,
            self.tol,
        )
        return self.training_prediction(source, posteriors, "leave-one-out")

    def _sections(self) -> Iterator[Section]:
        yield from super()._sections()
        names = discriminant_names(len(self.svd))
        rows = self.design.columns if self.design.named else None
        text = print_matrix(self.coefficients, rows, names)
        yield Section("Coefficients of linear discriminants:", self.scaling, text)
        if len(names) > 1:
            shares = np.round(self.svd**2 / (self.svd**2).sum(), 4)
            yield Section("Proportion of trace:", series(shares, names))


def _with_scores(classifier: Classifier, scores: Affine) -> Classifier:
    def classify_and_score(x: Matrix) -> Posteriors:
        result, values = classifier(x), apply(scores, x)
        values[result.codes < 0] = np.nan
        return replace(result, scores=values)

    return classify_and_score


def _check_rank(source: Source, pooled: Pooled, tol: float) -> None:
    """Refuse constant columns, and warn of collinear ones."""
    whitening = pooled.whitening
    if whitening.rank == len(whitening.sd):
        return
    names = np.array(source.design.columns, object)
    if constant := names[whitening.constant].tolist():
        subject = "variable {} appears" if len(constant) == 1 else "variables {} appear"
        problem = f"{subject.format(listing(constant))} to be constant within groups"
        if not source.is_part or len(constant) == len(names):
            raise PydaError(
                f"{problem}. Drop {'it' if len(constant) == 1 else 'them'}, or use rda()."
            )
        warn(f"{problem} in part of the data, and is left out of that part's fit.")
    varying, freedom = len(names) - len(constant), pooled.counts.sum() - len(pooled.counts)
    if whitening.rank == varying:
        return
    if not whitening.rank:
        raise PydaError(f"rank = 0: variables are numerically constant at tol={tol}. Lower 'tol'.")
    if varying > freedom:
        warn(
            f"variables are collinear: {counted(pooled.counts.sum(), 'row')} span only "
            f"{counted(whitening.rank, 'direction')} of the {varying:,} columns within groups, "
            "and the fit ignores the others. rda() uses them all."
        )
        return
    collinear = collinear_columns(whitening).tolist()
    warn(
        f"variables are collinear: within groups, a combination of {listing(names[collinear])} is "
        f"constant, so the fit uses {whitening.rank} of {varying} directions. Drop one of them, or "
        f"use rda().{outlier_hint(source, collinear)}"
    )
    if (separating := separating_columns(pooled.means, whitening, tol)).size:
        warn(
            f"the dropped combination of {listing(names[separating])} separates the classes "
            "perfectly, or some of them, and the fit ignores it. rda() uses it."
        )


def _discriminants(
    source: Source, pooled: Pooled, prior: Floats, tol: float
) -> tuple[Floats, Floats]:
    coefficients, spreads = discriminants(pooled.means, prior, pooled.whitening, tol)
    if len(spreads):
        return coefficients, spreads
    if np.count_nonzero(prior) < 2:
        raise PydaError("invalid 'prior': it must be positive for at least two groups.")
    raise PydaError(
        f"group means are numerically identical: {listing(source.classes)} do not differ in "
        "any direction that was kept. Use other variables, or qda() if their spreads differ."
    )


def fit_lda(
    source: Source, prior: NamedPrior, tol: float, method: str, nu: float, for_cv: bool = False
) -> LDA:
    """Every front end ends here. Leave-one-out needs no discriminants, so `for_cv` finds none."""
    pooled = estimate_pooled(source, method, nu, tol)
    _check_rank(source, pooled, tol)
    priors = class_prior(prior, source.classes, pooled.counts)
    if for_cv:
        coefficients, spreads = pooled.whitening.matrix[:, :0], priors[:0]
    else:
        coefficients, spreads = _discriminants(source, pooled, priors, tol)
    between_divisor = len(priors) - (0 if method == "mle" else 1)
    return LDA(
        **LDA.fields_of(source),
        trainer=partial(fit_lda, prior=prior, tol=tol, method=method, nu=nu),
        class_counts=pooled.counts,
        class_prior=priors,
        class_means=pooled.means,
        coefficients=coefficients,
        singular_values=spreads * np.sqrt(pooled.counts.sum() / between_divisor),
        method=method,
        nu=nu,
        tol=tol,
        whitening=pooled.whitening,
        stats=pooled.stats,
    )


@checks_keywords
def lda(
    x: Any = None,
    grouping: Any = None,
    prior: Any = None,
    tol: float = 1e-4,
    method: str = "moment",
    CV: bool = False,
    nu: float = 5,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    unlabelled: Any = None,
) -> Any:
    """Linear discriminant analysis, as MASS::lda: `lda(formula, data)` or `lda(x, grouping)`.

    Parameters
    ----------
    formula, data
        An R formula such as "Species ~ .", and the frame that holds its columns.
    x, grouping
        The predictors, and the class of each row (or the name of that column of `x`).
    prior
        Class probabilities: in level order, by name in a dict or Series, or "equal".
        By default the proportions in the data.
    tol
        Combinations of the standardised variables with less spread than this are dropped.
    method
        "moment" or "mle" for the usual estimates; "t" (with `nu` degrees of freedom), "mve" or
        "mcd" for robust ones.
    CV
        Return leave-one-out classes and posteriors instead of the fit.
    subset
        The rows to use, as 0-based positions or a mask.
    na_action
        "omit" or "fail". By default a formula drops incomplete rows with a warning, and x and
        grouping refuse them.
    weights
        How often each row counts, or the name of a column that says so.
    unlabelled
        More rows, read as `newdata` is, whose classes are unknown. EM then finds the maximum
        likelihood fit of all the rows.

    Returns
    -------
    LDA, or a Prediction if `CV`.

    Examples
    --------
    >>> import pyda
    >>> iris = pyda.datasets.load("iris")
    >>> pyda.lda("Species ~ .", data=iris).svd.round(3)
    array([48.643,  4.58 ])
    """
    arguments = locals().copy()
    method, tol = checked_method(method, nu, CV), checked_tol(tol)
    source = training_data(
        x, grouping, formula=formula, data=data, subset=subset, na_action=na_action, weights=weights
    )
    prior = named_prior(prior, source.levels, source.classes)
    train = partial(fit_lda, prior=prior, tol=tol, nu=nu, for_cv=CV and unlabelled is None)
    fit = fit_with_unlabelled(train, source, unlabelled, method, na_action, tol)
    return fit.leave_one_out() if CV else fit.called_as(Call.capture(lda, arguments))
