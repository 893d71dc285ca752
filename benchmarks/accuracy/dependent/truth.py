"""Widths and sums on simulated series, beside the true ones."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import norm

from benchmarks.accuracy.dependent.simulated import PROCESSES, Panel, simulate
from benchmarks.command import header, row
from qgp import QuantileGP
from qgp.core.data import Floats

ENDS = [0.05, 0.95]
SUMMED_STEPS = 14
_STEPS = 28
_SHOWN_STEPS = (1, 7, 14, 28)
_DAYS = 730
_PANEL_SIZES = (1, 8)


def judge(panel: Panel) -> tuple[Floats, float]:
    """The 90% range's width over the true one at each step, and the true chance of the sums' 90% ranges."""
    series = len(panel.mean)
    x, new = (rows if series > 1 else rows[["date"]] for rows in (panel.x, panel.new))
    group = "series" if series > 1 else None
    model = QuantileGP(time="date", group=group).fit(x, panel.y)
    widths = np.diff(model.predict(new, ENDS)).reshape(series, -1).mean(axis=0)
    keys, sums = model.totals(new[new.date.rank(method="dense") <= SUMMED_STEPS], ENDS, by=group)
    true_sums = panel.mean[[int(key or 0) for key in keys], :SUMMED_STEPS].sum(axis=1, keepdims=True)
    chances = np.diff(norm.cdf(sums, true_sums, panel.sum_deviation(SUMMED_STEPS)))
    return widths / (np.diff(norm.ppf(ENDS)) * panel.deviation), float(chances.mean())


def page(seeds: int) -> Iterator[str]:
    steps = (f"Width at step {step}" for step in _SHOWN_STEPS)
    yield header("Process", "Series", *steps, "At the worst step", f"Coverage of a {SUMMED_STEPS}-step sum")
    for process in PROCESSES:
        for series in _PANEL_SIZES:
            found = [judge(simulate(process, series, _DAYS, _STEPS, seed)) for seed in range(seeds)]
            widths, coverage = (np.mean(part, axis=0) for part in zip(*found, strict=True))
            shown = *(widths[step - 1] for step in _SHOWN_STEPS), widths[np.abs(widths - 1).argmax()]
            yield row(process, series, *(f"{width:.2f}" for width in shown), f"{coverage:.1%}")
