"""rda and unlabelled= against klaR, mclust and scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xxhash
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import pyda
from benchmarks.harness import Job, Task, gaussian_classes, r_task


def klar_task(x: np.ndarray, labels: np.ndarray) -> Callable[..., Task]:
    return r_task("suppressMessages(library(klaR)); g <- factor(g)", x=x, g=labels)


def checksum_and_squares(x: np.ndarray, labels: np.ndarray) -> None:
    xxhash.xxh3_64_intdigest(x.data)
    for label in range(labels.max() + 1):
        rows = x[labels == label]
        rows -= rows.mean(axis=0)
        np.einsum("ij,ij->j", rows, rows)


def rda_jobs() -> Iterator[Job]:
    x, labels = gaussian_classes(5_000, 20, 5)
    klar = klar_task(x, labels)
    yield Job(
        "`rda`, tuned, 5,000 x 20, 5 classes",
        partial(pyda.rda, x, labels),
        {"klaR": klar("rda(x, g)", before="set.seed(1)")},
    )
    for rows, columns, classes in [(150, 4, 3), (100_000, 20, 5)]:
        x, labels = gaussian_classes(rows, columns, classes)
        shape, klar = f"{rows:,} x {columns}, {classes} classes", klar_task(x, labels)
        fit = partial(pyda.rda, x, labels, gamma=0.1, lambda_=0)
        estimator = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
        call = "rda(x, g, gamma = 0.1, lambda = 0, estimate.error = FALSE)"
        peers = {"scikit-learn": partial(estimator.fit, x, labels), "klaR": klar(call)}
        yield Job(f"`rda` at given parameters, {shape}", fit, peers)
    yield Job(
        f"`predict` with `rda`, {shape}",
        partial(fit().predict, x),
        {"scikit-learn": partial(estimator.fit(x, labels).predict_proba, x)},
    )
    estimator = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    yield Job(
        f"`rda`, Ledoit-Wolf, {shape}",
        partial(pyda.rda, x, labels, alpha=0, delta="ledoit-wolf"),
        {"scikit-learn": partial(estimator.fit, x, labels)},
    )
    x, labels = gaussian_classes(100, 20_000, 4)
    yield Job("`rda`, tuned, 100 x 20,000, 4 classes", partial(pyda.rda, x, labels))
    yield Job(
        "`rda` as naive Bayes, 100 x 20,000, 4 classes",
        partial(pyda.rda, x, labels, gamma=1, lambda_=0, target="diagonal"),
        {"scikit-learn": partial(GaussianNB().fit, x, labels)},
        ("a checksum and the centred sums of squares", partial(checksum_and_squares, x, labels)),
    )


def unlabelled_job(model: Callable[..., object], known: int, rows: int, columns: int) -> Job:
    x, labels = gaussian_classes(known + rows, columns, 2)
    setup = f"suppressMessages(library(mclust)); g[-(1:{known})] <- NA"
    name = "EEE" if model is pyda.lda else "VVV"
    code = f'MclustSSC(x, g, modelNames = "{name}", verbose = FALSE)'
    return Job(
        f"`{model.__name__}`, {known} labels and {rows:,} x {columns} `unlabelled`, 2 classes",
        partial(model, x[:known], labels[:known], unlabelled=x[known:]),
        {"mclust": r_task(setup, x=x, g=labels.astype(np.int32))(code)},
    )


def jobs() -> Iterator[Job]:
    yield from rda_jobs()
    yield unlabelled_job(pyda.lda, 10, 2_000, 5)
    yield unlabelled_job(pyda.qda, 500, 5_000, 10)
