"""Where a rule assigns each class: partimat's panels and the territorial map."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

import pyda
from pyda.core.densities import Density
from pyda.core.matrix import Floats, dense
from pyda.core.rules import classify, nearest_rule
from pyda.data.design import learn_columns
from pyda.data.folds import whole_number
from pyda.data.frames import as_frame
from pyda.data.sample import Sample
from pyda.data.training import require_classes
from pyda.errors import PydaError, checks_keywords, counted, match_arg
from pyda.evaluation.refitting import as_fit
from pyda.evaluation.selection import Selector
from pyda.models.fit import Classifier, Fit
from pyda.models.lda import LDA
from pyda.models.unlabelled import EMTrainer
from pyda.plots.canvas import GREY, INK, ONE_PANEL, Canvas, set_title, wrapped
from pyda.plots.inputs import (
    Rows,
    centroids,
    chosen_columns,
    discriminant_rows,
    fit_in,
    fitted_means,
    read_sample,
    refuse_data,
    rule_of,
    training_rows,
)
from pyda.plots.looks import Look
from pyda.plots.points import Cloud, padded
from pyda.plots.text import literal, names

METHODS = ("lda", "qda", "rda", "logistic", "glmnet", "cv_glmnet")
_MOST_COLUMNS = 6
_SMOOTH, _FINEST = 100, 1_000


def paint_regions(ax: Axes, rule: Classifier, looks: Sequence[Look], prec: int) -> None:
    """Tint the panel by class. Log-odds are interpolated, so a coarse grid gives smooth borders."""
    x, y = np.linspace(*ax.get_xlim(), prec), np.linspace(*ax.get_ylim(), prec)
    found = rule(np.column_stack([np.tile(x, prec), y.repeat(prec)]))
    logs = np.log(found.probabilities.T.clip(np.finfo(float).tiny))
    best = logs.max(axis=0)
    second = np.where(np.arange(len(logs))[:, None] == found.codes, -np.inf, logs).max(axis=0)
    for k in np.unique(found.codes):
        lead = logs[k] - np.where(found.codes == k, second, best)
        tracer = contour_generator(x, y, lead.reshape(prec, prec), fill_type="OuterCode")
        # From just under 0, so that a class which wins a tie has its region.
        outline = Path.make_compound_path(*map(Path, *tracer.filled(-1e-12, np.inf)))
        style: dict[str, Any] = {"edgecolor": GREY, "linewidth": 0.5, "gid": f"region {k}"}
        ax.add_artist(PathPatch(outline, facecolor=looks[k].tint(0.2), zorder=0, **style))


def mark_means(canvas: Canvas, ax: Axes, means: Floats) -> None:
    style: dict[str, Any] = {"linestyle": "", "marker": "X", "markersize": 8, "color": INK}
    (marks,) = ax.plot(*means.T, markeredgecolor="white", markeredgewidth=0.8, gid="means", **style)
    canvas.signs.setdefault("class mean", marks)


def nearest_centroid(fit: LDA, dimen: int) -> Classifier:
    """The rule of predict(dimen=), on scores."""
    density = Density(np.zeros(len(fit.classes)), 0.5)
    rule = nearest_rule(centroids(fit)[:, :dimen], density, fit.class_prior)
    return partial(classify, rule)


def _pair_sample(sample: Sample, rows: Rows, pair: list[int]) -> Sample:
    """Two columns of the design matrix, as they stand, for a model to learn from."""
    values = rows.values[:, pair]
    frame = as_frame(pd.DataFrame(values[:2], columns=[rows.titles[at] for at in pair]))
    return replace(sample, design=learn_columns(frame), x=values, checksum=None)


def _trainer(fit: Fit | None, method: str | None, options: dict[str, Any]) -> Callable[..., Fit]:
    if fit is None:
        if options.get("CV"):
            raise PydaError("partimat() shows training errors. Leave out 'CV'.")
        name = match_arg("method", "lda" if method is None else method, METHODS)
        return partial(getattr(pyda, name), **options)
    refuse_data("partimat()", method=method, **options)
    if isinstance(selector := fit.trainer, Selector):
        return partial(selector.fit, terms=[0, 1])
    if isinstance(em := fit.trainer, EMTrainer):
        # A pair's model reads columns of the design by their titles, in these rows too.
        titles = [column.strip("`") for column in fit.design.columns]
        values = pd.DataFrame(dense(fit.design.matrix(em.rows)), columns=titles)
        return replace(em, rows=as_frame(values))
    return fit.refit


@checks_keywords
def territorial_map(fit: Any, *, s: Any = None, ax: Axes | None = None) -> Figure:
    """The region of each class, with the training rows and the class means.

    An LDA fit is drawn on its first two discriminants, and any other fit on its two columns.
    `s` chooses the penalty of a glmnet fit.
    """
    fit = as_fit(fit, "territorial_map")
    rule, width = rule_of(fit, s), len(fit.design.columns)
    if is_canonical := isinstance(fit, LDA) and len(fit.svd) > 1:
        assert isinstance(fit, LDA)
        rows = discriminant_rows(fit, "territorial_map()")
        means, rule = centroids(fit)[:, :2], nearest_centroid(fit, 2)
    elif width == 2:
        rows = chosen_columns(training_rows(fit, "territorial_map()"), None, 2, "")
        means = fitted_means(fit, rows)
    else:
        raise PydaError(
            "territorial_map() needs a fit on two columns, or an LDA fit with two discriminants, "
            f"and this one has {counted(width, 'column')} and {len(fit.classes)} classes. "
            "Use plot() or partimat()."
        )
    rows, canvas = rows.judged(rule(rows.values).codes), Canvas(ax=ax)
    panel, titles = canvas.panel(), names(rows.titles, 40)
    Cloud(canvas, rows).draw(panel, [0, 1])
    xlim, ylim = (padded(values) for values in rows.values.T)
    panel.set(xlim=xlim, ylim=ylim, xlabel=titles[0], ylabel=titles[1])
    paint_regions(panel, rule, rows.looks, _SMOOTH)
    mark_means(canvas, panel, means)
    return canvas.finish(
        rows.verdict + " on two discriminants" * (is_canonical and bool(rows.notes))
    )


def partimat(
    x: Any = None,
    grouping: Any = None,
    method: str | None = None,
    prec: int = _SMOOTH,
    *,
    formula: str | None = None,
    data: Any = None,
    columns: Any = None,
    main: str | None = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    ax: Axes | None = None,
    **options: Any,
) -> Figure:
    """Fit a model to each pair of columns, and draw its regions and its error, as klaR::partimat.

    Parameters
    ----------
    x, grouping, formula, data
        A formula and data, x and grouping, or a fit, whose model and options are then used.
    method
        "lda" (the default), "qda", "rda", "logistic", "glmnet" or "cv_glmnet".
    prec
        The number of grid lines each way.
    columns
        Up to 6 columns, by name or position. By default the first 6.
    main
        A title.
    **options
        Go to the model, as `prior` does.

    Returns
    -------
    Figure
        Its `errors` are the panels' training error rates, by their x and y columns.
    """
    train, prec = _trainer(fit_in(x), method, options), whole_number("prec", prec, 2)
    if prec > _FINEST:
        raise PydaError(f"'prec' must be at most {_FINEST:,}, not {prec:,}. 100 is smooth already.")
    given = {"subset": subset, "na_action": na_action, "weights": weights}
    sample = read_sample("partimat()", x, grouping, formula=formula, data=data, **given)
    require_classes(replace(sample, levels=sample.classes))
    rows = chosen_columns(sample, columns, _MOST_COLUMNS, "partimat()", fewest=2)
    pairs = [(a, b) for a in range(len(rows.titles)) for b in range(a)]
    down, across = wrapped(len(pairs), 3 if len(pairs) <= 6 else 5)
    canvas = Canvas(ONE_PANEL if len(pairs) == 1 else (2.7 * across, 2.6 * down), ax)
    panels, titles = canvas.grid(down, across, range(len(pairs))), names(rows.titles)
    cloud, limits = Cloud(canvas, rows), [padded(values) for values in rows.values.T]
    errors, failures = [], []
    for (a, b), panel in zip(pairs, panels, strict=True):
        panel.set(xlim=limits[a], ylim=limits[b], xlabel=titles[a], ylabel=titles[b])
        part = _pair_sample(sample, rows, [a, b])
        try:
            fit = train(part)
            rule = fit.classifier()
        except PydaError as failure:
            failures.append(failure)
            errors.append(np.nan)
            cloud.draw(panel, [a, b])
            set_title(panel, "No fit")
            continue
        judged = replace(rows, values=dense(part.x)).judged(rule(part.x).codes)
        errors.append(judged.error)
        cloud.draw(panel, [a, b], judged.wrong)
        paint_regions(panel, rule, rows.looks, prec)
        mark_means(canvas, panel, fitted_means(fit, judged))
        set_title(panel, judged.verdict)
    if len(failures) == len(pairs):
        raise failures[0]
    canvas.notes += [f"No fit: {failure}" for failure in failures[:1]]
    if main and len(pairs) == 1:
        main = f"{main}\n{panels[0].get_title()}"
    figure: Any = canvas.finish(main and literal(str(main)))
    shown = [(rows.titles[a], rows.titles[b]) for a, b in pairs]
    figure.errors = pd.Series(errors, pd.MultiIndex.from_tuples(shown, names=["x", "y"]))
    return figure
