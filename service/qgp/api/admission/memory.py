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
_QUIET_SECONDS = 1  # a client's next batch comes sooner, and would only have to fetch the memory anew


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
        self._returning: asyncio.TimerHandle | None = None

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

    def give_back_soon(self) -> None:
        loop = asyncio.get_running_loop()
        if self._returning:
            self._returning.cancel()
        self._returning = loop.call_later(_QUIET_SECONDS, loop.run_in_executor, None, _give_back)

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
        if self._peak >= _WORTH_RETURNING:
            self._budget.give_back_soon()


def configure_allocator() -> None:
    """Arrow's allocator holds freed memory until the thread that used it works again, unless told not to.

    It reads this once, when the first file is read.
    """
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")


def _give_back() -> None:
    """The C allocator keeps what is freed, for later use. The system counts it as taken all the same."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it, or needs it
        trim(0)
