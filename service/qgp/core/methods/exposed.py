"""A y that accumulates over an exposure: as counts, or as amounts of which many may be 0.

Either way `auto` is fitted to what is left once the exposure is taken out, and never sees that column.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from qgp.core.constraints.amounts import Amounts, fit_amounts, fit_chance
from qgp.core.constraints.counts import Counts, expected, fit_counts, fit_rate, left_over, mean_of
from qgp.core.data import Dataset, StalePlanError
from qgp.core.fit import Fit, HeldOut
from qgp.core.methods import auto
from qgp.core.preprocessing.repeats import Distinct, distinct_rows
from qgp.core.relevance import moves
from qgp.core.run import Run
from qgp.core.state import stored

_TYPICAL_COUNT = 20  # whole numbers whose median above 0 is larger are amounts, with a shape of their own
_LEAST_VARIATION = 1e-9  # of sizes; the rest is rounding


@stored("exposed_plan")
@dataclass(frozen=True)
class ExposedPlan:
    """left: for what the exposure leaves of y."""

    is_counted: bool
    left: auto.AutoPlan


class _Parts(NamedTuple):
    """left: what `auto` is given. join: makes the model of the `distinct` rows from a fit to that."""

    distinct: Distinct
    left: Dataset
    join: Callable[[Fit], tuple[Counts | Amounts, HeldOut]]


def search(table: Dataset, run: Run) -> tuple[ExposedPlan, Fit]:
    is_counted = bool(not (table.y % 1).any() and np.median(table.y[table.y > 0]) <= _TYPICAL_COUNT)
    parts = _parts(table, is_counted, run)
    plan, found = auto.search(parts.left, run)
    return ExposedPlan(is_counted, plan), _joined(parts, found)


def fit(table: Dataset, plan: ExposedPlan, run: Run) -> Fit:
    if plan.is_counted and (table.y % 1).any():
        raise StalePlanError("its target is no longer a count")
    parts = _parts(table, plan.is_counted, run)
    return _joined(parts, auto.fit(parts.left, plan.left, run))


def _joined(parts: _Parts, found: Fit) -> Fit:
    distinct, _, join = parts
    model, scored = join(found)
    relevance = moves(lambda x: mean_of(model.predict(x)), distinct.data.x)
    shown = found.hyperparameters | {"exposure": model.describe()}
    return Fit(model, replace(scored, rows=distinct.rows[scored.rows]), relevance, shown)


def _parts(table: Dataset, is_counted: bool, run: Run) -> _Parts:
    rng, column = run.rng("exposure"), table.roles.exposure
    distinct = distinct_rows(table)
    data, rest, exposure = distinct.data, distinct.data.ignoring([column]), distinct.data.x[:, column]
    if is_counted:
        log_rate, held_out = fit_rate(rest, exposure, rng, is_counted=True)
        mean = expected(held_out, exposure)
        return _Parts(distinct, _varying(left_over(rest, mean)), partial(fit_counts, data, log_rate, mean))
    chance, held_out = fit_chance(data, rng)
    sizes = replace(rest, y=data.y / chance(data.x)[1]).take(data.y > 0)
    return _Parts(distinct, _varying(sizes), partial(fit_amounts, data, chance, held_out))


def _varying(data: Dataset) -> Dataset:
    """`auto` takes no constant y, which a fixed price for each unit of exposure would leave."""
    if np.ptp(data.y) > _LEAST_VARIATION * data.y.max():
        return data
    return replace(data, y=data.y * (1 + _LEAST_VARIATION * np.linspace(-1, 1, len(data.y))))
