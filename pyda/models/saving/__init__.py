"""Fits as JSON files, without their training rows. docs/saving.md describes the format."""

import hashlib
import os
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

import pyda
from pyda.errors import PydaError, checks_keywords
from pyda.models.saving.kinds import Invalid
from pyda.models.saving.schema import read_model, write_model
from pyda.output import FilePath, write_atomically

FORMAT, VERSION = "pyda", 1


def checksum(model: Any) -> str:
    """A digest of the values, which layout, key order and the spelling of floats do not touch."""
    return hashlib.sha256(msgspec.msgpack.encode(model, order="sorted")).hexdigest()


def _pieces(entries: dict[str, Any], indent: bytes = b"\n") -> Iterator[bytes]:
    """JSON with a line for each key of the document and of its model."""
    for position, (key, value) in enumerate(entries.items()):
        yield b'%s%s "%s": ' % (b"," if position else b"{", indent, key.encode())
        yield from _pieces(value, b"\n ") if key == "model" else [msgspec.json.encode(value)]
    yield indent + b"}"


def save(fit: Any, path: FilePath) -> None:
    """Write a fit, or group statistics, to a file that `load` reads."""
    try:
        model = write_model(fit)
        read_model(model)  # so that no file is written that would not open
        model = msgspec.to_builtins(model, enc_hook=np.ndarray.tolist)
        head = {"format": FORMAT, "version": VERSION, "written_by": f"pyda {pyda.__version__}"}
        pieces = [*_pieces(head | {"checksum": checksum(model), "model": model}), b"\n"]
    except (Invalid, UnicodeError, OverflowError) as error:
        raise PydaError(f"cannot save this model: {error}.") from None
    if isinstance(path, str | os.PathLike) and _is_from_r(path):
        raise PydaError(
            f"cannot write '{path}': a saved model is JSON, so name it .json. For an R object "
            "see pyda.r.to_r()."
        )
    with write_atomically(path) as file:
        file.writelines(pieces)


def _is_from_r(path: FilePath) -> bool:
    return os.fspath(path).lower().endswith(".rds")


def _parse(content: bytes, path: FilePath) -> dict[str, Any]:
    """The document, if it is one of ours that this release can read."""
    try:
        document = msgspec.json.decode(content.decode("utf-8-sig"))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        if not content or f'"{FORMAT}"'.encode() in content[:100]:
            raise Invalid(f"it is cut short or is not valid JSON ({error})") from None
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise PydaError(
            f"'{path}' is not a saved pyda model. load() reads what fit.save() wrote, and MASS "
            "fits in .rds files. For a data file use read_data()."
        )
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise Invalid("it has no valid 'version'")
    if version > VERSION:
        raise PydaError(
            f"'{path}' was saved by a newer pyda, in version {version} of the format. This one "
            f"reads up to version {VERSION}. Upgrade pyda."
        )
    return document


@checks_keywords
def load(path: FilePath) -> Any:
    """Read a model that `fit.save` wrote. Nothing in the file is run.

    Parameters
    ----------
    path
        A JSON file from `save`, or an .rds file that holds a fit of MASS's lda or qda.

    Returns
    -------
    The fit, or the group statistics. A fit predicts as it did, but holds no training rows.
    """
    if not isinstance(path, str | os.PathLike):
        raise PydaError(f"load() needs a file name, not {path!r:.60}.")
    try:
        if _is_from_r(path):
            from pyda.models.mass import read_mass_fit

            return read_mass_fit(path)
        with open(os.path.expanduser(path), "rb", buffering=0) as file:
            content = file.read()
    except OSError as error:
        raise PydaError(f"cannot open file '{path}': {error.strerror or error}.") from None
    try:
        document = _parse(content, path)
        loaded = read_model(document.get("model"))
        if document.get("checksum", "") not in (None, checksum(document["model"])):
            raise Invalid("its values do not match its checksum, so some have changed")
    except (Invalid, OverflowError) as error:
        raise PydaError(
            f"'{path}' is damaged: {error}. Restore it from a copy, or fit and save again."
        ) from None
    return loaded
