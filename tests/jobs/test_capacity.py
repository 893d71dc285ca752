import pytest

from qgp.jobs.capacity import Capacity, memory_limit
from qgp.settings import Settings

GIB = 2**30


@pytest.mark.parametrize(
    ("settings", "cores", "memory", "slots", "threads"),
    [
        ({}, 1, GIB, 1, 1),
        ({}, 2, 24 * GIB, 1, 2),
        ({}, 16, 64 * GIB, 4, 4),
        ({}, 16, 8 * GIB, 2, 8),
        ({"workers": 8}, 4, GIB, 8, 1),
        ({"workers": 2, "threads": 3}, 16, GIB, 2, 3),
    ],
)
def test_slots_and_threads_follow_the_limits(settings, cores, memory, slots, threads):
    assert Capacity.plan(Settings(**settings), cores, memory) == Capacity(slots, threads)


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_the_containers_memory_counts_where_it_is_less_than_the_machines(tmp_path, name):
    machine = memory_limit(tmp_path)
    (tmp_path / "memory").mkdir()
    for text, expected in (("1048576\n", 2**20), ("max\n", machine), (f"{2**63 - 4096}\n", machine)):
        (tmp_path / name).write_text(text)
        assert memory_limit(tmp_path) == expected
