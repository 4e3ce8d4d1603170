import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyda
from pyda import PydaError, PydaWarning
from pyda.core.accumulate import accumulate
from pyda.core.mixture import expected_stats, soft_stats
from pyda.models import unlabelled

IRIS = pyda.datasets.load("iris")
KNOWN, REST = IRIS[::5], IRIS.drop(IRIS.index[::5]).drop(columns="Species")
MODELS = [pyda.lda, pyda.qda]


def draw(rng, rows, columns=5):
    g = np.arange(rows) % 2
    return rng.normal(size=(rows, columns)) + 3 / np.sqrt(columns) * g[:, None], g


def posterior(fit, new=IRIS):
    return fit.predict(new).posterior.to_numpy()


def test_ten_labels_and_two_thousand_unlabelled_rows_lower_the_test_error():
    rng, errors = np.random.default_rng(1), []
    for _ in range(8):
        (x, g), (more, _), (new, truth) = draw(rng, 10), draw(rng, 2000), draw(rng, 4000)
        fits = pyda.lda(x, g), pyda.lda(x, g, unlabelled=more)
        errors.append([(fit.predict(new).class_ != truth).mean() for fit in fits])
    alone, helped = np.mean(errors, axis=0)
    assert helped < 0.075 < 0.14 < alone  # no rule can beat 0.067


@pytest.mark.parametrize("per_class", [False, True])
def test_soft_statistics_equal_weighted_copies(per_class):
    rng = np.random.default_rng(0)
    x, shares = rng.normal(size=(50, 3)) + 1e6, rng.dirichlet(np.ones(4), 50).T
    ours = soft_stats(x, shares, per_class)
    copies = accumulate(np.tile(x, (4, 1)), np.arange(4).repeat(50), 4, per_class, shares.ravel())
    assert_allclose(ours.means, copies.means, rtol=1e-14)
    assert_allclose(ours.scatter, copies.scatter, atol=1e-9)


def test_blocks_and_threads_add():
    x = np.random.default_rng(0).normal(size=(150_000, 2))
    stats, likelihood = expected_stats(x, None, 2, per_class=False)
    assert_allclose(stats.within, np.cov(x.T) * (len(x) - 1))
    assert likelihood == pytest.approx(len(x) * np.log(2))


@pytest.mark.parametrize("model", MODELS)
def test_the_fit_is_a_fixed_point_of_em(model):
    fit = model("Species ~ .", KNOWN, unlabelled=REST)
    assert (fit.N, fit.unlabelled, fit.method) == (150, 120, "mle")
    assert fit.call.endswith("unlabelled=REST)")
    assert fit.predict().class_.index.equals(KNOWN.index)
    copies = pd.concat([KNOWN, *(REST.assign(Species=level) for level in fit.lev)])
    weights = [*np.ones(30), *posterior(fit, REST).T.ravel()]
    again = model("Species ~ .", copies, weights=weights, method="mle")
    assert_allclose(posterior(again), posterior(fit), atol=2e-3)


@pytest.mark.parametrize("model", MODELS)
def test_units_weights_and_prior(model):
    x, g, more = KNOWN.iloc[:, :4].to_numpy(), KNOWN["Species"].to_numpy(), REST.to_numpy()
    fit, units = model(x, g, unlabelled=more), np.array([1e-8, 1, 1e9, 1])
    scaled = model(x * units, g, unlabelled=more * units)
    assert_allclose(posterior(scaled, more * units), posterior(fit, more), atol=1e-9)
    weights = np.arange(30) % 3 + 1
    repeated = model(x.repeat(weights, axis=0), g.repeat(weights), unlabelled=more)
    weighted = model(x, g, weights=weights, unlabelled=more)
    assert_allclose(posterior(weighted, more), posterior(repeated, more), atol=1e-9)
    prior = [0.1, 0.2, 0.7]
    given = model(x, g, prior, unlabelled=more)
    assert_allclose(posterior(given, more), fit.predict(more, prior=prior).posterior, atol=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_too_few_labels_for_a_supervised_fit(model):
    rng = np.random.default_rng(2)
    (x, g), (more, truth) = draw(rng, 2, 2), draw(rng, 400, 2)
    fit = model(x * 0.1 + 2 * g[:, None], g, unlabelled=more + truth[:, None])
    assert (fit.predict(more + truth[:, None]).class_ != truth).mean() < 0.05


def test_a_collinear_column_changes_nothing():
    formula = "Species ~ . + I(Sepal.Length - 3 * Petal.Width)"
    with pytest.warns(PydaWarning, match="collinear"):
        fit = pyda.lda(formula, KNOWN, unlabelled=REST)
    plain = pyda.lda("Species ~ .", KNOWN, unlabelled=REST)
    assert_allclose(posterior(fit), posterior(plain), atol=1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_refits_use_the_unlabelled_rows_as_they_were(model):
    rest = REST.copy()
    fit = model("Species ~ .", KNOWN, unlabelled=rest)
    rest.iloc[:60] = 0.0
    refit = pickle.loads(pickle.dumps(fit)).refit(fit.source.take(np.arange(1, 30)))
    assert_allclose(posterior(refit), posterior(model("Species ~ .", KNOWN[1:], unlabelled=REST)))
    assert fit.update(unlabelled=None).N == 30


@pytest.mark.parametrize("model", MODELS)
def test_the_closed_form_leave_one_out_is_refused(model):
    with pytest.raises(PydaError, match="cross_validate"):
        model("Species ~ .", KNOWN, unlabelled=REST, CV=True)
    with pytest.raises(PydaError, match="cross_validate"):
        model("Species ~ .", KNOWN, unlabelled=REST).leave_one_out()


def with_cell(value):
    rows = REST.copy()
    rows.iloc[3, 1] = value
    return rows


def test_incomplete_rows_follow_na_action():
    with pytest.warns(PydaWarning, match="1 unlabelled row of 120 dropped .* 'Sepal.Width'"):
        assert pyda.lda("Species ~ .", KNOWN, unlabelled=with_cell(np.nan)).N == 149
    assert pyda.qda(KNOWN, "Species", unlabelled=with_cell(np.nan), na_action="omit").N == 149
    with pytest.raises(PydaError, match=r"'Sepal\.Width' is missing in the row at position 3"):
        pyda.lda(KNOWN, "Species", unlabelled=with_cell(np.nan))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"unlabelled": REST.iloc[:, 1:]}, "'unlabelled' lacks 'Sepal.Length'"),
        ({"unlabelled": np.ones((5, 3))}, "'unlabelled' has 3 columns"),
        ({"unlabelled": REST[:0]}, "no complete rows"),
        ({"unlabelled": with_cell(np.inf)}, "'Sepal.Width' is infinite"),
        ({"unlabelled": with_cell(1e200)}, "'Sepal.Width' are too large"),
        ({"unlabelled": REST, "method": "t"}, "with method 't'"),
        ({"unlabelled": REST[:2], "subset": [0, 10, 20]}, "5 rows, labelled or not, are too few"),
    ],
)
def test_bad_input(model, given, message):
    with pytest.raises(PydaError, match=message):
        model("Species ~ .", KNOWN, **given)


def test_failing_to_converge_is_reported(monkeypatch):
    monkeypatch.setattr(unlabelled, "_MOST_STEPS", 2)
    with pytest.warns(PydaWarning, match="did not converge in 2 steps"):
        pyda.lda("Species ~ .", KNOWN, unlabelled=REST)


@pytest.mark.parametrize("direction", [[1, 1, 1], [1, 0, 0]])
def test_a_far_class_does_not_stop_em_early(direction):
    g = np.arange(300) % 3
    x = np.random.default_rng(1).normal(size=(300, 3)) + 1.5 * np.eye(3)[g]

    def near_posterior(gap):
        moved = x + gap * np.outer(g == 0, direction)
        return posterior(pyda.lda(moved[:60], g[:60], unlabelled=moved[60:]), x[g > 0])

    assert_allclose(near_posterior(1e8), near_posterior(30), atol=1e-3)
