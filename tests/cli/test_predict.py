import contextlib
import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyda
from pyda.cli import main
from tests.analysis import awkward


@pytest.fixture(autouse=True)
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, rng = awkward.gaussian([60, 60], 1), np.random.default_rng(0)
    frame["code"] = rng.integers(1, 60, 120)
    frame["kids"] = rng.choice(["01", "2", "many", "none"], 120)
    fit = pyda.lda("g ~ x1 + log(code) + kids", frame)
    fit.save("m.json")
    return fit


def predict(name="new.csv", *options, sep=","):
    assert main(["predict", "m.json", name, "-o", "out.csv", *options]) == 0
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=sep))


ROWS = [
    ["code", "zip", "x1", "kids", "note", "blank"],
    ["1", "007", "0.50", "01", "NA", ""],
    ["2", "010", "", "2", 'a "b", c', ""],
    ["3", "12345678901234567890", "-1e0", "2", "two\nlines", ""],
    ["4", "", "NA", "01", "1.10", ""],
    ["5", "1", "2", "2", "TRUE", ""],
]
TYPED = {"code": [1, 3, 5], "x1": [0.5, -1, 2], "kids": ["01", "2", "2"]}


def test_an_output_that_takes_only_text_gets_the_same_rows():
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_csv("new.csv", index=False)
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(["predict", "m.json", "new.csv"]) == 0
    assert list(csv.reader(io.StringIO(text.getvalue()))) == predict()


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx"])
def test_cells_stay_as_they_were_and_predictors_are_read_as_fitted(fit, capsys, name):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    (frame.to_csv if name == "new.csv" else frame.to_excel)(name, index=False)
    out, expected = predict(name), fit.predict(TYPED)
    assert [row[:6] for row in out] == ROWS
    assert out[0][6:] == ["class", "posterior.c0", "posterior.c1"]
    assert [row[6] for row in out[1::2]] == expected.class_.tolist()
    assert [list(map(float, row[7:])) for row in out[1::2]] == expected.posterior.values.tolist()
    assert out[2][6:] == out[4][6:] == ["", "", ""]
    assert "no class for 2 rows" in capsys.readouterr().err


def test_a_typed_file_keeps_its_whole_numbers_and_row_names(fit):
    big = pd.array([2**62 + 1, None, 3], "Int64")
    frame = pd.DataFrame(TYPED | {"kids": [2, 2, 2], "big": big}, pd.Index([*"abc"], name="who"))
    frame.to_parquet("new.parquet")
    out = predict("new.parquet")
    assert [row[3:5] for row in out[1:]] == [[str(2**62 + 1), "a"], ["", "b"], ["3", "c"]]
    expected = fit.predict(TYPED | {"kids": ["2"] * 3}).posterior["c1"]
    assert [float(row[-1]) for row in out[1:]] == expected.tolist()


def test_an_input_column_is_never_overwritten_or_repeated(capsys):
    pd.DataFrame(TYPED | {"Class": "mine", "predicted.class": "too"}).to_csv("new.csv", index=False)
    out = predict()
    assert out[0][3:6] == ["Class", "predicted.class", "predicted.predicted.class"]
    assert out[1][3:5] == ["mine", "too"]
    assert "the new columns are" in capsys.readouterr().err


def test_spanish_excel_gets_what_it_can_open(fit):
    Path("new.csv").write_text("año;code;x1;kids\n=1+1;7;0,5;01\n", "cp1252")
    header, row = predict(sep=";")
    assert Path("out.csv").read_bytes().startswith('\ufeff"año";'.encode())
    assert row[:4] == ["'=1+1", "7", "0,5", "01"]
    expected = fit.predict({"code": [7], "x1": [0.5], "kids": ["01"]}).posterior.iloc[0, 1]
    assert row[-1] == repr(float(expected)).replace(".", ",")


def test_blocks_give_the_result_of_the_whole(monkeypatch, fit, capsysbinary):
    frame = pd.DataFrame({"code": range(1, 401), "x1": 1, "kids": "2"}).astype({"x1": object})
    frame.loc[399, ["x1", "kids"]] = 0.25, "many"
    frame.to_csv("new.csv", index=False)
    monkeypatch.setattr("pyda.analysis.new_rows.BLOCK_BYTES", 500)
    assert main(["predict", "m.json", "new.csv"]) == 0
    out = pd.read_csv(io.BytesIO(capsysbinary.readouterr().out))
    assert out["code"].tolist() == frame["code"].tolist()
    np.testing.assert_allclose(out["posterior.c1"], fit.predict(frame).posterior["c1"], rtol=1e-12)


GOOD = "code,x1,kids\n" + "1,0.5,2\n" * 200


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (GOOD + "1,?,2\n", [], "data row 201 has '?'. Correct it, or if it stands for a missing"),
        (GOOD + "1,0.5,7\n", [], "new level '7'"),
        ("code,X1,kids\n1,0.5,2\n", [], "the file lacks 'x1'. Did you mean 'X1'?"),
        ("code,x1,kids\n", [], "no rows of data"),
        (GOOD, ["-o", "new.csv"], "it is the input"),
        (GOOD, ["-o", "m.json"], "it is the input"),
        (GOOD, ["-o", "out.xlsx"], "the output is CSV"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_failure_leaves_every_file_as_it_was(monkeypatch, capsys, text, arguments, message):
    monkeypatch.setattr("pyda.analysis.new_rows.BLOCK_BYTES", 500)
    Path("new.csv").write_text(text)
    Path("out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["predict", "m.json", "new.csv", "-o", "out.csv", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_row_names_and_a_last_row_without_predictors_are_written_back():
    Path("new.csv").write_text('"","code","x1","kids"\n"51",1,-0.5,2\n"52",2,1.5,2\n')
    assert [row[0] for row in predict()] == ["", "51", "52"]
    assert "\n51,1,-0.5,2," in Path("out.csv").read_text()
    Path("new.csv").write_text("plant,code,x1,kids\np1,1,0.5,2\np2,2,1.5,2\nplant no 4,,,\n")
    assert [row[0] for row in predict()] == ["plant", "p1", "p2", "plant no 4"]


def test_an_index_of_several_columns_is_written(fit):
    pd.DataFrame(TYPED | {"who": [*"abc"]}).set_index(["who", "kids"]).to_feather("new.feather")
    out = predict("new.feather")
    assert [row[:2] for row in out] == [["who", "kids"], ["a", "01"], ["b", "2"], ["c", "2"]]
    assert [row[4] for row in out[1:]] == fit.predict(TYPED).class_.tolist()


def test_a_column_of_bytes_is_no_predictor_and_is_written_in_hex():
    frame = awkward.gaussian([20, 20], 2).assign(geometry=[b"\xff\x01", None] * 20)
    frame.to_parquet("new.parquet")
    assert main(["analyze", "new.parquet", "--group", "g", "--save", "m.json"]) == 0
    assert [*pyda.load("m.json").design.variables] == ["x1", "x2"]
    assert [row[3] for row in predict("new.parquet")[:3]] == ["geometry", "ff01", ""]
