"""Rows as points: which of too many to draw, and how."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from pyda.core.matrix import Floats
from pyda.plots.canvas import INK, Canvas
from pyda.plots.inputs import Rows
from pyda.plots.looks import Look

MOST_POINTS = 5_000
# A thinned panel has about this many random rows, and of each class at least the second number.
_RANDOM_POINTS, _FEWEST_OF_CLASS = 2_500, 100
_CELLS_BY_DIMENSION = {1: 400, 2: 32, 3: 12}
_MOST_CELLS = 2_000_000
# More rings than this would black out the points, so they go faintly behind them.
_MOST_BOLD_RINGS = 60
_LONE_SIZE, _FAR = 5, 5
_RING: dict[str, Any] = {"marker": "o", "linestyle": "", "markerfacecolor": "none", "color": INK}


def thinning_note(count: int) -> str:
    return (
        f"Points thinned from {count:,} rows, keeping rare classes and outliers. "
        "Counts, curves and errors use every row."
    )


class Cloud:
    """Draws `rows` on any number of panels, and tells the canvas what that needs said."""

    def __init__(self, canvas: Canvas, rows: Rows) -> None:
        self.canvas, self.rows = canvas, rows
        self._counts = np.bincount(rows.codes, minlength=len(rows.looks))
        self._cells: dict[tuple[int, int], np.ndarray] = {}
        canvas.notes += rows.notes
        if len(rows.codes) > MOST_POINTS:
            canvas.notes.append(thinning_note(len(rows.codes)))
        if not rows.is_pooled:
            canvas.keys |= {look.name: look.key() for look in rows.looks}

    @cached_property
    def _random(self) -> np.ndarray:
        codes = self.rows.codes
        fewest = min(_FEWEST_OF_CLASS, MOST_POINTS / len(self._counts))
        chances = np.maximum(_RANDOM_POINTS / len(codes), fewest / self._counts.clip(1))
        return np.flatnonzero(np.random.default_rng(0).random(len(codes)) < chances[codes])

    def _cell(self, column: int, cells: int) -> np.ndarray:
        if (column, cells) not in self._cells:
            values = self.rows.values[:, column]
            low, span = values.min(), np.ptp(values) or 1
            self._cells[column, cells] = ((values - low) * ((cells - 1e-6) / span)).astype(np.int16)
        return self._cells[column, cells]

    def shown(self, columns: Sequence[int]) -> np.ndarray:
        """A random share of each class, and a row in each other patch where the class has any."""
        count, classes = len(self.rows.codes), len(self._counts)
        if count <= MOST_POINTS:
            return np.arange(count)
        cells = _CELLS_BY_DIMENSION[len(columns)]
        cells = max(2, min(cells, int((_MOST_CELLS / classes) ** (1 / len(columns)))))
        patches = self.rows.codes.astype(np.int32)
        for column in columns:
            patches *= cells
            patches += self._cell(column, cells)
        one_row = np.full(classes * cells ** len(columns), -1)
        one_row[patches] = np.arange(count)
        one_row[patches[self._random]] = -1
        return np.union1d(self._random, one_row[one_row >= 0])

    def draw(self, ax: Any, columns: Sequence[int], wrong: np.ndarray | None = None) -> None:
        """The largest class goes first, so that it hides no other."""
        rows, shown = self.rows, self.shown(columns)
        values, codes = rows.values[shown][:, columns], rows.codes[shown]
        size = marker_size(len(shown)) * (0.75 if len(self.canvas.panels) > 2 else 1)
        for k in np.argsort(-self._counts, kind="stable"):
            look, is_rare = rows.looks[k], self._counts[k] < min(30, len(shown) / 50)
            own = values[codes == k]
            # Among thousands of small points, a lone one would pass for dust.
            is_lone = np.full(len(own), is_rare)
            if size < _LONE_SIZE and len(own):
                is_lone |= (np.abs(own - own.mean(axis=0)) > _FAR * own.std(axis=0)).any(axis=1)
            for part, points in ((own[~is_lone], size), (own[is_lone], max(size, _LONE_SIZE))):
                if len(part):
                    dots(ax, part.T, look, points, gid=f"class {k}")
        if (wrong := rows.wrong if wrong is None else wrong) is not None:
            self._ring(ax, values[wrong[shown]], size)

    def _ring(self, ax: Any, values: Floats, size: float) -> None:
        style = {"markersize": max(1.7 * size, 6), "markeredgewidth": 0.8}
        if len(values) > _MOST_BOLD_RINGS:
            style = {"markersize": 1.8 * size, "markeredgewidth": 0.4, "alpha": 0.4, "zorder": 1}
        ax.plot(*values.T, gid="wrong", **style, **_RING)
        if len(values):
            self.canvas.signs.setdefault("misclassified", Line2D([], [], markersize=8, **_RING))


def dots(ax: Any, coordinates: Any, look: Look, size: float, **style: Any) -> None:
    style = {"markeredgewidth": 0, "alpha": 0.8, "markersize": size} | style
    ax.plot(*coordinates, linestyle="", marker=look.marker, color=look.colour, **style)


def gapped(lines: Floats) -> Floats:
    """One coordinate of many lines, a row each, as that of one line with gaps: it draws faster."""
    return np.pad(lines, ((0, 0), (0, 1)), constant_values=np.nan).ravel()


def marker_size(points: int) -> float:
    return float(np.clip(5.5 * (150 / max(points, 1)) ** 0.25, 2.2, 5.5))


def padded(values: Floats, share: float = 0.06) -> tuple[float, float]:
    """Limits with some room round the values."""
    low, high = float(values.min()), float(values.max())
    room = share * (high - low) or 0.05 * abs(low) or 0.5
    return low - room, high + room
