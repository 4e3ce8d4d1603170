"""Formulas against R's model.matrix: names, order and values, at the fit and on new data."""

import json
import random

import numpy as np
import pandas as pd
import pytest

from pyda.data.design import Design, learn_formula, quote_name, update_formula
from pyda.data.formula.syntax import parse_expression
from pyda.data.frames import as_frame
from pyda.rbase.levels import factorize
from validation.live_r import r, r_object


def make_data(seed, rows):
    rng = np.random.default_rng(seed)

    def labels(*levels):
        return rng.permutation(np.resize(np.array(levels), rows))

    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "Sepal.Length": rng.uniform(1, 9, rows),
            "g": labels("a", "b"),
            "año": rng.normal(50, 5, rows),
            "my var": rng.uniform(1, 2, rows),
            "k": labels(2, 4, 6, 10).astype(np.int32),
            "f": labels("u", "V", "w"),
            "my f": pd.Categorical(labels("p", "q"), ["q", "p"]),
            "o": pd.Categorical(labels("lo", "mid", "hi"), ["lo", "mid", "hi"], ordered=True),
            "b": labels(True, False),
        }
    )


TRAIN, NEW = make_data(1, 60), make_data(2, 24)
for row, name in enumerate(["x", "Sepal.Length", "año", "my var", "my f", "o"]):
    NEW.loc[row, name] = np.nan

NAMES = ["x", "Sepal.Length", "año", "`my var`", "k", "f", "`my f`", "o", "b"]
CALLS = """log(Sepal.Length); log(x); log(año,2); log(año, base=3); log2(k); log10(año); log1p(k)
sqrt(`my var`); exp(x); abs(x); I(x^2); I(x**3); I(-x^2); I(2^-x); I((x+1)/k); I(x*año-k/2)
I(k%%3); I(-k %/% 4); I(x>0); I(x>=0&k<5); I(!b|x<0); I(f=='u'); I(f!="w"); I(o>="mid"); I(k==4)
I(k %in% c(2,6)); I(f %in% c("u","V")); I(k%in%1:4); I(1e5*x); I(x/1000); I(x+.0001); I(b*x)
poly(x,2); poly(año, 3); poly(x,1); poly(año,degree=2); poly(x, 2, raw=TRUE); poly(k,3,raw=T)
poly(log(Sepal.Length), 2); scale(x); scale(año, scale=FALSE); scale(año, center=FALSE)
scale(k, center=3, scale=2); scale(log(k)); factor(k); as.factor(k); factor(f)
ordered(k); ordered(f); factor(b); factor(o); factor(k/3); factor(k, levels=c(10,2,6,4))
factor(k, labels=c("A","B","C","D")); factor(f, ordered=TRUE); as.numeric(o); as.numeric(b)
as.numeric(`my f`); as.numeric(factor(k)); as.integer(año); relevel(factor(f), ref="w")
ifelse(x>0, x, 0); ifelse(k>4, "big", "small"); pmin(x, 0); pmax(x, k/9, 0.3); sin(2*pi*x)
floor(x); ceiling(x); sign(x); cbind(x, k); I(f); as.character(k); (x > 0); is.na(x)
round(x); round(año, 1); round(año, digits=-1); cut(x, c(-Inf,0,0.54321,Inf)); interaction(f, b)
cut(k, c(0,5,Inf)); cut(k, c(0,5,Inf), right=FALSE); cut(k, c(-Inf,5,20))
cut(k, c(2,4,10)); cut(k, breaks=c(10,2,4), include.lowest=TRUE); cut(k, c(2,6,10), right=FALSE)
cut(k, c(2,6,10), right=F, include.lowest=T); cut(k, c(0,5,1e4), labels=c("low","high"))
cut(k, c(0,3,7), labels=FALSE); cut(k, c(0,3.9999,4.0001,10)); interaction(k, `my f`, drop=TRUE)
as.numeric(interaction(b, o))"""
CALLS = [call.strip() for call in CALLS.replace("\n", ";").split(";")]

MODEL_MATRICES = """
lapply(formulas, function(text) {
  frame <- model.frame(as.formula(text), train, na.action = na.pass)
  terms <- terms(frame)
  fitted <- model.matrix(terms, frame)
  new <- model.frame(terms, new, na.action = na.pass, xlev = .getXlevels(terms, frame))
  keep <- attr(fitted, "assign") > 0
  list(columns = as.character(colnames(fitted)[keep]), terms = attr(terms, "term.labels"),
       assign = attr(fitted, "assign")[keep] - 1, train = fitted[, keep, drop = FALSE],
       new = model.matrix(terms, new)[, keep, drop = FALSE])
})"""


def random_terms(rng, pool, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(pool)
    left, right = (random_terms(rng, pool, depth - 1) for _ in range(2))
    operator = rng.choice(["+"] * 5 + [":", ":", "*", "*", "-", "/", " %in% ", "^"])
    if operator == "^":
        return f"({left} + {right})^{rng.choice([2, 3])}"
    return f"({left}){operator}({right})" if rng.random() < 0.4 else f"{left}{operator}{right}"


def random_formula(seed):
    rng = random.Random(seed)
    pool = rng.sample(NAMES, 3) + rng.sample(CALLS, 2)
    ending = rng.choice(["", "", "", "", " - 1", " + 0", " + .", " + . - x"])
    return f"g ~ {random_terms(rng, pool, rng.choice([1, 2, 2, 3]))}{ending}"


def assert_as_in_r(formulas):
    """Returns how many of `formulas` had any terms to compare."""
    compared = 0
    results = r(MODEL_MATRICES, formulas=formulas, train=TRAIN, new=NEW)
    for formula, expected in zip(formulas, results, strict=True):
        if not expected["terms"]:
            with pytest.raises(ValueError, match="no predictors"):
                learn_formula(formula, as_frame(TRAIN))
            continue
        design = learn_formula(formula, as_frame(TRAIN))
        assert list(design.terms) == expected["terms"], formula
        assert list(design.columns) == expected["columns"], formula
        assert list(design.assign) == list(expected["assign"]), formula
        loaded = Design.from_dict(json.loads(json.dumps(design.to_dict(), allow_nan=False)))
        for ours, theirs in [
            (design.matrix(as_frame(TRAIN)), expected["train"]),
            (loaded.matrix(loaded.new_frame(NEW)), expected["new"]),
        ]:
            np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-11, err_msg=formula)
        compared += 1
    return compared


def test_every_function():
    assert assert_as_in_r([f"g ~ {call}" for call in CALLS]) == len(CALLS)


def test_corners_of_the_algebra():
    sides = """.; .^2; . - x; .*f; k:x + .; f:o; x:f; f - 1; o - 1; b + 0; 0 + x + x:f + o; x:f - 1
    x:f + o:b - 1; f:o + x:f; x:k + x:f; f/x; (f + o)/x; x %in% (f + b); -x + k; -1 + f; +x; f - 0
    f - (x - 1); x*1; 1*x; x:1 + k; x/1; x %in% 1; (x + f)^2 - x:f; x:x; x + x; x | b
    (x + k + f:b)^20; f*o*b - f:o; poly(x, 2):f + poly(x, 2):poly(k, 2); x # note"""
    formulas = [f"g ~ {side}" for side in sides.replace("\n", ";").split(";")]
    assert_as_in_r([*formulas, "log(k) ~ .", "I(x > k) ~ .", "factor(k) ~ k + x", "~ x + f"])


def test_generated_formulas():
    assert assert_as_in_r([random_formula(seed) for seed in range(400)]) > 380


def test_subset_and_missing_rows_do_not_change_what_is_learned():
    data = TRAIN.assign(x=TRAIN["x"].mask(TRAIN.index == 3))
    formula, rows = "g ~ scale(x) + poly(año, 2) + f", np.arange(4, 40)
    frame = as_frame(data)
    expected = r(
        "m <- model.frame(as.formula(text), d, subset = 5:40); model.matrix(terms(m), m)[, -1]",
        text=formula,
        d=data,
    )
    ours = learn_formula(formula, frame, rows).matrix(frame.take(rows))
    np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_whole_weights_are_repeated_rows():
    formula = "g ~ poly(x, 3) + scale(año) + I((k - mean(k)) / sd(k)) + f"
    weights = np.tile([0, 1, 5], 20)
    repeated = TRAIN.iloc[np.repeat(range(60), weights)].reset_index(drop=True)
    expected = r("model.matrix(as.formula(text), d)[, -1]", text=formula, d=repeated)
    frame = as_frame(TRAIN)
    for design in (
        learn_formula(formula, frame, weights=weights),
        learn_formula(formula, frame).relearn(frame, weights),
    ):
        np.testing.assert_allclose(design.matrix(as_frame(repeated)), expected, atol=1e-12)


@pytest.mark.parametrize("digits", [-2, -1, 0, 1, 2, 3, 15])
def test_round_breaks_ties_as_r_does(digits):
    x = np.r_[np.arange(-3000, 3000) / 200, np.arange(2000) / 2000, np.arange(-99, 99) * 5, 1e300]
    frame = as_frame({"x": x})
    ours = learn_formula(f"~ round(x, {digits})", frame).matrix(frame)
    np.testing.assert_allclose(np.ravel(ours), r(f"round(x, {digits})", x=x), rtol=1e-14)


@pytest.mark.parametrize("choices", ['"NA"', "NA", 'c("a", NA)', 'c("a", "NA")'])
def test_the_text_na_is_not_a_missing_value(choices):
    frame = as_frame({"f": ["a", "NA", None]})
    ours = learn_formula(f"~ I(f %in% {choices})", frame).matrix(frame)
    np.testing.assert_array_equal(np.ravel(ours), r(f'c("a", "NA", NA) %in% {choices}'))


def test_levels_match_by_text():
    train = pd.DataFrame({"f": pd.Categorical(["0", "1", "2"] * 2)})
    expected = r(
        "model.matrix(~ factor(f), new, xlev = list(`factor(f)` = levels(train$f)))[, -1]",
        train=train,
        new=pd.DataFrame({"f": [2.0, 0.0]}),
    )
    for formula in ("~ f", "~ factor(f)"):
        ours = learn_formula(formula, as_frame(train)).matrix(as_frame({"f": [2.0, 0.0]}))
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("levels", [2, 5, 12])
def test_polynomial_contrasts(levels):
    frame = as_frame({"k": np.tile(np.arange(levels), 2)})
    design = learn_formula("~ ordered(k)", frame)
    expected = r_object(f"contr.poly({levels})")
    assert design.columns == tuple(f"ordered(k){name}" for name in expected.colnames)
    np.testing.assert_allclose(design.matrix(frame)[:levels], np.array(expected), atol=1e-12)


@pytest.mark.parametrize("left", ["g", "factor(k)", "I(x > 0)", "año > mean(año)", "`my f`"])
def test_responses(left):
    frame = as_frame(TRAIN)
    codes, _ = factorize(learn_formula(f"{left} ~ b", frame).response_values(frame))
    assert list(codes + 1) == list(r(f"as.integer(as.factor(with(d, {left})))", d=TRAIN))


def test_update():
    olds = ["g ~ x + k * f", "g ~ x + log(k) - 1", "g ~ .", "factor(k) ~ poly(x, 2) + `my var`"]
    changes = [
        ". ~ . - x",
        "~ . + b",
        ". ~ .^2",
        "`my f` ~ . - `my f`",
        ". ~ o:.",
        "factor(.) ~ . - k:f + 1",
    ]
    for old in olds:
        for change in changes:
            expected = r(
                "deparse1(update(formula(terms(as.formula(old), data = d)), as.formula(change)))",
                old=old,
                change=change,
                d=TRAIN,
            )[0]
            ours = update_formula(learn_formula(old, as_frame(TRAIN)), change)
            assert ours == " ".join(expected.split()), (old, change)


def test_names_and_numbers_are_written_as_r_writes_them():
    names = ["a", "a.b", "a_b", "_a", ".a", ".2", "2a", "a b", "if", "TRUE", "T", "é", "a-b", "a`b"]
    names += ["a\\b", "m²", "变量", "NA", "NA_real_", "a\nb", "Größe", "हिंदी", "€"]
    expected = r("sapply(n, function(s) deparse(as.name(s), backtick = TRUE))", n=names)
    assert list(map(quote_name, names)) == expected
    rng = np.random.default_rng(0)
    numbers = [
        float(f"{digits}e{power}")
        for digits in (1, 15, -25, 1234, 123456789, *rng.random(3))
        for power in range(-12, 22)
    ]
    assert [parse_expression(repr(number)).text for number in numbers] == r(
        "sapply(x, deparse)", x=numbers
    )
