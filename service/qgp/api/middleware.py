"""What every request passes: an id, the access check, errors as problems, a log line and metrics.

It is one plain ASGI middleware, since each layer more would show in the time of a small request.
"""

import asyncio
import logging
import re
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from qgp import logs
from qgp.api.admission.access import Access
from qgp.api.admission.memory import Claim
from qgp.api.problems import out_of_memory, refusal
from qgp.api.state import CLAIM, HEADERS, MODEL_ID, AppState
from qgp.api.transport.exchange import Exchange
from qgp.errors import QgpError, UnavailableError
from qgp.settings import PATH_PREFIX

_log = logging.getLogger("qgp.api")

_CLIENT_LEFT = 499  # as nginx logs it
_STOPPING = "The server is stopping. Send the request again."


class RequestMiddleware:
    def __init__(self, app: ASGIApp, access: Access, state: AppState) -> None:
        self._app, self._access, self._state = app, access, state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, method = time.perf_counter(), scope["method"]
        if method == "HEAD":
            scope = {**scope, "method": "GET"}  # a copy, so that the server still leaves the body out
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        scope[HEADERS], scope[CLAIM] = headers, Claim(self._state.budget)
        exchange = Exchange(headers, receive, send, self._state.settings.stall_seconds)
        with logs.context(request_id=exchange.id):
            try:
                code = await self._respond(scope, exchange)
            finally:
                scope[CLAIM].release()
            self._record(scope, method, exchange.status, code, time.perf_counter() - start)
        return None

    async def _respond(self, scope: Scope, exchange: Exchange) -> str | None:
        """Send the reply, and return its error's code if it is one."""
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if prefix := self._prefix(scope[HEADERS]):
            scope["root_path"], scope["path"] = prefix, prefix + path  # in ASGI, the path includes it
        try:
            self._access.check(scope["method"], path, scope[HEADERS])
            await self._app(scope, exchange.receive, exchange.send)
            return None
        except ClientDisconnect:
            exchange.status = _CLIENT_LEFT
            return None
        except asyncio.CancelledError:  # how a stopping server ends the requests that outlast its patience
            if not exchange.status:
                await refusal(UnavailableError(_STOPPING))(scope, exchange.receive, exchange.send)
            return UnavailableError.code
        except Exception as error:
            if exchange.status:
                raise  # the reply has begun, so only a broken connection can tell the caller
            known = _as_known(error, exchange.id)
            await refusal(known)(scope, exchange.receive, exchange.send)
            return known.code

    def _prefix(self, headers: dict[str, str]) -> str:
        """The sub-path that a proxy has taken off the request's path, if any."""
        if configured := self._state.settings.root_path:
            return configured
        forwarded = headers.get("x-forwarded-prefix")
        return forwarded.rstrip("/") if forwarded and re.fullmatch(PATH_PREFIX, forwarded) else ""

    def _record(self, scope: Scope, method: str, status: int, code: str | None, seconds: float) -> None:
        # The template, never the path or query: those are the caller's text, and might hold a key.
        route = getattr(scope.get("route"), "path", "other")
        self._state.metrics.observe(method, route, status, seconds)
        fields = {"method": method, "route": route, "status": status, "ms": round(1e3 * seconds, 2)}
        if MODEL_ID in scope:
            fields["model_id"] = scope[MODEL_ID]
        if code:
            fields["code"] = code
        _log.info("request", extra=fields)


def _as_known(error: Exception, request_id: str) -> QgpError:
    if isinstance(error, QgpError):
        return error
    _log.exception("request failed")
    if isinstance(error, MemoryError):
        return out_of_memory()
    return QgpError(
        f"The server failed. Its log has the cause, under request {request_id}.", "internal_error"
    )
