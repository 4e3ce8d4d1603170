"""pyda predict: classify the rows of a file with a saved model."""

import argparse
import contextlib
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from pyda.cli.file_options import add_file_options, in_flags, read_options
from pyda.errors import PydaError, counted, listing, warn

DESCRIPTION = """\
Write a file's rows as CSV, each with its predicted class and the probability of every class.

The columns and the order of the rows stay as they are. Text and Parquet files are read block by
block, so they may be larger than memory."""
EPILOG = """\
example:
  pyda analyze iris.csv --group Species --save model.json
  pyda predict model.json new.csv -o classified.csv

exit status:
  0  every row is written
  2  the output file is not written, and the message says why"""


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        "predict",
        help="classify new rows with a saved model",
        usage="%(prog)s MODEL FILE [-o OUT.csv] [options]",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="from pyda analyze --save, or from fit.save()")
    add("file", metavar="FILE", type=Path, help="the new rows, in any format that analyze reads")
    add("-o", "--output", metavar="OUT.csv", type=Path, help="where to write (default: the screen)")
    add_file_options(parser, with_ids=False)
    return parser


def _predict(arguments: argparse.Namespace) -> None:
    from pyda.analysis.classifying import write_predictions
    from pyda.analysis.new_rows import open_rows
    from pyda.models.saving import load
    from pyda.output import write_atomically
    from pyda.rbase.format import printed_labels

    output: Any
    if path := arguments.output:
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".rds", ".sav", ".dta"):
            raise PydaError(f"cannot write '{path}': the output is CSV. End its name in .csv.")
        output = write_atomically(path, [arguments.model, arguments.file])
    else:
        output = _standard_output()
    with output as file:
        fit = load(arguments.model)
        rows = open_rows(arguments.file, read_options(arguments))
        try:
            written = write_predictions(fit, rows, file)
        finally:
            dropped = [fact for fact in rows.notes.facts if fact.startswith("The row ")]
            for doubt in (*rows.notes.doubts, *dropped):
                warn(in_flags(doubt))
    if unassigned := written.rows - sum(written.counts.values()):
        warn(
            f"no class for {counted(unassigned, 'row')}, where a predictor is missing or infinite."
        )
    if written.columns[0] != "class":
        warn(f"so as not to repeat a name, the new columns are {listing(written.columns, 3)}.")
    if path:
        counts = zip(printed_labels(written.counts), written.counts.values(), strict=True)
        shares = [f"{count:,} {label}" for label, count in counts if count]
        shares += [f"{unassigned:,} without a class"] * bool(unassigned)
        shown = f": {', '.join(shares)}" if 0 < len(shares) <= 12 else ""
        facts = [fact for fact in rows.notes.facts if fact not in dropped]
        print(*facts, f"Wrote {counted(written.rows, 'row')} to {path}{shown}.", sep="\n")


@contextlib.contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    if hasattr(sys.stdout, "buffer"):
        yield sys.stdout.buffer
    else:  # A notebook's output takes text only.
        yield (held := io.BytesIO())
        sys.stdout.write(held.getvalue().decode())


def run(arguments: argparse.Namespace) -> int:
    try:
        _predict(arguments)
    except PydaError as error:
        raise PydaError(in_flags(str(error))) from error
    return 0
