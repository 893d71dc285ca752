"""What the routes share for as long as the app runs, and what they keep in a request's scope."""

import re
from typing import Literal

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request

from qgp.api.admission.access import Access
from qgp.api.admission.memory import Budget, budget_bytes
from qgp.api.metrics import Metrics
from qgp.api.waiting import Waiters
from qgp.errors import NotFoundError
from qgp.jobs import Service
from qgp.models import Model
from qgp.settings import Settings
from qgp.tables import Notice

Lane = Literal["upload", "large upload", "answer", "large answer", "chart"]

# Keys in a request's scope: its decoded headers, the id for its log line, and its `Claim` on memory.
HEADERS, MODEL_ID, CLAIM = "qgp.headers", "qgp.model_id", "qgp.claim"
# Work queues only behind its own kind, and database calls behind none of it.
_THREADS: dict[Lane, int] = {"upload": 4, "large upload": 2, "answer": 4, "large answer": 2, "chart": 2}
_REFERENCE = re.compile(r"[\w.-]{1,100}", re.ASCII)


class AppState:
    def __init__(self, settings: Settings, access: Access) -> None:
        self.settings, self.access = settings, access
        self.limits = settings.limits
        self.service = Service(settings)
        self.budget = Budget(budget_bytes(settings))
        self.metrics = Metrics(self.service, self.budget)
        self.lanes = {lane: CapacityLimiter(threads) for lane, threads in _THREADS.items()}
        self.waiters = Waiters(self.service)


def state_of(request: Request) -> AppState:
    state: AppState = request.app.state.qgp
    return state


def checked(reference: str) -> str:
    """An id or a name, kept from the database if it can be neither."""
    if not _REFERENCE.fullmatch(reference):
        raise NotFoundError(f"No model has the id or name {reference[:100]!r}.")
    return reference


async def load_model(request: Request, reference: str, answers: bool = False) -> tuple[str, Model]:
    """The id and the model behind an id or a name. A cached one costs no thread and no query.

    answers: whether the model is to answer, and so needs a name's outcomes and its `name_warnings`.
    """
    service = state_of(request).service
    found = service.models.cached(reference, answers)
    if found is None:
        found = await to_thread.run_sync(
            service.models.serve if answers else service.models.load, checked(reference)
        )
    request.scope[MODEL_ID] = found[0]
    return found


def name_warnings(request: Request, model_id: str) -> list[Notice]:
    """What every answer by the request's name is warned of."""
    return state_of(request).service.monitors.warnings(request.path_params["id"], model_id)
