"""Error rates against real MASS refits, confusion matrices against caret, curves against pROC."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyda
from pyda.data.folds import random_stream
from validation.live_r import r, r_text

IRIS = pyda.datasets.load("iris").drop(index=range(60, 85)).reset_index(drop=True)
SEPALS = "Species ~ Sepal.Length + Sepal.Width"
REFITS = """
posterior <- matrix(NA, nrow(d), nlevels(d$Species))
for (f in unique(ids)) {
  fit <- %s(as.formula(formula), d[ids != f, ])
  posterior[ids == f, ] <- predict(fit, d[ids == f, ]%s)$posterior
}
wrong <- max.col(posterior, "first") != as.integer(d$Species)
list(posterior, mean(wrong), sd(tapply(wrong, ids, mean)) / sqrt(5))
"""


@pytest.mark.parametrize(
    ("model", "formula", "options", "in_r"),
    [
        ("lda", "Species ~ .", {}, ""),
        ("qda", "Species ~ .", {}, ""),
        ("lda", SEPALS, {"dimen": 1}, ", dimen = 1"),
        ("lda", SEPALS, {"prior": [0.1, 0.7, 0.2]}, ", prior = c(.1, .7, .2)"),
        ("qda", "Species ~ poly(Sepal.Length, 2) + scale(Sepal.Width)", {}, ""),
    ],
)
def test_k_fold_is_a_refit_in_mass(model, formula, options, in_r):
    result = pyda.cross_validate(getattr(pyda, model)(formula, IRIS), 5, **options)
    ids = result.folds.to_numpy()
    posterior, error, se = r(REFITS % (model, in_r), d=IRIS, ids=ids, formula=formula)
    assert_allclose(result.posterior, posterior, atol=1e-10)
    assert_allclose([result.error, result.se], [error[0], se[0]], rtol=1e-12)


@pytest.mark.parametrize("model", ["lda", "qda"])
def test_loo_is_cv_true_and_weights_are_repeated_rows(model):
    weights = np.arange(len(IRIS)) % 3 + 1
    result = pyda.cross_validate(getattr(pyda, model)(SEPALS, IRIS, weights=weights), "loo")
    code = f"""d <- d[rep(seq_along(w), w), ]; cv <- {model}({SEPALS}, d, CV = TRUE)
    list(cv$posterior[cumsum(w), ], table(d$Species, cv$class))"""
    posterior, table = r(code, d=IRIS, w=weights)
    assert_allclose(result.posterior, posterior, atol=1e-10)
    assert_array_equal(result.table, table)


def test_costs_and_thresholds_on_a_test_set():
    cost = np.array([[0, 1, 1], [2, 0, 9], [1, 3, 0.0]])
    code = f"""p <- predict(lda({SEPALS}, d[c(TRUE, FALSE), ]), d[c(FALSE, TRUE), ])$posterior
    called <- ifelse(apply(p, 1, max) < 0.6, 4, max.col(-p %*% cost, "first"))
    truth <- as.integer(d$Species[c(FALSE, TRUE)]); sure <- called < 4
    list(table(truth, called), mean(cost[cbind(truth, called)[sure, ]]), mean(called != truth))"""
    table, mean_cost, error = r(code, d=IRIS, cost=cost)
    result = pyda.error_rate(pyda.lda(SEPALS, IRIS[::2]), IRIS[1::2], cost=cost, threshold=0.6)
    assert_array_equal(result.table, table)
    assert_allclose([result.mean_cost, result.error], [mean_cost[0], error[0]])


def test_bootstrap_from_mass_refits_of_the_same_resamples():
    stream = random_stream(3)
    draws = np.array([stream.integers(len(IRIS), size=len(IRIS)) for _ in range(15)])
    code = """
    wrong <- apply(draws + 1, 1, function(rows) {
      missed <- predict(qda(Species ~ ., d[rows, ]), d)$class != d$Species
      replace(missed, rows, NA)
    })
    out <- mean(rowMeans(wrong, na.rm = TRUE), na.rm = TRUE)
    called <- predict(qda(Species ~ ., d))$class
    apparent <- mean(called != d$Species); none <- mean(outer(called, d$Species, "!="))
    w <- 0.632 / (1 - 0.368 * (out - apparent) / (none - apparent))
    c(apparent, out, none, (1 - w) * apparent + w * out)"""
    found = pyda.bootstrap_error(pyda.qda("Species ~ .", IRIS), 15, seed=3)
    figures = [found.apparent, found.out_of_bag, found.no_information, found.error]
    assert_allclose(figures, r(code, d=IRIS, draws=draws), rtol=1e-12)


TABLES = {
    "two": [[38, 13], [12, 37]],
    "perfect": [[50, 0], [0, 7]],
    "all wrong": [[0, 3], [9, 0]],
    "one call": [[20, 5], [0, 0]],
    "large": [[512_345, 1_013], [977, 100_000]],
    "lopsided": [[500, 23], [9, 400]],
    "very lopsided": [[500, 31], [9, 400]],
    "one-sided": [[500, 45], [9, 400]],
    "weak": [[900, 100], [0, 0]],
    "three": [[49, 2, 1], [1, 36, 15], [3, 14, 35]],
    "never called": [[9, 2, 4], [1, 6, 5], [0, 0, 0]],
    "never true": [[9, 2, 0], [1, 6, 0], [2, 1, 0]],
    "never right": [[9, 2, 1], [1, 0, 4], [2, 1, 7]],
    "eight": np.random.default_rng(0).poisson(2 + 30 * np.eye(8)),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("mode", ["sens_spec", "prec_recall", "everything"])
def test_confusion_matrix_is_carets(name, mode):
    cells = np.array(TABLES[name])
    levels = [f"level {k}" for k in range(len(cells))]
    found = pyda.confusion_matrix(pd.DataFrame(cells, levels, levels), mode=mode)
    code = """caret::confusionMatrix(mode = mode,
      as.table(matrix(cells, length(l), dimnames = list(Prediction = l, Reference = l))))"""
    given = {"cells": cells, "l": levels, "mode": mode}
    overall, by_class = r(f"unname(({code})[c('overall', 'byClass')])", **given)
    assert_allclose(found.overall, overall, rtol=1e-9, atol=1e-300)
    assert_allclose(found.by_class, by_class, rtol=1e-12)
    assert str(found) == r_text(code, **given)


def test_confusion_matrix_of_labels_with_a_positive_class_and_a_prevalence():
    data = IRIS[50:].assign(Species=lambda d: d["Species"].cat.remove_unused_categories())
    data = data.assign(called=pd.Categorical(pyda.lda(SEPALS, data).predict().class_))
    found = pyda.confusion_matrix(data["called"], data["Species"], "virginica", ["a", "b"], 0.1)
    code = "caret::confusionMatrix(d$called, d$Species, 'virginica', c('a', 'b'), 0.1)"
    assert str(found) == r_text(code, d=data)


@pytest.mark.parametrize("direction", ["auto", "<", ">"])
@pytest.mark.parametrize(("shift", "decimals"), [(1, 9), (-1, 9), (0.5, 0), (9, 1)])
def test_roc_is_procs(shift, decimals, direction):
    rng = np.random.default_rng(decimals)
    truth = rng.integers(2, size=81)
    score = (rng.normal(size=81) + shift * truth).round(decimals)
    code = """curve <- pROC::roc(truth, score, direction = direction, quiet = TRUE)
    c(unclass(curve)[c("thresholds", "sensitivities", "specificities", "direction")],
      list(ci = as.numeric(pROC::ci.auc(curve)), best = pROC::coords(curve, "best")))"""
    expected = r(code, truth=truth, score=score, direction=direction)
    found = pyda.roc(truth, score, direction=direction)
    assert [found.direction] == expected["direction"]
    for field in "thresholds", "sensitivities", "specificities":
        assert_allclose(getattr(found, field), expected[field], atol=1e-14)
    assert_allclose([found.ci[0], found.auc, found.ci[1]], expected["ci"], atol=1e-12)
    assert_allclose(found.best, expected["best"], atol=1e-14)


def test_many_classes():
    found = pyda.roc(pyda.lda(SEPALS, IRIS))
    code = f"""p <- predict(lda({SEPALS}, d))$posterior
    each <- function(k) pROC::auc(d$Species == k, p[, k], direction = "<", quiet = TRUE)
    c(sapply(colnames(p), each), pROC::multiclass.roc(d$Species, p)$auc)"""
    assert_allclose([*found.aucs, found.hand_till], r(code, d=IRIS), rtol=1e-12)


def test_an_ordered_rating_is_a_score():
    data = r("""data(aSAH, package = "pROC")
        data.frame(y = aSAH$outcome, s = ordered(aSAH$wfns, labels = letters[5:1]))""")
    expected = r("pROC::roc(d$y, d$s, quiet = TRUE)[c('auc', 'sensitivities')]", d=data)
    found = pyda.roc(data["y"], data["s"])
    assert_allclose(found.auc, expected["auc"])
    assert_allclose(found.sensitivities, expected["sensitivities"])
