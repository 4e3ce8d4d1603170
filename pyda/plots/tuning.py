"""How a model was chosen: rda's error surface, glmnet's path, and a selection's steps."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pyda.core.matrix import Floats
from pyda.errors import PydaError, checks_keywords, match_arg
from pyda.evaluation.selection import Selection
from pyda.evaluation.stepclass import StepClass
from pyda.models.cv_glmnet import CVGlmnet
from pyda.models.glmnet import Glmnet
from pyda.models.priors import match_labels
from pyda.models.rda import RDA
from pyda.plots.canvas import FAINT, GREY, INK, Canvas, set_names, set_title, wrapped
from pyda.plots.inputs import require_kind
from pyda.plots.looks import COLOURS
from pyda.plots.points import gapped
from pyda.plots.text import label_ends, name, names

_MOST_TICKS, _MOST_NAMED, _MOST_PANELS, _MOST_STEPS = 16, 10, 12, 60
_STAR: dict[str, Any] = {"linestyle": "", "marker": "*", "markersize": 14, "color": COLOURS[5]}
# Dark enough to write in.
_LINE_COLOURS = [COLOURS[at] for at in (6, 5, 11, 8, 0, 7)]


@checks_keywords
def error_surface(fit: Any, *, ax: Axes | None = None) -> Figure:
    """The cross-validated error of `rda` at every candidate, with a star on the chosen one."""
    surface = require_kind(fit, RDA, "error_surface()", "a fit from rda()").error_surface
    if surface is None:
        raise PydaError(
            "this rda fit has no error surface, as nothing was tuned. Leave out a parameter, or "
            "give a list of values."
        )
    chosen, canvas = fit.regularization, Canvas(ax=ax)
    panel, label = canvas.panel(), "Cross-validated error"
    surface = surface.T if len(surface.columns) == 1 else surface
    down, across = surface.index, surface.columns
    if len(surface) == 1:
        panel.plot(across, surface.iloc[0], marker="o", markersize=4, color=INK)
        panel.plot(chosen[across.name], fit.cv_error, gid="chosen", **_STAR)
        panel.set(xlabel=across.name, ylabel=label)
    else:
        # The candidates need not be evenly spaced, so each gets a cell of the same size.
        cells = panel.imshow(surface, "viridis_r", origin="lower", aspect="auto")
        canvas.figure.colorbar(cells, ax=panel, label=label)
        at = across.get_loc(chosen[across.name]), down.get_loc(chosen[down.name])
        panel.plot(*at, markeredgecolor="white", gid="chosen", **_STAR)
        for axis, values in ((panel.xaxis, across), (panel.yaxis, down)):
            places = np.arange(len(values))[:: -(-len(values) // _MOST_TICKS)]
            axis.set_ticks(places, [f"{value:.3g}" for value in values[places]], fontsize="small")
            axis.set_label_text(values.name)
        if max(len(f"{value:.3g}") for value in across) > 4:
            panel.tick_params(axis="x", labelrotation=45)
        if surface.isna().any(axis=None):
            panel.set_facecolor(FAINT)
            canvas.signs["singular"] = Patch(color=FAINT)
    setting = ", ".join(f"{key} = {value:.3g}" for key, value in chosen.items())
    return canvas.finish(f"Chosen: {setting} (error {fit.cv_error:.3f})")


def _penalty_axis(canvas: Canvas, fit: Glmnet) -> tuple[np.ndarray, Floats]:
    """The steps that a logarithm can show, and minus that logarithm."""
    steps = np.flatnonzero(fit.lambda_ > 0)
    if len(steps) < 2:
        raise PydaError("a path needs two or more positive lambdas. Fit again without 'lambda_'.")
    if len(steps) < len(fit.lambda_):
        canvas.notes.append("λ = 0 is off the scale.")
    return steps, -np.log(fit.lambda_[steps])


def _count_slopes(ax: Axes, x: Floats, counts: np.ndarray) -> None:
    """Write the number of non-zero slopes along the top, as glmnet does."""
    places = np.linspace(x.min(), x.max(), 6)
    nearest = np.unique(np.abs(x - places[:, None]).argmin(axis=1))
    last, style = -np.inf, {"ha": "center", "va": "bottom", "color": GREY, "size": "small"}
    for place, count in sorted(zip(x[nearest].tolist(), counts[nearest], strict=True)):
        if place - last > np.ptp(x) / 8:
            last = place
            ax.text(place, 1, str(count), style, transform=ax.get_xaxis_transform())


def _mark_choices(canvas: Canvas, ax: Axes, fit: CVGlmnet, x: Floats) -> None:
    for (choice, step), dashes in zip(fit.index.items(), ("--", ":"), strict=True):
        if step < len(x):
            line = ax.axvline(x[step], color=GREY, linestyle=dashes, linewidth=1, gid=choice)
            canvas.signs[f"lambda_{choice}\n{fit.lambda_[step]:.3g}"] = line


def _draw_slopes(ax: Axes, x: Floats, slopes: Floats, columns: Any, palette: Any) -> None:
    """The slopes that end largest are named, in their column's colour. Others, and 0, are grey."""
    used = np.flatnonzero(slopes.any(axis=0))
    used = used[np.argsort(-np.abs(slopes[-1, used]), kind="stable")]
    named, rest = used[:_MOST_NAMED], used[_MOST_NAMED:]
    grey = np.vstack([np.zeros(len(x)), slopes[:, rest].T])
    ax.plot(gapped(np.broadcast_to(x, grey.shape)), gapped(grey), color=FAINT, linewidth=0.8)
    colours = [palette[column] for column in named]
    for column, colour in zip(named, colours, strict=True):
        ax.plot(x, slopes[:, column], color=colour, linewidth=1.3, gid=f"slope {column}")
    ax.margins(x=0)
    ends = np.column_stack([np.full(len(named), x.max()), slopes[-1, named]])
    labels = names((columns[at].strip("`") for at in named), 20, 1)
    label_ends(ax, ends, labels, colours, gap=0.07)


@checks_keywords
def path(fit: Any, xvar: str = "lambda", *, classes: Any = None, ax: Axes | None = None) -> Figure:
    """The coefficients of a `glmnet` or `cv_glmnet` fit along its path, the largest by name.

    Parameters
    ----------
    xvar
        What they are drawn against: "lambda" for -log(lambda), "norm" for their L1 norm, or "dev"
        for the share of the deviance explained.
    classes
        A multinomial fit has a panel for each class, or for each of these.
    """
    require_kind(fit, Glmnet, "path()", "a fit from glmnet() or cv_glmnet()")
    xvar, equations = match_arg("xvar", xvar, ("lambda", "norm", "dev")), fit.path.shape[1]
    labels = list(fit.classes[-equations:])
    wanted = labels[:_MOST_PANELS]
    if classes is not None:
        wanted = match_labels(classes if np.ndim(classes) else [classes], labels, "classes")
    if not 0 < len(wanted) <= _MOST_PANELS:
        raise PydaError(f"'classes' must name from 1 to {_MOST_PANELS} classes.")
    down, across = wrapped(len(wanted), 3)
    canvas = Canvas((6.2, 4.2) if len(wanted) == 1 else (3.7 * across, 3 * down), ax)
    steps, x = _penalty_axis(canvas, fit)
    slopes, title = fit.path[steps, :, 1:], "−log(λ)"
    if xvar == "norm":
        x, title = np.abs(slopes).sum(axis=(1, 2)), "L1 norm"
    elif xvar == "dev":
        x, title = fit.dev_ratio[steps], "Fraction of deviance explained"
    panels = canvas.grid(down, across, range(len(wanted)))
    palette: dict[int, str] = defaultdict(itertools.cycle(_LINE_COLOURS).__next__)
    for at, (label, panel) in enumerate(zip(wanted, panels, strict=True)):
        own = slopes[:, labels.index(label)]
        _draw_slopes(panel, x, own, fit.design.columns, palette)
        _count_slopes(panel, x, np.count_nonzero(own, axis=1))
        if isinstance(fit, CVGlmnet):
            _mark_choices(canvas, panel, fit, x)
        panel.set(xlabel=title, ylabel="" if at % across else "Coefficients")
        set_title(panel, name(label, 30, 1), pad=18)
    canvas.notes.append("Along the top: the number of non-zero coefficients.")
    if classes is None and equations > _MOST_PANELS:
        canvas.notes.append(f"The first {_MOST_PANELS} of {equations} classes. See classes=.")
    return canvas.finish()


@checks_keywords
def cv_curve(fit: Any, *, ax: Axes | None = None) -> Figure:
    """`cv_glmnet`'s measure and its standard error along the path, with the two chosen lambdas."""
    require_kind(fit, CVGlmnet, "cv_curve()", "a fit from cv_glmnet()")
    canvas = Canvas(ax=ax)
    (steps, x), panel = _penalty_axis(canvas, fit), canvas.panel()
    panel.vlines(x, fit.cvlo[steps], fit.cvup[steps], color=FAINT, linewidth=1)
    panel.plot(x, fit.cvm[steps], "o", markersize=3, color=COLOURS[5], gid="measure")
    _count_slopes(panel, x, fit.nzero[steps])
    _mark_choices(canvas, panel, fit, x)
    panel.set(xlabel="−log(λ)", ylabel=fit.name)
    canvas.notes.append("Bars: one standard error. Along the top: non-zero coefficients.")
    return canvas.finish()


def draw_steps(selection: Selection, ax: Axes | None = None) -> Figure:
    """The criterion after each step, from the top down."""
    steps = selection.steps
    if steps.empty:
        raise PydaError("this selection took no step. For its fit, use plot(selection.fit).")
    shown = steps.iloc[:_MOST_STEPS]
    if isinstance(selection, StepClass):
        terms, values, title = shown["varname"], shown["correctness"], "Cross-validated correctness"
    else:
        terms, values, title = shown["vars"], shown["Wilks.lambda"], "Wilks' lambda"
    signs = {"in": "+ ", "out": "− "}
    labels = [
        signs[kind] + name(term.strip("`"), 30, 1) if kind in signs else kind
        for kind, term in zip(shown.get("step", ["in"] * len(shown)), terms, strict=True)
    ]
    canvas = Canvas((5.6, max(2.2, 0.9 + 0.24 * len(shown))), ax)
    panel, places = canvas.panel(), np.arange(len(shown))
    panel.plot(values, places, marker="o", markersize=5, color=INK, linewidth=1)
    set_names(panel.yaxis, places, labels)
    panel.grid(axis="y", color=FAINT, linewidth=0.5)
    panel.set(xlabel=title, ylim=(len(shown) - 0.5, -0.5))
    if len(steps) > len(shown):
        canvas.notes.append(f"The first {len(shown)} of {len(steps):,} steps.")
    return canvas.finish()
