"""lda, qda and predict on other shapes and kinds of input, against scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import pyda
from benchmarks.bench_models import (
    ESTIMATORS,
    fastest_estimator,
    fit_job,
    predict_job,
    shape_name,
)
from benchmarks.harness import Job, as_frame, gaussian_classes, r_task

SHAPES = {
    (5000, 8, 3): ESTIMATORS,
    (20_000_000, 3, 2): ESTIMATORS,
    (50_000, 100, 200): ESTIMATORS,
    (2000, 1500, 4): ["lda"],
    (200, 20_000, 3): ["lda"],
}


def kinds_of_input(model: str) -> Iterator[Job]:
    x, labels = gaussian_classes(500_000, 24, 5)
    shape, function, frame = shape_name(x, labels), getattr(pyda, model), as_frame(x, labels)
    for kind, rows in {"Fortran order": np.asfortranarray(x), "float32": x.astype("f4")}.items():
        yield fit_job(model, f"{shape}, {kind}", rows, labels)
        yield predict_job(model, f"{shape}, {kind}", function(rows, labels), rows, labels, rows)
    yield fit_job(model, f"{shape}, text labels", x, frame["g"].to_numpy(str))
    numbers, classes = frame.drop(columns="g"), frame["g"].astype("category")
    estimator = fastest_estimator(model, x, labels)
    yield Job(
        f"`{model}`, {shape}, frame and categorical",
        partial(function, numbers, classes),
        {"scikit-learn": partial(estimator.fit, numbers, classes.array.codes)},
    )
    fit = function(numbers, labels)
    yield predict_job(model, "one row of 24 columns, frame", fit, numbers, labels, numbers[:1])
    frame["site"] = np.array(list("pqrstu"))[np.arange(len(x)) % 6]
    columns = frame.drop(columns="g")
    yield Job(
        f"`{model}`, {shape}, formula with a factor",
        partial(function, "g ~ .", frame),
        {
            "scikit-learn": lambda: estimator.fit(
                pd.get_dummies(columns, drop_first=True), frame["g"]
            )
        },
    )
    yield predict_job(model, "one row of 24 columns, array", function(x, labels), x, labels, x[:1])
    x, labels = x[:20_000], labels[:20_000]
    yield Job(
        f'`{model}(method="t")`, {shape_name(x, labels)}',
        partial(function, x, labels, method="t"),
        {"MASS": r_task(x=x, g=labels)(f"capture.output({model}(x, g, method = 't'))")},
    )


def jobs() -> Iterator[Job]:
    for size, models in SHAPES.items():
        x, labels = gaussian_classes(*size)
        for model in models:
            shape = shape_name(x, labels)
            yield fit_job(model, shape, x, labels)
            yield predict_job(model, shape, getattr(pyda, model)(x, labels), x, labels, x)
    for model in ESTIMATORS:
        yield from kinds_of_input(model)
