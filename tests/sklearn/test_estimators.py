import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import pyda
from pyda.sklearn import LDA, QDA, RDA

iris = pyda.datasets.load("iris")
X, y = iris.iloc[:, :4], iris["Species"]
ADDITIVE = [LDA(), LDA(method="mle"), QDA(), RDA(alpha=0.4, delta=0.8), RDA(gamma=0.2, lambda_=1)]
each_additive = pytest.mark.parametrize("estimator", ADDITIVE, ids=repr)


def checks_without_a_qda(estimator):
    """These fit data for which no QDA exists. The tests of weights below take their place."""
    constant = "a column is constant within a class"
    reasons = {
        "check_sample_weights_shape": constant,
        "check_sample_weights_not_overwritten": constant,
        "check_sample_weight_equivalence_on_dense_data": "15 rows for 30 columns",
    }
    return reasons if isinstance(estimator, QDA) else {}


@pytest.mark.filterwarnings("ignore::pyda.PydaWarning")
@parametrize_with_checks(
    [LDA(), QDA(), RDA(), RDA(alpha=0.5, delta=0.9)], expected_failed_checks=checks_without_a_qda
)
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_conventions_for_frames(check):
    getattr(estimator_checks, check)("LDA", LDA())


@pytest.mark.parametrize(
    ("estimator", "function", "options"),
    [
        (LDA(), pyda.lda, {}),
        (LDA([0.6, 0.3, 0.1], method="t", nu=4), pyda.lda, {"method": "t", "nu": 4}),
        (QDA(), pyda.qda, {}),
        (QDA({"virginica": 0.5, "setosa": 0.2, "versicolor": 0.3}), pyda.qda, {}),
        (QDA(method="mcd"), pyda.qda, {"method": "mcd"}),
        (RDA(random_state=3), pyda.rda, {"seed": 3}),
        (RDA(alpha=0, delta="ledoit-wolf"), pyda.rda, {"alpha": 0, "delta": "ledoit-wolf"}),
    ],
)
def test_numbers_are_pydas(estimator, function, options):
    expected = function(X, y, prior=estimator.priors, **options).predict(X)
    estimator.fit(X, y)
    assert_allclose(estimator.predict_proba(X), expected.posterior, rtol=1e-10)
    assert_allclose(estimator.predict_log_proba(X), np.log(expected.posterior), atol=1e-10)
    assert estimator.predict(X).tolist() == expected.class_.tolist()
    assert_allclose(estimator.model_.predict(X.iloc[:, ::-1]).posterior, expected.posterior)
    if isinstance(estimator, LDA):
        assert_allclose(estimator.transform(X), expected.x, atol=1e-12)


@pytest.mark.parametrize("rows", [slice(None), slice(50, None)])
def test_coefficients_give_the_decision_function(rows):
    estimator = LDA().fit(X[rows], y[rows])
    linear = X.to_numpy() @ estimator.coef_.T + estimator.intercept_
    assert_allclose(estimator.decision_function(X), linear.squeeze(), atol=1e-10)


@each_additive
@pytest.mark.parametrize("dtype", [object, "str", pd.CategoricalDtype(["b", "a", "Z"])])
def test_columns_follow_numpys_order_and_not_rs(estimator, dtype):
    labels = pd.Series(np.repeat(["a", "Z", "b"], 50)).astype(dtype)
    estimator = clone(estimator).set_params(priors=[0.5, 0.3, 0.2]).fit(X, labels)
    assert estimator.classes_.tolist() == ["Z", "a", "b"]
    assert estimator.model_.prior["Z"] == 0.5
    assert estimator.predict_proba(X.iloc[[0, 60, 100]]).argmax(axis=1).tolist() == [1, 0, 2]
    assert estimator.predict(X.iloc[[0, 60, 100]]).tolist() == ["a", "Z", "b"]


@each_additive
def test_weights_are_repeats(estimator):
    weights = np.arange(150.0) % 4
    rows = np.arange(150).repeat(weights.astype(int))
    weighted = clone(estimator).fit(X, y, sample_weight=weights)
    repeated = clone(estimator).fit(X.iloc[rows], y.iloc[rows])
    assert_allclose(weighted.predict_log_proba(X), repeated.predict_log_proba(X), atol=1e-9)
    assert_array_equal(weights, np.arange(150) % 4)
    with pytest.raises(ValueError, match="one weight per row"):
        clone(estimator).fit(X, y, sample_weight=np.ones((150, 2)))


@each_additive
def test_a_class_without_weight_keeps_its_column(estimator):
    with pytest.warns(pyda.PydaWarning, match="'setosa' is empty"):
        estimator = clone(estimator).fit(X, y, sample_weight=y != "setosa")
    without = clone(estimator).fit(X[50:], y[50:])
    assert_allclose(estimator.predict_proba(X)[:, 1:], without.predict_proba(X))
    assert not estimator.predict_proba(X)[:, 0].any()
    assert (estimator.predict_log_proba(X)[:, 0] == -np.inf).all()
    assert_array_equal(estimator.predict(X), without.predict(X))


@each_additive
@pytest.mark.parametrize("size", [4, 37])
def test_batches_equal_one_fit(estimator, size):
    rows, weights, batched = X.to_numpy() + 1e4, np.arange(150) % 3 / 2, clone(estimator)
    for start in range(0, 150, size):
        part = slice(start, start + size)
        batched.partial_fit(rows[part], y.to_numpy()[part], y.unique(), weights[part])
    whole = clone(estimator).fit(rows, y, weights)
    assert_allclose(batched.predict_proba(rows), whole.predict_proba(rows), atol=1e-9)


@each_additive
def test_batches_add_to_a_fit_and_a_bad_one_changes_nothing(estimator):
    batched = clone(estimator).fit(X[::2], y[::2])
    with pytest.raises(ValueError, match="NaN"):
        batched.partial_fit(X.where(X < 7), y)
    with pytest.raises(pyda.PydaError, match="y holds 'rose'"):
        batched.partial_fit(X[:1], ["rose"])
    batched = pickle.loads(pickle.dumps(batched)).partial_fit(X[1::2], y[1::2])
    assert_allclose(batched.predict_proba(X), clone(estimator).fit(X, y).predict_proba(X))


def test_too_few_batches_say_what_is_lacking():
    with pytest.raises(pyda.PydaError, match="classes must be passed"):
        QDA().partial_fit(X, y)
    begun = QDA().partial_fit(X[:1], y[:1], y.unique())
    with pytest.raises(pyda.PydaError, match="one class, 'setosa'"):
        begun.predict(X)
    assert "QDA" in begun._repr_html_()


def test_only_statistics_that_add_offer_partial_fit():
    for estimator in (RDA(), RDA(alpha=0.5), LDA(method="t"), QDA(method="mve")):
        assert not hasattr(estimator, "partial_fit")
    wide = RDA(alpha=0, delta=0.5).fit(np.eye(6, 9), [0, 1] * 3)
    with pytest.raises(pyda.PydaError, match="more columns than rows"):
        wide.partial_fit(np.eye(6, 9), [0, 1] * 3)


@each_additive
def test_log_posteriors_outlast_underflow(estimator):
    estimator = clone(estimator).fit(X, y)
    assert not estimator.predict_proba(X * 100).all()
    assert np.isfinite(estimator.predict_log_proba(X * 100)).all()
    assert_array_equal(estimator.predict_log_proba(X * 1e200).max(axis=1), 0)


@pytest.mark.parametrize("estimator", [*ADDITIVE, RDA(), LDA(method="t")], ids=repr)
def test_no_rows_are_kept(estimator):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(6000, 3)), rng.integers(2, size=6000)
    estimator = clone(estimator).fit(rows, labels)
    estimator.predict(rows)
    assert len(pickle.dumps(estimator)) < 6000


@pytest.mark.parametrize("estimator", [*ADDITIVE, RDA(), QDA(method="mve")], ids=repr)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_bad_values_are_refused(estimator, value, word):
    spoiled, estimator = X.copy(), clone(estimator).fit(X, y)
    spoiled.iloc[7, 2] = value
    for name in ("predict", "predict_proba", "predict_log_proba", "decision_function", "transform"):
        if hasattr(estimator, name):
            with pytest.raises(ValueError, match=word):
                getattr(estimator, name)(spoiled)
    with pytest.raises(ValueError, match=word):
        estimator.fit(spoiled, y, sample_weight=np.arange(150) != 7)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_a_constant_column_is_left_out_as_in_a_fold():
    with pytest.warns(pyda.PydaWarning, match="'flat' appears to be constant"):
        estimator = LDA().fit(X.assign(flat=0), y)
    assert_allclose(estimator.predict_proba(X.assign(flat=1)), LDA().fit(X, y).predict_proba(X))


def test_a_far_class_costs_the_others_no_digits():
    rows = X.to_numpy() + 1e8 * (y == "setosa").to_numpy()[:, None]
    expected = pyda.lda(rows, y).predict().posterior
    assert_allclose(LDA().fit(rows, y).predict_proba(rows), expected, atol=1e-5)


def test_columns_of_several_types_are_read_in_place():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=140_000), "k": rng.integers(9, size=140_000)})
    labels = rows["a"] + rows["k"] > 4
    expected = QDA().fit(rows.to_numpy(), labels).predict_proba(rows.to_numpy())
    assert_allclose(QDA().fit(rows, labels).predict_proba(rows), expected, atol=1e-12)
    with pytest.raises(ValueError, match="NaN"):
        QDA().fit(rows.assign(a=rows["a"].shift()), labels)


def test_booleans_are_numbers():
    rows = (X.median() < X).to_numpy()
    assert_allclose(LDA().fit(rows, y).model_.means, LDA().fit(rows * 1.0, y).model_.means)


def test_pipeline_and_search(tmp_path):
    pipeline = make_pipeline(StandardScaler(), LDA(), QDA()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"lda__n_components": [1, 2]}, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.96
    scores = search.best_estimator_[:-1].transform(X)
    assert scores.columns[0] == "LD1"
    search.best_estimator_[-1].model_.save(tmp_path / "last.json")
    loaded = pyda.load(tmp_path / "last.json")
    assert_array_equal(loaded.predict(scores).class_, search.predict(X))
    with pytest.raises(pyda.PydaError, match="only 2 discriminants"):
        LDA(n_components=3).fit(X, y)


def test_without_scikit_learn_one_message_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import pyda; pyda.sklearn.LDA"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert 'pip install ".[sklearn]"' in run.stderr.splitlines()[-1]


def test_weights_that_sum_to_one_are_explained():
    with pytest.raises(pyda.PydaError, match="number of rows, 150"):
        QDA().fit(X, y, np.full(150, 1 / 150))
