"""A rule on one axis: each class's curve, and the boundaries where the winner changes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import pyda
from pyda.core.matrix import Floats
from pyda.errors import PydaError, checks_keywords, counted, match_arg
from pyda.models.fit import Classifier, Fit, GaussianFit
from pyda.models.lda import LDA
from pyda.plots.bins import normal_curve
from pyda.plots.canvas import INK, Canvas
from pyda.plots.inputs import (
    centroids,
    chosen_columns,
    discriminant_rows,
    fit_in,
    refuse_data,
    rule_of,
    training_rows,
)
from pyda.plots.points import Cloud, gapped, padded
from pyda.plots.regions import METHODS, nearest_centroid
from pyda.plots.text import name

_HALVINGS = 40


def boundaries(rule: Classifier, grid: Floats) -> Floats:
    """Where the class changes along the grid, by bisection."""
    codes = rule(grid[:, None]).codes
    at = np.flatnonzero(np.diff(codes))
    low, high = grid[at], grid[at + 1]
    for _ in range(_HALVINGS if len(at) else 0):
        middle = (low + high) / 2
        is_same = rule(middle[:, None]).codes == codes[at]
        low, high = np.where(is_same, middle, low), np.where(is_same, high, middle)
    return (low + high) / 2


def _mark_boundaries(ax: Axes, cuts: Floats) -> None:
    """A value is written above its line, in the lower of two rows that has room for it."""
    span, lasts = np.ptp(ax.get_xlim()), [-np.inf, -np.inf]
    style: dict[str, Any] = {"ha": "center", "va": "bottom", "size": "small"}
    style |= {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points"}
    digits = max(0, 3 - int(np.floor(np.log10(span))))
    for cut in cuts:
        ax.axvline(cut, color=INK, linestyle="--", linewidth=0.9, gid="boundary")
        text = f"{round(cut, digits) + 0:.15g}"
        free = [row for row in (0, 1) if cut - lasts[row] > 0.017 * (len(text) + 1) * span]
        if free:
            lasts[free[0]] = cut
            ax.annotate(text.replace("-", "−"), (cut, 1), (0, 2 + 11 * free[0]), **style)


def draw_one_axis(fit: Fit, s: Any = None, ax: Axes | None = None) -> Figure:
    """Prior times density for a Gaussian fit, and for any other its posteriors."""
    rule, width = rule_of(fit, s), len(fit.design.columns)
    means: Floats = np.empty(0)
    sds = means
    if width == 1:
        rows = chosen_columns(training_rows(fit, "densities()"), None, 1, "")
        if isinstance(fit, LDA):
            sds = np.full(len(fit.classes), 1 / abs(fit.coefficients[0, 0]))
        elif isinstance(fit, GaussianFit):
            sds = np.exp(fit.ldet / 2)  # type: ignore[attr-defined]
        means = fit.class_means[:, 0] if isinstance(fit, GaussianFit) else means
    elif isinstance(fit, LDA) and len(fit.svd) == 1:
        rows, rule = discriminant_rows(fit, "densities()"), nearest_centroid(fit, 1)
        means, sds = centroids(fit)[:, 0], np.ones(len(fit.classes))
    else:
        raise PydaError(
            "densities() needs one predictor, or an LDA fit with one discriminant, and has "
            f'{counted(width, "column")}. Choose one, as in "g ~ x", or use histograms().'
        )
    bells = (means[:, None] + sds[:, None] * np.linspace(-3.5, 3.5, 71)).ravel()
    limits = padded(np.append(bells, [rows.values.min(), rows.values.max()]), 0.02)
    grid = np.union1d(np.linspace(*limits, 400), bells)
    if isinstance(fit, GaussianFit):
        curves = np.multiply(fit.class_prior, normal_curve(grid[:, None], means, sds)).T
    else:
        curves = rule(grid[:, None]).probabilities.T
    canvas = Canvas((5.6, 3.6), ax)
    panel, shown, winners = canvas.panel(), Cloud(canvas, rows).shown([0]), curves.argmax(axis=0)
    rug = curves.max() * min(0.04, 0.25 / len(curves))
    for k, (look, curve) in enumerate(zip(rows.looks, curves, strict=True)):
        (canvas.keys[look.name],) = panel.plot(grid, curve, color=look.colour, gid=f"curve {k}")
        panel.fill_between(grid, curve, where=winners == k, color=look.tint(0.2), linewidth=0)
        values = rows.values[shown[rows.codes[shown] == k]]
        strokes = np.broadcast_arrays(values, -rug * (k + np.array([1.2, 0.4])))
        panel.plot(*map(gapped, strokes), color=look.colour, linewidth=0.7, gid=f"rug {k}")
    ylabel = "Prior × density" if len(means) else "Posterior probability"
    panel.set(xlim=limits, xlabel=name(rows.titles[0], 50), ylabel=ylabel)
    panel.set_yticks([tick for tick in panel.get_yticks() if 0 <= tick <= panel.get_ylim()[1]])
    _mark_boundaries(panel, boundaries(rule, grid))
    return canvas.finish()


@checks_keywords
def densities(
    x: Any = None,
    grouping: Any = None,
    method: str | None = None,
    *,
    prior: Any = None,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Each class's prior times its density along one predictor, with the boundaries between them.

    It takes a fit, or data and the `method` ("lda" by default) and `prior` to fit. An LDA fit
    with one discriminant is drawn along that. A logistic fit shows its posteriors.
    """
    given = {"grouping": grouping, "prior": prior, "formula": formula, "data": data}
    given |= {"subset": subset, "na_action": na_action, "weights": weights}
    if fit := fit_in(x):
        refuse_data("densities()", method=method, **given)
        return draw_one_axis(fit, ax=ax)
    model = getattr(pyda, match_arg("method", "lda" if method is None else method, METHODS))
    options = {key: value for key, value in given.items() if value is not None}
    return draw_one_axis(model(x, **options), ax=ax)
