"""A Dask collection as a stream. The work goes to the partitions, and only sums come back."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import dask
import numpy as np
import pandas as pd
from dask.task_spec import Alias

from pyda.data.frames import Frame, as_frame
from pyda.data.source import is_dask
from pyda.data.streams.stream import Block, Request, Stream, require_lengths, rows_of, total
from pyda.errors import PydaError
from pyda.progress import progress, shows_progress

T = TypeVar("T")

_FAN_IN = 8
_PARTITIONS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class _Task:
    work: Callable[[Block], Any]
    names: tuple[str, ...]

    def __call__(self, number: int, part: Any, *beside: Any) -> Any:
        values = dict(zip(self.names, beside, strict=True))
        block = Block(as_frame(part), number, f"partition {number}", values)
        return block.run(self.work) if len(part) or any(map(len, beside)) else None


def _is_array(data: Any) -> bool:
    return hasattr(data, "chunks") and not hasattr(type(data), "divisions")


def _parts(data: Any) -> list[Any]:
    if not _is_array(data):
        # Or Dask would join partitions, by how few of their columns a pass reads.
        with dask.config.set({"optimization.tune.active": False}):
            return list(data.to_delayed())
    if data.ndim == 2 and data.numblocks[1] > 1:
        data = data.rechunk({1: -1})
    return data.to_delayed().ravel().tolist()


def _known_lengths(data: Any) -> tuple[int, ...] | None:
    return data.chunks[0] if _is_array(data) and not np.isnan(data.shape[0]) else None


def _lengths(data: Any) -> tuple[int, ...]:
    return _known_lengths(data) or _computed(*map(dask.delayed(len), _parts(data)))


def _span(index: pd.Index) -> tuple[Any, Any] | None:
    return (index.min(), index.max()) if len(index) else None


def _ones(part: Any) -> pd.Series:
    return pd.Series(1, part.index, np.int64, name="row")


def _set_apart(part: Any, partition: int) -> Any:
    return part.set_axis(f"{partition}:" + part.index.astype(str))


def _joined(parts: list[Any], rows: slice) -> Any:
    is_array = isinstance(parts[0], np.ndarray)
    return rows_of(np.concatenate(parts) if is_array else pd.concat(parts), rows)


class Partitions(Stream):
    """A Dask DataFrame, Series or array."""

    def __init__(self, data: Any) -> None:
        if not hasattr(data, "_meta") or getattr(data, "ndim", 0) not in (1, 2):
            raise PydaError(
                f"a Dask {type(data).__name__} is not rows by columns. Pass a Dask DataFrame or a "
                "2-D Dask array."
            )
        # A new handle, so that later assignments to the user's do not reach it.
        self.data = data.copy()

    def head(self) -> Frame:
        data = self.data
        return as_frame(np.empty((0, *data.shape[1:])) if _is_array(data) else data._meta)

    @property
    def is_frame(self) -> bool:
        return not _is_array(self.data)

    @property
    def divisions(self) -> tuple[Any, ...] | None:
        return self.data.divisions if getattr(self.data, "known_divisions", False) else None

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        return _lengths(self.data)

    @cached_property
    def repeats_labels(self) -> bool:
        """Whether joining other rows to the frame by its index could mix them up."""
        if not self.is_frame or self.divisions is not None:
            return False
        index = self.data.index
        spans = sorted(filter(None, _computed(*map(dask.delayed(_span), _parts(index)))))
        if all(earlier[1] < later[0] for earlier, later in itertools.pairwise(spans)):
            return False
        return index.nunique().compute() < len(index)

    def _aligned(self, name: str, values: Any) -> list[Any]:
        """`values`, cut as the data is."""
        if is_dask(values):
            parts, known = _parts(values), (_known_lengths(values), _known_lengths(self.data))
            if len(parts) == len(_parts(self.data)) and (None in known or known[0] == known[1]):
                return parts
        ends = list(itertools.accumulate(self.lengths))
        cuts = list(map(slice, [0, *ends], ends))
        if not is_dask(values):
            require_lengths({name: values}, ends[-1])
            return [dask.delayed(rows_of(values, cut), traverse=False) for cut in cuts]
        edges = np.cumsum([0, *_lengths(values)])
        require_lengths({name: range(edges[-1])}, ends[-1])
        aligned = []
        for cut in cuts:
            first = min(int(edges.searchsorted(cut.start, "right")), len(parts)) - 1
            last = max(int(edges.searchsorted(cut.stop)), first + 1)
            within = slice(int(cut.start - edges[first]), int(cut.stop - edges[first]))
            aligned.append(dask.delayed(_joined)(parts[first:last], within))
        return aligned

    def _needed(self, request: Request) -> Any:
        data = self.data
        if isinstance(data._meta, pd.DataFrame):
            return data[[name for name in data.columns if request.needs(str(name))]]
        return data

    def alongside(
        self,
        work: Callable[[Block], Any],
        request: Request,
        meta: Any,
        starts: dict[int, int] | None = None,
    ) -> Any:
        """`work`'s rows as a collection that Dask knows to line up with the frame's.

        It would match any other by shuffling on the index, which mixes up repeated labels. If
        `work` needs the blocks of an earlier pass, `starts` has the first row of each by its key.
        """
        # Dask joins the partitions of which few columns are read, and then miscounts a single one.
        data = self._needed(request) if starts is None else self.data
        if data.ndim == 2:
            # Dask cannot see what a mapped function reads, so it would read a column that is used
            # beside the result again, in other partitions. It does see what this step reads.
            data = data.rename(columns=str)

        def run(part: Any, key: int = 0) -> Any:
            return Block(as_frame(part), key, "a partition", {}).run(work) if len(part) else meta

        if starts is None:
            return data.map_partitions(run, meta=meta, enforce_metadata=False)
        keys, firsts = list(starts), np.array(list(starts.values()))

        def run_blocks(part: Any, counted: pd.Series) -> Any:
            # Dask may join and renumber partitions, so only a count of the rows tells the blocks.
            if not len(part):
                return meta
            blocks = firsts.searchsorted(counted.to_numpy() - 1, "right") - 1
            ends = [*np.flatnonzero(np.diff(blocks)) + 1, len(part)]
            spans = itertools.pairwise([0, *ends])
            return pd.concat([run(part.iloc[a:b], keys[blocks[a]]) for a, b in spans])

        counted = data.map_partitions(_ones, meta=("row", np.int64)).cumsum()
        return data.map_partitions(run_blocks, counted, meta=meta, enforce_metadata=False)

    def collection(self, parts: list[Any], meta: Any) -> Any:
        """Delayed rows for each partition, which Dask can join to the data only by index."""
        import dask.dataframe

        if self.repeats_labels:
            # Dask would join these by label, at random. Now it finds none to join by.
            parts = [dask.delayed(_set_apart)(part, at) for at, part in enumerate(parts)]
            meta = _set_apart(meta, 0)
        return dask.dataframe.from_delayed(parts, meta, self.divisions, verify_meta=False)

    def tasks(self, work: Callable[[Block], Any], request: Request) -> list[Any]:
        """A delayed `work` for each partition, which gives None if that is empty."""
        data = self._needed(request)
        beside = [self._aligned(name, values) for name, values in request.beside.items()]
        task = dask.delayed(_Task(work, tuple(request.beside)), name="pyda", pure=False)
        return [task(*each) for each in zip(itertools.count(), _parts(data), *beside)]

    def map(self, work: Callable[[Block], T], request: Request) -> Iterator[T]:
        tasks = self.tasks(work, request)
        for start in progress(range(0, len(tasks), _PARTITIONS_AT_ONCE), "Reading partitions"):
            results = _computed(*tasks[start : start + _PARTITIONS_AT_ONCE])
            yield from (result for result in results if result is not None)

    def add_up(self, work: Callable[[Block], Any], request: Request) -> Any:
        sums = self.tasks(work, request)
        while len(sums) > 1:
            starts = range(0, len(sums), _FAN_IN)
            sums = [dask.delayed(total)(*sums[start : start + _FAN_IN]) for start in starts]
        if not shows_progress():
            return _computed(sums[0])[0]
        from tqdm.dask import TqdmCallback

        # A cluster ignores this, and shows its progress in its own dashboard.
        with TqdmCallback(desc="Reading partitions", delay=1, leave=False):
            return _computed(sums[0])[0]


def _computed(*results: Any) -> tuple[Any, ...]:
    """On the user's scheduler."""
    together = dask.delayed(tuple)(list(results))
    # from_delayed(verify_meta=False) makes aliases under the wrong key, which Dask fails to fuse.
    tasks = together.__dask_graph__().items()
    can_fuse = not any(isinstance(task, Alias) and task.key != key for key, task in tasks)
    # Unless reading a partition and working on it are one task, an idle worker fetches its rows.
    with dask.config.set({"optimization.fuse.delayed": can_fuse}):
        return together.compute()
