import copy
import dataclasses
import datetime
import decimal
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pyda
from pyda.models.saving import save
from pyda.models.saving.schema import MODELS
from tests.models.saving.cases import CASES, FORMULA, answers, case, flowers, iris, x


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(fit, path):
    fit.save(path)
    return pyda.load(path)


@pytest.mark.parametrize("name", CASES)
def test_every_copy_prints_and_predicts_the_same_to_the_bit(name, path):
    fit, rows = case(name)
    expected, loaded = answers(fit, rows), reloaded(fit, path)
    assert isinstance(loaded, type(fit))
    assert answers(loaded, rows) == expected
    assert answers(copy.deepcopy(fit), rows) == expected
    assert answers(pickle.loads(pickle.dumps(fit)), rows) == expected
    first = path.read_bytes()
    json.loads(first, parse_constant=pytest.fail)
    pickle.loads(pickle.dumps(loaded)).save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("kind", sorted(MODELS.keys() - {"group_stats"}))
def test_the_schema_leaves_no_field_out(kind):
    model, record = MODELS[kind]
    saved = {field.name or field.key for field in record.fields}
    otherwise = {"origin", "source", "trainer", "candidates", "cv_errors"}
    assert {field.name for field in dataclasses.fields(model)} - saved <= otherwise


days = pd.date_range("2024-03-30", periods=3)
LABELS = {
    "text": ["1", 'sí "no"', "<b>\n\U0001f33c"],
    "integers": [-1, 0, 2**63 - 1],
    "floats": [1.0, 0.1 + 0.2, np.inf],
    "booleans": [False, True, True],
    "mixed": pd.Series([1, "1", 2.5], dtype=object),
    "dates": days.date,
    "datetimes": pd.Series(days.to_pydatetime(), dtype=object),
    "timestamps": days.as_unit("ns") + pd.Timedelta(1),
    "zoned": days.tz_localize("Europe/Madrid"),
    "utc": days.tz_localize("UTC"),
    "periods": pd.period_range("2024Q1", periods=3, freq="Q"),
    "intervals": pd.cut([1, 2, 3], [-np.inf, 1.5, 2, 9]),
    "own order": pd.Categorical(["z", "a", "m"], ["m", "z", "a"]),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_keep_their_type(name, path):
    fit = pyda.lda(x, pd.Series(LABELS[name]).repeat(50))
    loaded = reloaded(fit, path)
    assert repr(loaded.lev) == repr(fit.lev)
    pd.testing.assert_series_equal(loaded.predict(x).class_, fit.predict(x).class_)


@pytest.mark.parametrize("label", [decimal.Decimal, datetime.time, bytes, lambda k: k + 10**30])
def test_other_labels_are_refused_and_the_old_file_stays(label, path):
    path.write_text("old")
    fit = pyda.lda(x, [label(k // 50) for k in range(150)])
    with pytest.raises(pyda.PydaError, match="cannot save the class label .*astype"):
        fit.save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("number", [np.nan, np.inf, -np.inf])
def test_a_fit_that_would_not_open_is_not_written(number, path):
    fit = case("qda")[0]
    with pytest.raises(pyda.PydaError, match="cannot save .*'ldet' .*out of range"):
        dataclasses.replace(fit, log_determinants=np.array([0, number, 0])).save(path)
    assert not path.exists()


def test_the_size_does_not_grow_with_the_rows(path):
    pyda.qda("Species ~ .", data=pd.concat([iris] * 100)).save(path)
    assert path.stat().st_size < 4000


def test_rows_typed_into_the_call_stay_out(path):
    values, labels = [1.0625, 2.125, 3.5, 7.75, 8.25, 9.375], [*"aaabbb"]
    fit = pyda.lda([[v] for v in values], labels, weights=[1, 2, 3, 1, 2, 3], prior=[0.5, 0.5])
    expected = "lda(<list 6>, <list 6>, prior=[0.5, 0.5], weights=<list 6>)"
    assert reloaded(fit, path).call == expected
    fit = pyda.lda("g ~ v", data={"v": values, "g": labels}, unlabelled={"v": [4.0625]})
    assert reloaded(fit, path).call == 'lda("g ~ v", data=<dict 2>, unlabelled=<dict 1>)'
    assert "0625" not in path.read_text()


@pytest.mark.parametrize("name", ["lda", "qda", "qda_mcd", "rda", "logistic", "cv_glmnet"])
@pytest.mark.parametrize("use", ["predict", "update", "error_rate", "cross_validate", "pairs"])
def test_what_needs_the_rows_says_so(name, use, path):
    with pytest.raises(pyda.PydaError, match="saved"):
        getattr(pyda, use)(reloaded(case(name)[0], path))


def test_a_selections_fit_saves(path):
    selection = pyda.greedy_wilks("Species ~ .", data=iris, niveau=1e-3)
    assert answers(reloaded(selection.fit, path), iris) == answers(selection.fit, iris)
    with pytest.raises(pyda.PydaError, match=r"Save its \.fit"):
        save(selection, path)


@pytest.mark.parametrize("pooled", [False, True])
def test_statistics_load_and_add(pooled, path):
    formula = "Species ~ log(Petal.Length) + plot"
    parts = [
        pyda.group_stats(formula, part, pooled=pooled) for part in (flowers[:70], flowers[70:])
    ]
    loaded = [reloaded(part, path) for part in parts]
    assert list(map(str, loaded)) == list(map(str, parts))
    assert_array_equal(pyda.lda(sum(loaded)).scaling, pyda.lda(sum(parts)).scaling)
    fit = pyda.rda(sum(loaded), alpha=0, delta=0.5)
    assert answers(reloaded(fit, path), flowers) == answers(fit, flowers)


def test_a_fit_of_a_stream_saves(path):
    fit = pyda.qda("Species ~ .", data=(iris[at : at + 40] for at in range(0, 150, 40)))
    assert answers(reloaded(fit, path), iris) == answers(fit, iris)


def test_a_fit_from_r_loads_and_saves(path):
    fit = pyda.load(Path(__file__).parents[1] / "fits" / "iris_lda.rds")
    assert fit.call.startswith("MASS::lda(")
    assert str(reloaded(fit, path).summary()) == str(fit.summary())


def test_a_loaded_fit_checks_newdata(path):
    loaded = reloaded(pyda.lda(FORMULA, data=flowers, na_action="omit"), path)
    with pytest.raises(pyda.PydaError, match="new level 'east'"):
        loaded.predict(flowers.assign(plot="east"))
