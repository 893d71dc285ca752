"""Putting a fit in order: choosing the axes, scoring the result, and noting where the rows say otherwise."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qgp.core.constraints.axes import Axis, Tracer, quantiles_at
from qgp.core.constraints.ordered import Ordered
from qgp.core.constraints.tables import LEVELS
from qgp.core.data import UNSEEN, Dataset, Floats
from qgp.core.distributions import Distribution
from qgp.core.fit import TAU, Fit, HeldOut, Order
from qgp.core.numerics.arrays import TINY, normal_scores
from qgp.core.numerics.linalg import ridge
from qgp.core.preprocessing import support
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.scoring.scores import pinball_loss

_KNOTS = 24, 10, 6  # the most on an axis, with one, two and three joint axes
_CHEAP = 0.015  # a rise in loss that is not worth a slower arrangement of the axes
_PREDICTIONS, _SCORED_ROWS = (
    20_000,
    (200, 4000),
)  # about so many score a lattice, at a number of rows in this range
_SAMPLED_ROWS = 5000  # that place the knots
_MOVED_ROWS = 400  # that show which way a column moves the answers
_LOSS_PER_DEVIATION = 0.25  # the mean pinball loss over `TAU` of a standard normal
_WIDENINGS = 1.1 ** np.r_[0:32, -8:0]
_WIDENING_GAIN = 0.02  # the share of loss that wider or narrower ranges must save
_CENTRAL = np.abs(LEVELS - 0.5) < 0.45
# Moves against the order count if they are so large beside the noise, or so many standard errors; and
# if they are most of a column's moves, or else so large that their removal shows in the loss.
_LEAST_MOVE, _MOVE_SCORE, _MOST_MOVES, _COSTLY_MOVE = 0.08, 3.0, 0.8, 0.25


class _Scored(NamedTuple):
    """An ordered model's `held_out` rows, and the rise in their loss as a share of the free model's."""

    model: Ordered
    held_out: HeldOut
    cost: float


def in_order(fit: Fit, table: Dataset, run: Run) -> Fit:
    """The same fit, if the table has no ordered column."""
    signs = dict.fromkeys(table.roles.increasing, 1) | dict.fromkeys(table.roles.decreasing, -1)
    if not signs:
        return fit
    data = distinct_rows(table, run.rng("order")).data.take(slice(_SAMPLED_ROWS))
    rest = data.ignoring(signs)
    others = OneHotEncoder.fit(rest.x, rest.levels)
    noise = _loss(fit.scored.distribution, fit.scored, table) / _LOSS_PER_DEVIATION + _least(table)
    tracer = Tracer(fit.predictor, data, others(data.x), noise)
    columns = [tracer.column(column, sign) for column, sign in signs.items()]
    columns.sort(key=lambda each: -each.effects.std())
    limits, grid = np.array(support.limits(table.y)), support.grid(table.y)

    best: _Scored | None = None
    for axes, joint in arrangements(tracer, columns):
        tried = _scored(Ordered(fit.predictor, axes, joint, others, limits, grid), fit.scored, table)
        best = tried if best is None or tried.cost < best.cost - _CHEAP else best
        if best.cost < _CHEAP:
            break
    assert best is not None

    against = tuple(column for column, sign in signs.items() if _is_against(tracer, column, sign, best.cost))
    return replace(
        fit,
        predictor=best.model,
        scored=best.held_out,
        others={name: _held_out(best.model, each, table)[0] for name, each in fit.others.items()},
        order=Order(best.cost, best.model.points, against),
    )


def arrangements(tracer: Tracer, columns: list[Axis]) -> Iterator[tuple[tuple[Axis, ...], int]]:
    """Axes for the columns, which come with the strongest first, and how many are joint. The quickest first.

    One index suits columns that move together, and a sum those that do not interact.
    """
    yield (tracer.axis(columns, _KNOTS[0]),), 1
    if len(columns) == 1:
        return
    alone = [tracer.axis([each], _KNOTS[0]) for each in columns]
    yield tuple(alone), 1
    for joint, knots in enumerate(_KNOTS[1 : len(columns)], 2):
        yield (*(tracer.axis([each], knots) for each in columns[:joint]), *alone[joint:]), joint


def _scored(model: Ordered, free: HeldOut, data: Dataset) -> _Scored:
    """With ranges as much wider, or narrower, as the held-out rows ask for."""
    scored, table = _held_out(model, free, data)
    wider = [replace(model, widening=float(each)) for each in _WIDENINGS]
    losses = [_loss(each.on_support(each.widened(table)), scored, data) for each in wider]
    best = int(np.argmin(losses)) if min(losses) < (1 - _WIDENING_GAIN) * losses[0] else 0
    scored = replace(scored, distribution=model.on_support(wider[best].widened(table)))
    before = _loss(free.distribution.take(np.arange(len(table))), scored, data)
    return _Scored(wider[best], scored, (losses[best] - before) / (before + _least(data)))


def _held_out(model: Ordered, free: HeldOut, data: Dataset) -> tuple[HeldOut, Floats]:
    """The first of the free model's held-out rows, as the ordered one would answer them; and their table.

    A model that has seen a row leans towards it, and the free one shows how far. The ordered one keeps
    some share of that, which a regression finds, and which is taken off.
    """
    count = min(int(np.clip(_PREDICTIONS // model.points, *_SCORED_ROWS)), len(free.rows))
    x, unseen = data.x[free.rows[:count]], free.distribution.take(np.arange(count)).quantiles(LEVELS)
    if free.validation == "by_group" and data.roles.group is not None:
        x[:, data.roles.group] = UNSEEN
    ordered, leaning = model.table(x), quantiles_at(model.predictor, x, LEVELS) - unseen
    scale = np.ptp(unseen[:, _CENTRAL], axis=1, keepdims=True)
    scale += scale.mean() + _least(data)
    moved, leant = ((each[:, _CENTRAL] / scale).ravel() for each in (ordered - unseen, leaning))
    kept = np.clip(moved @ leant / (leant @ leant + TINY), 0, 1)
    table = np.clip(np.sort(ordered - kept * leaning), *model.limits)
    weight, baseline = (None if each is None else each[:count] for each in (free.weight, free.baseline))
    return HeldOut(model.on_support(table), free.rows[:count], free.validation, weight, baseline), table


def _least(data: Dataset) -> float:
    """A size in y's units that is next to nothing."""
    return TINY * float(np.ptp(data.y))


def _loss(distribution: Distribution, scored: HeldOut, data: Dataset) -> float:
    losses = pinball_loss(data.y[scored.rows, None], distribution.quantiles(TAU), TAU).mean(axis=1)
    return float(np.average(losses, weights=data.weight[scored.rows]))


def _is_against(tracer: Tracer, column: int, sign: int, cost: float) -> bool:
    """Whether the free model's quantiles move the wrong way, when the column takes another usual value."""
    data = tracer.data.take(~np.isnan(tracer.data.x[:, column]))
    cells, rest = data.x[:, column], data.ignoring([column])
    design = np.c_[np.ones(len(cells)), OneHotEncoder.fit(rest.x, rest.levels)(data.x)]
    score = normal_scores(cells)
    usual = design @ ridge(design.T @ design, score @ design, np.ones(design.shape[1]))[0]
    x = np.stack([data.x[:_MOVED_ROWS]] * 2)
    x[1, :, column] = np.interp(usual + np.roll(score - usual, 1), np.sort(score), np.sort(cells))[
        :_MOVED_ROWS
    ]
    before, after = quantiles_at(tracer.predictor, x, TAU)
    moves = (after - before) * sign * np.sign(x[1, :, [column]] - x[0, :, [column]]).T / tracer.noise
    wrong, whole = np.mean(np.minimum(moves, 0) ** 2), np.mean(moves**2)
    is_clear = wrong > max(_LEAST_MOVE**2, _MOVE_SCORE**2 / len(cells))
    return bool(is_clear and (wrong > _MOST_MOVES * whole or (wrong > _COSTLY_MOVE**2 and cost > 2 * _CHEAP)))
