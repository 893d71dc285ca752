"""`qgp.Client`, with a method for each route. Here are those for outcomes and updates."""

from collections.abc import Mapping
from datetime import date
from typing import Any
from urllib.parse import quote

from numpy.typing import ArrayLike

from qgp.client import batches, bodies
from qgp.client.answers import AnswerCalls
from qgp.client.records import ModelInfo
from qgp.client.transport import Body, model_path, once
from qgp.core.data import Progress
from qgp.errors import InputError
from qgp.replies import Batch, Batches, Monitor, Recorded


class Client(AnswerCalls):
    """Train and ask the models of a server: by default `QGP_URL`, with the key `QGP_API_KEY`.

    A table `x` is a data frame, an array, a list of records, a dict of columns, a path or a `File`.
    A `model` is an id, a name, or what `fit` returned. `timeout` bounds the wait for one reply, and
    `retry_seconds` how long a busy or restarting server is tried again.
    """

    def record(
        self,
        model: str | ModelInfo,
        x: Any,
        y: ArrayLike | None = None,
        *,
        target: str | None = None,
        event: str | None = None,
        row_id: str | None = None,
        key: str | None = None,
    ) -> Recorded:
        """Record rows whose y has become known. By default y is x's column of the model's target.

        Rows that were recorded before count once, and those with a known identity replace the earlier ones.
        row_id: the column of that identity; by default training's. key: an Idempotency-Key of your own.
        """
        body = self._outcomes(model, x, y, {"target": target, "event": event, "row_id": row_id})
        recorded = Recorded(**self._transport.json("POST", f"{model_path(model)}/outcomes", body, once(key)))
        batches.warn(recorded.warnings, stacklevel=2)
        return recorded

    def batches(self, model: str | ModelInfo) -> list[Batch]:
        """The batches of outcomes of a name or a model, newest first."""
        found, cursor = list[Batch](), None
        while True:
            body = Body(query={"limit": 1000, "cursor": cursor})
            page = Batches(**self._transport.json("GET", f"{model_path(model)}/outcomes", body))
            found += page.batches
            if (cursor := page.next) is None:
                return found

    def outcomes_csv(self, model: str | ModelInfo) -> bytes:
        """The recorded rows that count, as a CSV file's content."""
        return self._transport.send(
            "GET", f"{model_path(model)}/outcomes", None, {"Accept": "text/csv"}
        ).content

    def delete_batch(self, model: str | ModelInfo, batch: str) -> None:
        """Take back a batch of outcomes. The next update unlearns it."""
        if not batch.startswith("b_") or "/" in batch:
            raise InputError(f"{batch!r} is not a batch's id, such as b_12.")
        self._transport.send("DELETE", f"{model_path(model)}/outcomes/{quote(batch)}")

    def monitor(
        self,
        model: str | ModelInfo,
        *,
        last: int | None = None,
        period: str | None = None,
        by: str | None = None,
    ) -> Monitor:
        """Coverage, loss and `status` on the recorded outcomes, or the `last` of them; also `by` a column."""
        body = Body(query={"last": last, "period": period, "by": by})
        report = Monitor(**self._transport.json("GET", f"{model_path(model)}/monitor", body))
        batches.warn(report.warnings, stacklevel=2)
        return report

    def update(
        self,
        model: str | ModelInfo,
        x: Any = None,
        y: ArrayLike | None = None,
        *,
        target: str | None = None,
        event: str | None = None,
        row_id: str | None = None,
        since: str | float | date | None = None,
        name: str | None = None,
        wait: bool = True,
        progress: bool | Progress = True,
    ) -> ModelInfo:
        """A new model, from this one, the outcomes that it has not learned, and any rows in x.

        Only `name` moves. With a time, rows before `since` are forgotten.
        """
        if x is None and y is not None:
            raise InputError("y needs x, the rows that it belongs to.")
        since = since.isoformat() if isinstance(since, date) else since
        options = {"target": target, "event": event, "row_id": row_id, "since": since, "name": name}
        body = Body(query=options) if x is None else self._outcomes(model, x, y, options)
        child = ModelInfo(**self._transport.json("POST", f"{model_path(model)}/update", body, once()))
        batches.warn(child.warnings, stacklevel=2)
        return self.wait(child, progress=progress) if wait else child

    def _outcomes(self, model: str | ModelInfo, x: Any, y: Any, options: Mapping[str, Any]) -> Body:
        """All rows go in one request, so that they are stored together or not at all."""
        return bodies.whole_body(self._table(model, x, y), options)
