"""Counts over an exposure: negative binomial, with a mean of the exposure times a rate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from qgp.core.data import Dataset, Floats
from qgp.core.distributions import Distribution, NegativeBinomial
from qgp.core.distributions.copula import Copula, FactorCopula, loadings_of
from qgp.core.distributions.slices import moments
from qgp.core.fit import Fit, HeldOut, Predictor
from qgp.core.numerics.arrays import TINY
from qgp.core.regression import Design, Linear, regress, sampled
from qgp.core.state import stored

_FITTED_ROWS = 50_000  # with events, and as many without; each takes up to a few hundred numbers
_LEAST_SCORE = 3.0  # standard errors of evidence, for which every answer then takes a second model
_LEAST_FACTOR = 0.01  # of the rate, since a mean of 0 would rule out any event
_LOG_REACH = 30  # no rate is further from 1, so that none overflows
_LOG_SHAPES = -5.0, 12.0  # from wild, to Poisson's for any count that is met


@stored("counts")
@dataclass(frozen=True)
class Counts:
    """The mean is the exposure times a rate, and the shape is `shape` · exposure^`power`.

    power: 0 if rows differ in their rates, so that the excess variance grows with the exposure's square;
        1 if events come in bursts, so that it grows in proportion. Either way, no quantile falls.
    predictor, share: a model of the count over the rate's mean, and how far the rate follows its mean.
    typical: a row's mean and exposure. level_error: as `level_error` gives.
    """

    exposure: int
    log_rate: Linear
    predictor: Predictor | None
    share: float
    typical: Floats
    level_error: float
    shape: float = 1.0
    power: int = 0

    def predict(self, x: Floats) -> NegativeBinomial:
        mean = expected(self.log_rate(x), x[:, self.exposure])
        if self.predictor:
            mean *= _factor(mean_of(self.predictor.predict(x)) - 1, self.share)
        return self.around(mean, x[:, self.exposure])

    def around(self, mean: Floats, exposure: Floats) -> NegativeBinomial:
        return NegativeBinomial(mean, self.shape * exposure**self.power)

    def widened(self, factor: float) -> "Counts":
        """So many times wider, for the `typical` row."""
        mean, exposure = self.typical
        excess = factor**2 * (1 / mean + 1 / (self.shape * exposure**self.power)) - 1 / mean
        return replace(self, shape=float(1 / (excess * exposure**self.power)))

    def copula(self, x: Floats) -> Copula:
        return shared_level(self.predict(x), self.level_error)

    def describe(self) -> dict[str, object]:
        return {"family": "counts", "shape": self.shape, "shape_power": self.power, "share": self.share}


def expected(log_rate: Floats, exposure: Floats) -> Floats:
    return np.asarray(exposure * np.exp(np.clip(log_rate, -_LOG_REACH, _LOG_REACH)) + TINY**4)


def mean_of(distribution: Distribution) -> Floats:
    return moments(distribution, np.array([0.5])).mean


def events_if_any(mean: Floats) -> Floats:
    """The mean of a Poisson count, given that it is not 0."""
    return np.asarray(mean / -np.expm1(-mean))


def level_error(data: Dataset, errors: Floats) -> float:
    """The relative standard error of y's overall mean, which all rows share."""
    variance = np.cov(errors, aweights=data.weight) / len(errors)
    return float(np.sqrt(variance) / np.average(data.y, weights=data.weight))


def shared_level(distribution: Distribution, error: float) -> FactorCopula:
    """For rows whose only common error is one of scale. A large total is then no surer than that is."""
    found = moments(distribution, np.array([0.5]))
    return FactorCopula(loadings_of(error * found.mean[:, None], found.deviation))


def fit_rate(
    data: Dataset, exposure: Floats, rng: np.random.Generator, *, is_counted: bool
) -> tuple[Linear, Floats]:
    """The log rate of events, and its held-out values, from shuffled rows that ignore the exposure.

    If y `is_counted`, it is the events; otherwise it shows whether there were any.
    """
    rows, sample = sampled(data, data.y > 0, _FITTED_ROWS, rng)
    events, exposure = sample.y if is_counted else np.sign(sample.y), exposure[rows]

    def derivatives(log_rate: Floats) -> tuple[Floats, Floats]:
        mean = expected(log_rate, exposure)
        if not is_counted:
            return events * events_if_any(mean) - mean, mean * events_if_any(mean) * np.exp(-mean)
        dispersion = max(np.average((events - mean) ** 2 / np.maximum(mean, 1), weights=sample.weight), 1)
        return (events - mean) / dispersion, mean / dispersion

    overall = float(np.log(sample.weight @ events / (sample.weight @ exposure)))
    design = Design.of(replace(sample, y=events / exposure), rng)
    log_rate, of_sample = regress(design, sample.weight, overall, derivatives)
    held_out = log_rate(data.x)
    held_out[rows] = of_sample
    return log_rate, held_out


def left_over(data: Dataset, mean: Floats) -> Dataset:
    """Each count over its `mean`, weighted so that their mean is the factor which the rate missed."""
    return replace(data, y=data.y / mean, weight=data.weight * mean / np.mean(data.weight * mean))


def fit_counts(data: Dataset, log_rate: Linear, mean: Floats, of_left_over: Fit) -> tuple[Counts, HeldOut]:
    """From the rate, each row's held-out `mean` by it, and a fit to what is `left_over`."""
    column, error, rows = data.roles.exposure, level_error(data, data.y - mean), of_left_over.scored.rows
    assert column is not None
    data, mean, exposure = data.take(rows), mean[rows], data.x[rows, column]
    missed = mean_of(of_left_over.scored.distribution) - 1
    # The share is the slope of the errors on what the fit says was missed, if that slope is clear.
    parts = data.weight * missed * (data.y - mean)
    is_clear = parts.sum() > _LEAST_SCORE * np.linalg.norm(parts)
    share = float(min(parts.sum() / (data.weight * mean @ missed**2), 1)) if is_clear else 0.0
    mean = mean * _factor(missed, share)
    predictor = of_left_over.predictor if share else None
    model = Counts(column, log_rate, predictor, share, np.median([mean, exposure], axis=1), error)

    def shaped(log_shape: float, power: int) -> Counts:
        return replace(model, shape=float(np.exp(log_shape) / np.median(exposure) ** power), power=power)

    def loss(log_shape: float, power: int) -> float:
        return float(-data.weight @ shaped(log_shape, power).around(mean, exposure).log_chance(data.y))

    found = [optimize.minimize_scalar(loss, bounds=_LOG_SHAPES, args=(power,)) for power in (0, 1)]
    power = int(found[1].fun < found[0].fun)
    model = shaped(found[power].x, power)
    return model, HeldOut(model.around(mean, exposure), rows)


def _factor(missed: Floats, share: float) -> Floats:
    return np.asarray(np.maximum(1 + share * missed, _LEAST_FACTOR))
