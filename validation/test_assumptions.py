"""The assumption tests against live R, and against figures from packages that it lacks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyda
from pyda.diagnostics.manova import TESTS
from validation.live_r import r, r_text

DATA = {
    "iris": pyda.datasets.load("iris").rename(columns={"Species": "g"}),
    "insects": pyda.datasets.load("insects").rename(columns={"especie": "g"}),
    "crabs": r("data.frame(crabs[4:8], g = crabs$sp:crabs$sex)"),
}
MVN = pd.read_csv(Path(__file__).with_name("mvn_figures.csv"), comment="#")


@pytest.mark.parametrize("row", list(MVN.itertuples()), ids=lambda row: f"{row.data}-{row.group}")
def test_mvn_gives_the_figures_of_mvn(row):
    def result(test):
        found = pyda.mvn("g ~ .", DATA[row.data], test, pooled=row.group == "whole")
        return found if row.group == "whole" else found[row.group]

    hz, royston, mardia = map(result, ["hz", "royston", "mardia"])
    assert_allclose([hz.statistic, hz.p_value], [row.hz, row.hz_p], rtol=1e-9)
    assert_allclose(
        [royston.statistic, royston.df, royston.p_value],
        [row.royston, row.royston_df, row.royston_p],
        rtol=1e-9,
    )
    assert_allclose(mardia.statistic, [row.skewness, row.kurtosis], rtol=1e-9)
    assert_allclose(mardia.p_value, [row.skewness_p, row.kurtosis_p], rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        # From biotools 4.3; heplots 1.8.1 gives the same.
        ("iris", (146.6632492125118, 140.94304992349774, 20, 3.352034178317233e-20)),
        ("crabs", (273.847778030428, 261.42837766623626, 45, 2.7081830944084335e-32)),
    ],
)
def test_box_m_gives_the_figures_of_biotools(name, figures):
    test = pyda.box_m("g ~ .", DATA[name])
    assert_allclose([test.M, test.statistic, test.df, test.p_value], figures, rtol=1e-9)
    ldet = r("qda(g ~ ., d)$ldet", d=DATA[name])
    assert_allclose(test.log_det, ldet, rtol=1e-10)


def test_box_m_of_one_variable_is_bartletts_statistic_before_its_correction():
    test = pyda.box_m("g ~ Sepal.Width", DATA["iris"])
    bartlett = r("bartlett.test(Sepal.Width ~ Species, iris)$statistic")[0]
    assert_allclose(test.M / (2 - test.statistic / test.M), bartlett, rtol=1e-10)


@pytest.mark.parametrize("shape", [(300, 3), (600, 30)])
def test_mardia_equals_psych_after_rescaling(shape):
    x = np.random.default_rng(1).gamma(8, size=shape)
    (n, p), found = shape, pyda.mvn(x, test="mardia").statistic
    b1p, b2p = r("m <- psych::mardia(x, plot = FALSE); c(m$b1p, m$b2p)", x=x)
    assert_allclose(found["skewness"], n / 6 * b1p * (n / (n - 1)) ** 3, rtol=1e-10)
    z = (b2p * (n / (n - 1)) ** 2 - p * (p + 2)) / np.sqrt(8 * p * (p + 2) / n)
    assert_allclose(found["kurtosis"], z, rtol=1e-9)


@pytest.mark.parametrize("n", [3, 4, 5, 6, 7, 11, 12, 13, 50, 999, 5000])
def test_shapiro_equals_r(n):
    rng = np.random.default_rng(n)
    x = np.column_stack([rng.normal(size=n), rng.lognormal(size=n), np.arange(n) % 3 + 1e3])
    expected = r("apply(x, 2, function(v) unlist(shapiro.test(v)[1:2]))", x=x)
    found = pyda.shapiro_by_group(x)
    assert_allclose(found.statistic, expected[0], rtol=1e-10)
    # At n = 3 and W = 1 the arcsine turns the last digit of W into 1e-8.
    assert_allclose(found.p_value, expected[1], rtol=1e-7)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize(
    ("rows", "columns", "groups", "shift"),
    [(30, 2, 2, 0), (41, 3, 5, 0.3), (25, 6, 3, 1), (200, 2, 3, 9), (12, 2, 4, 0.5), (60, 4, 2, 1)],
)
def test_manova_equals_r_and_prints_as_r(test, rows, columns, groups, shift):
    labels = np.arange(rows) % groups
    x = np.random.default_rng(rows).normal(size=(rows, columns)) + shift * labels[:, None]
    data = pd.DataFrame(x).add_prefix("y").assign(g=labels)
    formula = f"cbind(exp(y0 / 9), {', '.join(data.columns[1:-1])}) ~ factor(g)"
    code = f"summary(manova({formula}, d), test = '{test}')"
    found = pyda.manova(formula, data, test)
    # A p-value may underflow.
    expected = r(f"{code}$stats[1, -1]", d=data)
    assert_allclose(found.table.loc[test], expected, rtol=1e-8, atol=1e-307)
    assert str(found) == r_text(code, d=data)


def test_outliers_agree_with_robustbase_on_the_banknote_forgeries():
    notes = pyda.datasets.load("banknote")
    x = notes[notes["Status"] == "counterfeit"].drop(columns="Status").to_numpy()
    code = "m <- robustbase::covMcd(x, nsamp = 'deterministic'); mahalanobis(x, m$center, m$cov)"
    theirs, ours = r(code, x=x), pyda.mv_outliers(x)
    # The two reweight by different rules, so rows near the cut-off may fall either way.
    assert set(np.argsort(theirs)[-15:]) == set(ours.outliers.index[:15])
    assert_allclose(ours.cutoff, r("qchisq(0.975, 6)")[0])


@pytest.mark.parametrize("test", ["Pillai", "Wilks", "Roy"])
def test_manova_with_as_many_variables_as_residual_degrees_of_freedom(test):
    data = DATA["iris"].iloc[[0, 1, 5, 50, 51, 100, 101]]
    code = f"summary(manova(as.matrix(d[1:4]) ~ g, d), test = '{test}')"
    assert str(pyda.manova("g ~ .", data, test)) == r_text(code, d=data)


def test_mvns_six_outlying_insects_are_what_normal_data_often_gives():
    code = "m <- cov.mcd(x); which(mahalanobis(x, m$center, m$cov) > qchisq(0.975, 3))"
    insects = DATA["insects"].drop(columns="g").to_numpy(float)
    assert r(code, x=insects).tolist() == [2, 3, 11, 13, 16, 20]  # as MVN 5.9 and 6.3 have them
    assert not pyda.mv_outliers(insects).is_outlier.any()
    samples = np.random.default_rng(0).normal(size=(60, 20, 3))
    theirs = np.array([len(r(code, x=x)) for x in samples])
    assert theirs.mean() > 3.5
    assert (theirs >= 6).mean() > 0.15
    assert np.mean([pyda.mv_outliers(x).is_outlier.sum() for x in samples]) < 0.25


@pytest.mark.parametrize(
    ("code", "method"),
    [
        ("na.omit(data.frame(biopsy[2:10], g = biopsy$class))", "t"),
        ("with(rbind(Pima.tr, Pima.te), data.frame(npreg, glu, bmi, ped, age, g = type))", "mcd"),
        ("with(mclust::banknote, data.frame(mclust::banknote[-1], g = Status))", "mcd"),
    ],
    ids=["biopsy", "Pima", "banknote"],
)
def test_a_robust_fit_is_not_advised_where_it_does_worse(code, method):
    data = r(code)
    advice = pyda.check_assumptions("g ~ .", data)
    assert (advice.model, advice.method) == ("qda", "moment")
    assert f'does not clearly help. With method="{method}"' in " ".join(advice.reasons)
    plain, robust = (pyda.qda("g ~ .", data, method=each) for each in ("moment", method))
    assert pyda.cross_validate(plain, 3).error < pyda.cross_validate(robust, 3).error
