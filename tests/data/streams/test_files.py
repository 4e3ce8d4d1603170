import os

import numpy as np
import pandas as pd
import pytest

import pyda
from pyda import PydaError, PydaWarning
from pyda.data.files import lines
from pyda.data.streams import readers
from tests.data.streams.cases import assert_close, assert_same_fit, cut, table


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lines, "HEAD_BYTES", 10_000)
    for name, size in [("TEXT_BLOCK_BYTES", 6000), ("BLOCK_NUMBERS", 1), ("_HEAD_NUMBERS", 1)]:
        monkeypatch.setattr(readers, name, size)
    monkeypatch.setattr(readers, "_FEWEST_ROWS", 110)


def write(frame, path):
    if path.endswith("parquet"):
        frame.to_parquet(path, row_group_size=130)
    else:
        frame.to_csv(path, index=False)
    return path


def assert_reads_alike(path, formula="g ~ .", **options):
    found, whole = pyda.scan(path, **options), pyda.read_data(path, **options)
    fit, expected = (pyda.lda(formula, data, na_action="omit") for data in (found, whole))
    assert_same_fit(fit, expected)
    pd.testing.assert_frame_equal(fit.predict(found).posterior, expected.predict(whole).posterior)
    return fit


@pytest.mark.parametrize("path", ["d.csv", "d.csv.gz", "d.parquet"])
def test_a_scan_equals_the_whole_file_and_leaves_ids_out(path):
    frame = table(gaps=True).assign(id=[f"p{row}" for row in range(600)], up=lambda d: d["c"] > 0)
    assert "id" not in assert_reads_alike(write(frame, path)).design.variables
    assert pd.concat(pyda.scan(path)).index.equals(pyda.read_data(path).index)


@pytest.mark.parametrize("path", ["d.csv", "d.parquet"])
def test_shuffled_row_numbers_are_ids_too(path):
    frame = table().assign(n=np.arange(600)).sample(frac=1, random_state=0, ignore_index=True)
    with pytest.warns(PydaWarning, match="'n' numbers or names the rows"):
        assert "n" not in assert_reads_alike(write(frame, path)).design.variables
    assert "n" in pyda.scan(write(frame.assign(n=frame["n"] * 2), path)).columns


def test_csv_columns_that_change_their_look():
    frame = table().astype(object)
    frame.loc[:500, "a"] = [round(10 * value) for value in frame.loc[:500, "a"]]
    frame.loc[:250, "b"] = None
    frame["g"] = frame["g"].map({"C": "01", "b": "2", "A": "3a"})
    with pytest.warns(PydaWarning, match="'g' is read as text"):
        fit = assert_reads_alike(write(frame, "d.csv"), "g ~ a + b + c", row_names=False)
    assert fit.lev == ["01", "2", "3a"]


@pytest.mark.parametrize("path", ["d.csv", "d.parquet"])
def test_a_file_name_in_another_encoding(path):
    os.rename(write(table(), path), odd := os.fsdecode(b"a\xf1o") + path)
    assert_reads_alike(odd)


def test_a_stray_cell_is_named():
    frame = table().astype(object)
    frame.loc[577, "a"] = "1.5x"
    with pytest.raises(PydaError, match="row 577 holds '1.5x'"):
        pyda.lda("g ~ a + b", pyda.scan(write(frame, "d.csv")))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_many_files_are_one_table(suffix, tmp_path):
    frame = table()
    for number, block in enumerate(cut(frame, (0, 200, 200, 400))):
        columns = block.columns[:: -1 if number else 1]
        write(block[columns].reset_index(drop=True), f"part{number + 8}.{suffix}")
    (tmp_path / "_SUCCESS").touch()
    expected = pyda.lda("g ~ .", frame)
    for where in (f"part*.{suffix}", tmp_path):
        fit = pyda.lda("g ~ .", pyda.scan(where))
        assert_same_fit(fit, expected)
        assert_close(fit.predict().posterior, expected.predict().posterior)
    write(frame.drop(columns="b"), f"part99.{suffix}")
    with pytest.raises(PydaError, match="first file has 'b'.*part99"):
        pyda.lda("g ~ .", pyda.scan(tmp_path))


def test_folders_that_stand_for_a_column():
    frame = table()
    frame.to_parquet("set", partition_cols=["g", "w"], index=False)
    formula = "g ~ a + b + w"
    assert_same_fit(pyda.qda(formula, pyda.scan("set")), pyda.qda(formula, frame))


def test_predictions_are_written_block_by_block():
    frame = table().assign(id=[f"={row}" for row in range(600)])
    data = pyda.scan(write(frame, "d.parquet"))
    predicted = pyda.lda("g ~ .", data).predict(data)
    assert len(list(predicted.blocks())) > 3
    for path, read, first in [("o.csv", pd.read_csv, "'=0"), ("o.parquet", pd.read_parquet, "=0")]:
        predicted.save(path)
        saved = read(path)
        assert saved["id"][0] == first and list(saved["class"]) == list(predicted.class_)
        assert_close(saved.iloc[:, 2:], np.c_[predicted.posterior, predicted.x])
    with pytest.raises(PydaError, match="it is the input"):
        predicted.save("d.parquet")


def test_bad_paths_and_changed_files(tmp_path):
    data = pyda.scan(write(table(), "d.csv"))
    write(table(seed=1), "d.csv")
    with pytest.raises(PydaError, match="changed or gone"):
        pyda.lda("g ~ .", data)
    write(table(), "d.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "d.parquet").read_bytes()[:999])
    for path, message in [
        ("e.csv", "Did you mean 'd.csv'"),
        ("*.tsv", "no file is there"),
        ("d.*", "different formats"),
        (["d.csv", "d.csv"], "a file twice"),
        ("cut.parquet", "may be damaged"),
        (3, "needs a file"),
    ]:
        with pytest.raises(PydaError, match=message):
            pyda.scan(path)


def test_every_pass_cuts_the_same_blocks_whatever_columns_it_adds(monkeypatch):
    monkeypatch.setattr(readers, "BLOCK_NUMBERS", 10 * 200)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 9))).add_prefix("x")
    frame = noise.assign(g=table()["w"], fold=table()["f"].astype("category"))
    frame.set_axis([f"p{row}" for row in range(600)]).to_parquet("d.parquet", row_group_size=70)
    formula = "g ~ " + " + ".join(noise)
    found, expected = (pyda.lda(formula, data) for data in (pyda.scan("d.parquet"), frame))
    assert_close(found.predict().posterior, expected.predict().posterior)
    assert_close(*(pyda.cross_validate(fit, "fold").posterior for fit in (found, expected)))


def test_a_parquet_test_set_may_have_labels_that_the_fit_never_saw():
    fit, test = pyda.lda("g ~ a + b", table()), table(gaps=True, seed=1)
    test.loc[560:, "g"] = "new"
    with pytest.warns(PydaWarning):
        rates = [pyda.error_rate(fit, data) for data in (pyda.scan(write(test, "d.parquet")), test)]
    assert str(rates[0]) == str(rates[1])
