"""Outcomes and updates are as durable as jobs, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from benchmarks.service.harness.jobs import QUICK, answer, child_of, files, freeze
from qgp.errors import LimitError, NotFoundError
from qgp.jobs import Idempotency, janitor
from qgp.models import Model
from qgp.models.updating.outcomes import read_outcomes
from qgp.store.schema import outcomes
from qgp.tables import from_json
from tests.live import Server, until

ROWS = {"x": QUICK["x"], "y": [y + 0.01 for y in QUICK["y"]]}


@pytest.fixture(scope="module")
def batch(fitted):
    return read_outcomes(Model.from_state(fitted), from_json(ROWS["x"]), ROWS["y"], None)


@pytest.fixture
def model(service, hands, training):
    return hands.complete(service.submit(training))


def test_retries_that_race_count_once(service, model, batch):
    def record(number):
        return service.outcomes.record(model, model, batch, Idempotency(f"key {number % 2}", "same"))

    with ThreadPoolExecutor(8) as pool:
        assert {receipt.rows for receipt in pool.map(record, range(16))} == {30}
    assert service.outcomes.extent(model).rows == 60


def test_outcomes_go_with_their_model(service, hands, training, model, batch):
    other = hands.complete(service.submit(training))
    for each in (model, other):
        service.outcomes.record(each, each, batch)
    service.delete(model)
    with hands.database.connect() as db:
        assert db.scalars(sa.select(outcomes.c.model_id)).all() == [other]
    with pytest.raises(NotFoundError):
        service.outcomes.record(model, model, batch)


def test_past_the_size_limit_the_oldest_go(replica, model, batch):
    size = batch.scored.nbytes
    log = replica(max_outcome_bytes=int(2.5 * size)).outcomes
    receipts = [log.record(model, model, batch) for _ in range(3)]
    assert [receipt.total_rows for receipt in receipts] == [30, 60, 60]
    assert receipts[-1].warnings[-1].items() >= {"code": "outcomes_dropped", "count": 30}.items()
    with pytest.raises(LimitError, match="QGP_MAX_OUTCOME_BYTES"):
        replica(max_outcome_bytes=size - 1).outcomes.record(model, model, batch)
    assert log.extent(model).rows == 60


def test_outcomes_past_retention_are_purged(replica, service, hands, model, batch):
    service.outcomes.record(model, model, batch)
    with hands.database.write() as db:
        db.execute(outcomes.update().values(recorded_at=time.time() - 3 * janitor.DAY))
    service.outcomes.record(model, model, batch)
    replica(outcome_retention_days=2, takeover_seconds=1)
    until(lambda: service.outcomes.extent(model).rows < 60)
    assert service.outcomes.extent(model).rows == 30


@pytest.mark.slow
def test_outcomes_and_an_update_survive_a_kill_and_their_parents_deletion(tmp_path, database_url):
    with Server(tmp_path, database_url=database_url, takeover_seconds=3) as server:
        parent, other = (server.train(**QUICK, name="live")["id"] for _ in range(2))
        for model in (parent, other):
            server.client.post(f"/models/{model}/outcomes", json=ROWS).raise_for_status()
        freeze(server)
        child = server.client.post(f"/models/{parent}/update?name=live").json()["id"]
        child_of(server, child)
        server.client.delete(f"/models/{parent}").raise_for_status()
        server.kill()
        server.start()
        assert server.client.get(f"/models/{other}/monitor").json()["rows"] == 30
        assert server.wait(child)["rows"] == 60
        assert answer(server, "live")["model"] == child

        store = server.data_dir / "store"
        until(lambda: [name.split("-")[0] for name in files(store, child)] == ["lineage", "model"])
        server.client.delete(f"/models/{child}").raise_for_status()
        assert files(store, child) == files(store, parent) == []
        assert answer(server, "live")["model"] == other
