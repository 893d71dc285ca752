"""Routes that move a model between servers, as one file."""

from collections.abc import AsyncIterator
from pathlib import Path

from anyio import to_thread
from fastapi import APIRouter
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from qgp.api.admission import estimates
from qgp.api.handling import work
from qgp.api.problems import MediaTypeError
from qgp.api.routes.training import check_key, new_model_reply
from qgp.api.schemas import replies
from qgp.api.schemas.fields import Fields, IdempotencyKey, ModelReference, Name
from qgp.api.schemas.validation import read_query
from qgp.api.specification import described
from qgp.api.state import CLAIM, HEADERS, MODEL_ID, checked, state_of
from qgp.api.transport import media
from qgp.api.transport.spool import spool
from qgp.jobs import Idempotency, Record
from qgp.models.packing import DIGEST_BYTES, START_BYTES, ModelFileError, header_bytes
from qgp.models.storage import MEDIA_TYPE, Export
from qgp.replies import Model
from qgp.tables import UploadWatch

_COPIES = 3  # of a model: as a file, as arrays, and in the other format

router = APIRouter(tags=["Models"])


class ExportFields(Fields):
    training_rows: bool = Field(True, description="Include the rows that an update needs, if they were kept.")


class ImportFields(Fields):
    name: Name | None = Field(None, description="A name that the model takes over.")


@router.get(
    "/models/{id}/export",
    **described(None, query=ExportFields, media_type=MEDIA_TYPE, errors=(404, 409, 429)),
)
async def export_model(request: Request, id: ModelReference) -> Response:
    """The model as one file of arrays and JSON. It holds training rows, so this needs a full key."""
    with_rows = read_query(request, ExportFields).training_rows
    service = state_of(request).service
    record = await to_thread.run_sync(service.get, checked(id))
    request.scope[MODEL_ID] = record.id
    request.scope[CLAIM].hold(_COPIES * record.stored_bytes)
    content = await work.run(request, "large answer", lambda: service.export(record, with_rows).to_bytes())
    headers = {"Content-Disposition": f'attachment; filename="{record.id}.qgp"', "QGP-Model": record.id}
    return Response(content, headers=headers, media_type=MEDIA_TYPE)


@router.post("/models/import", **described(Model, query=ImportFields, statuses=(201,), upload=MEDIA_TYPE))
async def import_model(request: Request, key: IdempotencyKey = None) -> Response:
    """Store an exported file as a new model, which is ready at once."""
    check_key(key)
    state, name = state_of(request), read_query(request, ImportFields).name
    chunks = request.stream()
    head = await _checked_start(request, chunks)
    watch = UploadWatch("parquet", state.limits)  # which only counts the bytes
    watch.feed(head)
    request.scope[CLAIM].hold(estimates.ARRIVING_BYTES)
    path, size = await spool(state.settings.upload_dir, head, chunks, watch)
    try:
        of_header = estimates.parsing_bytes("json", min(header_bytes(head), size))
        request.scope[CLAIM].hold(_COPIES * size + of_header)
        record = await to_thread.run_sync(
            _adopt, request, path, name, key, limiter=state.lanes["large upload"]
        )
    finally:
        await to_thread.run_sync(path.unlink, True)
    return new_model_reply(request, record, 201)


async def _checked_start(request: Request, chunks: AsyncIterator[bytes]) -> bytes:
    """The body's first bytes. One that is too long or no model's is refused before the rest is read."""
    limits, headers = state_of(request).limits, request.scope[HEADERS]
    if headers.get("content-type", "").startswith("multipart/"):
        raise MediaTypeError("Forms are not read. Send the file itself: curl --data-binary @model.qgp")
    if headers.get("content-encoding", "identity") != "identity":
        raise MediaTypeError(media.COMPRESSED)
    if (length := int(headers.get("content-length", 0))) > limits.max_bytes:
        raise limits.exceeded("max_bytes", f"The body has {length:,} bytes")
    head = b""
    while len(head) < START_BYTES and (chunk := await anext(chunks, b"")):
        head += chunk
    if header_bytes(head) > limits.max_json_bytes:
        raise ModelFileError("The model file's header is longer than QGP_MAX_JSON_BYTES, or is altered.")
    return head


def _adopt(request: Request, path: Path, name: str | None, key: str | None) -> Record:
    content = path.read_bytes()
    export = Export.from_bytes(content)
    try:
        replies.check_summary(export.summary())
    except (LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"The model's record is malformed: {str(error)[:200]}") from None
    idempotency = None if key is None else Idempotency(key, f"import {content[-DIGEST_BYTES:].hex()} {name}")
    return state_of(request).service.intake.adopt(export, name, idempotency)
