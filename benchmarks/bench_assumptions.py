"""The assumption tests against R, SciPy and statsmodels, and how often the advice is right."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import shapiro
from statsmodels.multivariate.manova import MANOVA
from statsmodels.stats.multivariate import test_cov_oneway

import pyda
from benchmarks.harness import Figure, Job, gaussian_classes, peak_memory, r_task
from tests.diagnostics.advice_cases import CASES

EACH_GROUP = "lapply(split(seq_along(g), g), function(i) {})".format
# R's MVN is not on conda-forge, so the peer is the statistic's definition in vectorised R.
HENZE_ZIRKLER = """{
  z <- scale(x[i, ], scale = FALSE); n <- nrow(z); p <- ncol(z)
  G <- z %*% solve(crossprod(z) / n, t(z)); d <- diag(G)
  b <- (n * (2 * p + 1) / 4)^(2 / (p + 4)) / 2
  sum(exp(b * (G - outer(d, d, "+") / 2))) / n + n * (1 + 2 * b)^(-p / 2) -
    2 * (1 + b)^(-p / 2) * sum(exp(-b * d / (2 + 2 * b)))
}"""
TRIALS = 20


class Groups:
    """Three classes, and the bare library calls that the tests of them need."""

    def __init__(self, rows, columns):
        self.data = self.x, self.labels = gaussian_classes(rows, columns, 3)
        self.size = f"{rows:,} x {columns}, 3 classes"
        self.in_r = r_task(x=self.x, g=pd.Categorical(self.labels.astype(str)))
        self.index = pd.Index(list("abc"))

    def split(self):
        return [self.x[self.labels == k] for k in range(3)]

    def factors(self):
        return np.linalg.cholesky([rows.T @ rows for rows in self.split()])

    def table(self):
        index = pd.MultiIndex([self.index] * 2, [range(3)] * 2, verify_integrity=False)
        return pd.DataFrame(np.zeros((3, 3)), index, self.index, copy=False)


def tests_of_rows(groups):
    data, size, in_r = groups.data, groups.size, groups.in_r
    whitening = (
        "each class's X'X and Cholesky factor, and a DataFrame",
        lambda: (groups.factors(), groups.table()),
    )
    yield Job(
        f"`shapiro_by_group`, {size}",
        lambda: pyda.shapiro_by_group(*data).table,
        {
            "SciPy": lambda: [shapiro(rows, axis=0) for rows in groups.split()],
            "R": in_r(EACH_GROUP("apply(x[i, ], 2, shapiro.test)")),
        },
        (
            "sorting each class and a DataFrame",
            lambda: ([np.sort(rows, axis=0) for rows in groups.split()], groups.table()),
        ),
    )
    yield Job(
        f"`mvn`, Henze-Zirkler, {size}",
        lambda: pyda.mvn(*data).table,
        {"R": in_r(EACH_GROUP(HENZE_ZIRKLER))},
        whitening,
    )
    yield Job(
        f"`mvn`, Mardia, {size}",
        lambda: pyda.mvn(*data, "mardia").table,
        {"psych": in_r(EACH_GROUP("psych::mardia(x[i, ], plot = FALSE)"))},
        whitening,
    )
    yield Job(f"`mvn`, Royston, {size}", lambda: pyda.mvn(*data, "royston").table)
    yield Job(
        f"`mv_outliers`, {size}",
        lambda: pyda.mv_outliers(*data).distances,
        {"robustbase": in_r(EACH_GROUP("robustbase::covMcd(x[i, ])"))},
    )


def tests_of_statistics(groups):
    x, labels, size = groups.x, groups.labels, groups.size

    def statsmodels_box():
        return test_cov_oneway([np.cov(rows.T) for rows in groups.split()], np.bincount(labels))

    def statsmodels_manova():
        return MANOVA(x, np.eye(3)[labels]).mv_test([("g", np.diff(np.eye(3), axis=0))])

    yield Job(
        f"`box_m`, {size}",
        lambda: pyda.box_m(x, labels).p_value,
        {"statsmodels": statsmodels_box},
        ("X'X and its Cholesky factor", lambda: np.linalg.cholesky(x.T @ x)),
    )
    yield Job(
        f"`manova`, {size}",
        lambda: pyda.manova(x, labels).p_value,
        {"statsmodels": statsmodels_manova, "R": groups.in_r("summary(manova(x ~ g))")},
    )
    yield Job(f"`check_assumptions`, {size}", partial(pyda.check_assumptions, x, labels))


def jobs():
    yield from tests_of_rows(small := Groups(150, 4))
    yield from tests_of_statistics(small)
    yield from tests_of_rows(Groups(4500, 10))
    yield from tests_of_statistics(Groups(200_000, 10))
    peak = peak_memory(partial(pyda.mvn, gaussian_classes(20_000, 10, 1)[0]))
    yield Figure("`mvn`, Henze-Zirkler, 20,000 x 10: peak memory", f"{peak / 1e6:.0f} MB")
    rng, right = np.random.default_rng(0), 0
    for case in CASES.values():
        advice = (pyda.check_assumptions(*case.draw(rng)) for _ in range(TRIALS))
        right += sum((one.model, one.robust) == (case.model, case.robust) for one in advice)
    yield Figure(
        f"`check_assumptions` names the model that suits, {len(CASES)} simulated cases",
        f"{right} of {TRIALS * len(CASES)}",
    )
