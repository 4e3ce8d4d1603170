import itertools
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage

import pyda
from pyda import PydaError, PydaWarning
from pyda.core.distances import apply
from pyda.data.source import KnownStats

CASES = Path(__file__).parents[1] / "cases"
IRIS = pyda.datasets.load("iris")
FAMILIES = [("alpha", "delta"), ("lambda_", "gamma")]
TARGETS = ["identity", "diagonal"]
NARROW, WIDE = ((14, 9, 12), 4), ((8, 5, 7), 30)


def draw(sizes, columns, seed=0, gap=1.0):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=(len(g), columns)) * rng.uniform(0.5, 2, (len(sizes), columns))[g]
    x += rng.normal(size=(len(g), 1)) + gap * rng.normal(size=(len(sizes), columns))[g]
    return x, g


def covariances(x, g, target, alpha=None, delta=None, gamma=None, lambda_=None):
    """The definition, with every matrix written out."""
    groups = [x[g == k] for k in np.unique(g)]
    errors = np.vstack([rows - rows.mean(axis=0) for rows in groups])
    pooled = errors.T @ errors / (len(x) - len(groups))

    def towards(s):
        return np.diag(np.diag(s)) if target == "diagonal" else np.diag(s).mean() * np.eye(len(s))

    for rows in groups:
        own = np.cov(rows.T) if len(rows) > 1 else pooled
        if gamma is None:
            yield alpha * own + (1 - alpha) * (delta * pooled + (1 - delta) * towards(pooled))
        else:
            mixed = (1 - lambda_) * own + lambda_ * pooled
            yield (1 - gamma) * mixed + gamma * towards(mixed)


def posterior(fit, new=None):
    return fit.predict(new).posterior.to_numpy()


@pytest.mark.parametrize("shape", [NARROW, WIDE, ((6, 1, 5), 4), ((6, 1, 5), 30)])
@pytest.mark.parametrize("names", FAMILIES)
@pytest.mark.parametrize("target", TARGETS)
def test_equals_the_definition(shape, names, target):
    x, g = draw(*shape, gap=0.3)
    new = draw(*shape, seed=1, gap=0.3)[0]
    pairs = [(0, 0), (0, 0.6), (0.4, 0), (0.3, 0.8)]
    if names[1] == "gamma":
        pairs = [(1, 1), (1, 0.4), (0.6, 1), (0.7, 0.2), (0, 1), (0, 0.3)]
    for pair in pairs:
        given = dict(zip(names, pair, strict=True))
        fit = pyda.rda(x, g, target=target, **given)
        matrices = np.array([*covariances(x, g, target, **given)])
        gaps = new[None] - fit.class_means[:, None]
        d2 = np.einsum("kni,kij,knj->nk", gaps, np.linalg.inv(matrices), gaps)
        ldet = np.linalg.slogdet(matrices)[1]
        assert_allclose(apply(fit.class_distances(), new), d2, rtol=1e-9)
        assert_allclose(fit.ldet, ldet, atol=1e-9)
        expected = softmax(np.log(np.bincount(g)) - (d2 + ldet) / 2, axis=1)
        assert_allclose(posterior(fit, new), expected, atol=1e-9)
        if fit.low_rank is None:
            assert_allclose(fit.covariances, matrices, atol=1e-10)


def test_the_corners_are_lda_and_qda():
    x, g = draw(*NARROW)
    x[:, 3] = x[:, 0] + 1e-3 * x[:, 3]
    x *= [1, 1e7, 1e-6, 1]
    for model, given in [
        (pyda.lda, {"alpha": 0, "delta": 1}),
        (pyda.lda, {"gamma": 0, "lambda_": 1}),
        (pyda.qda, {"alpha": 1, "delta": 0.3}),
        (pyda.qda, {"gamma": 0, "lambda_": 0}),
    ]:
        prior = [0.2, 0.5, 0.3]
        fit, expected = pyda.rda(x, g, prior, **given), model(x, g, prior)
        assert_allclose(posterior(fit), posterior(expected), atol=1e-10)
        left_out = pyda.rda(x, g, prior, CV=True, **given).posterior
        assert_allclose(left_out, expected.leave_one_out().posterior, atol=1e-8)


def test_the_lda_corner_drops_what_lda_drops():
    x, g = draw(*WIDE)
    with pytest.warns(PydaWarning, match="17 of 30 directions. Lower delta"):
        fit = pyda.rda(x, g, alpha=0, delta=1)
    with pytest.warns(PydaWarning, match="collinear"):
        assert_allclose(posterior(fit, x / 9), posterior(pyda.lda(x, g), x / 9), atol=1e-9)


@pytest.mark.parametrize("shape", [NARROW, WIDE, ((9, 1, 2, 8), 4), ((9, 1, 2, 8), 30)])
@pytest.mark.parametrize("names", FAMILIES)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.filterwarnings("ignore:variables are collinear")
def test_the_surface_equals_refits(shape, names, target):
    x, g = draw(*shape, gap=0.4)
    ids, values = np.arange(len(g)) % 3, [0, 0.4, 1]
    fit = pyda.rda(x, g, target=target, folds=ids, **dict.fromkeys(names, values))
    surface = fit.error_surface
    assert surface.notna().sum().sum() >= 4
    for pair in itertools.product(values, values):
        if np.isnan(surface.loc[pair]):
            assert shape != NARROW
            continue
        given, wrong = dict(zip(names, pair, strict=True)), 0
        for fold in range(3):
            part = pyda.rda(x[ids != fold], g[ids != fold], target=target, **given)
            wrong += (part.predict(x[ids == fold]).class_ != g[ids == fold]).sum()
        assert surface.loc[pair] == pytest.approx(wrong / len(g))
    assert fit.cv_error == pytest.approx(surface.min().min())


def test_one_parameter_is_tuned_along_the_full_surface():
    x, g = draw(*NARROW, gap=0.4)
    full = pyda.rda(x, g).error_surface
    assert (full.index.name, full.columns.name) == ("alpha", "delta")
    for alpha in (0, 0.3, 1):
        pd.testing.assert_frame_equal(pyda.rda(x, g, alpha=alpha).error_surface, full.loc[[alpha]])
    pd.testing.assert_frame_equal(pyda.rda(x, g, delta=0.5).error_surface, full[[0.5]])
    assert pyda.rda(x, g, alpha=0, delta=0.5).error_surface is None


def test_ties_go_to_the_simpler_model():
    x, g = draw((20, 20), 3, gap=100)
    fit, klar = pyda.rda(x, g), pyda.rda(x, g, gamma=[0, 0.5, 1])
    assert (fit.alpha, fit.delta, fit.cv_error, klar.gamma, klar.lambda_) == (0, 0, 0, 1, 1)


def test_tuning_is_repeatable_and_leaves_r_stream_alone():
    x, g = draw(*NARROW, gap=0.4)
    pyda.set_seed(1)
    first, after = pyda.rda(x, g), pyda.runif(1)
    assert_array_equal(first.error_surface, pyda.rda(x, g).error_surface)
    assert not first.error_surface.equals(pyda.rda(x, g, seed=5).error_surface)
    pyda.set_seed(1)
    assert after == pyda.runif(1)


def test_errors_are_weighed_by_the_prior():
    x, g = draw((30, 10), 3, gap=0.4)
    ids, prior, given = np.arange(40) % 2, np.array([0.1, 0.9]), {"alpha": 0.5, "delta": 0.5}
    wrong = np.empty(40, bool)
    for held in (ids == 0, ids == 1):
        part = pyda.rda(x[~held], g[~held], prior, **given)
        wrong[held] = part.predict(x[held]).class_ != g[held]
    expected = prior @ [wrong[g == k].mean() for k in (0, 1)]
    surface = pyda.rda(x, g, prior, folds=ids).error_surface
    assert surface.loc[0.5, 0.5] == pytest.approx(expected)


def test_a_refit_tunes_again():
    x, g = draw((30, 30), 4, gap=0.4)
    fit, rows = pyda.rda(x, g), np.arange(0, 60, 2)
    refit = pickle.loads(pickle.dumps(fit)).refit(fit.source.take(rows))
    assert_array_equal(refit.error_surface, pyda.rda(x[rows], g[rows]).error_surface)


@pytest.mark.parametrize("shape", [NARROW, WIDE])
@pytest.mark.parametrize("given", [{}, {"delta": "ledoit-wolf"}, {"gamma": 0.2, "target": "diag"}])
def test_weights_equal_repeated_rows(shape, given):
    x, g = draw(*shape, gap=0.4)
    weights = np.random.default_rng(1).integers(0, 4, len(g))
    weighted = pyda.rda(x, g, weights=weights, **given)
    repeated = pyda.rda(x.repeat(weights, axis=0), g.repeat(weights), **given)
    assert_allclose(weighted.error_surface, repeated.error_surface, atol=1e-12)
    assert_allclose(posterior(weighted, x), posterior(repeated, x), atol=1e-9)


@pytest.mark.parametrize("shape", [NARROW, WIDE])
@pytest.mark.parametrize("target", TARGETS)
def test_ledoit_wolf_equals_scikit_learn(shape, target):
    x, g = draw(*shape)
    fit = pyda.rda(x, g, alpha=0, delta="ledoit-wolf", target=target)
    errors = x - fit.class_means[g]
    errors /= errors.std(axis=0) if target == "diagonal" else 1
    assert 0 < fit.delta < 1
    assert fit.delta == pytest.approx(1 - ledoit_wolf_shrinkage(errors, assume_centered=True))


@pytest.mark.parametrize("shape", [NARROW, WIDE])
def test_the_diagonal_target_ignores_units(shape):
    x, g = draw(*shape, gap=0.4)
    x[:, 0], x[:, 1] = 3, (g == 1)
    changed = x * 10.0 ** np.resize([-9, 8, 0, 12], x.shape[1])
    fit, other = (pyda.rda(rows, g, target="diagonal") for rows in (x, changed))
    assert_array_equal(fit.error_surface, other.error_surface)
    assert_allclose(posterior(fit), posterior(other), atol=1e-8)


@pytest.mark.parametrize("columns", [6, 200])
def test_the_default_copes_with_mixed_units_and_singular_data(columns):
    x, g = draw((240, 240), columns, gap=3)
    x[:, 0] = np.random.default_rng(5).normal(scale=1e7, size=len(g))
    x[:, 1], x[:, 2] = 7, x[:, 3] + x[:, 4]
    fit = pyda.rda(x[::12], g[::12])
    assert fit.target == "diagonal"
    # As good as on the sound columns alone, where the identity is lost.
    sound, lost = pyda.rda(x[::12, 3:], g[::12]), pyda.rda(x[::12], g[::12], target="identity")
    error = (fit.predict(x).class_ != g).mean()
    assert error <= (sound.predict(x[:, 3:]).class_ != g).mean() + 0.02
    assert (lost.predict(x).class_ != g).mean() > 0.4
    assert pyda.rda(x[::12], g[::12], alpha=0, delta=0.5).target == "identity"


@pytest.mark.parametrize(
    "case", ["collinear", "p_gt_n", "cv_singleton", "nullspace_only", "nullspace_separates"]
)
def test_the_default_fits_what_lda_sends_here(case):
    data = pd.read_csv(CASES / f"{case}.csv")
    assert (pyda.rda("g ~ .", data).predict().class_ != data["g"]).mean() < 0.2


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("columns", [1, 2, 9])
def test_classes_without_spread(target, columns):
    x = np.random.default_rng(0).normal(size=(3, columns))
    for copies in (1, 4):
        fit = pyda.rda(x.repeat(copies, axis=0), np.repeat([*"abc"], copies), target=target)
        assert fit.predict(x * 1.01).class_.tolist() == [*"abc"]


def test_very_wide_data_forms_no_square_matrix():
    x, g = draw((30, 30), 20_000, gap=0.5)
    tracemalloc.start()
    fit = pyda.rda(x[::2], g[::2], alpha=[0.2, 0.5], folds=3)
    predicted = fit.predict(x[1::2]).class_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8
    assert (predicted != g[1::2]).mean() < 0.1
    with pytest.raises(PydaError, match="holds no covariance"):
        _ = fit.covariances


def test_statistics_suffice_at_given_parameters():
    fit = pyda.rda("Species ~ .", IRIS, alpha=0.4, delta=0.7)
    known = KnownStats(
        design=fit.design, levels=fit.classes, classes=fit.classes, known=fit.source.stats(True)
    )
    assert_allclose(posterior(pyda.rda(known, alpha=0.4, delta=0.7), IRIS), posterior(fit))
    with pytest.raises(PydaError, match="choosing 'delta' by cross-validation needs"):
        pyda.rda(known, alpha=0.4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"alpha": 0.5, "gamma": 0.1}, "'alpha' and 'gamma' mix two families"),
        ({"alpha": 1.5}, "'alpha' must be a number from 0 to 1"),
        ({"lambda_": np.nan}, "'lambda_' must be a number"),
        ({"delta": "auto"}, 'or "ledoit-wolf"'),
        ({"gamma": []}, "'gamma' must be a number"),
        ({"target": "sphere"}, "'target' should be one of"),
        ({"folds": 1}, "'folds' must be a whole number"),
        ({"seed": -1}, "'seed' must be a whole number"),
        ({"CV": 10}, "'CV' must be True or False"),
        ({"lambda": 0.5}, "Did you mean 'lambda_'"),
        ({"weights": np.full(150, 1 / 150)}, "Weights count as rows"),
        ({"alpha": 1, "delta": 1, "subset": range(47, 150)}, "'setosa': 3 rows cannot span 4"),
        ({"alpha": 1, "subset": range(47, 150)}, "singular at every 'delta'"),
    ],
)
@pytest.mark.filterwarnings("ignore:group 'setosa'")
def test_bad_arguments(given, message):
    with pytest.raises(PydaError, match=message):
        pyda.rda("Species ~ .", IRIS, **given)


@pytest.mark.parametrize("shape", [NARROW, WIDE])
def test_singular_blends_name_the_cause(shape):
    x, g = draw(*shape)
    x[g == 1, 2] = 5
    with pytest.raises(PydaError, match=r"group 1: '\w+3' is constant there. Raise gamma"):
        pyda.rda(x, g, gamma=1, lambda_=0, target="diagonal")
    with pytest.raises(PydaError, match="every variable is constant"):
        pyda.rda(np.ones_like(x), g)


@pytest.mark.parametrize("shape", [NARROW, WIDE])
@pytest.mark.parametrize("delta", [0.5, 0.99])
def test_a_far_class_does_not_blur_the_near_ones(shape, delta):
    x, g = draw(*shape)
    is_far = g == 0

    def posterior(gap):
        moved = x + gap * is_far[:, None]
        return pyda.rda(moved, g, alpha=0, delta=delta).predict(x[~is_far]).posterior

    assert_allclose(posterior(1e8), posterior(30), atol=1e-5)
