"""Additive gamma and logistic regressions.

A regression returns itself and its held-out values. The first `summaries` inputs are as in `Design`.
Rows whose errors go together count for less, and are held out together.
"""

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.numerics.arrays import TINY
from qgp.core.numerics.regression import SWEEPS
from qgp.core.preprocessing.additive import Additive, Design

_GAMMA_SHAPE = 1.4  # that of |residual|: 1.75 if residuals are Gaussian, 1 if Laplace
_WILD = 10  # times the 90th percentile of |residual|
_LEAST_SIZE = 0.002  # of the typical |residual|, so that exact rows do not pull the log without end
_MOST_PULL = 4  # of one wild row, on the log scale
_DAMPING = 0.7  # the gamma's steps overshoot from a flat start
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
    gram, eta = design.gram(precision), np.full(len(size), np.log(typical))
    for _ in range(SWEEPS):  # of Fisher's scoring, under which the gram matrix stays as it is
        pull = precision * (eta + np.minimum(size * np.exp(-eta) - 1, _MOST_PULL))
        solved = design.solve(gram, pull)
        eta += _DAMPING * (design.matrix @ solved.weights - eta)
    return design.additive(solved.weights), design.held_out(solved, precision, pull, residuals.folds())


def log_odds(inputs: Floats, summaries: int, events: Outcomes) -> tuple[Additive, Floats]:
    """Logistic regression of a 0/1 event."""

    def derivatives(log_odds: Floats) -> tuple[Floats, Floats]:
        chance = special.expit(log_odds)
        return events.y - chance, chance * (1 - chance)

    design, weight = Design(inputs, summaries), events.weight / events.design_effect(events.y)
    overall = special.logit((events.y @ weight + 0.5) / (weight.sum() + 1))
    weights, held_out = design.laplace(weight, overall, derivatives, events.folds())
    return design.additive(weights), held_out
