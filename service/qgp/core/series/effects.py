"""The regression that all series share: fixed seasons, calendar days and the other features."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series import dates
from qgp.core.series.config import SeriesConfig
from qgp.core.series.holidays import Holidays, find_holidays
from qgp.core.series.panel import Panel
from qgp.core.series.seasons import harmonics_of, waves
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored

Group = tuple[str, float, Floats]
"""Columns (n, width) whose coefficients have one variance, after their family's name and a prior factor."""


@stored("series_effects")
@dataclass(frozen=True)
class Effects:
    """features: the columns of x that get a line. curved: those that also get a bend at each of `knots`.

    crossed: how many harmonics of two seasons multiply each other, as when weekends have another daily shape.
    """

    timeline: Timeline
    periods: tuple[float, ...]
    harmonics: tuple[int, ...]
    crossed: int
    holidays: Holidays
    several: bool
    features: Ints
    curved: Ints
    knots: Floats

    def columns(self, panel: Panel) -> Floats:
        """(n, p). The first column is 1."""
        return np.hstack([columns for _, _, columns in self.groups(panel)])

    def groups(self, panel: Panel) -> Iterator[Group]:
        yield "intercept", 1.0, np.ones((len(panel), 1))
        if self.several:
            yield "line", self.timeline.span / self.timeline.gap, self.timeline.progress(panel)[:, None]
        yield from self._seasons(panel)
        if panel.clock is not None:
            yield from self._calendar(panel.clock)
        for feature in self.features:
            yield "feature", 1.0, panel.x[:, feature, None]
        for feature, knots in zip(self.curved, self.knots, strict=True):
            # Each piece between knots has its own slope, about that of the line.
            pieces = np.clip(panel.x[:, feature, None], knots[:-1], knots[1:]) - (knots[:-1] + knots[1:]) / 2
            yield "curve", 1.0, pieces

    def _seasons(self, panel: Panel) -> Iterator[Group]:
        clock = self.timeline.season_clock(panel)
        seasons = [waves(clock, *season) for season in zip(self.periods, self.harmonics, strict=True)]
        for place, season in enumerate(seasons):
            # Harmonics 1, 2, 3-4, 5-8 and so on each have a variance.
            start, stop = 0, 2
            while start < season.shape[1]:
                yield f"season {place}", (2 / stop) ** 2, season[:, start:stop]
                start, stop = stop, 2 * stop
        for short, long in combinations(range(len(seasons)), 2):
            # Only a week has sharp days; a year changes a shorter season smoothly.
            depth = self.crossed if self.periods[long] < 10 * self.periods[short] else 1
            product = seasons[short][:, : 2 * self.crossed, None] * seasons[long][:, None, : 2 * depth]
            if product.size or not len(panel):
                yield (
                    f"crossed {short} {long}",
                    1.0,
                    product.reshape(len(panel), product.shape[1] * product.shape[2]),
                )
        if panel.clock is not None and self.periods[:1] == (1.0,) and dates.WEEK in self.periods:
            weekend = dates.weekday(dates.whole_days(panel.clock)) >= dates.SATURDAY
            days = (
                seasons[0][:, : 8 * self.crossed] / np.arange(2, 2 + 8 * self.crossed)[: seasons[0].shape[1]]
            )
            yield "weekend", 10.0, weekend[:, None] * days

    def _calendar(self, clock: Floats) -> Iterator[Group]:
        for flag in self.holidays.flags(clock).T if self.holidays.rules else ():
            yield "holiday", 1.0, flag[:, None]
        if 0 < self.timeline.months < dates.MONTHS:
            yield from _month_lengths(clock, self.timeline.months)


def _month_lengths(clock: Floats, step: int) -> Iterator[Group]:
    """What differs between like months of different years: their weekdays, a leap day, and Easter."""
    months = dates.month_of(dates.whole_days(clock)) // step * step
    start, stop = dates.first_day(months), dates.first_day(months + step)
    weekdays = np.arange(dates.WEEK)
    spare = (weekdays - dates.weekday(start)[:, None]) % dates.WEEK < ((stop - start) % dates.WEEK)[:, None]
    yield "weekdays", 1.0, spare - spare.mean(axis=1, keepdims=True)
    in_1970 = months % dates.MONTHS
    leap_day = stop - start - (dates.first_day(in_1970 + step) - dates.first_day(in_1970))
    yield "leap day", 1.0, leap_day[:, None].astype(float)
    easter = dates.easter(months // dates.MONTHS)
    week_before = np.clip(np.minimum(easter + 1, stop) - np.maximum(easter - 6, start), 0, None) / dates.WEEK
    yield "easter", 1.0, week_before[:, None]


def choose_effects(
    panel: Panel, y: Floats, timeline: Timeline, periods: tuple[float, ...], config: SeriesConfig
) -> Effects:
    """The panel must be in order of series and then time."""
    features = _telling_features(panel, y)[: config.most_features]
    levels = np.linspace(0, 1, config.curve_pieces + 1)
    knots = np.quantile(panel.x[:, features], levels, axis=0).T.reshape(len(features), len(levels))
    bends = np.flatnonzero((np.diff(knots, axis=1) > 0).sum(axis=1) > 2)[: config.most_curves]
    daily = timeline.tick < 1.5 or not timeline.regular
    return Effects(
        timeline=timeline,
        periods=periods,
        harmonics=tuple(harmonics_of(period, periods, timeline, config.most_harmonics) for period in periods),
        crossed=config.crossed_harmonics,
        holidays=find_holidays(panel, y, config) if daily else Holidays(),
        several=bool(panel.series.max() > 0),
        features=features,
        curved=features[bends],
        knots=knots[bends],
    )


def _telling_features(panel: Panel, y: Floats) -> Ints:
    """The features that vary, first those whose values or changes go most with those of y."""
    within = np.diff(panel.series) == 0
    changes = np.diff(y)[within]
    centred = y - y.mean()
    strength = np.zeros(panel.x.shape[1])
    for place, column in enumerate(panel.x.T):
        if np.ptp(column) > 0:
            both = _cosine(np.diff(column)[within], changes), _cosine(column - column.mean(), centred) / 2
            strength[place] = max(*both, 1e-12)
    return np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]


def _cosine(a: Floats, b: Floats) -> float:
    return abs(float(a @ b)) / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1e-300)
