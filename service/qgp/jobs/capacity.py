"""How many fits to run at once, and on how many threads, within the container's limits."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib

from qgp.settings import Settings

CORES_PER_SLOT = 4
BYTES_PER_SLOT = 4 * 2**30
CGROUP = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Capacity:
    slots: int
    threads: int

    @classmethod
    def plan(cls, settings: Settings, cores: int, memory: int) -> "Capacity":
        slots = settings.workers
        if slots is None:
            slots = max(1, min(cores // CORES_PER_SLOT, memory // BYTES_PER_SLOT))
        return cls(slots, settings.threads or max(1, cores // max(slots, 1)))

    @classmethod
    def here(cls, settings: Settings) -> "Capacity":
        # Unlike os.cpu_count, joblib's honours the CPU quota and the affinity mask.
        return cls.plan(settings, joblib.cpu_count(), memory_limit())


def memory_limit(cgroup: Path = CGROUP) -> int:
    """The machine's bytes, or the container's under either version of cgroups."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # absent, or the word "max"
            limits.append(int((cgroup / name).read_text()))
    return min(limits)
