"""Removing the files that no record needs: spent training sets, lost attempts and deleted models."""

import time

import sqlalchemy as sa

from qgp.store.artifacts import Artifacts
from qgp.store.database import Database, upsert
from qgp.store.record import Artifact, Status
from qgp.store.schema import models, sweeps

# By then, a write that was under way when the sweep was scheduled has ended.
DELAY_SECONDS = 3600


def schedule(db: sa.Connection, model_id: str) -> None:
    upsert(db, sweeps, {"model_id": model_id}, due_at=time.time() + DELAY_SECONDS)


def sweep(database: Database, artifacts: Artifacts, model_id: str) -> None:
    with database.connect() as db:
        row = db.execute(sa.select(*models.c["status", "artifact", "lineage"]).filter_by(id=model_id)).first()
    if row is None:
        artifacts.clear(model_id)
    elif not Status(row.status).active:
        artifacts.clear(model_id, keep=[Artifact(**file) for file in (row.artifact, row.lineage) if file])


def sweep_due(database: Database, artifacts: Artifacts) -> None:
    due = sweeps.c.due_at < time.time()
    with database.connect() as db:
        model_ids = db.scalars(sa.select(sweeps.c.model_id).where(due)).all()
    for model_id in model_ids:
        sweep(database, artifacts, model_id)
        with database.write() as db:
            db.execute(sweeps.delete().where(sweeps.c.model_id == model_id, due))
