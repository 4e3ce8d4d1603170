"""A checksum of a large matrix, at the speed of memory."""

from collections.abc import Iterator

import numpy as np
import xxhash

from pyda.core.matrix import Columns, Floats, Matrix
from pyda.parallel import over_blocks

_PIECE_NUMBERS = 1 << 17


def _pieces(x: Matrix) -> list[np.ndarray]:
    """Views that cover `x`, each a run of its memory where it has runs."""
    pieces = []
    for array in x.arrays if isinstance(x, Columns) else [x]:
        if array.flags.forc:
            array = array.ravel(order="K")
        elif array.ndim == 2 and array.strides[0] < array.strides[1]:
            array = array.T
        step = max(1, _PIECE_NUMBERS * len(array) // array.size)
        pieces += [array[start : start + step] for start in range(0, len(array), step)]
    return pieces


def fingerprint(x: Matrix) -> Floats:
    """Numbers that change when a cell changes or moves, and are NaN if a cell is not finite."""
    pieces = _pieces(x)

    def digest(piece: np.ndarray) -> float:
        flat = piece.ravel()
        # The sum is the quick test, but it can overflow. A dot product would wake BLAS's threads.
        if flat.dtype.kind == "f" and not (np.isfinite(flat.sum()) or np.isfinite(flat).all()):
            return np.nan
        return float(xxhash.xxh3_64_intdigest(flat.view(np.uint8).data))

    def work(positions: Iterator[slice]) -> list[float]:
        return [digest(pieces[position.start]) for position in positions]

    return np.concatenate(over_blocks(work, len(pieces), 1, x.shape[0] * x.shape[1]))
