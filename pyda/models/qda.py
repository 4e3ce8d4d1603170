"""Quadratic discriminant analysis."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pyda.core import densities
from pyda.core.distances import ClassDistances
from pyda.core.matrix import Floats
from pyda.core.rules import DistanceRule, classify
from pyda.core.stats import GroupStats
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, checks_keywords, match_arg
from pyda.models.call import Call
from pyda.models.decisions import decide
from pyda.models.estimation import (
    checked_method,
    checked_tol,
    estimate_separate,
    require_closed_form,
)
from pyda.models.fit import Classifier, GaussianFit
from pyda.models.labelled import read_only
from pyda.models.leave_one_out import qda_posteriors
from pyda.models.mass_rules import RULES, checked_against_exact, require_proper
from pyda.models.prediction import Prediction
from pyda.models.priors import NamedPrior, class_prior, named_prior
from pyda.models.unlabelled import fit_with_unlabelled, require_supervised

_DENSITIES = {
    "plug-in": densities.qda_plug_in,
    "predictive": densities.qda_predictive_mass,
    "debiased": densities.qda_debiased_mass,
    "predictive-exact": densities.qda_predictive_exact,
    "debiased-exact": densities.qda_debiased_exact,
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QDA(GaussianFit):
    """A quadratic discriminant fit, with MASS's `prior`, `counts`, `means`, `scaling` and `ldet`.

    `whiteners` (K, p, p) whiten the class covariances. `stats` are the statistics behind them; a
    fit converted from R has none.
    """

    whiteners: Floats
    log_determinants: Floats
    method: str = "moment"
    nu: float = 5
    stats: GroupStats | None = None
    unlabelled: int = 0

    @property
    def scaling(self) -> Floats:
        """(p, p, K): for each class, the triangular matrix that makes its covariance spherical."""
        return read_only(self.whiteners.transpose(1, 2, 0))

    @property
    def ldet(self) -> Floats:
        """The log determinant of each class's covariance."""
        return read_only(self.log_determinants)

    @cached_property
    def _distances(self) -> ClassDistances:
        return ClassDistances(self.class_means, self.whiteners)

    def classifier(self, prior: Any = None, method: str = "plug-in") -> Classifier:
        method, priors = match_arg("method", method, RULES), self.prior_for(prior)

        def using(density: densities.Density) -> Classifier:
            return partial(classify, DistanceRule(self._distances, density, priors))

        rule = using(require_proper(self._density(method), method, self))
        if method in ("predictive", "debiased"):
            exact = self._density(f"{method}-exact")
            return checked_against_exact(rule, using(exact), method) if exact.is_proper else rule
        return rule

    def _density(self, method: str) -> densities.Density:
        counts, columns = self.class_counts, self.class_means.shape[1]
        density = _DENSITIES[method](counts, columns, self.log_determinants)
        if method.endswith("-exact") and self.method == "mle":
            return density.for_mle(counts, 1, columns)
        return density

    def predict(  # type: ignore[override]
        self, newdata: Any = None, prior: Any = None, method: str = "plug-in", **decision: Any
    ) -> Prediction:
        """Classify `newdata`, or the training rows. See `pyda.predict`."""
        if prior is None and method == "plug-in":
            return super().predict(newdata, **decision)
        if match_arg("method", method, (*RULES, "looCV")) != "looCV":
            return super().predict(newdata, prior=prior, method=method, **decision)
        if newdata is not None:
            raise PydaError("cannot have leave-one-out CV with 'newdata'. Leave 'newdata' out.")
        return checks_keywords(self.leave_one_out)(prior, **decision)

    def leave_one_out(
        self, prior: Any = None, *, cost: Any = None, threshold: float | None = None
    ) -> Prediction:
        """What `CV=True` gives."""
        require_closed_form(self.method)
        require_supervised(self.unlabelled)
        self.require_unselected()
        source = self.training_source("leave-one-out")
        posteriors = qda_posteriors(
            source,
            self.class_counts,
            self._distances,
            self.ldet,
            self.prior_for(prior),
            self.method,
        )
        labels = self.lev, self.classes
        return self.training_prediction(
            source, lambda rows: decide(posteriors(rows), *labels, cost, threshold), "leave-one-out"
        )


def fit_qda(source: Source, prior: NamedPrior, method: str, nu: float) -> QDA:
    """Every front end ends here."""
    estimate = estimate_separate(source, method, nu)
    return QDA(
        **QDA.fields_of(source),
        trainer=partial(fit_qda, prior=prior, method=method, nu=nu),
        class_counts=estimate.stats.counts,
        class_prior=class_prior(prior, source.classes, estimate.stats.counts),
        class_means=estimate.stats.means,
        whiteners=estimate.whiteners,
        log_determinants=estimate.ldet,
        method=method,
        nu=nu,
        stats=estimate.stats,
    )


@checks_keywords
def qda(
    x: Any = None,
    grouping: Any = None,
    prior: Any = None,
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
    tol: float = 1e-4,
) -> Any:
    """Quadratic discriminant analysis, as MASS::qda: `qda(formula, data)` or `qda(x, grouping)`.

    The arguments are those of `lda`. As in MASS, `tol` has no effect: a class is rank deficient
    when less than 1e-7 of a column's spread is its own.

    Returns
    -------
    QDA, or a Prediction if `CV`.

    Examples
    --------
    >>> import pyda
    >>> iris = pyda.datasets.load("iris")
    >>> pyda.qda("Species ~ .", data=iris).ldet.round(3)
    array([-13.067, -10.874,  -8.927])
    """
    arguments = locals().copy()
    method = checked_method(method, nu, CV)
    checked_tol(tol)
    source = training_data(
        x, grouping, formula=formula, data=data, subset=subset, na_action=na_action, weights=weights
    )
    train = partial(fit_qda, prior=named_prior(prior, source.levels, source.classes), nu=nu)
    fit = fit_with_unlabelled(train, source, unlabelled, method, na_action)
    return fit.leave_one_out() if CV else fit.called_as(Call.capture(qda, arguments))
