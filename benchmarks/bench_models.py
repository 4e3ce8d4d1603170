"""lda, qda and predict against scikit-learn and MASS."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

import pyda
from benchmarks.harness import (
    FIT_FLOOR,
    Figure,
    Job,
    Task,
    as_frame,
    best_time,
    gaussian_classes,
    peak_memory,
    r_task,
)
from pyda.core.distances import block_rows
from pyda.parallel import each_block

LARGE = [(1_000_000, 10, 4), (1_000_000, 50, 10), (100_000, 300, 10)]
ESTIMATORS = {"lda": LinearDiscriminantAnalysis, "qda": QuadraticDiscriminantAnalysis}
SOLVERS = {"lda": ("lsqr", "eigen", "svd"), "qda": ("eigen", "svd")}


def shape_name(x: np.ndarray, labels: np.ndarray) -> str:
    return f"{len(x):,} x {x.shape[1]:,}, {len(set(labels[:10_000]))} classes"


def fastest_estimator(model: str, x, labels):
    """scikit-learn's fastest solver for the shape, judged on the first rows."""
    if x.shape[1] > len(x):
        return ESTIMATORS[model](solver="svd")
    rows = slice(max(20_000, 500 * len(set(labels))))
    estimators = [ESTIMATORS[model](solver=solver) for solver in SOLVERS[model]]
    return min(estimators, key=lambda e: best_time(partial(e.fit, x[rows], labels[rows]), 0.1))


def fit_job(model: str, how: str, x, labels, peers: dict | None = None) -> Job:
    estimator = fastest_estimator(model, x, labels)
    return Job(
        f"`{model}`, {how}",
        partial(getattr(pyda, model), x, labels),
        {"scikit-learn": partial(estimator.fit, x, labels), **(peers or {})},
        (FIT_FLOOR, lambda: x.T @ x) if x.size >= 1e6 and len(x) > x.shape[1] else None,
    )


def outputs(predict: Task) -> Task:
    """Results are labelled on first use, so the race uses them."""

    def task():
        prediction = predict()
        return prediction.class_, prediction.posterior, prediction.x

    return task


def products_floor(fit, x: np.ndarray) -> tuple[str, Task]:
    """What LDA's scores and posteriors take, in blocks on every core."""
    scaling, centroids = fit.coefficients, fit.class_means @ fit.coefficients
    width = len(scaling) + sum(centroids.shape)

    def task() -> None:
        scores, posteriors = (np.empty((size, len(x))) for size in centroids.shape[::-1])

        def work(rows: slice) -> None:
            np.matmul(scaling.T, x[rows].T, out=scores[:, rows])
            odds = np.matmul(centroids, scores[:, rows], out=posteriors[:, rows])
            np.exp(odds, out=odds)
            odds /= odds.sum(axis=0)

        each_block(work, len(x), block_rows(width), len(x) * width)

    return "two products, an exp and a division", task


def predict_job(model: str, how: str, fit, x, labels, new, peers: dict | None = None) -> Job:
    """The same outputs on both sides: class, posterior and, for LDA, scores."""
    estimator = ESTIMATORS[model](solver="svd" if x.shape[1] > len(x) else "eigen").fit(x, labels)

    def theirs():
        posterior = estimator.predict_proba(new)
        scores = estimator.transform(new) if model == "lda" else None
        return estimator.classes_[posterior.argmax(axis=1)], posterior, scores

    ours, peers = partial(fit.predict, new), {"scikit-learn": theirs, **(peers or {})}
    is_large = model == "lda" and isinstance(new, np.ndarray) and new.size >= 1e6
    floor = products_floor(fit, new) if is_large else None
    return Job(f"`predict` {model}, {how}", outputs(ours), peers, floor)


def three_interfaces(x: np.ndarray, labels: np.ndarray) -> Iterator[Job | Figure]:
    shape, frame = shape_name(x, labels), as_frame(x, labels)
    columns = frame.drop(columns="g")
    in_r = r_task("g <- factor(g); d <- data.frame(x, g)", x=x, g=labels)
    for model in ESTIMATORS:
        function = getattr(pyda, model)
        yield fit_job(model, f"{shape}, array", x, labels, {"MASS": in_r(f"{model}(x, g)")})
        estimator = fastest_estimator(model, x, labels)
        yield Job(
            f"`{model}`, {shape}, formula",
            partial(function, "g ~ .", frame),
            {
                "scikit-learn": partial(estimator.fit, columns, frame["g"]),
                "MASS": in_r(f"fit <- {model}(g ~ ., d)"),
            },
        )
        yield predict_job(model, f"{shape}, array", function(x, labels), x, labels, x)
        peer = {
            "MASS": in_r(
                "predict(fit, d)", f"if (!inherits(fit, '{model}')) fit <- {model}(g ~ ., d)"
            )
        }
        fit = function("g ~ .", frame)
        yield predict_job(model, f"{shape}, formula", fit, columns, frame["g"], columns, peer)
        yield Job(
            f"`{model}(CV=True)`, {shape}",
            outputs(partial(function, x, labels, CV=True)),
            {"MASS": in_r(f"{model}(x, g, CV = TRUE)")},
        )
        if len(x) > 1000:
            share = peak_memory(partial(function, x, labels)) / x.nbytes
            yield Figure(f"Memory added by `{model}`, {shape}", f"{share:.0%} of the data")


def importing(module: str):
    return partial(subprocess.run, [sys.executable, "-c", module], check=True)


def jobs() -> Iterator[Job | Figure]:
    iris = pyda.datasets.load("iris")
    yield from three_interfaces(
        iris.iloc[:, :4].to_numpy(), iris["Species"].array.codes.astype(int)
    )
    fit, change = pyda.lda("Species ~ .", iris), ". ~ . - Sepal.Width"
    yield Job(
        "`update` and `coef` of an LDA fit, 150 x 4, 3 classes",
        lambda: pyda.coef(pyda.update(fit, change)),
        {"MASS": r_task("fit <- lda(Species ~ ., iris)")(f"coef(update(fit, {change}))")},
    )
    for shape in LARGE:
        yield from three_interfaces(*gaussian_classes(*shape))
    extra = best_time(importing("from pyda import lda, qda, predict"), 3)
    extra -= best_time(importing("import pandas"), 3)
    yield Figure("`from pyda import lda, qda, predict` beyond `import pandas`", f"{extra:.2f} s")
