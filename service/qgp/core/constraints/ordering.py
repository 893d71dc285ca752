"""Putting a fit in order: fitting its index, scoring the result, and noting where the rows say otherwise."""

from dataclasses import replace

import numpy as np

from qgp.core.constraints.contradiction import contradicted
from qgp.core.constraints.index import Index, fit_index
from qgp.core.constraints.neighbours import Neighbours
from qgp.core.constraints.ordered import MOST_KNOTS, Ordered
from qgp.core.constraints.tables import CENTRAL, LEVELS, MASSES, distribution_of, table_of, tables_at
from qgp.core.data import UNSEEN, Dataset, Floats
from qgp.core.distributions import Distribution
from qgp.core.fit import TAU, Fit, HeldOut, Order, Predictor
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing import support
from qgp.core.preprocessing.ordered_columns import OrderedColumns
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.scoring.scores import pinball_loss

_KNOWN_ROWS = 2000  # that may be neighbours
_TAUGHT_ROWS, _TAUGHT_CELLS = 600, 12  # the index learns from so many rows, each with so many sets of cells
# The index follows the median, which is sharp at a jump, and a little the tails, which may move alone.
_FOLLOWED = np.abs(LEVELS[:, None] - [0.001, 0.1, 0.5, 0.9, 0.999]).argmin(axis=0)
_SHARES = np.array([0.001, 0.009, 0.98, 0.009, 0.001])
_FEWER_KNOTS, _PROBED_ROWS = (8, 16), 64
_AFFORDED = 0.01  # the share of loss that fewer knots may cost
_PREDICTIONS = 16_000  # of the free model, with which held-out rows are scored
_WIDENINGS = 1.1 ** np.arange(32)
_WIDENING_GAIN = 0.02  # the share of loss that wider ranges must save


def in_order(fit: Fit, table: Dataset, run: Run) -> Fit:
    """The same fit, if the table has no ordered column."""
    if not table.roles.ordered:
        return fit
    rng = run.rng("order")
    data = distinct_rows(table).data
    columns, known = OrderedColumns.of(data), data.take(slice(_KNOWN_ROWS))
    neighbours = Neighbours.fit(known, columns.cells(known.x))
    grid = support.grid(data.y)
    index = _taught(fit.predictor, grid, columns, neighbours, data.x[:_TAUGHT_ROWS], rng)
    model = Ordered(fit.predictor, neighbours, index, np.array(support.limits(data.y)), grid)
    model = _with_fewest_knots(model, data.x[:_PROBED_ROWS])

    sample = _sample(fit.scored, model, rng)
    model, scored = _widened(model, sample, table)
    before, after = (_loss(each.distribution, each, table) for each in (sample, scored))
    cost = (after - before) / (before + _least(table))

    others = {name: _sample(each, model, rng) for name, each in fit.others.items()}
    for name, each in others.items():
        others[name] = replace(each, distribution=model.on_support(_held_out(model, each, table)))
    order = Order(cost, model.knots, contradicted(table, scored, sample))
    return replace(fit, predictor=model, scored=scored, others=others, order=order)


def _taught(
    free: Predictor,
    grid: Floats | None,
    columns: OrderedColumns,
    neighbours: Neighbours,
    x: Floats,
    rng: np.random.Generator,
) -> Index:
    """By the `free` model's answers for the rows x: at their own cells, and between those and usual ones."""
    others, own = neighbours.encoder(x), columns.cells(x)[:, None]
    picked = rng.integers(MOST_KNOTS, size=(len(x), _TAUGHT_CELLS - 1, 1))
    usual = np.take_along_axis(neighbours.usual(others, MOST_KNOTS), picked, axis=1)
    between = usual + (own - usual) * rng.random(usual.shape)  # so that no gap or corner goes untaught
    cells = np.concatenate([own, columns.with_gaps_of(x, between)], axis=1)
    answers = tables_at(free, columns.rows(x, cells), grid)[..., _FOLLOWED] @ _SHARES
    return fit_index(columns, cells, others, answers, rng)


def _with_fewest_knots(model: Ordered, x: Floats) -> Ordered:
    """That would lose little on these training rows, if y were as all knots say."""
    best = model.table(x, held_out=True)

    def expected_loss(table: Floats) -> float:
        losses = pinball_loss(best[..., None], distribution_of(table).quantiles(TAU)[:, None], TAU)
        return float(np.mean(MASSES @ losses))

    for fewer in (replace(model, knots=knots) for knots in _FEWER_KNOTS):
        if expected_loss(fewer.table(x, held_out=True)) <= (1 + _AFFORDED) * expected_loss(best):
            return fewer
    return model


def _sample(scored: HeldOut, model: Ordered, rng: np.random.Generator) -> HeldOut:
    """As many of the held-out rows as the model can answer in good time."""
    kept = np.sort(rng.permutation(len(scored.rows))[: _PREDICTIONS // model.knots])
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
    some share of that, which a regression finds, and which is taken off. If it still beats the free model,
    that is likelier to be leaning than a gain, and the free model's table serves.
    """
    x, unseen = data.x[free.rows], table_of(free.distribution, model.grid)
    if free.validation == "by_group" and data.roles.group is not None:
        x[:, data.roles.group] = UNSEEN
    ordered, leaning = model.table(x, held_out=True), tables_at(model.predictor, x, model.grid) - unseen
    scale = np.ptp(unseen[:, CENTRAL], axis=1, keepdims=True)
    scale += scale.mean() + _least(data)
    moved, leant = ((each[:, CENTRAL] / scale).ravel() for each in (ordered - unseen, leaning))
    kept = np.clip(moved @ leant / (leant @ leant + TINY), 0, 1)
    tables = np.sort(ordered - kept * leaning), unseen
    return max(tables, key=lambda table: _loss(model.on_support(table), free, data))


def _least(data: Dataset) -> float:
    """A size in y's units that is next to nothing."""
    return TINY * float(np.ptp(data.y))


def _loss(distribution: Distribution, scored: HeldOut, data: Dataset) -> float:
    losses = pinball_loss(data.y[scored.rows, None], distribution.quantiles(TAU), TAU).mean(axis=1)
    return float(np.average(losses, weights=data.weight[scored.rows]))
