"""An embedded server that is killed, stopped or doubled."""

from benchmarks.service.harness.jobs import (
    LONG,
    QUICK,
    answer,
    ask,
    child_of,
    children,
    events,
    freeze,
    gone,
    problem,
    show,
    sql,
    submit,
    thaw,
)
from tests.live import Server, until


def test_accepted_jobs_and_ready_models_survive_a_kill(tmp_path):
    with Server(tmp_path) as server:
        ready = server.train(**QUICK, name="kept")["id"]
        expected = answer(server, ready)
        freeze(server)
        running, queued = submit(server), submit(server)
        child_of(server, running)
        server.kill()
        server.start()
        assert answer(server, "kept") == expected
        for model in (running, queued):
            assert server.wait(model)["status"] == "ready"
            assert answer(server, model)["quantiles"] == expected["quantiles"]


def test_a_kill_in_mid_fit_leaves_no_orphan_and_a_job_that_keeps_killing_is_given_up(tmp_path):
    with Server(tmp_path) as server:
        model = submit(server, LONG)
        until(lambda: show(server, model)["progress"]["stage"] not in ("queued", "starting"))
        family = children(server)
        server.kill()
        until(lambda: all(map(gone, family)), seconds=30)

        # As after five more kills, without the time that they would take.
        sql(server, "UPDATE workflow_status SET recovery_attempts = 6")
        server.start()
        assert server.wait(model)["error"]["code"] == "worker_lost"


def test_sigterm_in_mid_fit_hands_the_job_back_at_no_cost_to_it(tmp_path):
    with Server(tmp_path, drain_seconds=1) as server:
        family = freeze(server)
        model = submit(server)
        child_of(server, model)
        assert server.stop() == 0
        assert all(map(gone, family))
        assert sql(server, "SELECT status FROM models") == [("queued",)]
        assert sql(server, "SELECT status, recovery_attempts FROM workflow_status") == [("ENQUEUED", 0)]
        server.start()
        assert server.wait(model)["status"] == "ready"
        assert "Traceback" not in server.log


def test_of_two_servers_on_one_folder_one_runs_the_jobs_and_the_other_succeeds_it(tmp_path):
    with Server(tmp_path) as first, Server(tmp_path) as second:
        freeze(first)
        model = submit(second)
        child_of(first, model)
        assert children(second) == []
        first.kill()
        assert second.wait(model)["status"] == "ready"


def test_a_job_that_the_queue_has_lost_is_queued_again(tmp_path):
    with Server(tmp_path, takeover_seconds=2) as server:
        frozen = freeze(server)
        running, failed, stuck = submit(server), submit(server), submit(server)
        child_of(server, running)
        # The two states in which DBOS leaves a workflow when its own writes fail.
        change = "UPDATE workflow_status SET status = ?, executor_id = ? WHERE workflow_uuid = ?"
        worker = events(server, "worker started")[0]["worker"]
        sql(server, change, "ERROR", worker, failed)
        sql(server, change, "PENDING", worker, stuck)
        thaw(frozen)
        assert [server.wait(model)["status"] for model in (running, failed, stuck)] == ["ready"] * 3


def test_a_worker_that_takes_its_own_job_again_runs_it_to_the_end(tmp_path):
    with Server(tmp_path, workers=2, takeover_seconds=1) as server:
        frozen = freeze(server)
        model = submit(server)
        first = child_of(server, model)
        # As another worker does when this one seems dead.
        sql(server, "UPDATE workflow_status SET status = 'ENQUEUED', owner_xid = NULL")
        child_of(server, model, attempt=2)
        until(lambda: gone(first))
        for _ in range(5):  # more rounds than the watchdog needs to take a job for lost
            beat = sql(server, "SELECT beat_at FROM workers")
            until(lambda beat=beat: sql(server, "SELECT beat_at FROM workers") != beat)
        thaw(frozen)
        assert server.wait(model)["status"] == "ready"
        assert [line["attempt"] for line in events(server, "job started")] == [1, 2]


def test_a_result_that_cannot_be_recorded_fails_the_job_rather_than_repeat_it(tmp_path):
    with Server(tmp_path) as server:
        publishing = "BEFORE UPDATE ON models WHEN NEW.status = 'ready'"
        sql(server, f"CREATE TRIGGER refuse {publishing} BEGIN SELECT RAISE(ABORT, 'no'); END")
        assert server.wait(submit(server, name="live"))["error"]["code"] == "internal_error"
        assert len(events(server, "job started")) == 1


def test_a_damaged_or_missing_file_spoils_that_model_alone(tmp_path):
    with Server(tmp_path) as server:
        damaged, missing, sound = (server.train(**QUICK)["id"] for _ in range(3))
        store = server.data_dir / "store"
        (store / missing / "model-1.joblib").unlink()
        file = store / damaged / "model-1.joblib"
        content = file.read_bytes()
        file.write_bytes(content[:-50] + bytes([content[-50] ^ 1]) + content[-49:])
        for model, cause in ((damaged, "checksum"), (missing, "missing")):
            reply = ask(server, model)
            assert problem(reply) == (409, "model_damaged")
            assert cause in reply.json()["detail"]
        expected = answer(server, sound)["quantiles"]
        assert server.client.delete(f"/models/{missing}").status_code == 204
        file.write_bytes(content)
        assert answer(server, damaged)["quantiles"] == expected
