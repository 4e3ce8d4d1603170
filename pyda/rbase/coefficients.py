"""The tables of fitted models: R's `printCoefmat`, and the rounding that comes before printing."""

from bisect import bisect_left

import numpy as np
import pandas as pd

from pyda.rbase.format import format_numbers, pad, printed_labels, rounded
from pyda.rbase.printing import grid_lines

_STAR_LIMITS = (0.001, 0.01, 0.05, 0.1)
_STARS = ("***", "**", "*", ".", "")
_LEGEND = "---\nSignif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"
_DIGITS = 4


def signif(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def zapsmall(values: np.ndarray, digits: int) -> np.ndarray:
    """Keep only the decimals that `digits` digits of the largest value have."""
    decimals = round(digits - np.log10(np.abs(values).max() or 1))
    return rounded(values, np.clip(decimals, 0, 300))


def _p_value_cells(p: np.ndarray) -> list[str]:
    """Small and large p-values each share a layout."""
    cells = np.full(len(p), "NA", dtype=object)
    tiny = p < np.finfo(float).eps
    for group in (p >= 1e-4, (p < 1e-4) & ~tiny):
        cells[group] = format_numbers(p[group], _DIGITS - 1)
    widest = max(map(len, cells[~tiny]), default=0)
    cells[tiny] = "< 2e-16" if widest > 6 else "<2e-16"
    return cells.tolist()


def print_coefficients(table: pd.DataFrame) -> str:
    """Columns of estimates, standard errors, test statistics and p-values, with R's stars."""
    values = table.to_numpy()
    sizes = np.abs(values[:, :2])
    least = sizes.min(where=sizes > 0, initial=np.inf)
    decimals = max(1, _DIGITS - 1 - int(np.floor(np.log10(least))))
    paired = format_numbers(values[:, :2].T.ravel().round(decimals), _DIGITS)
    p = values[:, 3]
    cells = [
        paired[: len(p)],
        paired[len(p) :],
        format_numbers(values[:, 2].round(_DIGITS - 1), _DIGITS),
        _p_value_cells(p),
    ]
    return print_starred(cells, printed_labels(table.index), printed_labels(table.columns), p)


def print_starred(cells: list[list[str]], rows: list[str], names: list[str], p: np.ndarray) -> str:
    """Columns of cells, with R's stars and their legend if any row's p-value earns one."""
    if not (p < _STAR_LIMITS[-1]).any():
        return "\n".join(grid_lines(cells, rows, names))
    stars = [_STARS[bisect_left(_STAR_LIMITS, value)] for value in np.nan_to_num(p, nan=1)]
    return "\n".join([*grid_lines([*cells, pad(stars, right=False)], rows, [*names, ""]), _LEGEND])
