"""The client's calls for a model's life after the fit: moving it, watching it and updating it."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from qgp.client import batches, bodies, calls, names
from qgp.client.bodies import File
from qgp.client.records import ModelInfo
from qgp.client.transport import Body, model_path, name_path
from qgp.core.data import Progress
from qgp.errors import InputError
from qgp.replies import Monitor, Recorded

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
        key: str | None = None,
    ) -> Recorded:
        """Record rows whose y has become known. By default y is x's column of the model's target.

        key: names these rows, so that a program which runs twice records them once.
        """
        body = self._outcomes(model, x, y, {"target": target, "event": event})
        recorded = Recorded(**self._transport.json("POST", f"{model_path(model)}/outcomes", body, _key(key)))
        batches.warn(recorded.warnings, stacklevel=2)
        return recorded

    def monitor(
        self, model: str | ModelInfo, *, last: int | None = None, period: str | None = None
    ) -> Monitor:
        """Coverage, loss and `status` on the recorded outcomes, or on the `last` of them."""
        body = Body(query={"last": last, "period": period})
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
        name: str | None = None,
        wait: bool = True,
        progress: bool | Progress = True,
    ) -> ModelInfo:
        """A new model, from this one and new rows, or else its recorded outcomes. Only `name` moves."""
        if x is None and y is not None:
            raise InputError("y needs x, the rows that it belongs to.")
        options = {"target": target, "event": event, "name": name}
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
