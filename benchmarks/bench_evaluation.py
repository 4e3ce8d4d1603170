"""Error rates, confusion matrices, ROC curves and variable selection."""

import numpy as np
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import cross_val_predict, cross_val_score

import pyda
from benchmarks.harness import Job, as_frame, gaussian_classes, r_task

# The fastest of scikit-learn's three solvers.
LDA, QDA = LinearDiscriminantAnalysis(solver="lsqr"), QuadraticDiscriminantAnalysis()


def k_fold(size, rows, columns, classes):
    x, y = gaussian_classes(rows, columns, classes)
    yield Job(
        f"`lda` and 10-fold `cross_validate`, {size}",
        lambda: pyda.cross_validate(pyda.lda(x, y)).posterior,
        {"scikit-learn": lambda: cross_val_predict(LDA, x, y, cv=10, method="predict_proba")},
    )


def error_rates(size, rows):
    x, y = gaussian_classes(rows, 10, 4)
    fit, peer = pyda.lda(x, y), LinearDiscriminantAnalysis(solver="lsqr").fit(x, y)
    yield Job(
        f"`error_rate`, {size} x 10, 4 classes",
        lambda: pyda.error_rate(fit, x, y).error,
        {"scikit-learn": lambda: peer.score(x, y)},
        ("X times the coefficients", lambda: fit.coefficients.T @ x.T),
    )
    yield Job(
        f"`lda`, `qda` and `compare_models`, {size} x 10, 4 classes",
        lambda: pyda.compare_models(pyda.lda(x, y), pyda.qda(x, y)).table,
        {"scikit-learn": lambda: [cross_val_score(model, x, y, cv=10) for model in (LDA, QDA)]},
    )
    called, score, is_case = peer.predict(x), peer.predict_proba(x)[:, 0].copy(), y == 0
    in_r = r_task("a <- factor(a); b <- factor(b)", a=called, b=y, score=score, case=is_case)

    def confusion():
        result = pyda.confusion_matrix(called, y)
        return result.table, result.overall, result.by_class

    def curve():
        result = pyda.roc(is_case, score)
        return result.auc, result.sensitivities, result.specificities, result.thresholds

    yield Job(
        f"`confusion_matrix`, table, {size} pairs",
        lambda: pyda.confusion_matrix(called, y).table,
        {"scikit-learn": lambda: metrics.confusion_matrix(y, called)},
    )
    yield Job(
        f"`confusion_matrix`, all statistics, {size} pairs",
        confusion,
        {"caret": in_r("caret::confusionMatrix(a, b)", "loadNamespace('caret')")},
    )
    yield Job(
        f"`roc`, {size} scores",
        curve,
        {
            "pROC": in_r("pROC::roc(case, score, quiet = TRUE)", "loadNamespace('pROC')"),
            "scikit-learn": lambda: metrics.auc(*metrics.roc_curve(is_case, score)[:2]),
        },
    )


def bootstrap(size, rows):
    x, y = gaussian_classes(rows, 10, 4)

    def resample():
        for drawn in np.random.default_rng(0).integers(rows, size=(50, rows)):
            out = np.bincount(drawn, minlength=rows) == 0
            LDA.fit(x[drawn], y[drawn]).score(x[out], y[out])

    yield Job(
        f"`bootstrap_error`, 50 resamples, {size} x 10, 4 classes",
        lambda: pyda.bootstrap_error(pyda.lda(x, y), 50),
        {"scikit-learn": resample},
    )


def selection(size, rows, columns, classes):
    x, y = gaussian_classes(rows, columns, classes)
    data, ids = as_frame(x, y).astype({"g": "category"}), np.arange(rows) % 10 + 1
    in_r = r_task("loadNamespace('klaR')", d=data, ids=ids)
    yield Job(
        f"`greedy_wilks`, {size}",
        lambda: pyda.greedy_wilks("g ~ .", data).steps,
        {"klaR": in_r("klaR::greedy.wilks(g ~ ., d)")},
    )
    code = """capture.output(suppressMessages(
      klaR::stepclass(g ~ ., d, "lda", improvement = 0.01, cv.groups = ids, output = FALSE)))"""
    yield Job(
        f"`stepclass`, {size}",
        lambda: pyda.stepclass("g ~ .", data, improvement=0.01, cv_groups=ids).steps,
        {"klaR": in_r(code)},
    )


def jobs():
    yield from k_fold("150 x 4, 3 classes", 150, 4, 3)
    yield from k_fold("200,000 x 50, 10 classes", 200_000, 50, 10)
    yield from error_rates("150", 150)
    yield from error_rates("100,000", 100_000)
    yield from bootstrap("5,000", 5_000)
    yield from selection("150 x 4, 3 classes", 150, 4, 3)
    yield from selection("2,000 x 15, 5 classes", 2_000, 15, 5)
