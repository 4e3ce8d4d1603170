import io
import itertools
import pickle

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine

import pyda
from pyda import PydaError, PydaWarning, plots
from pyda.plots import drawing
from pyda.plots.looks import look_at
from pyda.plots.text import names
from tests.plots.reading import legend, tagged, written

LONG = "a label that goes on and on, far beyond any reasonable length, variant "
LABELS = ["_hidden", "$5 to $10^", "Ελληνικά", "русский", LONG + "A", LONG + "B", *"ghijkl"]


def assert_readable(texts):
    for (first, box), (second, other) in itertools.combinations(texts, 2):
        assert not box.padded(-1).overlaps(other.padded(-1)), (first, second)


@pytest.fixture(scope="module")
def awkward():
    rng, codes = np.random.default_rng(0), np.arange(240) % 12
    x = rng.normal(size=(240, 3)) + 2 * rng.normal(size=(12, 3))[codes]
    frame = pd.DataFrame(x * [1, 5e4, 1e7] + [0, 0, 1e12], columns=["$ per $^", "_x", LONG])
    return pyda.lda(frame, pd.Categorical.from_codes(codes, LABELS))


@pytest.mark.parametrize(
    "draw",
    [pyda.plot, pyda.ldahist, pyda.partimat, plots.histograms, plots.roc, plots.biplot],
    ids=lambda draw: draw.__name__,
)
def test_twelve_awkward_labels_are_all_there_and_nothing_overlaps_or_is_cut(awkward, draw):
    figure = draw(awkward)
    texts = written(figure)
    for label in names(LABELS):
        assert any(text.startswith(label) for text, _ in texts)
    for text, box in texts:
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.get_points()), text
    assert_readable(texts)
    for key, ax in itertools.product(figure.legends, figure.axes):
        assert not key.get_window_extent().overlaps(ax.bbox)


def test_shortened_names_stay_distinct():
    shortened = names([f"{'x' * 60}{middle}{'y' * 60}" for middle in "ab"] + [1, "1"])
    assert len(set(shortened)) == 4
    assert max(map(len, shortened)) < 60


def test_a_missing_character_comes_from_another_font(iris):
    # DejaVu Sans lacks this letter, and the STIX fonts that come with matplotlib have it.
    label = pyda.pairs(iris.iloc[:, :2].set_axis(["\u2130\U0001d49c", "b"], axis=1)).axes[0]
    assert len(label.xaxis.label.get_fontfamily()) > len(label.yaxis.label.get_fontfamily())


def test_no_two_of_many_classes_look_alike():
    assert len({look_at(place, "") for place in range(144)}) == 144


@pytest.mark.parametrize("draw", [pyda.pairs, pyda.partimat, plots.chisq_qq])
def test_a_class_keeps_its_look_when_another_is_absent(iris, draw):
    data = iris.iloc[:, [0, 1, 4]]
    whole = tagged(draw("Species ~ .", data).axes[0], "class 2")[0]
    with pytest.warns(PydaWarning, match="setosa") as caught:
        figure = draw("Species ~ .", data[50:])
    part = tagged(figure.axes[0], "class 1")[0]
    assert (part.get_color(), part.get_marker()) == (whole.get_color(), whole.get_marker())
    assert legend(figure)[:2] == ["versicolor", "virginica"]
    assert len(caught) == 1


def test_pyplot_gets_one_figure_and_keeps_its_settings(fit):
    before = dict(matplotlib.rcParams.copy())
    figure = pyda.plot(fit)
    assert [plt.figure(number) for number in plt.get_fignums()] == [figure]
    assert dict(matplotlib.rcParams.copy()) == before
    assert len(pickle.loads(pickle.dumps(figure)).axes) == 1


def test_a_notebook_that_shows_the_value_finds_no_open_figure_to_show_again(fit, monkeypatch):
    figure = pyda.plot(fit)
    figure._repr_mimebundle_(include=None, exclude=None)
    assert plt.get_fignums()
    monkeypatch.setattr(matplotlib, "get_backend", lambda: "inline")
    assert figure._repr_mimebundle_(include=None, exclude=None) is None
    assert not plt.get_fignums()


def test_picture_and_errors_leave_nothing_open(fit):
    assert plots.picture(lambda: pyda.plot(fit)).startswith(b"\x89PNG")
    with pytest.raises(PydaError):
        pyda.ldahist(fit, breaks=[0, 1])
    assert not plt.get_fignums()


def test_the_users_panel_makes_room_for_the_legend_and_the_notes(fit):
    figure, ax = plt.subplots()
    assert plots.biplot(fit, ax=ax) is figure
    assert len(plt.get_fignums()) == 1
    for text, box in written(figure):
        assert all(figure.bbox.contains(*corner) for corner in box.get_points()), text


def test_an_unsuitable_ax_is_refused(fit):
    ax = plt.subplots()[1]
    with pytest.raises(PydaError, match="several panels"):
        pyda.partimat(fit, ax=ax)
    with pytest.raises(PydaError, match="projection='3d'"):
        plots.scatter3d(fit, ax=ax)
    with pytest.raises(PydaError, match="one matplotlib Axes, not list"):
        pyda.plot(fit, ax=[ax])


@pytest.mark.parametrize("draw", [plots.qq, pyda.partimat])
def test_the_factor_of_large_numbers_is_clear_of_the_title(iris, draw):
    texts = written(draw(iris.iloc[:, :3] * 1e7 + 1e13, iris["Species"]))
    assert any("e13" in text for text, _ in texts)
    assert_readable(texts)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({"dpi": 60}, {}),
        ({"format": "svg", "metadata": {"Date": None}}, {"svg.hashsalt": "fixed"}),
        ({"format": "pdf", "metadata": {"CreationDate": None}}, {}),
        ({"bbox_inches": "tight"}, {}),
        ({}, {"savefig.bbox": "tight"}),
        ({}, {"figure.autolayout": True}),
    ],
)
def test_a_resized_and_relabelled_figure_is_saved_as_matplotlib_saves_it(fit, options, settings):
    def saved(savefig):
        figure, file = plots.confusion(fit), io.BytesIO()
        figure.set_size_inches(4, 3)
        figure.axes[0].set_ylabel("three\nnew\nlines")
        savefig(figure, file, **options)
        assert isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)
        return file.getvalue()

    with matplotlib.rc_context(settings):
        assert saved(drawing.Figure.savefig) == saved(plt.Figure.savefig)


def test_saving_draws_once(fit):
    figure, events = pyda.plot(fit), []
    figure.canvas.mpl_connect("draw_event", events.append)
    figure.savefig(io.BytesIO())
    assert len(events) == 1


@pytest.mark.parametrize("limits", [(0, 1), (1, 0), (-0.1, 1.1)])
def test_ticks_reach_the_ends_of_the_view_and_no_further(limits):
    assert drawing.RoundTicks(5).tick_values(*limits)[[0, -1]] == pytest.approx([0, 1])
