"""The client's calls that make models, and look after them and their names."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, Self

from numpy.typing import ArrayLike

from qgp.client import batches, bodies, names
from qgp.client.bodies import File, Missing, Rows, column_names
from qgp.client.progress import reporter
from qgp.client.records import ModelInfo
from qgp.client.transport import Body, Transport, model_path, name_path, once
from qgp.core.data import Progress
from qgp.errors import ConflictError, FitError, InputError, NotFoundError

# A job that shows no progress, such as a queued one, is asked less often. Its end still shows at once.
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.5, 4.0
_MODEL_FILE = "application/vnd.qgp.model"


class ModelCalls:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 600,
        retry_seconds: float = 60,
    ) -> None:
        url = url or os.environ.get("QGP_URL") or "http://127.0.0.1:8000"
        self._transport = Transport(url, api_key or os.environ.get("QGP_API_KEY"), timeout, retry_seconds)
        self._longest_poll = min(_LONGEST_POLL_SECONDS, timeout / 2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def fit(
        self,
        x: Any,
        y: ArrayLike | None = None,
        *,
        target: str | None = None,
        name: str | None = None,
        method: str = "auto",
        features: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        lower: float | None = None,
        upper: float | None = None,
        increasing: str | Sequence[str] | None = None,
        decreasing: str | Sequence[str] | None = None,
        exposure: str | None = None,
        weight: str | None = None,
        time: str | Sequence[str] | None = None,
        group: str | Sequence[str] | None = None,
        horizon: int | None = None,
        event: str | None = None,
        row_id: str | None = None,
        seed: int = 0,
        missing: Missing | None = None,
        zero: Missing | None = None,
        gaps: str | None = None,
        sum_to: str | None = None,
        ended: Missing | None = None,
        wait: bool = True,
        progress: bool | Progress = True,
        **settings: Any,
    ) -> ModelInfo:
        """Train on `y`, or on the column `target`. `settings` are the method's, such as `kernel`.

        No quantile moves against `increasing` and `decreasing`, and the mean is proportional to `exposure`.
        `time` and `group` name the columns that order the rows, and that name their subject or series.
        `event` names one that is true where y was seen, and false where the true value is above y.
        `ended` gives that column's values for true, if it has words. `gaps` and `sum_to` are for logs.
        `row_id` names one that identifies a row, so that an outcome can correct it.
        """
        options: dict[str, Any] = {"target": target, "name": name, "method": method, "seed": seed, **settings}
        options |= {"lower": lower, "upper": upper, "exposure": exposure, "weight": weight, "row_id": row_id}
        options |= {"horizon": horizon, "gaps": gaps, "sum_to": sum_to, "event": event, "ended": ended}
        options |= {"missing": missing, "zero": zero}
        lists = {"features": features, "categorical": categorical, "group": group}
        lists |= {"increasing": increasing, "decreasing": decreasing}
        options |= {field: column_names(columns) for field, columns in lists.items()}
        options["time"] = time if isinstance(time, str) else column_names(time)
        if options["features"] == []:  # a query string cannot tell an empty list from none
            raise InputError("features is empty. Leave it out to use all the other columns.")
        with reporter(progress) as report:
            report(0.0, "sending the table")
            rows = bodies.read(x, y)
            if categorical is None and isinstance(rows, Rows):
                taken = [target, weight, *(column_names(time) or ()), event, row_id]
                options["categorical"] = bodies.declared_categories(x, rows, taken) or None
            body = bodies.file_body(rows, options) if isinstance(rows, File) else rows.training_body(options)
            model = ModelInfo(**self._transport.json("POST", "/models", body, once()))
        batches.warn(model.warnings, stacklevel=2)
        return self.wait(model, progress=progress) if wait else model

    def wait(
        self, model: str | ModelInfo, *, timeout: float | None = None, progress: bool | Progress = True
    ) -> ModelInfo:
        """The model once it is ready. `progress` is a bar, none, or a function of (fraction, stage)."""
        deadline = monotonic() + (math.inf if timeout is None else timeout)
        now, seconds = self.get(model), _FIRST_POLL_SECONDS
        with reporter(progress) as report:
            report(now.progress.fraction, now.progress.stage)
            while now.status in ("queued", "running"):
                left = deadline - monotonic()
                if left <= 0:
                    raise TimeoutError(f"Model {now.id} is still {now.status} after {timeout} s.")
                before, query = now.progress, {"wait": min(seconds, left)}
                now = ModelInfo(**self._transport.json("GET", model_path(now), Body(query=query)))
                seconds = (
                    min(2 * seconds, self._longest_poll) if now.progress == before else _FIRST_POLL_SECONDS
                )
                report(now.progress.fraction, now.progress.stage)
        if now.error:
            raise FitError(f"Model {now.id} failed: {now.error.detail}", now.error.code)
        if now.status == "cancelled":
            raise ConflictError(f"Model {now.id} was cancelled.", "model_cancelled")
        known = model.warnings if isinstance(model, ModelInfo) else []
        batches.warn([notice for notice in now.warnings if notice not in known], stacklevel=2)
        return now

    def get(self, model: str | ModelInfo) -> ModelInfo:
        return ModelInfo(**self._transport.json("GET", model_path(model)))

    def models(self, *, name: str | None = None, status: str | None = None) -> Iterator[ModelInfo]:
        """The models, newest first, fetched a page at a time."""
        query = {"name": name, "status": status}
        while True:
            page = self._transport.json("GET", "/models", Body(query=query))
            yield from (ModelInfo(**model) for model in page["models"])
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    def promote(self, model: str | ModelInfo, name: str) -> ModelInfo:
        """Point `name` at a ready model. Callers of that name switch with no gap."""
        model_id = self.get(model).id
        reply = names.change(self._transport, name, model_id)
        return self.get(model_id) if reply is None else ModelInfo.model_validate_json(reply)

    def cancel(self, model: str | ModelInfo) -> ModelInfo:
        """Stop a job. Like `delete`, it takes no name, since a name may move meanwhile."""
        return ModelInfo(**self._transport.json("POST", f"{model_path(model)}/cancel"))

    def delete(self, model: str | ModelInfo) -> None:
        path = model_path(model)
        # The server refuses a name too, but after a lost reply its 404 would pass for success.
        if isinstance(model, str) and not model.startswith("m_"):
            raise NotFoundError(f"No model has the id {model!r}. This takes an id, never a name.")
        self._transport.send("DELETE", path)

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
        model = ModelInfo(**self._transport.json("POST", "/models/import", body, once()))
        batches.warn(model.warnings, stacklevel=2)
        return model
