"""What the series learner's search finds. The terms follow the rows' span, so variances go by their names."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.holidays import Holidays
from qgp.core.series.tuning import Priors, Variances
from qgp.core.state import stored


@stored("series_warm_start")
@dataclass(frozen=True)
class WarmStart:
    """The `Variances` under one kind of `warp`. Only the `outliers`, by their keys, have `extra` noise."""

    warp: str
    own_names: tuple[str, ...]
    own: Floats
    shared_names: tuple[str, ...]
    shared: Floats
    outliers: Ints
    extra: Floats

    @classmethod
    def of(cls, warp: str, tuned: Variances, priors: Priors, keys: Ints) -> "WarmStart":
        marked = tuned.extra > 0
        own, shared = (priors.own.names, tuned.own), (priors.shared.names, tuned.shared)
        return cls(warp, *own, *shared, keys[marked], tuned.extra[marked])

    def variances(self, priors: Priors, series: int, keys: Ints) -> Variances:
        """A new term begins like its kind, a new series as a typical one, and a new row as no outlier."""
        of_new = np.tile(np.median(self.own, axis=0), (series, 1))
        own = priors.own.start(self.own_names, np.r_[self.own, of_new][:series])
        shared = priors.shared.start(self.shared_names, self.shared)
        extra = np.zeros(len(keys))
        _, rows, places = np.intersect1d(keys, self.outliers, return_indices=True)
        extra[rows] = self.extra[places]
        return Variances(own, shared, extra)


@stored("forecaster_plan")
@dataclass(frozen=True)
class ForecasterPlan:
    periods: tuple[float, ...]
    holidays: Holidays
    starts: tuple[WarmStart, ...]
