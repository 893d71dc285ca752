"""Input past a limit is refused at the offending bytes.

No test here watches a clock. Each sends those bytes and then stalls, so a server that waited for
the rest of the body would never answer.
"""

import http.client
import itertools
import json
import shutil

import pytest

from tests.api.checks import CSV, LINE, ok, refused
from tests.live import Server, until

LIMITS = {
    "max_bytes": 3_000_000,
    "max_json_bytes": 2_000_000,
    "max_rows": 200_000,
    "max_columns": 50,
    "max_cell_length": 100,
    "max_nesting": 5,
    "max_tau": 20,
    "max_reply_numbers": 1000,
}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("strict"), **LIMITS) as server:
        server.model = "/models/" + server.train(**LINE)["id"]
        yield server


def stalled(server, media_type, start, length=None):
    """The reply to a body that stops after `start` and never ends."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    try:
        connection.putrequest("POST", "/models?target=b")
        connection.putheader("Content-Type", media_type)
        connection.putheader(*(("Content-Length", length) if length else ("Transfer-Encoding", "chunked")))
        connection.endheaders(start if length else b"%x\r\n%s\r\n" % (len(start), start))
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read())["detail"]
    finally:
        connection.close()


@pytest.mark.parametrize("length", [None, 1_999_999])
@pytest.mark.parametrize(
    ("media_type", "start", "setting"),
    [
        ("application/json", b'{"x": ' + b"[" * 100, "QGP_MAX_NESTING"),
        ("application/json", b'{"x": [' + b"0," * 210_000, "QGP_MAX_ROWS"),
        ("application/json", b'{"x": ["' + b"a" * 50_000, "QGP_MAX_CELL_LENGTH"),
        ("text/csv", b"a,b\n" + b"1,2\n" * 210_000, "QGP_MAX_ROWS"),
        ("text/csv", b"a," * 1000, "QGP_MAX_COLUMNS"),
        ("text/csv", b"a,b\n1," + b"2" * 50_000, "QGP_MAX_CELL_LENGTH"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_offending_bytes_are_enough(strict, media_type, start, setting, length):
    status, detail = stalled(strict, media_type, start, length)
    assert status == 413
    assert setting in detail
    until(lambda: not any((strict.data_dir / "uploads").iterdir()))


@pytest.mark.parametrize(
    ("media_type", "length", "setting"),
    [("text/csv", 3_000_001, "QGP_MAX_BYTES"), ("application/json", 2_000_001, "QGP_MAX_JSON_BYTES")],
)
def test_an_announced_length_is_enough(strict, media_type, length, setting):
    status, detail = stalled(strict, media_type, b"", length)
    assert status == 413
    assert setting in detail


def test_a_client_that_never_stops_sending_still_gets_the_reply(strict):
    endless = itertools.chain([b"PAR1"], itertools.repeat(bytes(2**16)))
    refused(strict.client.post("/models?target=b", content=endless), 413, "QGP_MAX_BYTES")
    refused(strict.client.post("/models?target=b", content=bytes(2**25), headers=CSV), 413, "QGP_MAX_BYTES")
    refused(strict.client.post("/models/none/cdf", content=endless), 404)


@pytest.mark.parametrize(
    ("route", "within", "beyond", "setting"),
    [
        ("quantiles", {"x": [1], "tau": [0.5] * 20}, {"tau": [0.5] * 21}, "QGP_MAX_TAU"),
        ("quantiles", {"x": [1] * 100, "tau": [0.5] * 10}, {"x": [1] * 101}, "QGP_MAX_REPLY_NUMBERS"),
        ("evaluate", {"x": [1], "y": [1], "tau": [0.5] * 20}, {"tau": [0.5] * 21}, "QGP_MAX_TAU"),
        ("samples", {"x": [1], "count": 1000}, {"count": 10**18}, "QGP_MAX_REPLY_NUMBERS"),
    ],
)
def test_a_reply_has_limits_too(strict, route, within, beyond, setting):
    ok(strict.client.post(f"{strict.model}/{route}", json=within))
    refused(strict.client.post(f"{strict.model}/{route}", json=within | beyond), 413, setting)


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
def test_valid_json_that_memory_cannot_hold_is_not_called_invalid(tmp_path):
    body = b'{"x": [1]' + b" " * 2**27 + b"}"  # the parser reserves twelve times a body's size
    threads = {"OPENBLAS_NUM_THREADS": "1"}  # each has a buffer, which would count towards the cap
    with Server(tmp_path, threads, ["prlimit", f"--data={2**30}"], workers=0) as server:
        assert refused(server.client.post("/columns", content=body), 413, "CSV") == "out_of_memory"
        assert ok(server.client.post("/columns", json={"x": [1]}))["rows"] == 1


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
def test_a_refused_table_leaves_a_capped_server_its_memory(tmp_path):
    header = ",".join(f"c{place}" for place in range(2000))
    wide = (header + "\n" + ("1," * 1999 + "1\n") * 30_001).encode()
    with Server(tmp_path, {"OPENBLAS_NUM_THREADS": "1"}, ["prlimit", f"--data={2**30}"], workers=0) as server:
        refused(server.client.post("/columns", content=wide), 413, "QGP_MAX_CELLS")
        assert ok(server.client.post("/columns", json={"x": [1.5] * 10**6}))["rows"] == 10**6


def test_an_abandoned_upload_leaves_no_file_and_no_error(strict):
    uploads = strict.data_dir / "uploads"
    connection = http.client.HTTPConnection("127.0.0.1", strict.port, timeout=60)
    connection.request(
        "POST", "/models?target=b", b"a,b\n" + b"1,2\n" * 100_000, CSV | {"Content-Length": "900000"}
    )
    until(lambda: any(uploads.iterdir()))
    connection.close()
    until(lambda: '"status": 499' in strict.log)
    assert not any(uploads.iterdir())
    assert "Traceback" not in strict.log


def test_an_upload_that_cannot_be_written_says_to_retry_and_a_removed_folder_returns(strict):
    def post(rows):
        return strict.client.post("/columns", content="x1\n" + "1.5\n" * rows, headers=CSV)

    uploads = strict.data_dir / "uploads"
    shutil.rmtree(uploads, ignore_errors=True)
    uploads.touch()  # a file in its place cannot be written into, even by root
    reply = post(100_000)
    assert ok(post(2))["rows"] == 2  # a short file needs no disk
    uploads.unlink()
    assert refused(reply, 503, "disk") == "unavailable"
    assert int(reply.headers["retry-after"]) > 0
    assert ok(post(100_000))["rows"] == 100_000
