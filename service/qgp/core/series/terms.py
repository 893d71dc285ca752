"""Each series' own covariance: a level, wandering, trends and seasons that change, as `kalman` wants it.

A term is a group of columns with one variance to tune. With lag = |t − t'|:

    level     1
    line      t · t'
    wander    exp(−lag / life), for lives from a step to many spans; the longest is a random walk
    trend     (long · exp(−lag / long) − life · exp(−lag / life)), whose slope fades over `life`
    season    cos(2π · harmonic · lag / period) · exp(−lag / life)
    slope     x · x', in a panel, for a series' own response to a feature
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.panel import Panel
from qgp.core.series.seasons import harmonics_of, waves
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored

LEVEL = 0
"""The level's place among both the terms and the columns."""

CONSTANT, LINE, FIRST_WAVE = 0, 1, 2
"""Places among the sources."""


@stored("series_terms")
@dataclass(frozen=True)
class Terms:
    """D columns, each one of the sources (1, t, each period's waves, some features) fading at its own rate.

    source, rates: (D,). mixing: (terms, D), which turns the terms' variances into the columns'.
    prior: (terms,), the log variances expected, in squares of a series' unit.
    lasting: (terms,), whether a term outlives the span.
    """

    timeline: Timeline
    periods: tuple[float, ...]
    harmonics: tuple[int, ...]
    features: Ints
    source: Ints
    rates: Floats
    mixing: Floats
    prior: Floats
    lasting: Bools
    names: tuple[str, ...]

    def basis(self, panel: Panel) -> Floats:
        """(n, D)."""
        clock = self.timeline.season_clock(panel)
        seasons = [waves(clock, *season) for season in zip(self.periods, self.harmonics, strict=True)]
        line = self.timeline.progress(panel)
        return np.column_stack([np.ones(len(panel)), line, *seasons, panel.x[:, self.features]])[
            :, self.source
        ]


class _Builder:
    def __init__(self) -> None:
        self.columns: dict[tuple[int, float], int] = {}
        self.terms: list[tuple[str, float, bool, dict[int, float]]] = []

    def add(
        self, name: str, variance: float, parts: dict[tuple[int, float], float], lasting: bool = False
    ) -> None:
        """`parts` maps (source, life) to that column's share of the term's variance."""
        shares = {self.columns.setdefault(key, len(self.columns)): share for key, share in parts.items()}
        self.terms.append((name, variance, lasting, shares))

    def add_waves(self, name: str, variance: float, start: int, harmonics: range, life: float) -> None:
        """Harmonics share the variance, the higher ones less, since most seasons are smooth."""
        shares = {(start + 2 * (h - 1) + part, life): 1 / h for h in harmonics for part in (0, 1)}
        if shares:
            self.add(name, variance, shares)


def choose_terms(
    timeline: Timeline, periods: tuple[float, ...], features: Ints, count: int, config: SeriesConfig
) -> Terms:
    """The terms for `count` series. Very many series get fewer harmonics, so that the model stays small."""
    most = config.own_harmonics
    while True:
        terms = _build(timeline, periods, features[:most], count > 1, most, config)
        if most == 0 or count * len(terms.rates) ** 2 / 2 <= config.most_state:
            return terms
        most //= 2


def _build(
    timeline: Timeline,
    periods: tuple[float, ...],
    features: Ints,
    several: bool,
    most: int,
    config: SeriesConfig,
) -> Terms:
    builder = _Builder()
    _add_movement(builder, timeline, config)
    harmonics = []
    start = FIRST_WAVE
    for period in periods:
        count = min(harmonics_of(period, periods, timeline, config.most_harmonics), most)
        # A long season beside a short one would double the columns for detail that is mostly shared.
        if period > periods[0]:
            count = min(count, config.long_harmonics)
        _add_season(builder, timeline, period, start, count, several, config)
        harmonics.append(count)
        start += 2 * count
    for place in range(len(features) if several else 0):
        builder.add(f"slope {features[place]}", config.own_slope_prior, {(start + place, np.inf): 1.0})

    names, variances, lasting, shares = zip(*builder.terms, strict=True)
    source, lives = (np.array(part) for part in zip(*builder.columns, strict=True))
    mixing = np.zeros((len(names), len(source)))
    for row, term in zip(mixing, shares, strict=True):
        row[list(term)] = list(term.values())
    prior = np.log(variances)
    return Terms(
        timeline,
        periods,
        tuple(harmonics),
        features,
        source,
        1 / lives,
        mixing,
        prior,
        np.array(lasting),
        names,
    )


def _add_movement(builder: _Builder, timeline: Timeline, config: SeriesConfig) -> None:
    span, gap = timeline.span, timeline.gap
    steps = span / gap
    forever = config.forever * span
    builder.add("level", 1.0, {(CONSTANT, np.inf): 1.0}, lasting=True)
    builder.add("line", config.line_prior * steps, {(LINE, np.inf): 1.0}, lasting=True)
    # The variances of the walk and of the trends are those of the change over one span.
    builder.add("walk", config.walk_prior * steps, {(CONSTANT, forever): config.forever / 2}, lasting=True)

    shortest, longest = config.shortest_life * gap, config.longest_life * span
    count = int(np.clip(np.log(longest / shortest) / np.log(config.life_ratio) + 1.5, 1, config.most_lives))
    lives = np.geomspace(shortest, longest, count).tolist()
    for life in lives[: max(count - 1, 1)]:
        builder.add(f"wander {life:.3g}", config.wander_prior, {(CONSTANT, life): 1.0})
    for life in lives[-config.most_trends :]:
        # The slope's variance is 1 / (life · forever) of the term's.
        variance = config.trend_prior * steps * (span / life) ** config.trend_tilt * life * forever / span**2
        builder.add(f"trend {life:.3g}", variance, _smooth(life, forever), lasting=True)


def _smooth(short: float, long: float) -> dict[tuple[int, float], float]:
    """A difference of two exponentials with variance 1 and no corner at lag 0, so its paths have a slope."""
    return {(CONSTANT, long): long / (long - short), (CONSTANT, short): -short / (long - short)}


def _add_season(
    builder: _Builder,
    timeline: Timeline,
    period: float,
    start: int,
    count: int,
    several: bool,
    config: SeriesConfig,
) -> None:
    name = f"season {period:.4g}"
    low, high = range(1, min(count, 1) + 1), range(2, count + 1)
    # One series' fixed season is among the shared effects.
    if several:
        builder.add_waves(f"{name} fixed", config.own_season_prior, start, low, np.inf)
        builder.add_waves(f"{name} fixed detail", config.own_season_prior, start, high, np.inf)
    slow = config.slow_season_life * timeline.span
    builder.add_waves(f"{name} slow", config.slow_season_prior, start, low, slow)
    builder.add_waves(f"{name} slow detail", config.slow_season_prior, start, high, slow)
    quick = config.quick_season_life * period
    if timeline.span > 2 * quick:
        few = range(1, min(count, config.quick_harmonics) + 1)
        builder.add_waves(f"{name} quick", config.quick_season_prior, start, few[:1], quick)
        builder.add_waves(f"{name} quick detail", config.quick_season_prior, start, few[1:], quick)
