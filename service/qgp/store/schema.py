"""The tables. A change here needs a migration in `migrations/versions`; times are Unix seconds."""

import sqlalchemy as sa

metadata = sa.MetaData()
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _model_id() -> sa.Column[str]:
    return sa.Column("model_id", sa.ForeignKey("models.id", ondelete="CASCADE"), nullable=False, index=True)


models = sa.Table(
    "models",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, index=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("fraction", sa.Double, nullable=False),
    sa.Column("stage", sa.Text, nullable=False),
    # Counts the starts of the job. Only the latest may write, which fences off a worker given up for dead.
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("small", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double),
    # Users' text stays inside JSON, since PostgreSQL's own text cannot hold every string.
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("input", sa.JSON, nullable=False),
    sa.Column("artifact", sa.JSON),
    # The serial that the request reserved in `names`, for the entry that is made once the model is ready.
    sa.Column("name_serial", sa.BigInteger),
    sa.Column("summary_version", sa.Integer, nullable=False, server_default="1"),
    # The file of the training rows and the fit's choices, if they were kept for updates.
    sa.Column("lineage", sa.JSON),
    sqlite_autoincrement=True,
)

# Every model that a name has pointed at. The latest entry holds, so deleting its model is a rollback.
names = sa.Table(
    "names",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, index=True),
    _model_id(),
    sqlite_autoincrement=True,
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    _model_id(),
)

# The outcomes of a name or of a model's id. `qgp.store.outcomes` describes these three tables.
books = sa.Table(
    "books",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("epoch", sa.Text, nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("last", "size", "learned", "dropped")),
)

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("owner", sa.Text, sa.ForeignKey("books.owner", ondelete="CASCADE"), nullable=False),
    # The model that scored it, which a name's batch outlives.
    sa.Column("model_id", sa.Text, nullable=False),
    # Once its rows are gone, the time when they went.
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

batch_rows = sa.Table(
    "batch_rows",
    metadata,
    sa.Column("serial", Serial, sa.ForeignKey("batches.serial", ondelete="CASCADE"), primary_key=True),
    sa.Column("scored", sa.LargeBinary, nullable=False),
    sa.Column("inputs", sa.LargeBinary),
)

# Only for `qgp.store.migrations.encoded_outcomes`, which empties it.
encoded_rows = sa.Table(
    "encoded_rows",
    metadata,
    sa.Column("serial", Serial, sa.ForeignKey("batch_rows.serial", ondelete="CASCADE"), primary_key=True),
    sa.Column("inputs", sa.LargeBinary, nullable=False),
)

# Models that may have files to remove. No file is removed without an entry, so a database that is
# empty or restored from an old backup cannot wipe a store.
sweeps = sa.Table(
    "sweeps",
    metadata,
    sa.Column("model_id", sa.Text, primary_key=True),
    sa.Column("due_at", sa.Double, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("beat_at", sa.Double, nullable=False),
)

# Totals that outlive deleted models and restarted workers, as Prometheus counters must.
counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("label", sa.Text, primary_key=True),
    sa.Column("value", sa.Double, nullable=False),
)
