"""Run the benchmarks and print Markdown tables: python -m benchmarks [TOPIC ...] [-k TEXT]."""

import argparse
import importlib
import sys
import warnings
from collections import Counter
from pathlib import Path

from benchmarks.harness import SECONDS_PER_CONTENDER, Figure
from benchmarks.ranking import Result, ranked_table


def main() -> None:
    topics = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=topics, help=", ".join(topics))
    parser.add_argument("-k", default="", help="only the jobs whose name holds this text")
    parser.add_argument(
        "--seconds", type=float, default=SECONDS_PER_CONTENDER, help="per contender"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results, figures = [], []
    for topic in arguments.topics:
        for item in importlib.import_module(f"benchmarks.bench_{topic}").jobs():
            if arguments.k not in item.name:
                continue
            if isinstance(item, Figure):
                figures.append(row := f"| {item.name} | {item.value} |")
            else:
                results.append(Result.of(item, arguments.seconds))
                row = results[-1].row()
            print(row, file=sys.stderr, flush=True)
    standings = Counter(result.standing for result in results).most_common()
    print(f"Of {len(results)} jobs, {', '.join(f'{count} {how}' for how, count in standings)}.")
    print("", ranked_table(results), sep="\n")
    if figures:
        print("", "| Measure | Result |", "|---|---|", *figures, sep="\n")


if __name__ == "__main__":
    main()
