"""What the routes work with, and where their work runs."""

import re
from collections.abc import Callable
from typing import Literal, TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request

from qgp.errors import NotFoundError
from qgp.jobs import Service
from qgp.models import Model
from qgp.settings import Settings

T = TypeVar("T")

Lane = Literal["upload", "large upload", "answer", "large answer", "chart"]

# Keys in a request's scope: the headers as the gate has decoded them, and the id for its log line.
HEADERS, MODEL_ID = "qgp.headers", "qgp.model_id"
# Work queues only behind its own kind, and database calls behind none of it. The narrow lanes
# bound the memory that large tables take.
_THREADS: dict[Lane, int] = {"upload": 4, "large upload": 2, "answer": 4, "large answer": 2, "chart": 2}
_REFERENCE = re.compile(r"[\w.-]{1,100}", re.ASCII)


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.service = Service(settings)
        self.closing: Callable[[], bool] = lambda: False
        self._lanes = {lane: CapacityLimiter(threads) for lane, threads in _THREADS.items()}

    async def run(self, lane: Lane, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, limiter=self._lanes[lane])


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


def checked(reference: str) -> str:
    """An id or a name, kept from the database if it can be neither."""
    if not _REFERENCE.fullmatch(reference):
        raise NotFoundError(f"No model has the id or name {reference[:100]!r}.")
    return reference


async def load_model(request: Request) -> tuple[str, Model]:
    """The id and the model that the path names. A cached one costs no thread and no query."""
    service, reference = backend_of(request).service, request.path_params["id"]
    found = service.cached(reference) or await to_thread.run_sync(service.load, checked(reference))
    request.scope[MODEL_ID] = found[0]
    return found
