"""Memory and work stay bounded, whatever clients do.

No test here watches a clock. Each gives the server work that would outlast the test's patience, or a
client that never goes on, and waits for the server to let go. `benchmarks.service.serving_load` has
the figures.
"""

import asyncio
import json
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from qgp.api.admission.estimates import predictions_per_row
from qgp.api.admission.memory import Budget, Claim
from qgp.api.problems import BusyError
from qgp.api.routes.asking import Size, lane_of
from qgp.api.waiting import Waiters
from qgp.tables.schema.roles import RoleColumns
from tests.api.checks import CSV, LINE, ok, raw_request, refused, reply_on, sent
from tests.live import Server, until

pytestmark = pytest.mark.slow

MIB = 2**20
TAU = np.linspace(0.1, 0.9, 10_000).tolist()
LARGE_REPLY = {"x": [5] * 400, "tau": TAU}  # 32 MB as floats, and far more than a socket's buffers hold
ROWS = [5] * 10**6
ENDLESS = {"x": ROWS, "y": ROWS, "tau": TAU}  # ten billion quantiles: many minutes


@pytest.fixture(scope="module")
def patient(server):
    """The shared server, with a model."""
    server.model = "/models/" + server.train(**LINE)["id"]
    return server


@contextmanager
def replica(original, folder, **settings):
    """Another server of the same models, which starts sooner than one that must train its own."""
    with Server(folder, data_dir=original.data_dir, workers=0, **settings) as server:
        server.model = original.model
        yield server


@pytest.fixture(scope="module")
def tight(patient, tmp_path_factory):
    with replica(patient, tmp_path_factory.mktemp("tight"), memory_budget="50MiB") as server:
        yield server


@pytest.fixture(scope="module")
def impatient(patient, tmp_path_factory):
    with replica(patient, tmp_path_factory.mktemp("impatient"), stall_seconds=0.5) as server:
        yield server


def metric(server, name):
    lines = server.client.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(name))


def held(server):
    return metric(server, "qgp_memory_held_bytes")


def resident(server):
    return psutil.Process(server.process.pid).memory_info().rss


def bytes_until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while piece := connection.recv(MIB):
            received += piece
    return received


def test_running_and_queued_answers_stop_when_their_clients_leave(patient):
    earlier = len(patient.log)
    with ExitStack() as stack:
        for _ in range(3):  # one more than run at a time
            stack.enter_context(sent(patient, raw_request(f"{patient.model}/evaluate", ENDLESS)))
        until(lambda: held(patient) > 3 * 160e6)
    until(lambda: held(patient) == 0, 60)
    until(lambda: patient.log[earlier:].count('"status": 499') == 3)
    assert "Traceback" not in patient.log[earlier:]


def test_a_running_answer_does_not_hold_up_sigterm(patient, tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(replica(patient, tmp_path))
        connection = stack.enter_context(sent(server, raw_request(f"{server.model}/evaluate", ENDLESS)))
        until(lambda: held(server) > 160e6)
        server.process.terminate()
        assert server.process.wait(60) == 0
        status, problem = reply_on(connection)
    assert (status, problem["code"]) == (503, "unavailable")
    assert "Traceback" not in server.log


def test_work_beyond_the_budget_is_refused_until_there_is_room(tight):
    path = f"{tight.model}/quantiles"
    with sent(tight, raw_request(path, LARGE_REPLY)):
        until(lambda: held(tight) > 32e6)
        reply = tight.client.post(path, json=LARGE_REPLY)
        assert refused(reply, 429, "QGP_MEMORY_BUDGET") == "server_busy"
        assert int(reply.headers["retry-after"]) > 0
        refused(
            tight.client.post("/models?target=b", content="a,b\n" + "1,2\n" * 2 * 10**6, headers=CSV), 429
        )
        ok(tight.client.post(path, json={"x": [5] * 100, "tau": 0.5}))  # a small one still has room
    until(lambda: held(tight) == 0)
    # Alone, even more than the whole budget is served.
    assert len(ok(tight.client.post(f"{tight.model}/intervals", json={"x": ROWS}))["median"]) == len(ROWS)


def test_one_row_of_an_ordered_model_is_too_much_for_the_event_loop():
    def model(**order):
        return SimpleNamespace(encoder=SimpleNamespace(columns=RoleColumns(**order)))

    plain, ordered = model(), model(decreasing=("price",))
    assert [lane_of(each, Size(1, 3)) for each in (plain, ordered)] == [None, "answer"]
    assert [lane_of(each, Size(500, 3)) for each in (plain, ordered)] == ["answer", "large answer"]
    assert lane_of(plain, Size(1, 3, compared=predictions_per_row(ordered))) == "answer"


def test_a_refused_claim_keeps_what_it_had_and_small_ones_are_bounded_too():
    budget = Budget(6400)
    first, second = Claim(budget), Claim(budget)
    first.hold(6000)
    second.hold(100)
    with pytest.raises(BusyError):
        second.hold(401)
    assert budget.held == 6100
    for _ in range(15):
        Claim(budget).hold(100)
    with pytest.raises(BusyError):
        Claim(budget).hold(1)
    first.release()
    second.hold(10**6)


def test_a_client_that_stops_reading_is_dropped(impatient):
    with sent(impatient, raw_request(f"{impatient.model}/quantiles", LARGE_REPLY)) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        until(lambda: held(impatient) == 0)
        assert not bytes_until_closed(connection).endswith(b"0\r\n\r\n")  # so it cannot pass for whole


@pytest.mark.parametrize("body", [b"", b"a,b\n1,", b"a,b\n" + b"1,2\n" * 100_000], ids=len)
def test_an_upload_that_stops_is_told_so_and_leaves_nothing(impatient, body):
    head = b"POST /columns HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n\r\n"
    with sent(impatient, head + body) as connection:
        status, problem = reply_on(connection)
        assert (status, problem["code"]) == (408, "request_timeout")
        assert connection.recv(1) == b""
    until(lambda: held(impatient) == 0)
    assert not any((impatient.data_dir / "uploads").iterdir())


@pytest.mark.parametrize("start", [b"", b"GET /health HTTP/1.1\r\nHo"])
def test_a_request_that_never_comes_loses_its_connection(impatient, start):
    with sent(impatient, start) as connection:
        assert bytes_until_closed(connection) == b""


def test_waiting_for_the_server_is_no_stall(tmp_path):
    with Server(tmp_path, workers=0, stall_seconds=0.3) as server:
        model = ok(server.client.post("/models?wait=1", json=LINE), 202)
        with ExitStack() as stack:
            request = raw_request(f"/models/{model['id']}?wait=3600")
            connections = [stack.enter_context(sent(server, request)) for _ in range(50)]
            assert ok(server.client.get(f"/models/{model['id']}?wait=1"))["status"] == "queued"
            ok(server.client.post(f"/models/{model['id']}/cancel"))
            assert {reply_on(connection)[1]["status"] for connection in connections} == {"cancelled"}


def test_all_who_wait_share_each_query():
    class Jobs:
        def active(self, model_ids):
            asked.append(model_ids)
            return model_ids if len(asked) < 3 else set()

    async def wait(waiters, model_id):
        with waiters.watching(model_id) as ended:
            await ended

    async def everyone():
        waiters = Waiters(Jobs())
        await asyncio.gather(*(wait(waiters, f"m_{number}") for number in range(500)))

    asked = []
    asyncio.run(everyone())
    assert list(map(len, asked)) == [500] * 3


def test_memory_goes_back_to_the_system_after_large_tables(patient):
    def post(rows):
        header = ",".join(f"x{place}" for place in range(1, 41))
        table = header + "\n" + ("12.5," * 39 + "12.5\n") * rows
        assert patient.client.post(f"{patient.model}/cdf?target=x2", content=table, headers=CSV).is_success

    post(2)  # the reader's imports
    before = resident(patient)
    post(300_000)
    until(lambda: resident(patient) < before + 40 * MIB, 30)


def test_many_modest_replies_that_nobody_read_go_back_too(patient, tmp_path):
    modest = {"x": [5] * 150, "tau": TAU}  # 12 MB as floats
    with replica(patient, tmp_path) as server, ExitStack() as stack:
        ok(server.client.post(f"{server.model}/quantiles", json=modest | {"x": [5] * 10}))
        before = resident(server)
        for _ in range(8):
            connection = stack.enter_context(sent(server, raw_request(f"{server.model}/quantiles", modest)))
            assert connection.recv(12) == b"HTTP/1.1 200"
        assert resident(server) > before + 80 * MIB
        stack.close()
        until(lambda: resident(server) < before + 30 * MIB, 30)


def test_scrapes_keep_only_the_latest_model_of_a_name_that_is_updated(patient, tight):
    patient.train(**LINE, name="nightly")
    loaded = []
    for night in range(3):
        ok(patient.client.post("/models/nightly/outcomes", json={"x": [night + 0.5], "y": [night]}), 201)
        ok(patient.client.post("/models/nightly/update?name=nightly&wait=60"), 201)
        assert metric(tight, 'qgp_monitor_rows{name="nightly"}') == night + 1
        loaded.append(metric(tight, "qgp_cache_models"))
    assert loaded == loaded[:1] * 3


def test_many_groups_at_many_levels_come_in_pieces(patient):
    fields = {"x": {"x1": [5] * 30, "g": list(range(30))}, "y": list(range(30)), "by": "g", "tau": TAU}
    with patient.client.stream("POST", f"{patient.model}/evaluate", json=fields) as reply:
        assert reply.headers["transfer-encoding"] == "chunked"
        scores = json.loads(reply.read())
    assert [group["value"] for group in scores["groups"]] == list(map(str, range(30)))
    for score in ("pinball", "coverage"):
        assert np.allclose(np.mean([group[score] for group in scores["groups"]], axis=0), scores[score])
