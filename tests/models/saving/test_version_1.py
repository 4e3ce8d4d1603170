"""What users saved opens in every later release. If a test here fails, mend the reader."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import pyda
from pyda.models.saving.schema import MODELS
from tests.models.saving.cases import ROWS, VERSION_1

EXPECTED = json.loads((VERSION_1 / "expected.json").read_bytes())


@pytest.mark.parametrize("name", ROWS)
def test_predictions(name):
    fit, expected = pyda.load(VERSION_1 / f"{name}.json"), EXPECTED[name]
    fit = pyda.qda(fit) if name == "group_stats" else fit
    prediction = fit.predict(ROWS[name], **expected["options"])
    assert prediction.class_.astype(str).tolist() == expected["class"]
    assert_allclose(prediction.posterior, expected["posterior"], rtol=1e-9)


def test_intervals_whose_labels_pad_infinity():
    """The file spells as "(6, Inf]" what a new fit calls "(6,Inf]", in every place it can."""
    saved, iris = pyda.load(VERSION_1 / "padded_intervals.json"), pyda.datasets.load("iris")
    fresh = pyda.lda(saved.design.formula.replace('"(1, Inf]"', '"(1,Inf]"'), iris)
    assert list(saved.lev) == ["(0,3]", "(3, Inf]"] and list(fresh.lev) == ["(0,3]", "(3,Inf]"]
    assert_allclose(saved.predict(iris).posterior, fresh.predict(iris).posterior, rtol=1e-9)
    assert pyda.error_rate(saved, iris).error == pyda.error_rate(fresh).error


def test_every_kind_has_a_file():
    assert MODELS.keys() <= ROWS.keys()


def test_the_reference_names_every_key():
    page = (Path(__file__).parents[3] / "docs" / "saving.md").read_text(encoding="utf-8")
    keys = {field.key for _, record in MODELS.values() for field in record.fields}
    assert not [key for key in keys if f"`{key}`" not in page]
