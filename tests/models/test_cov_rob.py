import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyda

IRIS = pyda.datasets.load("iris")
X = IRIS.iloc[50:100, :4]


def test_result_is_labelled_immutable_and_picklable():
    estimate = pyda.cov_rob(X, cor=True, seed=1)
    assert list(estimate.center.index) == list(estimate.cov.columns) == list(X.columns)
    assert_allclose(np.diag(estimate.cor), 1)
    assert "<table" in estimate._repr_html_()
    assert str(pickle.loads(pickle.dumps(estimate))) == str(estimate)
    with pytest.raises(AttributeError):
        estimate.crit = 0


def test_best_holds_positions_in_the_data():
    expected = pyda.cov_rob(X, seed=1).best + 50
    assert_array_equal(pyda.cov_rob(IRIS.iloc[:, :4], subset=range(50, 100), seed=1).best, expected)
    grouped = pyda.cov_rob("Species ~ .", IRIS, seed=1)
    assert list(grouped) == ["setosa", "versicolor", "virginica"]
    assert set(IRIS["Species"].iloc[grouped["virginica"].best]) == {"virginica"}
    assert "$virginica$center" in str(grouped)


def test_every_front_end_gives_the_same():
    expected = pyda.cov_rob(X, seed=1).cov
    for estimate in (
        pyda.cov_rob(X.to_numpy(), seed=1),
        pyda.cov_rob(data=X, seed=1),
        pyda.cov_rob("~ .", X, seed=1),
        pyda.cov_rob(formula=" ~ .", data=X, seed=1),
    ):
        assert_array_equal(estimate.cov, expected)


def test_a_single_variable():
    assert pyda.cov_rob([1.0, 2, 3, 4, 5, 1000]).center.iloc[0] == 3


@pytest.mark.parametrize("method", ["mve", "mcd"])
@pytest.mark.parametrize("size", [50, 1e14])
def test_outliers_are_dropped_however_far(method, size):
    x = np.random.default_rng(0).normal(size=(200, 3))
    x[:40] += size
    assert_allclose(pyda.cov_rob(x, method=method, seed=1).center, 0, atol=0.2)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (X.iloc[:5], {}, "at least 6 cases"),
        (X.assign(z=2.0), {}, "IQR 0: 'z'"),
        (X.assign(z=2.0), {"method": "classical", "cor": True}, "zero for 'z'"),
        (X.assign(z=2 * X["Sepal.Width"]), {}, "'Sepal.Width' and 'z' are collinear"),
        (IRIS.iloc[:50, :4], {"method": "mcd"}, "'Petal.Width' has one value in 29 of the 50"),
        (X.assign(z=np.r_[np.nan, 1:50]), {}, "'z' is missing in the row at position 0"),
        (X.assign(z=np.r_[np.inf, 1:50]), {}, "'z' is infinite"),
        (X * 1e200, {}, "too large or too small"),
        (IRIS, {}, "Species"),
        (X, {"quantile_used": 50}, "must be at most 49"),
        (X, {"nsamp": 0}, "'nsamp' must be"),
        (X, {"nsamp": "all"}, "'nsamp' should be one of"),
        (np.random.default_rng(0).normal(size=(500, 5)), {"nsamp": "exact"}, "too many"),
        (X, {"method": "ogk"}, "'method' should be one of"),
        (X, {"seed": [1, 2]}, "Random.seed"),
        (X, {"quantile": 30}, "Did you mean 'quantile_used'"),
    ],
)
def test_bad_input(x, options, message):
    pyda.set_seed(1)
    with pytest.raises(pyda.PydaError, match=message):
        pyda.cov_rob(x, **options)


def test_a_fractional_quantile_is_refused():
    # MASS drops the fraction in its search but not in its cut-off, so no whole number stands in.
    with pytest.raises(pyda.PydaError, match="'quantile_used' must be a whole number"):
        pyda.cov_rob(np.arange(10.0), quantile_used=7.5)


def test_many_subsets_are_not_all_held_at_once():
    x, count = np.random.default_rng(0).normal(size=(40, 4)), 400_000
    tracemalloc.start()
    estimate = pyda.cov_rob(x, nsamp=count, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert estimate.msg.endswith(f"out of {count}")
    assert peak < 30e6
