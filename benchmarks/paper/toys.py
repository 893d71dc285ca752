"""The paper's two simulations, whose true quantiles are known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.datasets import Table
from qgp.core.data import Floats

TAU = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


@dataclass(frozen=True)
class Toy:
    """y = centre(x) + scale(x) · noise, with x uniform on `span`; `noise` is a scipy distribution."""

    name: str
    rows: int
    span: tuple[float, float]
    centre: Callable[[Floats], Floats]
    scale: Callable[[Floats], Floats]
    noise: Any

    def draw(self, seed: int) -> Table:
        rng = np.random.default_rng(seed)
        x = rng.uniform(*self.span, self.rows)
        y = self.centre(x) + self.scale(x) * self.noise.rvs(self.rows, random_state=rng)
        return Table(self.name, pd.DataFrame({"x": x}), y)

    def truth(self) -> tuple[pd.DataFrame, Floats]:
        """An even grid over the span, and the true quantiles (n, k) there at `TAU`."""
        x = np.linspace(*self.span, 201)
        return pd.DataFrame({"x": x}), self.centre(x)[:, None] + np.outer(self.scale(x), self.noise.ppf(TAU))


GAUSSIAN = Toy("toy1", 100, (-1, 1), np.sinc, lambda x: 0.1 * np.exp(1 - x), stats.norm())
SKEWED = Toy(
    "toy2",
    200,
    (0, 2),
    lambda x: np.sin(2 * np.pi * x),
    lambda x: np.sqrt((2.1 - x) / 4),
    stats.chi2(1, loc=-2),
)
TOYS = {toy.name: toy for toy in (GAUSSIAN, SKEWED)}
