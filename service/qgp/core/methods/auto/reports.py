"""What `auto` tells the user of its fit."""

from typing import Any

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.fit import TAU, HeldOut
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.methods.auto.conditional import Validated
from qgp.core.methods.auto.model import Conditional
from qgp.core.numerics.arrays import weighted_quantiles
from qgp.core.relevance import moves

_TAU = np.array([0.1, 0.5, 0.9])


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
    return moves(lambda rows: model.predict(rows).quantiles(_TAU), x)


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
