"""logistic, glmnet and cv_glmnet against scikit-learn, statsmodels and R.

R's glmnet is run at the loosest `thresh` that brings every probability within 1e-5 of the minimum,
which is what pyda promises. Its default stops well short of that, and has rows of its own.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from statsmodels.discrete.discrete_model import Logit, MNLogit

import pyda
from benchmarks.harness import Job, Task, as_frame, gaussian_classes, r_task

GLMNET = """
suppressMessages(library(glmnet))
family <- if (max(y) > 1) "multinomial" else "binomial"
control <- function(thresh) list(thresh = thresh, maxit = 1e8)
posteriors <- function(thresh, lambda = NULL) {
  fit <- glmnet(x, y, family, lambda = lambda, control = control(thresh))
  structure(predict(fit, head(x, 2000), type = "response"), lambda = fit$lambda)
}"""
FIND_THRESH = """
exact <- posteriors(1e-15); thresh <- 1e-9
while (max(abs(posteriors(thresh, attr(exact, "lambda")) - exact)) > 1e-5) thresh <- thresh / 10
"""


def overlapping(rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """With more noise, so that even a small sample has estimates."""
    x, y = gaussian_classes(rows, columns, classes)
    return x + np.random.default_rng(0).standard_normal(x.shape), y


def newton_steps(x: np.ndarray, steps: int) -> Task:
    def run() -> None:
        for _ in range(steps):
            np.log(np.exp(x[:, 0]))
            np.linalg.solve(x.T.dot(x), x[0])

    return run


def logistic_job(rows: int, columns: int, classes: int) -> Job:
    x, y = overlapping(rows, columns, classes)
    ours, model = partial(pyda.logistic, x, y), Logit if classes == 2 else MNLogit
    peers: dict[str, Task] = {
        f"scikit-learn {solver}": partial(
            LogisticRegression(C=np.inf, solver=solver, tol=1e-6).fit, x, y
        )
        for solver in ("lbfgs", "newton-cholesky")
    }
    peers["statsmodels"] = lambda: model(y, np.insert(x, 0, 1, axis=1)).fit(disp=False).bse
    if classes == 2:
        code = "chol2inv(glm.fit(cbind(1, x), y, family = binomial())$R)"
        peers["R glm.fit"] = r_task(x=x, y=y)(code)
    # The Hessian has a row for each column in each equation.
    steps = newton_steps(overlapping(rows, columns * (classes - 1), 2)[0], ours().iter)
    floor = "an exp, a log and a Hessian's product and solve for each step", steps
    return Job(f"`logistic`, {rows:,} x {columns}, {classes} classes", ours, peers, floor)


def logistic_jobs() -> Iterator[Job]:
    for shape in [(200, 7, 2), (100_000, 20, 2), (20_000, 20, 4)]:
        yield logistic_job(*shape)
    data = as_frame(*overlapping(2_000, 10, 2))
    yield Job(
        "`logistic` from a formula, with its `summary`, 2,000 x 10, 2 classes",
        lambda: pyda.logistic("g ~ .", data).summary().coefficients,
        {"R glm": r_task("d$g <- factor(d$g)", d=data)("summary(glm(g ~ ., binomial, d))")},
    )
    x, y = overlapping(100_000, 20, 4)
    yield Job(
        "`predict` with `logistic`, 100,000 x 20, 4 classes",
        partial(pyda.logistic(x, y).predict, x),
        {"scikit-learn": partial(LogisticRegression(C=np.inf).fit(x, y).predict_proba, x)},
    )


def gradients(x: np.ndarray, lambdas: int) -> Task:
    """No lambda is known to be solved without the probabilities and every column's gradient."""

    def run() -> None:
        for _ in range(lambdas):
            np.exp(x[:, 0]).dot(x)

    return run


def path_jobs(rows: int, columns: int, with_default: bool) -> Iterator[Job]:
    x, y = gaussian_classes(rows, columns, 2)
    ours, in_r = partial(pyda.glmnet, x, y), r_task(GLMNET, x=x, y=y)
    name = f"`glmnet`, {rows:,} x {columns:,}, 2 classes"
    floor = "an exp and a gradient for each lambda", gradients(x, len(ours().lambda_))
    accurate = in_r("glmnet(x, y, family, control = control(thresh))", before=FIND_THRESH)
    yield Job(name, ours, {"R glmnet at equal accuracy": accurate}, floor)
    if with_default:
        peers = {"R glmnet": in_r("glmnet(x, y, family)")}
        yield Job(f"{name}, against R's unconverged default", ours, peers, floor)


def cross_validation_job(rows: int, columns: int, classes: int) -> Job:
    x, y = gaussian_classes(rows, columns, classes)
    folds = np.arange(rows) % 5 + 1
    code = "cv.glmnet(x, y, family = family, foldid = folds, control = control(thresh))"
    accurate = r_task(GLMNET, x=x, y=y, folds=folds)(code, before=FIND_THRESH)
    return Job(
        f"`cv_glmnet`, 5 folds, {rows:,} x {columns}, {classes} classes",
        partial(pyda.cv_glmnet, x, y, foldid=folds),
        {"R cv.glmnet at equal accuracy": accurate},
    )


def glmnet_jobs() -> Iterator[Job]:
    yield from path_jobs(200, 7, with_default=False)
    yield from path_jobs(100, 5_000, with_default=True)
    yield from path_jobs(20_000, 50, with_default=True)
    yield cross_validation_job(1_000, 30, 2)
    yield cross_validation_job(500, 20, 3)
    x, y = gaussian_classes(5_000, 20, 3)
    fit, in_r = pyda.glmnet(x, y), r_task(f"{GLMNET}; fit <- glmnet(x, y, family)", x=x, y=y)
    yield Job(
        "`predict` with `glmnet`, 5,000 x 20, 3 classes",
        partial(fit.predict, x, s=0.01),
        {"R glmnet": in_r('predict(fit, x, s = 0.01, type = "response")')},
    )


def jobs() -> Iterator[Job]:
    yield from logistic_jobs()
    yield from glmnet_jobs()
