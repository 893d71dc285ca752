"""The options that say how a table is read, on every route that takes one."""

import pytest

from tests.api.checks import CSV, ok, refused

DEPTHS = [1, 2, "tbd", 4, 5, 6, 7, 8, 9, 10, 11, 12]
HEATS = [2, 3, 5, -200, 9, 13, 12, 17, 18, 22, 21, 25]
LOG = "site north\ndepth  heat\n" + "".join(f"{d:>5}  {h}\n" for d, h in zip(DEPTHS, HEATS, strict=True))
FILE = {"header": 2, "delimiter": "space"}
MISSING = {"missing": [-200, "tbd"]}


@pytest.mark.parametrize(
    "table",
    [{"content": LOG, "headers": CSV, "params": FILE}, {"json": {"x": {"depth": DEPTHS, "heat": HEATS}}}],
    ids=["file", "json"],
)
def test_columns_and_training_agree_and_the_model_remembers_what_is_missing(client, table):
    def post(path, **query):
        return client.post(path, **table | {"params": table.get("params", {}) | query})

    depth, _ = ok(post("/columns"))["columns"]
    assert depth["type"] == "refused"
    assert ok(post("/models", target="heat"), 422)["detail"] == depth["problem"]

    read = ok(post("/columns", **MISSING))["columns"]
    columns = [{"name": each["name"], "type": each["type"]} for each in read]
    assert columns == [{"name": name, "type": "number"} for name in ("depth", "heat")]
    model = ok(post("/models", target="heat", method="qgp", wait=170, **MISSING), 201)
    assert (model["rows"], model["features"]) == (11, columns[:1])

    path = f"/models/{model['id']}"
    assert ok(post(f"{path}/evaluate", target="heat"))["rows"] == 11
    assert ok(post(f"{path}/evaluate", target="heat", missing=25))["rows"] == 10
    gap, code = ok(client.post(f"{path}/intervals", json={"x": [None, "TBD"]}))["median"]
    assert gap == code


def test_missing_may_be_one_value_in_a_json_body_but_header_is_for_files(client):
    assert ok(client.post("/columns", json={"x": DEPTHS, "missing": "tbd"}))["columns"][0]["type"] == "number"
    refused(client.post("/columns", json={"x": DEPTHS, "missing": [None]}), 422, "missing")
    refused(client.post("/columns?header=2", json={"x": DEPTHS}), 422, "files")
    refused(client.post("/columns?header=0", content=LOG), 422, "header")
