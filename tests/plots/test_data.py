import numpy as np
import pytest

import pyda
from pyda import PydaError, plots
from tests.plots.reading import bars, legend, notes, points, tagged


def test_pairs_draws_each_pair_once(iris):
    figure = pyda.pairs("Species ~ .", iris)
    assert len(figure.axes) == 6
    assert legend(figure) == ["setosa", "versicolor", "virginica"]
    np.testing.assert_array_equal(points(figure.axes[-1], "class 2"), iris.iloc[100:, 2:4])


def test_many_columns_are_cut_with_a_note_or_chosen():
    x = np.random.default_rng(0).normal(size=(20, 500))
    assert "The first 3 of 500 columns" in notes(plots.scatter3d(x))
    figure = pyda.pairs(x, columns=["x400", 7])
    np.testing.assert_array_equal(points(figure.axes[0], "class 0"), x[:, [399, 7]])
    assert not figure.legends


def test_thinning_keeps_rare_classes_and_outliers_and_counts_every_row():
    rng = np.random.default_rng(0)
    g = np.append([2] * 5, rng.integers(2, size=99_995))
    x = rng.normal(size=(100_000, 2)) @ [[1, 0.95], [0, 0.3]] + g[:, None]
    x[10], g[10] = [2, -2], 0  # extreme in neither column
    figure = pyda.partimat(x, g, prec=5)
    ax = figure.axes[0]
    assert len(points(ax, "class 2")) == 5
    assert [-2, 2] in points(ax, "class 0").tolist()
    assert len(points(ax, "class 0")) < 2_500
    assert "thinned from 100,000 rows" in notes(figure)
    assert figure.errors.item() == pyda.error_rate(pyda.lda(x, g)).error
    ends = plots.qq(x[:, 0]).axes[0].lines[0].get_ydata()
    assert len(ends) < 1_000
    np.testing.assert_array_equal(ends[-50:], np.sort(x[:, 0])[-50:])


def test_histograms_are_densities_under_the_classes_normal_curve(iris):
    ax = plots.histograms("Sepal.Width ~ Species", iris).axes[0]
    breaks, heights = bars(ax, 2)
    assert heights @ np.diff(breaks) == pytest.approx(1)
    (x, y), values = points(ax, "curve 2").T, iris["Sepal.Width"][100:]
    assert x[y.argmax()] == pytest.approx(values.mean())
    assert y.max() == pytest.approx(1 / (values.std() * np.sqrt(2 * np.pi)))


@pytest.mark.parametrize("draw", [plots.histograms, plots.qq, pyda.ldahist, plots.chisq_qq])
def test_weights_are_repeated_rows(iris, draw):
    weights = np.arange(150) % 3
    repeated = iris.loc[iris.index.repeat(weights)]
    options = {"type": "both"} if draw is pyda.ldahist else {}
    formula = "Species ~ Sepal.Length"
    figures = draw(formula, iris, weights=weights, **options), draw(formula, repeated, **options)
    for ax, other in zip(*(figure.axes for figure in figures), strict=True):
        assert ax.lines
        for line, twin in zip(ax.lines, other.lines, strict=True):
            np.testing.assert_allclose(line.get_xydata(), twin.get_xydata(), atol=1e-9)
        for bar, twin in zip(ax.patches, other.patches, strict=True):
            np.testing.assert_allclose(bar.get_xy(), twin.get_xy())


@pytest.mark.parametrize("draw", [plots.histograms, plots.qq, pyda.pairs])
def test_factors_constant_columns_and_a_class_of_one_row_are_drawn(iris, draw):
    data = iris[49:100].assign(Species=["a"] + ["b"] * 50, f=list("uvu") * 17, c=7.0)
    for ax in draw("Species ~ f + c", data).axes:
        assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()
        assert ax.lines or ax.patches


def test_values_that_differ_only_by_rounding_are_one_bar():
    x, g = np.tile([0.3, 0.1 + 0.2], 10), np.arange(20) // 10
    for figure in plots.histograms(x, g), pyda.ldahist(x, g, type="both"):
        breaks, heights = bars(figure.axes[0], 0)
        assert breaks[0] < 0.3 < breaks[1]
        assert heights * np.diff(breaks) == pytest.approx([1])


def test_weights_that_sum_to_one_still_give_a_normal_curve(iris):
    values = iris["Sepal.Width"]
    ax = plots.histograms(values, weights=np.full(150, 1 / 256)).axes[0]
    assert np.ptp(points(ax, "curve 0")[:, 0]) == pytest.approx(6 * values.std(ddof=0))


def test_chisq_qq_marks_the_outliers_and_names_the_farthest(iris):
    found = pyda.mv_outliers("Species ~ .", iris)
    ax = pyda.plot(found).axes[0]
    marked = np.concatenate([points(ax, f"outliers {k}") for k in range(3)])[:, 1]
    np.testing.assert_array_equal(np.sort(marked)[::-1], found.outliers["distance"])
    assert ax.texts[0].get_text() == str(found.outliers.index[0])


def test_scatter3d_rings_the_misclassified_rows(iris, fit):
    rings = tagged(plots.scatter3d(fit).axes[0], "wrong")[0].get_data_3d()
    np.testing.assert_array_equal(np.transpose(rings), iris.iloc[[70, 83, 133], :3])


@pytest.mark.parametrize(
    ("draw", "options", "message"),
    [
        (pyda.pairs, {"columns": ["Sepal.Lenght", 1]}, "Did you mean 'Sepal.Length'"),
        (pyda.pairs, {"columns": "Sepal.Width"}, "at least 2 columns"),
        (pyda.pairs, {"columns": [True, False, True, True]}, "not the name or position"),
        (pyda.pairs, {"dimen": 2}, "'dimen' counts the discriminants"),
        (pyda.pairs, {"colums": 2}, "Did you mean 'columns'"),
        (plots.scatter3d, {"columns": range(4)}, "room for 3 columns"),
        (plots.scatter3d, {"elev": "high"}, "'elev' must be a finite number"),
        (plots.qq, {"columns": []}, "at least 1 column"),
        (pyda.ldahist, {}, "draws one column"),
        (plots.chisq_qq, {"level": 0}, "'level' must be"),
        (plots.densities, {}, "needs one predictor"),
        (pyda.partimat, {"method": "svm"}, "'method' should be one of"),
        (pyda.partimat, {"prec": 1}, "'prec'"),
        (pyda.partimat, {"prec": 10**6}, "'prec' must be at most"),
        (pyda.partimat, {"priors": 1}, "Did you mean 'prior'"),
        (pyda.partimat, {"prior": [1, 2]}, "prior"),
    ],
)
def test_bad_options_are_named(iris, draw, options, message):
    with pytest.raises(PydaError, match=message):
        draw("Species ~ .", iris, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"breaks": [5, 6, 7]}, "'breaks' do not cover the data"),
        ({"breaks": 10}, "use 'nbins'"),
        ({"h": 0}, "'h' must be a finite number above 0"),
        ({"h": 1e-9}, "more than 10,000"),
        ({"xlim": 3}, "'xlim' must be two numbers"),
        ({"type": "bars"}, "'type' should be one of"),
        ({"g": None}, "'g' is missing"),
    ],
)
def test_bad_bins_are_named(iris, options, message):
    with pytest.raises(PydaError, match=message):
        pyda.ldahist(iris["Sepal.Length"], **{"g": iris["Species"]} | options)
