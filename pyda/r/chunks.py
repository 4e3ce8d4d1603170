"""Find the R code in a script or in an R Markdown or Quarto document."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyda.errors import PydaError, import_extra

_OPENING = re.compile(r"([\t >]*)(`{3,})\s*\{([A-Za-z0-9_]+)([ ,].*)?\}")
_CLOSING = re.compile(r"[\t >]*(`{3,})")
_INLINE = re.compile(r"(?<!`)`(?:r[ #]|\{r\} )([^`]+)`")
_LABEL = re.compile(r"""^([^,='"]*|'[^']*'|"[^"]*")(,|$)""")
_LABEL_OPTION = re.compile(r"""(?:^|, *)label *[=:] *['"]?([^,'"]+)""")
_OPTION_COMMENT = re.compile(r"\s*#\| ?(.*)")
_YAML_OPTION = re.compile(r"[\w.-]+\s*:(\s|$)")
_MOST_ALIASES = 20
_OPTIONS_THAT_MATTER = ("eval", "engine", "child", "file", "code", "ref.label")


@dataclass(frozen=True)
class Chunk:
    """Code that starts at `line` (from 1), with its options as R arguments; the last one wins."""

    line: int
    code: str
    options: str = ""
    label: str = ""


@dataclass(frozen=True)
class Script:
    chunks: list[Chunk]
    is_document: bool = False
    params: dict[str, Any] = field(default_factory=dict)


def read_script(path: Path) -> Script:
    """The code of an .R, .Rmd or .qmd file."""
    suffix = path.suffix.lower()
    if suffix not in (".r", ".rmd", ".qmd"):
        raise PydaError(f"'{path}' is not an .R, .Rmd or .qmd file.")
    return read_code(path, is_document=suffix != ".r")


def read_code(path: Path, is_document: bool) -> Script:
    from pyda.data.files.lines import detect_encoding

    text = path.read_bytes().decode(detect_encoding(str(path)), "replace").removeprefix("\ufeff")
    if "\0" in text:
        raise PydaError(f"'{path}' is not a text file.")
    lines = re.split(r"\r\n|\r|\n", text)
    return parse_document(lines) if is_document else Script([Chunk(1, "\n".join(lines))])


def _entries(lines: list[str], keys: tuple[str, ...]) -> list[str]:
    """YAML with all but these entries blanked: a flaw in a title is no reason to stop."""
    kept, is_wanted = [], False
    for text in lines:
        if _YAML_OPTION.match(text):
            is_wanted = text.partition(":")[0].strip().replace("-", ".") in keys
        kept.append(text if is_wanted else "")
    return kept


def _read_yaml(lines: list[str], line: int) -> dict[str, Any]:
    """A YAML mapping as JSON data, in which R code (`!r`, `!expr`) is {"!r": code}."""
    yaml = import_extra("yaml", "r", "Reading R Markdown")
    loader = type("Loader", (yaml.SafeLoader,), {})
    for tag in ("!r", "!expr"):
        yaml.add_constructor(
            tag, lambda reader, node: {"!r": reader.construct_scalar(node)}, loader
        )
    try:
        text = "\n".join(lines)
        # Aliases of aliases can stand for more values than memory holds.
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MOST_ALIASES:
            raise PydaError(f"it has over {_MOST_ALIASES} aliases. Write their values out.")
        found = json.loads(json.dumps(yaml.load(text, loader), default=str))
    except Exception as error:  # PyYAML lets many kinds through: a bad date is a ValueError.
        raise PydaError(f"the YAML that starts at line {line} cannot be read: {error}") from None
    return found if isinstance(found, dict) else {}


def _as_arguments(options: Any) -> list[str]:
    """YAML chunk options as R arguments."""

    def as_r(value: Any) -> str:
        if isinstance(value, dict):
            return str(value.get("!r"))
        if isinstance(value, list):
            return f"c({', '.join(map(as_r, value))})"
        return str(value).upper() if isinstance(value, bool) else json.dumps(value)

    named = options.items() if isinstance(options, dict) else ()
    dotted = {name.replace("-", "."): value for name, value in named}
    return [f"{name}={as_r(dotted[name])}" for name in _OPTIONS_THAT_MATTER if name in dotted]


def _chunk(header: str, body: list[str], line: int, defaults: list[str]) -> Chunk:
    comments = []
    for text in body:
        if not (comment := _OPTION_COMMENT.match(text)):
            break
        comments.append(comment[1])
    header = header.strip(" ,")
    named = _LABEL_OPTION.search(",".join([header, *comments])) or _LABEL.match(header)
    if comments and _YAML_OPTION.match(comments[0]):
        comments = _as_arguments(_read_yaml(_entries(comments, _OPTIONS_THAT_MATTER), line))
    parts = [*defaults, _LABEL.sub("", header), *comments]
    options = ", ".join(filter(None, (part.strip(" ,") for part in parts)))
    return Chunk(line, "\n".join(body), options, named[1].strip("'\" ") if named else "")


def _front_matter(lines: list[str]) -> dict[str, Any]:
    marks = [i for i, text in enumerate(lines) if text.rstrip() in ("---", "...")]
    if len(marks) < 2 or any(text.strip() for text in lines[: marks[0]]):
        return {}
    block = lines[marks[0] + 1 : marks[1]]
    return _read_yaml(_entries(block, ("params", "execute", "knitr")), marks[0] + 2)


def parse_document(lines: list[str]) -> Script:
    """The R chunks and inline code of a document, in the order in which knitr runs them."""
    front = _front_matter(lines)
    knitr = front.get("knitr")
    defaults = _as_arguments(knitr.get("opts_chunk") if isinstance(knitr, dict) else None)
    defaults += _as_arguments(front.get("execute"))
    chunks = []
    position = 0
    while position < len(lines):
        opening = _OPENING.fullmatch(lines[position].rstrip())
        position += 1
        if not opening:
            inline = _INLINE.findall(lines[position - 1])
            chunks += [Chunk(position, code, "eval=TRUE") for code in inline]
            continue
        indent, fence, engine, header = opening.groups("")
        start = position
        while position < len(lines) and not _ends_chunk(lines[position].rstrip(), fence):
            position += 1
        if engine in ("r", "R"):
            body = [
                text.removeprefix(indent if text.startswith(indent) else indent.rstrip())
                for text in lines[start:position]
            ]
            chunks.append(_chunk(header, body, start + 1, defaults))
    params = front.get("params")
    values = {
        name: value["value"] if isinstance(value, dict) and "value" in value else value
        for name, value in (params.items() if isinstance(params, dict) else ())
    }
    return Script(chunks, True, values)


def _ends_chunk(text: str, fence: str) -> bool:
    """A closing fence, or the next chunk's opening where the closing one was forgotten."""
    closing, opening = _CLOSING.fullmatch(text), _OPENING.fullmatch(text)
    return bool(closing and len(closing[1]) >= len(fence) or opening and opening[2] == fence)
