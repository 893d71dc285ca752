"""A log of sales in service, and the table fields through the client, the command line and the estimator."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import qgp
from qgp.cli import app
from tests.api.checks import CSV, ok
from tests.models.test_recorded_time import INPUTS, sales, sums_of

pytestmark = pytest.mark.filterwarnings("ignore::qgp.QgpWarning")


def send(client, path, rows, status=201):
    return ok(client.post(path, content=rows.to_csv(index=False), headers=CSV), status)


def recorded(client, name):
    rows = pd.read_csv(
        io.StringIO(client.get(f"/models/{name}/outcomes", headers={"Accept": "text/csv"}).text)
    )
    return dict(zip(zip(rows.part, pd.to_datetime(rows.day), strict=True), rows.y, strict=True))


def test_a_name_adds_its_sales_up_through_deletions_and_updates(client):
    rows, fields = sales(175), "target=y&time=day&group=part&name=log&wait=60"
    first, later = rows[rows.day <= "2024-05-29"], rows[rows.day > "2024-05-29"]
    assert send(client, f"/models?{fields}", first, 422)["code"] == "needs_gaps"
    send(client, f"/models?{fields}&sum_to=P1W", first)

    wrong = send(client, "/models/log/outcomes", later[later.day == "2024-05-30"].assign(y=500))
    assert (wrong["rows"], wrong["warnings"][0]["code"]) == (0, "partial_step")
    assert client.delete(f"/models/log/outcomes/{wrong['batch']}").status_code == 204
    with ThreadPoolExecutor(3) as pool:
        parts = [own for _, own in later[later.day <= "2024-06-11"].groupby("part")]
        list(pool.map(lambda own: send(client, "/models/log/outcomes", own), parts))
    assert ok(client.post("/models/log/update?name=log&wait=60"), 201)["step"] == "P7D"
    send(client, "/models/log/update?name=log&wait=60", later[later.day == "2024-06-12"])
    for _, own in later[later.day > "2024-06-12"].groupby("day"):
        send(client, "/models/log/outcomes", own)

    expected, weeks = sums_of(rows, "W"), pd.date_range("2024-05-27", periods=4, freq="7D")
    assert recorded(client, "log") == {
        (part, week): expected.get((part, week), 0) for part in "abc" for week in weeks
    }
    assert ok(client.get("/models/log/monitor"))["rows"] == 12
    ok(client.post("/models/log/update?name=log&wait=60"), 201)
    copy = ok(client.post("/models/import", content=client.get("/models/log/export").content), 201)
    assert (
        ok(client.post(f"/models/{copy['id']}/forecast", json={"steps": 1, "tau": 0.5}))["x"]["day"][0]
        == "2024-06-24"
    )


@pytest.fixture(scope="module")
def weekly(client):
    """Sales after training, and a model that adds them up to weeks."""
    rows, fields = sales(189), "target=y&time=day&group=part&sum_to=P1W&wait=60"
    return rows[rows.day > "2024-05-29"], send(client, f"/models?{fields}", rows[rows.day <= "2024-05-29"])[
        "id"
    ]


@pytest.mark.parametrize("story", ["in a sum", "a wrong date", "two", "repeated", "corrected"])
def test_a_batch_that_is_deleted_late_leaves_no_trace_in_any_sum(client, weekly, story):
    rows, model = weekly
    early, middle, late = (
        rows[rows.day.between(f"2024-{first}", f"2024-{last}")]
        for first, last in (("05-30", "06-05"), ("06-06", "06-12"), ("06-13", "06-27"))
    )
    wrong, both = middle[:1].assign(y=500), pd.concat([early, middle])
    files, deleted = {
        "in a sum": ([early, wrong, middle], [1]),
        "a wrong date": ([early, wrong.assign(day="2024-09-05"), middle], [1]),
        "two": ([early, wrong, middle], [1, 2]),
        "repeated": ([early, both], [0]),
        "corrected": ([both.assign(y=both.y + (both.index == both.index[-9])), both], [0]),
    }[story]
    names = [f"{story.replace(' ', '-')}-{each}" for each in ("sent", "twin")]
    for name in names:
        ok(client.put(f"/names/{name}", json={"model": model}))
    batches = [send(client, f"/models/{names[0]}/outcomes", each)["batch"] for each in files]
    for place, file in enumerate(files):
        if place in deleted:
            assert client.delete(f"/models/{names[0]}/outcomes/{batches[place]}").status_code == 204
        else:
            send(client, f"/models/{names[1]}/outcomes", file)
    if story != "a wrong date":  # which made the next batch's last week look whole
        assert recorded(client, names[0]) == recorded(client, names[1])
    for name in names:
        send(client, f"/models/{name}/outcomes", late)
    assert recorded(client, names[0]) == recorded(client, names[1])
    assert ok(client.post(f"/models/{names[0]}/forecast", json={"steps": 1, "tau": 0.5}))["outcomes"] == 12


def test_a_wide_table_is_trained_on_and_recorded(server):
    wide = pd.read_csv(INPUTS / "column-per-day.csv")
    with qgp.Client(str(server.client.base_url)) as client:
        model = client.fit(wide.iloc[:, :-2], time="date", target="sold", progress=False)
        assert (model.group, model.rows) == (["item"], 6 * (wide.shape[1] - 3))
        assert client.record(model, wide.iloc[:, [0, -2, -1]]).rows == 12


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("split-time", "--target cases --time YEAR --time WEEK", "YEAR and WEEK, in steps of P7D"),
        ("sales-log", "--target sold --time month --group part --sum-to P3M", "in steps of P3M"),
        ("stacked-periods", "--target LAST --time FIRST --lines 59-178", "in steps of P1M"),
        ("trace-rain", "--target LAST --zero T --no-wait", "m_"),
    ],
)
def test_the_command_line_takes_the_table_fields(server, name, arguments, shown):
    path = INPUTS / f"{name}.csv"
    first, *_, last = qgp.tables.read_file(path, "csv").names
    words = [{"FIRST": first, "LAST": last}.get(word, word) for word in arguments.split()]
    result = CliRunner().invoke(app, ["fit", str(path), *words, "--url", str(server.client.base_url)])
    assert shown in result.stdout, result.output


def test_the_estimator_takes_them():
    rows = pd.read_csv(INPUTS / "split-time.csv")[-60:]
    y = ["T" if week == 3 else cases for week, cases in zip(rows.WEEK, rows.cases, strict=True)]
    fitted = qgp.QuantileGP(time=["YEAR", "WEEK"], gaps="zero", zero=["T"]).fit(rows[["YEAR", "WEEK"]], y)
    forecast = fitted.forecast(1)
    assert forecast.x == {"YEAR": [2023], "WEEK": [51]}
    assert fitted.predict(forecast.x) == forecast.quantiles
    status = np.resize(["closed", "open"], 60)
    assert (
        "censored"
        in qgp.QuantileGP(ended="closed").fit(rows[["WEEK"]], rows.cases, event=status).diagnostics_
    )
