"""One table's forecasts by `auto`, which follows the outcomes as a name does, and how they are scored."""

import time
from collections import defaultdict
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.accuracy.rolling.tables import Rolling
from qgp.core.data import Floats
from qgp.models import Model, TrainOptions, prepare
from qgp.models.observing import observe
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.new_rows import read_batches
from qgp.models.updating.outcomes import Outcomes, read_outcomes
from qgp.tables import from_python

TAU = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])

_LEVELS = np.arange(1, 100) / 100  # of a total

Result = dict[str, Any]


class Coverage(NamedTuple):
    """The share of so many `sums` that was `held`, and the `margin` of its 95% interval."""

    held: float
    margin: float
    sums: int


def coverage_of(by_origin: list[Floats]) -> Coverage:
    """The sums of one origin go together, so the interval takes the origins as its independent units."""
    held, counts = (np.array([each(own) for own in by_origin]) for each in (np.sum, len))
    share = held.sum() / counts.sum()
    error = np.std(held - share * counts, ddof=1) / np.sqrt(len(counts)) / counts.mean()
    # A few origins that all held show no scatter, but are no surer than independent sums would be.
    error = max(error, np.sqrt(0.9 * 0.1 / counts.sum()))
    return Coverage(float(share), float(stats.t.ppf(0.975, len(counts) - 1) * error), int(counts.sum()))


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
        defaultdict[str, list[Floats]](list),
    )
    for rows in table.batches():
        for kind, by in _kinds_of_sum(table).items() if sums else ():
            held[kind].append(_held(model, rows, table.target, by))
        start = time.process_time()
        quantiles.append(model.quantiles(from_python(rows), TAU).quantiles)
        model, outcomes = observed(model, rows)
        if update:
            model, lineage = lineage.extended([outcomes]).fitted()
        seconds.append(time.process_time() - start)
    return score(table, np.concatenate(quantiles)) | {
        "step_over_fit": median(seconds) / fit_seconds,
        "sums": {kind: coverage_of(each) for kind, each in held.items()},
    }


def _kinds_of_sum(table: Rolling) -> dict[str, list[str]]:
    """The columns that the rows of each kind's sums agree in."""
    group = table.group or []
    kinds = {"over time": group} if table.horizon > 1 else {}
    kinds |= {"across series": [table.time]} if group else {}
    return kinds | {f"by {column}": [table.time, column] for column in group if len(group) > 1}


def _held(model: Model, rows: pd.DataFrame, target: str, by: list[str]) -> Floats:
    """Whether each sum's range held. One that ties with many levels, as 0 may, counts by the share within."""
    key = rows.groupby(by).ngroup().to_numpy() if by else np.zeros(len(rows), int)
    totals = model.totals(from_python(rows.assign(_key=key)), _LEVELS, by="_key")
    sums = np.bincount(key, rows[target])[np.array(totals.keys, int)]
    below, through = (
        (each(totals.quantiles, sums[:, None])).sum(axis=1) for each in (np.less, np.less_equal)
    )
    # The levels cut a total into hundredths, and a sum lies in those from `below` to `through`.
    within = np.minimum(through, 94) - np.maximum(below, 5) + 1
    return np.asarray(np.maximum(within, 0) / (through - below + 1))
