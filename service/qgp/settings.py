"""Every `QGP_*` variable of the server and the worker. docs/reference/server.md describes each."""

from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, NonNegativeInt, PositiveInt
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from qgp.tables import Limits

PATH_PREFIX = r"(/[A-Za-z0-9._~-]+)*/?"
"""A sub-path that a proxy serves us under, such as `/qgp`. It cannot name another host."""


def _without_end_slash(path: str) -> str:
    return path.rstrip("/")


def _words(value: object) -> object:
    if isinstance(value, str):
        return tuple(word.strip() for word in value.split(",") if word.strip())
    return value


Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_words)]
Size = Annotated[ByteSize, Field(gt=0)]
Duration = Annotated[float, Field(gt=0, le=1e9)]


class Settings(BaseSettings):
    # Keys and passwords stay out of reprs and validation errors, and so out of logs.
    model_config = SettingsConfigDict(
        env_prefix="QGP_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("qgp-data")
    database_url: str | None = Field(default=None, repr=False)
    store_url: str | None = Field(default=None, repr=False)
    cache_bytes: Size = ByteSize(512 * 2**20)

    workers: NonNegativeInt | None = None
    threads: PositiveInt | None = None
    max_queued_jobs: PositiveInt = 500
    max_job_seconds: Duration = 3600
    takeover_seconds: Duration = 20
    drain_seconds: NonNegativeInt = 3

    idempotency_hours: Duration = 24
    retention_days: Annotated[float, Field(gt=0, le=36500)] | None = None
    keep_training_rows: bool = True
    outcome_retention_days: Annotated[float, Field(gt=0, le=36500)] = 730
    # A request's outcomes are one value, which neither database takes beyond 1 GB.
    max_outcome_bytes: Annotated[Size, Field(le=2**29)] = ByteSize(2**29)

    api_keys: Words = Field(default=(), repr=False)
    read_keys: Words = Field(default=(), repr=False)
    allowed_hosts: Words = ()
    allow_keyless: bool = False
    root_path: Annotated[str, Field(pattern=f"^{PATH_PREFIX}$"), AfterValidator(_without_end_slash)] = ""

    max_bytes: Size = ByteSize(Limits.max_bytes)
    max_json_bytes: Size = ByteSize(Limits.max_json_bytes)
    max_unpacked_bytes: Size = ByteSize(Limits.max_unpacked_bytes)
    max_rows: PositiveInt = Limits.max_rows
    max_columns: PositiveInt = Limits.max_columns
    max_cells: PositiveInt = Limits.max_cells
    max_cell_length: PositiveInt = Limits.max_cell_length
    max_nesting: PositiveInt = Limits.max_nesting
    max_tau: PositiveInt = Limits.max_tau
    max_reply_numbers: PositiveInt = Limits.max_reply_numbers
    max_wait_seconds: Duration = 3600
    memory_budget: Size | None = None
    stall_seconds: Duration = 60

    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda level: str(level).lower())
    ] = "info"

    @property
    def upload_dir(self) -> Path:
        """Where request bodies are spooled while they are read."""
        return self.data_dir / "uploads"

    @cached_property
    def limits(self) -> Limits:
        return Limits(**{limit.name: int(getattr(self, limit.name)) for limit in fields(Limits)})
