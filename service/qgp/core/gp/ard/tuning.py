"""Choosing hyperparameters by L-BFGS-B.

A parameter vector holds the logarithms of the noise variance, the signal variance and the d lengths,
followed in `hqgp` by `NoiseField.parameters`.
"""

from dataclasses import dataclass
from itertools import count, product

import numpy as np
from scipy import optimize

from qgp.core.data import Floats, Progress, span
from qgp.core.gp.ard.evidence import exact_evidence, projected_evidence
from qgp.core.gp.ard.kernel import ArdKernel
from qgp.core.gp.ard.noise import NoiseField
from qgp.core.preprocessing.points import Points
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
    """

    kernel: ArdKernel
    points: Points
    y: Floats
    weight: Floats
    support: Points | None = None
    field: NoiseField | None = None

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        level, of_kernel, of_field = self.split(parameters)
        if self.field is None:
            loss, by_kernel, by_log_noise = self._evidence(of_kernel, np.full(len(self.y), level))
            by_field = of_field
        else:
            offset, penalty, pullback = self.field.at(of_field).with_prior(self.points)
            loss, by_kernel, by_log_noise = self._evidence(of_kernel, level + offset)
            loss, by_field = loss + penalty, pullback(by_log_noise)
        return loss / len(self.y), np.r_[by_log_noise.sum(), by_kernel, by_field] / len(self.y)

    def split(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """The log noise variance, the kernel's parameters and the field's."""
        end = 2 + len(self.kernel.lengths)
        return parameters[0], parameters[1:end], parameters[end:]

    def _evidence(self, of_kernel: Floats, log_noise: Floats) -> tuple[float, Floats, Floats]:
        kernel, noise = self.kernel.at(of_kernel), np.exp(log_noise) / self.weight
        if self.support is None:
            loss, by_kernel, by_noise = exact_evidence(kernel, self.points, self.y, noise)
        else:
            loss, by_kernel, by_noise = projected_evidence(kernel, self.points, self.y, noise, self.support)
        power = (self.weight - 1) / 2
        return float(loss + power @ log_noise), by_kernel, by_noise * noise + power


def search(objective: Objective, fixed: Hyperparameters, progress: Progress) -> Floats:
    """The best parameters, climbing from the most promising of a grid of starts."""
    features = len(objective.kernel.lengths)
    grid = [
        np.log(np.r_[noise, 1.0, np.full(features, length * features**0.5)])
        for noise, length in product(_START_NOISES, _START_LENGTHS)
    ]
    starts = np.unique(np.clip(grid, *_bounds(fixed, features, 0)), axis=0)
    losses = []
    for start in starts:
        losses.append(objective(start)[0])
        progress(0.15 * len(losses) / len(starts), "")
    best = starts[np.argsort(losses)[: 3 if len(objective.y) <= _SMALL else 1]]
    edges = np.linspace(0.15, 1, len(best) + 1)
    ends = [climb(objective, start, fixed, span(progress, *edges[k : k + 2])) for k, start in enumerate(best)]
    return ends[0] if len(ends) == 1 else min(ends, key=lambda end: objective(end)[0])


def climb(objective: Objective, start: Floats, fixed: Hyperparameters, progress: Progress) -> Floats:
    """The nearest best parameters."""
    low, high = _bounds(fixed, len(objective.kernel.lengths), len(objective.split(start)[2]))
    if np.array_equal(low, high):
        return low
    steps = count(1)

    def step(parameters: Floats) -> tuple[float, Floats]:
        # Nobody knows how many steps are left, so the fraction approaches 1 ever more slowly.
        progress(1 - _USUAL_STEPS / (_USUAL_STEPS + next(steps)), "")
        return objective(parameters)

    # On many rows a step is dear, and the last digits of the loss per row change no answer.
    options = {"maxfun": _MOST_STEPS, "ftol": 1e-10 if len(objective.y) <= _SMALL else 1e-6}
    bounds = optimize.Bounds(low, high)
    result = optimize.minimize(step, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(result.x)


def _bounds(fixed: Hyperparameters, features: int, of_field: int) -> tuple[Floats, Floats]:
    """The least and the greatest parameters; they are equal where the user fixed one."""
    bounds = np.array([_NOISE_VARIANCES, _SIGNAL_VARIANCES, *[_LENGTHS] * features]).T
    for where, value in (0, fixed.noise_variance), (1, fixed.signal_variance), (np.s_[2:], fixed.lengths):
        if value is not None:
            bounds[:, where] = value
    low, high = np.log(bounds)
    return np.r_[low, [-_FIELD_BOUND] * of_field], np.r_[high, [_FIELD_BOUND] * of_field]
