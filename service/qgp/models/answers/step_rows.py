"""Later rows of a log as its model had them in training: a row for each series and whole step."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.errors import InputError
from qgp.models.answers.future import moment_cells
from qgp.models.description import Description
from qgp.models.description.entries import entries_of, merged, reaching, recognised
from qgp.models.description.identity import NO_IDENTITY, group_hashes, is_last
from qgp.models.description.logs import Entries, LogRule, grid, pair_keys, sums_at, unpaired
from qgp.tables.notices import Notice, about_rows, counted, so_many
from qgp.tables.table import Cell, Column, Table, cells_of

Earlier = Callable[[Entries, int], list[Entries] | None]
"""Gives the entries of the outcomes so far, as `reaching` picks them; or None, if the table stands alone."""


@dataclass(frozen=True)
class StepRows:
    """The rows to score and to learn, which may be none; and the log's state after them."""

    table: Table
    y: Floats
    entries: Entries
    warnings: list[Notice]


def step_rows(model: Description, table: Table, y: Floats, row_id: str | None, earlier: Earlier) -> StepRows:
    """`y` is NaN in the rows that do not count."""
    rule, trained = model.log, model.entries
    assert rule is not None
    assert trained is not None
    rows = _placed(model, table, y)
    table, y = table.select(rows), y[rows]
    own = entries_of(model.encoder, rule, table, y, row_id)
    places = rule.places(own.time, own.clock)
    if alone := (recorded := _standing(rule, trained, earlier, int(places.min()))) is None:
        trained = replace(trained.take(slice(0)), since=own.since, first_open=own.since, last=own.last)
    is_left_out = (places < trained.since) & rule.sums
    if is_left_out.all() and not alone:
        raise InputError(
            "All rows lie in steps whose sums are final. To change those, train again.", "no_outcomes"
        )

    before = [trained, *(recorded or ())]
    whole, part = merged(model.encoder, [*before, own.take(~is_left_out)])
    if rule.sums and row_id is None and not rule.keyed:
        whole = recognised(whole, part, len(before))
    is_own, at = part == len(before), rule.places(whole.time, whole.clock)
    keys, first_open = pair_keys(whole.series, at), max(each.first_open for each in before)

    begin = max(min(int(places.min()), first_open), trained.first_open)
    table.limits.check_shape(max(whole.first_open - begin, 0) * len(whole.start), len(whole.cells) + 2)
    closing = np.setdiff1d(np.arange(begin, whole.first_open), whole.closed)
    wanted = pair_keys(*grid(whole.start, closing))
    if rule.sums:
        is_touched = np.isin(whole.key, whole.key[is_own]) & (at >= trained.since) & (at < whole.first_open)
        wanted = np.union1d(wanted if rule.zeros else wanted[np.isin(wanted, keys)], keys[is_touched])
    else:
        wanted = np.setdiff1d(wanted, keys)
    counts = is_last(whole.key)
    sums = sums_at(wanted, keys[counts], whole.y[counts])

    is_new = is_own & ~np.isin(whole.key, whole.key[~is_own])
    is_open, is_late = (
        is_own & (at >= whole.first_open),
        is_new & np.isin(keys, keys[~is_own]) & (at < first_open),
    )
    warnings = _warnings(table, is_left_out, is_open[is_own], is_late[is_own], alone)
    if zeros := int((~np.isin(wanted, keys)).sum()):
        message = f"Added {counted(zeros, 'row')} with a y of 0, for steps in which a series had none."
        warnings.append(Notice(code="filled_gaps", message=message, count=zeros))
    # A repeat is kept only where this batch makes the sum, which must outlast the batch that it repeats.
    is_summed = is_open | np.isin(keys, keys[is_new]) | np.isin(at, closing)
    is_kept = is_own & (is_summed | (row_id is not None or rule.keyed))
    entries = replace(whole.take(is_kept & rule.sums), closed=closing, last=own.last)
    steps, y = _table(model, rule, whole, wanted, table), sums if rule.sums else np.r_[y, sums]
    known = np.flatnonzero(~np.isnan(y))
    return StepRows(steps.select(known), y[known], entries, warnings)


def summed_again(
    model: Description, deleted: list[Entries], sent: Table, earlier: Earlier
) -> tuple[StepRows, Bools] | None:
    """The steps that deleted batches added to or completed, as the others have them; None if there are none.

    Also which of them must have a row, since other batches go beyond them.
    deleted: newest first. sent: a table of theirs. The new entries are `is_restated`.
    """
    rule, trained = model.log, model.entries
    if rule is None or trained is None or not (deleted := reaching(trained, deleted, trained.since)):
        return None
    closed = np.concatenate([each.closed for each in deleted])
    if not len(places := np.concatenate([closed, *(rule.places(e.time, e.clock) for e in deleted)])):
        return None
    recorded = _standing(rule, trained, earlier, int(places.min())) or []
    whole, part = merged(model.encoder, [trained, *deleted, *recorded])
    first_open = max(each.first_open for each in (trained, *recorded))
    last = max(each.last for each in (trained, *recorded))

    at, is_deleted = rule.places(whole.time, whole.clock), (part > 0) & (part <= len(deleted))
    keys, counts = pair_keys(whole.series, at), ~is_deleted & (whole.key != NO_IDENTITY)
    counts[counts] = is_last(whole.key[counts])
    closed = np.unique(closed[closed < first_open])
    due = pair_keys(*grid(whole.start, closed))
    due = due if rule.zeros else np.intersect1d(due, keys[counts])
    is_touched = np.isin(whole.key, whole.key[is_deleted]) & (at >= trained.since)
    is_touched &= at <= rule.step.period(np.array([last]))  # no other batch has summed a later step
    if not len(wanted := np.union1d(due, keys[is_touched])):
        return None

    touched = whole.take(np.isin(keys, wanted))
    touched = replace(touched, y=np.zeros_like(touched.y), key=np.full_like(touched.key, NO_IDENTITY))
    entries = replace(touched, closed=closed, first_open=first_open, last=last)
    sums = sums_at(wanted, keys[counts], whole.y[counts])
    return StepRows(_table(model, rule, whole, wanted, sent), sums, entries, []), np.isin(wanted, due)


def is_restated(entries: Entries) -> bool:
    """Whether they are those of `summed_again`, which add nothing and only say which steps it summed."""
    return bool(len(entries.key)) and bool((entries.key == NO_IDENTITY).all())


def _standing(rule: LogRule, trained: Entries, earlier: Earlier, place: int) -> list[Entries] | None:
    """A batch completes only the steps that its own rows do, since one that went further may be deleted."""

    def first_open(entries: Entries) -> int:
        return rule.whole(entries.last, entries.last)[1]

    recorded = earlier(trained, place)
    if recorded and first_open(recorded[-1]) < place:
        recorded = earlier(trained, first_open(recorded[-1]))
    return recorded and [replace(each, first_open=first_open(each)) for each in recorded]


def _placed(model: Description, table: Table, y: Floats) -> Ints:
    """The rows that have a y; and if nothing is added up, those between that show a step to be unknown."""
    is_known = ~np.isnan(y)
    if model.log and not model.log.sums and not is_known.all():
        with suppress(InputError):  # nothing else reads a dropped row's cells
            time, has_series = model.encoder.times(table)[0], group_hashes(model.encoder, table)[1]
            is_among = (time >= time[is_known].min()) & (time <= time[is_known].max())
            return np.flatnonzero(is_known | (is_among & has_series))
    return np.flatnonzero(is_known)


def _table(model: Description, rule: LogRule, whole: Entries, wanted: Ints, sent: Table) -> Table:
    """The `wanted` series and steps, below the rows that were sent if those are not added up."""
    encoder, (series, places) = model.encoder, unpaired(wanted)
    columns: dict[str, list[Cell]] = {
        name: [cells[each] for each in series.tolist()] for name, cells in whole.cells.items()
    }
    time, clock = rule.moments(places, whole.time, whole.clock) if len(wanted) else np.empty((2, 0))
    if not rule.sums:
        time, clock = np.r_[whole.time, time], np.r_[whole.clock, clock]
        names = {sent.find(name, taken=encoder.names): name for name in columns}
        parts = {sent.find(name) for name in encoder.columns.names if sent.has(name)} - names.keys()
        empty = [None] * len(wanted)
        columns = {
            names.get(name, name): [*cells_of(sent.column(name)), *columns.get(names.get(name, name), empty)]
            for name in sent.names
            if name not in parts
        }
    moments: Column = _moments(model, time, clock)
    source = replace(sent.source, lines=None, address=None)
    return replace(
        sent,
        columns={str(encoder.columns.time): moments, **columns},
        rows=len(time),
        selected=None,
        source=source,
    )


def _moments(model: Description, time: Floats, clock: Floats) -> list[Cell]:
    assert model.history is not None
    distinct, codes = np.unique(np.c_[time, clock], axis=0, return_inverse=True)
    cells = [moment_cells(model.encoder, model.history, each[1:], each[1] - each[0])[0] for each in distinct]
    return [cells[code] for code in codes.ravel().tolist()]


def _warnings(table: Table, is_left_out: Bools, is_open: Bools, is_late: Bools, alone: bool) -> list[Notice]:
    """`is_open` and `is_late` are of the rows that are not left out."""
    numbering = np.arange(table.rows) if table.selected is None else table.selected
    partly = "step that is only partly seen"
    early = f"a first {partly}" if alone else "steps whose sums are final"
    fate = "is left out" if alone else "counts once later rows complete it"
    late = "steps that had a sum already, and add to it. To correct a row, use row_id or delete its batch"
    found = [
        ("partial_step" if alone else "closed_steps", is_left_out, numbering, f"{early}, and not counted"),
        ("partial_step", is_open, numbering[~is_left_out], f"a last {partly}, which {fate}"),
        ("late_rows", is_late, numbering[~is_left_out], late),
    ]
    return [
        about_rows(code, f"{so_many(rows, 'lie')} in {where}.", rows, numbers)
        for code, rows, numbers, where in found
        if rows.any()
    ]
