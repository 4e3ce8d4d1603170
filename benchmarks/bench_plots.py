"""Each plot, from the data or the fit to a PNG. Every contender draws the same number of pixels."""

import io
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay

import pyda
from benchmarks.harness import Job, as_frame, gaussian_classes, r_task
from pyda import plots

DPI = 100


def save(figure):
    figure.savefig(io.BytesIO(), dpi=DPI)
    plt.close(figure)


def empty_axes(figure):
    """The figure's axes, ticks and titles, put in place: no data, legend, notes or layout."""
    panels = []
    for ax in figure.axes:
        settings = {"title": ax.get_title(), "position": ax.get_position()}
        hidden = [name for name in "xy" if not getattr(ax, f"{name}axis").get_visible()]
        for name in "xyz" if ax.name == "3d" else sorted({"x", "y"} - set(hidden)):
            for part in ("lim", "ticks", "ticklabels", "label"):
                settings[name + part] = getattr(ax, f"get_{name}{part}")()
            settings[f"{name}ticklabels"] = [t.get_text() for t in settings[f"{name}ticklabels"]]
        panels.append((ax.name, settings, hidden))

    def draw():
        empty = Figure(figure.get_size_inches())
        for projection, settings, hidden in panels:
            ax = empty.add_subplot(projection=projection)
            ax.set(**settings)
            # Without a given height, matplotlib searches for a free one.
            ax.set_title(settings["title"], y=1)
            for name in hidden:
                getattr(ax, f"{name}axis").set_visible(False)
        empty.savefig(io.BytesIO(), dpi=DPI)

    return draw


def race(name, draw, *args, **peers):
    """Each of `peers` makes its task from the size of pyda's figure."""
    save(figure := draw(*args))
    tasks = {peer: task(figure.get_size_inches()) for peer, task in peers.items()}
    floor = "matplotlib's empty axes", empty_axes(figure)
    return Job(name, lambda: save(draw(*args)), tasks, floor)


def in_pyplot(draw):
    def run(inches):
        figure, ax = plt.subplots(figsize=inches)
        draw(ax=ax)
        save(figure)

    return {"scikit-learn": lambda inches: partial(run, inches)}


def in_r(folder, setup, **data):
    task, file = r_task(setup, **data), Path(folder, "plot.png").as_posix()
    return lambda code: (
        lambda inches: task(
            f"png('{file}', {inches[0]}, {inches[1]}, 'in', pointsize = 10, res = {DPI});"
            f"{code}; dev.off()"
        )
    )


def data_jobs(folder, rows):
    frame, size = as_frame(*gaussian_classes(rows, 4, 3)), f"{rows:,} x 4, 3 classes"
    x, g = frame.iloc[:, :-1], frame["g"]
    setup = "lapply(c('klaR', 'lattice'), loadNamespace); d$g <- factor(d$g); fit <- lda(g ~ ., d)"
    r = in_r(folder, setup, d=frame)
    each = "par(mfcol = c(3, 4), mar = rep(2, 4)); for (x in d[1:4]) for (v in split(x, d$g))"
    curves = r(f"{each} {{ hist(v, freq = FALSE); curve(dnorm(x, mean(v), sd(v)), add = TRUE) }}")
    pairs = r("pairs(d[1:4], col = d$g, upper.panel = NULL)")
    cloud = r("print(lattice::cloud(x3 ~ x1 * x2, d, groups = g))")
    yield race(f"`plot` of an LDA fit, {size}", pyda.plot, pyda.lda(x, g), MASS=r("plot(fit)"))
    yield race(f"`ldahist`, {rows:,} rows", pyda.ldahist, x["x1"], g, MASS=r("ldahist(d$x1, d$g)"))
    yield race(f"`pairs`, {size}", pyda.pairs, x, g, R=pairs)
    yield race(f"`partimat`, {size}", pyda.partimat, x, g, klaR=r("klaR::partimat(g ~ ., d)"))
    yield race(f"`plots.histograms`, {size}", plots.histograms, x, g, R=curves)
    yield race(f"`plots.qq`, {size}", plots.qq, x, g, R=r(f"{each} {{ qqnorm(v); qqline(v) }}"))
    yield race(f"`plots.scatter3d`, {size}", plots.scatter3d, x, g, lattice=cloud)


def model_jobs(rows):
    (x, g), size = gaussian_classes(rows, 4, 3), f"{rows:,} rows, 3 classes"
    fit, flat = pyda.lda(x, g), x[:, :2]
    peer, found = LinearDiscriminantAnalysis().fit(flat, g), fit.predict()
    predicted, scores = found.class_.to_numpy(int), found.posterior[0].to_numpy()

    def regions(ax):
        DecisionBoundaryDisplay.from_estimator(peer, flat, response_method="predict", ax=ax)
        ax.scatter(*flat.T, c=g)

    peers = in_pyplot(regions)
    yield race(
        f"`plots.territorial_map`, {size}", plots.territorial_map, pyda.lda(flat, g), **peers
    )
    peers = in_pyplot(partial(ConfusionMatrixDisplay.from_predictions, g, predicted))
    yield race(f"`plots.confusion`, {size}", plots.confusion, predicted, g, **peers)
    peers = in_pyplot(partial(RocCurveDisplay.from_predictions, g == 0, scores))
    yield race(f"`plots.roc`, {rows:,} rows", plots.roc, g == 0, scores, **peers)
    yield race(f"`plots.biplot`, {size}", plots.biplot, fit)
    yield race(f"`plots.densities`, {size}", plots.densities, x[:, 0], g)
    yield race(f"`plots.chisq_qq`, {size}", plots.chisq_qq, pyda.mv_outliers(x, g))


def tuning_jobs(folder):
    x, g = gaussian_classes(500, 20, 2)
    lasso = pyda.cv_glmnet(x, g)
    r = in_r(folder, "fit <- glmnet::cv.glmnet(x, g, family = 'binomial')", x=x, g=g)
    path = r("plot(fit$glmnet.fit, label = TRUE)")
    yield race("`plots.path`, 20 columns", plots.path, lasso, glmnet=path)
    yield race("`plots.cv_curve`, 20 columns", plots.cv_curve, lasso, glmnet=r("plot(fit)"))
    yield race("`plots.error_surface`, the default grid", plots.error_surface, pyda.rda(x, g))


def jobs():
    with tempfile.TemporaryDirectory() as folder:
        yield from data_jobs(folder, 150)
        yield from data_jobs(folder, 30_000)
        yield from model_jobs(10_000)
        yield from tuning_jobs(folder)
