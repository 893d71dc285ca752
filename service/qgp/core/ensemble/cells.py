"""Calibration on a coarse grid, such as that of yes and no, a rating or a small count.

Learners see such a y spread evenly over its cells. Its density then jumps at each edge between two cells, and
smooth quantiles spill across, from the common value to the rare one. So the distribution is sharpened, and
each edge is moved until the values get the shares that they really have.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.distributions import QuantileTable
from qgp.core.ensemble.levels import LEVELS
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.numerics.arrays import effective_rows, halfway, weighted_quantiles
from qgp.core.preprocessing.target import TargetScaler

_COARSE_SHARE = 0.2  # of the rows, in the fullest cell. On a finer grid, the jumps are slight.
_PRIOR_ROWS = 50.0  # at which the measured shares count as much as the model's own
_WIDENINGS = 2 ** np.linspace(0, -1, 7) - 1  # from none to half the width
_PLACES = 48  # at which the model's shares are worked out; between them, they are interpolated
_PLACING_ROWS = 500  # over whose quantiles those places are spread
_LEAST_CHANCE = 1e-4  # so that one wild row does not choose the width


def calibrate_cells(
    table: QuantileTable, outcomes: Outcomes, scaler: TargetScaler, widenings: Floats = _WIDENINGS
) -> tuple[TargetScaler, float]:
    """The scaler with its edges moved, and the best of the `widenings` for the held-out `table` of y.

    Neither changes anything unless y has a coarse grid.
    """
    if scaler.grid is None:
        return scaler, 0.0
    y, halves = scaler.backward(outcomes.y), halfway(scaler.grid)
    cell = halves.searchsorted(y)
    share = np.bincount(cell, outcomes.weight) / outcomes.weight.sum()
    # However many cells there are, a few edges across y's range stand for the rest.
    usual = np.unique(halves.searchsorted(weighted_quantiles(y, outcomes.weight, LEVELS[::2])))
    judged = usual[usual < cell.max()]
    if share.max() < _COARSE_SHARE or not len(judged):
        return scaler, 0.0

    edges, is_below = halves[judged], cell <= judged[:, None]
    rows = effective_rows(outcomes.weight) / outcomes.design_effect(cell.astype(float))
    trust = rows / (rows + _PRIOR_ROWS)
    claimed = special.ndtr(_scores(table, edges))
    wanted = np.average(trust * is_below + (1 - trust) * claimed, axis=1, weights=outcomes.weight)

    places = np.union1d(edges, np.quantile(table.values[:_PLACING_ROWS], np.linspace(0, 1, _PLACES)))
    scores = _scores(table, places)
    room = np.gradient(scaler.grid)  # each cell's width. A larger misfit is no spill, and need not recur.

    def moved(widening: float) -> Floats:
        below = np.average(special.ndtr(scores / (1 + widening)), axis=1, weights=outcomes.weight)
        return np.asarray(
            np.clip(np.interp(wanted, below, places), edges - room[judged], edges + room[judged + 1])
        )

    def loss(widening: float) -> float:
        chance = special.ndtr(_scores(table, moved(widening)) / (1 + widening))
        of_outcome = np.maximum(np.where(is_below, chance, 1 - chance), _LEAST_CHANCE)
        return float(-np.log(of_outcome).sum(axis=0) @ outcomes.weight)

    best = float(min(widenings, key=loss))
    return replace(scaler, moves=np.array([edges, moved(best) - edges])), best


def _scores(table: QuantileTable, places: Floats) -> Floats:
    """(places, rows)."""
    return np.array([table.score(np.full(len(table), place)) for place in places])
