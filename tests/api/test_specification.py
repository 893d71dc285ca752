import json
import subprocess
import sys
from pathlib import Path

import pytest

from qgp.api.examples import EXAMPLES
from tests.api.checks import ok
from tests.live import Server

STORED = Path(__file__).parents[2] / "openapi" / "openapi.json"

# Most tables that the schema allows cannot be fitted, or lack the model's columns: that is a 422.
# `id` is mostly a real model's name, or no answer would ever be checked.
CONFIGURATION = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "404", "409", "413", "415", "422", "429"]

[checks.negative_data_rejection]
expected-statuses = ["404", "405", "409", "413", "415", "422", "429"]

[[operations]]
include-tag = "Answers"
parameters = { id = "delivery" }
"""


@pytest.fixture(scope="module")
def delivery(tmp_path_factory):
    """A server with the examples' model. Jobs from then on stay queued, and waits are cut short."""
    folder = tmp_path_factory.mktemp("delivery")
    with Server(folder) as trainer:
        body = json.loads(STORED.read_text())["paths"]["/models"]["post"]["requestBody"]
        model = trainer.train(**body["content"]["application/json"]["example"])["id"]
    with Server(folder, workers=0, max_wait_seconds=0.01, api_keys="key") as server:
        server.model = model
        yield server


def test_the_stored_specification_is_current(client):
    hint = "Run: python -m qgp.api > openapi/openapi.json"
    assert ok(client.get("/openapi.json")) == json.loads(STORED.read_text()), hint


def test_the_examples_of_replies_fit_their_schemas():
    for schema, example in EXAMPLES.items():
        assert schema.model_validate(example).model_fields_set == example.keys()


def test_the_examples_of_requests_work(delivery):
    sent = 0
    for path, methods in json.loads(STORED.read_text())["paths"].items():
        for method, operation in methods.items():
            if "requestBody" in operation:
                body = operation["requestBody"]["content"]["application/json"]["example"]
                body |= {"model": delivery.model} if "model" in body else {}
                reply = delivery.client.request(method, path.format(id="delivery", name="other"), json=body)
                assert reply.is_success, reply.text
                sent += 1
    assert sent == 8


def test_schemathesis_finds_no_mismatch(delivery, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    options = {
        "--checks": "all",
        "--seed": "1",
        "--max-examples": "15",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--header": "Authorization: Bearer key",
        "--request-timeout": "120",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{delivery.url}/openapi.json"]
    run = subprocess.run(
        [*command, *(f"{name}={value}" for name, value in options.items())],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Traceback" not in delivery.log
