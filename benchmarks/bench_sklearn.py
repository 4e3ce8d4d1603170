"""The estimators against scikit-learn's own, with its fastest solver."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Linear
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as Quadratic
from sklearn.utils.validation import validate_data

from benchmarks.bench_models import fastest_estimator, shape_name
from benchmarks.harness import FIT_FLOOR, Job, as_frame, gaussian_classes
from pyda.sklearn import LDA, QDA, RDA

USUAL = ["fit", "predict", "predict_proba"]


def floor(ours, method: str, x):
    if isinstance(x, pd.DataFrame):
        check = partial(validate_data, ours, x, reset=False, skip_check_array=True)
        return "scikit-learn's check of the names", check
    if x.size < 1e6:
        return None
    if method == "fit":
        return FIT_FLOOR, lambda: x.T @ x
    if not isinstance(ours, LDA):
        return None
    weights = ours.scalings_.T if method == "transform" else ours.coef_
    return "the matrix product", lambda: weights @ x.T


def races(ours, peer, methods, x, labels, shape: str) -> Iterator[Job]:
    ours, peer = ours.fit(x, labels), peer.fit(x, labels)
    for method in methods:
        arguments = (x, labels) if method == "fit" else (x,)
        task, rival = (partial(getattr(each, method), *arguments) for each in (ours, peer))
        name = f"`sklearn.{type(ours).__name__}.{method}`, {shape}"
        yield Job(name, task, {"scikit-learn": rival}, floor(ours, method, x))


def both_models(x, labels, shape: str) -> Iterator[Job]:
    yield from races(LDA(), fastest_estimator("lda", x, labels), USUAL, x, labels, shape)
    yield from races(QDA(), fastest_estimator("qda", x, labels), USUAL[::2], x, labels, shape)


def jobs() -> Iterator[Job]:
    x, labels = gaussian_classes(150, 4, 3)
    shape, frame = shape_name(x, labels), as_frame(x, labels)
    yield from both_models(x, labels, shape)
    yield from both_models(frame.drop(columns="g"), frame["g"], f"{shape}, frame")

    x, labels = gaussian_classes(1_000_000, 10, 4)
    shape, rest = shape_name(x, labels), ["predict_log_proba", "decision_function", "transform"]
    yield from both_models(x, labels, shape)
    yield from races(LDA(), Linear(solver="eigen"), rest, x, labels, shape)

    x, labels = gaussian_classes(50_000, 200, 10)
    shape, shrunk = shape_name(x, labels), Quadratic(solver="eigen", shrinkage=0.1)
    yield from both_models(x, labels, shape)
    yield from races(RDA(gamma=0.1, lambda_=0), shrunk, USUAL[::2], x, labels, shape)

    def in_batches() -> None:
        estimator = LDA()
        for rows, batch in zip(np.split(x, 10), np.split(labels, 10), strict=True):
            estimator.partial_fit(rows, batch, range(10))
        estimator.predict(x[:1])

    peer = {"scikit-learn's fit": partial(fastest_estimator("lda", x, labels).fit, x, labels)}
    name = f"`sklearn.LDA.partial_fit`, {shape}, in 10 batches"
    yield Job(name, in_batches, peer, floor(None, "fit", x))
