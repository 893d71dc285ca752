"""Draws of censored rows' true values, with as little noise as draws can have."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import ByRow, Distribution
from qgp.core.fit import HeldOut
from qgp.core.numerics.arrays import TINY, blocks, spread_along
from qgp.core.preprocessing import support
from qgp.core.scoring.kaplan_meier import LevelCurve, levels_of

_BLOCK = 4096  # rows that are predicted at once
_BALANCING_PASSES = 3  # after which hardly any draw changes sides
_LATEST_ROWS = 8  # fewer draws cannot cancel
_FORECAST_INFLUENCE = 3  # beside a coefficient's 1, since one level moves every forecast


@dataclass(frozen=True)
class Draws:
    """influence: (m, p), for the `first` rows (m,), whose draws are balanced: how each one's y moves a fit.

    time: (n,), if the rows have one.
    """

    data: Dataset
    first: Ints
    influence: Floats
    time: Floats | None
    rng: np.random.Generator

    def complete(self, scored: HeldOut, predict: Callable[[Floats], Distribution]) -> Floats:
        """y with its censored values drawn. The `scored` rows are among the `first`."""
        data, first, step = self.data, self.first, grid_step(self.data.y)
        rest = np.setdiff1d(np.arange(len(first)), scored.rows)
        held_out = ByRow([(scored.rows, scored.distribution), (rest, predict(data.x[first[rest]]))])
        assert data.seen is not None
        # On a grid, a value above y is at least a step above, and so lies past half a step before rounding.
        bound, seen = data.y + np.where(data.seen, 0, step / 2), data.seen[first]
        curve = LevelCurve.fit(levels_of(held_out, bound[first], seen), seen, data.weight[first])

        y, censored = data.y.copy(), np.flatnonzero(~data.seen)
        early, late = first[~seen], np.setdiff1d(censored, first)
        if len(early):
            own, influence = held_out.take(np.flatnonzero(~seen)), self.influence
            if self.time is not None:
                influence = np.c_[influence, _on_forecasts(self.time[first], data.weight[first])]
            y[early] = _above(
                own, bound[early], curve, _balanced(self._chances(own, early), influence[~seen])
            )
        for rows in (late[block] for block in blocks(len(late), _BLOCK)):
            predicted = predict(data.x[rows])
            y[rows] = _above(predicted, bound[rows], curve, self._chances(predicted, rows))
        if step:
            steps = np.maximum(np.rint((y - data.y)[censored] / step), 1)
            y[censored] = data.y[censored] + step * steps
        return y

    def _chances(self, distribution: Distribution, rows: Ints) -> Floats:
        """Uniform numbers, spread evenly among rows with a like time, or else with a like median."""
        along = distribution.quantiles(np.array([0.5]))[:, 0] if self.time is None else self.time[rows]
        return spread_along(along, self.rng.random())


def _on_forecasts(time: Floats, weight: Floats) -> Floats:
    """Each row's influence (m, k) on the means of the latest half of the rows, the latest quarter, and so on.

    A forecast starts from the level of the latest rows, which are the likeliest to be drawn.
    """
    shares = 0.5 ** np.arange(1, np.log2(len(time) / _LATEST_ROWS))
    windows = weight[:, None] * (time[:, None] >= np.quantile(time, 1 - shares))
    return np.asarray(_FORECAST_INFLUENCE * windows / np.linalg.norm(windows, axis=0))


def _above(distribution: Distribution, bound: Floats, curve: LevelCurve, chance: Floats) -> Floats:
    level = curve.level_above(distribution.cdf(bound), chance)
    return np.maximum(distribution.invert(level[:, None])[:, 0], bound)


def _balanced(chance: Floats, influence: Floats) -> Floats:
    """Each chance or its complement, whichever lets the draws' pulls on a fit cancel.

    The complement is as uniform. Independent draws would leave chance patterns, which a fit takes for real.
    """
    score = special.ndtri(chance.clip(TINY, 1 - TINY))
    pulls = score[:, None] * influence
    total, sizes = pulls.sum(axis=0), np.square(pulls).sum(axis=1)
    for row in np.tile(np.argsort(-sizes, kind="stable"), _BALANCING_PASSES).tolist():
        if total @ pulls[row] > sizes[row]:
            total -= 2 * pulls[row]
            pulls[row], score[row] = -pulls[row], -score[row]
    return np.asarray(special.ndtr(score))


def grid_step(y: Floats) -> float:
    """That of the even grid on which y lies, such as whole days; 0 if there is none."""
    grid = support.grid(y)
    if grid is None:
        return 0.0
    gaps = np.diff(grid)
    steps = np.rint(gaps / gaps.min())  # a grid may skip some
    return float(np.median(gaps / steps)) if np.allclose(gaps / gaps.min(), steps, rtol=1e-5, atol=0) else 0.0
