"""What the plots read: rows from data or from a fit, chosen columns, and options."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.accumulate import accumulate
from pyda.core.matrix import Codes, Columns, Floats, Matrix, dense
from pyda.core.stats import GroupStats
from pyda.data.groups import is_pooled, read_groups, read_rows
from pyda.data.sample import Sample
from pyda.errors import PydaError, listing, suggestion
from pyda.evaluation.selection import Selection
from pyda.models.fit import Classifier, Fit, GaussianFit
from pyda.models.glmnet import Glmnet
from pyda.models.lda import LDA
from pyda.models.prediction import discriminant_names
from pyda.plots.bins import ROUNDING
from pyda.plots.looks import Look, looks_of


@dataclass(frozen=True, eq=False)
class Rows:
    """The `values` (n, p) to draw, under their `titles`. `wrong` marks misclassified rows."""

    values: Floats
    titles: list[str]
    codes: Codes
    looks: list[Look]
    weights: Floats | None = None
    wrong: np.ndarray | None = None
    is_pooled: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, sample: Sample, values: Floats, titles: Any, *notes: str) -> "Rows":
        looks, pooled = looks_of(sample.classes, sample.levels), is_pooled(sample)
        return cls(values, list(titles), sample.codes, looks, sample.weights, None, pooled, notes)

    def judged(self, predicted: Codes) -> "Rows":
        return replace(self, wrong=predicted != self.codes)

    @property
    def error(self) -> float:
        assert self.wrong is not None
        return float(np.average(self.wrong, weights=self.weights))

    @property
    def verdict(self) -> str:
        return f"Training error {self.error:.3f}"

    def stats(self) -> GroupStats:
        return accumulate(self.values, self.codes, len(self.looks), True, self.weights)

    @cached_property
    def spreads(self) -> tuple[Floats, Floats]:
        """Means and standard deviations (K, p). A class of one row has a spread of 0."""
        stats = self.stats()
        freedom = np.where(stats.counts > 1, stats.counts - 1, stats.counts)[:, None]
        sds = np.sqrt(stats.scatter.diagonal(axis1=1, axis2=2) / freedom)
        return stats.means, np.where(sds > ROUNDING * np.abs(stats.means), sds, 0)


def fit_in(x: Any) -> Fit | None:
    """The fit that `x` is or holds."""
    return x.fit if isinstance(x, Selection) else x if isinstance(x, Fit) else None


def is_one_rule(fit: Fit) -> bool:
    """A glmnet path is many rules, until cross-validation chooses one."""
    return type(fit) is not Glmnet or len(fit.lambda_) == 1


def _weighing(sample: Sample) -> Sample:
    """A row of weight 0 is no row."""
    if sample.weights is None or sample.weights.all():
        return sample
    return replace(sample.take(np.flatnonzero(sample.weights)), is_part=sample.is_part)


def training_rows(fit: Fit, purpose: str) -> Sample:
    if fit.source is None or fit.trainer is None:
        why = "a saved or converted fit does not hold"
    elif isinstance(fit.source, Sample) and fit.source.has_changed():
        why = "have changed"
    else:
        return _weighing(fit.source.rows(purpose))
    raise PydaError(f"{purpose} draws the training rows, which {why}. Fit again from the data.")


def read_sample(purpose: str, x: Any, grouping: Any, **given: Any) -> Sample:
    """A fit's rows, or data with or without groups."""
    if fit := fit_in(x):
        refuse_data(purpose, grouping=grouping, **given)
        return training_rows(fit, purpose)
    formula = x if isinstance(x, str) else given["formula"]
    if grouping is None if formula is None else str(formula).lstrip().startswith("~"):
        return _weighing(read_rows(purpose, x, grouping, pooled=False, **given))
    return _weighing(read_groups(x, grouping, fewest_classes=1, **given).rows(purpose))


def refuse_data(purpose: str, **given: Any) -> None:
    if extra := [name for name, value in given.items() if value is not None]:
        raise PydaError(
            f"{purpose} was given a fit or a result, which has its own data and options. "
            f"Leave out {listing(extra)}, or pass the data in its place."
        )


def columns_of(x: Matrix, positions: list[int]) -> Floats:
    """Some columns, each contiguous in memory."""
    arrays = [x.arrays[at] if isinstance(x, Columns) else x[:, at] for at in positions]
    return dense(np.array(arrays)).T


def chosen_columns(sample: Sample, columns: Any, most: int, purpose: str, fewest: int = 1) -> Rows:
    """The columns that the user names, or else the first `most`."""
    known, notes = sample.design.columns, []
    if columns is None:
        positions = list(range(min(len(known), most)))
        if len(known) > most:
            notes.append(f"The first {most} of {len(known):,} columns. Choose with columns=.")
    else:
        wanted = columns if pd.api.types.is_list_like(columns) else [columns]
        positions = list(dict.fromkeys(_position(each, known) for each in wanted))
        if len(positions) > most:
            raise PydaError(
                f"{purpose} has room for {most} columns, not {len(positions)}. Draw them in parts."
            )
    titles = [known[at].strip("`") for at in positions]
    if len(positions) < fewest:
        raise PydaError(
            f"{purpose} needs at least {fewest} column{'s' * (fewest > 1)}, and has "
            f"{'only ' + listing(titles) if titles else 'none'}. "
            f"For so few, use {'pairs()' if len(titles) > 1 else 'histograms() or densities()'}."
        )
    return Rows.of(sample, columns_of(sample.x, positions), titles, *notes)


def _position(column: Any, known: tuple[str, ...]) -> int:
    if pd.api.types.is_integer(column) and 0 <= column < len(known):
        return int(column)
    bare = [each.strip("`") for each in known]
    if isinstance(column, str) and column.strip("`") in bare:
        return bare.index(column.strip("`"))
    raise PydaError(
        f"'columns' has {column!r}, which is not the name or position of one of "
        f"{listing(bare)}.{suggestion(column, bare)}"
    )


def discriminant_rows(fit: LDA, purpose: str, dimen: int | None = None, most: int = 2) -> Rows:
    """The scores that `predict` gives, titled with their share of the trace."""
    sample = training_rows(fit, purpose)
    scores = fit.classifier(dimen=dimen)(sample.x).scores
    assert scores is not None
    count, notes = scores.shape[1], []
    if count > most:
        notes.append(f"The first {most} of {count} discriminants.")
    return Rows.of(sample, scores[:, :most], discriminant_titles(fit)[:count][:most], *notes)


def discriminant_titles(fit: LDA) -> list[str]:
    titles, shares = discriminant_names(len(fit.svd)), fit.svd**2 / (fit.svd**2).sum()
    if len(titles) == 1:
        return titles
    return [f"{title} ({share:.1%})" for title, share in zip(titles, shares, strict=True)]


def number(argument: str, value: Any, above: float = -np.inf, below: float = np.inf) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and above < float(value) < below:
        return float(value)
    bounds = [f" above {above:g}"] * (above > -np.inf) + [f" below {below:g}"] * (below < np.inf)
    raise PydaError(f"'{argument}' must be a finite number{' and'.join(bounds)}, not {value!r}.")


def centroids(fit: LDA) -> Floats:
    """The scores of the class means."""
    return dense(fit.classifier()(fit.class_means).scores)  # type: ignore[arg-type]


def fitted_means(fit: Fit, rows: Rows) -> Floats:
    """The fit's own class means, which may be robust. A logistic fit has none, so the rows'."""
    return fit.class_means if isinstance(fit, GaussianFit) else rows.stats().means


def rule_of(fit: Fit, s: Any) -> Classifier:
    if s is not None and not isinstance(fit, Glmnet):
        raise PydaError("'s' chooses the penalty of a glmnet fit. Leave it out here.")
    return fit.classifier() if s is None else fit.classifier(s)


def require_kind(x: Any, kind: type, purpose: str, wanted: str) -> Any:
    if not isinstance(x, kind):
        raise PydaError(f"{purpose} needs {wanted}, not {type(x).__name__}.")
    return x
