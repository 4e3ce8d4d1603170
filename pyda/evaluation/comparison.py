"""Several models, cross-validated on the same folds."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from pyda.data.sample import Sample
from pyda.data.training import training_data
from pyda.errors import PydaError, counted, listing
from pyda.evaluation.cross_validation import CrossValidation, validator
from pyda.evaluation.foreign import ForeignFit
from pyda.evaluation.refitting import Options, as_fit, learning_source
from pyda.evaluation.selection import Selection
from pyda.models.fit import Fit
from pyda.models.labelled import label_index, labelled
from pyda.rbase.display import Printable, Section


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """A `table` of the models, and the name of the `best`. `comparison[name]` is one's result."""

    validations: dict[Any, CrossValidation]

    @property
    def results(self) -> Mapping[Any, CrossValidation]:
        return MappingProxyType(self.validations)

    def __getitem__(self, name: Any) -> CrossValidation:
        if name not in self.validations:
            raise KeyError(f"there is no model {name!r}, only {listing(self.validations)}.")
        return self.validations[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.validations)

    @property
    def best(self) -> Any:
        """The model with the least error, or with `cost` the least mean cost. First on a tie."""
        by_cost = all(result.costs is not None for result in self.validations.values())
        measure = "mean_cost" if by_cost else "error"
        return min(self.validations, key=lambda name: getattr(self[name], measure))

    @labelled
    def table(self) -> pd.DataFrame:
        """`error` and its `se`; the `difference` from the best, and its standard error by fold."""
        best, rows = self[self.best], []
        for result in self.validations.values():
            pairs = zip(result.rounds, best.rounds, strict=True)
            variance = np.mean([own.variance(own.losses - other.losses) for own, other in pairs])
            row = {"error": result.error, "se": result.se, "difference": result.error - best.error}
            row["se_difference"] = np.sqrt(variance)
            if any(each.unassigned for each in self.validations.values()):
                row["unassigned"] = result.unassigned
            if result.mean_cost is not None:
                row["mean_cost"] = result.mean_cost
            rows.append(row)
        return pd.DataFrame(rows, label_index(list(self.validations)))

    def _sections(self) -> Iterator[Section]:
        best = self[self.best]
        left_out = f" ({best.incomplete:,} more are incomplete)" * bool(best.incomplete)
        yield Section(f"{best.title} on {counted(best.n, 'row')}{left_out}:", self.table, digits=4)


def _named(models: tuple[Any, ...]) -> dict[Any, tuple[Any, dict[str, Any]]]:
    """Each model with its own options, under the user's name or else one of ours."""

    def has_options(entry: Any) -> bool:
        return isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], dict)

    given: Any = models
    if len(models) == 1 and isinstance(models[0], Mapping | list | tuple):
        given = models if has_options(models[0]) else models[0]
    entries = given.values() if isinstance(given, Mapping) else given
    pairs: list[Any] = [entry if has_options(entry) else (entry, {}) for entry in entries]
    if not pairs:
        raise PydaError("compare_models() needs some fits, or a dict of them by name.")
    if isinstance(given, Mapping):
        return dict(zip(given, pairs, strict=True))
    names = [type(model).__name__ for model, _ in pairs]
    uses = Counter(names)
    return {
        name + f" {names[: at + 1].count(name)}" * (uses[name] > 1): pair
        for at, (name, pair) in enumerate(zip(names, pairs, strict=True))
    }


def _require_same_rows(one: Sample, first: Sample) -> None:
    # An array has no index to tell its rows by.
    is_labelled = one.design.named and first.design.named
    if len(one) != len(first):
        problem = f"it has {counted(len(one), 'row')}, and the first has {len(first):,}"
    elif one.classes != first.classes:
        problem = f"its classes are {listing(one.classes)}, not {listing(first.classes)}"
    elif not np.array_equal(one.weights, first.weights):  # type: ignore[arg-type]
        problem = "its weights are not those of the first"
    elif is_labelled and not one.index.equals(first.index):
        problem = "its rows have another index than those of the first"
    elif not np.array_equal(one.codes, first.codes):
        problem = "its rows have other classes than those of the first"
    else:
        return
    raise PydaError(f"{problem}. Fit all to the same data, without incomplete rows.")


def _foreign(model: Any, sample: Sample, options: dict[str, Any]) -> Fit:
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        found = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise PydaError(
            f"give a pyda fit, or a scikit-learn classifier such as SVC(), not {found}."
        )
    decides = any(options.get(name) is not None for name in ("cost", "threshold"))
    if decides and not hasattr(model, "predict_proba"):
        raise PydaError("'cost' and 'threshold' need probabilities, and it has no predict_proba.")
    return ForeignFit.of(model, sample)


def compare_models(
    *models: Any,
    folds: Any = 10,
    repeats: int = 1,
    seed: int | None = None,
    formula: str | None = None,
    data: Any = None,
    **options: Any,
) -> Comparison:
    """Cross-validate several models on the same folds.

    Parameters
    ----------
    *models
        Fits of the same rows, selections and scikit-learn classifiers: one by one, in a list, or
        in a dict by name. `(model, {"dimen": 1})` gives one model options of its own.
    folds, repeats, seed
        As in `cross_validate`.
    formula, data
        What the scikit-learn classifiers learn from. By default, the first fit's columns.
    **options
        Those of `predict`, for every model.

    Returns
    -------
    Comparison
    """
    entries, purpose = _named(models), "compare_models()"
    samples = {
        name: learning_source(as_fit(model, "compare_models"), purpose).rows(purpose)
        for name, (model, _) in entries.items()
        if isinstance(model, Fit | Selection)
    }
    if formula is not None or data is not None:
        shared = training_data(formula=formula, data=data).rows(purpose)
    elif samples:
        shared = next(iter(samples.values()))
    else:
        raise PydaError(
            "no model here holds any data. Include a fit, or give 'formula' and 'data'."
        )
    validate, jobs, results = validator(shared, folds, repeats, seed), {}, {}
    try:
        for name, (model, own) in entries.items():
            sample, given = samples.get(name, shared), options | own
            _require_same_rows(sample, shared)
            fit = as_fit(model, "") if name in samples else _foreign(model, sample, given)
            jobs[name] = fit, sample, Options.read(fit, compare_models, given)
        for name, job in jobs.items():
            results[name] = validate(*job)
    except PydaError as error:
        raise type(error)(f"model {name!r}: {error}") from error.__cause__
    return Comparison(results)
