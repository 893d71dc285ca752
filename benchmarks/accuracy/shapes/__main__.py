"""Checks `increasing`, `exposure` and the smoothness of centiles, on one thread. Prints Markdown."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.accuracy.shapes import exposure, order, smooth
from benchmarks.command import choose, print_check


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.shapes", description=__doc__)
    checks = parser.add_subparsers(required=True)

    check = checks.add_parser("order", help="the loss and the time beside a model with no order")
    check.add_argument("--cases", metavar="A,B", help="default: all")
    check.set_defaults(page=lambda options: order.page(choose("--cases", options.cases, order.CASES)))

    check = checks.add_parser("exposure", help="the deviance and the loss beside a GLM with an offset")
    check.add_argument("--data", type=Path, metavar="DIR", help="a folder that holds policies.csv")
    check.add_argument("--models", metavar="A,B", help="default: all")
    check.set_defaults(
        page=lambda options: exposure.page(options.data, choose("--models", options.models, exposure.MODELS))
    )

    check = checks.add_parser("smooth", help="the turns and the loss of centile curves beside an LMS fit")
    check.add_argument("--data", type=Path, metavar="DIR", help="a folder that holds bmi.csv")
    check.add_argument("--tables", metavar="A,B", help="default: all")
    check.add_argument("--models", metavar="A,B", help="default: all")
    check.set_defaults(
        page=lambda options: smooth.page(
            options.data,
            choose("--tables", options.tables, smooth.tables(options.data)),
            choose("--models", options.models, smooth.MODELS),
        )
    )

    print_check(parser, arguments)


if __name__ == "__main__":
    main()
