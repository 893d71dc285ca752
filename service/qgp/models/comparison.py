"""Which of two models is better, judged row by row on the same outcomes."""

from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.core.scoring.censored import Scoring
from qgp.core.scoring.kaplan_meier import levels_of
from qgp.core.scoring.paired import margin
from qgp.errors import InputError
from qgp.models.answers.chunks import level_blocks
from qgp.models.answers.evaluation import scored_rows
from qgp.models.model import Model
from qgp.tables.notices import Notice, shown
from qgp.tables.table import Table, folded


def difference(
    model: Model,
    other: Model,
    table: Table,
    y: Any,
    target: str | None,
    tau: list[float],
    *,
    weight: str | None = None,
    event: str | None = None,
) -> dict[str, Any]:
    """`model`'s pinball loss less `other`'s, on the rows that `model.evaluate` scores with these arguments.

    The interval allows for the time and the group of either model.
    """
    table, _, column, values = model.scorable(table, y, target)
    kept, weights, _ = scored_rows(table, column, values, weight)
    table, values, levels = table.select(kept), values[kept], np.array(tau)
    seen, x = model.read_event(table, event)[0], model.encode(table)[0]
    try:
        other_x = other.encode(table)[0]
    except InputError as error:
        raise InputError(f"The model in against cannot read the table. {error.detail}", error.code) from None

    passed = None
    if seen is not None:
        passed = np.concatenate(
            [levels_of(each, values[at], seen[at]) for at, each in model.distributions(x)]
        )
    scoring = Scoring(values, weights / weights.sum(), np.zeros(len(values), int), seen, passed)
    own_rows, own_levels = _losses(model, x, scoring, levels)
    other_rows, other_levels = _losses(other, other_x, scoring, levels)

    read = (model.encoder.roles, x), (other.encoder.roles, other_x)
    times = [inputs[:, roles.time] for roles, inputs in read if roles.time is not None]
    groups = [roles.groups(inputs) for roles, inputs in read if roles.group is not None]
    shares = own_rows - other_rows
    mean, half = float(shares.sum()), margin(shares, weights / weights.sum(), times, groups)
    return {
        "mean": mean,
        "lower": None if half is None else mean - half,
        "upper": None if half is None else mean + half,
        "pinball": (own_levels - other_levels).tolist(),
    }


def target_warnings(model: Model, other: Model) -> list[Notice]:
    """Targets with different names are no error, since a column may only have been renamed."""
    if folded(model.target) == folded(other.target):
        return []
    message = (
        f"This model predicts {shown(model.target)}, but the one in against predicts {shown(other.target)}. "
        "Their difference means nothing unless both are the same quantity, in the same unit."
    )
    return [Notice(code="different_targets", message=message)]


def _losses(model: Model, x: Floats, scoring: Scoring, tau: Floats) -> tuple[Floats, Floats]:
    """The weighted loss of each row, as a mean over τ; and at each τ, as a sum over the rows."""
    of_rows, of_levels = np.zeros(len(x)), np.zeros(len(tau))
    for rows, distribution in model.distributions(x):
        for block in level_blocks(len(tau), len(distribution)):
            loss = scoring.pinball(rows, distribution.quantiles(tau[block]), tau[block])
            of_rows[rows] += loss.sum(axis=1) / len(tau)
            of_levels[block] += loss.sum(axis=0)
    return of_rows, of_levels
