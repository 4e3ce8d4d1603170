"""R's factor(): labels to integer codes, with the levels in R's order on every machine."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyda.errors import PydaError
from pyda.rbase.format import label_text

# Unicode's default collation puts these before symbols, digits and letters, in this order.
_PUNCTUATION = "\t\n\r _-–—,;:!¡?¿.…·'‘’\"“”«»()[]{}§¶@*/\\&#%`´¨^¯°©®+±÷×<=>¬|¦~¤¢$£¥€"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
# Letters that sort as accented forms of others, though Unicode does not decompose them.
_VARIANTS = str.maketrans(
    {"ø": "o\u0338", "ł": "l\u0335", "đ": "d\u0335", "æ": "a\u036fe", "œ": "o\u036fe"}
)
_WIDEST_COUNTED_RANGE = 1 << 14


@functools.cache
def _weights(original: str) -> tuple[str, str, str]:
    """What a character adds to a text's letters, accents and cases, as text that sorts alike."""
    letters = accents = cases = ""
    for char in original.casefold().translate(_VARIANTS):
        if unicodedata.combining(char):
            accents += chr(_ACCENTS.find(char) + 1 or ord(char))
            continue
        if char in _PUNCTUATION:
            letters += "0" + chr(_PUNCTUATION.index(char))
        else:
            letters += ("2" if char.isalnum() else "1") + char
        accents += "\0"
        cases += "1" if original.isupper() else "0"
    return letters, accents, cases


def _level_key(label: Any) -> tuple[Any, ...]:
    """In text, letters decide first, then accents, then case (lower first)."""
    if not isinstance(label, str):
        if isinstance(label, Real | Decimal | np.bool_):
            return 0, label
        if isinstance(label, pd.Timestamp | pd.Timedelta):
            return 1, type(label).__name__, label
        label = str(label)
    weights = map(_weights, unicodedata.normalize("NFKD", label))
    return 2, *map("".join, zip(*weights, strict=True)), label


def sort_levels(labels: Iterable[Any]) -> list[Any]:
    """Numbers as numbers, text as R sorts it on a desktop: a, Á, b, B."""
    return sorted(labels, key=_level_key)


def unpadded(text: str) -> str:
    """cut() writes "(6,Inf]", or "(6, Inf]" beside -Inf. Saved models hold either for both."""
    return text.replace(", Inf]", ",Inf]").replace(", Inf)", ",Inf)")


def level_positions(labels: Iterable[Any], levels: Sequence[Any]) -> list[int]:
    """Each label's place among `levels`, or -1. As in R, 1 matches "1"."""
    places = {level: place for place, level in enumerate(levels)}
    labels = list(labels)
    if all(map(places.__contains__, labels)):
        return [places[label] for label in labels]
    by_text = {unpadded(label_text(level)): place for level, place in places.items()}
    return [places.get(label, by_text.get(unpadded(label_text(label)), -1)) for label in labels]


def code_type(levels: int) -> np.dtype:
    """The narrowest integer type for codes: narrow codes sort and compare fastest."""
    return np.min_scalar_type(-levels - 1)


def recode(codes: np.ndarray, targets: Sequence[int]) -> np.ndarray:
    """Turn code i into targets[i], and keep -1."""
    return np.array([*targets, -1], code_type(max(targets, default=0) + 1)).take(codes)


def _as_labels(values: Any) -> Any:
    """A 1-D NumPy or pandas array of the labels, without a copy where possible."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.isnative:
        return values
    library = type(values).__module__.partition(".")[0]
    if library in ("polars", "pyarrow"):
        is_unordered = library == "polars" and str(getattr(values, "dtype", "")) == "Categorical"
        # A polars Categorical lists its categories as first met; only an Enum has an order.
        values = (values.cast(str) if is_unordered else values).to_pandas()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index):
        values = values.array
    if isinstance(values, pd.arrays.ArrowExtensionArray) and "dictionary" in str(values.dtype):
        return values.__arrow_array__().to_pandas().array
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        values = np.asarray(values)
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, None, values.data.astype(object))  # type: ignore[call-overload]
    # As objects, so that NumPy does not turn a NaN among text into the label "nan".
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = f"an array of shape {array.shape}" if array.ndim else f"{values!r:.60}"
        raise PydaError(f"class labels must be one column with a label for each row, not {found}.")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def is_factor(values: Any) -> bool:
    """Whether the labels come with their own levels."""
    return isinstance(_as_labels(values), pd.Categorical)


def drop_unused(codes: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Renumber codes (none missing) to skip absent levels; also the positions of the others."""
    # Usually the first rows already show every level.
    present = np.bincount(codes[:4096], minlength=levels).nonzero()[0]
    if len(present) == levels:
        return codes, present
    seen = np.zeros(levels, bool)
    seen[codes] = True
    present = seen.nonzero()[0]
    return (seen.cumsum() - 1).astype(code_type(len(present)))[codes], present


def _count_integers(values: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]] | None:
    """Code integers from a short range without hashing them."""
    low, high = int(values.min()), int(values.max())
    if high - low >= _WIDEST_COUNTED_RANGE:
        return None
    # Narrowing wraps round, and so does the subtraction, which leaves the true offsets.
    offsets = values.astype(code_type(high - low))
    if low:
        offsets -= np.array(low, values.dtype).astype(offsets.dtype)
    codes, present = drop_unused(offsets, high - low + 1)
    return codes, tuple(low + offset for offset in present.tolist())


def _hash_fixed_width(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Code NumPy's fixed-width text through Arrow, which makes no Python string per row."""
    import pyarrow as pa

    buffer = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    cells = pa.Array.from_buffers(pa.binary(values.itemsize), len(values), [None, buffer])
    coded = cells.dictionary_encode()
    return np.asarray(coded.indices), np.frombuffer(
        b"".join(coded.dictionary.to_pylist()), values.dtype
    )


def _as_r_sees(labels: list[Any]) -> list[Any]:
    """R tells labels apart by their text, so 1 and "1" are one, as are 0.1 + 0.2 and 0.3."""
    types = set(map(type, labels))
    if str in types and len(types) > 1:
        texts = [label_text(label) for label in labels]
        return texts if len(set(texts)) < len(texts) else labels
    if float in types:
        short = [float(f"{x:.15g}") if type(x) is float and x % 1 else x for x in labels]
        counts = Counter(short)
        return [new if counts[new] > 1 else old for old, new in zip(labels, short, strict=True)]
    return labels


def factorize(values: Any, most: float = np.inf) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Codes (-1 where a label is missing) and levels. A categorical keeps its own levels.

    Over `most` levels are left unsorted, so that a caller can refuse them at once.
    """
    labels = _as_labels(values)
    if isinstance(labels, pd.Categorical):
        found = _as_r_sees(labels.categories.tolist())
        levels = tuple(dict.fromkeys(found))
        if len(levels) == len(found):
            return labels.codes.copy(), levels
        return recode(labels.codes, level_positions(found, levels)), levels
    kind = labels.dtype.kind if isinstance(labels, np.ndarray) and len(labels) else ""
    if kind in ("i", "u") and (counted := _count_integers(labels)):
        return counted
    try:
        if kind in ("U", "S") and len(labels) > 10_000:
            codes, uniques = _hash_fixed_width(labels)
        else:
            codes, uniques = pd.factorize(labels, size_hint=64)
    except TypeError as error:
        raise PydaError(f"class labels must be text, numbers or booleans: {error}.") from None
    if len(uniques) > most:
        return codes, tuple(uniques.tolist())
    found = pd.Index(uniques).tolist() if kind in ("M", "m") else uniques.tolist()
    found = _as_r_sees([each.item() if isinstance(each, np.generic) else each for each in found])
    levels = tuple(sort_levels(dict.fromkeys(found)))
    return recode(codes, level_positions(found, levels)), levels
