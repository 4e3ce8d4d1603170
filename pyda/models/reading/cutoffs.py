"""Where on a line each of several parabolas is the highest."""

import numpy as np

from pyda.core.matrix import Floats
from pyda.limits import require_memory

# Variances that agree this closely are equal, and their parabolas cross only once.
_SAME = 1e-12


def winning_intervals(means: Floats, a: Floats, b: Floats, c: Floats) -> tuple[Floats, np.ndarray]:
    """The points where the largest of a z^2 + b z + c changes, and the winners around them.

    Row i of `b` and `c` (K, K) measures z from `means[i]`: a far origin would cost digits.
    """
    alive = np.flatnonzero(c.diagonal() > -np.inf)
    means, a, b, c = means[alive], a[alive], b[alive][:, alive], c[alive][:, alive]
    require_memory(24 * len(a) ** 3, f"the cut-offs of {len(a):,} classes", "Use predict().")
    a = a[np.isclose(a[:, None], a, rtol=_SAME, atol=0).argmax(axis=0)]
    i, j = np.triu_indices(len(a), 1)
    da, db, dc = a[i] - a[j], b[i, i] - b[i, j], c[i, i] - c[i, j]
    with np.errstate(all="ignore"):
        # This form of the roots loses no digits, and serves straight lines too.
        q = -(db + np.copysign(np.sqrt(db**2 - 4 * da * dc), db)) / 2
        roots = means[i] + [q / da, dc / q]
    cuts = np.unique(roots[np.isfinite(roots)])
    if not len(cuts):
        return cuts, alive[[c[0].argmax()]]
    middles = ((cuts[:-1] + cuts[1:]) / 2)[:, None]
    nearest = np.abs(middles - means).argmin(axis=1)
    z = middles - means[nearest, None]
    between = ((a - a.max()) * z**2 + b[nearest] * z + c[nearest]).argmax(axis=1)
    # Beyond the last crossing the leading terms decide; the first class wins a tie.
    left, right = np.lexsort((-c[0], b[0], -a))[0], np.lexsort((-c[0], -b[0], -a))[0]
    winners = np.concatenate([[left], between, [right]])
    changes = winners[1:] != winners[:-1]
    return cuts[changes], alive[winners[np.append(True, changes)]]
