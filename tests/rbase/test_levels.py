from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pyda import PydaError
from pyda.rbase.levels import factorize


@pytest.mark.parametrize("repeats", [1, 4000])
@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        pd.Series,
        pl.Series,
        lambda values: pl.Series(values, dtype=pl.Categorical),
        lambda values: pd.Series(values, dtype="string[pyarrow]"),
        lambda values: pd.DataFrame({"g": values}),
    ],
)
def test_text_sorts_as_on_a_desktop(container, repeats):
    values = ["O", "b", "Á", "o", "B", "a"] * repeats
    codes, levels = factorize(container(values))
    assert levels == ("a", "Á", "b", "B", "o", "O")
    assert [levels[code] for code in codes] == values


@pytest.mark.parametrize("values", [[10, 9, -200], [2**62, 5, -(2**62)], [7] * 5000 + [300, 2]])
def test_integers_sort_as_numbers(values):
    codes, levels = factorize(np.array(values))
    assert levels == tuple(sorted(set(values)))
    assert [levels[code] for code in codes] == values


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u8", ">i4"])
def test_integers_at_the_ends_of_their_type(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for values in ([high, high - 100, high], [low + 100, low], [high, low]):
        codes, levels = factorize(np.array(values, dtype))
        assert [levels[code] for code in codes] == values


@pytest.mark.parametrize("make", [Decimal, lambda days: pd.Timedelta(days=days)])
def test_other_quantities_sort_by_size(make):
    assert factorize(pd.Series([make(10), make(9)]))[1] == (make(9), make(10))


@pytest.mark.parametrize("container", [list, pd.Categorical])
@pytest.mark.parametrize(
    ("values", "expected"), [([1, "1", "b"], ("1", "b")), ([0.1 + 0.2, 0.3, 2.0], (0.3, 2.0))]
)
def test_labels_with_the_same_text_are_one_level_as_in_r(container, values, expected):
    codes, levels = factorize(container(values))
    assert (codes.tolist(), levels) == ([0, 0, 1], expected)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_missing_labels(missing):
    codes, levels = factorize(["b", missing, "a"])
    assert (codes.tolist(), levels) == ([1, -1, 0], ("a", "b"))


def test_declared_order_is_kept():
    assert factorize(pd.Categorical(["a"], ["z", "a"]))[1] == ("z", "a")
    assert factorize(pl.Series(["a"], dtype=pl.Enum(["z", "a"])))[1] == ("z", "a")


def test_a_matrix_is_no_label_column():
    with pytest.raises(PydaError, match=r"one column .* shape \(3, 2\)"):
        factorize(np.ones((3, 2)))
