import pickle
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyda
from pyda import PydaError, PydaWarning
from pyda.data.streams import sample_rows
from tests.data.streams.cases import assert_close, assert_same_fit, cut, table

PLAIN = "g ~ a + b + c"


@pytest.mark.parametrize(
    "formula",
    [
        PLAIN,
        "g ~ . - w",
        "g ~ a * f + I(b > 0) + log(abs(c))",
        "g ~ poly(a, 3) + scale(b) + poly(scale(c), 2) + I((b - mean(b))^2 / sd(a))",
        "g ~ a + ordered(w) + relevel(factor(f), 'w')",
        "g ~ a + as.numeric(factor(f)) + ifelse(b > 0, 'up', 'down')",
        "I(b > mean(b)) ~ a + c",
        "factor(w) ~ a + b",
    ],
)
@pytest.mark.parametrize("gaps", [False, True])
def test_formulas_are_learned_from_all_the_blocks(formula, gaps):
    frame = table(gaps=gaps)
    found, expected = (pyda.lda(formula, data, na_action="omit") for data in (cut(frame), frame))
    assert_same_fit(found, expected)
    assert np.array_equal(found.na_action, expected.na_action)
    pd.testing.assert_frame_equal(found.predict().posterior, expected.predict().posterior)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 600), max_size=8), st.sampled_from([0, 1e6, 1e9]), st.booleans())
def test_any_partitioning_gives_the_same_fit_in_one_pass(edges, offset, weighted):
    frame, options = table(offset=offset), {"weights": "w"} if weighted else {}
    for model in (pyda.lda, pyda.qda):
        found = model(PLAIN, iter(cut(frame, [0, *sorted(edges)])), **options)
        assert_same_fit(found, model(PLAIN, frame, **options))


def test_categories_keep_their_order_and_numbers_their_type():
    frame = table()
    frame["f"] = pd.Categorical(frame["f"], ["w", "z", "u", "v"])
    frame["g"] = pd.Categorical(frame["g"], ["b", "none", "C", "A"])
    frame = frame.sort_values("f", ascending=False)
    with pytest.warns(PydaWarning, match="'none' is empty"):
        fits = [pyda.lda("g ~ a + factor(f)", data) for data in (cut(frame), frame)]
    assert_same_fit(*fits)
    blocks = cut(table())
    blocks[-1] = blocks[-1].assign(w=blocks[-1]["w"].where(blocks[-1]["a"] > 0))
    fits = [pyda.lda("w ~ a", data, na_action="omit") for data in (blocks, pd.concat(blocks))]
    assert_same_fit(*fits)


def test_arguments_with_a_value_for_each_row_are_cut_as_the_rows_are():
    frame = table()
    x, rows = frame[["a", "b"]], {"weights": frame["w"] / 2, "subset": frame["c"] < 1}
    expected = pyda.qda(x, frame["g"], **rows)
    assert_same_fit(pyda.qda(cut(x), frame["g"], **rows), expected)
    assert_same_fit(pyda.qda(cut(frame[["a", "g", "b"]]), "g", **rows), expected)
    with pytest.raises(PydaError, match="'grouping' has 601 values, but the data has 600 rows"):
        pyda.lda(cut(x), [*frame["g"], "A"])
    for positions in (np.arange(600), range(100)):
        with pytest.raises(PydaError, match="'subset' must be a mask"):
            pyda.lda(cut(x), frame["g"], subset=positions)


def test_what_takes_no_blocks_says_so():
    frame = table()
    with pytest.raises(PydaError, match="'unlabelled' needs all the rows in memory"):
        pyda.lda(PLAIN, frame, unlabelled=cut(frame))
    with pytest.raises(PydaError, match=r"distances\(\) needs all the rows in memory"):
        pyda.lda(PLAIN, frame).distances(cut(frame))


def test_a_class_that_weighs_nothing_is_left_out():
    frame = table().assign(w=lambda frame: (frame["g"] != "b") * 1.5)
    with pytest.warns(PydaWarning, match="'b' is empty"):
        fits = [pyda.lda(PLAIN, data, weights="w") for data in (cut(frame), frame)]
    assert_same_fit(*fits)
    assert_close(fits[0].predict().posterior, fits[1].predict().posterior)


def test_nearly_collinear_columns_get_their_second_pass():
    frame = table().assign(c=lambda frame: frame["a"] + 1e-5 * frame["c"])
    assert_close(pyda.qda(PLAIN, cut(frame)).ldet, pyda.qda(PLAIN, frame).ldet)
    with pytest.raises(PydaError, match="nearly collinear needs another pass"):
        pyda.qda(PLAIN, iter(cut(frame)))


def test_tests_and_selection_equal_those_in_memory():
    frame = table()
    for formula in (PLAIN, "cbind(a, b, c) ~ g"):
        for test in (pyda.box_m, pyda.manova):
            assert str(test(formula, iter(cut(frame)))) == str(test(formula, frame))
    found, expected = (pyda.greedy_wilks("g ~ . + a:f", data) for data in (cut(frame), frame))
    assert found.variables == expected.variables
    assert_same_fit(found.fit, expected.fit)
    assert str(found.fit.canonical()) == str(expected.fit.canonical())
    assert_close(found.fit.predict().x, expected.fit.predict().x)


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda data: pyda.lda("g ~ a + factor(round(a, 1)):factor(round(b))", data), "levels"),
        (lambda data: pyda.lda("g ~ poly(a, 2)", data), "poly"),
        (lambda data: pyda.lda(PLAIN, data).predict(), "predict"),
        (lambda data: pyda.lda(PLAIN, data, CV=True), "leave-one-out"),
        (lambda data: pyda.rda(PLAIN, data), "cross-validation"),
        (lambda data: pyda.cross_validate(pyda.lda(PLAIN, data)), "cross_validate"),
    ],
)
def test_a_one_shot_iterator_refuses_a_second_pass(job, cause):
    with pytest.raises(PydaError, match=f"{cause}.* needs another pass"):
        job(iter(cut(table())))


def test_what_is_left_of_an_iterator_never_passes_for_the_data():
    blocks = (block for block in cut(table()))
    with pytest.raises(PydaError, match="'z' not found"):
        pyda.lda("g ~ z", blocks)
    with pytest.raises(PydaError, match="has been read before"):
        pyda.lda(PLAIN, blocks)

    class Disguised:
        blocks = iter(cut(table()))

        def __iter__(self):
            return self.blocks

    with pytest.raises(PydaError, match="has changed since"):
        pyda.error_rate(pyda.lda("g ~ a + f", Disguised()))
    assert pyda.lda("g ~ scale(a)", lambda: (block for block in cut(table()))).N == 600


@pytest.mark.parametrize("formula", [PLAIN, "g ~ a + f"])
def test_changed_data_is_noticed(formula):
    blocks = cut(table())
    fit = pyda.lda(formula, blocks)
    blocks[3] = blocks[3].assign(a=lambda block: block["a"] + 1)
    with pytest.raises(PydaError, match="has changed since"):
        pyda.error_rate(fit)


@pytest.mark.parametrize(
    "job",
    [
        lambda data: pyda.lda(PLAIN, data, method="mve"),
        lambda data: pyda.qda(PLAIN, data, method="t"),
        lambda data: pyda.logistic("I(w > 1) ~ a", data),
        lambda data: pyda.mvn(data),
        lambda data: pyda.stepclass(PLAIN, data),
        lambda data: pyda.bootstrap_error(pyda.lda(PLAIN, data)),
        lambda data: pyda.rda(PLAIN, data, alpha=0, delta=1, CV=True),
    ],
)
def test_what_needs_all_the_rows_refuses(job):
    with pytest.raises(PydaError, match="needs all the rows in memory"):
        job(cut(table()))


def test_bad_blocks_are_named():
    blocks = cut(table())
    for last, message in [
        (blocks[-1].assign(a="oops"), "'a' is character in some blocks and numeric.*'oops'"),
        (blocks[-1].assign(g=1), "'g' is character in some blocks and numeric"),
        (blocks[-1].assign(b=np.inf), r"'b' is infinite.*start of its block.*from row 560"),
        (blocks[-1].drop(columns="c"), "'c' not found.*row 560"),
        (7, "each block of a stream must be"),
    ]:
        with pytest.raises(PydaError, match=message):
            pyda.lda(PLAIN, [*blocks[:-1], last])
    with pytest.raises(PydaError, match="no rows"):
        pyda.lda(PLAIN, [blocks[0][:0]])
    with pytest.warns(PydaWarning, match="102 rows of 600 dropped for .* 'g' and 'a'"):
        pyda.lda(PLAIN, cut(table(gaps=True)))


def test_a_streamed_fit_pickles_and_saves_without_its_stream(tmp_path):
    frame = table(gaps=True)
    fit = pyda.lda(PLAIN, (block for block in cut(frame)), na_action="omit")
    fit.save(tmp_path / "fit.json")
    for copy in (pickle.loads(pickle.dumps(fit)), pyda.load(tmp_path / "fit.json")):
        assert_close(copy.predict(frame).posterior, fit.predict(frame).posterior)


def test_a_sample_is_seeded_and_ignores_the_partitioning():
    frame = table()
    drawn = sample_rows(cut(frame), 50)
    pd.testing.assert_frame_equal(drawn, frame.loc[drawn.index.sort_values()])
    assert len(drawn) == 50 and 200 < np.mean(drawn.index) < 400
    assert drawn.index.equals(sample_rows(frame, 50).index)
    assert not drawn.index.equals(sample_rows(frame, 50, seed=1).index)
    counts = sample_rows(cut(frame), 50, by="g")["g"].value_counts()
    assert counts.to_dict() == {"A": 40, "b": 50, "C": 50}


def test_dask_is_not_imported_for_other_data():
    code = (
        "import sys, pyda; d = pyda.datasets.load('iris'); f = pyda.lda('Species ~ .', d);"
        "assert 'pyda.data.streams' not in sys.modules;"
        "pyda.lda('Species ~ .', [d]).predict().class_; assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.parametrize("response", ["g", "factor(g)", "category"])
@pytest.mark.parametrize("cause", ["subset", "gaps"])
def test_only_a_factor_keeps_a_level_that_lost_its_rows(response, cause, tmp_path):
    frame = table().assign(category=lambda frame: frame["g"].astype("category"))
    options = {"subset": frame["g"] != "b"} if cause == "subset" else {"na_action": "omit"}
    frame.loc[frame["g"] == "b", "a"] = np.nan
    frame.to_parquet(tmp_path / "data.parquet", row_group_size=250)
    fits = []
    for data in (frame, cut(frame), pyda.scan(tmp_path / "data.parquet")):
        with nullcontext() if response == "g" else pytest.warns(PydaWarning, match="'b' is empty"):
            fits.append(pyda.lda(f"{response} ~ a + b", data, **options))
        assert ("b" in fits[-1].lev) == (response != "g")
        assert_same_fit(fits[-1], fits[0])
        assert list(fits[-1].predict().class_) == list(fits[0].predict().class_)


@pytest.mark.parametrize(
    ("term", "cause"), [("factor(a):factor(b)", r"levels.*'factor\(a\)'"), ("scale(b)", "scale")]
)
def test_a_one_shot_iterator_is_refused_at_its_first_block(term, cause):
    blocks = iter(cut(table(), (0, 200, 400)))
    with pytest.raises(PydaError, match=f"{cause}.* needs another pass"):
        pyda.lda(f"g ~ a + {term}", blocks)
    assert len(list(blocks)) == 2


def test_the_layout_of_a_block_in_memory_is_no_change_and_the_order_of_its_rows_is():
    frame = table()
    x = frame[["a", "b", "c"]].to_numpy()
    passes = iter([np.ascontiguousarray(x), np.asfortranarray(x), x[::-1]])
    fit = pyda.lda(lambda: [next(passes)], frame["g"])
    assert pyda.error_rate(fit).errors == pyda.error_rate(pyda.lda(x, frame["g"])).errors
    with pytest.raises(PydaError, match="has changed since"):
        pyda.error_rate(fit)


def test_a_mask_whose_labels_point_to_other_rows_is_refused(tmp_path):
    frame = table().sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "data.parquet", row_group_size=250)
    mask = frame["c"] > 0
    for data in (cut(frame), pyda.scan(tmp_path / "data.parquet")):
        assert_same_fit(pyda.lda(PLAIN, data, subset=mask), pyda.lda(PLAIN, frame, subset=mask))
        for argument in ("subset", "weights"):
            with pytest.raises(PydaError, match=f"'{argument}'.*labels point to other rows"):
                pyda.lda(PLAIN, data, **{argument: mask.sort_index()})


def test_categories_made_block_by_block_have_the_order_of_the_whole():
    frame, types = table(), {"g": "category"}
    blocks = [block.astype(types) for block in cut(frame, (0, 400))]
    assert_same_fit(pyda.lda(PLAIN, blocks), pyda.lda(PLAIN, frame.astype(types)))


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv.gz"])
def test_predictions_are_not_saved_under_the_name_of_another_format(name, tmp_path):
    with pytest.raises(PydaError, match=r"end its name in \.csv or \.parquet"):
        pyda.lda(PLAIN, cut(table())).predict().save(tmp_path / name)
    assert not list(tmp_path.iterdir())
