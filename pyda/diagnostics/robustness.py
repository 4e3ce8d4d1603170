"""Whether the rows that lie far out call for a robust fit."""

import contextlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pyda.data.groups import group_rows
from pyda.data.sample import Sample
from pyda.diagnostics.screening import Group, Screening
from pyda.errors import PydaError, PydaWarning, counted, listing
from pyda.models.lda import lda
from pyda.models.qda import qda

# Far rows matter when they double a variance. More than a third of the rows are a subgroup.
_HARMFUL_INFLATION, _MOST_OUTLYING = 2.0, 1 / 3
_MOST_FITTED = 5000


def _with_outliers(found: Screening) -> dict[int, Group]:
    limits = _MOST_OUTLYING * found.stats.counts
    return {k: group for k, group in found.groups.items() if 0 < (group.far or 0) <= limits[k]}


def harmed_groups(found: Screening) -> list[Group]:
    """Those in which a few far rows inflate a variance."""
    return [each for each in _with_outliers(found).values() if each.inflation > _HARMFUL_INFLATION]


def outlier_reasons(found: Screening, classes: tuple[Any, ...]) -> list[str]:
    """What lies far out, in words."""
    few, groups = _with_outliers(found), found.groups
    reasons = []
    if split := [classes[k] for k in groups if groups[k].far and k not in few]:
        reasons.append(f"Rows form separate clusters in {listing(split)}.")
    if few:
        rows = counted(sum(group.far or 0 for group in few.values()), "row")
        inflation = max(group.inflation for group in few.values())
        effect = f"too few to matter (no variance grows by over {max(inflation - 1, 0.01):.0%})."
        if inflation > _HARMFUL_INFLATION:
            effect = f"which multiply a variance by {inflation:,.1f}. See mv_outliers()."
        kind = "gross " * any(group.apart is not None for group in few.values()) + "outliers"
        reasons.append(f"There are {kind}: {rows} in {listing(classes[k] for k in few)}, {effect}")
    elif not split and any(group.far == 0 for group in groups.values()):
        reasons.append("No row lies far from its group.")
    return reasons


def _thinned(sample: Sample) -> Sample:
    """A robust fit is slow, and changes little beyond so many rows."""
    parts = [group_rows(sample, k, _MOST_FITTED) for k in range(len(sample.classes))]
    codes = np.arange(len(parts)).repeat([len(part) for part in parts])
    return replace(sample, x=np.vstack(parts), codes=codes, weights=None, checksum=None)


def _mistakes(sample: Sample, model: str, method: str) -> np.ndarray | None:
    """Which rows the fit gets wrong; None if there is no such fit."""
    training = sample if method == "moment" else _thinned(sample)
    prior = dict(zip(sample.classes, sample.counts / sample.counts.sum(), strict=True))
    quiet = warnings.catch_warnings(action="ignore", category=PydaWarning)
    with quiet, contextlib.suppress(PydaError):
        fit = (lda if model == "lda" else qda)(training, prior=prior, method=method)
        return fit.classifier()(sample.x).codes != sample.codes
    return None


def try_robust_fit(
    sample: Sample, model: str, methods: Sequence[str], rival: str, harmed: list[Group]
) -> tuple[str, str]:
    """The first of `methods` that fits `model`, or "moment" if a plain `rival` is better; and why.

    Rows that stand apart are taken for slips, and are not scored. A tail will be in new data too,
    and a fit that discounts it is often the worse one.
    """
    for method in methods:
        if (robust := _mistakes(sample, model, method)) is not None:
            break
    else:
        return "moment", "No robust fit can be made: correct or leave out the outliers."
    if (plain := _mistakes(sample, rival, "moment")) is None:
        return method, "With them, only a robust fit can be made."
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights.copy()
    apart = [group.apart for group in harmed if group.apart is not None]
    for rows in apart:
        weights[rows] = 0
    # A lead counts from one standard error, which is that of McNemar's test.
    gain, noise = weights @ plain - weights @ robust, np.sqrt(weights @ (plain != robust))
    score = (
        f'With method="{method}", {model.upper()} gets {weights @ robust:,.0f} of '
        f"{'the other ' * bool(apart)}{counted(weights.sum(), 'row')} wrong; plain "
        f"{rival.upper()} gets {weights @ plain:,.0f}."
    )
    if (gain >= -noise) if apart else (gain > noise):
        return method, score
    return "moment", f"A robust fit does not clearly help. {score}"
