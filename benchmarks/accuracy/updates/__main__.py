"""Checks the monitor and updates, on one thread. Prints Markdown."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.accuracy.updates import alarms, cost, jumps
from benchmarks.command import choose, print_check
from benchmarks.datasets import SUITES, Source, Table


def _tables(options: argparse.Namespace) -> Iterator[Table]:
    source = Source(options.data, options.suite)
    return map(source.load, choose("--tables", options.tables, source.entries))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.updates", description=__doc__)
    checks = parser.add_subparsers(required=True)

    check = checks.add_parser("alarms", help="the monitor's false alarms, and how soon it finds a change")
    check.add_argument("--fits", type=int, default=4, help="for each kind of errors; each has 20 runs")
    check.set_defaults(page=lambda options: alarms.page(options.fits))

    check = checks.add_parser("alarms-in-time", help="the false alarms of a name whose model has a time")
    check.add_argument("--fits", type=int, default=4, help="for each kind of errors")
    check.add_argument("--runs", type=int, default=4, help="for each fit")
    check.add_argument("--outcomes", type=int, default=1000, help="in each run; a multiple of 50")
    check.set_defaults(page=lambda options: alarms.in_time_page(options.fits, options.runs, options.outcomes))

    for name, page, about in [
        ("cost", cost.page, "an update with 10% more rows, beside a refit"),
        ("chain", cost.chain_page, "twenty updates in a row, beside a refit"),
    ]:
        check = checks.add_parser(name, help=about)
        check.add_argument("--data", type=Path, metavar="DIR", help="a folder of CSV files and manifest.json")
        check.add_argument(
            "--suite", choices=SUITES, default="usual", help="the tables, if there is no --data"
        )
        check.add_argument("--tables", metavar="A,B", help="default: all")
        check.set_defaults(page=lambda options, page=page: page(_tables(options)))

    check = checks.add_parser("jumps", help="coverage after a change, beside adaptive conformal inference")
    check.add_argument("--seeds", type=int, default=2)
    check.add_argument("--models", metavar="A,B", help="default: all; ACI needs the extra `conformal`")
    check.set_defaults(
        page=lambda options: jumps.page(options.seeds, choose("--models", options.models, jumps.METHODS))
    )

    print_check(parser, arguments)


if __name__ == "__main__":
    main()
