"""What every answer's route does: find the model, read the request, admit the work, run it and reply."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from qgp.api.admission.estimates import answer_bytes, predictions_per_row
from qgp.api.handling import work
from qgp.api.handling.bodies import receive
from qgp.api.schemas.fields import ModelReference
from qgp.api.schemas.validation import F
from qgp.api.specification import described
from qgp.api.state import CLAIM, HEADERS, Lane, load_model, name_warnings, state_of
from qgp.api.transport.encoding import csv_reply, json_reply
from qgp.api.transport.media import wants_csv
from qgp.errors import InputError
from qgp.models import Model
from qgp.tables import Limits, Table

T = TypeVar("T")
Question = Callable[[Model, F, Limits], Any]
Csv = Callable[[F, Any], Iterator[bytes]]

MODEL_ERRORS = (404, 409)


class Size(NamedTuple):
    """How much work an answer is: `width` numbers for each of `rows` rows.

    scratch, drawn: for joint draws and the like, the further numbers held at once, and made in all.
    compared: the predictions that another model makes for each row.
    """

    rows: int
    width: int
    scratch: int = 0
    drawn: int = 0
    compared: int = 0


_INLINE = Size(rows=4, width=250)  # done sooner than a thread would wake
_LARGE = Size(rows=20_000, width=100)  # long enough to hold up the small answers behind it


router = APIRouter(tags=["Answers"])
"""Every route here is open to read keys."""


def answer(
    schema: type[F], reply: type, size: Callable[[Model, F], Size], csv: Csv[F] | None = None
) -> Callable[[Question[F]], Question[F]]:
    """Serve a function as `POST /models/{id}/<its name>`, described by its docstring.

    csv: writes the answer for a caller who asks for CSV.
    """

    def declare(question: Question[F]) -> Question[F]:
        @router.post(
            f"/models/{{id}}/{question.__name__}",
            name=question.__name__,
            description=question.__doc__,
            **described(reply, body=schema, errors=MODEL_ERRORS, media_type="text/csv" if csv else None),
        )
        async def route(request: Request, id: ModelReference) -> Response:
            model_id, model, fields = await read(request, id, schema)
            return await respond(request, model_id, model, fields, question, size(model, fields), csv)

        return question

    return declare


async def respond(
    request: Request,
    model_id: str,
    model: Model,
    fields: F,
    question: Question[F],
    size: Size,
    csv: Csv[F] | None,
) -> Response:
    write_csv = csv if wants_csv(request.scope[HEADERS].get("accept", "")) else None
    if getattr(fields, "keep", None) and not write_csv:
        raise InputError("'keep' applies to CSV replies. Ask for one with the header 'Accept: text/csv'.")

    def reply() -> Response:
        result = question(model, fields, state_of(request).limits)
        if of_name := name_warnings(request, model_id):
            result = replace(result, warnings=[*of_name, *result.warnings])
        if write_csv:
            return csv_reply(write_csv(fields, result), model_id, result.warnings, model.outcomes)
        return reply_with(model_id, model, result)

    response = await compute(request, model, getattr(fields, "x", None), size, reply)
    if csv:
        response.headers["Vary"] = "Accept"
    return response


async def read(request: Request, reference: str, schema: type[F]) -> tuple[str, Model, F]:
    """The model comes first, so that a wrong id is refused before a long upload."""
    model_id, model = await load_model(request, reference, answers=True)
    async with receive(request, schema) as body:
        return model_id, model, await body.fields(schema)


async def compute(
    request: Request, model: Model, table: Table | None, size: Size, task: Callable[[], T]
) -> T:
    if (lane := lane_of(model, size)) is None:
        return task()
    # No more than this is ever held: a larger reply is refused, and scores are summed piece by piece.
    held = min(size.rows * size.width, state_of(request).limits.max_reply_numbers)
    request.scope[CLAIM].hold(answer_bytes(model, table, held + size.scratch))
    return await work.run(request, lane, task)


def lane_of(model: Model, size: Size) -> Lane | None:
    """None for work that is small enough for the event loop."""
    numbers, cost = size.rows * size.width, predictions_per_row(model) + size.compared
    if not size.scratch and size.rows * cost <= _INLINE.rows and numbers <= _INLINE.rows * _INLINE.width:
        return None
    is_large = size.rows * cost > _LARGE.rows or max(numbers, size.drawn) * cost > _LARGE.rows * _LARGE.width
    return "large answer" if is_large else "answer"


def reply_with(model_id: str, model: Model, result: object) -> Response:
    return json_reply({"model": model_id, "outcomes": model.outcomes} | vars(result))
