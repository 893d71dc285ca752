"""The errors' size is a state too: as in GARCH, a forecast's deviation follows the latest shocks."""

import numpy as np
from scipy import optimize, special

from qgp.core.data import Floats
from qgp.core.series.spread import SIZE_VARIANCE
from qgp.core.series.track import LIVES, SIZE

# The sizes that are mixed, by their place among `LIVES`: a series' own, and the means over all series.
_OWN, _POOLED = [1, 2, 3, 4, 5], [1, 4]
_LIVES = LIVES[_OWN + _POOLED]
USUAL_MIX = np.array([0.05, 0.4, 0.25, 0.1, 0.05, 0.05, 0.1])
"""What each counts before any error is seen. A calm history must not unlearn that storms cluster."""

_MIX_SPREAD = 1.0  # of the log of each weight
_LEAST_SIZE = 0.15  # a series that has been flat may move again
_LARGEST_ERROR = 6.0  # in deviations; a larger one is left to the tails


def volatility(mix: Floats, memory: Floats, steps: Floats) -> Floats:
    """The factor (n,) on the variance of rows that lie so many `steps` ahead, from their (n, 4, lives)."""
    squares, say = _parts(memory, steps)
    return np.asarray((squares * say) @ mix / (say @ mix))


def _parts(memory: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """Each size's square, and the say that it has left: a short memory tells little of a far row."""
    sizes = np.c_[memory[:, SIZE, _OWN], memory[:, -1, _POOLED]]
    return (_LEAST_SIZE + (1 - _LEAST_SIZE) * sizes) ** 2, 1 / (
        1 + np.maximum(steps - 1, 0)[:, None] / _LIVES
    )


def fit_mix(errors: Floats, worth: Floats, memory: Floats, steps: Floats) -> Floats:
    """The most probable weights, given the backtest's standardised `errors`, taken to be Laplace's."""
    squares, say = _parts(memory, steps)
    sizes, information = np.abs(errors), worth / SIZE_VARIANCE

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_scale, departure = parameters[0], parameters[1:]
        weights = say * special.softmax(np.log(USUAL_MIX) + departure)
        weights /= weights.sum(axis=1, keepdims=True)
        variance = (weights * squares).sum(axis=1)
        log_size = log_scale + np.log(variance) / 2
        ratio = sizes * np.exp(-log_size)
        held = np.minimum(ratio, _LARGEST_ERROR)
        misfit = log_size + held + _LARGEST_ERROR * np.log(np.maximum(ratio / _LARGEST_ERROR, 1))
        slope = information * (1 - held)
        of_mix = slope @ (weights * (squares / variance[:, None] - 1)) / 2 + departure / _MIX_SPREAD**2
        penalty = departure @ departure / _MIX_SPREAD**2 + log_scale**2
        return float(information @ misfit + penalty / 2), np.r_[slope.sum() + log_scale, of_mix]

    count = len(USUAL_MIX) + 1
    found = optimize.minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * count)
    return np.asarray(special.softmax(np.log(USUAL_MIX) + found.x[1:]))
