"""uvicorn's HTTP connection, with what a server that faces its clients directly needs beyond it."""

import asyncio
from http import HTTPStatus
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from qgp.api.problems import BadRequestError, out_of_memory, refusal
from qgp.errors import QgpError

_LONGEST_HEAD = 2**20  # bytes of a request's line and headers; the parser would gather them without end


class Connection(HttpToolsProtocol):
    """It declines upgrades, drops a client that stalls, and refuses what it cannot parse with a problem."""

    def __init__(self, stall_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._stall_seconds = stall_seconds
        self._head_bytes = 0
        self._in_head = True
        self._pauses = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except BadRequestError as error:
            self._refuse(error)
        except httptools.HttpParserError as error:
            no_memory = isinstance(error.__context__, MemoryError)
            self._refuse(
                out_of_memory() if no_memory else BadRequestError("The request is not valid HTTP/1.1.")
            )

    def on_headers_complete(self) -> None:
        self._in_head, self._head_bytes = False, 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_head = True
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def pause_writing(self) -> None:
        self._pauses += 1
        super().pause_writing()

    def _parse(self, data: bytes) -> None:
        self._head_bytes += len(data) if self._in_head else 0
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                # Java's client and `curl --http2` offer HTTP/2 this way. The parser has then skipped
                # the body, so a new one reads the request again without the offer.
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
        if self._head_bytes > _LONGEST_HEAD:
            raise BadRequestError(f"The request's line and headers have more than {_LONGEST_HEAD:,} bytes.")

    def _head_without_upgrade(self) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":  # an upgrade with no header to remove
            raise BadRequestError("This server is not a proxy.")
        headers = b"".join(b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade")
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, headers)

    def _refuse(self, error: QgpError) -> None:
        if not (self.cycle and self.cycle.response_started and not self.cycle.response_complete):
            reply = refusal(error)
            status = f"HTTP/1.1 {reply.status_code} {HTTPStatus(reply.status_code).phrase}\r\n"
            headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
            self.transport.write(status.encode() + headers + b"connection: close\r\n\r\n" + reply.body)
        self.transport.close()

    def _check_later(self) -> None:
        self._timer = self.loop.call_later(self._stall_seconds, self._check, self._awaited())

    def _check(self, before: tuple[int, ...] | None) -> None:
        if before is not None and before == self._awaited():
            self.transport.abort()  # `close` would wait for the client to read what is left
        else:
            self._check_later()

    def _awaited(self) -> tuple[int, ...] | None:
        """None unless the connection waits for its client; and then a mark that changes with any progress.

        The middleware times a request's body, and uvicorn the pause between two requests.
        """
        if unsent := self.transport.get_write_buffer_size():
            return self._pauses, unsent
        is_between_requests = self.cycle is None or self.cycle.response_complete
        return (id(self.cycle),) if is_between_requests and not self.timeout_keep_alive_task else None
