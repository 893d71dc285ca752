"""Routes that close the loop: record what happened, see whether the ranges held, and update the model."""

from dataclasses import asdict
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path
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
from qgp.api.schemas.validation import names, query_of, read_query, validate
from qgp.api.specification import described
from qgp.api.state import CLAIM, HEADERS, MODEL_ID, checked, load_model, state_of
from qgp.api.transport.encoding import csv_reply, record_reply
from qgp.api.transport.media import wants_csv
from qgp.errors import InputError
from qgp.jobs import Idempotency, Record
from qgp.jobs.monitors import rows_read
from qgp.jobs.updates import Update
from qgp.models import Model
from qgp.models.updating.judging import LEAST_ROWS
from qgp.models.updating.monitor import Period, Report, discreet, discreet_last
from qgp.models.updating.outcomes import SCORED, Earlier, Outcomes, read_outcomes
from qgp.models.updating.sent import csv_lines
from qgp.replies import Batches, Monitor, Recorded
from qgp.replies import Model as ModelReply
from qgp.tables.notices import Notice, counted

_COPIES = 4  # of rows, on their way from bytes through arrays to a job's file
_MONITOR_ROW_BYTES = 3 * SCORED.itemsize + 400  # the test holds a few numbers for each of its bets

router = APIRouter(tags=["Outcomes and updates"])

BatchId = Annotated[str, Path(description="The `batch` that recording gave.", examples=["b_1"])]


class MonitorFields(Fields):
    last: int | None = Field(None, ge=1, description="Only so many of the latest rows.")
    period: Period | None = Field(None, description="By default, up to 12 periods of equally many rows.")
    by: str | None = Field(None, description="A column whose groups are also judged one by one.")


class BatchListFields(Fields):
    limit: int = Field(100, ge=1, le=1000, description="Of batches. CSV has all rows, and takes no limit.")
    cursor: str | None = Field(None, description="The `next` of the previous page.")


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
        receipt = log.replay(id, model_id, once) if once else None
        if receipt is None:
            fields = body.parse(OutcomeFields)

            def claim(size: int) -> None:
                request.scope[CLAIM].hold(_bytes(fields, model) + size)

            def read(earlier: Earlier) -> Outcomes:
                new = _read(body, fields, state.service.models.live.model(id, model_id, model), earlier)
                return state.service.trained_rows.excused(model_id, model, new, claim)

            if model.log:
                receipt = log.record_steps(id, model_id, read, once)
            else:
                receipt = log.record(id, model_id, read(log.earlier(id, model_id)), once)
        if receipt.rows + receipt.replaced >= LEAST_ROWS:  # single rows must not make each answer wait
            state.service.monitors.expire(id)
        return Recorded.model_validate(asdict(receipt))

    async with receive(request, OutcomeFields) as body:
        return record_reply(await to_thread.run_sync(record, body, limiter=state.lanes[body.lane]), 201)


@router.get(
    "/models/{id}/outcomes",
    **described(Batches, query=BatchListFields, errors=(404, 409, 429), media_type="text/csv"),
)
async def list_outcomes(request: Request, id: ModelReference) -> Response:
    """The batches, newest first. `Accept: text/csv` gives all the rows that count. This needs a full key."""
    fields, log = read_query(request, BatchListFields), state_of(request).service.outcomes
    model_id, model = await load_model(request, id)

    def rows() -> Response:
        request.scope[CLAIM].hold(2 * sum(book.size for book in log.view(id, model_id).books))
        batches, missed = log.read(id, model_id, lambda reading: reading.live())
        message = f"The cells of {counted(missed, 'outcome')} were not kept (QGP_KEEP_TRAINING_ROWS)."
        warnings = [Notice(code="outcomes_skipped", message=message, count=missed)] if missed else []
        return csv_reply(csv_lines([batch.rows for batch in batches], model.target), model_id, warnings)

    if not wants_csv(request.scope[HEADERS].get("accept", "")):
        page = await to_thread.run_sync(log.page, id, model_id, fields.limit, fields.cursor)
        response = record_reply(Batches(**page))
    elif fields.model_fields_set:
        raise InputError("limit and cursor apply to the list of batches. A CSV reply has all the rows.")
    else:
        response = await work.run(request, "large answer", rows)
    response.headers["Vary"] = "Accept"
    return response


@router.delete("/models/{id}/outcomes/{batch}", **described(None, statuses=(204,), errors=(404,)))
async def delete_outcomes(request: Request, id: ModelReference, batch: BatchId) -> Response:
    """Take a batch back. The monitor, the name's answers and later updates are as if it had not been sent."""
    read_query(request, Fields)
    service = state_of(request).service
    request.scope[MODEL_ID] = model_id = (await to_thread.run_sync(service.get, checked(id))).id
    await to_thread.run_sync(service.withdrawals.withdraw, id, model_id, batch)
    service.monitors.expire(id)
    return Response(status_code=204)


@router.get("/models/{id}/monitor", **described(Monitor, query=MonitorFields, errors=(404, 409, 429)))
async def monitor(request: Request, id: ModelReference) -> Response:
    """Coverage and loss on the recorded outcomes, and whether they have drifted. Look at any time.

    A read key gets no scores of fewer than 30 rows.
    """
    fields, state = read_query(request, MonitorFields), state_of(request)
    service, is_full = state.service, state.access.is_full(request.scope[HEADERS])
    model_id, _ = await load_model(request, id)

    def report() -> Report:
        if not fields.model_fields_set:
            return service.monitors.report(id, model_id)
        rows = service.outcomes.rows(id, model_id)
        last = fields.last if is_full or fields.last is None else discreet_last(fields.last, rows)
        request.scope[CLAIM].hold(
            _MONITOR_ROW_BYTES * min(rows, rows_read(last, fields.period, fields.by) or rows)
        )
        return service.monitors.detailed(id, model_id, last, fields.period, fields.by)

    found = await work.run(request, "answer", report)
    return record_reply(Monitor(**(found if is_full else discreet(found))))


@router.post(
    "/models/{id}/update",
    **described(
        ModelReply, body=UpdateFields, query=WaitFields, statuses=(202, 201), errors=(404, 409), optional=True
    ),
)
async def update(request: Request, id: ModelReference, key: IdempotencyKey = None) -> Response:
    """Queue a job that makes a new model from this one, its unlearned outcomes, and any rows in the body."""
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
        _check_no_table(query.keys() - {"wait"})
        record = await to_thread.run_sync(_submit, request, id, parent, None, key, limiter=lane)
    return await job_reply(request, record, wait)


def _submit(request: Request, reference: str, parent: Record, body: Body | None, key: str | None) -> Record:
    service, claim = state_of(request).service, request.scope[CLAIM]
    asked = {name: request.query_params.get(name) for name in ("name", "since")}
    # By the reference, so that a repeat is still one after the first has moved the name.
    of_query = " ".join(ascii(each) for each in (asked["name"], *filter(None, [asked["since"]])))
    once = (
        None
        if key is None
        else Idempotency(key, f"update {reference} {body.fingerprint() if body else of_query}")
    )
    if once and (first := service.intake.replay(once)):
        return first
    service.intake.check_updatable(parent)
    fields, rows, held = body.parse(UpdateFields) if body else validate(UpdateFields, asked, {}), None, 0
    # Sent to the id of a name's model, an update that takes over that name is an update of the name.
    if reference == parent.id and fields.name and fields.name in parent.names:
        reference = fields.name
    if body and fields.x is not None:
        model = service.models.live.model(reference, *service.models.load(parent.id))
        earlier = service.outcomes.earlier(reference, parent.id)
        rows, held = _read(body, fields, model, earlier), _bytes(fields, model)
    else:
        _check_no_table({name for name, value in fields if value is not None})
    update = Update(
        reference, fields.name, rows, fields.since, lambda size: claim.hold(held + _COPIES * size)
    )
    return service.intake.submit_update(update, once)


def _check_no_table(given: set[str]) -> None:
    if of_tables := given - names(SuccessorFields):
        raise InputError(f"{min(of_tables)!r} is about a table, but the body has none.", "empty_body")


def _read(body: Body, fields: OutcomeFields, model: Model, earlier: Earlier) -> Outcomes:
    body.request.scope[CLAIM].hold(_bytes(fields, model))
    return read_outcomes(model, fields.x, fields.y, fields.target, fields.event, fields.row_id, earlier)


def _bytes(fields: OutcomeFields, model: Model) -> int:
    return estimates.answer_bytes(model, fields.x, fields.x.rows * _COPIES * SCORED.itemsize // 8)
