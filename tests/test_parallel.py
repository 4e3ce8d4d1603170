"""Threads, forks and interrupts leave results right and BLAS as it was."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import pyda
from pyda.parallel import each_block, over_blocks

LARGE = 10**9


def blas_threads():
    return [
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    ]


def test_blocks_cover_every_row_once_and_in_order():
    shares = over_blocks(list, 1001, 64, LARGE)
    rows = [row for share in shares for block in share for row in range(block.start, block.stop)]
    assert rows == list(range(1001))


@pytest.mark.parametrize("numbers", [1, LARGE])
def test_numpys_settings_are_restored(numbers):
    before = np.getbufsize(), np.geterr()
    inside = over_blocks(lambda _: (np.getbufsize(), np.geterr()), 10_000, 64, numbers)
    assert inside[0][0] != before[0] and inside[0][1] != before[1]
    assert (np.getbufsize(), np.geterr()) == before


def test_the_users_thread_limit_is_ours():
    with threadpool_limits(1):
        assert over_blocks(lambda _: threading.get_ident(), 100, 1, LARGE) == [
            threading.get_ident()
        ]


def test_concurrent_fits_agree_and_restore_blas():
    x, labels = np.random.default_rng(0).normal(size=(120_000, 6)), np.arange(120_000) % 3
    before = blas_threads()

    def posterior(_=None):
        return pyda.qda(x, labels).predict().posterior.to_numpy()

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(posterior, range(8)))
    assert blas_threads() == before
    # The number of threads decides the order of the sums, and so their last digits.
    np.testing.assert_allclose(results, [posterior()] * 8, rtol=1e-13)
    with threadpool_limits(1):
        assert set(blas_threads()) == {1}


def test_an_interrupt_stops_every_thread_and_restores_blas():
    before, done = blas_threads(), []

    def work(block):
        if block.start == 3:
            raise KeyboardInterrupt
        time.sleep(0.001)
        done.append(block)

    with pytest.raises(KeyboardInterrupt):
        each_block(work, 20_000, 1, LARGE)
    assert len(done) < 5000
    assert blas_threads() == before


def test_a_child_forked_after_or_during_a_fit_can_fit():
    script = """
import os, threading, numpy as np, pyda
from threadpoolctl import threadpool_info
from pyda.parallel import single_threaded_blas
x, labels = np.random.default_rng(0).normal(size=(120_000, 6)), np.arange(120_000) % 3
expected, before = pyda.lda(x, labels).svd, threadpool_info()

def fork():
    if not os.fork():
        os._exit(int(threadpool_info() != before or (pyda.lda(x, labels).svd != expected).any()))
    assert os.wait()[1] == 0

fork()
holding, forked = threading.Event(), threading.Event()

def hold():
    with single_threaded_blas():
        holding.set()
        forked.wait()

threading.Thread(target=hold, daemon=True).start()
holding.wait()
fork()
forked.set()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
