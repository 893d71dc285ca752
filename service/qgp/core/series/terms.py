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
from qgp.core.series.panel import Panel
from qgp.core.series.priors import VariancePrior, numbered
from qgp.core.series.seasons import are_affordable, harmonics_of, waves
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored

LEVEL = 0
"""The level's place among both the terms and the columns."""

NOISE = -1
"""The noise's place among the variances, after the terms."""

CONSTANT, LINE, FIRST_WAVE = 0, 1, 2
"""Places among the sources."""

OWN_HARMONICS = 12
"""Of each series' shortest period: every shape of a day of hours. The filter's cost is their square."""

_LONG_HARMONICS = 4  # of its other periods, whose detail it has seen too seldom
_QUICK_HARMONICS = 3  # only a season's broad shape can be followed from cycle to cycle
_OWN_SLOPES = 4  # the most telling features also get a slope for each series
_MOST_STATE = 1_200_000  # numbers in all series' covariances, 10 MB a warp. More series get fewer terms.

_SHORTEST_LIFE = 1.5  # in steps; anything briefer is noise
_LONGEST_LIFE = 0.5  # in spans; a trend that lasts longer cannot be told from a line
_LIFE_RATIO, _MOST_LIVES = 4.0, 7  # between neighbouring lives, which lie further apart on very long series
_MOST_TRENDS = 4  # for the longest lives. A briefer trend is a random walk at any horizon that matters.
_FOREVER = 20.0  # in spans: a walk loses under 1% over a forecast, and a longer life costs precision
_SLOW_SEASON_LIFE = 2.0  # in spans: such a change of a season is mostly for good
_QUICK_SEASON_LIFE = 3.0  # in periods: such a change passes, as a week of fine weather does

# Median variances, in squares of the mean size of a series' steps. Together they explain about one step.
_NOISE_PRIOR = 0.2  # usually the largest part
_WANDER_PRIOR, _WALK_PRIOR = 0.05, 0.02  # for each life, and per step
_TREND_PRIOR = 0.008  # per step, once the slope has faded. Less misses turns, and more follows noise.
_LINE_PRIOR = 0.05  # of the rise over the span, per step in it: a little more than the walk would go
_OWN_SEASON_PRIOR, _OWN_SLOPE_PRIOR = 0.05, 0.01  # series mostly share their seasons and their responses
_SLOW_SEASON_PRIOR, _QUICK_SEASON_PRIOR = 0.03, 0.003  # most seasons change little, and slowly

# Deviations of the log variances, alone and together.
_TERM_SPREAD, _CHANGE_SPREAD = 2.0, 1.5  # of one term, and of all that change over time
_FAMILY_SPREAD = 3.0  # of all trends, say. It is wide so that a series can do without them.
_SCALE_SPREAD = 2.0  # of all terms and the noise, since a strong season makes steps far larger than errors
# The same for one series, from the others. So a long series can differ, and a short one borrows.
_SERIES_TERM_SPREAD, _SERIES_FAMILY_SPREAD, _SERIES_SCALE_SPREAD = 1.2, 1.0, 1.0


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
class OwnPrior(VariancePrior):
    """Of the C terms and the noise. mixing: (C, D), which turns the terms' variances into the columns'.

    lasting: (C,), whether a term moves a series' level for good.
    """

    mixing: Floats
    lasting: Bools


@dataclass(frozen=True)
class _Term:
    """shares: the part of the variance that goes to each column, which is keyed by (source, life)."""

    family: str
    variance: float
    shares: dict[tuple[int, float], float]


def choose_terms(
    timeline: Timeline, periods: tuple[float, ...], features: Ints, series: int
) -> tuple[Terms, OwnPrior]:
    """Very many series get fewer harmonics and slopes of their own, so that the model stays small."""
    most = OWN_HARMONICS
    while True:
        sloped = np.sort(features[: min(most, _OWN_SLOPES) if series > 1 else 0])
        harmonics = _own_harmonics(timeline, periods, most)
        starts = (FIRST_WAVE + 2 * np.cumsum([0, *harmonics])).tolist()
        terms = _movement(timeline)
        for period, count, start in zip(periods, harmonics, starts, strict=False):
            terms += _season(timeline, period, count, start, series > 1)
        for source in range(starts[-1], starts[-1] + len(sloped)):
            terms.append(_Term("slope", _OWN_SLOPE_PRIOR, {(source, np.inf): 1.0}))
        columns = list(dict.fromkeys(column for term in terms for column in term.shares))
        if most == 0 or series * len(columns) ** 2 / 2 <= _MOST_STATE:
            break
        most = most * 3 // 4
    sources, lives = (np.array(part) for part in zip(*columns, strict=True))
    mixing = np.array([[term.shares.get(column, 0.0) for column in columns] for term in terms])
    return Terms(timeline, periods, harmonics, sloped, sources, 1 / lives), _prior(terms, mixing)


def _own_harmonics(timeline: Timeline, periods: tuple[float, ...], most: int) -> tuple[int, ...]:
    """All but the shortest season get only a few: their detail is seen too seldom to be a series' own."""
    counts = [min(harmonics_of(period, periods, timeline), most) for period in periods]
    longer = min(_LONG_HARMONICS, (most + 1) // 2)
    return (*counts[:1], *(min(count, longer) for count in counts[1:]))


def _movement(timeline: Timeline) -> list[_Term]:
    span, gap = timeline.span, timeline.gap
    steps = span / gap
    forever = _FOREVER * span
    terms = [
        _Term("level", 1.0, {(CONSTANT, np.inf): 1.0}),
        _Term("line", _LINE_PRIOR * steps, {(LINE, np.inf): 1.0}),
        _Term("walk", _WALK_PRIOR * forever / gap / 2, {(CONSTANT, forever): 1.0}),
    ]
    shortest, longest = _SHORTEST_LIFE * gap, _LONGEST_LIFE * span
    count = round(np.log(longest / shortest) / np.log(_LIFE_RATIO)) + 1
    lives = np.geomspace(shortest, longest, min(max(count, 1), _MOST_LIVES)).tolist()
    # Wandering over the longest life could not be told from the walk.
    for life in lives[:-1] or lives:
        terms.append(_Term("wander", _WANDER_PRIOR, {(CONSTANT, life): 1.0}))
    for life in lives[-_MOST_TRENDS:]:
        shares = {(CONSTANT, forever): forever / (forever - life), (CONSTANT, life): -life / (forever - life)}
        terms.append(_Term("trend", _TREND_PRIOR * forever / gap / 2, shares))
    return terms


def _season(timeline: Timeline, period: float, count: int, start: int, several: bool) -> list[_Term]:
    """A season's fixed part, and its slow and quick changes. `start` is the source of its first wave."""
    # A lone series' fixed season is among the shared effects.
    parts = [("fixed season", _OWN_SEASON_PRIOR, count, np.inf)] if several else []
    parts.append(("season", _SLOW_SEASON_PRIOR, count, _SLOW_SEASON_LIFE * timeline.span))
    quick = _QUICK_SEASON_LIFE * period
    if timeline.span > 2 * quick:
        parts.append(("season", _QUICK_SEASON_PRIOR, min(count, _QUICK_HARMONICS), quick))

    terms = []
    for family, variance, last, life in parts:
        # The first harmonic has a variance to itself. The others share one, the higher ones getting less.
        harmonics = range(1, last + 1)
        for group in filter(None, (harmonics[:1], harmonics[1:])):
            shares = {(start + 2 * (h - 1) + wave, life): 1 / h for h in group for wave in (0, 1)}
            terms.append(_Term(family, variance, shares))
    return terms


def _prior(terms: list[_Term], mixing: Floats) -> OwnPrior:
    """Variances rise and fall together: all of them, all that change over time, and those of a family."""
    family = np.array([*(term.family for term in terms), "noise"])
    changing = np.isin(family, ["walk", "wander", "trend", "season"])
    # The level's variance is the spread between the series, so it is the same for all.
    own = family != "level"
    kin = np.outer(changing, changing) * np.equal.outer(family, family)
    covariance = (
        _TERM_SPREAD**2 * np.eye(len(family))
        + _SCALE_SPREAD**2 * np.outer(own, own)
        + _CHANGE_SPREAD**2 * np.outer(changing, changing)
        + _FAMILY_SPREAD**2 * kin
    )
    between = (
        _SERIES_TERM_SPREAD**2 * np.diag(own)
        + _SERIES_FAMILY_SPREAD**2 * kin
        + _SERIES_SCALE_SPREAD**2 * np.outer(own, own)
    )
    centre = np.log([*(term.variance for term in terms), _NOISE_PRIOR])
    lasting = np.isin(family[:NOISE], ["level", "line", "walk", "trend"])
    names = numbered([*(f"{term.family} of {min(term.shares)[0]}" for term in terms), "noise"])
    return OwnPrior(names, centre, covariance, between, mixing, lasting)
