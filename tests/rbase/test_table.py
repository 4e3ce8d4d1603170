import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pyda import PydaError, addmargins, prop_table, table
from pyda.rbase.table import Table

TRUTH, GUESS = list("aabbb"), list("abbba")
TEXT = "     guess\ntruth a b\n    a 1 1\n    b 1 2"


@pytest.fixture
def t():
    return table(truth=TRUTH, guess=GUESS)


def test_every_way_to_name_the_dimensions(t):
    columns = {"truth": TRUTH, "guess": GUESS}
    for same in (
        t,
        table(TRUTH, GUESS, dnn=["truth", "guess"]),
        table(columns),
        table(pd.DataFrame(columns)),
        table(pl.DataFrame(columns)),
        table(pa.table(columns)),
        Table.from_counts([[1, 1], [1, 2]], "ab", "ab", ["truth", "guess"]),
        pickle.loads(pickle.dumps(t)),
    ):
        assert str(same) == repr(same) == TEXT


def test_works_as_a_frame_and_as_an_array(t):
    assert t.loc["b", "b"] == 2
    assert np.trace(t) / t.sum() == np.diag(t).sum() / np.sum(t) == 0.6
    assert t.sum().sum() == t.values.sum() == 5
    assert t.sum(axis=1).to_dict() == {"a": 2, "b": 3}
    assert str(round(t / 3, 1)) == "     guess\ntruth   a   b\n    a 0.3 0.3\n    b 0.3 0.7"
    assert str(t.T).startswith("     truth\nguess")
    assert "<td>2</td>" in t._repr_html_()


def test_what_is_no_longer_a_table_prints_as_pandas(t):
    assert str(t.reset_index()) == str(pd.DataFrame(t).reset_index())
    part = table(TRUTH, GUESS, TRUTH).iloc[[0, 3]]
    assert str(part) == str(pd.DataFrame(part))


def test_one_way_keeps_label_types_and_unused_levels():
    assert table([10, 2, 2]).to_dict() == {2: 2, 10: 1}
    assert list(table(pd.Categorical(["a"], ["z", "a"])).items()) == [("z", 0), ("a", 1)]
    assert str(prop_table(table(kind=TRUTH))) == "kind\n  a   b \n0.4 0.6 "
    assert table([True, False, True], [True, False, False]).loc[True, False] == 1


def test_tables_do_not_share_their_names(t):
    other = table(TRUTH, GUESS)
    other.index.name = prop_table(t).index.name = addmargins(t, 1).columns.name = "changed"
    assert str(t) == TEXT
    assert table(TRUTH).index.name is None


def test_pairs_by_position_not_by_index():
    assert np.trace(table(pd.Series(TRUTH), pd.Series(TRUTH, index=range(4, -1, -1)))) == 5


def test_missing_labels():
    labels = ["a", None, np.nan]
    assert table(labels).tolist() == [1]
    assert table(labels, useNA="ifany").tolist() == [1, 2]
    assert table(["a"], useNA="always").tolist() == [1, 0]


@pytest.mark.parametrize("levels", [10, 11, 126, 127, 128, 181, 300])
def test_counts_do_not_overflow_narrow_codes(levels):
    labels = np.arange(levels)
    assert np.array_equal(table(labels, labels), np.eye(levels))
    assert table(labels).tolist() == [1] * levels


def test_shares_and_margins(t):
    assert prop_table(t, 1).loc["a"].tolist() == [0.5, 0.5]
    assert prop_table(t, "guess").equals(prop_table(t, 2))
    assert prop_table([1, 3]).tolist() == [0.25, 0.75]
    assert addmargins(t).loc["Sum"].tolist() == [2, 3, 5]
    assert addmargins(t, 1).shape == (3, 2)
    assert str(t) == TEXT


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: table([1, 2], [1]), "same length, not 2 and 1"),
        (lambda: table(), "nothing to tabulate"),
        (lambda: table(TRUTH, use_na="ifany"), "Did you mean 'useNA'"),
        (lambda: table(TRUTH, GUESS, dnn="x"), "a name for each factor"),
        (lambda: table(TRUTH, useNA=True), "'useNA' should be"),
        (lambda: table(np.arange(20_000), np.arange(20_000)), "bin those first"),
        (lambda: prop_table(table(TRUTH, GUESS), 0), "1 means rows"),
        (lambda: prop_table(TRUTH), r"prop_table\(table"),
        (lambda: addmargins([[1, 2], [3]]), "equal length"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PydaError, match=message):
        call()


def test_exclude_names_levels_and_is_no_factor():
    assert table([1, 2, 3], exclude=[1, 2, 4]).to_dict() == {3: 1}


def test_categories_that_r_cannot_tell_apart_are_one_level():
    assert table(pd.Categorical([0.3, 0.1 + 0.2])).tolist() == [2]


def test_shares_leave_out_nothing_and_do_not_overflow():
    assert prop_table(np.array([6e4, 6e4], np.float16)).tolist() == [0.5, 0.5]
    assert np.isnan(prop_table(np.ma.masked_equal([1, 9], 9))).all()
