"""Requests that wait for a job to end.

Any process may be running the job, so the database is polled: with one query for all who wait.
"""

import asyncio
import contextvars
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from anyio import to_thread

from qgp.errors import UnavailableError
from qgp.jobs import Service

# A small job ends within moments, so polls start often, and slow down as the newest wait grows old.
_SHORTEST_PAUSE, _LONGEST_PAUSE, _SLOWING = 0.02, 0.25, 0.1


class Waiters:
    def __init__(self, service: Service) -> None:
        self.closing: Callable[[], bool] = lambda: False
        self._service = service
        self._futures: dict[asyncio.Future[None], str] = {}
        self._newest = 0.0
        self._poller: asyncio.Task[None] | None = None

    @contextmanager
    def watching(self, model_id: str) -> Iterator[asyncio.Future[None]]:
        """A future that is done once the job has ended, the database is away, or the server stops."""
        future = asyncio.get_running_loop().create_future()
        self._futures[future] = model_id
        self._newest = time.monotonic()
        if self._poller is None or self._poller.done():
            # In a context of its own, or its log lines would carry this one request's id.
            self._poller = asyncio.create_task(self._poll(), context=contextvars.Context())
        try:
            yield future
        finally:
            del self._futures[future]

    async def _poll(self) -> None:
        while self._futures:
            age = time.monotonic() - self._newest
            await asyncio.sleep(min(_SHORTEST_PAUSE + _SLOWING * age, _LONGEST_PAUSE))
            asked = dict(self._futures)
            active = await self._active(set(asked.values()))
            for future, model_id in asked.items():
                if model_id not in active and not future.done():
                    future.set_result(None)

    async def _active(self, model_ids: set[str]) -> set[str]:
        try:
            return set() if self.closing() else await to_thread.run_sync(self._service.active, model_ids)
        except UnavailableError:
            return set()  # each request then meets the outage itself
