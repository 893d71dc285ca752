"""Routes for whoever runs the service."""

from anyio import to_thread
from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response

from qgp.api.schemas import replies
from qgp.api.specification import described
from qgp.api.state import HEADERS, state_of
from qgp.api.transport.encoding import json_reply

router = APIRouter(tags=["Operations"])


@router.get("/health", **described(replies.Health, only=()))
async def health(request: Request) -> Response:
    """The process lives."""
    return json_reply({"status": "ok"})


@router.get("/ready", **described(replies.Health, only=(503,)))
async def ready(request: Request) -> Response:
    """The database and the store answer and can be written, and the disk has room."""
    await to_thread.run_sync(state_of(request).service.check)
    return json_reply({"status": "ok"})


@router.get("/whoami", **described(replies.Caller, only=(401, 403)))
async def whoami(request: Request) -> Response:
    """What the request's key may do."""
    is_full = state_of(request).access.is_full(request.scope[HEADERS])
    return json_reply({"access": "full" if is_full else "read"})


@router.get("/metrics", **described(None, only=(401, 403), media_type="text/plain"))
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(
        await to_thread.run_sync(state_of(request).metrics.text), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )
