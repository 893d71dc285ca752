"""The part of a process that runs jobs: children, the queue's consumer and the watchdog."""

import fcntl
import logging
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from qgp.errors import UnavailableError
from qgp.jobs.capacity import Capacity
from qgp.jobs.children import Pool
from qgp.jobs.periodic import Periodic
from qgp.jobs.queue import Consumer, Queue
from qgp.jobs.runner import Runner
from qgp.jobs.watchdog import MISSED_BEATS, Watchdog
from qgp.settings import Settings
from qgp.store import heartbeats, lifecycle
from qgp.store.artifacts import Artifacts

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        settings: Settings,
        capacity: Capacity,
        queue: Queue,
        artifacts: Artifacts,
        published: Callable[[str], None],
    ) -> None:
        # New at every start: two processes with one id would both run its jobs.
        self._id = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._settings, self._capacity = settings, capacity
        self._queue, self._database = queue, queue.database
        self._pool = Pool(capacity.slots + 1, capacity.threads)  # one more for the express lane
        runner = Runner(
            self._database,
            artifacts,
            self._pool,
            settings.max_job_seconds,
            settings.keep_training_rows,
            published,
        )
        self._consumer = Consumer(self._database, self._id, runner.attempt)
        self._watchdog = Watchdog(queue, self._consumer, self._id, capacity.slots)
        self._ticker = Periodic("watchdog", settings.takeover_seconds / MISSED_BEATS, self._tick)
        self._lock: TextIO | None = None
        self._working = False

    def start(self) -> None:
        if self._database.file:
            self._lock = self._database.lock_file("worker")
        if not self._begin():
            log.info("another process runs the jobs of this SQLite file; standing by")
        self._ticker.start()

    def wake(self) -> None:
        self._consumer.wake()

    def stop(self) -> None:
        if not self._working:
            self._ticker.stop()  # or it might begin to work behind this stop
        self._consumer.stop(self._settings.drain_seconds)
        self._ticker.stop()  # only now, since a draining worker must go on beating
        self._pool.close()
        with suppress(UnavailableError):  # then the jobs wait for a takeover
            self._hand_back()
        if self._lock:
            self._lock.close()

    def _tick(self) -> None:
        if self._working or self._begin():
            self._watchdog.tick()
            self._pool.fill()

    def _begin(self) -> bool:
        """On SQLite one process runs the jobs; the system frees its lock however it ends."""
        if self._lock:
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        self._pool.fill()
        self._watchdog.beat()
        self._consumer.start()
        self._working = True
        log.info("worker started", extra={"worker": self._id, **vars(self._capacity)})
        return True

    def _hand_back(self) -> None:
        for model_id, job in self._queue.unfinished().items():
            if job.owner == self._id:
                with self._database.connect() as db:
                    lifecycle.requeue(db, model_id)
                self._queue.hand_back(model_id)
                log.info("job handed back to the queue", extra={"model_id": model_id})
        with self._database.connect() as db:
            heartbeats.remove(db, self._id)
