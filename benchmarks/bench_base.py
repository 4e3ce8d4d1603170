"""Tables, scaling, distances, printing and the data sets."""

from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix
from sklearn.preprocessing import scale

import pyda
from benchmarks.harness import Job, as_frame, gaussian_classes, r_task


def bare_frame(table):
    """The floor of a function that returns `table`: its pandas constructor."""
    cells, rows, columns = table.to_numpy(), table.index, table.columns
    return "a bare DataFrame", lambda: pd.DataFrame(cells, rows.view(), columns.view(), copy=False)


def table_job(rows, kind):
    a = as_frame(*gaussian_classes(rows, 1, 4))["g"]
    a = a.astype("category") if kind == "categories" else a
    b = a.sample(frac=1, random_state=1).reset_index(drop=True)
    peers = {"R": r_task(a=a, b=b)("table(a, b)"), "pandas": lambda: pd.crosstab(a, b)}
    if kind == "categories":
        peers["scikit-learn"] = lambda: confusion_matrix(a.cat.codes, b.cat.codes)
    name = f"`table`, {rows:,} pairs of {kind}"
    floor = bare_frame(pyda.table(a, b))
    if kind == "text":
        floor = "two `pd.factorize`", lambda: (pd.factorize(a.array), pd.factorize(b.array))
    return Job(name, lambda: pyda.table(a, b), peers, floor)


def margin_jobs():
    t = pyda.table(*np.random.default_rng(0).choice(list("abcd"), (2, 150)))
    in_r = r_task("t <- as.table(t)", t=t.to_numpy())
    yield Job(
        "`prop_table`, 4 x 4",
        lambda: pyda.prop_table(t),
        {"R": in_r("prop.table(t)")},
        bare_frame(t),
    )
    yield Job("`addmargins`, 4 x 4", lambda: pyda.addmargins(t), {"R": in_r("addmargins(t)")})


def matrix_jobs(rows, columns):
    x, _ = gaussian_classes(rows, columns, 4)
    center, cov = x.mean(0), np.cov(x.T)
    in_r, shape = r_task(x=x, m=center, s=cov), f"{rows:,} x {columns}"
    yield Job(
        f"`scale`, {shape}",
        lambda: pyda.scale(x),
        {"R": in_r("scale(x)"), "scikit-learn": lambda: scale(x)},
    )
    yield Job(
        f"`mahalanobis`, {shape}",
        lambda: pyda.mahalanobis(x, center, cov),
        {
            "R": in_r("mahalanobis(x, m, s)"),
            "SciPy": lambda: cdist(x, center[None], "mahalanobis", VI=np.linalg.inv(cov)),
        },
        ("an inverse and a product", lambda: x @ np.linalg.inv(cov)) if rows < 1000 else None,
    )


def printing_job(rows):
    x, _ = gaussian_classes(rows, 10, 4)
    z = pyda.scale(x)
    in_r = r_task("z <- scale(x)", x=x)
    return Job(
        f"printing a scaled matrix, {rows:,} x 10",
        lambda: str(z),
        {"R": in_r("sink(nullfile()); print(z); sink()")},
    )


def jobs():
    for rows in (150, 1_000_000):
        yield table_job(rows, "categories")
        yield table_job(rows, "text")
    yield from margin_jobs()
    for shape in ((150, 10), (1_000_000, 10), (20_000, 200)):
        yield from matrix_jobs(*shape)
    yield from map(printing_job, (150, 9_000))
    path = Path(pyda.datasets.__file__).with_name("iris.csv")
    yield Job(
        "`datasets.load`, iris",
        lambda: pyda.datasets.load("iris"),
        {"scikit-learn": lambda: load_iris(as_frame=True)},
        ("Arrow's parse", lambda: csv.read_csv(path, csv.ReadOptions(use_threads=False))),
    )
