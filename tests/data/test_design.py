import contextlib
import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyda.core.matrix import dense
from pyda.data.design import Design, learn_columns, learn_formula, quote_name, update_formula
from pyda.data.formula.functions import FUNCTIONS
from pyda.data.frames import as_frame
from pyda.errors import PydaError

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "g": list("ab") * 6,
        "x": RNG.normal(size=12),
        "z": RNG.uniform(1, 2, 12),
        "k": [1, 2, 3, 4] * 3,
        "f": list("uvw") * 4,
        "o": pd.Categorical(["lo", "lo", "hi"] * 4, ["lo", "mid", "hi"], ordered=True),
        "b": [True, False, False] * 4,
    }
)
FRAME = as_frame(DATA)
RICH = "I(z > mean(z)) ~ poly(x, 2) + scale(z) * f + as.numeric(o) + factor(k) + b"


def matrix(design, data=DATA):
    return dense(design.matrix(design.new_frame(data)))


def learn(formula, data=DATA, rows=None):
    return learn_formula(formula, as_frame(data), rows)


def test_what_a_design_says_of_itself():
    design = learn("g ~ log(z) * f + . - x - k - o - b - z")
    assert design.columns == ("log(z)", "fv", "fw", "log(z):fv", "log(z):fw")
    assert (design.terms, design.assign) == (("log(z)", "f", "log(z):f"), (0, 1, 1, 2, 2))
    assert (design.variables, design.response, design.named) == (("z", "f"), "g", True)


def test_the_response_is_no_predictor():
    assert learn("g ~ g + x").terms == ("x",)


def test_a_withheld_column_may_be_subtracted_but_not_used():
    frame = as_frame(DATA[["g", "x", "k"]]).without(["k"])
    assert learn_formula("g ~ .", frame).terms == learn_formula("g ~ . - k", frame).terms == ("x",)
    with pytest.raises(PydaError, match="'k' holds the weights"):
        learn_formula("g ~ x + k", frame)


def test_one_row_gets_what_the_fit_learned():
    design = learn("g ~ I(x - mean(x)) + log(scale(z) + 9) + as.numeric(factor(k)) + I(o > 'lo')")
    for each in (design, learn(RICH)):
        np.testing.assert_array_equal(matrix(each, DATA.iloc[5].to_dict()), matrix(each)[5:6])


def test_a_message_spells_out_what_cannot_be_seen():
    with pytest.raises(PydaError, match=r"new level 'u\\n\\x1b'"):
        matrix(learn("g ~ f"), {"f": "u\n\x1b"})


def test_a_level_without_rows_is_dropped_and_then_unseen():
    design = learn("g ~ f + o", rows=np.flatnonzero(DATA["f"] != "u"))
    assert design.columns == ("fw", "o.L")
    with pytest.raises(PydaError, match="factor f has new level 'u'. .* fitted on 'v' and 'w'"):
        matrix(design)


def test_an_unused_category_of_new_data_is_harmless():
    new = DATA.assign(f=pd.Categorical(DATA["f"], ["new", "w", "v", "u"]))
    np.testing.assert_array_equal(matrix(learn("g ~ f"), new), matrix(learn("g ~ f")))


def test_numeric_levels_match_whatever_their_type():
    for k in (DATA["k"].astype("category"), (DATA["k"] / 10).astype("f4")):
        design = learn("g ~ factor(k)", DATA.assign(k=k))
        new = {"k": [2.0, None] if k.dtype == "category" else [0.2, None]}
        np.testing.assert_array_equal(matrix(design, new), [[1, 0, 0], [np.nan] * 3])


def test_many_levels_with_few_in_new_data():
    design = learn("~ factor(k)", {"k": np.arange(900) % 300})
    np.testing.assert_array_equal(matrix(design, {"k": 2})[0], np.arange(1, 300) == 2)


def test_intervals_are_levels():
    data = DATA.assign(k=pd.cut(DATA["k"], [0, 2, 4]).cat.as_unordered())
    design = Design.from_dict(json.loads(json.dumps(learn("g ~ k", data).to_dict())))
    assert design.columns == ("k(2, 4]",)
    np.testing.assert_array_equal(matrix(design, data)[:, 0], DATA["k"] > 2)


@pytest.mark.parametrize(("name", "value"), [("x", "1"), ("x", True), ("f", 1), ("b", 1.0)])
def test_a_changed_kind_is_an_error(name, value):
    with pytest.raises(PydaError, match=f"variable '{name}' was fitted with type"):
        matrix(learn(f"g ~ {name}"), {name: value})


def test_a_condition_takes_numbers():
    design = learn("g ~ ifelse(b, x, -x)")
    np.testing.assert_array_equal(matrix(design, {"b": [1, 0], "x": 2})[:, 0], [2, -2])
    np.testing.assert_array_equal(matrix(design, {"b": [3, 0], "x": 2})[:, 0], [2, -2])


@pytest.mark.parametrize("name", "xfob")
@pytest.mark.parametrize("nothing", [None, np.nan, pd.NA, pd.array([None], dtype="string")])
def test_a_missing_value_has_any_kind(name, nothing):
    assert np.isnan(matrix(learn(f"g ~ {name}"), {name: nothing})).all()


def test_undefined_results_are_quietly_missing():
    values = matrix(learn("g ~ log(x) + sqrt(x) + I(0/(x > 0))"))
    assert (np.isnan(values) == (DATA[["x"]] < 0).to_numpy()).all()


def test_small_integers_do_not_overflow():
    data = {"k": np.array([100, 120], np.int8), "j": np.array([200, 3], np.uint8)}
    expected = [[1e4, -200, 2e4], [14400, -3, 360]]
    np.testing.assert_array_equal(matrix(learn("~ I(k^2) + I(-j) + k:j", data), data), expected)


def test_poly_skips_missing_values():
    data = DATA.assign(x=DATA["x"].mask(DATA.index == 0))
    values = matrix(learn("g ~ poly(x, 2)", data), data)
    np.testing.assert_allclose(values[1:].T @ values[1:], np.eye(2), atol=1e-14)


def test_numbers_as_text():
    data = pd.DataFrame({"n": ["12", "?", "13", "12"]}, index=list("pqrs"))
    with pytest.raises(PydaError, match=r"column 'n'.* row q holds '\?'.*factor\(n\)"):
        learn_columns(as_frame(data))
    with pytest.raises(PydaError, match="numbers as text, such as '1,5'"):
        learn("~ n", {"n": ["1,5", "2,5"]})
    with pytest.raises(PydaError, match="row 1 holds 'n/a'"):
        learn("~ n", {"n": [1.5, "n/a", 2]})
    assert learn("~ factor(n)", data).columns == ("factor(n)12", "factor(n)13")
    np.testing.assert_array_equal(
        matrix(learn("~ as.numeric(n)", data), data).T, [[12, np.nan, 13, 12]]
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            [f"{i % 11}.5" if i % 3 == 0 else "?" for i in range(60)],
            r"row 1 holds '\?'.*na_strings=",
        ),
        ([f"{i % 30}%" for i in range(60)], "numbers as text, such as '0%'"),
        ([f"${i % 10}.50" for i in range(60)], r"such as '\$0.50'"),
        ([f"{i % 10} kg" for i in range(60)] + ["none"], "row 60 holds 'none'"),
    ],
)
def test_measurements_are_no_factor(cells, message):
    with pytest.raises(PydaError, match=message):
        learn("~ n", {"n": cells})
    assert len(learn("~ factor(n)", {"n": cells}).columns) == len(set(cells)) - 1


@pytest.mark.parametrize(
    "cells",
    [
        ["10 mg", "20 mg", "50 mg"],
        [*"12345", *["unasked"] * 6],
        [f"{years} years" for years in range(2, 12)],
        [f"{age}-{age + 9}" for age in range(0, 100, 10)],
    ],
)
def test_categories_may_hold_numbers(cells):
    assert len(learn("~ n", {"n": cells * 3}).columns) == len(set(cells)) - 1


def test_a_name_in_the_index():
    with pytest.raises(PydaError, match=r"'g' is in the index.*reset_index"):
        learn("g ~ x", DATA.set_index("g"))
    with pytest.raises(PydaError, match="'x' is in the index"):
        matrix(learn("g ~ x"), DATA.set_index(["g", "x"]))


@pytest.mark.parametrize("formula", ["~ f", "~ factor(f)", "~ as.numeric(f)", "~ relevel(f, '1')"])
def test_numbers_match_levels_of_text(formula):
    data = {"f": pd.Categorical(["0", "1", "1", None])}
    design = learn(formula, data)
    for new in ([0, 1, 1, None], pd.Categorical([0, 1, 1, None])):
        np.testing.assert_array_equal(matrix(design, {"f": new}), matrix(design, data))
    with pytest.raises(PydaError, match="new level '2'"):
        matrix(design, {"f": [0, 2]})


def test_text_matches_levels_of_numbers():
    design = learn("~ f", {"f": pd.Categorical([0, 1, 1])})
    np.testing.assert_array_equal(matrix(design, {"f": ["1", "0"]}), [[1], [0]])


@pytest.mark.parametrize("unit", [1, 0.001, 1e18])
def test_weighted_polynomials_are_orthonormal_after_saving(unit):
    weights = unit * np.tile([0, 1, 5, 2], 3)
    saved = learn_formula("g ~ poly(x, 2)", FRAME, weights=weights).to_dict()
    values = matrix(Design.from_dict(json.loads(json.dumps(saved))))
    np.testing.assert_allclose(values.T * weights @ values, np.eye(2), atol=1e-13)


def test_a_row_left_out_needs_no_weight():
    weights = np.r_[np.nan, -1, np.ones(10)]
    design = learn_formula(RICH, FRAME, np.arange(2, 12), weights)
    np.testing.assert_allclose(matrix(design), matrix(learn(RICH)), atol=1e-14)


@pytest.mark.parametrize("right", ["f", "x:f", "factor(k)", "as.numeric(factor(k))"])
def test_a_level_needs_a_row_with_weight(right):
    data = as_frame(DATA.assign(f=["z", *DATA["f"][1:]], k=[0, *DATA["k"][1:]]))
    with pytest.raises(PydaError, match="has level ('z'|'?0'?) only in rows of weight 0"):
        learn_formula(f"g ~ {right}", data, weights=np.r_[0, np.ones(11)])
    design = learn_formula(f"g ~ {right}", data, weights=np.r_[1, 0, np.ones(10)])
    assert design.columns == learn_formula(f"g ~ {right}", data).columns


def test_weighted_rows_repeat_their_levels():
    counted = as_frame({"f": list("abcdefghijkl")})
    assert len(learn_formula("~ f", counted, weights=np.full(12, 5)).columns) == 11


def test_a_large_frame_learns_what_a_small_one_does():
    large = pd.concat([DATA] * 4000, ignore_index=True)
    large.loc[len(large) - 1, "f"] = "last"
    design = learn("g ~ log(z) + I(x > 0) + f + I(!b)", large)
    assert design.columns == ("log(z)", "I(x > 0)TRUE", "fu", "fv", "fw", "I(!b)TRUE")
    assert matrix(design, large).shape == (48_000, 6)


def test_relearn_keeps_the_columns_and_the_classes():
    design, fold = learn(RICH), FRAME.take(np.flatnonzero(DATA["f"] != "w"))
    again = design.relearn(fold)
    assert again.columns == design.columns
    fresh = learn_formula("~ poly(x, 2) + scale(z)", fold)
    np.testing.assert_array_equal(dense(again.matrix(fold))[:, :3], fresh.matrix(fold))
    np.testing.assert_array_equal(again.response_values(FRAME), design.response_values(FRAME))


def test_select_is_a_formula_of_those_terms():
    chosen, direct = learn("g ~ f * scale(z) + poly(x, 2)").select([3]), learn("g ~ f:scale(z)")
    assert chosen.to_dict() == direct.to_dict()
    assert chosen.columns == ("fu:scale(z)", "fv:scale(z)", "fw:scale(z)")
    assert learn_columns(FRAME).select([4, 1]).columns == ("fv", "fw", "x")


def test_update_formula():
    assert update_formula(learn("g ~ x * f"), ". ~ . - x:f + `a b`") == "g ~ x + f + `a b`"
    assert update_formula(learn_columns(as_frame(np.eye(3))), ". ~ . - x2") == "~ x1 + x3"


def test_a_matrix_response():
    response = learn("cbind(x, z) ~ g").response_values(FRAME)
    pd.testing.assert_frame_equal(response, DATA[["x", "z"]])


@pytest.mark.parametrize(
    "design",
    [learn(RICH), learn("g ~ I(x * 0.12345678901234567) + (z > pi/2)"), learn_columns(FRAME)],
)
def test_a_design_survives_saving(design):
    saved = json.loads(json.dumps(design.to_dict(), allow_nan=False))
    for same in (
        Design.from_dict(saved),
        pickle.loads(pickle.dumps(design)),
        copy.deepcopy(design),
    ):
        assert same.to_dict() == saved
        assert same.columns == design.columns
        np.testing.assert_array_equal(matrix(same), matrix(design))


def damaged(value):
    """Copies of a JSON value with one thing wrong."""
    yield from (None, "?", -1, 1e400, 10**400, [], {}, [[]], True)
    if isinstance(value, dict):
        for key in value:
            yield {other: item for other, item in value.items() if other != key}
            yield from (value | {key: item} for item in damaged(value[key]))
    elif isinstance(value, list):
        for at in range(len(value)):
            yield value[:at] + value[at + 1 :]
            yield from ([*value[:at], item, *value[at + 1 :]] for item in damaged(value[at]))


def test_a_damaged_design_is_refused_or_still_consistent():
    refused = 0
    for saved in damaged(learn(RICH).to_dict()):
        try:
            design = Design.from_dict(saved)
            assert matrix(design).shape == (12, len(design.columns))
        except PydaError:
            refused += 1
    assert refused > 600


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("g", "has no ~"),
        ("g \u223c x", "pasted from a PDF"),
        ("g ~", "unexpected end of input"),
        ("g ~ x ~ z", "one ~"),
        ("df$g ~ df$x", "data=df"),
        ("g ~ my var", "backticks"),
        ("g ~ `x", "never closed"),
        ("g ~ X", "object 'X' not found.*Did you mean 'x'"),
        ("G ~ x", "object 'G' not found"),
        ("g ~ . - y", "object 'y' not found"),
        ("g ~ 1", "no predictors"),
        ("g ~ 2*x", r"I\(2 \* x\)"),
        ("g ~ x^0.5", "invalid power"),
        ("g ~ np.log(z)", "could not find function \"np.log\". Did you mean 'log'.* poly, scale"),
        ("g ~ C(k)", "Did you mean 'factor'"),
        ("g ~ eval('1')", "could not find function"),
        ("g ~ log(f)", "non-numeric argument in log"),
        ("g ~ log(z, bse = 2)", r"takes log\(x, base\)"),
        ("g ~ log(.)", "only as a term"),
        ("g ~ I(f > 'u')", "not meaningful for factors"),
        ("g ~ I(o > 'top')", "one of the levels"),
        ("g ~ I(0 < x < 1)", "do not chain"),
        ("g ~ I(2)", "single value"),
        ("g ~ poly(k, 4)", "4 distinct values"),
        ("g ~ poly(x, z)", "needs a constant"),
        ("g ~ poly(x, 0)", "whole number"),
        ("g ~ cut(x, 3)", "breaks written out"),
        ("g ~ cut(x, quantile(x))", "needs a constant"),
        ("g ~ cut(x, c(0, 0, 1))", "'breaks' are not unique"),
        ("g ~ cut(x, c(-9, 0, 9), labels = 'a')", "give 2 labels"),
        ("g ~ I(x > median(x))", 'could not find function "median"'),
        ("g ~ round(x, 0.5)", "whole number"),
        ("g ~ scale(x - x)", "constant column"),
        ("g ~ factor(z > 0)", "2 or more levels"),
        ("g ~ factor(x)", "looks like an identifier"),
        (3, "a formula is text"),
    ],
)
def test_messages(formula, message):
    with pytest.raises(PydaError, match=message):
        learn(formula)


def test_wide_formulas_work():
    names = [f"v{j}" for j in range(20_000)]
    frame = as_frame(pd.DataFrame(RNG.normal(size=(3, 20_000)), columns=names))
    assert learn_formula("v0 ~ .", frame).matrix(frame).shape == (3, 19_999)
    mixed = as_frame(frame.to_pandas().assign(f=list("uvu")))
    assert learn_formula("v0 ~ .", mixed).matrix(mixed).shape == (3, 20_000)
    written = " + ".join(names[:5000])
    assert learn_formula(f"~ {written}", frame).columns == tuple(names[:5000])
    total = learn_formula(f"~ I({written})", frame).matrix(frame)
    np.testing.assert_allclose(dense(total)[:, 0], frame.to_pandas()[names[:5000]].sum(axis=1))


@pytest.mark.parametrize(
    ("right", "message"),
    [
        (".^2", "too many terms"),
        ("*".join(f"v{j}" for j in range(40)), "too many terms"),
        ("/".join(f"v{j}" for j in range(3000)), "too many terms"),
        ("(" * 5000 + "v1" + ")" * 5000, "nests"),
        ("log(" * 5000 + "v1" + ")" * 5000, "nests"),
        ("-" * 5000 + "v1", "nests"),
        ("I(" + "v1^" * 5000 + "2)", "nests"),
        ("v1" + "+v1" * 200_000, "names and operators"),
        ("I(v1 %in% 1:1e12)", "at most 5,000"),
        (":".join(f"factor(v{j})" for j in range(30)), "200,000 columns"),
    ],
    ids=range(10),
)
def test_formulas_beyond_the_limits(right, message):
    frame = as_frame(pd.DataFrame(np.tile([[0.0], [1.0]], 3000)).add_prefix("v"))
    with pytest.raises(PydaError, match=message):
        learn_formula(f"~ {right}", frame)


def test_the_deepest_formula_works():
    design = learn("g ~ " + "as.factor(" * 48 + "f" + ")" * 48)
    np.testing.assert_array_equal(matrix(copy.deepcopy(design)), matrix(learn("g ~ f")))


@pytest.mark.parametrize("rows", [150, 50_000])
@pytest.mark.parametrize("formula", ["~ .", "~ factor(id)", "~ factor(n)"])
def test_an_identifier_is_no_factor(formula, rows):
    data = {"id": np.char.add("row", np.arange(rows).astype(str)), "n": np.arange(rows)}
    with pytest.raises(PydaError, match="looks like an identifier"):
        learn(formula, data)


def test_a_matrix_beyond_memory():
    frame = as_frame({"k": np.arange(800) % 400, "j": np.arange(800) // 2})
    design = learn_formula("~ factor(k):factor(j)", frame)
    huge = np.broadcast_to(0, 10**8)
    with pytest.raises(PydaError, match="100,000,000 rows and 160,000 columns"):
        design.matrix(as_frame({"k": huge, "j": huge}))


@given(st.text(max_size=8))
def test_any_name_can_be_quoted(name):
    design = learn(f"~ log({quote_name(name)})", {name: [1.0]})
    assert Design.from_dict(design.to_dict()).variables == (name,)


ATOMS = [*DATA, ".", "0", "1", "2", "1e400", "NA", "TRUE", "pi", "'u'", "c(1, 2)", "c()", "1:4"]
SYMBOLS = "+ - * / : ^ %in% %% %/% > == & |".split()  # noqa: SIM905
KEYWORDS = [
    "",
    "",
    "",
    "",
    "raw = ",
    "levels = ",
    "labels = ",
    "center = ",
    "scale = ",
    "ordered = ",
]


def random_expression(rng, depth):
    shape = rng.integers(5) if depth else 0
    if shape == 0:
        return rng.choice(ATOMS if rng.random() < 0.5 else list(DATA))
    first, second = (random_expression(rng, rng.integers(depth)) for _ in range(2))
    if shape == 1:
        return f"{rng.choice(['', '', '-', '!'])}({first} {rng.choice(SYMBOLS)} {second})"
    more = [f", {rng.choice(KEYWORDS)}{arg}" for arg in (second, rng.choice(ATOMS))]
    return f"{rng.choice(list(FUNCTIONS))}({first}{''.join(more[: rng.choice([0, 0, 1, 2])])})"


def check_result_or_error(formula):
    """Whether `formula` gave a design, which must then replay row by row and after saving."""
    try:
        design = learn(formula)
    except PydaError:
        return False
    values = matrix(design)
    assert values.shape == (12, len(design.columns)), formula
    loaded = Design.from_dict(json.loads(json.dumps(design.to_dict(), allow_nan=False)))
    np.testing.assert_allclose(matrix(loaded, DATA[7:8]), values[7:8], err_msg=formula)
    assert matrix(design, DATA[:0]).shape == (0, len(design.columns)), formula
    with contextlib.suppress(PydaError):
        assert len(design.response_values(FRAME)) == 12
    return True


def test_random_expressions():
    rng = np.random.default_rng(1)
    lefts = (random_expression(rng, 2) if rng.random() < 0.1 else "g" for _ in range(2200))
    assert sum(check_result_or_error(f"{a} ~ {random_expression(rng, 3)}") for a in lefts) > 400


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*ATOMS, *SYMBOLS, *"()~,=`'\\#$ ", "I(", "poly("]) | st.text(max_size=2),
        max_size=8,
    )
)
def test_any_text(pieces):
    check_result_or_error("g ~ " + "".join(pieces))
