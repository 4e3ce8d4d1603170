"""Scatter plots of the rows: every pair of columns, and three at once."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyda.errors import PydaError, checks_keywords
from pyda.models.lda import LDA
from pyda.plots.canvas import FAINT, Canvas
from pyda.plots.drawing import RoundTicks
from pyda.plots.inputs import (
    Rows,
    chosen_columns,
    discriminant_rows,
    fit_in,
    is_one_rule,
    number,
    read_sample,
    refuse_data,
)
from pyda.plots.points import Cloud, padded
from pyda.plots.text import name, names

MOST_PAIRED = 8


def plane(canvas: Canvas, rows: Rows, is_to_scale: bool = False) -> Axes:
    """The first two columns on the canvas's only panel."""
    panel = canvas.panel()
    Cloud(canvas, rows).draw(panel, [0, 1])
    panel.set(xlabel=name(rows.titles[0]), ylabel=name(rows.titles[1]))
    if is_to_scale:
        panel.set_aspect("equal", adjustable="datalim")
    return panel


def scatter_matrix(rows: Rows, ax: Axes | None = None) -> Figure:
    """The lower triangle: the upper one would show the same points again."""
    if (side := len(rows.titles) - 1) == 1:
        plane(canvas := Canvas(ax=ax), rows)
        return canvas.finish()
    inches = max(5.2, 1.4 * side + 0.7)
    canvas, titles = Canvas((inches, inches), ax), names(rows.titles, 16, 3)
    cells = [(row, column) for row in range(side) for column in range(row + 1)]
    panels = canvas.grid(side, side, [row * side + column for row, column in cells])
    cloud, limits = Cloud(canvas, rows), [padded(values) for values in rows.values.T]
    for (row, column), panel in zip(cells, panels, strict=True):
        panel.set(xlim=limits[column], ylim=limits[row + 1])
        cloud.draw(panel, [column, row + 1])
        panel.spines[:].set(visible=True, color=FAINT)
        for axis, is_outer, at in (
            (panel.xaxis, row == side - 1, column),
            (panel.yaxis, column == 0, row + 1),
        ):
            axis.set_label_text(titles[at])
            axis.set_visible(is_outer)
    canvas.figure.align_labels()
    return canvas.finish(has_free_corner=True)


@checks_keywords
def pairs(
    x: Any = None,
    grouping: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    columns: Any = None,
    dimen: int | None = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """A scatter plot of every pair of columns, coloured by class.

    Parameters
    ----------
    x, grouping, formula, data
        A formula and data, or x with or without a grouping. An LDA fit shows its discriminant
        scores, and any other fit its columns with the misclassified rows ringed.
    columns
        Up to 8 columns, by name or position. By default the first 8.
    dimen
        For an LDA fit, the number of discriminants.
    """
    given = {"formula": formula, "data": data, "subset": subset, "na_action": na_action}
    given["weights"] = weights
    if isinstance(fit := fit_in(x), LDA) and columns is None:
        refuse_data("pairs()", grouping=grouping, **given)
        rows = discriminant_rows(fit, "pairs()", dimen, MOST_PAIRED)
        if len(rows.titles) < 2:
            raise PydaError(
                "pairs() needs two discriminants, and there is only one. Use plot(), or name "
                "the 'columns' to draw."
            )
        return scatter_matrix(rows, ax)
    if dimen is not None:
        raise PydaError("'dimen' counts the discriminants of an LDA fit. Use 'columns' here.")
    sample = read_sample("pairs()", x, grouping, **given)
    rows = chosen_columns(sample, columns, MOST_PAIRED, "pairs()", fewest=2)
    if fit and is_one_rule(fit):
        rows = rows.judged(fit.classifier()(sample.x).codes)
    return scatter_matrix(rows, ax)


@checks_keywords
def scatter3d(
    x: Any = None,
    grouping: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    columns: Any = None,
    elev: float = 20,
    azim: float = -60,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Three columns in perspective. Given a fit, it rings the rows that the fit misclassifies.

    `columns` chooses the three, and `elev` and `azim` the view, in degrees.
    """
    given = {"subset": subset, "na_action": na_action, "weights": weights}
    sample = read_sample("scatter3d()", x, grouping, formula=formula, data=data, **given)
    rows, title = chosen_columns(sample, columns, 3, "scatter3d()", fewest=3), None
    if (fit := fit_in(x)) and is_one_rule(fit):
        rows = rows.judged(fit.classifier()(sample.x).codes)
        title = rows.verdict
    canvas = Canvas((5.4, 4.6), ax)
    panel = canvas.panel("3d")
    panel.view_init(number("elev", elev), number("azim", azim))
    Cloud(canvas, rows).draw(panel, [0, 1, 2])
    axes = (panel.xaxis, panel.yaxis, panel.zaxis)
    for axis, label in zip(axes, names(rows.titles, 28, 1), strict=True):
        axis.set_major_locator(ticks := RoundTicks(5))
        (formatter := axis.get_major_formatter()).set_locs(ticks())
        # A factor such as "1e9" is written on the label's line.
        axis.set_label_text("\n\n" * bool(formatter.get_offset()) + label)
    panel.tick_params(labelsize="small")
    # The layout does not see a 3-D panel's labels, so the box leaves room for them.
    panel.set_box_aspect(None, zoom=0.9)
    return canvas.finish(title)
