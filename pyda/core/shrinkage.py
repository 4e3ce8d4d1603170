"""Regularised class covariances: blends of a class's own, the pooled one and a diagonal target."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyda.core.distances import block_rows
from pyda.core.matrix import Codes, Floats, Matrix, dense
from pyda.core.stats import GroupStats
from pyda.core.whitening import column_norms, reciprocal
from pyda.parallel import over_blocks

# A column with no spread within classes is shrunk towards this share of its variance between them.
_SEPARATOR_SHARE = 0.01


@dataclass(frozen=True)
class Blend:
    """`own` is alpha or 1 - lambda, and `kept` is delta or 1 - gamma: at 0 each is simplest.

    With T a matrix's `diagonal`, or else its mean variance times I, the covariance is
    own S_k + (1 - own)(kept S + (1 - kept) T(S)), or in `klar`'s family
    kept A + (1 - kept) T(A), where A = own S_k + (1 - own) S.
    """

    own: float
    kept: float
    klar: bool = False
    diagonal: bool = False

    @property
    def shares(self) -> tuple[float, float, float]:
        """The weights of S_k, S and the target."""
        own, kept = self.own, self.kept
        if self.klar:
            return own * kept, (1 - own) * kept, 1 - kept
        return own, (1 - own) * kept, (1 - own) * (1 - kept)


@dataclass(frozen=True, eq=False)
class Spread:
    """Class `counts` (K), `means` (K, p) and sums of `squares` (K or 1, p) about them."""

    counts: Floats
    means: Floats
    squares: Floats

    @property
    def pooled_divisor(self) -> float:
        freedom = float(self.counts.sum()) - len(self.counts)
        return freedom if freedom > 0 else np.inf

    def scatter_weights(self, own: float, pooled: float) -> tuple[Floats, Floats]:
        """What own S_k + pooled S takes of each class's scatter (K) and of their sum (K).

        A class of one row has no covariance, and borrows the pooled one.
        """
        freedom = self.counts - 1
        borrowed = own * (freedom <= 0)
        return own * reciprocal(freedom), (pooled + borrowed) / self.pooled_divisor

    def _mixed(self, scatter: Floats, own: float, pooled: float) -> Floats:
        """own S_k + pooled S, from matrices or their diagonals. Without `own` there is just one."""
        within = scatter.sum(axis=0, keepdims=True)
        if not own:
            return within * (pooled / self.pooled_divisor)
        shape = (-1,) + (1,) * (scatter.ndim - 1)
        of_own, of_all = self.scatter_weights(own, pooled)
        return scatter * of_own.reshape(shape) + within * of_all.reshape(shape)

    @cached_property
    def _squares(self) -> Floats:
        if len(self.squares) == len(self.counts):
            return column_norms(self.squares, self.means, self.counts[:, None]) ** 2
        return column_norms(self.squares, np.abs(self.means).max(axis=0), self.counts.sum()) ** 2

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of S."""
        return self._mixed(self._squares, 0, 1)[0]

    @cached_property
    def between(self) -> Floats:
        """The variance of the class means in each column."""
        shares, gaps = self.counts / self.counts.sum(), self.means - self.means[0]
        return column_norms(shares @ (gaps - shares @ gaps) ** 2, self.means[0], 1) ** 2

    @cached_property
    def _stand_ins(self) -> Floats:
        """Variances for flat columns. Any will do where the classes do not differ either."""
        anything = np.maximum(self.means[0] ** 2, 1)
        return np.where(self.between > 0, _SEPARATOR_SHARE * self.between, anything)

    def ridge(self, blend: Blend) -> tuple[Floats, Floats]:
        """The target's part of the covariances, as `levels` (K or 1) x `profiles` (K or 1, p)."""
        own, share = blend.own * blend.klar, blend.shares[2]
        variances = self._mixed(self._squares, own, 1 - own) if own else self.variances[None]
        if blend.diagonal:
            if not self.variances.all():
                variances = np.where(self.variances > 0, variances, self._stand_ins)
            return np.array([share]), variances
        levels = variances.mean(axis=1)
        if not self.variances.any():
            levels[:] = _SEPARATOR_SHARE * self.between.mean() or 1
        return share * levels, np.ones((1, len(self.variances)))


@dataclass(frozen=True, eq=False)
class Scatter(Spread):
    """With the `scatter` matrices (K or 1, p, p)."""

    scatter: Floats

    @classmethod
    def of(cls, stats: GroupStats) -> "Scatter":
        squares = stats.scatter.diagonal(axis1=1, axis2=2)
        return cls(stats.counts, stats.means, squares, stats.scatter)

    def covariances(self, blend: Blend) -> Floats:
        """(K, p, p), or (1, p, p) if the classes share one."""
        levels, profiles = self.ridge(blend)
        ridges = (levels[:, None] * profiles)[:, :, None] * np.eye(profiles.shape[1])
        return self._mixed(self.scatter, *blend.shares[:2]) + ridges

    def squared_norm(self, scales: Floats) -> float:
        """The sum of the squared entries of the pooled scatter, with columns times `scales`."""
        return float(((self.scatter.sum(axis=0) * scales * scales[:, None]) ** 2).sum())


@dataclass(frozen=True, eq=False)
class Residuals(Spread):
    """For wide data: `rows` R (n, p), of class `codes` (n), with R'R the scatter."""

    rows: Floats
    codes: Codes

    @classmethod
    def of(cls, counts: Floats, means: Floats, rows: Floats, codes: Codes) -> "Residuals":
        """From rows that are sorted by class."""
        parts = np.split(rows, np.bincount(codes).cumsum()[:-1])
        squares = np.array([np.einsum("ij,ij->j", part, part) for part in parts])
        return cls(counts, means, squares, rows, codes)

    def row_weights(self, blend: Blend) -> Floats:
        """w (K or 1, n), such that a covariance is its ridge plus R' diag(w) R."""
        of_own, of_all = self.scatter_weights(*blend.shares[:2])
        is_own = self.codes == np.arange(len(self.counts))[:, None]
        weights = of_own[:, None] * is_own + of_all[:, None]
        return weights if blend.own else weights[:1]

    def squared_norm(self, scales: Floats) -> float:
        rows = self.rows * scales
        return float(((rows @ rows.T) ** 2).sum())


def fourth_moment(
    x: Matrix, codes: Codes, weights: Floats | None, means: Floats, scales: Floats
) -> float:
    """The sum of |r|^4 over the rows' residuals r, with columns times `scales`. Parts add."""

    def work(blocks: Iterator[slice]) -> float:
        total = 0.0
        for rows in blocks:
            errors = dense(x[rows]) - means[codes[rows]]
            errors *= scales
            powers = np.einsum("ij,ij->i", errors, errors) ** 2
            total += powers.sum() if weights is None else powers @ weights[rows]
        return total

    return sum(over_blocks(work, len(x), block_rows(x.shape[1]), len(x) * x.shape[1]))


def unit_scales(spread: Spread, diagonal: bool) -> Floats:
    """Column factors (p) that turn the target into the identity, with 0 for a flat column."""
    variances = spread.variances
    return reciprocal(np.sqrt(variances if diagonal else np.full_like(variances, variances.mean())))


def ledoit_wolf(spread: Scatter | Residuals, scales: Floats, fourth: float) -> float:
    """The share of S to keep, by Ledoit and Wolf (2004), given `fourth_moment` at `scales`."""
    total, used = spread.counts.sum(), np.count_nonzero(scales)
    size = spread.squared_norm(scales) / total**2
    trace = spread.squares.sum(axis=0) @ scales**2 / total
    distance, noise = size - trace**2 / max(used, 1), (fourth / total - size) / total
    return float(np.clip(1 - noise / distance, 0, 1)) if distance > 1e-12 * size else 0.0
