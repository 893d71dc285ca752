"""Replies as bytes."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel
from starlette.responses import Response, StreamingResponse

from qgp.models.answers.evaluation import GroupScores
from qgp.tables import Notice

JSON = "application/json"
_PIECE = 50_000  # numbers; the encoder holds the interpreter's lock, here for a few milliseconds
# Proxies allow headers a few kilobytes in all. The causes of bad rows get the most room.
_HEADER_WARNINGS, _MESSAGE_LENGTH, _CAUSES_LENGTH = 8, 200, 800

_Sliced = np.ndarray | GroupScores


def json_reply(fields: Mapping[str, Any]) -> Response:
    """An object whose values may be arrays. A large one is written in pieces as it is sent."""
    if sum(value.size for value in fields.values() if isinstance(value, _Sliced)) > _PIECE:
        return StreamingResponse(_pieces(fields), media_type=JSON)
    return Response(_dumps(fields), media_type=JSON)


def csv_reply(lines: Iterator[bytes], model_id: str, warnings: list[Notice], outcomes: int = 0) -> Response:
    """What has no place among the rows goes in headers."""
    short = [
        {
            "code": notice["code"],
            "message": notice["message"][: _CAUSES_LENGTH if "causes" in notice else _MESSAGE_LENGTH],
            "count": notice.get("count"),
        }
        for notice in warnings[:_HEADER_WARNINGS]
    ]
    headers = {
        "QGP-Model": model_id,
        "QGP-Outcomes": str(outcomes),
        "QGP-Warnings": json.dumps(short).replace("\x7f", "\\u007f"),
    }
    return StreamingResponse(lines, headers=headers, media_type="text/csv")


def record_reply(reply: BaseModel, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(reply.model_dump_json(exclude_unset=True), status, headers, JSON)


def _dumps(value: Any) -> bytes:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    """What orjson cannot read in place."""
    return value.tolist() if isinstance(value, np.ndarray) else list(value)


def _pieces(fields: Mapping[str, Any]) -> Iterator[bytes]:
    for index, (name, value) in enumerate(fields.items()):
        yield (b"," if index else b"{") + _dumps(name) + b":"
        yield from _value(value)
    yield b"}"


def _value(value: Any) -> Iterator[bytes]:
    if not isinstance(value, _Sliced) or value.size <= _PIECE:
        yield _dumps(value)
        return
    rows = _PIECE // (value.size // len(value))
    for start in range(0, len(value), rows or 1):
        before = b"," if start else b"["
        if rows:
            yield before + _dumps(value[start : start + rows])[1:-1]
        else:
            yield before
            yield from _value(value[start])
    yield b"]"
