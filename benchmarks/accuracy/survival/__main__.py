"""Checks `auto` with `event`, on one thread. Prints Markdown. The peers need the extra `survival`."""

import argparse
from collections.abc import Sequence

from benchmarks.accuracy.survival import public, simulated
from benchmarks.accuracy.survival.cases import CASES
from benchmarks.accuracy.survival.models import MODELS
from benchmarks.accuracy.survival.tables import TABLES
from benchmarks.command import choose, print_check


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.survival", description=__doc__)
    checks = parser.add_subparsers(required=True)

    check = checks.add_parser("simulated", help="the error beside a fit with nothing censored")
    check.add_argument("--cases", metavar="A,B", help="default: all")
    check.add_argument("--rows", type=int, nargs="+", default=[500, 2000])
    check.add_argument("--seeds", type=int, default=3)
    check.set_defaults(
        page=lambda options: simulated.page(
            choose("--cases", options.cases, CASES), options.rows, options.seeds
        )
    )

    check = checks.add_parser("public", help="the loss beside lifelines and scikit-survival")
    check.add_argument("--tables", metavar="A,B", help="default: all")
    check.add_argument("--models", metavar="A,B", help="default: all")
    check.set_defaults(
        page=lambda options: public.page(
            choose("--tables", options.tables, TABLES), choose("--models", options.models, MODELS)
        )
    )

    print_check(parser, arguments)


if __name__ == "__main__":
    main()
