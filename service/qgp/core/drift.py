"""A test of whether outcomes still follow their predicted distributions, which may be read after every row.

Each outcome gives a normal score z = Φ⁻¹(F(y)), which is standard normal while the model holds. Eight bets,
on a higher or lower level and on a wider or narrower spread, are likelihood ratios of those scores. They
start anew at every row, with stakes that sum to 1. So the total is an e-process (Shin, Ramdas and Rinaldo,
2023), and by Ville's inequality it ever reaches 1 / α with a probability of at most α.

No fitted model is exact, so each bet is against the nearest model within a tolerance. Rows whose errors go
together count for less. That allowance is estimated, so for them the bound rests on simulation.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics import TINY

Cause = Literal["higher", "lower", "wider", "narrower"]

FALSE_ALARMS = 0.05

_SHIFTS = 0.3, 0.85  # beyond the tolerance, in deviations: one bet is patient, and one quick
_STRETCHES = 1.25, 2.0
_CAUSES: tuple[Cause, ...] = ("higher",) * 2 + ("lower",) * 2 + ("wider",) * 2 + ("narrower",) * 2
_HALF_STAKED = (
    2000  # half of all stakes go on this many first rows; a late change is then found nearly as soon
)
_FARTHEST = 2.6  # a score counts as no further out than τ = 0.995, so that a few wild rows raise no alarm
_MEASURED, _FINITE = 4.5, 8.0  # beyond the first, scores are too crowded to show how neighbours differ
# The tolerance is a least one, plus this many standard errors of a mean and a log deviation from training.
_LEAST_TOLERANCE, _STANDARD_ERRORS, _MOST_TOLERANCE = 0.05, 2.0, 0.6
# Until rows show otherwise, neighbours are taken to be this correlated, on the strength of so many pairs.
_PRIOR_CORRELATION, _PRIOR_PAIRS = 0.5, 2
_CAUTION = 1.25  # the power of a design effect, whose estimate is the less sure the larger it is
# Slow wandering shows in the means of blocks. The latest are left out: a change must not excuse itself.
_BLOCKS, _LATEST = (10, 40, 160), 100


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


class DriftTest:
    """On `scores` (n,) in order of time, from a model that was trained on `trained` moments, groups or rows.

    clusters: (n,), equal for rows of one moment or one subject.
    """

    def __init__(self, scores: Floats, clusters: Ints, trained: int) -> None:
        cluster = _in_order_of_appearance(clusters)
        size = np.bincount(cluster)
        worth = size / (1 + (size - 1) * _correlation_within(scores, cluster))
        design_effect = _serial_design_effect(np.bincount(cluster, scores) / size, worth)
        error = _STANDARD_ERRORS * np.sqrt(design_effect[cluster] / trained)
        weight = (worth / size / design_effect**_CAUTION)[cluster]
        self._gains = weight[:, None] * _log_likelihood_ratios(scores, error)
        staked = np.r_[0, np.cumsum((1 / size)[cluster])]
        left = _HALF_STAKED / (_HALF_STAKED + staked)
        self._log_stakes = np.log(-np.diff(left) / len(_CAUSES))

    def alarm(self, start: int = 0, stop: int | None = None, level: float = FALSE_ALARMS) -> Alarm | None:
        """The first among these rows, from the bets that began there. `level` covers all spans together."""
        gains = self._gains[start:stop]
        total = np.cumsum(gains, axis=0)
        entered = self._log_stakes[start:stop, None] - (total - gains)
        wealth = total + np.logaddexp.accumulate(entered, axis=0)
        enough = np.flatnonzero(np.logaddexp.reduce(wealth, axis=1) >= -np.log(level))
        if not len(enough):
            return None
        found = int(enough[0])
        bet = int(wealth[found].argmax())
        return Alarm(_CAUSES[bet], start + int(entered[: found + 1, bet].argmax()), start + found)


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


def _in_order_of_appearance(labels: Ints) -> Ints:
    _, first, label = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[label])


def _correlation_within(scores: Floats, cluster: Ints) -> Floats:
    """For each cluster, that of two rows of one, as it and the earlier ones show."""
    order = np.argsort(cluster, kind="stable")
    z, own = scores[order], cluster[order]
    is_pair = (np.diff(own, prepend=-1) == 0) & _are_measured(z)
    return _running_correlation(z, is_pair)[np.flatnonzero(np.diff(own, append=-1))]


def _serial_design_effect(means: Floats, worth: Floats) -> Floats:
    """For each cluster, how many in a row say as much as one independent one, as those so far show."""
    z = np.clip(means, -_MEASURED, _MEASURED) * np.sqrt(worth)
    correlation = _running_correlation(z, _are_measured(means))
    of_neighbours = (1 + correlation) / (1 - correlation)
    return np.asarray(np.max([of_neighbours, *(_block_design_effect(z, size) for size in _BLOCKS)], axis=0))


def _block_design_effect(z: Floats, size: int) -> Floats:
    """From the differences between the means of blocks, less what chance may have added to them."""
    blocks = z[: len(z) // size * size].reshape(-1, size).mean(axis=1)
    count = np.arange(1, len(blocks))
    estimates = np.cumsum(size * np.diff(blocks) ** 2 / 2) / count / (1 + 3 / np.sqrt(count))
    settled = np.maximum(np.arange(len(z)) - _LATEST, 0) // size
    return np.asarray(np.r_[1, 1, estimates][settled])


def _are_measured(scores: Floats) -> Bools:
    """Whether a score and the one before lie within reach. Far outside, all rows look alike."""
    is_near = np.abs(scores) < _MEASURED
    return np.asarray(is_near & np.r_[False, is_near[:-1]])


def _running_correlation(z: Floats, is_pair: Bools) -> Floats:
    """Of each score with the one before, from their differences, which a change of level leaves alone."""
    before = np.roll(z, 1)
    differences = _PRIOR_PAIRS * (1 - _PRIOR_CORRELATION) + np.cumsum(is_pair * (z - before) ** 2 / 2)
    squares = _PRIOR_PAIRS + np.cumsum(is_pair * (z**2 + before**2) / 2)
    variances = np.minimum(squares, _PRIOR_PAIRS + np.cumsum(is_pair))
    return np.asarray(np.clip(1 - differences / variances, 0, 1 - TINY))
