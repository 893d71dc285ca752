"""Calibration that follows the outcomes.

While a forecast is right, its outcomes' normal scores are standard normal. Trees find the kinds of row whose
scores were not, as when rain and the hour act together. Each leaf keeps a fading mean and variance of its
scores, which later outcomes move. One more fading mean, over all rows, sets the width of every range.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution, QuantileTable
from qgp.core.ensemble.levels import SCORES
from qgp.core.learners.forest.trees import Trees
from qgp.core.numerics.arrays import are_indices
from qgp.core.series.filters import Filters, Outlook
from qgp.core.series.seasons import waves
from qgp.core.series.track import SHOCK, SIZE, VALUE
from qgp.core.state import stored

_FARTHEST_SCORE = 4.0  # an outcome further out counts as this, so that a wild one moves little
_LARGEST_SQUARE = 9.0  # the same for the width
_JUMP_SQUARE = 6.0  # which one row in 70 passes by chance
_PRIOR_ROWS = 4.0  # each leaf also holds so many standard normal scores
_LEAST_VARIANCE = 0.1
_WIDTHS = 0.6, 3.0
_MOST_FEATURES = 24
_LEAST_CYCLES = 8  # of a season; with fewer, its phase would only stand for the time
_TAIL_POINTS = 8
_LAST_SCORE = 7.0  # beyond it, a level rounds to 1


def scores_of(distribution: Distribution, y: Floats) -> Floats:
    """(n, 2): the mean of each y's normal score, and of its square. A tie may have any level of its mass."""
    below, through = distribution.cdf(np.nextafter(y, -np.inf)), distribution.cdf(y)
    levels = below[:, None] + np.outer(through - below, (np.arange(_TAIL_POINTS) + 0.5) / _TAIL_POINTS)
    scores = np.clip(special.ndtri(levels.clip(0, 1)), -_FARTHEST_SCORE, _FARTHEST_SCORE)
    return np.column_stack([scores.mean(axis=1), (scores**2).mean(axis=1)])


def sizes_of(distribution: Distribution) -> Floats:
    """(n,), the length of each 80% range."""
    return np.asarray(np.ptp(distribution.quantiles(np.array([0.1, 0.9])), axis=1))


def at_scores(table: Floats, scores: Floats) -> Floats:
    """The quantiles that a `table` (n, `SCORES`) has at other scores (n, k)."""
    levels = special.ndtr(np.clip(scores, -_LAST_SCORE, _LAST_SCORE))
    return np.maximum.accumulate(QuantileTable(SCORES, table, np.zeros(2)).invert(levels), axis=1)


def circumstances(filters: Filters, outlook: Outlook, track: int) -> Floats:
    """What the trees see of each row: its features, its forecast, its series' last rows, and the clock."""
    panel, ahead, memory = outlook.panel, outlook.forecasts(track), outlook.memory[:, track]
    timeline, deviation = filters.terms.timeline, np.sqrt(ahead.variance)
    periods = [each for each in filters.terms.periods if each * _LEAST_CYCLES <= timeline.span]
    return np.column_stack(
        [
            panel.x[:, filters.effects.features[:_MOST_FEATURES]],
            filters.delays.changes(panel.x),
            ahead.mean,
            ahead.lag / timeline.gap,
            deviation,
            (memory[:, VALUE, [0, 1, 3]] - ahead.mean[:, None]) / deviation[:, None],
            memory[:, SHOCK, 1],
            memory[:, SIZE, [1, 3]],
            *(waves(timeline.season_clock(panel), period, 1) for period in periods),
        ]
    )


@stored("forecast_leaves")
@dataclass(frozen=True)
class Leaves:
    """sums: (nodes, 3), the fading count of each leaf's scores, and the sums of them and of their squares.

    life: in steps. inputs: how many columns the trees see.
    """

    trees: Trees
    inputs: int
    sums: Floats
    life: float

    def moments(self, leaves: Ints) -> tuple[Floats, Floats]:
        """The mean and the deviation of the scores of rows that lie in these (n, k) leaves."""
        count, total, squares = np.moveaxis(self.sums[leaves], 2, 0)
        mean = (total / (count + _PRIOR_ROWS)).mean(axis=1)
        square = ((squares + _PRIOR_ROWS) / (count + _PRIOR_ROWS)).mean(axis=1)
        return mean, np.sqrt(np.maximum(square - mean**2, _LEAST_VARIANCE))

    def observe(self, leaves: Ints, scores: Floats, weight: Floats, steps: float) -> "Leaves":
        """After so many `steps`, which brought rows with these `scores_of`."""
        added = np.c_[weight, weight[:, None] * scores].repeat(leaves.shape[1], axis=0)
        sums = [np.bincount(leaves.ravel(), column, len(self.sums)) for column in added.T]
        return replace(self, sums=self.sums * np.exp(-steps / self.life) + np.column_stack(sums))

    def is_sound(self) -> bool:
        return self.sums.shape == (len(self.trees.left), 3) and are_indices(self.trees.column, self.inputs)


@stored("forecast_width")
@dataclass(frozen=True)
class Width:
    """square: the fading mean square of the scores that the leaves have corrected. life: in steps."""

    square: float
    life: float

    @property
    def factor(self) -> float:
        return float(np.clip(np.sqrt(self.square), *_WIDTHS))

    def observe(self, squares: Floats, weight: Floats, steps: float) -> "Width":
        """Where most of several rows lie far out, a level has jumped or a storm has begun.

        The filters and the volatility answer those within steps, and the width would stay up for weeks.
        """
        far = np.count_nonzero(squares > _JUMP_SQUARE * max(self.square, 1))
        if not len(squares) or far > max(len(squares) / 2, 1):
            return self
        latest = float(np.average(np.minimum(squares, _LARGEST_SQUARE), weights=weight))
        return replace(self, square=latest + (self.square - latest) * float(np.exp(-steps / self.life)))


@stored("forecast_correction")
@dataclass(frozen=True)
class Correction:
    """A forecast's quantile at a score z is the blend's at shift + stretch · width · z.

    leaves: None where they did not help in the backtest.
    trust: (2,), how far the leaves' mean and their deviation are believed.
    bend: (2,), of the tails, as in `QuantileTable`.
    """

    leaves: Leaves | None
    trust: Floats
    width: Width
    bend: Floats

    def local(self, mean: Floats, deviation: Floats, nearness: Floats) -> tuple[Floats, Floats]:
        """The shift and the stretch, from the leaves' moments. `nearness` is 1 where they were checked."""
        return self.trust[0] * nearness * mean, deviation ** (self.trust[1] * nearness)


def corrected_squares(scores: Floats, shift: Floats, stretch: Floats) -> Floats:
    return np.asarray((scores[:, 1] - 2 * shift * scores[:, 0] + shift**2) / stretch**2)
