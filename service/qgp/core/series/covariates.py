"""What the size and shape of a forecast's error may depend on, besides the model's own deviation."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY
from qgp.core.series.config import SeriesConfig
from qgp.core.series.history import Regressors
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.posterior import Forecasts
from qgp.core.series.seasons import are_affordable, waves
from qgp.core.series.target import ScaledTarget
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored

CONSTANT, STALE = 0, 1
"""The places of the two common covariates that have an effect before any error is seen."""


@stored("series_covariates")
@dataclass(frozen=True)
class ScaleCovariates:
    """centres, deviations: (series,), of each series' recent values. farthest: the longest horizon seen.

    floor: the least value if many rows lie on it, else None.
    harmonics: how many of each period's the errors' size follows.
    limit: the most deviations that a forecast or a feature counts as.
    minor: the factor on the many covariates that seldom matter, which keeps their effects small.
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

    @classmethod
    def of(
        cls, regressors: Regressors, target: ScaledTarget, farthest: float, config: SeriesConfig
    ) -> "ScaleCovariates":
        panel, timeline, count = regressors.panel, regressors.terms.timeline, len(target.units)
        weight = np.exp((panel.time - timeline.end) / (config.memory_share * timeline.span))
        total = sum_by(panel.series, weight, count) + TINY
        centres = sum_by(panel.series, weight * target.values, count) / total
        variances = sum_by(panel.series, weight * (target.values - centres[panel.series]) ** 2, count) / total
        # Half a step keeps the deviation of a flat series above 0.
        deviations = np.hypot(np.sqrt(variances), target.units / 2)
        features = regressors.effects.features[: config.scale_features]
        floor = float(target.values.min()) if target.crowded else None
        return cls(timeline, regressors.terms.periods, features, centres, deviations, farthest, floor)

    def of_size(self, panel: Panel, moments: Forecasts) -> tuple[Floats, Floats]:
        """The columns (n, ...) that have one coefficient for all series, and those with one for each."""
        gap = self.timeline.gap
        stale = 1 - np.sqrt(moments.fresh / moments.variance)
        ahead = np.log1p(np.minimum(moments.lag, self.farthest) / gap) / np.log1p(self.farthest / gap) - 0.5
        height = (moments.mean - self.centres[panel.series]) / self.deviations[panel.series]
        height = np.clip(height, -self.limit, self.limit)
        features = np.clip(panel.x[:, self.features], -self.limit, self.limit)
        clock = self.timeline.season_clock(panel)
        seasons = [waves(clock, period, self.harmonics) for period in self.periods]

        ones = np.ones(len(panel))
        common = np.column_stack(
            [ones, stale, ahead, self.minor * np.column_stack([height, features, *seasons])]
        )
        own = np.column_stack([ones, self.minor * np.column_stack([height, *(s[:, :2] for s in seasons)])])
        return common, own

    def of_shape(self, moments: Forecasts, scale: Floats) -> Floats:
        """(n,): the distance from a crowded floor, or else how little of the error is fresh."""
        if self.floor is None:
            return np.log(moments.variance / moments.fresh)
        return (moments.mean - self.floor) / scale

    def is_sound(self) -> bool:
        return are_affordable(self.harmonics)
