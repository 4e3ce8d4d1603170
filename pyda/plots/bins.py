"""The numbers behind a histogram: MASS's breaks, bar heights and smooth curves."""

import math

import numpy as np

from pyda.core.matrix import Floats
from pyda.errors import PydaError

# Values this close, for their size, are one value: bins between them would have no width.
ROUNDING = 1e-13
_MOST_BINS = 10_000
_GRID = 512
# As in R, a value this share of a bin beyond a break counts as on it.
_FUZZ = 1e-7


def round_step(step: float) -> float:
    """The 1, 2 or 5 times a power of ten that R's pretty() takes for `step`."""
    power = 10.0 ** math.floor(math.log10(step))
    return power * (1, 2, 5, 10)[int(np.searchsorted([1.4, 2.8, 7], step / power))]


def even_breaks(
    values: Floats, nbins: float, h: float | None = None, x0: float | None = None
) -> Floats:
    """Breaks `h` apart, one of them at `x0`, that cover the values."""
    low, high = values.min(), values.max()
    span = high - low if high - low > ROUNDING * abs(low) else abs(low) or 1
    h = h or round_step(span / nbins)
    x0 = -h / 1000 if x0 is None else x0
    if (high - low) / h > _MOST_BINS:
        raise PydaError(
            f"bins of width {h:g} from {low:g} to {high:g} are more than {_MOST_BINS:,}. "
            "Give a larger 'h' or a smaller 'nbins'."
        )
    first, last = np.floor((low - x0) / h), np.ceil((high - x0) / h)
    return x0 + h * (first + np.arange(max(last - first, 1) + 1))


def bar_heights(values: Floats, weights: Floats | None, breaks: Floats) -> Floats:
    """Densities in bins that are closed on the right, the first on both sides."""
    widths = np.diff(breaks)
    edges = np.concatenate([[-np.inf], breaks[1:-1] + _FUZZ * widths.min(), [np.inf]])
    counts = np.histogram(values, edges, weights=weights)[0]
    return counts / counts.sum() / widths


def normal_curve(x: Floats, mean: float | Floats, sd: float | Floats) -> Floats:
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * math.sqrt(2 * math.pi))


def smooth_density(
    values: Floats, weights: Floats | None, sd: float, width: float | None
) -> tuple[Floats, Floats]:
    """A Gaussian kernel estimate. `width` is four bandwidths; by default Silverman's rule."""
    if width is None:
        low, high = np.quantile(values, [0.25, 0.75], weights=weights, method="inverted_cdf")
        count = len(values) if weights is None else weights.sum()
        width = 4 * 0.9 * (min(sd, (high - low) / 1.34) or sd) * count**-0.2
    span = (values.min() - 0.75 * width, values.max() + 0.75 * width)
    counts, edges = np.histogram(values, _GRID, span, weights=weights)
    step = edges[1] - edges[0]
    kernel = normal_curve(step * np.arange(1 - _GRID, _GRID), 0, width / 4)
    heights = np.convolve(counts, kernel, "valid") / (counts.sum() * kernel.sum() * step)
    return edges[:-1] + step / 2, heights
