from dataclasses import replace

import numpy as np
import pytest

import pyda
from pyda import PydaError, plots
from pyda.plots.canonical import structure
from pyda.plots.looks import COLOURS
from tests.plots.reading import bars, legend, notes, points, tagged

SEPALS = "Species ~ Sepal.Length + Sepal.Width"
MODELS = {
    "lda": {},
    "qda": {"prior": [0.2, 0.2, 0.6]},
    "rda": {"alpha": 0.5, "delta": 0.5},
    "logistic": {},
    "glmnet": {"lambda_": 0.05},
}


@pytest.fixture(scope="module")
def overlapping():
    """Three classes that no model separates."""
    rng, g = np.random.default_rng(0), np.arange(90) % 3
    return rng.normal(size=(90, 3)) + np.eye(3)[g] + np.arange(3) * g[:, None] / 2, g


def test_an_lda_fit_is_drawn_by_its_number_of_discriminants(fit):
    np.testing.assert_array_equal(points(pyda.plot(fit).axes[0], "class 0"), fit.predict().x[:50])
    assert bars(pyda.plot(fit, dimen=1, h=1, x0=0).axes[0], 0)[0][0] == -10
    rng = np.random.default_rng(0)
    four = pyda.lda(rng.normal(size=(40, 5)), np.arange(40) % 4)
    assert len(pyda.plot(four).axes) == 3
    assert len(pyda.plot(four, dimen=2).axes) == 1


@pytest.mark.parametrize("method", MODELS)
def test_regions_hold_the_points_that_the_model_assigns_to_them(overlapping, method):
    x, g = overlapping[0][:, [1, 0]], overlapping[1]
    model = getattr(pyda, method)(x, g, **MODELS[method])
    figure = pyda.partimat(x[:, ::-1], g, method, **MODELS[method])
    assert figure.errors.item() == pytest.approx(pyda.error_rate(model).error)
    assert pyda.partimat(model, prec=2).errors.item() == figure.errors.item()
    ax, found = figure.axes[0], model.predict()
    np.testing.assert_array_equal(points(ax, "wrong"), x[found.class_ != g])
    for k in range(3):
        outline = tagged(ax, f"region {k}")[0].get_path()
        np.testing.assert_array_equal(outline.contains_points(x), found.class_ == k)


@pytest.mark.parametrize("method", list(MODELS)[1:])
@pytest.mark.parametrize("classes", [2, 3])
def test_any_fit_shows_its_own_error(overlapping, method, classes):
    x, g = (part[overlapping[1] < classes] for part in overlapping)
    options = {} if method == "qda" else MODELS[method]
    model = getattr(pyda, method)(x, g, **options)
    title = pyda.plot(model).axes[0].get_title()
    assert title == f"Training error {pyda.error_rate(model).error:.3f}"


def test_partimat_tunes_each_pair_and_takes_a_selection(overlapping):
    x, g = overlapping
    for method, options in (
        ("rda", {"delta": 1}),
        ("cv_glmnet", {"foldid": g + np.arange(90) // 30}),
    ):
        errors = pyda.partimat(x, g, method, 2, columns=[0, 1], **options).errors
        assert errors.item() == pyda.error_rate(getattr(pyda, method)(x[:, :2], g, **options)).error
    chosen = pyda.greedy_wilks(x, g, niveau=0.9)
    expected = pyda.partimat(x, g, prec=2, columns=chosen.variables).errors
    assert pyda.partimat(chosen, prec=2).errors.equals(expected)


def test_the_class_that_wins_a_tie_has_the_whole_panel(iris):
    ax = pyda.partimat(SEPALS, iris, "glmnet", 2, lambda_=10).axes[0]
    (region,) = ax.patches
    assert region.get_path().contains_points(points(ax, "class 2")).all()


def test_partimat_weighs_its_errors(iris):
    weights = np.arange(150) % 4
    repeated = pyda.partimat(SEPALS, iris.loc[iris.index.repeat(weights)], prec=2).errors
    weighted = pyda.partimat(SEPALS, iris, prec=2, weights=weights).errors
    assert weighted.item() == pytest.approx(repeated.item())


def test_a_pair_without_a_fit_says_why(iris):
    data = iris.assign(wide=iris["Petal.Width"] > 1.2)
    figure = pyda.partimat(SEPALS + " + wide", data, "qda", prec=2)
    assert figure.errors.isna().tolist() == [False, True, True]
    assert "rank deficiency in group 'setosa'" in notes(figure)


def test_the_territorial_map_is_the_rule_on_two_discriminants():
    rng, g = np.random.default_rng(0), np.arange(80) % 4
    model = pyda.lda(rng.normal(size=(80, 4)) + np.eye(4)[g], g, prior=[0.1, 0.2, 0.3, 0.4])
    found, ax = model.predict(dimen=2), plots.territorial_map(model).axes[0]
    np.testing.assert_allclose(points(ax, "wrong"), found.x[found.class_ != g])
    assert ax.get_title().endswith("on two discriminants")


@pytest.mark.parametrize("method", ["lda", "qda", "rda"])
def test_densities_integrate_to_the_prior_and_meet_at_the_cutoffs(iris, method):
    options = MODELS[method] | {"prior": [0.2, 0.2, 0.6]}
    model = getattr(pyda, method)("Species ~ Petal.Length", iris, **options)
    ax = plots.densities(model).axes[0]
    x, y = points(ax, "curve 2").T
    assert np.trapezoid(y, x) == pytest.approx(0.6, abs=1e-3)
    cuts = [line.get_xdata()[0] for line in tagged(ax, "boundary")]
    assert cuts == pytest.approx([cut for cut in model.log_odds().cutoffs if x[0] < cut < x[-1]])
    assert np.interp(cuts[-1], x, y) == pytest.approx(
        np.interp(cuts[-1], *points(ax, "curve 1").T), rel=1e-3
    )


@pytest.mark.parametrize("prior", [None, [0.05, 0.15, 0.8]])
def test_arrows_are_correlations_with_the_axes_that_are_drawn(iris, prior):
    model = pyda.lda("Species ~ .", iris, prior=prior)
    expected = np.corrcoef(iris.iloc[:, :4].T, model.predict().x.T)[:4, 4:]
    np.testing.assert_allclose(structure(model), expected)


def test_an_ellipse_is_at_the_chi_square_distance(fit):
    outline = points(plots.biplot(fit, 0.9).axes[0], "ellipse 1")
    scores = fit.predict().x[50:100].to_numpy()
    distances = pyda.mahalanobis(outline, scores.mean(axis=0), np.cov(scores.T))
    np.testing.assert_allclose(distances, 4.605170186)


def test_the_error_surface_stars_the_choice(iris):
    model = pyda.rda("Species ~ .", iris, alpha=[0, 0.5, 1], delta=[0.2, 1])
    ax = pyda.plot(model).axes[0]
    ((column, row),) = points(ax, "chosen").astype(int)
    np.testing.assert_array_equal(ax.images[0].get_array(), model.error_surface)
    assert model.error_surface.index[row] == model.alpha
    assert model.error_surface.columns[column] == model.delta
    line = pyda.rda("Species ~ .", iris, gamma=0.1)
    assert points(pyda.plot(line).axes[0], "chosen").tolist() == [[line.lambda_, line.cv_error]]


def test_glmnet_draws_its_path_and_its_curve(overlapping):
    x, g = overlapping
    model = pyda.cv_glmnet(x, g, foldid=np.arange(90) // 30, nlambda=12)
    ax, logs = pyda.plot(model).axes[0], -np.log(model.lambda_)
    np.testing.assert_array_equal(points(ax, "measure").T, [logs, model.cvm])
    assert points(ax, "1se")[0, 0] == -np.log(model.lambda_1se)
    panels = pyda.plot(model.glmnet_fit).axes
    np.testing.assert_array_equal(points(panels[2], "slope 2").T, [logs, model.path[:, 2, 3]])
    (only,) = plots.path(model, "dev", classes=2).axes
    np.testing.assert_array_equal(points(only, "slope 2")[:, 0], model.dev_ratio)
    error = pyda.error_rate(model, s="lambda_min").error
    assert pyda.plot(model, s="lambda_min").axes[0].get_title().endswith(f"{error:.3f}")


def test_a_path_with_no_slope_still_spans_its_lambdas(overlapping):
    ax = plots.path(pyda.glmnet(*overlapping, lambda_=[10, 5]), classes=0).axes[0]
    assert ax.get_xlim() == pytest.approx(-np.log([10, 5]))


def test_confusion_scores_a_test_set(iris, fit):
    counts = [int(text.get_text()) for text in plots.confusion(fit, iris[::5]).axes[0].texts]
    assert counts == pyda.error_rate(fit, iris[::5]).table.to_numpy().ravel().tolist()


def test_confusion_is_laid_out_as_it_prints_and_shaded_by_true_class(iris, fit):
    matrix = pyda.confusion_matrix(fit.predict().class_, iris["Species"])
    for result, axis in (matrix, 0), (pyda.error_rate(fit), 1):
        ax = pyda.plot(result).axes[0]
        assert [
            int(text.get_text()) for text in ax.texts
        ] == result.table.to_numpy().ravel().tolist()
        assert ax.get_ylabel() == result.table.index.name
        np.testing.assert_allclose(ax.images[0].get_array().sum(axis=axis), 1)


def test_a_roc_curve_encloses_its_area(overlapping):
    rng = np.random.default_rng(0)
    g = rng.integers(2, size=50_000)
    curve = pyda.roc(g, rng.normal(size=len(g)) + g)
    x, y = points(pyda.plot(curve).axes[0], "curve").T
    assert len(x) < 5_000
    assert -np.trapezoid(y, x) == pytest.approx(curve.auc, abs=1e-5)
    several = pyda.roc(pyda.lda(*overlapping))
    assert legend(pyda.plot(several)) == [f"{k} ({auc:.3f})" for k, auc in several.aucs.items()]


def test_selections_and_comparisons_draw_their_tables(iris, fit):
    wilks, by_error = pyda.greedy_wilks("Species ~ .", iris), pyda.stepclass("Species ~ .", iris)
    both = pyda.compare_models(fit, pyda.qda("Species ~ .", iris))
    for result, values in (
        (wilks, wilks.steps["Wilks.lambda"]),
        (by_error, by_error.steps["correctness"]),
        (both, both.table["error"]),
    ):
        np.testing.assert_array_equal(pyda.plot(result).axes[0].lines[0].get_xdata(), values)


def test_what_cannot_be_drawn_is_explained(iris, fit):
    quadratic, two = pyda.qda("Species ~ .", iris), pyda.lda(SEPALS, iris)
    for draw, message in [
        (lambda: pyda.plot(iris), "For data, use pairs"),
        (lambda: pyda.plot(fit.predict()), "For a prediction"),
        (lambda: pyda.plot(replace(fit, source=None)), "saved or converted fit"),
        (lambda: pyda.plot(fit, dimen=0), "'dimen' must be"),
        (lambda: pyda.plot(fit, dimens=2), "Did you mean 'dimen'"),
        (lambda: pyda.plot(fit, dimen=1, bins=2), "Did you mean 'nbins'"),
        (lambda: pyda.plot(quadratic, dimen=2), "unused argument 'dimen'"),
        (lambda: pyda.plot(quadratic, s=1), "penalty of a glmnet fit"),
        (lambda: pyda.pairs(fit, dimen=1), "needs two discriminants"),
        (lambda: pyda.partimat(two, method="qda"), "Leave out 'method'"),
        (lambda: plots.histograms(fit, data=iris), "Leave out 'data'"),
        (lambda: plots.biplot(quadratic), "needs a fit from lda"),
        (lambda: plots.territorial_map(quadratic), "has 4 columns"),
        (lambda: plots.error_surface(pyda.rda(SEPALS, iris, **MODELS["rda"])), "nothing was tuned"),
        (lambda: plots.roc(pyda.roc(fit), direction=">"), "Leave out 'direction'"),
        (lambda: plots.picture(fit), "needs a function that draws"),
        (lambda: plots.cv_curve(fit), "needs a fit from cv_glmnet"),
    ]:
        with pytest.raises(PydaError, match=message):
            draw()


def test_roc_curves_keep_their_colours_when_a_level_is_empty(iris):
    data = iris.assign(Species=iris["Species"].cat.set_categories(["none", *iris.Species.unique()]))
    with pytest.warns(pyda.PydaWarning, match="empty"):
        fit = pyda.lda(SEPALS, data)
    truth, posterior = data["Species"], fit.predict().posterior
    for given in (fit, data), (pyda.cross_validate(fit, 2),), (truth, posterior):
        curves = pyda.plot(pyda.roc(*given)).axes[0].lines[1:]
        assert [curve.get_color() for curve in curves] == list(COLOURS[1:4])


def test_partimat_gives_each_pair_its_columns_of_the_unlabelled_rows(iris):
    known, formula = iris[::5], "Species ~ log(Petal.Width) + Sepal.Width"
    x, more = known.iloc[:, :4].to_numpy(), iris.iloc[:, :4].to_numpy()
    for whole, pair in [
        (
            pyda.lda(formula + " + Sepal.Length", known, unlabelled=iris),
            pyda.lda(formula, known, unlabelled=iris),
        ),
        (
            pyda.lda(x, known["Species"], unlabelled=more),
            pyda.lda(x[:, :2], known["Species"], unlabelled=more[:, :2]),
        ),
    ]:
        panel = pyda.partimat(whole, prec=2, columns=[1, 0]).axes[0]
        np.testing.assert_allclose(points(panel, "means"), pair.means, rtol=1e-6)


def test_a_loaded_fit_that_dropped_rows_says_that_it_has_none(iris, tmp_path):
    data = iris.assign(**{"Sepal.Width": iris["Sepal.Width"].shift()})
    pyda.lda(SEPALS, data, na_action="omit").save(tmp_path / "fit.json")
    with pytest.raises(pyda.PydaError, match="draws the training rows"):
        pyda.plot(pyda.load(tmp_path / "fit.json"))


def test_densities_far_from_zero_fill_the_panel(iris):
    near, far = (plots.densities(iris["Petal.Length"] + at, iris["Species"]) for at in (0, 1e6))
    assert np.subtract(far.axes[0].get_xlim(), 1e6) == pytest.approx(near.axes[0].get_xlim())
    rug = points(near.axes[0], "rug 1")[::3, 0]
    np.testing.assert_array_equal(rug, iris["Petal.Length"][50:100])
