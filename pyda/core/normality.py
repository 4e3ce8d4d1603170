"""Mardia's and Henze and Zirkler's measures, of rows `z` (n, p) whitened with divisor n.

None of them holds an n x n matrix.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pyda.core.distances import block_rows
from pyda.core.matrix import Floats
from pyda.parallel import over_blocks

_TILE = 256


def _sum_over_pairs(left: Floats, right: Floats, total: Callable[[Floats], float]) -> float:
    """Add up `total` of each tile of the symmetric `left @ right.T`, which it may overwrite."""
    n = len(left)
    if n <= _TILE:
        return total(left @ right.T)
    tops, sides = np.triu_indices(-(-n // _TILE))

    def work(tiles: Iterator[slice]) -> float:
        buffer, result = np.empty(_TILE**2), 0.0
        for tile in tiles:
            top, side = _TILE * int(tops[tile.start]), _TILE * int(sides[tile.start])
            rows, columns = left[top : top + _TILE], right[side : side + _TILE]
            products = buffer[: len(rows) * len(columns)].reshape(len(rows), -1)
            result += (1 + (top != side)) * total(np.matmul(rows, columns.T, out=products))
        return result

    return float(sum(over_blocks(work, len(tops), 1, n * n)))


def skewness(z: Floats) -> float:
    """Mardia's b1p: the sum of the squared third moments."""
    n, p = z.shape
    if n < max(p * p, _TILE // 2):
        return _sum_over_pairs(z, z, lambda tile: float(np.vdot(tile * tile, tile))) / n**2

    def work(blocks: Iterator[slice]) -> list[Floats]:
        # Entry a holds the moments whose lowest index is a.
        sums = [np.zeros((p - a, p - a)) for a in range(p)]
        for rows in blocks:
            columns = np.ascontiguousarray(z[rows].T)
            for a, moments in enumerate(sums):
                moments += (columns[a:] * columns[a]) @ columns[a:].T
        return sums

    result = 0.0
    for parts in zip(*over_blocks(work, n, block_rows(4 * p), n * p), strict=True):
        squares = np.square(np.sum(parts, axis=0) / n)
        result += squares[0, 0] + 3 * squares[:, 1:].sum()
    return float(result)


def kurtosis(z: Floats) -> float:
    """Mardia's b2p: the mean fourth power of the distance from the centre."""
    squares = np.einsum("ij,ij->i", z, z)
    return float(squares @ squares / len(z))


def _smoothing(n: int, p: int) -> float:
    """Henze and Zirkler's beta, squared."""
    return (n * (2 * p + 1) / 4) ** (2 / (p + 4)) / 2


def henze_zirkler(z: Floats) -> float:
    """n times a weighted distance between the sample's characteristic function and the normal's."""
    n, p = z.shape
    b = _smoothing(n, p)
    halves, ones = -b / 2 * np.einsum("ij,ij->i", z, z), np.ones(n)
    # With these two more columns, one product gives -b/2 times the squared distance of a pair.
    left, right = np.column_stack([b * z, halves, ones]), np.column_stack([z, ones, halves])
    pairs = _sum_over_pairs(left, right, lambda tile: float(np.exp(tile, out=tile).sum()))
    centre = np.exp(halves / (1 + b)).sum()
    return float(pairs / n - 2 * (1 + b) ** (-p / 2) * centre + n * (1 + 2 * b) ** (-p / 2))


def henze_zirkler_null(n: int, p: int) -> tuple[float, float]:
    """The mean and standard deviation of the statistic's logarithm on normal data."""
    b = _smoothing(n, p)
    a, w, q = 1 + 2 * b, (1 + b) * (1 + 3 * b), p * (p + 2)
    mean = 1 - a ** (-p / 2) * (1 + p * b / a + q * b**2 / (2 * a**2))
    variance = (
        2 * (1 + 4 * b) ** (-p / 2)
        + 2 * a**-p * (1 + 2 * p * b**2 / a**2 + 3 * q * b**4 / (4 * a**4))
        - 4 * w ** (-p / 2) * (1 + 3 * p * b**2 / (2 * w) + q * b**4 / (2 * w**2))
    )
    log_variance = np.log1p(variance / mean**2)
    return float(np.log(mean) - log_variance / 2), float(np.sqrt(log_variance))
