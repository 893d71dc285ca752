"""Additive gamma and logistic regressions, by iteratively reweighted least squares.

A regression returns itself and its held-out values. The first `summaries` inputs are as in `Design`.
Rows whose errors go together count for less, and are held out together.
"""

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.numerics.arrays import TINY
from qgp.core.numerics.linalg import ridge, squared_norms
from qgp.core.preprocessing.additive import Additive, Design

_ROUNDS = 12
_MOST_LEVERAGE = 0.9
_GAMMA_SHAPE = 1.4  # that of |residual|: 1.75 if residuals are Gaussian, 1 if Laplace
_WILD = 10  # times the 90th percentile of |residual|
_LEAST_SIZE = 0.002  # of the typical |residual|, so that exact rows do not pull the log without end
_MOST_PULL = 4  # of one wild row, on the log scale
_DAMPING = 0.7  # the gamma's steps overshoot from a flat start
_LONGEST_LOGIT_STEP = 3
_LEAST_CURVATURE = 1e-4
# Of the latent deviation. It hides the row's own share of the mean, which is far smaller, and little else.
_BLUR = 0.4


def blurred(mean: Floats, latent: Floats) -> Floats:
    """Held-out means, made safe to regress on by noise that follows their `latent` variance.

    Where the mean is flat, a row's held-out mean is high just when its own y is low, and a
    regression would learn that.
    """
    noise = np.random.default_rng(0).normal(size=len(mean))
    return mean + _BLUR * np.sqrt(np.maximum(latent, 0)) * noise


def log_scale(inputs: Floats, summaries: int, residuals: Outcomes) -> tuple[Additive, Floats]:
    """Gamma regression of |residual|, with a log link."""
    design = Design(inputs, summaries)
    size = np.abs(residuals.y)
    typical = np.minimum(size, _WILD * np.quantile(size, 0.9)).mean() + TINY
    size = size + _LEAST_SIZE * typical
    precision = (
        _GAMMA_SHAPE * residuals.weight / residuals.design_effect(np.minimum(size / typical, _MOST_PULL))
    )
    rooted = design.matrix * np.sqrt(precision)[:, None]
    gram = rooted.T @ rooted
    eta = np.full(len(size), np.log(typical))
    for _ in range(_ROUNDS):
        working = eta + np.minimum(size * np.exp(-eta) - 1, _MOST_PULL)
        weights, root = design.solve(gram, (precision * working) @ design.matrix)
        fitted = design.matrix @ weights
        eta += _DAMPING * (fitted - eta)
    return design.additive(weights), _held_out(design, working, precision, (weights, root), residuals)


def log_odds(inputs: Floats, summaries: int, events: Outcomes) -> tuple[Additive, Floats]:
    """Logistic regression of a 0/1 event."""
    design = Design(inputs, summaries)
    event, weight = events.y, events.weight / events.design_effect(events.y)
    eta = np.full(len(event), special.logit((event @ weight + 0.5) / (weight.sum() + 1)))
    for _ in range(_ROUNDS):
        probability = special.expit(eta)
        error = event - probability
        # A plain Newton step overshoots for a row that is confidently wrong, and the steps then diverge.
        least = np.abs(error) / _LONGEST_LOGIT_STEP + _LEAST_CURVATURE
        curvature = np.maximum(probability * (1 - probability), least)
        working = eta + error / curvature
        rooted = design.matrix * np.sqrt(weight * curvature)[:, None]
        weights, root = design.solve(rooted.T @ rooted, (weight * curvature * working) @ design.matrix)
        eta = design.matrix @ weights
    return design.additive(weights), _held_out(design, working, weight * curvature, (weights, root), events)


def _held_out(
    design: Design, working: Floats, precision: Floats, fitted: tuple[Floats, Floats], outcomes: Outcomes
) -> Floats:
    """From the last round's weighted regression, which `Design.solve` has `fitted`."""
    weights, root = fitted
    rooted = design.matrix * np.sqrt(precision)[:, None]
    folds = outcomes.folds()
    if not folds:
        leverage = np.minimum(squared_norms(root, rooted), _MOST_LEVERAGE)
        return np.asarray(working - (working - design.matrix @ weights) / (1 - leverage))
    grams = [rooted[held].T @ rooted[held] for held in folds]
    whole, values = np.sum(grams, axis=0), np.empty(len(working))
    for held, gram in zip(folds, grams, strict=True):
        moment = (precision * working * ~held) @ design.matrix
        values[held] = design.matrix[held] @ ridge(whole - gram, moment, design.precision[design.family])[0]
    return values
