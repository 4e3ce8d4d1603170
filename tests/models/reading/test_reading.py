import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyda
from pyda import PydaError, PydaWarning

IRIS = pyda.datasets.load("iris").iloc[20:135]
X, Y = IRIS.iloc[:, :4], IRIS["Species"]
MODELS = {
    "lda": pyda.lda,
    "qda": pyda.qda,
    "linear rda": partial(pyda.rda, alpha=0, delta=0.5),
    "curved rda": partial(pyda.rda, alpha=0.5, delta=0.5),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
lda_and_qda = pytest.mark.parametrize("model", [pyda.lda, pyda.qda])


def tables(fit, new=X):
    """Every table that the fit has, by name."""
    summary = fit.summary()
    found = {
        name: getattr(summary, name) for name in ("univariate_tests", "classification_functions")
    }
    parts = {
        "canonical": "table tests coefficients standardized structure total_structure centroids",
        "group_distances": "squared tests",
        "log_odds": "coefficients",
    }
    for part, names in parts.items():
        found |= {f"{part}.{n}": getattr(getattr(summary, part), n, None) for n in names.split()}
    rows = fit.distances(new)
    found |= {"squared": rows.squared, "typicality": rows.typicality}
    return {name: table for name, table in found.items() if table is not None}


def assert_same(ours, theirs, names=None, rtol=1e-7):
    assert names or ours.keys() == theirs.keys()
    for name in names or ours:
        assert_allclose(ours[name], theirs[name], rtol=rtol, err_msg=name)


def odds_at(odds, x):
    x = np.asarray(x)
    values = np.c_[np.ones(len(x)), x] @ odds.coefficients.T.to_numpy()
    for k, matrix in enumerate((odds.quadratic or {}).values()):
        values[:, k] += np.vecdot(x @ matrix.to_numpy(), x)
    return values


def wide_data(columns):
    y = np.arange(24) % 3
    return np.random.default_rng(0).normal(size=(24, columns)) + y[:, None] / 3, y


@each_model
def test_log_odds_are_those_of_predict(model):
    fit = model(X, Y, prior=[0.2, 0.1, 0.7])
    logs = np.log(fit.predict().posterior.to_numpy())
    assert_allclose(
        odds_at(fit.log_odds("versicolor"), X), logs[:, [0, 2]] - logs[:, [1]], atol=1e-9
    )


@pytest.mark.parametrize("data", [(X, Y), wide_data(60)], ids=["tall", "wide"])
@pytest.mark.parametrize("model", [pyda.lda, MODELS["linear rda"]])
@pytest.mark.filterwarnings("ignore:variables are collinear")
def test_classification_functions_differ_by_the_log_odds(model, data):
    fit = model(*data, prior=[0.2, 0.1, 0.7])
    functions = fit.classification_functions().to_numpy().T
    assert_allclose(functions[1:] - functions[0], fit.log_odds().coefficients, atol=1e-9)


@each_model
def test_distances_give_the_posteriors(model):
    fit = model(X, Y)
    density = fit.class_prior * np.exp(-(fit.distances().squared + getattr(fit, "ldet", 0)) / 2)
    assert_allclose(density.div(density.sum(axis=1), axis=0), fit.predict().posterior, rtol=1e-9)
    assert_allclose(fit.group_distances().squared, fit.distances(fit.means).squared, atol=1e-10)


@each_model
def test_weights_are_repeated_rows(model):
    weights = np.arange(len(X)) % 3
    rows = np.repeat(np.arange(len(X)), weights)
    weighted, repeated = model(X, Y, weights=weights), model(X.iloc[rows], Y.iloc[rows])
    assert_same(tables(weighted), tables(repeated))
    if (typicality := weighted.distances().typicality) is not None:
        assert_allclose(typicality.iloc[rows], repeated.distances().typicality, rtol=1e-8)
        assert_allclose(typicality.iloc[::3], repeated.distances(X.iloc[::3]).typicality, rtol=1e-8)


@each_model
def test_saved_and_pickled_fits_read_the_same(model, tmp_path):
    fit = model(X, Y)
    expected = tables(fit)
    assert_same(tables(pickle.loads(pickle.dumps(fit))), expected)
    fit.save(tmp_path / "fit.json")
    loaded = pyda.load(tmp_path / "fit.json")
    assert_same(tables(loaded), expected)
    with pytest.raises(PydaError, match="Pass 'newdata'"):
        loaded.distances()


@each_model
def test_fits_without_rows_in_memory_read_the_same(model, tmp_path):
    IRIS.to_csv(tmp_path / "iris.csv", index=False)
    expected = tables(model(X, Y))
    assert_same(tables(model("Species ~ .", data=pyda.scan(tmp_path / "iris.csv"))), expected)
    assert_same(tables(model(pyda.group_stats(X, Y))), expected)


@lda_and_qda
def test_the_divisor_changes_no_test(model):
    mle, moment = model(X, Y, method="mle"), model(X, Y)
    names = ["univariate_tests", "typicality"]
    if model is pyda.lda:
        names += [f"canonical.{name}" for name in ("table", "tests", "standardized", "structure")]
        names += ["canonical.total_structure"]
        assert_allclose(mle.canonical().coefficients, mle.scaling)
        assert_allclose(mle.group_distances().tests["F"], moment.group_distances().tests["F"])
    assert_same(tables(mle), tables(moment), names)
    assert_allclose(mle.distances().typicality, moment.distances().typicality, rtol=1e-8)


@pytest.mark.parametrize("prior", [[0.7, 0.2, 0.1], [0, 0.5, 0.5]])
def test_the_prior_changes_no_canonical_table(prior):
    fit, plain = pyda.lda(X, Y, prior=prior), pyda.lda(X, Y).canonical()
    canonical = fit.canonical()
    assert_allclose(canonical.tests, plain.tests, rtol=1e-8)
    assert_allclose(canonical.structure.abs(), plain.structure.abs())
    assert np.corrcoef(X @ canonical.coefficients["LD1"], fit.predict().x["LD1"])[0, 1] > 0.9
    assert "by the prior" in str(canonical) and "by the prior" not in str(plain)


def test_a_prior_of_zero_changes_no_slope():
    odds = pyda.lda(X, Y, prior=[0, 0.5, 0.5]).log_odds().coefficients
    plain = pyda.lda(X, Y).log_odds("versicolor").coefficients
    assert odds.loc["setosa", "(Intercept)"] == -np.inf
    assert_allclose(odds.iloc[:, 1:], plain.iloc[:, 1:])


def test_a_collinear_column_changes_no_test():
    more = X.assign(total=X.sum(axis=1))
    with pytest.warns(PydaWarning, match="collinear"):
        fit = pyda.lda(more, Y)
    names = ["canonical.tests", "group_distances.tests", "squared", "typicality"]
    assert_same(tables(fit, more), tables(pyda.lda(X, Y)), names)


@pytest.mark.parametrize(("rows", "columns"), [(24, 60), (24, 23), (400, 70)])
@pytest.mark.filterwarnings("ignore:variables are collinear")
def test_structure_matrices_are_correlations(rows, columns):
    y = np.arange(rows) % 3
    x = np.random.default_rng(1).normal(size=(rows, columns)).cumsum(axis=1) + y[:, None]
    fit = pyda.lda(x, y)
    canonical, both = fit.canonical(), pd.DataFrame(np.c_[x, fit.predict().x])
    within = both - both.groupby(y).transform("mean")
    assert_allclose(canonical.structure, within.corr().iloc[:-2, -2:], atol=1e-9)
    assert_allclose(canonical.total_structure, both.corr().iloc[:-2, -2:], atol=1e-9)


@pytest.mark.parametrize("model", [pyda.lda, MODELS["linear rda"], MODELS["curved rda"]])
@pytest.mark.filterwarnings("ignore:variables are collinear")
def test_wide_fits_need_no_square_matrix_and_get_no_tests(model):
    fit = model(*wide_data(4000))
    str(model(X, Y).summary())
    tracemalloc.start()
    found, text = tables(fit, fit.class_means), str(fit.summary())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2 * 8 / 10
    assert not {"canonical.tests", "group_distances.tests", "typicality"} & found.keys()
    assert "20 strongest" in text and len(text.splitlines()) < 100


@lda_and_qda
@pytest.mark.parametrize("options", [{"method": "t"}, {"method": "mcd"}, {"unlabelled": X}])
def test_other_estimators_get_no_tests(model, options):
    fit = model(X, Y, **options)
    assert not [name for name in tables(fit) if name.endswith("tests")]
    assert "no univariate tests" in str(fit.summary())
    assert fit.distances(fit.means).typicality.to_numpy().diagonal() == pytest.approx(1)


@lda_and_qda
def test_a_training_row_is_judged_by_the_fit_without_it(model):
    typicality = model(X, Y).distances().typicality
    for row in X.index[::25]:
        without = model(X.drop(row), Y.drop(row))
        assert_allclose(
            typicality.loc[[row]], without.distances(X.loc[[row]]).typicality, rtol=1e-8
        )


@lda_and_qda
def test_typicality_is_uniform_in_small_samples(model):
    rng, y, training, new = np.random.default_rng(2), np.arange(16) % 2, [], []
    for _ in range(150):
        fit = model(rng.normal(size=(16, 4)) + y[:, None], y)
        training += [fit.distances().typicality.to_numpy()[np.arange(16), y]]
        new += [fit.distances(rng.normal(size=(16, 4))).typicality[0]]
    for values in (training, new):
        assert_allclose(
            np.quantile(values, [0.05, 0.5, 0.9]), [0.05, 0.5, 0.9], rtol=0.1, atol=0.01
        )


@lda_and_qda
@pytest.mark.parametrize("method", ["t", "mcd"])
def test_robust_typicality_is_nearly_uniform_under_its_model(model, method):
    rng, y = np.random.default_rng(3), np.arange(3000) % 2
    x = rng.normal(size=(3000, 3))
    if method == "t":
        x /= np.sqrt(rng.chisquare(5, (3000, 1)) / 5)
    own = model(x + y[:, None], y, method=method).distances().typicality.to_numpy()[range(3000), y]
    assert_allclose(np.quantile(own, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.04)


def test_a_class_of_one_row():
    y = Y.astype(str).mask(Y.index == 20, "alone")
    typicality = pyda.lda(X, y).distances().typicality
    without = pyda.lda(X.drop(20), y.drop(20)).distances(X.loc[[20]]).typicality
    assert typicality.isna().sum().sum() == 1 and np.isnan(typicality.loc[20, "alone"])
    assert_allclose(typicality.loc[[20], without.columns], without, rtol=1e-8)


@each_model
def test_missing_infinite_and_huge_values(model):
    new = X.iloc[:4].copy()
    new.iloc[1:, 0] = [np.nan, np.inf, 1e308]
    fit = model(X, Y)
    rows = fit.distances(new)
    assert rows.squared.index.equals(new.index)
    assert rows.squared.isna().sum(axis=1).tolist() == [0, 3, 3, 0]
    assert np.isinf(rows.squared.iloc[3]).all()
    assert rows.typicality is None or rows.typicality.iloc[3].tolist() == [0, 0, 0]
    assert fit.distances(X.iloc[:0]).squared.shape == (0, 3)


def test_the_cutoff_of_one_predictor():
    fit = pyda.lda([[1.0], [2], [3], [5], [6], [7]], list("aaabbb"), prior=[0.8, 0.2])
    odds = fit.log_odds()
    assert_allclose(odds.coefficients, [[np.log(0.25) - 16, 4]])
    assert_allclose(odds.cutoffs, [4 + np.log(4) / 4])
    assert odds.rule.index.tolist() == ["a", "b"]
    assert pyda.lda(X, Y).log_odds().cutoffs is None


def test_equal_variances_give_qda_one_cutoff():
    x = np.array([0.1, 0.2, 0.4, 10.1, 10.2, 10.4])[:, None]
    assert_allclose(pyda.qda(x, list("aaabbb")).log_odds().cutoffs, [5 + 0.7 / 3])


@each_model
@pytest.mark.parametrize("seed", range(8))
def test_the_rule_is_that_of_predict(model, seed):
    rng, y = np.random.default_rng(seed), np.arange(40) % 5
    x = rng.normal(rng.normal(size=5)[y], rng.uniform(0.3, 2, 5)[y])[:, None] + 1e6
    prior = rng.dirichlet(np.ones(5)) * (np.arange(5) != seed)
    fit = model(x, y, prior=prior / prior.sum())
    odds = fit.log_odds()
    points = np.r_[odds.cutoffs - 1e-6, odds.cutoffs + 1e-6, np.linspace(-30, 30, 200) + 1e6]
    by_rule = odds.rule.index[np.searchsorted(odds.cutoffs, points)]
    assert by_rule.tolist() == fit.predict(points[:, None]).class_.tolist()


def test_rda_tests_columns_without_spread():
    x = X.assign(constant=0.1, code=Y.cat.codes)
    wilks = pyda.rda(x, Y, alpha=0, delta=0.5).univariate_tests()["Wilks"]
    assert np.isnan(wilks["constant"]) and wilks["code"] == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pyda.qda(X, Y).canonical(), "Fit lda"),
        (lambda: MODELS["linear rda"](X, Y).canonical(), "Fit lda"),
        (lambda: pyda.qda(X, Y).classification_functions(), "See its log_odds"),
        (lambda: MODELS["curved rda"](*wide_data(60)).log_odds(), "Give alpha=0"),
        (lambda: pyda.lda(X, Y).log_odds("setsa"), "Did you mean 'setosa'"),
        (lambda: pyda.lda(X, Y).log_odds(np.arange(2)), "must be one of the classes"),
        (lambda: pyda.lda(X, Y).log_odds(ref="setosa"), "unused argument 'ref'"),
        (lambda: pyda.lda(X, Y, prior=[0, 0.5, 0.5]).log_odds("setosa"), "'setosa' is 0"),
        (lambda: pyda.lda(X, Y).distances(data=X), "Did you mean 'newdata'"),
        (lambda: pyda.lda(X, Y).distances(X.iloc[:, 1:]), "Sepal.Length"),
    ],
)
def test_errors(call, message):
    with pytest.raises(PydaError, match=message):
        call()


@each_model
def test_labels_stay_text_in_a_notebook(model):
    fit = model(X.iloc[:, :1].set_axis(["<b>x"], axis=1), Y.map(lambda name: f"<i>{name}"))
    for html in (fit.summary()._repr_html_(), fit.distances()._repr_html_()):
        assert "&lt;i&gt;setosa" in html and "<i>" not in html and "<b>" not in html


def test_the_reference_is_matched_by_its_text_too():
    assert pyda.lda(X, np.arange(len(X)) % 3).log_odds("1").reference == 1


@each_model
def test_a_far_class_leaves_the_odds_and_the_cutoff_of_near_ones(model):
    g = np.repeat([0, 1, 2], 3)
    x = (np.tile([-1.0, 0, 1], 3) + np.array([-1e8, 1.1, 4.2])[g])[:, None]
    fit = model(x, g)
    assert_allclose(fit.log_odds(1).coefficients.loc[2], [-2.65 * 3.1, 3.1], atol=1e-6)
    assert_allclose(fit.log_odds().cutoffs, [0.55 - 5e7, 2.65], rtol=1e-7)
    assert fit.log_odds().rule.index.tolist() == [0, 1, 2]
