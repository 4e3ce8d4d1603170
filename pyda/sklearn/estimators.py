"""The parameters of each estimator, and LDA's coefficients and scores."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from pyda.core.discriminants import prior_center
from pyda.core.distances import Affine, apply
from pyda.core.matrix import Floats
from pyda.core.rules import log_prior
from pyda.data.folds import fold_plan, whole_number
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.errors import PydaError, counted
from pyda.models.estimation import checked_method, checked_tol
from pyda.models.lda import fit_lda
from pyda.models.prediction import discriminant_names
from pyda.models.qda import fit_qda
from pyda.models.rda import fit_rda
from pyda.models.rda_options import regularisation
from pyda.sklearn.base import Discriminant


class LDA(TransformerMixin, Discriminant):
    """Linear discriminant analysis with MASS's numbers. The pyda fit is `model_`.

    Parameters
    ----------
    priors
        In the order of `classes_`, by name in a dict, or "equal".
    n_components
        The number of discriminants that `transform` gives. Predictions use them all.
    tol, method, nu
        As in `pyda.lda`.
    """

    _per_class = False

    def __init__(
        self,
        priors: Any = None,
        *,
        n_components: int | None = None,
        tol: float = 1e-4,
        method: str = "moment",
        nu: float = 5,
    ) -> None:
        self.priors, self.n_components = priors, n_components
        self.tol, self.method, self.nu = tol, method, nu

    def _trainer(self) -> Callable[..., Any]:
        if self.n_components is not None:
            whole_number("n_components", self.n_components, 1)
        method = checked_method(self.method, self.nu, False)
        return partial(fit_lda, tol=checked_tol(self.tol), method=method, nu=self.nu)

    def _solve(self, source: Source) -> Any:
        fit = super()._solve(source)
        if (self.n_components or 0) > len(fit.svd):
            raise PydaError(
                f"n_components is {self.n_components}, but the data has only "
                f"{counted(len(fit.svd), 'discriminant')}. Lower it, or leave it out."
            )
        return fit

    def _linear(self) -> tuple[Floats, Floats, Floats]:
        """The fit's rule as slopes (p, K), a center and offsets."""
        model = self.model_
        center = prior_center(model.class_means, model.class_prior)
        centroids = (model.class_means - center) @ model.coefficients
        offsets = log_prior(model.class_prior) - (centroids**2).sum(axis=1) / 2
        return model.coefficients @ centroids.T, center, offsets

    @property
    def coef_(self) -> Floats:
        """X @ coef_.T + intercept_ gives log posteriors, up to a constant for each row."""
        slopes = self._by_class(self._linear()[0].T, 0)
        return np.diff(slopes, axis=0) if len(slopes) == 2 else slopes

    @property
    def intercept_(self) -> Floats:
        slopes, center, offsets = self._linear()
        intercepts = self._by_class(offsets - center @ slopes, -np.inf)
        return np.diff(intercepts) if len(intercepts) == 2 else intercepts

    @property
    def scalings_(self) -> Floats:
        """MASS's `scaling`."""
        return self.model_.scaling.to_numpy()

    @property
    def explained_variance_ratio_(self) -> Floats:
        """MASS's proportion of trace."""
        squares = self.model_.svd**2
        return squares[: self.n_components] / squares.sum()

    def transform(self, X: Any) -> Floats:
        """The discriminant scores: `x` of MASS's predict()."""
        rows, model = self._rows(X), self.model_
        center = prior_center(model.class_means, model.class_prior)
        scores = apply(Affine(model.coefficients[:, : self.n_components], center), rows)
        if not np.isfinite(scores[:, 0]).all():
            self._require_finite(rows)
        return scores

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """LD1, LD2, ..."""
        names = discriminant_names(len(self.model_.svd))[: self.n_components]
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # to check them
        return np.array(names, object)


class QDA(Discriminant):
    """Quadratic discriminant analysis with MASS's numbers. The pyda fit is `model_`.

    Parameters
    ----------
    priors
        In the order of `classes_`, by name in a dict, or "equal".
    method, nu
        As in `pyda.qda`.
    """

    def __init__(self, priors: Any = None, *, method: str = "moment", nu: float = 5) -> None:
        self.priors, self.method, self.nu = priors, method, nu

    def _trainer(self) -> Callable[..., Any]:
        return partial(fit_qda, method=checked_method(self.method, self.nu, False), nu=self.nu)


class RDA(Discriminant):
    """Regularised discriminant analysis. The pyda fit is `model_`.

    Parameters
    ----------
    priors
        In the order of `classes_`, by name in a dict, or "equal".
    alpha, delta, gamma, lambda_, target, folds
        As in `pyda.rda`. `partial_fit` needs a number for both parameters of a family.
    random_state
        The whole number that deals the folds: `seed` of `pyda.rda`.
    """

    def __init__(
        self,
        priors: Any = None,
        *,
        alpha: Any = None,
        delta: Any = None,
        gamma: Any = None,
        lambda_: Any = None,
        target: str | None = None,
        folds: Any = 10,
        random_state: int | None = None,
    ) -> None:
        self.priors, self.alpha, self.delta = priors, alpha, delta
        self.gamma, self.lambda_, self.target = gamma, lambda_, target
        self.folds, self.random_state = folds, random_state

    @property
    def _per_class(self) -> bool:  # type: ignore[override]
        return bool(self.alpha != 0 and self.lambda_ != 1)

    def _adds(self) -> bool:
        pairs = [(self.alpha, self.delta), (self.gamma, self.lambda_)]
        if not any(all(isinstance(value, Real) for value in pair) for pair in pairs):
            raise AttributeError(
                "partial_fit needs numbers as alpha and delta, or gamma and lambda_."
            )
        return True

    def _trainer(self) -> Callable[..., Any]:
        options = regularisation(self.alpha, self.delta, self.gamma, self.lambda_, self.target)
        if self.random_state is not None:
            whole_number("random_state", self.random_state, 0)

        def train(source: Source, prior: Any) -> Any:
            plan = fold_plan(source, self.folds) if isinstance(source, Sample) else self.folds
            return fit_rda(source, prior, options, plan, self.random_state)

        return train
