"""A block as a `Sample`, once the stream's design and classes are known."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyda.core.matrix import Floats
from pyda.data.design import Design
from pyda.data.frames import Frame
from pyda.data.sample import Sample
from pyda.data.streams.indicators import is_factor_coding
from pyda.data.streams.rows import Recipe, Rows, class_copies
from pyda.data.streams.stream import Block, Each
from pyda.data.streams.survey import Visit, gapped_matrix
from pyda.data.training import class_codes
from pyda.errors import PydaError
from pyda.rbase.levels import recode


def changed(purpose: str) -> PydaError:
    return PydaError(
        f"the data has changed since it was first read, and {purpose} needs it as it was. Fit "
        "again, from data that gives the same rows each time."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class BlockSample(Sample):
    """The rows of a `block` that starts at row `start`. It has all of the stream's classes."""

    block: Block
    start: int

    def row_name(self, row: Any) -> str:
        place = row if self.positions is None else self.positions[row]
        return f"the row at position {self.start + place}"

    def some(
        self, rows: np.ndarray, weights: Floats | None, classes: tuple[Any, ...]
    ) -> "BlockSample":
        """Those of `rows` that are in `classes`, with other `weights` if given."""
        numbers = {label: number for number, label in enumerate(classes)}
        codes = recode(self.codes[rows], [numbers.get(label, -1) for label in self.classes])
        if weights is None and self.weights is not None:
            weights = self.weights[rows]
        rows = rows[kept := codes >= 0]
        return replace(
            self,
            classes=classes,
            x=self.x[rows],
            codes=codes[kept],
            weights=None if weights is None else weights[kept],
            positions=rows if self.positions is None else self.positions[rows],
        )


def _by_label(labels: tuple[Any, ...], counts: np.ndarray) -> dict[Any, int]:
    return {label: count for label, count in zip(labels, counts.tolist(), strict=True) if count}


@dataclass(frozen=True, eq=False)
class Reading:
    """All that a worker needs to turn a block into a sample, and then by `steps` into part of one.

    `visits` has the first pass's record of each block, and its first row, by the block's key.
    `ranks` are all that the first pass learned, of which the design keeps some.
    """

    recipe: Recipe
    design: Design
    levels: tuple[Any, ...]
    classes: tuple[Any, ...]
    visits: dict[int, tuple[Visit, int]]
    ranks: dict[str, tuple[Any, ...]]
    steps: tuple[Callable[[Any], Any], ...] = ()

    def _rows(self, block: Block, predictors: Frame, codes: np.ndarray, visit: Visit) -> Rows:
        recipe, design = self.recipe, self.design
        if visit.has_every_row or not any(map(is_factor_coding, design.learned.codings.values())):
            return recipe.complete_rows(block, design.matrix(predictors), design.columns, codes)
        # The rows that are left out may have levels that the design lacks.
        known = replace(design.learned, ranks=self.ranks)
        rows = recipe.complete_rows(
            block, *gapped_matrix(predictors, known, design.structure), codes
        )
        kept = predictors if rows.positions is None else predictors.take(rows.positions)
        return replace(rows, x=design.matrix(kept))

    def sample(self, block: Block, purpose: str) -> BlockSample:
        design, (predictors, labels, _) = self.design, self.recipe.split(block)
        if design.response is not None:
            labels = design.response_values(block.frame)
        codes, found = class_codes(labels, len(block.frame))
        if block.key not in self.visits:
            raise changed(purpose)
        visit, start = self.visits[block.key]
        rows = self._rows(block, predictors, codes, visit)
        copies = _by_label(found, class_copies(rows.codes, rows.weights, len(found)))
        counts_agree = visit.rows == len(codes) and _by_label(visit.labels, visit.copies) == copies
        if not (counts_agree and math.isclose(visit.checksum, rows.checksum)):
            raise changed(purpose)
        sample = BlockSample(
            design=design,
            levels=self.levels,
            classes=found,
            omitted=rows.omitted,
            x=rows.x,
            codes=rows.codes,
            weights=rows.weights,
            frame=predictors,
            positions=rows.positions,
            block=block,
            start=start,
        )
        numbers = {label: number for number, label in enumerate(self.classes)}
        codes = recode(rows.codes, [numbers.get(label, -1) for label in found])
        if codes.min(initial=0) < 0:  # the rows of a class that weighs nothing
            return sample.some(np.arange(len(sample)), None, self.classes)
        return replace(sample, codes=codes, classes=self.classes)

    def run(self, work: Callable[[Any], Any], purpose: str, even_empty: bool, block: Block) -> Each:
        """`work` of the block's sample, or None if that is empty; and the block's rows."""
        sample = self.sample(block, purpose)
        for step in self.steps:
            sample = step(sample) if len(sample) else sample
        return Each([work(sample) if len(sample) or even_empty else None, len(block.frame)])
