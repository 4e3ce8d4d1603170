"""The rule as formulas in x: Fisher's classification functions, and log-odds."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.core.rules import log_prior
from pyda.errors import PydaError, listing
from pyda.models.labelled import frame, labelled, read_only
from pyda.models.lda import LDA
from pyda.models.logit_rule import term_names
from pyda.models.priors import match_labels
from pyda.models.qda import QDA
from pyda.models.rda import RDA
from pyda.models.reading.cutoffs import winning_intervals
from pyda.models.reading.estimates import Gaussian, is_linear
from pyda.models.reading.sections import note, table_section
from pyda.rbase.display import Printable, Section
from pyda.rbase.format import format_number, label_text


def classification_functions(fit: Gaussian) -> pd.DataFrame:
    means = fit.class_means
    slopes: np.ndarray
    if not is_linear(fit):
        raise PydaError(
            "classification functions are linear, and this fit's boundaries are curved, as each "
            "class has its own covariance. See its log_odds(), or use lda()."
        )
    if isinstance(fit, LDA):
        whitener = fit.full_whitening("classification_functions()").matrix
        slopes = means @ whitener @ whitener.T
    elif isinstance(fit, RDA) and fit.low_rank is not None:
        slopes = fit.low_rank.solve(means)
    else:
        assert fit.whiteners is not None
        slopes = means @ fit.whiteners[0] @ fit.whiteners[0].T
    intercepts = log_prior(fit.class_prior) - np.vecdot(slopes, means) / 2
    return frame(np.vstack([intercepts, slopes.T]), term_names(fit.design), fit.classes)


@dataclass(frozen=True, eq=False)
class _Polynomials:
    """Log posteriors: `constants` (K) + `slopes` (K, p) z + z' `squares` (K, p, p) z.

    z is x - `center`, a class's mean, so that no digits are lost far from 0 or from another class.
    """

    center: Floats
    constants: Floats
    slopes: Floats
    squares: Floats | None = None


def _polynomials(fit: Gaussian, center: Floats) -> _Polynomials:
    prior = fit.class_prior
    if isinstance(fit, RDA) and fit.is_linear:
        slopes, constants = fit.linear_rule(prior, center)
        return _Polynomials(center, constants, slopes.T)
    gaps = fit.class_means - center
    if isinstance(fit, LDA):
        # The discriminants need not reach the mean of a class whose prior is 0.
        axes = fit.coefficients if prior.all() or fit.whitening is None else fit.whitening.matrix
        centroids = gaps @ axes
        constants = log_prior(prior) - np.vecdot(centroids, centroids) / 2
        return _Polynomials(center, constants, centroids @ axes.T)
    if fit.whiteners is None:
        raise PydaError(
            f"the quadratic terms of {gaps.shape[1]:,} columns are too many to list for wide "
            "data. Give alpha=0 (or lambda_=1) for linear log-odds."
        )
    assert isinstance(fit, QDA | RDA)
    precisions = fit.whiteners @ fit.whiteners.mT
    slopes = (precisions @ gaps[:, :, None])[:, :, 0]
    constants = log_prior(prior) - (fit.ldet + np.vecdot(slopes, gaps)) / 2
    return _Polynomials(center, constants, slopes, precisions / -2)


@dataclass(frozen=True, eq=False, repr=False)
class LogOdds(Printable):
    """log P(class | x) / P(`reference` | x) = intercept + slopes @ x + x @ quadratic @ x."""

    _fit: Gaussian
    _terms: _Polynomials
    _base: int

    @property
    def reference(self) -> Any:
        return self._fit.classes[self._base]

    @property
    def _others(self) -> list[Any]:
        return [label for k, label in enumerate(self._fit.classes) if k != self._base]

    def _against(self, values: Floats) -> Floats:
        return np.delete(values, self._base, axis=0) - values[self._base]

    @labelled
    def coefficients(self) -> pd.DataFrame:
        """The intercept and slopes, in a row for each class but the reference."""
        terms = self._terms
        center, slopes = terms.center, self._against(terms.slopes)
        intercepts = self._against(terms.constants) - slopes @ center
        if terms.squares is not None:
            pull = self._against(terms.squares) @ center
            intercepts, slopes = intercepts + pull @ center, slopes - 2 * pull
        values = np.column_stack([intercepts, slopes])
        return frame(values, self._others, term_names(self._fit.design))

    @property
    def quadratic(self) -> dict[Any, pd.DataFrame] | None:
        """A symmetric matrix for each class but the reference. None for a linear rule."""
        if self._terms.squares is None:
            return None
        names, matrices = self._fit.design.columns, self._against(self._terms.squares)
        return {k: frame(q, names, names) for k, q in zip(self._others, matrices, strict=True)}

    @cached_property
    def _intervals(self) -> tuple[Floats, np.ndarray]:
        means, squares = self._fit.class_means, self._terms.squares
        about_each = [_polynomials(self._fit, mean) for mean in means]
        return winning_intervals(
            means[:, 0],
            np.zeros(len(means)) if squares is None else squares[:, 0, 0],
            np.array([terms.slopes[:, 0] for terms in about_each]),
            np.array([terms.constants for terms in about_each]),
        )

    @property
    def cutoffs(self) -> Floats | None:
        """With one predictor, the values at which the assigned class changes. Else None."""
        return read_only(self._intervals[0]) if len(self._terms.center) == 1 else None

    @labelled
    def rule(self) -> pd.DataFrame | None:
        """With one predictor, the class that each interval is assigned to. Else None."""
        if self.cutoffs is None:
            return None
        edges = np.concatenate([[-np.inf], self.cutoffs, [np.inf]])
        winners = [self._fit.classes[k] for k in self._intervals[1]]
        return frame(np.column_stack([edges[:-1], edges[1:]]), winners, ("from", "to"))

    def _rule_text(self) -> str:
        name, lines = self._fit.design.columns[0], []
        assert self.rule is not None
        for label, (low, high) in zip(self.rule.index, self.rule.to_numpy(), strict=True):
            above = f"{format_number(low)} < " if low > -np.inf else ""
            below = f" < {format_number(high)}" if high < np.inf else ""
            where = f"if {above}{name}{below}" if above or below else "always"
            lines.append(f"{label_text(label)} {where}")
        return "\n".join(lines)

    def _sections(self, quadratic: bool = True) -> Iterator[Section]:
        title = f"Log-odds against {label_text(self.reference)}:"
        yield table_section(title, self.coefficients)
        if quadratic:
            for label, matrix in (self.quadratic or {}).items():
                yield table_section(f"Plus x'Qx for {label_text(label)}, with Q:", matrix)
        elif self._terms.squares is not None:
            yield note("Plus x'Qx, with each class's Q in log_odds().quadratic.")
        if self.rule is not None:
            yield Section("Rule:", self.rule, self._rule_text())


def log_odds(fit: Gaussian, reference: Any = None) -> LogOdds:
    classes = fit.classes
    if reference is None:
        base = int(np.flatnonzero(fit.class_prior)[0])
    elif isinstance(reference, Hashable) and reference is not pd.NA:
        base = classes.index(*match_labels([reference], classes, "reference"))
    else:
        raise PydaError(
            f"'reference' must be one of the classes {listing(classes, last='or')}, not "
            f"{reference!r:.60}."
        )
    if not fit.class_prior[base]:
        raise PydaError(
            f"the prior of {listing([reference])} is 0, so the odds against it are infinite. "
            "Choose another 'reference'."
        )
    return LogOdds(fit, _polynomials(fit, fit.class_means[base]), base)
