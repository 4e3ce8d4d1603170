"""Write a file's rows with their predicted classes and posteriors, block by block."""

import codecs
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import pandas as pd

from pyda.analysis.new_rows import NewRows, predictor_kinds, predictor_labels
from pyda.errors import PydaError
from pyda.models.fit import Fit
from pyda.output import write_csv
from pyda.progress import progress
from pyda.rbase.format import label_text


@dataclass(frozen=True)
class Written:
    """The number of `rows`, how many of them went to each class, and the added `columns`."""

    rows: int
    counts: dict[Any, int]
    columns: tuple[str, ...]


def added_names(classes: Sequence[Any], taken: Sequence[str]) -> tuple[str, ...]:
    """Names for the class and the posteriors that no input column has, in any case."""
    names = ["class", *(f"posterior.{label_text(label)}" for label in classes)]
    folded = {name.casefold() for name in taken}
    while not folded.isdisjoint(name.casefold() for name in names):
        names = [f"predicted.{name}" for name in names]
    return tuple(names)


def write_predictions(fit: Fit, rows: NewRows, file: BinaryIO) -> Written:
    """A row with a missing predictor is written too, with an empty class."""
    total, counts, added = 0, Counter[Any](), tuple[str, ...]()
    for block in progress(rows.blocks, "Predicting"):
        block.columns = names = list(map(str, block))
        # A model that was fitted to a bare matrix takes its columns by position.
        kinds = predictor_kinds(fit) if fit.design.named else dict.fromkeys(names, "numeric")
        try:
            prediction = fit.predict(rows.typed(block, kinds, predictor_labels(fit.design)))
        except PydaError as error:
            raise PydaError(str(error).replace("newdata", "the file")) from None
        if is_first := not added:
            added = added_names(fit.classes, names)
            file.write(codecs.BOM_UTF8 * rows.is_for_excel)
        out = pd.concat([block, prediction.class_, prediction.posterior], axis=1)
        out.columns = [*(rows.header or names), *added]
        write_csv(out, file, header=is_first, sep=rows.sep, dec=rows.dec)
        counts.update(prediction.class_.value_counts(sort=False).to_dict())
        total += len(block)
    if not total:
        raise PydaError("the file has no rows of data.")
    return Written(total, {label: counts[label] for label in fit.classes}, added)
