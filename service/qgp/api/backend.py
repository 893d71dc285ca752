"""What the routes work with, and where their work runs."""

import re
from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request

from qgp.errors import NotFoundError
from qgp.jobs import Service
from qgp.models import Model
from qgp.settings import Settings

T = TypeVar("T")

MODEL_ID = "qgp.model_id"  # the key in a request's scope that the log line reads
_REFERENCE = re.compile(r"[\w.-]{1,100}", re.ASCII)


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.service = Service(settings)
        self.closing: Callable[[], bool] = lambda: False
        # Lanes of their own, so that database calls never queue behind computing, nor small
        # tables behind large ones. The narrow one bounds the memory that large tables take.
        self._small, self._large = CapacityLimiter(4), CapacityLimiter(2)

    async def compute(self, work: Callable[[], T], large: bool = False) -> T:
        return await to_thread.run_sync(work, limiter=self._large if large else self._small)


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
