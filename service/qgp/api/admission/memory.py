"""The memory that requests hold: admitted against a budget, and given back to the system afterwards."""

import asyncio
import ctypes
import gc
import os
import resource
import threading
from dataclasses import dataclass

from qgp.api.problems import BusyError
from qgp.jobs.capacity import memory_limit
from qgp.settings import Settings

_DEFAULT_BUDGET = 2**30  # six of the largest replies, where two are computed at a time
_DEFAULT_SHARE = 4  # of the process's memory; the cache, the fits and the estimates' errors need the rest
# Small requests have a pool of their own, so that large ones can neither shut them out nor wait for them.
_SMALL_REQUEST, _SMALL_POOL = 1 / 64, 1 / 4  # shares of the budget
_WORTH_RETURNING = 2**24  # bytes; the allocator soon uses less than this again
_RETURN_SECONDS = 2  # under load it is done this often, and takes some milliseconds each time
_M_ARENA_MAX = -8  # from glibc's malloc.h


def budget_bytes(settings: Settings) -> int:
    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    limit = min([memory_limit(), *(cap for cap in caps if cap != resource.RLIM_INFINITY)])
    return settings.memory_budget or min(_DEFAULT_BUDGET, limit // _DEFAULT_SHARE)


@dataclass
class _Pool:
    capacity: float
    held: int = 0


class Budget:
    """Counts each request's estimated bytes. Threads may share it."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._small, self._large = _Pool(size * _SMALL_POOL), _Pool(size)
        self._lock = threading.Lock()
        self._freed = 0  # since memory was last given back; only the event loop touches it

    @property
    def held(self) -> int:
        return self._small.held + self._large.held

    def exchange(self, before: int, after: int) -> None:
        """Change one request's bytes, or raise `BusyError`. One beyond the whole budget may run alone."""
        old, new = self._pool(before), self._pool(after)
        with self._lock:
            others = new.held - (before if new is old else 0)
            if after > before and others and others + after > new.capacity:
                raise BusyError(
                    f"This request needs about {after / 2**20:,.0f} MiB, and others hold too much of the "
                    "server's memory budget (QGP_MEMORY_BUDGET). Try again shortly."
                )
            old.held -= before
            new.held += after

    def note_freed(self, size: int) -> None:
        """Memory is given back soon after requests have freed enough, in one piece or in many."""
        before, self._freed = self._freed, self._freed + size
        if before < _WORTH_RETURNING <= self._freed:
            asyncio.get_running_loop().call_later(_RETURN_SECONDS, self._start_giving_back)

    def _start_giving_back(self) -> None:
        self._freed = 0
        asyncio.get_running_loop().run_in_executor(None, _give_back)

    def _pool(self, size: int) -> _Pool:
        return self._small if size <= self.size * _SMALL_REQUEST else self._large


class Claim:
    """One request's part of the budget, from its body's arrival until its reply has been sent."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._size = self._peak = 0

    def hold(self, size: int) -> None:
        """From now on the request takes this many bytes in all. Raises `BusyError` if they are not free."""
        self._budget.exchange(self._size, size)
        self._size, self._peak = size, max(self._peak, size)

    def release(self) -> None:
        if self._peak:
            self.hold(0)
            self._budget.note_freed(self._peak)


def configure_allocators() -> None:
    """Keep them from setting memory aside for each thread. Call this before any request has started one."""
    # Arrow's holds what is freed until the thread that used it works again. It reads this at its first file.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")
    # glibc's spreads threads over eight arenas a core, and `malloc_trim` can only shrink the first. Each
    # other would keep up to 64 MiB of its largest request. Threads mostly allocate under the GIL anyway.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def _give_back() -> None:
    """A request that was cut off leaves its arrays in a cycle with the exception, which only a full
    collection frees. Python starts one by the number of objects, whatever their size, and so too seldom.

    The C allocator then keeps what is freed, and the system counts it as taken all the same.
    """
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it, or needs it
        trim(0)
