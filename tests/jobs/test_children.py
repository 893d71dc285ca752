"""Cancels, deaths and queueing, on one embedded server."""

import signal

import psutil
import pytest

from benchmarks.service.harness.jobs import (
    LONG,
    QUICK,
    answer,
    ask,
    child_of,
    children,
    events,
    files,
    freeze,
    gone,
    problem,
    show,
    submit,
    thaw,
)
from tests.live import Server, until


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("children"), max_queued_jobs=2, threads=1, drain_seconds=0) as server:
        yield server


@pytest.fixture
def server(shared):
    """With no job, and both children waiting."""
    until(lambda: [gone(child) for child in children(shared)] == [False, False])
    yield shared
    for model in shared.client.get("/models").json()["models"]:
        shared.client.delete(f"/models/{model['id']}")
    thaw(children(shared))
    shared.train(**QUICK)  # it gets the slot only once the child of a deleted job has ended


def test_a_cancel_ends_the_child_in_mid_fit(server):
    model = submit(server, LONG)
    child = child_of(server, model)
    until(lambda: show(server, model)["progress"]["stage"] != "starting")
    assert server.client.post(f"/models/{model}/cancel").json()["status"] == "cancelled"
    until(lambda: gone(child))
    assert show(server, model)["status"] == "cancelled"
    assert problem(ask(server, model)) == (409, "model_cancelled")
    assert files(server.data_dir / "store", model) == []
    server.train(**QUICK)
    assert "Traceback" not in server.log


def test_a_delete_ends_the_child_and_leaves_no_file(server):
    freeze(server)
    model = submit(server)
    child = child_of(server, model)
    assert server.client.delete(f"/models/{model}").status_code == 204
    until(lambda: gone(child))
    assert not (server.data_dir / "store" / model).exists()


def test_a_job_cancelled_in_the_queue_never_starts(server):
    frozen = freeze(server)
    first, second = submit(server), submit(server)
    child_of(server, first)
    assert show(server, second)["status"] == "queued"
    server.client.post(f"/models/{second}/cancel").raise_for_status()
    third = submit(server)
    thaw(frozen)
    assert [server.wait(model)["status"] for model in (first, second, third)] == [
        "ready",
        "cancelled",
        "ready",
    ]
    assert second not in [line["model_id"] for line in events(server, "job started")]


def test_a_dead_child_is_retried_with_the_same_result(server):
    expected = answer(server, server.train(**QUICK)["id"])["quantiles"]
    frozen = freeze(server)
    model = submit(server)
    child_of(server, model).kill()
    thaw(frozen)
    assert server.wait(model)["status"] == "ready"
    assert answer(server, model)["quantiles"] == expected
    until(lambda: files(server.data_dir / "store", model) == ["lineage-2.joblib", "model-2.joblib"])


@pytest.mark.parametrize(
    ("how", "code", "cause"),
    [(signal.SIGKILL, "out_of_memory", "memory"), (signal.SIGSEGV, "fit_crashed", "Segmentation fault")],
)
def test_a_child_that_dies_twice_fails_the_model_with_the_cause(server, how, code, cause):
    model = submit(server, LONG)
    for attempt in (1, 2):
        child_of(server, model, attempt).send_signal(how)
    error = server.wait(model)["error"]
    assert error["code"] == code
    assert cause in error["detail"]
    assert problem(ask(server, model)) == (409, "model_failed")


def test_children_killed_while_they_wait_cost_a_job_nothing(server):
    idle = children(server)
    for child in idle:
        child.kill()
    until(lambda: all(map(gone, idle)))
    model = server.train(**QUICK)["id"]
    assert [line["attempt"] for line in events(server, "job started") if line["model_id"] == model] == [1]


def test_a_child_leaves_sigterm_to_its_parent(server):
    model = submit(server, LONG)
    child = child_of(server, model)
    until(lambda: show(server, model)["progress"]["stage"] != "starting")
    child.terminate()
    child.send_signal(signal.SIGSEGV)
    child_of(server, model, attempt=2)
    [death] = [line for line in events(server, "training process died; trying again") if model in str(line)]
    assert "Segmentation fault" in death["detail"]


def test_a_store_folder_that_is_away_is_waited_for(server):
    store, elsewhere = server.data_dir / "store", server.data_dir / "elsewhere"
    frozen = freeze(server)
    model = submit(server)
    store.rename(elsewhere)
    try:
        thaw(frozen)
        until(lambda: show(server, model)["progress"]["stage"] not in ("queued", "starting"))
        assert show(server, model)["progress"]["stage"] == "waiting for the store"
        assert problem(server.client.get("/ready")) == (503, "unavailable")
    finally:
        elsewhere.rename(store)
    assert server.wait(model)["status"] == "ready"


def test_an_error_in_the_child_is_not_retried(server):
    frozen = freeze(server)
    model = submit(server)
    (server.data_dir / "store" / model / "training.joblib").write_bytes(b"rot")
    thaw(frozen)
    assert server.wait(model)["error"]["code"] == "input_damaged"
    assert [line["model_id"] for line in events(server, "job started")].count(model) == 1


def test_a_small_job_passes_a_full_queue_of_large_ones(server):
    running = submit(server, LONG)
    child_of(server, running).suspend()
    waiting = [submit(server, LONG), submit(server, LONG)]
    refused = server.client.post("/models", json=LONG)
    assert problem(refused) == (429, "queue_full")
    assert int(refused.headers["Retry-After"]) > 0
    server.train(**QUICK)
    assert [show(server, model)["status"] for model in (running, *waiting)] == ["running", "queued", "queued"]


def test_children_are_warm_modest_and_reused(server):
    waiting = children(server)
    first, second = (child_of(server, server.train(**QUICK)["id"]) for _ in range(2))
    assert first == second
    assert first in waiting
    assert first.nice() >= max(10, psutil.Process(server.process.pid).nice())
    assert first.environ()["OMP_NUM_THREADS"] == "1"


def test_a_job_past_its_time_limit_fails(tmp_path):
    with Server(tmp_path, max_job_seconds=1) as server:
        frozen = freeze(server)
        error = server.wait(submit(server))["error"]
        assert error["code"] == "time_limit"
        assert "QGP_MAX_JOB_SECONDS" in error["detail"]
        assert sum(map(gone, frozen)) == 1
