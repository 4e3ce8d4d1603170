"""R's random stream against R itself."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

import pyda
from benchmarks.harness import Job, r_task

MILLION = 10**6
TWISTER = np.random.MT19937(0)


def raw_draws(count):
    return "NumPy's raw draws", partial(TWISTER.random_raw, int(count))


def words_for_integers(limits):
    """How many words R expects to use for an integer below each limit, rejections included."""
    bits = np.ceil(np.log2(limits))
    return ((bits // 16 + 1) * 2**bits / limits).sum()


def normal_job(count):
    uniforms = np.random.default_rng(0).random(count)
    floor = "raw draws and `ndtri`", lambda: (TWISTER.random_raw(2 * count), ndtri(uniforms))
    peers = {"R": r_task()(f"rnorm({count})")}
    # Many quantiles are shared among threads, so one thread's time is no floor for them.
    floor = floor if count < 1000 else None
    return Job(f"`rnorm`, {count:,} draws", partial(pyda.rnorm, count), peers, floor)


def seed_job():
    state = TWISTER.state
    key = state["state"]["key"]

    def assign():
        TWISTER.state = state | {"state": {"key": key.tolist(), "pos": 624}}

    peers = {"R": r_task()("set.seed(1)")}
    return Job("`set_seed`", lambda: pyda.set_seed(1), peers, ("setting NumPy's state", assign))


def sample_job(items, size, replace=False, weighted=False):
    prob = np.random.default_rng(0).random(items) if weighted else None
    name = f"`sample`, {size:,} of {items:,}" + " with replacement" * replace
    in_r = r_task(prob=prob)(f"sample({items}, {size}, {str(replace).upper()}, prob)")
    ours = partial(pyda.sample, items, size, replace, prob)
    words = size if weighted else 0
    # With weights, R draws integers only for its alias method.
    if not weighted or (replace and items > 200):
        words += words_for_integers(items - np.arange(size) * (not replace))
    return Job(name + ", weighted" * weighted, ours, {"R": in_r}, raw_draws(words))


def jobs():
    sigma = np.eye(10) + 0.5
    y = pd.Categorical(np.random.default_rng(0).choice(list("abc"), MILLION))
    in_r = r_task(sigma=sigma, y=y)
    yield seed_job()
    for count in (100, MILLION):
        peers = {"R": in_r(f"runif({count})")}
        yield Job(f"`runif`, {count:,} draws", partial(pyda.runif, count), peers, raw_draws(count))
        yield normal_job(count)
    yield sample_job(150, 75)
    yield sample_job(100_000, 100_000)
    yield sample_job(MILLION, MILLION)
    yield sample_job(10**9, 100_000)
    yield sample_job(MILLION, MILLION, replace=True)
    yield sample_job(3, MILLION, replace=True, weighted=True)
    yield sample_job(1000, MILLION, replace=True, weighted=True)
    yield sample_job(50_000, 25_000, weighted=True)
    yield Job(
        "`mvrnorm`, 100,000 x 10",
        lambda: pyda.mvrnorm(100_000, np.zeros(10), sigma),
        {"MASS": in_r("mvrnorm(1e5, numeric(10), sigma)")},
    )
    yield Job(
        "`create_data_partition`, 1,000,000 rows, 3 classes",
        lambda: pyda.create_data_partition(y, p=0.7),
        {"caret": in_r("caret::createDataPartition(y, p = 0.7, list = FALSE)")},
    )
