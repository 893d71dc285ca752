"""Refusing an upload as soon as its bytes pass a limit, rather than when the last has arrived.

These checks are bounds that need no parser. The readers apply the exact limits afterwards.
"""

from typing import Literal

from qgp.tables.files import NO_OPTIONS, FileFormat, FileOptions
from qgp.tables.limits import Limits
from qgp.tables.watch.csv_body import CsvWatch
from qgp.tables.watch.json_body import JsonWatch

_SMALL_JSON = 2**14  # parsed in no time, so only its nesting matters


class UploadWatch:
    """Give `feed` each chunk of a request's body; it raises `LimitError`."""

    def __init__(
        self, format: FileFormat | Literal["json"], limits: Limits, options: FileOptions = NO_OPTIONS
    ) -> None:
        self._format, self._limits, self._options = format, limits, options
        self._bytes = 0
        self._held = b""
        self._watch: CsvWatch | JsonWatch | None = None

    def feed(self, chunk: bytes) -> None:
        limits, is_json = self._limits, self._format == "json"
        self._bytes += len(chunk)
        if is_json and self._bytes > limits.max_json_bytes and limits.max_json_bytes < limits.max_bytes:
            raise limits.exceeded("max_json_bytes", "The JSON body has too many bytes (a file may have more)")
        if self._bytes > limits.max_bytes:
            raise limits.exceeded("max_bytes", "The upload has too many bytes")
        if is_json and self._watch is None:
            chunk = self._held = self._held + chunk
            if self._bytes < _SMALL_JSON and chunk.count(b"[") + chunk.count(b"{") <= limits.max_nesting:
                return
            self._watch = JsonWatch(limits)
        elif self._format == "csv" and self._watch is None:
            self._watch = CsvWatch(limits, self._options)
        if self._watch and chunk:
            self._watch.feed(chunk)
