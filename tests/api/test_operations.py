import json

from prometheus_client.parser import text_string_to_metric_families

from tests.api.checks import ok, refused
from tests.live import until


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_unknown_paths_and_methods_are_problems(client):
    assert refused(client.get("/modles"), 404, "/modles") == "not_found"
    assert refused(client.get("/static/none.js"), 404) == "not_found"
    assert refused(client.get("/models/%00"), 404) == "model_not_found"
    reply = client.patch("/models/m_1")
    assert refused(reply, 405, "PATCH") == "method_not_allowed"
    assert reply.headers["allow"] == "DELETE, GET"


def test_head_answers_as_get_does(client):
    reply = client.head("/ready")
    assert (reply.status_code, reply.content) == (200, b"")
    assert ok(client.get("/ready")) == {"status": "ok"}


def test_metrics_count_requests_by_route(client, motorcycle):
    route = ("GET", "/models/{id}/quantiles")
    ok(client.get(f"{motorcycle}/quantiles?x=20&tau=0.5"))
    scrape(client)  # it loads the models whose monitors other tests have left behind, and those count as hits
    before = scrape(client)
    ok(client.get(f"{motorcycle}/quantiles?x=20&tau=0.5"))
    client.request("PURGE", "/no/such/path")
    after = scrape(client)
    for key in [
        ("qgp_requests_total", *route, "200"),
        ("qgp_request_seconds_count", *route),
        ("qgp_cache_hits_total",),
    ]:
        assert after[key] == before[key] + 1
    assert after["qgp_requests_total", "other", "other", "404"] >= 1
    assert after["qgp_fit_seconds_count",] >= 1
    assert after["qgp_jobs_total", "ready"] >= 1
    assert ("qgp_queue_depth",) in after


def test_the_log_is_json_with_request_and_model_ids(server, client, motorcycle):
    def logged(request_id):
        lines = map(json.loads, server.log.split("\n")[:-1])
        return next((line for line in lines if line.get("request_id") == request_id), None)

    reply = client.get(f"{motorcycle}/quantiles?x=20&tau=95")
    line = until(lambda: logged(reply.headers["x-request-id"]))
    assert (f"/models/{line['model_id']}", line["route"], line["status"]) == (
        motorcycle,
        "/models/{id}/quantiles",
        422,
    )

    assert client.get("/health", headers={"X-Request-ID": "trace-7"}).headers["x-request-id"] == "trace-7"
    assert until(lambda: logged("trace-7"))["route"] == "/health"
    assert client.get("/health", headers={"X-Request-ID": 'a "b"'}).headers["x-request-id"].isalnum()
