import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from qgp import examples
from tests.api.checks import CSV, LINE, ok, refused
from tests.live import Server, until

WAIT = {"wait": 170}


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """A replica with no training slots, where every job stays queued."""
    with Server(tmp_path_factory.mktemp("idle"), workers=0, max_queued_jobs=5) as server:
        yield server


@pytest.fixture
def queue(idle):
    yield idle.client
    for model in ok(idle.client.get("/models"))["models"]:
        idle.client.delete(f"/models/{model['id']}")


def test_a_job_is_accepted_and_then_ready(server, client):
    reply = client.post(
        "/models?target=accel&method=qgp", content=examples.path("motorcycle").read_bytes(), headers=CSV
    )
    accepted = ok(reply, 202)
    assert reply.headers["location"] == f"/models/{accepted['id']}"
    assert accepted["id"].startswith("m_")
    model = server.wait(accepted["id"])
    assert model["status"] == "ready"
    assert model["progress"] == {"fraction": 1.0, "stage": "done"}
    assert (model["name"], model["rows"], model["target"], model["error"]) == (None, 133, "accel", None)
    assert [(feature["name"], feature["type"]) for feature in model["features"]] == [("times", "number")]
    assert model["created_at"].endswith("Z")
    assert model["fit_seconds"] > 0
    assert {"pinball", "coverage", "hyperparameters", "relevance"} <= model["diagnostics"].keys()


def test_method_settings_mean_the_same_in_json_and_in_the_query(server, client):
    fixed = {"lengths": 2, "noise_variance": 0.25}
    by_json = server.train(**LINE, kernel="matern32", hyperparameters=fixed)
    query = {
        "method": "qgp",
        "kernel": "matern32",
        "hyperparameters": '{"lengths": 2, "noise_variance": 0.25}',
    }
    by_query = ok(client.post("/models", json={"x": LINE["x"], "y": LINE["y"]}, params=query | WAIT), 201)
    assert by_json["diagnostics"]["hyperparameters"]["noise_variance"] == pytest.approx(0.25)
    assert by_json["diagnostics"] == by_query["diagnostics"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"methd": "qgp"}, ["'methd'", "Did you mean 'method'?"]),
        ({"wait": 5}, ["query string"]),
        ({"method": "forest"}, ["forest", "sparse_qgp"]),
        ({"name": "Prices"}, ["'Prices'"]),
        ({"name": "m_1"}, ["m_"]),
        ({"seed": "1"}, ["seed", "integer"]),
        ({"seed": True}, ["seed"]),
        ({"target": "x1"}, ["target"]),
        ({"y": None}, ["target"]),
        ({"y": [1, 2]}, ["12"]),
        ({"support_points": 3}, ["sparse_qgp"]),
        ({"hyperparameters": {"lenghts": 1}}, ["lenghts"]),
        ({"lower": 5, "upper": 1}, ["lower"]),
    ],
)
def test_what_cannot_be_fitted_is_refused_at_once(queue, change, words):
    refused(queue.post("/models", json=LINE | change), 422, *words)
    assert ok(queue.get("/models"))["models"] == []


def test_an_idempotency_key_returns_the_first_model(queue):
    def post(body, **query):
        return queue.post("/models", json=body, params=query, headers={"Idempotency-Key": "order 17"})

    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: ok(post(LINE), 202)["id"], range(4)))
    assert ids == {ok(post(LINE, wait=0.01), 202)["id"]}
    refused(post(LINE | {"seed": 1}), 422, "Idempotency-Key")
    refused(post(LINE, seed=1), 422, "Idempotency-Key")
    assert len(ok(queue.get("/models"))["models"]) == 1
    refused(queue.post("/models", json=LINE, headers={"Idempotency-Key": "k" * 256}), 422, "255")


def test_an_idempotency_key_tells_files_apart(queue):
    def post(last):
        table = "a,b\n" + "".join(f"{row},{row % 5}\n" for row in range(20)) + f"20,{last}\n"
        return queue.post("/models?target=b", content=table, headers=CSV | {"Idempotency-Key": "file"})

    assert ok(post(1), 202)["id"] == ok(post(1), 202)["id"]
    refused(post(2), 422)


def test_pages_run_newest_first_and_filter(queue):
    ids = [ok(queue.post("/models", json=LINE | {"name": f"page{n % 2}"}), 202)["id"] for n in range(5)]
    ok(queue.post(f"/models/{ids[1]}/cancel"))

    def listed(**query):
        page = ok(queue.get("/models", params=query))
        rest = listed(**query | {"cursor": page["next"]}) if page["next"] else []
        assert len(page["models"]) <= query["limit"]
        return [model["id"] for model in page["models"]] + rest

    assert listed(limit=2) == listed(limit=5) == ids[::-1]
    assert listed(limit=1, name="page1") == [ids[3], ids[1]]
    assert listed(limit=9, status="cancelled") == [ids[1]]
    for query in ("limit=0", "status=done", "cursor=nonsense", "limit=1&limit=2", "offset=2", "name=%00"):
        refused(queue.get(f"/models?{query}"), 422, query.split("=")[0])


def test_a_full_queue_says_when_to_retry(queue):
    for _ in range(5):
        ok(queue.post("/models", json=LINE), 202)
    reply = queue.post("/models", json=LINE)
    assert refused(reply, 429) == "queue_full"
    assert int(reply.headers["retry-after"]) > 0


def test_a_model_answers_only_when_ready(queue):
    model = ok(queue.post("/models?wait=0.05", json=LINE), 202)["id"]
    assert refused(queue.get(f"/models/{model}/quantiles?x=1&tau=0.5"), 409) == "model_not_ready"
    refused(queue.put("/names/early", json={"model": model}), 409)
    assert ok(queue.post(f"/models/{model}/cancel"))["status"] == "cancelled"
    refused(queue.get(f"/models/{model}/plot"), 409)
    assert queue.delete(f"/models/{model}").status_code == 204
    assert refused(queue.get(f"/models/{model}"), 404, model) == "model_not_found"


def test_more_waiters_than_threads_hold_nothing_up(queue):
    path = "/models/" + ok(queue.post("/models", json=LINE), 202)["id"]
    sent = threading.Semaphore(0)

    def wait(_):
        def trace(event, _):
            if event == "http11.receive_response_headers.started":
                sent.release()

        return ok(queue.get(path, params=WAIT, extensions={"trace": trace}))["status"]

    with ThreadPoolExecutor(60) as pool:
        statuses = pool.map(wait, range(60))
        assert all(sent.acquire(timeout=60) for _ in range(60))
        ok(queue.post(f"{path}/cancel"))
        assert set(statuses) == {"cancelled"}


def test_a_name_follows_training_promotion_and_deletion(server, client):
    def answering():
        return ok(client.get("/models/line/quantiles?x=3&tau=0.5"))["model"]

    first = server.train(**LINE, name="line")["id"]
    assert answering() == first
    second = server.train(**LINE, name="line", seed=1)["id"]
    assert answering() == second
    assert ok(client.put("/names/line", json={"model": first}))["names"] == ["line"]
    assert answering() == ok(client.get("/models/line"))["id"] == first

    refused(client.delete("/models/line"), 404, "id")
    refused(client.post("/models/line/cancel"), 404, "id")
    refused(client.post(f"/models/{first}/cancel"), 409)
    refused(client.put("/names/m_line", json={"model": first}), 422, "m_")
    refused(client.put("/names/line", json={"model": "m_none"}), 404)
    assert client.delete(f"/models/{first}").status_code == 204
    assert answering() == second
    refused(client.get(f"/models/{first}/quantiles?x=3&tau=0.5"), 404)


def test_a_model_gives_the_same_numbers_after_a_restart(tmp_path):
    question = {"x": np.linspace(-5, 70, 30).tolist(), "tau": [1e-9, 0.1, 0.5, 0.99]}
    with Server(tmp_path) as server:
        paths = [
            "/models/" + server.train(examples.path("motorcycle"), target="accel", method=method)["id"]
            for method in ("auto", "qgp", "hqgp", "sparse_qgp")
        ]
        before = [ok(server.client.post(f"{path}/quantiles", json=question)) for path in paths]
        assert server.stop() == 0
        server.start()
        assert [ok(server.client.post(f"{path}/quantiles", json=question)) for path in paths] == before


def test_a_waiting_caller_gets_its_202_when_the_server_stops(tmp_path):
    with Server(tmp_path, workers=0) as server, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.client.post, "/models", json=LINE, params=WAIT)
        until(lambda: ok(server.client.get("/models"))["models"])
        server.stop()
        assert ok(waiting.result(), 202)["status"] == "queued"
