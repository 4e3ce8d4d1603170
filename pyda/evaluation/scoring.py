"""Predictions set against the truth, and the table of counts that they add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pyda.core.matrix import Codes, Floats
from pyda.core.rules import Posteriors
from pyda.errors import PydaError, counted, listing
from pyda.models.fit import whole_if_possible
from pyda.models.labelled import label_index, labelled
from pyda.rbase.display import Printable, Section
from pyda.rbase.format import format_number
from pyda.rbase.levels import code_type, factorize, level_positions
from pyda.rbase.table import Table

UNASSIGNED = "(unassigned)"


def share(part: Any, whole: Any) -> Any:
    """part / whole, with NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(part, whole)


def whole(count: Any) -> int | float:
    return whole_if_possible(np.array(count, float)).item()


def align_labels(
    values: Any, known: Sequence[Any], is_block: bool = False
) -> tuple[Codes, tuple[Any, ...]]:
    """Codes into `known`, followed by any other labels that occur. As in R, 1 matches "1".

    Unless `values` are just a block of the labels, some must be known.
    """
    codes, found = factorize(values)
    labels, recoded = list(known), level_positions(found, known)
    for code, label in enumerate(found):
        if recoded[code] < 0 and (len(found) > 100 or (codes == code).any()):
            recoded[code] = len(labels)
            labels.append(label)
    is_foreign = len(labels) > len(known) > 0 and not is_block
    if is_foreign and not any(0 <= at < len(known) for at in recoded):
        raise PydaError(
            f"the labels {listing(found)} have none in common with the classes {listing(known)}. "
            "Code both in the same way."
        )
    if recoded != list(range(len(found))):
        codes = np.array([*recoded, -1], code_type(len(labels))).take(codes)
    return codes, tuple(labels)


def cross_counts(rows: Codes, columns: Codes, shape: Sequence[int], weights: Any) -> Floats:
    """Counts of each pair of codes, with an extra last row and column for code -1."""
    height, width = shape[0] + 1, shape[1] + 1
    cells = rows.astype(code_type(height * width)) * width + (width + 1)
    np.add(cells, columns, out=cells, casting="unsafe")
    counts = np.bincount(cells, weights, height * width).reshape(height, width)
    order = [np.arange(1, size + 1) % size for size in (height, width)]
    return counts[order[0]][:, order[1]].astype(float)


@dataclass(frozen=True, eq=False)
class Tally:
    """`cells` has a row for each true label and a column for each class, then for unassigned.

    `incomplete` rows lack a predictor or their label. Tallies of blocks of rows add.
    """

    cells: Floats
    incomplete: float = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(self.cells + other.cells, self.incomplete + other.incomplete)

    @property
    def correct(self) -> Floats:
        """For each true label."""
        classes = self.cells.shape[1] - 1
        return np.append(self.cells.diagonal()[:classes], np.zeros(len(self.cells) - classes))


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows with their `truth`, coded into `labels`, and `posteriors` for the leading labels."""

    labels: tuple[Any, ...]
    truth: Codes
    posteriors: Posteriors
    weights: Floats | None = None

    @property
    def is_wrong(self) -> np.ndarray:
        return self.truth != self.posteriors.codes

    def tally(self) -> Tally:
        truth, codes, probabilities = (
            self.truth,
            self.posteriors.codes,
            self.posteriors.probabilities,
        )
        if codes.min() < 0:
            truth = np.where(np.isnan(probabilities[:, 0]), -1, truth)
        shape = len(self.labels), probabilities.shape[1]
        counts = cross_counts(truth, codes, shape, self.weights)
        return Tally(counts[:-1], float(counts[-1].sum()))


class Measure(Printable):
    """A result that stands for one number, which `float()` and f"{result:.3f}" give."""

    def __float__(self) -> float:
        raise NotImplementedError

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ErrorRate(Measure):
    """An error rate, overall and by class. `float()` of it is `error`.

    An unassigned row counts as an error. An incomplete row cannot be scored, and is counted apart.
    `levels` are the fit's, empty ones included.
    """

    title: str
    labels: tuple[Any, ...]
    levels: tuple[Any, ...] = ()
    tally: Tally
    scored: Scored | None = None
    costs: Floats | None = None

    def __float__(self) -> float:
        return self.error

    @property
    def n(self) -> int | float:
        """The rows that were scored."""
        return whole(self.tally.cells.sum())

    @cached_property
    def errors(self) -> int | float:
        """The rows that were misclassified or left unassigned."""
        return whole((self.tally.cells.sum(axis=1) - self.tally.correct).sum())

    @property
    def error(self) -> float:
        return self.errors / self.n

    @property
    def accuracy(self) -> float:
        return 1 - self.error

    @property
    def unassigned(self) -> int | float:
        return whole(self.tally.cells[:, -1].sum())

    @property
    def incomplete(self) -> int | float:
        return whole(self.tally.incomplete)

    @property
    def error_assigned(self) -> float:
        """The error rate among the rows that were assigned."""
        return float(share(self.errors - self.unassigned, self.n - self.unassigned))

    @property
    def mean_cost(self) -> float | None:
        """With `cost`, its mean over the assigned rows of the classes that it covers."""
        if self.costs is None:
            return None
        cells = self.tally.cells[: len(self.costs), :-1]
        return float(share((cells * self.costs).sum(), cells.sum()))

    @labelled
    def table(self) -> Table:
        """Counts with the truth in rows."""
        cells = self.tally.cells
        columns = [*self.labels[: cells.shape[1] - 1], *[UNASSIGNED] * bool(self.unassigned)]
        counts = whole_if_possible(cells[:, : len(columns)])
        return Table.from_counts(counts, self.labels, columns, ["truth", "predicted"])

    @labelled
    def by_class(self) -> pd.DataFrame:
        """Each true class's rows `n`, `errors` and rate of `error`."""
        sizes = self.tally.cells.sum(axis=1)
        errors = sizes - self.tally.correct
        columns = {"n": whole_if_possible(sizes), "errors": whole_if_possible(errors)}
        return pd.DataFrame(columns | {"error": share(errors, sizes)}, label_index(self.labels))

    def _headline(self) -> str:
        rows = counted(round(self.n, 2), "row")
        return f"{format_number(self.error, 4)} ({round(self.errors, 2):,} of {rows})"

    def _sections(self) -> Iterator[Section]:
        lines = [f"{self.title}: {self._headline()}"]
        if self.unassigned:
            lines.append(
                f"Unassigned, and counted as errors: {counted(self.unassigned, 'row')}. "
                f"Error among the others: {format_number(self.error_assigned, 4)}"
            )
        if self.incomplete:
            lines.append(f"Incomplete, and not scored: {counted(self.incomplete, 'row')}")
        if self.costs is not None:
            lines.append(f"Mean cost: {format_number(self.mean_cost, 4)}")
        yield Section(None, "\n".join(lines))
        yield Section(None, self.table, repr(self.table))
        yield Section("By class:", self.by_class, digits=4)
