"""One request's messages, in and out."""

import asyncio
import os
import re
from contextlib import suppress

from starlette.types import Message, Receive, Send

from qgp.api.problems import StalledError

_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_SKIPPED_BYTES = 2**20  # the server reads past an unread body this small, and keeps the connection
_LINGER_SECONDS = 1


class Exchange:
    def __init__(self, headers: dict[str, str], receive: Receive, send: Send, stall_seconds: float) -> None:
        self._receive, self._send, self._stall_seconds = receive, send, stall_seconds
        given = headers.get("x-request-id", "")
        self.id = given if _REQUEST_ID.fullmatch(given) else os.urandom(8).hex()
        self.status = 0
        length, is_chunked = int(headers.get("content-length", 0)), "transfer-encoding" in headers
        self._arriving = is_chunked or length > 0
        self._must_close = is_chunked or length > _SKIPPED_BYTES  # if the reply comes before the body's end

    async def receive(self) -> Message:
        if not self._arriving or self.status:
            return await self._next()
        try:
            async with asyncio.timeout(self._stall_seconds):
                return await self._next()
        except TimeoutError:
            self._must_close = True
            detail = f"Nothing more of the upload came for {self._stall_seconds:g} s (QGP_STALL_SECONDS)."
            raise StalledError(detail) from None

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.id.encode())]
            if self._must_close:
                message["headers"].append((b"connection", b"close"))
        elif self._must_close and not message.get("more_body"):
            # A refused upload must be cut off, or it may never end. But closing at once resets the
            # connection, and some clients then lose the reply: so send it, and read on for a moment.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while self._arriving:
                        await self._next()
            message = {"type": "http.response.body"}
        await self._send(message)

    async def _next(self) -> Message:
        message = await self._receive()
        self._arriving = self._must_close = message.get("more_body", False)
        return message
