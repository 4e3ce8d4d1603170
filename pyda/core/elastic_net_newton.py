"""Proximal Newton along a path of penalties.

A pass over the rows is the cost that counts, so each lambda starts from an extrapolation of the
ones before it, only the coefficients that may be non-zero are worked on, and a Hessian is kept
for as long as it still shrinks the steps quickly.
"""

from functools import reduce
from math import comb, sqrt
from typing import NamedTuple

import numpy as np

from pyda.core.elastic_net_quadratic import Quadratic
from pyda.core.logit import Likelihood, block_rows
from pyda.core.matrix import Floats
from pyda.core.whitening import reciprocal

# The error to be left in the standardised coefficients, as a Euclidean length.
_TOLERANCE = 1e-6
_MOST_STEPS = 200
_LOSS_ROUNDING = 1e-13
_HISTORY = 5
# A step longer than this share of the one before calls for a new Hessian.
_SLOW = 0.15
# With few columns the working set takes in early those that are near, to be rebuilt less often.
_AHEAD = 0.7
# The Hessian of more coefficients than this is held as a root, if that is much smaller.
_ALWAYS_WHOLE = 128
# Row n continues a polynomial through n evenly spaced values, the newest first.
_EXTRAPOLATION = [
    np.array([(-1.0) ** back * comb(n, back + 1) for back in range(n)]) for n in range(_HISTORY + 1)
]


class _Point(NamedTuple):
    """The loss and its derivatives at some coefficients of the working set."""

    coefficients: Floats
    loss: float
    gradient: Floats
    probabilities: Floats
    residuals: Floats


class PathSolver:
    """Minimises loss + lambda (lasso |b| + ridge b^2 / 2) for one falling lambda after another.

    `terms` is (1 + columns) x rows, with ones first; `lasso` and `ridge` have an entry for each
    term. Coefficients are flat: the terms of one equation after those of another.
    """

    def __init__(
        self,
        terms: Floats,
        likelihood: Likelihood,
        intercepts: Floats,
        lasso: Floats,
        ridge: Floats,
    ) -> None:
        self._terms, self._likelihood = terms, likelihood
        equations = likelihood.equations
        self._lasso, self._ridge = np.tile(lasso, equations), np.tile(ridge, equations)
        self._per_lasso, self._has_ridge = reciprocal(self._lasso), bool(ridge.any())
        self._free = self._lasso == 0
        # A shift of every class's intercept changes nothing, so one of them stays at zero.
        self._free[0] = likelihood.baseline
        self.coefficients = np.zeros(len(self._lasso))
        self.coefficients[:: len(terms)] = intercepts
        self.passes = 0
        self._choose(self._free)
        self._point = self._evaluate(self.coefficients[self._members])
        self.loss = self._point.loss
        self._history = [self._survey()]
        self._lambda = self._ratio = np.inf

    def _choose(self, wanted: np.ndarray) -> None:
        """Make the `wanted` coefficients the working set, with those that no lasso holds back."""
        self._wanted = wanted = wanted | self._free
        self._members = members = wanted.nonzero()[0]
        self._member_lasso, self._member_ridge = self._lasso[members], self._ridge[members]
        table = wanted.reshape(self._likelihood.equations, -1)
        used = table.any(axis=0).nonzero()[0]
        if len(used) > 0.7 * len(self._terms):
            self._used_terms = self._terms
        else:
            self._used_terms, table = self._terms.take(used, axis=0), table.take(used, axis=1)
        self._places = table.ravel().nonzero()[0]
        self._chosen = [row.nonzero()[0] for row in table]
        self._spread = np.zeros(table.shape)
        self._stale = True

    def _evaluate(self, coefficients: Floats) -> _Point:
        self.passes += 1
        self._spread.put(self._places, coefficients)
        loss, probabilities = self._likelihood.evaluate(self._spread.dot(self._used_terms))
        residuals = self._likelihood.residuals(probabilities)
        self._used_gradient = residuals.dot(self._used_terms.T)
        gradient = self._used_gradient.take(self._places)
        return _Point(coefficients, loss, gradient, probabilities, residuals)

    def _survey(self) -> Floats:
        """All the coefficients above their gradient, at the point evaluated last.

        Also notes the lambda below which each coefficient would leave zero, and the largest of
        those outside the working set.
        """
        state = np.zeros((2, len(self._lasso)))
        state[0, self._members] = self._point.coefficients
        if self._used_terms is self._terms:
            state[1] = self._used_gradient.ravel()
        else:
            state[1] = self._point.residuals.dot(self._terms.T).ravel()
        self.gradient = state[1]
        self._entries = np.abs(self.gradient) * self._per_lasso
        outside = self._entries.copy()
        outside[self._members] = 0
        self._next_entry = outside.max()
        return state

    def _terms_by_equation(self, rows: slice) -> list[Floats]:
        block = self._used_terms[:, rows]
        return [block if len(picks) == len(block) else block[picks] for picks in self._chosen]

    def _hessian(self, probabilities: Floats) -> Floats:
        size = block_rows(len(self._members))
        blocks = (slice(start, start + size) for start in range(0, probabilities.shape[1], size))
        parts = (
            self._likelihood.part(rows).hessian(
                self._terms_by_equation(rows), probabilities[:, rows]
            )
            for rows in blocks
        )
        return reduce(np.add, parts)

    def _refresh(self, probabilities: Floats) -> None:
        if is_root := len(self._members) > max(2 * probabilities.size, _ALWAYS_WHOLE):
            terms = self._terms_by_equation(slice(None))
            matrix = self._likelihood.hessian_root(terms, probabilities)
        else:
            matrix = self._hessian(probabilities)
        self._quadratic = Quadratic(matrix, is_root, self._members % len(self._terms) == 0)
        self._stale = False
        self._penalise()

    def _penalise(self) -> None:
        ridge = self._lambda * self._member_ridge if self._has_ridge else None
        self._quadratic.penalise(self._lambda * self._member_lasso, ridge)

    def _objective(self, coefficients: Floats, loss: float) -> float:
        penalty = self._member_lasso.dot(np.abs(coefficients))
        if self._has_ridge:
            penalty += self._member_ridge.dot(coefficients * coefficients) / 2
        return loss + self._lambda * penalty

    def _forecast(self, start: Floats) -> Floats:
        """A first guess that costs no pass: the gradient is extrapolated with the coefficients."""
        past = [state.take(self._members, axis=1).ravel() for state in self._history]
        ahead = _EXTRAPOLATION[len(past)].dot(past)
        coefficients, gradient = ahead[: len(start)], ahead[len(start) :]
        return self._quadratic.minimise(
            start, gradient + self._quadratic.times(start - coefficients)
        )

    def _is_drift(self, step: Floats, loss: float) -> bool:
        """Whether `step` is rounding noise, along a direction in which the loss is flat."""
        return bool(step @ step < 1e-6 and step @ self._quadratic.times(step) < 1e-17 * loss)

    def _descend(self, start: Floats, target: Floats) -> bool:
        """Newton steps on the working set, the first of them to `target`."""
        best = self._objective(start, self.loss)
        last_length = 0.0
        for _ in range(_MOST_STEPS):
            point = self._evaluate(target)
            objective = self._objective(target, point.loss)
            rise = objective - best
            if not (rise <= 0 or rise <= _LOSS_ROUNDING * (1 + np.abs(target).sum())):
                # A poor forecast is dropped; a poor Newton step is halved.
                target, best = ((start + target) / 2, best) if last_length else (start, np.inf)
                self._stale = True
                continue
            if self._stale:
                self._refresh(point.probabilities)
            self._point, start, best = point, target, objective
            target = self._quadratic.minimise(start, point.gradient)
            step = target - start
            length = sqrt(step.dot(step))
            rate = length / last_length if last_length else 0.0
            self._stale = rate > _SLOW
            error = length * (min(max(rate, 0.1), 1) if rate else 0.3)
            if error < _TOLERANCE or (rate > 0.5 and self._is_drift(step, point.loss)):
                self.coefficients = np.zeros(len(self.coefficients))
                self.coefficients[self._members] = target
                self.loss = point.loss + float(point.gradient.dot(step))
                return True
            last_length = length
        return False

    def solve(self, lambda_: float) -> bool:
        """Move to the minimum at `lambda_`, and say whether it was reached."""
        ratio = lambda_ / self._lambda if self._lambda else 0.0
        if abs(ratio - self._ratio) > 1e-6:
            del self._history[1:]
        self._lambda, self._ratio = lambda_, ratio
        # The strong rule: a slope seldom changes faster than lambda does.
        bar = lambda_ * (2 - 1 / max(ratio, 0.6)) if ratio else lambda_
        if self._next_entry > bar:
            is_tall = self._terms.shape[1] > len(self._terms)
            near = self._entries > (bar * _AHEAD if is_tall else bar)
            self._choose(near | (self.coefficients != 0))
        try:
            if self._stale:
                self._refresh(self._point.probabilities)
            else:
                self._penalise()
            start = self.coefficients[self._members]
            target = self._forecast(start)
            while self._descend(start, target):
                state = self._survey()
                if self._next_entry <= lambda_:
                    self._history = [state, *self._history[: _HISTORY - 1]]
                    return True
                self._choose(self._wanted | (self._entries > lambda_))
                start = target = self.coefficients[self._members]
        except np.linalg.LinAlgError:
            pass
        return False
