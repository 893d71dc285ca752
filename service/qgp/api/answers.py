"""Routes that ask a ready model. A new one is a function under `@answer`."""

import json

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from qgp import charts
from qgp.api import replies, work
from qgp.api.asking import MODEL_ERRORS, Size, answer, compute, read, reply_with, router
from qgp.api.fields import (
    EvaluateFields,
    FeatureFields,
    ForecastFields,
    IntervalFields,
    ModelReference,
    PlotFields,
    QuantileFields,
    QuantileQuery,
    SampleFields,
    TargetFields,
    TotalFields,
)
from qgp.api.media import wants_csv
from qgp.api.specification import described
from qgp.api.state import HEADERS, load_model, state_of
from qgp.api.validation import read_query
from qgp.errors import InputError
from qgp.models import Cdf, Evaluation, Forecast, Intervals, Model, Quantiles, Samples, Totals, quantiles_csv
from qgp.models.joint import draws_for, working_numbers
from qgp.tables import Limits, Table, from_json

__all__ = ["router"]

_CELL_WIDTH = 16  # a cell of a forecast takes as much room as these numbers: as an object, inputs and text
_CRPS_WIDTH = 200  # scoring a row takes about this many quantiles
# Opened on its own, an SVG file is a page of this site, so it may load and run nothing.
_SVG_HEADERS = {"Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"}


@router.post(
    "/models/{id}/quantiles",
    **described(Quantiles, body=QuantileFields, errors=MODEL_ERRORS, media_type="text/csv"),
)
async def quantiles(request: Request, id: ModelReference) -> Response:
    """Each row's quantiles, which never decrease in τ. `Accept: text/csv` gives one column per τ."""
    model_id, model, fields = await read(request, id, QuantileFields)
    return await _quantiles(request, model_id, model, fields.x, fields)


@router.get(
    "/models/{id}/quantiles",
    **described(Quantiles, query=QuantileQuery, errors=(*MODEL_ERRORS, 413, 429), media_type="text/csv"),
)
async def get_quantiles(request: Request, id: ModelReference) -> Response:
    """The same as the POST with a flat list."""
    model_id, model = await load_model(request, id)
    fields = read_query(request, QuantileQuery)
    table = from_json([cell or None for cell in fields.x], state_of(request).limits)
    return await _quantiles(request, model_id, model, table, fields)


async def _quantiles(
    request: Request, model_id: str, model: Model, table: Table, fields: QuantileFields | QuantileQuery
) -> Response:
    limits, as_csv = state_of(request).limits, wants_csv(request.scope[HEADERS].get("accept", ""))
    if fields.keep and not as_csv:
        raise InputError("'keep' applies to CSV replies. Ask for one with the header 'Accept: text/csv'.")

    def reply() -> Response:
        result = model.quantiles(table, fields.tau, limits=limits)
        return _csv_reply(model_id, table, result, fields.keep) if as_csv else reply_with(model_id, result)

    return await compute(request, model, table, Size(table.rows, len(fields.tau)), reply)


def _csv_reply(model_id: str, table: Table, result: Quantiles, keep: list[str] | None) -> Response:
    lines = quantiles_csv(table, result, keep or ())
    # Proxies allow headers a few kilobytes in all.
    warnings = [
        {"code": notice["code"], "message": notice["message"][:200], "count": notice.get("count")}
        for notice in result.warnings[:8]
    ]
    headers = {"QGP-Model": model_id, "QGP-Warnings": json.dumps(warnings).replace("\x7f", "\\u007f")}
    return StreamingResponse(lines, headers=headers, media_type="text/csv")


@answer(IntervalFields, Intervals, lambda _, fields: Size(fields.x.rows, 3))
def intervals(model: Model, fields: IntervalFields, limits: Limits) -> Intervals:
    """Each row's median, and the central interval that holds y with probability `level`."""
    return model.intervals(fields.x, fields.level, limits=limits)


@answer(TargetFields, Cdf, lambda _, fields: Size(fields.x.rows, 1))
def cdf(model: Model, fields: TargetFields, limits: Limits) -> Cdf:
    """P(Y ≤ y given x): the centile of each row's measurement."""
    return model.cdf(fields.x, fields.y, fields.target, limits=limits)


def _samples_size(_: Model, fields: SampleFields) -> Size:
    rows, count = fields.x.rows, fields.count
    return Size(rows, count, working_numbers(rows, count) if fields.joint else 0)


@answer(SampleFields, Samples, _samples_size)
def samples(model: Model, fields: SampleFields, limits: Limits) -> Samples:
    """Draws from each row's distribution. Rows are drawn independently, unless `joint` is true."""
    return model.samples(fields.x, fields.count, fields.seed, joint=fields.joint, limits=limits)


def _totals_size(_: Model, fields: TotalFields) -> Size:
    rows = fields.x.rows
    return Size(rows, len(fields.tau), working_numbers(rows, draws_for(rows)), rows * draws_for(rows))


@answer(TotalFields, Totals, _totals_size)
def totals(model: Model, fields: TotalFields, limits: Limits) -> Totals:
    """Quantiles of the sum of the rows' y, overall or by a column. They allow for errors that rows share."""
    return model.totals(fields.x, fields.tau, fields.by, limits=limits)


def _forecast_size(model: Model, fields: ForecastFields) -> Size:
    series = len(fields.groups or ()) or (len(model.history.last_time) if model.history else 1)
    return Size(fields.steps * series, len(fields.tau) + _CELL_WIDTH * len(model.encoder.columns.names))


@answer(ForecastFields, Forecast, _forecast_size)
def forecast(model: Model, fields: ForecastFields, limits: Limits) -> Forecast:
    """Each series' next moments and their quantiles, for a model whose features are its time and group."""
    return model.forecast(fields.steps, fields.tau, fields.groups, limits=limits)


def _evaluation_size(_: Model, fields: EvaluateFields) -> Size:
    """Each row may be a group of its own, with a loss and a coverage for each τ."""
    return Size(fields.x.rows, _CRPS_WIDTH + 2 * len(fields.tau or ()))


@answer(EvaluateFields, replies.Evaluation, _evaluation_size)
def evaluate(model: Model, fields: EvaluateFields, limits: Limits) -> Evaluation:
    """Pinball loss, coverage and CRPS on rows whose y is known."""
    return model.evaluate(fields.x, fields.y, fields.target, fields.tau, fields.by, limits=limits)


@router.get(
    "/models/{id}/plot",
    **described(None, query=PlotFields, errors=MODEL_ERRORS, media_type="image/svg+xml"),
)
async def plot(request: Request, id: ModelReference) -> Response:
    """A fan chart over the training points, with the other features held at typical values.

    Along a model's time, it shows one series' history and the fan beyond it.
    """
    _, model = await load_model(request, id)
    fields = read_query(request, PlotFields)
    svg = await work.run(request, "chart", lambda: charts.fan_chart(model, fields.feature, fields.group))
    return Response(svg, headers=_SVG_HEADERS, media_type="image/svg+xml")


@router.get("/models/{id}/profile", **described(charts.Profile, query=FeatureFields, errors=MODEL_ERRORS))
async def profile(request: Request, id: ModelReference) -> Response:
    """What it takes to draw a chart: a grid along one feature, training points, and each feature's range."""
    model_id, model = await load_model(request, id)
    feature = read_query(request, FeatureFields).feature
    return reply_with(model_id, await work.run(request, "chart", lambda: charts.profile(model, feature)))
