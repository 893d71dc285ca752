"""Combining candidates' leave-one-out quantiles, and calibrating the result."""

import numpy as np
from scipy import optimize

from qgp.core.auto.distributions import Knots
from qgp.core.auto.numerics import effective_rows, weighted_quantiles
from qgp.core.auto.shape import LEVELS, SCORES
from qgp.core.data import Bools, Floats, Ints

_COMPARED = np.abs(SCORES[:, None] - [-1.9, -1.5, -1.1, -0.6, 0, 0.6, 1.1, 1.5, 1.9]).argmin(axis=0)
_HOPELESS = 10  # times the best loss; such a candidate would only spoil the optimiser's scale
_PULL = 0.7  # toward equal shares, in typical errors of one row; it fades as rows are added


class Stack:
    """Finds the convex shares of candidates, each (n, levels), with the least pinball loss."""

    def __init__(self, candidates: list[Floats], y: Floats, weight: Floats) -> None:
        errors = np.array([y[:, None] - candidate[:, _COMPARED] for candidate in candidates])
        best = np.abs(errors).mean(axis=2).min(axis=0)
        ceiling = 10 * np.quantile(best, 0.95) + 1e-12
        # A wild row pulls the same way from any distance, so bring it near, where it cannot swamp the sum.
        errors -= (np.maximum(best - ceiling, 0) * np.sign(errors[0, :, 0]))[:, None]
        errors *= weight[:, None] / (np.minimum(best, ceiling).mean() + 1e-12) / len(_COMPARED)
        self.errors, self.tau = errors.reshape(len(candidates), -1), np.tile(LEVELS[_COMPARED], len(y))
        self.rows, self.alone = len(y), np.vecdot(self.errors, self.tau - (self.errors < 0))

    def solve(self, allowed: Bools) -> tuple[Floats, float]:
        """The best shares among the allowed candidates, and their loss."""
        least = self.alone[allowed].min()
        allowed = allowed & (self.alone <= _HOPELESS * least)
        errors, count, unit = self.errors[allowed], int(allowed.sum()), max(self.rows, least) / 20

        def loss(shares: Floats) -> tuple[float, Floats]:
            gradient = errors @ (self.tau - (shares @ errors < 0))
            return shares @ (gradient + _PULL * shares) / unit, (gradient + 2 * _PULL * shares) / unit

        found = optimize.minimize(
            loss,
            np.full(count, 1 / count),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * count,
            constraints=optimize.LinearConstraint(np.ones(count), 1, 1),
            options={"maxiter": 30, "ftol": max(0.003 / unit, 1e-4)},
        ).x
        shares = np.zeros(len(allowed))
        shares[allowed] = np.where(found < min(0.03, found.max()), 0, found)
        shares /= shares.sum()
        return shares, loss(shares[allowed])[0]

    def prune(self, owner: Ints, worth: float) -> Floats:
        """The best shares, without each `owner` of candidates that lowers the loss by less than `worth`."""
        shares, loss = self.solve(np.ones(len(owner), bool))
        for dropped in np.argsort(np.bincount(owner, shares), kind="stable")[:-1]:
            others = (owner != dropped) & (np.bincount(owner, shares)[owner] > 0)
            if shares[owner == dropped].any() and others.any():
                fewer, worse = self.solve(others)
                if worse < loss * (1 + worth):
                    shares, loss = fewer, worse
        return shares


def calibrate(knots: Floats, y: Floats, weight: Floats) -> Floats:
    """The normal scores that the stacked `knots` (n, levels) really have, judged by how often y is below.

    A mean of quantiles is wider than it need be, since its centre is better than any one candidate's.
    """
    count = effective_rows(weight)
    score = np.clip(Knots(SCORES, knots, np.zeros(2)).score(y), -6, 6)
    seen = count * np.minimum(LEVELS, 1 - LEVELS) >= 4
    if seen.sum() < 3:
        return np.asarray(SCORES)
    found = weighted_quantiles(score, weight, LEVELS[seen])
    shift = np.interp(SCORES, SCORES[seen], found - SCORES[seen])
    nearby = np.exp(-(((SCORES[:, None] - SCORES) / (4.0 / count**0.4)) ** 2) / 2)
    nominal = SCORES + count / (count + 100.0) * (nearby @ shift) / nearby.sum(axis=1)
    nominal = np.maximum.accumulate(nominal - 0.2 * SCORES) + 0.2 * SCORES
    return np.asarray(SCORES + np.interp(SCORES, nominal, SCORES - nominal))


def tail_bend(scores: Floats, knots: Floats) -> Floats:
    """For each tail, how fast the typical row's slope in score grows at the last knots."""
    bends = []
    for outer, middle, inner in ((0, 2, 4), (-1, -3, -5)):
        last = np.median(knots[:, outer] - knots[:, middle]) / (scores[outer] - scores[middle])
        before = np.median(knots[:, middle] - knots[:, inner]) / (scores[middle] - scores[inner])
        bends.append(2 * (last - before) / ((before + 1e-300) * abs(scores[outer] - scores[inner])))
    return np.asarray(np.clip(bends, 0.1, 3))
