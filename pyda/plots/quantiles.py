"""Q-Q plots: each variable against the normal, and robust distances against chi-square."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyda.core.matrix import Floats
from pyda.diagnostics.outliers import Outliers, mv_outliers
from pyda.errors import PydaError, checks_keywords, counted
from pyda.plots.canvas import GREY, INK, Canvas, set_title, wrapped
from pyda.plots.inputs import Rows, chosen_columns, read_sample, refuse_data
from pyda.plots.looks import looks_of
from pyda.plots.points import dots, marker_size, thinning_note
from pyda.plots.text import name, names

_MOST_PANELS, _MOST_ACROSS = 48, 6
# Of more values than this, the ends are drawn in full and the rest at even ranks.
_MOST_RANKS, _END_RANKS = 1_000, 100
_MOST_NAMED = 5


def _ranks(count: int) -> np.ndarray:
    if count <= _MOST_RANKS:
        return np.arange(count)
    lower = np.append(np.arange(_END_RANKS), np.geomspace(_END_RANKS, count / 2, 200)).astype(int)
    return np.union1d(lower, count - 1 - lower)


def _ordered(values: Floats, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The sorted values to draw, R's ppoints for them, and the quartiles of all."""
    if weights is None:
        values, ends = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        values, ends = values[order], weights[order].cumsum()
    # A row counts as often as its weight. Weights that are not counts only share out the rows.
    if weights is not None and (weights % 1).any():
        ends = ends * (len(values) / ends[-1])
    count = round(ends[-1])

    def at(ranks: Any) -> Floats:
        return values[ends.searchsorted(ranks + 0.5)]

    ranks, offset = _ranks(count), 3 / 8 if count <= 10 else 1 / 2
    whole, part = np.divmod(np.array([0.25, 0.75]) * (count - 1), 1)
    quartiles = at(whole) + part * (at(np.minimum(whole + 1, count - 1)) - at(whole))
    return at(ranks), (ranks + 1 - offset) / (count + 1 - 2 * offset), quartiles


def _normal_panel(ax: Axes, rows: Rows, column: int, k: int) -> None:
    from scipy.special import ndtri

    own = rows.codes == k
    weights = None if rows.weights is None else rows.weights[own]
    values, shares, quartiles = _ordered(rows.values[:, column][own], weights)
    x = ndtri(shares)
    dots(ax, (x, values), rows.looks[k], 0.75 * marker_size(len(x)))
    line = quartiles.mean() + x[[0, -1]] * np.diff(quartiles) / (2 * ndtri(0.75))
    ax.plot(x[[0, -1]], line, color=INK, linewidth=0.8)


@checks_keywords
def qq(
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
    """R's qqnorm and qqline for each column in each class. The arguments are `histograms`'."""
    given = {"subset": subset, "na_action": na_action, "weights": weights}
    sample = read_sample("qq()", x, grouping, formula=formula, data=data, **given)
    if (classes := len(sample.classes)) > _MOST_PANELS:
        raise PydaError(
            f"{classes:,} groups are too many for a panel each (at most {_MOST_PANELS}). "
            "Choose some with 'subset'."
        )
    rows = chosen_columns(sample, columns, min(_MOST_PANELS // classes, 16), "qq()")
    count = len(rows.titles)
    cells = [(column, k) for k in range(classes) for column in range(count)]
    down, across = classes, count
    if is_list := min(classes, count) == 1:
        down, across = wrapped(len(cells))
    elif is_turned := count > _MOST_ACROSS:
        down, across, cells = count, classes, sorted(cells)
    canvas = Canvas((max(2.1 * across + 0.4, 4), max(1.4 * down + 0.8, 3.2)), ax)
    titles, groups = names(rows.titles, 16), names(sample.classes, 16)
    for at, panel in enumerate(canvas.grid(down, across, range(len(cells)))):
        column, k = cells[at]
        _normal_panel(panel, rows, column, k)
        top, side = titles[column], "Sample quantiles" if rows.is_pooled else groups[k]
        if classes > count == 1 or (not is_list and is_turned):
            top, side = side, top
        if is_list or at < across:
            set_title(panel, top)
        if not at % across:
            panel.set_ylabel(side, fontsize="small")
        panel.set_xlabel("Normal quantiles", fontsize="small")
        panel.xaxis.set_visible(at >= len(cells) - across)
    reach = max(panel.get_xlim()[1] for panel in canvas.panels)
    for panel in canvas.panels:
        panel.set_xlim(-reach, reach)
    canvas.notes += rows.notes
    if sample.counts.max() > _MOST_RANKS:
        canvas.notes.append(thinning_note(round(sample.counts.sum())))
    return canvas.finish()


def _name_farthest(ax: Axes, found: Outliers, points: list[tuple[float, float]]) -> None:
    """Write the index of the farthest rows, but for those that would run into another."""
    unsorted = np.argpartition(-found._distances, min(_MOST_NAMED, len(found._distances) - 1))
    farthest = sorted(unsorted[:_MOST_NAMED], key=lambda row: -found._distances[row])
    taken: list[tuple[float, float]] = []
    room = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1) * [0.12, 0.045]
    for row, point in zip(farthest, sorted(points, key=lambda xy: -xy[1]), strict=False):
        text = name(str(found._index[row]), 16, 1)
        reach = room * [max(1, len(text) / 6), 1]
        is_free = all((np.abs(np.subtract(point, other)) > reach).any() for other in taken)
        if is_free and found._distances[row] == point[1]:
            taken.append(point)
            style: dict[str, Any] = {"ha": "right", "va": "bottom", "fontsize": "x-small"}
            ax.annotate(text, point, (-4, 2), textcoords="offset points", **style)


def draw_outliers(found: Outliers, ax: Axes | None = None) -> Figure:
    """Each group's sorted distances against its own chi-square quantiles."""
    from scipy.special import chdtri

    canvas = Canvas(ax=ax)
    flagged: list[tuple[float, float]] = []
    panel, size = canvas.panel(), marker_size(min(len(found._codes), 2_000))
    for k, look in enumerate(looks_of(found._classes, found._levels)):
        own = found._codes == k
        weights = None if found._weights is None else found._weights[own]
        values, shares, _ = _ordered(found._distances[own], weights)
        x, beyond = chdtri(found.df, 1 - shares), values > found.cutoff
        dots(panel, (x[~beyond], values[~beyond]), look, size, gid=f"class {k}")
        edge = {"markeredgecolor": INK, "markeredgewidth": size / 7, "alpha": 1}
        dots(panel, (x[beyond], values[beyond]), look, 1.2 * size, gid=f"outliers {k}", **edge)
        flagged += zip(x[beyond], values[beyond], strict=True)
        if not found._is_pooled:
            canvas.keys[look.name] = look.key()
    panel.axline((0, 0), slope=1, color=INK, linewidth=0.8)
    cutoff = panel.axhline(found.cutoff, color=GREY, linestyle="--", linewidth=0.9)
    canvas.signs[f"{100 * found.level:g}% cut-off"] = cutoff
    panel.set(xlabel=f"Chi-square quantiles ({found.df} df)", ylabel="Squared robust distance")
    panel.margins(y=0.07)
    _name_farthest(panel, found, flagged)
    total, outliers = found.counts["rows"], found.counts["outliers"].sum()
    if total.max() > _MOST_RANKS:
        canvas.notes.append(thinning_note(total.sum()))
    return canvas.finish(f"{counted(outliers, 'outlier')} in {counted(total.sum(), 'row')}")


@checks_keywords
def chisq_qq(
    x: Any = None,
    grouping: Any = None,
    level: float | None = None,
    *,
    formula: str | None = None,
    data: Any = None,
    pooled: bool | None = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Robust distances against chi-square, with the outliers outlined and the farthest named.

    It takes the result of `mv_outliers`, its arguments, or a fit.
    """
    given = {"formula": formula, "data": data, "subset": subset, "na_action": na_action}
    given["weights"] = weights
    if isinstance(x, Outliers):
        refuse_data("chisq_qq()", grouping=grouping, level=level, pooled=pooled, **given)
        return draw_outliers(x, ax)
    sample = read_sample("chisq_qq()", x, grouping, **given)
    found = mv_outliers(sample, level=0.975 if level is None else level, pooled=bool(pooled))
    return draw_outliers(found, ax)
