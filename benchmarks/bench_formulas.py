"""From a formula and a frame to a new float64 model matrix, without an intercept."""

import numpy as np
import patsy

from benchmarks.harness import Job, as_frame, gaussian_classes, r_task
from pyda.data import frames
from pyda.data.design import learn_formula
from pyda.data.formula.terms import expand_formula

# The right side in R's words, and in patsy's.
SIDES = {
    "numbers": ("x1 + x2 + x3 + x4", "x1 + x2 + x3 + x4"),
    "factors": ("x1 * g + factor(k)", "x1 * g + C(k)"),
    "transforms": ("exp(x1) + scale(x2) + I(x3^2)", "np.exp(x1) + scale(x2) + I(x3**2)"),
}


def model_matrix(formula, data):
    """Like the peers, it expands the formula anew and copies the columns. A fit need not."""
    expand_formula.cache_clear()
    frame = frames.as_frame(data)
    return np.array(learn_formula(formula, frame).matrix(frame), np.float64)


def job(name, data, in_r):
    ours, theirs = SIDES[name]
    columns = [data[f"x{j}"].to_numpy() for j in (1, 2, 3)]
    return Job(
        f"model matrix of {name}, {len(data):,} rows",
        lambda: model_matrix(f"~ {ours} - 1", data),
        {
            "R": in_r(f"model.matrix(~ {ours} - 1, d)"),
            "patsy": lambda: patsy.dmatrix(f"{theirs} - 1", data),
        },
        ("stacking three columns", lambda: np.array(columns)),
    )


def jobs():
    for rows in (150, 200_000):
        data = as_frame(*gaussian_classes(rows, 4, 3)).assign(k=np.arange(rows) % 5)
        in_r = r_task(d=data)
        for name in SIDES:
            yield job(name, data, in_r)
