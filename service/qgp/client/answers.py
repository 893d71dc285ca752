"""The client's calls that ask a model something."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import httpx
import numpy as np
import orjson
from numpy.typing import ArrayLike

from qgp.client import batches, bodies
from qgp.client.bodies import File, Rows, column_names
from qgp.client.models import ModelCalls
from qgp.client.progress import reporter
from qgp.client.records import ModelInfo
from qgp.client.streaming import CsvStream
from qgp.client.transport import Body, given, model_path
from qgp.core.data import Floats, Progress
from qgp.errors import InputError
from qgp.replies import Evaluation, Notice
from qgp.results import Backtest, Explanation, Forecast, Intervals, Summary, Totals
from qgp.tables.shapes import listed_groups

_EXPLAINED_ROWS = 50  # in one request, since each may take a second
_STREAMED = "quantiles", "intervals", "cdf", "summary", "explain"


class AnswerCalls(ModelCalls):
    def quantiles(
        self,
        model: str | ModelInfo,
        x: Any,
        tau: ArrayLike,
        *,
        elapsed: Any = None,
        on_error: str | None = None,
    ) -> Floats:
        """An array (rows, len(tau)), or (rows,) for a single number `tau`.

        elapsed: a number, one for each row, or a column's name: answer given that y is above it.
        on_error: with "null", a row with a bad cell gets NaN, and a warning says why.
        """
        levels = _levels(tau)
        options = {"tau": levels, "elapsed": bodies.per_row(elapsed), "on_error": on_error}
        return _quantiles(self._ask(model, "quantiles", x, None, options, len(levels)), tau)

    def summary(
        self, model: str | ModelInfo, x: Any, tau: ArrayLike | None = None, *, on_error: str | None = None
    ) -> Summary:
        """Each row's mean and deviation, and its expected shortfall below and above each τ."""
        levels = None if tau is None else _levels(tau)
        options = {"tau": levels, "on_error": on_error}
        replies = self._ask(model, "summary", x, None, options, 2 + 2 * len(levels or ()))
        return Summary(np.array(replies[0]["tau"]), *(_joined(replies, part) for part in Summary._fields[1:]))

    def explain(
        self, model: str | ModelInfo, x: Any, tau: ArrayLike, *, on_error: str | None = None
    ) -> Explanation:
        """Each column's Shapley contribution to each row's quantiles."""
        options = {"tau": _levels(tau), "on_error": on_error}
        replies = self._ask(model, "explain", x, None, options, batches.width_for(_EXPLAINED_ROWS))
        parts = (_joined(replies, part) for part in ("contributions", "quantiles"))
        return Explanation(replies[0]["features"], np.array(replies[0]["base"]), *parts)

    def forecast(
        self, model: str | ModelInfo, steps: int, tau: ArrayLike, *, groups: Any = None, x: Any = None
    ) -> Forecast:
        """The next `steps` moments of every series, or of `groups`, and their quantiles.

        x: the plan for any other features, with a row for each series, or for each series and moment.
        """
        options = {
            "steps": steps,
            "tau": _levels(tau),
            "groups": None if groups is None else listed_groups(groups),
        }
        if x is None:
            body = Body.json(options)
        elif isinstance(plan := bodies.read(x), File):
            body = bodies.file_body(plan, options | {"groups": _in_turn(options["groups"])})
        else:
            body = plan.body(options)
        reply = self._transport.json("POST", f"{model_path(model)}/forecast", body)
        batches.warn([Notice(**notice) for notice in reply["warnings"]], stacklevel=2)
        return Forecast(reply["x"], _quantiles([reply], tau))

    def backtest(
        self, model: str | ModelInfo, tau: ArrayLike | None = None, *, group: Any = None
    ) -> Backtest:
        """The held-out rows behind the diagnostics, or those of the series `group`, and their quantiles."""
        reply = self._transport.json("GET", f"{model_path(model)}/backtest", _backtest_query(tau, group))
        batches.warn([Notice(**notice) for notice in reply["warnings"]], stacklevel=2)
        y, levels, quantiles = (np.array(reply[name], float) for name in ("y", "tau", "quantiles"))
        return Backtest(
            reply["x"],
            y,
            levels,
            quantiles.reshape(-1, len(levels)),
            reply["moment"],
            reply["origin"],
            reply["seen"],
        )

    def backtest_csv(
        self, model: str | ModelInfo, tau: ArrayLike | None = None, *, group: Any = None
    ) -> bytes:
        """The same as a CSV file's content."""
        path, body = f"{model_path(model)}/backtest", _backtest_query(tau, group)
        response = self._transport.send("GET", path, body, {"Accept": "text/csv"})
        batches.warn(
            [Notice(**each) for each in orjson.loads(response.headers["QGP-Warnings"])], stacklevel=2
        )
        return response.content

    def totals(
        self, model: str | ModelInfo, x: Any, tau: ArrayLike, *, by: str | Sequence[str] | None = None
    ) -> Totals:
        """Quantiles of the sum of the rows' y, overall or for each value of the columns `by`."""
        (reply,) = self._ask(model, "totals", x, None, {"tau": _levels(tau), "by": column_names(by)}, None)
        return Totals(reply["keys"], _quantiles([reply], tau))

    def intervals(
        self,
        model: str | ModelInfo,
        x: Any,
        level: float = 0.9,
        *,
        elapsed: Any = None,
        on_error: str | None = None,
    ) -> Intervals:
        """Each row's median, and the central interval that holds y with probability `level`."""
        options = {"level": level, "elapsed": bodies.per_row(elapsed), "on_error": on_error}
        replies = self._ask(model, "intervals", x, None, options, 3)
        return Intervals(*(_joined(replies, part) for part in Intervals._fields))

    def cdf(
        self,
        model: str | ModelInfo,
        x: Any,
        y: ArrayLike | None = None,
        *,
        target: str | None = None,
        on_error: str | None = None,
    ) -> Floats:
        """P(Y ≤ y given x) for each row. By default y is x's column of the model's target."""
        options = {"target": self._target(model, y, target), "on_error": on_error}
        return _joined(self._ask(model, "cdf", x, y, options, 1), "cdf")

    def samples(
        self,
        model: str | ModelInfo,
        x: Any,
        count: int = 1,
        *,
        seed: int | None = None,
        joint: bool = False,
        on_error: str | None = None,
    ) -> Floats:
        """Draws (rows, count): independent, or with `joint` each column of all rows together.

        With no seed, they depend on the rows.
        """
        options = {"count": count, "seed": seed, "joint": joint or None, "on_error": on_error}
        return _joined(self._ask(model, "samples", x, None, options, None if joint else count), "samples")

    def evaluate(
        self,
        model: str | ModelInfo,
        x: Any,
        y: ArrayLike | None = None,
        *,
        target: str | None = None,
        tau: ArrayLike | None = None,
        by: str | None = None,
        period: str | None = None,
        weight: str | None = None,
        event: str | None = None,
        against: str | ModelInfo | None = None,
    ) -> Evaluation:
        """Pinball loss, coverage and CRPS, overall and for each value, or `period`, of the column `by`.

        `weight` and `event` name columns, as in `fit`. The model's own event column is used if x has it.
        With `against`, another model, `difference` says which of the two is better, and how surely.
        """
        model = self.get(model)
        options = {
            "target": self._target(model, y, target),
            "tau": None if tau is None else _levels(tau),
            "by": by,
        }
        # With these, the scores of batches could not be pooled.
        whole = {"period": period, "weight": weight, "event": event}
        whole["against"] = against.id if isinstance(against, ModelInfo) else against
        width = None if model.event is not None or given(whole) else 1
        replies = self._ask(model, "evaluate", x, y, options | whole, width)
        return batches.pooled([Evaluation(**reply) for reply in replies])

    def quantiles_csv(
        self,
        model: str | ModelInfo,
        file: str | os.PathLike[str] | File,
        tau: ArrayLike,
        *,
        keep: Sequence[str] | None = None,
        elapsed: float | str | None = None,
        on_error: str | None = None,
    ) -> bytes:
        """A file's quantiles as CSV: the input columns in `keep`, then a column per τ."""
        fields = {"tau": _levels(tau), "keep": column_names(keep), "elapsed": elapsed, "on_error": on_error}
        return b"".join(self._stream(model, file, "quantiles", False, fields))

    def stream_csv(
        self,
        model: str | ModelInfo,
        file: str | os.PathLike[str] | File,
        answer: str = "quantiles",
        *,
        progress: bool | Progress = False,
        **fields: Any,
    ) -> Iterator[bytes]:
        """A file's answers as CSV, in chunks, with flat memory. `fields` are those of the answer's route."""
        if answer not in _STREAMED:
            raise InputError(f"answer is {answer!r}, but must be one of {', '.join(_STREAMED)}.")
        if fields.get("tau") is not None:
            fields["tau"] = _levels(fields["tau"])
        return self._stream(model, file, answer, progress, fields)

    def _stream(
        self,
        model: str | ModelInfo,
        file: str | os.PathLike[str] | File,
        route: str,
        progress: bool | Progress,
        fields: Mapping[str, Any],
    ) -> Iterator[bytes]:
        def post(body: Body) -> httpx.Response:
            nonlocal model
            response = self._transport.send(
                "POST", f"{model_path(model)}/{route}", body, {"Accept": "text/csv"}
            )
            model = _pinned(
                model, response.headers["QGP-Model"], int(response.headers.get("QGP-Outcomes", 0))
            )
            return response

        with reporter(progress) as report:
            rows, most = (
                file if isinstance(file, File) else File(file),
                {"explain": _EXPLAINED_ROWS}.get(route),
            )
            yield from (stream := CsvStream(rows, fields, most, post, report))
        batches.warn(stream.notices, stacklevel=3)

    def plot(self, model: str | ModelInfo, feature: str | None = None, *, group: Any = None) -> str:
        """The fan chart as SVG: by default along the time, for the series `group`, or the main feature."""
        body = Body(query={"feature": feature, "group": None if group is None else listed_groups(group)})
        return self._transport.send(
            "GET", f"{model_path(model)}/plot", body, {"Accept": "image/svg+xml"}
        ).text

    def _table(self, model: str | ModelInfo, x: Any, y: Any) -> File | Rows:
        """A flat x is one row or one column, and only the model's features tell which."""
        table = bodies.read(x, y)
        if isinstance(table, Rows) and table.table.shape == "flat":
            return bodies.as_features(x, table, [feature.name for feature in self.get(model).features])
        return table

    def _target(self, model: str | ModelInfo, y: ArrayLike | None, target: str | None) -> str | None:
        if y is not None or target is not None:
            return target
        return (self.get(model) if isinstance(model, str) else model).target

    def _ask(
        self,
        model: str | ModelInfo,
        route: str,
        x: Any,
        y: Any,
        options: Mapping[str, Any],
        width: int | None,
    ) -> list[dict[str, Any]]:
        """The replies for all of x's rows, each of which gets `width` numbers; with None, all go at once."""
        table = self._table(model, x, y)
        bodies.check_per_row(table, options)

        def post(body: Body) -> dict[str, Any]:
            nonlocal model
            reply = self._transport.json("POST", f"{model_path(model)}/{route}", body)
            model = _pinned(model, reply["model"], reply.get("outcomes", 0))
            return reply

        if isinstance(table, File) or width is None:
            replies = [post(bodies.whole_body(table, options))]
            notices = [Notice(**notice) for notice in replies[0]["warnings"]]
        else:
            replies, notices = batches.ask(table, options, width, post)
        batches.warn(notices, stacklevel=3)
        return replies


def _pinned(model: str | ModelInfo, answered: str, outcomes: int) -> str | ModelInfo:
    """One model answers every batch, even if its name moves meanwhile; but only a name knows its outcomes."""
    return model if outcomes else answered


def _in_turn(groups: Any) -> list[Any] | None:
    """For a query string, which has no nested lists."""
    if any(isinstance(group, Mapping) for group in groups or ()):
        raise InputError("With a file, give each of groups as a list of its values.")
    return groups and [
        cell for group in groups for cell in (group if isinstance(group, list | tuple) else [group])
    ]


def _backtest_query(tau: ArrayLike | None, group: Any) -> Body:
    levels, chosen = None if tau is None else _levels(tau), None if group is None else listed_groups(group)
    return Body(query={"tau": levels, "group": chosen})


def _levels(tau: ArrayLike) -> list[Any]:
    return list(np.ravel(tau).tolist())


def _quantiles(replies: list[dict[str, Any]], tau: ArrayLike) -> Floats:
    quantiles = _joined(replies, "quantiles")
    return quantiles if np.ndim(tau) else quantiles[:, 0]


def _joined(replies: list[dict[str, Any]], field: str) -> Floats:
    return np.concatenate([np.array(reply[field], float) for reply in replies])
