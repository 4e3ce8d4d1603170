"""Leave out the columns that no model could use, and say why."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyda.analysis.choice import spread_within, telling_columns
from pyda.analysis.dataset import Dataset, named_columns
from pyda.analysis.new_rows import predictor_labels
from pyda.data.design import quote_name
from pyda.data.files.cells import is_number, near_twins
from pyda.data.formula.syntax import parse_expression
from pyda.data.formula.terms import Terms, expand_formula, names_in
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, counted, listing

_FEWEST_ID_LEVELS = 10
_MOST_FRACTIONS = 10
_JUDGED_ROWS = 20_000
_REASONS = {
    "empty": "for having no values",
    "sparse": "for being missing in most rows",
    "date": "for holding dates or times",
    "nested": "for holding lists or bytes",
    "text": "for holding text that hardly repeats",
    "constant": "for having the same value in every row",
    "class": "for being the group under another name",
    "telling": "for never varying within a group, which only rda() can use",
}


def plain_name(label: str) -> str:
    """A term or column of the design, without the backticks of a formula."""
    return re.sub(r"`(?:[^`\\]|\\.)*`", lambda name: parse_expression(name[0]).value, label)


def _require_classes(source: Source) -> None:
    fractions = [label for label in source.classes if isinstance(label, float) and label % 1]
    if len(fractions) > _MOST_FRACTIONS:
        raise PydaError(
            f"'{source.design.response}' looks like a measurement, with values such as "
            f"{listing(fractions[:3])}. Use the column that holds the groups, or make groups of "
            "it, as in 'I(x > 5) ~ .'."
        )


def _require_one_spelling(source: Source, frame: pd.DataFrame) -> None:
    """A slip in one cell would make a group of its own. A factor's levels are meant."""
    labels, response = predictor_labels(source.design), source.design.structure.response
    if response and response.kind == "name":
        labels[response.value] = [label for label in source.classes if isinstance(label, str)]
    for name, words in labels.items():
        is_factor = isinstance(frame.dtypes.get(name), pd.CategoricalDtype)
        if not is_factor and (twins := near_twins(name, words)):
            raise PydaError(
                f"{twins} Correct the file if they are one. If they are two, write "
                f"factor({quote_name(name)}) for that column in a formula."
            )


def _obstacle(column: pd.Series, is_named: bool, is_whole: bool) -> str | None:
    """A column that the formula names is kept if at all possible."""
    is_float = column.dtype == np.float64  # for which pandas counts slowly
    present = np.count_nonzero(~np.isnan(column.to_numpy())) if is_float else column.count()
    if is_whole and not present:
        return "empty"
    if is_whole and not is_named and 2 * present < len(column):
        return "sparse"
    if column.dtype.kind in "iuf":
        return None
    head = column.iloc[:_JUDGED_ROWS].dropna()
    content = pd.api.types.infer_dtype(head)
    if not is_named and content.startswith(("date", "time", "period")):
        return "date"
    if content == "bytes" or (head.dtype == object and head.map(pd.api.types.is_list_like).any()):
        return "nested"
    levels = head.astype(str).unique()
    if len(levels) == 1 and is_whole and column.nunique() == 1:
        return "constant"
    # Numbers with a stray cell are refused later, by a message that names the cell.
    if is_named or 2 * sum(map(is_number, levels)) > len(levels):
        return None
    return "text" if _FEWEST_ID_LEVELS <= len(levels) > len(head) / 3 else None


def _without(terms: Terms, positions: set[int], left_out: dict[str, str]) -> str:
    if not (kept := [at for at in range(len(terms.members)) if at not in positions]):
        reasons = " ".join(_sentences(left_out))
        raise PydaError(f"no predictor is left. {reasons} Give columns that vary within groups.")
    return terms.written(kept)


def _sentences(left_out: dict[str, str]) -> Iterator[str]:
    for key, reason in _REASONS.items():
        if names := [name for name, why in left_out.items() if why == key]:
            yield f"Left out {reason}: {listing(names)}."


def _flat_terms(source: Source, can_shrink: bool) -> dict[int, str]:
    """The terms to leave out for not varying within groups, each with the key of its reason."""
    spread, terms = spread_within(source), np.array(source.design.assign)
    if spread.counts.sum() <= len(spread.counts):
        raise PydaError(
            f"each of the {counted(spread.counts.sum(), 'row')} is a group of its own. "
            "Use the column that holds the classes."
        )
    found, is_flat = {}, spread.variances == 0
    for term in np.unique(terms[is_flat]).tolist():
        own = is_flat & (terms == term)
        if not spread.between[own].all():
            found[term] = "constant"
        elif len(np.unique(spread.means[:, own].astype(np.float32), axis=0)) == len(spread.counts):
            found[term] = "class"
        elif not can_shrink:
            found[term] = "telling"
    return found


def prepare(dataset: Dataset, formula: str, can_shrink: bool) -> tuple[Source, list[str]]:
    """The training data of `formula`, less its unusable terms, and notes on what was left out."""
    frame, named = dataset.frame, named_columns(formula)
    columns = {str(name): name for name in frame}
    terms = expand_formula(formula, tuple(columns))
    obstacles = {
        name: _obstacle(frame[columns[name]], name in named, not dataset.is_streamed)
        for name in terms.variables
        if name in columns
    }
    left_out = {name: why for name, why in obstacles.items() if why}
    if left_out:
        reads = [names_in(terms.predictors[at] for at in term) for term in terms.members]
        unusable = {at for at, names in enumerate(reads) if not left_out.keys().isdisjoint(names)}
        formula = _without(terms, unusable, left_out)
    source = training_data(formula=formula, data=dataset.data, na_action="omit")
    _require_classes(source)
    _require_one_spelling(source, frame)
    # Without a column, the rows that lacked it come back, so the rest is judged again.
    while flat := _flat_terms(source, can_shrink):
        left_out |= {plain_name(source.design.terms[at]): why for at, why in flat.items()}
        formula = _without(source.design.structure, set(flat), left_out)
        source = training_data(formula=formula, data=dataset.data, na_action="omit")
    notes = list(_sentences(left_out))
    if telling := telling_columns(source):
        notes.append(
            f"No group has more than one value of {telling}. Leave out what is known only once "
            "the group is."
        )
    if source.dropped:
        # The head of a stream cannot tell which columns have gaps.
        used = () if dataset.is_streamed else source.design.structure.mentioned
        gaps = [name for name in columns if name in used and frame[columns[name]].hasnans]
        where = f" in {listing(gaps)}" if gaps else ""
        notes.append(f"Left out {counted(source.dropped, 'row')} with missing values{where}.")
    return source, notes
