"""Measure pyda's results against MASS's, and tell a harmless difference from a fault."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pyda.core.matrix import Floats
from pyda.errors import counted, listing
from pyda.models.prediction import Prediction
from pyda.r.runner import Record
from pyda.r.streams import quietly_from
from pyda.rbase.format import label_text

MATCH, KNOWN, MISMATCH, NOT_COMPARED = "match", "known-difference", "mismatch", "not-compared"

TOLERANCE = 1e-8
# Rounding in a score, per unit of the terms that cancel in it.
_ROUNDING = 1e-13
# MASS draws lots among posteriors this close.
_TIE = 1e-5
_EDGE = (
    "both sides found the same minimum volume ellipsoid; pyda keeps every row on its edge, "
    "where MASS drops some by rounding"
)
_SECOND_OPINIONS = {
    "refit": "MASS's leave-one-out gives NaN; pyda agrees with MASS refitted without each row",
    "empty": "MASS counts an empty group in the prior; pyda agrees with MASS without that group",
    "tol": "with so small a 'tol' MASS keeps rounding noise; pyda agrees with MASS without it",
    "far": "a far group makes MASS drop a discriminant; pyda agrees with MASS at a lower 'tol'",
    "logs": "far from all groups MASS gives NaN or loses digits; pyda agrees in logarithms",
}
_ESCAPE = re.compile(r"<U\+([0-9A-F]{4,8})>|((?:\\[0-3][0-7]{2})+)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e[+-]\d+)?")


@dataclass
class Findings:
    """`faults` make a mismatch, `causes` a known difference; `notes` change nothing."""

    differences: dict[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error_rates: tuple[float, float] | None = None
    compared: bool = True
    on_model_matrix: bool = False

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.differences | other.differences,
            self.faults + other.faults,
            self.causes + other.causes,
            self.notes + other.notes,
            self.error_rates or other.error_rates,
            on_model_matrix=self.on_model_matrix,
        )

    @property
    def status(self) -> str:
        if not self.compared:
            return NOT_COMPARED
        return MISMATCH if self.faults else KNOWN if self.causes else MATCH

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys((self.faults or self.causes) + self.notes))


@dataclass(frozen=True, eq=False)
class Yardstick:
    """How closely one fit's results must agree. `turn` takes pyda's discriminants to MASS's."""

    tolerance: float = TOLERANCE
    turn: Floats | None = None
    applies: bool = True  # False when the fits rightly differ, so that predictions must too


def _measure(
    findings: Findings, name: str, ours: Any, theirs: Any, unit: Any, tolerance: float
) -> None:
    if np.shape(ours) != np.shape(theirs):
        findings.faults.append(f"{name}: shape {np.shape(ours)} in pyda, {np.shape(theirs)} in R")
        return
    present = ~(np.isnan(ours) & np.isnan(theirs))
    with np.errstate(all="ignore"):
        gaps = np.where(ours == theirs, 0, np.abs(ours - theirs) / unit)[present]
    if not np.isfinite(gaps).all():
        findings.faults.append(f"{name}: missing on one side only")
        return
    findings.differences[name] = gap = float(gaps.max(initial=0))
    if gap > tolerance:
        findings.faults.append(f"{name}: off by {gap:.2g}")


def _unescaped(escape: re.Match) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return bytes(int(code, 8) for code in escape[2].split("\\")[1:]).decode(errors="replace")


def _plain_name(text: str) -> str:
    """A name without what R's settings do to it.

    R writes 100000 or 1e+05, 0.5 or 0,5, by the number's type and the script's options(). In the
    C locale it escapes accents, and puts such names in backticks.
    """
    text = _ESCAPE.sub(_unescaped, text).replace("`", "")
    return _NUMBER.sub(lambda found: repr(float(found[0].replace(",", "."))), text)


def _same_names(findings: Findings, what: str, ours: Any, theirs: list[str]) -> bool:
    texts = [label_text(name) for name in ours]
    is_same = texts == theirs or [*map(_plain_name, texts)] == [*map(_plain_name, theirs)]
    if not is_same:
        findings.faults.append(f"{what}: {listing(texts)} in pyda, {listing(theirs)} in R")
    return is_same


def _turn(ours: Floats, theirs: Floats, svd: Floats) -> Floats:
    """Each discriminant's sign is arbitrary, and so is a rotation among equally strong ones."""
    turn = np.zeros((len(svd), len(svd)))
    for block in np.split(np.arange(len(svd)), np.flatnonzero(-np.diff(svd) > 1e-7 * svd[0]) + 1):
        left, _, right = np.linalg.svd(np.nan_to_num(ours[:, block].T @ theirs[:, block]))
        turn[np.ix_(block, block)] = left @ right
    return turn


def _explain_turn(findings: Findings, turn: Floats) -> None:
    if turned := [f"LD{k + 1}" for k in np.flatnonzero(np.diag(turn) < 1 - 1e-12)]:
        is_flip = np.allclose(np.abs(np.diag(turn)), 1, rtol=0, atol=1e-12)
        how = "the opposite sign" if is_flip else "another rotation of equally strong discriminants"
        findings.causes.append(f"{', '.join(turned)}: {how}, which is arbitrary")


def yardstick_for(theirs: Record, turn: Floats | None = None) -> Yardstick:
    """Large offsets and near collinearity cost both sides digits, so they widen the tolerance."""
    cancelling = np.tensordot(np.abs(theirs["means"]).max(axis=0), np.abs(theirs["scaling"]), 1)
    return Yardstick(TOLERANCE + _ROUNDING * float(cancelling.max()), turn)


def measure_fit(
    fit: Any, theirs: Record, spread: Floats, named: bool
) -> tuple[Findings, Yardstick]:
    """Compare two fits. `spread` is each column's standard deviation, so that units drop out."""
    findings, tolerance, turn = Findings(), yardstick_for(theirs).tolerance, None
    _same_names(findings, "groups", fit.classes, theirs["levels"])
    if named or len(fit.design.columns) != len(spread):
        _same_names(findings, "columns", fit.design.columns, theirs["columns"] or [])
    if findings.faults:
        return findings, Yardstick(tolerance)
    _measure(findings, "prior", fit.prior.to_numpy(), theirs["prior"], 1, TOLERANCE)
    _measure(findings, "counts", fit.counts.to_numpy(), theirs["counts"], 1, 0)
    _measure(findings, "means", fit.means.to_numpy(), theirs["means"], spread, tolerance)
    ours, scaling = ((np.asarray(side).T * spread).T for side in (fit.scaling, theirs["scaling"]))
    if theirs["svd"] is None:
        _measure(findings, "ldet", fit.ldet, theirs["ldet"], 1, tolerance)
        # A whitener is fixed only up to a rotation; the inverse covariance that it gives is not.
        ours, scaling = (w @ w.mT for w in (np.moveaxis(ours, 2, 0), np.moveaxis(scaling, 2, 0)))
        unit = np.abs(scaling).max(axis=(1, 2), keepdims=True)
    else:
        _measure(findings, "svd", fit.svd, theirs["svd"], theirs["svd"][0], tolerance)
        unit = np.abs(scaling).max(axis=0)
        if ours.shape == scaling.shape:
            turn = _turn(ours, scaling, theirs["svd"])
            ours = ours @ turn
            _explain_turn(findings, turn)
    _measure(findings, "scaling", ours, scaling, unit, tolerance)
    return findings, Yardstick(tolerance, turn)


def measure_classes(
    prediction: Prediction, theirs: Record, rows: Record, yardstick: Yardstick
) -> Findings:
    """Compare posteriors, scores, classes and error rates."""
    findings, tolerance = Findings(), yardstick.tolerance
    ours, posterior = prediction.posterior.to_numpy(), theirs["posterior"]
    if not _same_names(findings, "groups", prediction.classes, theirs["levels"]):
        return findings
    if len(ours) != len(posterior):
        findings.faults.append(f"{counted(len(ours), 'row')} in pyda, {len(posterior):,} in R")
        return findings
    is_distribution = (np.abs(ours.sum(axis=1) - 1) < TOLERANCE) & (ours >= 0).all(axis=1)
    lost = np.isnan(posterior).any(axis=1) & rows["complete"] & is_distribution
    if lost.any():
        findings.causes.append(
            f"MASS gives NaN for {counted(lost.sum(), 'complete row')}, where pyda goes unchecked"
        )
    _measure(findings, "posterior", ours[~lost], posterior[~lost], 1, tolerance)
    if (scores := theirs["x"]) is not None:
        values = np.asarray(prediction.x, float)
        if yardstick.turn is not None and values.shape == scores.shape:
            turn = yardstick.turn[: scores.shape[1], : scores.shape[1]]
            values = values @ turn
            _explain_turn(findings, turn)
        scores = np.where(rows["complete"][:, None], scores, np.nan)
        unit = np.maximum(1, np.abs(scores).max(axis=1, keepdims=True))
        _measure(findings, "x", values, scores, unit, tolerance)
    # Classes as numbers from 1, with 0 for none.
    numbers = [prediction.classes.index(level) + 1 if level in prediction.classes else 0
               for level in prediction.class_.cat.categories]  # fmt: skip
    chosen = np.array([*numbers, 0])[prediction.class_.cat.codes]
    drawn = np.nan_to_num(theirs["class"]).astype(int)
    _measure_choices(findings, chosen, np.where(lost, chosen, drawn), ours, posterior, tolerance)
    if rows["truth"] is not None and (known := (chosen > 0) & ~np.isnan(rows["truth"])).any():
        rates = [float(np.mean(side[known] != rows["truth"][known])) for side in (chosen, drawn)]
        findings.error_rates = rates[0], rates[1]
    return findings


def _measure_choices(
    findings: Findings, chosen: Any, drawn: Any, ours: Floats, theirs: Floats, tolerance: float
) -> None:
    def share(posterior: Floats, choice: Any) -> Floats:
        picked = np.where(choice > 0, posterior[np.arange(len(choice)), choice - 1], np.nan)
        return picked / np.maximum(posterior.max(axis=1), 1e-300)

    # A tie excuses R's choice only. pyda's must have its own largest posterior.
    unsound = (chosen > 0) & ~(share(ours, chosen) >= 1 - tolerance)
    tied = (chosen > 0) & (share(theirs, drawn) >= 1 - 2 * _TIE)
    differing = chosen != drawn
    wrong = int(np.count_nonzero(unsound | differing & ~tied))
    findings.differences["class"] = wrong / max(len(chosen), 1)
    if wrong:
        findings.faults.append(f"class: differs in {counted(wrong, 'row')} of {len(chosen):,}")
    elif differing.any():
        findings.causes.append(f"MASS broke a tie at random in {counted(differing.sum(), 'row')}")


def measure(
    result: Any, record: Record, yardstick: Yardstick, named: bool = False
) -> tuple[Findings, Yardstick]:
    """Compare a fit or a prediction with R's record of it, or with its second opinion."""

    def against(theirs: Record) -> tuple[Findings, Yardstick]:
        if isinstance(result, Prediction):
            return measure_classes(result, theirs, record["rows"], yardstick), yardstick
        return measure_fit(result, theirs, record["spread"], named)

    findings, turned = against(record["result"])
    if second := record.get("second"):
        cause = second["cause"][0]
        # Where MASS gave NaN, an agreement says nothing about those rows.
        posterior = record["result"].get("posterior")
        has_nan = posterior is not None and np.isnan(posterior[record["rows"]["complete"]]).any()
        if findings.faults or has_nan:
            findings, turned = against(second["result"])
            findings.causes.insert(0, _SECOND_OPINIONS[cause])
    if findings.faults and record.get("searches") and _differ_only_on_the_edge(record):
        return Findings(findings.differences, causes=[_EDGE]), replace(turned, applies=False)
    return findings, turned


def _differ_only_on_the_edge(record: Record) -> bool:
    """Whether both sides found the same ellipsoids, and pyda's hold MASS's rows and more."""
    from pyda.models.cov_rob import cov_rob

    with quietly_from(record["seed"]):
        pairs: list[Any] = [(cov_rob(theirs["x"]), theirs) for theirs in record["searches"]]
    return any(len(ours.best) > len(theirs["best"]) for ours, theirs in pairs) and all(
        abs(ours.crit - theirs["crit"][0]) < TOLERANCE
        and np.isin(theirs["best"] - 1, ours.best).all()
        for ours, theirs in pairs
    )
