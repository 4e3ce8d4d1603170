"""The data sets of the examples, with R's column names and levels."""

from pathlib import Path

import pandas as pd
from pyarrow import csv

from pyda.errors import PydaError, checks_keywords, listing, suggestion

__all__ = ["credit", "load", "names"]

_CREDITS = {
    "banknote": (
        "Flury, B. and Riedwyl, H. (1988), Multivariate Statistics: A Practical Approach. "
        "Six measurements (mm) of 100 genuine and 100 counterfeit Swiss banknotes, "
        "as in R's mclust::banknote."
    ),
    "insects": (
        "After Lubischew, A. A. (1962), by way of Penn State's STAT 505 and J. Amat Rodrigo's "
        "tutorial on LDA and QDA (CC BY 4.0). Three measurements of 10 insects from each of "
        "two species, with the values as taught."
    ),
    "iris": (
        "Anderson, E. (1935) and Fisher, R. A. (1936). Four measurements (cm) of 50 flowers "
        "from each of three species, as in R's datasets::iris."
    ),
    "simulated": (
        "Drawn in R from seed 8558, after J. Amat Rodrigo's tutorial on LDA and QDA (CC BY 4.0). "
        "Two groups of 100 points that a curve separates."
    ),
}


def _known(name: str) -> str:
    if not isinstance(name, str) or name not in _CREDITS:
        hint = suggestion(name, _CREDITS) or " To read a file, use read_data()."
        raise PydaError(f"data set {name!r:.60} not found: there are {listing(_CREDITS)}.{hint}")
    return name


def names() -> list[str]:
    """The names that `load` and `credit` accept."""
    return list(_CREDITS)


@checks_keywords
def load(name: str) -> pd.DataFrame:
    """Load a fresh copy of a data set.

    Parameters
    ----------
    name : {"banknote", "insects", "iris", "simulated"}

    Returns
    -------
    DataFrame
        R's columns, with the classes as a Categorical in R's level order.
    """
    path = Path(__file__).with_name(f"{_known(name)}.csv")
    # Arrow's parser keeps the last bit of a 17-digit number.
    read = csv.read_csv(path, csv.ReadOptions(use_threads=False))
    return pd.DataFrame(
        {
            header: pd.Categorical(cells.to_numpy()) if cells.type == "string" else cells.to_numpy()
            for header, cells in zip(read.column_names, read.columns, strict=True)
        }
    )


@checks_keywords
def credit(name: str) -> str:
    """Say who collected the data set `name`, and what it holds."""
    return _CREDITS[_known(name)]
