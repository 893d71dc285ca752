"""What is known of a model without opening its file."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

Json = dict[str, Any]


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    READY = "ready"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def active(self) -> bool:
        return self in ACTIVE


ACTIVE = (Status.QUEUED, Status.RUNNING)


@dataclass(frozen=True)
class Artifact:
    """A file in the store, and the checksum that it must have before it is unpickled."""

    key: str
    sha256: str
    size: int


@dataclass(frozen=True)
class Record:
    """A model and its job.

    name: the name given in training, or else the first of `names`.
    names: the names that point at this model now.
    error: `code` and `detail`, for a failed model.
    options, version: the training fields as given, and the qgp that did the fit; None in older records.
    parent: the id of the model that this one is an update of.
    lineage: the file of its training rows, if they were kept.
    learned: for an update, each book's last batch of outcomes that it has seen.
    """

    id: str
    name: str | None
    names: tuple[str, ...]
    status: Status
    fraction: float
    stage: str
    method: str
    created_at: datetime
    rows: int
    target: str | None
    features: list[Json]
    fit_seconds: float | None
    diagnostics: Json
    warnings: list[Json]
    error: Json | None
    artifact: Artifact | None
    time: str | list[str] | None = None
    group: list[str] | None = None
    horizon: int | None = None
    step: str | float | None = None
    event: str | None = None
    row_id: str | None = None
    learned: dict[str, int] | None = None
    options: Json | None = None
    version: str | None = None
    parent: str | None = None
    lineage: Artifact | None = None

    @property
    def updatable(self) -> bool:
        return self.lineage is not None

    @property
    def stored_bytes(self) -> int:
        return sum(file.size for file in (self.artifact, self.lineage) if file)


@dataclass(frozen=True)
class Page:
    """Records, newest first, and the cursor of the next page."""

    models: list[Record]
    next: str | None


@dataclass(frozen=True)
class Idempotency:
    """A client's key, and a digest of the request that it came with."""

    key: str
    fingerprint: str

    @property
    def digest(self) -> str:
        """What is stored of the key."""
        return hashlib.sha256(self.key.encode()).hexdigest()
