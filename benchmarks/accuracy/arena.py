"""Sets the RMSE of `auto`'s mean beside the results that TabArena publishes. Prints Markdown.

TabArena (Erickson et al., 2025) trains on two thirds of a table's rows. Our splits are of that size but
are not theirs, so a default random forest is the bridge: our RMSE over the forest's on our splits is
divided by a model's published RMSE over the forest's published one. Below 1, ours is the smaller.

DIR holds two files that say, for each table's name:
  manifest.json  its "file" and "target", the "published" RMSE of "forest" and of each model, and if need
                 be the columns to "drop" and whether to take the target's "log";
  forest.json    the forest's RMSE on our splits.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.command import choose, header, print_check, row
from benchmarks.datasets import Table
from benchmarks.protocol import ONE_FOLD_ABOVE
from qgp import QuantileGP

PEERS = {"lightgbm_tuned": "tuned LightGBM", "autogluon_4h": "AutoGluon", "tabpfn_3": "TabPFN-3"}
_THIRDS = 3


def load(folder: Path, name: str, about: dict[str, Any]) -> Table:
    x = pd.read_csv(folder / about["file"]).drop(columns=about.get("drop", []))
    y = x.pop(about["target"]).to_numpy(float)
    return Table(name, x, np.log(y) if about.get("log") else y)


def rmse(table: Table) -> float:
    """The mean over the thirds, each held out in turn. A large table has only its first."""
    rows = len(table.y)
    third = np.random.RandomState(0).permutation(rows) % _THIRDS
    errors = []
    for k in range(_THIRDS if rows <= ONE_FOLD_ABOVE else 1):
        known, test = table.take(third != k), table.take(third == k)
        mean = QuantileGP().fit(known.x, known.y).summary(test.x, 0.5).mean
        errors.append(np.sqrt(np.mean((mean - test.y) ** 2)))
    return fmean(errors)


def page(folder: Path, wanted: str | None) -> Iterator[str]:
    manifest, forest = _read(folder / "manifest.json"), _read(folder / "forest.json")
    names = choose("--tables", wanted, manifest)
    yield header("Table", "Rows", "RMSE", *(f"Over {title}" for title in PEERS.values()))
    ratios = []
    for name in names:
        table, published = load(folder, name, manifest[name]), manifest[name]["published"]
        error = rmse(table)
        on_their_split = error * published["forest"] / forest[name]
        ratios.append([on_their_split / published[peer] for peer in PEERS])
        yield row(name, f"{len(table.y):,}", f"{error:.5g}", *(f"{ratio:.3f}" for ratio in ratios[-1]))
    yield row("Geometric mean", "", "", *(f"{geometric_mean(each):.3f}" for each in np.transpose(ratios)))


def _read(path: Path) -> Any:
    if not path.is_file():
        raise SystemExit(f"{path.parent} has no {path.name}; --help says what it should hold")
    return json.loads(path.read_bytes())


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.accuracy.arena",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--tables", metavar="A,B", help="default: all")
    parser.set_defaults(page=lambda options: page(options.folder, options.tables))
    print_check(parser, arguments)


if __name__ == "__main__":
    main()
