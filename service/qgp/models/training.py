"""Fitting a checked training set, and judging the fit."""

from dataclasses import fields
from typing import Any

import numpy as np

from qgp.core import methods
from qgp.core.data import Dataset, Floats, Progress, silent
from qgp.core.diagnostics import summarise
from qgp.core.fit import Fit, HeldOut
from qgp.models.model import Constant, Model
from qgp.models.preparation import Description, TrainingSet
from qgp.tables.features import Feature
from qgp.tables.inference import is_constant


def train(training_set: TrainingSet, progress: Progress = silent) -> Model:
    """Fit the method that was asked for. The same training set gives the same model."""
    given = training_set
    data = Dataset(given.x, given.y, given.weight, given.encoder.levels)
    if is_constant(data.y):
        constant = Constant(float(data.y[0]))
        fit = Fit(
            constant, HeldOut(constant.predict(data.x[:1]), np.array([0])), np.zeros(data.x.shape[1]), {}
        )
    else:
        fit = methods.fit(given.method, data, given.settings, given.seed, progress)
    diagnostics: dict[str, Any] = {
        **summarise(data, fit, given.lower, given.upper),
        "relevance": _relevance(given.features, fit.relevance),
        "inputs": [_input_name(feature, kind) for feature in given.features for kind in feature.inputs],
        "hyperparameters": fit.hyperparameters,
    }
    described = {field.name: getattr(given, field.name) for field in fields(Description)}
    return Model(**described, diagnostics=diagnostics, predictor=fit.predictor)


def _relevance(features: tuple[Feature, ...], of_inputs: Floats) -> dict[str, float]:
    """Each feature's share of the whole; a date has the sum of its inputs."""
    owner = np.repeat(np.arange(len(features)), [len(feature.inputs) for feature in features])
    shares = np.bincount(owner, of_inputs, len(features)) / (of_inputs.sum() or 1.0)
    return {feature.name: float(share) for feature, share in zip(features, shares, strict=True)}


def _input_name(feature: Feature, kind: str) -> str:
    return feature.name if len(feature.inputs) == 1 else f"{feature.name} ({kind})"
