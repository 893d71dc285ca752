"""SQLAlchemy engines, with what each of the two databases needs of its connections."""

import sqlite3
import time
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.pool import ConnectionPoolEntry

from qgp.errors import QgpError

POOL: dict[str, Any] = {"pool_size": 5, "max_overflow": 10, "pool_timeout": 30, "hide_parameters": True}
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
SQLITE_WITH_SUBSEC = (3, 42)  # the first with unixepoch('subsec')
# Without these, a call to a database host that has vanished waits for TCP's own timeouts, of many minutes.
POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}
READ_ONLY_SQLSTATE = "25006"


def sqlite(url: sa.URL) -> sa.Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise QgpError(
            f"qgp needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, but this Python has "
            f"{sqlite3.sqlite_version}. Use another Python, or point QGP_DATABASE_URL at PostgreSQL."
        )
    # IMMEDIATE is what DBOS sets on its own engines: a writer queues at once, and never deadlocks.
    engine = sa.create_engine(url, connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"}, **POOL)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: ConnectionPoolEntry) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        # Some builds overwrite each freed page, through the log, so a delete needs the room that it frees.
        connection.execute("PRAGMA secure_delete = FAST")
        if sqlite3.sqlite_version_info < SQLITE_WITH_SUBSEC:
            # The file may come from a newer SQLite, where DBOS makes unixepoch('subsec') a column's default.
            connection.create_function("unixepoch", 1, lambda _: time.time())

    return engine


def postgresql(url: sa.URL) -> sa.Engine:
    """No session that is read-only goes back in the pool: it could stay so long after a failover."""
    # Without the encoding, a SQL_ASCII database gives bytes for text.
    url = url.set(query={**POSTGRES_TIMEOUTS, "client_encoding": "utf8", **url.query})
    engine = sa.create_engine(url, pool_pre_ping=True, **POOL)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, entry: ConnectionPoolEntry) -> None:
        # A frozen process must not hold the write lock for ever.
        connection.execute("SET idle_in_transaction_session_timeout = '15s'")
        entry.info["read_only"] = connection.execute("SHOW transaction_read_only").fetchone() == ("on",)
        connection.commit()

    @sa.event.listens_for(engine, "checkin")
    def close_if_opened_read_only(connection: Any, entry: ConnectionPoolEntry) -> None:
        if connection is not None and entry.info.get("read_only"):
            entry.invalidate()

    @sa.event.listens_for(engine, "handle_error")
    def renew_pool_if_turned_read_only(context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlstate", None) == READ_ONLY_SQLSTATE:
            context.is_disconnect = True

    return engine
