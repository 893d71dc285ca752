"""Who may call: API keys, read keys, and the Host and Origin checks."""

import hashlib
import hmac
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from ipaddress import ip_address

from starlette.routing import BaseRoute, Route

from qgp.api.problems import ForbiddenError, UnauthorizedError
from qgp.settings import Settings

_PROBES = ("/health", "/ready")
# The page must load before it can ask for a key. None of these holds a user's data.
_PUBLIC = re.compile(r"/|/docs|/openapi\.json|/(static|examples)/.*")
_ROWS = re.compile(
    r"/models/[^/]+/(export|outcomes|backtest)\n?"
)  # a route matches before a last newline too
_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})


def is_public(path: str) -> bool:
    return path in _PROBES or _PUBLIC.fullmatch(path) is not None


def _digest(key: str) -> bytes:
    """Digests are all of one length, so comparing them reveals no key's length either."""
    return hashlib.sha256(key.encode()).digest()


def _sent_key(authorization: str) -> bytes:
    """The digest of the key in an Authorization header."""
    scheme, _, key = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise UnauthorizedError("This server needs an API key, sent as 'Authorization: Bearer KEY'.")
    return _digest(key.strip())


def _among(digest: bytes, digests: Iterable[bytes]) -> bool:
    return sum(hmac.compare_digest(digest, known) for known in digests) > 0


@lru_cache(maxsize=64)
def _hostname(address: str) -> str:
    """`https://Example.org:8000` and `[::1]:8000` give `example.org` and `::1`."""
    host = address.lower().split("://", 1)[-1]
    return host if _is_address(host) else re.sub(r":\d*$", "", host).strip("[]")


@lru_cache(maxsize=64)
def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


class Access:
    """A read key may use the `reading` routes, and any GET but those of rows. Others ask `is_full`."""

    def __init__(self, settings: Settings, reading: Iterable[BaseRoute] = ()) -> None:
        self._reading = [route for route in reading if isinstance(route, Route)]
        self._writers = [_digest(key) for key in settings.api_keys]
        self._readers = [_digest(key) for key in settings.read_keys]
        self._keyed = bool(self._writers or self._readers)
        named = {_hostname(host) for host in settings.allowed_hosts}
        self._hosts = _LOOPBACK | named
        self._origins = named  # not loopback, where any program may serve a page on another port
        # A page elsewhere has no key, so with keys the list applies only if someone wrote one.
        self._any_host = "*" in named or (self._keyed and not named)

    def check(self, method: str, path: str, headers: Mapping[str, str]) -> None:
        """Raise unless this request may go on."""
        if path in _PROBES:
            return
        self._check_site(headers.get("host", ""), headers.get("origin"))
        if self._keyed and not is_public(path):
            self._check_key(method, path, headers.get("authorization", ""))

    def is_full(self, headers: Mapping[str, str]) -> bool:
        """Whether a request that has passed `check` may do everything."""
        return not self._keyed or _among(_sent_key(headers.get("authorization", "")), self._writers)

    def _check_site(self, host: str, origin: str | None) -> None:
        # DNS rebinding needs a name, so a caller that uses a bare address is no rebound page.
        name = _hostname(host)
        if not (self._any_host or name in self._hosts or _is_address(name)):
            raise ForbiddenError(
                f"This server does not answer to the host {name[:100]!r}. Add it to QGP_ALLOWED_HOSTS.",
                "host_not_allowed",
            )
        if origin is None or (self._any_host and self._keyed):
            return
        if origin.split("://", 1)[-1].lower() != host.lower() and _hostname(origin) not in self._origins:
            raise ForbiddenError(
                f"Pages from {origin[:100]!r} may not call this server. Add their host to QGP_ALLOWED_HOSTS.",
                "origin_not_allowed",
            )

    def _check_key(self, method: str, path: str, authorization: str) -> None:
        digest = _sent_key(authorization)
        writes, reads = _among(digest, self._writers), _among(digest, self._readers)
        if not (writes or reads):
            raise UnauthorizedError("The API key is not one that this server knows.")
        if not writes and method == "GET" and _ROWS.fullmatch(path):
            raise ForbiddenError(
                "Exports, outcomes and backtests hold rows, so they need a full key.", "read_only_key"
            )
        if not (writes or method == "GET" or self._only_reads(method, path)):
            raise ForbiddenError("This key may only read and predict.", "read_only_key")

    def _only_reads(self, method: str, path: str) -> bool:
        return any(
            method in (route.methods or ()) and route.path_regex.match(path) for route in self._reading
        )
