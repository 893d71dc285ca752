"""Additive gamma and logistic regressions, by iteratively reweighted least squares.

Each returns the regression and its leave-one-out values. The first `summaries` inputs are as in `Design`.
"""

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.linalg import squared_norms
from qgp.core.numerics import TINY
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


def log_scale(inputs: Floats, summaries: int, residual: Floats, weight: Floats) -> tuple[Additive, Floats]:
    """Gamma regression of |residual|, with a log link."""
    design = Design(inputs, summaries)
    size = np.abs(residual)
    typical = np.minimum(size, _WILD * np.quantile(size, 0.9)).mean() + TINY
    size = size + _LEAST_SIZE * typical
    precision = _GAMMA_SHAPE * weight
    rooted = design.matrix * np.sqrt(precision)[:, None]
    gram = rooted.T @ rooted
    eta = np.full(len(size), np.log(typical))
    for _ in range(_ROUNDS):
        working = eta + np.minimum(size * np.exp(-eta) - 1, _MOST_PULL)
        weights, root = design.solve(gram, (precision * working) @ design.matrix)
        fitted = design.matrix @ weights
        eta += _DAMPING * (fitted - eta)
    return design.additive(weights), _left_out(working, fitted, squared_norms(root, rooted))


def log_odds(inputs: Floats, summaries: int, event: Floats, weight: Floats) -> tuple[Additive, Floats]:
    """Logistic regression of a 0/1 event."""
    design = Design(inputs, summaries)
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
    return design.additive(weights), _left_out(working, eta, squared_norms(root, rooted))


def _left_out(working: Floats, fitted: Floats, leverage: Floats) -> Floats:
    return np.asarray(working - (working - fitted) / (1 - np.minimum(leverage, _MOST_LEVERAGE)))
