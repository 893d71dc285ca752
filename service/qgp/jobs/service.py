"""Everything that the API does with models and jobs."""

import logging
import signal
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from qgp import logs
from qgp.core.methods import METHOD_TABLE
from qgp.errors import ConflictError, InputError, NotFoundError, QueueFullError, UnavailableError
from qgp.jobs import janitor, released, updates
from qgp.jobs.capacity import Capacity
from qgp.jobs.live import LiveModels
from qgp.jobs.monitors import Monitors
from qgp.jobs.outcomes import OutcomeLog
from qgp.jobs.periodic import Periodic
from qgp.jobs.queue import Queue
from qgp.jobs.worker import Worker
from qgp.models import Model, TrainingSet
from qgp.models.migrations.versions import qgp_version
from qgp.models.storage import Export
from qgp.models.updating.lineage import Lineage
from qgp.settings import Settings
from qgp.store import catalog, disk, handover, lifecycle, names, privacy, purging, stats, summaries, sweeps
from qgp.store.artifacts import Artifacts, DamagedError
from qgp.store.cache import CacheStats, ModelCache
from qgp.store.database import Database, is_disk_full
from qgp.store.lifecycle import Outcome
from qgp.store.record import Artifact, Idempotency, Json, Page, Record, Status

log = logging.getLogger(__name__)

SMALL_CELLS = 100_000  # beyond this, even a table of few rows takes minutes and not seconds
_BATCHES_AT_ONCE = 16  # of outcomes, whose removal fits in one step of the disk's reserve


class _OvertakenError(Exception):
    """Another request has changed what a name's update must go on from."""


class Service:
    """All methods but `cached` and `cache_stats` block, so keep them off an event loop.

    Any of them raises `UnavailableError` while the database or the store is away.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._artifacts = Artifacts(settings.store_url or str(settings.data_dir.absolute() / "store"))
        self._queue = Queue(self._database)
        self._cache = ModelCache(settings.cache_bytes, self._resolve, self._read)
        self._janitor = Periodic("janitor", janitor.interval(settings), self._purge)
        self._worker: Worker | None = None
        self.outcomes = OutcomeLog(settings, self._database)
        self.monitors = Monitors(self._database, self.outcomes, self.load)
        self.live = LiveModels(settings.cache_bytes, self.outcomes, self.get)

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
            released.rewrite_outcomes(self._database, self.load)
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
        job, learned = updates.extended(update, holder, parent, lineage, self.outcomes, self._settings.limits)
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
            self.get(record.id)  # the file is also missing if the model has just been deleted
            raise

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
        if self._worker:
            self._worker.wake()
        return record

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
        return self.get(model_id)

    def export(self, record: Record, training_rows: bool = True) -> Export:
        _, model = self.load(record.id)
        lineage = self.lineage(record) if training_rows and record.updatable else None
        return Export(
            model, record.options, record.version, record.parent, record.fit_seconds or 0.0, lineage
        )

    def replay(self, idempotency: Idempotency) -> Record | None:
        """The model that this key made before, if any."""
        with self._database.connect() as db:
            return catalog.replay(db, idempotency)

    def get(self, reference: str) -> Record:
        """The model with this id or name."""
        with self._database.connect() as db:
            record = catalog.get(db, reference)
        # A client that sees a model ready may use its name at once, though another process trained it.
        for name in record.names:
            self._cache.forget(name, unless=record.id)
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
        self._cache.forget(name)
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
        self._cache.forget(name)
        self.live.forget(name)

    def load(self, reference: str) -> tuple[str, Model]:
        """The id and the fitted model behind an id or a name."""
        with suppress(DamagedError):
            return self._cache.load(reference)
        # The file is also missing if the model was deleted just after its lookup, which a second one shows.
        return self._cache.load(reference)

    def serve(self, reference: str) -> tuple[str, Model]:
        """As `load`, for an answer: a name has observed its outcomes, and its warnings are up to date."""
        model_id, model = self.load(reference)
        if self.monitors.is_due(reference, model_id):
            self.monitors.watch(reference, model_id)
        return model_id, self.live.model(reference, model_id, model)

    def cached(self, reference: str, serving: bool = False) -> tuple[str, Model] | None:
        """What `load` would return, or `serve`, if that takes no I/O."""
        found = self._cache.peek(reference)
        if (
            found
            and serving
            and (self.live.is_live(reference, *found) or self.monitors.is_due(reference, found[0]))
        ):
            return None
        return found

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

    def cache_stats(self) -> CacheStats:
        return self._cache.stats()

    def _admit(self, db: sa.Connection, small: bool, idempotency: Idempotency | None) -> Record | None:
        """The earlier model of a repeated request; otherwise None, provided that the queue has room."""
        if idempotency and (first := catalog.replay(db, idempotency)):
            return first
        # Counted apart, so that a queue full of large jobs still admits a small one.
        waiting = lifecycle.waiting(db, small)
        if waiting >= self._settings.max_queued_jobs:
            raise QueueFullError(f"{waiting} jobs are waiting, which is the limit (QGP_MAX_QUEUED_JOBS).")
        return None

    def _discard(self, model_id: str) -> None:
        """Follow up on a record that has ended or gone. If this fails, worker and janitor see to it."""
        self._cache.forget(model_id)
        self.live.forget(model_id)
        with suppress(UnavailableError):
            self._queue.cancel(model_id)
        with suppress(UnavailableError):
            sweeps.sweep(self._database, self._artifacts, model_id)

    def _published(self, model_id: str) -> None:
        with suppress(NotFoundError, UnavailableError):
            self.get(model_id)

    def _purge(self) -> None:
        janitor.purge(self._settings, self._queue, self._artifacts, self._discard)
        released.rewrite_outcomes(self._database, self.load)

    def _resolve(self, reference: str) -> tuple[str, Artifact]:
        with self._database.connect() as db:
            record = catalog.get(db, reference)
        return record.id, catalog.ready_artifact(record)

    def _read(self, artifact: Artifact) -> Model:
        return Model.from_state(self._artifacts.get(artifact))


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
