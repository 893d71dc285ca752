"""How good a fit is, judged on rows that it did not see."""

from itertools import pairwise
from typing import Any

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.distributions import Clipped, Distribution
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.numerics.arrays import effective_rows
from qgp.core.preprocessing.repeats import originals
from qgp.core.scoring.censored import Scoring
from qgp.core.scoring.kaplan_meier import levels_of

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
    With censored rows, the scores are those of `qgp.core.scoring.censored`, and say how far they reach.
    `never_ends` is the share of durations that do not end, if the model has one.
    """
    bounds = -np.inf if lower is None else lower, np.inf if upper is None else upper
    held_out, ahead = _Rows(data, fit.scored, bounds), fit.scored.ahead
    main = held_out.scores(None if ahead is None else ahead.steps <= ahead.pooled)
    summary = {"validation": fit.scored.validation, "tau": TAU.tolist(), **main.means(), **main.tails()}
    if ahead is not None:
        summary |= {"horizon": ahead.pooled, "by_horizon": _by_horizon(held_out, ahead.steps)}
        summary["origins"] = len(np.unique(ahead.origin))
        summary["series_moments"] = _series_moments(data)
        summary["naive_pinball"] = main.pinball(ahead.naive[ahead.steps <= ahead.pooled])
    if data.seen is not None:
        summary["censored"] = float(np.mean(~data.seen))
    return summary | {name: _Rows(data, each, bounds).scores().means() for name, each in fit.others.items()}


class _Rows:
    """Held-out rows, any part of which can be scored."""

    def __init__(self, data: Dataset, held_out: HeldOut, bounds: tuple[float, float]) -> None:
        self._data, self._rows = data, held_out.rows
        self._distribution = Clipped(held_out.distribution, *bounds)
        self._weight = data.weight[self._rows] * (1 if held_out.weight is None else held_out.weight)
        self._baseline = (
            _quantiles_of_the_rest(data, self._rows) if held_out.baseline is None else held_out.baseline
        )

    def scores(self, chosen: Bools | None = None) -> "_Scores":
        part = np.arange(len(self._rows)) if chosen is None else np.flatnonzero(chosen)
        own = self._distribution.take(part)
        return _Scores(self._data, self._rows[part], self._weight[part], own, self._baseline[part])


class _Scores:
    def __init__(
        self, data: Dataset, rows: Ints, weight: Floats, distribution: Distribution, baseline: Floats
    ) -> None:
        self._y, self._seen = data.y[rows], None if data.seen is None else data.seen[rows]
        self._weight, self._distribution, self._baseline = weight, distribution, baseline
        levels = None if self._seen is None else levels_of(distribution, self._y, self._seen)
        self._scoring = Scoring(self._y, weight, np.zeros(len(rows), int), self._seen, levels)
        self._count = effective_rows(np.bincount(rows, weight).astype(float))  # a row may be forecast often

    def means(self) -> dict[str, Any]:
        quantiles = self._distribution.quantiles(TAU)
        means = self._at(TAU, quantiles)
        just_below = np.where(quantiles == np.inf, np.inf, np.nextafter(quantiles, -np.inf))
        means["below"] = self._mean(self._scoring.coverage(np.s_[:], self._distribution, just_below, TAU))
        means["baseline_pinball"] = self.pinball(self._baseline)
        if (never := self._distribution.never()).any():
            means["never_ends"] = float(np.average(never, weights=self._weight))
        return means | self._scoring.reach(0)

    def pinball(self, quantiles: Floats) -> list[float]:
        return self._mean(self._scoring.pinball(np.s_[:], quantiles, TAU))

    def tails(self) -> dict[str, Any]:
        is_followed = self._scoring.reach(0).get("highest_tau", 1) >= _TAIL_TAU[-1]
        if self._count * _TAIL_TAU[0] < _TAIL_ROWS or not is_followed:
            return {}
        return {
            "tails": {
                "tau": _TAIL_TAU.tolist(),
                **self._at(_TAIL_TAU, self._distribution.quantiles(_TAIL_TAU)),
            }
        }

    def _at(self, tau: Floats, quantiles: Floats) -> dict[str, Any]:
        return {
            "pinball": self._mean(self._scoring.pinball(np.s_[:], quantiles, tau)),
            "coverage": self._mean(self._scoring.coverage(np.s_[:], self._distribution, quantiles, tau)),
        }

    def _mean(self, weighted: Floats) -> list[float]:
        return list((weighted.sum(axis=0) / self._scoring.weights[0]).tolist())


def _series_moments(data: Dataset) -> int:
    """How many moments the series of the median row has."""
    series, moment = data.roles.groups(data.x), np.unique(data.x[:, data.roles.time], return_inverse=True)[1]
    counts = np.bincount(np.unique(moment * len(series) + series) % len(series))
    return int(np.median(counts[series]))


def _by_horizon(held_out: _Rows, steps: Ints) -> list[dict[str, Any]]:
    edges = np.unique(np.r_[0, np.geomspace(1, steps.max(), _HORIZON_BANDS).round().astype(int)])
    bands = [(after, last, (steps > after) & (steps <= last)) for after, last in pairwise(edges.tolist())]
    return [
        {"first_step": after + 1, "last_step": last, "rows": int(rows.sum()), **held_out.scores(rows).means()}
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
