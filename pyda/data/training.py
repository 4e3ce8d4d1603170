"""The front end of every model and test: a formula and data, or x and grouping, to a Source."""

from typing import Any

import numpy as np
import pandas as pd

from pyda.core.fingerprint import fingerprint
from pyda.core.matrix import Floats, Matrix, dense
from pyda.data.design import Design, learn_columns, learn_formula, response_name
from pyda.data.formula.terms import Terms
from pyda.data.frames import Frame, as_frame
from pyda.data.row_options import (
    frequency_weights,
    omits_missing,
    require_same_order,
    subset_positions,
)
from pyda.data.sample import Sample
from pyda.data.source import Source, is_stream
from pyda.errors import PydaError, counted, listing, suggestion, warn
from pyda.rbase.levels import drop_unused, factorize, is_factor

MOST_CLASSES = 20_000
_LARGEST_COPIED = 1 << 18
_BLOCK_ROWS = 1 << 14


def training_data(
    x: Any = None,
    grouping: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    fewest_classes: int = 2,
) -> Source:
    """Read a public function's data arguments. `x` may be the formula, and `grouping` the data."""
    if isinstance(x, str) and formula is None:
        x, formula = None, x
    if formula is not None:
        if not isinstance(formula, str):
            raise PydaError(f"'formula' must be text, such as \"g ~ .\", not {type(formula)}.")
        if x is not None or (data is None) == (grouping is None):
            raise PydaError(
                'give a formula and its data, as in ("g ~ .", data=frame), or else x and grouping.'
            )
    elif (x is None) == (data is None):
        raise PydaError('give a formula and data, as in ("g ~ .", data=frame), or x and grouping.')
    table = next(given for given in (x, data, grouping) if given is not None)
    if isinstance(table, Source):
        given = {"grouping": grouping, "subset": subset, "weights": weights}
        return table.as_asked(formula, given, fewest_classes)
    frame = None if is_stream(table) else as_frame(table)
    if frame is not None and not len(frame):
        raise PydaError("the data has no rows.")
    if formula is None and grouping is None:
        raise PydaError(
            "'grouping' is missing. Give the class of each row, or a formula \"g ~ .\"."
        )
    source: Source
    if frame is None:
        from pyda.data.streams.training import read_stream

        source = read_stream(table, formula, grouping, subset, na_action, weights)
    else:
        source = _read(frame, formula, grouping, subset, na_action, weights)
    require_classes(source, fewest_classes)
    return source


def require_classes(source: Source, fewest: int = 2) -> None:
    """Refuse too few classes, and warn of empty ones unless no class is needed."""
    if len(source.classes) < fewest:
        raise PydaError(
            f"every row is in group {listing(source.classes)}, and at least {fewest} groups are "
            "needed. Check the class column and 'subset'."
        )
    if fewest and len(source.classes) < len(source.levels):
        present = set(source.classes)
        empty = [level for level in source.levels if level not in present]
        subject = (
            f"group {listing(empty)} is" if len(empty) == 1 else f"groups {listing(empty)} are"
        )
        warn(f"{subject} empty, and left out.")


def _named_column(frame: Frame, name: str, argument: str) -> Any:
    if name not in (frame.names or ()):
        hint = suggestion(name, frame.names or ())
        raise PydaError(f"'{argument}' names '{name}', which is not a column of the data.{hint}")
    return frame.column(name)


def split_columns(
    frame: Frame, formula: str | None, grouping: Any, weights: Any
) -> tuple[Frame, Any, Any]:
    """The possible predictors, and `grouping` and `weights` with names turned into columns."""
    # A column that serves as weights or class must not also slip in as a predictor.
    taken = [name for name in (weights, None if formula else grouping) if isinstance(name, str)]
    if isinstance(weights, str):
        weights = _named_column(frame, weights, "weights")
    if formula is None and isinstance(grouping, str):
        grouping = _named_column(frame, grouping, "grouping")
    return frame.without(taken) if taken else frame, grouping, weights


def require_response(structure: Terms) -> None:
    if structure.formula is not None and structure.response is None:
        raise PydaError(
            f'the formula "{structure.formula}" needs the class column to the left of the ~.'
        )


def _read(
    frame: Frame, formula: str | None, grouping: Any, subset: Any, na_action: Any, weights: Any
) -> Sample:
    omit = omits_missing(na_action, default=formula is not None)
    predictors, grouping, weights = split_columns(frame, formula, grouping, weights)

    def learn(rows: np.ndarray | None) -> Design:
        if formula is None:
            return learn_columns(predictors, rows, weights)
        return learn_formula(formula, predictors, rows, weights)

    for name, given in ("grouping", grouping), ("subset", subset), ("weights", weights):
        if given is not None:
            require_same_order(name, given, frame)
    length = len(frame)
    positions = subset_positions(subset, length)
    weights = frequency_weights(weights, length, positions)
    design = learn(positions)
    if formula is not None:
        require_response(design.structure)
        grouping = design.response_values(frame)
    codes, levels = class_codes(grouping, length)
    check_class_count(len(levels), length, design.structure)

    def matrix() -> Matrix:
        return design.matrix(predictors if positions is None else predictors.take(positions))

    x, omitted = matrix(), None
    if positions is not None:
        codes = codes[positions]
    x, checksum = _secured(x)
    gaps = gaps_outside_x(design.structure, predictors, codes, positions)
    if gaps or not np.isfinite(x if checksum is None else checksum).all():
        given = np.arange(length) if positions is None else positions
        incomplete, names = incomplete_rows(x, gaps, design.columns, given, frame.index, omit)
        report_incomplete(int(incomplete.sum()), len(x), names, na_action)
        if incomplete.any():
            omitted, positions, codes = given[incomplete], given[~incomplete], codes[~incomplete]
            design = learn(positions)
            x, checksum = _secured(matrix())
    codes, present = drop_unused(codes, len(levels))
    classes = tuple(levels[k] for k in present.tolist())
    sample = Sample(
        design=design,
        # R makes a factor of plain labels after choosing the rows, so none of its levels is empty.
        levels=levels if len(classes) == len(levels) or is_factor(grouping) else classes,
        classes=classes,
        omitted=omitted,
        x=x,
        codes=codes,
        weights=weights if weights is None or positions is None else weights[positions],
        frame=predictors,
        positions=positions,
        checksum=checksum,
    )
    return sample if weights is None else sample.without_weightless_classes()


def _secured(x: Matrix) -> tuple[Matrix, Floats | None]:
    """A copy of a small matrix, which later edits cannot reach; a large one with its checksum."""
    if x.shape[0] * x.shape[1] <= _LARGEST_COPIED:
        return np.array(x, dtype=np.float64, order="C"), None
    return x, fingerprint(x)


def class_codes(labels: Any, rows: int) -> tuple[np.ndarray, tuple[Any, ...]]:
    codes, levels = factorize(labels, most=MOST_CLASSES)
    if len(codes) != rows:
        raise PydaError(
            f"nrow(x) and length(grouping) are different: {counted(rows, 'row')} and "
            f"{counted(len(codes), 'label')}. Give one label per row."
        )
    return codes, levels


def check_class_count(levels: int, rows: int, structure: Terms) -> None:
    if levels > MOST_CLASSES or rows >= levels > max(100, 0.9 * rows):
        raise PydaError(
            f"'{response_name(structure) or 'grouping'}' has {levels:,} different values in "
            f"{rows:,} rows, so it is an id or a measurement and not a class. Use the column that "
            f"holds the classes (at most {MOST_CLASSES:,})."
        )


def gaps_outside_x(
    structure: Terms, frame: Frame, codes: np.ndarray, positions: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Where the class is missing or, as R counts that too, a column that the formula subtracts."""
    gaps = {response_name(structure) or "grouping": codes < 0} if codes.min() < 0 else {}
    for name in structure.subtracted:
        if name not in frame.withheld:
            missing = np.asarray(pd.isna(frame.column(name)))
            if (missing := missing if positions is None else missing[positions]).any():
                gaps[name] = missing
    return gaps


def incomplete_rows(
    x: Matrix,
    gaps: dict[str, np.ndarray],
    columns: tuple[str, ...],
    positions: np.ndarray,
    index: pd.Index,
    omit: bool,
) -> tuple[np.ndarray, list[str]]:
    """The mask of rows to drop, and the columns with gaps.

    Infinite values, and missing ones unless `omit`, are refused.
    """
    names = (*gaps, *columns)
    incomplete, has_gaps = np.empty(len(x), bool), np.zeros(len(names), bool)

    def refuse(cells: np.ndarray, start: int, problem: str, remedy: str) -> None:
        row, column = np.argwhere(cells)[0]
        where = row_name(index, int(positions[start + row]))
        raise PydaError(
            f"infinite, NA or NaN values in 'x': '{names[column]}' is {problem} in {where}. "
            + remedy
        )

    for start in range(0, len(x), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        others = [np.where(missing[rows], np.nan, 0) for missing in gaps.values()]
        block = np.column_stack([*others, dense(x[rows])])
        missing = np.isnan(block)
        if not omit and missing.any():
            refuse(missing, start, "missing", 'Fill it in, or pass na_action="omit".')
        incomplete[rows] = missing.any(axis=1)
        has_gaps |= missing.any(axis=0)
        if (infinite := np.isinf(block) & ~incomplete[rows, None]).any():
            refuse(infinite, start, "infinite", "Correct the value, or leave the row out.")
    return incomplete, [name for name, found in zip(names, has_gaps, strict=True) if found]


def report_incomplete(dropped: int, rows: int, names: list[str], na_action: str | None) -> None:
    columns = listing(names)
    if dropped == rows:
        raise PydaError(
            f"every row has a missing value, in {columns}. Leave out the emptiest column."
        )
    if dropped and na_action is None:
        warn(
            f"{counted(dropped, 'row')} of {rows:,} dropped for missing values in "
            f'{columns}. Pass na_action="omit" to drop them without this warning.'
        )


def row_name(index: pd.Index, position: int) -> str:
    """A row for a message: its 0-based position, and its label if that differs."""
    label = index[position : position + 1].tolist()[0]
    return f"the row at position {position}" + ("" if label == position else f" (index {label!r})")


def describe_row(sample: Sample, row: int) -> str:
    """One of the sample's rows, as the user's data has it."""
    return row_name(sample.frame.index, row if sample.positions is None else sample.positions[row])
