"""One table's forecasts by `auto`, which follows the outcomes as a name does, and how they are scored."""

import time
from collections import defaultdict
from statistics import fmean, median
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.accuracy.rolling.tables import Rolling
from qgp.core.data import Floats
from qgp.models import Model, TrainOptions, prepare
from qgp.models.observing import observe
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.new_rows import read_batches
from qgp.models.updating.outcomes import Outcomes, read_outcomes
from qgp.tables import from_python

TAU = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])

Result = dict[str, Any]


def score(table: Rolling, quantiles: Floats) -> Result:
    """Of the forecast rows. A range misses if it holds too few with its ends, or too many without them."""
    y = table.frame[table.target].to_numpy(float)[table.step >= table.first]
    error = y[:, None] - np.sort(quantiles)
    held, inside = (
        np.mean((error[:, 1] >= 0) & (error[:, -2] <= 0)),
        np.mean((error[:, 1] > 0) & (error[:, -2] < 0)),
    )
    pinball = np.maximum(TAU * error, (TAU - 1) * error).mean() / y.std()
    return {
        "pinball": float(pinball),
        "coverage90": float(held),
        "miss": float(max(0.9 - held, inside - 0.9, 0)),
    }


def trained(rows: pd.DataFrame, **options: Any) -> tuple[Model, Lineage]:
    return Lineage(prepare(from_python(rows), None, TrainOptions(**options))).fitted()


def observed(model: Model, rows: pd.DataFrame) -> tuple[Model, Outcomes]:
    """The model with these outcomes, and their scores against what it answered before."""
    outcomes = read_outcomes(model, from_python(rows), None, None)
    (new,), _, _ = read_batches(model, [outcomes])
    return observe(model, new), outcomes


def run(table: Rolling, update: bool = False, sums: bool = False) -> Result:
    """update: whether to make one at each origin too. sums: whether to judge the ranges of totals."""
    start, roles = time.process_time(), {"time": table.time, "group": table.group, "horizon": table.horizon}
    model, lineage = trained(table.frame[table.step < table.first], target=table.target, **roles)
    fit_seconds, quantiles, seconds, held = (
        time.process_time() - start,
        [],
        [],
        defaultdict[str, list[bool]](list),
    )
    for rows in table.batches():
        for kind, by in _kinds_of_sum(table).items() if sums else ():
            held[kind] += _held(model, rows, table.target, by)
        start = time.process_time()
        quantiles.append(model.quantiles(from_python(rows), TAU).quantiles)
        model, outcomes = observed(model, rows)
        if update:
            model, lineage = lineage.extended([outcomes]).fitted()
        seconds.append(time.process_time() - start)
    return score(table, np.concatenate(quantiles)) | {
        "step_over_fit": median(seconds) / fit_seconds,
        "sums": {kind: (fmean(each), len(each)) for kind, each in held.items()},
    }


def _kinds_of_sum(table: Rolling) -> dict[str, list[str]]:
    """The columns that the rows of each kind's sums agree in."""
    group = table.group or []
    kinds = {"over time": group} if table.horizon > 1 else {}
    kinds |= {"across series": [table.time]} if group else {}
    return kinds | {f"by {column}": [table.time, column] for column in group if len(group) > 1}


def _held(model: Model, rows: pd.DataFrame, target: str, by: list[str]) -> list[bool]:
    key = rows.groupby(by).ngroup().to_numpy() if by else np.zeros(len(rows), int)
    totals = model.totals(from_python(rows.assign(_key=key)), [0.05, 0.95], by="_key")
    sums = np.bincount(key, rows[target])[np.array(totals.keys, int)]
    return list((totals.quantiles[:, 0] <= sums) & (sums <= totals.quantiles[:, 1]))
