"""Routes that train, show, name and remove models."""

import asyncio
import re
import time
from contextlib import suppress

from anyio import to_thread
from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from qgp.api import replies
from qgp.api.backend import MODEL_ID, backend_of, checked
from qgp.api.bodies import Body, receive
from qgp.api.encoding import json_reply, record_reply
from qgp.api.fields import Fields, ListFields, NameFields, NamePath, TableFields, TrainFields, WaitFields
from qgp.api.specification import IDEMPOTENCY_KEY, described
from qgp.api.validation import read_query, validate
from qgp.core.methods import Hyperparameters, MethodSettings
from qgp.errors import InputError, UnavailableError
from qgp.jobs import Idempotency, Record, Status
from qgp.models import TrainOptions, prepare
from qgp.tables import describe_columns

router = APIRouter(tags=["Models"])


@router.post(
    "/models",
    **described(
        replies.Model,
        body=TrainFields,
        query=WaitFields,
        statuses=(202, 201),
        errors=(404, 429),
        header=IDEMPOTENCY_KEY,
    ),
)
async def train(request: Request) -> Response:
    """Check the table, and queue a job to fit it. With `wait`, a model that gets ready is a 201."""
    key = request.headers.get("idempotency-key")
    if key is not None and not re.fullmatch(IDEMPOTENCY_KEY["schema"]["pattern"], key):
        raise InputError("An Idempotency-Key is 1 to 255 printable ASCII characters.")
    async with receive(request, TrainFields, WaitFields) as body:
        wait = validate(WaitFields, {}, body.query).wait
        record = await body.process(lambda: _submit(body, key))
    request.scope[MODEL_ID] = record.id
    # The job is stored, so an outage from here on must not make the caller think otherwise.
    with suppress(UnavailableError):
        record = await _ended(request, record, wait)
    status = 201 if "wait" in body.query and record.status == Status.READY else 202
    return _model(request, record, status, {"Location": f"/models/{record.id}"})


def _submit(body: Body, key: str | None) -> Record:
    service = body.backend.service
    idempotency = None if key is None else Idempotency(key, body.fingerprint())
    if idempotency and (first := service.replay(idempotency)):
        return first
    fields = body.parse(TrainFields)
    fixed = fields.hyperparameters
    options = TrainOptions(
        target=fields.target,
        method=fields.method,
        features=None if fields.features is None else tuple(fields.features),
        categorical=tuple(fields.categorical or ()),
        lower=fields.lower,
        upper=fields.upper,
        weight=fields.weight,
        seed=fields.seed,
        settings=MethodSettings(
            kernel=fields.kernel,
            hyperparameters=None if fixed is None else Hyperparameters(**fixed.model_dump()),
            support_points=fields.support_points,
            noise_locations=fields.noise_locations,
        ),
    )
    return service.submit(prepare(fields.x, fields.y, options), fields.name, idempotency)


@router.get("/models", **described(replies.ModelPage, query=ListFields))
async def list_models(request: Request) -> Response:
    """The models, newest first, a page at a time."""
    fields = read_query(request, ListFields)

    def page() -> Response:
        found = backend_of(request).service.list(fields.limit, fields.cursor, fields.status, fields.name)
        return record_reply(
            replies.ModelPage(models=list(map(replies.Model.of, found.models)), next=found.next)
        )

    return await to_thread.run_sync(page)


@router.get("/models/{id}", **described(replies.Model, query=WaitFields, errors=(404,)))
async def get_model(request: Request) -> Response:
    """The model with this id or name."""
    wait = read_query(request, WaitFields).wait
    record = await to_thread.run_sync(backend_of(request).service.get, checked(request.path_params["id"]))
    return _model(request, await _ended(request, record, wait))


@router.post("/models/{id}/cancel", **described(replies.Model, errors=(404, 409)))
async def cancel_model(request: Request) -> Response:
    """Stop a queued or running job. This takes an id, not a name."""
    read_query(request, Fields)
    record = await to_thread.run_sync(backend_of(request).service.cancel, checked(request.path_params["id"]))
    return _model(request, record)


@router.delete("/models/{id}", **described(None, statuses=(204,), errors=(404,)))
async def delete_model(request: Request) -> Response:
    """Cancel the job and remove the stored data and model. This takes an id, not a name."""
    read_query(request, Fields)
    request.scope[MODEL_ID] = model = checked(request.path_params["id"])
    await to_thread.run_sync(backend_of(request).service.delete, model)
    return Response(status_code=204)


@router.put("/names/{name}", **described(replies.Model, body=NameFields, errors=(404, 409)))
async def point_name(request: Request) -> Response:
    """Point a name at a ready model: a promotion, or a rollback."""
    name = validate(NamePath, request.path_params, {}).name
    async with receive(request, NameFields) as body:
        model = checked((await body.fields(NameFields)).model)
    return _model(request, await to_thread.run_sync(body.backend.service.point_name, name, model))


@router.post("/columns", **described(replies.Columns, body=TableFields))
async def columns(request: Request) -> Response:
    """The table's columns, each with the type that training would give it. Nothing is stored."""
    async with receive(request, TableFields) as body:
        table = (await body.fields(TableFields)).x
    found = await body.process(lambda: describe_columns(table))
    return json_reply({"rows": table.rows, "columns": found})


def _model(
    request: Request, record: Record, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    request.scope[MODEL_ID] = record.id
    return record_reply(replies.Model.of(record), status, headers)


async def _ended(request: Request, record: Record, seconds: float) -> Record:
    """The record once its job has ended, or as it stands when the time is up or the server stops.

    Any process may be running the job, so this polls; between polls it holds no thread.
    """
    backend, start = backend_of(request), time.monotonic()
    seconds = min(seconds, backend.settings.max_wait_seconds)
    while record.status.active and (waited := time.monotonic() - start) < seconds:
        if backend.closing() or await request.is_disconnected():
            break
        await asyncio.sleep(min(0.02 + waited / 10, 0.25, seconds - waited))
        record = await to_thread.run_sync(backend.service.get, record.id)
    return record
