"""One engine for the records and the queue, on SQLite or PostgreSQL."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from qgp.errors import InputError, QgpError, UnavailableError
from qgp.settings import Settings
from qgp.store import disk, engines, privacy
from qgp.store.schema import workers

log = logging.getLogger(__name__)

WRITE_LOCK = int.from_bytes(b"qgp")


class Database:
    """`file` is the SQLite file, or None on PostgreSQL."""

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.engine = engines.sqlite(url) if self.file else engines.postgresql(url)
        self._reserve = disk.Reserve(Path(f"{self.file}.reserve")) if self.file else None

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """A transaction for reads, or for one statement that writes."""
        with translated(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that runs alone, so what it has read stays true until it commits.

        SQLite has one writer anyway, and a job needs only a handful of these.
        """
        with self.connect() as connection:
            lock = "BEGIN IMMEDIATE" if self.file else f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
            connection.exec_driver_sql(lock)
            yield connection

    def check(self) -> None:
        """Raise unless the database can be written."""
        if self.file:
            disk.check(self.file.parent)
            return
        with self.connect() as connection:
            # PostgreSQL refuses this while it is read-only, though it would change nothing.
            connection.execute(workers.delete().where(sa.false()))

    def make_room(self) -> None:
        """Call this before a write that must succeed on a full disk, as those that free it must."""
        if self._reserve:
            self._reserve.make_room()

    def reuse_log(self) -> None:
        """Move SQLite's log into its file, so that the next write needs no new room."""
        with suppress(UnavailableError), self.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(RESTART)")

    def keep_room(self) -> None:
        """Set aside the room that `make_room` gives out."""
        if self._reserve:
            self._reserve.refill()

    def lock_file(self, purpose: str) -> TextIO:
        """A file to `flock`, beside the SQLite file."""
        return open(f"{self.file}.{purpose}.lock", "a")

    def migrate(self) -> None:
        """For a process's start. Only its operator reads this error, so it quotes the driver."""
        try:
            self._migrate()
        except (UnavailableError, OSError) as error:
            cause = str(getattr(error.__cause__, "orig", error)).partition("\n")[0]
            raise UnavailableError(f"Cannot open the database (QGP_DATABASE_URL): {cause}") from error

    def _migrate(self) -> None:
        if self.file:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.file.exists():
                self.file.touch(0o600)  # SQLite gives its log the mode of this file
            for suffix in ("", "-wal", "-shm"):
                privacy.close(Path(f"{self.file}{suffix}"))
            self.make_room()
            # The switch to WAL is the one statement that fails, rather than waits, when another has the file.
            with self.lock_file("setup") as lock, self.connect() as connection:
                fcntl.flock(lock, fcntl.LOCK_EX)
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        config = Config()
        config.set_main_option("script_location", "qgp.store:migrations")
        with self.write() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise QgpError(f"A newer qgp, or another program, set up this database: {error}") from error
            except sa.exc.ProgrammingError as error:
                cause = str(error.orig).partition("\n")[0]
                raise QgpError(f"qgp needs a database of its own, which its user owns: {cause}") from error


@contextmanager
def translated() -> Iterator[None]:
    """Turn an outage into `UnavailableError`. The driver's words name hosts, so only the log gets them."""
    try:
        yield
    except (sa.exc.IntegrityError, sa.exc.ProgrammingError, sa.exc.DataError):
        raise
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        log.warning("database unavailable", extra={"cause": getattr(error, "orig", error)})
        raise UnavailableError("The database is away or read-only, or its disk is full.") from error


def is_disk_full(error: UnavailableError) -> bool:
    """Whether SQLite found no room for a transaction."""
    cause = getattr(error.__cause__, "orig", None)
    return getattr(cause, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")


def upsert(connection: sa.Connection, table: sa.Table, key: dict[str, Any], **values: Any) -> None:
    """Safe where nobody else can insert this key: under the write lock, or for a row with one owner."""
    if not connection.execute(table.update().filter_by(**key).values(values)).rowcount:
        connection.execute(table.insert().values(key | values))


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir.absolute() / "qgp.sqlite"))
    refusal = InputError("QGP_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE.")
    try:
        url = sa.make_url(settings.database_url)
    except (sa.exc.ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise refusal
