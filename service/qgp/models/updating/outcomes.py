"""New rows with their y, read as the model reads its rows, and scored against what it would have answered."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgp.core.data import Bools, Floats
from qgp.core.fit import TAU
from qgp.core.monitoring.drift import foreseen_design_effect
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.scoring.kaplan_meier import levels_reached
from qgp.core.state import stored
from qgp.errors import InputError
from qgp.models.description.history import History, times_of
from qgp.models.description.weights import dropped_warnings, read_weights
from qgp.models.model import Model
from qgp.tables.notices import Notice, about_rows, shown, so_many
from qgp.tables.parsing.categories import level_of
from qgp.tables.parsing.cells import read_cells
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.schema.summaries import check_summaries
from qgp.tables.table import Table

SCORED = np.dtype(
    [
        ("time", "<f8"),
        ("clock", "<f8"),
        ("foreseen", "<f4"),
        ("is_far", "?"),
        ("subject", "<u8"),
        ("y", "<f8"),
        ("seen", "?"),
        ("weight", "<f8"),
        ("below", "<f8"),
        ("through", "<f8"),
        ("quantiles", "<f8", len(TAU)),
        ("reached", "<f4", len(TAU)),
    ]
)
"""What the monitor needs of a row. The database holds these bytes, so a change here needs a migration.

time, clock: as in `History`; foreseen, is_far: as in `Evidence`. All are 0 in a model with no time.
subject: equal for the rows of one new group, and 0 for any other row.
below, through: P(Y < y) and P(Y ≤ y). reached: for a censored row, P(Y ≤ q) at each of its `quantiles`.
A quantile that is never reached is infinite.
"""

Scored = NDArray[np.void]

_FORESEEN_STEPS = 100  # from there on, the outcomes show their dependence themselves
_REAL_DAYS = -718_797, 2_932_532  # since 1970: where the years 2 and 9999 begin


@stored("new_rows")
@dataclass(frozen=True)
class NewRows:
    """x (n, d) as the model encodes it, but for its categories: there a missing cell is NaN, and a level that
    the model lacks is −1, −2 and so on, by its place among that feature's `new_levels`.

    weight: (n,), on the scale of the training rows', whose mean is 1.
    event: the column that `seen` was read from, if the request named one.
    """

    x: Floats
    new_levels: tuple[tuple[str, ...], ...]
    y: Floats
    weight: Floats
    seen: Bools
    event: str | None = None


@dataclass(frozen=True)
class Outcomes:
    rows: NewRows
    scored: Scored
    warnings: tuple[Notice, ...] = ()


def read_outcomes(
    model: Model, table: Table, y: Any, target: str | None, event: str | None = None
) -> Outcomes:
    """With neither `y` nor `target`, the table has the model's own target column."""
    if y is None and target is None:
        target = model.target
    table, holder, column, values = model.observed(table, y, target)
    warnings = [*check_summaries(holder, column, values)]
    weight = _weights(model, table, np.isnan(values), warnings)
    causes = {
        f"no value of {shown(column)}": np.isnan(values),
        "a weight of 0": (weight == 0) & ~np.isnan(values),
    }
    kept = np.flatnonzero(weight > 0)
    if not len(kept):
        raise InputError(f"No row has a value of {shown(column)} and a weight above 0.", "no_outcomes")
    table = table.select(kept)
    x, of_rows = model.encode(table)
    _check_dates(model, x, table)
    seen, of_events = model.read_event(table, event)
    warnings += [
        *dropped_warnings(causes, weight == 0),
        *of_rows,
        *of_events,
        *_past_warnings(model, x, table),
    ]

    named, new_levels = _with_new_levels(model.encoder, table, x)
    seen = np.ones(len(x), bool) if seen is None else seen
    rows = NewRows(named, new_levels, values[kept], weight[kept], seen, event)
    return Outcomes(rows, _scored(model, x, rows), tuple(warnings))


def level_columns(encoder: Encoder) -> list[tuple[int, Feature]]:
    """Each category, with its column of x."""
    kinds = [(feature, kind) for feature in encoder.features for kind in feature.inputs]
    return [(place, feature) for place, (feature, kind) in enumerate(kinds) if kind == "level"]


def _weights(model: Model, table: Table, unused: Bools, warnings: list[Notice]) -> Floats:
    column = model.weight_column
    if column is not None and table.has(column):
        return read_weights(table, table.find(column), unused) / model.weight_unit
    if column is not None:
        message = (
            f"The table lacks the weight column {shown(column)}, so each row has training's mean weight."
        )
        warnings.append(Notice(code="no_weight", message=message))
    return read_weights(table, None, unused)


def _check_dates(model: Model, x: Floats, table: Table) -> None:
    """Databases write the years 1 and 9999 for "no date". An update would go on from such a row."""
    encoder = model.encoder
    if model.history is None or encoder.roles.clock is None:
        return

    def is_placeholder(clock: Floats) -> Bools:
        return (clock < _REAL_DAYS[0]) | (clock >= _REAL_DAYS[1])

    found = is_placeholder(x[:, encoder.roles.clock])
    if found.any() and not is_placeholder(model.history.last_clock).any():
        name = table.find(str(encoder.columns.time), taken=encoder.names)
        raise table.refusal(int(found.argmax()), name, "stands for no date, but an outcome needs its time")


def _past_warnings(model: Model, x: Floats, table: Table) -> list[Notice]:
    if model.history is None:
        return []
    series = model.encoder.roles.groups(x)
    is_past = (x[:, model.encoder.roles.time] <= model.history.ends(series)[0]) & (series >= 0)
    message = (
        f"{so_many(is_past, 'lie')} no later than the end of their series in training. They are no test "
        "of a forecast, and if training had them too, an update counts them twice."
    )
    return [about_rows("past_rows", message, is_past, table.selected)] if is_past.any() else []


def _with_new_levels(encoder: Encoder, table: Table, x: Floats) -> tuple[Floats, tuple[tuple[str, ...], ...]]:
    table, x, new_levels = table.with_missing(encoder.missing), x.copy(), []
    for place, feature in level_columns(encoder):
        cells, new = read_cells(table, table.find(feature.name, taken=encoder.names)), dict[str, int]()
        codes = np.empty(len(cells.values))
        known = feature.group_index if feature.name in encoder.columns.group else feature.level_index
        for index in np.unique(cells.codes).tolist():
            code = known.find(cells.values[index])
            name = level_of(cells.values[index]) or ""
            codes[index] = new.setdefault(name, -1 - len(new)) if code is None else code
        x[:, place] = codes[cells.codes]
        new_levels.append(tuple(new))
    return x, tuple(new_levels)


def _scored(model: Model, x: Floats, rows: NewRows) -> Scored:
    scored, roles = np.zeros(len(x), SCORED), model.encoder.roles
    scored["y"], scored["seen"], scored["weight"] = rows.y, rows.seen, rows.weight
    if history := model.history:
        scored["time"], scored["clock"] = moments = times_of(x, roles)
        scored["is_far"] = history.steps(history.ends(roles.groups(x)), moments) > model.checked_steps
        scored["foreseen"] = _foreseen(model, history, x)
    elif roles.group is not None:
        scored["subject"] = np.where(roles.groups(x) < 0, _subjects(model.encoder, rows), 0)
    for block, distribution in model.distributions(x):
        own = scored[block]
        own["below"] = distribution.cdf(np.nextafter(rows.y[block], -np.inf))
        own["through"] = distribution.cdf(rows.y[block])
        own["quantiles"] = distribution.quantiles(TAU)
        if not own["seen"].all():
            own["reached"] = levels_reached(distribution, own["quantiles"], TAU)
    return scored


def _foreseen(model: Model, history: History, x: Floats) -> float:
    """Slow wandering looks like a shift until many outcomes have shown it, but the model knows of it."""
    roles, steps = model.encoder.roles, min(model.diagnostics["horizon"], _FORESEEN_STEPS)
    series = max(int(roles.groups(x[:1])[0]), 0)
    time, clock = history.last_time[series], history.last_clock[series]
    ahead, clocks = np.resize(x, (steps, x.shape[1])), history.clocks_after(time, clock, steps)
    for place, values in (
        (roles.time, clocks + (time - clock)),
        (roles.clock, clocks),
        (roles.group, series),
    ):
        if place is not None:
            ahead[:, place] = values
    return foreseen_design_effect(model.predictor.copula(ahead), np.random.default_rng(0))


def _subjects(encoder: Encoder, rows: NewRows) -> NDArray[Any]:
    """A hash of each row's group, which is the same in any batch; 0 for a row with none."""
    columns = []
    for (place, feature), names in zip(level_columns(encoder), rows.new_levels, strict=True):
        if feature.name in encoder.columns.group:
            digests = [hashlib.sha256(ascii(name).encode()).digest()[:6] for name in names]
            codes, is_new = rows.x[:, place].copy(), rows.x[:, place] < 0
            codes[is_new] = -1 - np.array([*map(int.from_bytes, digests)])[-1 - codes[is_new].astype(int)]
            columns.append(codes)
    levels = np.column_stack(columns)
    return np.where(np.isnan(levels).any(axis=1), 0, row_keys(levels + 0.5))
