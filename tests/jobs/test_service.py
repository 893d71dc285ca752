"""Records, idempotency and purging, on both databases. The tests play the worker."""

import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.service.harness.jobs import files
from qgp.errors import ConflictError, InputError, NotFoundError, QueueFullError
from qgp.jobs import Idempotency, janitor
from qgp.jobs.queue import Queue
from qgp.store import heartbeats, lifecycle
from qgp.store.artifacts import Artifacts
from qgp.store.lifecycle import Outcome
from qgp.store.stats import FAILURE_CODES

DAY = 86400


def together(*actions):
    start = threading.Barrier(len(actions))

    def run(action):
        start.wait()
        return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def test_changes_take_an_id_and_odd_references_are_unknown(service, hands, training):
    hands.complete(service.intake.submit(training, "live"))
    for change in (service.cancel, service.delete):
        with pytest.raises(NotFoundError, match="never a name"):
            change("live")
    for reference in ("m_\x00", "live\n", "%", "x" * 5000):
        with pytest.raises(NotFoundError):
            service.get(reference)
        assert service.list(10, name=reference).models == []


def test_pages_cover_every_model_once_though_models_come_and_go(service, training):
    models = [service.intake.submit(training).id for _ in range(5)]
    first = service.list(2)
    service.intake.submit(training)
    service.delete(first.models[-1].id)
    second = service.list(2, first.next)
    third = service.list(2, second.next)
    assert [record.id for page in (first, second, third) for record in page.models] == models[::-1]
    assert third.next is None
    service.cancel(models[1])
    assert [record.id for record in service.list(10, status="cancelled").models] == [models[1]]
    with pytest.raises(InputError, match="cursor"):
        service.list(2, "9" * 19)


def test_only_queued_and_running_jobs_are_active(service, hands, training):
    queued, running, ready, deleted, _ = records = [service.intake.submit(training) for _ in range(5)]
    hands.begin(running.id)
    hands.complete(ready)
    service.delete(deleted.id)
    assert service.active([record.id for record in records[:4]]) == {queued.id, running.id}


def test_one_key_makes_one_model_even_in_a_race(service, hands, training):
    key = Idempotency("key\x00", "body")
    records = together(*[lambda: service.intake.submit(training, idempotency=key)] * 6)
    assert {record.id for record in records} == {service.intake.replay(key).id}
    assert list(Queue(hands.database).unfinished()) == [records[0].id]
    with pytest.raises(InputError, match="different request"):
        service.intake.submit(training, idempotency=Idempotency(key.key, "another body"))
    service.delete(records[0].id)
    assert service.intake.replay(key) is None


def test_the_queue_is_bounded_even_in_a_race_and_a_repeat_needs_no_room(replica, training):
    service, key = replica(max_queued_jobs=3), Idempotency("key", "body")
    first = service.intake.submit(training, idempotency=key)

    def submit():
        with suppress(QueueFullError):
            return service.intake.submit(training)

    assert sum(map(bool, together(*[submit] * 6))) == 2
    assert service.intake.submit(training, idempotency=key).id == first.id
    service.cancel(first.id)
    assert submit()


@pytest.mark.parametrize("order", ["change first", "completion first", *["together"] * 3])
def test_a_cancel_or_delete_racing_with_completion_has_one_winner(service, hands, training, order):
    previous = hands.complete(service.intake.submit(training, "live"))
    for change in (service.delete, service.cancel):
        model = service.intake.submit(training, "live").id
        work = hands.begin(model)

        def interrupt(change=change, model=model):
            with suppress(ConflictError):
                change(model)
                return True

        def complete(work=work):
            return hands.finish(*work)

        if order == "together":
            changed, completed = together(interrupt, complete)
        elif order == "change first":
            changed, completed = interrupt(), complete()
        else:
            completed, changed = complete(), interrupt()

        if change == service.cancel:
            assert completed != bool(changed)
            assert service.get(model).status == ("ready" if completed else "cancelled")
        assert service.get("live").id == (previous if changed else model)
        assert files(hands.store, model) == ([] if changed else ["model-1.joblib"])


def test_only_the_latest_attempt_may_report_or_publish(service, hands, training):
    model = service.intake.submit(training).id
    stale, latest = hands.begin(model), hands.begin(model)
    with hands.database.connect() as db:
        assert [lifecycle.report(db, work[0], 0.5, "fitting") for work in (stale, latest)] == [False, True]
    assert [hands.finish(*work) for work in (stale, latest, latest)] == [False, True, False]
    assert files(hands.store, model) == ["model-2.joblib"]


def test_a_name_whose_model_is_deleted_as_it_loads_gives_the_previous_one(
    service, hands, training, monkeypatch
):
    previous, latest = (hands.complete(service.intake.submit(training, "live")) for _ in range(2))

    def delete_first(artifacts, artifact):
        monkeypatch.undo()
        service.delete(latest)
        return artifacts.get(artifact)

    monkeypatch.setattr(Artifacts, "get", delete_first)
    assert service.models.load("live")[0] == previous


def test_a_job_shows_as_queued_once_no_worker_is_left(service, hands, training):
    model = service.intake.submit(training).id
    with hands.database.write() as db:
        heartbeats.beat(db, "worker", 1)
    hands.begin(model)
    for takeover_seconds, status in ((3600, "running"), (1e-6, "queued")):
        settings = hands.settings.model_copy(update={"takeover_seconds": takeover_seconds})
        janitor.purge(settings, Queue(hands.database), hands.artifacts, print)
        assert service.get(model).status == status


def test_totals_outlive_their_models(service, hands, training):
    ready, failed, cancelled, _ = (service.intake.submit(training) for _ in range(4))
    hands.begin(ready.id)
    hands.complete(ready)
    with hands.database.write() as db:
        lifecycle.finish(db, failed.id, Outcome.failure("time_limit", "Too slow."))
    for record in (ready, failed, cancelled):
        service.delete(record.id)
    stats = service.stats()
    assert stats.models == {"queued": 1, "running": 0, "ready": 0, "failed": 0, "cancelled": 0}
    assert stats.jobs == {"ready": 1, "failed": 1, "cancelled": 1}
    assert stats.failures == dict.fromkeys(FAILURE_CODES, 0) | {"time_limit": 1}
    assert (stats.retries, stats.fit_seconds) == (1, 2.0)
    assert [dict(stats.fit_buckets)[bound] for bound in ("1.0", "3.0", "+Inf")] == [0, 1, 1]


def test_every_documented_failure_is_counted_from_zero(service):
    page = (Path(__file__).parents[2] / "docs" / "reference" / "server.md").read_text()
    faults = page.partition("## Faults")[2].partition("\n## ")[0]
    documented = {
        code for cell in re.findall(r"\| ([^|]*)\|\n", faults) for code in re.findall("`(.*?)`", cell)
    }
    of_jobs = documented - {"unavailable", "model_damaged", "model_finished"}
    assert len(of_jobs) > 5
    assert {code: service.stats().failures.get(code) for code in of_jobs} == dict.fromkeys(of_jobs, 0)


def test_purging_takes_what_is_spent_and_nothing_else(service, hands, training, monkeypatch):
    key = Idempotency("key", "body")
    superseded, named = (hands.complete(service.intake.submit(training, "live")) for _ in range(2))
    queued, cancelled = (
        service.intake.submit(training, idempotency=key).id,
        service.intake.submit(training).id,
    )
    service.cancel(cancelled)
    hands.artifacts.put(f"{cancelled}/model-1.joblib", {})  # a late write by a worker that then died
    hands.artifacts.put("m_unknown/model-1.joblib", {})  # as after restoring an older database
    now, uploads = time.time(), hands.settings.upload_dir
    for name, modified in (("abandoned", now), ("arriving", now + 2 * DAY)):
        (uploads / name).touch()
        os.utime(uploads / name, (modified, modified))

    def purge(days_later, **settings):
        monkeypatch.setattr(time, "time", lambda: now + days_later * DAY)
        removed = []
        janitor.purge(
            hands.settings.model_copy(update=settings), Queue(hands.database), hands.artifacts, removed.append
        )
        return set(removed)

    assert purge(0.5, retention_days=1) == set()
    assert service.intake.replay(key).id == queued
    assert files(hands.store, cancelled) == []
    assert purge(2) == set()
    assert service.intake.replay(key) is None
    assert [path.name for path in uploads.iterdir()] == ["arriving"]
    assert purge(2, retention_days=1) == {superseded, cancelled}
    purge(3)
    assert {record.id for record in service.list(10).models} == {named, queued}
    assert {path.name for path in hands.store.iterdir()} == {named, queued, "m_unknown"}
    assert list(Queue(hands.database).unfinished()).count(queued) == 1
