"""Write files whole or not at all, and frames as CSV that is safe to open in a spreadsheet."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyda.errors import PydaError

FilePath = str | os.PathLike[str]

_ROWS_PER_TASK = 32_768
_FORMULA_START = r"^(\s*[-=+@＝＋－＠]|[\t\r])"
# A signed number or a bare sign, such as the class labels -1 and +, runs nothing.
_HARMLESS = r"^\s*[-+]([\d.,'’\pZ]*\d\.?([eE][-+]?\d+)?|(?i:inf(inity)?))?\s*$"
_NUMBER = r"^[-+]?([\d.,]*\d([eE][-+]?\d+)?|(?i:inf(inity)?))$"


def check_output(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Path:
    """The file that writing to `path` would replace. Call it before long work, to fail early."""
    if not isinstance(path, str | os.PathLike):
        raise PydaError(f"the output must be a file name, not {path!r:.60}.")
    target = Path(os.path.realpath(os.path.expanduser(path)))
    problem = f"cannot write '{path}'"
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise PydaError(f"{problem}: it is a folder. Name a file inside it.")
    if not os.path.isdir(target.parent):
        raise PydaError(f"{problem}: there is no folder '{target.parent}'. Create it first.")
    if not os.path.exists(target):
        return target
    for source in map(os.path.expanduser, filter(None, inputs)):
        if os.path.exists(source) and os.path.samefile(source, target):
            raise PydaError(f"{problem}: it is the input '{source}'. Choose another name.")
    if not target.is_file():
        raise PydaError(f"{problem}: it is not an ordinary file. Choose another name.")
    if not os.access(target, os.W_OK):
        raise PydaError(f"{problem}: it is read-only. Choose another name.")
    return target


@contextlib.contextmanager
def write_atomically(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Iterator[BinaryIO]:
    """A binary file that becomes `path` only if the block succeeds, and never one of `inputs`."""
    target = check_output(path, inputs)
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                os.chmod(draft, stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename not in (None, draft, str(draft)):
            raise
        raise PydaError(f"cannot write '{path}': {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _text_cells(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, _FORMULA_START)
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    # Quoted, so that a spreadsheet that splits on another separator finds no new cell.
    return pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")


def _typed_cells(text: pa.Array, sep: str) -> pa.Array:
    """Text in which a number stays bare, as it was typed, unless it holds the separator."""
    is_bare = pc.and_not(pc.match_substring_regex(text, _NUMBER), pc.match_substring(text, sep))
    return text if pc.all(is_bare).as_py() else pc.if_else(is_bare, text, _text_cells(text))


def _cells(column: pd.Series | pd.Index, sep: str, dec: str) -> pa.Array:
    """A column as CSV cells, null where it is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = _cells(column.dtype.categories, sep, dec)
        codes = column.array.codes
        return levels.take(pa.array(codes, mask=codes < 0))
    if pd.api.types.infer_dtype(column) == "bytes":
        column = column.map(bytes.hex, na_action="ignore")
    if column.dtype.kind not in "iufb":
        column = column.astype(pd.StringDtype("pyarrow"))
    values = pa.array(column, from_pandas=True)
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    cells = values.cast(pa.string())
    if pa.types.is_boolean(values.type):
        return pc.utf8_upper(cells)
    if pa.types.is_floating(values.type):
        return cells if dec == "." else pc.replace_substring(cells, ".", dec)
    return cells if pa.types.is_integer(values.type) else _typed_cells(cells, sep)


def _lines(frame: pd.DataFrame, sep: str, dec: str) -> pa.Buffer:
    # A lone empty cell would make a blank line, which readers skip.
    missing = "NA" if frame.shape[1] == 1 else ""
    columns = [_cells(column, sep, dec).fill_null(missing) for _, column in frame.items()]
    lines = pc.binary_join_element_wise(*columns, sep)
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()


def write_csv(
    frame: pd.DataFrame, file: BinaryIO, *, header: bool = True, sep: str = ",", dec: str = "."
) -> None:
    """Append the columns of `frame` (not its index) as UTF-8; pass `header=False` after a block.

    Text that a spreadsheet would take for a formula gets a leading apostrophe.
    """
    if sep == dec:
        raise PydaError(f"the separator and the decimal mark cannot both be '{sep}'.")
    if header:
        names = _text_cells(pa.array([str(name) for name in frame.columns], pa.string()))
        file.write((sep.join(names.to_pylist()) + "\n").encode())
    starts = range(0, len(frame), _ROWS_PER_TASK)
    parts = [frame.iloc[start : start + _ROWS_PER_TASK] for start in starts]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for lines in (pool.map if len(parts) > 1 else map)(lambda p: _lines(p, sep, dec), parts):
            file.write(lines)
            file.write(b"\n")
