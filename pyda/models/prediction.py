"""What predict() and CV=True return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.core.rules import Posteriors
from pyda.models.labelled import Classes, frame, label_index, level_dtype, shallow_copy
from pyda.rbase.display import Printable, Section, section_text
from pyda.rbase.levels import level_positions, recode
from pyda.rbase.printing import print_matrix

_LARGEST_COPIED = 1 << 15


def discriminant_names(count: int) -> list[str]:
    return [f"LD{axis + 1}" for axis in range(count)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction(Printable):
    """Each row's `class_`, `posterior` and, for LDA, discriminant scores `x`.

    `pred["class"]` works too. A row with a missing or infinite value is missing throughout.
    """

    arrays: Posteriors
    levels: tuple[Any, ...]
    classes: tuple[Any, ...]
    index: pd.Index
    has_row_names: bool = True
    na_action: np.ndarray | None = None

    @property
    def class_(self) -> pd.Series:
        """The assigned class, as a categorical Series."""
        codes = self.arrays.codes.copy()
        if self.classes != self.levels:
            codes = recode(codes, level_positions(self.classes, self.levels))
        values = pd.Categorical.from_codes(codes, dtype=level_dtype(*self.levels), validate=False)
        return Classes(values, index=self.index.view(), name="class", copy=False)

    @property
    def posterior(self) -> pd.DataFrame:
        """The probability of each class."""
        return self._table("_posterior", self.arrays.probabilities, self.classes)

    @property
    def x(self) -> pd.DataFrame | None:
        """The discriminant scores, or None for a model that has none."""
        if (scores := self.arrays.scores) is None:
            return None
        return self._table("_x", scores, discriminant_names(scores.shape[1]))

    def _table(self, key: str, values: Floats, columns: Sequence[Any]) -> pd.DataFrame:
        """Edits stay with the editor: few values are copied now, and many by pandas on a write."""
        if values.size <= _LARGEST_COPIED:
            rows = self.index.view()
            return pd.DataFrame(values.copy("K"), rows, label_index(columns), copy=False)
        if key not in vars(self):
            vars(self)[key] = frame(values, self.index, columns)
        return shallow_copy(vars(self)[key])

    def keys(self) -> list[str]:
        return ["class", "posterior"] + (["x"] if self.arrays.scores is not None else [])

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> Any:
        if name not in (*self.keys(), "class_"):
            raise KeyError(f"{name!r} is not one of {self.keys()}")
        return getattr(self, "class_" if name == "class" else name)

    def _printed_rows(self) -> pd.Index | None:
        """R's row names. An unnamed integer index counts rows from 0, and R counts from 1."""
        if not self.has_row_names:
            return None
        is_positions = self.index.name is None and self.index.dtype.kind in "iu"
        return self.index + 1 if is_positions else self.index

    def _sections(self) -> Iterator[Section]:
        yield Section("$class", self.class_)
        for name in self.keys()[1:]:
            yield Section(f"${name}", self[name])

    def __str__(self) -> str:
        classes = Section("$class", self.class_)
        parts, rows = [section_text(classes)], self._printed_rows()
        for name, matrix in ((name, self[name]) for name in self.keys()[1:]):
            parts.append(f"${name}\n{print_matrix(matrix.to_numpy(), rows, matrix.columns)}")
        return "\n\n".join(parts) + "\n"
