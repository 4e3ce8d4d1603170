"""ROC curves and the area under them, as pROC gives them."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from pyda.core.matrix import Codes, Floats
from pyda.core.ranking import area_under_curve, tally_scores
from pyda.errors import counted, listing
from pyda.evaluation.scoring import Measure
from pyda.models.labelled import label_index, labelled, read_only
from pyda.rbase.display import Section
from pyda.rbase.format import format_number, label_text

_NORMAL_975 = 1.959963984540054


def _left_out(missing: float) -> list[str]:
    return [f"Left out for a missing value: {counted(missing, 'row')}"] * bool(missing)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ROC(Measure):
    """One curve: `sensitivities` and `specificities` at the `thresholds`, and its `auc`.

    `levels` are the controls' class and the cases'. `values` are the distinct scores, from those
    that speak for controls to those that speak for cases; `controls` and `cases` count their rows.
    """

    levels: tuple[Any, Any]
    direction: str
    values: Floats
    controls: np.ndarray
    cases: np.ndarray
    missing: int | float = 0

    @classmethod
    def of(cls, scores: Floats, is_case: np.ndarray, weights: Floats | None, **fields: Any) -> Self:
        values, controls, cases = map(read_only, tally_scores(scores, is_case, weights))
        if fields["direction"] == "auto":
            is_rising = _median(values, controls) <= _median(values, cases)
            fields["direction"] = "<" if is_rising else ">"
        step = 1 if fields["direction"] == "<" else -1
        return cls(values=values[::step], controls=controls[::step], cases=cases[::step], **fields)

    def __float__(self) -> float:
        return self.auc

    @cached_property
    def thresholds(self) -> Floats:
        """Midway between the scores, with an infinite one at each end."""
        end, halves = np.inf if self.direction == "<" else -np.inf, np.nan_to_num(self.values) / 2
        return read_only(np.concatenate([[-end], halves[:-1] + halves[1:], [end]]))

    @cached_property
    def specificities(self) -> Floats:
        below = np.append(0.0, self.controls.cumsum())
        return read_only(below / below[-1])

    @cached_property
    def sensitivities(self) -> Floats:
        above = np.append(0.0, self.cases[::-1].cumsum())[::-1]
        return read_only(above / above[0])

    @cached_property
    def auc(self) -> float:
        """The chance that a case outranks a control. A tie counts half."""
        return area_under_curve(self.controls, self.cases)

    @cached_property
    def ci(self) -> tuple[float, float]:
        """DeLong's 95% interval for `auc`."""
        variance = 0.0
        for counts, rates in (self.cases, self.specificities), (self.controls, self.sensitivities):
            squares = counts @ ((rates[1:] + rates[:-1]) / 2 - self.auc) ** 2
            variance += squares / counts.sum() / (counts.sum() - 1) if counts.sum() > 1 else np.nan
        low, high = np.clip(self.auc + np.array([-1, 1]) * _NORMAL_975 * np.sqrt(variance), 0, 1)
        return float(low), float(high)

    @labelled
    def coords(self) -> pd.DataFrame:
        """The curve's points."""
        columns = {"threshold": self.thresholds, "specificity": self.specificities}
        return pd.DataFrame(columns | {"sensitivity": self.sensitivities})

    @property
    def best(self) -> pd.DataFrame:
        """The points with the largest sum of sensitivity and specificity (Youden's rule)."""
        sums = self.sensitivities + self.specificities
        return self.coords[sums > sums.max() - 1e-12].reset_index(drop=True)

    def _sections(self) -> Iterator[Section]:
        control, case = map(label_text, self.levels)
        low, high = (format_number(limit, 4) for limit in self.ci)
        lines = [
            f"Data: {counted(self.controls.sum(), 'control')} ({control}) {self.direction} "
            f"{counted(self.cases.sum(), 'case')} ({case}).",
            f"Area under the curve: {format_number(self.auc, 4)}",
            f"95% CI: {low}-{high} (DeLong)",
        ]
        yield Section(None, "\n".join(lines + _left_out(self.missing)))


def _median(values: Floats, counts: np.ndarray) -> float:
    below = counts.cumsum()
    half = below[-1] / 2
    return (values[below.searchsorted(half)] + values[below.searchsorted(half, "right")]) / 2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MulticlassROC(Measure):
    """`curves` has each class against the rest, `aucs` their areas and `auc` the mean of those.

    `levels` are all that are known, with rows or without.
    """

    levels: tuple[Any, ...]
    places: dict[Any, int]
    truth: Codes
    scores: Floats
    weights: Floats | None
    missing: int | float

    def __float__(self) -> float:
        return self.auc

    def __getitem__(self, label: Any) -> ROC:
        if label not in self.places:
            raise KeyError(f"there is no curve for {label!r}, only for {listing(self.places)}.")
        return self._curves[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.places)

    @cached_property
    def _curves(self) -> dict[Any, ROC]:
        return {
            label: ROC.of(
                self.scores[:, k],
                self.truth == k,
                self.weights,
                levels=("rest", label),
                direction="<",
            )
            for label, k in self.places.items()
        }

    @property
    def curves(self) -> Mapping[Any, ROC]:
        return MappingProxyType(self._curves)

    @labelled
    def aucs(self) -> pd.Series:
        areas = [curve.auc for curve in self.curves.values()]
        return pd.Series(areas, label_index(list(self.places)))

    @property
    def auc(self) -> float:
        return float(self.aucs.mean())

    @cached_property
    def hand_till(self) -> float:
        """The mean area over all pairs of classes, which pROC's multiclass.roc gives."""
        areas = []
        for pair in itertools.permutations(self.places.values(), 2):
            rows = np.flatnonzero((self.truth == pair[0]) | (self.truth == pair[1]))
            weights = None if self.weights is None else self.weights[rows]
            scores, is_case = self.scores[rows, pair[1]], self.truth[rows] == pair[1]
            areas.append(area_under_curve(*tally_scores(scores, is_case, weights)[1:]))
        return float(np.mean(areas))

    def _sections(self) -> Iterator[Section]:
        yield Section("Area under the curve, each class against the rest:", self.aucs, digits=4)
        lines = [
            f"Mean: {format_number(self.auc, 4)}",
            f"Multi-class area under the curve (Hand and Till): {format_number(self.hand_till, 4)}",
        ]
        yield Section(None, "\n".join(lines + _left_out(self.missing)))
