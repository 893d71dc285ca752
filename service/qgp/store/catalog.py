"""Models and their idempotency keys. Each function runs in its caller's transaction."""

import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from qgp.errors import ConflictError, InputError, NotFoundError
from qgp.store import handover, names, outcomes, purging, summaries
from qgp.store.record import ACTIVE, Artifact, Idempotency, Json, Page, Record, Status
from qgp.store.schema import idempotency_keys, models
from qgp.store.schema import names as name_entries

# What a name or an id can look like. Anything else is unknown, and is not sent to the database.
HANDLE = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")


def new_id() -> str:
    return f"m_{secrets.token_hex(10)}"


def is_id(reference: str) -> bool:
    return reference.startswith("m_")


def add_ready(
    db: sa.Connection,
    model_id: str,
    name: str | None,
    summary: Json,
    artifact: Artifact,
    lineage: Artifact | None,
) -> None:
    """A model that was fitted elsewhere, and so has no job. It takes its name at once."""
    state = {"status": Status.READY, "fraction": 1.0, "stage": "done", "finished_at": time.time()}
    files = {"artifact": asdict(artifact), "lineage": lineage and asdict(lineage)}
    _insert(db, model_id, name, summary, **state, small=True, input={}, **files)
    if name:
        names.point(db, name, model_id)


def add(
    db: sa.Connection, model_id: str, name: str | None, summary: Json, training: Artifact, small: bool
) -> None:
    """A queued job. Its name's callers are not switched yet, so a warning about them comes in time."""
    state = {"status": Status.QUEUED, "fraction": 0.0, "stage": "queued", "small": small}
    _insert(db, model_id, name, summary, **state, input=asdict(training))
    if name:
        serial = names.reserve(db, name, model_id)
        db.execute(models.update().where(models.c.id == model_id).values(name_serial=serial))


def _insert(db: sa.Connection, model_id: str, name: str | None, summary: Json, **columns: Any) -> None:
    if name:
        warnings = handover.changes(name, holder(db, name), summary["target"], summary["features"])
        summary = summary | {"warnings": summary["warnings"] + warnings}
    db.execute(
        models.insert().values(
            id=model_id,
            name=name,
            attempt=0,
            created_at=time.time(),
            summary=summary,
            summary_version=summaries.latest_version(),
            **columns,
        )
    )


def get(db: sa.Connection, reference: str) -> Record:
    """The model with this id, or the one that this name points at."""
    if not HANDLE.fullmatch(reference):
        raise NotFoundError(f"No model has the id or name {reference[:80]!r}.")
    found = _first(db, models.c.id == reference) if is_id(reference) else holder(db, reference)
    if found:
        return found
    waiting = sa.select(models.c.id).where(models.c.name == reference, models.c.status.in_(ACTIVE))
    if successor := db.scalar(waiting.limit(1)):
        raise NotFoundError(
            f"The name {reference!r} points at no model yet: {successor} takes it once ready."
        )
    raise NotFoundError(f"No model has the id or name {reference!r}.")


def holder(db: sa.Connection, name: str) -> Record | None:
    """The model that this name points at, if any."""
    return _first(db, models.c.id.in_(names.holders(name)))


def get_by_id(db: sa.Connection, model_id: str) -> Record:
    """For changes, where a name that has just moved would hit the wrong model."""
    if not is_id(model_id):
        raise NotFoundError(f"No model has the id {model_id[:80]!r}. This takes an id, never a name.")
    return get(db, model_id)


def page(db: sa.Connection, limit: int, cursor: str | None, status: str | None, name: str | None) -> Page:
    query = models.select().order_by(models.c.serial.desc()).limit(limit + 1)
    if cursor is not None:
        if not re.fullmatch(r"[0-9]{1,18}", cursor):
            raise InputError(f"The cursor {cursor[:80]!r} is not one that a listing gave as `next`.")
        query = query.where(models.c.serial < int(cursor))
    if status is not None:
        query = query.where(models.c.status == status)
    if name is not None:
        if not HANDLE.fullmatch(name):
            return Page([], None)
        query = query.where((models.c.name == name) | models.c.id.in_(names.history(name)))
    rows = db.execute(query).all()
    return Page(_records(db, rows[:limit]), str(rows[limit - 1].serial) if len(rows) > limit else None)


def remove(db: sa.Connection, model_id: str) -> None:
    """Its entries in the names' histories, its idempotency key and its outcomes go with it.

    So do the outcomes of a name that has no other model.
    """
    summary = db.scalar(models.delete().where(models.c.id == model_id).returning(models.c.summary)) or {}
    for owner, last in (summary.get("learned") or {}).items():
        left = holder(db, owner)
        outcomes.mark_unlearned(db, owner, last, (left.learned or {}).get(owner, 0) if left else 0)
    purging.forget_orphans(db)


def next_parent(db: sa.Connection, name: str) -> tuple[Record, Artifact | None]:
    """The model that will hold a name once the jobs under way have ended, and the file of its rows."""
    held = sa.select(sa.func.coalesce(sa.func.max(name_entries.c.serial), 0)).where(
        name_entries.c.name == name
    )
    ahead = models.select().where(models.c.name == name, models.c.status.in_(ACTIVE))
    ahead = ahead.where(models.c.name_serial > held.scalar_subquery()).order_by(models.c.name_serial.desc())
    if row := db.execute(ahead.limit(1)).first():
        return _records(db, [row])[0], Artifact(**row.input)
    record = get(db, name)
    return record, record.lineage


def descends(db: sa.Connection, record: Record | None, ancestor: str) -> bool:
    while record and record.parent and record.parent != ancestor:
        record = _first(db, models.c.id == record.parent)
    return bool(record and record.parent)


def name_history(db: sa.Connection, name: str, limit: int) -> list[Record]:
    """The models that a name has pointed at: its holder, then the one that a delete would roll back to."""
    model_ids = db.scalars(names.latest_first(name).limit(limit)).all()
    if not model_ids:
        raise NotFoundError(f"No model has the name {name!r}.")
    rows = db.execute(models.select().where(models.c.id.in_(model_ids))).all()
    return _records(db, sorted(rows, key=lambda row: model_ids.index(row.id)))


def remove_name(db: sa.Connection, name: str) -> None:
    """The last request wins, so a job that is under way does not take the name afterwards."""
    waiting = models.update().where(models.c.name == name, models.c.status.in_(ACTIVE))
    disowned = db.execute(waiting.values(name=None, name_serial=None)).rowcount
    if not names.remove(db, name) and not disowned:
        raise NotFoundError(f"No model has the name {name!r}.")
    purging.forget_orphans(db)


def unnamed_before(db: sa.Connection, moment: float, limit: int) -> Sequence[str]:
    """Models whose jobs ended before `moment`, and at which no name points."""
    old = sa.select(models.c.id).where(models.c.finished_at < moment, models.c.id.not_in(names.holders()))
    return db.scalars(old.limit(limit)).all()


def ready_artifact(record: Record) -> Artifact:
    """The fitted model's file, or an error that says why there is none."""
    if record.error and record.status is not Status.FAILED:  # only an unreadable summary gives this
        raise ConflictError(record.error["detail"], record.error["code"])
    if record.artifact:
        return record.artifact
    if record.error:
        raise ConflictError(f"Model {record.id} failed: {record.error['detail']}", "model_failed")
    if record.status is Status.CANCELLED:
        raise ConflictError(f"Model {record.id} was cancelled.", "model_cancelled")
    raise ConflictError(f"Model {record.id} is still {record.status}. Wait until it is ready.")


def remember(db: sa.Connection, request: Idempotency, model_id: str) -> None:
    db.execute(
        idempotency_keys.insert().values(
            digest=request.digest,
            fingerprint=request.fingerprint,
            created_at=time.time(),
            model_id=model_id,
        )
    )


def replay(db: sa.Connection, request: Idempotency) -> Record | None:
    """The model that this key made before, if any."""
    first = db.execute(idempotency_keys.select().filter_by(digest=request.digest)).first()
    if first is None:
        return None
    if first.fingerprint != request.fingerprint:
        raise InputError(
            f"This Idempotency-Key came with a different request before, which made {first.model_id}.",
            "idempotency_key_reused",
        )
    return get(db, first.model_id)


def forget_keys_before(db: sa.Connection, moment: float) -> None:
    db.execute(idempotency_keys.delete().where(idempotency_keys.c.created_at < moment))


def _first(db: sa.Connection, match: sa.ColumnElement[bool]) -> Record | None:
    return next(iter(_records(db, db.execute(models.select().where(match)).all())), None)


def _records(db: sa.Connection, rows: Sequence[sa.Row[Any]]) -> list[Record]:
    current = names.held_by(db, [row.id for row in rows if row.status == Status.READY])
    return [
        Record(
            id=row.id,
            name=row.name or next(iter(current[row.id]), None),
            names=tuple(current[row.id]),
            status=Status(row.status),
            fraction=row.fraction,
            stage=row.stage,
            created_at=datetime.fromtimestamp(row.created_at, UTC),
            artifact=Artifact(**row.artifact) if row.artifact else None,
            lineage=Artifact(**row.lineage) if row.lineage else None,
            **summaries.read(row.summary, row.summary_version),
        )
        for row in rows
    ]
