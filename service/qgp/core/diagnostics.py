"""How good a fit is, judged on rows that it did not see."""

from itertools import pairwise
from typing import Any

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.distributions import Clipped
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.numerics import effective_rows
from qgp.core.repeats import originals
from qgp.core.scores import pinball_loss

__all__ = ["TAU", "summarise"]

_HORIZON_BANDS = 6  # each about equally many times further ahead than the last
_TAIL_TAU = np.array([0.01, 0.99])
_TAIL_ROWS = 5  # expected beyond such a level; with fewer, its coverage says next to nothing


def summarise(
    data: Dataset, fit: Fit, lower: float | None = None, upper: float | None = None
) -> dict[str, Any]:
    """Weighted held-out scores, one per `tau`, with losses in y's units.

    `coverage` is the share of rows with y ≤ q, and `baseline_pinball` the loss with no features.
    `below` is the share with y < q, and `tails` has further levels if there are rows enough.
    """
    bounds = -np.inf if lower is None else lower, np.inf if upper is None else upper
    scores, horizons = _Scores(data, fit.scored, bounds), fit.scored.horizons
    summary: dict[str, Any] = {"validation": fit.scored.validation, "tau": TAU.tolist()}
    pooled = np.s_[:] if horizons is None else horizons.steps <= horizons.pooled
    summary |= scores.means(pooled) | scores.tails(pooled)
    if horizons is not None:
        summary |= {"horizon": horizons.pooled, "by_horizon": _by_horizon(scores, horizons.steps)}
    return summary | {name: _Scores(data, each, bounds).means() for name, each in fit.others.items()}


class _Scores:
    def __init__(self, data: Dataset, held_out: HeldOut, bounds: tuple[float, float]) -> None:
        rows, y = held_out.rows, data.y[held_out.rows, None]
        self._y, self._rows, self._distribution = y, rows, Clipped(held_out.distribution, *bounds)
        quantiles = self._distribution.quantiles(TAU)
        baseline = _quantiles_of_the_rest(data, rows) if held_out.baseline is None else held_out.baseline
        self._weight = data.weight[rows] * (1 if held_out.weight is None else held_out.weight)
        self._by_row = {
            "pinball": pinball_loss(y, quantiles, TAU),
            "coverage": (y <= quantiles).astype(float),
            "below": (y < quantiles).astype(float),
            "baseline_pinball": pinball_loss(y, baseline, TAU),
        }

    def means(self, rows: Bools | slice = np.s_[:]) -> dict[str, list[float]]:
        weight = self._weight[rows]
        return {name: np.average(each[rows], 0, weight).tolist() for name, each in self._by_row.items()}

    def tails(self, rows: Bools | slice) -> dict[str, Any]:
        weight, y = self._weight[rows], self._y[rows]
        of_each_row = np.bincount(self._rows[rows], weight).astype(float)  # a row may be forecast many times
        if effective_rows(of_each_row) * _TAIL_TAU[0] < _TAIL_ROWS:
            return {}
        quantiles = self._distribution.quantiles(_TAIL_TAU)[rows]
        pinball = np.average(pinball_loss(y, quantiles, _TAIL_TAU), 0, weight)
        coverage = np.average(y <= quantiles, 0, weight)
        return {
            "tails": {"tau": _TAIL_TAU.tolist(), "pinball": pinball.tolist(), "coverage": coverage.tolist()}
        }


def _by_horizon(scores: _Scores, steps: Ints) -> list[dict[str, Any]]:
    edges = np.unique(np.r_[0, np.geomspace(1, steps.max(), _HORIZON_BANDS).round().astype(int)])
    bands = [(after, last, (steps > after) & (steps <= last)) for after, last in pairwise(edges.tolist())]
    return [
        {"first_step": after + 1, "last_step": last, "rows": int(rows.sum()), **scores.means(rows)}
        for after, last, rows in bands
        if rows.any()
    ]


def _quantiles_of_the_rest(data: Dataset, rows: Ints) -> Floats:
    """For each of `rows`, the weighted quantiles of y without that row and its copies."""
    original = originals(data.x, data.y)
    weight = np.bincount(original, data.weight, len(original))
    order = np.argsort(data.y, kind="stable")
    mass, position = np.cumsum(weight[order]), np.argsort(order)[original[rows], None]
    own = weight[original[rows], None]
    wanted = TAU * (mass[-1] - own)
    below = np.searchsorted(mass, wanted)
    index = np.where(below < position, below, np.searchsorted(mass, wanted + own))
    return np.asarray(data.y[order[np.minimum(index, len(order) - 1)]])
