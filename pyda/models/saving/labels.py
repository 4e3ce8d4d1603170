"""Class labels in a saved model. Those that JSON has no type for say what they are."""

import datetime
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyda.errors import PydaError
from pyda.models.saving.kinds import Invalid, Sizes, require

# What the constructors of labels raise for parts that make none.
_REFUSALS = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError)


class _Tag(NamedTuple):
    type: type
    parts: Callable[[Any], list[Any]]
    build: Callable[..., Any]


def _timestamp_parts(label: pd.Timestamp) -> list[Any]:
    is_named = label.tz is not None and not isinstance(label.tz, datetime.timezone)
    return [label.isoformat(), label.unit, str(label.tz) if is_named else None]


def _timestamp(text: str, unit: Any, zone: str | None) -> pd.Timestamp:
    moment = pd.Timestamp(text).as_unit(unit)
    return moment if zone is None else moment.tz_convert(zone)


_TAGS = {
    "float": _Tag(float, lambda label: [repr(label)], float),
    "date": _Tag(datetime.date, lambda label: [label.isoformat()], datetime.date.fromisoformat),
    "datetime": _Tag(
        datetime.datetime, lambda label: [label.isoformat()], datetime.datetime.fromisoformat
    ),
    "timestamp": _Tag(pd.Timestamp, _timestamp_parts, _timestamp),
    "period": _Tag(pd.Period, lambda label: [str(label), label.freqstr], pd.Period),
    "interval": _Tag(
        pd.Interval,
        lambda label: [_write(label.left), _write(label.right), label.closed],
        lambda left, right, closed: pd.Interval(_read(left), _read(right), closed),
    ),
}


def _is_plain(label: Any) -> bool:
    if type(label) is float:
        return math.isfinite(label)
    return type(label) in (str, bool) or (type(label) is int and -(2**63) <= label < 2**64)


def _write(label: Any) -> Any:
    if isinstance(label, (np.number, np.bool_, np.str_)):
        label = label.item()
    if _is_plain(label):
        return label
    for name, tag in _TAGS.items():
        if type(label) is tag.type:
            return {name: tag.parts(label)}
    return None


def _read(saved: Any) -> Any:
    """The label, or None if `saved` is not just how one is written."""
    if _is_plain(saved):
        return saved
    try:
        ((name, parts),) = saved.items()
        label = _TAGS[name].build(*parts)
        return label if label == label and _write(label) == saved else None
    except _REFUSALS:
        return None


@dataclass(frozen=True)
class Labels:
    """Distinct labels, whose number is the length of `axis`."""

    axis: str

    def write(self, labels: Sequence[Any]) -> list[Any]:
        saved = [_write(label) for label in labels]
        for label, written in zip(labels, saved, strict=True):
            if (again := _read(written)) is None or again != label:
                raise PydaError(
                    f"cannot save the class label {label!r:.60}: a file cannot keep this "
                    f"{type(label).__name__}. Make the labels text, numbers or dates, as with "
                    ".astype(str), and fit again."
                )
        return saved

    def read(self, saved: Any, sizes: Sizes) -> tuple[Any, ...]:
        require(type(saved) is list and saved, "is not a list of labels")
        labels = tuple(map(_read, saved))
        if any(label is None for label in labels):
            raise Invalid("holds something that is not a label")
        require(len(set(labels)) == len(labels), "holds a label twice")
        sizes[self.axis], sizes[f"{self.axis}-1"] = len(labels), len(labels) - 1
        return labels
