"""From a table to a fitted model, and from its distribution to each answer."""

from qgp.models.answers import Cdf, Evaluation, Forecast, Intervals, Quantiles, Samples, Totals
from qgp.models.csv_reply import quantiles_csv
from qgp.models.model import Model
from qgp.models.preparation import TrainingSet, TrainOptions, prepare
from qgp.models.training import train

__all__ = [
    "Cdf",
    "Evaluation",
    "Forecast",
    "Intervals",
    "Model",
    "Quantiles",
    "Samples",
    "Totals",
    "TrainOptions",
    "TrainingSet",
    "prepare",
    "quantiles_csv",
    "train",
]
