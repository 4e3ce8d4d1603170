"""`training_data` for a stream: survey it, check what was found, and make the `Source`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyda.data.design import Design, terms_for
from pyda.data.formula.learning import needed, refuse_weightless
from pyda.data.formula.scope import Learned
from pyda.data.formula.terms import Terms
from pyda.data.formula.values import check_level_count
from pyda.data.frames import as_frame
from pyda.data.row_options import omits_missing, require_same_order
from pyda.data.source import is_dask
from pyda.data.streams.indicators import design_stats
from pyda.data.streams.opening import as_stream
from pyda.data.streams.rows import Recipe, require_mask
from pyda.data.streams.samples import Reading
from pyda.data.streams.stream import Block, Request, Stream, per_row
from pyda.data.streams.streamed import MANY_LEVELS, Streamed
from pyda.data.streams.sums import MOST_KEPT
from pyda.data.streams.survey import CLASS_MARK, Survey, survey_block
from pyda.data.training import (
    check_class_count,
    report_incomplete,
    require_response,
    split_columns,
)
from pyda.errors import PydaError, listing
from pyda.rbase.levels import sort_levels

# Where there can be no second pass, it is worth more memory not to need one.
_MOST_KEPT_ONE_SHOT = 8 * MOST_KEPT


def _mixed_columns(survey: Survey) -> dict[str, str]:
    """For each column whose blocks are of different kinds, what is wrong with it."""
    kinds: dict[str, list[str]] = {}
    for name, kind in survey.kinds:
        kinds.setdefault(name, []).append(kind)
    mixed = {}
    for key, found in kinds.items():
        if len(found) > 1:
            name, cell = key.removeprefix(CLASS_MARK), survey.kinds.get((key, "character"))
            mixed[name] = (
                f"column '{name}' is {' in some blocks and '.join(sorted(found))} in others"
                + ("" if cell is None else f", where it holds {cell!r}")
                + ". Correct such cells, or give it one type throughout."
            )
    return mixed


def _only_pass(stream: Stream, work: Callable[[Block], Survey]) -> Callable[[Block], Survey]:
    """`work`, which refuses at the first block that shows that one pass will not do."""

    def checked(block: Block) -> Survey:
        survey = work(block)
        if survey.is_waiting:
            stream.require_pass(listing([*survey.moments, *survey.ranks]))
        if not (survey.is_summed or survey.refusals):
            stream.require_pass(f"{MANY_LEVELS} ({listing(survey.levels)})")
        return survey

    return checked


def _survey(stream: Stream, recipe: Recipe, request: Request) -> tuple[Survey, Learned, Request]:
    """One pass, and another for each depth of expression that depends on all the rows."""
    known, most = Learned(), MOST_KEPT if stream.is_repeatable else _MOST_KEPT_ONE_SHOT
    while True:
        work = partial(survey_block, recipe=recipe, known=known, most=most)
        survey = stream.add_up(work if stream.is_repeatable else _only_pass(stream, work), request)
        if survey is None:
            raise PydaError("the data has no rows.")
        if mixed := _mixed_columns(survey):
            # A file that is read whole has such a column as text.
            unread = [name for name in mixed if name not in request.text]
            if not (stream.parses_text and unread):
                raise PydaError(next(iter(mixed.values())))
            known, request = Learned(), replace(request, text=(*request.text, *unread))
            continue
        known = survey.learned(known)
        if not survey.is_waiting:
            return survey, known, request
        request = replace(request, purpose=listing([*survey.moments, *survey.ranks]))


def _check(survey: Survey, structure: Terms, na_action: str | None) -> None:
    """The checks that no block can make by itself."""
    size = sum(visit.rows for visit in survey.visits)
    for key, messages in survey.refusals.items():
        if 2 * survey.refused_rows[key] > size:
            # Only the blocks that hold a stray cell can name it.
            raise PydaError(max(messages, key=lambda message: "mostly numbers" in message))
    if not survey.chosen:
        raise PydaError("'subset' selects no rows. Check its condition.")
    check_class_count(len(survey.labels.seen), size, structure)
    order = {name: place for place, name in enumerate(structure.labels)}
    gaps = sorted(survey.gaps, key=lambda name: (order.get(name, -1), name))
    report_incomplete(survey.dropped, survey.chosen, gaps, na_action)
    if not (copies := sum(int(visit.copies.sum()) for visit in survey.visits)):
        raise PydaError("all 'weights' are 0. Give some rows a positive weight.")
    for key, found in survey.levels.items():
        check_level_count(len(found.seen), key, copies)
    for factor, (found, weighty) in survey.weighed.items():
        refuse_weightless(factor, sort_levels(found.seen - weighty.seen))


def labels_column(structure: Terms, named: str | None) -> str | None:
    """The column that holds the classes, as they are, and no predictor."""
    response = structure.response
    column = named or (response.value if response and response.kind == "name" else None)
    return None if column in structure.variables else column


def read_stream(
    data: Any, formula: str | None, grouping: Any, subset: Any, na_action: Any, weights: Any
) -> Streamed:
    """`training_data` for a stream."""
    omit = omits_missing(na_action, default=formula is not None)
    given = {"grouping": None if formula else grouping, "weights": weights, "subset": subset}
    named = {key: given.pop(key) for key in ("grouping", "weights") if isinstance(given[key], str)}
    beside = {key: per_row(key, values) for key, values in given.items() if values is not None}
    if subset is not None and not is_dask(subset):
        require_mask(subset)
    stream = as_stream(data)
    head = stream.head()
    structure = terms_for(formula, split_columns(head, formula, grouping, weights)[0])
    require_response(structure)
    width = head.shape[1] if head.names is None else None
    Design(structure, Learned(), width)  # refuses a formula without predictors
    labelled = {key: values for key, values in beside.items() if isinstance(values, pd.Series)}
    has_labels = bool(labelled) and head.names is not None
    recipe = Recipe(
        structure, named.get("grouping"), named.get("weights"), omit, stream.may_change, has_labels
    )
    request = Request(
        "this",
        (*structure.mentioned, *named.values()),
        labels=labels_column(structure, recipe.grouping),
        beside=beside,
        needs_index=has_labels,
    )
    survey, learned, request = _survey(stream, recipe, request)
    if has_labels:
        index = survey.indexes[0].append(list(survey.indexes[1:]))
        for key, values in labelled.items():
            require_same_order(key, values, as_frame(pd.DataFrame({"row": False}, index)))
    _check(survey, structure, na_action)
    expressions = [*structure.predictors, *filter(None, [structure.response])]
    design = Design(structure, needed(learned, expressions), width)
    levels = survey.labels.in_order()

    numbers = {label: number for number, label in enumerate(levels)}
    copies = np.zeros((len(survey.visits), len(levels)), np.int64)
    for row, visit in zip(copies, survey.visits, strict=True):
        row[[numbers[label] for label in visit.labels]] = visit.copies
    present = np.flatnonzero(copies.any(axis=0))
    classes = tuple(levels[k] for k in present)
    # Text that was read as categories, for speed, is still plain labels.
    if not survey.labels.orders or (request.labels and stream.codes_text(request.labels)):
        levels = tuple(label for label in levels if label in survey.used)
    starts = np.cumsum([0, *(visit.rows for visit in survey.visits)]).tolist()
    visits = {visit.key: (visit, at) for visit, at in zip(survey.visits, starts, strict=False)}
    source = Streamed(
        design=design,
        levels=levels,
        classes=classes,
        stream=stream,
        request=request,
        reading=Reading(recipe, design, levels, classes, visits, learned.ranks),
        size=starts[-1],
        incomplete=survey.dropped,
        has_every_row=survey.used <= set(classes) and all(v.has_every_row for v in survey.visits),
        counted=[(list(visits), copies[:, present])],
    )
    if survey.sums and (stats := design_stats(survey.sums, design, classes)):
        source.keep(stats)
    return source
