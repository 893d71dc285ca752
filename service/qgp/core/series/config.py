"""The series learner's policy: every number that is a choice, with its reason.

Variances are in squares of a series' unit, which is the mean size of its steps. Each prior is the median
of a log-normal one, and each spread is a standard deviation of a log.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class EffectPriors:
    """The variance expected of a shared coefficient, by its kind."""

    intercept: float = 1.0
    """y is centred, so this takes up only the other columns' means."""
    line: float = 0.05
    """Times the steps in the span, as for a series' own line."""
    season: float = 0.3
    """For the first harmonic, which is often as large as a step."""
    crossed: float = 0.002
    """Seasons mostly just add up, and their products are many."""
    weekend: float = 0.1
    """Days off usually have another shape."""
    holiday: float = 2.0
    """These days were chosen because they stand out."""
    one_off: float = 30.0
    """And these, because they stand far out."""
    weekdays: float = 0.003
    """One weekday more in a month moves its total by a percent or so."""
    leap_day: float = 0.02
    """A leap day adds a few percent to a month's total."""
    easter: float = 0.02
    """Easter moves about as much trade between March and April."""
    feature: float = 0.02
    """Most features say little."""
    curve: float = 0.01
    """A feature's bends are smaller than its line."""
    interaction: float = 0.3
    """Of all the waves of a kind together."""


@dataclass(frozen=True)
class SeriesConfig:
    # The backtest.
    least_origins: int = 12
    """Forecasts start from at least this many moments. So many also look further than the horizon."""
    most_origins: int = 240
    """Each costs a few milliseconds, and so many place a coverage to within 2 points."""
    rows_per_origin: int = 6
    """A small table's fit is quick, and its backtest must not take much longer."""
    first_origin: float = 0.5
    """The share of the moments before the first origin. A shorter past forecasts unlike the whole."""
    horizon_share: float = 0.15
    """How far the backtest looks ahead unless told, as a share of the span."""
    near_pairs: int = 10_000
    """Forecasts within the horizon: enough to place the 1% quantile, and few enough to learn from quickly."""
    far_pairs: int = 5000
    """Those beyond it."""
    memory_share: float = 0.35
    """A pair counts 1/e as much if it is older by this share of the span, since errors change."""

    # Seasons.
    least_ticks_for_search: int = 16
    """A shorter spectrum has too few frequencies to tell a peak from its background."""
    period_searches: int = 4
    """Peaks taken in turn. A season may need two, if its strongest is not its first harmonic."""
    false_period_chance: float = 0.01
    """How often noise may pass for a season. A false one costs little, since its variance is tuned."""
    most_periods: int = 4
    """A day, a week, a year and one more. Each pair of periods adds columns."""
    most_harmonics: int = 26
    """Shared, per period: every shape of a year of weeks, or of a day of half hours."""
    own_harmonics: int = 12
    """For each series' shortest period: every shape of a day of hours. The filter's cost is their square."""
    long_harmonics: int = 4
    """For each series' other periods, whose detail it has seen too seldom."""
    quick_harmonics: int = 3
    """Only a season's broad shape can be followed from cycle to cycle."""
    crossed_harmonics: int = 3
    """Of two seasons, these multiply each other. Three tell all days of a week apart."""

    # Calendar days.
    least_days_for_holidays: int = 120
    """Even a day of the month needs a few repeats."""
    most_holidays: int = 40
    """A country's holidays, with their eves and the days given in their place."""
    holiday_score: float = 3.5
    """Standard errors. Of the two thousand or so kinds of day that are tried, about one passes by chance."""
    one_off_score: float = 6.0
    """Deviations. A lesser surge hardly bends the year's season."""
    holiday_trust: float = 4.0
    """How many days the usual scatter counts as, beside a holiday's own."""

    # Other features.
    most_features: int = 60
    """The filter's cost grows with the shared columns. The tabular learners see all features."""
    most_curves: int = 8
    """The most telling numbers get a curve as well as a line."""
    curve_pieces: int = 5
    """Enough for a U, such as demand for power against temperature."""
    own_slopes: int = 4
    """The most telling features also get a slope for each series."""
    most_interacting: int = 6
    """The most telling features also act together, and with the shortest season."""
    interaction_waves: int = 48
    """Enough for a smooth function of a few features. The filter's cost grows with them."""
    most_delayed: int = 6
    """The most telling features also act through their fading means."""
    stepped_share: float = 0.9
    """That needs this share of the rows to be the only one of their series and moment."""
    feature_reach: float = 0.5
    """How far beyond its range a feature's line is followed, as a share of that range."""

    # The lives of a series' own terms.
    shortest_life: float = 1.5
    """In steps. Anything briefer is noise."""
    longest_life: float = 0.5
    """In spans. A trend that lasts longer cannot be told from a line."""
    life_ratio: float = 4.0
    """Between neighbouring lives. A mix of two such is close to any life between."""
    most_lives: int = 7
    """On very long series the lives lie further apart instead."""
    most_trends: int = 4
    """The longest lives get a trend. A briefer trend is a random walk at any horizon that matters."""
    forever: float = 20.0
    """In spans: the life of a walk. It loses under 1% over a forecast, and a longer one costs precision."""
    line_reach: float = 3.0
    """In spans: a line is followed this far ahead, and then holds."""
    slow_season_life: float = 2.0
    """In spans: such a change of a season is mostly for good."""
    quick_season_life: float = 3.0
    """In periods: such a change passes, as that of a sunspot cycle or of a week of fine weather does."""
    most_state: int = 1_200_000
    """Numbers in all series' covariances, 10 MB a candidate. More series get fewer terms of their own."""

    # The priors of a series' own terms. Between them they explain about one step.
    noise_prior: float = 0.2
    """Noise is usually the largest part."""
    wander_prior: float = 0.05
    """For each life."""
    walk_prior: float = 0.02
    """Per step."""
    trend_prior: float = 0.008
    """Per step, once the slope has faded, for each life. Less misses turns; more follows noise."""
    line_prior: float = 0.05
    """Of the rise over the span, per step in it: a little more than the walk would go."""
    own_season_prior: float = 0.05
    """Series in one table mostly share their seasons."""
    slow_season_prior: float = 0.03
    """A season changes by a fraction of its size over the span."""
    quick_season_prior: float = 0.003
    """Most seasons have no quick changes."""
    own_slope_prior: float = 0.01
    """Series mostly share their response to a feature."""

    effect_priors: EffectPriors = EffectPriors()
    """The same for the shared effects."""

    # How far variances may stray from their priors, alone and together.
    term_spread: float = 2.0
    """One term alone."""
    family_spread: float = 3.0
    """All trends, say. It is wide so that a series can do without a whole family."""
    change_spread: float = 1.5
    """All terms that change over time."""
    scale_spread: float = 2.0
    """All terms and the noise, since a strong season or trend makes steps far larger than errors."""
    series_term_spread: float = 1.2
    """One series' term, from the others'. A long series can differ, and a short one borrows."""
    series_family_spread: float = 1.0
    """One series' trends, say, from the others'."""
    series_scale_spread: float = 1.0
    """All of one series' terms. Its unit overstates them if its steps are mostly trend or season."""
    kind_spread: float = 2.5
    """All shared effects of a kind."""
    effect_spread: float = 1.5
    """One shared effect, from its kind."""

    # Tuning.
    tuning_rows: int = 5000
    """What the series have in common is tuned on about this many rows."""
    least_tuning_rows: int = 400
    """A series in that sample keeps this many, so that its slow terms still show."""
    tuning_steps: int = 9
    """Newton steps of a search. A fit takes one more, and further ones change the forecasts very little."""
    retuning_steps: int = 4
    """For the second warp, which starts from the first's variances."""
    last_shared_steps: int = 5
    """For the shared effects' variances at the end, since their steps need no pass through the rows."""
    adapting_steps: int = 2
    """For each series on all its rows, if the sample left any out."""
    chunk_rows: int = 20_000
    """Rows adapted at once, which bounds the memory."""
    most_series_rows: int = 60_000
    """A longer series is thinned to this, all but its latest rows. Tuning holds a series in memory."""
    rounding_noise: float = 0.02
    """The least noise, over the square of y's finest gap, so that a flat series of counts keeps some."""
    outlier_score: float = 4.0
    """Deviations from its neighbours beyond which a row counts less. Fewer would delay real shifts."""
    crowded_outlier_score: float = 12.0
    """The same for an outcome where most rows lie on y's least value, and the far ones are the signal."""
    most_outliers: float = 0.03
    """As a share of the rows. Marking many would shrink the variances, which would mark yet more."""
    outlier_steps: int = 4
    """Outliers are marked in these last steps, once the variances are about right."""

    # Warps.
    least_range_for_log: float = 1.2
    """If y's greatest is a smaller multiple of its least, its log is as good as a line."""
    least_range_for_root: float = 10.0
    """Over a greater range, a root is far from both y and its log."""
    heavy_tails: float = 1.15
    """A y with negative values is warped if its deviation is this many times what its bulk suggests."""
    most_growth: float = 3.0
    """Past this multiple of the greatest y, growth is no longer taken to be exponential."""

    # The errors' size.
    usual_widening: float = 1.05
    """Real errors are a little larger than a model that was tuned on the same rows expects."""
    short_series: float = 50.0
    """In steps. See `short_widening`."""
    short_widening: float = 0.3
    """The log of a further widening far ahead of a short series, whose variances are themselves unsure.

    It falls with the root of a longer series' length.
    """
    short_doubt: float = 3.0
    """Widens a range by up to a quarter, four steps ahead of 24 rows. Yearly series need about that."""
    common_covariate_spread: float = 0.25
    """How much a covariate, such as the horizon, may change the errors' size before any show it."""
    own_covariate_spread: float = 0.2
    """The same for one series alone."""
    scale_features: int = 12
    """The most telling features are covariates too."""
    largest_error: float = 6.0
    """In typical errors. A larger one counts as this toward the size, and is left to the tails."""
    lasting_bias: float = 0.1
    """In deviations: about the most that skewed noise shifts the errors' mean."""

    # The errors' shape. A trust is the number of errors that the expected shape counts as.
    tail_freedom: float = 7.0
    """The Student t that is expected. Errors of real series are heavier-tailed than normal ones."""
    table_trust: float = 60.0
    """For all errors' shape. Fewer cannot tell it from a t."""
    horizon_tables: int = 2
    """One shape for near rows and one for far."""
    horizon_table_trust: float = 240.0
    """These seldom differ much."""
    crowded_floor: float = 0.05
    """If this share of the rows lie on y's least value, the shape follows the distance from it instead."""
    floor_tables: int = 6
    """It changes quickly with that distance."""
    floor_table_trust: float = 12.0
    """And it surely does change."""
    outer_knot: float = 0.03
    """The share of the pairs beyond each end table."""
    newcomer_trust: float = 8.0
    """For the shape of the series' levels, which is often far from a t."""
