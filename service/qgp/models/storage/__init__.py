"""A model as one file, which another server or `qgp.load` can trust no further than it checks it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from qgp.core.state import State, stored
from qgp.errors import ConflictError
from qgp.models.migrations.versions import restored, stamped
from qgp.models.model import Model
from qgp.models.packing import ModelFileError, pack, unpack
from qgp.models.storage.inspection import check_lineage, inspect, try_out
from qgp.models.updating.lineage import Lineage

MEDIA_TYPE = "application/vnd.qgp.model"


@stored("signature")
@dataclass(frozen=True)
class Signature:
    """How an estimator is called, which its model does not know.

    names: the columns of X, used or not. They lack the groups if those came apart.
    has_names: whether X had these names, or only positions.
    quantiles: the level or levels that it gives unless told.
    """

    names: tuple[str, ...]
    has_names: bool
    quantiles: float | tuple[float, ...]


@stored("export")
@dataclass(frozen=True)
class Export:
    """A model, the fields of its record that it does not hold itself, and perhaps what an update needs."""

    model: Model
    options: dict[str, Any] | None
    version: str | None
    parent: str | None
    fit_seconds: float
    lineage: Lineage | None = None
    signature: Signature | None = None

    def to_bytes(self) -> bytes:
        return pack(stamped(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Export":
        """Raises `ModelFileError` unless the file is whole, and its model answers."""
        state = unpack(content)
        try:
            with np.errstate(all="ignore"):
                export = restored(cls, state)
                inspect(export)
                try_out(export.model)
                if export.lineage:
                    check_lineage(export.lineage, export.model)
            json.dumps(export.summary(), allow_nan=False)
        except ModelFileError:
            raise
        except ConflictError as error:  # from a later version
            raise ModelFileError(error.detail) from None
        except Exception as error:
            # Parts that do not fit together can fail in any way, and none is the server's fault.
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            raise ModelFileError(f"The model's parts do not fit together ({cause}).") from None
        return export

    def summary(self) -> State:
        """The fields of the model's record."""
        own = {"options": self.options, "version": self.version, "parent": self.parent}
        ended = {"fit_seconds": self.fit_seconds, "diagnostics": self.model.diagnostics, "error": None}
        return self.model.summary() | own | ended
