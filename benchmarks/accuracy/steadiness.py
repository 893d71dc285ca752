"""How far `auto`'s quantiles move under another seed, and with 1% more rows. Prints Markdown."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.accuracy.updates.kept import Kept
from benchmarks.command import choose, header, print_check, row
from benchmarks.datasets import Source, Table
from benchmarks.protocol import splits
from qgp.core.data import Floats
from qgp.core.numerics.arrays import TINY

_TABLES = "bmd,concrete,saratoga,wage,deliveries,cps1988,diamonds,flights"
_TAU = [0.1, 0.5, 0.9]
_NEW_SHARE = 0.01
_ASKED_ROWS = 5000


def moved(before: Floats, after: Floats) -> float:
    """The median distance between two models' quantiles (n, k), in widths of the row's whole range."""
    width = np.ptp(before + after, axis=1, keepdims=True) / 2
    return float(np.median(np.abs(after - before) / (width + TINY)))


def moves(table: Table) -> list[float]:
    """Under another seed, after an update with the new rows, and after training on all rows afresh."""
    known, test = next(splits(table))
    rows, asked = known.x.assign(target=known.y), test.x[:_ASKED_ROWS]
    is_new = np.random.default_rng(0).random(len(rows)) < _NEW_SHARE
    first = Kept.trained(rows[~is_new], target="target")
    others = [
        Kept.trained(rows[~is_new], target="target", seed=1),
        first.updated(rows[is_new]),
        Kept.trained(rows, target="target"),
    ]
    before = first.quantiles(asked, _TAU)
    return [moved(before, other.quantiles(asked, _TAU)) for other in others]


def page(source: Source, wanted: str) -> Iterator[str]:
    yield header("Table", "Another seed", "An update", "Training afresh")
    for name in choose("--tables", wanted, source.entries):
        yield row(name, *(f"{move:.1%}" for move in moves(source.load(name))))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.steadiness", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="as for `make bench`")
    parser.add_argument("--tables", metavar="A,B", default=_TABLES)
    parser.set_defaults(page=lambda options: page(Source(options.data), options.tables))
    print_check(parser, arguments)


if __name__ == "__main__":
    main()
