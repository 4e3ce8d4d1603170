"""Fits from pyda to R, and from R to pyda."""

from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api.types import infer_dtype

from pyda.data.design import Design
from pyda.data.formula.syntax import name_expr
from pyda.data.formula.terms import BUILT_IN, Terms
from pyda.errors import PydaError, checks_keywords
from pyda.models.generics import require_fit
from pyda.models.lda import LDA
from pyda.models.mass import fit_from_mass
from pyda.models.qda import QDA
from pyda.r import session, values

_R_CLASSES = {"boolean": "logical", "integer": "numeric", "floating": "numeric"}


def mass_name(fit: Any, function: str) -> str:
    """ "lda" or "qda", for a fit of a kind that MASS has."""
    if type(require_fit(fit, function)) not in (LDA, QDA):
        raise PydaError(
            f"MASS has no such model as {type(fit).__name__}. {function}() takes a fit from lda() "
            "or qda()."
        )
    return type(fit).__name__.lower()


def formula_for_r(terms: Terms) -> dict[str, Any]:
    """The formula's text, in which R finds the variables in the same order, and its constants."""
    terms = replace(terms, response=terms.response or name_expr("(grouping)"))
    text = terms.written()
    order = list(dict.fromkeys(member for term in terms.members for member in term))
    if order != sorted(order):
        every = replace(terms, members=(tuple(sorted(order)),), intercept=True).right_side()
        right = terms.right_side()
        text = f"{text.removesuffix(right)}{every} - {every} + {right}"
    lacking = {"True", "False"} - set(terms.mentioned)
    return {"text": text, "constants": {name: BUILT_IN[name] for name in sorted(lacking)}}


def r_computes_afresh(design: Design) -> bool:
    """Whether R takes an inner mean(), or a factor's codes, from new data and not the fit's."""
    kept = {each.code for each in design.structure.predictors if each.value in ("poly", "scale")}
    return bool(design.learned.ranks) or not kept.issuperset(design.learned.moments)


def _describe(design: Design, classes: tuple[Any, ...]) -> dict[str, Any] | None:
    """What R needs to turn new data into the design's columns; None if they are its columns."""
    if design.formula is None and not design.learned.codings:
        return None
    learned = [{"code": code, "levels": levels} for code, levels in design.learned.ranks.items()]
    described: list[dict[str, Any]] = [
        {
            "code": code,
            "count": moments.count,
            "mean": moments.mean,
            "centres": np.add(moments.centres[:-1], moments.origin),
            "spreads": np.array(moments.spreads),
        }
        for code, moments in design.learned.moments.items()
    ]
    coded = [
        {
            "code": code,
            "class": f"nmatrix.{len(labels)}" if kind == "block" else kind,
            "levels": labels if kind in ("factor", "ordered") else None,
        }
        for code, (kind, labels) in design.learned.codings.items()
    ]
    return {
        "formula": formula_for_r(design.structure),
        "response": _R_CLASSES.get(infer_dtype(classes), "factor"),
        "learned": learned + described,
        "coded": coded,
    }


@checks_keywords
def to_r(fit: LDA | QDA) -> Any:
    """The fit as an R object of class lda or qda, for R's predict(), print() and saveRDS().

    It holds no training rows, so R's predict() needs `newdata`.

    Returns
    -------
    rpy2.robjects.ListVector
    """
    model = mass_name(fit, "to_r")
    counts = fit.counts.to_numpy()
    is_integer = counts.dtype.kind == "i" and counts.sum() < 2**31
    counts = counts.astype(np.int32 if is_integer else float)
    parts = {"prior": fit.class_prior, "counts": counts, "means": fit.class_means}
    if isinstance(fit, LDA):
        parts |= {"scaling": fit.coefficients, "lev": fit.classes, "svd": fit.svd}
    else:
        parts |= {"scaling": fit.scaling, "ldet": fit.ldet, "lev": fit.classes}
    parts["N"] = counts.sum(keepdims=True, dtype=counts.dtype)
    described = _describe(fit.design, fit.classes)
    columns = fit.design.columns if fit.design.named else None
    mass = values.call("as_mass", model, parts, fit.classes, columns, described)
    if isinstance(mass, session.start().StrSexpVector):
        raise PydaError(f"R cannot take this fit's formula: {mass[0]}. Rename the column.")
    from rpy2.robjects import ListVector

    return ListVector(mass)


@checks_keywords
def from_r(obj: Any) -> LDA | QDA:
    """A MASS lda or qda object, as rpy2 holds it, as a pyda fit.

    It predicts as the R object does. It holds no training rows, so predict() needs `newdata`.
    """
    if not isinstance(obj, session.start().Sexp):
        raise PydaError(
            f"from_r() needs an R object from rpy2, not {type(obj).__name__}. Fetch it outside any "
            "converter context. For an .rds file use pyda.load()."
        )
    return fit_from_mass(values.to_python(values.call("portable", obj)))
