"""All that the rows so far say of later ones. Training, the backtest and outcomes all advance it alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import blocks
from qgp.core.series.delays import Delays
from qgp.core.series.effects import Effects
from qgp.core.series.fading import with_room
from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.posterior import Design, Forecasts
from qgp.core.series.terms import Terms
from qgp.core.series.track import Track
from qgp.core.state import stored

MOST_ROWS = 20_000
"""Of one `Design`. More would fill the memory."""


@dataclass(frozen=True)
class Outlook:
    """What was known of some rows at their origins. A forecast is a function of this alone.

    panel: with the delayed features. moments: (n, tracks, 4), the fields of `Forecasts`.
    memory, pooled: (n, tracks, 3, lives), the tracks' memory of the row's series, and its mean over all.
    """

    panel: Panel
    moments: Floats
    memory: Floats
    pooled: Floats

    @classmethod
    def joined(cls, parts: Sequence["Outlook"]) -> "Outlook":
        return cls(
            Panel.joined([each.panel for each in parts]),
            np.concatenate([each.moments for each in parts]),
            np.concatenate([each.memory for each in parts]),
            np.concatenate([each.pooled for each in parts]),
        )

    def forecasts(self, track: int) -> Forecasts:
        return Forecasts(*self.moments[:, track].T)


@stored("series_filters")
@dataclass(frozen=True)
class Filters:
    """lowest, highest: (d,), the limits within which features are held.

    counts: (series + 1,), how many rows each series has had. As in every table by series, the last row is
    that of any new series.
    """

    terms: Terms
    effects: Effects
    lowest: Floats
    highest: Floats
    delays: Delays
    counts: Ints
    tracks: tuple[Track, ...]

    @property
    def last(self) -> Floats:
        """(series + 1,), the time of each one's last row; −inf if it has had none."""
        return np.where(self.counts > 0, self.tracks[0].posterior.last, -np.inf)

    def look(self, panel: Panel) -> Outlook:
        """At rows in any order, which come after their series' last."""
        panel = self.ahead(panel).with_one_new_series()
        design = self.design(panel)
        found = [track.posterior.moments(design)[0] for track in self.tracks]
        moments = np.array([[each.mean, each.variance, each.fresh, each.steps] for each in found])
        memory = np.stack([track.memory for track in self.tracks], axis=1)
        own, pooled = memory[panel.series], memory[self.counts > 0].mean(axis=0)
        return Outlook(panel, moments.transpose(2, 0, 1), own, np.broadcast_to(pooled, own.shape))

    def ahead(self, panel: Panel) -> Panel:
        """With the features that the tracks take, and a negative code for each series that has had no row."""
        series = panel.series
        has_begun = (series >= 0) & (self.counts.take(series, mode="clip") > 0)
        series = np.where(has_begun | (series < 0), series, series.min(initial=0) - 1 - series)
        lag = panel.time - self.tracks[0].posterior.last[np.maximum(series, NEW_SERIES)]
        known = replace(self._held(panel), series=np.maximum(series, NEW_SERIES))
        return replace(self.delays.ahead(known, lag / self.terms.timeline.gap), series=series)

    def observe(self, panel: Panel, y: Floats, weight: Floats, noise: Floats | None = None) -> "Filters":
        """After rows that are in order of series and then time, and no earlier than their series' last.

        noise: (n, tracks), the rows' noise variances, if the wild ones among them are known.
        """
        after = self
        for part in blocks(len(y), MOST_ROWS):
            delays, rows = after.delays.observe(after._held(panel.take(part)), after.counts)
            design, counts = after.design(rows), after.counts
            tracks = [
                track.observe(design, y[part], weight[part], counts)
                if noise is None
                else track.take_in(design, track.values(y[part]), noise[part, place], counts)
                for place, track in enumerate(after.tracks)
            ]
            counts = counts + np.bincount(rows.series, minlength=len(counts))
            after = replace(after, delays=delays, counts=counts, tracks=tuple(tracks))
        return after

    def with_room(self, series: int) -> "Filters":
        """For that many series. Those that are added have had no row."""
        return replace(
            self,
            delays=replace(self.delays, means=with_room(self.delays.means, series)),
            counts=with_room(self.counts, series),
            tracks=tuple(track.with_room(series) for track in self.tracks),
        )

    def design(self, panel: Panel) -> Design:
        terms = self.terms
        return Design(panel, terms.basis(panel), self.effects.columns(panel), terms.rates, terms.timeline.gap)

    def _held(self, panel: Panel) -> Panel:
        return replace(panel, x=np.clip(panel.x, self.lowest, self.highest))
