"""The time and memory of fits with `time` and `group`."""

import time
from collections.abc import Iterable, Iterator
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.accuracy.dependent.simulated import simulate
from benchmarks.accuracy.rolling.runs import trained
from benchmarks.command import header, in_fresh_process, peak_bytes, row
from benchmarks.datasets import Table
from qgp import QuantileGP
from qgp.core.data import Floats
from qgp.models.observing import observe
from qgp.models.updating.new_rows import read_batches
from qgp.models.updating.outcomes import read_outcomes
from qgp.tables import from_python

_OBSERVED_DAYS = 8


def _seconds(model: QuantileGP, x: pd.DataFrame, y: Floats) -> float:
    start = time.process_time()
    model.fit(x, y)
    return time.process_time() - start


def page(tables: Iterable[Table]) -> Iterator[str]:
    yield header("Table", "Fit with them, CPU s", "Without", "Ratio")
    ratios = []
    for table in tables:
        told = _seconds(QuantileGP(time=table.design.time, group=table.design.group), table.x, table.y)
        plain = _seconds(QuantileGP(), table.x, table.y)
        ratios.append(told / plain)
        yield row(table.name, f"{told:.2f}", f"{plain:.2f}", f"{ratios[-1]:.2f}")
    yield row("**Geometric mean**", "", "", f"**{geometric_mean(ratios):.2f}**")


def _fit_panel(series: int, days: int) -> tuple[float, float, int]:
    """The seconds of the fit, and the median for observing one of the next days."""
    panel = simulate("local level", series, days + _OBSERVED_DAYS, steps=1, seed=0)
    rows, day = panel.x.assign(y=panel.y), panel.x.groupby("date").ngroup()
    start = time.process_time()
    model, _ = trained(rows[day < days], target="y", time="date", group="series")
    fit_seconds = time.process_time() - start
    outcomes = [
        read_outcomes(model, from_python(own), None, None) for _, own in rows[day >= days].groupby("date")
    ]
    batches, times = read_batches(model, outcomes)[0], [time.process_time()]
    for new in batches:
        model = observe(model, new)
        times.append(time.process_time())
    return fit_seconds, float(np.median(np.diff(times))), peak_bytes()


def scale_page(series: int, days: int) -> Iterator[str]:
    yield header("Series", "Days", "Fit, CPU s", "Observing a day, over the fit", "Peak, GB")
    for count in series // 10, series:
        seconds, of_day, peak = in_fresh_process(_fit_panel, count, days)
        yield row(f"{count:,}", f"{days:,}", f"{seconds:.1f}", f"{of_day / seconds:.2%}", f"{peak / 1e9:.2f}")
