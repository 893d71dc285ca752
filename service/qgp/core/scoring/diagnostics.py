"""How good a fit is, judged on rows that it did not see."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.distributions import Clipped
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.numerics.arrays import effective_rows, labels_of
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
    scores, ahead = partial(_Scores, data, bounds), fit.scored.ahead
    main = scores(fit.scored, None if ahead is None else ahead.steps <= ahead.pooled)
    summary = {"validation": fit.scored.validation, "tau": TAU.tolist(), **main.means(), **main.tails()}
    if ahead is not None:
        summary |= {
            "horizon": ahead.pooled,
            "by_horizon": _by_horizon(partial(scores, fit.scored), ahead.steps),
        }
        summary["origins"] = len(np.unique(ahead.origin))
        summary["series_moments"] = _series_moments(data)
        summary["naive_pinball"] = main.pinball(ahead.naive[ahead.steps <= ahead.pooled])
    if data.seen is not None:
        summary["censored"] = float(np.mean(~data.seen))
    return summary | {name: scores(each, None).means() for name, each in fit.others.items()}


class _Scores:
    """Of the `chosen` held-out rows, or of all."""

    def __init__(self, data: Dataset, bounds: tuple[float, float], held_out: HeldOut, chosen: Bools | None):
        part = np.arange(len(held_out.rows)) if chosen is None else np.flatnonzero(chosen)
        rows, baseline = held_out.rows[part], held_out.baseline
        self._distribution = Clipped(held_out.distribution.take(part), *bounds)
        self._weight = data.weight[rows] * (1 if held_out.weight is None else held_out.weight[part])
        self._baseline = _quantiles_of_the_rest(data, rows) if baseline is None else baseline[part]
        self._count = effective_rows(np.bincount(rows, self._weight).astype(float))  # a row may recur
        y, seen = data.y[rows], None if data.seen is None else data.seen[rows]
        levels = None if seen is None else levels_of(self._distribution, y, seen)
        self._scoring = Scoring(y, self._weight, np.zeros(len(rows), int), seen, levels)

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
        quantiles = self._distribution.quantiles(_TAIL_TAU)
        return {"tails": {"tau": _TAIL_TAU.tolist(), **self._at(_TAIL_TAU, quantiles)}}

    def _at(self, tau: Floats, quantiles: Floats) -> dict[str, Any]:
        return {
            "pinball": self._mean(self._scoring.pinball(np.s_[:], quantiles, tau)),
            "coverage": self._mean(self._scoring.coverage(np.s_[:], self._distribution, quantiles, tau)),
        }

    def _mean(self, weighted: Floats) -> list[float]:
        return list((weighted.sum(axis=0) / self._scoring.weights[0]).tolist())


def _series_moments(data: Dataset) -> int:
    """How many moments the series of the median row has."""
    series, moment = data.roles.groups(data.x), labels_of(data.x[:, data.roles.time])
    counts = np.bincount(np.unique(moment * len(series) + series) % len(series))
    return int(np.median(counts[series]))


def _by_horizon(scores: Callable[[Bools], _Scores], steps: Ints) -> list[dict[str, Any]]:
    edges = np.unique(np.r_[0, np.geomspace(1, steps.max(), _HORIZON_BANDS).round().astype(int)])
    bands = [(after, last, (steps > after) & (steps <= last)) for after, last in pairwise(edges.tolist())]
    return [
        {"first_step": after + 1, "last_step": last, "rows": int(rows.sum()), **scores(rows).means()}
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
