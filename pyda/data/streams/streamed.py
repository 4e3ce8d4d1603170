"""Training data in a stream: one more `Source`, whose blocks are `Sample`s."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NoReturn, Self, TypeVar

import numpy as np

from pyda.core.accumulate import Basis
from pyda.core.matrix import Floats
from pyda.core.stats import GroupStats
from pyda.data.design import Design
from pyda.data.sample import Sample, require_scatter_memory
from pyda.data.source import Source, needs_rows
from pyda.data.streams.indicators import MOST_INDICATORS
from pyda.data.streams.rows import class_copies
from pyda.data.streams.samples import BlockSample, Reading, changed
from pyda.data.streams.stream import Block, Each, Request, Stream
from pyda.data.streams.sums import MOST_KEPT, Sums
from pyda.data.streams.survey import survey_moments

T = TypeVar("T")

MANY_LEVELS = f"a design with factors and over {MOST_INDICATORS:,} levels and columns"


@dataclass(frozen=True, eq=False, kw_only=True)
class Streamed(Source):
    """The stream has `size` rows, of which `incomplete` ones were dropped.

    `known`, if given, has the statistics without a pass. `measured` and `counted` keep results.
    """

    stream: Stream
    request: Request
    reading: Reading
    size: int
    incomplete: int
    has_every_row: bool
    known: Callable[[bool], GroupStats] | None = None
    measured: dict[bool, GroupStats] = field(default_factory=dict)
    counted: list[tuple[list[int], np.ndarray]] = field(default_factory=list)
    is_streamed: ClassVar[bool] = True

    @property
    def dropped(self) -> int:
        return self.incomplete

    def task(
        self, work: Callable[[Any], Any], purpose: str, even_empty: bool = False, **changes: Any
    ) -> tuple[Callable[[Block], Each], Request]:
        """What the stream needs to do `work` on each block's sample."""
        run = partial(self.reading.run, work, purpose, even_empty)
        return run, replace(self.request, purpose=purpose, **changes)

    def add_up(self, work: Callable[[Any], T], purpose: str, **changes: Any) -> T:
        value, rows = self.stream.add_up(*self.task(work, purpose, **changes)) or (None, 0)
        if rows != self.size:
            raise changed(purpose)
        return value  # type: ignore[return-value]

    def map(self, work: Callable[[Any], T], purpose: str, **changes: Any) -> Iterator[T]:
        """`work` of each block's sample, in order."""
        seen = 0
        for value, rows in self.stream.map(*self.task(work, purpose, **changes)):
            seen += rows
            if value is not None:
                yield value
        if seen != self.size:
            raise changed(purpose)

    def stats(self, per_class: bool) -> GroupStats:
        if self.known:
            return self.known(per_class)
        if True not in self.measured and per_class not in self.measured:
            require_scatter_memory(len(self.classes) if per_class else 1, len(self.design.columns))
            purpose = MANY_LEVELS
            if self.measured:
                purpose = "a covariance for each of so many classes and columns"
            if any(each.kind == "ordered" for each in self.design.learned.codings.values()):
                purpose += ", or a contrast that hardly varies in a class,"
            # A pass costs more than keeping the classes apart, in case that is asked for next.
            most = math.inf if per_class else MOST_KEPT
            self.keep(self.add_up(partial(_sums, most=most), purpose).stats(self.classes))
        stats = self.measured.get(True) or self.measured[False]
        return stats if per_class else stats.pooled()

    def keep(self, stats: GroupStats) -> None:
        self.require_range(stats.means, stats.scatter.diagonal(axis1=1, axis2=2))
        self.measured[stats.per_class] = stats

    def remeasure(self, basis: Basis) -> GroupStats:
        purpose = "an accurate fit of columns that are nearly collinear"
        return self.add_up(partial(Sample.remeasure, basis=basis), purpose)

    def rows(self, purpose: str) -> NoReturn:
        raise needs_rows(purpose)

    def omitted_rows(self) -> np.ndarray | None:
        if not self.incomplete:
            return None
        return np.concatenate(self.add_up(_omitted, "'na_action'", even_empty=True))

    def copies(self, purpose: str) -> tuple[list[int], np.ndarray]:
        """The blocks' keys, and their `class_copies` (blocks, K)."""
        if not self.counted:
            keys, copies = zip(*self.add_up(_copies, purpose), strict=True)
            self.counted.append((list(keys), np.array(copies)))
        return self.counted[0]

    def derived(self, step: Callable[[Any], Any], **changes: Any) -> Self:
        """The source whose samples are `step` of this one's."""
        reading = replace(self.reading, steps=(*self.reading.steps, step))
        fresh: dict[str, Any] = {"known": None, "measured": {}, "counted": []}
        return replace(self, reading=reading, **fresh | changes)

    def part(
        self,
        choose: Callable[[BlockSample], tuple[np.ndarray, Floats | None]],
        present: np.ndarray,
        known: Callable[[bool], GroupStats] | None = None,
    ) -> Self:
        """The rows that `choose` gives, at its weights, if any. Their classes are `present`."""
        classes = tuple(self.classes[k] for k in present)
        return self.derived(
            lambda sample: sample.some(*choose(sample), classes),
            classes=classes,
            known=known,
            is_part=True,
            has_every_row=False,
        )

    def relearned(self, purpose: str) -> Self:
        """With poly(), scale() and the like learned from these rows alone."""
        if not self.design.learned.moments:
            return self
        structure, learned = self.design.structure, self.design.unlearned()
        known = replace(learned, ranks=self.reading.ranks)
        while found := self.add_up(
            lambda sample: survey_moments(_frame(sample), known, structure, sample.weights),
            purpose,
        ).moments:
            learned.moments.update(found)
        design = replace(self.design, learned=learned)
        return self.derived(partial(with_design, design=design), design=design)


def with_design(sample: Sample, design: Design) -> Sample:
    return replace(sample, design=design, x=design.matrix(_frame(sample)))


def _frame(sample: Sample) -> Any:
    return sample.frame_of(np.arange(len(sample)))


def _sums(sample: Sample, most: float) -> Sums:
    return Sums.of(sample.x, sample.codes, sample.classes, sample.weights, most)


def _copies(sample: BlockSample) -> list[tuple[int, np.ndarray]]:
    return [(sample.block.key, class_copies(sample.codes, sample.weights, len(sample.classes)))]


def _omitted(sample: BlockSample) -> list[np.ndarray]:
    return [] if sample.omitted is None else [sample.omitted + sample.start]
