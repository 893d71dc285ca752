"""A state-space model of rows in time: level, trend, seasons and calendar days, shared and by series."""

from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.steps import Step, find_step

__all__ = ["NEW_SERIES", "Panel", "Step", "find_step"]
