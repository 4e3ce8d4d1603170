import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pyda.core.matrix import Columns, dense
from pyda.data.design import learn_columns, learn_formula
from pyda.data.frames import as_frame
from pyda.errors import PydaError

CELLS = {
    "x": [1.5, None, 3.0, 4.0],
    "k": [1, 2, None, 4],
    "f": ["b", "a", "b", None],
    "t": [True, None, False, True],
}
NAN = np.nan
MATRIX = [[1.5, 1, 1, 1], [NAN, 2, 0, NAN], [3, NAN, 1, 0], [4, 4, NAN, 1]]
TABLES = {
    "dict": lambda: CELLS,
    "pandas": lambda: pd.DataFrame(CELLS),
    "objects": lambda: pd.DataFrame(CELLS, dtype=object).map(lambda v: pd.NA if v is None else v),
    "nullable": lambda: pd.DataFrame(CELLS).convert_dtypes(),
    "arrow dtypes": lambda: pd.DataFrame(CELLS).convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda: pd.DataFrame(CELLS).astype({"f": "category"}),
    "sparse": lambda: pd.DataFrame(CELLS).astype({"x": "Sparse[float]"}),
    "polars": lambda: pl.DataFrame(CELLS),
    "polars categorical": lambda: pl.DataFrame(CELLS).cast({"f": pl.Categorical}),
    "polars enum": lambda: pl.DataFrame(CELLS).cast({"f": pl.Enum(["a", "b"])}),
    "arrow": lambda: pa.table(CELLS),
    "records": lambda: pd.DataFrame(CELLS).to_dict("records"),
    "structured": lambda: pd.DataFrame(CELLS).to_records(index=False),
    "decimals": lambda: CELLS | {"x": [Decimal("1.5"), None, Decimal(3), Decimal(4)]},
    "masked": lambda: CELLS | {"k": np.ma.masked_equal([1, 2, -9, 4], -9)},
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_table_gives_the_same_matrix(kind):
    frame = as_frame(TABLES[kind]())
    design = learn_columns(frame)
    assert design.columns == ("x", "k", "fb", "tTRUE")
    for same in (frame, as_frame(frame.to_pandas()), pickle.loads(pickle.dumps(frame))):
        np.testing.assert_array_equal(design.matrix(same), MATRIX)
    part = frame.take([3, 0])
    assert list(part.index) == [3, 0]
    np.testing.assert_array_equal(design.matrix(part), [MATRIX[3], MATRIX[0]])


def test_rows_without_names_keep_numbers_beside_text():
    frame = as_frame([list(row) for row in zip(*CELLS.values(), strict=True)])
    design = learn_columns(frame)
    assert (design.named, design.columns) == (False, ("x1", "x2", "x3b", "x4TRUE"))
    np.testing.assert_array_equal(design.matrix(frame), MATRIX)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i1", "u8", "?", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_is_its_own_matrix(dtype, order):
    array = np.array([[0, 1], [1, 1], [1, 0]], dtype, order=order)
    frame = as_frame(array)
    assert learn_columns(frame).matrix(frame) is array
    np.testing.assert_array_equal(learn_columns(frame).select([1]).matrix(frame), array[:, 1:])


def test_numeric_columns_are_never_copied():
    data = pd.DataFrame(np.arange(6e4).reshape(-1, 3), columns=list("abc")).assign(g=True)
    frame = as_frame(data)
    block = learn_formula("g ~ b + c", frame).matrix(frame)
    first = block.arrays[0] if isinstance(block, Columns) else block  # pandas 2 gives no block
    assert np.shares_memory(first, data["b"].to_numpy())
    np.testing.assert_array_equal(block, data[["b", "c"]])
    for formula in ("g ~ c + a", "g ~ c + log(b)"):
        columns = learn_formula(formula, frame).matrix(frame)
        assert isinstance(columns, Columns)
        assert np.shares_memory(columns.arrays[0], data["c"].to_numpy())
    assert np.shares_memory(frame.without(["a"]).column("b"), data["b"].to_numpy())
    assert frame.without(["a"]).names == ("b", "c", "g")


def test_large_columns_that_lie_apart_are_not_joined():
    cells = {"a": np.arange(2e5), "k": np.arange(200_000), "b": np.ones(200_000)}
    frame = as_frame(pd.DataFrame(cells, copy=False))
    matrix = learn_columns(frame).matrix(frame)
    assert all(map(np.shares_memory, matrix.arrays, cells.values()))


@pytest.mark.parametrize("rows", [1000, 1001, 19_999, 20_000])
@pytest.mark.parametrize("width", [9, 10])
@pytest.mark.parametrize("types", [["f8"], ["f4", "i1", "i8"]])
def test_every_size_of_frame_gives_its_own_numbers(rows, width, types):
    cells = np.random.default_rng(0).integers(100, size=(rows, width + 1))
    data = pd.DataFrame(cells).astype({at: types[at % len(types)] for at in range(width + 1)})
    frame = as_frame(data.iloc[:, ::-1]).without([str(width)])
    np.testing.assert_array_equal(frame.numbers(frame.names), cells[:, -2::-1])


def test_reading_a_frame_does_not_swell_its_pickle():
    frame = as_frame(pd.DataFrame(np.ones((1000, 2)), columns=["a", "b"]))
    frame.numbers(("a", "b"))
    frame.column("a")
    saved = pickle.dumps(frame)
    assert len(saved) < 20_000
    assert pickle.loads(saved).column("a").sum() == 1000


def test_categories_that_are_numbers_stay_categories():
    frame = as_frame(pd.DataFrame({"k": pd.Categorical([1, 2, 3])}))
    assert learn_columns(frame).columns == ("k2", "k3")


def test_a_withheld_column_stays_out_of_a_part():
    part = as_frame(pd.DataFrame(CELLS)).without(["k"]).take([3, 0])
    assert (part.names, list(part.index)) == (("x", "f", "t"), [3, 0])
    assert part.column("x").tolist() == [4, 1.5]


@pytest.mark.parametrize("make", [dict, pd.DataFrame])
def test_later_changes_of_columns_do_not_reach_a_frame(make):
    data = make({"a": np.array([1.0, 2.0]), "b": np.array([3.0, 4.0])})
    frame = as_frame(data)
    data["a"] = np.array([0.0, 0.0])
    data["c"] = data["a"]
    del data["b"]
    np.testing.assert_array_equal(learn_columns(frame).matrix(frame), [[1, 3], [2, 4]])


def test_names_become_text():
    frame = as_frame(pd.DataFrame([[1.0, 2.0]]))
    assert learn_columns(frame).columns == ("0", "1")
    assert dense(learn_formula("~ `1`", frame).matrix(frame)) == [[2]]
    assert learn_columns(as_frame(pd.Series([1, 2], name="my x"))).columns == ("my x",)


def test_repeated_names_matter_only_when_used():
    frame = as_frame(pd.DataFrame([[1.0, 2.0, 3.0]], columns=["a", "a", "b"]))
    assert learn_formula("~ b", frame).columns == ("b",)
    for learn in (lambda: learn_columns(frame), lambda: learn_formula("b ~ .", frame)):
        with pytest.raises(PydaError, match="duplicated name 'a'"):
            learn()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("iris.csv", "read_data"),
        (None, "not NoneType"),
        (pl.LazyFrame(CELLS), "collect"),
        (np.zeros((2, 2, 2)), "shape"),
        ([[1, 2], [3]], "row 1 has 1"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "'a' has 2, 'b' has 3"),
        ({"a": np.zeros((2, 2))}, "column 'a' has shape"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], index=[1, 0])}, "different indexes"),
        ({"d": pd.date_range("2020-01-01", periods=2)}, "variable 'd'.*days since"),
        ({"d": list(pd.date_range("2020-01-01", periods=2).date)}, "variable 'd'.*days since"),
        ({"d": np.array([1, 2], "m8[s]")}, "variable 'd'.*days since"),
        ({"z": np.array([1j, 2])}, r"complex128\) for variable 'z'"),
        ({"z": [1j, 2]}, r"complex\) for variable 'z'"),
        (pl.DataFrame({"l": [[1], [2, 3]]}), "for variable 'l'"),
        ({"n": [10**400, 1]}, "beyond 1e308"),
        ({}, "no predictors"),
    ],
)
def test_unusable_data(data, message):
    with pytest.raises(PydaError, match=message):
        learn_columns(as_frame(data))
