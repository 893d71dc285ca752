"""Work in threads, which lasts only as long as its client waits."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from anyio import CancelScope, to_thread
from starlette.requests import ClientDisconnect, Request

from qgp.api.state import Lane, state_of
from qgp.stopping import StoppedError, stopped_by

T = TypeVar("T")


@contextmanager
def departure(request: Request) -> Iterator[asyncio.Task[None]]:
    """A task that is done once the client has left, or the block has ended. Any body must have been read."""

    async def listen() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    task = asyncio.create_task(listen())
    try:
        yield task
    finally:
        task.cancel()


async def run(request: Request, lane: Lane, work: Callable[[], T]) -> T:
    """If the client leaves or the server stops, queued work never starts and running work ends early."""
    stop = threading.Event()
    with CancelScope() as waiting, departure(request) as departed, stopped_by(stop), suppress(StoppedError):
        departed.add_done_callback(lambda _: stop.set())
        # A thread that has started is still awaited, so its memory stays counted until it ends.
        departed.add_done_callback(lambda _: waiting.cancel())
        return await to_thread.run_sync(work, limiter=state_of(request).lanes[lane])
    raise ClientDisconnect
