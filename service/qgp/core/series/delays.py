"""Features that act late: their fading means become features too, as a building warms hours after the air."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY
from qgp.core.series.fading import faded, rows_before, with_latest
from qgp.core.series.panel import Panel, sum_by
from qgp.core.state import stored

_LIVES = np.array([TINY, 2.0, 12.0, 100.0])
"""In rows: a feature's last value, its two delayed forms, and its usual level."""

_LAST, _DELAYED, _USUAL = 0, slice(1, 3), 3
_DECAYS = np.exp(-1 / _LIVES)
_MOST_PERSISTENCE = 0.995  # at 1, a feature's two known ends could not be told apart


@stored("series_delays")
@dataclass(frozen=True)
class Delays:
    """columns: (k,), of x. persistence: (k,), each one's correlation with its value a step before.

    means: (series + 1, k, lives), their fading means at each series' last row.
    """

    columns: Ints
    persistence: Floats
    means: Floats

    @classmethod
    def of(cls, panel: Panel, columns: Ints, most: int) -> "Delays":
        """Before any row, for the first `most` of the `columns` that change within a series."""
        within = np.diff(panel.series) == 0
        columns = columns[np.diff(panel.x[:, columns], axis=0)[within].any(axis=0)][:most]
        counts, persistence = np.maximum(np.bincount(panel.series), 1), []
        for values in panel.x[:, columns].T:
            centred = values - (sum_by(panel.series, values, len(counts)) / counts)[panel.series]
            persistence.append((centred[1:] * centred[:-1])[within].sum() / (centred @ centred + TINY))
        means = np.zeros((len(counts) + 1, len(columns), len(_LIVES)))
        return cls(columns, np.clip(persistence, 0, _MOST_PERSISTENCE), means)

    def observe(self, panel: Panel, counts: Ints) -> tuple["Delays", Panel]:
        """After rows in order, which are also returned with their delayed features. counts: rows so far."""
        if not len(self.columns):
            return self, panel
        before = rows_before(panel.series, counts)[:, None, None]
        decay = np.minimum(_DECAYS, before / (before + 1))
        means = faded(decay, (1 - decay) * panel.x[:, self.columns, None], panel.series, self.means)
        after = replace(self, means=with_latest(self.means, panel.series, means))
        return after, _extended(panel, means[:, :, _DELAYED])

    def ahead(self, panel: Panel, steps: Floats) -> Panel:
        """Rows that lie so many `steps` after their series' last, with their expected delayed features.

        An answer must not depend on the other rows of its request. So the features in between are taken to
        be an autoregression about their usual level, from their last value to the row's own.
        """
        if not len(self.columns):
            return panel
        own, steps = panel.x[:, self.columns, None], np.maximum(steps, 1)[:, None, None]
        means = np.where(panel.series[:, None, None] < 0, own, self.means[panel.series])
        last, usual = means[:, :, [_LAST]], means[:, :, [_USUAL]]
        decay, persistence = _DECAYS[_DELAYED], self.persistence[:, None]
        kept, ends = decay**steps, persistence**steps
        # The covariances of what the steps add to a fading mean, with the two ends.
        with_own = (1 - decay) * (1 - kept * ends) / (1 - decay * persistence)
        with_last = (1 - decay) * persistence * (kept - ends) / (decay - persistence + TINY)
        added = (with_own - ends * with_last) * (own - usual) + (with_last - ends * with_own) * (last - usual)
        return _extended(panel, usual + kept * (means[:, :, _DELAYED] - usual) + added / (1 - ends**2))

    def changes(self, x: Floats) -> Floats:
        """(n, k), from x with its delayed features: how far each feature is above its slower one."""
        count = len(self.columns)
        return np.asarray(x[:, self.columns] - x[:, x.shape[1] - 2 * count + 1 :: 2][:, :count])


def _extended(panel: Panel, delayed: Floats) -> Panel:
    return replace(panel, x=np.hstack([panel.x, delayed.reshape(len(panel), -1)]))
