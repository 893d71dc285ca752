"""Retries, through a proxy on loopback that spoils chosen requests to a real server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import qgp
from qgp.client import batches
from tests.live import free_port

MOTORCYCLE = qgp.examples.path("motorcycle")


class Proxy(BaseHTTPRequestHandler):
    """Each request but a GET takes the next of `faults`: a status, "lose the reply" or a function to call."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.faults.pop(0) if self.command != "GET" and self.server.faults else None
        if isinstance(fault, int):
            problem = json.dumps({"code": "busy", "detail": "Busy just now."}).encode()
            self.answer(fault, "application/problem+json", problem)
            return
        reply = self.server.real.request(self.command, self.path, content=body, headers=dict(self.headers))
        if callable(fault):
            fault = fault()
        if fault != "lose the reply":
            self.answer(reply.status_code, reply.headers.get("Content-Type", ""), reply.content)

    do_POST = do_PUT = do_DELETE = do_GET

    def answer(self, status, media_type, body):
        self.send_response_only(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Retry-After", str(self.server.retry_after))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def proxy(server):
    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.real, proxy.faults, proxy.retry_after = server.client, [], 0
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        yield proxy
        proxy.shutdown()


def test_a_fit_survives_refusals_and_a_lost_reply_and_trains_once(proxy):
    proxy.faults = [429, 503, "lose the reply"]
    with qgp.Client(proxy.url) as client:
        model = client.fit(MOTORCYCLE, target="accel", method="qgp", name="sent-again")
        assert not proxy.faults
        assert model.rows == 133
        assert [found.id for found in client.models(name="sent-again")] == [model.id]


def test_retry_after_is_obeyed_until_patience_ends(proxy):
    proxy.faults, proxy.retry_after = [429] * 9, 1
    with qgp.Client(proxy.url, retry_seconds=1.9) as client:
        start = time.monotonic()
        with pytest.raises(qgp.QueueFullError, match="Busy just now"):
            client.fit(MOTORCYCLE, target="accel")
    assert time.monotonic() - start >= 1
    assert len(proxy.faults) == 7


def test_a_delete_whose_reply_is_lost_is_no_error(server, proxy):
    model = server.train(x=[1, 2, 3, 4, 5], y=[1] * 5, method="qgp")["id"]
    proxy.faults = ["lose the reply"]
    with qgp.Client(proxy.url) as client:
        client.delete(client.get(model))
        assert not proxy.faults
        with pytest.raises(qgp.NotFoundError):
            client.delete(model)


@pytest.fixture(scope="module")
def versions(server):
    return [server.train(x=[1, 2, 3, 4, 5], y=[1] * 5, method="qgp", name="kept")["id"] for _ in range(2)]


def test_a_delete_by_name_deletes_nothing_and_says_so_though_a_reply_is_lost(proxy, versions):
    proxy.faults = ["lose the reply"]
    with qgp.Client(proxy.url) as client:
        client.whoami()
        with pytest.raises(qgp.NotFoundError, match="never a name"):
            client.delete("kept")
        assert len(client.name_history("kept")) == 2


@pytest.mark.parametrize("removes", [False, True])
def test_a_repeat_does_not_undo_a_later_move_of_the_name(server, proxy, versions, removes):
    name = f"contested-{removes}".lower()
    third = server.train(x=[1, 2, 3, 4, 5], y=[1] * 5, method="qgp", name=name)["id"]

    def move_and_lose_the_reply():
        server.client.put(f"/names/{name}", json={"model": versions[1]}).raise_for_status()
        return "lose the reply"

    with qgp.Client(proxy.url) as client:

        def change():
            return client.delete_name(name) if removes else client.promote(versions[0], name).id

        assert client.get(name).id == third
        proxy.faults = [move_and_lose_the_reply]
        with pytest.raises(qgp.ConflictError, match=versions[1]):
            change()
        assert client.get(name).id == versions[1]

        proxy.faults = [503, "lose the reply"]
        assert change() == (None if removes else versions[0])
        assert not proxy.faults


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_requests_pass_no_proxy(server, proxy, monkeypatch, host):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    proxy.faults = [500]
    with qgp.Client(f"http://{host}:{server.port}") as client, pytest.raises(qgp.NotFoundError):
        client.cancel("m_none")
    assert proxy.faults == [500]


@pytest.mark.parametrize("url", ["http://me:hidden@127.0.0.1", "me:hidden@127.0.0.1", "http://me:hidden@:x"])
def test_a_password_neither_replaces_the_key_nor_shows(url):
    with pytest.raises(qgp.InputError, match="address") as refusal:
        qgp.Client(url, "key")
    assert "hidden" not in refusal.value.detail


def test_a_reply_of_another_kind_is_not_passed_on_as_csv(proxy):
    proxy.faults = [200]
    with qgp.Client(proxy.url) as client, pytest.raises(qgp.QgpError, match="not as a qgp server does"):
        client.quantiles_csv("any", MOTORCYCLE, 0.5)


def test_other_errors_are_not_retried(proxy):
    proxy.faults = [500, 500]
    with qgp.Client(proxy.url) as client, pytest.raises(qgp.QgpError):
        client.fit(MOTORCYCLE, target="accel")
    assert proxy.faults == [500]


def test_one_model_answers_all_batches_though_its_name_moves(server, proxy, monkeypatch):
    monkeypatch.setattr(batches, "_NUMBERS", 10)
    first = server.train(x=[1, 2, 3, 4, 5], y=[1] * 5, method="qgp")
    server.train(x=[1, 2, 3, 4, 5], y=[2] * 5, method="qgp", name="moving")
    proxy.faults = [lambda: server.client.put("/names/moving", json={"model": first["id"]})]
    with qgp.Client(proxy.url) as client:
        assert np.all(client.quantiles("moving", [[3]] * 20, 0.5) == 2)
        assert np.all(client.quantiles("moving", [[3]] * 20, 0.5) == 1)


def test_with_no_server_the_error_says_how_to_start_one_and_hides_a_password():
    with qgp.Client(f"http://me:hidden@127.0.0.1:{free_port()}") as client:
        with pytest.raises(qgp.UnavailableError, match="qgp serve") as refusal:
            client.get("anything")
        assert "hidden" not in refusal.value.detail


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port"])
def test_an_address_that_is_none_is_refused(url):
    with pytest.raises(qgp.InputError, match="address"):
        qgp.Client(url)
