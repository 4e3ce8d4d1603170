"""`pyda check` on whole scripts. R starts slowly, so each run serves several tests."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import pyda
from pyda.cli import main
from pyda.core import rules
from pyda.models.fit import Fit
from pyda.r import check_script
from tests.doc_examples import ROOT, run_examples
from validation.live_r import r

SCRIPTS = Path(__file__).parent / "scripts"
FIT = "fit <- MASS::lda(Species ~ ., iris)\n"


def write(folder, text, name="script.R"):
    (folder / name).write_text(text)
    return folder / name


def lines_and_messages(report):
    return [(row.line, row.message) for row in report.failed_statements]


def test_the_practice_matches():
    report = check_script(ROOT / "rscripts" / "practice.Rmd")
    assert len(report.calls) >= 12
    assert {(row.status, row.file, row.on_model_matrix) for row in report.calls} == {
        ("match", "practice.R", False)
    }
    assert report.failed_statements == ()


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    """The script as Windows saves it, checked with no locale and no activated environment."""
    folder = tmp_path_factory.mktemp("mis prácticas")
    text = (SCRIPTS / "desktop_habits.R").read_text(encoding="utf-8")
    (folder / "tema 5.R").write_bytes(text.replace("\n", "\r\n").encode("latin-1"))
    command = [sys.executable, "-m", "pyda", "check", folder / "tema 5.R", "--json", "out.json"]
    is_beside_python = (Path(sys.prefix) / "bin" / "R").exists()
    environment = {"PATH": "/usr/bin:/bin"} if is_beside_python else dict(os.environ)
    environment["LC_ALL"] = "C"
    here = tmp_path_factory.mktemp("elsewhere")
    result = subprocess.run(command, cwd=here, env=environment, capture_output=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, b"")
    return folder, json.loads((here / "out.json").read_text()), result.stdout.decode()


def test_every_way_of_calling_is_recorded_on_its_line(desktop):
    calls = desktop[1]["calls"]
    assert [call["line"] for call in calls] == [12, 16, 25, 28, 29, 30, 31, 33, 34, 36, 37]
    assert {call["status"] for call in calls} == {"match"}
    assert not any("model matrix" in call["reason"] for call in calls)
    assert calls[1]["error_rate"] == {"pyda": 5 / 150, "R": 5 / 150}
    assert "11 calls: 11 match." in desktop[2]


def test_failed_statements_are_listed_and_the_run_goes_on(desktop):
    failed = {row["line"]: row for row in desktop[1]["failed_statements"]}
    assert list(failed) == [3, 4, 6, 7, 10, 19, 20]
    assert "Prácticas" in failed[3]["statement"]
    assert failed[4]["message"] == "install.packages() is not carried out"


def test_plots_leave_no_file(desktop):
    assert [path.name for path in desktop[0].iterdir()] == ["tema 5.R"]


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loops")
    script = shutil.copy(SCRIPTS / "loops_and_functions.R", folder)
    subprocess.run(["Rscript", script], cwd=folder, check=True, capture_output=True, timeout=300)
    (folder / "outcome.txt").rename(folder / "plain.txt")
    return folder, check_script(script, python=folder / "port")


def test_repeated_calls_fold(loops):
    rows = loops[1].table.set_index("line")
    assert set(rows["status"]) == {"match"}
    assert rows["count"][[4, 12, 18, 19, 36, 37]].tolist() == [9, 5, 3, 1, 2, 2]
    assert rows.index[rows["on_model_matrix"]].tolist() == [4, 23]
    assert re.search(r"23  match\* .*\n +pyda cannot run this formula", str(loops[1]))
    assert "* In 2 calls pyda cannot run the formula" in str(loops[1])


def test_recording_alters_neither_results_nor_the_random_stream(loops):
    assert (loops[0] / "outcome.txt").read_text() == (loops[0] / "plain.txt").read_text()


def test_the_port_reproduces_rs_numbers(loops, tmp_path, capsys):
    moved = shutil.copytree(loops[1].port.parent, tmp_path / "moved")
    with pytest.warns(pyda.PydaWarning, match="2 rows of 200 dropped"):
        made = runpy.run_path(str(moved / "loops_and_functions_port.py"))
    assert "Coefficients of linear discriminants" in capsys.readouterr().out
    theirs = r("dget(path)[c('robust', 'fitted', 'half')]", path=str(loops[0] / "plain.txt"))
    np.testing.assert_allclose(abs(made["fit15"].scaling), abs(theirs["robust"]), rtol=1e-9)
    np.testing.assert_allclose(abs(made["fit9"].scaling), abs(theirs["half"]), rtol=1e-9)
    np.testing.assert_allclose(made["pred12"].posterior, theirs["fitted"]["posterior"], atol=1e-10)


def test_each_known_difference_has_its_own_reason():
    script = SCRIPTS / "where_mass_slips.R"
    report = check_script(script)
    rows = {row.line: row for row in report.calls}
    marks = {
        number: mark.groups("")
        for number, line in enumerate(script.read_text().splitlines(), 1)
        if (mark := re.search(r" # ([a-z-]+)(?:: (.*))?$", line))
    }
    assert len(marks) > 25
    for number, (status, words) in marks.items():
        assert rows[number].status == status and words in rows[number].reason, rows[number]
    assert report.ok


def test_a_document_runs_only_the_chunks_that_knitr_would():
    report = check_script(SCRIPTS / "homework.Rmd")
    assert [(row.file, row.line) for row in report.calls] == [
        *((None, line) for line in (31, 34, 43, 55, 55)),
        ("parts/answer.R", 1),
        ("parts/answer.R", 3),
        ("parts/exercise.Rmd", 5),
        ("code= at line 66", 1),
    ]
    assert {row.status for row in report.calls} == {"match"}
    assert [(row.file, row.line, row.message) for row in report.failed_statements] == [
        ("parts/answer.R", 2, "syntax error: unexpected INCOMPLETE_STRING"),
        ("parts/exercise.Rmd", 8, "chunk not run: parts/exercise.Rmd includes itself"),
        (None, 70, "chunk not run: there is no file 'absent.R'"),
    ]
    assert re.search(r"\nIn parts/exercise.Rmd:\n +5  match", str(report))


def test_chunks_are_reused_by_label():
    report = check_script(SCRIPTS / "reuse.Rmd")
    assert [(row.file, row.line, row.count, row.status) for row in report.calls] == [
        (None, 15, 2, "match"),
        ("parts/labelled.R", 2, 2, "match"),
        ("parts/labelled.R", 5, 1, "match"),
        ("the chunk at line 24", 3, 3, "match"),
    ]
    assert lines_and_messages(report) == [
        (30, "chunk not run: no R chunk has the label 'absent'"),
        (33, "chunk not run: the chunk 'circle' includes itself"),
    ]


def test_a_locale_a_mask_or_a_random_fit_gives_no_false_alarm():
    report = check_script(SCRIPTS / "false_alarms.R")
    assert report.ok and not report.failed_statements, report
    assert [row.line for row in report.calls if row.on_model_matrix] == [13]
    assert len(report.calls) == 11 and "workspace" not in str(report)


def test_a_fault_in_the_fit_is_a_mismatch(tmp_path, monkeypatch, capsys):
    module = sys.modules[pyda.lda.__module__]
    fit_lda = module.fit_lda

    def faulty(*arguments, **options):
        fit = fit_lda(*arguments, **options)
        return replace(fit, coefficients=fit.coefficients * -1.00001)

    monkeypatch.setattr(module, "fit_lda", faulty)
    excusable = "MASS::lda(iris[1:4], gl(2, 75), prior = c(`2` = .2, `1` = .8))\n"
    rest = "MASS::qda(Species ~ ., iris)\nquit(save = 'yes')\n" + FIT
    script = write(tmp_path, FIT + excusable + rest)
    assert main(["check", str(script), "--json", str(tmp_path / "out.json")]) == 1
    report = json.loads((tmp_path / "out.json").read_text())
    assert [call["status"] for call in report["calls"]] == ["mismatch", "mismatch", "match"]
    assert report["calls"][0]["differences"]["scaling"] == pytest.approx(1e-5, rel=1e-3)
    assert "2 mismatch, 1 match" in capsys.readouterr().out
    assert report["failed_statements"][0]["message"] == "quit() ended the script here"
    assert not (tmp_path / ".RData").exists()


def test_a_fault_in_predict_is_a_mismatch_even_if_r_then_crashes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(rules, "log_prior", lambda prior: np.log(prior) + 1e-4 * np.arange(3))
    all_nan_in_r = "predict(fit, iris[1, 1:4] * 1e6, method = 'predictive')\n"
    text = f"{FIT}predict(fit, iris)\n{all_nan_in_r}tools::pskill(Sys.getpid(), 9)\n{FIT}"
    assert main(["check", str(write(tmp_path, text))]) == 1
    printed = capsys.readouterr().out
    assert re.search(r"1  match .*\n +2  mismatch .*\n +posterior: off by", printed)
    assert re.search(r"3  mismatch .*\n +posterior: off by", printed)
    assert re.search(r"4  tools::pskill.*\n +R crashed here", printed)


def test_a_hang_is_stopped_with_all_that_it_started(tmp_path, monkeypatch):
    def crash(*arguments, **options):
        raise IndexError("planted")

    monkeypatch.setattr(Fit, "predict", crash)
    text = FIT + "predict(fit)\nsystem('echo $$ > pid; exec sleep 300')\n"
    report = check_script(write(tmp_path, text), timeout=4)
    assert [row.status for row in report.calls] == ["match", "mismatch"]
    assert lines_and_messages(report)[0][0] == 3
    assert "timed out here after 4 s" in report.failed_statements[0].message
    sleeper = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(sleeper) or psutil.Process(sleeper).status() == "zombie"


def test_nothing_to_compare_exits_2_and_writes_no_port(tmp_path, capsys):
    script = write(tmp_path, "---\nexecute:\n  eval: false\n---\n```{r}\n" + FIT + "```", "a.qmd")
    assert main(["check", str(script), "--python", str(tmp_path / "port")]) == 2
    assert "Nothing could be compared" in capsys.readouterr().out
    assert not (tmp_path / "port").exists()


def test_the_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(ROOT / "docs" / "check.md")
