"""R's serialised objects as Python data, without R.

rdata parses the bytes. Its own conversion drops the named arguments of calls, which hold what
poly() and scale() learned, so the parsed tree is converted here.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_FUNCTION_TYPES = ("CLO", "BUILTIN", "SPECIAL")


@dataclass(frozen=True)
class RValue:
    """`data` is an array, a list of text, a list of RValue (list, call), a name or None.

    An environment is a list of what it and its parents bind, short of the workspace and packages.
    """

    kind: str
    data: Any = None
    attributes: dict[str, "RValue"] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return self.attribute("names") or []

    def attribute(self, name: str) -> Any:
        return self.attributes.get(name, NULL).plain()

    def __getitem__(self, name: str) -> "RValue":
        """A list's element; NULL, as in R, when there is none."""
        return self.data[self.names.index(name)] if name in self.names else NULL

    def plain(self) -> Any:
        """Dicts, lists and arrays, without attributes. Calls and classed lists stay as they are."""
        if self.kind in ("call", "symbol") or self.kind == "list" and "class" in self.attributes:
            return self
        if self.kind == "list":
            items = [item.plain() for item in self.data]
            return dict(zip(self.names, items, strict=True)) if self.names else items
        if self.kind == "numbers" and "dim" in self.attributes:
            return self.data.reshape(self.attribute("dim"), order="F")
        return self.data


NULL = RValue("other")


def unserialize(content: bytes) -> RValue:
    """The object in the bytes of an .rds file or of R's serialize()."""
    from rdata.parser import CharFlags, parse_data

    with warnings.catch_warnings(action="ignore"):
        parsed = parse_data(content, extension=".rds")
    marks = {int(CharFlags.LATIN1): "latin-1", int(CharFlags.UTF8): "utf-8"}
    native, any_mark = parsed.extra.encoding or "utf-8", sum(marks)

    def text(node: Any) -> str | None:
        if node.value is None:
            return None
        # A file read in the wrong encoding leaves bytes that R, too, shows as escapes.
        return node.value.decode(marks.get(node.info.gp & any_mark, native), "backslashreplace")

    def pairs(node: Any) -> Iterator[tuple[str, Any]]:
        while node is not None and node.info.type.name in ("LIST", "LANG"):
            yield convert(node.tag).data if node.tag else "", node.value[0]
            node = node.value[1]

    def named_list(kind: str, entries: list[tuple[str, RValue]], attributes: dict) -> RValue:
        names = RValue("text", [name for name, _ in entries])
        return RValue(kind, [item for _, item in entries], attributes | {"names": names})

    def convert(node: Any) -> RValue:
        node = node.referenced_object or node
        kind = node.info.type.name
        if kind in ("SYM", "MISSINGARG"):
            return RValue("symbol", text(node.value) if node.value else "")
        if kind == "ENV":
            bound = [pair for chain in _chains(node) for pair in pairs(chain)]
            return named_list("environment", [(name, _glance(item)) for name, item in bound], {})
        if kind not in ("LANG", "VEC", "STR", "LGL", "INT", "REAL"):
            return NULL
        attributes = {name: convert(item) for name, item in pairs(node.attributes)}
        if kind == "LANG":
            return named_list("call", [(tag, convert(arg)) for tag, arg in pairs(node)], attributes)
        if kind == "VEC":
            return RValue("list", [convert(item) for item in node.value], attributes)
        if kind == "STR":
            return RValue("text", [text(item) for item in node.value], attributes)
        return RValue("numbers", _numbers(node.value), attributes)

    return convert(parsed.object)


def _numbers(values: Any) -> np.ndarray:
    """Whole numbers and booleans with an NA among them become floats with NaN."""
    return np.asarray(values.astype(float).filled(np.nan) if np.ma.is_masked(values) else values)


def _chains(environment: Any) -> Iterator[Any]:
    """The pairlists that hold the bindings of an environment, and then those of its parents."""
    seen = set()
    while environment.info.type.name == "ENV" and id(environment) not in seen:
        seen.add(id(environment))
        yield environment.value.frame
        yield from environment.value.hash_table.value or ()
        parent = environment.value.enclosure
        environment = parent.referenced_object or parent


def _glance(node: Any) -> RValue:
    """A bound function or numbers. The rest is left out, as it can lead back to its environment."""
    if node.info.type.name == "PROM":
        node = node.value[0]
    kind = node.info.type.name
    if kind in ("LGL", "INT", "REAL"):
        return RValue("numbers", _numbers(node.value))
    return RValue("function") if kind in _FUNCTION_TYPES else NULL
