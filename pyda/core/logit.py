"""The binomial and multinomial log-likelihood, with its first two derivatives."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

import numpy as np

from pyda.core.matrix import Codes, Floats, Matrix, dense
from pyda.core.whitening import column_norms, reciprocal
from pyda.parallel import each_block, over_blocks

_BLOCK_NUMBERS = 2**17
_LEAST_BLOCK_ROWS = 512


def block_rows(columns: int) -> int:
    return max(_BLOCK_NUMBERS // max(columns, 1), _LEAST_BLOCK_ROWS)


@dataclass(frozen=True)
class Standardised:
    """Predictors with mean 0 and variance 1 (divisor N), one to a row, under a row of ones."""

    terms: Floats  # (1 + columns) x rows; a constant column is all zeros
    centre: Floats
    scale: Floats  # 1 for a constant column
    varies: np.ndarray

    def restore_units(self, coefficients: Floats) -> None:
        """Turn coefficients of `terms` (last axis) into those of the data's own columns."""
        slopes = coefficients[..., 1:]
        slopes /= self.scale
        coefficients[..., 0] -= slopes @ self.centre


def row_shares(rows: int, weights: Floats | None) -> tuple[Floats, float]:
    """Each row's share of the total weight, and that total."""
    weights = np.ones(rows) if weights is None else weights
    total = float(weights.sum())
    return weights / total, total


def standardise(x: Matrix, shares: Floats) -> Standardised:
    """Standardise the columns of `x`, whose rows have positive `shares` that sum to 1."""
    rows, columns = x.shape
    terms = np.empty((1 + columns, rows))
    terms[0] = 1
    z = terms[1:]
    # Measured from the first row, a constant column is exactly zero.
    origin = dense(x[:1])[0]

    def gather(blocks: Iterator[slice]) -> Floats:
        total = np.zeros(columns)
        for block in blocks:
            np.subtract(dense(x[block]).T, origin[:, None], out=z[:, block])
            total += z[:, block] @ shares[block]
        return total

    offset = sum(over_blocks(gather, rows, block_rows(columns), z.size), np.zeros(columns))
    scale = np.empty(columns)

    def rescale(some: slice) -> None:
        part = z[some]
        part -= offset[some, None]
        # Squares are taken in units of the largest value, so that none overflows or vanishes.
        peak = np.maximum(part.max(axis=1), -part.min(axis=1))
        unit = reciprocal(peak)
        part *= unit[:, None]
        spread = column_norms(np.square(part).dot(shares), origin[some] * unit, 1.0)
        part *= reciprocal(spread)[:, None]
        scale[some] = spread * peak

    each_block(rescale, columns, max(_BLOCK_NUMBERS // rows, 1), z.size)
    varies = scale > 0
    scale[~varies] = 1
    return Standardised(terms, origin + offset, scale, varies)


def null_model(codes: Codes, shares: Floats) -> tuple[Floats, float]:
    """With no slopes: each class's best intercept, measured from the first, and the loss."""
    class_shares = np.bincount(codes, shares)
    logs = np.log(class_shares)
    return logs - logs[0], float(-class_shares.dot(logs))


class Likelihood(NamedTuple):
    """Minus the mean log-likelihood of the labels, given one row of scores per equation.

    With `baseline` the first class scores zero and has no equation; otherwise each class has one.
    Products use `dot`, which costs less than `@` on small arrays.
    """

    shares: Floats  # 1 x rows
    observed: Floats  # equations x rows: a row's share, in the equation of its class
    baseline: bool

    @classmethod
    def of(cls, codes: Codes, classes: int, shares: Floats, baseline: bool) -> "Likelihood":
        observed = (codes == np.arange(int(baseline), classes)[:, None]) * shares
        return cls(shares[None], observed, baseline)

    @property
    def equations(self) -> int:
        return len(self.observed)

    def part(self, rows: slice) -> "Likelihood":
        """The same for some of the rows. Losses and derivatives add over parts."""
        return Likelihood(self.shares[:, rows], self.observed[:, rows], self.baseline)

    def _normalise(self, scores: Floats, baseline_odds: float | Floats) -> tuple[float, Floats]:
        """The mean log of the summed odds, which is not finite if they are out of range."""
        odds = np.exp(scores)
        total = (odds if len(odds) == 1 else np.add.reduce(odds)) + baseline_odds
        odds /= total
        # By way of the reciprocal, a total that has lost digits to underflow is out of range too.
        return -float(np.vdot(np.log(np.reciprocal(total)), self.shares)), odds

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        """The loss and each equation's probabilities. Overflow is expected: silence it."""
        level, probabilities = self._normalise(scores, float(self.baseline))
        if not isfinite(level):  # Rare, so the scores are shifted only then.
            top = scores.max(axis=0, initial=0 if self.baseline else -np.inf)
            level, probabilities = self._normalise(scores - top, self.baseline and np.exp(-top))
            level += float(np.vdot(top, self.shares))
        return level - float(np.vdot(self.observed, scores)), probabilities

    def residuals(self, probabilities: Floats) -> Floats:
        """The derivative of the loss by each score."""
        residuals = probabilities * self.shares
        residuals -= self.observed
        return residuals

    def hessian(self, terms: list[Floats], probabilities: Floats) -> Floats:
        """Second derivatives by the coefficients of each equation's `terms`."""
        own_roots = np.sqrt(probabilities * (1 - probabilities) * self.shares)
        if self.equations == 1:
            weighted = terms[0] * own_roots
            return weighted.dot(weighted.T)
        weighted = np.empty((sum(map(len, terms)), self.shares.size))
        roots, own_blocks, start = probabilities * np.sqrt(self.shares), [], 0
        for part, own_root, root in zip(terms, own_roots, roots, strict=True):
            span = slice(start, start := start + len(part))
            # An equation's own block is summed apart: p - p^2 would cancel where p is near 1.
            own = np.multiply(part, own_root, out=weighted[span])
            own_blocks.append((span, own.dot(own.T)))
            np.multiply(part, root, out=own)
        hessian = -weighted.dot(weighted.T)
        for span, block in own_blocks:
            hessian[span, span] = block
        return hessian

    def hessian_root(self, terms: list[Floats], probabilities: Floats) -> Floats:
        """R with R R' = `hessian`: the smaller of the two when coefficients outnumber rows."""
        if self.equations == 1:
            return terms[0] * np.sqrt(probabilities * (1 - probabilities) * self.shares)
        assert not self.baseline
        roots = np.sqrt(probabilities * self.shares)
        parts = [
            part[:, None, :] * (roots * (unit[:, None] - own))
            for part, unit, own in zip(terms, np.eye(self.equations), probabilities, strict=True)
        ]
        return np.concatenate(parts).reshape(-1, roots.size)
