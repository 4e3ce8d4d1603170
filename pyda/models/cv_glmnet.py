"""The choice of glmnet's penalty by cross-validation, as R's cv.glmnet."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyda.core.elastic_net import interpolate
from pyda.core.elastic_net_scores import row_losses
from pyda.core.matrix import Floats, dense
from pyda.core.ranking import area_under_curve, tally_scores
from pyda.data.folds import fold_plan, whole_number
from pyda.data.sample import Sample
from pyda.data.source import Source
from pyda.data.training import training_data
from pyda.errors import PydaError, checks_keywords, counted, listing, match_arg, warn
from pyda.models.call import Call
from pyda.models.glmnet import Glmnet, fit_glmnet, glmnet
from pyda.models.glmnet_options import path_options
from pyda.progress import progress
from pyda.rbase import random
from pyda.rbase.coefficients import zapsmall
from pyda.rbase.display import Section

_MEASURES = {
    "deviance": "Deviance",
    "class": "Misclassification Error",
    "auc": "AUC",
    "mse": "Mean-Squared Error",
    "mae": "Mean Absolute Error",
}
_CV_ONLY = ("type_measure", "nfolds", "foldid")
_FEWEST_FOLDS = 3
# With fewer rows to a fold, the standard error comes from the rows, and the AUC is not used.
_FEWEST_GROUPED, _FEWEST_FOR_AUC = 3, 10
# Error rates that are equal as fractions can differ by this much as sums.
_TIE = 1e-12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CVGlmnet(Glmnet):
    """The path on all rows, with the cross-validated measure `cvm` and its standard error `cvsd`.

    `predict` and `coef` use `lambda_1se` unless given another `s`.
    """

    cvm: Floats
    cvsd: Floats
    type_measure: str

    @property
    def name(self) -> str:
        """The measure, in words."""
        family = f"{self.family.capitalize()} " if self.type_measure == "deviance" else ""
        return family + _MEASURES[self.type_measure]

    @property
    def cvup(self) -> Floats:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Floats:
        return self.cvm - self.cvsd

    @property
    def nzero(self) -> np.ndarray:
        """At each lambda, the number of slopes other than zero: its median over the classes."""
        return np.ceil(np.median(np.count_nonzero(self.path[..., 1:], axis=2), axis=1)).astype(int)

    @property
    def index(self) -> dict[str, int]:
        """The 0-based positions in `lambda_` of "min" and "1se"."""
        loss = -self.cvm if self.type_measure == "auc" else self.cvm
        best = int(np.argmax(loss <= loss.min() + _TIE))
        return {"min": best, "1se": int(np.argmax(loss <= loss[best] + self.cvsd[best] + _TIE))}

    @property
    def lambda_min(self) -> float:
        """The largest lambda with the best `cvm`."""
        return float(self.lambda_[self.index["min"]])

    @property
    def lambda_1se(self) -> float:
        """The largest lambda whose `cvm` is within one standard error of the best."""
        return float(self.lambda_[self.index["1se"]])

    @property
    def foldid(self) -> np.ndarray:
        """The fold of each row that was used, numbered from 1."""
        sample = self.training_source("'foldid'").rows("'foldid'")
        assert isinstance(self.trainer, partial)
        return _folds_of(sample, self.trainer.keywords["folds"]) + 1

    @property
    def glmnet_fit(self) -> Glmnet:
        """The path alone, as `glmnet` gives it."""
        origin, trainer = Call(self.call), None
        if isinstance(self.trainer, partial):
            trainer = partial(fit_glmnet, options=self.trainer.keywords["options"])
        if given := self.origin.arguments:
            origin = Call(self.call, glmnet, {k: v for k, v in given.items() if k not in _CV_ONLY})
        return Glmnet(**_path_fields(self, origin=origin, trainer=trainer))

    def _chosen(self, s: Any) -> Any:
        if s is None or isinstance(s, str):
            name = "lambda_1se" if s is None else s.replace(".", "_")
            return getattr(self, match_arg("s", name, ("lambda_1se", "lambda_min")))
        return s

    def _sections(self) -> Iterator[Section]:
        yield Section(None, f"Call:  {self.call} ")
        yield Section(None, f"Measure: {self.name} ")
        at = list(self.index.values())
        columns = {
            "Lambda": zapsmall(self.lambda_[at], 4),
            "Index": np.add(at, 1),
            "Measure": zapsmall(self.cvm[at], 4),
            "SE": zapsmall(self.cvsd[at], 4),
            "Nonzero": self.nzero[at],
        }
        yield Section(None, pd.DataFrame(columns, list(self.index)), digits=4)


def _path_fields(fit: Glmnet, **changes: Any) -> dict[str, Any]:
    return {field.name: getattr(fit, field.name) for field in fields(Glmnet)} | changes


def _positions(sample: Sample) -> np.ndarray:
    return np.arange(len(sample)) if sample.positions is None else sample.positions


def _assign_folds(sample: Sample, nfolds: Any, foldid: Any) -> np.ndarray:
    """A fold for each row of the user's data, and -1 for the rows that are not used."""
    if foldid is None:
        count = min(whole_number("nfolds", nfolds, _FEWEST_FOLDS), len(sample))
        codes = random.sample(len(sample)) % count
    elif hasattr(foldid, "__len__"):
        codes = np.asarray(fold_plan(sample, foldid, "foldid"))[_positions(sample)]
    else:
        raise PydaError(f"'foldid' is a fold for each row. Did you mean nfolds={foldid!r:.20}?")
    folds = np.full(len(sample.frame), -1)
    folds[_positions(sample)] = codes
    if (count := len(np.bincount(codes, sample.weights).nonzero()[0])) < _FEWEST_FOLDS:
        raise PydaError(
            f"nfolds must be at least {_FEWEST_FOLDS}, but the rows lie in "
            f"{counted(count, 'fold')}; nfolds=10 recommended."
        )
    return folds


def _folds_of(sample: Sample, folds: np.ndarray) -> np.ndarray:
    """The sample's folds, from 0. A refit keeps each row's, and so draws no random numbers."""
    positions = _positions(sample)
    if len(sample.frame) == len(folds):
        present, codes = np.unique(folds[positions], return_inverse=True)
        if present[0] >= 0 and len(present) >= _FEWEST_FOLDS:
            return codes
    rows, copies = np.unique(positions, return_inverse=True)
    return (np.random.default_rng(0).permutation(len(rows)) % (folds.max() + 1))[copies]


def _held_out(
    sample: Sample, held: np.ndarray, whole: Glmnet, options: dict[str, Any], measure: str
) -> Floats:
    """The measure (rows, lambdas) of the `held` rows, under a path fitted to the others."""
    part = fit_glmnet(sample.take(np.flatnonzero(~held)), options)
    path = interpolate(part.lambda_, part.path, whole.lambda_)
    rows = np.flatnonzero(held)
    x, codes = dense(sample.x[rows]), sample.codes[rows]
    # A class that lies wholly in this fold has no chance.
    scores = np.full((len(sample.classes), len(path), len(x)), -np.inf)
    places = [sample.classes.index(label) for label in part.classes]
    scores[places[0]] = 0
    for place, equation in zip(places[-path.shape[1] :], path.swapaxes(0, 1), strict=True):
        scores[place] = equation[:, 1:] @ x.T + equation[:, :1]
    if measure != "auc":
        return row_losses(scores, codes, measure).T
    weights = None if sample.weights is None else sample.weights[rows]
    if not np.bincount(codes, weights, 2).all():
        raise PydaError(
            f"a fold lacks one of {listing(sample.classes)}, so it has no AUC. Use fewer folds, a "
            "'foldid' that spreads both classes, or another 'type_measure'."
        )
    tallies = (tally_scores(odds, codes == 1, weights) for odds in scores[1] - scores[0])
    return np.tile([area_under_curve(*tally[1:]) for tally in tallies], (len(x), 1))


def fit_cv_glmnet(
    source: Source, options: dict[str, Any], folds: np.ndarray, measure: str
) -> CVGlmnet:
    """Every front end ends here, and so does a refit, which chooses lambda again."""
    sample = source.rows("cv_glmnet()")
    trainer = partial(fit_cv_glmnet, options=options, folds=folds, measure=measure)
    codes = _folds_of(sample, folds)
    count = codes.max() + 1
    if measure == "auc" and len(sample) < _FEWEST_FOR_AUC * count:
        warn(
            f'Too few (< {_FEWEST_FOR_AUC}) observations per fold for type_measure="auc"; changed '
            'to type_measure="deviance". Alternatively, use fewer folds.'
        )
        measure = "deviance"
    whole = fit_glmnet(sample, options)
    row_weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    values, weights = [], []
    for fold in progress(np.unique(codes[row_weights > 0]), "cv_glmnet"):
        held = codes == fold
        losses = _held_out(sample, held, whole, options, measure)
        if len(sample) < _FEWEST_GROUPED * count:
            values += list(losses[row_weights[held] > 0])
            weights += list(row_weights[held & (row_weights > 0)])
        else:
            values.append(np.average(losses, axis=0, weights=row_weights[held]))
            weights.append(row_weights[held].sum())
    cvm = np.average(values, axis=0, weights=weights)
    variance = np.average((np.array(values) - cvm) ** 2, axis=0, weights=weights)
    return CVGlmnet(
        **_path_fields(whole, trainer=trainer),
        cvm=cvm,
        cvsd=np.sqrt(variance / (len(values) - 1)),
        type_measure=measure,
    )


@checks_keywords
def cv_glmnet(
    x: Any = None,
    grouping: Any = None,
    family: str | None = None,
    *,
    type_measure: str = "deviance",
    nfolds: int = 10,
    foldid: Any = None,
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
    standardize: bool = True,
    maxit: int = 100_000,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
) -> CVGlmnet:
    """Fit `glmnet` and choose its lambda by cross-validation, as R's cv.glmnet.

    Parameters
    ----------
    type_measure
        "deviance", "class", "mse", "mae" or, for two classes, "auc".
    nfolds
        The number of random folds. After `set_seed` they are R's.
    foldid
        Each row's fold, or the name of that column, in place of random ones.
    formula, data, x, grouping, family, alpha, nlambda, lambda_min_ratio, lambda_, ...
        As in `glmnet`.

    Returns
    -------
    CVGlmnet
        With `lambda_min` and `lambda_1se`. `predict` and `coef` take either name, or a number,
        as `s`, and by default use `lambda_1se`.
    """
    origin = Call.capture(cv_glmnet, locals())
    measure = match_arg("type_measure", type_measure, ("default", *_MEASURES))
    source = training_data(
        x, grouping, formula=formula, data=data, subset=subset, na_action=na_action, weights=weights
    )
    options = path_options(
        source, family, alpha, nlambda, lambda_min_ratio, lambda_, standardize, maxit
    )
    if (options["count"] if lambda_ is None else len(options["lambdas"])) < 2:
        raise PydaError(
            "Need more than one value of lambda for cv_glmnet(). For the error rate at one, pass "
            "glmnet(..., lambda_=) to cross_validate()."
        )
    if measure == "auc" and len(source.classes) > 2:
        raise PydaError('type_measure="auc" needs two classes. Use "deviance" or "class".')
    folds = _assign_folds(source.rows("cv_glmnet()"), nfolds, foldid)
    measure = "deviance" if measure == "default" else measure
    return fit_cv_glmnet(source, options, folds, measure).called_as(origin)
