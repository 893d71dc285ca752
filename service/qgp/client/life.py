"""The client's calls for a model's life after the fit: moving it, watching it and updating it."""

import os
import uuid
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import quote

from numpy.typing import ArrayLike

from qgp.client import batches, bodies, calls, names
from qgp.client.bodies import File
from qgp.client.records import ModelInfo
from qgp.client.transport import Body, model_path, name_path
from qgp.core.data import Progress
from qgp.errors import InputError
from qgp.replies import Batch, Batches, Monitor, Recorded

_MODEL_FILE = "application/vnd.qgp.model"


class Client(calls.Client):
    __doc__ = calls.Client.__doc__

    def whoami(self) -> str:
        """What this client's key may do: "full" or "read"."""
        return str(self._transport.json("GET", "/whoami")["access"])

    def name_history(self, name: str) -> list[ModelInfo]:
        """The model that a name points at, then those that it would roll back to."""
        return [ModelInfo(**model) for model in self._transport.json("GET", name_path(name))["models"]]

    def delete_name(self, name: str) -> None:
        """Remove a name and its history. Its models stay."""
        names.change(self._transport, name, None)

    def export(
        self, model: str | ModelInfo, path: str | os.PathLike[str], *, training_rows: bool = True
    ) -> Path:
        """Write the model to one file, for `import_model` or `qgp.load`.

        Without `training_rows` it is smaller and cannot be updated, but it still holds some of them.
        """
        body = Body(query={"training_rows": training_rows})
        reply = self._transport.send("GET", f"{model_path(model)}/export", body, {"Accept": _MODEL_FILE})
        file = Path(path).expanduser()
        file.write_bytes(reply.content)
        return file

    def import_model(self, path: str | os.PathLike[str], *, name: str | None = None) -> ModelInfo:
        """Store an exported file as a new model, which is ready at once."""
        file = Path(path).expanduser()
        body = Body(file if file.is_file() else file.read_bytes(), _MODEL_FILE, {"name": name})
        model = ModelInfo(**self._transport.json("POST", "/models/import", body, _key()))
        batches.warn(model.warnings, stacklevel=2)
        return model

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
        recorded = Recorded(**self._transport.json("POST", f"{model_path(model)}/outcomes", body, _key(key)))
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
        child = ModelInfo(**self._transport.json("POST", f"{model_path(model)}/update", body, _key()))
        batches.warn(child.warnings, stacklevel=2)
        return self.wait(child, progress=progress) if wait else child

    def _outcomes(self, model: str | ModelInfo, x: Any, y: Any, options: Mapping[str, Any]) -> Body:
        """All rows go in one request, so that they are stored together or not at all."""
        rows = bodies.read(x, y)
        if isinstance(rows, File):
            return bodies.file_body(rows, options)
        if rows.table.shape == "flat":
            rows = bodies.as_features(x, rows, [feature.name for feature in self.get(model).features])
        return rows.training_body(options) if rows.table.shape == "named" else rows.body(options)


def _key(given: str | None = None) -> dict[str, str]:
    """With it, a repeat after a lost reply changes nothing."""
    return {"Idempotency-Key": given or uuid.uuid4().hex}
