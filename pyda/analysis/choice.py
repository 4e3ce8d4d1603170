"""The `auto` model: a trainer that takes the advice anew from whatever rows it is given."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pyda.core.shrinkage import Spread
from pyda.data.sample import Sample
from pyda.data.source import KnownStats, Source
from pyda.data.training import training_data
from pyda.diagnostics.advice import advise, fullest_stats
from pyda.diagnostics.advice_result import Advice
from pyda.errors import checks_keywords, listing
from pyda.models.call import Call
from pyda.models.fit import GaussianFit
from pyda.models.lda import fit_lda
from pyda.models.priors import NamedPrior, named_prior
from pyda.models.qda import fit_qda
from pyda.models.rda import RDA, fit_rda
from pyda.models.rda_options import regularisation
from pyda.models.rda_tuning import spread_of

# Beyond this many rows, nothing that needs a look at each row is repeated in every fold.
MANY_ROWS = 50_000
# Halfway from LDA to QDA, with a trace of the diagonal that keeps any covariance regular.
_UNTUNED = regularisation(0.5, 0.999, None, None, "diagonal")
_TUNED = regularisation(None, None, None, None, None)
# The one robust fit that MASS has too and that draws no random numbers.
_ROBUST_METHODS = ("t",)


def is_large(source: Source) -> bool:
    return not isinstance(source, Sample) or (len(source) > MANY_ROWS and not source.is_wide)


def spread_within(source: Source) -> Spread:
    if not source.is_wide:
        fullest_stats(source)  # The advice will want these, and the pooled ones come with them.
    return spread_of(source, per_class=False)


def telling_columns(source: Source) -> str:
    """The names of the columns that differ between groups and never within one, or ''."""
    spread = spread_within(source)
    found = np.flatnonzero((spread.variances == 0) & (spread.between > 0))
    return listing(source.design.columns[j] for j in found)


@dataclass(frozen=True)
class Choice:
    """A `model` ("lda", "qda" or "rda") with the options that fix it."""

    model: str
    options: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, fit: GaussianFit) -> "Choice":
        if isinstance(fit, RDA):
            return cls("rda", (("alpha", fit.alpha), ("delta", fit.delta), ("target", fit.target)))
        method = fit.method  # type: ignore[attr-defined]
        return cls(type(fit).__name__.lower(), (("method", method),) * (method != "moment"))

    @property
    def name(self) -> str:
        return "robust " * ("method" in dict(self.options)) + self.model.upper()


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits `model`, or with "auto" what the advice says. `large` rests it on statistics alone."""

    model: str
    prior: NamedPrior
    large: bool

    def advice(self, source: Source) -> Advice:
        telling = telling_columns(source)
        if self.large:
            shared = {field.name: getattr(source, field.name) for field in fields(Source)}
            source = KnownStats(**shared, known=fullest_stats(source))
        # In a part, a constant column is passed over and not refused.
        advice = advise(replace(source, is_part=True) if telling else source, _ROBUST_METHODS)
        if not telling:
            return advice
        reason = f"Only a regularised fit can use what never varies within a group: {telling}."
        return replace(advice, model="rda", method="moment", reasons=(reason,))

    def _plain(self, model: str, source: Source, method: str = "moment") -> GaussianFit:
        if model == "lda":
            return fit_lda(source, self.prior, tol=1e-4, method=method, nu=5)
        if model == "qda":
            return fit_qda(source, self.prior, method=method, nu=5)
        return fit_rda(source, self.prior, _UNTUNED if self.large else _TUNED)

    def fit(self, source: Source, advice: Advice | None) -> GaussianFit:
        if self.model != "auto" or advice is None:
            return self._plain(self.model, source)
        return replace(self._plain(advice.model, source, advice.method), trainer=self)

    def __call__(self, source: Source) -> GaussianFit:
        return self.fit(source, self.advice(source) if self.model == "auto" else None)


@checks_keywords
def auto(formula: str, data: Any, prior: Any = None) -> GaussianFit:
    """Fit what `check_assumptions` advises: LDA, QDA, or a robust or regularised form.

    `cross_validate` makes the choice again in each fold, so that its error accounts for it.

    Examples
    --------
    >>> import pyda.analysis
    >>> type(pyda.analysis.auto("Species ~ .", pyda.datasets.load("iris"))).__name__
    'QDA'
    """
    origin = Call.capture(auto, locals())
    source = training_data(formula=formula, data=data)
    trainer = Trainer("auto", named_prior(prior, source.levels, source.classes), is_large(source))
    return replace(trainer(source), origin=origin)
