"""From a block of a stream to its complete rows, as `training_data` reads a whole frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.fingerprint import fingerprint
from pyda.core.matrix import Codes, Columns, Floats, Matrix
from pyda.data.folds import copies_of
from pyda.data.formula.terms import Terms
from pyda.data.frames import Frame, is_numeric
from pyda.data.row_options import frequency_weights, subset_positions
from pyda.data.streams.stream import Block
from pyda.data.training import gaps_outside_x, incomplete_rows, split_columns
from pyda.errors import PydaError


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows at `positions` (None: all) of a block. Others were `omitted` for their `gaps`."""

    x: Matrix
    codes: Codes
    weights: Floats | None
    positions: np.ndarray | None
    omitted: np.ndarray | None = None
    gaps: tuple[str, ...] = ()
    checksum: float = 0


def class_copies(codes: Codes, weights: Floats | None, classes: int) -> np.ndarray:
    """How many rows each class has, as folds deal them."""
    each = None if weights is None else copies_of(weights)[0]
    return np.bincount(codes, each, classes).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to read any block. `grouping` and `weights` name columns, unless they are None.

    Rows get a checksum only if the stream `may_change`. A pass `keeps_index` to compare it with
    that of an argument.
    """

    structure: Terms
    grouping: str | None
    weights: str | None
    omit: bool
    may_change: bool
    keeps_index: bool

    def split(self, block: Block) -> tuple[Frame, Any, Any]:
        """The predictors, the classes unless a formula gives them, and the weights."""
        grouping = block.beside.get("grouping", self.grouping)
        weights = block.beside.get("weights", self.weights)
        return split_columns(block.frame, self.structure.formula, grouping, weights)

    def complete_rows(
        self, block: Block, x: Matrix, columns: tuple[str, ...], codes: Codes
    ) -> Rows:
        """`x` and `codes` cover the whole block."""
        try:
            return self._complete_rows(block, x, columns, codes)
        except PydaError as error:
            if "at position" in str(error):
                error.args = (f"{error} The position counts from the start of its block.",)
            raise

    def _complete_rows(
        self, block: Block, x: Matrix, columns: tuple[str, ...], codes: Codes
    ) -> Rows:
        predictors, _, weights = self.split(block)
        positions = _chosen(block.beside.get("subset"))
        weights = frequency_weights(weights, len(x), positions)
        if positions is not None:
            x, codes = x[positions], codes[positions]
        omitted, names = None, list[str]()
        gaps = gaps_outside_x(self.structure, predictors, codes, positions) if len(x) else {}
        if len(x) and (gaps or not _is_finite(x)):
            given = np.arange(len(x)) if positions is None else positions
            lacking, names = incomplete_rows(x, gaps, columns, given, predictors.index, self.omit)
            omitted, positions, kept = given[lacking], given[~lacking], np.flatnonzero(~lacking)
            x, codes = x[kept], codes[kept]
        if weights is not None and positions is not None:
            weights = weights[positions]
        checksum = self._checksum(predictors) if self.may_change else 0
        return Rows(x, codes, weights, positions, omitted, tuple(names), checksum)

    def _checksum(self, predictors: Frame) -> float:
        """Of the numeric columns, one by one: a block's layout in memory may differ by pass."""
        numbers = list(filter(is_numeric, map(predictors.column, self.structure.variables)))
        sums = fingerprint(Columns(numbers)) if numbers else np.zeros(0)
        if np.isnan(sums).any():
            sums = fingerprint(Columns([np.nan_to_num(c, posinf=0, neginf=0) for c in numbers]))
        return float(sums.sum())


def _is_finite(x: Matrix) -> bool:
    arrays = x.arrays if isinstance(x, Columns) else [x]
    return all(np.isfinite(each).all() for each in arrays if each.dtype.kind == "f")


def require_mask(subset: Any) -> None:
    if pd.api.types.infer_dtype(pd.Series(subset)) not in ("boolean", "empty"):
        raise PydaError(
            "for data in blocks, 'subset' must be a mask, with True or False for each row."
        )


def _chosen(mask: Any) -> np.ndarray | None:
    if mask is None:
        return None
    require_mask(mask)
    return subset_positions(mask, len(mask)) if pd.Series(mask).any() else np.arange(0)
