"""Stacking: the convex weights of candidates with the least held-out pinball loss."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import optimize

from qgp.core.data import Bools, Floats, Ints
from qgp.core.ensemble.levels import LEVELS, SCORES, smoother
from qgp.core.ensemble.members import Ensemble, Fitted
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.numerics.arrays import TINY

# The loss is taken at nine levels, from about 3% to 97%; the others would add only time.
_COMPARED = np.abs(SCORES[:, None] - [-1.9, -1.5, -1.1, -0.6, 0, 0.6, 1.1, 1.5, 1.9]).argmin(axis=0)
_WILD = 10  # times the 95th percentile of the errors
_HOPELESS = 10  # times the best loss; such a candidate would only spoil the optimiser's scale
# The pull toward equal weights, in typical errors of one row, so that it fades as rows are added. It is
# the design effect, and at least this: with less, weights follow the luck of a small table.
_LEAST_SHRINKAGE = 2.0
_MANY_DECADES = 1000  # the ninth decile of y over its first
_LEAST_SIZE = 0.1
_MEMBER_GAIN = 0.002  # the least fall in loss that pays for another member
_LEAST_WEIGHT = 0.03  # a lighter candidate does not pay for its predictions
# The optimiser sees a loss of about this size, and stops within a small part of one row's error.
_LOSS_SIZE, _STEPS, _ROW_TOLERANCE, _LEAST_TOLERANCE = 20, 30, 0.003, 1e-4


class Stacked(NamedTuple):
    """An ensemble, and its held-out `quantiles` (m, levels). kept: the places of its members among all."""

    ensemble: Ensemble
    quantiles: Floats
    kept: Ints


def stack(fitted: Sequence[Fitted], outcomes: Outcomes, rows: int) -> Stacked:
    """The best blend of members that were fitted to so many `rows`, without those that add little."""
    weights = stacking_weights(fitted, outcomes, _MEMBER_GAIN)
    kept = np.flatnonzero([own.any() for own in weights])
    if len(kept) < len(fitted):  # stack the rest alone, so that a plan needs no others to give the same
        rest = stack([fitted[place] for place in kept.tolist()], outcomes, rows)
        return rest._replace(kept=kept[rest.kept])
    pairs = list(zip(fitted, weights, strict=True))
    members = tuple(each.member.keeping(own > 0) for each, own in pairs)
    ensemble = Ensemble(members, tuple(own[own > 0] for own in weights), smoother(rows))
    candidates = [table for each, own in pairs for table in compress(each.quantiles, own > 0)]
    return Stacked(ensemble, ensemble.blend(candidates), kept)


def stacking_weights(fitted: Sequence[Fitted], outcomes: Outcomes, least_gain: float) -> list[Floats]:
    """For each member, its candidates' weights; all 0 if it lowers the loss by less than `least_gain`."""
    loss, member = _loss_of(fitted, outcomes)
    weights = loss.prune(member, least_gain)
    return [weights[member == each] for each in range(len(fitted))]


def convex_weights(tables: list[Floats], outcomes: Outcomes) -> Floats:
    """Of candidates' quantiles (m, levels)."""
    return BlendLoss(tables, outcomes).solve(np.ones(len(tables), bool))[0]


def stacking_gain(rivals: Sequence[Fitted], newcomer: Fitted, outcomes: Outcomes) -> float:
    """The share by which the newcomer lowers the stack's loss, at the first rows: those of `outcomes`."""
    loss, member = _loss_of([*rivals, newcomer], outcomes)
    return 1 - loss.solve(member <= len(rivals))[1] / loss.solve(member < len(rivals))[1]


def _loss_of(fitted: Sequence[Fitted], outcomes: Outcomes) -> tuple["BlendLoss", Ints]:
    """The loss over all the candidates, and the member that each belongs to."""
    member = np.repeat(range(len(fitted)), [len(each.quantiles) for each in fitted])
    tables = [table[: len(outcomes.y)] for each in fitted for table in each.quantiles]
    return BlendLoss(tables, outcomes), member


def _with_small_rows_heard(outcomes: Outcomes, candidates: list[Floats]) -> Outcomes:
    """Where y spans many decades, the loss sees only the largest rows, and accepts nonsense for the rest.

    A row that is expected to be small then counts as if it were `_LEAST_SIZE` of the large ones.
    """
    small, large = np.quantile(outcomes.y, [0.1, 0.9])
    if outcomes.y.min() <= 0 or large < _MANY_DECADES * small:
        return outcomes
    expected = np.median([table[:, len(SCORES) // 2] for table in candidates], axis=0)
    boost = np.maximum(_LEAST_SIZE * large / np.maximum(expected, small), 1)
    return replace(outcomes, weight=outcomes.weight * boost)


class BlendLoss:
    """The loss of convex weights on candidates, each (m, levels), with a pull toward equal ones.

    The blend is held within the outcomes' limits, as an answer is; the candidates themselves are not.
    """

    def __init__(self, candidates: list[Floats], outcomes: Outcomes) -> None:
        outcomes = _with_small_rows_heard(outcomes, candidates)
        y, (floor, cap) = outcomes.y[:, None], outcomes.limits
        compared = np.array([candidate[:, _COMPARED] for candidate in candidates])
        answered = y - np.clip(compared, floor, cap)
        least_error = np.abs(answered).mean(axis=2).min(axis=0)
        ceiling = _WILD * np.quantile(least_error, 0.95) + TINY
        # A wild row pulls the same way from any distance, so bring it near, where it cannot swamp the sum.
        y = y - (np.maximum(least_error - ceiling, 0) * np.sign(answered[0, :, 0]))[:, None]
        typical_error = np.minimum(least_error, ceiling).mean() + TINY
        scale = outcomes.weight[:, None] / typical_error / len(_COMPARED)
        self._errors = ((y - compared) * scale).reshape(len(candidates), -1)
        self._error_range = [((y - limit) * scale).repeat(len(_COMPARED)) for limit in (cap, floor)]
        self._tau = np.tile(LEVELS[_COMPARED], len(y))
        self._rows = len(y)
        self._loss_alone = self._pinball(self._errors)[0]
        is_below = answered[self._loss_alone.argmin()] < 0
        design_effect = outcomes.design_effect(is_below.mean(axis=1))
        self._shrinkage = max(design_effect, _LEAST_SHRINKAGE)

    def _pinball(self, errors: Floats) -> tuple[Floats, Floats]:
        """The loss of errors (..., m · levels), and its slope in each."""
        answered = np.minimum(np.maximum(errors, self._error_range[0]), self._error_range[1])
        slope = self._tau - (answered < 0)
        return np.vecdot(answered, slope), slope * (answered == errors)

    def solve(self, allowed: Bools) -> tuple[Floats, float]:
        """The best weights among the allowed candidates, and their loss."""
        least = self._loss_alone[allowed].min()
        allowed = allowed & (self._loss_alone <= _HOPELESS * least)
        errors, count = self._errors[allowed], int(allowed.sum())
        unit = max(self._rows, least) / _LOSS_SIZE

        def loss(weights: Floats) -> tuple[float, Floats]:
            pinball, slope = self._pinball(weights @ errors)
            pull = self._shrinkage * weights
            return float(pinball + weights @ pull) / unit, (errors @ slope + 2 * pull) / unit

        def descend(start: Floats) -> Floats:
            found = optimize.minimize(
                loss,
                start,
                jac=True,
                method="SLSQP",
                bounds=[(0, 1)] * count,
                constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like},
                options={"maxiter": _STEPS, "ftol": max(_ROW_TOLERANCE / unit, _LEAST_TOLERANCE)},
            )
            return np.asarray(found.x)

        best = descend(np.full(count, 1 / count))
        # Where the blend lies beyond a limit the loss is flat, and a descent can stall there.
        alone = np.eye(count)[self._loss_alone[allowed].argmin()]
        if loss(alone)[0] < loss(best)[0]:
            best = descend(alone)
        weights = np.zeros(len(allowed))
        weights[allowed] = np.where(best < min(_LEAST_WEIGHT, best.max()), 0, best)
        weights /= weights.sum()
        return weights, loss(weights[allowed])[0]

    def prune(self, member: Ints, least_gain: float) -> Floats:
        """The best weights, without each `member` that gains less than `least_gain`."""
        weights, loss = self.solve(np.ones(len(member), bool))
        lightest_first = np.argsort(np.bincount(member, weights), kind="stable")
        for dropped in lightest_first[:-1]:
            others = (member != dropped) & (np.bincount(member, weights)[member] > 0)
            if weights[member == dropped].any() and others.any():
                fewer, worse = self.solve(others)
                if worse < loss * (1 + least_gain):
                    weights, loss = fewer, worse
        return weights
