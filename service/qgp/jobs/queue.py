"""All that qgp asks of DBOS. A job is a workflow whose id is its model's id."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, EnqueueOptions
from dbos import WorkflowStatusString as State
from dbos import error as dbos_errors

from qgp.store import lifecycle
from qgp.store.database import Database, translated

APPLICATION = "qgp"
# DBOS's default is a hash of the code, which would strand every running job at an upgrade.
VERSION = "1"
WORKFLOW = "train"
MAX_TAKEOVERS = 5
POLL_SECONDS = 0.25

Attempt = Callable[[str, bool], Awaitable[bool]]
"""Given a model's id and whether this try is the last, returns whether to try again."""


class Lane(StrEnum):
    """The main lane has the worker's slots. Small jobs pass large ones in the express lane, one at a time."""

    MAIN = "main"
    EXPRESS = "express"


@dataclass(frozen=True)
class Job:
    """`owner` is the worker that has taken it. It is `abandoned` once it has outlived too many of those."""

    owner: str | None
    abandoned: bool


class Queue:
    """The side of the queue that every process has, whether or not it runs jobs."""

    def __init__(self, database: Database) -> None:
        self.database = database
        _quieten()
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def migrate(self) -> None:
        with translated():
            DBOS.migrate(self.database.engine.url.render_as_string(hide_password=False))

    def add(self, db: sa.Connection, model_id: str) -> None:
        """In the caller's transaction, so that a model and its job are stored together or not at all."""
        lane = Lane.EXPRESS if lifecycle.is_small_among_large(db, model_id) else Lane.MAIN
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=lane.value, workflow_id=model_id, app_version=VERSION
        )
        self._client.enqueue_in_transaction(db, options, model_id)

    def cancel(self, model_id: str) -> None:
        with translated():
            self._client.cancel_workflow(model_id)

    def hand_back(self, model_id: str) -> None:
        """Unlike a takeover, this does not count against the job."""
        with translated():
            self._client.resume_workflow(model_id)

    def remove(self, model_id: str) -> None:
        """This would not stop a child: it is for a job that nothing runs."""
        with translated():
            self._client.delete_workflow(model_id)

    def unfinished(self) -> dict[str, Job]:
        states = [State.ENQUEUED.value, State.PENDING.value, State.MAX_RECOVERY_ATTEMPTS_EXCEEDED.value]
        with translated():
            found = self._client.list_workflows(status=states, load_input=False, load_output=False)
        return {
            workflow.workflow_id: Job(
                owner=workflow.executor_id if workflow.status == State.PENDING.value else None,
                abandoned=workflow.status == State.MAX_RECOVERY_ATTEMPTS_EXCEEDED.value,
            )
            for workflow in found
        }

    def purge_before(self, moment: float, limit: int) -> None:
        before = datetime.fromtimestamp(moment, UTC).isoformat()
        with translated():
            ended = self._client.list_workflows(
                completed_before=before, limit=limit, load_input=False, load_output=False
            )
            if ended:
                self._client.delete_workflows([workflow.workflow_id for workflow in ended])

    def set_slots(self, slots: int) -> None:
        """DBOS keeps this in the database, so it holds for every worker, and any of them may change it."""
        with translated():
            main = self._client.retrieve_queue(Lane.MAIN.value)
            if main and main.worker_concurrency == slots:
                return
            for lane, width in ((Lane.EXPRESS, 1), (Lane.MAIN, slots)):
                self._client.register_queue(
                    lane.value, worker_concurrency=width, polling_interval_sec=POLL_SECONDS
                )


class Consumer:
    """The side that takes jobs. DBOS is global, so a process has at most one at a time."""

    def __init__(self, database: Database, worker_id: str, attempt: Attempt) -> None:
        self._database, self._worker_id, self._attempt = database, worker_id, attempt
        # Counted, since a worker that seemed dead can take its own job again while the first run winds down.
        self._runs = Counter[str]()

    def runs(self, model_id: str) -> bool:
        return model_id in self._runs

    def start(self) -> None:
        """Call this off any event loop, or DBOS would adopt that loop for its own work."""

        @DBOS.step(name="attempt", preemptible=True)
        async def attempt(model_id: str, last: bool) -> bool:
            return await self._attempt(model_id, last)

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MAX_TAKEOVERS)
        async def train(model_id: str) -> None:
            self._runs[model_id] += 1
            # The slot is free only once DBOS has recorded the outcome, in this same task.
            if task := asyncio.current_task():
                task.add_done_callback(lambda _: self.wake())
            try:
                if await attempt(model_id, False):
                    await attempt(model_id, True)
            finally:
                self._runs -= Counter([model_id])

        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "executor_id": self._worker_id,
                "system_database_url": self._database.engine.url.render_as_string(),
                "system_database_engine": self._database.engine,
                "run_migrations": False,
                "log_level": "WARNING",
            }
        )
        try:
            with translated():
                DBOS.launch()
        except Exception:
            self.stop(0)  # or DBOS would take a later launch for a repeat, and do nothing
            raise

    def wake(self) -> None:
        """Look for jobs now, not at the next poll."""
        with suppress(dbos_errors.DBOSException):  # not started, or stopped
            for lane in Lane:
                DBOS.wake_queue(lane.value)

    def take_over(self, worker_id: str) -> None:
        """Put a dead worker's jobs back in their lanes. DBOS never does this unasked."""
        with translated():
            DBOS.recover_workflows([worker_id])
        self.wake()

    def stop(self, drain_seconds: int) -> None:
        """Take no more jobs, wait a while for those under way, and then abort them."""
        DBOS.destroy(
            destroy_registry=True, workflow_completion_timeout_sec=drain_seconds if self._runs else 0
        )


def _quieten() -> None:
    logger = logging.getLogger("dbos")
    logger.setLevel(logging.WARNING)
    logger.addFilter(_is_news)
    if not logger.handlers:  # or DBOS adds a plain-text handler of its own
        logger.addHandler(logging.NullHandler())


def _is_news(record: logging.LogRecord) -> bool:
    """DBOS logs an ordinary cancel as a loss of ownership, and again as an error with a traceback."""
    cause = record.exc_info[1] if record.exc_info else ""
    return not re.search("cancelled|no longer owned", f"{record.getMessage()} {cause}")
