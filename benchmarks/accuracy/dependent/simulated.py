"""Daily series whose future, given their past, is a known Gaussian.

Each is a level, a weekly cycle and a trend, plus a weighted sum of standard normal shocks. A
process is its impulse response: the weight, j days later, of one day's shock.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from qgp.core.data import Floats

PROCESSES: dict[str, Callable[[Floats], Floats]] = {
    "white noise": lambda j: np.where(j == 0, 1.0, 0.0),
    "AR(1), 0.8": lambda j: 0.8**j,
    "local level": lambda j: np.where(j == 0, 1.0, 0.3),
    "random walk": lambda j: np.ones_like(j),
}


@dataclass(frozen=True)
class Panel:
    """x, y: the past, series after series. new: the future's rows, in the same order.

    mean: (series, steps), of the future given the past. response: the impulse response over those steps.
    """

    x: pd.DataFrame
    y: Floats
    new: pd.DataFrame
    mean: Floats
    response: Floats

    @property
    def deviation(self) -> Floats:
        """Of each step ahead."""
        return np.sqrt(np.cumsum(self.response**2))

    def sum_deviation(self, steps: int) -> float:
        """Of the sum of a series' first `steps`."""
        return float(np.linalg.norm(np.cumsum(self.response[:steps])))


def simulate(process: str, series: int, days: int, steps: int, seed: int) -> Panel:
    rng, day = np.random.default_rng(seed), np.arange(days + steps, dtype=float)
    response = PROCESSES[process](day)
    shocks = rng.standard_normal((series, len(day)))
    shocks[:, days:] = 0  # so that the future's values are their means
    level, swing, slope = rng.uniform((200, 2, -0.01), (400, 6, 0.01), (series, 3)).T[:, :, None]
    values = level + swing * np.sin(2 * np.pi * day / 7) + slope * day + lfilter(response, [1], shocks)
    dates = pd.date_range("2020-01-01", periods=len(day))
    x, new = (
        pd.MultiIndex.from_product([range(series), part], names=["series", "date"]).to_frame(index=False)
        for part in (dates[:days], dates[days:])
    )
    return Panel(x, values[:, :days].ravel(), new, values[:, days:], response[:steps])
