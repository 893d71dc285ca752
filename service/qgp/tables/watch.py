"""Refusing an upload as soon as its bytes pass a limit, rather than when the last has arrived.

These checks are bounds that need no parser. The readers apply the exact limits afterwards.
"""

import re
from typing import Literal

import numpy as np

from qgp.tables.files import (
    DELIMITERS,
    HEAD_ROWS,
    LONGEST_LINE,
    NO_OPTIONS,
    FileFormat,
    FileOptions,
    line_too_long,
)
from qgp.tables.limits import Limits

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_QUOTED = re.compile(rb'"[^"]*(?:"|$)')
_SMALL_JSON = 2**14  # parsed in no time, so only its nesting matters


class UploadWatch:
    """Give `feed` each chunk of a request's body; it raises `LimitError`."""

    def __init__(
        self, format: FileFormat | Literal["json"], limits: Limits, options: FileOptions = NO_OPTIONS
    ) -> None:
        self._format, self._limits, self._options = format, limits, options
        self._bytes = 0
        self._held = b""
        self._watch: _CsvWatch | _JsonWatch | None = None

    def feed(self, chunk: bytes) -> None:
        limits, is_json = self._limits, self._format == "json"
        self._bytes += len(chunk)
        if is_json and self._bytes > limits.max_json_bytes and limits.max_json_bytes < limits.max_bytes:
            raise limits.exceeded("max_json_bytes", "The JSON body has too many bytes (a file may have more)")
        if self._bytes > limits.max_bytes:
            raise limits.exceeded("max_bytes", "The body has too many bytes")
        if is_json and self._watch is None:
            chunk = self._held = self._held + chunk
            if self._bytes < _SMALL_JSON and chunk.count(b"[") + chunk.count(b"{") <= limits.max_nesting:
                return
            self._watch = _JsonWatch(limits)
        elif self._format == "csv" and self._watch is None:
            self._watch = _CsvWatch(limits, self._options.delimiter or DELIMITERS)
        if self._watch and chunk:
            self._watch.feed(chunk)


class _Run:
    """Finds more than `longest` bytes in a row that hold none of `ends`, across chunks."""

    def __init__(self, ends: bytes, longest: int) -> None:
        self._table = bytes(0 if byte in ends else 1 for byte in range(256))
        self._longest, self._length = longest, 0

    def is_too_long(self, chunk: bytes) -> bool:
        marks = chunk.translate(self._table)
        first = marks.find(0)
        if first < 0:
            self._length += len(marks)
            return self._length > self._longest
        leading, self._length = self._length + first, len(marks) - 1 - marks.rfind(0)
        return leading > self._longest or (
            len(marks) > self._longest and b"\1" * (self._longest + 1) in marks
        )


class _CsvWatch:
    def __init__(self, limits: Limits, delimiters: str) -> None:
        self._limits, self._delimiters = limits, delimiters.encode(errors="replace")
        self._cell = _Run(self._delimiters + b"\r\n", 4 * limits.max_cell_length + 16)  # 4 bytes a character
        self._line = _Run(b"\r\n", LONGEST_LINE)
        self._ends = {b"\n": 0, b"\r": 0}
        self._first_line = dict.fromkeys(self._delimiters, 0)
        self._quote = b""

    def feed(self, chunk: bytes) -> None:
        limits = self._limits
        if self._cell.is_too_long(chunk):
            raise limits.exceeded("max_cell_length", "A cell has too many characters")
        if not any(self._ends.values()):
            line = self._quote + (chunk.splitlines() or [b""])[0]
            self._quote, bare = b'"' * (line.count(b'"') % 2), _QUOTED.sub(b"", line)
            for delimiter in self._first_line:
                self._first_line[delimiter] += bare.count(delimiter)
        for end in self._ends:
            self._ends[end] += chunk.count(end)
        limits.check_shape(max(self._ends.values()) - HEAD_ROWS, max(self._first_line.values()))
        if self._line.is_too_long(chunk):
            raise line_too_long()


class _JsonWatch:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._text = _Run(b'",\n', 12 * limits.max_cell_length + 256)  # an escaped character takes 12 bytes
        self._flat = _Run(b"[]{}", max(limits.max_rows, limits.max_columns, limits.max_tau) + 16)
        self._escape = b""
        self._in_text = self._depth = self._containers = self._values = 0

    def feed(self, chunk: bytes) -> None:
        limits = self._limits
        unescaped = (self._escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" * unescaped.endswith(b"\\")
        marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
        quotes = marks == ord('"')
        marks = marks[~quotes & ((np.cumsum(quotes) + self._in_text) % 2 == 0)]
        self._in_text += int(quotes.sum())
        steps = np.isin(marks, list(b"[{")).astype(int) - np.isin(marks, list(b"]}"))
        if self._depth + np.cumsum(steps).max(initial=0) > limits.max_nesting:
            raise limits.exceeded("max_nesting", "The JSON body has too many levels of nesting")
        self._depth += int(steps.sum())
        self._containers += int((steps > 0).sum())
        self._values += int((steps == 0).sum())
        if self._text.is_too_long(chunk):
            raise limits.exceeded("max_cell_length", "A cell has too many characters")
        if (
            self._flat.is_too_long(marks.tobytes())
            or self._containers > limits.max_rows + limits.max_columns + 16
        ):
            raise limits.exceeded("max_rows", "The table has too many rows")
        # Beside x, a body may hold y, τ and lists of names.
        if self._values > limits.max_cells + limits.max_rows + limits.max_tau + 3 * limits.max_columns + 16:
            raise limits.exceeded("max_cells", "The table has too many cells")
