"""The design of a MASS formula fit, from its `terms` and `xlevels`."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyda.data.design import Design
from pyda.data.formula.functions import FUNCTIONS
from pyda.data.formula.moments import Moments
from pyda.data.formula.scope import Coding, Learned
from pyda.data.formula.syntax import Expr, name_expr, parse_expression
from pyda.data.formula.terms import BUILT_IN, Terms, names_in
from pyda.errors import PydaError
from pyda.models.mass_names import (
    FACTOR_MAKERS,
    inner_kinds,
    is_constant,
    require_no_codes,
    require_standard_functions,
)
from pyda.models.r_objects import NULL, RValue
from pyda.rbase.format import label_text


def typed_labels(texts: list[str]) -> list[Any]:
    """The numbers or booleans that R wrote as `texts`, or else the texts."""
    if set(texts) <= {"FALSE", "TRUE"}:
        return [text == "TRUE" for text in texts]
    try:
        numbers = [float(text) for text in texts]
    except (TypeError, ValueError):
        return texts
    pairs = zip(numbers, texts, strict=True)
    if not all(text in (label_text(number), f"{number:.0f}") for number, text in pairs):
        return texts
    return [int(number) for number in numbers] if all(map(float.is_integer, numbers)) else numbers


def data_classes(mass: RValue) -> dict[str, str]:
    """R's class of each variable of the formula, the response first."""
    classes = mass["terms"].attributes.get("dataClasses")
    return dict(zip(classes.names, classes.data, strict=False)) if classes else {}


def design_from_terms(mass: RValue, columns: list[str]) -> Design:
    """The design that gives `columns`, or a PydaError that says why there is none."""
    terms, classes = mass["terms"], data_classes(mass)
    if not {"factors", "predvars"} <= set(terms.attributes):
        raise PydaError("its terms are incomplete.")
    factors = terms.attribute("factors")
    labels = terms.attributes["factors"].attribute("dimnames")[0]
    used = np.flatnonzero(factors.any(axis=1))
    scope = terms.attributes.get(".Environment", NULL)
    require_standard_functions([terms.attributes["predvars"].data[row + 1] for row in used], scope)
    learned, predictors = Learned(), []
    for row in used:
        predictor = parse_expression(labels[row])
        key = predictor.value if predictor.kind == "name" else labels[row]
        predictor = _with_moments(predictor, terms.attributes["predvars"].data[row + 1], learned)
        kind, levels = classes.get(key, "numeric"), mass["xlevels"][key].plain()
        predictors.append(_with_coding(predictor, kind, levels, columns, learned))
    try:
        response = parse_expression(labels[0])
    except PydaError:
        response = name_expr(labels[0])
    members = tuple(tuple(np.flatnonzero(term).tolist()) for term in factors[used].T)
    constants = {name for name in BUILT_IN if is_constant(name, predictors, scope)}
    names = tuple(name for name in names_in([response, *predictors]) if name not in constants)
    inner = set(names) - {each.value for each in predictors if each.kind == "name"}
    for predictor in predictors:
        for name, kind in inner_kinds(predictor, learned, names):
            if name in inner:
                learned.kinds.setdefault(name, kind)
    for predictor in predictors:
        require_no_codes(predictor, learned)
    intercept = bool(terms.attribute("intercept")[0])
    structure = Terms("", response, tuple(predictors), members, intercept, names)
    design = Design(replace(structure, formula=structure.written()), learned)
    if list(design.columns) != columns or _has_other_contrasts(mass, design):
        raise PydaError("its columns are coded in a way that pyda lacks, such as other contrasts.")
    return design


def _has_other_contrasts(mass: RValue, design: Design) -> bool:
    """With levels such as 0 and 1, other contrasts give their columns the usual names."""
    classes = data_classes(mass)
    for name in mass["contrasts"].names:
        usual = "contr.poly" if classes.get(name) == "ordered" else "contr.treatment"
        if mass["contrasts"][name].kind != "text" or mass["contrasts"][name].data != [usual]:
            return True
    # MASS seldom keeps its contrasts, but no column of 0s and 1s has a negative mean.
    codings, terms = design.learned.codings, design.structure
    dummies = {code for code, coding in codings.items() if coding.kind in ("factor", "logical")}
    is_dummy = [all(terms.predictors[at].code in dummies for at in term) for term in terms.members]
    return bool((mass["means"].plain()[:, np.take(is_dummy, design.assign)] < 0).any())


def _is_raw(call: Expr) -> bool:
    pairs = zip(call.tags, call.args, strict=True)
    return any(tag == "raw" and arg.text in ("TRUE", "T") for tag, arg in pairs)


def _with_moments(predictor: Expr, replayed: RValue, learned: Learned) -> Expr:
    """Learn what R kept of poly() and scale(), which is only of a term's outermost call."""
    for node in predictor.walk():
        if node.kind != "call":
            continue
        # R kept neither the breaks of cut(x, 3) nor the types of what interaction() combines.
        is_counted_cut = node.value == "cut" and not any(arg.value == "c" for arg in node.args[1:2])
        if node.value not in (*FUNCTIONS, "c") or node.value == "interaction" or is_counted_cut:
            raise PydaError(f"it calls {node.value}().")
        learns = node.value in ("poly", "scale", "mean", "sd") and not _is_raw(node)
        if learns and (node is not predictor or node.value in ("mean", "sd")):
            raise PydaError(f"R did not keep the value of {node.text}.")
    if predictor.kind != "call":
        return predictor
    if predictor.value == "poly" and not _is_raw(predictor):
        if not {"alpha", "norm2"} <= set(replayed["coefs"].names):
            raise PydaError(f"R did not keep the coefficients of {predictor.text}.")
        centres, norms = (replayed["coefs"][name].data for name in ("alpha", "norm2"))
        # The degree may be a variable of R's workspace.
        written = parse_expression(f"poly({predictor.args[0].code}, {len(centres)})")
        predictor = written._replace(text=predictor.text)
        spreads = tuple(np.sqrt(norms[2:] / norms[1:-1]).tolist())
        moments = Moments(round(norms[1]), 0.0, (*centres.tolist(), 0.0), spreads)
        learned.moments[predictor.code] = moments
    elif predictor.value == "scale":
        centre, divisor = (replayed[name] for name in ("center", "scale"))
        origin = float(centre.data[0]) if centre.kind == "numbers" else 0.0
        positional = [a for tag, a in zip(predictor.tags, predictor.args, strict=True) if not tag]
        named = [a for tag, a in zip(predictor.tags, predictor.args, strict=True) if tag[:1] == "s"]
        is_uncentred = any(arg.text in ("FALSE", "F") for arg in positional[1:2])
        if centre.kind != "numbers" and not is_uncentred:
            raise PydaError(f"R did not keep the centre of {predictor.text}.")
        if all(arg.text in ("TRUE", "T") for arg in named + positional[2:]):
            # Two rows whose standard deviation is R's divisor.
            spread = float(divisor.data[0]) / 2**0.5
            learned.moments[predictor.code] = Moments(2, origin, (0.0, 0.0), (spread,))
        else:
            learned.moments[predictor.code] = Moments(2, origin, (0.0,), ())
    return predictor


def _with_coding(
    predictor: Expr, kind: str, levels: list[str] | None, columns: list[str], learned: Learned
) -> Expr:
    is_column = predictor.kind == "name"
    if kind == "logical":
        learned.codings[predictor.code] = Coding("logical", (False, True))
        if is_column:
            learned.kinds[predictor.value] = "logical"
    elif levels:
        if is_column:
            learned.kinds[predictor.value] = "factor"
        typed = typed_labels(levels)
        if typed != levels and (is_column or predictor.value not in FACTOR_MAKERS):
            # Levels such as "1" must take both numbers and text.
            as_text = parse_expression(f"as.character({predictor.code})")
            predictor, typed = as_text._replace(text=predictor.text), levels
        coding = "ordered" if kind == "ordered" else "factor"
        learned.codings[predictor.code] = Coding(coding, tuple(typed))
    elif kind.startswith("nmatrix.") and (width := int(kind.removeprefix("nmatrix."))) > 1:
        if is_column:
            raise PydaError(f"{predictor.text} is a matrix.")
        own = [name for name in columns if name.startswith(predictor.text) and ":" not in name]
        suffixes = [name.removeprefix(predictor.text) for name in own]
        numbered = map(str, range(1, width + 1))
        learned.codings[predictor.code] = Coding("block", tuple(suffixes or numbered))
    return predictor
