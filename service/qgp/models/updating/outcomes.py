"""New rows with their y, read as the model reads its rows, and scored against what it would have answered."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from qgp.core.data import Bools, Floats, Ints
from qgp.core.fit import TAU
from qgp.core.monitoring.drift import foreseen_design_effect
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.scoring.kaplan_meier import levels_reached
from qgp.errors import InputError
from qgp.models.answers.step_rows import step_rows
from qgp.models.description import Description
from qgp.models.description.history import History, times_of
from qgp.models.description.identity import group_hashes, is_last, joint_hashes, read_ids
from qgp.models.description.known import check_accumulated
from qgp.models.description.logs import Entries
from qgp.models.description.midnights import check_midnights
from qgp.models.description.strays import later_strays, refuse_strays
from qgp.models.description.weights import dropped_warnings, read_weights
from qgp.models.model import Model
from qgp.models.updating.sent import SentRows
from qgp.tables.notices import Notice, about_rows, shown, so_many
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

time, clock: as in `History`; foreseen, is_far: as in `Evidence`. All are 0 in a model with no time,
    but that a training row has `is_far` in any model, since ranges may rightly be too wide for it as well.
subject: equal for the rows of one new group, and 0 for any other row.
below, through: P(Y < y) and P(Y ≤ y). reached: for a censored row, P(Y ≤ q) at each of its `quantiles`.
A quantile that is never reached is infinite.
"""

MARKS = np.dtype([("identity", "<u8"), ("content", "<u8")])
"""Hashes of which row it is, if that is known, and of what it says. The database holds these bytes too."""

Scored = NDArray[np.void]
Marks = NDArray[np.void]

_FORESEEN_STEPS = 100  # from there on, the outcomes show their dependence themselves
_REAL_DAYS = -718_797, 2_932_532  # since 1970: where the years 2 and 9999 begin


@dataclass(frozen=True)
class Outcomes:
    """A batch. Once it is recorded, each row has an `origin` in the ledger. `arrived` is in Unix seconds."""

    rows: SentRows
    scored: Scored
    marks: Marks
    warnings: tuple[Notice, ...] = ()
    origin: Ints | None = None
    arrived: float | None = None

    def take(self, rows: Ints) -> "Outcomes":
        origin = None if self.origin is None else self.origin[rows]
        return replace(
            self, rows=self.rows.take(rows), scored=self.scored[rows], marks=self.marks[rows], origin=origin
        )


class Earlier(Protocol):
    """The outcomes that were recorded before a batch."""

    def times(self) -> Floats:
        """Of the latest ones."""
        ...

    def entries(self, trained: Entries, place: int) -> list[Entries] | None:
        """As `qgp.models.description.entries.reaching` picks them; None if such rows are not kept."""
        ...


def read_outcomes(
    model: Model,
    table: Table,
    y: Any,
    target: str | None,
    event: str | None = None,
    row_id: str | None = None,
    earlier: Earlier | None = None,
) -> Outcomes:
    """With neither `y` nor `target`, the table has the model's own target column."""
    if y is None and target is None:
        target = model.target
    table, holder, column, values = model.observed(table, y, target)
    warnings = [*check_summaries(holder, column, values), *_weight_warnings(model, table)]
    weight = weights_of(model, table, np.isnan(values))
    causes = {
        f"no value of {shown(column)}": np.isnan(values),
        "a weight of 0": (weight == 0) & ~np.isnan(values),
    }
    check_accumulated(model.encoder.columns, holder, column, np.where(weight > 0, values, np.nan))
    kept = np.flatnonzero(weight > 0)
    if not len(kept):
        raise InputError(f"No row has a value of {shown(column)} and a weight above 0.", "no_outcomes")
    warnings += dropped_warnings(causes, weight == 0)
    others = {name: own for name, own in table.columns.items() if holder is not table or name != column}
    sent_table, counted = replace(table, columns=others), np.where(weight > 0, values, np.nan)
    table, values, weight, entries = table.select(kept), values[kept], weight[kept], None
    if (row_id := row_id or model.row_id) is not None:
        row_id = table.find(row_id, "row_id column")

    x, of_rows = model.encode(table)
    _check_moments(model, table, x, earlier)
    if model.log:
        if event is not None:
            raise InputError("The model makes a y for each step, which cannot be censored. Leave out event.")
        steps = step_rows(model, sent_table, counted, row_id, earlier.entries if earlier else lambda *_: [])
        table, values, entries, row_id = steps.table, steps.y, steps.entries, None
        warnings, others = warnings + steps.warnings, table.columns
        if not table.rows:
            nothing = SentRows({}, values, model.target, entries=entries)
            return Outcomes(nothing, np.zeros(0, SCORED), np.zeros(0, MARKS), (*table.warnings, *warnings))
        (x, of_rows), weight = model.encode(table), weights_of(model, table, np.isnan(values))
    seen, of_events = model.read_event(table, event)
    named = {"target": model.target, "event": event, "row_id": row_id, "entries": entries}
    sent = SentRows.of(replace(table, columns=others), model.encoder, x, values, **named)
    marks = marks_of(model, table, sent, x)
    warnings += [*of_rows, *of_events, *_past_warnings(model, x, table), *_twice_warnings(marks, table)]
    return Outcomes(sent, _scored(model, table, x, values, weight, seen), marks, tuple(warnings))


def scored_again(model: Model, sent: SentRows, scored: Scored) -> Scored:
    """A recorded batch, by a model that differs from the one that scored it in what it has observed."""
    table = sent.table()
    x = model.encoder.encode(table)[0]
    return _scored(model, table, x, scored["y"], scored["weight"], scored["seen"])


def marks_of(model: Description, table: Table, sent: SentRows, x: Floats) -> Marks:
    """Of the same rows in three forms."""
    marks = np.zeros(len(x), MARKS)
    marks["content"] = sent.contents()
    if sent.row_id is not None:
        marks["identity"] = read_ids(table, sent.row_id)
    elif model.has_unique_moments:
        series, has_series = group_hashes(model.encoder, table)
        moments = joint_hashes([series, row_keys(times_of(x, model.encoder.roles)[0][:, None])])
        marks["identity"] = np.where(has_series, moments, marks["content"])
    return marks


def weights_of(model: Description, table: Table, unused: Bools) -> Floats:
    """Without the model's weight column, each row has training's mean weight."""
    if model.weight_column is None or not table.has(model.weight_column):
        return read_weights(table, None, unused)
    return read_weights(table, table.find(model.weight_column), unused) / model.weight_unit


def has_no_date(model: Description, x: Floats) -> Bools:
    """Databases write the years 1 and 9999 for "no date". An update would go on from such a row."""

    def is_placeholder(clock: Floats) -> Bools:
        return (clock < _REAL_DAYS[0]) | (clock >= _REAL_DAYS[1])

    clock = model.encoder.roles.clock
    if model.history is None or clock is None or is_placeholder(model.history.last_clock).any():
        return np.zeros(len(x), bool)
    return is_placeholder(x[:, clock])


def trained_moments(model: Description) -> Floats:
    """The first and the latest ones, as `later_strays` takes them; none for a model with no time."""
    if (history := model.history) is None:
        return np.empty(0)
    first = model.encoder.low[model.encoder.roles.time]
    return np.unique(np.r_[first, history.clock, history.last_time])


def are_past(model: Description, x: Floats) -> Bools:
    """Which rows lie no later than the last that this model has of their series."""
    if model.history is None:
        return np.zeros(len(x), bool)
    series, last = model.encoder.roles.groups(x), model.history.last_time
    is_known = (series >= 0) & (series < len(last))
    return np.asarray(is_known & (x[:, model.encoder.roles.time] <= last.take(series, mode="clip")))


def _check_moments(model: Model, table: Table, x: Floats, earlier: Earlier | None) -> None:
    if model.history is None:
        return
    encoder, time = model.encoder, times_of(x, model.encoder.roles)[0]
    name = table.find(str(encoder.columns.time), taken=encoder.names)
    if (is_undated := has_no_date(model, x)).any():
        raise table.refusal(
            int(is_undated.argmax()), name, "stands for no date, but an outcome needs its time"
        )
    known, dated = trained_moments(model), encoder.roles.clock is not None
    if earlier and later_strays(known, time, dated).any():  # the outcomes may have gone on for years since
        known = np.r_[known, earlier.times()]
    refuse_strays(table, name, later_strays(known, time, dated))
    if dated and not (model.log and model.log.sums and model.log.step.mean_length >= 1):
        check_midnights(table, name, encoder.roles.groups(x), x[:, encoder.roles.clock])


def _weight_warnings(model: Model, table: Table) -> list[Notice]:
    if (column := model.weight_column) is None or table.has(column):
        return []
    message = f"The table lacks the weight column {shown(column)}, so each row has training's mean weight."
    return [Notice(code="no_weight", message=message)]


def _past_warnings(model: Model, x: Floats, table: Table) -> list[Notice]:
    is_past = are_past(model.trained, x)
    message = (
        f"{so_many(is_past, 'lie')} no later than the end of their series in training, so they are no test "
        "of a forecast."
    )
    return [about_rows("past_rows", message, is_past, table.selected)] if is_past.any() else []


def _twice_warnings(marks: Marks, table: Table) -> list[Notice]:
    is_replaced = ~is_last(marks["identity"])
    message = (
        f"{so_many(is_replaced, 'have')} the id, or the series and moment, of a later row in this table, "
        "which alone counts. If they are different rows, name a column that tells them apart in row_id."
    )
    return [about_rows("same_identity", message, is_replaced, table.selected)] if is_replaced.any() else []


def _scored(model: Model, table: Table, x: Floats, y: Floats, weight: Floats, seen: Bools | None) -> Scored:
    scored, roles = np.zeros(len(x), SCORED), model.encoder.roles
    scored["y"], scored["seen"], scored["weight"] = y, True if seen is None else seen, weight
    if history := model.history:
        scored["time"], scored["clock"] = times_of(x, roles)
        scored["is_far"] = _are_far(model, x) | are_past(model.trained, x)
        if model.outcomes:  # a row that comes late, or corrects one, gets the trained model's answer
            scored["is_far"] |= are_past(model, x) & _are_far(model.trained, x)
        scored["foreseen"] = _foreseen(model, history, x)
    elif roles.group is not None:
        subjects, has_subject = group_hashes(model.encoder, table)
        scored["subject"] = np.where((roles.groups(x) < 0) & has_subject, subjects, 0)
    for block, distribution in model.distributions(x):
        own = scored[block]
        own["below"] = distribution.cdf(np.nextafter(y[block], -np.inf))
        own["through"] = distribution.cdf(y[block])
        own["quantiles"] = distribution.quantiles(TAU)
        if not own["seen"].all():
            own["reached"] = levels_reached(distribution, own["quantiles"], TAU)
    return scored


def _are_far(model: Model, x: Floats) -> Bools:
    history, roles = model.history, model.encoder.roles
    assert history is not None
    series = np.where(roles.groups(x) < len(history.last_time), roles.groups(x), -1)
    return history.steps(history.ends(series), times_of(x, roles)) > model.checked_steps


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
