"""What the names in a MASS formula stand for. R's terms leave that to their environment."""

from collections.abc import Iterator

import numpy as np

from pyda.data.formula.scope import Learned
from pyda.data.formula.syntax import Expr
from pyda.data.formula.terms import BUILT_IN, names_in
from pyda.errors import PydaError
from pyda.models.r_objects import RValue

FACTOR_MAKERS = ("factor", "as.factor", "ordered", "as.ordered", "relevel")
_R_CONSTANTS = ("T", "F", "pi")
_TRUTHS = ("TRUE", "FALSE", "T", "F", "True", "False")


def require_standard_functions(expressions: list[RValue], scope: RValue) -> None:
    """Refuse a call of a function that the formula's environment defines anew."""
    own = {name for at, name in enumerate(scope.names) if scope.data[at].kind == "function"}
    while own and expressions:
        if (node := expressions.pop()).kind == "call":
            function, *arguments = node.data
            if function.kind == "symbol" and function.data in own:
                raise PydaError(f"it calls a {function.data}() that is not R's standard one.")
            expressions += arguments


def is_constant(name: str, predictors: list[Expr], scope: RValue) -> bool:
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


def inner_kinds(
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
            shown = kind if node.value in FACTOR_MAKERS else "logical" * (node.value == "ifelse")
        elif node.value == "!" or {"&", "|"} & set(node.tags):
            shown = "logical"
        elif {"==", "!=", "%in%"} & set(node.tags):
            if any(each.kind == "constant" and type(each.value) is str for each in node.walk()):
                shown = "factor"
            elif any(arg.text in _TRUTHS and arg.value not in columns for arg in node.args):
                shown = "logical"
        if shown:
            yield from ((arg.value, shown) for arg in operands if arg.kind == "name")


def require_no_codes(predictor: Expr, learned: Learned) -> None:
    """Refuse a factor's codes, which follow levels that R did not keep."""
    for node in predictor.walk():
        if node.kind == "call" and node.value in ("as.numeric", "as.integer"):
            value = node.args[0]
            while value.kind == "group" or (value.kind, value.value) == ("call", "I"):
                value = value.args[0]
            is_made = value.kind == "call" and value.value in (*FACTOR_MAKERS, "cut")
            if is_made or value.kind == "name" and learned.kinds.get(value.value) == "factor":
                raise PydaError(f"R did not keep the levels behind {node.text}.")
