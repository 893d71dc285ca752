"""Outcomes as a training set's encoder reads them, on their way into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.state import stored
from qgp.errors import InputError
from qgp.models.description import Description
from qgp.models.description.history import times_of
from qgp.models.description.identity import read_ids
from qgp.models.description.strays import later_strays
from qgp.models.updating.outcomes import Outcomes, has_no_date, trained_moments, weights_of
from qgp.models.updating.sent import SentRows
from qgp.tables.notices import Notice, counted, listed, shown
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import DAY, parse_dates
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.table import Cell, Table, folded

# What an answer would be warned of, such as a new level, is just what an update learns.
_LEARNED = {"extrapolation", "unseen_category", "missing_value", "new_series", "beyond_horizon"}


@stored("new_rows")
@dataclass(frozen=True)
class NewRows:
    """x (n, d) as the model encodes it, but for its categories: there a missing cell is NaN, and a level may
    be given by name, as −1, −2 and so on, by its place among that feature's `new_levels`.

    weight: (n,), on the scale of the training rows', whose mean is 1.
    event: the column that `seen` was read from, if the request named one.
    ids: (n,), the hashes of the column `row_id`, if there was one.
    """

    x: Floats
    new_levels: tuple[tuple[str, ...], ...]
    y: Floats
    weight: Floats
    seen: Bools
    event: str | None = None
    ids: Ints | None = None

    def take(self, rows: Bools) -> "NewRows":
        ids = None if self.ids is None else self.ids[rows]
        return replace(
            self, x=self.x[rows], y=self.y[rows], weight=self.weight[rows], seen=self.seen[rows], ids=ids
        )


def read_batches(
    model: Description, batches: Sequence[Outcomes], observed: Description | None = None
) -> tuple[list[NewRows], list[Outcomes], list[Notice]]:
    """The rows that an update can learn, as rows and as outcomes, and the warnings that concern it.

    observed: the model with the outcomes before these, if there were any.
    """
    rows, usable, unread, causes = [], [], 0, []
    lacking = " or ".join(
        filter(None, [listed(model.encoder.columns.group), "a real date" * bool(model.history)])
    )
    known = trained_moments(observed or model)
    for batch in (each for each in batches if len(each.scored)):  # a log's may all lie in an open step
        try:
            own, is_usable = _read_rows(model, batch.rows, known)
        except InputError as error:
            if batch.origin is None:
                raise
            unread += len(batch.scored)
            causes.append(error.detail)
            continue
        if batch.origin is None and not is_usable.any():
            raise InputError(
                f"No new row has a value of {lacking}, so there is nothing to learn.", "no_outcomes"
            )
        rows.append(own)
        if model.history:
            known = np.r_[known, np.unique(own.x[:, model.encoder.roles.time])]
        usable.append(batch if is_usable.all() else batch.take(np.flatnonzero(is_usable)))
    warnings = [each for batch in batches for each in batch.warnings if each["code"] not in _LEARNED]
    if dropped := sum(len(batch.scored) for batch in batches) - unread - sum(len(each.y) for each in rows):
        message = f"Dropped {counted(dropped, 'row')} with no value of {lacking or 'the target'}."
        warnings.append(Notice(code="dropped_rows", message=message, count=dropped))
    if unread:
        message = f"This model cannot read {counted(unread, 'outcome')} of an earlier one. {causes[-1]}"
        warnings.append(Notice(code="outcomes_skipped", message=message, count=unread))
    return rows, usable, warnings


def joined(encoder: Encoder, batches: Sequence[NewRows]) -> NewRows:
    """As one batch, with no ids. A new level that several of them have is listed for each."""
    parts, new_levels = [batch.x.copy() for batch in batches], []
    for index, (place, _) in enumerate(level_columns(encoder)):
        names: list[str] = []
        for x, batch in zip(parts, batches, strict=True):
            x[x[:, place] < 0, place] -= len(names)
            names += batch.new_levels[index]
        new_levels.append(tuple(names))
    y, weight, seen = (
        np.concatenate([getattr(batch, name) for batch in batches]) for name in ("y", "weight", "seen")
    )
    return NewRows(np.concatenate(parts), tuple(new_levels), y, weight, seen)


def read_since(model: Description, since: Cell) -> float:
    """A moment, as the model's input for it."""
    if (time := model.encoder.time) is None:
        raise InputError("since needs a model with a time. To forget rows of this one, train it again.")
    table = Table({"since": [since]}, 1)
    if time.form and not model.encoder.columns.time_parts:
        moment = model.encoder.times(Table({time.name: [since]}, 1))[0][0]
    elif time.type == "datetime":
        moment = parse_dates(read_cells(table, "since"), time.date_style)[0].instant[0] / DAY
    else:
        moment = read_numbers(table, "since", time.number_style)[0][0]
    if np.isnan(moment):
        raise InputError(f"since is {shown(since)}, but must be a moment like those of {shown(time.name)}.")
    return float(moment)


def _read_rows(model: Description, sent: SentRows, known: Floats) -> tuple[NewRows, Bools]:
    """The rows that training could use, and which those are. Another model may have recorded them.

    known: the moments before these. Earlier versions stored outcomes that lie far from them.
    """
    steps = [each.step.mean_length if each and each.sums else None for each in (sent.entries, model.entries)]
    if steps[0] != steps[1]:
        raise InputError("They were not added up to the step that it has. Send them again.")
    table, y = sent.table(), sent.y
    if folded(sent.target) != folded(model.target):
        y = model.read_target(table, table.find(model.target, "target"))
    x, new_levels = _with_new_levels(model.encoder, table, model.encoder.encode(table)[0])
    seen, weight = model.read_event(table, sent.event)[0], weights_of(model, table, np.isnan(y))
    row_id = sent.row_id or model.row_id
    ids = read_ids(table, table.find(row_id)) if row_id and table.has(row_id) else None
    rows = NewRows(x, new_levels, y, weight, np.ones(len(y), bool) if seen is None else seen, sent.event, ids)

    groups = [
        place for place, each in level_columns(model.encoder) if each.name in model.encoder.columns.group
    ]
    is_usable = (weight > 0) & ~np.isnan(x[:, groups]).any(axis=1) & ~has_no_date(model, x)
    if model.history:
        roles = model.encoder.roles
        is_usable &= ~later_strays(known, times_of(x, roles)[0], roles.clock is not None)
    return rows.take(is_usable), is_usable


def level_columns(encoder: Encoder) -> list[tuple[int, Feature]]:
    """Each category, with its column of x."""
    kinds = [(feature, kind) for feature in encoder.features for kind in feature.inputs]
    return [(place, feature) for place, (feature, kind) in enumerate(kinds) if kind == "level"]


def _with_new_levels(encoder: Encoder, table: Table, x: Floats) -> tuple[Floats, tuple[tuple[str, ...], ...]]:
    table, new_levels = table.with_missing(encoder.missing), []
    for place, feature in level_columns(encoder):
        cells = read_cells(table, table.find(feature.name, taken=encoder.names))
        x[:, place], names = encoder.index_of(feature).codes(cells)
        new_levels.append(names)
    return x, tuple(new_levels)
