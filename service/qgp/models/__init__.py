"""From a table to a fitted model, and from its distribution to each answer."""

from qgp.models.answers.csv_reply import answer_csv
from qgp.models.answers.records import (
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
from qgp.models.model import Model
from qgp.models.training.fitting import train
from qgp.models.training.options import TrainOptions
from qgp.models.training.preparation import prepare
from qgp.models.training.training_set import TrainingSet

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
