"""Binomial and multinomial logistic regression, as R's glm and nnet::multinom report it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.logit_newton import Estimates, maximise_likelihood
from pyda.core.matrix import Floats, dense
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, checks_keywords, counted, listing, warn
from pyda.limits import require_memory
from pyda.models.call import Call
from pyda.models.fit import Classifier, Fit
from pyda.models.labelled import frame, labelled, series
from pyda.models.logit_rule import counted_rows, is_multinomial, log_odds_classifier, term_names
from pyda.rbase.coefficients import print_coefficients, signif
from pyda.rbase.display import Printable, Section
from pyda.rbase.format import format_number, format_numbers, printed_labels
from pyda.rbase.printing import named_lines

_WORKING_COPIES = 8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Logistic(Fit):
    """The log-odds of each class against the first.

    `estimates` (classes - 1, 1 + p) have the intercept first, and are zero outside the `kept`
    terms. `covariance` is that of the kept ones, class by class. `separation` is None,
    "complete" or "quasi-complete".
    """

    estimates: Floats
    kept: np.ndarray
    covariance: Floats
    deviance: float
    null_deviance: float
    nobs: int
    iter: int
    converged: bool
    separation: str | None = None

    @property
    def aic(self) -> float:
        return self.deviance + 2 * len(self.covariance)

    @property
    def df_residual(self) -> int:
        return (self.nobs - len(self.kept)) * len(self.estimates)

    @property
    def df_null(self) -> int:
        return (self.nobs - 1) * len(self.estimates)

    def _by_term(self, kept_values: Floats) -> Any:
        values = np.full(self.estimates.shape, np.nan)
        values[:, self.kept] = kept_values.reshape(len(values), -1)
        names = term_names(self.design)
        return (
            series(values[0], names) if len(values) == 1 else frame(values, self.classes[1:], names)
        )

    @labelled
    def coefficients(self) -> Any:
        """A Series for two classes, else a row for each class but the first. NaN if aliased."""
        return self._by_term(self.estimates[:, self.kept])

    @labelled
    def standard_errors(self) -> Any:
        """Laid out as `coefficients`."""
        return self._by_term(np.sqrt(self.covariance.diagonal()))

    def coef(self) -> Any:
        return self.coefficients

    def vcov(self) -> pd.DataFrame:
        """The covariance of the estimated coefficients."""
        names = [term_names(self.design)[term] for term in self.kept]
        if len(self.estimates) > 1:
            names = [f"{k}:{name}" for k in printed_labels(self.classes[1:]) for name in names]
        return frame(self.covariance, names, names)

    def summary(self) -> "LogisticSummary":
        """The coefficients with standard errors and Wald tests."""
        return LogisticSummary(self)

    def classifier(self) -> Classifier:
        return log_odds_classifier(self.estimates, len(self.classes))

    def _deleted(self) -> list[str]:
        if self.na_action is None:
            return []
        count = len(self.na_action)
        return [f"  ({count} observation{'s' * (count != 1)} deleted due to missingness)"]

    def _closing(self) -> Iterator[Section]:
        if len(self.classes) > 2:
            deviance, aic = format_number(self.deviance), format_number(self.aic)
            yield Section(None, f"Residual Deviance: {deviance} \nAIC: {aic} ")
        if self.separation:
            note = "the estimates and their standard errors are arbitrary. Use glmnet()."
            yield Section(None, f"{self.separation.capitalize()} separation:\n{note}")

    def _sections(self) -> Iterator[Section]:
        if len(self.classes) > 2:
            yield Section("Call:", self.call)
            yield Section("Coefficients:", self.coefficients)
        else:
            yield Section(None, f"Call:  {self.call}")
            # R leaves two spaces between the columns here.
            cells = [f"{cell} " for cell in format_numbers(self.coefficients, 4)]
            names = [f"{name} " for name in printed_labels(self.coefficients.index)]
            yield Section("Coefficients:", self.coefficients, "\n".join(named_lines(cells, names)))
            null, residual, aic = (
                format_number(signif(value, 4))
                for value in (self.null_deviance, self.deviance, self.aic)
            )
            lines = [
                f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  "
                f"{self.df_residual} Residual",
                *self._deleted(),
                f"Null Deviance:\t    {null} ",
                f"Residual Deviance: {residual} \tAIC: {aic}",
            ]
            yield Section(None, "\n".join(lines))
        yield from self._closing()


@dataclass(frozen=True, eq=False, repr=False)
class LogisticSummary(Printable):
    """What R's `summary()` prints. The numbers are in `coefficients`."""

    fit: Logistic

    @labelled
    def coefficients(self) -> pd.DataFrame:
        """Estimates, standard errors and Wald tests by term or, with more classes, by both."""
        from scipy.special import ndtr

        estimates = self.fit.coefficients
        values, errors = np.ravel(estimates), np.ravel(self.fit.standard_errors)
        z = values / errors
        return frame(
            np.column_stack([values, errors, z, 2 * ndtr(-np.abs(z))]),
            estimates.index if estimates.ndim == 1 else pd.MultiIndex.from_product(estimates.axes),
            ["Estimate", "Std. Error", "z value", "Pr(>|z|)"],
        )

    def _sections(self) -> Iterator[Section]:
        fit = self.fit
        yield Section("Call:", fit.call)
        if len(fit.classes) > 2:
            yield Section("Coefficients:", fit.coefficients)
            yield Section("Std. Errors:", fit.standard_errors)
        else:
            aliased = fit.estimates.size - len(fit.kept)
            note = f" ({aliased} not defined because of singularities)" if aliased else ""
            table = self.coefficients
            yield Section(f"Coefficients:{note}", table, print_coefficients(table))
            yield Section(None, "(Dispersion parameter for binomial family taken to be 1)")
            null, residual = format_numbers(np.array([fit.null_deviance, fit.deviance]), 5)
            df_null, df_residual = format_numbers(np.array([fit.df_null, fit.df_residual]))
            lines = [
                f"    Null deviance: {null}  on {df_null}  degrees of freedom",
                f"Residual deviance: {residual}  on {df_residual}  degrees of freedom",
                *fit._deleted(),
                f"AIC: {format_number(fit.aic, 5)}",
            ]
            yield Section(None, "\n".join(lines))
            yield Section(None, f"Number of Fisher Scoring iterations: {fit.iter}")
        yield from fit._closing()


def _diagnose(sample: Sample, found: Estimates) -> str | None:
    """Warn of what makes coefficients meaningless, and name the kind of separation."""
    names = term_names(sample.design)
    where = " in part of the data" if sample.is_part else ""
    if len(found.kept) < len(names):
        aliased = [name for term, name in enumerate(names) if term not in found.kept]
        warn(
            f"{counted(len(aliased), 'coefficient')} not defined because of singularities{where}: "
            f"the fit leaves out {listing(aliased)}, as constant or a combination of earlier "
            "columns. Drop such columns, or use glmnet()."
        )
    if found.separation is None:
        if not found.converged:
            warn(
                f"algorithm did not converge in {found.steps} steps{where}: the classes are nearly "
                "separated, or some values are extreme. Use glmnet()."
            )
        return None
    kind = "complete" if found.separation.complete else "quasi-complete"
    sizes = np.abs(found.separation.direction).max(axis=0)[1:]
    columns = list(compress(names[1:], sizes > 1e-6 * sizes.max()))
    subject = f"{'a combination of ' * (len(columns) > 1)}{listing(columns)}"
    if found.separation.complete:
        effect = "classifies every row without error"
    elif found.separation.classes:
        apart = listing(sample.classes[k] for k in found.separation.classes)
        effect = f"sets {apart} apart from the other classes without error"
    else:
        effect = "rules a class out for some rows without error"
    warn(
        f"fitted probabilities numerically 0 or 1 occurred: there is {kind} separation{where}, as "
        f"{subject} {effect}. The likelihood has no maximum, so the coefficients and their "
        "standard errors are arbitrary. Use glmnet() or cv_glmnet(), whose penalty keeps them "
        "finite, or lda()."
    )
    return kind


def fit_logistic(source: Source) -> Logistic:
    """Every front end ends here."""
    sample = source.rows("logistic()")
    x, codes, classes, weights = counted_rows(sample)
    rows, columns = x.shape
    if columns >= rows:
        raise PydaError(
            f"{counted(rows, 'row')} cannot determine an intercept and "
            f"{counted(columns, 'slope')}. Use fewer columns, or glmnet()."
        )
    size = (classes - 1) * (1 + columns)
    require_memory(
        8 * (_WORKING_COPIES * size**2 + rows * (columns + classes)),
        f"a logistic regression with {size:,} coefficients",
        "Use fewer columns or classes, or lda().",
    )
    found = maximise_likelihood(x, codes, classes, weights)
    variances = found.covariance.diagonal()
    if not ((variances > 1e-300) & (variances < 1e300)).all():
        sample.require_range(dense(x), np.zeros((1, columns)))
    return Logistic(
        **Logistic.fields_of(source),
        trainer=fit_logistic,
        class_counts=sample.counts,
        estimates=found.coefficients,
        kept=found.kept,
        covariance=found.covariance,
        deviance=found.deviance,
        null_deviance=found.null_deviance,
        nobs=rows,
        iter=found.steps,
        converged=found.converged,
        separation=_diagnose(sample, found),
    )


@checks_keywords
def logistic(
    x: Any = None,
    grouping: Any = None,
    family: str | None = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> Logistic:
    """Logistic regression: `glm(family=binomial)` for two classes, `nnet::multinom` for more.

    The first class is the baseline. If the classes are separated, no estimates exist: a warning
    says so, and so do the printout and `separation`.

    Parameters
    ----------
    formula, data, x, grouping, subset, na_action, weights
        As in `lda`.
    family
        "binomial" refuses more than two classes. By default their number decides.

    Returns
    -------
    Logistic
        With `coefficients`, `standard_errors`, `deviance`, `aic`, `vcov()` and `summary()`.

    Examples
    --------
    >>> import pyda
    >>> iris = pyda.datasets.load("iris")
    >>> round(pyda.logistic("Species ~ Sepal.Length", data=iris).aic, 4)
    190.0679
    """
    origin = Call.capture(logistic, locals())
    source = training_data(
        x, grouping, formula=formula, data=data, subset=subset, na_action=na_action, weights=weights
    )
    is_multinomial(source, family)  # Refuses a response that does not suit.
    return fit_logistic(source).called_as(origin)
