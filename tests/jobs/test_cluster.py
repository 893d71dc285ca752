"""API replicas and separate workers on PostgreSQL and S3."""

import signal

import psutil

from benchmarks.service.harness.jobs import (
    QUICK,
    answer,
    ask,
    child_of,
    events,
    freeze,
    gone,
    problem,
    show,
    submit,
    thaw,
)
from tests.live import until


def ended(workers):
    return sorted(line["model_id"] for worker in workers for line in events(worker, "job ended"))


def test_replicas_and_workers_that_start_together_share_one_queue(cluster):
    workers = [cluster.worker(), cluster.worker(workers=2)]  # these migrate while the first replica does
    one, other = cluster.api(), cluster.api()
    frozen = [child for worker in workers for child in freeze(worker.started())]
    until(lambda: events(workers[1], "using fewer slots, to match the smallest worker"))
    models = [submit(api) for api in (one, other) * 3]
    until(lambda: all(events(worker, "job started") for worker in workers))
    thaw(frozen)
    assert [one.wait(model)["status"] for model in models] == ["ready"] * 6
    until(lambda: ended(workers) == sorted(models))
    assert sum(len(events(worker, "job started")) for worker in workers) == 6
    assert answer(one, models[1]) == answer(other, models[1])
    assert "qgp_fit_seconds_count 6" in other.client.get("/metrics").text

    for model in models[:2]:
        one.client.put("/names/live", json={"model": model}).raise_for_status()
        until(lambda model=model: answer(other, "live")["model"] == model)
    one.client.delete(f"/models/{models[1]}").raise_for_status()
    until(lambda: ask(other, models[1]).status_code == 404)
    until(lambda: answer(other, "live")["model"] == models[0])

    for worker in workers:
        freeze(worker)
    model = submit(one)
    until(lambda: show(other, model)["status"] == "running")
    owner = until(lambda: [worker for worker in workers if model in worker.log])[0]
    child = child_of(owner, model)
    other.client.post(f"/models/{model}/cancel").raise_for_status()
    until(lambda: gone(child))


def test_a_job_outlives_workers_that_stop_vanish_and_hang(cluster):
    quickly = {"takeover_seconds": 5}
    api, owner = cluster.api(), cluster.worker(**quickly).started()
    freeze(owner)
    model = submit(api)
    child_of(owner, model)

    def successor():
        worker = cluster.worker(**quickly).started()
        freeze(worker)
        return worker

    second = successor()
    assert owner.stop() == 0
    child_of(second, model, attempt=2)
    assert not events(second, "worker vanished; its job is queued again")

    third = successor()
    second.stop(signal.SIGKILL)
    stale = child_of(third, model, attempt=3)

    # A worker that only seemed dead comes back, and must not disturb what its successor has published.
    last = cluster.worker(**quickly).started()
    hung = psutil.Process(third.process.pid)
    hung.suspend()
    assert api.wait(model)["status"] == "ready"
    published = show(api, model)
    thaw([*hung.children(), hung])
    assert last.stop() == 0
    following = api.train(**QUICK)["id"]
    assert gone(stale) or child_of(third, following) == stale
    assert show(api, model) == published
    assert answer(api, model)["quantiles"] == answer(api, following)["quantiles"]
    assert ended([owner, second, third, last]).count(model) == 1


def test_nothing_is_lost_or_repeated_when_postgresql_restarts(cluster, postgres):
    workers = [cluster.worker(), cluster.worker()]
    api = cluster.api()
    ready = api.train(**QUICK)["id"]
    expected = answer(api, ready)
    frozen = [child for worker in workers for child in freeze(worker.started())]
    models = [submit(api) for _ in range(3)]
    until(lambda: sum(len(events(worker, "job started")) for worker in workers) == 3)

    postgres.stop()
    try:
        for reply in (
            api.client.post("/models", json=QUICK),
            api.client.get("/models"),
            api.client.get("/ready"),
        ):
            assert problem(reply) == (503, "unavailable")
            assert "Retry-After" in reply.headers
        assert api.client.get("/health").status_code == 200
        thaw(frozen)
        until(lambda: all(len(events(worker, "database unavailable")) > 5 for worker in workers))
        assert answer(api, ready) == expected
    finally:
        postgres.start()

    assert [api.wait(model)["status"] for model in (*models, submit(api))] == ["ready"] * 4
    assert sum(len(events(worker, "job started")) for worker in workers) == 5
    assert all("unchecked-password" not in process.log for process in (api, *workers))


def test_a_store_that_is_away_gives_503_and_jobs_wait_for_it(cluster, s3):
    api = cluster.api(workers=1)
    loaded, unloaded = api.train(**QUICK)["id"], api.train(**QUICK)["id"]
    expected = answer(api, loaded)["quantiles"]
    frozen = freeze(api)
    model = submit(api)

    s3.stop()
    try:
        thaw(frozen)
        for reply in (api.client.post("/models", json=QUICK), ask(api, unloaded), api.client.get("/ready")):
            assert problem(reply) == (503, "unavailable")
        assert answer(api, loaded)["quantiles"] == expected
        until(lambda: show(api, model)["progress"]["stage"] == "waiting for the store")
    finally:
        s3.start()

    assert api.wait(model)["status"] == "ready"
    assert answer(api, model)["quantiles"] == answer(api, unloaded)["quantiles"] == expected
    assert api.client.get("/ready").status_code == 200
    assert len(api.client.get("/models").json()["models"]) == 3
