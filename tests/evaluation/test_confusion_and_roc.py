import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyda
from pyda import PydaError, PydaWarning

IRIS = pyda.datasets.load("iris")
TRUTH = IRIS["Species"]
FIT = pyda.lda("Species ~ Sepal.Length + Sepal.Width", IRIS)
PRED = FIT.predict()


def test_every_form_of_input_gives_the_same_matrix():
    expected = pyda.confusion_matrix(predicted=PRED.class_, truth=TRUTH)
    assert expected.table.loc["versicolor", "setosa"] == 1
    result = pyda.error_rate(FIT)
    for given in (PRED, TRUTH), (result,), (result.table,), (pyda.table(PRED.class_, TRUTH),):
        assert str(pyda.confusion_matrix(*given)) == str(expected)
    assert "Kappa" in expected._repr_html_()


def test_rows_without_a_prediction_are_counted():
    for given in (FIT.predict(threshold=0.6), TRUTH), (pyda.error_rate(FIT, threshold=0.6),):
        with pytest.warns(PydaWarning, match="leave out"):
            found = pyda.confusion_matrix(*given)
        assert found.missing == 150 - found.table.sum() > 0
        assert f"{found.missing} rows" in str(found)


def test_weights_are_repeated_rows():
    weights, score = np.arange(150) % 3, IRIS["Sepal.Width"]
    rows = np.arange(150).repeat(weights)
    weighted = pyda.confusion_matrix(PRED, TRUTH, weights=weights)
    assert str(weighted) == str(pyda.confusion_matrix(PRED.class_[rows], TRUTH[rows]))
    levels = ["setosa", "virginica"]
    one = pyda.roc(TRUTH, score, levels, weights=weights)
    other = pyda.roc(TRUTH[rows], score[rows], levels)
    assert str(one) == str(other)
    assert_array_equal(one.coords, other.coords)


def test_posteriors_are_matched_by_name_and_never_turned_round():
    assert_allclose(pyda.roc(TRUTH, PRED.posterior.iloc[:, ::-1]).aucs[::-1], pyda.roc(FIT).aucs)
    backwards = pd.DataFrame({"a": [0.1, 0.2, 0.8, 0.9], "b": [0.9, 0.8, 0.2, 0.1]})
    assert pyda.roc([*"aabb"], backwards).auc == 0
    assert pyda.roc([*"aabb"], backwards["b"]).auc == 1


def test_infinite_scores_have_thresholds_between_them():
    found = pyda.roc([0, 1], [-np.inf, np.inf])
    assert (found.auc, found.thresholds.tolist()) == (1, [-np.inf, 0, np.inf])


def test_missing_scores_are_counted():
    with pytest.warns(PydaWarning, match="leaves out 2 rows"):
        found = pyda.roc([0, 0, 1, 1, None, 1], [1, 3, 2, 4, 5, np.nan])
    assert (float(found), found.missing) == (0.75, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pyda.confusion_matrix(PRED), "'truth' is missing"),
        (lambda: pyda.confusion_matrix(PRED, TRUTH[1:]), "same length"),
        (lambda: pyda.confusion_matrix(PRED, TRUTH.cat.codes), "none in common"),
        (lambda: pyda.confusion_matrix(PRED, TRUTH, "Setosa"), "Did you mean"),
        (lambda: pyda.confusion_matrix(PRED, TRUTH, prevalence=0.2), "'prevalence'"),
        (lambda: pyda.confusion_matrix([0, 1], [0, 1], prevalence="rare"), "'prevalence'"),
        (lambda: pyda.confusion_matrix([1, 1], [1, 1]), "at least 2"),
        (lambda: pyda.confusion_matrix([], []), "at least 2"),
        (lambda: pyda.confusion_matrix([[1, 2, 3], [4, 5, 6]]), "same classes"),
        (lambda: pyda.confusion_matrix([[1, -2], [4, 5]]), "must hold counts"),
        (lambda: pyda.roc(TRUTH), "'predictor' is missing"),
        (lambda: pyda.roc(TRUTH, PRED.class_), "must be numeric"),
        (lambda: pyda.roc(TRUTH, IRIS["Sepal.Width"]), "more than two levels"),
        (lambda: pyda.roc(TRUTH, [1, 2]), "same length"),
        (lambda: pyda.roc([1, 1], [1, 2]), "two levels with rows"),
        (lambda: pyda.roc([], []), "two levels with rows"),
        (lambda: pyda.roc(pyda.error_rate(FIT), IRIS), "has its own rows"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PydaError, match=message):
        call()


def test_a_table_is_read_by_its_names_and_without_its_margins():
    expected, plain = str(pyda.confusion_matrix(PRED, TRUTH)), pyda.table(PRED.class_, TRUTH)
    for given in (
        FIT,
        pyda.addmargins(plain),
        pd.crosstab(PRED.class_, TRUTH, margins=True),
        pd.crosstab(TRUTH, PRED.class_.rename("pred")),
        pyda.table(TRUTH, PRED.class_, dnn=["Actual", "LDA"]),
    ):
        assert str(pyda.confusion_matrix(given)) == expected
    for shares in plain / 150, plain / 50:
        with pytest.raises(PydaError, match="proportions"):
            pyda.confusion_matrix(shares)


def test_roc_takes_a_test_set_and_posteriors_that_lack_an_empty_level():
    test = IRIS[::3]
    assert pyda.roc(FIT, test).aucs.equals(pyda.roc(test["Species"], FIT.predict(test)).aucs)
    last = PRED.posterior.iloc[50:, 1:]
    assert str(pyda.roc(TRUTH[50:], last.to_numpy())) == str(pyda.roc(TRUTH[50:], last))


def test_a_comparison_takes_a_fit_of_an_array_and_says_how_rows_differ():
    data = IRIS[::2]
    fit, array = pyda.lda("Species ~ .", data), data.iloc[:, :4].to_numpy()
    both = pyda.compare_models(fit, pyda.lda(array, data["Species"]), folds=2)
    assert not both.table["difference"].any()
    for other, message in [
        (pyda.lda("Species ~ .", IRIS[1::2]), "another index"),
        (pyda.lda(array, data["Species"].to_numpy()[::-1]), "other classes"),
        (pyda.lda(array, data["Species"].cat.codes), "classes are 0, 1 and 2"),
        (pyda.lda("Species ~ .", data, weights=[2] * 75), "weights"),
    ]:
        with pytest.raises(PydaError, match=message):
            pyda.compare_models(fit, other)


def test_the_curves_of_an_error_rate_know_the_empty_levels():
    levels = ("none", *TRUTH.cat.categories)
    with pytest.warns(PydaWarning, match="'none' is empty"):
        fit = pyda.lda("Species ~ .", IRIS.assign(Species=TRUTH.cat.set_categories(levels)))
    for result in (pyda.error_rate(fit), pyda.error_rate(fit, IRIS), pyda.cross_validate(fit, 3)):
        assert pyda.roc(result).levels == levels


def test_a_class_that_the_truth_lacks_keeps_its_place():
    found = pyda.confusion_matrix([0, 1, 1], [1, 1, 1])
    assert (found.positive, found.cells.tolist()) == (0, [[0, 1], [0, 2]])
    assert pyda.confusion_matrix(["a", "a"], ["b", "b"]).cells.tolist() == [[0, 2], [0, 0]]


def test_a_fit_takes_a_test_set():
    test, weights = IRIS[::2], np.arange(75) % 3
    expected = pyda.confusion_matrix(FIT.predict(test), test["Species"], weights=weights)
    assert str(pyda.confusion_matrix(FIT, test, weights=weights)) == str(expected)


def test_a_numpy_number_is_a_prevalence():
    found = pyda.confusion_matrix([[3, 1], [2, 4]], prevalence=np.float32(0.25))
    assert found.by_class["Pos Pred Value"] == pytest.approx(0.5)


def test_measures_format_as_numbers_and_collections_name_their_members():
    curves, models = pyda.roc(FIT), pyda.compare_models(FIT, FIT, folds=2)
    for result in curves, curves["setosa"], pyda.bootstrap_error(FIT, 3), models["LDA 1"]:
        assert (f"{result:.3f}", f"{result}") == (f"{float(result):.3f}", str(result))
    assert [*curves, *models] == [*FIT.lev, "LDA 1", "LDA 2"]
    for result, known in (curves, "'setosa'"), (models, "'LDA 1'"):
        with pytest.raises(KeyError, match=known):
            result["LDA"]
