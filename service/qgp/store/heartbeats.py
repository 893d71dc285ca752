"""Which workers exist, and when each last said so."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from qgp.store.database import upsert
from qgp.store.schema import workers


@dataclass(frozen=True)
class Heartbeat:
    slots: int
    beat_at: float


def beat(db: sa.Connection, worker_id: str, slots: int) -> None:
    upsert(db, workers, {"id": worker_id}, slots=slots, beat_at=time.time())


def read(db: sa.Connection) -> dict[str, Heartbeat]:
    return {row.id: Heartbeat(row.slots, row.beat_at) for row in db.execute(workers.select())}


def remove(db: sa.Connection, worker_id: str) -> None:
    db.execute(workers.delete().where(workers.c.id == worker_id))
