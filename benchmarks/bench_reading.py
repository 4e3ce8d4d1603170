"""The tables that explain a fit, each timed with its fit, against R, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist
from scipy.special import fdtrc
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from statsmodels.multivariate.cancorr import CanCorr

import pyda
from benchmarks.harness import Job, gaussian_classes, r_task

CANCOR = "cancor(x, model.matrix(~g)[, -1])"
SUMMARY = f"capture.output(lda(x, g), summary(aov(x ~ g)), summary(manova(x ~ g)), {CANCOR})"
TYPICALITY = """n <- tabulate(g); m <- rowsum(x, g) / n; v <- nrow(x) - nlevels(g)
S <- crossprod(x - m[g, ]) / v; p <- ncol(x)
for (k in seq_along(n)) pf(
  mahalanobis(x, m[k, ], S) * n[k] / (n[k] + 1) * (v - p + 1) / (v * p), p, v - p + 1, lower = FALSE
)"""
# The fastest of scikit-learn's three solvers.
PEER = LinearDiscriminantAnalysis(solver="lsqr")


def floor(x, tables):
    """The library calls of an LDA fit, and of so many labelled tables."""
    names = pd.Index([f"x{j}" for j in range(x.shape[1])])

    def bare():
        axes = np.linalg.eigh(x.T @ x).eigenvectors
        np.linalg.svd(axes[:3], full_matrices=False)
        return [pd.DataFrame(axes, names, names, copy=False) for _ in range(tables)]

    return f"X'X, eigh, svd and {f'{tables} DataFrames' if tables > 1 else 'a DataFrame'}", bare


def of_statistics(x, labels, size, in_r):
    def canonical():
        tables = pyda.lda(x, labels).canonical()
        return tables.correlations, tables.coefficients

    yield Job(
        f"`lda` and `canonical`, correlations and coefficients, {size}",
        canonical,
        {"R cancor": in_r(CANCOR)},
        floor(x, 2),
    )
    yield Job(
        f"`lda` and `univariate_tests`, {size}",
        lambda: pyda.lda(x, labels).univariate_tests(),
        {"scikit-learn": lambda: f_classif(x, labels), "R": in_r("summary(aov(x ~ g))")},
        floor(x, 1),
    )
    yield Job(
        f"`lda` and `summary`, printed, {size}",
        lambda: str(pyda.lda(x, labels).summary()),
        {"R": in_r(SUMMARY)},
        floor(x, 14),
    )


def of_the_rule(x, labels, size):
    """Beyond small data these cost nothing beside the fit."""

    def between_means():
        fit = PEER.fit(x, labels)
        return pdist(fit.means_, "mahalanobis", VI=np.linalg.inv(fit.covariance_))

    yield Job(
        f"`lda` and `canonical`, tests, {size}",
        lambda: pyda.lda(x, labels).canonical().tests,
        {"statsmodels": lambda: CanCorr(np.eye(labels.max() + 1)[labels, 1:], x).corr_test()},
    )
    yield Job(
        f"`lda` and `classification_functions`, {size}",
        lambda: pyda.lda(x, labels).classification_functions(),
        {"scikit-learn": lambda: PEER.fit(x, labels)},
    )
    yield Job(
        f"`lda` and `log_odds`, {size}",
        lambda: pyda.lda(x, labels).log_odds().coefficients,
        {"scikit-learn": lambda: PEER.fit(x, labels)},
    )
    yield Job(
        f"`lda` and `group_distances`, {size}",
        lambda: pyda.lda(x, labels).group_distances().squared,
        {"scikit-learn and SciPy": between_means},
    )


def of_rows(x, labels, size, in_r):
    def distances():
        fit = PEER.fit(x, labels)
        whitener = np.linalg.cholesky(np.linalg.inv(fit.covariance_))
        return cdist(x @ whitener, fit.means_ @ whitener, "sqeuclidean")

    counts, (rows, p) = np.bincount(labels), x.shape
    df = rows - len(counts) - p + 1
    to_f = counts / (counts + 1) * df / (rows * p)
    yield Job(
        f"`lda` and `distances`, {size}",
        lambda: pyda.lda(x, labels).distances().squared,
        {"scikit-learn and SciPy": distances},
    )
    (name, bare), ratios = floor(x, 1), distances() * to_f
    if rows > 10_000:  # Two cores share the tail probabilities.
        name, ratios = f"{name}, and half the calls of fdtrc", ratios[::2]
    else:
        name = f"fdtrc, {name}"
    yield Job(
        f"`lda` and `distances`, typicality, {size}",
        lambda: pyda.lda(x, labels).distances(x).typicality,
        {"scikit-learn and SciPy": lambda: fdtrc(p, df, distances() * to_f), "R": in_r(TYPICALITY)},
        (name, lambda: (bare(), fdtrc(p, df, ratios))),
    )


def jobs():
    for rows, columns, classes in [(150, 4, 3), (50_000, 21, 5)]:
        x, labels = gaussian_classes(rows, columns, classes)
        size = f"{rows:,} x {columns}, {classes} classes"
        in_r = r_task(x=x, g=pd.Categorical(labels.astype(str)))
        yield from of_statistics(x, labels, size, in_r)
        yield from of_rows(x, labels, size, in_r)
        if rows == 150:
            yield from of_the_rule(x, labels, size)
