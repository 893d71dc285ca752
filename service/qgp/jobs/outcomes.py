"""Recording outcomes, taking them back, and reading those that count.

A `reference` is the name or the id that a request used, and `model_id` the model that it meant then.
"""

import logging
import re
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from qgp.errors import InputError, LimitError, NotFoundError
from qgp.jobs.janitor import HOUR
from qgp.jobs.ledgers import ChangedError, Ledgers, batch_of
from qgp.jobs.readings import Earlier, Reading
from qgp.models.updating.outcomes import Outcomes, Scored
from qgp.models.updating.tallies import stored_tally
from qgp.settings import Settings
from qgp.store import catalog, outcomes, purging
from qgp.store.database import Database
from qgp.store.outcomes import Row, View
from qgp.store.record import Idempotency, Json
from qgp.tables.notices import Notice, counted

log = logging.getLogger(__name__)
T = TypeVar("T")

_BATCH_ID = re.compile(r"b_([0-9]{1,18})")
_TRIES = 5  # of a read, which a delete in another process can spoil


@dataclass(frozen=True)
class Receipt:
    """The fields of `qgp.replies.Recorded`."""

    batch: str
    model: str
    rows: int
    replaced: int
    repeated: int
    total_rows: int
    warnings: list[Json]


@dataclass(frozen=True)
class Sequel:
    """What a delete changes besides, as it was worked out from the views in `seen`.

    seen: by reference and model. summed: if its rows were added up, its serial and those that go with it.
    restated: a log's sums without them. scores: later batches' by their book and serial.
    """

    seen: dict[tuple[str, str], View] = field(default_factory=dict)
    summed: Collection[int] = ()
    restated: Outcomes | None = None
    scores: dict[str, dict[int, Scored]] = field(default_factory=dict)

    def check(self, db: sa.Connection) -> None:
        """Batches that have come since only matter to a log's sums."""
        for asked, then in self.seen.items():
            now = outcomes.view_of(db, *asked)
            if now.epoch != then.epoch or (self.summed and now.last != then.last):
                raise ChangedError("The outcomes changed while the delete was being prepared. Try again.")


class OutcomeLog:
    """Every method blocks."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database, self._ledgers = settings, database, Ledgers()
        self._adding = threading.Lock()  # spares this process's own requests the repeats

    def earlier(self, reference: str, model_id: str) -> Earlier:
        return Earlier(partial(self.read, reference, model_id), self._settings.keep_training_rows)

    def record_steps(
        self, reference: str, model_id: str, read: Callable[[Earlier], Outcomes], request: Idempotency | None
    ) -> Receipt:
        """A log's batch adds to those before it, so it is read again if another got in between."""

        def attempt() -> Receipt:
            earlier = self.earlier(reference, model_id)
            return self.record(reference, model_id, read(earlier), request, earlier.revision)

        with self._adding:
            return retried(attempt)

    def view(self, reference: str, model_id: str) -> View:
        """One small query. Whatever follows from the outcomes may be cached by its `key` and `revision`."""
        with self._database.connect() as db:
            return outcomes.view_of(db, reference, model_id)

    def read(self, reference: str, model_id: str, action: Callable[[Reading], T]) -> T:
        def attempt() -> T:
            with self._database.connect() as db:
                view = outcomes.view_of(db, reference, model_id)
                with self._ledgers.opened(db, view) as ledger:
                    return action(Reading(db, view, ledger, partial(self._ledgers.scored, db, view)))

        return retried(attempt)

    def read_without(
        self, reference: str, model_id: str, serials: Collection[int], action: Callable[[Reading], T]
    ) -> T:
        """As if these batches were withdrawn. However long it takes, it holds up no other reader."""
        with self._database.connect() as db:
            view = outcomes.view_of(db, reference, model_id)
            ledger = self._ledgers.without(db, view, serials)
            return action(Reading(db, view, ledger, partial(self._ledgers.scored, db, view)))

    def rows(self, reference: str, model_id: str) -> int:
        return self.read(reference, model_id, lambda reading: reading.ledger.rows(reading.scored))

    def replay(self, reference: str, model_id: str, request: Idempotency) -> Receipt | None:
        with self._database.connect() as db:
            first = self._first(db, reference, model_id, request)
        return None if first is None else self._receipt(reference, model_id, first._asdict())

    def record(
        self,
        reference: str,
        model_id: str,
        new: Outcomes,
        request: Idempotency | None = None,
        revision: object = None,
    ) -> Receipt:
        """Once this returns, they survive any crash. Past the size limit, they displace the oldest."""
        self._database.check()  # or outcomes could take the last room on a disk
        with self._database.connect() as db, self._ledgers.opened(db, outcomes.view(db, reference)):
            pass  # a ledger that is new to this process is read before the lock is taken
        with self._database.write() as db:
            first = request and self._first(db, reference, model_id, request)
            if not first and revision not in (None, outcomes.view_of(db, reference, model_id).revision):
                raise ChangedError("Other outcomes arrived while these were being read. Try again.")
            stored = first._asdict() if first else self._add(db, reference, model_id, new, request)
        log.info("outcomes recorded", extra={"model_id": model_id, "rows": stored["rows"]})
        return self._receipt(reference, model_id, stored)

    def withdraw(self, reference: str, model_id: str, batch: str, sequel: Sequel | None = None) -> None:
        """All in one transaction. `qgp.jobs.withdrawals` works out the sequel."""
        sequel, serial = sequel or Sequel(), serial_of(batch)
        self._database.make_room()
        with self._database.write() as db:
            sequel.check(db)
            view = outcomes.view_of(db, reference, model_id)
            for other in set(sequel.summed) - {serial}:
                purging.withdraw(db, view, other)
            if not purging.withdraw(db, view, serial):
                raise NotFoundError(
                    f"{reference} has no batch of outcomes {batch[:80]!r}.", "batch_not_found"
                )
            for owner, scores in sequel.scores.items():
                for later, rows in scores.items():
                    outcomes.rescore(db, later, rows.tobytes(), stored_tally(rows))
                outcomes.renew(db, [owner])
            if sequel.restated:
                self._add(db, reference, model_id, sequel.restated, None)
        log.info("outcomes deleted", extra={"model_id": model_id, "batch": batch})

    def page(self, reference: str, model_id: str, limit: int, cursor: str | None) -> Json:
        """The fields of `qgp.replies.Batches`."""
        before = None if cursor is None else serial_of(cursor)
        if cursor is not None and not before:
            raise InputError(f"The cursor {cursor[:80]!r} is not one that a listing gave as `next`.")
        with self._database.connect() as db:
            view = outcomes.view_of(db, reference, model_id)
            rows = outcomes.page(db, view, limit + 1, before)
        listed = [
            _counts(row._asdict()) | {"recorded_at": datetime.fromtimestamp(row.recorded_at, UTC)}
            for row in rows[:limit]
        ]
        return {"batches": listed, "next": listed[-1]["batch"] if len(rows) > limit else None}

    def _add(
        self, db: sa.Connection, owner: str, model_id: str, new: Outcomes, request: Idempotency | None
    ) -> Json:
        catalog.get(db, owner)  # it may have been deleted meanwhile
        most = self._settings.max_outcome_bytes
        with self._ledgers.opened(db, outcomes.view(db, owner)) as ledger:
            compared = ledger.compare(new.marks, new.rows.y)
        batch = batch_of(new, compared, self._settings.keep_training_rows)
        if batch.size > most:
            raise LimitError(
                f"These outcomes take {batch.size:,} bytes, but a name or a model keeps at most {most:,} "
                "(QGP_MAX_OUTCOME_BYTES). Record a sample, and send the whole table to an update."
            )
        serial = outcomes.add(db, owner, model_id, batch, request)
        dropped, unlearned = purging.make_room(db, owner, serial, most)
        if dropped:
            message = (
                f"The oldest {counted(dropped, 'outcome')} went, to stay within QGP_MAX_OUTCOME_BYTES. "
                f"No update had learned {unlearned:,} of them."
            )
            notice = Notice(code="outcomes_dropped", message=message, count=dropped)
            batch = replace(batch, warnings=[*batch.warnings, dict(notice)])
        return vars(batch) | {"serial": serial, "model_id": model_id}

    def _receipt(self, reference: str, model_id: str, stored: Json) -> Receipt:
        return Receipt(
            **_counts(stored), total_rows=self.rows(reference, model_id), warnings=stored["warnings"]
        )

    def _first(self, db: sa.Connection, owner: str, model_id: str, request: Idempotency) -> Row | None:
        since = time.time() - self._settings.idempotency_hours * HOUR
        return outcomes.replay(db, outcomes.view_of(db, owner, model_id), request, since)


def retried(attempt: Callable[[], T]) -> T:
    for _ in range(_TRIES - 1):
        with suppress(ChangedError):
            return attempt()
    return attempt()


def serial_of(batch: str) -> int:
    """0, which no batch has, if this is no batch's id."""
    found = _BATCH_ID.fullmatch(batch)
    return int(found[1]) if found else 0


def dropped_warnings(view: View) -> list[Notice]:
    """They stand until an update has said so too."""
    dropped = sum(book.dropped for book in view.books)
    message = (
        f"Before any update had learned them, {counted(dropped, 'outcome')} passed QGP_MAX_OUTCOME_BYTES or "
        "QGP_OUTCOME_RETENTION_DAYS and went. To have them learned, send them as an update's body."
    )
    return [Notice(code="outcomes_dropped", message=message, count=dropped)] if dropped else []


def _counts(stored: Json) -> Json:
    counts = {name: stored[name] for name in ("rows", "replaced", "repeated")}
    return counts | {"batch": f"b_{stored['serial']}", "model": stored["model_id"]}
