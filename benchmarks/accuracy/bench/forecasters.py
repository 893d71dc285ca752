"""The peers that forecast each series from its own past. Their libraries are optional, so are imported late.

A step is a moment that some row of the table has, so closed days and nights are no steps.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.protocol import Predict, Train
from benchmarks.suites.entry import Design
from qgp.core.data import Floats

Forecaster = Callable[[pd.Series, pd.DataFrame, pd.DataFrame, int, Floats], Floats]
"""Takes a series' y, its features in the past and in the future, the season and τ. Gives quantiles.

Each has a row per step, with NaN where the series lacks one.
"""


def by_series(forecast: Forecaster, design: Design) -> Train:
    """All the work is in the prediction."""

    def series(x: pd.DataFrame) -> pd.Series:
        return x[design.group] if design.group else pd.Series(0, x.index)

    def by_moment(x: pd.DataFrame) -> pd.DataFrame:
        return x.set_index(design.time).drop(columns=design.group or [])

    def train(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
        def predict(new: pd.DataFrame) -> Floats:
            past_moments, future_moments = (pd.Index(np.unique(rows[design.time])) for rows in (x, new))
            quantiles = np.tile(np.quantile(y, tau), (len(new), 1))  # stays for a series with no past
            for name in set(series(new)) & set(series(x)):
                known, asked = (series(rows).eq(name).to_numpy() for rows in (x, new))
                past, future = by_moment(x[known]), by_moment(new[asked])
                steps = past_moments[past_moments >= past.index.min()]
                history = pd.Series(y[known], past.index).reindex(steps)
                found = forecast(
                    history, past.reindex(steps), future.reindex(future_moments), design.season or 1, tau
                )
                quantiles[asked] = found[future_moments.get_indexer(future.index)]
            return quantiles

        return predict

    return train


def auto_ets(y: pd.Series, past: pd.DataFrame, future: pd.DataFrame, season: int, tau: Floats) -> Floats:
    """Exponential smoothing, its form chosen by AICc. It takes no features, and gaps are interpolated."""
    from statsforecast.models import AutoETS

    widths = [round(200 * abs(level - 0.5)) for level in tau]
    answer = AutoETS(season).forecast(
        y.interpolate().to_numpy(), len(future), level=sorted(set(widths) - {0})
    )
    ends = [
        f"{'lo' if level < 0.5 else 'hi'}-{width}" if width else "mean"
        for level, width in zip(tau, widths, strict=True)
    ]
    return np.column_stack([answer[end] for end in ends])


def chronos(y: pd.Series, past: pd.DataFrame, future: pd.DataFrame, season: int, tau: Floats) -> Floats:
    """Amazon's pretrained Chronos-2, with the number features as covariates."""
    task: dict[str, Any] = {"target": y.to_numpy(copy=True)}
    for key, rows in {"past_covariates": past, "future_covariates": future}.items():
        task[key] = {name: rows[name].to_numpy(float, copy=True) for name in past.select_dtypes("number")}
    quantiles, _ = _pipeline().predict_quantiles([task], len(future), quantile_levels=tau.tolist())
    return np.asarray(quantiles[0][0].numpy(), float)


@cache
def _pipeline() -> Any:
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2")
