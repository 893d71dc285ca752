"""The time and memory of fits with `time` and `group`."""

import time
from collections.abc import Iterable, Iterator
from statistics import geometric_mean

import pandas as pd

from benchmarks.accuracy.dependent.simulated import simulate
from benchmarks.command import header, in_fresh_process, peak_bytes, row
from benchmarks.datasets import Table
from qgp import QuantileGP
from qgp.core.data import Floats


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


def _fit_panel(series: int, days: int) -> tuple[float, int]:
    panel = simulate("local level", series, days, steps=1, seed=0)
    return _seconds(QuantileGP(time="date", group="series"), panel.x, panel.y), peak_bytes()


def scale_page(series: int, days: int) -> Iterator[str]:
    yield header("Series", "Days", "Fit, CPU s", "Times the first", "Peak, GB")
    first = None
    for count in series // 10, series:
        seconds, peak = in_fresh_process(_fit_panel, count, days)
        first = first or seconds
        yield row(f"{count:,}", f"{days:,}", f"{seconds:.1f}", f"{seconds / first:.1f}", f"{peak / 1e9:.2f}")
