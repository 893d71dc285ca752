"""Request bodies: watched for limits as they arrive, spooled to disk, and parsed off the event loop."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from anyio import to_thread
from starlette.requests import Request

from qgp.api.admission import estimates
from qgp.api.handling import work
from qgp.api.problems import MediaTypeError
from qgp.api.schemas.fields import Fields, FileFields, TableFields
from qgp.api.schemas.validation import F, Query, names, query_of, validate
from qgp.api.state import CLAIM, HEADERS, Lane, state_of
from qgp.api.transport import documents, media
from qgp.api.transport.spool import spool
from qgp.errors import InputError, LimitError
from qgp.tables import FileOptions, Limits, UploadWatch, read_file
from qgp.tables.files import NO_OPTIONS

_HEAD_BYTES = 64  # enough to tell formats apart
_INLINE_BYTES = 4096  # JSON this short is parsed sooner than a thread would wake
_MEMORY_BYTES = 2**18
_LARGE_BYTES = 2**22


class EmptyBodyError(InputError):
    code = "empty_body"


@dataclass(frozen=True)
class Body:
    """A whole request: as bytes if it is short, which needs no room on the disk, and else as a file."""

    request: Request
    format: media.BodyFormat
    content: bytes | Path
    size: int
    query: Query
    options: FileOptions

    @property
    def lane(self) -> Lane:
        return "large upload" if self.size > _LARGE_BYTES else "upload"

    def fingerprint(self) -> str:
        """The same for two requests that ask for the same model, however long each waits for it."""
        query = sorted(item for item in self.query.items() if item[0] != "wait")
        digest = hashlib.sha256(ascii((self.format, self.options.encoding, query)).encode())
        if isinstance(self.content, bytes):
            digest.update(self.content)
        else:
            with self.content.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    def parse(self, schema: type[F]) -> F:
        """The request's fields, with `x` as a `Table`. This blocks, and claims the memory that it takes."""
        claim = self.request.scope[CLAIM]
        claim.hold(estimates.parsing_bytes(self.format, self.size))
        fields = self._parse(schema)
        if isinstance(fields, TableFields) and fields.x is not None:
            claim.hold(estimates.table_bytes(fields.x))
        return fields

    async def fields(self, schema: type[F]) -> F:
        if self.format == "json" and self.size <= _INLINE_BYTES:
            return self._parse(schema)
        return await work.run(self.request, self.lane, lambda: self.parse(schema))

    def _parse(self, schema: type[F]) -> F:
        limits = state_of(self.request).limits
        if self.format == "json":
            fields = validate(schema, documents.parse(self.content, limits), self.query)
        else:
            fields = validate(schema, {"x": None}, self.query)
            fields = fields.model_copy(
                update={"x": read_file(self.content, self.format, self.options, limits)}
            )
        if isinstance(fields, TableFields) and fields.x is not None and (fields.missing or fields.zero):
            fields = fields.model_copy(
                update={"x": fields.x.with_missing(fields.missing).with_zero(fields.zero)}
            )
        return fields


@cache
def query_keys(schema: type[Fields], also: type[Fields] = Fields) -> frozenset[str]:
    """What a route with this body takes in its query string, beside the fields of `also`."""
    beside = (names(schema) | names(FileFields)) - {"x"} if "x" in names(schema) else frozenset()
    return beside | names(also)


@asynccontextmanager
async def receive(request: Request, schema: type[Fields], also: type[Fields] = Fields) -> AsyncIterator[Body]:
    """The request's body, and its file for as long as the block lasts. `also` adds query keys."""
    state, headers = state_of(request), request.scope[HEADERS]
    query = query_of(request, query_keys(schema, also))
    declared, charset = media.declared_format(headers.get("content-type", ""))
    if headers.get("content-encoding", "identity") != "identity":
        raise MediaTypeError(media.COMPRESSED)
    _check_length(int(headers.get("content-length", 0)), declared, state.limits)

    chunks, head = request.stream(), b""
    async for chunk in chunks:
        head += chunk
        if declared or len(head) >= _HEAD_BYTES:
            break
    if not head:
        raise EmptyBodyError("The upload is empty. Send JSON, or a table as a file.")
    kind = declared or media.format_of(head)
    if kind != "json" and "x" not in names(schema):
        raise MediaTypeError("This route takes JSON only.")
    options = _options(kind, query, charset)
    watch = UploadWatch(kind, state.limits, options)
    head = await _start(kind, head, chunks, watch)
    if len(head) < _MEMORY_BYTES:
        if kind == "csv" and media.is_one_line(head):
            refusal = InputError if declared else MediaTypeError
            raise refusal(f"The file is one line, but a table needs a header and rows. {media.LINE_ENDS}")
        yield Body(request, kind, head, len(head), query, options)
        return
    request.scope[CLAIM].hold(estimates.ARRIVING_BYTES)
    path, size = await spool(state.settings.upload_dir, head, chunks, watch)
    try:
        yield Body(request, kind, path, size, query, options)
    finally:
        await to_thread.run_sync(path.unlink, True)


async def _start(
    kind: media.BodyFormat, head: bytes, rest: AsyncIterator[bytes], watch: UploadWatch
) -> bytes:
    """The whole body if it is short, or else at least `_MEMORY_BYTES` of it."""
    try:
        watch.feed(head)
        async for chunk in rest:
            if chunk:
                head += chunk
                watch.feed(chunk)
            if len(head) >= _MEMORY_BYTES:
                break
    except LimitError as error:
        if kind == "csv" and media.is_one_line(head):
            raise LimitError(f"{error.detail} It is all on one line so far. {media.LINE_ENDS}") from None
        raise
    return head


def _check_length(length: int, kind: media.BodyFormat | None, limits: Limits) -> None:
    """Refuse a body that announces too many bytes, before the first of them is sent."""
    if length > limits.max_bytes:
        raise limits.exceeded("max_bytes", f"The upload has {length:,} bytes")
    if kind == "json" and length > limits.max_json_bytes:
        raise limits.exceeded("max_json_bytes", f"The JSON body has {length:,} bytes (a file may have more)")


def _options(kind: media.BodyFormat, query: Query, charset: str | None) -> FileOptions:
    if kind == "json":
        if query and (given := query.keys() & names(FileFields)):
            raise InputError(f"{min(given)!r} applies to files, and this body is JSON.")
        return NO_OPTIONS
    options: dict[str, Any] = validate(FileFields, {}, query).model_dump()
    if kind == "csv" and options["encoding"] is None:
        options["encoding"] = charset
    return FileOptions(**options)
