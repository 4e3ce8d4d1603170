"""Names and labels as people type them."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import pyda
import pyda.analysis
from pyda.cli import main
from tests.analysis import awkward


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = awkward.iris().assign(site=["Río alto", "llano"] * 75)
    pyda.lda("g ~ .", frame).save("m.json")
    return frame


def analyze(frame, *arguments):
    frame.to_csv("d.csv", index=False)
    return main(["analyze", "d.csv", *arguments, "--model", "lda"])


@pytest.mark.parametrize(
    ("column", "slip", "formula"),
    [
        ("g", "SETOSA", "factor(g) ~ ."),
        ("g", "setosa.", "factor(g) ~ ."),
        ("site", "Rio alto", "g ~ . - site + factor(site)"),
    ],
)
def test_a_second_spelling_stops_the_analysis(frame, capsys, column, slip, formula):
    frame.loc[0, column] = slip
    assert analyze(frame, "--group", "g") == 2
    [message] = capsys.readouterr().err.splitlines()
    assert repr(slip) in message and f"write factor({column})" in message
    assert analyze(frame, formula, "--save", "m.json") == 0
    assert slip in str(pyda.load("m.json"))


def test_genotypes_and_unused_columns_do_not(frame):
    frame["gene"], frame.loc[0, "site"] = ["AA", "Aa", "aa"] * 50, "LLANO"
    assert analyze(frame, "g ~ Petal.Width + gene") == 0


def test_the_group_may_be_named_in_another_case(frame):
    assert analyze(frame, "--group", "G", "--save", "m.json") == 0
    assert pyda.load("m.json").design.response == "g"


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx", "new.parquet"])
def test_new_rows_are_read_in_the_models_spelling(frame, capsys, name):
    typed = frame.rename(columns=str.upper)
    typed.loc[0, "SITE"] = "RIO ALTO"
    write = {".csv": typed.to_csv, ".xlsx": typed.to_excel, ".parquet": typed.to_parquet}
    write[Path(name).suffix](name, index=False)
    assert main(["predict", "m.json", name, "-o", "out.csv"]) == 0
    out = pd.read_csv("out.csv", engine="pyarrow")  # pandas 2's own loses digits
    expected = pyda.load("m.json").predict(frame).posterior
    assert out.iloc[:, -3:].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-12, abs=0)
    assert out["SITE"][0] == "RIO ALTO"
    assert "'RIO ALTO' in column 'site' is read as the model's" in capsys.readouterr().err


def test_a_spelling_that_fits_two_levels_is_refused(frame, capsys):
    pyda.lda("g ~ .", frame.assign(site=["Alto", "alto"] * 75)).save("m.json")
    frame.assign(site="ALTO").to_csv("new.csv", index=False)
    assert main(["predict", "m.json", "new.csv", "-o", "out.csv"]) == 2
    assert "new level 'ALTO'" in capsys.readouterr().err


def test_a_test_files_classes_are_read_in_the_models_spelling(frame):
    frame.assign(g=frame["g"].str.title()).to_csv("test.csv", index=False)
    with pytest.warns(pyda.PydaWarning, match="in column 'g' is read as"):
        test = pyda.analysis.read_for(pyda.load("m.json"), "test.csv")
    assert test["g"].tolist() == frame["g"].tolist()


def test_an_unknown_reading_option_is_named():
    with pytest.raises(pyda.PydaError, match="decimal"):
        pyda.analysis.read_for(pyda.load("m.json"), "new.csv", {"decimal": ","})


def test_an_ascii_locale_changes_nothing(frame):
    frame["g"] = frame["g"].replace("setosa", "año")
    pyda.lda("g ~ .", frame).save("m.json")
    frame.to_csv("niño.csv", index=False)
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    locale["PYTHONPATH"] = str(Path(pyda.__file__).parents[1])
    command = [sys.executable, "-m", "pyda", "predict", "m.json", "niño.csv", "-o", "out.csv"]
    done = subprocess.run(command, env=os.environ | locale, capture_output=True, timeout=60)
    assert "50 año" in done.stdout.decode(), done.stderr
