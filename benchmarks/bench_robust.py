"""Robust covariances and fits against MASS and rrcov."""

from collections.abc import Iterator
from functools import partial

import pyda
from benchmarks.harness import Job, gaussian_classes, r_task

RRCOV = {
    "lda": "rrcov::Linda(x, g, nsamp = {nsamp})",
    "qda": "rrcov::QdaCov(x, g, method = rrcov::CovControlMcd(nsamp = {nsamp}))",
}


def method_jobs(method: str, rows: int, columns: int) -> Iterator[Job]:
    x, labels = gaussian_classes(rows, columns, 3)
    in_r = r_task("g <- factor(g)", x=x, g=labels)
    job = f'with `method="{method}"`, {rows:,} x {columns}'
    peers = {"MASS": in_r(f'MASS::cov.rob(x, method = "{method}")')}
    yield Job(f"`cov_rob` {job}", partial(pyda.cov_rob, x, method=method), peers)
    for model, rrcov in RRCOV.items():
        if method == "mve":
            peers = {"MASS": in_r(f'MASS::{model}(x, g, method = "mve")')}
        else:
            peers = {
                "rrcov": in_r(rrcov.format(nsamp=500)),
                "rrcov, deterministic": in_r(rrcov.format(nsamp='"deterministic"')),
            }
        fit = partial(getattr(pyda, model), x, labels, method=method)
        yield Job(f"`{model}` {job}, 3 classes", fit, peers)


def jobs() -> Iterator[Job]:
    yield from method_jobs("mve", 150, 4)
    yield from method_jobs("mve", 3_000, 15)
    yield from method_jobs("mcd", 150, 4)
    # MASS's MCD takes half a minute at 5,000 x 20.
    yield from method_jobs("mcd", 1_000, 10)
