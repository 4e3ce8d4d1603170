"""The report's Python lines and R lines both run, and give the report's numbers."""

import contextlib
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyda
from pyda.analysis import deal_folds
from pyda.analysis.dataset import open_dataset
from pyda.analysis.procedure import analyze
from pyda.analysis.result import Request
from pyda.analysis.scripts import scripts
from pyda.data.files import ReadOptions
from pyda.models.lda import LDA
from pyda.report import render
from tests.analysis import awkward
from validation.live_r import r


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def analysed(file, formula="g ~ .", **request):
    return analyze(open_dataset(Path(file), ReadOptions(), formula), Request(formula, **request))


def run_both(python, r_code):
    variables = {}
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore", pyda.PydaWarning)
        exec(python, variables)
    wanted = """list(
        table = unclass(result), rows = rownames(result), training = mean(fitted != truth),
        box_m = get0("box_m", inherits = FALSE), scaling = get0("fit", inherits = FALSE)$scaling)"""
    return variables, r(f"capture.output({{{r_code}}})\n{wanted}")


def assert_reproduced(analysis, python=None, r_code=None):
    lines = scripts(analysis)
    in_python, in_r = run_both(python or lines.python, r_code or lines.r)
    table = analysis.error.table
    assert in_python["result"].table.equals(table)
    assert in_python["fit"].means.equals(analysis.fit.means)
    labels = [pyda.rbase.format.label_text(label) for label in table.index]
    assert sorted(in_r["rows"]) == sorted(labels)
    counts = in_r["table"][[in_r["rows"].index(label) for label in labels]]
    np.testing.assert_array_equal(counts, table.to_numpy())
    assert in_r["training"] == pytest.approx(pyda.error_rate(analysis.fit).error, abs=1e-12)
    if "box_m" in lines.r:
        assert in_r["box_m"] == pytest.approx(analysis.advice.box_m.statistic, rel=1e-9)
    if isinstance(analysis.fit, LDA):
        np.testing.assert_allclose(abs(in_r["scaling"]), abs(analysis.fit.scaling), rtol=1e-7)
    return lines


CASES = {
    "auto": (awkward.iris, {}, "QDA"),
    "prior": (awkward.iris, {"model": "lda", "prior": [0.1, 0.1, 0.8], "seed": 7}, "LDA"),
    "leave one out": (awkward.iris, {"model": "qda", "folds": "loo"}, "QDA"),
    "tuned": (awkward.iris, {"model": "rda", "folds": 3, "prior": [0.2, 0.7, 0.1]}, "RDA"),
    "transforms": (
        awkward.iris,
        {"formula": "g ~ poly(Sepal.Width, 2) + log(Sepal.Length)", "model": "rda", "folds": 3},
        "RDA",
    ),
    "computed class": (awkward.iris, {"formula": "I(Petal.Width > 1.5) ~ . - g", "folds": 3}, None),
    "one predictor": (awkward.iris, {"formula": "g ~ Sepal.Width"}, "LDA"),
    "survey": (awkward.survey, {}, "LDA"),
    "outliers": (awkward.with_outliers, {"folds": 4}, "robust LDA"),
    "telling column": (awkward.with_telling_column, {"folds": 3}, "RDA"),
    "wide": (lambda: awkward.gaussian([9, 8], 24, 0.4), {"folds": 3}, "RDA"),
    "lone row": (lambda: awkward.gaussian([30, 30, 1], 3), {"prior": "equal"}, "LDA"),
    "number labels": (
        lambda: awkward.iris().assign(g=np.repeat([10, 2, 1.5], 50)),
        {"folds": 3},
        "QDA",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_both_scripts_give_the_numbers(case):
    make, request, model = CASES[case]
    make().to_csv("data.csv", index=False)
    analysis = analysed("data.csv", **request)
    assert model in (None, analysis.choice.name)
    assert not assert_reproduced(analysis).copies


def test_folds_that_choose_differently():
    frame = awkward.gaussian([40, 40], 2)
    frame.loc[:39, "x1"] *= 1.65
    frame.to_csv("data.csv", index=False)
    analysis = analysed("data.csv")
    assert len({choice.model for choice in analysis.choices}) > 1
    assert_reproduced(analysis)


@pytest.mark.parametrize("model", ["lda", "rda"])
def test_a_test_file(model):
    frame = awkward.survey().drop(columns="rare")
    frame.iloc[::2].to_csv("train.csv", index=False)
    frame.iloc[1::2].to_csv("test.csv", index=False, sep=";", decimal=",")
    assert_reproduced(analysed("train.csv", model=model, test=Path("test.csv")))


def test_hostile_names_and_labels_as_they_stand_on_the_page(monkeypatch):
    name = 'it\'s <a> "b".csv'
    awkward.hostile().to_csv(name, index=False)
    monkeypatch.setattr("pyda.report.page.steps", lambda analysis: {})  # Figures take seconds.
    analysis = analysed(name, "`<i>g</i>` ~ .", model="lda")
    code = awkward.Page(render(analysis)).code
    assert_reproduced(analysis, code["python"], code["r"])


def _spanish(frame):
    text = frame.replace("setosa", "añil").to_csv(index=False, sep=";", decimal=",")
    Path("data.csv").write_text(f"Medición;;;;\n\n{text}", "cp1252")


def _padded(frame):
    Path("data.csv").write_text(frame.to_csv(index=False).replace(",", " , ") + "Source: a b c\n")


FILES = {
    "Spanish Excel": (_spanish, "data.csv", False),
    "write.table": (lambda frame: r('write.table(d, "d.txt")', d=frame), "d.txt", False),
    "write.csv": (lambda frame: r('write.csv(d, "d.csv")', d=frame), "d.csv", False),
    "rds": (lambda frame: r('saveRDS(d, "d.rds")', d=frame), "d.rds", False),
    "padded": (_padded, "data.csv", True),
    "xlsx": (lambda frame: frame.to_excel("d.xlsx", index=False), "d.xlsx", True),
    "ordered factor": (
        lambda frame: frame.assign(
            size=pd.Categorical(["s", "m", "l", "m", "s"] * 30, ["s", "m", "l"], ordered=True)
        ).to_parquet("d.parquet"),
        "d.parquet",
        True,
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_r_reads_the_file_or_else_a_copy(kind):
    write, name, needs_copy = FILES[kind]
    write(awkward.iris())
    assert bool(assert_reproduced(analysed(name, model="lda")).copies) == needs_copy


def test_the_folds_are_those_of_r_even_where_draws_tie():
    codes = np.arange(200_000) % 2
    fit = pyda.lda(np.arange(200_000.0)[:, None] % 7 + codes[:, None], codes)
    found = r(
        """set.seed(1); keys <- g + runif(length(g))
        list(ties = sum(duplicated(keys)), fold = rank(keys, ties.method = "first") %% 10 + 1)""",
        g=codes + 1.0,
    )
    assert found["ties"] > 0
    np.testing.assert_array_equal(deal_folds(fit), found["fold"])


def test_a_long_tail_is_not_taken_for_outliers():
    r('write.csv(biopsy, "biopsy.csv")')
    analysis = analysed("biopsy.csv", "class ~ .", folds=3)
    assert not analysis.advice.robust and analysis.choice.name == "QDA"
    assert 'does not clearly help. With method="t"' in " ".join(analysis.advice.reasons)
    assert analysis.error.error < 0.06


def test_many_rows(monkeypatch):
    monkeypatch.setattr("pyda.analysis.choice.MANY_ROWS", 100)
    awkward.iris().to_csv("data.csv", index=False)
    for model in ("auto", "rda"):
        assert_reproduced(analysed("data.csv", model=model))
