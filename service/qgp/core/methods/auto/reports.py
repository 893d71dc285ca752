"""What `auto` tells the user of its fit."""

from typing import Any

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.fit import TAU, HeldOut
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.methods.auto.conditional import Validated
from qgp.core.methods.auto.model import Conditional
from qgp.core.numerics.arrays import blocks, weighted_quantiles

_TAU = np.array([0.1, 0.5, 0.9])
_PREDICTIONS = 1000  # about as many in all, with a number of rows in this range for each column
_ROWS = 12, 150


def held_out(validated: Validated, data: Dataset, place: Ints) -> HeldOut:
    """For the diagnostics. `place` is that of each of the data's rows in the table that they will score."""
    validation, count = validated.validation, len(validated.held_out)
    rows = place[validation.rows[:count]]
    if not validation.by_group:
        return HeldOut(validated.held_out, rows)
    baseline = np.empty((len(validation.rows), len(TAU)))
    for fold in validation.folds():
        baseline[fold.held] = weighted_quantiles(data.y[fold.training], data.weight[fold.training], TAU)
    return HeldOut(validated.held_out, rows, "by_group", baseline=baseline[:count])


def relevance(model: Conditional, x: Floats) -> Floats:
    """How far the quantiles of shuffled rows x move, on average, when a column takes another row's value."""
    width = x.shape[1]
    x = x[: int(np.clip(_PREDICTIONS // (width + 1), *_ROWS))]
    before, other = model.predict(x).quantiles(_TAU), np.roll(x, 1, axis=0)
    rows, columns = np.nonzero(
        (x != other) & ~(np.isnan(x) & np.isnan(other))
    )  # an equal value moves nothing
    moved = np.zeros(width)
    for block in blocks(len(rows), _PREDICTIONS):
        row, column = rows[block], columns[block]
        swapped = np.where(np.arange(width) == column[:, None], other[row], x[row])
        distance = np.abs(model.predict(swapped).quantiles(_TAU) - before[row]).mean(axis=1)
        moved += np.bincount(column, distance, width)
    return moved / len(x)


def describe(model: Conditional) -> dict[str, Any]:
    """The diagnostics' `hyperparameters`."""
    members = [
        {"share": float(weights.sum()), **member.describe()}
        for member, weights in zip(model.ensemble.members, model.ensemble.weights, strict=True)
    ]
    return {
        "members": members,
        "spikes": [hurdle.value for hurdle in model.hurdles],
        "discrete": model.scaler.grid is not None,
    }


def describe_forecaster(forecaster: Forecaster) -> dict[str, Any]:
    """The same for a model with a time."""
    members = [{"share": 1.0, **forecaster.describe()}]
    return {
        "members": members,
        "spikes": [],
        "discrete": forecaster.scaler.grid is not None,
    }
