"""Arguments, results and messages."""

import contextlib
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import pyda
from pyda import PydaError, PydaWarning


@pytest.fixture
def iris():
    return pyda.datasets.load("iris")


def test_every_way_to_call_gives_one_fit(iris):
    x, labels = iris.iloc[:, :4], iris["Species"]
    expected = pyda.lda("Species ~ .", data=iris).scaling
    for fit in [
        pyda.lda("Species ~ .", iris),
        pyda.lda(formula="Species ~ .", data=iris),
        pyda.lda("Species ~ .", pl.from_pandas(iris)),
        pyda.lda(x, labels),
        pyda.lda(x=x, grouping=list(labels)),
        pyda.lda(iris, "Species"),
    ]:
        pd.testing.assert_frame_equal(pyda.coef(fit), expected)


def test_call_line_is_the_python_call(iris):
    fit = pyda.lda("Species ~ .", iris, prior=[0.2, 0.3, 0.5])
    assert fit.call == 'lda("Species ~ .", data=iris, prior=[0.2, 0.3, 0.5])'
    assert pyda.update(fit, prior=None, CV=False).call == 'lda("Species ~ .", data=iris)'
    call = pyda.qda(iris.iloc[:, :2].to_numpy(), iris["Species"].tolist(), method="mle").call
    assert call == 'qda(<ndarray 150 x 2>, <list 150>, method="mle")'


def test_discriminants_are_white_within_and_uncorrelated_between(iris):
    fit = pyda.lda("Species ~ .", iris)
    scaling = fit.scaling.to_numpy()
    assert_allclose(scaling.T @ fit.stats.within @ scaling / 147, np.eye(2), atol=1e-12)
    assert_allclose(scaling.T @ fit.stats.between @ scaling / 2, np.diag(fit.svd**2), atol=1e-9)


def test_results_cannot_be_changed(iris):
    fit = pyda.lda("Species ~ .", iris)
    prediction, text = fit.predict(), str(fit)
    with pytest.raises(AttributeError):
        fit.prior = None
    with pytest.raises(ValueError, match="read-only"):
        fit.svd[0] = 0
    with pytest.raises(ValueError, match="read-only"):
        fit.class_means[0, 0] = 0
    fit.lev.reverse()
    assert fit.predict(iris[:1]).class_[0] == "setosa"
    assert fit.predict(iris[:1], prior=[0, 0.5, 0.5]).class_[0] == "versicolor"
    scores = prediction.x
    scores["Species"] = iris["Species"]
    assert list(prediction.x) == ["LD1", "LD2"]
    assert str(fit) == text


@pytest.mark.parametrize(
    "convert",
    [
        lambda y: y,
        lambda y: y.astype(object),
        lambda y: y.astype("string[pyarrow]"),
        lambda y: y.cat.reorder_categories(y.cat.categories[::-1], ordered=True),
        lambda y: y.cat.add_categories("other"),
        lambda y: y.set_axis(y.index + 7),
        lambda y: pl.Series(y.tolist()),
        np.asarray,
        list,
    ],
)
def test_classes_compare_with_any_labels(iris, convert):
    classes, truth = pyda.lda("Species ~ .", iris).predict()["class"], convert(iris["Species"])
    assert (classes != truth).sum() == 3
    assert (classes == truth).sum() == 147
    assert not isinstance(truth, pd.Series) or (truth != classes).sum() == 3


def test_classes_match_numbers_to_their_text_as_r_does(iris):
    numbers = iris["Species"].cat.codes
    classes = pyda.lda(iris.iloc[:, :4], numbers.astype(str)).predict().class_
    assert (classes != numbers).sum() == 3


@pytest.mark.parametrize("labels", [[10, 9, 2], [True, False, True], [0.5, -1.0, 2.0]])
def test_labels_keep_their_type_and_sort_as_numbers(iris, labels):
    fit = pyda.lda(iris.iloc[:, :4], np.repeat(labels, 50))
    assert fit.lev == sorted(set(labels))
    assert type(fit.predict().class_.tolist()[0]) is type(labels[0])


def test_results_carry_the_index_and_print_r_row_numbers(iris):
    fit = pyda.lda("Species ~ .", iris)
    prediction = fit.predict(iris.iloc[[50, 100]])
    assert list(prediction.class_.index) == list(prediction.x.index) == [50, 100]
    assert "\n51 " in str(prediction)
    assert "\n2001 " in str(fit.predict(iris.iloc[:2].set_axis(pd.Index([2001, 2002], name="id"))))
    assert "\n150 " in str(fit.update(data=iris.iloc[1::2]).predict(iris.iloc[[149]]))
    assert "<table" in prediction._repr_html_()
    assert fit.predict(iris.iloc[:0]).posterior.shape == (0, 3)


@pytest.mark.parametrize("copies", [1, 100])
def test_edits_of_a_prediction_stay_with_the_editor(iris, copies):
    prediction = pyda.lda("Species ~ .", iris).predict(pd.concat([iris] * copies))
    classes, posterior = prediction.class_, prediction.posterior
    classes.iloc[0] = "virginica"
    with contextlib.suppress(ValueError):  # pandas 2 leaves a large table read-only
        posterior.iloc[0, 0] = 0
    assert (prediction.class_.iloc[0], prediction.posterior.iloc[0, 0]) == ("setosa", 1)


@pytest.mark.parametrize("copies", [1, 100])
def test_renaming_an_axis_of_a_result_renames_no_other(iris, copies):
    data = pd.concat([iris] * copies)
    fit = pyda.lda("Species ~ .", data)
    prediction = fit.predict()

    def axes():
        return [*prediction.posterior.axes, *fit.means.axes, fit.prior.index]

    for axis in axes():
        axis.name = "changed"
    assert {axis.name for axis in [data.index, *axes()]} == {None}


def test_labels_in_another_order_than_the_rows_are_refused(iris):
    shuffled, labels = iris.sample(frac=1, random_state=0), iris["Species"]
    for grouping in (labels, labels.to_frame()):
        with pytest.raises(PydaError, match="'grouping' is matched to the rows by position"):
            pyda.lda(shuffled.iloc[:, :4], grouping)
    with pytest.raises(PydaError, match="'weights' is matched to the rows by position"):
        pyda.lda("Species ~ .", shuffled, weights=iris["Sepal.Width"])
    for unrelated in (labels.set_axis(labels.index % 50), labels.set_axis(labels.index + 1)):
        assert_allclose(pyda.lda(iris.iloc[:, :4], unrelated).svd, [48.642644, 4.579983], atol=1e-6)


def test_repeated_labels_in_another_order_are_refused_too(iris):
    stacked = iris.set_axis(iris.index % 50)
    other = stacked.sort_values("Sepal.Width")
    with pytest.raises(PydaError, match="'subset' is matched to the rows by position"):
        pyda.lda("Species ~ .", stacked, subset=other["Sepal.Width"] > 2.8)
    with pytest.raises(PydaError, match="'grouping' is matched to the rows by position"):
        pyda.lda(stacked.iloc[:, :4], other["Species"])


def test_an_outlier_that_makes_columns_look_collinear_is_named(iris):
    with pytest.warns(PydaWarning, match=r"collinear.*use rda\(\)\.$"):
        pyda.lda("Species ~ .", iris.assign(z=iris["Sepal.Length"] * 2))
    iris.iloc[57, :4] = 1e9
    hint = r"outlier: 'Sepal.Length' is 1e\+09 in the row at position 57\."
    with pytest.warns(PydaWarning, match=f"collinear.*{hint}"):
        pyda.lda("Species ~ .", iris, subset=range(5, 150))
    with pytest.raises(PydaError, match=f"group 'versicolor'.*{hint}"):
        pyda.qda("Species ~ .", iris)


def test_subset_as_positions_mask_or_slice(iris):
    expected = pyda.lda("Species ~ .", iris.iloc[::2]).scaling
    mask = pd.Series(iris.index % 2 == 0, dtype="boolean")
    for subset in [
        range(0, 150, 2),
        slice(None, None, 2),
        mask,
        mask.where(mask),
        mask.astype(int),
        np.where(mask),
    ]:
        assert_allclose(pyda.lda("Species ~ .", iris, subset=subset).scaling, expected)


@pytest.mark.parametrize("formula", ["Species ~ .", "Species ~ . - n"])
def test_weight_column_is_no_predictor(iris, formula):
    fit = pyda.lda(formula, iris.assign(n=np.arange(150) % 3 + 1), weights="n")
    assert (fit.N, len(fit.scaling)) == (300, 4)


def test_leave_one_out_needs_no_difference_between_the_means():
    result = pyda.lda([1, 2, 6, 2, 3, 4], list("aaabbb"), CV=True)
    refit = pyda.lda([2, 6, 2, 3, 4], list("aabbb"), prior="equal")
    assert_allclose(result.posterior[:1], refit.predict([1]).posterior)


def test_a_selection_does_not_leak_through_update_or_the_closed_form():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 200))).add_prefix("v")
    chosen = pyda.greedy_wilks("g ~ .", noise.assign(g=np.arange(100) % 2), maxvar=15)
    assert pyda.cross_validate(chosen.fit.update(f". ~ . - {chosen.variables[-1]}")).error > 0.4
    with pytest.raises(PydaError, match="chosen from the data"):
        chosen.fit.leave_one_out()


def test_class_without_weight_is_empty(iris):
    with pytest.warns(PydaWarning, match="group 'setosa' is empty"):
        fit = pyda.qda("Species ~ .", iris, weights=iris["Species"] != "setosa")
    assert fit.counts.tolist() == [50, 50]


def test_zero_prior_is_never_assigned(iris):
    fit = pyda.lda("Species ~ .", iris, prior=[0, 0.5, 0.5])
    assert len(fit.svd) == 1
    assert (fit.predict().posterior["setosa"] == 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": [0.5, 0.5]}, "incorrect length: 2 values for the 3 groups 'setosa'"),
        ({"prior": [1, 1, 1]}, "invalid 'prior'.*not 3. Divide"),
        ({"prior": [-0.5, 0.5, 1]}, "invalid 'prior'.*negative"),
        ({"prior": [np.nan, 0.5, 0.5]}, "invalid 'prior'"),
        ({"prior": [1, 0, 0]}, "positive for at least two groups"),
        ({"prior": "flat"}, "invalid 'prior'"),
        ({"prior": {"Setosa": 1}}, "names 'Setosa'.*Did you mean 'setosa'"),
        ({"prior": {"setosa": 1}}, "lacks 'versicolor' and 'virginica'"),
        ({"method": "svd"}, "'method' should be one of"),
        ({"method": "t", "nu": 2}, "'nu' must exceed 2"),
        ({"method": "t", "CV": True}, "cannot use leave-one-out CV with method 't'"),
        ({"CV": 10}, "cross_validate"),
        ({"tol": -1}, "'tol' must be"),
        ({"subset": [-1, -2]}, "negative position"),
        ({"subset": range(1, 151)}, "holds 150, but positions run from 0 to 149"),
        ({"subset": [True, False]}, "mask of length 2"),
        ({"subset": slice(0, 7.5)}, "positions or a boolean mask"),
        ({"subset": []}, "selects no rows"),
        ({"subset": "x > 0"}, "positions or a boolean mask"),
        ({"subset": range(50)}, "every row is in group 'setosa'"),
        ({"subset": [0, 50, 100]}, "3 rows in 3 groups"),
        ({"na_action": "drop"}, "'na_action' should be one of"),
        ({"weights": [1, 2]}, "one weight per row"),
        ({"weights": [1] * 149 + [-1]}, "-1.0 in the row at position 149"),
        ({"weights": [0] * 150}, "all 'weights' are 0"),
        ({"weights": "count"}, "names 'count', which is not a column"),
    ],
)
def test_bad_arguments(iris, options, message):
    with pytest.raises(PydaError, match=message):
        pyda.lda("Species ~ .", iris, **options)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (0.1, "'z' (appears to be constant within groups|is constant there)"),
        (np.repeat([0.1, 0.7, 1e6], 50), "'z' (appears to be constant|is constant there)"),
        (np.r_[np.arange(149.0), np.inf], "'z' is infinite in the row at position 149"),
        (np.nan, "every row has a missing value, in 'z'"),
        (np.arange(150) * 1e200, "'z' are too large or too small"),
        (np.arange(150) * 1e-200, "'z' are too large or too small"),
    ],
)
@pytest.mark.parametrize("model", [pyda.lda, pyda.qda])
def test_bad_columns(iris, model, column, message):
    with pytest.raises(PydaError, match=message):
        model("Species ~ .", iris.assign(z=column))


def test_bad_calls(iris):
    fit, quadratic = pyda.lda("Species ~ .", iris), pyda.qda("Species ~ .", iris)
    for message, call in {
        "give a formula and its data": lambda: pyda.lda("Species ~ ."),
        "'grouping' is missing": lambda: pyda.lda(iris),
        "150 rows and 2 labels": lambda: pyda.lda(iris.iloc[:, :4], [1, 2]),
        "an id or a measurement": lambda: pyda.lda(iris.iloc[:, :4], range(150)),
        "fit again without it": lambda: pyda.predict(fit.update(CV=True)),
        "'dimen' must be a whole number": lambda: fit.predict(dimen=0),
        "unused argument 'dimen'": lambda: quadratic.predict(dimen=1),
        "leave-one-out CV with 'newdata'": lambda: quadratic.predict(iris, method="looCV"),
        "an option twice": lambda: fit.predict(iris, "equal", prior="equal"),
        "150 predicted classes with 3 labels": lambda: fit.predict().class_ != fit.lev,
        "labels point to other rows": lambda: fit.update(data=iris[::-1], subset=iris.index[:99]),
        "unused argument 'foo' in coef": lambda: pyda.coef(fit, foo=1),
        "no linear coefficients": lambda: pyda.coef(quadratic),
        "no formula to update": lambda: pyda.lda(iris, "Species").update(". ~ . - x"),
    }.items():
        with pytest.raises(PydaError, match=message):
            call()


def test_debiased_rule_needs_enough_rows(iris):
    fit = pyda.qda("Species ~ Sepal.Length + Sepal.Width", iris, subset=range(46, 150))
    with pytest.raises(PydaError, match="too few rows .* 'setosa' has 4"):
        fit.predict(method="debiased-exact")


def test_a_fit_loads_no_heavy_library():
    script = """
import sys, pyda
print(pyda.lda("Species ~ .", pyda.datasets.load("iris")).predict())
assert not {"scipy", "statsmodels", "matplotlib", "rpy2", "sklearn", "dask"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
