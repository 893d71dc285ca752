import httpx
import pytest

from qgp.api.admission.access import Access
from qgp.api.problems import ForbiddenError
from qgp.api.server import address_to_bind, listen
from qgp.errors import QgpError
from qgp.settings import Settings
from tests.api.checks import LINE, ok, refused
from tests.live import Server

KEYS = ("first-secret", "second-secret", "reading-secret", "wrong-secret")


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), api_keys=", ".join(KEYS[:2]), read_keys=KEYS[2]) as server:
        server.model = server.train(**LINE)["id"]
        yield server


@pytest.fixture
def stranger(keyed):
    with httpx.Client(base_url=keyed.url, timeout=60, trust_env=False) as client:
        yield client


def operations(server):
    for path, methods in ok(server.client.get("/openapi.json"))["paths"].items():
        for method in methods:
            yield method.upper(), path, path.format(id=server.model, batch="b_1", name="some")


def test_every_operation_but_the_probes_needs_a_key(keyed, stranger):
    for method, template, path in operations(keyed):
        for headers in ({}, bearer(KEYS[3]), bearer(KEYS[0][:-1]), {"Authorization": KEYS[0]}):
            reply = stranger.request(method, path, headers=headers)
            if template in ("/health", "/ready"):
                assert ok(reply) == {"status": "ok"}
            else:
                assert refused(reply, 401) == "unauthorized"
                assert reply.headers["www-authenticate"] == "Bearer"
    refused(stranger.get("/models", headers={"Authorization": "Bearer é".encode()}), 401)
    ok(stranger.get("/models", headers={"Authorization": f"bearer {KEYS[1]}"}))


def test_the_page_and_reference_load_without_a_key(stranger):
    for path in ("/", "/docs", "/openapi.json", "/examples/motorcycle.csv"):
        assert stranger.get(path).status_code == 200
    refused(stranger.get("/static/%2e%2e/models"), 404)


def test_a_read_key_may_only_read_and_predict(keyed, stranger):
    forbidden = {
        (method, template)
        for method, template, path in operations(keyed)
        if stranger.request(method, path, headers=bearer(KEYS[2])).status_code in (401, 403)
    }
    assert forbidden == {
        ("POST", "/models"),
        ("POST", "/models/{id}/cancel"),
        ("DELETE", "/models/{id}"),
        ("GET", "/models/{id}/export"),
        ("POST", "/models/import"),
        ("POST", "/models/{id}/outcomes"),
        ("GET", "/models/{id}/outcomes"),
        ("GET", "/models/{id}/backtest"),
        ("DELETE", "/models/{id}/outcomes/{batch}"),
        ("POST", "/models/{id}/update"),
        ("PUT", "/names/{name}"),
        ("DELETE", "/names/{name}"),
    }
    ok(stranger.post(f"/models/{keyed.model}/intervals", json={"x": [1]}, headers=bearer(KEYS[2])))
    accesses = [ok(stranger.get("/whoami", headers=bearer(key)))["access"] for key in KEYS[:3]]
    assert accesses == ["full", "full", "read"]


def test_no_route_shows_a_read_key_the_training_rows(keyed, stranger):
    days = [f"2024-01-{day:02}" for day in range(1, 29)]
    y = [round(100.123 + 1.01 * (row * 7 % 11), 3) for row in range(28)]
    table = {"day": days, "kind": ["a", "b"] * 14, "price": [row * 5 % 9 + 0.5 for row in range(28)]}
    model = keyed.train(x=table, y=y, time="day")["id"]

    def get(path, key):
        return stranger.get(path, headers=bearer(key)).raise_for_status().text

    def shows_rows(text):
        return (
            sum(f"{value}," in text for value in set(y)) > 2 or "PathCollection" in text or "History" in text
        )

    charts = [f"{route}?feature={name}" for route in ("profile", "plot") for name in table]
    for chart in (*charts, "history", "plot"):
        assert shows_rows(get(f"/models/{model}/{chart}", KEYS[0])), chart
        assert not shows_rows(get(f"/models/{model}/{chart}", KEYS[2])), chart
    for method, template, _ in operations(keyed):
        if method == "GET" and "{id}" in template:
            assert not shows_rows(stranger.get(template.format(id=model), headers=bearer(KEYS[2])).text)
    profile = ok(stranger.get(f"/models/{model}/profile?feature=day", headers=bearer(KEYS[2])))
    assert profile["grid"]
    assert not any(profile[field] for field in ("x", "y", "groups", "alike", "seen"))


def test_keys_never_reach_the_log_or_the_metrics(keyed, stranger):
    for key in KEYS:
        stranger.get(f"/{key}?key={key}", headers=bearer(key))
        stranger.get(f"/models?key={key}", headers=bearer(key))
    keyed.client.get("/health", headers={"X-Request-ID": KEYS[0]})
    keyed.client.delete(f"/models/{KEYS[0]}")
    metrics = keyed.client.get("/metrics").text
    assert "secret" not in keyed.log + metrics


def test_a_page_on_another_site_cannot_drive_a_keyless_server(server, client):
    elsewhere = {"Origin": "https://elsewhere.example"}
    assert refused(client.post("/models", json=LINE, headers=elsewhere), 403) == "origin_not_allowed"
    rebound = {"Host": f"elsewhere.example:{server.port}"}
    assert refused(client.get("/models", headers=rebound), 403, "QGP_ALLOWED_HOSTS") == "host_not_allowed"
    ok(client.get("/models", headers={"Origin": server.url}))


@pytest.mark.parametrize(
    ("settings", "host", "origin", "allowed"),
    [
        ({}, "localhost:8000", "http://localhost:8000", True),
        ({}, "[::1]:8000", None, True),
        ({}, "192.0.2.7:8000", "http://192.0.2.7:8000", True),
        ({}, "localhost:8000", "http://192.0.2.7", False),
        ({}, "localhost:8000", "null", False),
        ({}, "localhost:8000", "http://localhost:3000", False),
        ({}, "127.0.0.1:8000", "http://127.0.0.1", False),
        ({}, "127.0.0.1:8000", "http://[::1]:8000", False),
        ({"allowed_hosts": "localhost"}, "127.0.0.1:8000", "http://localhost:3000", True),
        ({}, "localhost:8000", "http://localhost.evil.example", False),
        ({}, "127.0.0.1.evil.example", "http://127.0.0.1.evil.example", False),
        ({"allowed_hosts": "QGP.example:443"}, "qgp.example", "https://qgp.example", True),
        ({"allowed_hosts": "qgp.example"}, "api:8000", None, False),
        ({"allowed_hosts": "*"}, "api:8000", None, True),
        ({"allowed_hosts": "*"}, "api:8000", "https://evil.example", False),
        ({"api_keys": "k"}, "api:8000", "https://proxy.example", True),
        ({"api_keys": "k", "allowed_hosts": "qgp.example"}, "api:8000", None, False),
        ({"api_keys": "k", "allowed_hosts": "qgp.example"}, "qgp.example", "https://evil.example", False),
    ],
)
def test_hosts_and_origins(settings, host, origin, allowed):
    access = Access(Settings(**settings))
    headers = {"host": host, "authorization": "Bearer k"} | ({"origin": origin} if origin else {})
    if allowed:
        assert access.check("POST", "/models", headers) is None
    else:
        with pytest.raises(ForbiddenError):
            access.check("POST", "/models", headers)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7"])
def test_listening_beyond_loopback_takes_a_key_or_the_setting(host):
    with pytest.raises(QgpError, match="QGP_ALLOW_KEYLESS"):
        address_to_bind(host, 8000, Settings())
    for settings in (Settings(api_keys="k"), Settings(read_keys="k"), Settings(allow_keyless=True)):
        assert address_to_bind(host, 8000, settings)[1] == (host or "0.0.0.0", 8000)


def test_a_port_in_use_is_one_clear_error(server):
    with pytest.raises(QgpError, match=f"Cannot listen on 127.0.0.1:{server.port}"):
        listen("127.0.0.1", server.port, Settings())


def test_a_read_key_learns_nothing_of_a_single_outcome(keyed, stranger):
    x = [[row / 100] for row in range(100)]
    keyed.train(x=x[::3], y=[row % 7 for row in range(34)], method="qgp", name="discreet")
    rows = {"x": {"x1": [row for (row,) in x], "who": ["anna", *["others"] * 99]}, "y": list(range(100))}
    keyed.client.post("/models/discreet/outcomes", json=rows).raise_for_status()

    def read(path):
        return stranger.get(f"/models/discreet/{path}", headers={"Authorization": f"Bearer {KEYS[2]}"})

    assert read("outcomes").status_code == 403
    assert [read(f"monitor?last={last}").json()["rows"] for last in (1, 31, 40, 41)] == [40, 40, 40, 70]
    assert [group["value"] for group in read("monitor?by=who").json()["groups"]] == ["others"]
    assert keyed.client.get("/models/discreet/monitor?last=1").json()["rows"] == 1
