"""A log's rows from training and from each batch of outcomes, joined so that each counts once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.preprocessing.repeats import row_keys
from qgp.models.description import Description
from qgp.models.description.identity import group_hashes, is_last, joint_hashes, numbered, read_ids
from qgp.models.description.logs import Entries, LogRule
from qgp.tables.parsing.cells import read_cells
from qgp.tables.schema.encoder import Encoder
from qgp.tables.table import Table

_HELD_ROWS = 20_000  # a model keeps so many of its last entries, to which late ones can still be added
_JOINED = "time", "clock", "y", "key", "closed"


def entries_of(encoder: Encoder, rule: LogRule, table: Table, y: Floats, row_id: str | None) -> Entries:
    """A table's rows, as if it were the whole log."""
    (time, clock), (hashes, has_group) = encoder.times(table), group_hashes(encoder, table)
    if not has_group.all():
        name = table.find(encoder.columns.group[0], taken=encoder.names)
        raise table.refusal(int(has_group.argmin()), name, "is in a row that lacks its series")
    series = np.unique(hashes, return_inverse=True)[1]
    order, counts = np.lexsort((time, series)), np.bincount(series)
    firsts, lasts = order[np.cumsum(counts) - counts], order[np.cumsum(counts) - 1]
    latest, cells = table.with_missing(encoder.missing).select(lasts), {}
    for name in (each.name for each in encoder.features if each.inputs and each is not encoder.time):
        found = read_cells(latest, table.find(name, taken=encoder.names))
        cells[name] = [found.values[code] for code in found.codes.tolist()]
    if row_id is not None:
        key = read_ids(table, row_id)
    else:
        key = numbered(joint_hashes([hashes, row_keys(time[:, None])])) if rule.sums else hashes
    moments = rule.step.axis(time, clock)
    since, first_open = rule.whole(float(moments.min()), float(moments.max()))
    start, rows = rule.places(time[firsts], clock[firsts]), (series, time, clock, y, key)
    state = np.empty(0, np.int64), since, first_open, float(moments.max())
    return Entries(rule.step, rule.sums, _digest(key), cells, start, *rows, *state)


def held(rule: LogRule, entries: Entries) -> Entries:
    """What a model keeps: the rows of its open step, of the one before, and of as many more as fit."""
    places = rule.places(entries.time, entries.clock)
    fitting = np.sort(places)[-_HELD_ROWS] + 1 if len(places) > _HELD_ROWS else entries.since
    since = int(max(entries.since, min(fitting, entries.first_open - 1)))
    return replace(entries.take((places >= since) & rule.sums), closed=entries.closed[:0], since=since)


def learned(model: Description, later: Iterable[Entries]) -> Entries | None:
    """Those of an update of this model. `later` are newest first."""
    if model.log is None or model.entries is None:
        return None
    whole = merged(model.encoder, [model.entries, *reaching(model.entries, later, model.entries.since)])[0]
    return held(model.log, whole.take(is_last(whole.key)))


def reaching(trained: Entries, earlier: Iterable[Entries], place: int) -> list[Entries]:
    """Of batches that come newest first, the latest and all that reach this place; oldest first."""
    found: list[Entries] = []
    for entries in earlier:
        if (entries.step.mean_length, entries.sums) != (trained.step.mean_length, trained.sums):
            break
        entries = _adopted(trained, entries)
        if found and entries.first_open < place:
            break
        found.append(entries)
    return found[::-1]


def merged(encoder: Encoder, parts: Sequence[Entries]) -> tuple[Entries, Ints]:
    """The parts' rows one after another, a model's being the first; and which part each row is of."""
    cells = {
        name: [cell for each in parts for cell in each.cells.get(name, [None] * len(each.start))]
        for name in parts[0].cells
    }
    start = np.concatenate([each.start for each in parts])
    code = np.unique(group_hashes(encoder, Table(dict(cells), len(start)))[0], return_inverse=True)[1]
    earliest, latest = np.full(code.max() + 1, start.max()), np.zeros(code.max() + 1, int)
    np.minimum.at(earliest, code, start)
    np.maximum.at(latest, code, np.arange(len(code)))
    offsets = np.cumsum([0, *(len(each.start) for each in parts)])
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in parts]) for name in _JOINED
    }
    whole = replace(
        parts[0],
        cells={name: [column[row] for row in latest.tolist()] for name, column in cells.items()},
        start=earliest,
        series=np.concatenate([code[at + each.series] for at, each in zip(offsets, parts, strict=False)]),
        first_open=max(each.first_open for each in parts),
        last=max(each.last for each in parts),
        **joined,
    )
    return whole, np.arange(len(parts)).repeat([len(each.y) for each in parts])


def recognised(whole: Entries, part: Ints, new: int) -> Entries:
    """With keys for the rows of the part `new`, where rows have no identity: a repeat gets its original's."""
    content, key = row_keys(np.c_[whole.series, whole.time, whole.y]), whole.key.copy()
    left = np.flatnonzero(part == new)
    key[left] = joint_hashes([key[left], np.full(len(left), _digest(key[part < new]), np.uint64)])
    is_free = np.ones(len(key), bool)
    for earlier in reversed(range(new)):
        known = np.flatnonzero((part == earlier) & is_free & np.isin(whole.time, whole.time[left]))
        in_known, in_left = _repeats(whole.time[known], content[known], whole.time[left], content[left])
        key[left[in_left]] = key[known[in_known]]
        is_free &= ~np.isin(key, key[known[in_known]])
        left = np.delete(left, in_left)
    return replace(whole, key=key)


def _repeats(time: Floats, content: Ints, new_time: Floats, new_content: Ints) -> tuple[Ints, Ints]:
    """The places of an earlier part's rows that new ones repeat, and of those.

    Single sales may agree by chance. So all of the part's rows of a moment must come again. If that is so
    of one moment alone, they must also be the first of its new rows, or all of them.
    """
    _, old, new = np.intersect1d(numbered(content), numbered(new_content), True, True)
    is_whole = ~np.isin(time[old], np.delete(time, old))
    old, new = old[is_whole], new[is_whole]
    if len(np.unique(time[old])) != 1:
        return old, new
    of_moment = np.flatnonzero(new_time == time[old[0]])
    is_start = np.array_equal(new[np.argsort(old)], of_moment[: len(new)])
    return (old, new) if is_start or len(new) == len(of_moment) else (old[:0], new[:0])


def _adopted(trained: Entries, entries: Entries) -> Entries:
    """Outcomes from before a name was trained afresh. Its table had their rows, as far as it went."""
    if entries.origin == trained.origin:
        return entries

    def moved(places: Ints) -> Ints:
        return trained.step.place(entries.step.at(places))

    later = entries.take(trained.step.axis(entries.time, entries.clock) > trained.last)
    first_open = int(moved(np.array([entries.first_open]))[0])
    return replace(later, start=moved(entries.start), closed=moved(entries.closed), first_open=first_open)


def _digest(keys: Ints) -> int:
    return int(keys.sum(dtype=np.uint64) >> np.uint64(1))
