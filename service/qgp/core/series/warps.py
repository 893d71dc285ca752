"""Rising maps of y, under which its parts may add up and its errors may be of one size."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qgp.core.data import Floats
from qgp.core.series.config import SeriesConfig
from qgp.core.state import stored


@stored("series_warp")
@dataclass(frozen=True)
class SeriesWarp:
    """g(y) = kind((y − centre) / scale). Past `edge`, the inverse goes on as a line and cannot explode."""

    kind: Literal["none", "root", "log", "asinh"]
    centre: float = 0.0
    scale: float = 1.0
    edge: float = 0.0

    @property
    def least(self) -> float:
        """The least y that has a value."""
        return self.centre if self.kind in ("root", "log") else -np.inf

    def forward(self, y: Floats) -> Floats:
        standard = (y - self.centre) / self.scale
        if self.kind == "none":
            return standard
        warped: Floats = {"root": np.sqrt, "log": np.log, "asinh": np.arcsinh}[self.kind](standard)
        return warped

    def inverse(self, warped: Floats) -> Floats:
        if self.kind == "none":
            standard = warped
        elif self.kind == "root":
            standard = np.maximum(warped, 0) ** 2
        elif self.kind == "log":
            standard = np.exp(np.minimum(warped, self.edge)) * (1 + np.maximum(warped - self.edge, 0))
        else:
            inside = np.clip(warped, -self.edge, self.edge)
            standard = np.sinh(inside) + np.cosh(self.edge) * (warped - inside)
        return self.centre + self.scale * standard


def choose_warps(y: Floats, config: SeriesConfig) -> list[SeriesWarp]:
    """No warp, and those that tame large values if y has any."""
    plain = SeriesWarp("none")
    if y.min() > 0:
        if y.max() < config.least_range_for_log * y.min():
            return [plain]
        between = [SeriesWarp("root")] * bool(y.max() > config.least_range_for_root * y.min())
        return [plain, *between, SeriesWarp("log", edge=float(np.log(config.most_growth * y.max())))]
    if y.min() == 0:
        return [plain, SeriesWarp("root")]
    low, centre, high = np.quantile(y, [0.1, 0.5, 0.9])
    # A normal y has 2.56 deviations between these quantiles.
    if high == low or y.std() < config.heavy_tails * (high - low) / 2.56:
        return [plain]
    scale = float(high - low) / 2
    edge = np.arcsinh(config.most_growth * np.abs(y - centre).max() / scale)
    return [plain, SeriesWarp("asinh", float(centre), scale, float(edge))]
