"""Putting a fit in order: fitting the axes, scoring the result, and noting where the rows say otherwise."""

from dataclasses import replace

import numpy as np

from qgp.core.constraints.axes import Trace, fit_axes
from qgp.core.constraints.ordered import Ordered
from qgp.core.constraints.tables import LEVELS, quantiles_at
from qgp.core.data import UNSEEN, Dataset, Floats
from qgp.core.distributions import Distribution
from qgp.core.fit import TAU, Fit, HeldOut, Order
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing import support
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.scoring.scores import pinball_loss

_PREDICTIONS = 16_000  # of the free model, with which held-out rows are scored
_LOSS_PER_DEVIATION = 0.25  # the mean pinball loss over `TAU` of a standard normal
_WIDENINGS = 1.1 ** np.arange(32)
_WIDENING_GAIN = 0.02  # the share of loss that wider ranges must save
_CENTRAL = np.abs(LEVELS - 0.5) < 0.45
# Moves against the order count if they are so large beside the noise, and so many standard errors; and
# if they are most of a column's moves, or else a good part of them and the order is costly.
_LEAST_MOVE, _MOVE_SCORE, _MOST_MOVES, _MANY_MOVES, _COSTLY = 0.08, 3.0, 0.9, 0.3, 0.05


def in_order(fit: Fit, table: Dataset, run: Run) -> Fit:
    """The same fit, if the table has no ordered column."""
    signs = dict.fromkeys(table.roles.increasing, 1) | dict.fromkeys(table.roles.decreasing, -1)
    if not signs:
        return fit
    rng = run.rng("order")
    data = distinct_rows(table).data
    noise = _loss(fit.scored.distribution, fit.scored, table) / _LOSS_PER_DEVIATION + _least(table)
    traces = [Trace.follow(fit.predictor, data.x, column, sign) for column, sign in signs.items()]
    limits, grid = np.array(support.limits(data.y)), support.grid(data.y)
    model = Ordered(fit.predictor, *fit_axes(traces, data, noise), limits, grid)

    sample = _sample(fit.scored, model, rng)
    model, scored = _widened(model, sample, table)
    before, after = (_loss(each.distribution, each, table) for each in (sample, scored))
    cost = (after - before) / (before + _least(table))

    others = {name: _sample(each, model, rng) for name, each in fit.others.items()}
    for name, each in others.items():
        others[name] = replace(each, distribution=model.on_support(_held_out(model, each, table)))
    against = tuple(trace.column for trace in traces if _is_against(trace, noise, len(data.y), cost))
    return replace(
        fit, predictor=model, scored=scored, others=others, order=Order(cost, model.points, against)
    )


def _sample(scored: HeldOut, model: Ordered, rng: np.random.Generator) -> HeldOut:
    """As many of the held-out rows as the model can answer in good time."""
    kept = np.sort(rng.permutation(len(scored.rows))[: _PREDICTIONS // model.points])
    weight, baseline = (None if each is None else each[kept] for each in (scored.weight, scored.baseline))
    distribution, ahead = scored.distribution.take(kept), scored.ahead and scored.ahead.take(kept)
    return HeldOut(distribution, scored.rows[kept], scored.validation, weight, baseline, ahead)


def _widened(model: Ordered, free: HeldOut, data: Dataset) -> tuple[Ordered, HeldOut]:
    """With ranges as much wider as the held-out rows ask for; and those rows."""
    table = _held_out(model, free, data)
    models = [replace(model, widening=float(each)) for each in _WIDENINGS]
    losses = [_loss(each.on_support(each.widened(table)), free, data) for each in models]
    best = models[np.argmin(losses)] if min(losses) < (1 - _WIDENING_GAIN) * losses[0] else model
    return best, replace(free, distribution=best.on_support(best.widened(table)))


def _held_out(model: Ordered, free: HeldOut, data: Dataset) -> Floats:
    """The table of the free model's held-out rows, as the ordered one would answer them.

    A model that has seen a row leans towards it, and the free one shows how far. The ordered one keeps
    some share of that, which a regression finds, and which is taken off.
    """
    x, unseen = data.x[free.rows], free.distribution.quantiles(LEVELS)
    if free.validation == "by_group" and data.roles.group is not None:
        x[:, data.roles.group] = UNSEEN
    ordered, leaning = model.table(x, held_out=True), quantiles_at(model.predictor, x, LEVELS) - unseen
    scale = np.ptp(unseen[:, _CENTRAL], axis=1, keepdims=True)
    scale += scale.mean() + _least(data)
    moved, leant = ((each[:, _CENTRAL] / scale).ravel() for each in (ordered - unseen, leaning))
    kept = np.clip(moved @ leant / (leant @ leant + TINY), 0, 1)
    return np.sort(ordered - kept * leaning)


def _least(data: Dataset) -> float:
    """A size in y's units that is next to nothing."""
    return TINY * float(np.ptp(data.y))


def _loss(distribution: Distribution, scored: HeldOut, data: Dataset) -> float:
    losses = pinball_loss(data.y[scored.rows, None], distribution.quantiles(TAU), TAU).mean(axis=1)
    return float(np.average(losses, weights=data.weight[scored.rows]))


def _is_against(trace: Trace, noise: float, rows: int, cost: float) -> bool:
    """Whether the free model's answers clearly move the wrong way."""
    wrong, whole = trace.disorder()
    if wrong < noise * max(_LEAST_MOVE, _MOVE_SCORE / np.sqrt(rows)):
        return False
    return wrong > whole * (_MANY_MOVES if cost > _COSTLY else _MOST_MOVES)
