"""Fits that cross between pyda and R must predict alike on both sides."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pyda
from pyda import PydaError, PydaWarning
from pyda.r import compare, from_r, to_r
from validation.live_r import r, r_object, r_text

pytestmark = pytest.mark.filterwarnings("ignore:method=.* gives MASS's numbers")

IRIS = pyda.datasets.load("iris")
METHODS = ["plug-in", "predictive", "debiased"]


def made_up(rows, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=rows)
    return pd.DataFrame(
        {
            "g": pd.Categorical.from_codes(codes, ["zeta", "año", 'a"); stop("']),
            "x": rng.normal(codes + 5),
            "y": rng.gamma(3, size=rows) + codes % 2,
            "odd name`": rng.normal(size=rows),
            "sex": rng.choice(["f", "m"], rows).astype(object),
            "size": pd.Categorical.from_codes(rng.integers(3, size=rows), ["s", "m", "l"], True),
            "flag": rng.random(rows) < 0.5,
            "cyl": rng.choice([4, 6, 10], rows),
        }
    )


TRAIN, NEW = made_up(240, 1), made_up(12, 2)
NEW.loc[3, "x"] = np.nan
FORMULAS = [
    "g ~ .",
    "g ~ poly(x, 3) + scale(y) + log(y)",
    "g ~ scale(x, center = FALSE) + scale(y, scale = FALSE) + poly(cyl, 1)",
    "g ~ scale(x, center = 2) + poly(y, 2, raw = TRUE)",
    "g ~ size:sex + x + sex + size",
    "g ~ x + factor(cyl) + I(sex == 'm') + flag:y",
    "g ~ poly(x, 2) * factor(sex) + ordered(cyl)",
    "x > 6 ~ y + cbind(cyl, x)",
    "cyl ~ x + factor(flag)",
]


def assert_predicts_alike(fit, mass, newdata, **options):
    ours = fit.predict(newdata, **options)
    theirs = r(
        "p <- do.call(predict, c(list(mass, newdata), method = method, dimen = dimen))\n"
        "list(posterior = p$posterior, x = p[['x']], levels = colnames(p$posterior))",
        mass=mass, newdata=newdata, method=options.get("method"), dimen=options.get("dimen"),
    )  # fmt: skip
    np.testing.assert_allclose(ours.posterior, theirs["posterior"], atol=1e-9)
    assert [str(level).upper() for level in ours.posterior] == [*map(str.upper, theirs["levels"])]
    if theirs["x"] is not None:
        np.testing.assert_allclose(ours.x, theirs["x"], atol=1e-9)


def fit_in_r(model, formula, more=""):
    return r_object(f"{model}(as.formula(formula), d {more})", formula=formula, d=TRAIN)


@pytest.mark.parametrize("model", ["lda", "qda"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_formula_fits_cross_both_ways(model, formula):
    mass, fit = fit_in_r(model, formula), getattr(pyda, model)(formula, data=TRAIN)
    for method in METHODS:
        assert_predicts_alike(from_r(mass), mass, NEW, method=method)
    assert_predicts_alike(fit, to_r(fit), NEW)
    assert_predicts_alike(from_r(to_r(fit)), to_r(fit), NEW[:1])
    assert_predicts_alike(from_r(mass), to_r(from_r(mass)), NEW[:3])
    comparison = compare(fit, NEW)
    assert comparison.ok and "model matrix" not in comparison.reason, comparison


def test_to_r_keeps_what_inner_calls_learned():
    fit = pyda.lda("g ~ I((x - mean(x)) / sd(y)) + as.numeric(size) + exp(scale(y))", data=TRAIN)
    assert_predicts_alike(fit, to_r(fit), NEW[NEW["size"] != "s"])
    assert "model matrix" in compare(fit, NEW).reason
    assert compare(fit, NEW).ok


@pytest.mark.parametrize("model", ["lda", "qda"])
@pytest.mark.parametrize("method", ["moment", "mle", "t", "mve"])
def test_every_estimator(model, method):
    mass = r_object(f"set.seed(1); {model}(iris[1:4], iris$Species, 1:3 / 6, method = '{method}')")
    fit = from_r(mass)
    assert fit.method == method
    for rule in METHODS:
        assert_predicts_alike(fit, mass, IRIS.iloc[::7, :4], method=rule)
    ours = getattr(pyda, model)(IRIS.iloc[:, :4], IRIS["Species"], [0.2, 0.3, 0.5], method=method)
    assert compare(ours).ok, compare(ours)


def test_arrays_and_text_columns_cross():
    x = IRIS.iloc[:, :4].to_numpy()
    fit = pyda.lda(x, IRIS["Species"])
    assert_predicts_alike(from_r(to_r(fit)), to_r(fit), x, dimen=1)
    fit = pyda.lda(TRAIN[["x", "sex", "odd name`"]], TRAIN["g"])
    assert_predicts_alike(fit, to_r(fit), NEW)
    assert compare(fit, NEW).ok


@pytest.mark.parametrize("response", ["cyl", "flag"])
def test_numbers_and_booleans_come_back_as_such(response):
    fit = pyda.lda(f"{response} ~ x + sex", data=TRAIN)
    assert from_r(to_r(fit)).classes == fit.classes


def test_a_name_that_rs_formulas_cannot_hold_is_refused():
    fit = pyda.lda("g ~ .", data=TRAIN[["g", "x"]].rename(columns={"x": "."}))
    with pytest.raises(PydaError, match="Rename the column"):
        to_r(fit)


def test_compare_verifies_what_mass_gets_wrong():
    noisy = compare(pyda.lda("Species ~ .", data=IRIS, tol=1e-25))
    assert noisy.status == "known-difference" and "rounding noise" in noisy.reason
    assert compare(pyda.lda("g ~ x + y", data=TRAIN, method="mve", tol=1e-25)).ok
    far = compare(pyda.qda("g ~ x", data=TRAIN), {"x": [1e200, 1]})
    assert far.status == "known-difference" and "logarithms" in far.reason
    assert compare(pyda.lda("g ~ factor(n)", data=TRAIN.assign(n=TRAIN["cyl"] * 10**5))).ok


def test_r_prints_a_converted_fit_as_its_own():
    fit = pyda.lda("Species ~ .", data=IRIS)
    printed = r_text("fit", fit=to_r(fit))
    assert printed.partition("Prior")[2] == str(fit).partition("Prior")[2]
    assert (
        "rows left in pyda"
        in r("tryCatch(predict(fit), error = conditionMessage)", fit=to_r(fit))[0]
    )


def test_levels_that_look_like_numbers_take_numbers_and_text():
    mass = r_object("d$cyl <- factor(d$cyl); k <- 2; lda(g ~ poly(x, k) + cyl, d)", d=TRAIN)
    as_text = NEW.assign(cyl=NEW["cyl"].astype(str).astype(object))
    assert_predicts_alike(from_r(mass), mass, as_text)
    pd.testing.assert_frame_equal(
        *(from_r(mass).predict(rows).posterior for rows in (NEW, as_text))
    )


@pytest.mark.parametrize(
    "formula",
    [
        "g ~ splines::ns(x, 2)",
        "g ~ y + I(x - mean(x))",
        "g ~ y + as.numeric(factor(cyl))",
        "g ~ size + x:as.integer(size)",
    ],
)
def test_a_formula_that_pyda_cannot_repeat_takes_the_model_matrix(formula):
    mass = fit_in_r("lda", formula)
    with pytest.warns(PydaWarning, match="model.matrix"):
        fit = from_r(mass)
    x = r("model.matrix(fit$terms, d)[, -1]", fit=mass, d=TRAIN)
    np.testing.assert_allclose(
        fit.predict(x).x, r("predict(fit, d)$x", fit=mass, d=TRAIN), atol=1e-9
    )
    with pytest.raises(PydaError, match="newdata lacks"):
        fit.predict(NEW)


@pytest.fixture(params=["from_r", "rds"])
def cross(request, tmp_path):
    def through_a_file(mass):
        r("saveRDS(fit, path)", fit=mass, path=str(tmp_path / "fit.rds"))
        return pyda.load(tmp_path / "fit.rds")

    return from_r if request.param == "from_r" else through_a_file


@pytest.mark.parametrize(
    "code",
    [
        "log <- log10; lda(g ~ x + log(y), d)",
        "sqrt <- function(v) v^2; local(lda(g ~ x + I(1 + sqrt(y)), d))",
        "`^` <- `+`; lda(g ~ x + I(y^2), d)",
        "local({ f <- function(log) lda(g ~ x + log(y), d); f(log2) })",
    ],
)
def test_a_masked_function_is_not_taken_for_the_standard_one(cross, code):
    mass = r_object(code, d=TRAIN)
    with pytest.warns(PydaWarning, match="not R's standard one"):
        fit = cross(mass)
    x = r("model.matrix(fit$terms, d)[, -1]", fit=mass, d=NEW[:3])
    theirs = r("predict(fit, d)$x", fit=mass, d=NEW[:3])
    np.testing.assert_allclose(fit.predict(x).x, theirs, atol=1e-9)


def test_a_mask_in_the_workspace_is_seen_and_leaves_pydas_fits_alone():
    fit = pyda.lda("g ~ x + log(y)", data=TRAIN)
    r("assign('log', log10, globalenv()); NULL")
    try:
        assert_predicts_alike(fit, to_r(fit), NEW)
        with pytest.warns(PydaWarning, match=r"a log\(\) that is not"):
            from_r(fit_in_r("lda", "g ~ x + log(y)"))
    finally:
        r("rm(log, envir = globalenv())")


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("T", "log(T) + poly(x, 2, raw = F)"),
        ("F", "I(x / F) + I(flag == T) + sin(pi * x)"),
        ("pi", "x + I(pi^2)"),
        ("True", "ifelse(flag, True, x)"),
    ],
)
def test_a_column_may_have_the_name_of_a_constant(cross, name, terms):
    train, new = (rows.rename(columns={"y": name}) for rows in (TRAIN, NEW))
    mass = r_object(f"log <- FALSE; lda(g ~ {terms}, d)", d=train)
    assert_predicts_alike(cross(mass), mass, new)
    fit = pyda.lda(f"g ~ {terms} + I(x > 6 & flag != False)", data=train)
    assert_predicts_alike(fit, to_r(fit), new)
    assert_predicts_alike(cross(to_r(fit)), to_r(fit), new)
    assert compare(fit, new).ok


def test_other_contrasts_under_the_usual_column_name_are_seen(cross):
    summed = "d$k <- factor(0 + (d$cyl {})); lda(g ~ x + k, d)"
    before = r_object("options(contrasts = c('contr.sum', 'contr.poly'))")
    try:
        mostly_1, mostly_0 = (
            r_object(summed.format(test), d=TRAIN) for test in ("> 4", "== 10 & d$flag")
        )
        with pytest.warns(PydaWarning, match="other contrasts"):
            from_r(mostly_0)
    finally:
        r_object("options(before)", before=before)
    with pytest.warns(PydaWarning, match="other contrasts"):
        cross(mostly_1)


@pytest.mark.parametrize("setup", ["pi <- 3", "d$pi <- 3"])
def test_from_r_sees_another_pi(setup):
    mass = r_object(f"{setup}; lda(g ~ y + sin(pi * x), d)", d=TRAIN)
    assert_predicts_alike(from_r(mass), mass, NEW.assign(pi=3.0))


@pytest.mark.parametrize("how", ["", "compress = 'xz', version = 2", "ascii = TRUE"])
def test_rds_files(tmp_path, how):
    mass, path = fit_in_r("qda", "g ~ poly(x, 2) + scale(y) + size + sex"), tmp_path / "fit.rds"
    r(f"saveRDS(fit, path, {how})", fit=mass, path=str(path))
    assert_predicts_alike(pyda.load(path), mass, NEW)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("lm(Sepal.Length ~ ., iris)", "class 'lm'"),
        ("lda(Species ~ ., iris, CV = TRUE)", "CV=TRUE returns predictions"),
        ("1:3", "not a MASS"),
        ("f <- lda(Species ~ ., iris); f$scaling <- f$scaling[-1, ]; f", "'scaling'"),
    ],
)
def test_other_objects_are_refused(code, message):
    with pytest.raises(PydaError, match=message):
        from_r(r_object(code))


def test_compare_reports_each_quantity_and_both_versions():
    r("set.seed(5)")
    comparison = compare(pyda.lda("Species ~ .", data=IRIS))
    assert r("runif(1)") == r("set.seed(5); runif(1)")
    assert (comparison.status, list(comparison.versions)) == (
        "match",
        ["pyda", "numpy", "R", "MASS"],
    )
    assert set(comparison.table.index) >= {"means", "scaling", "svd", "posterior", "x", "class"}


def test_compare_follows_subset_weights_and_missing_values():
    data = TRAIN.assign(x=TRAIN["x"].mask(TRAIN.index % 50 == 1))
    rows = (data["size"] != "m") & (data["g"] != "zeta")
    with pytest.warns(PydaWarning):
        fit = pyda.lda("g ~ x + poly(y, 2) + size", data=data, subset=rows, weights=data["cyl"] % 3)
    assert compare(fit).ok, compare(fit)
    with pytest.warns(PydaWarning):
        by_formula = compare(fit.update(". ~ . - poly(y, 2) + y"))
    assert by_formula.ok and "model matrix" not in by_formula.reason, by_formula


def test_compare_can_fail():
    fit = pyda.qda("Species ~ .", data=IRIS)
    comparison = compare(replace(fit, log_determinants=fit.ldet + [0, 1e-5, 0]))
    assert not comparison.ok
    assert comparison.table.index[~comparison.table["ok"]].tolist() == ["ldet", "posterior"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pyda.logistic("flag ~ x", data=TRAIN), "MASS has no such model"),
        (lambda: pyda.lda("g ~ x + y", data=TRAIN, method="mcd"), 'no such model.*"mcd"'),
        (lambda: pyda.lda("g ~ x", data=TRAIN, weights="y"), "no such model.*fractional"),
        (lambda: pyda.lda("g ~ I(x / 1e9)", data=TRAIN), "MASS cannot.*constant within groups"),
        (lambda: from_r(fit_in_r("lda", "g ~ x")), "needs the training data"),
    ],
)
def test_compare_says_when_mass_has_no_counterpart(make, message):
    with pytest.raises(PydaError, match=message):
        compare(make())
