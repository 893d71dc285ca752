"""The Python client of a qgp server."""

from qgp.client.bodies import File
from qgp.client.life import Client
from qgp.client.records import ModelInfo, ServerWarning
from qgp.replies import Batch, Evaluation, Monitor, Recorded
from qgp.results import Backtest, Explanation, Forecast, Intervals, Summary, Totals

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
