"""Errors on held-out rows at every blend of a grid at once.

Along a line of the grid a covariance is (1 - t) B + t U. One decomposition of U against B gives
axes on which it is diagonal for every t, so each further t costs p operations a row, not p^2.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from pyda.core.distances import block_rows
from pyda.core.matrix import Codes, Floats, Matrix, dense
from pyda.core.rules import log_prior
from pyda.core.shrinkage import Blend, Residuals, Scatter
from pyda.core.whitening import reciprocal
from pyda.parallel import over_blocks

# A correlation matrix with a smaller eigenvalue is singular, as it is for lda at its default tol.
_LEAST_EIGENVALUE = 1e-8
_TEAM_NUMBERS = 1 << 18


@dataclass(frozen=True, eq=False)
class Line:
    """The covariances at `steps` t < 1 from `start` towards `end`, which fill a grid's `cells`."""

    start: Blend
    end: Blend
    steps: Floats
    cells: tuple[Any, Any]


@dataclass(frozen=True, eq=False)
class Grid:
    """Every pairing of the `own` and `kept` of a Blend. Both rise, so simpler blends come first."""

    own: Floats
    kept: Floats
    klar: bool
    diagonal: bool

    def blend(self, row: int, column: int) -> Blend:
        return Blend(float(self.own[row]), float(self.kept[column]), self.klar, self.diagonal)

    def lines(self) -> list[Line]:
        """The far end of a line, which may be singular, is a line of its own."""
        blend = partial(Blend, klar=self.klar, diagonal=self.diagonal)
        lines, stay = [], np.zeros(1)
        if self.klar or not self.own.any():
            inner = self.kept < 1
            for row, own in enumerate(self.own.tolist()):
                start, end, cell = blend(own, 0), blend(own, 1), slice(row, row + 1)
                lines.append(Line(start, end, self.kept[inner], (cell, inner)))
                if not inner.all():
                    lines.append(Line(end, end, stay, (cell, ~inner)))
        else:
            inner, end = self.own < 1, blend(1, 1)
            for column, kept in enumerate(self.kept.tolist()):
                cell = slice(column, column + 1)
                lines.append(Line(blend(0, kept), end, self.own[inner], (inner, cell)))
            if not inner.all():
                lines.append(Line(end, end, stay, (~inner, slice(None))))
        return [line for line in lines if len(line.steps)]


def _variances(steps: Floats, values: Floats) -> Floats:
    """(..., steps, r): the variances along axes on which B is 1 and U has `values` (..., r)."""
    return 1 + steps[:, None] * (np.maximum(values, 0)[..., None, :] - 1)


class Candidates:
    """The rules at the blends of a grid, all learned from one set of training rows."""

    def __init__(self, grid: Grid, spread: Scatter | Residuals, prior: Floats) -> None:
        self.grid, self._penalties = grid, -2 * log_prior(prior)[:, None, None]
        self._means = spread.means

    def _deviances(self, block: Floats) -> Iterator[tuple[Line, Floats]]:
        """For each line that is not singular, D2 + log determinant as (K, steps, b)."""
        raise NotImplementedError

    def _block_errors(self, block: Floats, codes: Codes, tally: Floats) -> Floats:
        errors = np.full((len(self._means), len(self.grid.own), len(self.grid.kept)), np.nan)
        rows, places = np.arange(len(block)), {}
        for line, deviances in self._deviances(block):
            deviances += self._penalties
            if (steps := len(line.steps)) not in places:
                places[steps] = (codes * steps + np.arange(steps)[:, None]) * len(rows) + rows
            true = deviances.take(places[steps])
            deviances.put(places[steps], np.inf)
            wrong = tally @ ~(true < deviances.min(axis=0)).T
            along_row = isinstance(line.cells[0], slice)
            errors[:, *line.cells] = wrong[:, None, :] if along_row else wrong[:, :, None]
        return errors

    def errors(self, x: Matrix, codes: Codes, weights: Floats | None = None) -> Floats:
        """(K, own, kept): the weight of each class's rows that a blend gets wrong. Parts add.

        A singular blend has NaN.
        """
        classes, columns = self._means.shape
        weights = np.ones(len(x)) if weights is None else weights

        def work(blocks: Iterator[slice]) -> Floats:
            total = np.zeros((classes, len(self.grid.own), len(self.grid.kept)))
            for rows in blocks:
                tally = (codes[rows] == np.arange(classes)[:, None]) * weights[rows]
                total += self._block_errors(dense(x[rows]), codes[rows].astype(np.intp), tally)
            return total

        return np.sum(self._walk(work, len(x), classes * max(columns, 16)), axis=0)

    def _walk(self, work: Any, rows: int, width: int) -> list[Floats]:
        return over_blocks(work, rows, block_rows(width), rows * width)


class ScatterCandidates(Candidates):
    """From group statistics."""

    def __init__(self, grid: Grid, spread: Scatter, prior: Floats) -> None:
        super().__init__(grid, spread, prior)
        self._rules: list[tuple[Line, Floats, Floats, Floats]] = []
        # Lines of one shape are decomposed in one call, which other threads can work beside.
        teams = defaultdict(list)
        for line in grid.lines():
            teams[not line.start.own, not line.end.own, line.steps.tobytes()].append(line)
        size = max(1, _TEAM_NUMBERS // spread.scatter.size)
        for lines in teams.values():
            for first in range(0, len(lines), size):
                team = lines[first : first + size]
                starts = np.array([spread.covariances(line.start) for line in team])
                ends = {end: spread.covariances(end) for end in {line.end for line in team}}
                self._learn(team, starts, np.array([ends[line.end] for line in team]))

    def _learn(self, lines: list[Line], starts: Floats, ends: Floats) -> None:
        """From the covariances (lines, K or 1, p, p) at both ends."""
        scales = reciprocal(np.sqrt(np.maximum(starts.diagonal(axis1=2, axis2=3), 0)))
        values, axes = np.linalg.eigh(starts * scales[..., None] * scales[..., None, :])
        sound = values.min(axis=(1, 2)) >= _LEAST_EIGENVALUE
        values, axes, scales, steps = values[sound], axes[sound], scales[sound], lines[0].steps
        ldet = np.log(values).sum(axis=2) - 2 * np.log(scales).sum(axis=2)
        axes = axes.swapaxes(2, 3) / np.sqrt(values)[..., None] * scales[..., None, :]
        if steps.any():
            values, turn = np.linalg.eigh(axes @ ends[sound] @ axes.swapaxes(2, 3))
            axes = turn.swapaxes(2, 3) @ axes
        variances = _variances(steps, values)
        ldet = ldet[..., None] + np.log(variances).sum(axis=3)
        self._rules += zip(
            compress(lines, sound), axes, 1 / variances, ldet[..., None], strict=True
        )

    def _deviances(self, block: Floats) -> Iterator[tuple[Line, Floats]]:
        gaps = np.ascontiguousarray(block.T) - self._means[:, :, None]
        squares = np.empty(gaps.shape)
        for line, axes, precisions, ldet in self._rules:
            np.matmul(axes, gaps, out=squares)
            squares *= squares
            deviances = precisions @ squares
            deviances += ldet
            yield line, deviances


class WideCandidates(Candidates):
    """From the inner products of the training residuals, with no p x p matrix."""

    def __init__(self, grid: Grid, spread: Residuals, prior: Floats) -> None:
        super().__init__(grid, spread, prior)
        self._spread = spread

    def _walk(self, work: Any, rows: int, width: int) -> list[Floats]:
        # The decompositions are made anew for each block, so there is just one.
        return over_blocks(work, rows, max(rows, 1), 0)

    def _products(self, block: Floats, profiles: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Under each profile: R R' (K or 1, n, n), R z (K, n, b), z'z (K, b) and log det."""
        scales = 1 / np.sqrt(profiles)
        grams, crosses, norms = [], [], []
        for k, mean in enumerate(self._means):
            if k < len(scales):
                rows = self._spread.rows * scales[k]
                grams.append(rows @ rows.T)
            gaps = (block - mean) * scales[k % len(scales)]
            crosses.append(rows @ gaps.T)
            norms.append(np.einsum("bj,bj->b", gaps, gaps))
        return np.array(grams), np.array(crosses), np.array(norms), np.log(profiles).sum(axis=1)

    def _deviances(self, block: Floats) -> Iterator[tuple[Line, Floats]]:
        spread, columns = self._spread, block.shape[1]
        measured_under: Floats = np.empty(0)
        for line in self.grid.lines():
            levels, profiles = spread.ridge(line.start)
            if not (levels.all() and profiles.all()):
                continue
            if not np.array_equal(profiles, measured_under):
                products, measured_under = self._products(block, profiles), profiles
            level = levels[:, None, None]
            grams, crosses, norms = products[0] / level, products[1] / level, products[2]
            norms, ldet = norms / level[:, 0], products[3] + columns * np.log(levels)
            if pooled := line.start.shares[1] / spread.pooled_divisor:
                # Woodbury's identity takes the products from the ridge's metric to that of B.
                core = np.eye(grams.shape[1]) + pooled * grams
                inverse = np.linalg.inv(core)
                shrunk = inverse @ crosses
                norms = norms - pooled * np.einsum("knb,knb->kb", crosses, shrunk)
                grams, crosses, ldet = inverse @ grams, shrunk, ldet + np.linalg.slogdet(core)[1]
            rest = 1 - line.steps[:, None]
            deviances = norms[:, None, :] / rest + columns * np.log(rest) + ldet[:, None, None]
            if line.steps.any():
                self._add_end(deviances, line, grams, crosses)
            yield line, deviances

    def _add_end(self, deviances: Floats, line: Line, grams: Floats, crosses: Floats) -> None:
        """Correct the deviances under (1 - t) B for t U, which lies in the span of a few rows."""
        roots = np.sqrt(self._spread.row_weights(line.end))
        rest, odds = 1 - line.steps[:, None], (line.steps / (1 - line.steps))[:, None]
        for k, cross in enumerate(crosses):
            if k < len(roots):
                used = np.flatnonzero(roots[k])
                root = roots[k, used, None]
                values, turn = np.linalg.eigh(grams[k % len(grams)][used][:, used] * root * root.T)
                growth = 1 + odds * np.maximum(values, 0)
            deviances[k] -= odds / rest / growth @ (turn.T @ (root * cross[used])) ** 2
            deviances[k] += np.log(growth).sum(axis=1, keepdims=True)
