"""Each job's place in its name's history, and the version of each summary."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("models", sa.Column("name_serial", sa.BigInteger))
    op.add_column("models", sa.Column("summary_version", sa.Integer, nullable=False, server_default="1"))

    # Jobs under way take their places in the order of their requests.
    db = op.get_bind()
    waiting = "SELECT id, name FROM models WHERE name IS NOT NULL AND status IN ('queued', 'running')"
    enter = sa.text("INSERT INTO names (name, model_id) VALUES (:name, :id) RETURNING serial")
    for job in db.execute(sa.text(f"{waiting} ORDER BY serial")).mappings().all():
        place = {"id": job["id"], "serial": db.execute(enter, dict(job)).scalar_one()}
        db.execute(sa.text("DELETE FROM names WHERE serial = :serial"), place)
        db.execute(sa.text("UPDATE models SET name_serial = :serial WHERE id = :id"), place)
