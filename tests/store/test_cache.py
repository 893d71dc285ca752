import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from qgp.errors import NotFoundError, UnavailableError
from qgp.store import cache as module
from qgp.store.cache import ModelCache
from qgp.store.record import Artifact


class Shelf:
    """Stands for the database and the store, and notes what is asked of them."""

    def __init__(self):
        self.sizes = {"m_a": 40, "m_b": 40, "m_c": 40, "m_huge": 500}
        self.names = {"live": "m_a"}
        self.queries, self.reads = [], []
        self.during_query = self.during_read = lambda: None
        self.cache = ModelCache(100, self.resolve, self.read)

    def resolve(self, reference):
        self.queries.append(reference)
        model = self.names.get(reference, reference)
        self.during_query()
        if model not in self.sizes:
            raise NotFoundError(model)
        return model, Artifact(model, "", self.sizes[model])

    def read(self, artifact):
        self.reads.append(artifact.key)
        self.during_read()
        return f"fitted {artifact.key}", artifact.size


@pytest.fixture
def shelf(monkeypatch):
    monkeypatch.setattr(module, "RECHECK_SECONDS", 3600)
    return Shelf()


def test_a_loaded_model_costs_no_query_and_is_shared_between_id_and_name(shelf):
    assert shelf.cache.peek("live") is None
    assert shelf.cache.load("live") == shelf.cache.peek("live") == ("m_a", "fitted m_a")
    shelf.cache.load("live")
    shelf.cache.load("m_a")
    assert (shelf.queries, shelf.reads) == (["live", "m_a"], ["m_a"])


def test_the_least_recently_used_makes_room(shelf):
    for model in ("m_a", "m_b", "m_a", "m_c"):
        shelf.cache.load(model)
    assert shelf.cache.stats() == module.CacheStats(hits=1, misses=3, evictions=1, models=2, bytes=80)
    assert shelf.cache.peek("m_b") is None
    shelf.cache.load("m_huge")
    assert shelf.cache.peek("m_huge")
    assert shelf.cache.stats().models == 1


def test_many_requests_for_one_model_load_it_once(shelf):
    shelf.during_read = lambda: threading.Event().wait(0.05)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(shelf.cache.load, ["m_a"] * 8)) == {("m_a", "fitted m_a")}
    assert shelf.reads == ["m_a"]


def test_a_name_that_moves_during_its_lookup_is_not_remembered(shelf):
    def move():
        shelf.names["live"] = "m_b"
        shelf.cache.forget("live")

    shelf.during_query = move
    assert shelf.cache.load("live")[0] == "m_a"
    assert shelf.cache.load("live")[0] == "m_b"


def test_a_recheck_notices_a_delete_and_rides_out_an_outage(shelf, monkeypatch):
    monkeypatch.setattr(module, "RECHECK_SECONDS", 0)
    shelf.cache.load("m_a")
    shelf.cache.load("m_b")
    del shelf.sizes["m_b"]
    with pytest.raises(NotFoundError):
        shelf.cache.load("m_b")

    def away():
        raise UnavailableError("away")

    shelf.during_query = away
    assert shelf.cache.load("m_a")[0] == "m_a"
    with pytest.raises(UnavailableError):
        shelf.cache.load("m_b")


def test_a_model_in_constant_use_answers_others_while_its_recheck_hangs(shelf, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(module, "time", clock)
    now, meanwhile = 0, []
    shelf.cache.load("live")
    shelf.during_query = lambda: meanwhile.append(shelf.cache.peek("live"))
    now = 1.5 * module.RECHECK_SECONDS
    shelf.cache.load("live")
    now = 10 * module.RECHECK_SECONDS  # after a pause, the name may have moved long ago
    shelf.cache.load("live")
    assert meanwhile == [("m_a", "fitted m_a"), None]

    def away():
        raise UnavailableError("away")

    now = 11.5 * module.RECHECK_SECONDS
    shelf.names["live"], shelf.during_read = "m_b", away
    with pytest.raises(UnavailableError):
        shelf.cache.load("live")
    assert shelf.cache.peek("live") is None


@pytest.mark.parametrize("is_told", [True, False])
def test_a_model_leaves_with_its_last_name(shelf, monkeypatch, is_told):
    monkeypatch.setattr(module, "RECHECK_SECONDS", 0)
    shelf.names["staging"] = "m_a"
    for reference in ("live", "staging", "m_a"):
        shelf.cache.load(reference)
    for name, left in (("live", 2), ("staging", 1)):
        shelf.names[name] = "m_b"
        if is_told:
            shelf.cache.forget(name)
        shelf.cache.load(name)
        assert shelf.cache.stats().models == left
    assert shelf.reads == ["m_a", "m_b"]


def test_seeing_a_name_where_it_was_keeps_it_cached(shelf):
    shelf.cache.load("live")
    shelf.cache.forget("live", unless="m_a")
    assert shelf.cache.peek("live")
    shelf.cache.forget("live", unless="m_b")
    assert shelf.cache.peek("live") is None
