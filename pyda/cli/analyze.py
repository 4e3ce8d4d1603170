"""pyda analyze: from a data file to a conclusion, a report and a saved model."""

import argparse
import importlib
import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyda.cli.file_options import add_file_options, in_flags, read_options
from pyda.errors import PydaError, listing, warn

if TYPE_CHECKING:
    from pyda.analysis.dataset import Dataset
    from pyda.analysis.result import Request

DESCRIPTION = """\
Describe the data, check the assumptions, fit a discriminant model and estimate its error.

FILE may be CSV or other text, xlsx, ods, .rds, .RData, SPSS, Stata or Parquet."""
EPILOG = """\
examples:
  pyda analyze iris.csv "Species ~ ." --report iris.html
  pyda analyze notes.xlsx --group Status --model qda --prior 0.01 0.99
  pyda analyze train.csv "type ~ glu + log(bmi)" --test test.csv --save model.json

exit status:
  0  the analysis is done
  2  it could not be done, and the message says why"""


def _folds(text: str) -> int | str:
    if text.lower() == "loo":
        return "loo"
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"give a number from 2 up, or loo, not '{text}'")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"give a whole number from 0 to 2147483647, not '{text}'")
    return int(text)


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        "analyze",
        help="analyse a data file, and write a report",
        usage="%(prog)s FILE (FORMULA | --group COLUMN) [options]",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", metavar="FILE", type=Path, help="the data, with one row for each case")
    add("formula", metavar="FORMULA", nargs="?", help='as in R, in quotes: "Species ~ ."')
    add("--group", metavar="COLUMN", help="the class column; all the others are predictors")
    add(
        "--model",
        type=str.lower,
        choices=["auto", "lda", "qda", "rda"],
        default="auto",
        help="auto, the default, chooses from the data and says why",
    )
    add(
        "--prior",
        metavar="P",
        nargs="+",
        help="equal; or 0.2 0.8 in the groups' order; or a=0.2 b=0.8 (default: as in the file)",
    )
    estimate = parser.add_mutually_exclusive_group().add_argument
    estimate("--test", metavar="FILE", type=Path, help="estimate the error on this file")
    estimate("--folds", metavar="N", type=_folds, help="or on N folds, or loo (default: 10)")
    add("--seed", metavar="N", type=_seed, default=1, help="deals the folds (default: 1)")
    add(
        "--report", metavar="OUT.html", type=Path, help="write a page with tables, figures and code"
    )
    add("--save", metavar="MODEL.json", type=Path, help="write the model, for pyda predict")
    add_file_options(parser, with_ids=True)
    return parser


def _prior(words: list[str] | None) -> Any:
    if words is None or words == ["equal"]:
        return words and "equal"
    items = words[0].split(",") if len(words) == 1 else [word.rstrip(",") for word in words]
    pairs = [item.rpartition("=") for item in items]
    try:
        values = [float(Fraction(value.replace(",", "."))) for _, _, value in pairs]
    except (ValueError, ZeroDivisionError, OverflowError):
        values = []
    names = [name.strip() for name, _, _ in pairs]
    if not values or (any(names) and not (all(names) and len(set(names)) == len(names))):
        raise PydaError(
            f"invalid --prior '{' '.join(words)}'. Give equal, or one probability for each group: "
            "0.2 0.8, or a=0.2 b=0.8."
        )
    return dict(zip(names, values, strict=True)) if any(names) else values


def _formula(arguments: argparse.Namespace, columns: Sequence[str] = ()) -> str | None:
    """--group may name one of `columns` in another case."""
    from pyda.data.design import quote_name

    if (group := arguments.group) is None:
        return arguments.formula
    if arguments.formula is not None:
        raise PydaError("give a formula or --group, not both.")
    alike = [name for name in columns if name.casefold() == group.casefold()]
    return f"{quote_name(alike[0] if len(alike) == 1 else group)} ~ ."


def _check_files(arguments: argparse.Namespace) -> None:
    """Fail before the work, not after it."""
    from pyda.data.files import file_format
    from pyda.output import check_output

    inputs = [arguments.file, arguments.test]
    for path in filter(None, inputs):
        file_format(path)
    targets = [check_output(path, inputs) for path in (arguments.report, arguments.save) if path]
    if len(set(targets)) < len(targets):
        raise PydaError("--report and --save name the same file. Give each its own.")
    for path in filter(None, (arguments.report, arguments.save)):
        # As when a file's name is left out, and the next one on the line takes its place.
        if re.search(r"(?i)\.(csv|tsv|txt|xlsx?|ods|rds|rdata|sav|dta|parquet)$", path.name):
            raise PydaError(f"cannot write '{path}': it is named like data. Use .html or .json.")


def _request(arguments: argparse.Namespace, dataset: "Dataset") -> "Request":
    from pyda.analysis.result import Request
    from pyda.data.files import file_format

    columns = list(map(str, dataset.frame))
    if (formula := _formula(arguments, columns)) is None:
        raise PydaError(
            f"say which column holds the groups, with --group COLUMN. '{arguments.file}' has "
            f"{listing(columns, most=30)}."
        )
    request = Request(
        formula, arguments.model, _prior(arguments.prior), arguments.folds, arguments.seed
    )
    if test := arguments.test:
        request = replace(request, test=test.expanduser())
        if file_format(test) == file_format(arguments.file):
            request = replace(request, test_options=replace(dataset.options, row_names=None))
    return request


def _dataset(arguments: argparse.Namespace, formula: str | None) -> "Dataset":
    from concurrent.futures import ThreadPoolExecutor

    from pyda.analysis.dataset import open_dataset

    with ThreadPoolExecutor(1) as pool:
        # Arrow reads without holding the interpreter, which can load SciPy meanwhile.
        pool.submit(importlib.import_module, "scipy.special")
        return open_dataset(arguments.file.expanduser(), read_options(arguments), formula)


def _analyze(arguments: argparse.Namespace) -> None:
    formula = _formula(arguments)
    _check_files(arguments)
    dataset = _dataset(arguments, formula)

    from pyda.analysis.procedure import analyze
    from pyda.analysis.text import as_text
    from pyda.output import write_atomically

    try:
        analysis = analyze(dataset, _request(arguments, dataset))
    except PydaError as error:
        empty = [fact for fact in dataset.facts if fact.startswith("Left out for being empty")]
        for doubt in (*dataset.doubts, *empty):  # One of them may be the cause.
            if doubt.partition(". ")[0] not in str(error):
                warn(in_flags(doubt))
        raise
    # The files come first, so that they are written even if the text is piped to `head`.
    written = []
    if arguments.save:
        analysis.fit.save(arguments.save)
        written.append(f"The model is saved in {arguments.save}")
    if arguments.report:
        from pyda.report import render

        page = render(analysis, in_flags)
        with write_atomically(arguments.report) as file:
            file.write(page.encode(errors="replace"))
        written.append(f"The report is in {arguments.report}")
    print(as_text(analysis, in_flags), *[""] * bool(written), *written, sep="\n")


def run(arguments: argparse.Namespace) -> int:
    try:
        _analyze(arguments)
    except PydaError as error:
        raise PydaError(in_flags(str(error))) from error
    return 0
