import os
from contextlib import ExitStack

import pytest

from benchmarks.service.harness.jobs import QUICK
from benchmarks.service.harness.parts import S3, Postgres, Worker, postgres_programs
from qgp.jobs import Service, Status
from qgp.models import TrainOptions, prepare, train
from qgp.settings import Settings
from qgp.store import lifecycle, sweeps
from qgp.store.artifacts import Artifacts
from qgp.store.database import Database
from qgp.store.lifecycle import Outcome
from qgp.tables import Limits, from_json
from tests.live import Server


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """A developer's own QGP_STORE_URL must not receive the tests' files."""
    for name in [name for name in os.environ if name.startswith("QGP_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("needs PostgreSQL's server programs")
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with S3() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/records.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def replica(tmp_path, database_url, stack):
    """Makes a `Service` in this process that runs no jobs, so that a test can play the worker."""

    def start(**settings):
        service = Service(Settings(data_dir=tmp_path, database_url=database_url, workers=0, **settings))
        stack.callback(service.stop)
        service.start()
        return service

    return start


@pytest.fixture(scope="session")
def training():
    return prepare(from_json(QUICK["x"], Limits()), QUICK["y"], TrainOptions(method="qgp"))


@pytest.fixture(scope="session")
def fitted(training):
    return train(training).to_state()


@pytest.fixture
def service(replica):
    return replica(takeover_seconds=3600)


@pytest.fixture
def hands(service, tmp_path, database_url, fitted):
    hands = Hands(Settings(data_dir=tmp_path, database_url=database_url), fitted)
    yield hands
    hands.database.engine.dispose()


class Hands:
    """A worker's steps, one at a time."""

    def __init__(self, settings, fitted):
        self.settings, self._fitted = settings, fitted
        self.database = Database(settings)
        self.store = settings.data_dir / "store"
        self.artifacts = Artifacts(str(self.store))

    def begin(self, model):
        with self.database.write() as db:
            attempt = lifecycle.begin(db, model)
        return attempt, self.artifacts.put(f"{model}/model-{attempt.number}.joblib", self._fitted)

    def finish(self, attempt, artifact):
        with self.database.write() as db:
            won = lifecycle.finish(db, attempt, Outcome(Status.READY, {"fit_seconds": 2.0}, artifact))
        sweeps.sweep(self.database, self.artifacts, attempt.model_id)
        return won

    def complete(self, record):
        assert self.finish(*self.begin(record.id))
        return record.id


class Cluster:
    """Processes that share a new database and a new bucket, and no folder."""

    def __init__(self, folder, postgres, s3, stack):
        self._folders = (folder / str(number) for number in range(100))
        self._stack = stack
        self.shared = {
            "env": s3.env,
            "database_url": postgres.new_database(),
            "store_url": s3.new_bucket(),
            "drain_seconds": 0,
        }

    def api(self, **settings):
        return self._stack.enter_context(
            Server(next(self._folders), **self.shared | {"workers": 0} | settings)
        )

    def worker(self, **settings):
        return self._stack.enter_context(Worker(next(self._folders), **self.shared | settings))


@pytest.fixture
def cluster(tmp_path, postgres, s3, stack):
    return Cluster(tmp_path, postgres, s3, stack)
