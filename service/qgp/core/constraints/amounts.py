"""Amounts over an exposure, of which many may be 0: a chance of any, times a multiple of one amount's size.

With events at a rate, a longer exposure makes an amount likelier, and then the sum of more events. The chance
and the multiple both rise with the exposure, and their product is proportional to it, and so is the mean.
"""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.constraints.counts import events_if_any, expected, fit_rate, level_error, shared_level
from qgp.core.constraints.tables import LEVELS, MASSES, distribution_of, read_off
from qgp.core.data import UNSEEN, Bools, Dataset, Floats
from qgp.core.distributions import Distribution, PointMass
from qgp.core.distributions.copula import Copula
from qgp.core.fit import TAU, Fit, HeldOut, Predictor
from qgp.core.numerics.arrays import TINY, blocks
from qgp.core.regression import Design, Linear, regress
from qgp.core.scoring.scores import pinball_loss
from qgp.core.state import stored

_STEADYINGS = 0.0, 0.25, 0.5  # from sizes that are one row's own, to sums of independent events
_STEADYING_GAIN = 0.005  # the share of loss that it must save
_MULTIPLES = 2.0 ** np.arange(-3, 6)  # of the typical one; beyond these, a spread changes no more
_LEAST_EVIDENCE = 3.0  # in held-out log likelihood, that zeros have no regard to the exposure
_SCORED_ZEROS = 10_000  # each stands for several if there are more
_SCALED_ROWS = 50_000  # that are fitted; each takes up to a few hundred numbers
_LEAST_VARIANCE = 1e-6  # of log sizes, which a fixed price would leave with none
_BLOCK = 256


@stored("chance_of_any")
@dataclass(frozen=True)
class ChanceOfAny:
    """log_rate: that of events, if some amounts were 0. accumulates: whether exposure makes zeros rarer."""

    exposure: int
    log_rate: Linear | None
    accumulates: bool

    def __call__(self, x: Floats, held_out: Floats | None = None) -> tuple[Floats, Floats]:
        """The chance that y is not 0, and the multiple of a size that it then is; perhaps at another rate."""
        exposure = x[:, self.exposure]
        if self.log_rate is None:
            return np.ones(len(x)), exposure
        events = expected(self.log_rate(x) if held_out is None else held_out, exposure**self.accumulates)
        return -np.expm1(-events), events_if_any(events) if self.accumulates else exposure

    def are_sizes(self, y: Floats) -> Bools:
        """Which amounts are left to the model of their size. With no rate, any zeros are too."""
        return (y > 0) | (self.log_rate is None)


@stored("amounts")
@dataclass(frozen=True)
class Amounts:
    """predictor: of the size, which is an amount over its multiple.

    log_scale: under an order, sizes are also over this, which alone sees the ordered columns.
    steadying: the spread of the log amount shrinks as this power of the multiple, from the `typical` one.
    level_error: as `level_error` gives.
    widening: an update's factor on the spread of the size, which leaves its mean alone.
    in_time: whether the sizes are series, whose model says how their errors go together.
    """

    chance: ChanceOfAny
    log_scale: Linear | None
    predictor: Predictor
    typical: float
    level_error: float
    steadying: float = 0.0
    widening: float = 1.0
    in_time: bool = False

    def predict(self, x: Floats) -> Distribution:
        return self.joined(*self.chance(x), self.sizes(x))

    def sizes(self, x: Floats) -> Floats:
        sizes = self.predictor.predict(x).quantiles(LEVELS)
        return sizes if self.log_scale is None else expected(self.log_scale(x)[:, None], sizes)

    def copula(self, x: Floats) -> Copula:
        return self.predictor.copula(x) if self.in_time else shared_level(self.predict(x), self.level_error)

    def describe(self) -> dict[str, object]:
        return {"family": "amounts", "accumulates": self.chance.accumulates, "steadying": self.steadying}

    def joined(self, chance: Floats, multiple: Floats, sizes: Floats) -> Distribution:
        sizes = np.maximum(sizes, 0)
        if self.widening != 1:
            mean = (sizes @ MASSES)[:, None]
            ratio = sizes / (mean + TINY**8) + TINY
            # A power keeps small sizes above 0, and a line keeps the tail as light as it was.
            wider = np.where(ratio < 1, ratio**self.widening, 1 + self.widening * (ratio - 1))
            sizes = wider * mean / (wider @ MASSES)[:, None]
        amounts = distribution_of(self._summed(sizes, multiple))
        return PointMass(amounts, np.zeros(len(chance)), np.minimum(1 - chance, 1 - 2.0**-53))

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
        return np.asarray(read_off(ladder, rungs, wanted) * (beyond * mean * self.typical)[:, None])


def fit_chance(data: Dataset, rng: np.random.Generator) -> tuple[ChanceOfAny, Floats]:
    """To shuffled rows. Also gives their held-out log rates."""
    column = data.roles.exposure
    assert column is not None
    if data.y.all() or data.roles.time is not None:  # a series needs its zeros in their places
        return ChanceOfAny(column, None, False), np.zeros(len(data.y))
    fitted, losses = [], []
    for accumulates in (False, True):
        exposure = data.x[:, column] ** accumulates
        log_rate, held_out = fit_rate(
            data.ignoring([column, data.roles.group]), exposure, rng, is_counted=False
        )
        events = expected(held_out, exposure)
        fitted.append((ChanceOfAny(column, log_rate, accumulates), held_out))
        losses.append(data.weight @ np.where(data.y > 0, -np.log(-np.expm1(-events)), events))
    return fitted[int(losses[1] <= losses[0] + _LEAST_EVIDENCE)]


def fit_scale(sizes: Dataset, rng: np.random.Generator) -> tuple[Linear | None, Floats]:
    """The log of the sizes' scale if they have an order, and each one's held-out scale."""
    if not sizes.roles.ordered:
        return None, np.ones(len(sizes.y))
    sample = replace(sizes, y=np.log(sizes.y)).ignoring([sizes.roles.group]).take(slice(_SCALED_ROWS))

    def derivatives(values: Floats) -> tuple[Floats, Floats]:
        variance = np.average((sample.y - values) ** 2, weights=sample.weight) + _LEAST_VARIANCE
        return (sample.y - values) / variance, np.full(len(values), 1 / variance)

    log_scale, held_out = regress(Design.of(sample, rng), sample.weight, sample.y.mean(), derivatives)
    return log_scale, np.exp(np.r_[held_out, log_scale(sizes.x[_SCALED_ROWS:])])


def fit_amounts(
    data: Dataset, of_chance: tuple[ChanceOfAny, Floats], of_scale: tuple[Linear | None, Floats], left: Fit
) -> tuple[Amounts, HeldOut]:
    """From what `fit_chance` and `fit_scale` gave, and a fit to what they have `left` of the rows above 0."""
    (chance, log_rates), (log_scale, scales) = of_chance, of_scale
    positive, zeros = np.flatnonzero(chance.are_sizes(data.y)), np.flatnonzero(~chance.are_sizes(data.y))
    rows = positive[left.scored.rows]
    sizes = left.scored.distribution.quantiles(LEVELS) * scales[left.scored.rows, None]
    multiple = chance(data.x[rows])[1]
    typical = float(np.exp(np.log(multiple).mean()))
    model = Amounts(
        chance,
        log_scale,
        left.predictor,
        typical,
        level_error(data, data.y),
        in_time=data.roles.time is not None,
    )

    def loss(steadying: float) -> float:
        quantiles = (
            replace(model, steadying=steadying).joined(np.ones(len(rows)), multiple, sizes).quantiles(TAU)
        )
        losses = pinball_loss(data.y[rows, None], quantiles, TAU).mean(axis=1)
        relative = data.weight[rows] @ (losses / (quantiles.mean(axis=1) + TINY))
        return float(relative) * (1 + _STEADYING_GAIN * bool(steadying))

    model = replace(model, steadying=min(_STEADYINGS, key=loss))

    # The sizes' model saw no row that is 0, so its plain answers are held out for those.
    stands_for = max(len(zeros) / _SCORED_ZEROS, 1) * len(rows) / len(positive)
    zeros = zeros[:_SCORED_ZEROS]
    weight, x = np.r_[np.ones(len(rows)), np.full(len(zeros), stands_for)], data.x[zeros]
    if data.roles.group is not None:
        x[:, data.roles.group] = UNSEEN
    rows, sizes = np.r_[rows, zeros], np.r_[sizes, model.sizes(x)]
    return model, HeldOut(model.joined(*chance(data.x[rows], log_rates[rows]), sizes), rows, weight=weight)
