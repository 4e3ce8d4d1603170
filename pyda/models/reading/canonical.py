"""Canonical discriminant analysis: the tables of SPSS, SAS's CANDISC and R's candisc."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.core.rao import rao_constants, rao_f
from pyda.core.whitening import reciprocal
from pyda.errors import PydaError
from pyda.models.estimation import pooled_divisor
from pyda.models.labelled import frame, labelled, series
from pyda.models.lda import LDA
from pyda.models.logit_rule import term_names
from pyda.models.prediction import discriminant_names
from pyda.models.reading import estimates
from pyda.models.reading.sections import note, p_value_section, table_section
from pyda.rbase.display import Printable, Section

_TABLE = ("Eigenvalue", "Proportion", "Cumulative", "Correlation")
_TESTS = ("Wilks", "Chisq", "Df", "Pr(>Chisq)", "approx F", "num Df", "den Df", "Pr(>F)")


@dataclass(frozen=True, eq=False, repr=False)
class Canonical(Printable):
    """The canonical variates: `intercept + x @ coefficients`, of unit variance within groups.

    A fit converted from R has None for the tables that need the pooled covariance.
    """

    _fit: LDA
    _roots: Floats  # all min(p, K - 1) eigenvalues, even those too small to give a variate
    _turn: Floats  # from the whitened axes to the variates
    _raw: Floats

    @property
    def _names(self) -> list[str]:
        return discriminant_names(self._raw.shape[1])

    @property
    def _kept(self) -> Floats:
        return self._roots[: self._raw.shape[1]]

    @property
    def _correlations(self) -> Floats:
        return np.sqrt(self._kept / (1 + self._kept))

    @property
    def _intercept(self) -> Floats:
        return -estimates.weighted_gaps(self._fit)[0] @ self._raw

    @property
    def _divisor(self) -> float:
        return pooled_divisor(self._fit.class_counts, self._fit.method)

    def _by_column(self, values: Floats) -> pd.DataFrame:
        return frame(values, self._fit.design.columns, self._names)

    @labelled
    def eigenvalues(self) -> pd.Series:
        """Each variate's sum of squares between groups over that within them."""
        return series(self._kept, self._names)

    @labelled
    def correlations(self) -> pd.Series:
        """The canonical correlations."""
        return series(self._correlations, self._names)

    @labelled
    def table(self) -> pd.DataFrame:
        """The eigenvalues, their shares and the canonical correlations."""
        shares = self._kept / self._kept.sum()
        columns = [self._kept, shares, shares.cumsum(), self._correlations]
        return frame(np.column_stack(columns), self._names, _TABLE)

    @labelled
    def tests(self) -> pd.DataFrame | None:
        """That a variate and all later ones separate nothing: Bartlett's chi-square, Rao's F.

        None for a robust, wide or partly unlabelled fit.
        """
        from scipy.special import chdtrc

        fit = self._fit
        if estimates.why_untestable(fit):
            return None
        p, q, v = estimates.dimensions(fit), len(fit.classes) - 1, estimates.error_freedom(fit)
        skipped = np.arange(len(self._kept))
        log_wilks = -np.log1p(self._roots[::-1]).cumsum()[::-1][skipped]
        shape: tuple[Any, ...] = p - skipped, q - skipped, v
        (f, p_value), (_, df, den_df) = rao_f(log_wilks, *shape), rao_constants(*shape)
        chisq = -(v - (p - q + 1) / 2) * log_wilks
        columns = [np.exp(log_wilks), chisq, df, chdtrc(df, chisq), f, df, den_df, p_value]
        return frame(np.column_stack(columns), self._names, _TESTS)

    @labelled
    def coefficients(self) -> pd.DataFrame:
        """The raw coefficients. With the default prior they are the fit's `scaling`."""
        return self._by_column(self._raw)

    @labelled
    def intercept(self) -> pd.Series:
        """The constants that give the variates mean 0."""
        return series(self._intercept, self._names)

    @labelled
    def centroids(self) -> pd.DataFrame:
        """The class means of the variates."""
        gaps = self._fit.class_means - estimates.weighted_gaps(self._fit)[0]
        return frame(gaps @ self._raw, self._fit.classes, self._names)

    @labelled
    def standardized(self) -> pd.DataFrame | None:
        """The coefficients for columns of unit variance within groups."""
        whitening = self._fit.whitening
        return whitening and self._by_column(self._raw * whitening.sd[:, None])

    @cached_property
    def _within(self) -> Floats:
        assert self._fit.whitening is not None
        axes = self._fit.whitening.matrix * self._fit.whitening.sd[:, None]
        # The correlation matrix is the pseudo-inverse of axes @ axes.T, and is never formed.
        lengths = np.linalg.norm(axes, axis=0)
        axes /= lengths
        return axes @ np.linalg.solve(axes.T @ axes, self._turn / lengths[:, None])

    @labelled
    def structure(self) -> pd.DataFrame | None:
        """The correlations of columns and variates within groups, as SPSS prints them."""
        return self._fit.whitening and self._by_column(self._within)

    @labelled
    def total_structure(self) -> pd.DataFrame | None:
        """The correlations of columns and variates over all rows, as candisc prints them."""
        if self._fit.whitening is None:
            return None
        sd = self._fit.whitening.sd
        gaps = estimates.weighted_gaps(self._fit)[1] / np.sqrt(self._divisor)
        products = self._within * sd[:, None] + gaps.T @ (gaps @ self._raw)
        spread = np.sqrt(sd**2 + (gaps**2).sum(axis=0))
        return self._by_column(products * reciprocal(spread)[:, None] / np.sqrt(1 + self._kept))

    def _sections(self, by_column: bool = True) -> Iterator[Section]:
        fit = self._fit
        yield table_section("Canonical discriminants:", self.table)
        if not np.allclose(fit.class_prior, fit.class_counts / fit.class_counts.sum()):
            yield note(
                "The canonical tables weigh the groups by their counts. The fit's scaling and "
                "scores weigh them by the prior, and may differ."
            )
        if self.tests is None:
            yield note(f"No tests of dimensions: {estimates.why_untestable(fit)}.")
        else:
            yield p_value_section("Tests of each discriminant with the later ones:", self.tests)
        if by_column:
            raw = frame(
                np.vstack([self._intercept, self._raw]), term_names(fit.design), self._names
            )
            yield table_section("Raw coefficients:", raw)
        if fit.whitening is None:
            yield note(
                "No standardised coefficients or correlations: a MASS fit does not hold the "
                "pooled covariance."
            )
        elif by_column:
            yield table_section("Standardised coefficients:", self.standardized)
            yield table_section("Structure (correlations within groups):", self.structure)
            yield table_section("Total structure (over all rows):", self.total_structure)
        yield table_section("Group centroids:", self.centroids)


def canonical(fit: estimates.Gaussian) -> Canonical:
    if not isinstance(fit, LDA):
        raise PydaError(
            "canonical() needs the pooled covariance as it was estimated, which "
            f"{type(fit).__name__} does not use. Fit lda() to the same data for these tables."
        )
    whitener = estimates.mean_whitener(fit, "canonical()")
    gaps = estimates.weighted_gaps(fit)[1]
    scores, lengths, axes = np.linalg.svd(gaps @ whitener, full_matrices=False)
    lengths = lengths[: len(fit.classes) - 1]
    turn = axes[: np.count_nonzero(lengths > fit.tol * lengths[0])].T
    # Each variate points the way of the fit's own discriminant.
    shared = min(turn.shape[1], fit.coefficients.shape[1])
    agreement = (scores[:, :shared] * (gaps @ fit.coefficients[:, :shared])).sum(axis=0)
    turn[:, :shared] *= np.where(agreement < 0, -1, 1)
    roots = lengths**2 / pooled_divisor(fit.class_counts, fit.method)
    return Canonical(fit, roots, turn, whitener @ turn)
