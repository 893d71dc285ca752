"""A mixture cure model: a logistic regression of whether a case ever ends, and a `Tobit` model of when.

EM fits the two in turn. A censored row counts in the second by the chance that it is yet to end.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.censoring.regressors import Regressors, likelier_variances, posterior
from qgp.core.censoring.tobit import Tobit
from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Dataset, Floats, Ints, Roles
from qgp.core.numerics.arrays import blocks
from qgp.core.scoring.kaplan_meier import kaplan_meier
from qgp.core.state import stored

_ROUNDS = 3  # of EM, which Kaplan-Meier starts near its end
_SWEEPS = 12  # of Newton's method and of the variances together
_VARIANCES = 25.0, 0.3, 0.1, 0.005  # in log odds, for each kind of `Regressors`; where the search starts
_LONGEST_STEP = 3  # in log odds: Newton's method overshoots for a row that is confidently wrong
_MOST_LOG_ODDS = 12
_LEAST_WEIGHT = 1e-6
_SAMPLED_ROWS = 10_000  # of those seen, and as many of the censored, so that a rare ending keeps its rows
_BLOCK = 4096


@stored("chance_of_ending")
@dataclass(frozen=True)
class ChanceOfEnding:
    """P(the event ever comes | x)."""

    regressors: Regressors
    coefficients: Floats

    def __call__(self, x: Floats) -> Floats:
        return _chance(self.regressors(x) @ self.coefficients)


@dataclass(frozen=True)
class Cure:
    """For each row (n,): its `held_out` chance of ending, and its chance to end given what was seen of it.

    gain: in held-out log likelihood, over a `Tobit` model in which every case ends.
    likeness: the mean chance of the rows that outlast the plateau's start, over that of the rows that ended.
    """

    chance: ChanceOfEnding
    held_out: Floats
    will_end: Floats
    gain: float
    likeness: float

    @classmethod
    def fit(cls, rows: Dataset, plateau: float, rng: np.random.Generator, config: AutoConfig) -> "Cure":
        """To shuffled, distinct rows, whose survival curve is nearly level past `plateau`."""
        assert rows.seen is not None
        rows = replace(rows.ignoring([rows.roles.clock]), roles=Roles(calendar=rows.roles.calendar))
        seen, last = np.asarray(rows.seen), rows.y[rows.seen].max()
        taught, weight = _sample(seen, rows.weight, rng)
        data = replace(rows.take(taught), weight=weight)
        regressors, design = Regressors.fit(replace(data, y=seen[taught].astype(float)), rng, config)

        def passed(cdf: Floats, y: Floats) -> Floats:
            """Nothing tells a case that outlasts every ending from one that never ends (Taylor, 1995)."""
            return np.where(y >= last, 1.0, cdf)

        will_end, power = _by_kaplan_meier(data.y, seen[taught], weight, plateau), None
        for _ in range(_ROUNDS):
            ending = replace(data, weight=weight * np.maximum(will_end, _LEAST_WEIGHT))
            tobit = Tobit.fit(ending, rng, config, power)
            power, ended = tobit.warp.power, passed(tobit.held_out.cdf(data.y), data.y)
            coefficients, held_out = _regress(design, regressors.kind, seen[taught], ended, weight)
            will_end = _given(held_out, seen[taught], ended)

        of_seen = np.log(held_out) + tobit.log_likelihoods(data)
        mixed = np.where(seen[taught], of_seen, np.log1p(-held_out * tobit.held_out.cdf(data.y)))
        gain = float(weight @ (mixed - Tobit.fit(data, rng, config).log_likelihoods(data)))

        outlasts = ~seen[taught] & (data.y > plateau)
        of_outlasting, of_ended = (
            np.average(held_out, weights=weight * each) for each in (outlasts, seen[taught])
        )

        chance = ChanceOfEnding(regressors, coefficients)
        chances, cdf = np.empty((2, len(seen)))
        chances[taught], cdf[taught] = held_out, ended
        rest = np.setdiff1d(np.arange(len(seen)), taught)
        for own in (rest[block] for block in blocks(len(rest), _BLOCK)):
            chances[own], cdf[own] = chance(rows.x[own]), tobit.predict(rows.x[own]).cdf(rows.y[own])
        return cls(
            chance, chances, _given(chances, seen, passed(cdf, rows.y)), gain, float(of_outlasting / of_ended)
        )


def _sample(seen: Bools, weight: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Shuffled rows, and weights that keep the table's share of seen ones."""
    kinds = np.flatnonzero(~seen), np.flatnonzero(seen)
    stands_for = np.array([max(len(each) / _SAMPLED_ROWS, 1) for each in kinds])
    rows = rng.permutation(np.concatenate([each[:_SAMPLED_ROWS] for each in kinds]))
    return rows, weight[rows] * (stands_for / stands_for.min())[seen[rows].astype(int)]


def _by_kaplan_meier(y: Floats, seen: Bools, weight: Floats, plateau: float) -> Floats:
    """Each row's chance to end, with no regard to x."""
    curve = kaplan_meier(y, seen, weight)
    surviving, never = (np.interp(at, curve.values, curve.surviving) for at in (y, plateau))
    return np.where(seen, 1.0, 1 - never / np.maximum(surviving, max(float(never), _LEAST_WEIGHT)))


def _chance(log_odds: Floats) -> Floats:
    return np.asarray(special.expit(np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)))


def _given(chance: Floats, seen: Bools, ended: Floats) -> Floats:
    """The chance to end, by Bayes' rule. ended: the share of ending cases that are over by each row's y."""
    return np.where(seen, 1.0, chance * (1 - ended) / (1 - chance * ended))


def _regress(design: Floats, kind: Ints, seen: Bools, ended: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The coefficients and each row's held-out chance, by Laplace's approximation.

    A seen row has the likelihood p, and a censored one 1 − p · ended. So one that has just begun has no say.
    """
    variances = np.array(_VARIANCES)
    log_odds = np.full(len(seen), special.logit(np.average(seen, weights=weight)))
    for _ in range(_SWEEPS):
        chance = _chance(log_odds)
        will_end = _given(chance, seen, ended)
        slope, curvature = will_end - chance, chance * (1 - chance) - will_end * (1 - will_end)
        precision = weight * np.maximum(curvature, np.abs(slope) / _LONGEST_STEP)
        pull = precision * log_odds + weight * slope
        mean, root = posterior(design, precision, pull, variances[kind])
        log_odds, variances = design @ mean, likelier_variances(variances, kind, mean, root)
    doubt = np.square(design @ root.T).sum(axis=1)
    return mean, _chance((log_odds - doubt * pull) / np.maximum(1 - doubt * precision, _LEAST_WEIGHT))
