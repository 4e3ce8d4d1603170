"""The `pyda` command. Each subcommand is a module with `add_parser` and `run`."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from pyda import __version__
from pyda.cli import analyze, check, predict
from pyda.errors import PydaError, PydaWarning

# These modules load on every start, so they import what is heavy inside `run`.
COMMANDS = [analyze, predict, check]
_OBJECTS_PER_COLLECTION = 200_000


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pyda", description="Discriminant analysis that gives R's answers."
    )
    parser.add_argument("--version", action="version", version=f"pyda {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(subparsers).set_defaults(run=command.run)
    return parser


def _run_with_notes(arguments: argparse.Namespace) -> int:
    show_others = warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, PydaWarning):
            print(f"Note: {message}", file=sys.stderr)
        else:
            show_others(message, category, *place, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("default", PydaWarning)
        warnings.showwarning = show
        status = arguments.run(arguments)
    sys.stdout.flush()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    # Loading the libraries makes many objects and no garbage, and looking for it is slow.
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        return _run_with_notes(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (PydaError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if named else error  # type: ignore[union-attr]
        print(f"pyda: {message}", file=sys.stderr)
        return 2
    finally:
        gc.set_threshold(*thresholds)
