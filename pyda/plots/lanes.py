"""Histograms by class: each class has a lane of one panel, and all share their scales."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from pyda.core.matrix import Floats
from pyda.errors import PydaError, checks_keywords, listing, match_arg
from pyda.models.lda import LDA
from pyda.plots.bins import bar_heights, even_breaks, normal_curve, round_step, smooth_density
from pyda.plots.canvas import FAINT, GREY, INK, Canvas, set_names, wrapped
from pyda.plots.inputs import (
    Rows,
    chosen_columns,
    discriminant_rows,
    fit_in,
    number,
    read_sample,
    refuse_data,
)
from pyda.plots.points import padded
from pyda.plots.text import name, names

_MOST_LANES, _MOST_COLUMNS = 60, 16
_HEADROOM = 1.15


class Lanes:
    """The bars and curves of one column of `rows`, class by class."""

    def __init__(self, rows: Rows, column: int = 0) -> None:
        if len(rows.looks) > _MOST_LANES:
            raise PydaError(
                f"{len(rows.looks):,} groups are too many for a histogram each (at most "
                f"{_MOST_LANES}). Choose some with 'subset'."
            )
        self.rows, self.values = rows, rows.values[:, column]
        members = (np.flatnonzero(rows.codes == k) for k in range(len(rows.looks)))
        self.groups = [
            (self.values[own], None if rows.weights is None else rows.weights[own])
            for own in members
        ]
        self.bars: dict[int, Floats] = {}
        self.curves: dict[int, tuple[Floats, Floats]] = {}
        self.breaks: Floats = np.empty(0)

    def add_bars(self, breaks: Floats) -> "Lanes":
        self.breaks = breaks
        self.bars = {k: bar_heights(*group, breaks) for k, group in enumerate(self.groups)}
        return self

    def draw(
        self, ax: Axes, separate: bool = True, has_scale: bool = True, has_names: bool = True
    ) -> None:
        """The first class is at the top."""
        looks = self.rows.looks
        peaks = [bars.max() for bars in self.bars.values()]
        # The curve of a nearly constant class would flatten all the bars.
        limit = 2 * max(peaks, default=np.inf)
        peaks += [min(heights.max(), limit) for _, heights in self.curves.values()]
        lane = _HEADROOM * max(peaks)
        floors = lane * np.arange(len(looks))[::-1] * separate
        for k, bars in self.bars.items():
            corners = np.column_stack(
                [self.breaks.repeat(2), np.pad(bars.repeat(2), 1) + floors[k]]
            )
            fill = (looks[k].colour, 0.6 if separate else 0.35)
            style: dict[str, Any] = {"facecolor": fill, "edgecolor": looks[k].colour}
            ax.add_artist(Polygon(corners, closed=False, linewidth=0.8, gid=f"bars {k}", **style))
        for k, (x, heights) in self.curves.items():
            colour = INK if self.bars and separate else looks[k].colour
            y = floors[k] + np.where(heights < lane, heights, np.nan)
            ax.plot(x, y, color=colour, linewidth=1.1 if self.bars else 1.6, gid=f"curve {k}")
        ends = np.concatenate([self.breaks, *(x for x, _ in self.curves.values())])
        ax.set(xlim=padded(ends, 0.02), ylim=(0, floors[0] + lane))
        if not separate or self.rows.is_pooled:
            ax.set_ylabel("Density" if has_scale else "")
            return
        ax.hlines(floors, *ax.get_xlim(), color=FAINT, linewidth=0.8, zorder=0)
        ax.spines["left"].set_visible(False)
        ax.yaxis.set_visible(has_names)
        if has_names:
            set_names(ax.yaxis, floors + 0.4 * lane, [look.name for look in looks])
        if has_scale:
            _density_scale(ax, floors, lane)


def _density_scale(ax: Axes, floors: Floats, lane: float) -> None:
    step = round_step(lane / 2.5)
    ax.yaxis.remove_overlapping_locs = False
    sides = {"left": False, "labelleft": False, "right": True, "labelright": True}
    ax.tick_params(axis="y", which="minor", labelsize="x-small", colors=GREY, **sides)
    labels = ["0"] * len(floors) + [f"{step:g}"] * len(floors)
    ax.set_yticks(np.concatenate([floors, floors + step]), labels, minor=True)
    ax.set_ylabel("Density", color=GREY, fontsize="small")
    ax.yaxis.set_label_position("right")


def lanes_size(rows: Rows, width: float, lane: float) -> tuple[float, float]:
    """Inches for a `width` of plot, with room for the classes' names."""
    longest = max(len(line) for look in rows.looks for line in look.name.split("\n"))
    count = len(rows.looks)
    return width + 0.08 * longest, 0.7 + max(1.9, min(count * lane, 2 + 0.36 * count))


def _checked_breaks(breaks: Any, values: Floats) -> Floats:
    edges = np.array([number("breaks", each) for each in np.ravel(breaks).tolist()])
    if len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise PydaError("'breaks' must be two or more rising numbers. For a count, use 'nbins'.")
    if values.min() < edges[0] or values.max() > edges[-1]:
        raise PydaError(
            f"'breaks' do not cover the data, which run from {values.min():g} to {values.max():g}."
        )
    return edges


def _one_column(data: Any, g: Any, **given: Any) -> Rows:
    if isinstance(fit := fit_in(data), LDA):
        refuse_data("ldahist()", g=g, **given)
        return discriminant_rows(fit, "ldahist()", dimen=1)
    if isinstance(formula := given.pop("formula"), str):
        data, g = formula, data
    if g is None and not fit:
        raise PydaError("'g' is missing. Give the class of each value, or a formula and data.")
    sample = read_sample("ldahist()", data, g, formula=None, data=None, **given)
    if len(columns := sample.design.columns) > 1:
        raise PydaError(
            f"ldahist() draws one column, and was given {listing(columns)}. Choose one, as in "
            'pred.x["LD1"], or use pyda.plots.histograms().'
        )
    return chosen_columns(sample, None, 1, "ldahist()")


@checks_keywords
def ldahist(
    data: Any = None,
    g: Any = None,
    nbins: int = 25,
    h: float | None = None,
    x0: float | None = None,
    breaks: Sequence[float] | None = None,
    *,
    xlim: tuple[float, float] | None = None,
    width: float | None = None,
    type: str = "histogram",
    sep: bool | None = None,
    xlab: str | None = None,
    formula: str | None = None,
    subset: Any = None,
    na_action: str | None = "omit",
    weights: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Histograms or densities of one variable by class, with the bins of MASS::ldahist.

    Parameters
    ----------
    data, g
        The values and their classes; a formula and its data; or an LDA fit, for its LD1.
    nbins, h, x0, breaks
        About how many bins; or their width and one of their edges; or all their edges.
    width
        Of the density's kernel: four standard deviations.
    type
        "histogram", "density" or "both".
    sep
        Whether each class has its own lane. By default histograms do and densities do not.
    """
    kind = match_arg("type", type, ("histogram", "density", "both"))
    na_action = None if fit_in(data) else na_action
    rows = _one_column(
        data, g, formula=formula, subset=subset, na_action=na_action, weights=weights
    )
    lanes, separate = Lanes(rows), kind != "density" if sep is None else bool(sep)
    canvas = Canvas(lanes_size(rows, 5.4, 1.2) if separate else (5.4, 3.4), ax)
    if breaks is not None and kind != "density":
        lanes.add_bars(_checked_breaks(breaks, lanes.values))
    elif kind != "density":
        h, x0 = h if h is None else number("h", h, 0), x0 if x0 is None else number("x0", x0)
        lanes.add_bars(even_breaks(lanes.values, number("nbins", nbins, 0), h, x0))
    if kind != "histogram":
        width = width if width is None else number("width", width, 0)
        for k, sd in enumerate(rows.spreads[1][:, 0]):
            if sd or width:
                lanes.curves[k] = smooth_density(*lanes.groups[k], sd, width)
            elif kind == "density":
                flat = rows.looks[k].name
                raise PydaError(f"group '{flat}' has no spread, so its density needs a 'width'.")
    lanes.draw(panel := canvas.panel(), separate)
    panel.set_xlabel(name(rows.titles[0] if xlab is None else xlab, 50))
    if xlim is not None:
        if np.shape(xlim) != (2,):
            raise PydaError(f"'xlim' must be two numbers, not {xlim!r}.")
        panel.set_xlim([number("xlim", end) for end in xlim])
    if not separate:
        canvas.keys |= {look.name: Patch(color=look.colour) for look in rows.looks}
    return canvas.finish()


def usual_breaks(rows: Rows, column: int, x0: float | None = None) -> Floats:
    """Scott's rule for a typical class, so that classes far apart still have several bins each."""
    values, counts = rows.values[:, column], np.bincount(rows.codes, rows.weights)
    widths = 3 * rows.spreads[1][:, column] * counts ** (-1 / 3)
    bins = np.ptp(values) / np.median(widths[widths > 0]) if widths.any() else 0
    return even_breaks(values, np.clip(bins, 8, 80), x0=x0)


@checks_keywords
def histograms(
    x: Any = None,
    grouping: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    columns: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Each column's histogram by class, under the normal curve of the class's mean and sd.

    It takes a formula and data, x with or without a grouping, or a fit. `columns` chooses up to
    16 by name or position.
    """
    given = {"subset": subset, "na_action": na_action, "weights": weights}
    sample = read_sample("histograms()", x, grouping, formula=formula, data=data, **given)
    rows = chosen_columns(sample, columns, _MOST_COLUMNS, "histograms()")
    count, (means, sds) = len(rows.titles), rows.spreads
    down, across = wrapped(count)
    width, height = lanes_size(rows, max(2.3 * across, 4), 0.9)
    canvas = Canvas((width, height * down), ax)
    titles = names(rows.titles, 24 if count > 1 else 40)
    for column, panel in enumerate(canvas.grid(down, across, range(count))):
        lanes = Lanes(rows, column).add_bars(usual_breaks(rows, column))
        for k in np.flatnonzero(sds[:, column]).tolist():
            mean, sd = means[k, column], sds[k, column]
            places = mean + sd * np.linspace(-3, 3, 81)
            lanes.curves[k] = places, normal_curve(places, mean, sd)
        is_first = not column % across
        lanes.draw(panel, has_scale=rows.is_pooled and is_first, has_names=is_first)
        panel.set_xlabel(titles[column])
    canvas.notes += [*rows.notes, "Lines: the normal curve with the same mean and sd."]
    return canvas.finish()
