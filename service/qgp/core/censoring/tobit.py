"""A first model of censored rows: a Bayesian regression of a Box-Cox warp of y, with Gaussian errors.

With the log as its warp and only its line, it is the log-normal accelerated failure time model.
Expectation propagation (EP) fits it: each censored row acts as a Gaussian observation, its *site*, chosen to
pull as the row itself does. That also gives each row's distribution from all the others.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.censoring.regressors import Regressors, likelier_variances, posterior
from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.distributions import QuantileTable
from qgp.core.ensemble.levels import SCORES
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing.warps import POWERS, Warp

_SWEEPS = 12  # of EP and of the variances together, after which the quantiles hardly move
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
class _Posterior:
    """The coefficients' `mean` and the `root` of their covariance; each row's held-out mean and variance."""

    mean: Floats
    root: Floats
    noise: float
    held_mean: Floats
    held_variance: Floats


@dataclass(frozen=True)
class Tobit:
    regressors: Regressors
    warp: Warp
    posterior: _Posterior

    @classmethod
    def fit(
        cls, data: Dataset, rng: np.random.Generator, config: AutoConfig, power: float | None = None
    ) -> "Tobit":
        """To shuffled, distinct rows. Given no `power`, it takes the warp that suits them best."""
        regressors, design = Regressors.fit(data, rng, config)
        warps = [Warp.fit(data.y, each) for each in ((1.0, *POWERS) if power is None else [power])]
        warps = [replace(warp, cap=warp.cap + _REACH * (warp.cap - warp.knee)) for warp in warps]

        def fitted(warp: Warp, rows: Dataset) -> "Tobit":
            """To the first rows."""
            assert rows.seen is not None
            t = warp.forward(rows.y)
            return cls(
                regressors, warp, _propagate(design[: len(t)], regressors.kind, t, rows.seen, rows.weight)
            )

        if power is not None:
            return fitted(warps[0], data)
        first = data.take(slice(_CHOOSING_ROWS))
        return fitted(
            max(warps, key=lambda each: first.weight @ fitted(each, first).log_likelihoods(first)), data
        )

    @property
    def held_out(self) -> QuantileTable:
        """Of the training rows."""
        return self._table(self.posterior.held_mean, self.posterior.held_variance)

    @property
    def deviation(self) -> float:
        """Of a typical row, under the warp."""
        return float(np.sqrt(np.median(self.posterior.held_variance)))

    def log_likelihoods(self, data: Dataset) -> Floats:
        """Of each training row, held out. They are in y's own units, so that warps can be compared."""
        assert data.seen is not None
        warp, deviation = self.warp, np.sqrt(self.posterior.held_variance)
        score = (warp.forward(data.y) - self.posterior.held_mean) / deviation
        log_slope = (warp.power - 1) * np.log(np.maximum(warp.sign * data.y + warp.shift, TINY))
        log_density = log_slope - np.log(warp.spread * deviation) - (score**2 + np.log(2 * np.pi)) / 2
        return np.asarray(np.where(data.seen, log_density, special.log_ndtr(-score)))

    def predict(self, x: Floats) -> QuantileTable:
        design = self.regressors(x)
        doubt = np.square(design @ self.posterior.root.T).sum(axis=1)
        return self._table(design @ self.posterior.mean, doubt + self.posterior.noise)

    def influence(self, data: Dataset) -> Floats:
        """(n, p): how far a change in each row's y moves the coefficients, in their own deviations."""
        design = self.regressors(data.x)
        unit_columns = design / (np.linalg.norm(design, axis=0) + TINY)
        both = np.c_[design @ self.posterior.root.T, _SHRUNK_INFLUENCE * unit_columns]
        return np.asarray(data.weight[:, None] * both)

    def _table(self, mean: Floats, variance: Floats) -> QuantileTable:
        values = self.warp.backward(mean[:, None] + np.sqrt(variance)[:, None] * SCORES)
        return QuantileTable(SCORES, values, np.zeros(2))


def _propagate(design: Floats, kind: Ints, t: Floats, seen: Bools, weight: Floats) -> _Posterior:
    """kind: of each column of the design: 0 for the constant, and then those that share a prior variance."""
    prior, noise = np.array(_VARIANCES), 1.0
    precision = np.where(seen, 1.0, 0.5)  # the sites begin by taking every y at its word
    pull = precision * t
    for _ in range(_SWEEPS):
        mean, root = posterior(design, weight * precision, weight * pull, prior[kind])
        doubt = np.square(design @ root.T).sum(axis=1)
        others = np.maximum(1 - doubt * weight * precision, TINY)
        held_doubt, held_mean = doubt / others, (design @ mean - doubt * weight * pull) / others

        variance = held_doubt + noise
        found = _Posterior(mean, root, noise, held_mean, variance)
        slope, curvature = _derivatives(t, seen, held_mean, variance)
        # MacKay's fixed points of the evidence, whose slope in a row's noise is (slope² − curvature) / 2.
        change = float(np.clip(weight @ slope**2 / (weight @ curvature), 1 / _MOST_CHANGE, _MOST_CHANGE))
        noise = max(noise * change, _LEAST_NOISE)
        prior = likelier_variances(prior, kind, mean, root)

        slope, curvature = _derivatives(t, seen, held_mean, held_doubt + noise)
        left = np.maximum(1 - held_doubt * curvature, TINY)
        step = np.where(seen, 1.0, _DAMPING)
        precision += step * (curvature / left - precision)
        pull += step * ((slope + curvature * held_mean) / left - pull)
    return found


def _derivatives(t: Floats, seen: Bools, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The slope of each row's log likelihood in its mean, and minus its second derivative."""
    score = (t - mean) / np.sqrt(variance)
    hazard = np.sqrt(2 / np.pi) / special.erfcx(np.maximum(score, -30) / np.sqrt(2))
    slope = np.where(seen, score, hazard) / np.sqrt(variance)
    return slope, np.where(seen, 1, np.clip(hazard * (hazard - score), 0, 1)) / variance
