"""The exact minimum of a quadratic plus an L1 penalty, by an active set."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from pyda.core.matrix import Floats

# Added to the diagonal, relative to its largest entry. Along a flat direction the step is then
# long but finite, and ends where a coefficient reaches zero.
_DAMPING = 1e-11
# Woodbury's identity divides by the diagonal, so there an intercept needs more.
_INTERCEPT_DAMPING = 1e-4
# Keeps out a coefficient whose slope equals its penalty but for rounding.
_ENTRY_MARGIN = 1 + 1e-9
_LEAST_ENTRIES = 16


def _solver(matrix: Floats, diagonal: Floats | float) -> Callable[[Floats], Floats]:
    """Factor `matrix` + `diagonal`, in place."""
    matrix.flat[:: len(matrix) + 1] += diagonal
    factor, failed = dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the curvature has vanished")
    return lambda vector: dpotrs(factor, vector, lower=True)[0]


class Quadratic:
    """A Hessian H, held whole or as a root R with H = R R', and the penalties that go with it."""

    def __init__(self, matrix: Floats, is_root: bool, intercepts: np.ndarray) -> None:
        self._matrix = matrix
        self._is_root = is_root
        diagonal = np.einsum("ij,ij->i", matrix, matrix) if is_root else matrix.diagonal()
        self._damping = np.full(len(matrix), _DAMPING * diagonal.max())
        if is_root:
            self._damping[intercepts] += _INTERCEPT_DAMPING * diagonal[intercepts]
        self._diagonal = self._damping
        self._factored = b""

    def penalise(self, lasso: Floats, ridge: Floats | None) -> None:
        """Set each coefficient's penalties: lasso |b| + ridge b^2 / 2."""
        self._lasso, self._ridge = lasso, ridge
        self._free = lasso == 0
        self._entry = lasso * _ENTRY_MARGIN
        if ridge is not None:
            self._diagonal = self._damping + ridge
            self._factored = b""

    def times(self, vector: Floats) -> Floats:
        """H times `vector`."""
        return self._matrix.dot(vector.dot(self._matrix) if self._is_root else vector)

    def _factor(self, support: np.ndarray) -> Callable[[Floats], Floats]:
        rows, diagonal = self._matrix.take(support, axis=0), self._diagonal[support]
        if not self._is_root:
            return _solver(rows.take(support, axis=1), diagonal)
        if len(rows) <= rows.shape[1]:
            return _solver(rows.dot(rows.T), diagonal)
        root = np.sqrt(diagonal)
        rows /= root[:, None]
        inner = _solver(rows.T @ rows, 1.0)
        return lambda vector: (vector / root - rows @ inner(vector / root @ rows)) / root

    def minimise(self, start: Floats, gradient: Floats) -> Floats:
        """The penalised minimum of the quadratic that has this `gradient` at `start`."""
        point, pull = start, self._lasso * np.sign(start)
        active = np.logical_or(start, self._free)
        slope = gradient if self._ridge is None else gradient + self._ridge * start
        # Every round lowers the objective, so only rounding could exhaust this.
        for _ in range(100 + 10 * len(start)):
            if self._factored != (key := active.tobytes()):
                self._support = active.nonzero()[0]
                self._solve, self._factored = self._factor(self._support), key
            back = np.zeros(len(point))
            back[self._support] = self._solve((slope + pull)[self._support])
            target = point - back
            crossing = (target * pull < 0.0).nonzero()[0]
            if len(crossing):
                reach = point[crossing] / back[crossing]
                least = reach.min()
                back *= least
                leaving = crossing[reach == least]
                back[leaving] = point[leaving]
                target, active[leaving] = point - back, False
            point, slope = target, slope - self.times(back)
            if not len(crossing):
                entering = ((np.abs(slope) > self._entry) > active).nonzero()[0]
                if not len(entering):
                    break
                if len(entering) > (most := max(_LEAST_ENTRIES, len(self._support) // 2)):
                    excess = np.abs(slope[entering]) / self._entry[entering]
                    entering = entering[np.argpartition(-excess, most)[:most]]
                active[entering] = True
                pull[entering] = np.copysign(self._lasso[entering], -slope[entering])
            slope -= self._diagonal * back
        return point
