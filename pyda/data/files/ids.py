"""Tell row numbers and ids from measurements. In sorted data an id predicts the class perfectly."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyda.data.files.cells import Column, is_mostly_numbers
from pyda.data.files.options import Notes, ReadOptions
from pyda.errors import PydaError, listing, suggestion

# What R, readr and pandas call a column of row names that had no name.
_PLACEHOLDER = re.compile(r"Unnamed: ?0(\.\d+)?|\.\.\.\d+|X(\.\d+)?|row\.?names?|level_0")
_ID_WORDS = {"id", "ids", "uid", "uuid", "identifier", "identificador", "identifiant", "rowid"}
_UNIT_WORDS = (
    "row|obs|observation|observaci[oó]n|case|caso|cas|fall|fila|ligne|zeile|index|[ií]ndice|idx|key"
    "|record|registro|sample|muestra|[eé]chantillon|probe|subject|sujeto|sujet|proband|patient"
    "|paciente|participant|participante|individual|individuo|individu|specimen|person|student"
    "|alumno|customer|cliente|code|c[oó]digo|serial|seq|seqn|lfd|dni"
)
_NUMBER_WORDS = "no|nr|nro|num|number|n[uú]mero|num[eé]ro|nummer|n ?[º°]|#|id"
_ID_LIKE = re.compile(
    rf"(({_UNIT_WORDS}) ?)+({_NUMBER_WORDS})?|({_NUMBER_WORDS}) ?(de )?({_UNIT_WORDS})?"
)
_COUNTING_MEASURE = re.compile(
    r"\b(rank\w*|rango?|year|año|année|jahr|age|edad|âge|alter|days?|d[ií]as?|time|tiempo|dos[ei]s?"
    r"|weeks?|months?|hours?|depth|score)\b"
)
_CLASS_WORDS = re.compile(r"class|clase|klasse|gro?up|specie|label|categor|type|tipo|target")
_FEWEST_ROWS = 8


def _words(name: str) -> str:
    """'PatientID' and 'patient_id' as 'patient id'."""
    return " ".join(
        re.findall(r"[^\W\d_]+|[#°]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    ).lower()


def _integers(values: Column) -> np.ndarray | None:
    """The values that are not missing, if all are whole numbers."""
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    # The first few values tell most measurements.
    if not is_number or any(value % 1 for value in values[:4].to_pylist() if value):
        return None
    numbers = np.asarray(values.drop_null()).astype(float)
    is_whole = np.isfinite(numbers) & (numbers == np.rint(numbers))
    return numbers if len(numbers) and is_whole.all() else None


def _is_row_number(name: str, numbers: np.ndarray, is_first: bool) -> bool:
    rows, low = len(numbers), numbers.min()
    if rows < (5 if is_first else _FEWEST_ROWS) or _COUNTING_MEASURE.search(_words(name)):
        return False
    if numbers.max() - low == rows - 1 and len(np.unique(numbers)) == rows:
        return low in (0, 1) or (low >= 100 and low % 100 <= 1) or low >= 10_000 or rows >= 100
    # Row numbers from which some rows were deleted.
    steps = np.diff(numbers)
    return (
        is_first and rows >= 20 and 0 <= low <= 5 and steps.min() > 0 and (steps == 1).mean() > 0.6
    )


def is_row_number(name: str, values: Column) -> bool:
    """Whether a whole column counts its rows in some order, which its head alone cannot show."""
    if not pa.types.is_integer(values.type) or values.null_count or not len(values):
        return False
    low, high = pc.min_max(values).as_py().values()
    return high - low == len(values) - 1 and _is_row_number(name, np.asarray(values), False)


def may_number_rows(name: str, head: pd.Series) -> bool:
    """Whether the `head` of a long column leaves it open that `is_row_number` holds."""
    is_whole = isinstance(head.dtype, np.dtype) and head.dtype.kind in "iu"
    return (
        is_whole
        and len(head) >= 100
        and head.is_unique
        and not _COUNTING_MEASURE.search(_words(name))
    )


def _is_named_as_id(name: str, numbers: np.ndarray | None, share: float, is_first: bool) -> bool:
    """For a column of text or whole numbers, of whose values `share` are distinct."""
    words = _words(name)
    if not _ID_LIKE.fullmatch(words) or name == "NO":
        return False
    is_rising = numbers is not None and bool((np.diff(numbers) > 0).all())
    return share > 0.9 and (is_first or is_rising or numbers is None or " " in words)


def _is_code(cells: Column) -> bool:
    """Whether digits are padded with zeros, or all of one great length, as no measurement is."""
    sample = [cell.strip() for cell in cells[:500].to_pylist() if cell and cell.strip().isdigit()]
    widths = set(map(len, sample))
    is_padded = any(len(cell) > 2 and cell[0] == "0" for cell in sample)
    return is_padded or (len(widths) == 1 and min(widths) >= 9)


def _column_name(given: str | int, names: list[str]) -> str:
    """A number counts from 1, as in R. From the command line it comes as text."""
    if given not in names and str(given).isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    if given != 0 and str(given) in names:
        return str(given)
    hint = suggestion(given, names) if isinstance(given, str) else ""
    hint = hint or f" It has {listing(names)}, numbered from 1."
    raise PydaError(f"invalid 'row_names': the file has no column {given!r}.{hint}")


def find_ids(
    columns: Mapping[str, Column],
    options: ReadOptions,
    notes: Notes,
    *,
    unnamed: Collection[str] = (),
    cells: Mapping[str, Column] | None = None,
) -> tuple[str, ...]:
    """The columns that belong in the index.

    `unnamed` are those that the file gives no name; `cells` is the raw text, if any.
    """
    if options.row_names is not None:
        return tuple(dict.fromkeys(_column_name(each, [*columns]) for each in options.row_names))
    ids: list[str] = []
    for position, (name, values) in enumerate(columns.items()):
        numbers, is_text = _integers(values), pa.types.is_string(values.type)
        rows = len(values) - values.null_count
        if (numbers is None and not is_text) or not rows or len(columns) == 1:
            continue
        is_first = position == len(ids)
        share = len(pc.unique(values.drop_null())) / rows
        words = _words(name)
        is_coordinate = name == "X" and not {"Y", "Z", "X1", "X2"}.isdisjoint(columns)
        if is_first and not is_coordinate and (name in unnamed or _PLACEHOLDER.fullmatch(name)):
            restarts = numbers is not None and rows > 1 and (np.diff(numbers) == 1).mean() > 0.5
            if name == "X" and share == 1 and not restarts and not is_text:
                ids.append(name)
                doubt_moved(name, notes)
                continue
            if share == 1 or restarts or (share > 0.5 and name != "X"):
                ids.append(name)
                where = "The unnamed first column" if name in unnamed else f"Column '{name}'"
                notes.say(f"{where} holds row names: it is the index, not a predictor.")
                continue
        has_id_word = bool(_ID_WORDS & set(words.split())) and not _CLASS_WORDS.search(words)
        if has_id_word or _is_named_as_id(name, numbers, share, is_first):
            ids.append(name)
            if share > 0.5:
                notes.say(f"Column '{name}' is an id: it is the index, not a predictor.")
            else:
                doubt_moved(name, notes)
            continue
        is_distinct = rows >= _FEWEST_ROWS and share > 0.9 and 2 * rows > len(values)
        if numbers is None:
            is_id = is_distinct and not is_mostly_numbers(values)
        else:
            is_code = is_distinct and cells is not None and _is_code(cells[name])
            is_id = is_code or (name in unnamed and _is_rising(name, numbers))
            is_id = is_id or (share == 1 and _is_row_number(name, numbers, is_first))
        if is_id:
            ids.append(name)
            doubt_moved(name, notes)
        elif is_first and _is_rising(name, numbers):
            notes.doubt(
                f"column '{name}' may be an id, and is kept as a variable. "
                f"If it is one, give row_names={name!r} to keep it out of the predictors."
            )
    return tuple(ids)


def _is_rising(name: str, numbers: np.ndarray | None) -> bool:
    if numbers is None or len(numbers) < 20 or _COUNTING_MEASURE.search(_words(name)):
        return False
    return bool((np.diff(numbers) > 0).all())


def doubt_moved(name: str, notes: Notes) -> None:
    """Say that a column was taken for an id on evidence that may mislead."""
    notes.doubt(
        f"column '{name}' numbers or names the rows, so it is the index, not a predictor. "
        f"Give row_names=False if it is a variable, or row_names={name!r} if it is an id."
    )
