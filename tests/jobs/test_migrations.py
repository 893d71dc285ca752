import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from qgp.errors import QgpError
from qgp.settings import Settings
from qgp.store.database import Database
from qgp.store.schema import metadata
from tests.live import PATIENCE, environment

START_ON_CUE = """
from qgp.jobs import Service
from qgp.settings import Settings
service = Service(Settings())
input("ready\\n")
service.start()
service.check()
service.stop()
"""


@pytest.fixture
def database(database_url):
    database = Database(Settings(database_url=database_url))
    yield database
    database.engine.dispose()


def test_processes_that_migrate_at_once_build_the_declared_schema(tmp_path, database_url, database, stack):
    env = environment(data_dir=tmp_path, database_url=database_url, workers=0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", START_ON_CUE]
    processes = [stack.enter_context(subprocess.Popen(command, env=env, **pipes)) for _ in range(2)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 2
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.wait(PATIENCE) for process in processes] == [0, 0]

    def ours(name, kind, _):
        return kind != "table" or name in metadata.tables

    with database.connect() as db:
        assert compare_metadata(MigrationContext.configure(db, opts={"include_name": ours}), metadata) == []


def test_a_database_with_another_programs_tables_is_refused(postgres, stack):
    database = Database(Settings(database_url=postgres.new_database()))
    stack.callback(database.engine.dispose)
    with database.write() as db:
        db.exec_driver_sql("CREATE TABLE names (name text)")
    with pytest.raises(QgpError, match=r'of its own.*"names" already exists'):
        database.migrate()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("sqlite:///{folder}/notes.txt", "not a database"),
        ("sqlite+aiosqlite:///{folder}/notes.txt", "not a database"),
        ("sqlite:///{folder}/notes.txt/qgp.sqlite", "notes.txt"),
        ("{postgres}_misspelt", '_misspelt" does not exist'),
    ],
)
def test_a_database_that_cannot_be_opened_stops_the_start_with_the_cause(
    tmp_path, postgres, stack, url, cause
):
    (tmp_path / "notes.txt").write_text("Some other file. " * 100)
    url = url.format(folder=tmp_path, postgres=postgres.new_database())

    def start():
        database = Database(Settings(database_url=url))
        stack.callback(database.engine.dispose)
        database.migrate()

    with pytest.raises(QgpError, match=f"QGP_DATABASE_URL.*{cause}") as refusal:
        start()
    assert "unchecked-password" not in str(refusal.value)


def test_a_database_from_a_newer_version_is_refused(database):
    database.migrate()
    with database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(QgpError, match="newer qgp"):
        database.migrate()
