"""The random stream against live R: the same draws, and the same state afterwards."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyda
from pyda.rbase.stream import current_stream
from validation.live_r import r

RNG = np.random.default_rng(1)
WEIGHTS = {
    "distinct": RNG.random(30),
    "tied": RNG.integers(0, 4, 57) * 1.0,
    "equal": np.ones(10),
    "200 likely": np.r_[1 + RNG.random(200), np.full(30, 1e-4)],
    "201 likely": np.r_[1 + RNG.random(201), np.full(30, 1e-4)],
    "many distinct": RNG.exponential(size=1000),
    "many tied": RNG.integers(0, 5, 700) / 10,
    "many equal": np.full(300, 0.1),
}


def seed_both(seed, kind="Rejection"):
    pyda.set_seed(seed, sample_kind=kind)
    r(f"set.seed({seed}, sample.kind = '{kind}')")


@pytest.fixture(autouse=True)
def streams_end_together():
    seed_both(8558)
    yield
    ours, theirs = current_stream().state, r(".Random.seed")
    seed_both(1)
    assert_array_equal(ours, theirs)


@pytest.fixture(params=["Rejection", "Rounding"])
def either_kind(request, streams_end_together):
    seed_both(42, request.param)


@pytest.mark.parametrize("seed", [0, 1, -1, -8558, 2**31 - 1, 1 - 2**31, 7.9, -7.9])
def test_interleaved_draws(seed):
    seed_both(seed)
    for _ in range(3):
        assert_array_equal(pyda.runif(700), r("runif(700)"))
        assert_array_equal(pyda.sample(150, 75) + 1, r("sample(150, 75)"))
        assert_allclose(pyda.rnorm(333), r("rnorm(333)"), rtol=1e-14)


def test_long_runs():
    assert_array_equal(pyda.runif(100_001), r("runif(100001)"))
    assert_allclose(pyda.rnorm(300_001), r("rnorm(300001)"), rtol=1e-14)


def test_parameters_recycle_and_zero_spread_draws_nothing():
    assert_allclose(pyda.rnorm(11, [1, 20], [1, 0, 3]), r("rnorm(11, c(1, 20), c(1, 0, 3))"), 1e-14)
    assert_allclose(pyda.runif(7, [0, 2, 1], 2), r("runif(7, c(0, 2, 1), 2)"), 1e-15)
    assert_array_equal(pyda.rnorm(3, 5, 0), r("rnorm(3, 5, 0)"))
    assert_array_equal(pyda.runif([9, 9, 9]), r("runif(c(9, 9, 9))"))


def test_state_moves_both_ways():
    r("runif(1000)")
    current_stream().state = r(".Random.seed")
    assert_array_equal(pyda.runif(5), r("runif(5)"))
    pyda.rnorm(77)
    r("assign('.Random.seed', state, globalenv())", state=current_stream().state)
    assert_array_equal(pyda.runif(5), r("runif(5)"))


def test_a_zero_word_is_not_a_zero_draw():
    state = current_stream().state
    state[1], state[3] = 1, 0
    current_stream().state = state
    r("assign('.Random.seed', state, globalenv())", state=state)
    assert_allclose(pyda.runif(2), r("runif(2)"), rtol=1e-15)


@pytest.mark.parametrize("replace", [False, True])
def test_sample(either_kind, replace):
    for n, size in [
        (1, 1), (2, 2), (5, 0), (10, 1), (150, 104.9), (256, 256), (257, 257), (1000, 700),
        (32768, 500), (32769, 5), (65537, 10), (70_000, 70_000), (10**7, 3000),
        (10**7 + 1, 20_000), (2**31 - 1, 9), (2**31, 9), (2**32 + 1, 9), (4 * 10**15, 50),
    ]:  # fmt: skip
        expected = r(f"sample({n}, {size}, {str(replace).upper()})")
        assert_array_equal(pyda.sample(n, size, replace) + 1, expected, f"{size} of {n}")


def test_samples_that_cross_a_power_of_two():
    for power in (9, 10, 15, 16, 17):
        for above, size in [(1, 402), (3, 500), (400, 401), (401, 401), (402, 900), (300, 512)]:
            n = 2**power + above
            assert_array_equal(pyda.sample(n, size) + 1, r(f"sample({n}, {size})"))


@pytest.mark.parametrize("name", WEIGHTS)
def test_weighted_sample(either_kind, name):
    prob = WEIGHTS[name]
    for size, replace in [(1, False)] * 5 + [(5, False), ((prob > 0).sum(), False), (5000, True)]:
        expected = r(f"sample(length(w), {size}, {str(replace).upper()}, w)", w=prob)
        assert_array_equal(pyda.sample(len(prob), size, replace, prob) + 1, expected)


def test_weighted_sample_of_over_15_bits(either_kind):
    prob = RNG.random(40_000)
    expected = r("sample(length(w), 40000, TRUE, w)", w=prob)
    assert_array_equal(pyda.sample(len(prob), 40_000, True, prob) + 1, expected)


def test_sample_of_items():
    assert list(pyda.sample(list("abcde"))) == r("sample(letters[1:5])")
    assert_array_equal(pyda.sample(range(1, 151), 9), r("sample(1:150, 9)"))


@pytest.mark.parametrize("empirical", [False, True])
def test_mvrnorm(empirical):
    for sigma in [
        "diag(2)", "diag(c(1, 3, 2))", "matrix(c(10, 3, 3, 2), 2)", "matrix(c(1, -.5, -.5, 1), 2)",
        "cov(iris[1:4])", "cor(mtcars)", "0.7^abs(outer(1:5, 1:5, '-'))", "matrix(4)",
    ]:  # fmt: skip
        covariance = r(sigma)
        mu = np.arange(len(covariance)) * 1.0
        expected = r(f"mvrnorm(40, mu, {sigma}, empirical = {str(empirical).upper()})", mu=mu)
        actual = pyda.mvrnorm(40, mu, covariance, empirical=empirical)
        assert_allclose(actual, expected, atol=1e-10, err_msg=sigma)
    assert_allclose(pyda.mvrnorm(1, [0, 1], np.eye(2)), r("mvrnorm(1, 0:1, diag(2))"))


@pytest.mark.parametrize(
    "y",
    [
        pd.Categorical(RNG.choice(list("abc"), 200), categories=list("cxab")),
        pd.Categorical(RNG.choice(list("abc"), 50), categories=list("cab")),
        pd.Categorical(["0"] * 100 + ["1"] * 20),
        RNG.choice(["no", "yes", "maybe"], 99),
        RNG.random(60) < 0.3,
        RNG.normal(size=101),
        RNG.integers(0, 2, 80),
        RNG.poisson(3, 90),
        RNG.normal(size=4),
    ],
)
def test_create_data_partition(either_kind, y):
    for arguments in [{"p": 0.55}, {"p": 0.8, "times": 3}, {"p": 0.7, "groups": 4}]:
        written = ", ".join(f"{name} = {value}" for name, value in arguments.items())
        expected = r(f"drop(caret::createDataPartition(y, {written}, list = FALSE))", y=y)
        assert_array_equal(pyda.create_data_partition(y, **arguments) + 1, expected)


def test_partition_list_with_a_lone_record():
    y = pd.Categorical(list("aaaaabccccc"))
    with pytest.warns(pyda.PydaWarning, match="single record.*'b'"):
        actual = pyda.create_data_partition(y, times=10, list=True)
    expected = r("lapply(caret::createDataPartition(y, times = 10), function(i) i - 1)", y=y)
    np.testing.assert_equal(actual, expected)
