import json
import subprocess
import sys
from pathlib import Path

import pytest

from qgp.api.schemas.examples import EXAMPLES
from qgp.api.schemas.replies import schema_of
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

# Its body is a file with a checksum, which tests/models/test_portable.py fuzzes.
[[operations]]
include-path = "/models/import"
phases.fuzzing.enabled = false
phases.stateful.enabled = false

[[operations]]
include-tag = "Answers"
parameters = { id = "docs-example" }
"""


def example(operation):
    return operation["requestBody"]["content"]["application/json"]["example"]


def test_the_stored_specification_is_current(client):
    hint = "Run: python -m qgp.api > openapi/openapi.json"
    assert ok(client.get("/openapi.json")) == json.loads(STORED.read_text()), hint


def test_the_examples_of_replies_fit_their_schemas():
    for schema, example in EXAMPLES.items():
        assert schema_of(schema).model_validate(example).model_fields_set == example.keys()


def test_the_examples_of_requests_work(server):
    paths = json.loads(STORED.read_text())["paths"]
    model = server.train(**example(paths.pop("/models")["post"]))
    ok(
        server.client.put(
            "/names/example", json=example(paths.pop("/names/{name}")["put"]) | {"model": model["id"]}
        )
    )
    del paths["/models/import"]  # which takes a file
    for action, statuses in (("outcomes", [201]), ("update", [201, 202])):
        body = example(paths.pop(f"/models/{{id}}/{action}")["post"])
        assert server.client.post(f"/models/{model['name']}/{action}", json=body).status_code in statuses
    posts = {
        path: methods["post"] for path, methods in paths.items() if "requestBody" in methods.get("post", {})
    }
    assert len(posts) >= 6
    schemas = {schema.__name__: schema_of(schema) for schema in EXAMPLES}
    daily = server.train(x={"day": list(range(12))}, y=[3, 5, 4, 6] * 3, time="day")
    for path, operation in posts.items():
        asked = daily["id"] if path.endswith("forecast") else model["name"]
        reply = ok(server.client.post(path.format(id=asked), json=example(operation)))
        stated = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
        assert schemas[stated].model_validate(reply, strict=True).model_fields_set == reply.keys()


def schemathesis(server, selection):
    (server.folder / "schemathesis.toml").write_text(CONFIGURATION)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", selection]
    options = "--checks=all --seed=1 --max-examples=15 --generation-database=none --suppress-health-check=all"
    run = subprocess.run(
        [*command, *options.split(), "--request-timeout=120", "--header=Authorization: Bearer key"],
        cwd=server.folder,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.slow
def test_schemathesis_finds_no_mismatch(tmp_path):
    with Server(tmp_path) as trainer:
        trainer.train(**example(json.loads(STORED.read_text())["paths"]["/models"]["post"]))
    # Random jobs stay queued and waits are cut short, which keeps this quick.
    with Server(tmp_path, workers=0, max_wait_seconds=0.01, api_keys="key") as server:
        schemathesis(server, "--include-tag=Answers")  # first, since the other routes delete the model
        schemathesis(server, "--exclude-tag=Answers")
    assert "Traceback" not in server.log
