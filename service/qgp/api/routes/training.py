"""Routes that train, show, name and remove models."""

import asyncio
import re
import time
from contextlib import suppress

from anyio import to_thread
from fastapi import APIRouter
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from qgp.api.admission import estimates
from qgp.api.handling import work
from qgp.api.handling.bodies import Body, receive
from qgp.api.schemas import replies
from qgp.api.schemas.fields import (
    KEY_PATTERN,
    Fields,
    FileFields,
    IdempotencyKey,
    ListFields,
    ModelReference,
    NameFields,
    NamePath,
    PathName,
    TrainFields,
    WaitFields,
)
from qgp.api.schemas.validation import names, read_query, validate
from qgp.api.specification import described
from qgp.api.state import CLAIM, MODEL_ID, checked, state_of
from qgp.api.transport.encoding import record_reply
from qgp.core.methods import Hyperparameters, MethodSettings
from qgp.errors import InputError, UnavailableError
from qgp.jobs import Idempotency, Record, Status
from qgp.models import TrainOptions, prepare
from qgp.replies import Model

_HISTORY_MODELS = 100

router = APIRouter(tags=["Models"])


@router.post(
    "/models",
    **described(Model, body=TrainFields, query=WaitFields, statuses=(202, 201), errors=(404,)),
)
async def train(request: Request, key: IdempotencyKey = None) -> Response:
    """Check the table, and queue a job to fit it. With `wait`, a model that gets ready is a 201."""
    check_key(key)
    async with receive(request, TrainFields, WaitFields) as body:
        wait = validate(WaitFields, {}, body.query).wait
        # Unlike an answer, a job is wanted even if its client does not stay for the reply.
        record = await to_thread.run_sync(_submit, body, key, limiter=state_of(request).lanes[body.lane])
    return await job_reply(request, record, wait if "wait" in body.query else None)


def check_key(key: str | None) -> None:
    if key is not None and not re.fullmatch(KEY_PATTERN, key):
        raise InputError("An Idempotency-Key is 1 to 255 printable ASCII characters.")


async def job_reply(request: Request, record: Record, wait: float | None) -> Response:
    """The reply to a request that has stored a job."""
    request.scope[MODEL_ID] = record.id
    # The job is stored, so an outage from here on must not make the caller think otherwise.
    with suppress(UnavailableError):
        record = await _ended(request, record, wait or 0)
    return new_model_reply(
        request, record, 201 if wait is not None and record.status == Status.READY else 202
    )


def new_model_reply(request: Request, record: Record, status: int) -> Response:
    location = f"{request.scope.get('root_path', '')}/models/{record.id}"
    return _model(request, record, status, {"Location": location})


def _submit(body: Body, key: str | None) -> Record:
    service = state_of(body.request).service
    idempotency = None if key is None else Idempotency(key, body.fingerprint())
    if idempotency and (first := service.intake.replay(idempotency)):
        return first
    fields = body.parse(TrainFields)
    body.request.scope[CLAIM].hold(estimates.training_bytes(fields.x))
    fixed = fields.hyperparameters
    options = TrainOptions(
        target=fields.target,
        method=fields.method,
        features=None if fields.features is None else tuple(fields.features),
        categorical=tuple(fields.categorical or ()),
        lower=fields.lower,
        upper=fields.upper,
        increasing=fields.increasing,
        decreasing=fields.decreasing,
        exposure=fields.exposure,
        weight=fields.weight,
        time=fields.time,
        group=fields.group,
        horizon=fields.horizon,
        event=fields.event,
        row_id=fields.row_id,
        gaps=fields.gaps,
        sum_to=fields.sum_to,
        ended=fields.ended,
        seed=fields.seed,
        settings=MethodSettings(
            kernel=fields.kernel,
            hyperparameters=None if fixed is None else Hyperparameters(**fixed.model_dump()),
            support_points=fields.support_points,
            noise_locations=fields.noise_locations,
        ),
    )
    given = fields.model_dump(exclude={"x", "y"}, exclude_unset=True, exclude_none=True)
    given |= {name: getattr(body.options, name) for name in sorted(body.query.keys() & names(FileFields))}
    return service.intake.submit(prepare(fields.x, fields.y, options), fields.name, idempotency, given)


@router.get("/models", **described(replies.ModelPage, query=ListFields))
async def list_models(request: Request) -> Response:
    """The models, newest first, a page at a time."""
    fields = read_query(request, ListFields)

    def page() -> Response:
        service = state_of(request).service
        found = service.list(fields.limit, fields.cursor, fields.status, fields.name)
        drifted = sorted(
            name for name, report in service.monitors.reports_by_name().items() if report["drift"]
        )
        models = list(map(replies.model_of, found.models))
        return record_reply(replies.ModelPage(models=models, next=found.next, drifted=drifted))

    return await to_thread.run_sync(page)


@router.get("/models/{id}", **described(Model, query=WaitFields, errors=(404,)))
async def get_model(request: Request, id: ModelReference) -> Response:
    """The model with this id or name."""
    wait = read_query(request, WaitFields).wait
    record = await to_thread.run_sync(state_of(request).service.get, checked(id))
    return _model(request, await _ended(request, record, wait))


@router.post("/models/{id}/cancel", **described(Model, errors=(404, 409)))
async def cancel_model(request: Request, id: ModelReference) -> Response:
    """Stop a queued or running job. This takes an id, not a name."""
    read_query(request, Fields)
    record = await to_thread.run_sync(state_of(request).service.cancel, checked(id))
    return _model(request, record)


@router.delete("/models/{id}", **described(None, statuses=(204,), errors=(404,)))
async def delete_model(request: Request, id: ModelReference) -> Response:
    """Cancel the job and remove the stored data and model. This takes an id, not a name."""
    read_query(request, Fields)
    request.scope[MODEL_ID] = model = checked(id)
    await to_thread.run_sync(state_of(request).service.delete, model)
    return Response(status_code=204)


@router.put("/names/{name}", **described(Model, body=NameFields, errors=(404, 409)))
async def point_name(request: Request, name: PathName) -> Response:
    """Point a name at a ready model: a promotion, or a rollback."""
    validate(NamePath, {"name": name}, {})
    async with receive(request, NameFields) as body:
        model = checked((await body.fields(NameFields)).model)
    return _model(request, await to_thread.run_sync(state_of(request).service.point_name, name, model))


@router.get("/names/{name}", **described(replies.NameHistory, errors=(404,)))
async def get_name(request: Request, name: PathName) -> Response:
    """The model that a name points at, and then its earlier ones, up to 100 in all."""
    validate(NamePath, {"name": name}, {})
    read_query(request, Fields)
    records = await to_thread.run_sync(state_of(request).service.name_history, name, _HISTORY_MODELS)
    return record_reply(replies.NameHistory(name=name, models=list(map(replies.model_of, records))))


@router.delete("/names/{name}", **described(None, statuses=(204,), errors=(404,)))
async def delete_name(request: Request, name: PathName) -> Response:
    """Remove a name and its history. Its models stay."""
    validate(NamePath, {"name": name}, {})
    read_query(request, Fields)
    await to_thread.run_sync(state_of(request).service.remove_name, name)
    return Response(status_code=204)


def _model(
    request: Request, record: Record, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    request.scope[MODEL_ID] = record.id
    return record_reply(replies.model_of(record), status, headers)


async def _ended(request: Request, record: Record, seconds: float) -> Record:
    """The record once its job has ended, or as it stands when the time is up or the server stops."""
    state = state_of(request)
    deadline = time.monotonic() + min(seconds, state.settings.max_wait_seconds)
    while record.status.active and (left := deadline - time.monotonic()) > 0 and not state.waiters.closing():
        with state.waiters.watching(record.id) as ended, work.departure(request) as departed:
            await asyncio.wait([ended, departed], timeout=left, return_when=asyncio.FIRST_COMPLETED)
            if departed.done():
                raise ClientDisconnect
        record = await to_thread.run_sync(state.service.get, record.id)
    return record
