"""One request to the server: its body, its retries, and its error as one of ours."""

import re
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx
import orjson

from qgp.errors import (
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    QgpError,
    QueueFullError,
    UnavailableError,
)
from qgp.replies import Model

_ERRORS: dict[int, type[QgpError]] = {
    404: NotFoundError,
    408: UnavailableError,
    409: ConflictError,
    413: LimitError,
    415: InputError,
    422: InputError,
    429: QueueFullError,
    502: UnavailableError,
    503: UnavailableError,
    504: UnavailableError,
}
_CONNECT_SECONDS = 10.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0


@dataclass(frozen=True)
class Body:
    """A request's body and query. A file is opened afresh for each try."""

    content: bytes | Path | None = None
    media_type: str | None = None
    query: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def json(cls, fields: Mapping[str, Any]) -> "Body":
        try:
            # A cell that JSON cannot hold goes as an object, which the server refuses only if it is used.
            content = orjson.dumps(given(fields), lambda _: {}, orjson.OPT_SERIALIZE_NUMPY)
        except orjson.JSONEncodeError as error:
            raise InputError(f"The request cannot be written as JSON: {error}.") from None
        return cls(content, "application/json")

    @contextmanager
    def opened(self) -> Iterator[bytes | BinaryIO | None]:
        if isinstance(self.content, Path):
            with self.content.open("rb") as file:
                yield file
        else:
            yield self.content


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without the fields that were not set, so that the server's defaults apply."""
    return {name: value for name, value in fields.items() if value is not None}


def model_path(model: str | Model) -> str:
    return f"/models/{_segment(model if isinstance(model, str) else model.id)}"


def name_path(name: str) -> str:
    return f"/names/{_segment(name)}"


def _segment(name: str) -> str:
    """A name as one part of a path, which cannot lead to another route."""
    if not name.strip(".") or "/" in name:
        raise InputError(f"{name!r} is not a model's name or id.")
    return quote(name, safe="")


def _address(url: str) -> httpx.URL:
    shown = re.sub(r"[^/]*@", "", url)  # without a password
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        raise InputError(f"{shown!r} is not a server's address, such as http://HOST:PORT.") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(f"A server's address starts with http:// or https://, and {shown!r} does not.")
    return address


def _is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


class Transport:
    """Any request may be repeated: one that adds has an idempotency key, and one that removes names an id.

    One that changes a name has neither, and brings a check to `send`.
    """

    def __init__(self, url: str, api_key: str | None, timeout: float, retry_seconds: float) -> None:
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InputError("The API key holds a character that is not printable ASCII.")
        address = _address(url)
        if api_key and address.userinfo:
            raise InputError(
                "The address has a user and password, which would take the API key's place in the "
                "Authorization header. Leave out one of the two."
            )
        self._url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._retry_seconds = retry_seconds
        self._has_answered = False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            # Given a transport, httpx leaves out the proxies that the environment names.
            transport=httpx.HTTPTransport() if _is_this_machine(address.host) else None,
        )
        # Scripts and notebooks rarely close a client, so its connections also end when it is dropped.
        self.close = weakref.finalize(self, self._http.close)

    def json(
        self, method: str, path: str, body: Body | None = None, headers: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        response = self.send(method, path, body, {"Accept": "application/json", **(headers or {})})
        reply: dict[str, Any] = orjson.loads(response.content)
        return reply

    def send(
        self,
        method: str,
        path: str,
        body: Body | None = None,
        headers: Mapping[str, str] | None = None,
        check_repeat: Callable[[], None] = lambda: None,
    ) -> httpx.Response:
        """The reply, which is of the type in `Accept`, and so no login page of a proxy's.

        check_repeat: raises if the request, which may have been carried out, must not be sent again.
        """
        body = body or Body()
        headers = given({"Content-Type": body.media_type, **(headers or {})})
        pause, deadline, may_be_done = _FIRST_PAUSE, None, False
        while True:
            try:
                with body.opened() as content:
                    response = self._http.request(
                        method, path, params=given(body.query), content=content, headers=headers
                    )
            except httpx.ReadTimeout:
                raise UnavailableError(f"{self._url} took too long to answer.", "timeout") from None
            except httpx.TransportError as error:
                # A server that has answered is likely restarting. One that never has is likely not there.
                refusal, passing, asked = self._absent(error), self._has_answered, ""
                may_be_done |= not isinstance(error, httpx.ConnectError)
            else:
                self._has_answered = True
                if response.is_success:
                    return self._of_type(response, headers.get("Accept", ""))
                if may_be_done and (method, response.status_code) == ("DELETE", 404):
                    return response  # the try whose reply was lost has deleted it
                refusal, asked = self._refusal(response), response.headers.get("Retry-After", "")
                passing = isinstance(refusal, QueueFullError | UnavailableError)
                may_be_done |= isinstance(refusal, UnavailableError)
            deadline = deadline or time.monotonic() + self._retry_seconds
            seconds = int(asked) if asked.isdecimal() else pause
            if not passing or time.monotonic() + seconds >= deadline:
                raise refusal
            time.sleep(seconds)
            if may_be_done:
                check_repeat()
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _of_type(self, response: httpx.Response, media_type: str) -> httpx.Response:
        if not response.headers.get("Content-Type", "").startswith(media_type):
            raise QgpError(self._foreign(response), "unexpected_reply")
        return response

    def _absent(self, error: httpx.TransportError) -> QgpError:
        advice = "Start one with `qgp serve`, or set QGP_URL to another's address."
        return UnavailableError(f"No server answers at {self._url} ({error}). {advice}", "no_server")

    def _refusal(self, response: httpx.Response) -> QgpError:
        kind = _ERRORS.get(response.status_code, QgpError)
        if not response.headers.get("Content-Type", "").startswith("application/problem+json"):
            return kind(self._foreign(response), "unexpected_reply")
        problem = response.json()
        advice = " Set QGP_API_KEY to one of the server's keys." if response.status_code == 401 else ""
        return kind(problem["detail"] + advice, problem["code"])

    def _foreign(self, response: httpx.Response) -> str:
        status = f"{response.status_code} {response.reason_phrase}"
        return (
            f"{self._url} answered {status}, but not as a qgp server does. Check the address and any proxy."
        )


def once(key: str | None = None) -> dict[str, str]:
    """The header with which a repeat after a lost reply changes nothing."""
    return {"Idempotency-Key": key or uuid.uuid4().hex}
