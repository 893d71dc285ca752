"""Calibration that follows the outcomes.

While a forecast is right, its outcomes' normal scores are standard normal. Trees find the kinds of row whose
scores were not, as when rain and the hour act together. Each leaf keeps a fading mean and variance of its
scores. A fading regression says how far to believe that mean, and the latest shocks. One more fading mean
sets the width of every range. The backtest's outcomes reach all three origin by origin, as real ones will.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.ensemble.levels import SCORES
from qgp.core.forecasting.backtest import Backtest
from qgp.core.learners.forest.trees import Grower, Trees
from qgp.core.numerics.arrays import are_indices, labels_of
from qgp.core.series.filters import Filters, Outlook
from qgp.core.series.seasons import waves
from qgp.core.series.timeline import Timeline
from qgp.core.series.track import SHOCK, SIZE, VALUE
from qgp.core.state import stored

_FARTHEST_SCORE = 4.0  # an outcome further out counts as this, so that a wild one moves little
_LARGEST_SQUARE = 9.0  # the same for the width; one row in 370 passes it by chance
_LEAST_TIE = 1e-4  # in score; a narrower mass is taken as its midpoint

_MOST_FEATURES = 24
_LEAST_CYCLES = 8  # of a season; with fewer, its phase would only stand for the time
_ROUNDS, _BAGS = 20, 3  # a round parts the backtest's periods in three, and grows a tree without each part
_TREE_PAIRS, _LEAF_PAIRS, _TRIED_CUTS = 2500, 10, 8
_PRIOR_ROWS, _LEAST_VARIANCE = 4.0, 0.1  # each leaf also holds so many standard normal scores
_MEMORY_SHARE = 0.35  # of the span: the life of the leaves and of the regression

_VARIANCE_TRUST = 0.5  # the power of the leaves' deviation that stretches a range; learning it gains nothing

# Of the regression's prior, around 0. Its inputs are the leaves' mean and four means of shocks.
_TRUST_PRECISION = np.array([5.0, 100, 100, 100, 100])
_LARGEST_SHOCK = 1.0  # a larger mean of shocks comes of a jump, which the filters follow by themselves

_WIDTHS = 0.6, 3.0
# The width's memory lets chance move its square by about this, and spans at least so many horizons.
_WIDTH_NOISE, _LEAST_HORIZONS = 0.11, 3.0


def scores_of(distribution: Distribution, y: Floats) -> Floats:
    """(n, 2): the mean of each y's normal score, and of its square. A tie may have any level of its mass."""
    levels = np.array([distribution.cdf(np.nextafter(y, -np.inf)), distribution.cdf(y)])
    ends = np.clip(special.ndtri(levels.clip(0, 1)), -_FARTHEST_SCORE, _FARTHEST_SCORE)
    mean, square = ends.mean(axis=0), ends.mean(axis=0) ** 2
    is_tie = ends[1] - ends[0] > _LEAST_TIE
    low, high = ends[:, is_tie]  # between which the score is a truncated normal
    mass = np.sqrt(2 * np.pi) * (special.ndtr(high) - special.ndtr(low))
    at_low, at_high = np.exp(-(low**2) / 2) / mass, np.exp(-(high**2) / 2) / mass
    mean[is_tie], square[is_tie] = at_low - at_high, 1 + low * at_low - high * at_high
    return np.column_stack([mean, square])


def moved(table: Floats, shift: Floats, stretch: Floats) -> Floats:
    """A `table` (n, `SCORES`), in which each score z gets the quantile at shift + stretch · z."""
    scores = shift[:, None] + stretch[:, None] * SCORES
    cell = SCORES[1:-1].searchsorted(scores)
    low, high = (np.take_along_axis(table, place, axis=1) for place in (cell, cell + 1))
    return np.maximum.accumulate(low + (high - low) * (scores - SCORES[cell]) / np.diff(SCORES)[cell], axis=1)


def circumstances(filters: Filters, outlook: Outlook, track: int) -> Floats:
    """What the correction sees of each row: the latest shocks, the forecast, the features and the clock."""
    panel, ahead, memory = outlook.panel, outlook.forecasts(track), outlook.memory[:, track]
    timeline, deviation = filters.terms.timeline, np.sqrt(ahead.variance)
    periods = [each for each in filters.terms.periods if each * _LEAST_CYCLES <= timeline.span]
    return np.column_stack(
        [
            ahead.steps,
            memory[:, SHOCK, :3],
            outlook.pooled[:, track, SHOCK, 1],
            memory[:, SIZE, [1, 3]],
            (memory[:, VALUE, [0, 1, 3]] - ahead.mean[:, None]) / deviation[:, None],
            ahead.mean,
            deviation,
            panel.x[:, filters.effects.features[:_MOST_FEATURES]],
            filters.delays.changes(panel.x),
            *(waves(timeline.season_clock(panel), period, 1) for period in periods),
        ]
    )


_STEPS, _SHOCKS = 0, slice(1, 5)  # places among the circumstances


class Corrected(NamedTuple):
    """Rows' `leaves` (n, trees), the regression's `inputs` (n, 5), and the `shift` and `stretch`."""

    leaves: Ints
    inputs: Floats
    shift: Floats
    stretch: Floats


@stored("forecast_correction")
@dataclass(frozen=True)
class Correction:
    """A forecast's quantile at a score z is the blend's at shift + stretch · width · z.

    horizon: the steps up to which it learns; its say fades beyond. columns: how many the trees see.
    sums: (nodes, 3), the fading count of each leaf's scores, and the sums of them and of their squares.
    products: (5, 6), the fading sums of the inputs times themselves and times the scores.
    square: the fading mean square of the corrected scores. life, width_life: in steps.
    """

    horizon: float
    trees: Trees
    columns: int
    sums: Floats
    products: Floats
    life: float
    square: float
    width_life: float

    @property
    def width(self) -> float:
        return float(np.clip(np.sqrt(self.square), *_WIDTHS))

    def of(self, x: Floats, leaves: Ints | None = None) -> Corrected:
        """Rows with these `circumstances`, by these of their `leaves` (n, k); by default, by all."""
        leaves, steps = self.trees.leaves(x) if leaves is None else leaves, np.maximum(x[:, [_STEPS]], 1)
        count, total, squares = np.moveaxis(self.sums[leaves], 2, 0)
        mean = (total / (count + _PRIOR_ROWS)).mean(axis=1)
        variance = ((squares + _PRIOR_ROWS) / (count + _PRIOR_ROWS)).mean(axis=1) - mean**2
        shocks = x[:, _SHOCKS].clip(-_LARGEST_SHOCK, _LARGEST_SHOCK) / np.sqrt(steps)
        inputs, nearness = np.c_[mean, shocks], np.minimum(self.horizon / steps[:, 0], 1)
        gram, pull = self.products[:, :-1], self.products[:, -1]
        trust = np.linalg.solve(gram + np.diag(_TRUST_PRECISION), pull)
        stretch = np.maximum(variance, _LEAST_VARIANCE) ** (_VARIANCE_TRUST * nearness / 2)
        return Corrected(leaves, inputs, nearness * (inputs * trust).sum(axis=1), stretch)

    def observe(self, rows: Corrected, scores: Floats, weight: Floats, steps: float) -> "Correction":
        """After so many `steps`, which brought `rows` with these `scores_of` their blend."""
        squares = (scores[:, 1] - 2 * rows.shift * scores[:, 0] + rows.shift**2) / rows.stretch**2
        # Where most of several rows lie far out, a level has jumped or a storm has begun. The filters and
        # the volatility answer those within steps, and the correction would remember them for weeks.
        # Lesser misses count, even in a run: errors go together, so that is how a narrow range fails.
        far = np.count_nonzero(squares > _LARGEST_SQUARE * max(self.square, 1))
        if not len(squares) or far > max(len(squares) / 2, 1):
            return self
        added = np.c_[weight, weight[:, None] * scores].repeat(self.trees.count, axis=0)
        sums = np.column_stack([np.bincount(rows.leaves.ravel(), each, len(self.sums)) for each in added.T])
        products = (rows.inputs.T * weight) @ np.c_[rows.inputs, scores[:, 0]]
        square = float(np.average(np.minimum(squares, _LARGEST_SQUARE), weights=weight))
        kept, kept_of_width = np.exp(-steps / np.array([self.life, self.width_life]))
        square += kept_of_width * (self.square - square)
        return replace(
            self, sums=kept * self.sums + sums, products=kept * self.products + products, square=square
        )

    def is_sound(self) -> bool:
        """Only outcomes would reach the lives."""
        fits_trees = self.sums.shape == (len(self.trees.left), 3) and are_indices(
            self.trees.column, self.columns
        )
        return fits_trees and self.horizon >= 1 and self.life > 0 and self.width_life > 0


def fit_correction(
    x: Floats,
    scores: Floats,
    backtest: Backtest,
    horizon: float,
    timeline: Timeline,
    rng: np.random.Generator,
) -> tuple[Correction, Floats, Floats]:
    """The correction after all the pairs, and the shift and the whole stretch that it gave each on the way.

    Only the trees that were grown without a pair's period speak of it. horizon: in steps.
    """
    near, period = backtest.is_near, backtest.period
    parts = np.array([rng.permutation(period.max() + 1) % _BAGS for _ in range(_ROUNDS)])
    kept_out = parts.T[period] + _BAGS * np.arange(_ROUNDS)
    bags: Bools = near & (rng.random((_ROUNDS * _BAGS, len(x))) * near.sum() * (1 - 1 / _BAGS) < _TREE_PAIRS)
    bags[kept_out, np.arange(len(x))[:, None]] = False
    trees = Grower(x, scores[:, 0], np.ones(x.shape[1]), _TRIED_CUTS, _LEAF_PAIRS).grow(bags, rng)

    count = len(_TRUST_PRECISION)
    sums, products = np.zeros((len(trees.left), 3)), np.zeros((count, count + 1))
    width_life = horizon * _width_life(scores[near, 1], backtest.origin[near])
    life = _MEMORY_SHARE * timeline.span / timeline.gap
    correction = Correction(horizon, trees, x.shape[1], sums, products, life, 1.0, width_life)
    leaves, inputs = trees.leaves(x), np.zeros((len(x), count))
    shift, stretch, width = np.ones((3, len(x)))
    heard = np.take_along_axis(leaves, kept_out, axis=1)
    # Each row counts once in all, however many origins forecast it.
    weight = backtest.weight / np.maximum(np.bincount(backtest.rows, near)[backtest.rows], 1)
    for arrived, steps, asked in backtest.rounds(timeline.gap):
        rows = Corrected(leaves[arrived], inputs[arrived], shift[arrived], stretch[arrived])
        correction = correction.observe(rows, scores[arrived], weight[arrived], steps)
        _, inputs[asked], shift[asked], stretch[asked] = correction.of(x[asked], heard[asked])
        width[asked] = correction.width
    return correction, shift, stretch * width


def _width_life(squares: Floats, origin: Floats) -> float:
    """In horizons. The more the origins' mean squares vary, the more of them a fading mean needs."""
    place = labels_of(origin)
    means = np.bincount(place, squares) / np.bincount(place)
    by_chance = 2 / np.bincount(place).mean()  # as independent normal scores would
    return max(max(float(means.var()), by_chance) / (2 * _WIDTH_NOISE**2), _LEAST_HORIZONS)
