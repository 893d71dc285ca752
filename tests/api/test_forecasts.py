import pytest

from tests.api.checks import CSV, ok, refused
from tests.models.fitting import days, walks

X, Y = walks()
AHEAD = {"day": days(2, "2024-03-21") * 2, "shop": ["north"] * 2 + ["south"] * 2}


@pytest.fixture(scope="module")
def record(server):
    return server.train(x=X, y=Y.tolist(), time="day", group="shop", horizon=5)


@pytest.fixture(scope="module")
def path(record):
    return f"/models/{record['id']}"


def test_the_record_shows_the_roles_and_the_validation(record, client, shop):
    assert [record[name] for name in ("time", "group", "horizon", "step")] == ["day", ["shop"], 5, "P1D"]
    assert (record["diagnostics"]["validation"], record["diagnostics"]["horizon"]) == ("forward", 5)
    plain = ok(client.get(shop))
    assert (plain["time"], plain["group"], plain["diagnostics"]["validation"]) == (
        None,
        None,
        "leave_one_out",
    )


def test_a_forecasts_rows_can_be_sent_to_the_other_answers(client, path):
    forecast = ok(client.post(f"{path}/forecast", json={"steps": 2, "tau": [0.1, 0.9]}))
    assert (forecast["x"], forecast["warnings"]) == (AHEAD, [])
    question = {"x": forecast["x"], "tau": [0.1, 0.9]}
    assert ok(client.post(f"{path}/quantiles", json=question))["quantiles"] == forecast["quantiles"]
    totals = ok(client.post(f"{path}/totals", json=question | {"by": "shop"}))
    file = "day,shop\n" + "".join(f"{day},{shop}\n" for day, shop in zip(*AHEAD.values(), strict=True))
    assert ok(client.post(f"{path}/totals?tau=0.1&tau=0.9&by=shop", content=file, headers=CSV)) == totals
    assert totals["keys"] == ["north", "south"]


def test_what_cannot_be_answered_is_refused(client, path, shop):
    question = {"steps": 2, "tau": 0.5}
    assert refused(client.post(f"{shop}/forecast", json=question), 422, "time") == "no_time"
    refused(client.post(f"{path}/forecast", json=question | {"steps": 10**30}), 422, "steps")
    refused(client.post(f"{path}/forecast", json=question | {"steps": 10**9}), 413, "QGP_MAX_REPLY_NUMBERS")
    for groups in ([], [["a", "b"]], [[["a"]]], [{"city": "a"}], [{}]):
        refused(client.post(f"{path}/forecast", json=question | {"groups": groups}), 422)
    refused(client.post(f"{path}/totals", json={"x": AHEAD, "tau": 0.5, "by": "city"}), 422, "'city'")
    refused(client.get(f"{path}/plot?group=west"), 422, "no series 'west'")
    refused(client.get(f"{shop}/plot?group=west"), 422, "time")


def test_the_plot_shows_one_series_history(client, path):
    first, chosen, across = (client.get(f"{path}/plot?{q}").text for q in ("", "group=south", "feature=shop"))
    assert (">north<" in first, ">south<" in first, ">History<" in first) == (True, False, True)
    assert (">north<" in chosen, ">south<" in chosen) == (False, True)
    assert ">Training rows<" in across
