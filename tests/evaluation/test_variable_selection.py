import contextlib
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyda
from pyda import PydaError, PydaWarning
from pyda.data.folds import make_folds
from pyda.data.source import KnownStats
from pyda.data.training import training_data
from pyda.evaluation.selection import Terms
from pyda.evaluation.stepclass import _Fold

IRIS = pyda.datasets.load("iris")
ALL = "Species ~ ."
RNG = np.random.default_rng(0)
MIXED = IRIS.assign(f=RNG.choice([*"abc"], 150), h=RNG.choice([*"uvwx"], 150))


@pytest.mark.parametrize(
    ("select", "folds"),
    [
        (lambda x, y: pyda.greedy_wilks(x, y, 0.05, maxvar=10), 10),
        (lambda x, y: pyda.greedy_wilks(x, y, 0.05, maxvar=10), "loo"),
        (lambda x, y: pyda.stepclass(x, y, maxvar=4, fold=5), 5),
    ],
)
def test_selection_from_noise_is_reported_as_chance(select, folds):
    y, once, honest = np.arange(60) % 2, [], []
    for x in np.random.default_rng(1).normal(size=(4, 60, 200)):
        chosen = select(x, y)
        columns = [int(name[1:]) - 1 for name in chosen.variables]
        once.append(pyda.cross_validate(pyda.lda(x[:, columns], y), folds).error)
        honest.append(pyda.cross_validate(chosen.fit, folds).error)
    assert np.mean(once) < 0.3
    assert np.mean(honest) == pytest.approx(0.5, abs=0.1)
    assert_allclose(chosen.predict(x).posterior, pyda.lda(x[:, columns], y).predict().posterior)


def test_statistics_are_enough():
    sample = training_data(ALL, MIXED)
    fields = {name: getattr(sample, name) for name in ("design", "levels", "classes")}
    found = pyda.greedy_wilks(KnownStats(**fields, known=sample.stats(False)), niveau=0.9)
    expected = pyda.greedy_wilks(ALL, MIXED, 0.9)
    pd.testing.assert_frame_equal(found.steps, expected.steps)
    assert_allclose(found.fit.scaling, pyda.lda(found.formula, MIXED).scaling)


def test_wide_data_gives_what_its_repeated_statistics_give():
    x, y = RNG.normal(size=(20, 30)), np.arange(20) % 2
    wide = pyda.greedy_wilks(x, y, weights=np.full(20, 2), maxvar=6)
    tall = pyda.greedy_wilks(x.repeat(2, axis=0), y.repeat(2), maxvar=6)
    pd.testing.assert_frame_equal(wide.steps, tall.steps)
    assert len(pyda.greedy_wilks(x, y, 1).variables) <= 18
    with pytest.raises(PydaError, match="span only 18 directions"):
        pyda.greedy_wilks(x, y, direction="backward")


def test_stepwise_removes_a_variable_that_later_ones_explain():
    rng, y = np.random.default_rng(2), np.arange(400) % 2
    a, b = rng.normal(size=(2, 400)) + y
    x = pd.DataFrame({"a": a, "b": b, "sum": a + b + rng.normal(scale=0.6, size=400)})
    found = pyda.greedy_wilks(x, y, direction="stepwise", f_enter=3.84, f_remove=2.71)
    assert found.steps[["step", "vars"]].to_numpy()[[0, -1]].tolist() == [
        ["in", "sum"],
        ["out", "sum"],
    ]
    assert "sum" in pyda.greedy_wilks(x, y, direction="both", force="sum").variables


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_constant_and_collinear_columns_are_not_kept(direction):
    data = IRIS.assign(one=1.0, copy=IRIS["Petal.Length"] * 3)
    found = pyda.greedy_wilks(ALL, data, direction=direction)
    assert len(found.variables) == 4
    assert_allclose(found.fit.svd, pyda.lda(ALL, IRIS).svd)
    warning = pytest.warns(PydaWarning, match="starts without 'one' and 'copy'")
    with warning if direction == "backward" else contextlib.nullcontext():
        chosen = pyda.stepclass(ALL, data, direction=direction, improvement=0).variables
    assert "one" not in chosen
    assert not {"copy", "Petal.Length"} <= set(chosen)


def test_a_column_that_gives_the_class_away_is_named():
    with pytest.warns(PydaWarning, match="'code' cannot be chosen"):
        pyda.greedy_wilks(ALL, IRIS.assign(code=IRIS["Species"].cat.codes))


def test_the_best_variable_is_kept_when_none_is_significant():
    with pytest.warns(PydaWarning, match="no variable is significant"):
        assert len(pyda.greedy_wilks("Species ~ f + h", MIXED, 1e-6).variables) == 1


def test_interactions_come_with_their_margins():
    formula = "Species ~ f * Sepal.Width + poly(Petal.Width, 2)"
    found = pyda.greedy_wilks(formula, MIXED, force="f:Sepal.Width")
    assert set(found.variables) == {"f", "Sepal.Width", "f:Sepal.Width", "poly(Petal.Width, 2)"}
    assert_allclose(found.fit.svd, pyda.lda(formula, MIXED).svd)
    expected = pyda.cross_validate(pyda.lda(formula, MIXED), 3).posterior
    assert_allclose(pyda.cross_validate(found, 3).posterior, expected, atol=1e-9)


@pytest.mark.parametrize("method", ["lda", "qda"])
@pytest.mark.parametrize("chosen", [[0], [0, 1, 4], [5, 1]])
def test_each_neighbouring_model_is_scored_as_a_refit_would(method, chosen):
    sample = training_data(ALL, MIXED)
    terms, folds = Terms(sample.design), make_folds(sample, 2)
    entering, leaving = terms.may_enter(chosen), terms.may_leave(chosen, [])
    found = _Fold(folds, 0, terms, method == "qda", None).correctness(chosen, entering, leaving)
    for rate, change in zip(found, [set(), *({term} for term in entering + leaving)], strict=True):
        formula = "Species ~ " + " + ".join(terms.names[term] for term in set(chosen) ^ change)
        fit = getattr(pyda, method)(formula, MIXED[folds.ids == 1])
        assert rate == pytest.approx(pyda.error_rate(fit, MIXED[folds.ids == 0]).accuracy)


def test_variables_index_the_data_whatever_their_names():
    data = IRIS.rename(columns={"Petal.Length": "petal length"})
    for given in (ALL, data), (data, "Species"):
        assert pyda.greedy_wilks(*given, force="petal length", maxvar=1).variables == [
            "petal length"
        ]


def test_maxvar_and_force_hold_in_every_direction():
    for select in pyda.greedy_wilks, pyda.stepclass:
        for direction in "forward", "backward", "both":
            found = select(ALL, IRIS, direction=direction, maxvar=2, force="Sepal.Width")
            assert len(found.variables) == 2
            assert "Sepal.Width" in found.variables


def test_a_selection_behaves_as_other_results_do():
    found = pyda.stepclass(ALL, IRIS, "qda", cv_groups=np.arange(150) % 5, improvement=0.001)
    again = pickle.loads(pickle.dumps(found))
    assert pyda.cross_validate(again, 3).error == pyda.cross_validate(found.fit, 3).error
    assert pyda.update(found.fit, maxvar=1).design.terms == ("Petal.Width",)
    assert "<table" in found._repr_html_()


@pytest.mark.parametrize(
    ("select", "options", "message"),
    [
        (pyda.greedy_wilks, {"niveau": 5}, "probability"),
        (pyda.greedy_wilks, {"f_enter": -1}, "from 0 up"),
        (pyda.greedy_wilks, {"f_remove": 2}, "removes nothing"),
        (pyda.greedy_wilks, {"direction": "both", "f_enter": 2, "f_remove": 3}, "must not exceed"),
        (pyda.greedy_wilks, {"force": "Petal.length"}, "Did you mean 'Petal.Length'"),
        (pyda.greedy_wilks, {"maxvar": 0}, "'maxvar'"),
        (pyda.greedy_wilks, {"weights": [-1] * 150}, "not negative"),
        (pyda.stepclass, {"method": "svm"}, "'lda' or 'qda'"),
        (pyda.stepclass, {"improvement": 5}, "from 0 to 1"),
        (pyda.stepclass, {"folds": 5}, "Did you mean 'fold'"),
        (pyda.stepclass, {"cv_groups": [1, 2]}, "'cv_groups' has 2 ids"),
        (pyda.stepclass, {"method": "qda", "subset": range(49, 150)}, "too small for 'qda'"),
    ],
)
def test_bad_input(select, options, message):
    with pytest.raises(PydaError, match=message):
        select(ALL, IRIS, **options)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_far_class_leaves_the_later_steps_of_wilks_alone(direction):
    noise = np.random.default_rng(1).normal(size=150)

    def steps(gap):
        data = MIXED.assign(noise=noise)
        data.loc[:49, ["Sepal.Length", "Petal.Length", "Petal.Width"]] -= gap
        found = pyda.greedy_wilks(ALL, data, direction=direction, niveau=0.01).steps
        return found[1:] if direction == "forward" else found

    far, near = steps(1e8), steps(1e4)
    assert far["vars"].tolist() == near["vars"].tolist()
    assert_allclose(far["F.statistics.diff"], near["F.statistics.diff"], rtol=1e-2)
