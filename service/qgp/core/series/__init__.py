"""A learner for rows in time: level, trend, seasons and calendar days, shared and for each series."""

from qgp.core.series.backtest import Backtest, plan_backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.fitting import Observed, fit_series, search_series
from qgp.core.series.forecaster import Forecaster
from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.plan import ForecasterPlan
from qgp.core.series.steps import Step, find_step

__all__ = [
    "NEW_SERIES",
    "Backtest",
    "Forecaster",
    "ForecasterPlan",
    "Observed",
    "Panel",
    "SeriesConfig",
    "Step",
    "find_step",
    "fit_series",
    "plan_backtest",
    "search_series",
]
