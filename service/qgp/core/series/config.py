"""The series learner's policy: every number that is a choice, with its reason."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SeriesConfig:
    # The backtest.
    origins: int = 12
    """Forecasts start from this many moments. More would overlap, and say little that is new."""
    first_origin: float = 0.5
    """The share of the moments before the first origin. A shorter past forecasts unlike the whole."""
    horizon_share: float = 0.15
    """How far the backtest looks ahead unless told, as a share of the span."""
    most_pairs: int = 20_000
    """Enough forward errors to place the 1% quantile, and few enough to stack quickly."""
    memory_share: float = 0.35
    """A pair counts 1/e as much if it is older by this share of the span, since errors change."""

    least_ticks_for_search: int = 16
    period_searches: int = 4
    most_periods: int = 4
    false_period_chance: float = 0.01
    most_harmonics: int = 26
    own_harmonics: int = 12
    long_harmonics: int = 4
    quick_harmonics: int = 3
    crossed_harmonics: int = 3
    least_days_for_holidays: int = 120
    most_holidays: int = 40
    holiday_score: float = 3.5
    holiday_trust: float = 4.0
    most_features: int = 60
    most_curves: int = 8
    curve_pieces: int = 5
    own_slopes: int = 4
    feature_reach: float = 0.5
    most_state: int = 1_200_000
    forever: float = 20.0
    shortest_life: float = 1.5
    longest_life: float = 0.5
    life_ratio: float = 4.0
    most_lives: int = 7
    most_trends: int = 4
    lasting_widening: float = 2.5
    trend_tilt: float = 1.0
    slow_season_life: float = 2.0
    quick_season_life: float = 3.0
    noise_prior: float = 0.2
    line_prior: float = 0.05
    walk_prior: float = 0.02
    wander_prior: float = 0.05
    trend_prior: float = 0.004
    own_season_prior: float = 0.05
    slow_season_prior: float = 0.03
    quick_season_prior: float = 0.003
    own_slope_prior: float = 0.01
    effect_priors: dict[str, float] = field(
        default_factory=lambda: {
            "intercept": 1.0,
            "line": 0.05,
            "season": 0.3,
            "crossed": 0.002,
            "weekend": 0.02,
            "holiday": 2.0,
            "weekdays": 0.003,
            "leap": 0.02,
            "easter": 0.02,
            "feature": 0.02,
            "curve": 0.01,
        }
    )
    term_spread: float = 2.5
    scale_spread: float = 2.0
    series_term_spread: float = 1.2
    series_scale_spread: float = 0.7
    family_spread: float = 2.5
    group_spread: float = 1.5
    most_log_change: float = 10.0
    tuning_rows: int = 5000
    least_tuning_rows: int = 400
    tuning_steps: int = 10
    retuning_steps: int = 5
    adapting_steps: int = 2
    outlier_steps: int = 4
    most_outliers: float = 0.03
    outlier_score: float = 3.0
    chunk_rows: int = 20_000
    most_series_rows: int = 60_000
    least_range_for_log: float = 1.2
    most_growth: float = 3.0
    heavy_tails: float = 1.15
    crowded_floor: float = 0.05
    scale_features: int = 12
    usual_widening: float = 1.05
    common_scale_spread: float = 0.25
    own_scale_spread: float = 0.2
    largest_error: float = 6.0
    tail_freedom: float = 7.0
    table_trust: float = 60.0
    floor_tables: int = 6
    horizon_tables: int = 2
    common_factors: int = 3
