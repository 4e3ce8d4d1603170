import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pyda
from pyda.data.source import KnownStats
from pyda.data.training import training_data
from pyda.diagnostics.advice import advise
from tests.diagnostics.advice_cases import CASES, Case

IRIS = pyda.datasets.load("iris")


def draw(case):
    return case.draw(np.random.default_rng(1))


def words(advice):
    return " ".join(advice.reasons + advice.notes)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_best_model_is_advised(case):
    rng = np.random.default_rng(0)
    advice = [pyda.check_assumptions(*case.draw(rng)) for _ in range(5)]
    assert sum((one.model, one.robust) == (case.model, case.robust) for one in advice) >= 4


def test_a_tiny_p_value_on_a_huge_sample_is_not_a_large_departure():
    x, g = draw(Case("lda", False, 100_000, 4, spread=1.05))
    advice = pyda.check_assumptions(x + 0.02 * x**2 * (g == 0)[:, None], g)
    assert advice.box_m.p_value < 1e-16
    assert advice.model == "lda"
    assert "too little to matter" in words(advice)
    assert "seeded sample of 1,000 rows" in words(advice)
    assert "not normal" not in advice.groups["shape"].tolist()


def test_one_wild_row_outside_the_sample_is_seen():
    x, g = draw(Case("lda", False, 70_000, 3))
    x[69_999, 1] = 99_999
    advice = pyda.check_assumptions(x, g)
    assert (advice.model, advice.method) == ("lda", "mcd")
    assert advice.groups["far out"].tolist() == [1, 0]


def test_a_row_of_missing_value_codes_is_an_outlier_and_not_collinearity():
    x, g = draw(Case("lda", False, 50, 4))
    x[7] = 999_999
    advice = pyda.check_assumptions(x, g)
    assert (advice.model, advice.method, advice.notes) == ("lda", "mcd", ())


def test_the_evidence_equals_the_single_tests():
    advice = pyda.check_assumptions("Species ~ .", IRIS)
    assert advice.box_m.statistic == pytest.approx(pyda.box_m("Species ~ .", IRIS).statistic)
    assert advice.manova.statistic == pytest.approx(pyda.manova("Species ~ .", IRIS).statistic)
    np.testing.assert_allclose(advice.p_values["HZ"], pyda.mvn("Species ~ .", IRIS).p_value)
    flagged = pyda.mv_outliers("Species ~ .", IRIS).counts["outliers"]
    assert advice.groups["outliers"].tolist() == flagged.tolist()


def test_a_curved_group_is_not_normal():
    advice = pyda.check_assumptions("grupo ~ .", pyda.datasets.load("simulated"))
    assert (advice.model, advice.robust) == ("qda", False)
    assert advice.groups["shape"].to_dict() == {"A": "not normal", "B": "normal"}


@pytest.mark.parametrize(("spread", "model"), [(1, "lda"), (3, "rda")])
@pytest.mark.parametrize("size", [1, 3])
def test_a_class_smaller_than_p_gets_advice(spread, model, size):
    x, g = draw(Case("", False, 80, 4, 3, spread))
    advice = pyda.check_assumptions(x[80 - size :], g[80 - size :])
    assert advice.model == model
    assert f"Group 0 has {size} row" in words(advice)


@pytest.mark.parametrize(
    ("case", "extra", "expected"),
    [
        (Case("", False, 90, 3), lambda x, g: np.arange(180) % 2, ("lda", "moment")),
        (Case("", False, 90, 3, spread=3), lambda x, g: np.arange(180) % 2, ("qda", "moment")),
        (Case("", False, 90, 3, spread=3), lambda x, g: np.arange(180) < 9, ("rda", "moment")),
        (Case("", False, 90, 3, wild=0.05), lambda x, g: np.arange(180) % 2, ("lda", "t")),
        (Case("", False, 90, 3), lambda x, g: x[:, 0] - x[:, 1], ("lda", "moment")),
        (Case("", False, 90, 3), lambda x, g: g * np.sin(np.arange(180)), ("rda", "moment")),
    ],
    ids=["dummy", "dummy, unequal", "dummy in one class", "dummy, outliers", "collinear", "flat"],
)
def test_an_awkward_column_gets_advice(case, extra, expected):
    x, g = draw(case)
    advice = pyda.check_assumptions(np.column_stack([x, extra(x, g)]), g)
    assert (advice.model, advice.method) == expected


def test_factors_alone_get_advice():
    data = pd.DataFrame({"g": np.arange(60) % 2, "f": list("abc") * 20})
    advice = pyda.check_assumptions("g ~ f", data)
    assert advice.model == "lda"
    assert "'fb' and 'fc'" in words(advice)


def test_a_constant_column_is_an_error_except_in_a_fold():
    data = IRIS.assign(rare=np.arange(150) == 0)
    with pytest.raises(pyda.PydaError, match="'flat' must vary"):
        pyda.check_assumptions("Species ~ .", IRIS.assign(flat=1.0))
    assert advise(training_data("Species ~ .", data).take(np.arange(1, 150))).model == "rda"


def test_weights_equal_repeated_rows():
    x, g = draw(Case("", False, 900, 3, spread=2, wild=0.05))
    weights = np.arange(len(g)) % 4
    repeated = pyda.check_assumptions(x.repeat(weights, axis=0), g.repeat(weights))
    assert str(pyda.check_assumptions(x, g, weights=weights)) == str(repeated)
    assert "whole weights" in words(pyda.check_assumptions(x, g, weights=weights + 0.5))


@pytest.mark.parametrize(("per_class", "model"), [(True, "qda"), (False, "lda")])
def test_statistics_alone_get_advice(per_class, model):
    rows = training_data("Species ~ .", IRIS)
    known = rows.stats(per_class)
    advice = advise(
        KnownStats(design=rows.design, levels=rows.levels, classes=rows.classes, known=known)
    )
    assert advice.model == model
    assert "not checked" in words(advice)


def test_it_imports_nothing_slow():
    code = """
import sys, pyda
print(pyda.check_assumptions("Species ~ .", pyda.datasets.load("iris")))
assert not {"scipy.stats", "statsmodels"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, timeout=60)


def test_a_long_tail_gets_a_robust_fit_only_if_that_is_clearly_better():
    rng, g = np.random.default_rng(0), np.arange(1000) % 2
    skewed = rng.gamma(0.5, size=(1000, 4)) * (1 + 3 * g[:, None])
    advice = pyda.check_assumptions(skewed, g)
    assert (advice.model, advice.method) == ("qda", "moment")
    assert "does not clearly help" in words(advice)
    assert "gross" not in words(advice)
    skewed[1] = 999_999
    advice = pyda.check_assumptions(skewed, g)
    assert advice.robust
    assert "means do not clearly differ" not in words(advice)


@pytest.mark.parametrize("seed", range(6))
def test_the_advice_for_heavy_tails_classifies_new_rows_well(seed):
    # They make the covariances look different, and plain QDA then errs on 36% of the rows.
    rng, g = np.random.default_rng(seed), np.arange(1000) % 2
    x, new = rng.standard_t(2, (2, 1000, 4)) + g[:, None]
    advice = pyda.check_assumptions(x, g)
    fit = getattr(pyda, advice.model)(x, g, method=advice.method)
    assert pyda.error_rate(fit, new, g).error < 0.31


@pytest.mark.parametrize("seed", range(4))
def test_the_advice_for_cauchy_tails_does_about_as_well_as_a_robust_fit(seed):
    # Plain LDA sometimes ties with it, and sometimes errs ten points more. Plain QDA guesses.
    rng, g = np.random.default_rng(seed), np.arange(1000) % 2
    x, new = rng.standard_cauchy((2, 1000, 4)) + 2 * g[:, None]
    advice = pyda.check_assumptions(x, g)
    fits = getattr(pyda, advice.model)(x, g, method=advice.method), pyda.lda(x, g, method="mcd")
    advised, robust = (pyda.error_rate(fit, new, g).error for fit in fits)
    assert advised < robust + 0.03
