"""Calibration: finding the levels that the stacked quantiles really have, and continuing their tails."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.distributions import QuantileTable
from qgp.core.ensemble.levels import LEVELS, SCORES
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.numerics.arrays import effective_rows, spread_evenly, weighted_quantiles
from qgp.core.state import stored

_PRIOR_ROWS = 100.0  # at which the measured correction of the levels counts as much as none
_ROWS_BEYOND = 4  # a level, for it to be corrected
_FARTHEST_SCORE = 6  # a row further out says no more of the levels
_LEAST_LEVELS = 3
_BANDWIDTH, _BANDWIDTH_POWER = 4.0, 0.4  # the correction is smoothed over 4 / rows^0.4 in score
_LEAST_SLOPE = 0.2  # of the corrected scores in the nominal ones, which keeps them increasing
_BEND_RANGE = 0.1, 3  # a tail is never quite Gaussian, nor explosive


@stored("calibration")
@dataclass(frozen=True)
class Calibration:
    """The `scores` and `bend` that make a `QuantileTable` of the ensemble's quantiles."""

    scores: Floats
    bend: Floats

    def __call__(self, quantiles: Floats) -> QuantileTable:
        return QuantileTable(self.scores, quantiles, self.bend)

    def widened(self, share: float) -> "Calibration":
        return replace(self, scores=self.scores / (1 + share))


def calibrate(quantiles: Floats, outcomes: Outcomes) -> Calibration:
    """From the ensemble's held-out `quantiles` (m, levels).

    A mean of quantiles is wider than it need be, since its centre is better than any one candidate's.
    """
    scores = _true_scores(quantiles, outcomes)
    return Calibration(scores, _tail_bend(scores, quantiles))


def _true_scores(quantiles: Floats, outcomes: Outcomes) -> Floats:
    """The normal score that each column really has, judged by how often y is below it."""
    rows = effective_rows(outcomes.weight)
    judged = rows * np.minimum(LEVELS, 1 - LEVELS) >= _ROWS_BEYOND
    if judged.sum() < _LEAST_LEVELS:
        return np.asarray(SCORES)
    claimed = _claimed_scores(quantiles, outcomes)
    rows /= outcomes.design_effect(special.ndtr(claimed))
    found = weighted_quantiles(claimed, outcomes.weight, LEVELS[judged])
    shift = np.interp(SCORES, SCORES[judged], found - SCORES[judged])

    bandwidth = _BANDWIDTH / rows**_BANDWIDTH_POWER
    nearby = np.exp(-(((SCORES[:, None] - SCORES) / bandwidth) ** 2) / 2)
    trust = rows / (rows + _PRIOR_ROWS)
    to_ask = SCORES + trust * (nearby @ shift) / nearby.sum(axis=1)
    to_ask = np.maximum.accumulate(to_ask - _LEAST_SLOPE * SCORES) + _LEAST_SLOPE * SCORES
    return np.asarray(SCORES + np.interp(SCORES, to_ask, SCORES - to_ask))


def _claimed_scores(quantiles: Floats, outcomes: Outcomes) -> Floats:
    """Each y's normal score. A y on a limit may have any level of the mass there, so those are spread out."""
    table = QuantileTable(SCORES, quantiles, np.zeros(2))
    scores = table.score(outcomes.y)
    if outcomes.clusters is not None:
        share = spread_evenly(len(scores))
        scores = np.where(
            outcomes.y <= outcomes.limits[0], special.ndtri(share * special.ndtr(scores)), scores
        )
        above = special.ndtr(-table.score(np.nextafter(outcomes.y, -np.inf)))
        scores = np.where(outcomes.y >= outcomes.limits[1], -special.ndtri(share * above), scores)
    return np.asarray(np.clip(scores, -_FARTHEST_SCORE, _FARTHEST_SCORE))


def _tail_bend(scores: Floats, quantiles: Floats) -> Floats:
    """For each tail, how fast the typical row's slope in score grows at the last levels."""

    def slope(outer: int, inner: int) -> float:
        return float(np.median(quantiles[:, outer] - quantiles[:, inner]) / (scores[outer] - scores[inner]))

    bends = []
    for outer, middle, inner in ((0, 2, 4), (-1, -3, -5)):
        last, before = slope(outer, middle), slope(middle, inner)
        bends.append(2 * (last - before) / ((before + 1e-300) * abs(scores[outer] - scores[inner])))
    return np.asarray(np.clip(bends, *_BEND_RANGE))
