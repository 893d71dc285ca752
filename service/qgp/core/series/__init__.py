"""A learner for rows in time: level, trend, seasons and calendar days, shared and for each series."""

from qgp.core.series.backtest import Backtest, plan_backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.steps import Step, find_step

__all__ = ["NEW_SERIES", "Backtest", "Panel", "SeriesConfig", "Step", "find_step", "plan_backtest"]
