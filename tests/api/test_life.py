"""Outcomes, the monitor and updates, on a live server."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.api.checks import CSV, ok, refused
from tests.live import Server


def rows(count, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    size = rng.random(count)
    return {"size": size.tolist(), "y": (4 * size + shift + rng.normal(size=count)).tolist()}


def record(client, model, table, **headers):
    return client.post(f"/models/{model}/outcomes", json={"x": table, "target": "y"}, headers=headers)


def update(client, model, table=None, headers=None, **query):
    body = table and {"x": table, "target": "y"}
    return client.post(f"/models/{model}/update", json=body, params={"wait": 120} | query, headers=headers)


def codes(client, model):
    return {each["code"] for each in ok(client.get(f"/models/{model}/quantiles?x=0.5&tau=0.5"))["warnings"]}


@pytest.fixture(scope="module")
def file(server):
    model = server.train(x=rows(300, 0), target="y", lower=-10)
    return server.client.get(f"/models/{model['id']}/export").raise_for_status().content


@pytest.fixture
def model(client, file):
    """The id of a model of this test's own."""
    return ok(client.post("/models/import", content=file), 201)["id"]


def test_the_monitor_scores_outcomes_as_evaluate_does(client, model):
    empty = ok(client.get(f"/models/{model}/monitor"))
    assert (empty["rows"], empty["status"], empty["coverage"]) == (0, "too_few_rows", None)

    table = pd.DataFrame(rows(300, 1))
    assert ok(record(client, model, table[:10].to_dict("list")), 201)["rows"] == 10
    assert ok(client.get(f"/models/{model}/monitor"))["status"] == "too_few_rows"
    as_file = client.post(f"/models/{model}/outcomes", content=table[10:].to_csv(index=False), headers=CSV)
    assert ok(as_file, 201) == {
        "model": model,
        "batch": as_file.json()["batch"],
        "rows": 290,
        "replaced": 0,
        "repeated": 0,
        "total_rows": 300,
        "warnings": as_file.json()["warnings"],
    }

    for query, part in (("", table), ("?last=40", table[-40:])):
        report = ok(client.get(f"/models/{model}/monitor{query}"))
        scores = ok(client.post(f"/models/{model}/evaluate", json={"x": part.to_dict("list"), "target": "y"}))
        assert (report["status"], report["rows"], report["tau"]) == ("ok", len(part), scores["tau"])
        np.testing.assert_allclose(report["coverage"], scores["coverage"])
        np.testing.assert_allclose(report["pinball"], scores["pinball"], rtol=1e-6)
        assert sum(period["rows"] for period in report["periods"]) == len(part)
    assert report["claimed"]["coverage"] == ok(client.get(f"/models/{model}"))["diagnostics"]["coverage"]


def test_a_retry_counts_once_even_after_its_name_has_moved(client, model):
    key = {"Idempotency-Key": "monday"}
    ok(client.put("/names/retried", json={"model": model}))
    first = ok(record(client, "retried", rows(40, 1), **key), 201)
    assert ok(record(client, model, rows(40, 1), **key), 201) == first
    assert refused(record(client, model, rows(40, 2), **key), 422) == "idempotency_key_reused"

    child = ok(update(client, "retried", headers=key, name="retried"), 201)
    assert ok(update(client, "retried", headers=key, name="retried"), 201)["id"] == child["id"]
    assert ok(record(client, "retried", rows(40, 1), **key), 201) == first
    assert ok(client.get("/models/retried/monitor"))["rows"] == 40


def test_a_shift_is_found_published_and_mended_by_an_update(client, model):
    ok(client.put("/names/watched", json={"model": model}))
    ok(record(client, "watched", rows(200, 1)), 201)
    assert 'qgp_monitor_status{name="watched",status="ok"} 1.0' in client.get("/metrics").text
    ok(record(client, "watched", rows(200, 2, shift=2)), 201)
    assert ("drifted" in codes(client, "watched"), "drifted" in codes(client, model)) == (True, False)
    assert "watched" in ok(client.get("/models?limit=1"))["drifted"]
    report = ok(client.get("/models/watched/monitor"))
    assert (report["status"], report["drift"]["cause"]) == ("drifted", "higher")
    assert abs(report["drift"]["since_row"] - 200) <= 10
    assert [period["status"] for period in report["periods"]] == ["ok", "ok", "drifted", "drifted"]
    metrics = client.get("/metrics").text
    assert 'qgp_monitor_status{name="watched",status="drifted"} 1.0' in metrics
    assert f'qgp_monitor_coverage{{name="watched",tau="0.9"}} {report["coverage"][-2]}' in metrics

    child = ok(update(client, "watched", name="watched"), 201)
    assert (child["parent"], child["rows"], child["names"]) == (model, 700, ["watched"])
    assert {"jump", "retuned"} <= {warning["code"] for warning in child["warnings"]}
    ok(record(client, "watched", rows(1000, 3, shift=2)), 201)
    mended = ok(client.get("/models/watched/monitor"))
    assert (mended["model"], mended["status"], mended["rows"]) == (child["id"], "ok", 1400)
    assert [each["model"] for each in mended["models"]] == [model, child["id"]]
    assert "drifted" not in codes(client, "watched")
    assert mended["models"][1]["coverage"][-1] - mended["models"][1]["coverage"][0] == pytest.approx(
        0.9, abs=0.04
    )

    assert client.delete(f"/models/{child['id']}").status_code == 204
    assert ok(client.get("/models/watched/monitor"))["drift"] == report["drift"]


def test_an_update_keeps_its_parents_options_and_outlives_it(client, model):
    before = ok(client.get(f"/models/{model}"))
    child = ok(update(client, model, rows(30, 1)), 201)
    assert ok(client.get(f"/models/{model}")) == before
    assert (child["parent"], child["rows"], child["options"]) == (model, 330, before["options"])
    assert child["diagnostics"]["update"].items() >= {"new_rows": 30, "retuned": False}.items()
    assert client.delete(f"/models/{model}").status_code == 204
    refused(record(client, model, rows(5, 2)), 404)
    assert ok(update(client, child["id"], rows(30, 2)), 201)["rows"] == 360


def test_bad_requests_name_their_cause_and_record_nothing(client, model):
    path = f"/models/{model}"
    assert refused(record(client, model, {"y": [1]}), 422, "size") == "missing_column"
    assert refused(record(client, model, {"size": [1, 2], "y": [1, "soon"]}), 422, "soon") == "invalid_cell"
    assert refused(record(client, model, {"size": [1], "y": [None]}), 422) == "no_outcomes"
    assert refused(update(client, model), 422, "no recorded outcomes") == "no_outcomes"
    assert refused(update(client, model, target="y"), 422, "target") == "empty_body"
    refused(update(client, model, rows(5, 1), name="m_1"), 422, "only ids")
    refused(update(client, model, method="qgp"), 422, "method")
    refused(client.get(f"{path}/monitor?last=0"), 422, "last")
    assert ok(client.get(f"{path}/monitor"))["rows"] == 0


def test_a_model_without_its_rows_is_watched_but_not_updated(client, model, file, tmp_path):
    light = client.get(f"/models/{model}/export?training_rows=false").content
    imported = ok(client.post("/models/import", content=light), 201)
    assert refused(update(client, imported["id"], rows(5, 1)), 409, "Retrain") == "no_training_rows"

    with Server(tmp_path, keep_training_rows="false") as other:
        trained = other.train(x=rows(50, 0), target="y")
        for each in (trained, ok(other.client.post("/models/import", content=file), 201)):
            assert not each["updatable"]
            assert ok(record(other.client, each["id"], rows(5, 1)), 201)["rows"] == 5
            refused(update(other.client, each["id"]), 409, "QGP_KEEP_TRAINING_ROWS", "Retrain")
        assert not list(other.data_dir.glob("store/*/lineage*"))


def test_batches_are_listed_corrected_and_taken_back(client, model):
    ok(client.put("/names/orders", json={"model": model}))
    table = pd.DataFrame(rows(40, 1)).assign(order=range(40), note="=1+1")

    def send(part):
        path = "/models/orders/outcomes?row_id=order"
        return ok(client.post(path, content=part.to_csv(index=False), headers=CSV), 201)

    def listed():
        reply = client.get("/models/orders/outcomes", headers={"Accept": "text/csv"})
        return pd.read_csv(io.StringIO(reply.text)).sort_values("order")

    first, wrong = send(table[:30]), send(table.assign(y=np.where(table.order < 25, table.y, 99)))
    assert (wrong["rows"], wrong["replaced"], wrong["repeated"], wrong["total_rows"]) == (10, 5, 25, 40)
    assert ((listed().y == 99).sum(), set(listed().note)) == (15, {"'=1+1"})
    page = ok(client.get("/models/orders/outcomes?limit=1"))
    rest = ok(client.get(f"/models/orders/outcomes?cursor={page['next']}"))
    assert [each["batch"] for each in page["batches"] + rest["batches"]] == [wrong["batch"], first["batch"]]
    assert ok(update(client, "orders", name="orders"), 201)["rows"] == 340

    assert client.delete(f"/models/orders/outcomes/{wrong['batch']}").status_code == 204
    assert refused(client.delete(f"/models/orders/outcomes/{wrong['batch']}"), 404) == "batch_not_found"
    np.testing.assert_allclose(listed().y, table.y[:30])
    assert ok(update(client, "orders", name="orders"), 201)["rows"] == 330
    assert ok(client.get("/models/orders/quantiles?x=0.5&tau=0.99"))["quantiles"][0][0] < 6


def test_by_finds_the_one_shop_that_is_off(client, model):
    table = pd.DataFrame(rows(2000, 1)).assign(shop=np.arange(2000) % 20)
    for part in (table[:1000], table[1000:]):
        ok(record(client, model, part.assign(y=part.y + 2 * (part.shop == 7)).to_dict("list")), 201)
    groups = ok(client.get(f"/models/{model}/monitor?by=shop"))["groups"]
    assert [(each["value"], each["rows"]) for each in groups if each["status"] == "drifted"] == [("7", 100)]
    assert refused(client.get(f"/models/{model}/monitor?by=town"), 422, "shop") == "missing_column"


def test_updates_that_overlap_take_turns(client, model):
    ok(client.put("/names/busy", json={"model": model}))
    ok(record(client, "busy", rows(7, 9)), 201)
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda seed: update(client, "busy", rows(30, seed), name="busy"), (1, 2, 3))
    children = sorted((ok(reply, 201) for reply in replies), key=lambda child: child["rows"])
    assert [child["rows"] for child in children] == [337, 367, 397]
    assert [child["parent"] for child in children] == [model, children[0]["id"], children[1]["id"]]
    assert ok(client.get("/models/busy"))["id"] == children[2]["id"]


def test_two_names_of_one_model_have_their_own_keys_and_outcomes(client, model):
    for name in ("served", "staged"):
        ok(client.put(f"/names/{name}", json={"model": model}))
        receipt = ok(record(client, name, rows(10, 1), **{"Idempotency-Key": "monday"}), 201)
        assert (receipt["rows"], receipt["total_rows"]) == (10, 10)
    ok(record(client, "served", rows(20, 2)), 201)
    assert ok(client.get(f"/models/served/monitor?last={10**30}"))["rows"] == 30
    refused(client.post("/models/served/update", json={"target": "y"}), 422, "'target' is about a table")
    child = ok(client.post("/models/served/update?wait=120", json={"name": "staged"}), 201)
    assert (child["rows"], child["names"]) == (330, ["staged"])


def test_updates_that_are_sent_to_the_id_of_a_names_model_take_turns(tmp_path, file):
    with Server(tmp_path, workers=0) as idle:
        model = ok(idle.client.post("/models/import?name=held", content=file), 201)["id"]
        first, second = (
            ok(update(idle.client, model, rows(30, day), name="held", wait=0), 202) for day in (1, 2)
        )
    assert (second["parent"], second["rows"]) == (first["id"], 360)


def test_rows_count_once_when_they_gain_an_id_or_come_newest_first(client, model):
    table = pd.DataFrame(rows(60, 1)).assign(order=range(60))

    def counts(part, **fields):
        reply = client.post(f"/models/{model}/outcomes", json={"x": part.to_dict("list"), **fields})
        return ok(reply, 201)["rows"], reply.json()["total_rows"]

    assert [counts(table[:end][::-1]) for end in (20, 30, 30)] == [(20, 20), (10, 30), (0, 30)]
    assert [counts(table[:end], row_id="order") for end in (40, 60)] == [(10, 40), (20, 60)]
    assert ok(update(client, model), 201)["rows"] == 360


def test_a_short_body_that_is_recorded_afterwards_counts_once(client, model):
    child = ok(update(client, model, rows(3, 1)), 201)["id"]
    ok(record(client, child, rows(3, 1)), 201)
    assert refused(update(client, child), 422) == "no_outcomes"


def test_a_file_that_has_the_training_rows_too_is_no_drift(server, client):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 10, (900, 4)), columns=list("abcd"))
    table["y"] = np.sin(2 * table.a) * table.b + (table.c > 5) * table.d + rng.normal(0, 0.3, 900)
    model = server.train(x=table[:800].to_dict("list"), target="y")["id"]
    ok(record(client, model, table[:820].to_dict("list")), 201)
    report = ok(client.get(f"/models/{model}/monitor"))
    assert (report["rows"], report["drift"], report["warnings"]) == (820, None, [])
    ok(record(client, model, table[820:].assign(y=table.y + 10).to_dict("list")), 201)
    assert ok(client.get(f"/models/{model}/monitor"))["drift"]["cause"] == "higher"
