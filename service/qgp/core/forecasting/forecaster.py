"""The forecaster: filters, their errors' spread, their blend, and its correction. It never changes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Roles
from qgp.core.distributions import Distribution, QuantileTable
from qgp.core.ensemble.levels import SCORES
from qgp.core.forecasting.correction import Correction, circumstances, moved, scores_of
from qgp.core.forecasting.joint import ForecastErrors, LastingErrors, SharedShocks
from qgp.core.forecasting.spread import Spread
from qgp.core.forecasting.zeros import with_zeros
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.target import TargetScaler
from qgp.core.series.fading import with_room
from qgp.core.series.filters import Filters, Outlook
from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.track import VALUE
from qgp.core.state import stored

_LASTING_DRAWS = 24  # of the filters' sums, whose noise is then small beside that of the one real outcome
_DOUBT = 3.0  # widens a range by up to a quarter, four steps ahead of 24 rows. Yearly series need about that.
_LEAST_ROWS = 10  # a shorter series is taken to have so many
# The least memory of how errors go together. Where few sums arrive, it is as long as that of the width.
_SHARED_STEPS, _SHARED_HORIZONS = 30.0, 10.0


@stored("forecaster")
@dataclass(frozen=True)
class Forecaster:
    """Of rows that come after their series' last one.

    encoder: makes the features other than time and group; None if there are none.
    spreads, weights: one for each of the filters' tracks. Draws and the correction go by the heaviest.
    bend: (2,), of the tails, as in `QuantileTable`.
    least_plausible: a negative outcome down to this is no typo, even if it is the first.
    near_zero: as `fit_near_zero` gives it.
    """

    roles: Roles
    encoder: OneHotEncoder | None
    scaler: TargetScaler
    filters: Filters
    spreads: tuple[Spread, ...]
    weights: Floats
    bend: Floats
    correction: Correction
    shared: SharedShocks
    lasting: LastingErrors = field(default_factory=LastingErrors)
    least_plausible: float = 0.0
    near_zero: float = 0.0

    @property
    def gap(self) -> float:
        """The time that a step takes."""
        return self.filters.terms.timeline.gap

    @property
    def lead(self) -> int:
        return int(self.weights.argmax())

    def are_later(self, x: Floats) -> Bools:
        """Whether each row comes after its series' last one. All rows of a new series do."""
        last = self.filters.last
        return np.asarray(x[:, self.roles.time] > last[self.roles.groups(x).clip(NEW_SERIES, len(last) - 1)])

    def predict(self, x: Floats) -> Distribution:
        """A new series has no past, and so no errors to be corrected by."""
        outlook = self.look(x)
        _, _, shift, stretch = self.correction.of(circumstances(self.filters, outlook, self.lead))
        stretch *= self.correction.width * self._caution(outlook)
        is_new = outlook.panel.series == NEW_SERIES
        shift[is_new], stretch[is_new] = 0, 1
        return self.distribution(moved(self.blend(outlook), shift, stretch))

    def copula(self, x: Floats) -> ForecastErrors:
        posterior, levels = self.filters.tracks[self.lead].posterior, self.roles.group_levels(x)
        return ForecastErrors(
            self.filters, posterior, self.shared, self._panel(x), levels, self.lasting.share
        )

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
        given = origin.correction.of(circumstances(self.filters, outlook, origin.lead)[known])
        scores = scores_of(blend, y)[known]
        steps = float(np.clip(np.ptp(panel.time) / self.gap + 1, 1, len(np.unique(panel.time))))
        correction = self.correction.observe(given, scores, rows.weight[known], steps)

        after = replace(self, filters=filters, correction=correction)
        after = replace(after, weights=after._usable_weights())
        if correction is self.correction:  # it passed over a jump, which says nothing of later sums either
            return after
        stretch = given.stretch * origin.correction.width
        errors, size = (scores[:, 0] - given.shift) / stretch, sizes_of(blend)[known] * stretch
        return after.with_sums(origin.copula(rows.x[known]), errors, size, steps)

    def with_sums(self, given: ForecastErrors, errors: Floats, size: Floats, steps: float) -> "Forecaster":
        """After so many `steps`, whose rows had ranges of that `size`, and these normal scores."""
        life = max(_SHARED_STEPS, _SHARED_HORIZONS * self.correction.horizon, self.correction.width_life)
        panel, shared, lasting, kept = given.panel, self.shared, self.lasting, np.exp(-steps / life)
        if len(panel) > len(np.unique(panel.time)):
            shared = shared.observe(errors, size, panel, given.levels, kept)
        if len(panel) > len(np.unique(panel.series)):
            rng = np.random.default_rng(given.filters.counts.sum())
            drawn = replace(given, lasting=0).draw(_LASTING_DRAWS, rng)
            lasting = lasting.observe(errors, size, drawn, panel.series, kept)
        return replace(self, shared=shared, lasting=lasting)

    def with_room(self, series: int) -> "Forecaster":
        """For that many series. Those that are added are new until they have had a row."""
        if series < len(self.filters.counts):
            return self
        shared = replace(self.shared, loadings=with_room(self.shared.loadings, series))
        return replace(self, filters=self.filters.with_room(series), shared=shared)

    def as_far_ahead(self, x: Floats, origin: float) -> Floats:
        """Rows that lie as far after their series' last as these do after an earlier `origin`."""
        later = x.copy()
        later[:, self.roles.time] += self.filters.last[self.roles.groups(x)] - origin
        return later

    def look(self, x: Floats) -> Outlook:
        return self.filters.look(self._panel(x))

    def blend(self, outlook: Outlook) -> Floats:
        """(n, `SCORES`), of standardised y."""
        used = np.flatnonzero(self.weights).tolist()
        tables = [self.spreads[place].quantiles(self.filters, outlook, place) for place in used]
        return with_zeros(np.einsum("c,cnl->nl", self.weights[used], tables), self.near_zero)

    def distribution(self, table: Floats) -> Distribution:
        return self.scaler.on_support(QuantileTable(SCORES, self.scaler.backward(table), self.bend))

    def describe(self) -> dict[str, Any]:
        """As a member of the diagnostics' `hyperparameters`."""
        return {
            "learner": "series",
            "periods": [round(period, 4) for period in self.filters.terms.periods],
            "calendar_days": len(self.filters.effects.holidays.rules),
            "warps": [self.filters.tracks[place].warp.kind for place in np.flatnonzero(self.weights)],
        }

    def _usable_weights(self) -> Floats:
        """A root or a log cannot follow a series that has gone below 0. The first track then answers."""
        plain, *warped = self.filters.tracks
        if self.scaler.floor >= 0 or not warped:
            return self.weights
        recent = plain.inverse(plain.memory[self.filters.counts > 0, VALUE, :1]).min()
        return np.eye(len(self.weights))[0] if recent < warped[-1].warp.least else self.weights

    def _caution(self, outlook: Outlook) -> Floats:
        """A short series' variances were tuned on the very turns that its backtest had to forecast.

        So it is less sure of what builds up over the steps than its errors show, and by about 1 / its rows.
        """
        ahead = outlook.forecasts(self.lead)
        rows = np.maximum(self.filters.counts[outlook.panel.series], _LEAST_ROWS)
        built_up = 1 - ahead.fresh / ahead.variance
        return np.asarray(1 + _DOUBT * built_up * np.sqrt(np.minimum(ahead.steps, rows)) / rows)

    def _panel(self, x: Floats) -> Panel:
        return panel_of(self.roles, self.encoder, x)


def sizes_of(distribution: Distribution) -> Floats:
    """(n,), the length of each 80% range."""
    return np.asarray(np.ptp(distribution.quantiles(np.array([0.1, 0.9])), axis=1))


def panel_of(roles: Roles, encoder: OneHotEncoder | None, x: Floats) -> Panel:
    clock = None if roles.clock is None else x[:, roles.clock]
    features = encoder(x) if encoder else np.empty((len(x), 0))
    return Panel(x[:, roles.time], clock, roles.groups(x), features)
