"""Forecasts made step by step, beside Chronos-2, GARCH and LightGBM with lags. Prints Markdown.

A data folder may hold the peers' scores in peers.json. Those peers are then not run again.
Beside the `bench` extra, GARCH needs `arch`, and Chronos-2 needs `chronos-forecasting`, which brings PyTorch
and downloads its weights. A peer that is not installed is left out.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from math import isnan
from pathlib import Path
from statistics import fmean, geometric_mean

from benchmarks.accuracy.rolling import runs, tables
from benchmarks.accuracy.rolling.peers import PEERS
from benchmarks.command import choose, header, print_check, row

_LIBRARIES = {"lagged": "lightgbm", "garch": "arch", "chronos2": "chronos"}


def _peers(table: tables.Rolling, wanted: list[str], known: dict[str, runs.Result]) -> dict[str, runs.Result]:
    """Of those that suit the table, and are installed."""
    suited = [name for name in wanted if table.returns or name != "garch"]
    return {
        name: known.get(name) or runs.score(table, PEERS[name](table, runs.TAU)[table.step >= table.first])
        for name in suited
        if name in known or find_spec(_LIBRARIES[name])
    }


def page(options: argparse.Namespace) -> Iterator[str]:
    suite = tables.SEALED if options.sealed else tables.DEVELOPMENT
    suite = tables.in_folder(options.data) if options.data else suite
    kept = options.data and options.data / "peers.json"
    known = json.loads(kept.read_bytes()) if kept and kept.is_file() else {}
    wanted, results = choose("--peers", options.peers, PEERS), []
    yield header("Table", "auto", *wanted, "Over the best peer", "A step over the fit", "Sums held")
    for name in choose("--tables", options.tables, suite):
        table = replace(suite[name], origins=options.origins) if options.origins else suite[name]
        ours = runs.run(table, options.update, options.sums)
        peers = {} if options.origins else _peers(table, wanted, known.get(name, {}))
        loss = ours["pinball"] / min((each["pinball"] for each in peers.values()), default=float("nan"))
        results.append((loss, ours["miss"], ours["step_over_fit"]))
        shown = [
            f"{each['pinball']:.4f} ({each['coverage90']:.1%})" if each else "–"
            for each in (ours, *map(peers.get, wanted))
        ]
        sums = "; ".join(
            f"{kind} {each.held:.0%} ± {100 * each.margin:.0f} ({each.sums})"
            for kind, each in ours["sums"].items()
        )
        yield row(name, *shown, f"{loss:.3f}" if peers else "–", f"{ours['step_over_fit']:.3f}", sums or "–")
    losses, misses, steps = zip(*results, strict=True)
    if not any(map(isnan, losses)):
        yield f"\nLoss over the best peer: {geometric_mean(losses):.3f}, and {max(losses):.3f} at worst."
    yield f"\nMean miss of coverage: {fmean(misses):.3f}. A step over the fit: {geometric_mean(steps):.3f}."


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.rolling", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="a folder of CSV files and manifest.json")
    parser.add_argument("--sealed", action="store_true", help="the tables that no design was tried on")
    parser.add_argument("--tables", metavar="A,B", help="default: all")
    parser.add_argument("--peers", metavar="A,B", help="default: all that are installed")
    parser.add_argument("--update", action="store_true", help="also make an update at each origin")
    parser.add_argument("--sums", action="store_true", help="also judge the 90%% ranges of totals")
    parser.add_argument("--origins", type=int, metavar="N", help="so many, to judge totals; with no peers")
    parser.set_defaults(page=page)
    print_check(parser, arguments)


if __name__ == "__main__":
    main()
