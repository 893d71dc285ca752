"""Checks `auto` with `time` and `group`, on one thread. Prints Markdown."""

import argparse
from collections.abc import Iterator, Sequence

from benchmarks.accuracy.dependent import cost, sums, truth
from benchmarks.command import choose, print_check
from benchmarks.datasets import Source, Table


def _tables(wanted: str | None) -> Iterator[Table]:
    sources = [Source(suite="later"), Source(suite="groups")]
    source_of = {name: source for source in sources for name in source.entries}
    return (source_of[name].load(name) for name in choose("--tables", wanted, source_of))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.dependent", description=__doc__)
    checks = parser.add_subparsers(required=True)

    check = checks.add_parser("truth", help="widths and sums on simulated series")
    check.add_argument("--seeds", type=int, default=10)
    check.set_defaults(page=lambda options: truth.page(options.seeds))

    check = checks.add_parser("sums", help="sums on the real tables")
    check.add_argument("--tables", metavar="A,B", help="default: all")
    check.set_defaults(page=lambda options: sums.page(_tables(options.tables)))

    check = checks.add_parser("cost", help="a fit's time over the same fit's without time and group")
    check.add_argument("--tables", metavar="A,B", help="default: all")
    check.set_defaults(page=lambda options: cost.page(_tables(options.tables)))

    check = checks.add_parser("scale", help="time and memory for many series, and for a tenth of them")
    check.add_argument("--series", type=int, default=1000)
    check.add_argument("--days", type=int, default=1000)
    check.set_defaults(page=lambda options: cost.scale_page(options.series, options.days))

    print_check(parser, arguments)


if __name__ == "__main__":
    main()
