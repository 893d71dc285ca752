"""Events per unit of exposure: an additive regression of their log rate, with the exposure as an offset."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qgp.core.data import Dataset, Floats
from qgp.core.distributions.copula import FactorCopula, loadings_of
from qgp.core.numerics.arrays import TINY
from qgp.core.numerics.linalg import squared_norms
from qgp.core.preprocessing.additive import Additive, Design
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.state import stored

_ROUNDS = 12
_FITTED_ROWS = 200_000  # each takes up to a few hundred numbers
_LONGEST_STEP = 2.0  # in the log rate; Newton's steps overshoot from a flat start
_MOST_LEVERAGE = 0.9
_LOG_REACH = 30  # no rate is further from 1, so that none overflows


@stored("rate")
@dataclass(frozen=True)
class Rate:
    """level_error: the standard error of the log rate's overall level, which all rows share."""

    encoder: OneHotEncoder
    regression: Additive
    level_error: float

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(np.exp(np.clip(self.regression(self.encoder(x)), -_LOG_REACH, _LOG_REACH)))


class FittedRate(NamedTuple):
    """held_out: (m,), the rate at each of the first m rows, had it been left out."""

    rate: Rate
    held_out: Floats


def shared_level(error: float, relative_deviation: Floats) -> FactorCopula:
    """For rows whose only common error is one of scale. A large total is then no surer than that is."""
    return FactorCopula(loadings_of(np.full((len(relative_deviation), 1), error), relative_deviation))


def events_if_any(expected: Floats) -> Floats:
    """The mean of a Poisson count, given that it is not 0."""
    return np.asarray(expected / -np.expm1(-expected))


def fit_rate(data: Dataset, exposure: Floats, *, is_counted: bool) -> FittedRate:
    """From shuffled rows. If y `is_counted`, it is the events; otherwise it shows whether there were any."""
    data, exposure = data.take(slice(_FITTED_ROWS)), exposure[:_FITTED_ROWS]
    encoder = OneHotEncoder.fit(data.x, data.levels)
    design, seen = Design(encoder(data.x)), data.y if is_counted else data.y > 0
    log_rate = np.full(len(seen), np.log((data.weight @ seen + TINY) / (data.weight @ exposure)))
    # The intercept's slight penalty must not depend on the exposure's unit.
    start, dispersion = float(log_rate[0]), 1.0
    for turn in range(_ROUNDS):
        expected = exposure * np.exp(log_rate) + TINY
        if is_counted:
            score, information = seen - expected, expected
            if turn >= _ROUNDS // 3:  # before that, the misfit is not noise
                dispersion = max(
                    float(np.average(score**2 / np.maximum(expected, 1), weights=data.weight)), 1.0
                )
        else:
            score = seen * events_if_any(expected) - expected
            # The floor keeps the step short for a row that has no event where many were expected.
            usual = expected * events_if_any(expected) * np.exp(-expected)
            information = np.maximum(usual, -score / _LONGEST_STEP) + TINY
        working, precision = log_rate - start + score / information, data.weight * information / dispersion
        rooted = design.matrix * np.sqrt(precision)[:, None]
        weights, root = design.solve(rooted.T @ rooted, (precision * working) @ design.matrix)
        step = start + design.matrix @ weights - log_rate
        log_rate += np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
    fitted = design.matrix @ weights
    leverage = np.minimum(squared_norms(root, rooted), _MOST_LEVERAGE)
    left_out = np.clip((working - fitted) * leverage / (1 - leverage), -_LONGEST_STEP, _LONGEST_STEP)
    weights[0] += start
    rate = Rate(encoder, design.additive(weights), float(min(precision.sum() ** -0.5, 1)))
    return FittedRate(rate, np.exp(np.clip(start + fitted - left_out, -_LOG_REACH, _LOG_REACH)))
