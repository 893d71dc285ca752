"""How models of format 2 turn a track's forecasts into quantiles. No fit makes these parts."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.posterior import Forecasts
from qgp.core.series.seasons import are_affordable, waves
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored


@stored("series_cues")
@dataclass(frozen=True)
class Cues:
    """centres, deviations: (series,), of each series' recent values. farthest: the longest time ahead seen.

    floor: the least value if many rows lie on it, else None. harmonics: of each period.
    limit: the most deviations that a forecast or a feature counts as. minor: the factor on most columns.
    """

    timeline: Timeline
    periods: tuple[float, ...]
    features: Ints
    centres: Floats
    deviations: Floats
    farthest: float
    floor: float | None
    harmonics: int = 3
    limit: float = 2.5
    minor: float = 0.4

    def of_size(self, panel: Panel, ahead: Forecasts) -> tuple[Floats, Floats]:
        """The columns (n, ...) that have one coefficient for all series, and those with one for each."""
        farthest, built_up = self.farthest / self.timeline.gap, 1 - np.sqrt(ahead.fresh / ahead.variance)
        distance = np.log1p(np.minimum(ahead.steps, farthest)) / np.log1p(farthest) - 0.5
        height = (ahead.mean - self.centres[panel.series]) / self.deviations[panel.series]
        levels = np.c_[height, panel.x[:, self.features]].clip(-self.limit, self.limit)
        seasons = [waves(self.timeline.season_clock(panel), each, self.harmonics) for each in self.periods]
        ones = np.ones(len(panel))
        common = np.c_[ones, built_up, distance, self.minor * np.hstack([levels, *seasons])]
        return common, np.c_[
            ones, self.minor * np.hstack([levels[:, :1], *(each[:, :2] for each in seasons)])
        ]

    def is_sound(self) -> bool:
        return are_affordable(self.harmonics)


@stored("series_spread")
@dataclass(frozen=True)
class EarlierSpread:
    """quantile = mean + deviation · exp(cues · coefficients) · table.

    common: the coefficients for all series. own: (series, ...), each one's besides.
    tables: (knots, scores), between which a row's is interpolated. newcomer: that of a new series.
    """

    cues: Cues
    common: Floats
    own: Floats
    knots: Floats
    tables: Floats
    newcomer: Floats

    def quantiles(self, panel: Panel, ahead: Forecasts) -> Floats:
        """(n, scores), of the track's values."""
        (common, own), is_new = self.cues.of_size(panel, ahead), panel.series == NEW_SERIES
        log_factor = (common * self.common).sum(axis=1) + (own * self.own[panel.series]).sum(axis=1)
        scale = np.sqrt(ahead.variance) * np.where(is_new, 1, np.exp(log_factor))
        floor = self.cues.floor
        shape = np.log(ahead.variance / ahead.fresh) if floor is None else (ahead.mean - floor) / scale
        hats = np.column_stack([np.interp(shape, self.knots, row) for row in np.eye(len(self.knots))])
        table = np.where(is_new[:, None], self.newcomer, hats @ self.tables)
        return np.asarray(ahead.mean[:, None] + scale[:, None] * table)
