"""A mixture cure model: a logistic regression of whether a case ever ends, and a `Tobit` model of when.

EM fits the two in turn. A censored row counts in the second by the chance that it is yet to end.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.censoring.plateau import plateau_start
from qgp.core.censoring.tobit import Tobit
from qgp.core.data import Bools, Dataset, Floats, Roles
from qgp.core.numerics.arrays import blocks
from qgp.core.regression import Design, Linear, regress, sampled
from qgp.core.scoring.kaplan_meier import kaplan_meier

_ROUNDS = 3  # of EM, which Kaplan-Meier starts near its end
_MOST_LOG_ODDS = 12
_LEAST_WEIGHT = 1e-6
_SAMPLED_ROWS = 10_000  # of those seen, and as many of the censored
_BLOCK = 4096
_LEAST_GAIN = 3.0  # in held-out log likelihood, over a model in which every case ends: odds of 20 to 1
# The mean chance of the rows that outlast the others, over that of the rows that ended. With less, they are
# of a kind of their own, which may just take longer. So it is with a large shop that always sells out.
_LEAST_LIKENESS = 0.05


@dataclass(frozen=True)
class Cure:
    """For each row (n,): its `held_out` chance of ending, and its chance to end given what was seen of it.

    is_convincing: whether the features alone cannot account for the rows that outlast the others.
    """

    log_odds: Linear
    held_out: Floats
    will_end: Floats
    is_convincing: bool


def fit_cure(rows: Dataset, order: Roles, rng: np.random.Generator) -> Cure | None:
    """To shuffled, distinct rows, if their endings die out. order: names any ordered columns."""
    assert rows.seen is not None
    plateau = plateau_start(rows.y, rows.seen, rows.weight)
    if plateau is None:
        return None
    taught, data = sampled(rows, rows.seen, _SAMPLED_ROWS, rng)
    seen, weight = rows.seen[taught], data.weight
    # What makes a duration longer makes it less likely to end.
    roles = replace(data.roles, increasing=order.decreasing, decreasing=order.increasing)
    design = Design.of(replace(data, y=seen.astype(float), roles=roles), rng)
    # Nothing tells a case that outlasts every ending from one that never ends (Taylor, 1995).
    outlasts_all = rows.y >= rows.y[rows.seen].max()

    will_end, power = _by_kaplan_meier(data.y, seen, weight, plateau), None
    for _ in range(_ROUNDS):
        tobit = Tobit.fit(replace(data, weight=weight * np.maximum(will_end, _LEAST_WEIGHT)), rng, power)
        power, cdf = tobit.warp.power, tobit.held_out.cdf(data.y)
        ended = np.where(outlasts_all[taught], 1, cdf)
        log_odds, held_out = _regress(design, weight, seen, ended)
        chance = chance_of(held_out)
        will_end = chance_given(chance, seen, ended)

    mixed = np.where(seen, np.log(chance) + tobit.log_likelihoods(data), np.log1p(-chance * cdf))
    gain = weight @ (mixed - Tobit.fit(data, rng).log_likelihoods(data))
    of_outlasting, of_ended = (
        np.average(chance, weights=weight * each) for each in (~seen & (data.y > plateau), seen)
    )
    is_convincing = bool(gain >= _LEAST_GAIN and of_outlasting >= _LEAST_LIKENESS * of_ended)

    chances = chance_of(log_odds(rows.x))
    over = np.concatenate([tobit.predict(rows.x[at]).cdf(rows.y[at]) for at in blocks(len(rows.y), _BLOCK)])
    chances[taught], over[taught] = chance, cdf
    return Cure(
        log_odds, chances, chance_given(chances, rows.seen, np.where(outlasts_all, 1, over)), is_convincing
    )


def chance_of(log_odds: Floats) -> Floats:
    return np.asarray(special.expit(np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)))


def _by_kaplan_meier(y: Floats, seen: Bools, weight: Floats, plateau: float) -> Floats:
    """Each row's chance to end, with no regard to x."""
    curve = kaplan_meier(y, seen, weight)
    surviving, never = (np.interp(at, curve.values, curve.surviving) for at in (y, plateau))
    return np.where(seen, 1.0, 1 - never / np.maximum(surviving, max(float(never), _LEAST_WEIGHT)))


def chance_given(chance: Floats, seen: Bools, ended: Floats) -> Floats:
    """The chance to end, by Bayes' rule. ended: the share of ending cases that are over by each row's y."""
    return np.where(seen, 1.0, chance * (1 - ended) / (1 - chance * ended))


def _regress(design: Design, weight: Floats, seen: Bools, ended: Floats) -> tuple[Linear, Floats]:
    """A seen row has the likelihood p, and a censored one 1 − p · ended. So one just begun has no say."""

    def derivatives(log_odds: Floats) -> tuple[Floats, Floats]:
        chance = chance_of(log_odds)
        will_end = chance_given(chance, seen, ended)
        return will_end - chance, chance * (1 - chance) - will_end * (1 - will_end)

    return regress(design, weight, special.logit(np.average(seen, weights=weight)), derivatives)
