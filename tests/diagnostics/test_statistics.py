"""Known values, identities and bad input of the single tests."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyda
from pyda import PydaError
from pyda.core import normality
from pyda.data.source import KnownStats
from pyda.data.training import training_data

IRIS = pyda.datasets.load("iris")
X, G, FORMULA = IRIS.iloc[:, :4], IRIS["Species"], "Species ~ ."
NUMBERS = {
    "hz": lambda *a, **k: pyda.mvn(*a, **k).table,
    "royston": lambda *a, **k: pyda.mvn(*a, test="royston", **k).table,
    "mardia": lambda *a, **k: pyda.mvn(*a, test="mardia", **k).table,
    "shapiro": lambda *a, **k: pyda.shapiro_by_group(*a, **k).table,
    "outliers": lambda *a, **k: pyda.mv_outliers(*a, **k).counts,
    "box_m": lambda *a, **k: pyda.box_m(*a, **k).f_statistic,
    "manova": lambda *a, **k: pyda.manova(*a, **k).table,
}
every_test = pytest.mark.parametrize("numbers", NUMBERS.values(), ids=NUMBERS)


@pytest.mark.parametrize(
    ("name", "royston", "hz"),
    [
        ("insects", 0.4636176, 0.7870498),
        ("simulated", 29.11024, 6.739874),
        ("iris", 50.39667, 2.336394),
        ("banknote", 67.03927, 1.780591),
    ],
)
def test_the_published_figures(name, royston, hz):
    x = pyda.datasets.load(name).select_dtypes("number")
    assert_allclose(pyda.mvn(x, test="royston").statistic, royston, rtol=3e-7)
    assert_allclose(pyda.mvn(x).statistic, hz, rtol=3e-7)


@every_test
def test_front_ends_units_and_row_order_do_not_matter(numbers):
    expected = numbers(FORMULA, IRIS)
    assert_allclose(numbers(IRIS, "Species"), expected)
    assert_allclose(numbers(f"cbind({', '.join(X)}) ~ Species", data=IRIS), expected)
    moved = (X.to_numpy() + 1e4) * [1e-40, 1, 7, 1e40]
    assert_allclose(numbers(moved[::-1], G.to_numpy()[::-1]), expected, rtol=1e-7)


@every_test
def test_one_variable_may_stand_left_of_its_groups(numbers):
    assert_allclose(
        numbers("log(Sepal.Width) ~ Species", IRIS), numbers(np.log(X["Sepal.Width"]), G)
    )


@every_test
def test_weights_equal_repeated_rows(numbers):
    weights = np.random.default_rng(0).integers(0, 4, 150)
    repeated = IRIS.loc[IRIS.index.repeat(weights)]
    assert_allclose(numbers(FORMULA, IRIS, weights=weights), numbers(FORMULA, repeated), rtol=1e-8)


@every_test
def test_bad_input_is_named(numbers):
    with pytest.raises(PydaError, match="'flat'"):
        numbers(X.assign(flat=0.1), G)
    with pytest.raises(PydaError, match="'Sepal.Width' is missing in the row at position 7"):
        numbers(X.assign(**{"Sepal.Width": X["Sepal.Width"].mask(X.index == 7)}), G)
    with pytest.raises(PydaError, match="'setosa'|too few rows"):
        numbers(X, G, subset=[0, 5, 50, 51, 100, 101])
    with pytest.raises(PydaError, match="too large"):
        numbers(X * 1e200, G)


@pytest.mark.parametrize("test", [pyda.mvn, pyda.mv_outliers, pyda.box_m, pyda.manova])
def test_collinear_columns_are_named(test):
    with pytest.raises(PydaError, match="'twice'"):
        test(X.assign(twice=2 * X["Sepal.Length"]), G)


@pytest.mark.parametrize("test", [pyda.box_m, pyda.manova, pyda.check_assumptions])
def test_one_group_is_refused(test):
    with pytest.raises(PydaError, match="every row is in group 'setosa'"):
        test(FORMULA, IRIS[:50])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pyda.mvn(IRIS), "not 'Species'"),
        (lambda: pyda.mvn(X[5:10]), "needs 6, and has 5. Add rows, or test fewer variables.$"),
        (lambda: pyda.mvn(X.assign(k=1.0)), "^rank deficiency: 'k' is constant. Drop it.$"),
        (lambda: pyda.box_m(X[:103], G[:103]), "has 3 in group 'virginica'. Add rows"),
        (lambda: pyda.mvn(X, test="energy"), "should be one of"),
        (lambda: pyda.mvn(np.arange(2001.0), test="royston"), "between 4 and 2000"),
        (lambda: pyda.mvn(np.eye(70, 61)), "at most 60 variables"),
        (lambda: pyda.mvn(X, weights=np.full(150, 0.5)), "whole weights"),
        (lambda: pyda.shapiro_by_group(np.arange(5001.0)), "between 3 and 5000"),
        (lambda: pyda.mv_outliers(X, level=0.05), "'level'"),
        (lambda: pyda.manova("cbind(Sepal.Length, Sepal.Width) ~ Petal.Width", IRIS), "factor"),
        (lambda: pyda.manova("cbind(Sepal.Length, Sepal.Width) ~ .", IRIS), "one-way"),
    ],
)
def test_what_is_out_of_range_is_refused(call, message):
    with pytest.raises(PydaError, match=message):
        call()


def test_rough_p_values_say_so():
    insects = pyda.datasets.load("insects")
    assert "below 20 rows ('a' and 'b')" in str(pyda.mvn("especie ~ .", insects))
    assert "F approximation" in str(pyda.box_m("especie ~ .", insects))
    uneven = pyda.mvn(FORMULA, IRIS[35:])
    assert [len(uneven[group].notes) for group in ("setosa", "virginica")] == [1, 0]
    assert pyda.mvn(FORMULA, IRIS).notes == pyda.box_m(FORMULA, IRIS).notes == ()


def test_pooled_and_grouped_results():
    grouped = pyda.mvn(FORMULA, IRIS)
    assert grouped.p_value["setosa"] == grouped["setosa"].p_value
    assert_allclose(grouped["setosa"].p_value, pyda.mvn(X[:50]).p_value)
    pooled = pyda.mvn(FORMULA, IRIS, pooled=True).statistic
    assert_allclose([pyda.mvn(X).statistic, pyda.mvn("~ . - Species", IRIS).statistic], pooled)
    shapiro = pyda.shapiro_by_group(FORMULA, IRIS)
    assert_allclose(shapiro.p_value["setosa", "Sepal.Length"], 0.4595132, rtol=1e-6)
    assert pyda.mvn(X[:50], ["all"] * 50).p_value == grouped["setosa"].p_value


@pytest.mark.parametrize("shape", [(700, 3), (600, 25), (40, 1)])
def test_the_kernels_equal_their_definitions(shape):
    z = np.random.default_rng(0).exponential(size=shape) - 1
    (n, p), gram = shape, z @ z.T
    squares = gram.diagonal()
    assert_allclose(normality.skewness(z), np.mean(gram * gram * gram), rtol=1e-11)
    b = (n * (2 * p + 1) / 4) ** (2 / (p + 4)) / 2
    pairs = np.exp(-b / 2 * (squares + squares[:, None] - 2 * gram)).mean()
    centre = (1 + b) ** (-p / 2) * np.exp(-b * squares / (2 + 2 * b)).mean()
    expected = n * (pairs - 2 * centre + (1 + 2 * b) ** (-p / 2))
    assert_allclose(normality.henze_zirkler(z), expected, rtol=1e-11)


@pytest.mark.parametrize(("test", "rows"), [("hz", 20_000), ("mardia", 200_000)])
def test_no_matrix_of_all_pairs_is_held(test, rows):
    x = np.random.default_rng(0).normal(size=(rows, 4))
    tracemalloc.start()
    result = pyda.mvn(x, test=test)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
    assert np.min(result.p_value) > 0.01


@pytest.mark.parametrize("columns", [1, 4])
def test_box_m_equals_statsmodels(columns):
    from statsmodels.stats.multivariate import test_cov_oneway as box

    x, g = X.iloc[20:, :columns], G[20:]
    groups = [rows for _, rows in x.groupby(g, observed=True)]
    theirs = box([rows.cov().to_numpy() for rows in groups], [len(rows) for rows in groups])
    ours = pyda.box_m(x, g)
    assert_allclose([ours.statistic, ours.p_value], [theirs.statistic_chi2, theirs.pvalue_chi2])
    assert_allclose(ours.f_df, theirs.df_f)
    if columns > 1:
        assert_allclose([ours.f_statistic, ours.f_p_value], [theirs.statistic_f, theirs.pvalue_f])
    else:
        # On this branch the two approximations must still tell the same story.
        assert_allclose(ours.f_p_value, ours.p_value, rtol=0.02)


def test_box_m_knows_its_mean_under_equal_covariances():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [6, 8, 20])
    tests = [pyda.box_m(rng.normal(size=(34, 4)), labels) for _ in range(300)]
    assert_allclose(np.mean([test.M for test in tests]), tests[0].expected_M, rtol=0.05)


def test_statistics_alone_serve_box_m_and_manova():
    rows = training_data(FORMULA, IRIS)
    bare = KnownStats(
        design=rows.design, levels=rows.levels, classes=rows.classes, known=rows.stats(True)
    )
    assert_allclose(pyda.box_m(bare).statistic, 140.94304992349774)
    assert_allclose(pyda.manova(bare).summary("wilks").statistic, 0.02343863065087829)
    with pytest.raises(PydaError, match="mvn.. needs all the rows"):
        pyda.mvn(bare)


def test_outliers_are_found_in_their_own_group_and_keep_the_index():
    data = IRIS.set_axis([f"r{i}" for i in range(150)])
    data.iloc[60, :4] = data.iloc[0, :4]  # An ordinary setosa, but labelled versicolor.
    found = pyda.mv_outliers(FORMULA, data)
    assert found.outliers.index[0] == "r60"
    assert found.groups["r60"] == "versicolor"
    assert found.is_outlier.equals((found.distances > found.cutoff).rename("outlier"))
    setosa = pyda.mv_outliers(X[:50])
    assert setosa.groups is None
    assert_allclose(setosa.distances, found.distances[:50])


def test_about_the_stated_share_of_normal_rows_is_flagged():
    x = np.random.default_rng(0).normal(size=(8000, 3))
    assert 0.02 < pyda.mv_outliers(x).is_outlier.mean() < 0.03


@pytest.mark.parametrize(
    "test",
    [
        pyda.mvn,
        pyda.shapiro_by_group,
        pyda.mv_outliers,
        pyda.box_m,
        pyda.manova,
        pyda.check_assumptions,
    ],
)
def test_results_are_immutable_picklable_and_escaped(test):
    result = test(X.add_prefix("<i>"), pd.Series(G).astype(str).radd("<b>"))
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert "<b>" not in result._repr_html_()
    assert "<i>" not in result._repr_html_()
    with pytest.raises(AttributeError):
        result.notes = ()


def test_a_table_of_tests_keeps_the_order_of_groups_and_variables():
    reverse = G.cat.reorder_categories(G.cat.categories[::-1])
    w = pyda.shapiro_by_group(X, reverse).statistic
    assert w.index.names == ["group", "variable"]
    assert w.index.tolist() == [(g, name) for g in reverse.cat.categories for name in X]
    assert w["setosa", "Petal.Width"] == w.min() == pytest.approx(0.7997645)
    assert w.unstack().loc["setosa", "Petal.Width"] == w.min()
    assert w.sort_index().index[0] == ("setosa", "Petal.Length")
