"""Requests as other languages' clients and proxies send them."""

import asyncio
import json
import subprocess

import pytest
from pydantic import ValidationError
from uvicorn import Config
from uvicorn.server import ServerState

from qgp import examples
from qgp.api.transport.connection import Connection
from qgp.settings import Settings
from tests.api.checks import LINE, ok, raw_request, refused, reply_on, sent
from tests.live import Server

H2C = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA")


@pytest.mark.parametrize("offer", [H2C, ("Connection: upgrade", "Upgrade: websocket")])
def test_an_offer_to_upgrade_is_declined_and_the_body_read(server, offer):
    request = raw_request("/columns", {"x": [1, 2, 3]}, *offer)
    with sent(server, b"") as connection:
        for pieces in ([request], [request[:-5], request[-5:]], [bytes([byte]) for byte in request]):
            for piece in pieces:
                connection.sendall(piece)
            status, reply = reply_on(connection)
            assert (status, reply["rows"]) == (200, 3)
        connection.sendall(raw_request("/health", None, *offer))
        assert reply_on(connection) == (200, {"status": "ok"})


@pytest.mark.parametrize(
    "headers", [[], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]]
)
def test_curl_posts_with_http2(server, headers):
    command = ["curl", "-sS", "--http2", "--noproxy", "*", *headers, f"{server.url}/columns"]
    run = subprocess.run([*command, "--data-binary", f"@{examples.path('houses')}"], capture_output=True)
    assert json.loads(run.stdout)["rows"] == 1728


@pytest.mark.parametrize(
    "start",
    [
        b"\x16\x03\x01\x02",
        b"CONNECT localhost:1 HTTP/1.1\r\n\r\n",
        b"GET / HTTP/1.1\r\nA: ".ljust(2**20 + 1, b"a"),
    ],
    ids=["TLS", "CONNECT", "endless header"],
)
def test_what_is_no_request_gets_a_problem(server, start):
    with sent(server, start) as connection:
        status, problem = reply_on(connection)
    assert (status, problem["code"]) == (400, "bad_request")


def test_no_memory_for_a_bodys_bytes_is_not_called_invalid_http():
    class Starved(Connection):
        def on_body(self, body):
            raise MemoryError

    async def app(scope, receive, send):
        await receive()

    async def exchange():
        arguments = {"config": Config(app, log_config=None, ws="none"), "server_state": ServerState()}
        loop = asyncio.get_running_loop()
        async with await loop.create_server(
            lambda: Starved(60, app_state={}, **arguments), "127.0.0.1"
        ) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(raw_request("/columns", {"x": [1]}))
            reply = await reader.read()
            writer.close()
        return reply

    head, _, body = asyncio.run(exchange()).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 413")
    assert json.loads(body)["code"] == "out_of_memory"


@pytest.mark.parametrize(
    ("forwarded", "prefix"),
    [("/ml/qgp/", "/ml/qgp"), ("/models", "/models"), ("//other.example", ""), ("https://other.example", "")],
)
def test_a_proxys_prefix_reaches_location_and_the_specification(client, forwarded, prefix):
    headers = {"X-Forwarded-Prefix": forwarded}
    reply = client.post("/models", json=LINE, headers=headers)
    assert reply.headers["location"] == f"{prefix}/models/{ok(reply, 202)['id']}"
    assert ok(client.get("/openapi.json", headers=headers))["servers"][0] == {"url": prefix or "."}
    assert ok(client.get("/openapi.json"))["servers"] == [{"url": "."}]
    assert client.get("/static/main.js", headers=headers).status_code == 200


@pytest.mark.slow
def test_a_configured_prefix_wins_and_keys_are_checked_as_without_it(tmp_path):
    with Server(tmp_path, root_path="/qgp/", workers=0, api_keys="full", read_keys="read") as server:
        reply = server.client.post("/models", json=LINE, headers={"X-Forwarded-Prefix": "/other"})
        assert reply.headers["location"].startswith("/qgp/models/m_")
        reader, nobody = {"Authorization": "Bearer read"}, {"Authorization": ""}
        ok(server.client.post("/columns", json={"x": [1]}, headers=reader))
        refused(server.client.post("/models", json=LINE, headers=reader), 403)
        ok(server.client.get("/health", headers=nobody))
        refused(server.client.get("/models", headers=nobody), 401)
    with pytest.raises(ValidationError):
        Settings(root_path="qgp")
