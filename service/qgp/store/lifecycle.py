"""A job's way from queued to its end. The row decides every race: the first to end a job wins.

Each function runs in its caller's transaction, which must hold the write lock where it reads and then writes.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from qgp.store import catalog, handover, names, outcomes, purging, stats, summaries, sweeps
from qgp.store.record import ACTIVE, Artifact, Json, Status
from qgp.store.schema import models, workers

_active = models.c.status.in_(ACTIVE)
_requeue = (
    models.update()
    .where(models.c.status == Status.RUNNING)
    .values(status=Status.QUEUED, fraction=0.0, stage="queued")
)


@dataclass(frozen=True)
class Attempt:
    model_id: str
    number: int
    training: Artifact
    small: bool


@dataclass(frozen=True)
class Outcome:
    """`summary` holds the fields of the record that the end of the job settles."""

    status: Status
    summary: Json
    artifact: Artifact | None = None
    lineage: Artifact | None = None

    @classmethod
    def failure(cls, code: str, detail: str) -> "Outcome":
        return cls(Status.FAILED, {"error": {"code": code, "detail": detail}})


def active(db: sa.Connection) -> Sequence[str]:
    return db.scalars(sa.select(models.c.id).where(_active)).all()


def waiting(db: sa.Connection, small: bool) -> int:
    match = (models.c.status == Status.QUEUED) & (models.c.small == small)
    return db.execute(sa.select(sa.func.count()).where(match)).scalar_one()


def is_small_among_large(db: sa.Connection, model_id: str) -> bool:
    """Whether this job is small, and a large one is queued or running."""
    small = db.scalar(sa.select(models.c.small).filter_by(id=model_id))
    return bool(small and db.scalar(sa.select(sa.exists().where(_active, ~models.c.small))))


def begin(db: sa.Connection, model_id: str) -> Attempt | None:
    """Start an attempt, which supersedes any other. None if the job has ended or is deleted."""
    row = db.execute(
        models.update()
        .where(models.c.id == model_id, _active)
        .values(status=Status.RUNNING, fraction=0.0, stage="starting", attempt=models.c.attempt + 1)
        .returning(models.c.attempt, models.c.input, models.c.small)
    ).first()
    return Attempt(model_id, row.attempt, Artifact(**row.input), row.small) if row else None


def report(db: sa.Connection, attempt: Attempt, fraction: float, stage: str) -> bool:
    """Record progress. False says that the attempt is no longer wanted."""
    job = models.update().where(_is(attempt))
    return bool(db.execute(job.values(status=Status.RUNNING, fraction=fraction, stage=stage)).rowcount)


def requeue(db: sa.Connection, model_id: str) -> None:
    """Show that a job, whose worker has left, waits for another."""
    db.execute(_requeue.where(models.c.id == model_id))


def requeue_unless_attended(db: sa.Connection, since: float) -> None:
    """Show every job as waiting if no worker has beaten since then. A live attempt's report undoes this."""
    db.execute(_requeue.where(~sa.exists().where(workers.c.beat_at > since)))


def finish(db: sa.Connection, job: str | Attempt, outcome: Outcome) -> bool:
    """End a job, by its model's id or as its latest attempt. False if something else came first."""
    match = _is(job) if isinstance(job, Attempt) else (models.c.id == job) & _active
    row = db.execute(models.select().where(match)).first()
    if row is None:
        return False
    summary = summaries.read(row.summary, row.summary_version) | outcome.summary
    ending = models.update().where(models.c.id == row.id)
    ending = ending.values(status=outcome.status, stage=outcome.status, finished_at=time.time())
    if outcome.artifact:
        ending = ending.values(fraction=1.0, stage="done", artifact=asdict(outcome.artifact))
        ending = ending.values(lineage=outcome.lineage and asdict(outcome.lineage))
        outcomes.mark_learned(db, summary.get("learned") or {})
        if row.name:
            own = [warning for warning in summary["warnings"] if warning["code"] not in handover.CODES]
            summary["warnings"] = own + _take_name(db, row, summary)
    if summaries.is_readable(row.summary_version):  # a later qgp's summary is left for it to read
        ending = ending.values(summary=summary, summary_version=summaries.latest_version())
    db.execute(ending)
    if row.name and not outcome.artifact:  # the name may have no other model
        purging.forget_orphans(db)
    stats.count_job(db, outcome.status, outcome.summary, retries=max(row.attempt - 1, 0))
    sweeps.schedule(db, row.id)
    return True


def _take_name(db: sa.Connection, row: sa.Row[Any], summary: Json) -> list[Json]:
    """Enter a model in its name's history, and return the warnings that this earns."""
    holder = catalog.holder(db, row.name)
    names.point(db, row.name, row.id, row.name_serial)
    if holder and db.scalar(names.holders(row.name)) == holder.id:
        return [] if catalog.descends(db, holder, row.id) else [handover.not_taken(row.name, holder)]
    return handover.changes(row.name, holder, summary["target"], summary["features"])


def _is(attempt: Attempt) -> sa.ColumnElement[bool]:
    return (models.c.id == attempt.model_id) & (models.c.attempt == attempt.number) & _active
