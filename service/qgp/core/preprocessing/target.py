"""Standardising y for the learners, and the way back from their quantiles to a distribution of y."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.distributions import Clipped, Distribution, Rounded
from qgp.core.numerics.arrays import halfway, quantised
from qgp.core.preprocessing import support
from qgp.core.preprocessing.outliers import fences
from qgp.core.state import stored

_OUTLIER_SHARE = 0.001  # of y, at each end, past which a far value is moved in; small, so a heavy tail stays


@dataclass(frozen=True)
class Target:
    """Standardised y (n,), as learners take it.

    dithered: y, spread over its cell if it lies on a grid. A mean is learned from y, and the rest from this.
    limits: the least and greatest that an answer may be.
    """

    y: Floats
    dithered: Floats
    limits: Floats
    scaler: "TargetScaler"


@stored("target_scaler")
@dataclass(frozen=True)
class TargetScaler:
    """y = origin + unit · standardised y: rounded to `grid` if there is one, or within `floor` and `cap`.

    moves: (2, k), some edges between the grid's values, and how far each has moved from halfway.
    """

    origin: float
    unit: float
    floor: float = -np.inf
    cap: float = np.inf
    grid: Floats | None = None
    moves: Floats | None = None

    def forward(self, y: Floats) -> Floats:
        return quantised((y - self.origin) / self.unit)

    def backward(self, standardised: Floats) -> Floats:
        return self.origin + self.unit * standardised

    def supports(self, y: Floats) -> Bools:
        """Whether each y is one that an answer could be."""
        if self.grid is not None:
            return support.are_on_grid(self.grid, y)
        return (self.floor <= y) & (y <= self.cap)

    def after(self, y: Floats) -> "TargetScaler":
        """With a support that takes in these later values too."""
        floor, cap = support.limits_after(self.floor, self.cap, y)
        grid = None if self.grid is None else support.grid_after(self.grid, floor, cap, y)
        return replace(self, floor=floor, cap=cap, grid=grid)

    def on_support(self, distribution: Distribution) -> Distribution:
        """A continuous distribution in y's units, moved to the values that y can take."""
        if self.grid is None:
            return Clipped(distribution, self.floor, self.cap)
        if self.moves is None:
            return Rounded(distribution, self.grid)
        edges = halfway(self.grid)
        return Rounded(distribution, self.grid, edges + np.interp(edges, *self.moves))


def fit_target(y: Floats, left_out: Floats, rng: np.random.Generator) -> Target:
    """left_out: the y of the rows that are on a point mass, which only show what values y can take."""
    all_y = np.r_[y, left_out]
    floor, cap = support.limits(all_y)
    if y.min() >= 0:  # a point mass below 0 is then a code, such as −1 for unknown
        floor = max(floor, 0.0)
    grid = support.grid(all_y)
    if grid is not None:
        grid = grid[~np.isin(grid, left_out)]

    low, high = fences(y, _OUTLIER_SHARE)
    tame = np.clip(y, low, high)
    origin = 0.0 if y.min() >= 0 else float(np.median(y))
    unit = float((high - low) * ((tame - low) / (high - low)).std())  # in two steps, lest squares overflow
    scaler = TargetScaler(origin, unit, floor, cap, grid)

    standardised = scaler.forward(tame)
    if grid is None:
        return Target(standardised, standardised, scaler.forward(np.array([floor, cap])), scaler)
    dithered = scaler.forward(support.dither(tame, grid, rng))
    return Target(standardised, dithered, np.array([-np.inf, np.inf]), scaler)
