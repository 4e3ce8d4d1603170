"""Stepwise selection by Wilks' lambda, from the group statistics alone."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyda.core.matrix import Floats
from pyda.core.rao import rao_f
from pyda.core.sweep import Scatter, Sweep, Total
from pyda.core.whitening import invert_upper
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, checks_keywords, counted, listing, match_arg, warn
from pyda.evaluation.selection import (
    Selection,
    Selector,
    Terms,
    checked_direction,
    checked_maxvar,
    class_scatters,
)
from pyda.models.call import Call
from pyda.models.priors import named_prior
from pyda.progress import progress
from pyda.rbase.display import Section


class Move(NamedTuple):
    """A term and the test of what it adds to the others, in `columns` new directions."""

    term: int
    f: float
    p: float
    columns: int


class _Model:
    """Some terms, with their columns partialled out of the scatter within groups and in total."""

    def __init__(self, terms: Terms, scatter: Scatter, spread: Floats) -> None:
        self.terms, self.hypothesis = terms, len(spread) - 1
        self.scatter, self.spread = scatter, spread
        self.sizes = np.array([len(columns) for columns in terms.columns])
        self.firsts = np.array([columns[0] for columns in terms.columns])
        self.reset([])

    def reset(self, chosen: list[int]) -> None:
        self.chosen, self.within = chosen, Sweep(self.scatter, self.terms.columns_of(chosen))
        self.total = Total.of(self.within, self.spread)

    def add(self, term: int) -> None:
        self.chosen = [*self.chosen, term]
        self.within.add(self.terms.columns[term])
        self.total = Total.of(self.within, self.spread)

    @property
    def log_lambda(self) -> float:
        return self.within.log_determinant - self.total.log_determinant

    @property
    def freedom(self) -> float:
        return self.within.scatter.freedom - len(self.within.kept)

    def entry(self, candidates: list[int]) -> Move | None:
        """The candidate that would add most."""
        if not candidates:
            return None
        terms = np.array(candidates)
        first = self.firsts[terms]
        columns = self.within.is_new[first].astype(int)
        with np.errstate(all="ignore"):
            logs = np.log(np.where(columns, self.within.left[first] / self.total.left[first], 1))
        for at in np.flatnonzero(self.sizes[terms] > 1):
            new, factor = self.within.remainder(self.terms.columns[candidates[at]])
            ratios = factor.diagonal() / self.total.pivots(new, factor)
            logs[at], columns[at] = 2 * np.log(ratios).sum(), len(new)
        # Among terms of one size the least lambda wins, so only those need a test.
        best = [np.where(columns == size, logs, np.inf).argmin() for size in np.unique(columns)]
        terms, logs, columns = terms[best], logs[best], columns[best]
        f, p = rao_f(logs, columns, self.hypothesis, self.freedom)
        # Where p-values underflow, the test statistics still differ.
        at = np.lexsort((-f * columns, p, columns == 0))[0]
        return Move(int(terms[at]), float(f[at]), float(p[at]), int(columns[at]))

    def removal(self, candidates: list[int]) -> Move | None:
        """The candidate that adds least to the others."""
        if not candidates:
            return None
        logs, columns = self._partial_lambdas(candidates)
        f, p = rao_f(logs, columns, self.hypothesis, self.freedom + columns)
        at = np.lexsort((-np.array(candidates), f * columns, -p))[0]
        return Move(candidates[at], float(f[at]), float(p[at]), int(columns[at]))

    def _partial_lambdas(self, candidates: list[int]) -> tuple[Floats, np.ndarray]:
        places = {column: at for at, column in enumerate(self.within.kept)}
        whiteners = self.within.whitener(), invert_upper(self.total.factor)
        singles = np.log((whiteners[1] ** 2).sum(axis=1) / (whiteners[0] ** 2).sum(axis=1))
        logs, columns = np.zeros(len(candidates)), np.zeros(len(candidates), int)
        for at, term in enumerate(candidates):
            own = [places[column] for column in self.terms.columns[term] if column in places]
            if own and self.within.aliased:
                # A column that was passed over may take this term's place.
                within = Sweep(
                    self.scatter, self.terms.columns_of([t for t in self.chosen if t != term])
                )
                total = Total.of(within, self.spread)
                logs[at] = self.log_lambda - within.log_determinant + total.log_determinant
                columns[at] = len(places) - len(within.kept)
            elif len(own) == 1:
                logs[at], columns[at] = singles[own[0]], 1
            elif own:
                inner, outer = (np.linalg.slogdet(w[own] @ w[own].T)[1] for w in whiteners)
                logs[at], columns[at] = outer - inner, len(own)
        return logs, columns


@dataclass(frozen=True)
class _Bar:
    """What a term must reach: an F if one is given, and otherwise a p-value."""

    niveau: float
    f: float | None

    def is_met(self, move: Move) -> bool:
        return move.columns > 0 and (move.p < self.niveau if self.f is None else move.f >= self.f)


@dataclass(frozen=True, eq=False)
class _Search:
    direction: str
    enter: _Bar
    stay: _Bar
    force: list[str]
    maxvar: float

    def __call__(self, source: Source) -> tuple[list[int], list[Any]]:
        terms = Terms(source.design)
        model, forced = _start(source, terms), terms.find(self.force, "force")
        records: list[Any] = []

        def record(step: str, move: Move) -> None:
            sizes = len(model.within.kept), model.hypothesis, model.within.scatter.freedom
            records.append((step, terms.names[move.term], model.log_lambda, sizes, move.f, move.p))

        if self.direction == "backward":
            _require_room(source, model)
            model.reset(list(range(len(terms.names))))
        for term in forced * (self.direction != "backward"):
            move = model.entry([term])
            model.add(term)
            record("forced", move)  # type: ignore[arg-type]
        visited = {frozenset(model.chosen)}
        for _ in progress(itertools.count(), "Selecting"):
            removable = terms.may_leave(model.chosen, forced) if self.direction != "forward" else []
            move = model.removal(removable)
            if move and (len(model.chosen) > self.maxvar or not self.stay.is_met(move)):
                model.reset([term for term in model.chosen if term != move.term])
                record("out", move)
                continue
            has_room = self.direction != "backward" and len(model.chosen) < self.maxvar
            move = model.entry(terms.may_enter(model.chosen)) if has_room else None
            if not move or not move.columns or frozenset([*model.chosen, move.term]) in visited:
                break
            if not self.enter.is_met(move):
                if model.chosen:
                    break
                if not source.is_part:
                    warn(
                        f"no variable is significant. The best, '{terms.names[move.term]}' "
                        f"(p = {move.p:.3g}), is taken all the same, since a fit needs one."
                    )
            model.add(move.term)
            visited.add(frozenset(model.chosen))
            record("in", move)
        return model.chosen, records


def _start(source: Source, terms: Terms) -> _Model:
    counts, means, (within,) = class_scatters(source, per_class=False)
    is_flat = within.diagonal == 0
    if is_flat.all() or within.freedom < 1:
        raise PydaError("no variable varies within the groups. Some group needs different rows.")
    separating = np.flatnonzero(is_flat & ~np.isclose(means, means[0], 1e-9, 0).all(axis=0))
    if len(separating) and not source.is_part:
        warn(
            f"{listing(source.design.columns[column] for column in separating)} cannot be chosen: "
            "constant within groups, but different between them. rda() can use such a column."
        )
    spread = (means - counts @ means / counts.sum()) * np.sqrt(counts)[:, None]
    return _Model(terms, within, spread)


def _require_room(source: Source, model: _Model) -> None:
    if (columns := len(source.design.columns)) > model.freedom:
        raise PydaError(
            f"backward selection starts from all {columns:,} columns, and the rows span only "
            f'{counted(model.freedom, "direction")} within groups. Use direction="both".'
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WilksSelection(Selection):
    """`steps` has klaR's columns, after a `step` column unless every step is an entry."""

    def _steps(self) -> pd.DataFrame:
        step, names, logs, sizes, f, p = list(zip(*self.records, strict=True)) or [()] * 6
        overall = rao_f(np.array(logs), *np.reshape(sizes, (-1, 3)).T)
        columns = {
            "vars": names,
            "Wilks.lambda": np.exp(logs),
            "F.statistics.overall": overall[0],
            "p.value.overall": overall[1],
            "F.statistics.diff": f,
            "p.value.diff": p,
        }
        kinds = {} if set(step) == {"in"} else {"step": step}
        return pd.DataFrame(kinds | columns, pd.RangeIndex(1, len(step) + 1))

    @property
    def results(self) -> pd.DataFrame:
        """klaR's name for `steps`."""
        return self.steps

    def _sections(self) -> Iterator[Section]:
        yield Section("Formula containing included variables: \n", self.formula)
        title = "\nValues calculated in each step of the selection procedure: \n"
        yield Section(title, self.steps if self.records else "No variable was removed.")


def _checked(name: str, value: Any, most: float) -> Any:
    if not (isinstance(value, Real) and 0 <= float(value) <= most):
        wanted = "a probability, from 0 to 1" if most == 1 else "a number from 0 up"
        raise PydaError(f"'{name}' must be {wanted}, not {value!r:.60}.")
    return value


def _bars(niveau: Any, niveau_remove: Any, f_enter: Any, f_remove: Any, way: str) -> list[_Bar]:
    niveau = _checked("niveau", niveau, 1)
    f_enter, f_remove = (
        None if value is None else _checked(name, value, np.inf)
        for name, value in (("f_enter", f_enter), ("f_remove", f_remove))
    )
    enter = stay = _Bar(niveau, f_enter)
    if niveau_remove is not None or f_remove is not None:
        if way == "forward":
            raise PydaError('forward selection removes nothing. Pass direction="both".')
        level = niveau if niveau_remove is None else _checked("niveau_remove", niveau_remove, 1)
        stay = _Bar(level, f_remove)
    by_f = enter.f is not None and stay.f is not None and stay.f > enter.f
    if way == "both" and (by_f or (enter.f is None and stay.niveau < enter.niveau)):
        raise PydaError(
            "a variable would be removed as soon as it entered. 'f_remove' must not exceed "
            "'f_enter', nor 'niveau' exceed 'niveau_remove'."
        )
    return [enter, stay]


@checks_keywords
def greedy_wilks(
    x: Any = None,
    grouping: Any = None,
    niveau: float = 0.2,
    *,
    direction: str = "forward",
    niveau_remove: float | None = None,
    f_enter: float | None = None,
    f_remove: float | None = None,
    force: Any = None,
    maxvar: int | None = None,
    method: str = "lda",
    prior: Any = None,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> WilksSelection:
    """Choose variables by Wilks' lambda, as klaR's `greedy.wilks`. The data is given as to `lda`.

    Parameters
    ----------
    niveau, niveau_remove
        A variable enters if its partial F has a p-value below `niveau`, and leaves when that
        reaches `niveau_remove` (by default `niveau`).
    direction
        "forward", "backward", or "both" (also "stepwise").
    f_enter, f_remove
        Limits on the partial F itself, in place of the p-values. SPSS has 3.84 and 2.71.
    force
        Variables that are in from the start and never leave.
    maxvar
        The most variables to keep.
    method, prior
        The final fit: "lda" or "qda", and its prior.

    Returns
    -------
    WilksSelection
        With `variables`, `steps` and `fit`.

    Examples
    --------
    >>> import pyda
    >>> pyda.greedy_wilks("Species ~ .", data=pyda.datasets.load("iris"), niveau=0.01).variables
    ['Petal.Length', 'Sepal.Width', 'Petal.Width']
    """
    origin = Call.capture(greedy_wilks, locals())
    direction, method = checked_direction(direction), match_arg("method", method, ("lda", "qda"))
    enter, stay = _bars(niveau, niveau_remove, f_enter, f_remove, direction)
    source = training_data(
        x, grouping, formula=formula, data=data, subset=subset, na_action=na_action, weights=weights
    )
    forced = Terms(source.design).named(force, "force")
    search = _Search(direction, enter, stay, forced, checked_maxvar(maxvar, forced))
    selector = Selector(search, method, named_prior(prior, source.levels, source.classes), source)
    chosen, records = search(source)
    return WilksSelection(fit=selector.fit(source, chosen, origin), records=records)
