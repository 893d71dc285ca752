"""`auto` for a y that accumulates over an exposure: as counts, or as amounts of which many may be 0.

Either way `auto` is fitted to what is left once the exposure is taken out, and never sees that column.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core.constraints.amounts import ChanceOfAny, fit_amounts, fit_chance
from qgp.core.constraints.counts import fit_counts, left_over
from qgp.core.constraints.rate import FittedRate, fit_rate
from qgp.core.data import Dataset, Floats, Ints, Progress, StalePlanError, silent
from qgp.core.fit import Fit, HeldOut, Predictor
from qgp.core.methods import auto
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.state import stored

_TYPICAL_COUNT = 20  # whole numbers whose median above 0 is larger are amounts, with a shape of their own
_LEAST_VARIATION = 1e-9  # of sizes; the rest is rounding
_MOVED_ROWS = 50  # on which the columns' relevance is measured


@stored("exposed_plan")
@dataclass(frozen=True)
class ExposedPlan:
    """left: for what the exposure leaves of y. Counts that the rate explains need none."""

    is_counted: bool
    left: auto.AutoPlan | None


class _Parts(NamedTuple):
    """data, rows: the shuffled, distinct rows, and their places in the table. left: what `auto` is given."""

    data: Dataset
    rows: Ints
    left: Dataset
    counted: FittedRate | None = None
    chance: tuple[ChanceOfAny, Floats | None] | None = None


def is_counted(y: Floats) -> bool:
    return bool((y == np.rint(y)).all() and (not y.any() or np.median(y[y > 0]) <= _TYPICAL_COUNT))


def search(table: Dataset, run: Run, progress: Progress) -> ExposedPlan:
    parts = _parts(table, is_counted(table.y), run)
    plan = ExposedPlan(
        is_counted(table.y), auto.search(parts.left, run, progress) if parts.left.y.any() else None
    )
    found = None if plan.left is None else auto.fit(parts.left, plan.left, run, silent)
    if parts.counted and not fit_counts(parts.data, _exposure(parts.data), parts.counted, found)[0].predictor:
        plan, found = replace(plan, left=None), None
    run.trials.keep(plan, (parts, found))
    return plan


def fit(table: Dataset, plan: ExposedPlan, run: Run, progress: Progress) -> Fit:
    def refitted() -> tuple[_Parts, Fit | None]:
        if plan.is_counted and (table.y != np.rint(table.y)).any():
            raise StalePlanError("its target is no longer a count")
        parts = _parts(table, plan.is_counted, run)
        return parts, None if plan.left is None else auto.fit(parts.left, plan.left, run, progress)

    (data, rows, _, counted, chance), found = run.trials.take(plan, refitted)
    model: Predictor
    if counted:
        model, scored = fit_counts(data, _exposure(data), counted, found)
        shown = {"family": "counts", "shape": model.shape, "shape_power": model.power, "share": model.share}
    else:
        assert chance is not None
        assert found is not None
        model, scored = fit_amounts(data, *chance, np.flatnonzero(data.y > 0), found)
        shown = {"family": "amounts", "accumulates": model.chance.accumulates, "steadying": model.steadying}
    return Fit(
        model,
        HeldOut(scored.distribution, rows[scored.rows], weight=scored.weight),
        _relevance(model, data.x),
        (found.hyperparameters if found else {}) | {"exposure": shown},
    )


def _exposure(data: Dataset) -> Floats:
    return data.x[:, data.roles.exposure]


def _parts(table: Dataset, counted: bool, run: Run) -> _Parts:
    data, rows, _ = distinct_rows(table, run.rng("exposure"))
    exposure, rest = _exposure(data), data.ignoring([data.roles.exposure])
    if counted:
        fitted = fit_rate(rest, exposure, is_counted=True)
        return _Parts(data, rows, _varying(left_over(rest, exposure, fitted.rate)), counted=fitted)
    chance = fit_chance(rest, exposure)
    sizes = replace(rest, y=data.y / chance[0](data.x)[1]).take(data.y > 0)
    return _Parts(data, rows, _varying(sizes), chance=chance)


def _varying(data: Dataset) -> Dataset:
    """`auto` takes no constant y, which a fixed price for each unit of exposure would leave."""
    if np.ptp(data.y) > _LEAST_VARIATION * data.y.max():
        return data
    return replace(data, y=data.y * (1 + _LEAST_VARIATION * np.linspace(-1, 1, len(data.y))))


def _relevance(model: Predictor, x: Floats) -> Floats:
    """How far the mean moves when a column takes another row's value."""
    x, columns = x[:_MOVED_ROWS], np.arange(x.shape[1])

    def means(rows: Floats) -> Floats:
        return np.asarray(
            model.predict(rows).partial_moments(np.ones((len(x), 1)), np.zeros(len(x)))[0, :, 0]
        )

    before, other = means(x), np.roll(x, 1, axis=0)
    return np.array([np.abs(means(np.where(columns == each, other, x)) - before).mean() for each in columns])
