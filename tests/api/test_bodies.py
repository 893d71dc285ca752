"""Bodies as people's tools send them."""

import gzip
import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest

from qgp import examples
from qgp.api.transport.media import FILE_TYPES
from tests.api.checks import CSV, ok, refused, shop_table
from tests.live import until

TABLE = pd.DataFrame(shop_table(30, seed=2)).round(2)
JSON = {"Content-Type": "application/json"}
QUESTIONS = {
    "quantiles": {"tau": [0.1, 0.9]},
    "intervals": {"level": 0.5},
    "cdf": {"target": "price"},
    "samples": {"count": 2, "seed": 5},
    "evaluate": {"target": "price", "by": "city"},
}


def saved(kind):
    file = io.BytesIO()
    {"csv": TABLE.to_csv, "parquet": TABLE.to_parquet, "xlsx": TABLE.to_excel}[kind](file, index=False)
    return file.getvalue()


def curl(server, path, *arguments):
    command = ["curl", "-sS", "--noproxy", "*", server.url + path, *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.parametrize(("media_type", "kind"), FILE_TYPES.items())
def test_every_route_takes_every_file(server, client, shop, media_type, kind):
    for route, fields in QUESTIONS.items():
        expected = ok(client.post(f"{shop}/{route}", json={"x": TABLE.to_dict("list"), **fields}))
        for headers in ({"Content-Type": media_type}, {"Content-Type": "application/octet-stream"}, {}):
            reply = client.post(f"{shop}/{route}", content=saved(kind), params=fields, headers=headers)
            assert ok(reply) == expected
    query = {"target": "price", "method": "qgp", "features": ["size", "city"], "wait": 170}
    model = ok(
        client.post("/models", content=saved(kind), params=query, headers={"Content-Type": media_type}), 201
    )
    assert (model["rows"], len(model["features"])) == (30, 2)
    until(lambda: not any((server.data_dir / "uploads").iterdir()))


def test_curl_works_with_no_content_type_or_is_told_what_to_do(server, motorcycle):
    file, path = examples.path("motorcycle"), f"{motorcycle}/quantiles?tau=0.5"
    assert len(curl(server, path, "-d", '{"x": [20]}')["quantiles"]) == 1
    assert len(curl(server, path, "--data-binary", f"@{file}")["quantiles"]) == 133
    assert len(curl(server, path, "-X", "POST", "-T", str(file))["quantiles"]) == 133
    for arguments in (
        ["-d", f"@{file}"],
        ["-d", f"@{file}", "-H", "Content-Type: text/csv"],
        ["-F", f"f=@{file}"],
    ):
        assert "--data-binary" in curl(server, path, *arguments)["detail"]


def test_a_charset_names_the_encoding_and_the_option_overrides_it(client, shop):
    def kept(query, charset):
        headers = {"Content-Type": f'Text/CSV; charset="{charset}"', "Accept": "text/csv"}
        table = "size,city,new\n50,Zürich,true\n".encode("latin-1")
        return client.post(f"{shop}/quantiles?tau=0.5&keep=city{query}", content=table, headers=headers)

    assert "Zürich" in kept("", "ISO-8859-1").text
    assert "Zürich" in kept("&encoding=cp1252", "utf-8").text
    refused(kept("", "klingon"), 422, "klingon")


def test_json_may_have_a_byte_order_mark_and_come_a_byte_at_a_time(client, motorcycle):
    body = '\ufeff {"x": [20], "tau": 0.5}'.encode()
    for headers in ({}, {"Content-Type": "application/json; charset=utf-8"}):
        pieces = (bytes([byte]) for byte in body)
        assert ok(client.post(f"{motorcycle}/quantiles", content=pieces, headers=headers))["tau"] == [0.5]


@pytest.mark.parametrize(
    ("body", "headers", "status", "word"),
    [
        (b"", JSON, 422, "empty"),
        (b"[20]", {}, 422, "object"),
        (b'{"x": [20], "tau": 0.5', JSON, 422, "not valid JSON"),
        (b'{"x": [NaN], "tau": 0.5}', JSON, 422, "null"),
        (b'{"x": [1e999], "tau": 0.5}', JSON, 422, "1e999"),
        (b'{"x": ["\\ud800"], "tau": 0.5}', JSON, 422, "not valid JSON"),
        (b'{"x": ["\xff"], "tau": 0.5}', JSON, 422, "UTF-8"),
        (b"<x>20</x>", {"Content-Type": "application/xml"}, 415, "text/csv"),
        (gzip.compress(b"times\n20\n"), CSV | {"Content-Encoding": "gzip"}, 415, "Compressed"),
        (gzip.compress(b"times\n20\n"), {}, 415, "Compressed"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", {"Content-Type": "application/vnd.ms-excel"}, 415, "old xls"),
        pytest.param(b"times,accel" + b"24,0.0" * 3000, CSV, 413, "--data-binary", id="no line ends"),
        pytest.param(b"times,accel" + b"2.4,0.0" * 3000, CSV, 422, "--data-binary", id="cells like dates"),
    ],
)
def test_a_body_that_cannot_be_read_is_told_why(client, motorcycle, body, headers, status, word):
    refused(client.post(f"{motorcycle}/quantiles", content=body, headers=headers), status, word)


def test_json_that_a_child_parses_gives_the_same_answers_and_errors(client, motorcycle):
    def post(x, padding):
        body = json.dumps({"x": x, "tau": [0.2, 0.7]}) + "\n" * padding
        return client.post(f"{motorcycle}/quantiles", content=body, headers=JSON)

    x = np.linspace(0, 60, 500).tolist()
    assert ok(post(x, 0)) == ok(post(x, 2**20)) == ok(post(x, 9 * 2**20))
    assert ok(post([1, [2]], 0), 422) == ok(post([1, [2]], 9 * 2**20), 422)
