"""Routes that close the loop: record what happened, see whether the ranges held, and update the model."""

from dataclasses import asdict

from anyio import to_thread
from fastapi import APIRouter
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from qgp.api.admission import estimates
from qgp.api.handling import work
from qgp.api.handling.bodies import Body, EmptyBodyError, query_keys, receive
from qgp.api.routes.training import check_key, job_reply
from qgp.api.schemas.fields import (
    Fields,
    IdempotencyKey,
    ModelReference,
    OutcomeFields,
    SuccessorFields,
    UpdateFields,
    WaitFields,
)
from qgp.api.schemas.validation import query_of, read_query, validate
from qgp.api.specification import described
from qgp.api.state import CLAIM, MODEL_ID, checked, load_model, state_of
from qgp.api.transport.encoding import record_reply
from qgp.errors import InputError
from qgp.jobs import Idempotency, Record
from qgp.models import Model
from qgp.models.updating.monitor import Period
from qgp.models.updating.outcomes import SCORED, Outcomes, read_outcomes
from qgp.replies import Model as ModelReply
from qgp.replies import Monitor, Recorded

_COPIES = 4  # of rows, on their way from bytes through arrays to a job's file
_MONITOR_ROW_BYTES = 3 * SCORED.itemsize + 400  # the test holds a few numbers for each of its bets

router = APIRouter(tags=["Outcomes and updates"])


class MonitorFields(Fields):
    last: int | None = Field(None, ge=1, description="Only so many of the latest rows.")
    period: Period | None = Field(None, description="By default, up to 12 periods of equally many rows.")


@router.post(
    "/models/{id}/outcomes", **described(Recorded, body=OutcomeFields, statuses=(201,), errors=(404, 409))
)
async def record_outcomes(request: Request, id: ModelReference, key: IdempotencyKey = None) -> Response:
    """Record rows whose y has become known, for the monitor and for a later update."""
    check_key(key)
    model_id, model = await load_model(request, id)
    state = state_of(request)

    def record(body: Body) -> Recorded:
        log, once = state.service.outcomes, None if key is None else Idempotency(key, body.fingerprint())
        receipt = log.replay(model_id, id, once) if once else None
        receipt = receipt or log.record(model_id, id, _read(body, body.parse(OutcomeFields), model), once)
        return Recorded.model_validate(asdict(receipt))

    async with receive(request, OutcomeFields) as body:
        return record_reply(await to_thread.run_sync(record, body, limiter=state.lanes[body.lane]), 201)


@router.get("/models/{id}/monitor", **described(Monitor, query=MonitorFields, errors=(404, 409, 429)))
async def monitor(request: Request, id: ModelReference) -> Response:
    """Coverage and loss on the recorded outcomes, and whether they have drifted. Look at any time."""
    fields, log = read_query(request, MonitorFields), state_of(request).service.outcomes
    model_id, model = await load_model(request, id)
    request.scope[CLAIM].hold(_MONITOR_ROW_BYTES * (await to_thread.run_sync(log.extent, model_id)).rows)
    report = await work.run(
        request, "answer", lambda: log.report(model_id, model, fields.last, fields.period)
    )
    return record_reply(Monitor(model=model_id, **report))


@router.post(
    "/models/{id}/update",
    **described(
        ModelReply, body=UpdateFields, query=WaitFields, statuses=(202, 201), errors=(404, 409), optional=True
    ),
)
async def update(request: Request, id: ModelReference, key: IdempotencyKey = None) -> Response:
    """Queue a job that makes a new model from this one and new rows: with no body, its recorded outcomes."""
    check_key(key)
    state, query = state_of(request), query_of(request, query_keys(UpdateFields, WaitFields))
    wait = validate(WaitFields, {}, query).wait if "wait" in query else None
    parent = await to_thread.run_sync(state.service.get, checked(id))
    request.scope[MODEL_ID] = parent.id
    lane = state.lanes["large upload"]
    try:
        async with receive(request, UpdateFields, WaitFields) as body:
            record = await to_thread.run_sync(_submit, request, id, parent, body, key, limiter=lane)
    except EmptyBodyError:
        if of_tables := query.keys() - {"name", "wait"}:
            raise InputError(
                f"{min(of_tables)!r} is about a table, but the body is empty.", "empty_body"
            ) from None
        record = await to_thread.run_sync(_submit, request, id, parent, None, key, limiter=lane)
    return await job_reply(request, record, wait)


def _submit(request: Request, reference: str, parent: Record, body: Body | None, key: str | None) -> Record:
    state, claim = state_of(request), request.scope[CLAIM]
    service, name = state.service, request.query_params.get("name")
    # By the reference, so that a repeat is still one after the first has moved the name.
    once = (
        None
        if key is None
        else Idempotency(key, f"update {reference} {body.fingerprint() if body else ascii(name)}")
    )
    if once and (first := service.replay(once)):
        return first
    service.check_updatable(parent)
    held = _COPIES * parent.stored_bytes
    if body is None:
        name = validate(SuccessorFields, {"name": name}, {}).name
        claim.hold(held + _COPIES * service.outcomes.extent(parent.id).size)
        batches = service.outcomes.for_update(parent.id)
    else:
        fields = body.parse(UpdateFields)
        name, batches = fields.name, [_read(body, fields, service.load(parent.id)[1], held)]
    return service.submit_update(parent, service.lineage(parent).extended(batches, state.limits), name, once)


def _read(body: Body, fields: OutcomeFields, model: Model, held: int = 0) -> Outcomes:
    numbers = fields.x.rows * _COPIES * SCORED.itemsize // 8
    body.request.scope[CLAIM].hold(held + estimates.answer_bytes(model, fields.x, numbers))
    return read_outcomes(model, fields.x, fields.y, fields.target, fields.event)
