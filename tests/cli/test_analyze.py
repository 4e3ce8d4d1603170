import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyda
from pyda.cli import main
from pyda.cli.file_options import in_flags
from tests.analysis import awkward


@pytest.fixture
def analyze(tmp_path, monkeypatch, capsys):
    """Run the command on a frame; return its status, and what it printed as one line."""
    monkeypatch.chdir(tmp_path)

    def run(frame, *arguments):
        frame.to_csv("d.csv", index=False)
        status = main(["analyze", "d.csv", *(arguments or ["--group", "g"])])
        return status, " ".join(" ".join(capsys.readouterr()).split())

    return run


def test_the_conclusion_comes_first(analyze):
    status, text = analyze(awkward.iris(), "g ~ .", "--model", "lda", "--folds", "loo")
    assert status == 0
    assert text.startswith("Conclusion Linear discriminant analysis (LDA) puts 98.0% of unseen")
    # The interval of R's prop.test(3, 150, correct = FALSE).
    assert "3 of 150 rows wrong: an error of 2.0% (likely between 0.7% and 5.7%)" in text
    assert "versicolor 0 48 2 4.0%" in text
    assert "LDA was asked for. The checks would have chosen QDA" in text


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (
            awkward.survey(),
            [
                "77 rows of",
                "5 predictors: 'x1', 'x2', 'kids', 'smokes' and 'rare'",
                "Column 'id' is an id",
                "same value in every row: 'site'",
                "3 rows with missing values in 'x1' and 'g'",
            ],
        ),
        (awkward.gaussian([9, 8], 40), ["RDA was chosen", "too few to estimate"]),
        (awkward.gaussian([30, 30, 1], 3), ["never recognises 'c2'", "held out at once"]),
        (awkward.gaussian([3, 3], 1), ["of 6 rows wrong"]),
        (awkward.with_outliers(), ["Robust LDA was chosen", "gross outliers"]),
        (awkward.gaussian([50, 50], 2, shift=0), ["not clearly better"]),
        (awkward.iris().assign(code=np.repeat([1, 2, 3], 50)), ["another name: 'code'"]),
        (awkward.iris().assign(twin=lambda d: d["g"].str.upper()), ["another name: 'twin'"]),
        (awkward.iris().assign(few=[1.5, 2.5] + [np.nan] * 148), ["most rows: 'few'", "150 rows"]),
        (awkward.with_telling_column(), ["RDA was chosen", "more than one value of 'flat'"]),
        (awkward.iris().assign(word="same"), ["every row: 'word'"]),
        (awkward.iris().assign(day=[f"day {n // 2}" for n in range(150)]), ["repeats: 'day'"]),
        (awkward.iris().assign(total=lambda d: d.iloc[:, :4].sum(axis=1)), ["RDA was chosen"]),
    ],
)
def test_awkward_data_is_analysed(analyze, frame, expected):
    status, text = analyze(frame, "--group", "g", "--folds", "3")
    assert status == 0
    assert [part for part in expected if part not in text] == []


def test_lda_leaves_out_what_only_rda_can_use(analyze):
    text = analyze(awkward.with_telling_column(), "g ~ .", "--model", "lda")[1]
    assert "which only --model rda can use: 'flat'" in text


def test_a_named_column_is_a_variable_even_if_it_looks_like_an_id(analyze):
    frame = awkward.iris().rename(columns={"g": "site_id"}).assign(row=range(150))
    assert "4 predictors" in analyze(frame, "--group", "site_id")[1]
    assert "1 predictor: 'row'" in analyze(frame, "site_id ~ row")[1]


@pytest.mark.parametrize(
    "words",
    [
        ["0.1,0.1,0.8"],
        ["0,1", "0,1", "0,8"],
        ["1/10", "1/10", "4/5"],
        ["virginica=.8", "setosa=.1", "versicolor=.1"],
    ],
)
def test_ways_to_give_a_prior(analyze, words):
    assert analyze(awkward.iris(), "g ~ .", "--save", "m.json", "--prior", *words)[0] == 0
    assert pyda.load("m.json").prior.tolist() == [0.1, 0.1, 0.8]


def test_a_test_file(analyze):
    train, test = awkward.iris().iloc[::2], awkward.iris().iloc[1::2]
    test.to_excel("test.xlsx", index=False)
    expected = pyda.error_rate(pyda.lda("g ~ .", train), test).errors
    text = analyze(train, "g ~ .", "--model", "lda", "--test", "test.xlsx", "--sep", ",")[1]
    assert f"On the test file 'test.xlsx' it gets {expected} of 75 rows wrong" in text
    test.drop(columns="g").to_csv("test.csv", index=False)
    assert (
        "the test file lacks the true classes" in analyze(train, "g ~ .", "--test", "test.csv")[1]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seed", "1"], "with --group COLUMN. 'd.csv' has 'Sepal.Length'"),
        (["--group", "Sepal.Lenght"], "Did you mean 'Sepal.Length'?"),
        (["g ~ .", "--group", "g"], "not both"),
        (["g"], "it has no ~"),
        (["~ Sepal.Width"], "class column"),
        (["g ~ Sepal.width"], "Did you mean 'Sepal.Width'?"),
        (["Sepal.Length ~ Sepal.Width"], "looks like a measurement"),
        (["g ~ .", "--prior", "0.5,0.5"], "2 values for the 3 groups"),
        (["g ~ .", "--prior", "half"], "invalid --prior 'half'"),
        (["g ~ .", "--folds", "200"], "cannot make 200 folds of 150 rows"),
        (["g ~ .", "--test", "absent.csv"], "cannot open file 'absent.csv'"),
        (["g ~ .", "--report", "d.csv"], "it is the input"),
        (["g ~ .", "--save", "other.csv"], "named like data"),
        (["g ~ .", "--report", "x", "--save", "./x"], "the same file"),
        (["g ~ .", "--save", "m.json", "--report", "absent/r.html"], "there is no folder"),
        (["g ~ .", "--sheet", "2"], "cannot apply"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(analyze, arguments, message):
    status, text = analyze(awkward.iris(), *arguments)
    assert (status, message in text) == (2, True), text
    assert [path.name for path in Path().iterdir()] == ["d.csv"]
    assert pd.read_csv("d.csv").shape == (150, 5)


def test_too_little_data_gets_a_message(analyze):
    assert "with a single row of 'c1'" in analyze(awkward.gaussian([30, 1], 2))[1]
    assert "no predictor is left" in analyze(awkward.iris()[["g"]].assign(a=1))[1]


def test_the_remedy_for_a_stray_cell_works(analyze):
    frame = awkward.iris().astype(object)
    frame.iloc[4, 1] = "?"
    status, text = analyze(frame)
    assert (status, "give --na-strings NA '?'." in text) == (2, True)
    assert "149 rows" in analyze(frame, "g ~ .", "--na-strings", "NA", "?")[1]


def test_messages_name_the_options_of_the_command():
    message = "Give row_names=False, row_names='my id', header=True or sep=, or use rda()."
    expected = (
        "Give --row-names no, --row-names 'my id', --header yes or --sep, or use --model rda."
    )
    assert in_flags(message) == expected


def test_a_label_cannot_steer_the_terminal(analyze):
    text = analyze(awkward.iris().replace("setosa", "\x1b[2Jgone"))[1]
    assert "gone" in text and not re.search("[\0-\x1f]", text)


def test_an_empty_class_column_is_named_as_the_cause(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("x,y,g\n1.5,2,\n2.5,3,\n3.5,1,\n")
    assert main(["analyze", str(tmp_path / "a.csv"), "--group", "g"]) == 2
    assert "Left out for being empty: 'g'" in capsys.readouterr().err
