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
    correlation: float

    @classmethod
    def of(cls, warp: str, tuned: Variances, priors: Priors, keys: Ints) -> "WarmStart":
        marked = tuned.extra > 0
        own, shared = (priors.own.names, tuned.own), (priors.shared.names, tuned.shared)
        return cls(warp, *own, *shared, keys[marked], tuned.extra[marked], tuned.correlation)

    def variances(self, priors: Priors, series: int, keys: Ints) -> Variances:
        """A new term begins like its kind, a new series as a typical one, and a new row as no outlier."""
        of_new = np.tile(np.median(self.own, axis=0), (series, 1))
        own = _by_name(self.own_names, np.r_[self.own, of_new][:series], priors.own.names, priors.own.centre)
        shared = _by_name(self.shared_names, self.shared, priors.shared.names, priors.shared.centre)
        extra = np.zeros(len(keys))
        _, rows, places = np.intersect1d(keys, self.outliers, return_indices=True)
        extra[rows] = self.extra[places]
        return Variances(own, shared, extra, self.correlation)


@stored("forecaster_plan")
@dataclass(frozen=True)
class ForecasterPlan:
    periods: tuple[float, ...]
    holidays: Holidays
    starts: tuple[WarmStart, ...]


def _by_name(names: tuple[str, ...], values: Floats, wanted: tuple[str, ...], centre: Floats) -> Floats:
    """The log variances of the `wanted` terms. A new one lies as far from its prior's `centre` as its kind.

    At the centre it could be many times what the rows bear, and a fit takes too few steps to undo that.
    """
    places = np.array([names.index(name) if name in names else -1 for name in wanted])
    kinds, is_known = np.array([name.rpartition(" ")[0] for name in wanted]), places >= 0
    departure = (values[..., places] - centre) * is_known
    for term in np.flatnonzero(~is_known):
        if (kin := is_known & (kinds == kinds[term])).any():
            departure[..., term] = np.median(departure[..., kin], axis=-1)
    return np.asarray(centre + departure)
