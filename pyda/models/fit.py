"""What every fitted classifier has: predict, update and refit."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any, Self, TypeAlias, cast

import numpy as np
import pandas as pd

from pyda.core.distances import BlockMap
from pyda.core.matrix import Floats, Matrix
from pyda.core.rules import Posteriors
from pyda.data.design import Design, update_formula
from pyda.data.frames import Frame
from pyda.data.sample import Sample
from pyda.data.source import Source, is_stream
from pyda.errors import KeywordError, PydaError, reject_keywords
from pyda.models.call import Call
from pyda.models.decisions import decide
from pyda.models.labelled import frame, labelled, read_only, series
from pyda.models.prediction import Prediction
from pyda.models.priors import class_prior, named_prior
from pyda.models.reading import Readable
from pyda.rbase.display import Printable, Section
from pyda.rbase.printing import print_matrix

Classifier: TypeAlias = Callable[[Matrix], Posteriors]


def whole_if_possible(counts: Floats) -> np.ndarray:
    are_whole = (counts == np.floor(counts)).all() and counts.sum() < 2**53
    return counts.astype(np.int64) if are_whole else counts


def _is_plain(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Printable):
    """A fitted classifier. A subclass adds its own arrays and implements `classifier`.

    `lev` are all the levels of the response and `classes` those that had rows, which
    `class_counts` and the columns of a posterior follow. `trainer` repeats everything that was
    learned or chosen on another source. A fit read from a file has no source and no trainer.
    """

    design: Design
    lev: list[Any]
    classes: tuple[Any, ...]
    class_counts: Floats
    origin: Call = Call("")
    source: Source | None = None
    trainer: Callable[[Source], "Fit"] | None = None

    def __post_init__(self) -> None:
        state = vars(self)
        state.update({k: read_only(v) for k, v in state.items() if type(v) is np.ndarray})

    @staticmethod
    def fields_of(source: Source) -> dict[str, Any]:
        """The fields that come straight from the training data."""
        return {
            "design": source.design,
            "lev": list(source.levels),
            "classes": source.classes,
            "source": source,
        }

    @property
    def call(self) -> str:
        return self.origin.text

    @labelled
    def counts(self) -> pd.Series:
        """The rows of each class, or the sum of their weights."""
        return series(whole_if_possible(self.class_counts), self.classes)

    @property
    def N(self) -> int | float:
        return whole_if_possible(self.class_counts).sum().item()

    @property
    def na_action(self) -> np.ndarray | None:
        """The positions of the rows that were dropped for missing values, or None."""
        omitted = None if self.source is None else self.source.omitted_rows()
        return None if omitted is None else read_only(omitted)

    def classifier(self, *args: Any, **options: Any) -> Classifier:
        """The model's rule on design matrices. Its parameters are the options of `predict`."""
        raise NotImplementedError

    @cached_property
    def _default_classifier(self) -> Classifier:
        return self.classifier()

    def training_source(self, purpose: str, takes_newdata: bool = False) -> Source:
        """The training data, provided that the fit has it and it is as it was."""
        remedy = ("Pass 'newdata', or fit" if takes_newdata else "Fit") + " again from the data"
        if self.source is None:
            raise PydaError(
                f"{purpose} needs the training data, which a saved or converted fit does not "
                f"hold. {remedy}."
            )
        if isinstance(self.source, Sample) and self.source.has_changed():
            raise PydaError(
                f"the training data has changed since the fit, and {purpose} needs it as it was. "
                f"{remedy}."
            )
        return self.source

    def refit(self, source: Source) -> "Fit":
        """The same model, with the same options, learned again from other rows."""
        if self.trainer is None:
            raise PydaError("a saved or converted fit cannot be refitted. Fit again from the data.")
        return self.trainer(source)

    def require_unselected(self) -> None:
        """The closed form of leave-one-out cannot repeat a choice that was made from the data."""
        if self.trainer is not None and not isinstance(self.trainer, partial):
            raise PydaError(
                "this model was chosen from the data, so leaving rows out of the final fit alone "
                'would flatter it. Use cross_validate(fit, "loo"), which chooses again each time.'
            )

    def predict(
        self,
        newdata: Any = None,
        *args: Any,
        cost: Any = None,
        threshold: float | None = None,
        **options: Any,
    ) -> Prediction:
        """Classify `newdata`, or the training rows. See `pyda.predict`."""
        if args or options:
            own = [*inspect.signature(self.classifier).parameters]
            reject_keywords("predict", options, ["newdata", *own, "cost", "threshold"])
            if len(args) > len(own) or not options.keys().isdisjoint(own[: len(args)]):
                raise KeywordError("predict() got an option twice, or too many. Name each one.")
            classify = self.classifier(*args, **options)
        else:
            classify = self._default_classifier
        labels = self.lev, self.classes

        def posteriors(x: Matrix) -> Posteriors:
            return decide(classify(x), *labels, cost, threshold)

        if newdata is not None and not is_stream(newdata):
            rows = self.design.new_frame(newdata)
            return self.prediction(posteriors(self.design.matrix(rows)), rows)
        if newdata is not None:
            from pyda.models.streamed_prediction import predict_stream

            return cast(Prediction, predict_stream(self, newdata, posteriors))
        purpose = "predict() without 'newdata'"
        source = self.training_source(purpose, takes_newdata=True)
        return self.training_prediction(
            source, lambda rows: posteriors(rows.x), purpose, posteriors
        )

    def training_prediction(
        self,
        source: Source,
        posteriors: Callable[[Sample], Posteriors],
        purpose: str,
        like: Classifier | None = None,
    ) -> Prediction:
        """Label `posteriors` of the training rows. They have the scores, if any, of `like`."""
        if source.is_streamed:
            from pyda.models.streamed_prediction import predict_training_rows

            return cast(Prediction, predict_training_rows(self, source, posteriors, purpose, like))
        sample = source.rows(purpose)
        return self.prediction(posteriors(sample), sample)

    def called_as(self, origin: Call) -> Self:
        """Record the call on a fit that was just made, which nobody else holds yet."""
        vars(self)["origin"] = origin
        return self

    def without_data(self) -> Self:
        """The model alone, which is light enough to send to a worker."""
        return replace(self, source=None, trainer=None, origin=Call(self.call))

    def prediction(self, posteriors: Posteriors, rows: Sample | Frame) -> Prediction:
        """Label the posteriors of `rows`."""
        index = rows.index
        if isinstance(rows, Frame):
            has_names, omitted = rows.names is not None, None
        else:
            # Without a formula R makes a matrix of the training rows, which drops plain numbers.
            has_names, omitted = rows.frame.names is not None, rows.omitted
            has_names = has_names and not (self.design.formula is None and _is_plain(index))
        return Prediction(
            arrays=posteriors,
            levels=tuple(self.lev),
            classes=self.classes,
            index=index,
            has_row_names=has_names,
            na_action=omitted,
        )

    def coef(self) -> Any:
        raise PydaError(
            f"a {type(self).__name__} fit has no linear coefficients, as its boundaries are "
            "curved. See its log_odds(), or use lda()."
        )

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Repeat the call that made the fit, with changes. See `pyda.update`."""
        if self.origin.function is None or self.origin.arguments is None:
            raise PydaError("a saved or converted fit cannot be updated. Fit again from the data.")
        if formula is not None:
            if "formula" not in self.origin.arguments:
                raise PydaError("this fit has no formula to update. Pass a new 'x' instead.")
            # A selection starts again from all its candidates, or its luck would leak into folds.
            design = getattr(self.trainer, "candidates", self).design
            changes["formula"] = update_formula(design, formula)
        return self.origin.function(**(self.origin.arguments | changes))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, without its training rows, as JSON that `pyda.load` reads."""
        from pyda.models.saving import save

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        # A stream may be a generator, or files that the copy's machine lacks.
        fit = self.without_data() if self.source is not None and self.source.is_streamed else self
        return {field.name: getattr(fit, field.name) for field in fields(fit)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GaussianFit(Fit, Readable):
    """A fit with a prior and a mean for each class."""

    class_prior: Floats
    class_means: Floats

    @labelled
    def prior(self) -> pd.Series:
        return series(self.class_prior, self.classes)

    @labelled
    def means(self) -> pd.DataFrame:
        return frame(self.class_means, self.classes, self.design.columns)

    @cached_property
    def default_rule(self) -> BlockMap:
        """From rows straight to log(prior x density), up to a constant for each row."""
        return cast(partial, self._default_classifier).args[0]

    def prior_for(self, prior: Any) -> Floats:
        """The prior that `predict` was given, or else the fit's own."""
        if prior is None:
            return self.class_prior
        named = named_prior(prior, self.lev, self.classes)
        return class_prior(named, self.classes, self.class_counts)

    def _sections(self) -> Iterator[Section]:
        yield Section("Call:", self.call)
        yield Section("Prior probabilities of groups:", self.prior)
        columns = self.design.columns if self.design.named else range(1, self.means.shape[1] + 1)
        text = print_matrix(self.class_means, self.classes, columns)
        yield Section("Group means:", self.means, text)
