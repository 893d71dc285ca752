"""Amounts over an exposure, of which many may be 0: a chance of any, times a multiple of one amount's size.

With events at a rate, a longer exposure makes an amount likelier, and then the sum of more events. The chance
and the multiple both rise with the exposure, and their product is proportional to it, and so is the mean.
"""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.constraints.rate import FittedRate, Rate, events_if_any, fit_rate, shared_level
from qgp.core.constraints.tables import LEVELS, MASSES, distribution_of, read_off
from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Distribution, PointMass
from qgp.core.distributions.copula import Copula
from qgp.core.fit import TAU, Fit, HeldOut, Predictor
from qgp.core.numerics.arrays import TINY, blocks
from qgp.core.scoring.scores import pinball_loss
from qgp.core.state import stored

_STEADYINGS = 0.0, 0.25, 0.5  # from sizes that are one row's own, to sums of independent events
_STEADYING_GAIN = 0.005  # the share of loss that it must save
_MULTIPLES = 2.0 ** np.arange(-3, 6)  # of the typical one; beyond these, a spread changes no more
_LEAST_EVIDENCE = 3.0  # in held-out log likelihood, that zeros have no regard to the exposure
_SCORED_ZEROS = 10_000  # each stands for several if there are more
_BLOCK = 256


@stored("chance_of_any")
@dataclass(frozen=True)
class ChanceOfAny:
    """rate: that of events, if some amounts were 0. accumulates: whether exposure makes zeros rarer."""

    exposure: int
    rate: Rate | None
    accumulates: bool

    def __call__(self, x: Floats, rate: Floats | None = None) -> tuple[Floats, Floats]:
        """The chance that y is not 0, and the multiple of a size that it then is; perhaps at another rate."""
        exposure = x[:, self.exposure]
        if self.rate is None:
            return np.ones(len(x)), exposure
        rate = self.rate(x) if rate is None else rate
        if not self.accumulates:
            return -np.expm1(-rate), exposure
        expected = rate * exposure + TINY**4
        return -np.expm1(-expected), events_if_any(expected)


@stored("amounts")
@dataclass(frozen=True)
class Amounts:
    """predictor: of the size, which is an amount over its multiple.

    steadying: the spread of the log amount shrinks as this power of the multiple, from the `typical` one.
    level_error: the relative standard error of the overall mean.
    """

    chance: ChanceOfAny
    predictor: Predictor
    typical: float
    steadying: float
    level_error: float

    def predict(self, x: Floats) -> Distribution:
        return self.joined(*self.chance(x), self.sizes(x))

    def sizes(self, x: Floats) -> Floats:
        return np.asarray(np.maximum(self.predictor.predict(x).quantiles(LEVELS), 0))

    def joined(self, chance: Floats, multiple: Floats, sizes: Floats) -> Distribution:
        amounts = distribution_of(self._summed(sizes, multiple))
        if self.chance.rate is None:
            return amounts
        return PointMass(amounts, np.zeros(len(chance)), np.minimum(1 - chance, 1 - 2.0**-53))

    def copula(self, x: Floats) -> Copula:
        chance, multiple = self.chance(x)
        amounts = self._summed(self.sizes(x), multiple)
        mean, square = chance * (amounts @ MASSES), chance * (amounts**2 @ MASSES)
        return shared_level(self.level_error, np.sqrt(np.maximum(square / (mean**2 + TINY**8) - 1, 0)))

    def _summed(self, sizes: Floats, multiple: Floats) -> Floats:
        """Tables with the `multiple` of the sizes' mean, in which nothing falls as that rises."""
        if not self.steadying:
            return multiple[:, None] * sizes
        steadied = [self._steadied(sizes[at], multiple[at]) for at in blocks(len(sizes), _BLOCK)]
        return np.concatenate([sizes[:0], *steadied])

    def _steadied(self, sizes: Floats, multiple: Floats) -> Floats:
        """From a ladder of tables for each row, each above the last, between two of which its mean lies."""
        mean = sizes @ MASSES + TINY**8
        shapes = (sizes / mean[:, None] + TINY)[:, None] ** (_MULTIPLES**-self.steadying)[:, None]
        ladder = np.maximum.accumulate(shapes * (_MULTIPLES / (shapes @ MASSES))[..., None], axis=1)
        rungs, wanted = ladder @ MASSES, multiple / self.typical
        beyond = wanted / np.clip(wanted, rungs[:, 0], rungs[:, -1])
        table = read_off(ladder, rungs, wanted)
        return np.asarray(table * (beyond * mean * self.typical)[:, None])


def fit_chance(data: Dataset, exposure: Floats) -> tuple[ChanceOfAny, Floats | None]:
    """From shuffled rows. Also the held-out rates of the first ones."""
    assert data.roles.exposure is not None
    if data.y.all():
        return ChanceOfAny(data.roles.exposure, None, False), None

    def loss(fitted: FittedRate, over: Floats) -> float:
        rows = slice(len(fitted.held_out))
        expected = fitted.held_out * over[rows]
        return float(data.weight[rows] @ np.where(data.y[rows] > 0, -np.log(-np.expm1(-expected)), expected))

    flat, rising = ((fit_rate(data, over, is_counted=False), over) for over in (exposure**0, exposure))
    accumulates = loss(*rising) <= loss(*flat) + _LEAST_EVIDENCE
    fitted = (rising if accumulates else flat)[0]
    return ChanceOfAny(data.roles.exposure, fitted.rate, accumulates), fitted.held_out


def fit_amounts(
    data: Dataset, chance: ChanceOfAny, rates: Floats | None, positive: Ints, of_sizes: Fit
) -> tuple[Amounts, HeldOut]:
    """rates: as `fit_chance` gave them. of_sizes: a fit to the sizes of the rows in `positive`."""
    multiple = chance(data.x)[1]
    spread = np.sqrt(np.cov(data.y, aweights=data.weight) / len(data.y))
    error = float(spread / np.average(data.y, weights=data.weight))
    model = Amounts(chance, of_sizes.predictor, float(np.exp(np.log(multiple[positive]).mean())), 0.0, error)

    rows, sizes = (
        positive[of_sizes.scored.rows],
        np.maximum(of_sizes.scored.distribution.quantiles(LEVELS), 0),
    )

    def loss(steadying: float) -> float:
        tried = replace(model, steadying=steadying, chance=replace(chance, rate=None))
        quantiles = tried.joined(np.ones(len(rows)), multiple[rows], sizes).quantiles(TAU)
        losses = pinball_loss(data.y[rows, None], quantiles, TAU).mean(axis=1) / (
            quantiles.mean(axis=1) + TINY
        )
        return float(data.weight[rows] @ losses) * (1 + _STEADYING_GAIN * bool(steadying))

    model = replace(model, steadying=min(_STEADYINGS, key=loss))
    if rates is None:
        return model, HeldOut(model.joined(*chance(data.x[rows]), sizes), rows)

    # The sizes' model saw no row that is 0, so its plain answers are held out for those.
    zeros = np.flatnonzero(data.y == 0)
    stands_for = len(zeros) / min(len(zeros), _SCORED_ZEROS) * len(rows) / len(positive)
    zeros = zeros[:_SCORED_ZEROS]
    weight = np.r_[np.ones(len(rows)), np.full(len(zeros), stands_for)]
    rows, sizes = np.r_[rows, zeros], np.r_[sizes, model.sizes(data.x[zeros])]
    assert chance.rate is not None
    held_out = np.r_[rates, chance.rate(data.x[len(rates) :])][rows]
    return model, HeldOut(model.joined(*chance(data.x[rows], held_out), sizes), rows, weight=weight)
