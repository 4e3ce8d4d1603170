"""Numbers and labels as text, the way R writes them."""

import math
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

_EPSILON = 2.0**-52
_ESCAPES = dict(zip("\\\a\b\f\n\r\t\v", (rf"\{letter}" for letter in "\\abfnrtv"), strict=True))


def text_width(text: str) -> int:
    """Columns on a terminal: two for an East Asian character, none for a combining one."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )


def pad(texts: list[str], width: int = 0, right: bool = True) -> list[str]:
    """Justify to `width`, or to the widest text if that is wider."""
    justify = str.rjust if right else str.ljust
    if "".join(texts).isascii():
        width = max(width, max(map(len, texts), default=0))
        return [justify(text, width) for text in texts]
    widths = [text_width(text) for text in texts]
    width = max(width, *widths)
    return [justify(t, width + len(t) - w) for t, w in zip(texts, widths, strict=True)]


def _escape_character(char: str) -> str:
    if char in _ESCAPES:
        return _ESCAPES[char]
    if unicodedata.category(char) not in ("Cc", "Cs", "Zl", "Zp"):
        return char
    return f"\\{ord(char):03o}" if char.isascii() else f"\\u{ord(char):04x}"


def escape(text: str) -> str:
    """Spell out backslashes and control characters, so that a label cannot break a layout."""
    if text.isprintable() and "\\" not in text:
        return text
    return "".join(map(_escape_character, text))


def is_missing(value: Any) -> bool:
    return (
        value is None
        or value is pd.NA
        or value is pd.NaT
        or (isinstance(value, float | np.floating) and math.isnan(value))
    )


def rounded(values: np.ndarray, decimals: float) -> np.ndarray:
    """R's `round()`: the neighbour that is nearer as a double, or else the even one."""
    unit = 10.0**decimals
    steps = np.floor(values * unit)
    low, high = steps / unit, np.ceil(values * unit) / unit
    below, above = values - low, high - values
    nearer = np.where((below < above) | ((below == above) & (steps % 2 == 0)), low, high)
    return np.where(np.isfinite(steps), nearer, values)


def _significance(value: float, digits: int) -> tuple[int, int]:
    """The digits that `value` needs, at most `digits`, and its power of ten."""
    mantissa, _, power = f"{abs(value):.{digits - 1}e}".partition("e")
    return max(len(mantissa.rstrip("0")) - 1, 1), int(power)


def _layout(sizes: Iterable[float], low: float, high: float, digits: int) -> tuple[int, str]:
    """Width and format code for finite values: fixed unless scientific is narrower.

    `sizes` are their absolute values in rising order, and `low` and `high` their extremes.
    """
    most, decimals, extreme = 1, 0, 0
    for size, _ in groupby(sizes):
        needed, power = _significance(size, digits)
        most, decimals = max(most, needed), max(decimals, needed - power - 1)
        extreme = max(extreme, -power)
        # No larger value can need more digits or decimals than one that uses all its digits.
        if needed == digits and size:
            break
    whole = 1
    for end in {low, high}:
        power = _significance(end, digits)[1]
        extreme = max(extreme, power)
        # Rounding can add a digit on the left, as when 9.99999999 becomes 10.
        whole = max(whole, len(f"{end + 0.0:.{max(digits - power, 0)}f}".partition(".")[0]))
    fixed = whole + decimals + (decimals > 0)
    scientific = (low < 0) + most + (most > 1) + 4 + (extreme > 99)
    return (fixed, f".{decimals}f") if fixed <= scientific else (scientific, f".{most - 1}e")


def _format_floats(values: np.ndarray, digits: int, nan: str, shown: int | None) -> list[str]:
    is_finite = np.isfinite(values)
    finite = values[is_finite]
    width, code = 0, "f"
    if len(finite):
        low, high = finite.item(finite.argmin()), finite.item(finite.argmax())
        sizes = np.abs(finite)
        sizes.sort()
        width, code = _layout(sizes.data, low, high, digits)
    template = f"%{width}{code}"
    # Adding zero turns -0.0 into 0.0.
    texts = [template % (value + 0.0) for value in values[:shown].tolist()]
    if len(finite) == len(values):
        return texts
    words = {"nan": nan, "inf": "Inf", "-inf": "-Inf"}
    width = max(width, *(len(words[str(value)]) for value in np.unique(values[~is_finite])))
    return [words.get(text.strip(), text).rjust(width) for text in texts]


def as_vector(values: Any) -> np.ndarray:
    """A 1-D array that is numeric if the values are, and otherwise holds them as objects."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return np.asarray(values).ravel()
    is_ready = type(values) is np.ndarray and values.dtype == object
    cells = values if is_ready else pd.Series(values, dtype=object).to_numpy()
    kind = pd.api.types.infer_dtype(cells)
    if kind in ("floating", "mixed-integer-float", "integer-na") or (
        kind == "empty" and getattr(dtype, "kind", "") == "f"
    ):
        return np.where(pd.isna(cells), np.nan, cells).astype(float)
    return cells


def is_text(vector: np.ndarray) -> bool:
    """Whether a result of `as_vector` holds anything but numbers and booleans."""
    return vector.dtype == object and pd.api.types.infer_dtype(vector) not in ("integer", "boolean")


def format_numbers(
    values: Any, digits: int = 7, *, nan: str = "NA", shown: int | None = None
) -> list[str]:
    """R's `format()` of a vector: one width, and decimals that give every value `digits` digits.

    Integers are never scientific. Python has one NaN for R's NA and NaN, and `nan` is its text.
    All values decide the layout, though only the first `shown` are returned.
    """
    vector = as_vector(values)
    if vector.dtype.kind == "f":
        return _format_floats(vector.astype(float, copy=False), digits, nan, shown)
    if vector.dtype.kind in "iu" and len(vector):
        width = max(len(str(vector.min())), len(str(vector.max())))
        return [str(value).rjust(width) for value in vector[:shown].tolist()]
    return pad([label_text(value) for value in vector.tolist()])[:shown]


def format_number(x: Any, digits: int = 7) -> str:
    """R's `format()` of one number."""
    if isinstance(x, float) and math.isfinite(x):
        return format(x + 0.0, _layout([abs(x)], x, x, digits)[1]).strip()
    return format_numbers(np.asarray([x]), digits)[0].strip()


def format_p_value(p: float, digits: int = 4) -> str:
    """R's `format.pval()` of one p-value: '< 2.2e-16' below the machine's precision."""
    if is_missing(p) or p >= _EPSILON:
        return format_number(p, digits)
    digits = max(1, digits - 2)
    return ("<" if digits == 1 else "< ") + format_number(_EPSILON, digits)


def label_text(label: Any) -> str:
    """A class label or index value as R's `as.character()` gives it."""
    if isinstance(label, str):
        return str(label)
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if is_missing(label):
        return "NA"
    if isinstance(label, float | np.floating):
        # Through its shortest text, so that a float32 0.1 is not 0.100000001490116.
        return format_number(float(str(label)), 15)
    if isinstance(label, pd.Timestamp):
        return str(label).removesuffix(" 00:00:00")
    if isinstance(label, tuple):
        return ".".join(map(label_text, label))
    return str(label)


def _printed_label(label: Any) -> str:
    if type(label) in (str, int):
        return escape(str(label))
    return "<NA>" if is_missing(label) else escape(label_text(label))


def printed_labels(labels: Iterable[Any]) -> list[str]:
    """Names, levels or text cells as R prints them without quotes."""
    if isinstance(labels, pd.Index | pd.Series) and labels.dtype.kind != "f":
        labels = labels.tolist()  # Much faster than iterating, but it would widen a float32.
    return list(map(_printed_label, labels))
