"""A test of whether outcomes still follow their predicted distributions, which may be read after every row.

Each outcome gives a normal score z = Φ⁻¹(F(y)), which is standard normal while the model holds. Eight bets,
on a higher or lower level and on a wider or narrower spread, are likelihood ratios of those scores. They
start anew at every row, with stakes that sum to 1. So the total is an e-process (Shin, Ramdas and Rinaldo,
2023), and by Ville's inequality it ever reaches 1 / α with a probability of at most α.

No fitted model is exact, so each bet is against the nearest model within a tolerance. Rows whose errors go
together count for less. That allowance is estimated, so for them the bound rests on simulation.
Those of a random walk count for almost nothing, so a long run far outside the ranges is an alarm too.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special
from scipy.linalg import blas

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions.copula import Copula
from qgp.core.numerics.arrays import TINY, by_first_rows

Cause = Literal["higher", "lower", "wider", "narrower"]

FALSE_ALARMS = 0.05

_SHIFTS = 0.3, 0.85  # beyond the tolerance, in deviations: one bet is patient, and one quick
_STRETCHES = 1.25, 2.0
_CAUSES: tuple[Cause, ...] = ("higher",) * 2 + ("lower",) * 2 + ("wider",) * 2 + ("narrower",) * 2
# Half of all stakes go on this many first rows. A late change is then found nearly as soon as an early one.
_HALF_STAKED = 2000
_FARTHEST = 2.6  # a score counts as no further out than τ = 0.995, so that a few wild rows raise no alarm
_FINITE = 8.0
_WIDEST_STEP = 4.0  # between two neighbours' scores: a wild row must not make the others look independent
# The tolerance is a least one, plus this many standard errors of a mean and a log deviation from training.
_LEAST_TOLERANCE, _STANDARD_ERRORS, _MOST_TOLERANCE = 0.05, 2.0, 0.6
# Until rows show otherwise, neighbours are taken to be this correlated, on the strength of so many pairs.
_PRIOR_CORRELATION, _PRIOR_PAIRS = 0.5, 2
_CAUTION = 1.25  # the power of a design effect, whose estimate is the less sure the larger it is
# Slow wandering shows in the means of blocks. The latest are left out: a change must not excuse itself.
_BLOCKS, _LATEST = (10, 40, 160), 100
_RUN, _OUTSIDE = 20, 3.1  # so many clusters in a row, beyond τ = 0.001 or 0.999
_DRAWS = 400  # which give a foreseen design effect to within 7%
_OF_LEVEL = 3  # what the doubt about the level alone makes of one. The tolerance already allows for that.


@dataclass(frozen=True)
class Alarm:
    """The evidence sufficed at row `found`, and speaks most for a change at row `since`."""

    cause: Cause
    since: int
    found: int


def normal_scores(below: Floats, through: Floats, rng: np.random.Generator) -> Floats:
    """From P(Y < y) and P(Y ≤ y). A tie gets a level drawn between the two, which is uniform as any other.

    So does a y that is only known to be above some value, with `through` = 1.
    """
    level = below + rng.random(len(below)) * (through - below)
    return np.asarray(np.clip(special.ndtri(level), -_FINITE, _FINITE))


def straightened(scores: Floats, y: Floats, ends: Floats, tail: float) -> Floats:
    """The scores, but beyond each row's quantiles `ends` (n, 2) at `tail` and 1 − `tail`, linear in y.

    Far out in a tail, scores crowd together. After a large jump, neighbours would then look dependent.
    A y outside a range of no width has no scale, and gets NaN.
    """
    last, beyond = special.ndtri(1 - tail), y - np.clip(y, *ends.T)
    width = np.where(ends[:, 1] > ends[:, 0], ends[:, 1] - ends[:, 0], np.nan)
    with np.errstate(over="ignore"):
        linear = np.clip(last * (np.sign(beyond) + 2 * beyond / width), -1 / TINY, 1 / TINY)
    return np.where(beyond == 0, scores, linear)


def foreseen_design_effect(copula: Copula, rng: np.random.Generator) -> float:
    """Of a series' next moments, by the model's own account of how their errors go together."""
    draws = copula.draw(_DRAWS, rng)
    return float(len(draws) * draws.mean(axis=0).var() / _OF_LEVEL)


@dataclass(frozen=True)
class Evidence:
    """Outcomes in order of time, each field (n,).

    errors: the `scores` as `straightened`, from which the rows' dependence is estimated.
    clusters: equal for rows of one moment or one subject.
    foreseen: a least design effect. is_far: for a forecast from further back than any that was checked.
    """

    scores: Floats
    errors: Floats
    clusters: Ints
    foreseen: Floats
    is_far: Bools


class DriftTest:
    """Of a model that was trained on `trained` moments, groups or rows."""

    def __init__(self, evidence: Evidence, trained: int, false_alarms: float = FALSE_ALARMS) -> None:
        self._enough = 1 / false_alarms
        _, cluster = by_first_rows(evidence.clusters)
        size = np.bincount(cluster)
        worth = size / (1 + (size - 1) * _correlation_within(evidence.errors, cluster))
        means, errors = (np.bincount(cluster, each) / size for each in (evidence.scores, evidence.errors))
        self._first_rows = np.unique(cluster, return_index=True)[1]
        self._sides = np.sign(means) * (np.abs(means) > _OUTSIDE)

        staked = np.r_[0, np.cumsum((1 / size)[cluster])]
        left = _HALF_STAKED / (_HALF_STAKED + staked)
        self._stakes = -np.diff(left) / len(_CAUSES)

        of_neighbours = _neighbours_design_effect(errors * np.sqrt(worth))
        of_blocks = np.max([_block_design_effect(means * np.sqrt(worth), each) for each in _BLOCKS], axis=0)

        def gains() -> Floats:
            return _gains(
                evidence, np.maximum(of_neighbours, of_blocks)[cluster], (worth / size)[cluster], trained
            )

        self._gains = gains()
        if first := self.alarm():
            # From here on the blocks would take the change itself for wandering, and excuse later periods.
            last = cluster[: first.found + 1].max()
            of_blocks[last:] = of_blocks[last]
            self._gains = gains()

    def alarm(self, start: int = 0, stop: int | None = None) -> Alarm | None:
        """The first that these rows raise by themselves. `false_alarms` covers all spans together."""
        alarms = [each for each in (self._won_bet(start, stop), self._run_outside(start, stop)) if each]
        return min(alarms, key=lambda each: each.found, default=None)

    def _run_outside(self, start: int, stop: int | None) -> Alarm | None:
        own = slice(*self._first_rows.searchsorted([start, stop or len(self._gains)]))
        rows, total = self._first_rows[own], np.r_[0, np.cumsum(self._sides[own])]
        runs = np.flatnonzero(np.abs(total[_RUN:] - total[:-_RUN]) == _RUN)
        if not len(runs):
            return None
        cause: Cause = "higher" if self._sides[own][runs[0]] > 0 else "lower"
        return Alarm(cause, int(rows[runs[0]]), int(rows[runs[0] + _RUN - 1]))

    def _won_bet(self, start: int, stop: int | None) -> Alarm | None:
        gains, stakes = self._gains[start:stop], self._stakes[start:stop]
        if not len(gains):
            return None
        wealth = np.array([_wealth(factors, stakes) for factors in np.exp(gains.T)])
        with np.errstate(over="ignore"):
            enough = np.flatnonzero(wealth.sum(axis=0) >= self._enough)
        if not len(enough):
            return None
        found = int(enough[0])
        bet = int(wealth[:, found].argmax())
        own = gains[: found + 1, bet]
        since = (np.log(stakes[: found + 1]) - (np.cumsum(own) - own)).argmax()
        return Alarm(_CAUSES[bet], start + int(since), start + found)


def _wealth(factors: Floats, stakes: Floats) -> Floats:
    """Of one bet after each row: wealth = (the wealth before + stake) × factor, solved as a banded system.

    It may overflow, but only long after an alarm.
    """
    band = np.zeros((2, len(factors)), order="F")
    band[1, :-1] = -factors[1:]
    return np.asarray(blas.dtbsv(1, band, factors * stakes, lower=1, diag=1))


def _gains(evidence: Evidence, estimated: Floats, worth: Floats, trained: int) -> Floats:
    """(n, bets), in logs. From each row's `estimated` design effect, and its `worth` within its cluster."""
    design_effect = np.maximum(estimated, evidence.foreseen)
    error = _STANDARD_ERRORS * np.sqrt(design_effect / trained)
    gains = (worth / design_effect**_CAUTION)[:, None] * _log_likelihood_ratios(evidence.scores, error)
    # Far ahead, a range is mostly doubt about one unknown level. Rows that stay near it refute nothing.
    gains[np.ix_(evidence.is_far, np.array(_CAUSES) == "narrower")] = 0
    return np.asarray(gains)


def _log_likelihood_ratios(scores: Floats, error: Floats) -> Floats:
    """(n, bets). Each ratio has a mean of at most 1 for any normal scores within the tolerance."""
    offset = np.minimum(_LEAST_TOLERANCE + error, _MOST_TOLERANCE)
    widest = np.exp(2 * np.minimum(_LEAST_TOLERANCE + error / np.sqrt(2), _MOST_TOLERANCE))  # a variance
    z = np.clip(scores, -_FARTHEST, _FARTHEST)
    ratios = [shift * (sign * z - offset - shift / 2) / widest for sign in (1, -1) for shift in _SHIFTS]
    for stretch in _STRETCHES:
        ratios.append((1 - stretch**-2) * (z**2 - (stretch * offset) ** 2) / (2 * widest) - np.log(stretch))
    ratios += [np.log(stretch) - (stretch**2 - 1) * scores**2 * widest / 2 for stretch in _STRETCHES]
    return np.column_stack(ratios)


def _correlation_within(errors: Floats, cluster: Ints) -> Floats:
    """For each cluster, that of two rows of one, as it and the earlier ones show."""
    order = np.argsort(cluster, kind="stable")
    own = cluster[order]
    correlation = _running_correlation(errors[order], np.diff(own, prepend=-1) == 0)
    return correlation[np.flatnonzero(np.diff(own, append=-1))]


def _neighbours_design_effect(errors: Floats) -> Floats:
    """For each cluster, how many in a row say as much as one independent one, as those so far show."""
    correlation = _running_correlation(errors, np.arange(len(errors)) > 0)
    return (1 + correlation) / (1 - correlation)


def _block_design_effect(z: Floats, size: int) -> Floats:
    """From the differences between the means of blocks, less what chance may have added to them."""
    blocks = z[: len(z) // size * size].reshape(-1, size).mean(axis=1)
    count = np.arange(1, len(blocks))
    estimates = np.cumsum(size * np.diff(blocks) ** 2 / 2) / count / (1 + 3 / np.sqrt(count))
    settled = np.maximum(np.arange(len(z)) - _LATEST, 0) // size
    return np.asarray(np.r_[1, 1, estimates][settled])


def _running_correlation(z: Floats, is_pair: Bools) -> Floats:
    """Of each score with the one before, from their differences, which a change of level leaves alone."""
    before = np.roll(z, 1)
    steps = np.minimum(np.abs(z - before), _WIDEST_STEP)
    is_pair = is_pair & ~np.isnan(steps)
    differences = _PRIOR_PAIRS * (1 - _PRIOR_CORRELATION) + np.cumsum(np.where(is_pair, steps**2 / 2, 0))
    squares = _PRIOR_PAIRS + np.cumsum(np.where(is_pair, (z**2 + before**2) / 2, 0))
    variances = np.minimum(squares, _PRIOR_PAIRS + np.cumsum(is_pair))
    return np.asarray(np.clip(1 - differences / variances, 0, 1 - TINY))
