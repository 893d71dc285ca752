"""The Python client of a qgp server."""

from qgp.client.bodies import File
from qgp.client.life import Client
from qgp.client.records import Evaluation, Forecast, Intervals, ModelInfo, ServerWarning, Totals
from qgp.replies import Batch, Monitor, Recorded
from qgp.results import Backtest, Explanation, Summary

__all__ = [
    "Backtest",
    "Batch",
    "Client",
    "Evaluation",
    "Explanation",
    "File",
    "Forecast",
    "Intervals",
    "ModelInfo",
    "Monitor",
    "Recorded",
    "ServerWarning",
    "Summary",
    "Totals",
]
