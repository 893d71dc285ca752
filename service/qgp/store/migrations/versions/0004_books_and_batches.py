"""Outcomes belong to a name or to a model. Their rows are rewritten later, by `encoded_outcomes`."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# The name that the request used, if it still exists; else the last that the model held; else the model.
_OWNER = """coalesce(
    (SELECT min(name) FROM names WHERE name = outcomes.reference),
    (SELECT name FROM names WHERE model_id = outcomes.model_id ORDER BY serial DESC LIMIT 1),
    model_id
)"""


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "books",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("epoch", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("last", "size", "learned", "dropped")),
    )
    op.create_table(
        "batches",
        sa.Column("serial", serial, primary_key=True),
        sa.Column("owner", sa.Text, sa.ForeignKey("books.owner", ondelete="CASCADE"), nullable=False),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.Double, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("rows", "replaced", "repeated")),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("is_withdrawn", sa.Boolean, nullable=False),
        sa.Column("key_digest", sa.Text, index=True),
        sa.Column("fingerprint", sa.Text),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("sources", sa.JSON(none_as_null=True)),
        *(sa.Column(name, sa.LargeBinary) for name in ("tally", "repeats", "marks")),
        sa.Index("ix_batches_owner", "owner", "serial"),
        sa.Index("ix_batches_model", "model_id", "owner"),
        sa.Index("ix_batches_age", "recorded_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "batch_rows",
        sa.Column("serial", serial, sa.ForeignKey("batches.serial", ondelete="CASCADE"), primary_key=True),
        sa.Column("scored", sa.LargeBinary, nullable=False),
        sa.Column("inputs", sa.LargeBinary),
    )
    op.create_table(
        "encoded_rows",
        sa.Column("serial", serial, sa.ForeignKey("batch_rows.serial", ondelete="CASCADE"), primary_key=True),
        sa.Column("inputs", sa.LargeBinary, nullable=False),
    )
    op.execute(
        f"""INSERT INTO books SELECT owner, '{secrets.token_hex(8)}', max(serial), sum(size), 0, 0
        FROM (SELECT {_OWNER} AS owner, serial, size FROM outcomes) AS owned GROUP BY owner"""
    )
    kept = 'serial, model_id, recorded_at, "rows", size, key_digest, fingerprint, warnings'
    op.execute(
        f"""INSERT INTO batches ({kept}, owner, replaced, repeated, is_withdrawn)
        SELECT {kept}, {_OWNER}, 0, 0, false FROM outcomes"""
    )
    op.execute("INSERT INTO batch_rows (serial, scored) SELECT serial, scored FROM outcomes")
    op.execute("INSERT INTO encoded_rows SELECT serial, inputs FROM outcomes WHERE inputs IS NOT NULL")
    op.drop_table("outcomes")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SELECT setval('batches_serial_seq', max(serial)) FROM batches")
