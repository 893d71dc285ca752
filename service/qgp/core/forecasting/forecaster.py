"""The forecaster: filters, their errors' spread, their blend, and its correction. It never changes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qgp.core.data import Dataset, Floats, Ints, Roles
from qgp.core.distributions import Distribution, QuantileTable
from qgp.core.distributions.copula import Copula
from qgp.core.ensemble.levels import SCORES
from qgp.core.forecasting.correction import (
    Correction,
    at_scores,
    circumstances,
    corrected_squares,
    scores_of,
    sizes_of,
)
from qgp.core.forecasting.volatility import volatility
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.target import TargetScaler
from qgp.core.series.fading import with_room
from qgp.core.series.filters import Filters, Outlook
from qgp.core.series.joint import ForecastErrors, SharedShocks
from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.posterior import Forecasts
from qgp.core.series.spread import Spread
from qgp.core.series.track import Track
from qgp.core.state import stored

_LEAST_ROWS = 10  # a shorter series is taken to have so many
# The shared shocks' memory. It places a sum's deviation to a tenth; a horizon's errors count as one.
_SHARED_STEPS, _SHARED_HORIZONS = 30.0, 10.0


@stored("forecast_candidate")
@dataclass(frozen=True)
class Candidate:
    """How one track's forecasts become quantiles, with the volatility's `mix`; its `weight` in the blend."""

    mix: Floats
    spread: Spread
    weight: float

    def quantiles(self, track: Track, outlook: Outlook, place: int) -> Floats:
        """(n, `SCORES`) of standardised y. The track has this `place` in the outlook."""
        ahead = scaled(self.mix, outlook, place, self.spread.covariates.timeline.gap)
        warped = track.centre + track.unit * self.spread.quantiles(outlook.panel, ahead)
        return np.maximum.accumulate(track.warp.inverse(warped), axis=1)


def scaled(mix: Floats, outlook: Outlook, track: int, gap: float) -> Forecasts:
    """A track's forecasts, with variances that follow the latest shocks."""
    ahead = outlook.forecasts(track)
    factor = volatility(mix, outlook.memory[:, track], ahead.lag / gap)
    factor[outlook.panel.series == NEW_SERIES] = 1
    return replace(ahead, variance=ahead.variance * factor, fresh=ahead.fresh * factor)


@stored("forecaster")
@dataclass(frozen=True)
class Forecaster:
    """Of rows that come after their series' last one.

    encoder: makes the features other than time and group; None if there are none.
    candidates: one for each of the filters' tracks. lead: the one that draws and the correction go by.
    horizon: in steps, up to which the correction was checked and outcomes are scored.
    doubt: the rows by which a short series' ranges are widened; see `_caution`.
    """

    roles: Roles
    encoder: OneHotEncoder | None
    scaler: TargetScaler
    filters: Filters
    candidates: tuple[Candidate, ...]
    lead: int
    correction: Correction
    shared: SharedShocks
    horizon: float
    doubt: float

    @property
    def gap(self) -> float:
        """The time that a step takes."""
        return self.filters.terms.timeline.gap

    @property
    def shared_life(self) -> float:
        """In steps, of what the errors have shown of the shared shocks."""
        return max(_SHARED_STEPS, _SHARED_HORIZONS * self.horizon)

    def predict(self, x: Floats) -> Distribution:
        outlook = self.look(x)
        shift, stretch = self._local(outlook, self._leaves(outlook))
        stretch = stretch * self._caution(outlook)
        return self.distribution(self.corrected(outlook, shift, stretch * self.correction.width.factor))

    def copula(self, x: Floats) -> Copula:
        posterior, levels = self.filters.tracks[self.lead].posterior, self.roles.group_levels(x)
        return ForecastErrors(self.filters, posterior, self.shared, self._panel(x), levels)

    def observe(self, rows: Dataset, origin: "Forecaster") -> "Forecaster":
        """After the rows of a few steps, which are in order of series and then time.

        origin: this forecaster as it was up to a horizon before. The correction learns from its errors.
        """
        outlook, y = origin.look(rows.x), rows.y
        blend = self.distribution(origin.blend(outlook))
        if rows.seen is not None:  # a censored y counts as the median of what lies above it
            above = blend.invert(np.minimum((1 + blend.cdf(y)[:, None]) / 2, 1 - 1e-9))[:, 0]
            y = np.where(rows.seen, y, np.maximum(above, y))
        panel = self._panel(rows.x)
        filters = self.filters.observe(panel, self.scaler.forward(y), rows.weight)

        known = outlook.panel.series != NEW_SERIES
        outlook, scores, weight = outlook.take(known), scores_of(blend, y)[known], rows.weight[known]
        steps = float(np.clip(np.ptp(panel.time) / self.gap + 1, 1, len(np.unique(panel.time))))
        correction, leaves = self.correction, origin._leaves(outlook)
        shift, stretch = origin._local(outlook, leaves)
        squares = corrected_squares(scores, shift, stretch)
        correction = replace(correction, width=correction.width.observe(squares, weight, steps))
        if correction.leaves:
            correction = replace(correction, leaves=correction.leaves.observe(leaves, scores, weight, steps))

        shared = self.shared
        if np.count_nonzero(filters.counts) > 1:
            errors, size = (scores[:, 0] - shift) / stretch, sizes_of(blend)[known] * stretch
            levels, kept = self.roles.group_levels(rows.x[known]), np.exp(-steps / self.shared_life)
            shared = shared.observe(errors, size, panel.time[known], panel.series[known], levels, kept)
        return replace(self, filters=filters, correction=correction, shared=shared)

    def with_room(self, series: int) -> "Forecaster":
        """For that many series. Those that are added are new until they have had a row."""
        if series < len(self.filters.counts):
            return self
        candidates = tuple(replace(each, spread=each.spread.with_room(series)) for each in self.candidates)
        shared = replace(self.shared, loadings=with_room(self.shared.loadings, series))
        return replace(self, filters=self.filters.with_room(series), candidates=candidates, shared=shared)

    def look(self, x: Floats) -> Outlook:
        return self.filters.look(self._panel(x))

    def tables(self, outlook: Outlook) -> list[Floats]:
        """Each candidate's quantiles."""
        pairs = enumerate(zip(self.candidates, self.filters.tracks, strict=True))
        return [candidate.quantiles(track, outlook, place) for place, (candidate, track) in pairs]

    def blend(self, outlook: Outlook) -> Floats:
        weights = [each.weight for each in self.candidates]
        return np.maximum.accumulate(np.einsum("c,cnl->nl", weights, self.tables(outlook)), axis=1)

    def corrected(self, outlook: Outlook, shift: Floats, stretch: Floats) -> Floats:
        """The blend's quantiles. A new series has no past, and so no errors to be corrected by."""
        scores = shift[:, None] + stretch[:, None] * SCORES
        scores[outlook.panel.series == NEW_SERIES] = SCORES
        return at_scores(self.blend(outlook), scores)

    def distribution(self, table: Floats) -> Distribution:
        return self.scaler.on_support(
            QuantileTable(SCORES, self.scaler.backward(table), self.correction.bend)
        )

    def describe(self) -> dict[str, Any]:
        """As a member of the diagnostics' `hyperparameters`."""
        return {
            "learner": "series",
            "periods": [round(period, 4) for period in self.filters.terms.periods],
            "calendar_days": len(self.filters.effects.holidays.rules),
            "warps": [track.warp.kind for track in self.filters.tracks],
            "corrected": self.correction.leaves is not None,
        }

    def is_sound(self) -> bool:
        """Only outcomes would reach these."""
        leaves, width = self.correction.leaves, self.correction.width
        return self.horizon >= 1 and width.life > 0 and (leaves is None or leaves.life > 0)

    def _caution(self, outlook: Outlook) -> Floats:
        """A short series' variances were tuned on the very turns that its backtest had to forecast.

        So it is less sure of what builds up over the steps than its errors show, and by about 1 / its rows.
        """
        ahead, rows = (
            outlook.forecasts(self.lead),
            np.maximum(self.filters.counts[outlook.panel.series], _LEAST_ROWS),
        )
        steps = np.minimum(ahead.lag / self.gap, rows)
        return np.asarray(1 + self.doubt * (1 - ahead.fresh / ahead.variance) * np.sqrt(steps) / rows)

    def _panel(self, x: Floats) -> Panel:
        return panel_of(self.roles, self.encoder, x)

    def _leaves(self, outlook: Outlook) -> Ints:
        if self.correction.leaves is None:
            return np.empty((len(outlook.panel), 0), int)
        return self.correction.leaves.trees.leaves(circumstances(self.filters, outlook, self.lead))

    def _local(self, outlook: Outlook, leaves: Ints) -> tuple[Floats, Floats]:
        if self.correction.leaves is None:
            return np.zeros(len(leaves)), np.ones(len(leaves))
        return self.correction.local(*self.correction.leaves.moments(leaves), self.nearness(outlook))

    def nearness(self, outlook: Outlook) -> Floats:
        """1 for a row within the horizon, and less beyond."""
        return np.asarray(self.horizon / np.maximum(outlook.forecasts(0).lag / self.gap, self.horizon))


def panel_of(roles: Roles, encoder: OneHotEncoder | None, x: Floats) -> Panel:
    clock = None if roles.clock is None else x[:, roles.clock]
    features = encoder(x) if encoder else np.empty((len(x), 0))
    return Panel(x[:, roles.time], clock, roles.groups(x), features)
