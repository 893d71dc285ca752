"""A worker's heartbeat, and its watch over the others: no job stays `running` with nobody running it."""

import logging

from qgp.jobs.queue import MAX_TAKEOVERS, Consumer, Job, Queue
from qgp.store import heartbeats, lifecycle
from qgp.store.heartbeats import Heartbeat
from qgp.store.lifecycle import Outcome

log = logging.getLogger(__name__)

MISSED_BEATS = 10


class Watchdog:
    """`tick` is to be called `MISSED_BEATS` times per takeover period.

    Silence is counted in this worker's own successful ticks and never by a clock. So the machines' clocks
    may differ, and after a database outage everybody has a full period to show up again.
    """

    def __init__(self, queue: Queue, consumer: Consumer, worker_id: str, slots: int) -> None:
        self._queue, self._consumer, self._id, self._slots = queue, consumer, worker_id, slots
        self._database = queue.database
        self._silences: dict[str, tuple[float, int]] = {}  # a worker's last beat, and our ticks since
        self._suspects: set[str] = set()
        self._shared_slots = 0

    def beat(self) -> set[str]:
        """Say that this worker lives, and return all that do."""
        # Put back only on success, so that an error starts every count afresh.
        silences, self._silences = self._silences, {}
        with self._database.connect() as db:
            heartbeats.beat(db, self._id, self._slots)
            beats = heartbeats.read(db)
        for worker_id, heartbeat in list(beats.items()):
            last, ticks = silences.get(worker_id, (None, 0))
            ticks = ticks + 1 if last == heartbeat.beat_at else 0
            # On SQLite this worker holds the lock that each of the others held until it died.
            if worker_id != self._id and (self._database.file or ticks >= MISSED_BEATS):
                with self._database.connect() as db:
                    heartbeats.remove(db, worker_id)
                del beats[worker_id]
            else:
                self._silences[worker_id] = heartbeat.beat_at, ticks
        self._share_slots(beats)
        return set(beats)

    def tick(self) -> None:
        # Jobs are read before heartbeats, and a worker beats before it takes a job: so a live owner is seen.
        silences, self._silences = self._silences, {}
        with self._database.connect() as db:
            active = set(lifecycle.active(db))
        jobs = self._queue.unfinished()
        self._silences = silences
        alive = self.beat()

        for owner in {job.owner for job in jobs.values() if job.owner} - alive:
            self._take_over(owner)
        for model_id in [model_id for model_id, job in jobs.items() if job.abandoned]:
            self._give_up(model_id)
        self._restart_lost(active, jobs)

    def _share_slots(self, beats: dict[str, Heartbeat]) -> None:
        """DBOS has one limit for all workers. The smallest overloads none of them."""
        slots = min(heartbeat.slots for heartbeat in beats.values())
        self._queue.set_slots(slots)
        if slots not in (self._slots, self._shared_slots):
            log.warning("using fewer slots, to match the smallest worker", extra={"slots": slots})
        self._shared_slots = slots

    def _take_over(self, owner: str) -> None:
        # Read again, since a worker that has just left in good order has handed its jobs back.
        model_ids = [model_id for model_id, job in self._queue.unfinished().items() if job.owner == owner]
        with self._database.write() as db:
            for model_id in model_ids:
                log.warning(
                    "worker vanished; its job is queued again", extra={"model_id": model_id, "worker": owner}
                )
                lifecycle.requeue(db, model_id)
        self._consumer.take_over(owner)

    def _give_up(self, model_id: str) -> None:
        detail = (
            f"{MAX_TAKEOVERS + 1} workers in a row vanished while they ran this job, so it may be the cause."
        )
        with self._database.write() as db:
            if lifecycle.finish(db, model_id, Outcome.failure("worker_lost", detail)):
                log.error("job given up", extra={"model_id": model_id, "detail": detail})
        self._queue.remove(model_id)

    def _restart_lost(self, active: set[str], jobs: dict[str, Job]) -> None:
        """Mend what DBOS drops when its own writes fail, as on a full disk.

        Any job looks lost for a moment as it starts or ends, so it must look so twice running.
        """
        mine = {model_id for model_id, job in jobs.items() if job.owner == self._id}
        idle = {model_id for model_id in mine if not self._consumer.runs(model_id)}
        suspects = (active - jobs.keys()) | idle
        lost, self._suspects = suspects & self._suspects, suspects - self._suspects
        for model_id in lost:
            self._queue.remove(model_id)
            if model_id in active:
                log.warning("job was lost; it is queued again", extra={"model_id": model_id})
                with self._database.write() as db:
                    lifecycle.requeue(db, model_id)
                    self._queue.add(db, model_id)
