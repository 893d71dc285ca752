"""A y that accumulates over an exposure: as counts, or as amounts of which many may be 0.

Either way `auto` is fitted to what is left once the exposure is taken out, and never sees that column.
Nor does it see any ordered column: those only multiply the rate and the size, by factors that rise.
With a group there are two such models, since new groups have no rate of their own.
With a time, y over the exposure is forecast as any series is, and counts are taken as amounts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from qgp.core.constraints.amounts import Amounts, fit_amounts, fit_chance, fit_scale
from qgp.core.constraints.contradiction import contradicted
from qgp.core.constraints.counts import Counts, expected, fit_counts, fit_rate, left_over, mean_of
from qgp.core.data import Dataset, StalePlanError
from qgp.core.fit import Fit, HeldOut, KnownOrNew, Order
from qgp.core.methods import auto
from qgp.core.preprocessing.ordered_columns import OrderedColumns
from qgp.core.preprocessing.repeats import Distinct, distinct_rows
from qgp.core.relevance import moves
from qgp.core.run import Run
from qgp.core.state import stored

_TYPICAL_COUNT = 20  # whole numbers whose median above 0 is larger are amounts, with a shape of their own
_LEAST_VARIATION = 1e-9  # of sizes; the rest is rounding


@stored("exposed_plan")
@dataclass(frozen=True)
class ExposedPlan:
    """left: for what the exposure leaves of y, in each of the `_kinds` of row."""

    is_counted: bool
    left: tuple[auto.AutoPlan, ...]


class _Parts(NamedTuple):
    """left: what `auto` is given. join: makes the model of the `distinct` rows from a fit to that."""

    distinct: Distinct
    left: Dataset
    join: Callable[[Fit], tuple[Counts | Amounts, HeldOut]]


def search(table: Dataset, run: Run) -> tuple[ExposedPlan, Fit]:
    is_few = not (table.y % 1).any() and np.median(table.y[table.y > 0]) <= _TYPICAL_COUNT
    is_counted = bool(is_few and table.roles.time is None)
    plans, fits = [], []
    for kind, its_run in _kinds(table, run):
        parts = _parts(kind, is_counted, its_run)
        plan, found = auto.search(parts.left, its_run)
        plans.append(plan)
        fits.append(_joined(parts, found))
    return ExposedPlan(is_counted, tuple(plans)), _routed(table, fits)


def fit(table: Dataset, plan: ExposedPlan, run: Run) -> Fit:
    if plan.is_counted and (table.y % 1).any():
        raise StalePlanError("its target is no longer a count")
    fits = []
    for (kind, its_run), its_plan in zip(_kinds(table, run), plan.left, strict=True):
        parts = _parts(kind, plan.is_counted, its_run)
        fits.append(_joined(parts, auto.fit(parts.left, its_plan, its_run)))
    return _routed(table, fits)


def _kinds(table: Dataset, run: Run) -> list[tuple[Dataset, Run]]:
    """To the model of known groups, which comes first, a group is a category like any other."""
    if table.roles.group is None or table.roles.time is not None:
        return [(table, run)]
    of_known, of_new = run.split(1, 2)
    return [(replace(table, roles=replace(table.roles, group=None)), of_known), (table, of_new)]


def _routed(table: Dataset, fits: list[Fit]) -> Fit:
    if table.roles.group is None or table.roles.time is not None:
        return fits[0]
    known, new = fits
    model = KnownOrNew(table.roles.group, known.predictor, new.predictor)
    scored = replace(new.scored, validation="by_group")
    return replace(known, predictor=model, scored=scored, others={"known_groups": known.scored})


def _joined(parts: _Parts, found: Fit) -> Fit:
    distinct, _, join = parts
    model, scored = join(found)
    if (ahead := found.scored.ahead) and found.scored.baseline is not None:
        exposure = distinct.data.x[scored.rows, distinct.data.roles.exposure, None]
        baseline, ahead = found.scored.baseline * exposure, ahead._replace(naive=ahead.naive * exposure)
        scored = replace(found.scored, distribution=scored.distribution, baseline=baseline, ahead=ahead)
    relevance = moves(lambda x: mean_of(model.predict(x)), distinct.data.x)
    shown = found.hyperparameters | {"exposure": model.describe()}
    order = Order(None, 1, contradicted(distinct.data, scored)) if distinct.data.roles.ordered else None
    return Fit(model, replace(scored, rows=distinct.rows[scored.rows]), relevance, shown, order=order)


def _parts(table: Dataset, is_counted: bool, run: Run) -> _Parts:
    rng, column = run.rng("exposure"), table.roles.exposure
    distinct = distinct_rows(table)
    data, rest, exposure = distinct.data, distinct.data.ignoring([column]), distinct.data.x[:, column]
    if is_counted:
        log_rate, held_out = fit_rate(rest.ignoring([data.roles.group]), exposure, rng, is_counted=True)
        mean = expected(held_out, exposure)
        return _Parts(distinct, _for_auto(left_over(rest, mean)), partial(fit_counts, data, log_rate, mean))
    of_chance = fit_chance(data, rng)
    sizes = replace(rest, y=data.y / of_chance[0](data.x)[1]).take(of_chance[0].are_sizes(data.y))
    of_scale = fit_scale(sizes, rng)
    left = replace(sizes, y=sizes.y / of_scale[1])
    return _Parts(distinct, _for_auto(left), partial(fit_amounts, data, of_chance, of_scale))


def _for_auto(data: Dataset) -> Dataset:
    """With no ordered cells; and no constant y, which a fixed price for each unit of exposure would leave."""
    if data.roles.ordered:
        data = replace(data, x=OrderedColumns.of(data).blanked(data.x))
    if np.ptp(data.y) > _LEAST_VARIATION * data.y.max():
        return data
    return replace(data, y=data.y * (1 + _LEAST_VARIATION * np.linspace(-1, 1, len(data.y))))
