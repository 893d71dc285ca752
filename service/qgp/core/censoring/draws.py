"""Draws of censored rows' true values, with as little noise as draws can have."""

from collections.abc import Callable

import numpy as np
from scipy import special

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.numerics.arrays import TINY, blocks, spread_evenly
from qgp.core.preprocessing import support
from qgp.core.scoring.kaplan_meier import LevelCurve, levels_of

_BLOCK = 4096  # rows that are predicted at once
_BALANCING_PASSES = 3  # after which hardly any draw changes sides
_LATEST_ROWS = 8  # fewer draws cannot cancel
_FORECAST_INFLUENCE = 3  # beside a coefficient's 1, since one level moves every forecast


class Draws:
    """influence: (m, p), for the first m rows: how a change in each one's y moves a fit.

    time: (n,), if the rows have one.
    """

    def __init__(
        self,
        data: Dataset,
        influence: Floats,
        time: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        assert data.seen is not None
        if time is not None:
            influence = np.c_[influence, _on_forecasts(time[: len(influence)], data.weight[: len(influence)])]
        self._time = time
        self._data, self._seen, self._influence, self._rng = data, data.seen, influence, rng
        self._step = grid_step(data.y)

    def complete(self, held_out: Distribution, predict: Callable[[Floats], Distribution]) -> Floats:
        """y with its censored values drawn. `held_out` is of the first m rows; `predict` serves the rest."""
        data, first = self._data, slice(len(held_out))
        # On a grid, a value above y is at least a step above, and so lies past half a step before rounding.
        bound = data.y + np.where(self._seen, 0, self._step / 2)
        levels = levels_of(held_out, bound[first], self._seen[first])
        curve = LevelCurve.fit(levels, self._seen[first], data.weight[first])

        y, censored = data.y.copy(), np.flatnonzero(~self._seen)
        early, late = np.split(censored, [censored.searchsorted(len(held_out))])
        if len(early):
            own = held_out.take(early)
            y[early] = _above(
                own, bound[early], curve, _balanced(self._chances(own, early), self._influence[early])
            )
        for rows in (late[block] for block in blocks(len(late), _BLOCK)):
            own = predict(data.x[rows])
            y[rows] = _above(own, bound[rows], curve, self._chances(own, rows))
        if self._step:
            steps = np.maximum(np.rint((y - data.y)[censored] / self._step), 1)
            y[censored] = data.y[censored] + self._step * steps
        return y

    def _chances(self, distribution: Distribution, rows: Ints) -> Floats:
        """Uniform numbers, spread evenly among rows with a like time, or else with a like median."""
        along = distribution.quantiles(np.array([0.5]))[:, 0] if self._time is None else self._time[rows]
        return spread_evenly(len(rows), self._rng.random())[np.argsort(np.argsort(along, kind="stable"))]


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
    return float(np.median(gaps)) if np.allclose(gaps, gaps[0], rtol=1e-5, atol=0) else 0.0
