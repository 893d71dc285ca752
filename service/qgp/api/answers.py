"""Routes that ask a ready model."""

import json
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from qgp import charts
from qgp.api import replies
from qgp.api.backend import HEADERS, Backend, backend_of, load_model
from qgp.api.bodies import receive
from qgp.api.encoding import json_reply
from qgp.api.fields import (
    EvaluateFields,
    FeatureFields,
    IntervalFields,
    QuantileFields,
    QuantileQuery,
    SampleFields,
    TargetFields,
)
from qgp.api.media import wants_csv
from qgp.api.specification import described
from qgp.api.validation import F, read_query
from qgp.errors import InputError
from qgp.models import Model, quantiles_csv
from qgp.tables import Table, from_json

T = TypeVar("T")


class _DirectRoute(APIRoute):
    """These routes read their own requests, so FastAPI's search for parameters would only cost time."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


router = APIRouter(tags=["Answers"], route_class=_DirectRoute)

_ERRORS = (404, 409)
_CRPS_WIDTH = 200  # scoring a row takes about this many quantiles
# Opened on its own, an SVG file is a page of this site, so it may load and run nothing.
_SVG_HEADERS = {"Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"}


@router.post(
    "/models/{id}/quantiles",
    **described(replies.Quantiles, body=QuantileFields, errors=_ERRORS, media_type="text/csv"),
)
async def quantiles(request: Request) -> Response:
    """Each row's quantiles, which never decrease in τ. `Accept: text/csv` gives one column per τ."""
    model_id, model, fields = await _read(request, QuantileFields)
    return await _quantiles(request, model_id, model, fields.x, fields)


@router.get(
    "/models/{id}/quantiles",
    **described(replies.Quantiles, query=QuantileQuery, errors=(*_ERRORS, 413), media_type="text/csv"),
)
async def get_quantiles(request: Request) -> Response:
    """The same as the POST with a flat list."""
    model_id, model = await load_model(request)
    fields = read_query(request, QuantileQuery)
    table = from_json([cell or None for cell in fields.x], backend_of(request).limits)
    return await _quantiles(request, model_id, model, table, fields)


async def _quantiles(
    request: Request, model_id: str, model: Model, table: Table, fields: QuantileFields | QuantileQuery
) -> Response:
    backend, as_csv = backend_of(request), wants_csv(request.scope[HEADERS].get("accept", ""))
    if fields.keep and not as_csv:
        raise InputError("'keep' applies to CSV replies. Ask for one with the header 'Accept: text/csv'.")
    answer = await _run(
        backend, table, len(fields.tau), lambda: model.quantiles(table, fields.tau, limits=backend.limits)
    )
    if not as_csv:
        return _reply(model_id, answer)
    lines = await _run(backend, table, 1, lambda: quantiles_csv(table, answer, fields.keep or ()))
    # Proxies allow headers a few kilobytes in all.
    warnings = [
        {"code": notice["code"], "message": notice["message"][:200], "count": notice.get("count")}
        for notice in answer.warnings[:8]
    ]
    headers = {"QGP-Model": model_id, "QGP-Warnings": json.dumps(warnings).replace("\x7f", "\\u007f")}
    return StreamingResponse(lines, headers=headers, media_type="text/csv")


@router.post("/models/{id}/intervals", **described(replies.Intervals, body=IntervalFields, errors=_ERRORS))
async def intervals(request: Request) -> Response:
    """Each row's median, and the central interval that holds y with probability `level`."""
    return await _answer(request, IntervalFields, Model.intervals, lambda _: 3)


@router.post("/models/{id}/cdf", **described(replies.Cdf, body=TargetFields, errors=_ERRORS))
async def cdf(request: Request) -> Response:
    """P(Y ≤ y given x): the centile of each row's measurement."""
    return await _answer(request, TargetFields, Model.cdf, lambda _: 1)


@router.post("/models/{id}/samples", **described(replies.Samples, body=SampleFields, errors=_ERRORS))
async def samples(request: Request) -> Response:
    """Draws from each row's distribution. Rows are drawn independently."""
    return await _answer(request, SampleFields, Model.samples, lambda fields: fields.count)


@router.post("/models/{id}/evaluate", **described(replies.Evaluation, body=EvaluateFields, errors=_ERRORS))
async def evaluate(request: Request) -> Response:
    """Pinball loss, coverage and CRPS on rows whose y is known."""
    return await _answer(
        request, EvaluateFields, Model.evaluate, lambda fields: _CRPS_WIDTH + len(fields.tau or ())
    )


@router.get(
    "/models/{id}/plot", **described(None, query=FeatureFields, errors=_ERRORS, media_type="image/svg+xml")
)
async def plot(request: Request) -> Response:
    """A fan chart over the training points, with the other features held at typical values."""
    _, model = await load_model(request)
    feature = read_query(request, FeatureFields).feature
    svg = await backend_of(request).run("chart", lambda: charts.fan_chart(model, feature))
    return Response(svg, headers=_SVG_HEADERS, media_type="image/svg+xml")


@router.get("/models/{id}/profile", **described(replies.Profile, query=FeatureFields, errors=_ERRORS))
async def profile(request: Request) -> Response:
    """What it takes to draw a chart: a grid along one feature, training points, and each feature's range."""
    model_id, model = await load_model(request)
    feature = read_query(request, FeatureFields).feature
    return _reply(model_id, await backend_of(request).run("chart", lambda: charts.profile(model, feature)))


async def _answer(
    request: Request, schema: type[F], method: Callable[..., object], width: Callable[[F], int]
) -> Response:
    """Call a method of `Model` whose keywords are the schema's fields."""
    backend = backend_of(request)
    model_id, model, fields = await _read(request, schema)
    keywords = dict(fields)
    table = keywords.pop("x")
    answer = await _run(
        backend, table, width(fields), lambda: method(model, table, **keywords, limits=backend.limits)
    )
    return _reply(model_id, answer)


async def _read(request: Request, schema: type[F]) -> tuple[str, Model, F]:
    """The model comes first, so that a wrong id is refused before a long upload."""
    model_id, model = await load_model(request)
    async with receive(request, schema) as body:
        return model_id, model, await body.fields(schema)


async def _run(backend: Backend, table: Table, width: int, work: Callable[[], T]) -> T:
    """Work that gives `width` numbers per row. A very little is done sooner than a thread would wake."""
    numbers = table.rows * width
    if table.rows <= 4 and numbers <= 1000:
        return work()
    return await backend.run("large answer" if table.rows > 20_000 or numbers > 2_000_000 else "answer", work)


def _reply(model_id: str, answer: Any) -> Response:
    return json_reply({"model": model_id} | vars(answer))
