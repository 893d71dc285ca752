"""The parts behind the API, started and stopped together; and what it does with records and names."""

import logging
import signal
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from qgp import logs
from qgp.errors import ConflictError, InputError, NotFoundError, UnavailableError
from qgp.jobs import janitor
from qgp.jobs.capacity import Capacity
from qgp.jobs.intake import Intake
from qgp.jobs.outcomes import OutcomeLog
from qgp.jobs.periodic import Periodic
from qgp.jobs.queue import Queue
from qgp.jobs.serving import Serving
from qgp.jobs.trained_rows import TrainedRows
from qgp.jobs.withdrawals import Withdrawals
from qgp.jobs.worker import Worker
from qgp.models.storage import Export
from qgp.settings import Settings
from qgp.store import catalog, disk, handover, lifecycle, names, privacy, purging, stats, sweeps
from qgp.store.artifacts import Artifacts
from qgp.store.database import Database, is_disk_full
from qgp.store.lifecycle import Outcome
from qgp.store.migrations import encoded_outcomes
from qgp.store.record import Page, Record, Status

log = logging.getLogger(__name__)

_BATCHES_AT_ONCE = 16  # of outcomes, whose removal fits in one step of the disk's reserve


class Service:
    """All methods block, so keep them off an event loop.

    Any of them raises `UnavailableError` while the database or the store is away.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._artifacts = Artifacts(settings.store_url or str(settings.data_dir.absolute() / "store"))
        self._queue = Queue(self._database)
        self._janitor = Periodic("janitor", janitor.interval(settings), self._purge)
        self._worker: Worker | None = None
        self.outcomes = OutcomeLog(settings, self._database)
        self.models = Serving(settings.cache_bytes, self._database, self._artifacts, self.outcomes, self.get)
        self.monitors = self.models.monitors
        self.intake = Intake(
            settings, self._database, self._artifacts, self._queue, self.outcomes, self.get, self._wake
        )
        self.withdrawals = Withdrawals(self.outcomes, self.get, self.models.load)
        self.trained_rows = TrainedRows(self.get, self.intake.lineage)

    def start(self) -> None:
        try:
            privacy.make_data_folder(self._settings.data_dir)
            privacy.make_folder(self._settings.upload_dir)
        except OSError as error:
            raise InputError(f"QGP_DATA_DIR must be a folder that can be written: {error}") from error
        self._artifacts.create()
        self._database.migrate()
        self._queue.migrate()
        self._database.keep_room()
        with suppress(UnavailableError):  # then the janitor sees to it
            encoded_outcomes.rewrite(self._database, self.models.load)
        capacity = Capacity.here(self._settings)
        if capacity.slots:
            self._worker = Worker(self._settings, capacity, self._queue, self._artifacts, self._published)
            self._worker.start()
        self._janitor.start()

    def stop(self) -> None:
        """Jobs that do not end within the drain period go back in the queue."""
        self._janitor.stop()
        if self._worker:
            self._worker.stop()
        self._database.engine.dispose()

    def export(self, record: Record, training_rows: bool = True) -> Export:
        _, model = self.models.load(record.id)
        lineage = self.intake.lineage(record) if training_rows and record.updatable else None
        return Export(
            model, record.options, record.version, record.parent, record.fit_seconds or 0.0, lineage
        )

    def get(self, reference: str) -> Record:
        """The model with this id or name."""
        with self._database.connect() as db:
            record = catalog.get(db, reference)
        # A client that sees a model ready may use its name at once, though another process trained it.
        self.models.forget_others(record)
        return record

    def active(self, model_ids: Collection[str]) -> set[str]:
        """Those of these models whose jobs are queued or running, by one query however many they are."""
        with self._database.connect() as db:
            return set(lifecycle.active(db)).intersection(model_ids)

    def list(
        self, limit: int, cursor: str | None = None, status: str | None = None, name: str | None = None
    ) -> Page:
        """`name` selects the models that were trained under it, or that it has ever pointed at."""
        with self._database.connect() as db:
            return catalog.page(db, limit, cursor, status, name)

    def cancel(self, model_id: str) -> Record:
        self._database.make_room()
        with self._database.write() as db:
            record = catalog.get_by_id(db, model_id)
            if record.status is Status.CANCELLED:
                return record
            if not lifecycle.finish(db, model_id, Outcome(Status.CANCELLED, {})):
                detail = f"Model {model_id} is already {record.status}, so there is no job to cancel."
                raise ConflictError(detail, "model_finished")
            record = catalog.get(db, model_id)
        log.info("job cancelled", extra={"model_id": model_id})
        self._discard(model_id)
        return record

    def delete(self, model_id: str) -> None:
        try:
            self._remove(model_id)
        except UnavailableError as error:
            if not is_disk_full(error):
                raise
            self._shed_outcomes(model_id)
            self._remove(model_id)
        log.info("model deleted", extra={"model_id": model_id})
        self._discard(model_id)

    def _shed_outcomes(self, model_id: str) -> None:
        """A few at a time, for a disk with no room to log the removal of them all."""
        while True:
            self._database.make_room()
            self._database.reuse_log()
            with self._database.write() as db:
                if not purging.forget_some(db, model_id, _BATCHES_AT_ONCE):
                    return

    def _remove(self, model_id: str) -> None:
        self._database.make_room()
        with self._database.write() as db:
            catalog.get_by_id(db, model_id)
            lifecycle.finish(db, model_id, Outcome(Status.CANCELLED, {}))
            catalog.remove(db, model_id)
            sweeps.schedule(db, model_id)

    def point_name(self, name: str, model_id: str) -> Record:
        """The record that is returned also warns of what changes for the name's callers."""
        with self._database.write() as db:
            catalog.ready_artifact(catalog.get_by_id(db, model_id))
            holder = catalog.holder(db, name)
            names.point(db, name, model_id)
            record = catalog.get(db, model_id)
        log.info("name moved", extra={"model_id": model_id, "model_name": name})
        self.models.forget(name)
        own = [warning for warning in record.warnings if warning["code"] not in handover.CODES]
        return replace(record, warnings=own + handover.changes(name, holder, record.target, record.features))

    def name_history(self, name: str, limit: int) -> Sequence[Record]:
        with self._database.connect() as db:
            return catalog.name_history(db, name, limit)

    def remove_name(self, name: str) -> None:
        """Its models stay."""
        self._database.make_room()
        with self._database.write() as db:
            catalog.remove_name(db, name)
        log.info("name removed", extra={"model_name": name})
        self.models.forget(name)

    def check(self) -> None:
        """Raise unless a job could be accepted: the database, the store and the disk can be written."""
        with self._database.connect() as db:
            catalog.page(db, 1, None, None, None)
        self._database.check()
        self._artifacts.check()
        with suppress(OSError):  # a request would make it again, too
            privacy.make_folder(self._settings.upload_dir)
        disk.check(self._settings.upload_dir)

    def stats(self) -> stats.Stats:
        with self._database.connect() as db:
            return stats.read(db, self._settings.takeover_seconds)

    def _discard(self, model_id: str) -> None:
        """Follow up on a record that has ended or gone. If this fails, worker and janitor see to it."""
        self.models.forget(model_id)
        with suppress(UnavailableError):
            self._queue.cancel(model_id)
        with suppress(UnavailableError):
            sweeps.sweep(self._database, self._artifacts, model_id)

    def _wake(self) -> None:
        if self._worker:
            self._worker.wake()

    def _published(self, model_id: str) -> None:
        with suppress(NotFoundError, UnavailableError):
            self.get(model_id)

    def _purge(self) -> None:
        janitor.purge(self._settings, self._queue, self._artifacts, self._discard)
        encoded_outcomes.rewrite(self._database, self.models.load)


def run_worker(settings: Settings) -> None:
    """Run jobs until SIGTERM or SIGINT."""
    if settings.workers == 0:
        raise InputError("QGP_WORKERS is 0, which leaves a worker no slot to train in.")
    logs.configure(settings)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    service = Service(settings)
    try:
        service.start()
        stopping.wait()
    finally:
        service.stop()
