"""Counts over an exposure: negative binomial, with a mean of the exposure times a rate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, stats

from qgp.core.constraints.rate import FittedRate, Rate, shared_level
from qgp.core.constraints.tables import LEVELS, MASSES
from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Distribution, NegativeBinomial
from qgp.core.distributions.copula import Copula
from qgp.core.fit import Fit, HeldOut, Predictor
from qgp.core.numerics.arrays import TINY
from qgp.core.state import stored

_LOG_SHAPES = -5.0, 12.0  # from wild, to Poisson's for any count that is met
_SHARES = np.linspace(0, 1, 11)
_LEAST_GAIN = 5.0  # in held-out log likelihood, for which every answer then takes a second model
_LEAST_FACTOR = 0.01  # of the rate, since a mean of 0 would rule out any event


@stored("counts")
@dataclass(frozen=True)
class Counts:
    """The mean is exposure · rate · factor, and the shape is `shape` · exposure^`power`.

    power: 0 if rows differ in their rates, so that the excess variance grows with the exposure's square;
        1 if events come in bursts, so that it grows in proportion. Either way, no quantile falls.
    predictor, share: a model of the count over the rate's mean, and how far the factor follows its mean.
    """

    exposure: int
    rate: Rate
    typical: Floats
    shape: float
    power: int
    predictor: Predictor | None = None
    share: float = 0.0

    def predict(self, x: Floats) -> NegativeBinomial:
        exposure, mean = x[:, self.exposure], x[:, self.exposure] * self.rate(x)
        if self.predictor:
            mean *= _factor(_means(self.predictor.predict(x)), self.share)
        return self.around(mean, exposure)

    def around(self, mean: Floats, exposure: Floats) -> NegativeBinomial:
        return NegativeBinomial(mean + TINY**4, self.shape * exposure**self.power)

    def widened(self, factor: float) -> "Counts":
        """So many times wider, for a count of the `typical` mean and exposure."""
        mean, exposure = self.typical
        excess = factor**2 * (1 / mean + 1 / (self.shape * exposure**self.power)) - 1 / mean
        return replace(self, shape=float(1 / (excess * exposure**self.power)))

    def copula(self, x: Floats) -> Copula:
        counts = self.predict(x)
        return shared_level(self.rate.level_error, np.sqrt(1 / counts.mean + 1 / counts.shape))


def left_over(data: Dataset, exposure: Floats, rate: Rate) -> Dataset:
    """Each count over its mean, weighted so that their mean is the factor which the rate missed."""
    mean = exposure * rate(data.x)
    return replace(data, y=data.y / mean, weight=data.weight * mean / np.mean(data.weight * mean))


def fit_counts(
    data: Dataset, exposure: Floats, fitted: FittedRate, of_left_over: Fit | None
) -> tuple[Counts, HeldOut]:
    """The model takes the fit to what is `left_over` only if that predicts held-out counts better."""
    assert data.roles.exposure is not None
    rows: Ints = np.arange(len(fitted.held_out))
    missed = None
    if of_left_over:
        is_fitted = of_left_over.scored.rows < len(rows)
        rows, missed = (
            of_left_over.scored.rows[is_fitted],
            _means(of_left_over.scored.distribution)[is_fitted],
        )
    scored, exposure = data.take(rows), exposure[rows]
    mean = exposure * fitted.held_out[rows]
    typical = np.median([mean, exposure], axis=1)
    model, loss = _with_shape(
        Counts(data.roles.exposure, fitted.rate, typical, 1.0, 0), scored, exposure, mean
    )
    if of_left_over and missed is not None:
        share = min(
            _SHARES, key=lambda each: _loss(model.around(mean * _factor(missed, each), exposure), scored)
        )
        closer = mean * _factor(missed, share)
        both, least = _with_shape(model, scored, exposure, closer)
        if least < loss - _LEAST_GAIN:
            model, mean = replace(both, predictor=of_left_over.predictor, share=float(share)), closer
    return model, HeldOut(model.around(mean, exposure), rows)


def _with_shape(model: Counts, scored: Dataset, exposure: Floats, mean: Floats) -> tuple[Counts, float]:
    """The likeliest shape and power under these held-out means, and their loss."""

    def shaped(log_shape: float, power: int) -> Counts:
        return replace(model, shape=float(np.exp(log_shape) / np.median(exposure) ** power), power=power)

    def loss(log_shape: float, power: int) -> float:
        return _loss(shaped(log_shape, power).around(mean, exposure), scored)

    found = [
        optimize.minimize_scalar(loss, bounds=_LOG_SHAPES, args=(power,), options={"xatol": 0.02})
        for power in (0, 1)
    ]
    power = int(found[1].fun < found[0].fun)
    return shaped(found[power].x, power), float(found[power].fun)


def _loss(counts: NegativeBinomial, scored: Dataset) -> float:
    chance = np.minimum(counts.shape / (counts.shape + counts.mean), 1 - TINY)
    return float(-scored.weight @ stats.nbinom.logpmf(scored.y, counts.shape, chance))


def _means(distribution: Distribution) -> Floats:
    return np.asarray(distribution.quantiles(LEVELS) @ MASSES)


def _factor(missed: Floats, share: float) -> Floats:
    return np.asarray(np.maximum(1 + share * (missed - 1), _LEAST_FACTOR))
