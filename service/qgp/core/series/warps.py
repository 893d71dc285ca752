"""Rising maps of y, under which its parts may add up and its errors may be of one size."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qgp.core.data import Floats
from qgp.core.state import stored

_LEAST_RANGE_FOR_LOG = 1.2  # if y's greatest is a smaller multiple of its least, its log is as good as a line
_LEAST_RANGE_FOR_ROOT = 10.0  # over a greater range, a root is far from both y and its log
_HEAVY_TAILS = 1.15  # a signed y is warped if its deviation is this many times what its bulk suggests
_MOST_GROWTH = 3.0  # past this multiple of the greatest y, growth is no longer taken to be exponential


@stored("series_warp")
@dataclass(frozen=True)
class SeriesWarp:
    """g(y) = kind((y − centre) / scale). Past `edge` it goes on as a line, so its inverse cannot explode."""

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
        if self.kind == "root":
            return np.sqrt(standard)
        if self.kind == "log":
            end = np.exp(self.edge)
            return np.asarray(np.log(np.minimum(standard, end)) + np.maximum(standard / end - 1, 0))
        inside = np.clip(standard, -np.sinh(self.edge), np.sinh(self.edge))
        return np.asarray(np.arcsinh(inside) + (standard - inside) / np.cosh(self.edge))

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


def choose_warps(y: Floats) -> list[SeriesWarp]:
    """No warp, and those that tame large values if y has any."""
    plain = SeriesWarp("none")
    if y.min() > 0:
        if y.max() < _LEAST_RANGE_FOR_LOG * y.min():
            return [plain]
        between = [SeriesWarp("root")] * bool(y.max() > _LEAST_RANGE_FOR_ROOT * y.min())
        return [plain, *between, SeriesWarp("log", edge=float(np.log(_MOST_GROWTH * y.max())))]
    if y.min() == 0:
        return [plain, SeriesWarp("root")]
    low, centre, high = np.quantile(y, [0.1, 0.5, 0.9])
    # A normal y has 2.56 deviations between these quantiles.
    if high == low or y.std() < _HEAVY_TAILS * (high - low) / 2.56:
        return [plain]
    scale = float(high - low) / 2
    edge = np.arcsinh(_MOST_GROWTH * np.abs(y - centre).max() / scale)
    return [plain, SeriesWarp("asinh", float(centre), scale, float(edge))]
