"""The .632+ bootstrap estimate of the error rate (Efron and Tibshirani, 1997)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyda.data.folds import copies_of, part_of, random_stream, whole_number
from pyda.errors import PydaError, counted, warn
from pyda.evaluation.error_rate import error_rate
from pyda.evaluation.refitting import Options, Rule, as_fit, learning_source
from pyda.evaluation.scoring import Measure
from pyda.limits import require_memory
from pyda.progress import progress
from pyda.rbase.display import Section
from pyda.rbase.format import format_number


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BootstrapError(Measure):
    """The .632+ `error`, which `float()` gives too, and its parts.

    `apparent` is the training error. `out_of_bag` averages, over the rows, the error of the fits
    that did not draw the row. `no_information` is the error if classes were unrelated to the data.
    """

    apparent: float
    out_of_bag: float
    no_information: float
    nboot: int
    failed: int
    unassigned: float
    incomplete: int

    @property
    def error_632(self) -> float:
        return 0.368 * self.apparent + 0.632 * self.out_of_bag

    @property
    def overfitting(self) -> float:
        """How far the out-of-bag error lies from the apparent one towards no information."""
        gap = min(self.out_of_bag, self.no_information) - self.apparent
        return gap / (self.no_information - self.apparent) if gap > 0 else 0.0

    @property
    def error(self) -> float:
        gap, rate = min(self.out_of_bag, self.no_information) - self.apparent, self.overfitting
        return self.error_632 + gap * 0.368 * 0.632 * rate / (1 - 0.368 * rate)

    def __float__(self) -> float:
        return self.error

    def _sections(self) -> Iterator[Section]:
        lines = [
            f".632+ bootstrap error: {format_number(self.error, 4)} "
            f"({counted(self.nboot - self.failed, 'resample')})"
        ]
        if self.failed:
            lines.append(f"Could not be fitted: {counted(self.failed, 'resample')}")
        if self.unassigned:
            lines.append(f"Unassigned out of bag, and counted as errors: {self.unassigned:.1%}")
        if self.incomplete:
            lines.append(f"Incomplete, and not scored: {counted(self.incomplete, 'row')}")
        yield Section(None, "\n".join(lines))
        names = ["apparent", "out_of_bag", "error_632", "no_information"]
        yield Section(None, pd.Series({name: getattr(self, name) for name in names}), digits=4)


def bootstrap_error(
    fit: Any, nboot: int = 200, seed: int | None = None, **options: Any
) -> BootstrapError:
    """The .632+ bootstrap error rate. All that the fit learned is learned again in each resample.

    Parameters
    ----------
    fit
        Any fit, or a selection.
    nboot
        The number of resamples.
    seed
        Chooses other resamples. By default they are the same on every run.
    **options
        Those of `predict`: `prior`, `method`, `dimen`, `s`, `cost`, `threshold`.

    Returns
    -------
    BootstrapError
    """
    fit, nboot = as_fit(fit, "bootstrap_error"), whole_number("nboot", nboot, 1)
    chosen = Options.read(fit, bootstrap_error, options)
    sample = learning_source(fit, "bootstrap_error()").rows("bootstrap_error()")
    training = error_rate(fit, **options)
    copies, each = copies_of(np.ones(len(sample)) if sample.weights is None else sample.weights)
    size = int(copies.sum())
    require_memory(48 * size, f"a resample of {size:,} rows", "Use cross_validate().")
    owners, stream = np.arange(len(sample)).repeat(copies), random_stream(seed)
    times_out, times_wrong = np.zeros(size), np.zeros(size)
    unassigned, failures = 0, []
    for _ in progress(range(nboot), "Resampling"):
        drawn = np.bincount(stream.integers(size, size=size), minlength=size)
        weights = np.bincount(owners, drawn, len(sample)) * each
        rows, out = np.flatnonzero(weights), np.flatnonzero(drawn == 0)
        try:
            rule = Rule.learn(fit, part_of(sample, rows, weights[rows]), chosen, "a resample")
        except PydaError as error:
            failures.append(error)
            continue
        if len(out):
            codes = chosen.decide(rule(sample, owners[out])).codes
            times_out[out] += 1
            times_wrong[out] += codes != sample.codes[owners[out]]
            unassigned += int((codes < 0).sum())
    if 2 * len(failures) > nboot:
        raise PydaError(f"{len(failures):,} of {nboot:,} resamples failed; {failures[0]}")
    if failures:
        warn(f"{len(failures):,} of {nboot:,} resamples failed, and are left out; {failures[0]}")
    if not (seen := times_out > 0).any():
        raise PydaError("no resample left a row out. Raise 'nboot'.")
    rates, cells = times_wrong[seen] / times_out[seen], training.tally.cells / training.n
    return BootstrapError(
        apparent=training.error,
        out_of_bag=float(np.average(rates, weights=each[owners[seen]])),
        no_information=float(1 - cells.sum(axis=1) @ cells.sum(axis=0)[:-1]),
        nboot=nboot,
        failed=len(failures),
        unassigned=float(unassigned / times_out.sum()),
        incomplete=int(training.incomplete),
    )
