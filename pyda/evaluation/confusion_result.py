"""A confusion matrix with the statistics and the printout of caret's confusionMatrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.errors import counted
from pyda.evaluation.scoring import share
from pyda.models.fit import whole_if_possible
from pyda.models.labelled import frame, labelled, series
from pyda.rbase.display import Printable, Section
from pyda.rbase.format import format_numbers, format_p_value, label_text, pad, printed_labels
from pyda.rbase.printing import grid_lines
from pyda.rbase.table import Table

_SENS_SPEC = ["Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value"]
_PREC_RECALL = ["Precision", "Recall", "F1"]
_ALWAYS = ["Prevalence", "Detection Rate", "Detection Prevalence", "Balanced Accuracy"]
MODES = {
    "sens_spec": _SENS_SPEC + _ALWAYS,
    "prec_recall": _PREC_RECALL + _ALWAYS,
    "everything": _SENS_SPEC + _PREC_RECALL + _ALWAYS,
}
_BY_CLASS = pd.Index(MODES["everything"])
_ACCURACY = [f"Accuracy{name}" for name in ("Lower", "Upper", "Null", "PValue")]
_OVERALL = pd.Index(["Accuracy", "Kappa", *_ACCURACY, "McnemarPValue"])


def _overall(cells: Floats) -> list[float]:
    from scipy.special import betainc, betaincinv, chdtrc

    total, right = cells.sum(), cells.trace()
    wrong, truth = total - right, cells.sum(axis=0) / total
    chance = truth @ cells.sum(axis=1) / total
    above = np.tri(len(cells), k=-1, dtype=bool)
    gaps = np.abs(cells - cells.T)[above]
    if len(cells) == 2 and gaps.any():
        gaps -= 1
    return [
        right / total,
        share(right / total - chance, 1 - chance),
        betaincinv(right, wrong + 1, 0.025) if right else 0,
        betaincinv(right + 1, wrong, 0.975) if wrong > 0 else 1,
        truth.max(),
        betainc(right, wrong + 1, truth.max()) if right else 1,
        chdtrc(len(gaps), share(gaps**2, (cells + cells.T)[above]).sum()),
    ]


def _by_class(cells: Floats, prevalence: Floats | None) -> Floats:
    """(K, 11): each class against the rest."""
    total, hits, true, called = cells.sum(), cells.diagonal(), cells.sum(axis=0), cells.sum(axis=1)
    common = true / total if prevalence is None else prevalence
    sensitivity, precision = share(hits, true), share(hits, called)
    specificity = share(total - true - called + hits, total - true)
    found, cleared = sensitivity * common, specificity * (1 - common)
    return np.column_stack(
        [
            sensitivity,
            specificity,
            share(found, found + (1 - specificity) * (1 - common)),
            share(cleared, cleared + (1 - sensitivity) * common),
            precision,
            sensitivity,
            share(2 * precision * sensitivity, precision + sensitivity),
            common,
            hits / total,
            called / total,
            (sensitivity + specificity) / 2,
        ]
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConfusionMatrix(Printable):
    """caret's `table` (predictions in rows), `overall`, `by_class` and `positive`.

    `missing` counts the rows that are in none of them, for want of a prediction or a true class.
    """

    cells: Floats
    levels: tuple[Any, ...]
    positive: Any
    dnn: tuple[Any, ...]
    prevalence: Floats | None
    mode: str
    missing: int | float

    @labelled
    def table(self) -> Table:
        return Table.from_counts(whole_if_possible(self.cells), self.levels, self.levels, self.dnn)

    @labelled
    def overall(self) -> pd.Series:
        return series(np.array(_overall(self.cells), float), _OVERALL.view())

    @property
    def accuracy(self) -> float:
        return float(self.cells.trace() / self.cells.sum())

    @property
    def kappa(self) -> float:
        return float(self.overall["Kappa"])

    @labelled
    def by_class(self) -> Any:
        """For two classes a Series about the `positive` one; else a row for each class."""
        values = _by_class(self.cells, self.prevalence)
        if len(self.levels) == 2:
            return series(values[self.levels.index(self.positive)], _BY_CLASS.view())
        return frame(values, self.levels, _BY_CLASS.view())

    def _overall_lines(self) -> list[tuple[str, str]]:
        overall = self.overall.to_numpy()
        accuracy, kappa, lower, upper, null = (
            "NaN" if np.isnan(value) else label_text(round(value, 4))
            for value in overall[:5].tolist()
        )
        p_accuracy, p_mcnemar = _p_value_texts(overall[5:])
        return [
            ("", ""),
            ("Accuracy", accuracy),
            ("95% CI", f"({lower}, {upper})"),
            ("No Information Rate", null),
            ("P-Value [Acc > NIR]", p_accuracy),
            ("", ""),
            ("Kappa", kappa),
            ("", ""),
            ("Mcnemar's Test P-Value", p_mcnemar),
        ]

    def _missing_note(self) -> str:
        return f"Left out for want of a prediction or a true class: {counted(self.missing, 'row')}"

    def __str__(self) -> str:
        shown, pairs = MODES[self.mode], self._overall_lines()
        cells = [_statistic_texts(row, shown) for row in _by_class(self.cells, self.prevalence)]
        lines = ["Confusion Matrix and Statistics", "", repr(self.table)]
        if len(self.levels) == 2:
            values = cells[self.levels.index(self.positive)]
            pairs += [("", ""), *zip(shown, values, strict=True), ("", "")]
            pairs += [("'Positive' Class", printed_labels([self.positive])[0]), ("", "")]
            lines += _pair_lines(pairs)
        else:
            names = [f"Class: {name}" for name in printed_labels(self.levels)]
            lines += ["", "Overall Statistics", *_pair_lines(pairs), "", "Statistics by Class:"]
            lines += ["", *grid_lines(cells, shown, names)]
        return "\n".join(lines + ["", self._missing_note()] * bool(self.missing))

    def _sections(self) -> Iterator[Section]:
        yield Section("Confusion Matrix and Statistics", self.table)
        yield Section("Overall Statistics", self.overall.to_frame().T.set_axis([""]), digits=4)
        title = "Statistics by Class:"
        if len(self.levels) == 2:
            title = f"'Positive' Class: {label_text(self.positive)}"
        yield Section(title, self.by_class[MODES[self.mode]].T, digits=4)
        if self.missing:
            yield Section(None, self._missing_note())


def _p_value_texts(values: Floats) -> list[str]:
    """R formats p-values together: they share decimals, and a bound shrinks to fit beside them."""
    texts, is_tiny = np.array([*map(format_p_value, values)], object), values < np.finfo(float).eps
    for alike in values >= 1e-4, (values < 1e-4) & ~is_tiny:
        texts[alike] = format_numbers(values[alike], 4)
    if widths := [len(text) for text in texts[~is_tiny & ~np.isnan(values)]]:
        texts[is_tiny] = "<2e-16" if widths[0] < 7 else "< 2e-16" if widths[0] < 8 else "< 2.2e-16"
    return texts.tolist()


def _statistic_texts(values: Floats, shown: list[str]) -> list[str]:
    """caret shows NA for a rate of no rows, and NaN for a 0 / 0 of rates that exist."""
    named = dict(zip(MODES["everything"], values, strict=True))
    parts = dict.fromkeys(_SENS_SPEC[2:], _SENS_SPEC[:2]) | {"F1": _PREC_RECALL[:2]}
    texts = format_numbers(np.array([named[name] for name in shown]), 4)
    for at, name in enumerate(shown):
        if (
            name in parts
            and np.isnan(named[name]) > np.isnan([named[p] for p in parts[name]]).any()
        ):
            texts[at] = "NaN"
    return pad(texts)


def _pair_lines(pairs: list[tuple[str, str]]) -> list[str]:
    names = pad([name and f"{name} :" for name, _ in pairs])
    values = pad([value for _, value in pairs], right=False)
    return [f" {name} {value}" for name, value in zip(names, values, strict=True)]
