"""Kaplan and Meier's estimate of a survival curve, and its use on the levels that a model gives its rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.distributions import Distribution
from qgp.core.numerics.arrays import spread_evenly

_LEAST_AT_RISK = 5  # rows; once fewer are left, the curve says next to nothing
_HIGHEST_LEVEL = 1 - 2.0**-53


class Curve(NamedTuple):
    """At each of the different `values`, in order: the share `surviving` it, and the `rows` above it."""

    values: Floats
    surviving: Floats
    rows: Floats


def kaplan_meier(values: Floats, ended: Bools, weight: Floats, *, outlast_ties: bool = True) -> Curve:
    """outlast_ties: whether a row that has not `ended` counts as a survivor of its own value."""
    distinct, place, count = np.unique(values, return_inverse=True, return_counts=True)
    at_value, ending = np.bincount(place, weight), np.bincount(place, weight * ended)
    surviving = np.r_[at_value[:0:-1].cumsum()[::-1], 0] + (at_value - ending) * outlast_ties
    hazard = np.divide(ending, ending + surviving, out=np.zeros(len(distinct)), where=ending > 0)
    return Curve(distinct, np.cumprod(1 - hazard), len(values) - count.cumsum())


def levels_of(distribution: Distribution, y: Floats, seen: Bools) -> Floats:
    """Each y's level in its row's distribution. One seen on a point mass gets any of that mass's levels."""
    high, low = distribution.cdf(y), distribution.cdf(np.nextafter(y, -np.inf))
    return np.where(seen, low + spread_evenly(len(y)) * (high - low), high)


def levels_reached(distribution: Distribution, quantiles: Floats, tau: Floats) -> Floats:
    """P(Y ≤ q) at each of the quantiles (n, k). One that is never reached has its own level τ.

    So the cases that never end are spread over their levels, and a right model's coverage is τ there too.
    """
    levels = np.column_stack([distribution.cdf(each) for each in quantiles.T])
    return np.where(quantiles == np.inf, tau, levels)


@dataclass(frozen=True)
class LevelCurve:
    """How the rows' true levels are distributed, from levels of which some are censored.

    A right model's levels are uniform whatever x is, so this holds even where censoring depends on x. It
    maps the `claimed` cumulative hazard, −log(1 − level), to the one `found`. Past the last, it takes the
    model's word.
    """

    claimed: Floats
    found: Floats

    @classmethod
    def fit(cls, levels: Floats, seen: Bools, weight: Floats) -> "LevelCurve":
        curve = kaplan_meier(_hazard(levels), seen, weight)
        # Its steps and its end are kept, and joined by straight lines.
        last = max(int(np.sum(curve.rows >= _LEAST_AT_RISK)) - 1, 0)
        kept = np.diff(curve.surviving[: last + 1], prepend=1) < 0
        kept[last] = True
        kept &= curve.surviving[: last + 1] > 0
        claimed, found = curve.values[: last + 1][kept], -np.log(curve.surviving[: last + 1][kept])
        return cls(np.r_[0, claimed], np.r_[0, found])

    @property
    def highest_level(self) -> float:
        """Up to which the rows have spoken."""
        return float(-np.expm1(-self.claimed[-1]))

    def chance_between(self, passed: Floats, level: Floats) -> Floats:
        """That a true level known to be above `passed` is at most `level`."""
        low, high = (_continued(_hazard(each), self.claimed, self.found) for each in (passed, level))
        return np.asarray(-np.expm1(np.minimum(low - high, 0)))

    def level_above(self, passed: Floats, chance: Floats) -> Floats:
        """The inverse of `chance_between`."""
        found = _continued(_hazard(passed), self.claimed, self.found) + _hazard(chance)
        level = -np.expm1(-_continued(found, self.found, self.claimed))
        return np.asarray(np.minimum(np.maximum(level, np.nextafter(passed, 1)), _HIGHEST_LEVEL))


def _hazard(levels: Floats) -> Floats:
    return np.asarray(-np.log1p(-np.minimum(levels, _HIGHEST_LEVEL)))


def _continued(at: Floats, knots: Floats, values: Floats) -> Floats:
    """Straight lines between the knots, and a slope of 1 past the last."""
    return np.asarray(np.interp(at, knots, values) + np.maximum(at - knots[-1], 0))
