"""Location and scatter of a multivariate t, by iterated reweighting."""

from collections.abc import Callable

import numpy as np

from pyda.core.distances import block_rows
from pyda.core.matrix import Codes, Floats, Matrix, dense
from pyda.parallel import each_block

# MASS stops here, short of convergence, and we give its numbers.
_SETTLED = 0.01
_MOST_STEPS = 1000


def student_weights(
    x: Matrix,
    codes: Codes,
    frequencies: Floats,
    nu: float,
    whiten: Callable[[Floats], tuple[Floats, Floats]],
) -> tuple[Floats, int]:
    """Each row's weight, times its frequency, under one shared scatter; and that scatter's rank.

    `whiten(weights)` gives the weighted class means and a whitener of the scatter about them.
    """
    weights, total = np.ones(len(x)), frequencies.sum()
    for _ in range(_MOST_STEPS):
        means, whitener = whiten(weights * frequencies)
        rank = whitener.shape[1]
        lengths = _squared_residuals(x, codes, means, whitener)
        previous, weights = weights, 1 / (1 + lengths * total / (nu + rank))
        if np.abs(weights - previous)[frequencies > 0].max() < _SETTLED:
            break
    return weights * frequencies, rank


def _squared_residuals(x: Matrix, codes: Codes, means: Floats, whitener: Floats) -> Floats:
    lengths = np.empty(len(x))

    def work(rows: slice) -> None:
        errors = (dense(x[rows]) - means.take(codes[rows], axis=0)) @ whitener
        np.einsum("bj,bj->b", errors, errors, out=lengths[rows])

    each_block(work, len(x), block_rows(sum(whitener.shape)), len(x) * x.shape[1])
    return lengths
