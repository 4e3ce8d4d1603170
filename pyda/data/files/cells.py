"""From cells of text to numbers, logicals and labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyda.data.files.options import Notes, ReadOptions
from pyda.data.formula.values import are_measurements
from pyda.errors import PydaError

Column: TypeAlias = pa.Array | pa.ChunkedArray

PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
# Missing among numbers only: in a column of text they may be labels.
_NOT_A_NUMBER = r"(?i)^(na|nan|n/a|n\.a\.|null|<na>|\.|#n/?[adv]|#[^ ]+[!?])$"
_GAPS = " '’\xa0\u2009\u202f"
_SAMPLED_CELLS = 1000
_NO_BREAK_SPACE = re.compile("[\xa0\u2009\u202f]")
_FULL_WIDTH = re.compile("[！-～]+")
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+", re.IGNORECASE)


def _number_pattern(dec: str) -> str:
    mark, group = (r"\.", ",") if dec == "." else (",", r"\.")
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{group}{_GAPS}][0-9]{{3}})+)"
    return rf"^[-+−]?(({whole}({mark}[0-9]*)?|{mark}[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf(inity)?))$"


_NUMBER = {dec: _number_pattern(dec) for dec in ".,"}
_ANY_NUMBER = re.compile("|".join(map(_number_pattern, ".,")))
_EITHER_WAY = re.compile(r"^[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}$")
_DATE = re.compile(r"\d\d?\.\d\d?\.(\d\d){1,2}")
_GROUPING_GAP = re.compile(rf"(?<=\d)[{_GAPS}](?=\d{{3}})")
_UNIT_WORD = re.compile(r" [^\W\d]+$")
_OPENING_NUMBER = re.compile(r"[-+−]?[.,]?\d+([.,]\d+)*([eE][-+]?\d+)?([\s;,|]|$)")


def tidy(cell: str) -> str:
    """A cell without the spaces around it, and with accents and spaces as a keyboard types them."""
    cell = cell.strip(PADDING)
    return cell if cell.isascii() else unicodedata.normalize("NFC", _NO_BREAK_SPACE.sub(" ", cell))


def _narrow(cell: str) -> str:
    """A word or number that was typed in full-width characters, in the ordinary ones."""
    return unicodedata.normalize("NFKC", cell) if _FULL_WIDTH.fullmatch(cell) else cell


def is_number(cell: str) -> bool:
    """Whether `cell` is a number under either decimal mark."""
    return bool(_ANY_NUMBER.match(cell))


def opens_with_number(cell: str) -> bool:
    """Whether `cell` may be a line of data that was typed with another separator."""
    return bool(_OPENING_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    """Whether `cell` could name a column of numbers, rather than stand in one."""
    return any(map(str.isalpha, cell)) and not (is_number(cell) or re.match(_NOT_A_NUMBER, cell))


def decimal_mark(columns: Iterable[tuple[str, Column]], sep: str | None, notes: Notes) -> str:
    """The mark that the numbers in these columns of text show, where 1,234 shows neither."""
    columns = list(columns)
    cells = pa.chunked_array([chunk for _, column in columns for chunk in _chunks(column)], "str")
    if sep != ";" and not pc.any(pc.match_substring(cells, ",")).as_py():
        return "."
    cells = pc.utf8_trim(cells, PADDING)
    point, comma = (_matches(cells, _NUMBER[dec]) for dec in ".,")
    for_point, for_comma = _count(pc.and_not(point, comma)), _count(pc.and_not(comma, point))
    if for_point or for_comma:
        return "." if for_point >= for_comma else ","
    unclear = cells.filter(_matches(cells, _EITHER_WAY.pattern))
    if not len(unclear):
        return "," if sep == ";" else "."
    with_comma = unclear.filter(pc.match_substring(unclear, ","))
    cell = (with_comma if len(with_comma) else unclear)[0].as_py()
    mark, other = (",", ".") if len(with_comma) else (".", ",")
    name = next(n for n, column in columns if _count(pc.match_substring(column, cell)))
    question = (
        f"'{cell}' in column '{name}' is {cell.replace(mark, '.')} with dec='{mark}' "
        f"and {cell.replace(mark, '')} with dec='{other}', and no other cell tells which."
    )
    if sep == ";":
        notes.doubt(f"{question} It was read with dec='{mark}'.")
    elif mark == ",":
        raise PydaError(f"{question} Give one of the two.")
    return mark


def _chunks(column: Column) -> list[pa.Array]:
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]


def _matches(cells: Column, pattern: str) -> Column:
    # One chunk, since Arrow compiles the pattern anew for each.
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return pc.match_substring_regex(whole, pattern)


def _count(mask: Column) -> int:
    return pc.sum(mask).as_py() or 0


def _cast(cells: Column, to: pa.DataType) -> Column | None:
    try:
        # Arrow is slow to fail on a long column, and a few cells usually tell.
        if len(cells) > 1000:
            cells[:8].cast(to)
        return cells.cast(to)
    except pa.ArrowInvalid:
        return None


def _blank_out(cells: Column, mask: Column) -> Column:
    return pc.if_else(mask, pa.scalar(None, cells.type), cells) if _count(mask) else cells


def as_text(cells: Column, options: ReadOptions) -> Column:
    """Tidy cells, null where missing."""
    cells = pc.utf8_trim(cells, PADDING)
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        distinct = pc.unique(cells).drop_null()
        composed = pa.array([_narrow(tidy(cell)) for cell in distinct.to_pylist()], cells.type)
        cells = composed.take(pc.index_in(cells, distinct))
    missing = pa.array([_narrow(tidy(cell)) for cell in options.missing], cells.type)
    return _blank_out(cells, pc.is_in(cells, missing))


def as_id(text: Column) -> Column:
    """Integers where they print back the same, so that 007 keeps its zeros."""
    numbers = None if text.null_count else _cast(text, pa.int64())
    return numbers if numbers is not None and numbers.cast(text.type).equals(text) else text


def as_logical(text: Column, letters: bool) -> Column | None:
    """TRUE and FALSE in any case; T and F only with `letters`, or where both occur."""
    words = {"TRUE", "FALSE", "T", "F"}
    if not {cell.upper() for cell in text[:8].to_pylist() if cell} <= words:
        return None
    found = {
        cell if len(cell) == 1 else cell.upper() for cell in pc.unique(text).to_pylist() if cell
    }
    if not found or not found <= words or (found in ({"T"}, {"F"}) and not letters):
        return None
    return pc.starts_with(pc.utf8_upper(text), "T")


def _plain_numbers(text: Column, dec: str) -> Column | None:
    if dec == ",":
        if _count(pc.match_substring(text, ".")):
            return None
        text = pc.replace_substring(text, ",", ".")
    may_be_whole = text.null_count < len(text) and "." not in (text[0].as_py() or "")
    integers = _cast(text, pa.int64()) if may_be_whole else None
    return _cast(text, pa.float64()) if integers is None else integers


def as_numbers(
    name: str, text: Column, dec: str, options: ReadOptions, notes: Notes
) -> Column | None:
    """The numbers in a column of tidy text, or None if any cell is something else."""
    if (numbers := _plain_numbers(text, dec)) is not None:
        return numbers
    if any(cell and is_word(cell) for cell in text[:8].to_pylist()):
        return None
    gaps, valid = _matches(text, _NOT_A_NUMBER), _matches(text, _NUMBER[dec])
    if not pc.all(pc.or_(gaps, valid)).as_py():
        return None
    if _count(gaps):
        notes.say(f"'{text.filter(gaps)[0]}' in column '{name}' is read as missing.")
        text = _blank_out(text, gaps)
    other = "," if dec == "." else "."
    grouping = f"[{other}{_GAPS}]"
    bare = pc.replace_substring(pc.replace_substring_regex(text, grouping, ""), "−", "-")
    if len(grouped := text.filter(_matches(text, grouping))):
        cell = grouped[0].as_py()
        sentence = f"'{cell}' in column '{name}' is read as {re.sub(grouping, '', cell)}."
        proven = _count(pc.match_substring(text, dec)) or not _EITHER_WAY.match(cell)
        if proven or options.dec:
            notes.say(sentence)
        else:
            notes.doubt(f"{sentence} Give dec='{dec}' if so, or dec='{other}' if it has decimals.")
    return _plain_numbers(bare, dec)


def infer(name: str, cells: Column, dec: str, options: ReadOptions, notes: Notes) -> Column:
    """A column of raw cells as numbers, logicals or text."""
    if options.na_strings is None and (numbers := _plain_numbers(cells, dec)) is not None:
        return numbers
    text = as_text(cells, options)
    for_numbers = as_numbers(name, text, dec, options, notes)
    typed = as_logical(text, letters=False) if for_numbers is None else for_numbers
    return text if typed is None else typed


def is_mostly_numbers(text: Column) -> bool:
    """Whether a formula would take this text for measurements, by a sample of its whole length."""
    present = text.drop_null()
    if len(present) > _SAMPLED_CELLS:
        present = present.take(np.linspace(0, len(present) - 1, _SAMPLED_CELLS, dtype=int))
    counts = Counter[str]()
    for cell, count in Counter(present.to_pylist()).items():
        # 1 234 and 31 years are numbers as much as 1234 and 31 m are, and 1.2.2024 is none.
        plain = _UNIT_WORD.sub(" m", _GROUPING_GAP.sub("", cell))
        counts["date" if _DATE.fullmatch(cell) else plain] += count
    return are_measurements(counts)


def folded(label: str) -> str:
    """A label without its case, accents, spacing and final full stop. Aa and AA stay apart."""
    if _GENOTYPE.fullmatch(label):
        return label
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", label))
    return " ".join(bare.casefold().split()).removesuffix(".")


def near_twins(name: str, labels: Iterable[str]) -> str | None:
    """Words on the first two labels of a column that may be spellings of one."""
    seen: dict[str, str] = {}
    for label in labels:
        if (twin := seen.setdefault(folded(label), label)) != label:
            first, second = sorted([twin, label])
            return (
                f"column '{name}' has the labels {first!r} and {second!r}, which differ only in "
                "case, accents or punctuation."
            )
    return None


def doubt_text(name: str, text: Column, dec: str, notes: Notes) -> None:
    """Name the cells that keep a column from being numbers, and labels that differ only in case."""
    if is_mostly_numbers(text):
        fine = pc.or_(_matches(text, _NUMBER[dec]), _matches(text, _NOT_A_NUMBER))
        if (row := pc.index(fine, False).as_py()) < 0:
            return
        cell = text[row].as_py()
        if is_number(cell):
            remedy = f"The decimal mark was taken to be '{dec}': give dec=, or correct the cell."
        elif any(map(str.isdigit, cell)):
            remedy = "Correct the cell if the column holds measurements."
        else:
            remedy = f"If it stands for a missing value, give na_strings=['NA', {cell!r}]."
        notes.doubt(
            f"column '{name}' is read as text, because {cell[:40]!r} in data row {row + 1:,} "
            f"is not a number. {remedy}"
        )
    elif len(labels := pc.unique(text).drop_null()) <= 1000 and (
        twins := near_twins(name, labels.to_pylist())
    ):
        notes.doubt(f"{twins} They are kept apart: correct the file if they are one.")
