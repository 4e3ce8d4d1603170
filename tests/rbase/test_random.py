import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyda
from pyda.rbase.stream import RandomStream, current_stream


@pytest.fixture(autouse=True)
def seeded():
    pyda.set_seed(1, sample_kind="Rejection")
    yield
    pyda.set_seed(1, sample_kind="Rejection")


def test_figures_that_r_users_know():
    assert_allclose(pyda.runif(2), [0.2655087, 0.3721239], atol=1e-7)
    pyda.set_seed(123)
    assert_allclose(pyda.rnorm(2), [-0.56047565, -0.23017749], atol=1e-8)
    pyda.set_seed(123)
    assert list(pyda.sample(10) + 1) == [3, 10, 2, 8, 6, 9, 1, 7, 5, 4]


def test_the_sample_kind_outlasts_a_new_seed():
    pyda.set_seed(5, sample_kind="Round")
    pyda.set_seed(123)
    assert list(pyda.sample(10) + 1) == [3, 8, 4, 7, 6, 1, 10, 9, 2, 5]


def test_no_seed_is_unpredictable():
    assert RandomStream().uniform(4).tolist() != RandomStream().uniform(4).tolist()


def test_streams_leave_each_other_and_numpy_alone():
    legacy = np.random.get_state()
    private = RandomStream(1).sample(50)
    assert_array_equal(pyda.sample(50), private)
    np.testing.assert_equal(np.random.get_state(), legacy)


def test_a_copy_carries_on_from_the_same_place():
    stream = RandomStream(7, "Rounding")
    stream.normal(5)
    copies = [copy.copy(stream), pickle.loads(pickle.dumps(stream))]
    expected = stream.sample(30)
    for other in copies:
        assert_array_equal(other.sample(30), expected)


def test_threads_take_unbroken_runs():
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(lambda _: pyda.sample(5000).tolist(), range(24)))
    pyda.set_seed(1)
    assert sorted(actual) == sorted(pyda.sample(5000).tolist() for _ in range(24))


def test_items_keep_their_types_and_labels():
    assert set(pyda.sample([1, "a", None])) == {1, "a", None}
    assert set(pyda.sample([1, None])) == {1, None}
    assert list(pyda.sample([7])) == [7]
    assert set(pyda.sample(range(10, 0, -3))) == {10, 7, 4, 1}
    frame = pd.DataFrame({"x": [1, 2, 3], "g": pd.Categorical(list("aba"))}, index=list("pqr"))
    pd.testing.assert_frame_equal(pyda.sample(frame).sort_index(), frame)
    pd.testing.assert_series_equal(pyda.sample(frame["g"]).sort_index(), frame["g"])
    assert len(pyda.sample([], 0)) == len(pyda.rnorm(0, [1, 2], [1, 2])) == 0


def test_weights_of_very_different_size_stay_fair():
    seconds = [pyda.sample(4, 2, prob=[1, 1e-30, 1e-30, 0])[1] for _ in range(300)]
    assert_allclose(np.bincount(seconds, minlength=4), [0, 150, 150, 0], atol=30)


def test_empirical_moments_are_exact_and_matched_by_name():
    sigma = pd.DataFrame([[4, 1], [1, 2.0]], index=["a", "b"], columns=["a", "b"])
    rows = pyda.mvrnorm(10, {"b": 5, "a": -1}, sigma, empirical=True)
    assert_allclose(rows[["a", "b"]].mean(), [-1, 5])
    assert_allclose(rows[["a", "b"]].cov(), sigma)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("set_seed", ["a"], "not a valid integer"),
        ("set_seed", [2**31], "not a valid integer"),
        ("set_seed", [np.nan], "not a valid integer"),
        ("set_seed", [1, "old"], "'sample_kind' should be"),
        ("runif", [-1], "invalid 'n'"),
        ("runif", [3, 2, 1], "'min' must not exceed"),
        ("rnorm", [3, [0, np.nan]], "'mean'.*position 1"),
        ("rnorm", [3, 0, [1, -1]], "'sd' must not be negative"),
        ("rnorm", [3, "a"], "'mean' must be numeric"),
        ("sample", [5, 6], "larger than the population"),
        ("sample", [{1, 2}], "a count or a sequence"),
        ("sample", [[], 1, True], "nothing to sample"),
        ("sample", [2, 1, [0.5, 0.5]], "invalid 'replace'"),
        ("sample", [3, 1, True, [1, 2]], "incorrect number of probabilities"),
        ("sample", [2, 1, True, [1, -2]], "negative probability at position 1"),
        ("sample", [3, 2, False, [1, 0, 0]], "too few positive"),
        ("sample", [2, 1, True, [0, 0]], "too few positive"),
        ("mvrnorm", [5], "needs both"),
        ("mvrnorm", [5, [0, 0], np.eye(3)], "incompatible arguments"),
        ("mvrnorm", [5, [0, 0], [[1, 2], [2, 1]]], "not positive definite"),
        ("mvrnorm", [5, [0, 0], [[1, 0.5], [0, 1]]], "not symmetric"),
        ("mvrnorm", [2, [0, 0], np.eye(2), 1e-6, True], "more rows than columns"),
        ("create_data_partition", [["a"]], "at least 2"),
        ("create_data_partition", [["a", None, "b"]], "missing at position 1"),
        ("create_data_partition", [list("aabb"), 0.7], "Did you mean p=0.7"),
        ("create_data_partition", [list("aabb"), 1, 70], "'p' must be a share"),
    ],
)
def test_bad_input_is_refused_before_any_draw(function, arguments, message):
    with pytest.raises(pyda.PydaError, match=message):
        getattr(pyda, function)(*arguments)
    assert_array_equal(current_stream().state, RandomStream(1).state)


@pytest.mark.parametrize(
    "draw",
    [
        pyda.runif,
        pyda.rnorm,
        pyda.sample,
        lambda n: pyda.sample(3, n, True),
        lambda n: pyda.mvrnorm(n, [0, 0], np.eye(2)),
        lambda n: pyda.create_data_partition(list("aabb"), n),
    ],
)
def test_more_draws_than_memory_holds_are_refused_at_once(draw, monkeypatch):
    monkeypatch.setattr("pyda.limits.available_memory", lambda: 0)
    before = current_stream().state
    with pytest.raises(pyda.PydaError, match="cannot allocate a vector of .* draws"):
        draw(10**7)
    assert_array_equal(current_stream().state, before)


@pytest.mark.parametrize(
    "x", [pl.DataFrame({"a": [0, 1, 2]}), pl.Series([0, 1, 2]), pa.table({"a": [0, 1, 2]})]
)
def test_a_sample_of_polars_or_arrow_keeps_its_type(x):
    pyda.set_seed(4)
    drawn = pyda.sample(x, 2)
    pyda.set_seed(4)
    assert type(drawn) is type(x)
    assert_array_equal(np.ravel(drawn.to_pandas()), pyda.sample(3, 2))


def test_mvrnorm_matches_the_names_of_any_frame():
    sigma = {"a": [1e-12, 0], "b": [0.0, 1.0]}
    for mu, Sigma in [
        (pd.DataFrame({"b": [0], "a": [7]}), pd.DataFrame(sigma)),
        ({"b": 0, "a": 7}, pl.DataFrame(sigma)),
    ]:
        assert_allclose(pyda.mvrnorm(5, mu, Sigma)["a"], 7, atol=1e-4)


def test_only_its_type_makes_y_a_factor():
    numbers = np.arange(40.0)
    expected = pyda.create_data_partition(numbers)
    pyda.set_seed(1)
    assert_array_equal(pyda.create_data_partition(pd.DataFrame({"category": numbers})), expected)
    codes = pa.array(np.arange(30) // 3).dictionary_encode()
    assert_array_equal(np.bincount(pyda.create_data_partition(codes) // 3), [2] * 10)
