import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from pyda import PydaError, datasets, mahalanobis, scale

IRIS = datasets.load("iris")
X = IRIS.iloc[:, :4]


@pytest.mark.parametrize(
    "x", [X, X.to_numpy(), X.convert_dtypes(), pl.from_pandas(X), X.values.tolist()]
)
def test_scale_learns_values_that_replay(x):
    z = scale(x)
    assert_allclose(z, (X - X.mean()) / X.std(), atol=1e-14)
    assert_allclose(scale(x[:3], z.center, z.scale), np.asarray(z)[:3])
    for same in (pickle.loads(pickle.dumps(z)), copy.deepcopy(z)):
        assert str(same) == str(z)
    assert type(z * 2) is type(z[:3])
    assert type(z * 2) in (pd.DataFrame, np.ndarray)


def test_scale_matches_by_name_and_leaves_the_data_alone():
    x, z = X.to_numpy().copy(), scale(X)
    assert_allclose(scale(X.iloc[:, ::-1], z.center, z.scale).iloc[:, ::-1], z)
    scale(x, False, False)[:] = 0
    assert np.array_equal(x, X)


def test_a_centre_may_have_text_under_other_names():
    flower = IRIS.iloc[0]
    assert_allclose(scale(X, flower, False), X - X.iloc[0])
    assert_allclose(mahalanobis(X[:2], flower, np.eye(4)), [0, 0.29])


def test_scale_ignores_missing_values():
    for x in (
        [None, 1, 3],
        pd.Series([None, 1, 3], dtype="Int64"),
        np.ma.masked_equal([9, 1, 3], 9),
    ):
        assert_allclose(np.ravel(scale(x, scale=False)), [np.nan, -1, 1])


def test_mahalanobis_matches_by_name_and_keeps_the_index():
    distances = mahalanobis(X, X.mean(), X.cov())
    assert distances.sum() == pytest.approx(149 * 4)
    part = X.iloc[10:20, ::-1]
    pd.testing.assert_series_equal(mahalanobis(part, X.mean(), X.cov()), distances[10:20])
    assert mahalanobis(part.iloc[0], X.mean(), X.cov()) == pytest.approx(distances[10])


def test_mahalanobis_does_not_depend_on_units():
    y = X * [1e-12, 1, 1e12, 1]
    assert_allclose(mahalanobis(y, y.mean(), y.cov()), mahalanobis(X, X.mean(), X.cov()))


def test_mahalanobis_of_one_variable_and_of_odd_rows():
    assert mahalanobis([1, 5], 1, 4).tolist() == [0, 4]
    assert_allclose(mahalanobis([[np.nan, 0], [np.inf, 0]], [0, 0], np.eye(2)), [np.nan, np.inf])


COLLINEAR = X.assign(twice=2 * X["Petal.Width"])
NUMBERED = pd.DataFrame(X.to_numpy())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scale(IRIS), "must be numeric.*'Species'"),
        (lambda: scale(["a", "b"]), "must be numeric"),
        (lambda: scale(np.array(["1", "2"], object)), "must be numeric"),
        (lambda: scale(X, [[1, 2], [3, 4]]), "4, not 2 x 2"),
        (lambda: scale(NUMBERED[[1, 0, 2, 3]], NUMBERED.mean()), "numbered in another order"),
        (lambda: mahalanobis(NUMBERED, 0, NUMBERED.iloc[:, ::-1].cov()), "in another order"),
        (lambda: scale(X.assign(k=0.1)), "constant column 'k'"),
        (lambda: scale(X.assign(k=np.inf)), "infinite values in column 'k'"),
        (lambda: scale(X.assign(k=np.nan)), "no values to learn from in column 'k'"),
        (lambda: scale(X[:0]), "no values"),
        (lambda: scale(X, [1, 2]), "length of 'center'"),
        (lambda: scale(X, X.mean()[:3]), "no value for 'Petal.Width'"),
        (lambda: scale(X, centre=False), "Did you mean 'center'"),
        (lambda: mahalanobis(X, X.mean(), np.eye(3)), "non-conformable"),
        (lambda: mahalanobis(X, X.mean(), np.triu(np.ones((4, 4)))), "symmetric"),
        (lambda: mahalanobis(X, [0, 0, 0, np.nan], X.cov()), "missing.*'Petal.Width'"),
        (lambda: mahalanobis(COLLINEAR, False, COLLINEAR.cov()), "'Petal.Width' and 'twice' are"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PydaError, match=message):
        call()


def test_one_number_centres_every_column():
    assert mahalanobis([4, 5], 1, np.eye(2)) == pytest.approx(25)


def test_numbers_held_as_objects_are_numbers():
    assert scale(pd.DataFrame({"a": [1, 2, 3.0]}, dtype=object))["a"].tolist() == [-1, 0, 1]


def test_values_whose_squares_lose_digits_are_refused():
    with pytest.raises(PydaError, match="too large or small to square"):
        scale([1e-160, 2e-160, 4e-160])


def test_rows_that_threads_share():
    x = np.random.default_rng(0).normal(5, 2, (70_001, 9))
    centred, cov = x - x.mean(0), np.cov(x.T)
    assert_allclose(scale(x), centred / x.std(0, ddof=1), atol=1e-12)
    assert_allclose(mahalanobis(x, x.mean(0), cov), (centred @ np.linalg.inv(cov) * centred).sum(1))


def test_an_array_takes_numbered_columns_by_position():
    part = NUMBERED[[1, 0, 3, 2]]
    assert_allclose(scale(part.to_numpy(), part.mean(), part.std()), scale(part), atol=1e-13)
    assert mahalanobis(part.to_numpy(), part.mean(), part.cov()).sum() == pytest.approx(149 * 4)
