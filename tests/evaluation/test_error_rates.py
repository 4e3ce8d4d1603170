import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

import pyda
from pyda import PydaError, PydaWarning

IRIS = pyda.datasets.load("iris")
SEPALS = "Species ~ Sepal.Length + Sepal.Width"
FIT = pyda.lda(SEPALS, IRIS)
OVERLAP = IRIS[50:].astype({"Species": str})
MODELS = {
    "lda": lambda data, **more: pyda.lda(SEPALS, data, **more),
    "qda": lambda data, **more: pyda.qda(SEPALS, data, **more),
    "t": lambda data, **more: pyda.lda(SEPALS, data, method="t", **more),
    "rda": lambda data, **more: pyda.rda(SEPALS, data, **more),
    "logistic": lambda data, **more: pyda.logistic(SEPALS, data, **more),
    "glmnet": lambda data, **more: pyda.glmnet(SEPALS, data, lambda_=0.02, **more),
    "greedy_wilks": lambda data, **more: pyda.greedy_wilks("Species ~ .", data, **more),
    "stepclass": lambda data, **more: pyda.stepclass("Species ~ .", data, fold=3, **more),
}


def test_truth_comes_from_the_formula_a_column_or_an_argument():
    x, y = IRIS.iloc[:, :2], IRIS["Species"]
    results = [
        pyda.error_rate(FIT),
        pyda.error_rate(FIT, IRIS[::-1]),
        pyda.error_rate(pyda.lda(x.to_numpy(), y), x.to_numpy(), y.astype(str).tolist()),
        pyda.error_rate(pyda.lda(IRIS.iloc[:, [0, 1, 4]], "Species"), IRIS),
    ]
    assert [float(result) for result in results] == [0.2] * 4
    assert results[1].by_class["errors"].tolist() == [1, 14, 15]
    assert f"{results[0]:.1%}" == "20.0%"


def test_unseen_labels_are_errors_and_incomplete_rows_are_shown():
    test = IRIS[:10].astype({"Species": object})
    test.loc[0, "Species"], test.loc[1, "Species"], test.loc[2, "Sepal.Width"] = "new", None, np.nan
    with pytest.warns(PydaWarning) as caught:
        result = pyda.error_rate(FIT, test)
    assert "never saw 'new'" in str(caught[0].message)
    assert "leaves out 2 rows" in str(caught[1].message)
    assert (result.errors, result.n, result.incomplete) == (1, 8, 2)
    assert result.table.loc["new", "setosa"] == 1
    assert "Incomplete, and not scored: 2 rows" in str(result)
    fit = pyda.lda(SEPALS, pd.concat([IRIS, test[1:3]]), na_action="omit")
    for function in pyda.error_rate, pyda.cross_validate, pyda.bootstrap_error:
        assert "Incomplete, and not scored: 2 rows" in str(function(fit))


def test_a_threshold_cannot_lower_the_error_rate():
    result = pyda.error_rate(FIT, threshold=0.8)
    assert result.unassigned == FIT.predict(threshold=0.8).class_.isna().sum()
    assert result.error_assigned < 0.2 < result.error
    assert result.table.sum() == 150


@pytest.mark.parametrize("model", MODELS)
def test_k_fold_is_a_real_refit(model):
    result = pyda.cross_validate(MODELS[model](OVERLAP), 3)
    for fold in range(3):
        held = result.folds == fold
        expected = MODELS[model](OVERLAP[~held]).predict(OVERLAP[held])
        assert_allclose(result.posterior[held], expected.posterior, atol=1e-7)
    assert result.error == (result.class_ != OVERLAP["Species"]).mean()


@pytest.mark.parametrize("model", MODELS)
def test_integer_weights_are_repeated_rows(model):
    weights = np.arange(100) % 4
    repeated = MODELS[model](OVERLAP.loc[OVERLAP.index.repeat(weights)])
    weighted = MODELS[model](OVERLAP, weights=weights)
    one, other = (pyda.cross_validate(fit, 3) for fit in (weighted, repeated))
    assert_array_equal(one.table, other.table)
    assert_allclose([one.se, pyda.roc(one).auc], [other.se, pyda.roc(other).auc])
    assert_allclose(one.posterior[weights > 0], other.posterior.groupby(level=0).first(), atol=1e-6)
    assert_allclose(*(pyda.bootstrap_error(fit, 3).error for fit in (weighted, repeated)))
    assert pyda.error_rate(weighted, OVERLAP, weights=weights).n == 150


def test_loo_is_cv_true():
    for prior in None, [0.1, 0.6, 0.3]:
        expected = pyda.lda(SEPALS, IRIS, prior, CV=True).posterior
        assert_allclose(pyda.cross_validate(FIT, "loo", prior=prior).posterior, expected)


def test_loo_of_rda_is_its_cv_true():
    options = {"data": IRIS[::5], "alpha": 0.5, "delta": 0.9}
    found = pyda.cross_validate(pyda.rda(SEPALS, **options), "loo")
    assert_allclose(found.posterior, pyda.rda(SEPALS, CV=True, **options).posterior)


def test_unlabelled_rows_help_in_every_fold():
    data, more = IRIS[::6], IRIS[1::6]
    fit = pyda.lda(SEPALS, data, unlabelled=more)
    refit = pyda.lda(SEPALS, data[1:], unlabelled=more)
    expected = refit.predict(data[:1], prior=fit.prior).posterior
    assert_allclose(pyda.cross_validate(fit, "loo").posterior[:1], expected)


def test_edited_training_data_is_refused():
    x = IRIS["Sepal.Length"].to_numpy(copy=True)
    fit = pyda.lda("g ~ poly(x, 2)", {"x": x, "g": IRIS["Species"]})
    x[0] = 9
    with pytest.raises(PydaError, match="has changed"):
        pyda.cross_validate(fit)


def test_loo_without_a_closed_form_refits():
    data, weights = IRIS[::5], np.arange(30) % 3
    found = pyda.cross_validate(pyda.lda(SEPALS, data, weights=weights), "loo", dimen=1)
    repeated = pyda.lda(SEPALS, data.loc[data.index.repeat(weights)])
    expected = pyda.cross_validate(repeated, np.arange(30), dimen=1, prior=repeated.prior)
    assert_allclose(found.posterior.loc[expected.posterior.index], expected.posterior)
    assert_allclose([found.error, found.se], [expected.error, expected.se])


def test_repeats_are_averaged():
    result = pyda.cross_validate(MODELS["qda"](IRIS), 5, repeats=4, seed=4)
    errors = [(each.class_ != IRIS["Species"]).mean() for each in result.predictions]
    assert len(set(errors)) > 1
    assert_allclose([result.error, result.fold_errors.mean()], np.mean(errors))
    assert result.n == 150
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_many_blocks_of_rows():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=70_000)
    x = pd.DataFrame(rng.normal(size=(70_000, 9)) + y[:, None] / 3).add_prefix("x")
    result = pyda.cross_validate(pyda.lda(x, y), 2)
    held = result.folds == 1
    assert_allclose(result.posterior[held], pyda.lda(x[~held], y[~held]).predict(x[held]).posterior)


def test_classes_smaller_than_the_number_of_folds():
    result = pyda.cross_validate(pyda.lda(SEPALS, IRIS[47:]))
    assert result.by_class["n"].tolist() == [3, 50, 50]
    lone = pyda.lda(SEPALS, IRIS[49:])
    for folds in 10, "loo":
        with pytest.warns(PydaWarning, match="all the rows of 'setosa' are held out"):
            result = pyda.cross_validate(lone, folds, prior=[0.2, 0.4, 0.4], cost=1 - np.eye(3))
        assert result.by_class.loc["setosa", "error"] == 1
        assert result.posterior.iloc[0, 0] == 0
    with pytest.raises(PydaError, match=r"without fold \d of 10: some group is too small"):
        pyda.cross_validate(pyda.qda(SEPALS, IRIS[47:]))


def test_bootstrap_sees_through_a_fit_that_memorises():
    rng = np.random.default_rng(1)
    with pytest.warns(PydaWarning, match="collinear|dropped combination"):
        result = pyda.bootstrap_error(pyda.lda(rng.normal(size=(80, 60)), [0, 1] * 40), 20)
    assert result.apparent < 0.1
    assert result.error_632 < 0.38 < result.error < 0.55


def test_models_are_compared_on_the_same_folds():
    peers = {"same": LinearDiscriminantAnalysis(), "svm": SVC(class_weight={"setosa": 2})}
    found = pyda.compare_models({"lda": FIT, "one": (FIT, {"dimen": 1})} | peers, folds=5, seed=2)
    assert found["one"].error == pyda.cross_validate(FIT, 5, seed=2, dimen=1).error
    split = PredefinedSplit(found["lda"].folds)
    expected = cross_val_predict(peers["svm"], IRIS.iloc[:, :2], IRIS["Species"], cv=split)
    assert_array_equal(found["svm"].class_, expected)
    assert_array_equal(found["same"].class_, found["lda"].class_)
    assert not hasattr(peers["svm"], "classes_")
    gaps = (found["one"].fold_errors - found[found.best].fold_errors).std(ddof=1)
    assert_allclose(found.table.loc["one", "se_difference"], gaps / np.sqrt(5))


def test_compare_models_passes_options_and_names_models():
    found = pyda.compare_models(FIT, FIT, LinearDiscriminantAnalysis(), threshold=0.7)
    assert list(found.table.index) == ["LDA 1", "LDA 2", "LinearDiscriminantAnalysis"]
    assert found.table["unassigned"].min() > 0
    assert pyda.compare_models(SVC(), formula=SEPALS, data=IRIS, folds=2).best == "SVC"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pyda.error_rate(FIT, IRIS.iloc[:, :4]), "lacks the true classes, 'Species'"),
        (lambda: pyda.error_rate(FIT, IRIS, [0, 1, 2] * 50), "none in common"),
        (lambda: pyda.error_rate(FIT, IRIS, ["setosa"]), "1 label, but newdata has 150"),
        (lambda: pyda.error_rate(FIT, IRIS, [None] * 150), "no row of newdata can be scored"),
        (lambda: pyda.error_rate(FIT, IRIS[:0]), "no rows"),
        (lambda: pyda.error_rate(FIT, IRIS, weights=[-1] * 150), "not negative"),
        (lambda: pyda.error_rate(FIT, truth=IRIS["Species"]), "Pass it as 'newdata'"),
        (lambda: pyda.error_rate(FIT, data=IRIS), "Did you mean 'newdata'"),
        (lambda: pyda.error_rate(FIT.predict()), "needs a fitted model"),
        (lambda: pyda.cross_validate(FIT, fold=3), "Did you mean 'folds'"),
        (lambda: pyda.cross_validate(FIT, "ten"), '"loo"'),
        (lambda: pyda.cross_validate(FIT, "loo", 2), "folds are fixed"),
        (lambda: pyda.cross_validate(FIT, seed=-1), "'seed'"),
        (lambda: pyda.cross_validate(FIT, dimen=0), "^'dimen' must"),
        (lambda: pyda.cross_validate(MODELS["lda"](OVERLAP), "Species"), "only group"),
        (lambda: pyda.bootstrap_error(FIT, 0), "'nboot'"),
        (lambda: pyda.compare_models(), "needs some fits"),
        (lambda: pyda.compare_models(SVC()), "holds any data"),
        (lambda: pyda.compare_models(FIT, SVC), "not the class SVC"),
        (lambda: pyda.compare_models(FIT, LinearRegression()), "'LinearRegression'"),
        (lambda: pyda.compare_models(FIT, SVC(), threshold=0.5), "no predict_proba"),
        (lambda: pyda.compare_models(FIT, SVC(), dimen=1), "'SVC': unused argument 'dimen'"),
        (lambda: pyda.compare_models(FIT, pyda.qda(SEPALS, IRIS[1:])), "same data"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PydaError, match=message):
        call()


@pytest.mark.parametrize(
    "run",
    [
        lambda formula, data: pyda.cross_validate(pyda.lda(formula, data), "k"),
        lambda formula, data: pyda.cross_validate(pyda.lda(formula, [data[:60], data[60:]]), "k"),
        lambda formula, data: pyda.rda(formula, data, alpha=0, folds="k"),
        lambda formula, data: pyda.stepclass(formula, data, cv_groups="k"),
        lambda formula, data: pyda.cv_glmnet(formula, data, foldid="k", lambda_=[0.1, 0.05]),
    ],
)
def test_fold_ids_do_not_slip_in_as_a_predictor(run):
    data = OVERLAP.assign(k=np.arange(100) % 3)
    with pytest.raises(PydaError, match="also among the predictors.*~ . - k"):
        run("Species ~ .", data)
    run("Species ~ . - k", data)
    run("Species ~ Petal.Width + k", data)
