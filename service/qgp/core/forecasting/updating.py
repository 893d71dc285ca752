"""Which forecaster an update serves: the last search's with the outcomes since, or a refit to all rows.

The first gives the answers of a name that was never updated. A refit differs from it mostly by chance, so it
takes over only where the outcomes show it to be better.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.fit import TAU
from qgp.core.forecasting import observing
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.forecasting.training import Backtested
from qgp.core.numerics.arrays import quantised
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.scoring.scores import pinball_loss
from qgp.core.state import stored

_CONFIDENCE = 0.99  # high, since each update looks again, and the refit was tuned on the rows that judge it
_LEAST_ORIGINS = 3  # fewer cannot show how much the gain varies
_WEIGHT_BITS = 20  # so that rescaling the weights does not change them


@stored("standing_forecaster")
@dataclass(frozen=True)
class Standing:
    """A search's forecaster, with the `levels` and a `digest` of the rows that it was fitted to."""

    forecaster: Forecaster
    levels: Ints
    digest: int

    @classmethod
    def of(cls, forecaster: Forecaster, data: Dataset) -> "Standing":
        return cls(forecaster, data.levels, _digest(data))

    def carried_on(self, data: Dataset, refit: Backtested) -> Forecaster | None:
        """After the rows since its fit. None if it cannot follow them, or if the refit is shown better."""
        is_outcome = self._are_outcomes(data)
        if is_outcome.all() or not is_outcome.any() or not self._can_follow(data, is_outcome):
            return None
        weight, time = data.weight / data.weight[~is_outcome].mean(), data.x[:, data.roles.time]
        state, gains = observing.State.of(self.forecaster), []

        def observed(rows: Bools) -> observing.State:
            return observing.observe(
                state, Dataset(data.x[rows], data.y[rows], weight[rows], data.levels, data.roles)
            )

        horizon = self.forecaster.correction.horizon * self.forecaster.gap
        for origin, pairs in refit.backtest.spaced(self.forecaster.filters.terms.timeline.end, horizon):
            state = observed(is_outcome & (time <= origin))
            is_outcome &= time > origin
            rows = refit.backtest.rows[pairs]
            rivals = state.forecaster.predict(data.x[rows]), refit.distribution.take(pairs)
            own, other = (pinball_loss(data.y[rows, None], each.quantiles(TAU), TAU) for each in rivals)
            gains.append(weight[rows] @ (own - other).mean(axis=1))
        return None if _is_shown(np.array(gains)) else observed(is_outcome).forecaster

    def _are_outcomes(self, data: Dataset) -> Bools:
        """The earlier rows of a new series are none: a refit has a history there to tune on."""
        is_known = data.roles.groups(data.x) < len(self.forecaster.filters.counts) - 1
        is_after_end = data.x[:, data.roles.time] > self.forecaster.filters.terms.timeline.end
        return self.forecaster.are_later(data.x) & (is_known | is_after_end)

    def _can_follow(self, data: Dataset, is_outcome: Bools) -> bool:
        """It cannot unlearn a row or take in a late one, and it has no effect for a feature's new level."""
        if _digest(data.take(~is_outcome)) != self.digest:
            return False
        grown = np.flatnonzero(data.levels != self.levels)
        return set(grown.tolist()) <= {data.roles.group, *data.roles.group_columns}


def _is_shown(gains: Floats) -> bool:
    """Whether their mean is above 0, by a one-sided t test."""
    if len(gains) < _LEAST_ORIGINS:
        return False
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > special.stdtrit(len(gains) - 1, _CONFIDENCE) * error)


def _digest(data: Dataset) -> int:
    """The same for the same rows in any order."""
    weight = quantised(data.weight / data.weight.mean(), _WEIGHT_BITS)
    return int(row_keys(np.c_[data.x, data.y, weight]).sum() >> np.uint64(1))
