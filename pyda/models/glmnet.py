"""Lasso, ridge and elastic-net logistic regression along a path of penalties, as R's glmnet."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.elastic_net import NoSlopes, elastic_net_path, interpolate
from pyda.core.matrix import Floats, dense
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, checks_keywords, counted, warn
from pyda.limits import require_memory
from pyda.models.call import Call
from pyda.models.fit import Classifier, Fit
from pyda.models.glmnet_options import path_options, penalties
from pyda.models.labelled import frame, label_index, series
from pyda.models.logit_rule import counted_rows, log_odds_classifier, term_names
from pyda.rbase.coefficients import signif, zapsmall
from pyda.rbase.display import Section

# A lambda copied from a printout may lie this far beyond the path's end.
_ROUNDING = 1.01


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Glmnet(Fit):
    """One penalised fit for each of the falling `lambda_`, with its `df` and `dev_ratio`.

    `path` is (lambdas, equations, 1 + p), intercept first, in the data's units. A binomial fit
    has one equation, for the second class, and a multinomial fit one for each class. A path that
    has not `converged` ends before the lambda that failed.
    """

    lambda_: Floats
    path: Floats
    dev_ratio: Floats
    nulldev: float
    alpha: float
    npasses: int
    converged: bool = True

    @property
    def family(self) -> str:
        return "binomial" if self.path.shape[1] == 1 else "multinomial"

    @property
    def df(self) -> np.ndarray:
        """At each lambda, the number of columns with a coefficient other than zero."""
        return self.path[..., 1:].any(axis=1).sum(axis=1)

    @property
    def a0(self) -> Any:
        """The intercepts: by lambda or, for a multinomial fit, by class and lambda."""
        names, values = self._step_names(), self.path[..., 0].T
        return series(values[0], names) if len(values) == 1 else frame(values, self.classes, names)

    @property
    def beta(self) -> pd.DataFrame:
        """The slopes, a column for each lambda. Multinomial: `beta[label]` has one class's."""
        return self._table(self.path, self._step_names()).iloc[1:]

    def _step_names(self) -> list[str]:
        return [f"s{step}" for step in range(len(self.lambda_))]

    def _table(self, path: Floats, names: Any) -> pd.DataFrame:
        if self.family == "multinomial":
            names = pd.MultiIndex.from_product([label_index(self.classes), names])
        return frame(path.T.reshape(path.shape[2], -1), term_names(self.design), names)

    def _chosen(self, s: Any) -> Any:
        """The lambda or lambdas that `s` stands for, or None for the whole path."""
        if isinstance(s, str):
            raise PydaError(f's="{s}" needs a fit from cv_glmnet(). Here, give a number.')
        return self.lambda_[0] if s is None and len(self.lambda_) == 1 else s

    def _at(self, s: Any) -> Floats:
        wanted, first, last = penalties("s", s), self.lambda_[0], self.lambda_[-1]
        beyond = wanted * _ROUNDING < last
        if self.dev_ratio[0] > 1e-9:
            beyond |= wanted > first * _ROUNDING
        if beyond.any():
            warn(
                f"s={wanted[beyond][0]:g} is outside the path, which runs from {first:.4g} to "
                f"{last:.4g}, so the nearer end is used. For that penalty fit again with "
                f"lambda_={wanted[beyond][0]:g}."
            )
        return interpolate(self.lambda_, self.path, wanted)

    def coef(self, s: Any = None) -> Any:
        """Coefficients by term at lambda `s`: a Series or, if multinomial, a column per class.

        With a list, or with no `s`, there is a column for each lambda.
        """
        if (s := self._chosen(s)) is None:
            return self._table(self.path, self._step_names())
        values, names = self._at(s), term_names(self.design)
        if np.ndim(s):
            return self._table(values, penalties("s", s))
        if self.family == "binomial":
            return series(values[0, 0], names)
        return frame(values[0].T, names, self.classes)

    def classifier(self, s: Any = None) -> Classifier:
        if (s := self._chosen(s)) is None or len(values := self._at(s)) > 1:
            raise PydaError(
                f"this fit is a path of {counted(len(self.lambda_), 'lambda')}, and a prediction "
                "needs one. Give predict() one number as 's', fit with one 'lambda_', or let "
                "cv_glmnet() choose."
            )
        return log_odds_classifier(values[0], len(self.classes))

    def _sections(self) -> Iterator[Section]:
        yield Section(None, f"Call:  {self.call} ")
        columns = {
            "Df": self.df,
            "%Dev": (100 * self.dev_ratio).round(2) + 0.0,
            "Lambda": zapsmall(np.array([signif(value, 4) for value in self.lambda_]), 5),
        }
        yield Section(None, pd.DataFrame(columns, range(1, len(self.lambda_) + 1)), digits=5)


def fit_glmnet(source: Source, options: dict[str, Any]) -> Glmnet:
    """Every front end ends here. `options` come from `path_options`."""
    sample = source.rows("glmnet()")
    x, codes, classes, weights = counted_rows(sample)
    count = options["count"] if options["lambdas"] is None else len(options["lambdas"])
    require_memory(
        8 * (x.shape[1] + classes) * (2 * len(x) + 3 * count * classes),
        f"a path of {count:,} lambdas for {x.shape[1]:,} columns and {classes:,} classes",
        "Use fewer columns, or a smaller 'nlambda'.",
    )
    if not options["standardize"]:  # The penalty then squares the data's units.
        sample.require_range(dense(x), np.zeros((1, x.shape[1])))
    where = " in part of the data" if sample.is_part else ""
    try:
        path = elastic_net_path(x, codes, classes, weights, **options)
    except NoSlopes:
        raise PydaError(
            f"All used predictors have zero variance, or the same mean in every class{where}, so "
            "every penalty gives the same fit. Use other columns, or qda() if spreads differ."
        ) from None
    if path.failed_at is not None:
        problem = f"Convergence for lambda = {path.failed_at:.4g} not reached{where}"
        remedy = (
            "Raise 'maxit'."
            if path.passes > options["most_passes"]
            else "The classes may be separated, which leaves no minimum: use a larger lambda."
        )
        if not len(path.lambdas):
            raise PydaError(f"{problem}. {remedy}")
        warn(f"{problem}; solutions for larger lambdas returned. {remedy}")
    return Glmnet(
        **Glmnet.fields_of(source),
        trainer=partial(fit_glmnet, options=options),
        class_counts=sample.counts,
        lambda_=path.lambdas,
        path=path.coefficients,
        dev_ratio=path.explained,
        nulldev=path.null_deviance,
        alpha=options["alpha"],
        npasses=path.passes,
        converged=path.failed_at is None,
    )


@checks_keywords
def glmnet(
    x: Any = None,
    grouping: Any = None,
    family: str | None = None,
    *,
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
    standardize: bool = True,
    maxit: int = 100_000,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> Glmnet:
    """Penalised logistic regression, as R's glmnet run to convergence.

    Minimises -loglik / N + lambda ((1 - alpha) |b|^2 / 2 + alpha |b|_1) for each lambda.

    Parameters
    ----------
    formula, data, x, grouping, subset, na_action, weights
        As in `lda`. There may be more columns than rows.
    family
        "binomial" or "multinomial". By default, by the number of classes.
    alpha
        1 is the lasso, 0 is ridge, and between them lies the elastic net.
    nlambda, lambda_min_ratio
        The path has up to `nlambda` values, from the least that leaves no slope down to this
        share of it: by default 1e-4, or 0.01 with more columns than rows.
    lambda_
        One or more penalties, in place of that path.
    standardize
        Penalise the coefficients of standardised columns. They are reported in the data's units.
    maxit
        The most passes over the data, for the whole path.

    Returns
    -------
    Glmnet
        Give `predict` and `coef` a lambda as `s`.

    Examples
    --------
    >>> import pyda
    >>> fit = pyda.glmnet("Species ~ .", data=pyda.datasets.load("iris"))
    >>> pyda.coef(fit, s=0.01)["setosa"].round(2).tolist()
    [6.08, 0.0, 1.74, -2.5, 0.0]
    """
    origin = Call.capture(glmnet, locals())
    source = training_data(
        x, grouping, formula=formula, data=data, subset=subset, na_action=na_action, weights=weights
    )
    options = path_options(
        source, family, alpha, nlambda, lambda_min_ratio, lambda_, standardize, maxit
    )
    return fit_glmnet(source, options).called_as(origin)
