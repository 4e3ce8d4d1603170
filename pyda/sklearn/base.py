"""What the estimators share: scikit-learn's conventions around a pyda fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pyda.core.distances import BlockMap, apply, block_rows
from pyda.core.matrix import Columns, Floats, Matrix, dense
from pyda.core.rules import Posteriors, classify, likeliest
from pyda.data.design import learn_columns
from pyda.data.frames import ColumnsFrame, Frame, as_frame, default_names
from pyda.data.row_options import frequency_weights
from pyda.data.sample import Sample
from pyda.data.source import KnownStats, Source
from pyda.data.streams.sums import spread_over
from pyda.data.training import require_classes
from pyda.errors import PydaError, listing
from pyda.models.call import Call
from pyda.models.priors import named_prior
from pyda.parallel import each_block
from pyda.rbase.levels import factorize


class TooFewBatches(PydaError, NotFittedError):
    """The batches so far give no model. To scikit-learn, the fitted attributes are absent."""


def _coded(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes, and the classes as np.unique sorts them, without sorting the rows."""
    codes, levels = factorize(y)
    if codes.min() < 0:
        raise PydaError(f"y is missing at position {codes.argmin()}. Leave that row out.")
    classes = np.fromiter(levels, y.dtype)
    if not all(type(label) is str for label in levels) and y.dtype.kind not in "iub":
        # Repeated, since scikit-learn takes labels that are mostly distinct for measurements.
        check_classification_targets(classes.repeat(3))
    order = classes.argsort()
    is_sorted = (np.diff(order) > 0).all()
    return codes if is_sorted else order.argsort().astype(codes.dtype)[codes], classes[order]


def _numbers(X: Any) -> Matrix | None:
    """Rows that need none of scikit-learn's conversions, which take longer than a small fit."""
    if type(X) not in (np.ndarray, pd.DataFrame) or X.ndim != 2 or not all(X.shape):
        return None
    names = default_names(X.shape[1])
    return as_frame(X).renamed(names).numbers(names)


def _frame_of(rows: Matrix) -> Frame:
    if isinstance(rows, Columns):
        return ColumnsFrame(list(rows.arrays), None, len(rows))
    return as_frame(rows.view(np.uint8) if rows.dtype == bool else rows)


def _are_plain_labels(y: Any, rows: int) -> bool:
    return type(y) in (np.ndarray, pd.Series) and y.shape == (rows,) and y.dtype.kind in "iubUO"


class Discriminant(ClassifierMixin, BaseEstimator):
    """A subclass gives `_trainer`, and says whether its statistics add and are per class."""

    priors: Any
    method: str
    _per_class = True

    def _trainer(self) -> Callable[..., Any]:
        """The checked parameters, as a function from a source and a prior to a fit."""
        raise NotImplementedError

    def _adds(self) -> bool:
        if self.method not in ("moment", "mle"):
            raise AttributeError('partial_fit needs method="moment" or "mle".')
        return True

    def _sample(self, X: Any, y: Any, weights: Any, reset: bool) -> tuple[Sample, np.ndarray]:
        rows = _numbers(X)
        if rows is not None and _are_plain_labels(y, len(rows)):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            rows, y = validate_data(self, X, y, reset=reset, ensure_all_finite=False)
        codes, classes = _coded(np.asarray(y))
        frame, levels = _frame_of(rows), tuple(classes.tolist())
        if hasattr(self, "feature_names_in_"):
            frame = frame.renamed(tuple(self.feature_names_in_))
        sample = Sample(
            design=learn_columns(frame),
            levels=levels,
            classes=levels,
            # Estimators are fitted on folds, where LDA leaves a constant column out and goes on.
            is_part=True,
            x=rows,
            codes=codes,
            weights=frequency_weights(weights, len(rows)),
            frame=frame,
        )
        return sample, classes

    def _measured(self, measure: Callable[[], Any], X: Any) -> Any:
        """A NaN spoils the statistics, so the rows are searched for one only after a failure."""
        try:
            return measure()
        except PydaError:
            self._require_finite(X)
            raise

    def _solve(self, source: Source) -> Any:
        if len(source.classes) < 2:
            raise PydaError(
                f"the rows are all of one class, {listing(source.classes)}. At least 2 are needed."
            )
        require_classes(source)
        fit = self._trainer()(source, named_prior(self.priors, source.levels, source.classes))
        origin = Call(f"pyda.sklearn.{type(self).__name__}().fit(X, y)")
        return fit.without_data().called_as(origin)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit afresh. `sample_weight` says how often each row counts."""
        self._model: Any = None
        self._seen: KnownStats | None = None
        sample, self.classes_ = self._sample(X, y, sample_weight, reset=True)
        if sample.weights is not None:
            if not sample.weights.any():
                raise PydaError("every sample weight is zero. Give some rows a positive weight.")
            if np.isclose(sample.weights.sum(), 1) and (sample.weights % 1).any():
                raise PydaError(
                    "sample_weight counts rows, and these weights sum to 1, as a booster's do. "
                    f"Multiply them by the number of rows, {len(sample):,}."
                )
            sample = replace(sample.without_weightless_classes(), is_part=True)
        self._model = self._measured(partial(self._solve, sample), sample.x)
        if hasattr(self, "partial_fit") and not sample.is_wide:
            self._seen = self._added(sample)
        return self

    def _added(self, sample: Sample) -> KnownStats:
        """The statistics so far and those of `sample`, for all of `classes_`."""
        levels = tuple(self.classes_.tolist())
        if unknown := sorted(set(sample.classes).difference(levels)):
            raise PydaError(f"y holds {listing(unknown)}, but the classes are {listing(levels)}.")
        stats = self._measured(partial(sample.stats, self._per_class), sample.x)
        stats = spread_over(stats, sample.classes, levels, self._per_class)
        if self._seen is not None:
            stats = self._seen.known + stats
        return KnownStats(
            design=sample.design, levels=levels, classes=levels, known=stats, is_part=True
        )

    @available_if(lambda self: self._adds())
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of any size. The first call needs all the `classes`."""
        self._trainer()
        is_first = not self.__sklearn_is_fitted__()
        if is_first:
            if classes is None:
                raise PydaError("classes must be passed on the first call to partial_fit.")
            self.classes_, self._seen = _coded(np.asarray(classes))[1], None
        elif self._seen is None:
            raise PydaError(
                "partial_fit cannot add to a fit that is robust, tuned, or has more columns than "
                "rows. Start a new estimator, and give every batch to partial_fit."
            )
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise PydaError(f"'classes' must stay {listing(self.classes_.tolist())}.")
        self._seen = self._added(self._sample(X, y, sample_weight, reset=is_first)[0])
        self._model = None
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return any(vars(self).get(name) is not None for name in ("_model", "_seen"))

    @property
    def model_(self) -> Any:
        """The pyda fit. After `partial_fit` it is made on first use, as early batches give none."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # for its error: it is slow
        if self._model is None and (seen := self._seen) is not None:
            present = np.flatnonzero(seen.known.counts)
            classes = tuple(seen.levels[k] for k in present)
            try:
                known = seen.known.of_classes(present)
                self._model = self._solve(replace(seen, classes=classes, known=known))
            except PydaError as error:
                raise TooFewBatches(f"the batches so far give no model: {error}") from None
        return self._model

    def _by_class(self, values: Floats, absent: float) -> Floats:
        """With a row for each of `classes_`, of which some may have had no rows or no weight."""
        model = self.model_
        if len(model.classes) == len(model.lev):
            return values
        spread = np.full((len(model.lev), *values.shape[1:]), absent, float)
        spread[[*map(model.lev.index, model.classes)]] = values
        return spread

    @property
    def priors_(self) -> Floats:
        return self._by_class(self.model_.prior.to_numpy(), 0)

    @property
    def means_(self) -> Floats:
        return self._by_class(self.model_.means.to_numpy(), np.nan)

    def _rows(self, X: Any) -> Matrix:
        width, rows = self.model_.class_means.shape[1], _numbers(X)
        if rows is None or rows.shape[1] != width:
            return validate_data(self, X, reset=False, ensure_all_finite=False)
        if isinstance(X, pd.DataFrame) or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _require_finite(self, X: Any) -> None:
        assert_all_finite(np.asarray(X), estimator_name=type(self).__name__, input_name="X")

    def _posteriors(self, rows: Matrix) -> Posteriors:
        posteriors = classify(self.model_.default_rule, rows)
        if posteriors.codes.min() < 0:
            self._require_finite(rows)
        return posteriors

    def _scores(self, X: Any) -> Floats:
        """The rule's values (K, n)."""
        rows = self._rows(X)
        scores = apply(self.model_.default_rule, rows).T
        if (lost := np.flatnonzero(~np.isfinite(scores.max(axis=0)))).size:
            with np.errstate(divide="ignore"):
                scores[:, lost] = np.log(self._posteriors(rows[lost]).probabilities.T)
        return self._by_class(scores, -np.inf)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        rows = self._rows(X)
        codes = _likeliest(self.model_.default_rule, rows)
        if codes.min() < 0:
            codes = self._posteriors(rows).codes
        return self.classes_[self._by_class(self.model_.class_counts, 0) > 0].take(codes)

    def predict_proba(self, X: Any) -> Floats:
        """The posteriors, with a column for each of `classes_`."""
        return self._by_class(self._posteriors(self._rows(X)).probabilities.T, 0).T

    def predict_log_proba(self, X: Any) -> Floats:
        """The log posteriors, which stay finite where the posteriors underflow."""
        scores = self._scores(X)

        def normalise(rows: slice) -> None:
            block = scores[:, rows]
            block -= block.max(axis=0)
            block -= np.log(np.exp(block).sum(axis=0))

        each_block(normalise, scores.shape[1], block_rows(2 * len(scores)), scores.size)
        return scores.T

    def decision_function(self, X: Any) -> Floats:
        """Log posteriors up to a constant for each row. For two classes, the second's log-odds."""
        scores = self._scores(X)
        return scores[1] - scores[0] if len(scores) == 2 else scores.T


def _likeliest(rule: BlockMap, x: Matrix) -> np.ndarray:
    """The codes of `classify`, without the cost of its posteriors; -1 where none is finite."""
    codes = np.empty(len(x), np.intp)

    def work(rows: slice) -> None:
        scores = np.empty((rule.size, rows.stop - rows.start))
        rule(dense(x[rows]), scores)
        codes[rows] = likeliest(scores)

    each_block(work, len(x), block_rows(rule.width), len(x) * rule.width)
    return codes
