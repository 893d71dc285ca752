"""How a model comes in: as a job of training, as an update, or from a file."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from qgp.core.methods import METHOD_TABLE
from qgp.errors import ConflictError, QueueFullError
from qgp.jobs import updates
from qgp.jobs.outcomes import OutcomeLog
from qgp.jobs.queue import Queue
from qgp.models import TrainingSet
from qgp.models.migrations.versions import qgp_version
from qgp.models.storage import Export
from qgp.models.updating.lineage import Lineage
from qgp.settings import Settings
from qgp.store import catalog, lifecycle, summaries, sweeps
from qgp.store.artifacts import Artifacts, DamagedError
from qgp.store.database import Database
from qgp.store.record import Artifact, Idempotency, Json, Record

log = logging.getLogger(__name__)

SMALL_CELLS = 100_000  # beyond this, even a table of few rows takes minutes and not seconds


class _OvertakenError(Exception):
    """Another request has changed what a name's update must go on from."""


@dataclass(frozen=True)
class Intake:
    """Every method blocks. `_get` finds a record, and `_wake` tells this process's worker of a new job."""

    _settings: Settings
    _database: Database
    _artifacts: Artifacts
    _queue: Queue
    _outcomes: OutcomeLog
    _get: Callable[[str], Record]
    _wake: Callable[[], None]

    def submit(
        self,
        training: TrainingSet,
        name: str | None = None,
        idempotency: Idempotency | None = None,
        options: Json | None = None,
    ) -> Record:
        """Once this returns, the job survives any crash. `options` are only kept, for the record."""
        return self._submit(Lineage(training), name, idempotency, {"options": options})

    def submit_update(self, update: updates.Update, idempotency: Idempotency | None = None) -> Record:
        """The job has all that it needs of its parent, which may be deleted meanwhile.

        Updates of a name take turns: each has all the rows of the one before, even if that is not yet fitted.
        """
        while True:
            with suppress(_OvertakenError):
                return self._submit_update(update, idempotency)

    def _submit_update(self, update: updates.Update, idempotency: Idempotency | None) -> Record:
        def find_parent(db: sa.Connection) -> tuple[Record, Artifact | None]:
            if update.name == update.reference:
                return catalog.next_parent(db, update.reference)
            record = catalog.get(db, update.reference)
            return record, record.lineage

        def check(db: sa.Connection) -> None:
            if find_parent(db)[0].id != parent.id:
                raise _OvertakenError

        with self._database.connect() as db:
            holder, (parent, file) = catalog.get(db, update.reference), find_parent(db)
        if idempotency and (first := self.replay(idempotency)):
            return first
        try:
            lineage = Lineage.from_state(self._artifacts.get(file or self.check_updatable(parent)))
        except DamagedError:  # the file is also missing if its job has just ended, or its model was deleted
            with self._database.connect() as db:
                now = find_parent(db)
            if (now[0].id, now[1]) != (parent.id, file):
                raise _OvertakenError from None
            raise
        job, learned = updates.extended(
            update, holder, parent, lineage, self._outcomes, self._settings.limits
        )
        options = parent.options and {key: value for key, value in parent.options.items() if key != "name"}
        shown = {"options": options, "parent": parent.id, "learned": learned}
        return self._submit(job, update.name, idempotency, shown, check)

    def check_updatable(self, record: Record) -> Artifact:
        """The file that an update needs, or an error that says why there is none."""
        catalog.ready_artifact(record)
        if record.lineage is None:
            raise ConflictError(
                f"Model {record.id} has no training rows: it is from an earlier version, or they "
                "were not kept (QGP_KEEP_TRAINING_ROWS) or exported. Retrain it on the whole table instead.",
                "no_training_rows",
            )
        return record.lineage

    def lineage(self, record: Record) -> Lineage:
        try:
            return Lineage.from_state(self._artifacts.get(self.check_updatable(record)))
        except DamagedError:
            self._get(record.id)  # the file is also missing if the model has just been deleted
            raise

    def adopt(
        self, export: Export, name: str | None = None, idempotency: Idempotency | None = None
    ) -> Record:
        """Store a model from elsewhere, as this qgp would have written it."""
        model_id = catalog.new_id()
        with self._database.write() as db:
            sweeps.schedule(db, model_id)  # in case this process dies between the file and its record
        file = self._artifacts.put(f"{model_id}/model-0.joblib", export.model.to_state())
        kept = None
        if export.lineage and self._settings.keep_training_rows:
            kept = self._artifacts.put(f"{model_id}/lineage-0.joblib", export.lineage.as_table().to_state())
        with self._database.write() as db:
            if idempotency and (first := catalog.replay(db, idempotency)):
                return first
            catalog.add_ready(db, model_id, name, export.summary(), file, kept)
            if idempotency:
                catalog.remember(db, idempotency, model_id)
        log.info("model imported", extra={"model_id": model_id})
        return self._get(model_id)

    def replay(self, idempotency: Idempotency) -> Record | None:
        """The model that this key made before, if any."""
        with self._database.connect() as db:
            return catalog.replay(db, idempotency)

    def _submit(
        self,
        job: Lineage,
        name: str | None,
        idempotency: Idempotency | None,
        shown: Json,
        check: Callable[[sa.Connection], None] = lambda _: None,
    ) -> Record:
        """`check` may still refuse it, under the lock."""
        model_id, training = catalog.new_id(), job.training
        cells = training.rows * len(training.features)
        small = training.rows <= METHOD_TABLE[training.method].small_rows and cells <= SMALL_CELLS
        summary = summaries.new(**training.summary(), **shown, version=qgp_version())
        with self._database.write() as db:
            if first := self._admit(db, small, idempotency):
                return first
            sweeps.schedule(db, model_id)  # in case this process dies between the file and its record
        file = self._artifacts.put(f"{model_id}/training.joblib", job.to_state())
        # Asked again, since the lock is not held across an upload that may be slow.
        with self._database.write() as db:
            if first := self._admit(db, small, idempotency):
                return first
            check(db)
            catalog.add(db, model_id, name, summary, file, small)
            if idempotency:
                catalog.remember(db, idempotency, model_id)
            self._queue.add(db, model_id)
            record = catalog.get(db, model_id)
        log.info("job queued", extra={"model_id": model_id, "method": training.method, "rows": training.rows})
        self._wake()
        return record

    def _admit(self, db: sa.Connection, small: bool, idempotency: Idempotency | None) -> Record | None:
        """The earlier model of a repeated request; otherwise None, provided that the queue has room."""
        if idempotency and (first := catalog.replay(db, idempotency)):
            return first
        # Counted apart, so that a queue full of large jobs still admits a small one.
        waiting = lifecycle.waiting(db, small)
        if waiting >= self._settings.max_queued_jobs:
            raise QueueFullError(f"{waiting} jobs are waiting, which is the limit (QGP_MAX_QUEUED_JOBS).")
        return None
