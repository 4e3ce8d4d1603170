"""Class means and whitened covariances by each of MASS's methods, with errors that name names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from pyda.core.accumulate import residuals
from pyda.core.matrix import Columns, Floats, dense
from pyda.core.stats import GroupStats
from pyda.core.student import student_weights
from pyda.core.whitening import RankDeficiency, Whitening, whiten_each, whiten_pooled, whiten_wide
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.data.training import describe_row
from pyda.errors import PydaError, counted, listing, match_arg

METHODS = ("moment", "mle", "mve", "t", "mcd")
# A value this many typical deviations out can drown the spread of the others.
_FAR_OUT = 1e3


def checked_method(method: Any, nu: Any, CV: Any) -> str:
    name = match_arg("method", method, METHODS)
    if not isinstance(CV, bool | np.bool_):
        raise PydaError(
            f"'CV' must be True or False, not {CV!r}. For k folds see cross_validate()."
        )
    if CV:
        require_closed_form(name)
    if name == "t" and not (isinstance(nu, Real) and 2 < float(nu) < np.inf):
        raise PydaError(f"'nu' must exceed 2 and be finite, not {nu!r}.")
    return name


def require_closed_form(method: str) -> None:
    if method not in ("moment", "mle"):
        raise PydaError(
            f"cannot use leave-one-out CV with method '{method}'. Use cross_validate() on the fit."
        )


def checked_tol(tol: Any) -> float:
    if not (isinstance(tol, Real) and 0 <= float(tol) < 1):
        raise PydaError(f"'tol' must be a number from 0 to below 1, such as 1e-4, not {tol!r}.")
    return float(tol)


def pooled_divisor(counts: Floats, method: str) -> float:
    return float(counts.sum()) - (0 if method == "mle" else len(counts))


def class_divisors(counts: Floats, method: str) -> Floats:
    return counts - (0 if method == "mle" else 1)


@dataclass(frozen=True, eq=False)
class Pooled:
    """`whitening` whitens the covariance: the scatter of `stats` over the method's divisor.

    Wide data has no `stats`.
    """

    counts: Floats
    means: Floats
    whitening: Whitening
    stats: GroupStats | None


def _pooled_scatter(source: Source, tol: float) -> Pooled:
    """As `estimate_pooled`, but whitening the scatter itself, to which `tol` applies."""
    if source.is_wide:
        sample = source.rows("a fit of wide data")
        with np.errstate(all="ignore"):
            counts, means, rows = residuals(
                sample.x, sample.codes, len(sample.classes), sample.weights
            )
            sample.require_range(means, np.einsum("ij,ij->j", rows, rows)[None])
        return Pooled(counts, means, whiten_wide(rows, means, counts.sum(), tol), None)
    stats = source.stats(per_class=False)
    return Pooled(stats.counts, stats.means, whiten_pooled(stats, tol, source.remeasure), stats)


def _frequencies(sample: Sample) -> Floats:
    return np.ones(len(sample)) if sample.weights is None else sample.weights


def estimate_pooled(source: Source, method: str, nu: float, tol: float) -> Pooled:
    """The class means and their one covariance."""
    counts = source.class_counts(per_class=False)
    total, divisor = counts.sum(), pooled_divisor(counts, method)
    if total <= len(counts):
        raise PydaError(
            f"{counted(total, 'row')} in {len(counts)} groups leave nothing to estimate the "
            "spread within groups from. Some group needs a second row; weights count as rows."
        )
    # MASS standardises with divisor N - 1, then applies tol to the covariance.
    tol *= np.sqrt(divisor / (total - 1))
    if method in ("moment", "mle"):
        scatter, factor = _pooled_scatter(source, tol), 1.0
    elif method == "t":
        sample = source.rows('method="t"')

        def whiten(weights: Floats) -> tuple[Floats, Floats]:
            step = _pooled_scatter(replace(sample, weights=weights), tol)
            return step.means, step.whitening.matrix

        weights, rank = student_weights(sample.x, sample.codes, _frequencies(sample), nu, whiten)
        scatter = _pooled_scatter(replace(sample, weights=weights), tol)
        factor = (nu + rank) / (nu - 2) * divisor / total
    else:
        stats = _robust(source, method, per_class=False)
        scatter, factor = Pooled(counts, stats.means, whiten_pooled(stats, tol), stats), 1.0
    scaled = scatter.stats
    if scaled is not None and method == "t":
        scaled = GroupStats(counts, scaled.means, scaled.scatter * factor)
    return Pooled(counts, scatter.means, scatter.whitening.divided_by(divisor / factor), scaled)


def _robust(source: Source, method: str, per_class: bool) -> GroupStats:
    from pyda.models.robust import robust_stats

    return robust_stats(source.rows(f'method="{method}"'), method, per_class)


@dataclass(frozen=True, eq=False)
class Separate:
    """Triangular `whiteners` (K, p, p) and log determinants (K) of the class covariances."""

    stats: GroupStats
    whiteners: Floats
    ldet: Floats


def require_class_sizes(source: Source, counts: Floats, spare: int = 1, use: str = "'qda'") -> None:
    """Refuse classes with fewer than p + `spare` rows."""
    columns = len(source.design.columns)
    if (small := np.flatnonzero(counts < columns + spare)).size:
        sizes = ", ".join(
            f"{listing([source.classes[k]])} has {counted(counts[k], 'row')}" for k in small[:6]
        )
        raise PydaError(
            f"some group is too small for {use}: {sizes}, and with {counted(columns, 'column')} "
            f"each needs {columns + spare}. Use fewer columns, lda() or rda()."
        )


def outlier_hint(source: Source, columns: Sequence[int], group: int | None = None) -> str:
    """A sentence for a message, if a row is so far out that `columns` may only look collinear."""
    if not isinstance(source, Sample) or len(columns) < 2:
        return ""
    rows = np.arange(len(source)) if group is None else np.flatnonzero(source.codes == group)
    # Such a row stands out in all the columns, so two will do.
    by_column = source.x.arrays if isinstance(source.x, Columns) else source.x.T
    values = dense(np.array([by_column[column][rows] for column in columns[:2]]))
    gaps = np.abs(values - np.median(values, axis=1, keepdims=True))
    far = gaps[0].argmax()
    if not all(gap[far] > _FAR_OUT * np.median(gap[gap > 0]) for gap in gaps):
        return ""
    return (
        f" The cause may be an outlier: '{source.design.columns[columns[0]]}' is "
        f"{values[0, far]:g} in {describe_row(source, rows[far])}."
    )


def whiten_classes(source: Source, stats: GroupStats | None = None) -> tuple[Floats, Floats]:
    """Whiteners and log determinants of each class's scatter, in `source` or in other `stats`."""
    try:
        if stats is not None:
            return whiten_each(stats)
        return whiten_each(source.stats(per_class=True), source.remeasure)
    except RankDeficiency as found:
        names = source.design.columns
        parents = listing(names[column] for column in found.parents)
        cause = "is constant there. Drop it"
        if parents:
            relation = "a combination of" if len(found.parents) > 1 else "a linear function of"
            cause = f"is {relation} {parents}. Drop one of them"
        raise PydaError(
            f"rank deficiency in group {listing([source.classes[found.group]])}: "
            f"'{names[found.column]}' {cause}, or use rda()."
            + outlier_hint(source, [*found.parents, found.column], found.group)
        ) from None


def _student_classes(sample: Sample, nu: float) -> Sample:
    """The sample with the weights of a t distribution fitted to each class."""
    weights = np.empty(len(sample))
    for k in range(len(sample.classes)):
        rows = np.flatnonzero(sample.codes == k)
        part = sample.take(rows)

        def whiten(weights: Floats, part: Sample = part) -> tuple[Floats, Floats]:
            step = replace(part, weights=weights)
            return step.stats(per_class=True).means, whiten_classes(step)[0][0]

        weights[rows] = student_weights(part.x, part.codes, _frequencies(part), nu, whiten)[0]
    return replace(sample, weights=weights)


def estimate_separate(source: Source, method: str, nu: float) -> Separate:
    """Each class's mean and covariance."""
    columns = len(source.design.columns)
    if isinstance(source, Sample) and len(source) < 100 * columns * len(source.classes):
        # Before any K x p x p array is allocated for classes that cannot fill it.
        require_class_sizes(source, source.counts)
    stats = source.stats(per_class=True)
    require_class_sizes(source, stats.counts)
    whiteners, ldet = whiten_classes(source)
    divisors = class_divisors(stats.counts, method)
    if method == "t":
        weighted = _student_classes(source.rows('method="t"'), nu)
        whiteners, ldet = whiten_classes(weighted)
        step, factors = weighted.stats(per_class=True), (1 + columns / nu) * divisors / stats.counts
        stats = GroupStats(stats.counts, step.means, step.scatter * factors[:, None, None])
        divisors = divisors / factors
    elif method in ("mve", "mcd"):
        stats = _robust(source, method, per_class=True)
        whiteners, ldet = whiten_classes(source, stats)
    whiteners *= np.sqrt(divisors)[:, None, None]
    return Separate(stats, whiteners, ldet - columns * np.log(divisors))
