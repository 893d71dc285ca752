from importlib.metadata import version

from qgp import examples
from tests.api.checks import LINE, ok, refused


def test_a_model_shows_its_options_as_given(server):
    model = server.train(**LINE, lower=0, hyperparameters={"noise_variance": 0.5})
    assert model["options"] == {"method": "qgp", "lower": 0, "hyperparameters": {"noise_variance": 0.5}}
    assert (model["version"], model["parent"]) == (version("qgp"), None)
    given = {"target": "accel", "method": "qgp", "features": ["times"], "seed": 3, "delimiter": ","}
    assert server.train(examples.path("motorcycle"), **given)["options"] == given


def test_a_name_shows_its_history_and_can_be_removed(server, client):
    model, later = (server.train(**LINE, name="passing") for _ in range(2))
    ok(client.put("/names/passing", json={"model": model["id"]}))
    assert [each["id"] for each in ok(client.get("/names/passing"))["models"]] == [model["id"], later["id"]]
    assert client.delete("/names/passing").status_code == 204
    refused(client.get("/models/passing/quantiles?x=1&tau=0.5"), 404)
    refused(client.delete("/names/passing"), 404, "passing")
    refused(client.delete(f"/names/{model['id']}"), 422, "only ids")
    assert ok(client.get(f"/models/{model['id']}"))["names"] == []


def test_with_no_keys_everyone_has_full_access(client):
    assert ok(client.get("/whoami")) == {"access": "full"}
