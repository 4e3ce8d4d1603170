"""Maps from a block of rows (b, p) to a few numbers per row, written into `out` (size, b).

Results lie class by row, so that work across the classes runs along contiguous memory.
"""

from typing import Protocol

import numpy as np

from pyda.core.matrix import Floats, Matrix, dense
from pyda.parallel import each_block

_BLOCK_NUMBERS = 1 << 18
_FEWEST_BLOCK_ROWS = 512
# Terms up to this size may cancel in a sum and still leave 11 digits.
_HARMLESS_CANCELLATION = 1e4
_PANEL_COLUMNS = 16


class BlockMap(Protocol):
    @property
    def size(self) -> int:
        """The numbers that it gives per row."""

    @property
    def width(self) -> int:
        """The numbers per row that it works on at once, which sets the block's length."""

    def __call__(self, block: Floats, out: Floats) -> None: ...


def block_rows(width: int) -> int:
    return max(_BLOCK_NUMBERS // width, min(_FEWEST_BLOCK_ROWS, 8 * _BLOCK_NUMBERS // width), 16)


def apply(function: BlockMap, x: Matrix) -> Floats:
    """`function` of every row, as (n, size)."""
    out = np.empty((function.size, len(x)))
    each_block(
        lambda rows: function(dense(x[rows]), out[:, rows]),
        len(x),
        block_rows(function.width),
        len(x) * function.width,
    )
    return out.T


class Affine:
    """(x - center) @ matrix + offset, with matrix (p, size)."""

    def __init__(
        self, matrix: Floats, center: Floats | None = None, offset: Floats | float = 0.0
    ) -> None:
        self.size, self.width = matrix.shape[1], sum(matrix.shape)
        self._matrix = matrix.T
        if center is not None and (abs(center) @ abs(matrix) < _HARMLESS_CANCELLATION).all():
            offset = offset - center @ matrix
            center = None
        self._center, self._offset = center, np.reshape(offset, (-1, 1))

    def __call__(self, block: Floats, out: Floats) -> None:
        if self._center is not None:
            block = block - self._center
        np.matmul(self._matrix, block.T, out=out)
        out += self._offset


class SharedDistances:
    """Squared distances from `whiten(x)` to each of `centroids` (K, rank)."""

    def __init__(self, whiten: Affine, centroids: Floats) -> None:
        self.size, self.width = len(centroids), whiten.width + len(centroids)
        self._whiten, self._centroids = whiten, centroids

    @classmethod
    def between(cls, means: Floats, whitener: Floats) -> "SharedDistances":
        """Mahalanobis distances to `means` (K, p) under one `whitener` (p, rank)."""
        return cls(Affine(whitener, means[0]), (means - means[0]) @ whitener)

    def __call__(self, block: Floats, out: Floats) -> None:
        whitened, gaps = np.empty((2, self._whiten.size, len(block)))
        self._whiten(block, whitened)
        for centroid, distances in zip(self._centroids, out, strict=True):
            np.subtract(whitened, centroid[:, None], out=gaps)
            np.einsum("jb,jb->b", gaps, gaps, out=distances)


def _panels(means: Floats, whiteners: Floats, center: Floats) -> list[Floats]:
    """Matrices that take [1, x - center] to all classes' whitened residuals, some axes each.

    A panel stops where its rows turn to zeros, which halves the work for triangular whiteners.
    """
    offsets = (center - means)[:, None, :] @ whiteners
    stacked = np.concatenate([offsets, whiteners], axis=1).swapaxes(1, 2)
    panels = []
    for start in range(0, stacked.shape[1], _PANEL_COLUMNS):
        panel = stacked[:, start : start + _PANEL_COLUMNS].reshape(-1, stacked.shape[2])
        depth = len(panel.T) - np.any(panel, axis=0)[::-1].argmax()
        panels.append(np.ascontiguousarray(panel[:, :depth]))
    return panels


class ClassDistances:
    """Squared Mahalanobis distances to `means` (K, p), each under its own whitener (K, p, p)."""

    def __init__(self, means: Floats, whiteners: Floats) -> None:
        classes, columns = means.shape
        self.size, self.width = classes, columns + classes * min(columns, _PANEL_COLUMNS)
        # Classes share one centring of the rows, unless they lie so far apart that it costs digits.
        reach = (abs(means - means[0])[:, None, :] @ abs(whiteners)).max()
        step = classes if reach < _HARMLESS_CANCELLATION else 1
        teams = [slice(start, start + step) for start in range(0, classes, step)]
        self._teams = [
            (team, means[team][0, :, None], _panels(means[team], whiteners[team], means[team][0]))
            for team in teams
        ]

    def __call__(self, block: Floats, out: Floats) -> None:
        centered = np.empty((block.shape[1] + 1, len(block)))
        centered[0] = 1
        for team, center, panels in self._teams:
            np.subtract(block.T, center, out=centered[1:])
            distances = out[team]
            for panel in panels:
                axes = (panel @ centered[: panel.shape[1]]).reshape(len(distances), -1, len(block))
                if panel is panels[0]:
                    np.einsum("kjb,kjb->kb", axes, axes, out=distances)
                else:
                    distances += np.einsum("kjb,kjb->kb", axes, axes)
