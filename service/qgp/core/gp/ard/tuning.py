"""Choosing hyperparameters by L-BFGS-B.

A parameter vector holds the logarithms of the noise variance, the signal variance and the d lengths,
followed in `hqgp` by `NoiseField.parameters`.
"""

from dataclasses import dataclass
from itertools import count, product

import numpy as np
from scipy import optimize

from qgp.core.data import Dataset, Floats, Progress
from qgp.core.gp.ard.evidence import exact_evidence, projected_evidence
from qgp.core.gp.ard.kernel import ArdKernel
from qgp.core.gp.ard.noise import NoiseField
from qgp.core.state import stored

_NOISE_VARIANCES = (1e-8, 10.0)
_SIGNAL_VARIANCES = (1e-6, 1e4)
_LENGTHS = (1e-3, 1e4)
_FIELD_BOUND = 10.0
_START_NOISES = (0.05, 0.5)
_START_LENGTHS = (0.03, 0.1, 0.3, 1.0, 3.0)  # times √d
_SMALL = 300  # rows; the evidence of so few has several maxima, and is cheap to climb
_MOST_STEPS = 200
_USUAL_STEPS = 30


@stored("hyperparameters")
@dataclass(frozen=True)
class Hyperparameters:
    """Values to hold fixed, for standardised x and y. Those left out are learned.

    lengths: one for all columns, or one for each.
    noise_variance: σn²; in `hqgp`, the level around which the noise varies.
    """

    lengths: float | list[float] | None = None
    signal_variance: float | None = None
    noise_variance: float | None = None


@dataclass(frozen=True)
class Objective:
    """The loss per row, and its gradient: −log evidence, plus −log prior where there is a `field`.

    A row's likelihood is raised to the power of its weight. Up to a factor, that is the likelihood
    with its noise variance divided by the weight.

    rows: with their points as x, and y standardised.
    """

    rows: Dataset
    kernel: ArdKernel
    support: Floats | None = None
    field: NoiseField | None = None

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        points, y, weight = self.rows.x, self.rows.y, self.rows.weight
        level, kernel, field = self.at(parameters)
        offset, penalty, pullback = field.with_prior(points) if field else (np.zeros(len(y)), 0.0, None)
        noise = np.exp(level + offset) / weight
        if self.support is None:
            loss, by_kernel, by_noise = exact_evidence(kernel, points, y, noise)
        else:
            loss, by_kernel, by_noise = projected_evidence(kernel, points, y, noise, self.support)
        power = (weight - 1) / 2
        by_log_noise = by_noise * noise + power
        gradient = np.r_[by_log_noise.sum(), by_kernel, pullback(by_log_noise) if pullback else []]
        return float(loss + power @ (level + offset) + penalty) / len(y), gradient / len(y)

    def at(self, parameters: Floats) -> tuple[float, ArdKernel, NoiseField | None]:
        """The log noise variance, the kernel and the field that these stand for."""
        level, of_kernel, of_field = np.split(parameters, [1, 2 + len(self.kernel.lengths)])
        return level[0], self.kernel.at(of_kernel), self.field.at(of_field) if self.field else None


def tune(objective: Objective, fixed: Hyperparameters, progress: Progress, start: Floats | None) -> Floats:
    """The best parameters near `start`; or, with none, near the most promising of a grid of starts."""
    features, is_small = len(objective.kernel.lengths), len(objective.rows.y) <= _SMALL
    low, high = _bounds(fixed, features, len(objective.field.parameters) if objective.field else 0)
    if np.array_equal(low, high):
        return low
    steps = count(1)

    def step(parameters: Floats) -> tuple[float, Floats]:
        # Nobody knows how many steps are left, so the fraction approaches 1 ever more slowly.
        progress(1 - _USUAL_STEPS / (_USUAL_STEPS + next(steps)), "")
        return objective(parameters)

    starts = [start]
    if start is None:
        grid = [
            np.log(np.r_[noise, 1.0, np.full(features, length * features**0.5)])
            for noise, length in product(_START_NOISES, _START_LENGTHS)
        ]
        distinct = np.unique(np.clip(grid, low, high), axis=0)
        starts = sorted(distinct, key=lambda each: step(each)[0])[: 3 if is_small else 1]
    # On many rows a step is dear, and the last digits of the loss per row change no answer.
    options, bounds = {"maxfun": _MOST_STEPS, "ftol": 1e-10 if is_small else 1e-6}, optimize.Bounds(low, high)
    ends = [optimize.minimize(step, each, jac=True, bounds=bounds, options=options) for each in starts]
    return np.asarray(min(ends, key=lambda end: end.fun).x)


def _bounds(fixed: Hyperparameters, features: int, of_field: int) -> tuple[Floats, Floats]:
    """The least and the greatest parameters; they are equal where the user fixed one."""
    bounds = np.array([_NOISE_VARIANCES, _SIGNAL_VARIANCES, *[_LENGTHS] * features]).T
    for where, value in (0, fixed.noise_variance), (1, fixed.signal_variance), (np.s_[2:], fixed.lengths):
        if value is not None:
            bounds[:, where] = value
    low, high = np.log(bounds)
    return np.r_[low, [-_FIELD_BOUND] * of_field], np.r_[high, [_FIELD_BOUND] * of_field]
