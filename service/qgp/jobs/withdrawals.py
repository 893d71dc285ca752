"""Deleting a batch of outcomes, with what followed from it.

Where rows are added up to steps, later batches may have its rows in a sum. A further batch restates those
sums, and goes with any batch before it. Where a name has a time, later batches were scored against forecasts
from its rows, and are scored again. Both are worked out first, and stored with the delete or not at all.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qgp.errors import ConflictError, NotFoundError
from qgp.jobs.outcomes import OutcomeLog, Sequel, retried, serial_of
from qgp.jobs.readings import Earlier, Reading
from qgp.models import Model
from qgp.models.answers.step_rows import is_restated, summed_again
from qgp.models.following import Follower
from qgp.models.updating.ledger import ROW_BITS, Entry
from qgp.models.updating.outcomes import Outcomes, Scored, read_outcomes, scored_again
from qgp.models.updating.sent import SentRows
from qgp.store import outcomes
from qgp.store.outcomes import Row, View
from qgp.store.record import Record

_RESCORED_BATCHES = (
    100  # each takes a forecast. The forecasts after so many hardly depend on the deleted rows.
)


@dataclass(frozen=True)
class Withdrawals:
    """`_get` finds a record, and `_load` gives the id and the model behind an id."""

    _record: OutcomeLog
    _get: Callable[[str], Record]
    _load: Callable[[str], tuple[str, Model]]

    def withdraw(self, reference: str, model_id: str, batch: str) -> None:
        """This blocks."""

        def attempt() -> None:
            sequel = self._sequel(reference, model_id, serial_of(batch))
            self._record.withdraw(reference, model_id, batch, sequel)

        retried(attempt)

    def _sequel(self, reference: str, model_id: str, serial: int) -> Sequel | None:
        def read(reading: Reading) -> tuple[View, dict[int, SentRows], Sequence[Row]] | None:
            if serial not in reading.ledger.standing:
                return None
            later = outcomes.scored_after(reading.db, serial, _RESCORED_BATCHES)
            return reading.view, _summed(reading, serial), later

        if (found := self._record.read(reference, model_id, read)) is None:
            return None
        view, summed, later = found
        gone, restated = {serial, *summed}, None
        if summed:
            restate = partial(_restated, self._load(model_id)[1], summed)
            restated = self._record.read_without(reference, model_id, gone, restate)

        seen, scores = {(reference, model_id): view}, defaultdict[str, dict[int, Scored]](dict)
        for name, scorer in dict.fromkeys((each.owner, each.model_id) for each in later):
            if observer := self._observer(name, scorer, serial):
                serials = [each.serial for each in later if (each.owner, each.model_id) == (name, scorer)]
                rescore = partial(_rescored, *observer, sorted(set(serials) - gone), restated)
                own_view, own = self._record.read_without(name, scorer, gone, rescore)
                seen.setdefault((name, scorer), own_view)
                scores[name] |= own
        return Sequel(seen, summed.keys(), restated, scores)

    def _observer(self, name: str, model_id: str, serial: int) -> tuple[Model, dict[str, int]] | None:
        """The model and what it has learned, if it observed this batch and can still be loaded."""
        try:
            record = self._get(model_id)
            learned = record.learned or {}
            if record.time is None or learned.get(name, 0) >= serial:
                return None
            return self._load(model_id)[1], learned
        except (NotFoundError, ConflictError):
            return None


def _rescored(
    trained: Model, learned: dict[str, int], serials: list[int], restated: Outcomes | None, reading: Reading
) -> tuple[View, dict[int, Scored]]:
    """Each of these batches, by the forecast from the earlier rows that still count."""
    if restated:  # the sums that it replaces no longer do, and as a purged batch it has no rows to read
        nothing = np.empty(0, int)
        reading.ledger.add(
            Entry(reading.ledger.last + 1, "", 0, restated.marks, nothing, None, is_purged=True)
        )
    follower = Follower.of(trained, reading.view.last_learned(learned))
    waiting, scores = reading.live(follower.last)[0], {}
    for (serial, sent), scored in zip(reading.sent(serials), reading.scored(serials), strict=True):
        count = sum(each.origin is not None and each.origin[0] >> ROW_BITS < serial for each in waiting)
        follower, waiting = follower.after(waiting[:count], serial - 1), waiting[count:]
        if sent and len(scored):
            scores[serial] = scored_again(follower.model, sent, scored)
    return reading.view, scores


def _summed(reading: Reading, serial: int) -> dict[int, SentRows]:
    """If this batch's rows were added up: it, and the restatements since."""
    found: dict[int, SentRows] = {}
    if serial in reading.ledger.standing:
        for later in (each for each in reading.ledger.standing if each >= serial):
            ((_, sent),) = reading.sent([later])
            if sent and sent.entries and sent.entries.sums and (later == serial or is_restated(sent.entries)):
                found[later] = sent
            elif later == serial:
                break
    return found


def _restated(model: Model, deleted: dict[int, SentRows], reading: Reading) -> Outcomes | None:
    """None if the sums hold. The reading is without the deleted batches."""
    earlier, ledger = Earlier(lambda action: action(reading), keeps_rows=True), reading.ledger
    serial, entries = min(deleted), [sent.entries for sent in reversed(deleted.values()) if sent.entries]
    if (found := summed_again(model, entries, deleted[serial].table(), earlier.entries)) is None:
        return None
    steps, is_due = found
    new = read_outcomes(replace(model, log=None, row_id=None), steps.table, steps.y, None, earlier=earlier)

    # A row that the deleted batch still holds was repeated by another, and stays.
    held_by = ledger.serials_of(new.marks["identity"])
    is_later = (held_by > serial) & np.isin(held_by, ledger.standing)
    own = new.take(np.flatnonzero(is_later | (is_due & (held_by < 0))))
    changed = own.take(ledger.compare(own.marks, own.rows.y).fresh)
    if not len(changed.scored):
        return None
    return replace(changed, rows=replace(changed.rows, entries=steps.entries), warnings=())
