import numpy as np
import pytest

import qgp
from qgp.models.packing import pack, unpack
from tests.api.checks import ok, refused

ROWS = {"x": [{"size": 50, "city": "Oslo", "new": True}], "tau": [0.1, 0.9]}


@pytest.fixture(scope="module")
def file(client, shop):
    reply = client.get(f"{shop}/export")
    assert reply.headers["content-disposition"] == f'attachment; filename="{shop.split("/")[-1]}.qgp"'
    return reply.raise_for_status().content


def test_an_imported_model_is_the_exported_one(client, shop, file):
    reply = client.post("/models/import?name=moved", content=file)
    before, after = ok(client.get(shop)), ok(reply, 201)
    assert reply.headers["location"] == f"/models/{after['id']}"
    assert {key for key in before if before[key] != after[key]} == {"id", "name", "names", "created_at"}
    answers = [
        ok(client.post(f"{path}/quantiles", json=ROWS))["quantiles"] for path in (shop, "/models/moved")
    ]
    assert answers[0] == answers[1]


def test_a_file_answers_with_no_server(client, shop, file, tmp_path):
    (tmp_path / "shop.qgp").write_bytes(file)
    model = qgp.load(tmp_path / "shop.qgp")
    served = ok(client.post(f"{shop}/quantiles", json=ROWS))["quantiles"]
    np.testing.assert_allclose(model.predict(ROWS["x"], ROWS["tau"]), served, rtol=1e-12)
    assert model.lower == 0
    assert model.diagnostics_ == ok(client.get(shop))["diagnostics"]


def test_a_repeated_import_makes_one_model(client, file):
    key = {"Idempotency-Key": "import-once"}
    assert (
        len({ok(client.post("/models/import", content=file, headers=key), 201)["id"] for _ in range(2)}) == 1
    )


def test_a_bad_file_is_refused_with_its_cause(client, file):
    unlistable = unpack(file)
    unlistable["model"]["warnings"] = [{"code": 1}]
    causes = {b"": "not a file", b"a,b\n1,2\n": "not a file", file[:-1]: "cut", pack(unlistable): "record"}
    for content, cause in causes.items():
        assert refused(client.post("/models/import", content=content), 422, cause) == "invalid_model_file"
    refused(client.post("/models/import", files={"file": file}), 415, "--data-binary")
    refused(client.post("/models/import?name=m_1", content=file), 422, "only ids")
    refused(client.get("/models/nothing/export"), 404)
