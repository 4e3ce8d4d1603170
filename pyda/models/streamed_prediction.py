"""Predictions for data in blocks. Nothing is computed until it is asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pyda.core.rules import Posteriors
from pyda.data.design import Design
from pyda.data.frames import Frame
from pyda.data.sample import Sample
from pyda.data.streams import as_stream
from pyda.data.streams.stream import Block, Request, Stream
from pyda.errors import PydaError
from pyda.limits import require_memory
from pyda.models.fit import Classifier, Fit
from pyda.models.prediction import Prediction
from pyda.output import FilePath, write_atomically, write_csv
from pyda.rbase.display import Immutable


@dataclass(frozen=True, eq=False, repr=False)
class StreamedPrediction(Immutable):
    """`blocks()` gives a `Prediction` for each block, `save` writes them, `compute()` joins them.

    For Dask data, `class_`, `posterior` and `x` are lazy Dask collections with the data's
    partitions. For other streams they come from `compute()`.
    """

    stream: Stream
    blocks: Callable[[], Iterator[Prediction]]
    task: tuple[Callable[[Block], Any], Request]
    empty: Prediction
    # The rule for each block's sample, if these are the training rows.
    of_sample: Callable[[Sample], Posteriors] | None = None
    has_every_row: bool = True
    # Where the blocks of the training rows start, by their keys.
    starts: dict[int, int] | None = None

    def __repr__(self) -> str:
        return (
            f"<Predictions of {', '.join(self.empty.keys())} for data in blocks, not yet computed. "
            "See save(), blocks() and compute().>"
        )

    def compute(self) -> Prediction:
        """All the predictions, in memory."""
        return self._whole

    @cached_property
    def _whole(self) -> Prediction:
        parts, size = [], 0
        for part in self.blocks():
            parts.append(part)
            size += part.arrays.probabilities.nbytes
            require_memory(3 * size, "all the predictions", "Use save() or blocks().")
        parts = parts or [self.empty]
        arrays = [(p.arrays.codes, p.arrays.probabilities, p.arrays.scores) for p in parts]
        joined = [None if a[0] is None else np.concatenate(a) for a in zip(*arrays, strict=True)]
        index = parts[0].index.append([part.index for part in parts[1:]])
        if not parts[0].has_row_names:
            index = pd.RangeIndex(len(index))
        return replace(parts[0], arrays=Posteriors(*joined), index=index)  # type: ignore[arg-type]

    def __getitem__(self, name: str) -> Any:
        meta = _part(None, name, self.empty)
        if not hasattr(self.stream, "tasks"):
            return self._whole[name]
        stream: Any = self.stream
        (work, request), empty = self.task, self.empty
        if stream.is_frame and self.has_every_row and not request.beside:
            return stream.alongside(
                lambda block: _part(work(block), name, empty), request, meta, self.starts
            )
        import dask

        parts = [dask.delayed(_part)(task, name, empty) for task in self._tasks]
        return stream.collection(parts, meta)

    @cached_property
    def _tasks(self) -> list[Any]:
        return self.stream.tasks(*self.task)  # type: ignore[attr-defined]

    @property
    def class_(self) -> Any:
        return self["class"]

    @property
    def posterior(self) -> Any:
        return self["posterior"]

    @property
    def x(self) -> Any:
        return self["x"] if "x" in self.empty else None

    def save(self, path: FilePath) -> None:
        """Write any ids, the class, the posteriors and the scores: as Parquet or CSV."""
        suffix = Path(path).suffix.lower() if isinstance(path, str | PathLike) else ""
        if suffix not in ("", ".csv", ".txt", ".parquet"):
            raise PydaError(f"cannot write '{path}': end its name in .csv or .parquet.")
        with write_atomically(path, getattr(self.stream, "paths", ())) as file:
            tables = map(_table, self.blocks())
            first = next(tables, _table(self.empty))
            if suffix != ".parquet":
                write_csv(first, file)
                for table in tables:
                    write_csv(table, file, header=False)
                return
            import pyarrow.parquet

            start = pa.Table.from_pandas(first, preserve_index=False)
            # Arrow would try a dictionary for the posteriors too, which doubles the time.
            with pyarrow.parquet.ParquetWriter(
                file, start.schema, use_dictionary=["class"]
            ) as writer:
                writer.write_table(start)
                for table in tables:
                    writer.write_table(pa.Table.from_pandas(table, start.schema, False))


def _part(found: Any, name: str, empty: Prediction) -> Any:
    part = ((found[0] if isinstance(found, tuple) else found) or empty)[name]
    if not isinstance(part, pd.Series):
        return part
    # Plain labels compare with any column, and categoricals only with their own kind.
    labels = pd.Series(part.cat.categories).convert_dtypes().array
    if isinstance(labels.dtype, pd.StringDtype):
        labels = labels.astype("string[pyarrow]")  # as Dask holds text
    return pd.Series(labels.take(part.array.codes, allow_fill=True), part.index, name=part.name)


def _table(part: Prediction) -> pd.DataFrame:
    parts = [part.class_.to_frame(), part.posterior.add_prefix("posterior."), part.x]
    table = pd.concat([each.reset_index(drop=True) for each in parts if each is not None], axis=1)
    if part.index.names == [None] and part.index.dtype.kind in "iu":
        return table
    names = ["row" if name in (None, "") else name for name in part.index.names]
    return pd.concat([part.index.to_frame(index=False).set_axis(names, axis=1), table], axis=1)


def _empty(fit: Fit, stream: Stream, like: Classifier | None) -> Prediction:
    """A prediction without rows, which has the columns. Bad options of `like` fail here."""
    scores = like and like(np.full((1, len(fit.design.columns)), np.nan)).scores
    none = np.empty(0, np.int8), np.empty((0, len(fit.classes)))
    arrays = Posteriors(*none, None if scores is None else scores[:0])
    return fit.prediction(arrays, stream.head().take(slice(0)))


def predict_training_rows(
    fit: Fit,
    source: Any,
    posteriors: Callable[[Any], Posteriors],
    purpose: str,
    like: Classifier | None = None,
) -> StreamedPrediction:
    """`Fit.training_prediction` for a `Streamed` source."""
    model, stream = fit.without_data(), source.stream
    stream.require_pass(purpose)

    def work(sample: Sample) -> Prediction:
        return model.prediction(posteriors(sample), sample)

    blocks = partial(source.map, work, purpose, needs_index=True)
    task, empty = source.task(work, purpose), _empty(model, stream, like)
    starts = {key: start for key, (_, start) in source.reading.visits.items()}
    return StreamedPrediction(stream, blocks, task, empty, posteriors, source.has_every_row, starts)


def new_frame(design: Design, frame: Frame) -> Frame:
    """A block as `newdata`. A fit of a bare array takes its columns by position."""
    return design.new_frame(frame if design.named or not frame.names else frame.to_pandas())


def newdata_request(design: Design, stream: Stream, purpose: str, *more: str) -> Request:
    """The pass that reads `more` columns and the variables, which must all be there."""
    head = stream.head()
    new_frame(design, head)
    by_name = design.named and head.names is not None
    text = tuple(name for name, kind in design.learned.kinds.items() if kind == "character")
    return Request(purpose, (*design.variables, *more) if by_name else None, text=text)


def predict_stream(fit: Fit, newdata: Any, posteriors: Classifier) -> StreamedPrediction:
    """`Fit.predict` for a stream."""
    model, stream = fit.without_data(), as_stream(newdata)
    request = replace(newdata_request(fit.design, stream, "predicting again"), needs_index=True)

    def work(block: Block) -> Prediction:
        frame = new_frame(model.design, block.frame)
        return model.prediction(posteriors(model.design.matrix(frame)), frame)

    blocks = partial(stream.map, work, request)
    return StreamedPrediction(stream, blocks, (work, request), _empty(model, stream, posteriors))
