"""pyda's error and warning, and the helpers that word them."""

import difflib
import functools
import importlib
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterable
from types import FrameType, ModuleType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
# Keywords from R or scikit-learn that do not look like ours.
_SYNONYMS = {
    "data": "newdata",
    "newdata": "data",
    "y": "grouping",
    "n_components": "dimen",
    "newx": "newdata",
}


class PydaError(ValueError):
    """Input that pyda cannot use. The message names the cause and the remedy."""


class PydaWarning(UserWarning):
    """A result that stands, with something that the user should know."""


class KeywordError(PydaError, TypeError):
    """An unknown keyword: a TypeError, as anywhere in Python."""


class MissingExtra(PydaError, ImportError):
    """An optional dependency that is not installed."""


def user_frame() -> tuple[FrameType, int]:
    """The innermost frame outside pyda, and its stack level as seen from the caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str) -> None:
    """Issue a PydaWarning that points at the user's line."""
    warnings.warn(message, PydaWarning, stacklevel=user_frame()[1])


def _quoted(text: str) -> str:
    """Line breaks, escape codes and invisible characters are spelled out."""
    return f"'{text}'" if text.isprintable() else repr(str(text))


def listing(items: Iterable[Any], most: int = 6, last: str = "and") -> str:
    """Name things for a message: 'a', 'b' and 'c', cut short when there are many."""
    names = [_quoted(item) if isinstance(item, str) else str(item) for item in items]
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """'1 row', '2 rows'."""
    return f"{number:,.15g} {noun if number == 1 else plural or noun + 's'}"


def suggestion(word: object, known: Iterable[object]) -> str:
    """' Did you mean ...?' when one of `known` is close to `word`, else ''."""
    by_folded = {str(name).casefold(): name for name in known}
    close = difflib.get_close_matches(str(word).casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[close[0]]}'?" if close else ""


def match_arg(name: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names or, as in R, uniquely abbreviates."""
    if isinstance(value, str) and value:
        if value in choices:
            return value
        matches = sorted((choice for choice in choices if choice.startswith(value)), key=len)
        if matches and all(choice.startswith(matches[0]) for choice in matches):
            return matches[0]
    raise PydaError(
        f"'{name}' should be one of {listing(choices, most=20, last='or')}, not {value!r}."
        + suggestion(value, choices)
    )


def reject_keywords(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a keyword that `function` lacks, and suggest the one that was meant."""
    for keyword in given:
        if keyword not in known:
            hint = suggestion(keyword, known)
            if _SYNONYMS.get(keyword) in known:
                hint = f" Did you mean '{_SYNONYMS[keyword]}'?"
            hint = hint or f" It takes {listing(known, most=20)}."
            raise KeywordError(f"unused argument '{keyword}' in {function}().{hint}")


def checks_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """Give a public function the messages of `reject_keywords`."""
    known = dict.fromkeys(name for name in inspect.signature(function).parameters if name != "self")

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        reject_keywords(function.__name__, kwargs, known)
        return function(*args, **kwargs)

    return checked


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f'{purpose} needs {module}. In a clone of pyda, run: pip install ".[{extra}]"'
        ) from error
