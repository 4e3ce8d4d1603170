"""How well a model classifies: confusion matrices, ROC curves and comparisons."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyda.errors import checks_keywords
from pyda.evaluation.comparison import Comparison
from pyda.evaluation.confusion import ConfusionMatrix, confusion_matrix
from pyda.evaluation.error_rate import error_rate
from pyda.evaluation.roc import ROC, MulticlassROC
from pyda.evaluation.roc import roc as roc_of
from pyda.evaluation.scoring import ErrorRate, share
from pyda.plots.canvas import FAINT, GREY, INK, Canvas, set_names
from pyda.plots.inputs import fit_in, refuse_data
from pyda.plots.looks import looks_of
from pyda.plots.text import name, names

_MOST_WRITTEN, _MOST_NAMED = 20, 50
# Points of a curve closer than this are the same pixel.
_RESOLUTION = 1e-3


@checks_keywords
def confusion(
    predicted: Any, truth: Any = None, *, weights: Any = None, ax: Axes | None = None
) -> Figure:
    """A confusion matrix as it prints, each cell shaded by its share of the true class.

    It takes the result of `confusion_matrix`, its arguments, or a fit and perhaps a test set.
    """
    if fit := fit_in(predicted):
        predicted, truth, weights = error_rate(fit, truth, weights=weights), None, None
    if isinstance(predicted, ErrorRate) and truth is None and weights is None:
        table, accuracy, truth_axis = predicted.table, predicted.accuracy, 1
        missing = predicted.incomplete
    else:
        if not isinstance(predicted, ConfusionMatrix):
            predicted = confusion_matrix(predicted, truth, weights=weights)
        table, accuracy, truth_axis = predicted.table, predicted.accuracy, 0
        missing = predicted.missing
    counts, size = table.to_numpy(float), max(table.shape)
    shares = np.nan_to_num(share(counts, counts.sum(axis=truth_axis, keepdims=True)))
    texts = [[f"{round(count, 1):,.12g}" for count in row] for row in counts[:_MOST_WRITTEN]]
    cell = 0.2 + 0.075 * max(len(text) for row in texts for text in row)
    side = max(2.8, size * cell) if size <= _MOST_WRITTEN else 7.5
    step = -(-size // _MOST_NAMED)
    down, across = (names(labels, 24, 1)[::step] for labels in (table.index, table.columns))
    longest = 0.075 * max(map(len, down + across))
    is_slanted = longest > 0.9 * side * step / size
    canvas = Canvas((side + longest + 1.5, side + 0.9 + 0.72 * longest * is_slanted), ax)
    panel = canvas.panel()
    cells = panel.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    bar = canvas.figure.colorbar(
        cells, ax=panel, label="Share of the true class", aspect=25, ticks=[0, 0.5, 1]
    )
    bar.outline.set_visible(False)
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": "small", "in_layout": False}
    for row, column in np.ndindex(counts.shape) if size <= _MOST_WRITTEN else ():
        if counts[row, column] or size <= 6:
            colour = "white" if shares[row, column] > 0.55 else INK
            panel.text(column, row, texts[row][column], color=colour, **style)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    set_names(panel.xaxis, np.arange(len(across)) * step, across, size="small", **slant)
    set_names(panel.yaxis, np.arange(len(down)) * step, down, size="small")
    panel.set(ylabel=name(table.index.name or ""), xlabel=name(table.columns.name or ""))
    panel.spines[:].set_visible(False)
    if missing:
        canvas.notes.append(f"Left out for want of a prediction or a class: {missing:,}.")
    return canvas.finish(f"Accuracy {accuracy:.3f}")


def _draw_curve(ax: Axes, curve: ROC, **style: Any) -> Any:
    x, y = 1 - curve.specificities, curve.sensitivities
    # Both ends of every stride are kept, so corners stay sharp.
    strides = np.flatnonzero(np.diff(((x + y) / _RESOLUTION).astype(np.int32)))
    kept = np.unique(np.concatenate([[0, len(x) - 1], strides, strides + 1]))
    return ax.plot(x[kept], y[kept], linewidth=1.6, **style)[0]


@checks_keywords
def roc(
    response: Any,
    predictor: Any = None,
    levels: Any = None,
    direction: str = "auto",
    *,
    weights: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """The ROC curve with its area, or for many classes each one's against the rest.

    It takes the result of `pyda.roc`, or its arguments.
    """
    found = response
    if isinstance(found, ROC | MulticlassROC):
        asked = None if direction == "auto" else direction
        refuse_data("roc()", predictor=predictor, levels=levels, direction=asked, weights=weights)
    else:
        found = roc_of(response, predictor, levels, direction, weights=weights)
    canvas = Canvas((4.4, 4.4), ax)
    panel = canvas.panel()
    panel.plot([0, 1], [0, 1], color=FAINT, linestyle="--", linewidth=0.9)
    panel.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(-0.02, 1), ylim=(0, 1.02))
    if isinstance(found, ROC):
        _draw_curve(panel, found, color=INK, gid="curve")
        control, case = names(found.levels, 20, 1)
        return canvas.finish(f"{case} against {control}\nAUC {found.auc:.3f}")
    looks = looks_of(list(found.curves), found.levels)
    for look, curve in zip(looks, found.curves.values(), strict=True):
        marks = {"marker": look.marker, "markevery": 0.25, "markersize": 4.5}
        line = _draw_curve(panel, curve, color=look.colour, clip_on=False, **marks)
        canvas.keys[f"{look.name} ({curve.auc:.3f})"] = line
    return canvas.finish(f"Each class against the rest: mean AUC {found.auc:.3f}")


def draw_comparison(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Each model's error, with a standard error either side."""
    table = comparison.table
    canvas = Canvas((5.6, max(2, 0.9 + 0.4 * len(table))), ax)
    panel, places = canvas.panel(), np.arange(len(table))
    panel.errorbar(table["error"], places, xerr=table["se"], fmt="o", color=INK, ecolor=GREY)
    set_names(panel.yaxis, places, names(table.index))
    panel.set(xlabel="Cross-validated error ± one standard error", ylim=(len(table) - 0.5, -0.5))
    return canvas.finish()
