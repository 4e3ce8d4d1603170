"""Find the table in rows of cells: the titles above it, and its header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, filterfalse, pairwise, zip_longest

from pyda.data.files.cells import is_number, is_word, opens_with_number
from pyda.data.files.footer import count_footer
from pyda.data.files.options import Notes, ReadOptions
from pyda.errors import PydaError, counted, listing

Row = list[str]

HEAD_ROWS = 120
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%‰°#$€£/]+|°[CF]|(in |en )?([kcmµμnd]?(m|g|l|s|mol|hz|pa)[23²³]?)(/\w+)?"
    r"|units?|unidad(es)?|unités?|einheit|years?|años|ans|jahre|days?|min|h|ppm|in|lb|eur|usd",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """Column names ('' where there is none), and how many rows lie above them and the data."""

    names: tuple[str, ...]
    skip: int
    data_skip: int

    @property
    def is_present(self) -> bool:
        return self.data_skip > self.skip


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_numeric(column: Sequence[str]) -> bool:
    others = list(filterfalse(is_number, column))
    return len(column) - len(others) > sum(map(is_word, others))


class _Body:
    """What the data rows look like, judged from the later rows of the head."""

    def __init__(self, rows: list[Row]) -> None:
        several = [row for row in rows if _filled(row) > 1]
        late = several[len(several) // 2 :] if several[1:] else rows[len(rows) // 2 :]
        self.width = max(Counter(map(len, late)).items(), key=lambda pair: pair[::-1])[0]
        columns = list(zip(*[row for row in late if len(row) == self.width][-12:], strict=True))
        self.used = [j for j, column in enumerate(columns) if any(column)]
        self.numeric = [j for j in self.used if _is_numeric(columns[j])]
        distinct = [row for row in dict.fromkeys(map(tuple, rows)) if len(row) == self.width]
        seen = {j: Counter([row[j] for row in distinct]) for j in {*self.used} - {*self.numeric}}
        self.labels = {
            j: Counter({cell: count for cell, count in cells.items() if is_word(cell)})
            for j, cells in seen.items()
        }

    def aligned(self, row: Row) -> Row:
        """`row` at the table's width. One cell short, it is a header over R's row names."""
        if len(row) == self.width - 1 and self.width - 1 in self.used:
            return ["", *row]
        return row + [""] * (self.width - len(row))

    def is_wide(self, row: Row) -> bool:
        if _filled(row) == len(self.used):
            return True
        least = max(min(2, len(self.used)), len(self.used) / 2)
        over_row_names = len(self.used) == 2 and self.aligned(row)[1] and not self.aligned(row)[0]
        return (_filled(row) >= least or bool(over_row_names)) and not row[0].startswith("# ")

    def has_known_label(self, row: Row) -> bool:
        return any(seen[row[j]] > 1 for j, seen in self.labels.items() if j < len(row))

    def numbers(self, row: Row) -> list[str]:
        return [row[j] for j in self.numeric if j < len(row) and is_number(row[j])]

    def is_data(self, row: Row) -> bool:
        if len(row) == self.width and self.has_known_label(row):
            return True
        ways = [row] if self.numbers(row) else [row, self.aligned(row)]
        return not any(is_word(cells[j]) for cells in ways for j in self.numeric if j < len(cells))

    def has_numbers_for_names(self, row: Row, following: list[Row]) -> bool:
        """Whether `row` is a header of years, wavelengths or positions."""

        def steps(cells: Row) -> set[float]:
            plain = [c for c in self.numbers(cells) if re.fullmatch(r"-?\d*[.,]?\d+", c)]
            values = [float(cell.replace(",", ".")) for cell in plain]
            return {round(b - a, 6) for a, b in pairwise(values)} or {0}

        def is_ordered(cells: Row) -> bool:
            return min(steps(cells)) > 0 or max(steps(cells)) < 0

        if len(row) == self.width - 1 or (not row[0] and all(r[0] for r in following)):
            return 0 in self.used
        if self.has_known_label(row) or not is_ordered(row):
            return False
        count = len(self.numbers(row))
        is_even = count > 2 and len(steps(row)) == 1 and all(len(steps(r)) > 1 for r in following)
        is_alone = count > 5 and not any(map(is_ordered, following))
        return (
            is_even
            or is_alone
            or any(
                is_word(row[j]) and 2 * (len(seen) - 1) <= seen.total() - 1 > 0
                for j, seen in self.labels.items()
                if j < len(row)
            )
        )


def _is_units(row: Row, above: Row) -> bool:
    """Whether `row` annotates the names above it, rather than naming the columns under groups."""
    cells = list(filter(None, row))
    if 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells):
        return all(name or not cell for name, cell in list(zip(above, row, strict=False))[1:])
    return all(above[1:]) and len(set(cells)) < len(set(filter(None, above))) == _filled(above)


def _merged(above: Row, row: Row) -> Row:
    """Names from two rows: a group's name stands in for a blank, and tells repeats apart."""
    groups: Iterable[str] = accumulate(above, lambda group, cell: cell or group)
    return [
        f"{group} {name}".strip() if name and row.count(name) > 1 else name or top
        for top, group, name in zip_longest(above, groups, row, fillvalue="")
    ]


def _header_position(rows: list[Row], body: _Body) -> int:
    """Among rows that are not empty, the header or, without one, the first row of data."""
    wide = [i for i, row in enumerate(rows) if body.is_wide(row)] or [0]
    if not body.numeric:
        full = (i for i in wide if all(body.aligned(rows[i])[j] for j in body.used[1:]))
        return next(full, wide[0])
    start = next((i for i in wide if all(map(body.is_data, rows[i : i + 3]))), len(rows))
    named = [i for i in wide if i < start and not body.is_data(rows[i])]
    named = [i for i in named if not body.numbers(rows[i])] or named[:1]
    named = [i for i in named if not any(rows[i][body.width :])] or named
    if not named:
        return start if start < len(rows) else wide[0]
    last = rows.index(rows[named[-1]])  # files joined end to end repeat their header
    is_second = last - 1 in named and _is_units(*map(body.aligned, (rows[last], rows[last - 1])))
    return last - 1 if is_second else last


def find_header(head: Sequence[Row], options: ReadOptions, notes: Notes) -> Header:
    """The header among the first rows of tidy cells, which start after `options.skip`."""
    places = [i for i, row in enumerate(head) if any(row)]
    if not places:
        after = f" after skip={options.skip}" if options.skip else ""
        raise PydaError(f"no lines available in input: there is nothing to read{after}.")
    rows = [head[i] for i in places]
    body = _Body(rows[: len(rows) - count_footer(rows, lambda _: 1, Notes())])
    at = 0 if options.skip is not None else _header_position(rows, body)
    row, following = rows[at], rows[at + 1 : at + 6]
    offset = options.skip or 0
    line = offset + places[at] + 1
    if at:
        title = " ".join(filter(None, rows[0]))[:40]
        sentence = f"Skipped {counted(line - 1, 'line')} above the table, from '{title}'."
        is_unsure = any(body.is_wide(r) and _filled(r) > 1 and r[0] != "#" for r in rows[:at])
        if is_unsure and places[at - 1] == places[at] - 1:
            notes.doubt(f"{sentence} Give skip= if the table starts elsewhere.")
        else:
            notes.say(sentence)

    has_header = options.header
    if has_header is None:
        has_header = not (body.numeric and body.is_data(row))
        has_header = has_header or bool(following and body.has_numbers_for_names(row, following))
        if not has_header:
            notes.doubt(
                f"line {line} looks like data, so the columns are named V1, V2 and so on. "
                "Give header=True if it holds their names."
            )
    if not has_header:
        return Header(tuple(f"V{j + 1}" for j in range(body.width)), line - 1, line - 1)

    is_like_data = body.is_data(row) or not all(map(str.isdigit, body.numbers(row)))
    if options.header is None and body.numeric and is_like_data:
        notes.doubt(f"line {line} is read as column names. Give header=False if it is data.")
    if row[0] == "#" and len(row) == body.width + 1:
        row = row[1:]  # as NumPy writes a header
    names = body.aligned(row)
    if len(row) < body.width and body.width - 1 in body.used:
        first = [cells[0] for cells in rows[at + 1 :] if len(cells) == body.width]
        has_decimals = any(is_number(cell) and not cell.isdigit() for cell in first)
        if len(row) < body.width - 1 or len(set(first)) < len(first) or has_decimals:
            raise PydaError(
                f"more columns than column names: line {line} has {counted(len(row), 'name')} for "
                f"{body.width} columns, and the first does not hold row names. "
                "Name every column, or give sep= or skip=."
            )
    if at and places[at - 1] == places[at] - 1 and _filled(rows[at - 1]) > 1:
        above = rows[at - 1]
        if len(above) == len(row) and (names[0] or len(set(names)) < len(names)):
            names = _merged(above, names)
    data_skip = line
    if len(following) > 1 and body.numeric and not body.numbers(below := following[0]):
        is_dashes = set(below) - {""} == {"-"}
        is_annotation = is_dashes or not (body.is_data(below) or body.has_known_label(below))
        is_unsplit = len(below) == 1 < body.width - 1 or opens_with_number(below[0])
        if is_annotation and not is_unsplit and _is_units(body.aligned(below), names):
            data_skip = offset + places[at + 1] + 1
            cells = listing(filter(None, below), most=3)
            notes.doubt(f"line {data_skip} ({cells}) is left out as units under the column names.")
    return Header(tuple(" ".join(name.split()) for name in names), line - 1, data_skip)


def unique_names(names: Sequence[str], notes: Notes) -> list[str]:
    """Names for every column: V3 for a blank in third place, and x.1 for a second x, as in R."""
    taken, result = set(names), dict[str, None]()
    for position, given in enumerate(names):
        name = stem = given or f"V{position + 1}"
        copies = 0
        while name in result or (name != given and name in taken):
            copies += 1
            name = f"{stem}.{copies}"
        if given and copies:
            notes.doubt(
                f"more than one column is named '{given}'. Column {position + 1} is read as "
                f"'{name}': rename one of them in the file."
            )
        result[name] = None
    return list(result)
