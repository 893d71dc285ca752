"""Each series' own covariance: a level, wandering, trends and seasons that change, as `kalman` wants it.

A term is a group of columns with one variance to tune. With lag = |t − t'|, the terms are

    level     1
    line      t · t'
    wander    exp(−lag / life), for lives from about a step upward
    walk      the same, with a life of many spans (`forever`)
    trend     forever · exp(−lag / forever) − life · exp(−lag / life), whose slope fades over `life`
    season    cos(2π · harmonic · lag / period) · exp(−lag / life)
    slope     x · x', for a series' own response to a feature

Lives are fixed and only variances are tuned, since a mix of a few lives is close to any life between.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.panel import Panel
from qgp.core.series.seasons import are_affordable, harmonics_of, waves
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored

LEVEL = 0
"""The level's place among both the terms and the columns."""

NOISE = -1
"""The noise's place among the variances, after the terms."""

CONSTANT, LINE, FIRST_WAVE = 0, 1, 2
"""Places among the sources."""


@stored("series_terms")
@dataclass(frozen=True)
class Terms:
    """D columns. Each is one of the sources, and has a coefficient that drifts at its own rate.

    The sources are 1, t, the waves of each period, and the `features` of x. source, rates: (D,).
    """

    timeline: Timeline
    periods: tuple[float, ...]
    harmonics: tuple[int, ...]
    features: Ints
    source: Ints
    rates: Floats

    def basis(self, panel: Panel) -> Floats:
        """(n, D)."""
        clock = self.timeline.season_clock(panel)
        seasons = [waves(clock, *season) for season in zip(self.periods, self.harmonics, strict=True)]
        line = self.timeline.progress(panel)
        sources = np.column_stack([np.ones(len(panel)), line, *seasons, panel.x[:, self.features]])
        return sources[:, self.source]

    def is_sound(self) -> bool:
        return are_affordable(*self.harmonics)


@dataclass(frozen=True)
class VariancePrior:
    """What is expected of the C terms and the noise, as log variances in squares of a series' unit.

    mixing: (C, D), which turns the terms' variances into the columns'.
    lasting: (C,), whether a term moves a series' level for good.
    centre, covariance: (C + 1, ...), of the log variances that the series have in common.
    names: (C + 1,), by which a plan knows each term again.
    between: the covariance of one series' departure from those.
    """

    mixing: Floats
    lasting: Bools
    centre: Floats
    covariance: Floats
    between: Floats
    names: tuple[str, ...]


@dataclass(frozen=True)
class _Term:
    """shares: the part of the variance that goes to each column, which is keyed by (source, life)."""

    family: str
    variance: float
    shares: dict[tuple[int, float], float]


def choose_terms(
    timeline: Timeline, periods: tuple[float, ...], features: Ints, series: int, config: SeriesConfig
) -> tuple[Terms, VariancePrior]:
    """Very many series get fewer harmonics and slopes of their own, so that the model stays small."""
    most = config.own_harmonics
    while True:
        sloped = np.sort(features[: min(most, config.own_slopes) if series > 1 else 0])
        harmonics = _own_harmonics(timeline, periods, most, config)
        starts = (FIRST_WAVE + 2 * np.cumsum([0, *harmonics])).tolist()
        terms = _movement(timeline, config)
        for period, count, start in zip(periods, harmonics, starts, strict=False):
            terms += _season(timeline, period, count, start, series > 1, config)
        for source in range(starts[-1], starts[-1] + len(sloped)):
            terms.append(_Term("slope", config.own_slope_prior, {(source, np.inf): 1.0}))
        columns = list(dict.fromkeys(column for term in terms for column in term.shares))
        if most == 0 or series * len(columns) ** 2 / 2 <= config.most_state:
            break
        most = most * 3 // 4
    sources, lives = (np.array(part) for part in zip(*columns, strict=True))
    mixing = np.array([[term.shares.get(column, 0.0) for column in columns] for term in terms])
    return Terms(timeline, periods, harmonics, sloped, sources, 1 / lives), _prior(terms, mixing, config)


def _own_harmonics(
    timeline: Timeline, periods: tuple[float, ...], most: int, config: SeriesConfig
) -> tuple[int, ...]:
    """All but the shortest season get only a few: their detail is seen too seldom to be a series' own."""
    counts = [min(harmonics_of(period, periods, timeline, config.most_harmonics), most) for period in periods]
    longer = min(config.long_harmonics, (most + 1) // 2)
    return (*counts[:1], *(min(count, longer) for count in counts[1:]))


def _movement(timeline: Timeline, config: SeriesConfig) -> list[_Term]:
    span, gap = timeline.span, timeline.gap
    steps = span / gap
    forever = config.forever * span
    terms = [
        _Term("level", 1.0, {(CONSTANT, np.inf): 1.0}),
        _Term("line", config.line_prior * steps, {(LINE, np.inf): 1.0}),
        _Term("walk", config.walk_prior * forever / gap / 2, {(CONSTANT, forever): 1.0}),
    ]
    shortest, longest = config.shortest_life * gap, config.longest_life * span
    count = round(np.log(longest / shortest) / np.log(config.life_ratio)) + 1
    lives = np.geomspace(shortest, longest, min(max(count, 1), config.most_lives)).tolist()
    # Wandering over the longest life could not be told from the walk.
    for life in lives[:-1] or lives:
        terms.append(_Term("wander", config.wander_prior, {(CONSTANT, life): 1.0}))
    for life in lives[-config.most_trends :]:
        shares = {(CONSTANT, forever): forever / (forever - life), (CONSTANT, life): -life / (forever - life)}
        terms.append(_Term("trend", config.trend_prior * forever / gap / 2, shares))
    return terms


def _season(
    timeline: Timeline, period: float, count: int, start: int, several: bool, config: SeriesConfig
) -> list[_Term]:
    """A season's fixed part, and its slow and quick changes. `start` is the source of its first wave."""
    # A lone series' fixed season is among the shared effects.
    parts = [("fixed season", config.own_season_prior, count, np.inf)] if several else []
    parts.append(("season", config.slow_season_prior, count, config.slow_season_life * timeline.span))
    quick = config.quick_season_life * period
    if timeline.span > 2 * quick:
        parts.append(("season", config.quick_season_prior, min(count, config.quick_harmonics), quick))

    terms = []
    for family, variance, last, life in parts:
        # The first harmonic has a variance to itself. The others share one, the higher ones getting less.
        harmonics = range(1, last + 1)
        for group in filter(None, (harmonics[:1], harmonics[1:])):
            shares = {(start + 2 * (h - 1) + wave, life): 1 / h for h in group for wave in (0, 1)}
            terms.append(_Term(family, variance, shares))
    return terms


def _prior(terms: list[_Term], mixing: Floats, config: SeriesConfig) -> VariancePrior:
    """Variances rise and fall together: all of them, all that change over time, and those of a family.

    So a series with no trend at all can drop every trend at little cost.
    """
    family = np.array([*(term.family for term in terms), "noise"])
    changing = np.isin(family, ["walk", "wander", "trend", "season"])
    # The level's variance is the spread between the series, so it is the same for all.
    own = family != "level"
    kin = np.outer(changing, changing) * np.equal.outer(family, family)
    covariance = (
        config.term_spread**2 * np.eye(len(family))
        + config.scale_spread**2 * np.outer(own, own)
        + config.change_spread**2 * np.outer(changing, changing)
        + config.family_spread**2 * kin
    )
    between = (
        config.series_term_spread**2 * np.diag(own)
        + config.series_family_spread**2 * kin
        + config.series_scale_spread**2 * np.outer(own, own)
    )
    centre = np.log([*(term.variance for term in terms), config.noise_prior])
    lasting = np.isin(family[:NOISE], ["level", "line", "walk", "trend"])
    names = numbered([*(f"{term.family} of {min(term.shares)[0]}" for term in terms), "noise"])
    return VariancePrior(mixing, lasting, centre, covariance, between, names)


def numbered(kinds: list[str]) -> tuple[str, ...]:
    """Each with its place among those of its kind."""
    return tuple(f"{kind} {kinds[:place].count(kind)}" for place, kind in enumerate(kinds))
