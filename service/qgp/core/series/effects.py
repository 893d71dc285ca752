"""The regression that all series share: fixed seasons, calendar days and the other features."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series import dates
from qgp.core.series.holidays import Holidays
from qgp.core.series.panel import Panel
from qgp.core.series.priors import VariancePrior, numbered
from qgp.core.series.seasons import are_affordable, harmonics_of, waves
from qgp.core.series.terms import OWN_HARMONICS
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored

_PRIORS = {
    "intercept": 1.0,  # y is centred, so this takes up only the other columns' means
    "line": 0.05,  # times the steps in the span, as for a series' own line
    "season": 0.3,  # for the first harmonic, which is often as large as a step
    "crossed": 0.002,  # seasons mostly just add up, and their products are many
    "weekend": 0.1,  # days off usually have another shape
    "holiday": 2.0,  # these days were chosen because they stand out
    "one_off": 30.0,  # and these, because they stand far out
    "weekdays": 0.003,  # one weekday more in a month moves its total by a percent or so
    "leap_day": 0.02,  # a leap day adds a few percent
    "easter": 0.02,  # Easter moves about as much trade between March and April
    "feature": 0.02,  # most features say little
    "curve": 0.01,  # a feature's bends are smaller than its line
    "interaction": 0.3,  # of all the waves of a kind together
}
"""The median variance of a coefficient, in squares of the mean size of a series' steps."""

_KIND_SPREAD, _EFFECT_SPREAD = 2.5, 1.5  # deviations of the log variance: of a kind, and of one from its kind
_CROSSED_HARMONICS = 3  # of two seasons, these multiply each other. Three tell all days of a week apart.
_MOST_FEATURES = 60  # the filter's cost grows with the shared columns
_MOST_CURVES, _CURVE_PIECES = 8, 5  # enough pieces for a U, such as demand for power against temperature
_INTERACTION_WAVES = 48  # enough for a smooth function of a few features
_MATERN_FREEDOM = 5  # of the Student t that is the spectrum of a Matérn 5/2 kernel


@dataclass(frozen=True)
class Group:
    """Columns (n, width) whose coefficients have one variance.

    kind: a key of `_PRIORS`, whose value times `factor` is the variance expected.
    which: groups of one kind and `which` are expected to be alike, as the harmonics of one season are.
    feature: the column of x that it belongs to, by which a plan knows it however the features are ranked.
    """

    kind: str
    columns: Floats
    factor: float = 1.0
    which: tuple[int, ...] = ()
    feature: int | None = None


@dataclass(frozen=True)
class SharedPrior(VariancePrior):
    """Of the groups' variances. group: (p,), that of each column."""

    group: Ints


@stored("series_effects")
@dataclass(frozen=True)
class Effects:
    """harmonics: how many each period has. several: whether there is more than one series.

    crossed: (pairs, 4), two seasons and how many harmonics of each multiply each other.
    weekend: how many harmonics of the day, which is the first period, differ at weekends.
    features: the columns of x that get a line. curved: those that also bend at each of their `knots`.
    frequencies: (columns + 2, waves), of random waves in the first columns of x and in the shortest season.
    """

    timeline: Timeline
    periods: tuple[float, ...]
    harmonics: tuple[int, ...]
    crossed: Ints
    weekend: int
    holidays: Holidays
    several: bool
    features: Ints
    curved: Ints
    knots: Floats
    frequencies: Floats = field(default_factory=lambda: np.empty((2, 0)))

    def columns(self, panel: Panel) -> Floats:
        """(n, p). The first column is 1."""
        return np.hstack([group.columns for group in self.groups(panel)])

    def prior(self, panel: Panel) -> SharedPrior:
        groups = list(self.groups(panel.take(slice(1))))
        families = [f"{group.kind} {group.which}" for group in groups]
        names = tuple(
            name if group.feature is None else f"{group.kind} {group.feature}"
            for group, name in zip(groups, numbered(families), strict=True)
        )
        centre = np.log([_PRIORS[group.kind] * group.factor for group in groups])
        covariance = _KIND_SPREAD**2 * np.equal.outer(families, families) + _EFFECT_SPREAD**2 * np.eye(
            len(groups)
        )
        group = np.repeat(np.arange(len(groups)), [group.columns.shape[1] for group in groups])
        return SharedPrior(names, centre, covariance, 0 * covariance, group)

    def groups(self, panel: Panel) -> Iterator[Group]:
        yield Group("intercept", np.ones((len(panel), 1)))
        if self.several:
            yield Group(
                "line", self.timeline.progress(panel)[:, None], self.timeline.span / self.timeline.gap
            )
        yield from self._seasons(panel)
        if panel.clock is not None and self.holidays.rules:
            yield from (Group("holiday", flag[:, None]) for flag in self.holidays.flags(panel.clock).T)
        if panel.clock is not None and self.holidays.once:
            yield Group("one_off", 1.0 * (dates.whole_days(panel.clock)[:, None] == self.holidays.once))
        if panel.clock is not None and 0 < self.timeline.months < dates.MONTHS:
            yield from _month_lengths(panel.clock, self.timeline.months)
        for feature in self.features:
            yield Group("feature", panel.x[:, feature, None], feature=feature)
        for feature, knots in zip(self.curved, self.knots, strict=True):
            # Each piece between knots has its own slope, about that of the line.
            pieces = np.clip(panel.x[:, feature, None], knots[:-1], knots[1:])
            yield Group("curve", pieces - (knots[:-1] + knots[1:]) / 2, feature=feature)
        if self.frequencies.size:
            yield from self._interactions(panel)

    def _interactions(self, panel: Panel) -> Iterator[Group]:
        """Random Fourier features (Rahimi and Recht, 2007) of a Matérn kernel, so features act together.

        Unlike inducing points, they can also learn of values that training did not reach.
        """
        angles = panel.x[:, : len(self.frequencies) - 2] @ self.frequencies[:-2]
        if self.periods:
            angles += waves(self.timeline.season_clock(panel), self.periods[0], 1) @ self.frequencies[-2:]
        for kind, own in enumerate(np.split(angles, 2, axis=1)):
            yield Group("interaction", np.c_[np.cos(own), np.sin(own)] / np.sqrt(own.shape[1]), which=(kind,))

    def _seasons(self, panel: Panel) -> Iterator[Group]:
        clock = self.timeline.season_clock(panel)
        seasons = [waves(clock, *season) for season in zip(self.periods, self.harmonics, strict=True)]
        for place, season in enumerate(seasons):
            # Harmonics 1, 2, 3-4, 5-8 and so on each have a variance.
            start, stop = 0, 2
            while start < season.shape[1]:
                yield Group("season", season[:, start:stop], (2 / stop) ** 2, (place,))
                start, stop = stop, 2 * stop
        for short, long, of_short, of_long in self.crossed.tolist():
            product = seasons[short][:, : 2 * of_short, None] * seasons[long][:, None, : 2 * of_long]
            yield Group("crossed", product.reshape(len(panel), -1), which=(short, long))
        if panel.clock is not None and self.weekend:
            at_weekend = dates.weekday(dates.whole_days(panel.clock)) >= dates.SATURDAY
            harmonic = np.repeat(np.arange(1, self.weekend + 1), 2)
            yield Group("weekend", at_weekend[:, None] * seasons[0][:, : len(harmonic)] / harmonic)

    def is_sound(self) -> bool:
        return are_affordable(*self.harmonics, self.weekend, *self.crossed.ravel())


def _month_lengths(clock: Floats, step: int) -> Iterator[Group]:
    """What differs between like months of different years: their weekdays, a leap day, and Easter."""
    months = dates.month_of(dates.whole_days(clock)) // step * step
    start, stop = dates.first_day(months), dates.first_day(months + step)
    days_in = (np.arange(dates.WEEK) - dates.weekday(start)[:, None]) % dates.WEEK
    once_more = days_in < ((stop - start) % dates.WEEK)[:, None]
    yield Group("weekdays", once_more - once_more.mean(axis=1, keepdims=True))

    in_1970 = months % dates.MONTHS
    usual_length = dates.first_day(in_1970 + step) - dates.first_day(in_1970)
    yield Group("leap_day", (stop - start - usual_length)[:, None].astype(float))

    after_easter = dates.easter(months // dates.MONTHS) + 1
    holy_week = np.minimum(after_easter, stop) - np.maximum(after_easter - dates.WEEK, start)
    yield Group("easter", np.maximum(holy_week, 0)[:, None] / dates.WEEK)


def choose_effects(
    panel: Panel,
    y: Floats,
    timeline: Timeline,
    periods: tuple[float, ...],
    holidays: Holidays,
    interacting: Ints,
) -> Effects:
    """The panel must be in order of series and then time."""
    features = telling_features(panel, y)[:_MOST_FEATURES]
    levels = np.linspace(0, 1, _CURVE_PIECES + 1)
    knots = np.quantile(panel.x[:, features], levels, axis=0).T.reshape(len(features), len(levels))
    bends = np.flatnonzero((np.diff(knots, axis=1) > 0).sum(axis=1) > 2)[:_MOST_CURVES]
    harmonics = tuple(harmonics_of(period, periods, timeline) for period in periods)
    has_weekends = periods[:1] == (1.0,) and dates.WEEK in periods and panel.clock is not None
    return Effects(
        timeline=timeline,
        periods=periods,
        harmonics=harmonics,
        crossed=_crossings(periods),
        weekend=min(harmonics[0], OWN_HARMONICS) if has_weekends else 0,
        holidays=holidays,
        several=bool(panel.series.max() > 0),
        features=features,
        curved=features[bends],
        knots=knots[bends],
        frequencies=_frequencies(interacting),
    )


def _frequencies(features: Ints) -> Floats:
    """Half of the waves are in the features alone. A fixed seed keeps them the same from fit to fit."""
    count, rng = _INTERACTION_WAVES * bool(len(features)), np.random.default_rng(0)
    frequencies = rng.standard_normal((features.max(initial=-1) + 3, count))
    is_used = np.isin(np.arange(len(frequencies) - 2), features)
    frequencies[:-2] *= is_used[:, None] / np.sqrt(len(features) or 1)
    frequencies[-2:, : count // 2] = 0
    return np.asarray(frequencies / np.sqrt(rng.chisquare(_MATERN_FREEDOM, count) / _MATERN_FREEDOM))


def _crossings(periods: tuple[float, ...]) -> Ints:
    """Each day of a week may have a shape of its own, but a year changes a shorter season smoothly."""
    pairs = []
    for short, long in combinations(range(len(periods)), 2):
        times = periods[long] / periods[short]
        few_whole_cycles = abs(times - round(times)) < 1e-6 and round(times) <= dates.WEEK
        pairs.append((short, long, _CROSSED_HARMONICS, _CROSSED_HARMONICS if few_whole_cycles else 1))
    return np.array(pairs, np.int64).reshape(-1, 4)


def telling_features(panel: Panel, y: Floats) -> Ints:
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
