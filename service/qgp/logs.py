"""One JSON object per line on standard error, for this package and its libraries alike."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a training child logs too, and should not pay for this import
    from qgp.settings import Settings

_fields: ContextVar[Mapping[str, object]] = ContextVar("log_fields", default=MappingProxyType({}))
# Any other attribute of a record came from `extra`. uvicorn repeats its message there, in colour.
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


@contextmanager
def context(**fields: object) -> Iterator[None]:
    """Add fields, such as `request_id` or `model_id`, to every line logged inside."""
    token = _fields.set({**_fields.get(), **fields})
    try:
        yield
    finally:
        _fields.reset(token)


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: tuple[str, ...]) -> None:
        super().__init__()
        self._secrets = sorted(secrets, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "message": record.getMessage(),
            **_fields.get(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            **{name: self._redact(value) for name, value in fields.items()},
        }
        return json.dumps(line)

    def _redact(self, value: object) -> object:
        """A client may put its key anywhere, such as in a path, and errors quote what they were given."""
        if value is None or isinstance(value, int | float):
            return value
        text = str(value)
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def configure(settings: "Settings") -> None:
    install(settings.log_level, settings.api_keys + settings.read_keys)


def install(level: str, secrets: tuple[str, ...] = ()) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(secrets))
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    logging.getLogger("alembic").setLevel(logging.WARNING)
