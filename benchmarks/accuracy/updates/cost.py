"""An update beside a fit from nothing on the same rows: once, and twenty times in a row."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.accuracy.updates.kept import Kept
from benchmarks.command import header, row
from benchmarks.datasets import Table

_TESTED = 0.2
_MOST_ROWS = 12_500
_UPDATES = 20
_TURNS = 3  # of a refit and an update, of which the quickest count: short times vary by half


def page(tables: Iterable[Table]) -> Iterator[str]:
    yield header("Table", "Rows", "Refit, s", "Update's time", "Update's loss", "Parent's loss", "Retuned")
    ratios = []
    for table in tables:
        (old, new), test, options = _parts(table, [1 / 1.1])
        parent, both = Kept.trained(old, **options), pd.concat([old, new])
        turns = [(Kept.trained(both, **options), parent.updated(new)) for _ in range(_TURNS)]
        refit, child = (min(each, key=lambda kept: kept.seconds) for each in zip(*turns, strict=True))
        loss = refit.loss(test)
        ratios.append([child.seconds / refit.seconds, child.loss(test) / loss, parent.loss(test) / loss])
        cells = [f"{refit.model.rows:,}", f"{refit.seconds:.1f}", *(f"{each:.3f}" for each in ratios[-1])]
        yield row(table.name, *cells, "yes" if child.retuned else "")
    yield row("Geometric mean", "", "", *(f"{each:.3f}" for each in gmean(ratios)), "")


def chain_page(tables: Iterable[Table]) -> Iterator[str]:
    """The rows double in twenty equal steps."""
    yield header("Table", "Rows", "Loss over a refit's", "Bytes per row, last over first", "Retunings")
    for table in tables:
        parts, test, options = _parts(table, np.linspace(0.5, 1, _UPDATES, endpoint=False))
        first = last = Kept.trained(parts[0], **options)
        retunings = 0
        for part in parts[1:]:
            last = last.updated(part)
            retunings += last.retuned
        loss = last.loss(test) / Kept.trained(pd.concat(parts), **options).loss(test)
        growth = (last.stored_bytes / last.model.rows) / (first.stored_bytes / first.model.rows)
        yield row(table.name, f"{last.model.rows:,}", f"{loss:.3f}", f"{growth:.2f}", retunings)


def _parts(table: Table, shares: Any) -> tuple[list[pd.DataFrame], pd.DataFrame, dict[str, Any]]:
    """Training rows cut at these shares, the test rows, and the options. Moments and groups stay whole."""
    design, rng = table.design, np.random.default_rng(0)
    rows = table.x.assign(target=table.y)
    if design.time:
        order = rows[design.time].rank(method="dense").to_numpy()
    elif design.group:
        codes, groups = pd.factorize(rows[design.group])
        order = rng.permutation(len(groups))[codes]
    else:
        rows = rows.sample(min(len(rows), _MOST_ROWS), random_state=0)
        order = np.arange(len(rows))
    cuts = np.quantile(order, (1 - _TESTED / (4 if design.time else 1)) * np.r_[shares, 1], method="lower")
    *parts, test = (rows[cuts.searchsorted(order) == part] for part in range(len(cuts) + 1))
    options = {"target": "target", "time": design.time, "group": design.group}
    return [part for part in parts if len(part)], test, options
