"""Fitting the correction. The backtest's outcomes reach it origin by origin, as real ones will."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Floats, Ints
from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.levels import SCORES
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.ensemble.stacking import convex_weights
from qgp.core.forecasting.correction import (
    Correction,
    Leaves,
    Width,
    at_scores,
    circumstances,
    corrected_squares,
    scores_of,
)
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.forecasting.trees import grow
from qgp.core.series.backtest import Backtest
from qgp.core.series.filters import Outlook

NO_CORRECTION = Correction(None, np.zeros(2), Width(1.0, 1.0), np.ones(2))

_ROUNDS, _BAGS = 10, 3  # a round parts the backtest's periods in three, and grows a tree without each part
_TREE_PAIRS = 2500  # about so many grow each tree
_LEAF_PAIRS = 10
_LEAST_ROWS = 200  # fewer cannot show what a leaf has in common
_MOST_TRUST = 1.5  # in the leaves' mean, which their prior and the averaging of trees both shrink
_PRIOR_TRUST = np.array([2.0, 1.0, 1.0])  # in no correction, in the leaves' mean, and in their deviation too
# The width's memory lets chance move its square by about this, and spans at least so many horizons.
_WIDTH_NOISE, _LEAST_HORIZONS = 0.11, 3.0


@dataclass(frozen=True)
class Pairs:
    """The backtest's pairs, with their `y` and their rows' `weight`."""

    backtest: Backtest
    outlook: Outlook
    y: Floats
    weight: Floats
    outcomes: Outcomes

    def rounds(self, gap: float) -> Iterator[tuple[Ints, float, Ints]]:
        """For each origin, and last for the end: the near pairs whose outcomes have come since the one
        before, the steps that took, and the pairs that are forecast from it."""
        origin, time = self.backtest.origin, self.outlook.panel.time
        origins = np.r_[np.unique(origin), time.max()]
        arrival = np.where(self.backtest.is_near, origins.searchsorted(time), -1)
        for place, steps in enumerate(np.diff(origins, prepend=origins[0]) / gap):
            yield np.flatnonzero(arrival == place), steps, np.flatnonzero(origin == origins[place])


def fit_correction(
    forecaster: Forecaster, pairs: Pairs, rng: np.random.Generator, config: AutoConfig
) -> tuple[Correction, Floats]:
    """The correction after all rows, and the corrected quantiles that it gave the pairs on the way."""
    near, blend = pairs.backtest.is_near, forecaster.blend(pairs.outlook)
    scores = scores_of(forecaster.distribution(blend), pairs.y)
    correction = NO_CORRECTION
    shift: Floats = np.zeros(len(near))
    stretch: Floats = np.ones(len(near))
    if len(np.unique(pairs.backtest.rows[near])) >= _LEAST_ROWS:
        leaves, mean, deviation = _leaves(forecaster, pairs, scores, rng, config)
        moved = _MOST_TRUST * mean[near, None]
        forms = [SCORES, moved + SCORES, moved + deviation[near, None] * SCORES]
        tables = [at_scores(blend[near], np.atleast_2d(each)) for each in forms]
        _, shifted, stretched = convex_weights(tables, pairs.outcomes.take(near), _PRIOR_TRUST)
        if shifted + stretched:
            correction = replace(
                correction, leaves=leaves, trust=np.array([_MOST_TRUST * (shifted + stretched), stretched])
            )
            shift, stretch = correction.local(mean, deviation, forecaster.nearness(pairs.outlook))

    squares = corrected_squares(scores, shift, stretch)
    width = Width(1.0, _width_life(squares[near], pairs.backtest.origin[near]) * forecaster.horizon)
    for arrived, steps, asked in pairs.rounds(forecaster.gap):
        width = width.observe(squares[arrived], pairs.weight[arrived], steps)
        stretch[asked] *= width.factor

    bend = calibrate(blend[near], pairs.outcomes.take(near)).bend
    correction = replace(correction, width=width, bend=bend)
    return correction, replace(forecaster, correction=correction).corrected(pairs.outlook, shift, stretch)


def _leaves(
    forecaster: Forecaster, pairs: Pairs, scores: Floats, rng: np.random.Generator, config: AutoConfig
) -> tuple[Leaves, Floats, Floats]:
    """The leaves after all rows, and the mean and the deviation that they gave each pair at its origin.

    Only the trees that were grown without a pair's period speak of it.
    """
    x, near = circumstances(forecaster.filters, pairs.outlook, forecaster.lead), pairs.backtest.is_near
    period = pairs.outcomes.clusters
    assert period is not None
    parts = np.array([rng.permutation(period.max() + 1) % _BAGS for _ in range(_ROUNDS)])
    kept_out = parts.T[period] + _BAGS * np.arange(_ROUNDS)
    bags = near & (rng.random((_ROUNDS * _BAGS, len(x))) * near.sum() * (1 - 1 / _BAGS) < _TREE_PAIRS)
    bags[kept_out, np.arange(len(x))[:, None]] = False
    trees = grow(x, np.array([scores[:, 0], np.sqrt(scores[:, 1])]), bags, _LEAF_PAIRS, rng)

    life = config.series.memory_share * forecaster.filters.terms.timeline.span / forecaster.gap
    leaves, own = Leaves(trees, x.shape[1], np.zeros((len(trees.left), 3)), life), trees.leaves(x)
    rows = pairs.backtest.rows
    weight = pairs.weight / np.maximum(np.bincount(rows, near)[rows], 1)  # each row counts once in all
    mean, deviation = np.empty((2, len(x)))
    for arrived, steps, asked in pairs.rounds(forecaster.gap):
        leaves = leaves.observe(own[arrived], scores[arrived], weight[arrived], steps)
        mean[asked], deviation[asked] = leaves.moments(np.take_along_axis(own[asked], kept_out[asked], 1))
    return leaves, mean, deviation


def _width_life(squares: Floats, origin: Floats) -> float:
    """In horizons. The more the origins' mean squares vary, the more of them a fading mean needs."""
    place = np.unique(origin, return_inverse=True)[1]
    means = np.bincount(place, squares) / np.bincount(place)
    by_chance = 2 / np.bincount(place).mean()  # as independent normal scores would
    return max(max(float(means.var()), by_chance) / (2 * _WIDTH_NOISE**2), _LEAST_HORIZONS)
