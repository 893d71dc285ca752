"""Recorded outcomes: a row for each request's batch. Each function runs in its caller's transaction."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from qgp.errors import InputError
from qgp.store import names
from qgp.store.record import Idempotency, Json
from qgp.store.schema import names as name_entries
from qgp.store.schema import outcomes


@dataclass(frozen=True)
class Batch:
    """scored: what the monitor reads. inputs: what an update reads; None if the model can have none."""

    rows: int
    scored: bytes
    inputs: bytes | None
    warnings: list[Json]

    @property
    def size(self) -> int:
        return len(self.scored) + len(self.inputs or b"")


@dataclass(frozen=True)
class Receipt:
    """`total_rows` is how many the model has now."""

    model: str
    rows: int
    total_rows: int
    warnings: list[Json]


@dataclass(frozen=True)
class Extent:
    """Of a model's outcomes. While it stays the same, so do they."""

    rows: int
    size: int
    latest: int


def add(
    db: sa.Connection, model_id: str, reference: str, batch: Batch, request: Idempotency | None
) -> Receipt:
    """`reference` is the id or the name that the request used."""
    db.execute(
        outcomes.insert().values(
            model_id=model_id,
            recorded_at=time.time(),
            reference=reference,
            key_digest=request and request.digest,
            fingerprint=request and request.fingerprint,
            size=batch.size,
            **vars(batch),
        )
    )
    return Receipt(model_id, batch.rows, extent(db, model_id).rows, batch.warnings)


def replay(
    db: sa.Connection, model_id: str, reference: str, request: Idempotency, since: float
) -> Receipt | None:
    """What this key recorded before, if anything: for this model, or under a name that has moved since."""
    is_same = (outcomes.c.model_id == model_id) | (outcomes.c.reference == reference)
    columns = outcomes.c["model_id", "rows", "warnings", "fingerprint"]
    earlier = sa.select(*columns).where(outcomes.c.key_digest == request.digest, is_same)
    first = db.execute(earlier.where(outcomes.c.recorded_at >= since)).first()
    if first is None:
        return None
    if first.fingerprint != request.fingerprint:
        detail = f"This Idempotency-Key came with other outcomes before, for {first.model_id}."
        raise InputError(detail, "idempotency_key_reused")
    return Receipt(first.model_id, first.rows, extent(db, first.model_id).rows, first.warnings)


def extent(db: sa.Connection, model_id: str) -> Extent:
    totals = sa.func.sum(outcomes.c.rows), sa.func.sum(outcomes.c.size), sa.func.max(outcomes.c.serial)
    found = db.execute(sa.select(*totals).where(outcomes.c.model_id == model_id)).one()
    return Extent(*(int(each or 0) for each in found))


def trim(db: sa.Connection, model_id: str, excess: int) -> int:
    """Remove the oldest batches, until they amount to `excess` bytes. Returns their rows."""
    own = outcomes.c.model_id == model_id
    batches = sa.select(*outcomes.c["serial", "rows", "size"]).where(own).order_by(outcomes.c.serial)
    removed, last = 0, -1
    for serial, rows, size in db.execute(batches).all() if excess > 0 else ():
        removed, last, excess = removed + rows, serial, excess - size
        if excess <= 0:
            break
    db.execute(outcomes.delete().where(own, outcomes.c.serial <= last))
    return removed


def read(db: sa.Connection, model_id: str, *columns: str) -> Sequence[sa.Row[Any]]:
    """These columns of a model's batches, the oldest first."""
    query = sa.select(*outcomes.c[columns]).where(outcomes.c.model_id == model_id)
    return db.execute(query.order_by(outcomes.c.serial)).all()


def of_names(db: sa.Connection) -> dict[str, str]:
    """Each name whose model has outcomes, and that model's id."""
    held = names.holders().with_only_columns(*name_entries.c["name", "model_id"])
    has_outcomes = sa.exists().where(outcomes.c.model_id == name_entries.c.model_id)
    return {row.name: row.model_id for row in db.execute(held.where(has_outcomes))}


def forget_before(db: sa.Connection, moment: float, limit: int) -> None:
    old = sa.select(outcomes.c.serial).where(outcomes.c.recorded_at < moment).limit(limit)
    db.execute(outcomes.delete().where(outcomes.c.serial.in_(old)))


def forget_some(db: sa.Connection, model_id: str, limit: int) -> bool:
    """Remove so many of a model's batches. False if it had none."""
    some = sa.select(outcomes.c.serial).where(outcomes.c.model_id == model_id).limit(limit)
    return bool(db.execute(outcomes.delete().where(outcomes.c.serial.in_(some))).rowcount)
