"""CSV replies, `on_error`, `elapsed` and `event` over HTTP."""

import csv
import json

import numpy as np
import pytest

from tests.api.checks import CSV, ok, refused

ROWS = "id,times,accel\n=a,20,-100\nb,soon,0\nc,30,20\n"


@pytest.mark.parametrize(
    ("route", "query", "header", "fields"),
    [
        ("quantiles", {"tau": 0.9, "elapsed": "accel"}, "q0.9", ["quantiles"]),
        ("intervals", {"elapsed": -50}, "lower median upper", ["lower", "median", "upper"]),
        ("cdf", {"target": "accel"}, "cdf", ["cdf"]),
        ("samples", {"count": 2}, "sample1 sample2", ["samples"]),
        (
            "summary",
            {"tau": 0.9},
            "mean deviation mean_below0.9 mean_above0.9",
            ["mean", "deviation", "mean_below", "mean_above"],
        ),
        ("explain", {"tau": 0.9}, "q0.9 q0.9_base q0.9:times", ["quantiles", "base", "contributions"]),
    ],
)
def test_every_answer_for_each_row_survives_a_bad_one_and_is_the_same_as_csv(
    client, motorcycle, route, query, header, fields
):
    def post(headers=None, **more):
        return client.post(
            f"{motorcycle}/{route}", params=query | more, content=ROWS, headers=CSV | (headers or {})
        )

    assert refused(post(), 422, "row 1 (line 3)") == "invalid_cell"
    refused(post(keep="id"), 422, "Accept: text/csv")
    answer, reply = ok(post(on_error="null")), post({"Accept": "text/csv"}, on_error="null", keep="id")
    names, first, bad, _ = csv.reader(reply.text.splitlines())
    assert names == ["id", *header.split()]
    assert first[0] == "'=a"
    assert list(map(float, first[1:])) == np.hstack([np.ravel(answer[each][0]) for each in fields]).tolist()
    assert bad == ["b"] + [""] * len(header.split())
    assert set(np.ravel(answer[fields[0]][1])) == {None}
    notice, *_ = json.loads(reply.headers["QGP-Warnings"])
    assert (notice["code"], notice["message"]) == ("bad_rows", answer["warnings"][0]["message"])


def test_elapsed_is_read_alike_from_json_and_from_a_query(client, motorcycle):
    path = f"{motorcycle}/quantiles"
    replies = [
        client.post(path, json={"x": [20, 20], "tau": 0.1, "elapsed": -100}),
        client.post(path, json={"x": [20, 20], "tau": 0.1, "elapsed": [-100, -100]}),
        client.post(f"{path}?elapsed=-100&elapsed=-100", json={"x": [20, 20], "tau": 0.1}),
        client.get(f"{path}?x=20&x=20&tau=0.1&elapsed=-100"),
    ]
    (quantile,) = {row[0] for reply in replies for row in ok(reply)["quantiles"]}
    assert quantile > -100


def test_totals_come_as_csv_too(client, motorcycle):
    request = {"x": {"times": [20, 30, 40], "rider": ["a", "b", "a"]}, "tau": 0.5, "by": "rider"}
    (a,), (b,) = ok(client.post(f"{motorcycle}/totals", json=request))["quantiles"]
    reply = client.post(f"{motorcycle}/totals", json=request, headers={"Accept": "text/csv"})
    assert reply.text.split() == ["rider,q0.5", f"a,{a}", f"b,{b}"]


@pytest.mark.slow
def test_a_model_remembers_its_event_and_scores_by_it(server, client):
    hours = np.random.default_rng(0).exponential(10, 300)
    table = {
        "kind": ["a", "b"] * 150,
        "hours": np.minimum(hours, 9).tolist(),
        "closed": (hours <= 9).tolist(),
    }
    model = server.train(x=table, target="hours", event="closed")
    assert (model["event"], model["diagnostics"]["follow_up"]) == ("closed", 9)
    assert [each["code"] for each in model["warnings"]] == ["beyond_follow_up"]
    scores = ok(
        client.post(f"/models/{model['id']}/evaluate", json={"x": table, "target": "hours", "tau": 0.5})
    )
    assert (scores["coverage"], scores["follow_up"]) == (pytest.approx([0.5], abs=0.05), 9)
