"""Routes that ask a ready model. A new one is a function under `@answer`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from qgp import charts
from qgp.api.admission.estimates import predictions_per_row
from qgp.api.handling import work
from qgp.api.routes.asking import MODEL_ERRORS, Size, answer, read, reply_with, respond, router
from qgp.api.schemas import replies
from qgp.api.schemas.fields import (
    BacktestFields,
    CdfFields,
    EvaluateFields,
    ExplainFields,
    FeatureFields,
    ForecastFields,
    HistoryFields,
    IntervalFields,
    ModelReference,
    PlotFields,
    QuantileFields,
    QuantileQuery,
    RowFields,
    SampleFields,
    SummaryFields,
    TotalFields,
)
from qgp.api.schemas.validation import read_query
from qgp.api.specification import described
from qgp.api.state import CLAIM, HEADERS, MODEL_ID, load_model, state_of
from qgp.api.transport.encoding import csv_reply
from qgp.api.transport.media import wants_csv
from qgp.core.fit import TAU
from qgp.core.shapley import PREDICTIONS
from qgp.models import (
    Cdf,
    Evaluation,
    Explanation,
    Forecast,
    Intervals,
    Model,
    Quantiles,
    Samples,
    Summary,
    Totals,
)
from qgp.models.answers.csv_reply import RowAnswer, answer_csv, forecast_csv, totals_csv
from qgp.models.answers.joint import draws_for, working_numbers
from qgp.models.comparison import difference, target_warnings
from qgp.models.updating.held_out import HeldOutRows, held_out_rows
from qgp.tables import Limits, from_json

__all__ = ["router"]

_CELL_WIDTH = 16  # a cell of a forecast takes as much room as these numbers: as an object, inputs and text
_CRPS_WIDTH = 200  # scoring a row takes about this many quantiles
_PREDICTION_WIDTH = 100  # and predicting it, about this many
_PIECE_NUMBERS = 2**20  # held while one piece of a summary or an explanation is worked out
# Opened on its own, an SVG file is a page of this site, so it may load and run nothing.
_SVG_HEADERS = {"Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"}


def _rows_csv(fields: RowFields, result: RowAnswer) -> Iterator[bytes]:
    return answer_csv(fields.x, result, fields.keep or ())


def _quantiles_size(_: Model, fields: QuantileFields) -> Size:
    return Size(fields.x.rows, len(fields.tau))


@answer(QuantileFields, Quantiles, _quantiles_size, _rows_csv)
def quantiles(model: Model, fields: QuantileFields, limits: Limits) -> Quantiles:
    """Each row's quantiles, which never decrease in τ. `Accept: text/csv` gives one column per τ."""
    return model.quantiles(
        fields.x, fields.tau, elapsed=fields.elapsed, on_error=fields.on_error, limits=limits
    )


@router.get(
    "/models/{id}/quantiles",
    **described(Quantiles, query=QuantileQuery, errors=(*MODEL_ERRORS, 413, 429), media_type="text/csv"),
)
async def get_quantiles(request: Request, id: ModelReference) -> Response:
    """The same as the POST with a flat list."""
    model_id, model = await load_model(request, id, answers=True)
    query = read_query(request, QuantileQuery)
    table = from_json([cell or None for cell in query.x], state_of(request).limits)
    fields = QuantileFields.model_construct(**vars(query)).model_copy(update={"x": table})
    return await respond(
        request, model_id, model, fields, quantiles, _quantiles_size(model, fields), _rows_csv
    )


@answer(IntervalFields, Intervals, lambda _, fields: Size(fields.x.rows, 3), _rows_csv)
def intervals(model: Model, fields: IntervalFields, limits: Limits) -> Intervals:
    """Each row's median, and the central interval that holds y with probability `level`."""
    return model.intervals(
        fields.x, fields.level, elapsed=fields.elapsed, on_error=fields.on_error, limits=limits
    )


@answer(CdfFields, Cdf, lambda _, fields: Size(fields.x.rows, 1), _rows_csv)
def cdf(model: Model, fields: CdfFields, limits: Limits) -> Cdf:
    """P(Y ≤ y given x): the centile of each row's measurement."""
    return model.cdf(fields.x, fields.y, fields.target, on_error=fields.on_error, limits=limits)


def _samples_size(_: Model, fields: SampleFields) -> Size:
    rows, count = fields.x.rows, fields.count
    return Size(rows, count, working_numbers(rows, count) if fields.joint else 0)


@answer(SampleFields, Samples, _samples_size, _rows_csv)
def samples(model: Model, fields: SampleFields, limits: Limits) -> Samples:
    """Draws from each row's distribution. Rows are drawn independently, unless `joint` is true."""
    return model.samples(
        fields.x, fields.count, fields.seed, joint=fields.joint, on_error=fields.on_error, limits=limits
    )


def _summary_size(_: Model, fields: SummaryFields) -> Size:
    """A sum over a wide grid of y takes milliseconds for each row, so none is done in the event loop."""
    rows = fields.x.rows
    return Size(rows, 2 + 2 * len(fields.tau or TAU), _PIECE_NUMBERS, rows * _CRPS_WIDTH)


@answer(SummaryFields, Summary, _summary_size, _rows_csv)
def summary(model: Model, fields: SummaryFields, limits: Limits) -> Summary:
    """Each row's mean and standard deviation, and its expected shortfall below and above each τ."""
    return model.moments(fields.x, fields.tau, on_error=fields.on_error, limits=limits)


def _explanation_size(model: Model, fields: ExplainFields) -> Size:
    rows, columns = fields.x.rows, len(model.features)
    scratch = _PIECE_NUMBERS + PREDICTIONS * columns
    return Size(rows, len(fields.tau) * (columns + 1), scratch, rows * PREDICTIONS * _PREDICTION_WIDTH)


@answer(ExplainFields, Explanation, _explanation_size, _rows_csv)
def explain(model: Model, fields: ExplainFields, limits: Limits) -> Explanation:
    """Each column's Shapley contribution to each row's quantiles, for up to 1,000 rows."""
    return model.explain(fields.x, fields.tau, on_error=fields.on_error, limits=limits)


def _totals_size(_: Model, fields: TotalFields) -> Size:
    rows = fields.x.rows
    return Size(rows, len(fields.tau), working_numbers(rows, draws_for(rows)), rows * draws_for(rows))


@answer(TotalFields, Totals, _totals_size, lambda fields, result: totals_csv(result, fields.by or ()))
def totals(model: Model, fields: TotalFields, limits: Limits) -> Totals:
    """Quantiles of the sum of the rows' y, overall or by a column. They allow for errors that rows share."""
    return model.totals(fields.x, fields.tau, fields.by, limits=limits)


def _forecast_size(model: Model, fields: ForecastFields) -> Size:
    series = len(fields.groups or ()) or (len(model.history.last_time) if model.history else 1)
    if fields.x is None:
        return Size(fields.steps * series, len(fields.tau) + _CELL_WIDTH * len(model.encoder.columns.names))
    rows = max(fields.steps * series, fields.x.rows)
    return Size(rows, len(fields.tau) + _CELL_WIDTH * len(model.features))


@answer(ForecastFields, Forecast, _forecast_size, lambda _, result: forecast_csv(result))
def forecast(model: Model, fields: ForecastFields, limits: Limits) -> Forecast:
    """Each series' next moments and their quantiles. `x` is the plan for any other features."""
    groups, width = fields.groups, len(model.encoder.columns.group)
    if groups and width > 1 and all(isinstance(cell, str) for cell in groups):  # as a query string has them
        groups = [groups[at : at + width] for at in range(0, len(groups), width)]
    return model.forecast(fields.steps, fields.tau, groups, fields.x, limits=limits)


@router.post(
    "/models/{id}/evaluate", **described(replies.Evaluation, body=EvaluateFields, errors=MODEL_ERRORS)
)
async def evaluate(request: Request, id: ModelReference) -> Response:
    """Pinball loss, coverage and CRPS on rows whose y is known, and the `difference` from another model."""
    model_id, model, fields = await read(request, id, EvaluateFields)
    against = None if fields.against is None else await load_model(request, fields.against)
    request.scope[MODEL_ID] = model_id
    # Each row may be a group of its own, with a loss and a coverage for each τ.
    width = _CRPS_WIDTH + 2 * len(fields.tau or ())
    size = Size(fields.x.rows, width, compared=predictions_per_row(against[1]) if against else 0)
    return await respond(request, model_id, model.trained, fields, partial(_evaluation, against), size, None)


def _evaluation(
    against: tuple[str, Model] | None, model: Model, fields: EvaluateFields, limits: Limits
) -> Evaluation:
    rows, weight, event = (fields.x, fields.y, fields.target), fields.weight, fields.event
    scores = model.evaluate(
        *rows, fields.tau, fields.by, period=fields.period, weight=weight, event=event, limits=limits
    )
    if against is None:
        return scores
    other_id, other = against
    found = difference(model, other, *rows, scores.tau, weight=weight, event=event)
    warnings = [*target_warnings(model, other), *scores.warnings]
    return replace(scores, difference={"against": other_id, **found}, warnings=warnings)


@router.get(
    "/models/{id}/plot",
    **described(None, query=PlotFields, errors=MODEL_ERRORS, media_type="image/svg+xml"),
)
async def plot(request: Request, id: ModelReference) -> Response:
    """A fan chart over the training points, with the other features held at typical values.

    Along a model's time, it shows one series' history and the fan beyond it. A read key gets no rows.
    """
    _, model = await load_model(request, id, answers=True)
    fields = read_query(request, PlotFields)
    task = partial(charts.fan_chart, model, fields.feature, fields.group, with_rows=_may_see_rows(request))
    svg = await work.run(request, "chart", task)
    return Response(svg, headers=_SVG_HEADERS, media_type="image/svg+xml")


@router.get("/models/{id}/profile", **described(charts.Profile, query=FeatureFields, errors=MODEL_ERRORS))
async def profile(request: Request, id: ModelReference) -> Response:
    """What it takes to draw a chart: a grid along one feature, training points, and each feature's range.

    A read key gets no points.
    """
    model_id, model = await load_model(request, id)
    fields = read_query(request, FeatureFields)
    task = partial(charts.profile, model, fields.feature, along=fields.along, at=fields.at)
    found = await work.run(request, "chart", task)
    return reply_with(model_id, model, found if _may_see_rows(request) else found.without_rows())


@router.get(
    "/models/{id}/history", **described(charts.SeriesHistory, query=HistoryFields, errors=MODEL_ERRORS)
)
async def history(request: Request, id: ModelReference) -> Response:
    """What it takes to draw a forecast: one series' last rows, and the moments that come next.

    A read key gets no rows.
    """
    model_id, model = await load_model(request, id, answers=True)
    fields = read_query(request, HistoryFields)
    task = partial(charts.series_history, model, fields.group, fields.steps)
    found = await work.run(request, "chart", task)
    return reply_with(model_id, model, found if _may_see_rows(request) else found.without_rows())


@router.get(
    "/models/{id}/backtest",
    **described(HeldOutRows, query=BacktestFields, errors=(*MODEL_ERRORS, 413, 429), media_type="text/csv"),
)
async def backtest(request: Request, id: ModelReference) -> Response:
    """The held-out rows behind the diagnostics, with their quantiles. This needs a full key."""
    model_id, model = await load_model(request, id)
    fields, state = read_query(request, BacktestFields), state_of(request)

    def reply() -> Response:
        record = state.service.get(model_id)
        request.scope[CLAIM].hold(2 * record.stored_bytes)
        training = state.service.intake.lineage(record).training
        found = held_out_rows(model, training, fields.tau, fields.group, state.limits)
        if wants_csv(request.scope[HEADERS].get("accept", "")):
            return csv_reply(found.csv_lines(), model_id, found.warnings)
        return reply_with(model_id, model, found)

    response = await work.run(request, "large answer", reply)
    response.headers["Vary"] = "Accept"
    return response


def _may_see_rows(request: Request) -> bool:
    return state_of(request).access.is_full(request.scope[HEADERS])
