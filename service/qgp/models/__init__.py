"""From a table to a fitted model, and from its distribution to each answer."""

from qgp.models.answers import (
    Cdf,
    Evaluation,
    Explanation,
    Forecast,
    Intervals,
    Quantiles,
    Samples,
    Summary,
    Totals,
)
from qgp.models.csv_reply import answer_csv
from qgp.models.model import Model
from qgp.models.preparation import TrainingSet, TrainOptions, prepare
from qgp.models.training import train

__all__ = [
    "Cdf",
    "Evaluation",
    "Explanation",
    "Forecast",
    "Intervals",
    "Model",
    "Quantiles",
    "Samples",
    "Summary",
    "Totals",
    "TrainOptions",
    "TrainingSet",
    "answer_csv",
    "prepare",
    "train",
]
