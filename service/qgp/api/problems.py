"""Every error as an RFC 9457 problem. This is the one place that gives errors their HTTP status."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match, Route

from qgp.errors import (
    ConflictError,
    FitError,
    InputError,
    LimitError,
    NotFoundError,
    QgpError,
    QueueFullError,
    UnavailableError,
)

MEDIA_TYPE = "application/problem+json"


class UnauthorizedError(QgpError):
    code = "unauthorized"


class ForbiddenError(QgpError):
    code = "forbidden"


class MediaTypeError(InputError):
    code = "unsupported_media_type"


class BadRequestError(QgpError):
    code = "bad_request"


class StalledError(QgpError):
    code = "request_timeout"


class BusyError(QueueFullError):
    code = "server_busy"


_STATUS: dict[type, int] = {
    BadRequestError: 400,
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    StalledError: 408,
    ConflictError: 409,
    LimitError: 413,
    MediaTypeError: 415,
    InputError: 422,
    FitError: 422,
    QueueFullError: 429,
    UnavailableError: 503,
    QgpError: 500,
}
_HEADERS: dict[type, dict[str, str]] = {
    UnauthorizedError: {"WWW-Authenticate": "Bearer"},
    BusyError: {"Retry-After": "2"},
    QueueFullError: {"Retry-After": "5"},
    UnavailableError: {"Retry-After": "2"},
}


def out_of_memory() -> LimitError:
    return LimitError("This server has too little memory for the request.", "out_of_memory")


def problem(status: int, code: str, detail: str) -> dict[str, str | int]:
    # The detail may quote a lone surrogate from the request, which no JSON reply can hold.
    detail = detail.encode(errors="backslashreplace").decode()
    title = HTTPStatus(status).phrase
    return {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}


def _reply(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse(problem(status, code, detail), status, headers, MEDIA_TYPE)


def refusal(error: QgpError) -> Response:
    kinds = type(error).__mro__
    status = next(_STATUS[kind] for kind in kinds if kind in _STATUS)
    headers = next((_HEADERS[kind] for kind in kinds if kind in _HEADERS), None)
    return _reply(status, error.code, error.detail, headers)


async def routing_refusal(request: Request, error: HTTPException) -> Response:
    """The router's own errors: no such path, or not with this method."""
    path = request.scope["path"][:200]
    if error.status_code == 405:
        # The router names only the methods of the first route with this path.
        routes = [route for route in request.app.routes if isinstance(route, Route)]
        found = [route for route in routes if route.matches(request.scope)[0] != Match.NONE]
        found = [route for route in found if not route.param_convertors] or found  # a fixed path comes first
        allowed = ", ".join(sorted({method for route in found for method in route.methods or ()})) or "GET"
        detail = f"{path} takes {allowed}, not {request.method}."
        return _reply(405, "method_not_allowed", detail, {"Allow": allowed})
    return _reply(404, "not_found", f"There is no route {path}. See /docs for those there are.")
