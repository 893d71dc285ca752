"""Databases and systems that differ from the usual: each works, or says at the start what is needed."""

import sqlite3
import subprocess
import sys

import pytest

from benchmarks.service.harness.jobs import QUICK
from qgp.errors import QgpError, UnavailableError
from qgp.jobs import Service
from qgp.settings import Settings
from qgp.store.database import Database
from tests.live import Server, environment

WITHOUT_POSIX = "import sys; sys.modules.update(fcntl=None, resource=None); "


def test_a_sqlite_that_is_too_old_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(QgpError, match=r"SQLite 3\.35 or newer.*3\.34\.1.*PostgreSQL"):
        Service(Settings(data_dir=tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["serve", "worker"])
def test_without_posix_the_server_says_what_it_needs(tmp_path, command):
    program = [sys.executable, "-c", WITHOUT_POSIX + "from qgp.cli import main; main()", command]
    result = subprocess.run(program, env=environment(), cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "WSL or Docker" in line


@pytest.mark.slow
def test_without_posix_the_client_and_the_estimator_still_import():
    program = WITHOUT_POSIX + "from qgp import Client, QuantileGP"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_postgresql_keeps_any_text_whatever_its_encoding(tmp_path, postgres, encoding):
    columns = {"größe": [row[0] for row in QUICK["x"]], "価格": QUICK["y"]}
    with Server(tmp_path, database_url=postgres.new_database(encoding)) as server:
        model = server.train(x=columns, target="価格", method="qgp", name="live")
        assert (model["target"], model["features"][0]["name"]) == ("価格", "größe")
        assert server.client.get("/models/live/quantiles?x=0.5&tau=0.5").json()["model"] == model["id"]


@pytest.fixture
def on_postgresql(tmp_path, postgres, stack):
    """A service, and its database's name."""
    url = postgres.new_database()
    service = Service(Settings(data_dir=tmp_path, database_url=url, workers=0, takeover_seconds=3600))
    stack.callback(service.stop)
    service.start()
    return service, url.rpartition("/")[2]


def test_writes_work_again_as_soon_as_postgresql_is_no_longer_read_only(on_postgresql, postgres, training):
    service, name = on_postgresql
    model = service.intake.submit(training).id
    postgres.administer(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    postgres.administer(
        f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    for refused in (service.check, lambda: service.intake.submit(training)):
        with pytest.raises(UnavailableError, match="read-only"):
            refused()
    assert service.get(model).status == "queued"

    postgres.administer(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    for _ in range(6):  # more than the pool holds
        assert service.intake.submit(training).status == "queued"
    service.check()


def test_a_session_that_turns_read_only_is_not_used_again(postgres, stack):
    database = Database(Settings(database_url=postgres.new_database()))
    stack.callback(database.engine.dispose)
    database.migrate()
    with database.connect() as db:  # as on a primary that is demoted with its sessions open
        db.exec_driver_sql("SET default_transaction_read_only = on")
    with pytest.raises(UnavailableError):
        database.check()
    database.check()
