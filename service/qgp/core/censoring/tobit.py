"""A first model of censored rows: a Bayesian regression of a Box-Cox warp of y, with Gaussian errors.

With the log as its warp and only its line, it is the log-normal accelerated failure time model.
Expectation propagation (EP) fits it: each censored row acts as a Gaussian observation, its *site*, chosen to
pull as the row itself does. That also gives each row's distribution from all the others.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Bools, Dataset, Floats
from qgp.core.distributions import QuantileTable
from qgp.core.ensemble.levels import SCORES
from qgp.core.numerics.arrays import TINY
from qgp.core.numerics.regression import SWEEPS, Solved
from qgp.core.preprocessing.warps import POWERS, Warp
from qgp.core.regression import Design

_DAMPING = 0.7  # of a site's step, since all sites move at once
_CHOOSING_ROWS = 3000  # on which the warp is chosen
_LEAST_NOISE = 1e-6
_MOST_CHANGE = 5  # the factor by which the noise may move in one sweep
# Of a coefficient, for a standardised y: the constant's, which is as good as no prior; and where the search
# starts for the slopes', the piecewise-linear functions' and the waves'.
_VARIANCES = 1e6, 0.02, 0.02, 0.001
_SHRUNK_INFLUENCE = 0.2  # of a function that this model does not use, since the next may
_REACH = 10  # times the largest y: how far a warp holds before it goes on straight


@dataclass(frozen=True)
class Tobit:
    """Under the warp: each row's held-out mean and its variance, (n,), and that of the errors, `noise`."""

    design: Design
    warp: Warp
    posterior: Solved
    held_mean: Floats
    held_doubt: Floats
    noise: float

    @classmethod
    def fit(cls, data: Dataset, rng: np.random.Generator, power: float | None = None) -> "Tobit":
        """To shuffled, distinct rows. Given no `power`, it takes the warp that suits them best."""
        design = Design.of(data, rng)

        def fitted(power: float, rows: Dataset) -> "Tobit":
            """To the first rows."""
            assert rows.seen is not None
            warp = Warp.fit(data.y, power)
            warp = replace(warp, cap=warp.cap + _REACH * (warp.cap - warp.knee))
            return cls(design, warp, *_propagate(design, warp.forward(rows.y), rows.seen, rows.weight))

        if power is None:
            first = data.take(slice(_CHOOSING_ROWS))
            power = max(
                1.0, *POWERS, key=lambda each: first.weight @ fitted(each, first).log_likelihoods(first)
            )
        return fitted(power, data)

    @property
    def held_out(self) -> QuantileTable:
        """Of the training rows."""
        return self._table(self.held_mean, self.held_doubt)

    @property
    def deviation(self) -> float:
        """Of a typical row, under the warp."""
        return float(np.sqrt(np.median(self.held_doubt) + self.noise))

    def log_likelihoods(self, data: Dataset) -> Floats:
        """Of each training row, held out. They are in y's own units, so that warps can be compared."""
        assert data.seen is not None
        warp, deviation = self.warp, np.sqrt(self.held_doubt + self.noise)
        score = (warp.forward(data.y) - self.held_mean) / deviation
        log_slope = (warp.power - 1) * np.log(np.maximum(warp.sign * data.y + warp.shift, TINY))
        log_density = log_slope - np.log(warp.spread * deviation) - (score**2 + np.log(2 * np.pi)) / 2
        return np.asarray(np.where(data.seen, log_density, special.log_ndtr(-score)))

    def predict(self, x: Floats) -> QuantileTable:
        design = self.design.regressors(x)
        doubt = np.square(design @ self.posterior.root.T).sum(axis=1)
        return self._table(design @ self.posterior.weights, doubt)

    def influence(self, data: Dataset) -> Floats:
        """(n, p): how far a change in each row's y moves the coefficients, in their own deviations."""
        design = self.design.regressors(data.x)
        unit_columns = design / (np.linalg.norm(design, axis=0) + TINY)
        both = np.c_[design @ self.posterior.root.T, _SHRUNK_INFLUENCE * unit_columns]
        return np.asarray(data.weight[:, None] * both)

    def _table(self, mean: Floats, doubt: Floats) -> QuantileTable:
        values = self.warp.backward(mean[:, None] + np.sqrt(doubt + self.noise)[:, None] * SCORES)
        return QuantileTable(SCORES, values, np.zeros(2))


def _propagate(
    design: Design, t: Floats, seen: Bools, weight: Floats
) -> tuple[Solved, Floats, Floats, float]:
    """The last fields of a `Tobit`, for the first rows' warped y."""
    regression, noise, step = design.regression(len(t), _VARIANCES), 1.0, np.where(seen, 1.0, _DAMPING)
    precision = np.where(seen, 1.0, 0.5)  # the sites begin by taking every y at its word
    pull = precision * t
    for _ in range(SWEEPS):
        solved = regression.solve(regression.gram(weight * precision), weight * pull)
        mean, doubt = regression.left_out(solved, weight * precision, weight * pull)
        slope, curvature = _derivatives(t, seen, mean, doubt + noise)
        # MacKay's fixed point of the evidence, whose slope in a row's noise is (slope² − curvature) / 2.
        change = float(np.clip(weight @ slope**2 / (weight @ curvature), 1 / _MOST_CHANGE, _MOST_CHANGE))
        noise = max(noise * change, _LEAST_NOISE)

        slope, curvature = _derivatives(t, seen, mean, doubt + noise)
        left = np.maximum(1 - doubt * curvature, TINY)
        precision += step * (curvature / left - precision)
        pull += step * ((slope + curvature * mean) / left - pull)
    return solved, mean, doubt, noise


def _derivatives(t: Floats, seen: Bools, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The slope of each row's log likelihood in its mean, and minus its second derivative."""
    score = (t - mean) / np.sqrt(variance)
    hazard = np.sqrt(2 / np.pi) / special.erfcx(np.maximum(score, -30) / np.sqrt(2))
    slope = np.where(seen, score, hazard) / np.sqrt(variance)
    return slope, np.where(seen, 1, np.clip(hazard * (hazard - score), 0, 1)) / variance
