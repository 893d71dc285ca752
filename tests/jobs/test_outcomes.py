"""Outcomes and updates are as durable as jobs, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from benchmarks.service.harness.jobs import QUICK, answer, child_of, files, freeze
from qgp.errors import LimitError, NotFoundError
from qgp.jobs import Idempotency, janitor
from qgp.jobs.updates import Update
from qgp.models import Model
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.outcomes import read_outcomes
from qgp.store import outcomes, purging
from qgp.store.schema import batch_rows, batches, models
from qgp.tables import from_json
from tests.live import Server, until

ROWS = {"x": QUICK["x"], "y": [y + 0.01 for y in QUICK["y"]]}


@pytest.fixture(scope="module")
def batch(fitted):
    def read(*days):
        """A file of 30 rows for each of these days."""
        x, y = ROWS["x"] * len(days), [y + day / 100 for day in days for y in ROWS["y"]]
        return read_outcomes(Model.from_state(fitted), from_json(x), y, None)

    return read


@pytest.fixture
def model(service, hands, training):
    return hands.complete(service.intake.submit(training, "live"))


def stored(hands):
    with hands.database.connect() as db:
        return db.scalars(sa.select(batches.c.owner).join(batch_rows).order_by(batches.c.serial)).all()


def test_requests_that_race_count_once(service, replica, model, batch):
    logs = service.outcomes, replica().outcomes

    def record(number):
        key = Idempotency("key", "same") if number % 4 < 2 else None
        return logs[number % 2].record("live", model, batch(bool(key)), key)

    with ThreadPoolExecutor(8) as pool:
        receipts = {receipt.batch: receipt.rows for receipt in pool.map(record, range(16))}
    assert sorted(receipts.values()) == [0] * 7 + [30, 30]
    assert [log.rows("live", model) for log in logs] == [60, 60]


def test_outcomes_go_with_their_model_or_their_name(service, hands, training, model, batch):
    service.outcomes.record(model, model, batch(0))
    service.outcomes.record("live", model, batch(1))
    assert service.outcomes.rows("live", model) == service.outcomes.rows(model, model) == 60
    other = hands.complete(service.intake.submit(training, "live"))
    service.delete(model)
    assert stored(hands) == ["live"]
    with pytest.raises(NotFoundError):
        service.outcomes.record(model, model, batch(0))
    service.remove_name("live")
    service.point_name("live", other)
    assert (stored(hands), service.outcomes.rows("live", other)) == ([], 0)
    service.outcomes.record("live", other, batch(1))
    service.delete(other)
    assert stored(hands) == []


@pytest.mark.parametrize("order", [1, -1])
def test_rows_with_no_identity_count_once_if_sent_to_a_name_and_its_id(service, model, batch, order):
    def counts():
        return {service.monitors.report(reference, model)["rows"] for reference in ("live", model)}

    one, other = ("live", model)[::order]
    first = service.outcomes.record(one, model, batch(0)).batch
    service.outcomes.record(other, model, batch(0, 1))
    assert counts() == {60}
    service.outcomes.record(one, model, batch(1, 2))
    assert counts() == {90}
    service.withdrawals.withdraw(one, model, first)
    service.outcomes.record(other, model, batch(0, 1, 2, 3))
    assert counts() == {120}


@pytest.mark.parametrize("order", [1, -1])
def test_a_short_batch_that_went_to_both_keeps_its_origin_when_the_name_moves(
    service, hands, training, model, batch, order
):
    """An update knows learned rows by their origin, and a few rows are too few to know by their cells."""

    def origins(holder):
        found = service.outcomes.read("live", holder, lambda reading: reading.live()[0])
        return [origin for each in found for origin in each.origin.tolist()]

    for reference in ("live", model)[::order]:
        service.outcomes.record(reference, model, batch(0).take([0, 1]))
    learned = origins(model)
    assert len(learned) == 2
    assert origins(hands.complete(service.intake.submit(training, "live"))) == learned


def test_a_candidate_that_was_sent_the_names_outcomes_brings_none_twice(
    service, hands, training, model, batch
):
    candidate = hands.complete(service.intake.submit(training))
    for day in range(2):
        service.outcomes.record(candidate, candidate, batch(day))
        service.outcomes.record("live", model, batch(day))
    for holder in (candidate, model):
        service.point_name("live", holder)
        assert service.monitors.report("live", holder)["rows"] == 60


def test_a_deleted_batch_leaves_the_database_once_no_other_repeats_it(service, hands, model, batch):
    first, second = (service.outcomes.record("live", model, batch(0)).batch for _ in range(2))
    service.withdrawals.withdraw("live", model, first)
    assert service.outcomes.rows("live", model) == 30
    service.withdrawals.withdraw("live", model, second)
    assert (stored(hands), service.outcomes.rows("live", model)) == ([], 0)


def test_past_the_size_limit_the_oldest_go_and_stay_known(service, replica, model, batch):
    service.outcomes.record("live", model, batch(0))
    size = service.outcomes.view("live", model).books[0].size
    log = replica(max_outcome_bytes=int(2.5 * size)).outcomes
    receipts = [log.record("live", model, batch(*range(days))) for days in (2, 3, 4)]
    assert [(receipt.rows, receipt.total_rows) for receipt in receipts] == [(30, 60)] * 3
    assert receipts[-1].warnings[-1].items() >= {"code": "outcomes_dropped", "count": 30}.items()
    with pytest.raises(LimitError, match="QGP_MAX_OUTCOME_BYTES"):
        replica(max_outcome_bytes=size // 2).outcomes.record("live", model, batch(9))
    assert log.rows("live", model) == 60


def test_outcomes_past_retention_are_purged_but_not_silently(replica, service, hands, model, batch):
    for day in range(2):
        service.outcomes.record("live", model, batch(day))
    with hands.database.write() as db:
        outcomes.mark_learned(db, {"live": 1})
        db.execute(batches.update().values(recorded_at=time.time() - 3 * janitor.DAY))
    service.outcomes.record("live", model, batch(2))
    replica(outcome_retention_days=2, takeover_seconds=1)
    until(lambda: service.outcomes.rows("live", model) < 90)
    report = service.monitors.report("live", model)
    assert [report["rows"], *(each["count"] for each in report["warnings"])] == [30, 30]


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


def test_outcomes_that_only_a_deleted_model_learned_are_not_purged_silently(
    service, hands, training, model, batch
):
    service.outcomes.record("live", model, batch(0))
    with hands.database.write() as db:  # as a worker would have kept it
        db.execute(
            models.update().values(lineage=vars(hands.artifacts.put("rows", Lineage(training).to_state())))
        )
    service.delete(hands.complete(service.intake.submit_update(Update("live", "live"))))
    with hands.database.write() as db:
        purging.forget_before(db, time.time() + 1, 10)
    assert [each["count"] for each in service.monitors.report("live", model)["warnings"]] == [30]


def test_a_purged_batch_is_not_read_for_its_entries(service, hands, model, batch):
    for days in ([0], [0, 1]):
        service.outcomes.record("live", model, batch(*days))
    with hands.database.write() as db:
        purging.forget_before(db, time.time() + 1, 1)
    assert service.outcomes.read("live", model, lambda reading: list(reading.entries())) == []
