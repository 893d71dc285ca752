"""Purging what has served its time. Every process does this, and none minds another doing it too."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from qgp.jobs.queue import Queue
from qgp.settings import Settings
from qgp.store import catalog, lifecycle, purging, sweeps
from qgp.store.artifacts import Artifacts

log = logging.getLogger(__name__)

HOUR = 3600
DAY = 24 * HOUR
BATCH = 1000


def interval(settings: Settings) -> float:
    """A minute, or less where a period to be kept is shorter than that."""
    retention = min(settings.retention_days or 1, settings.outcome_retention_days) * DAY
    return max(1, min(60, settings.takeover_seconds, settings.idempotency_hours * HOUR, retention))


def purge(settings: Settings, queue: Queue, artifacts: Artifacts, deleted: Callable[[str], None]) -> None:
    """`deleted` is called with the id of each model that retention removes."""
    now = time.time()
    # A request removes its own upload, so these are from a process that was killed.
    for path in settings.upload_dir.glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < now - HOUR:
                path.unlink()

    queue.database.keep_room()
    with queue.database.write() as db:
        # Only a worker can take a job over, but with none left nothing should claim to be running.
        lifecycle.requeue_unless_attended(db, now - settings.takeover_seconds)
        catalog.forget_keys_before(db, now - settings.idempotency_hours * HOUR)
        purging.forget_before(db, now - settings.outcome_retention_days * DAY, BATCH)
        days = settings.retention_days
        expired = catalog.unnamed_before(db, now - days * DAY, BATCH) if days else []
        for model_id in expired:
            catalog.remove(db, model_id)
            sweeps.schedule(db, model_id)
    for model_id in expired:
        log.info("model removed by retention", extra={"model_id": model_id})
        deleted(model_id)

    queue.purge_before(now - HOUR, BATCH)
    sweeps.sweep_due(queue.database, artifacts)
