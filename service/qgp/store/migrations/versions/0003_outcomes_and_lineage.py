"""Recorded outcomes, and the file that a model keeps for its updates."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    owner = sa.ForeignKey("models.id", ondelete="CASCADE")
    op.add_column("models", sa.Column("lineage", sa.JSON))
    op.create_table(
        "outcomes",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("model_id", sa.Text, owner, nullable=False, index=True),
        sa.Column("recorded_at", sa.Double, nullable=False, index=True),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("reference", sa.Text, nullable=False),
        sa.Column("key_digest", sa.Text, index=True),
        sa.Column("fingerprint", sa.Text),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("scored", sa.LargeBinary, nullable=False),
        sa.Column("inputs", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
