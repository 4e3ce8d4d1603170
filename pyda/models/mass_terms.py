"""The design of a MASS formula fit, from its `terms` and `xlevels`."""

from collections.abc import Iterator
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
from pyda.models.r_objects import NULL, RValue
from pyda.rbase.format import label_text

_FACTOR_MAKERS = ("factor", "as.factor", "ordered", "as.ordered", "relevel")
_R_CONSTANTS = ("T", "F", "pi")
_TRUTHS = ("TRUE", "FALSE", "T", "F", "True", "False")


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
    _require_standard_functions([terms.attributes["predvars"].data[row + 1] for row in used], scope)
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
    constants = {name for name in BUILT_IN if _is_constant(name, predictors, scope)}
    names = tuple(name for name in names_in([response, *predictors]) if name not in constants)
    inner = set(names) - {each.value for each in predictors if each.kind == "name"}
    for predictor in predictors:
        for name, kind in _inner_kinds(predictor, learned, names):
            if name in inner:
                learned.kinds.setdefault(name, kind)
    intercept = bool(terms.attribute("intercept")[0])
    structure = Terms("", response, tuple(predictors), members, intercept, names)
    design = Design(replace(structure, formula=structure.written()), learned)
    if list(design.columns) != columns:
        raise PydaError("its columns are coded in a way that pyda lacks, such as other contrasts.")
    return design


def _require_standard_functions(expressions: list[RValue], scope: RValue) -> None:
    """Refuse a call of a function that the formula's environment defines anew."""
    own = {name for at, name in enumerate(scope.names) if scope.data[at].kind == "function"}
    while own and expressions:
        if (node := expressions.pop()).kind == "call":
            function, *arguments = node.data
            if function.kind == "symbol" and function.data in own:
                raise PydaError(f"it calls a {function.data}() that is not R's standard one.")
            expressions += arguments


def _is_constant(name: str, predictors: list[Expr], scope: RValue) -> bool:
    """Whether T, pi or the like has its usual value. R does not record that it is a column."""
    is_usual = np.array_equal(scope[name].data, [BUILT_IN[name]])
    if not (is_usual if name in scope.names else name in _R_CONSTANTS):
        return False
    if any(names_in([predictor]) == [name] for predictor in predictors):
        return False
    nodes = (node for predictor in predictors for node in predictor.walk())
    operands = (arg.value for node in nodes for arg in _quantities(node) if arg.kind == "name")
    return name not in ("T", "F") or name not in operands


def _quantities(node: Expr) -> tuple[Expr, ...]:
    """The arguments for which nobody would write a truth value."""
    if node.kind == "call" and node.value not in ("cbind", "pmin", "pmax"):
        return () if node.value == "c" else node.args[:1]
    return () if {"==", "!=", "&", "|"} & set(node.tags) else node.args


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
        if typed != levels and (is_column or predictor.value not in _FACTOR_MAKERS):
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


def _inner_kinds(
    predictor: Expr, learned: Learned, columns: tuple[str, ...]
) -> Iterator[tuple[str, str]]:
    """R records no type for a column inside a call, but its use can show it."""
    coding = learned.codings.get(predictor.code)
    kind = {str: "factor", bool: "logical"}.get(type(coding.labels[0])) if coding else None
    if coding and coding.kind == "logical":  # A comparison says nothing of what it compares.
        kind = None
    for node in predictor.walk():
        operands, shown = node.args, None
        if node.kind == "call":
            operands = node.args[:1]
            shown = kind if node.value in _FACTOR_MAKERS else "logical" * (node.value == "ifelse")
        elif node.value == "!" or {"&", "|"} & set(node.tags):
            shown = "logical"
        elif {"==", "!=", "%in%"} & set(node.tags):
            if any(each.kind == "constant" and type(each.value) is str for each in node.walk()):
                shown = "factor"
            elif any(arg.text in _TRUTHS and arg.value not in columns for arg in node.args):
                shown = "logical"
        if shown:
            yield from ((arg.value, shown) for arg in operands if arg.kind == "name")
