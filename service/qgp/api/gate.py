"""What every request passes: an id, the access check, errors as problems, a log line and metrics.

It is one plain ASGI middleware, since each layer more would show in the time of a small request.
"""

import asyncio
import logging
import os
import re
import time
from contextlib import suppress

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qgp import logs
from qgp.api.access import Access
from qgp.api.backend import HEADERS, MODEL_ID
from qgp.api.metrics import Metrics
from qgp.api.problems import refusal
from qgp.errors import LimitError, QgpError

_log = logging.getLogger("qgp.api")

_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_CLIENT_LEFT = 499  # as nginx logs it
_SKIPPED_BYTES = 2**20  # the server reads past an unread body this small, and keeps the connection
_LINGER_SECONDS = 1


class Gate:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, method = time.perf_counter(), scope["method"]
        if method == "HEAD":
            scope = {**scope, "method": "GET"}  # a copy, so that the server still leaves the body out
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        scope[HEADERS] = headers
        exchange = _Exchange(headers, receive, send)
        with logs.context(request_id=exchange.id):
            code = None
            try:
                self._access.check(scope["method"], scope["path"], headers)
                await self._app(scope, exchange.receive, exchange.send)
            except ClientDisconnect:
                exchange.status = _CLIENT_LEFT
            except Exception as error:
                if exchange.status:
                    raise  # the reply has begun, so only a broken connection can tell the caller
                known = _as_known(error, exchange.id)
                code = known.code
                await refusal(known)(scope, exchange.receive, exchange.send)
            # The template, never the path or query: those are the caller's text, and might hold a key.
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - start
            self._metrics.observe(method, route, exchange.status, seconds)
            fields = {
                "method": method,
                "route": route,
                "status": exchange.status,
                "ms": round(1e3 * seconds, 2),
            }
            if MODEL_ID in scope:
                fields["model_id"] = scope[MODEL_ID]
            if code:
                fields["code"] = code
            _log.info("request", extra=fields)
        return None


def _as_known(error: Exception, request_id: str) -> QgpError:
    if isinstance(error, QgpError):
        return error
    _log.exception("request failed")
    if isinstance(error, MemoryError):
        return LimitError("This server has too little memory for the request.", "out_of_memory")
    return QgpError(
        f"The server failed. Its log has the cause, under request {request_id}.", "internal_error"
    )


class _Exchange:
    """One request's messages, in and out."""

    def __init__(self, headers: dict[str, str], receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        given = headers.get("x-request-id", "")
        self.id = given if _REQUEST_ID.fullmatch(given) else os.urandom(8).hex()
        self.status = 0
        self._arriving = (
            "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _SKIPPED_BYTES
        )

    async def receive(self) -> Message:
        message = await self._receive()
        self._arriving = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.id.encode())]
            if self._arriving:
                message["headers"].append((b"connection", b"close"))
        elif self._arriving and not message.get("more_body"):
            # A refused upload must be cut off, or it may never end. But closing at once resets the
            # connection, and some clients then lose the reply: so send it, and read on for a moment.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while self._arriving:
                        await self.receive()
            message = {"type": "http.response.body"}
        await self._send(message)
