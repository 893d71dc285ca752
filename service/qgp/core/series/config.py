"""The series learner's policy: every number that is a choice, with its reason."""

from dataclasses import dataclass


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
