"""The call that made a fit: its text for the printout, and its arguments for update()."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import FrameType
from typing import Any

import numpy as np

from pyda.errors import user_frame

_MOST_ITEMS_SHOWN = 12


@cache
def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


def python_literal(value: Any) -> str | None:
    """Python source for a scalar or a short collection of them."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        text = repr(value)
        return text if '"' in value or "'" in value else f'"{text[1:-1]}"'
    if value is None or isinstance(value, int | float | range | slice):
        return repr(value)
    if not isinstance(value, list | tuple | dict) or len(value) > _MOST_ITEMS_SHOWN:
        return None
    parts = [python_literal(item) for item in value]
    if isinstance(value, dict):
        items = [python_literal(item) for item in value.values()]
        pairs = (key and item and f"{key}: {item}" for key, item in zip(parts, items, strict=True))
        parts = list(pairs)
    if None in parts:
        return None
    return ("{%s}" if isinstance(value, dict) else "[%s]") % ", ".join(filter(None, parts))


def _argument_text(value: Any, frame: FrameType) -> str:
    """A literal, else the name of the user's variable that holds it, else its type and shape."""
    if literal := python_literal(value):
        return literal
    for scope in (frame.f_locals, frame.f_globals):
        for name, held in dict(scope).items():
            if held is value and not name.startswith(("_", "@")):
                return name
    shape = getattr(value, "shape", (len(value),) if isinstance(value, list) else ())
    sizes = " x ".join(str(size) for size in shape if isinstance(size, int))
    return f"<{type(value).__name__} {sizes}".rstrip() + ">"


@dataclass(frozen=True, eq=False)
class Call:
    """`arguments` are those that differ from their defaults. A loaded fit has only the `text`."""

    text: str
    function: Callable[..., Any] | None = None
    arguments: dict[str, Any] | None = None

    @classmethod
    def capture(cls, function: Callable[..., Any], values: dict[str, Any]) -> "Call":
        """Record a call from the `locals()` at the top of `function`."""
        given = {
            name: values[name]
            for name, default in _defaults(function).items()
            if values[name] is not default
            and not (isinstance(values[name], str | float | int) and values[name] == default)
        }
        if isinstance(given.get("x"), str) and "formula" not in given:
            given["formula"] = given.pop("x")
            if "grouping" in given and "data" not in given:
                given["data"] = given.pop("grouping")
        by_position = ("x", "grouping") if "x" in given else ("formula",)
        frame = user_frame()[0]
        parts = [
            ("" if name in by_position else f"{name}=") + _argument_text(given[name], frame)
            for name in dict.fromkeys((*by_position, "data", *given))
            if name in given
        ]
        return cls(f"{function.__name__}({', '.join(parts)})", function, given)
