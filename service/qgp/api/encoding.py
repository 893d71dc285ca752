"""Replies as bytes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel
from starlette.responses import Response, StreamingResponse

JSON = "application/json"
_PIECE = 50_000  # numbers; the encoder holds the interpreter's lock, here for a few milliseconds


def json_reply(fields: Mapping[str, Any]) -> Response:
    """An object whose values may be arrays. A large one is written in pieces as it is sent."""
    if sum(value.size for value in fields.values() if isinstance(value, np.ndarray)) > _PIECE:
        return StreamingResponse(_pieces(fields), media_type=JSON)
    return Response(_dumps(fields), media_type=JSON)


def record_reply(reply: BaseModel, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(reply.model_dump_json(exclude_unset=True), status, headers, JSON)


def _dumps(value: Any) -> bytes:
    # orjson hands `default` the arrays that it cannot read in place.
    return orjson.dumps(value, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)


def _pieces(fields: Mapping[str, Any]) -> Iterator[bytes]:
    for index, (name, value) in enumerate(fields.items()):
        yield (b"," if index else b"{") + _dumps(name) + b":"
        yield from _array(value) if isinstance(value, np.ndarray) else [_dumps(value)]
    yield b"}"


def _array(array: np.ndarray) -> Iterator[bytes]:
    if array.size <= _PIECE:
        yield _dumps(np.ascontiguousarray(array))
        return
    rows = _PIECE // (array.size // len(array))
    for start in range(0, len(array), rows or 1):
        before = b"," if start else b"["
        if rows:
            yield before + _dumps(np.ascontiguousarray(array[start : start + rows]))[1:-1]
        else:
            yield before
            yield from _array(array[start])
    yield b"]"
