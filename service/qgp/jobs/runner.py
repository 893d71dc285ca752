"""One attempt at a job: hand it to a child, relay the progress, and publish what comes of it."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from qgp import logs
from qgp.errors import UnavailableError
from qgp.jobs.children import Pool
from qgp.store import lifecycle, sweeps
from qgp.store.artifacts import Artifacts
from qgp.store.database import Database
from qgp.store.lifecycle import Attempt, Outcome
from qgp.store.record import Artifact, Status

P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger(__name__)

PROGRESS_SECONDS = 1.0


@dataclass
class _Progress:
    fraction: float = 0.0
    stage: str = "starting"

    def update(self, fraction: float, stage: str) -> None:
        self.fraction, self.stage = fraction, stage


@dataclass(frozen=True)
class Runner:
    """`published` is called after each job that ends here."""

    database: Database
    artifacts: Artifacts
    pool: Pool
    max_seconds: float
    keeps_rows: bool
    published: Callable[[str], None]

    async def attempt(self, model_id: str, last: bool) -> bool:
        """Returns whether to try again, which only a child's death earns. It is safe to run twice."""
        with logs.context(model_id=model_id):
            attempt = await self._write(lifecycle.begin, model_id)
            if attempt is None:
                return False
            try:
                outcome, died = await self._fit(attempt)
                if outcome and died and not last:
                    log.warning("training process died; trying again", extra=outcome.summary["error"])
                    return True
                if outcome:
                    await self._publish(attempt, outcome)
            except Exception as error:
                # Left active, the job would look lost, and be queued to fail in the same way for ever.
                log.exception("job raised an unexpected error")
                detail = f"The worker raised {type(error).__name__}; its log has the details."
                await self._publish(attempt, Outcome.failure("internal_error", detail))
            finally:
                with suppress(UnavailableError):  # the sweep is on record, and comes round again
                    await asyncio.to_thread(sweeps.sweep, self.database, self.artifacts, model_id)
            return False

    async def _publish(self, attempt: Attempt, outcome: Outcome) -> None:
        if await self._write(lifecycle.finish, attempt, outcome):
            fields = outcome.summary.get("error") or {"fit_seconds": outcome.summary["fit_seconds"]}
            log.info("job ended", extra={"status": outcome.status, **fields})
            await asyncio.to_thread(self.published, attempt.model_id)

    async def _fit(self, attempt: Attempt) -> tuple[Outcome | None, bool]:
        """The outcome, None if the attempt is no longer wanted; and whether the child died."""
        try:
            child = self.pool.take()
        except OSError as error:
            return Outcome.failure("fit_crashed", f"No training process could be started: {error}"), True
        log.info("job started", extra={"attempt": attempt.number, "pid": child.pid})
        job = {
            "model_id": attempt.model_id,
            "store": self.artifacts.url,
            "training": asdict(attempt.training),
            # A key of its own, so that an attempt given up for dead cannot overwrite a published file.
            "key": f"{attempt.model_id}/model-{attempt.number}.joblib",
            "lineage_key": f"{attempt.model_id}/lineage-{attempt.number}.joblib" if self.keeps_rows else None,
        }
        progress = _Progress()
        fit = asyncio.create_task(child.run(job, progress.update))
        relay = asyncio.create_task(self._relay(attempt, progress))
        reuse = False
        try:
            await asyncio.wait([fit, relay], timeout=self.max_seconds, return_when=asyncio.FIRST_COMPLETED)
            if not fit.done():
                return (relay.result() if relay.done() else self._overdue(progress)), False
            reply = fit.result()
            if reply is None:
                return _death(await asyncio.to_thread(child.wait)), True
            if "error" in reply:
                return Outcome.failure(**reply["error"]), False
            # After a large fit, only ending the process gives all of its memory back.
            reuse = attempt.small
            lineage = Artifact(**reply["lineage"]) if reply["lineage"] else None
            return Outcome(Status.READY, reply["summary"], Artifact(**reply["artifact"]), lineage), False
        finally:
            fit.cancel()
            relay.cancel()
            self.pool.release(child, reuse)

    async def _relay(self, attempt: Attempt, progress: _Progress) -> None:
        """Returns once the job has been cancelled, deleted or taken over."""

        def report() -> bool:
            with self.database.connect() as db:
                return lifecycle.report(db, attempt, progress.fraction, progress.stage)

        # An early first report shows that a short fit moves, too.
        await asyncio.sleep(PROGRESS_SECONDS / 4)
        while True:
            with suppress(UnavailableError):
                if not await asyncio.to_thread(report):
                    return
            await asyncio.sleep(PROGRESS_SECONDS)

    async def _write(
        self, change: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Outlast a database that is away, rather than lose a finished fit."""

        def write() -> T:
            with self.database.write() as db:
                return change(db, *args, **kwargs)

        while True:
            with suppress(UnavailableError):
                return await asyncio.to_thread(write)
            await asyncio.sleep(1)

    def _overdue(self, progress: _Progress) -> Outcome:
        return Outcome.failure(
            "time_limit",
            f"The job passed its limit of {self.max_seconds:g} s (QGP_MAX_JOB_SECONDS), "
            f"at the stage '{progress.stage}'.",
        )


def _death(status: int) -> Outcome:
    if status == -signal.SIGKILL:
        return Outcome.failure(
            "out_of_memory",
            "The training process was killed (SIGKILL), which is how the system ends one that runs out of "
            "memory. Give the worker more memory, or lower QGP_WORKERS.",
        )
    cause = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"
    return Outcome.failure("fit_crashed", f"The training process died with {cause}.")
