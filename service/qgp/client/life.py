"""The client's calls for a model's life after the fit: moving it, watching it and updating it."""

import os
import uuid
from pathlib import Path

from qgp.client import batches, calls
from qgp.client.records import ModelInfo
from qgp.client.transport import Body, model_path, name_path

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
        self._transport.send("DELETE", name_path(name))

    def export(self, model: str | ModelInfo, path: str | os.PathLike[str]) -> Path:
        """Write the model to one file, for `import_model` or `qgp.load`. It holds training rows."""
        reply = self._transport.send("GET", f"{model_path(model)}/export", None, {"Accept": _MODEL_FILE})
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


def _key(given: str | None = None) -> dict[str, str]:
    """With it, a repeat after a lost reply changes nothing."""
    return {"Idempotency-Key": given or uuid.uuid4().hex}
