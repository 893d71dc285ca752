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

# Among JSON's punctuation, these bytes stand for the fields whose lists are short. JSON cannot hold them.
_TAU, _NAMES = b"\1", b"\2"
_FIELDS = {b'"tau"': _TAU, b'"features"': _NAMES, b'"categorical"': _NAMES, b'"keep"': _NAMES}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},:' + _TAU + _NAMES))
_UNFINISHED = re.compile(rb'(\\|"[a-z]*)?\Z')  # what the next chunk may make an escape or a field
_LONGEST_FIELD = max(map(len, _FIELDS))
_TEXT = re.compile(rb'"([^"]*)(?:"\s*(:)?|\Z)')
_KEY_SAMPLE = 2**11
_QUOTED = re.compile(rb'"[^"]*(?:"|$)')
_SLACK = 16  # for the request's own fields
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
    """Stray quotes are common in CSV, so below the first line nothing here relies on their being paired."""

    def __init__(self, limits: Limits, delimiters: str) -> None:
        self._limits, self._delimiters = limits, delimiters.encode()
        self._longest = 4 * limits.max_cell_length + 16  # up to 4 bytes a character
        self._breaks = self._delimiters + b"\r\n"
        self._cell, self._line = _Run(self._breaks, self._longest), _Run(b"\r\n", LONGEST_LINE)
        self._ends = {b"\n": 0, b"\r": 0}
        self._first_line = dict.fromkeys(self._delimiters, 0)
        self._quote, self._tail = b"", b"\n"
        self._quoted = 0  # bytes since a quote that opened a cell, if it was the last quote

    def feed(self, chunk: bytes) -> None:
        if self._cell.is_too_long(chunk) or self._open_cell(chunk) > self._longest:
            raise self._limits.exceeded("max_cell_length", "A cell is too long, or a quote is left open")
        if not any(self._ends.values()):
            line = self._quote + chunk.splitlines()[0]
            self._quote, bare = b'"' * (line.count(b'"') % 2), _QUOTED.sub(b"", line)
            for delimiter in self._first_line:
                self._first_line[delimiter] += bare.count(delimiter)
        for end in self._ends:
            self._ends[end] += chunk.count(end)
        columns = 1 + min(filter(None, self._first_line.values()), default=0)
        self._limits.check_shape(max(self._ends.values()) - HEAD_ROWS, columns)
        if self._line.is_too_long(chunk):
            raise line_too_long()

    def _open_cell(self, chunk: bytes) -> int:
        text = self._tail + chunk
        self._tail, last = text[-2:], text.rfind(b'"', 1)
        if last < 0:
            self._quoted += len(chunk) * bool(self._quoted)
        else:
            opens = text[last - 1] in self._breaks and text[last + 1 : last + 2] not in self._breaks
            self._quoted = (len(text) - last) * opens
        return self._quoted


class _JsonWatch:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._flat = _Run(b"[]{}", max(limits.max_rows, limits.max_columns, limits.max_tau) + _SLACK)
        self._keys = _Run(b"{}", limits.max_columns + _SLACK)
        self._names: set[int] = set()
        self._unfinished = self._list = b""
        self._quoted = self._depth = self._containers = self._values = 0

    def feed(self, chunk: bytes) -> None:
        limits = self._limits
        unescaped = (self._unfinished + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        if b'"' in unescaped:
            for field, mark in _FIELDS.items():
                unescaped = unescaped.replace(field, b'""' + mark)
        end = next(_UNFINISHED.finditer(unescaped, max(len(unescaped) - _LONGEST_FIELD, 0))).start()
        unescaped, self._unfinished = unescaped[:end], unescaped[end:]
        marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
        if self._quoted or b'"' in unescaped:
            quotes = marks == ord('"')
            marks = marks[~quotes & (np.cumsum(quotes) % 2 == bool(self._quoted))]
            self._sample_names(unescaped)
            self._measure_texts(unescaped)
        steps = np.isin(marks, list(b"[{")).astype(int) - np.isin(marks, list(b"]}"))
        depths = self._depth + np.cumsum(steps)
        if depths.max(initial=0) > limits.max_nesting:
            raise limits.exceeded("max_nesting", "The JSON body has too many levels of nesting")
        self._depth += int(steps.sum())
        self._containers += int((steps > 0).sum())
        punctuation = marks[(depths == 1) | (marks > ord(_NAMES))].tobytes()  # a column may be named tau
        self._values += punctuation.count(b",")
        self._measure_lists(punctuation)
        too_many_keys = self._keys.is_too_long(punctuation.translate(None, b"[]," + _TAU + _NAMES))
        if too_many_keys or len(self._names) > limits.max_columns + _SLACK:
            raise limits.exceeded("max_columns", "The table has too many columns")
        most_containers = limits.max_rows + limits.max_columns + _SLACK
        if self._flat.is_too_long(punctuation.translate(None, b":")) or self._containers > most_containers:
            raise limits.exceeded("max_rows", "The table has too many rows")
        # Beside x, a body may hold y, τ and lists of names.
        beside = limits.max_rows + limits.max_tau + 3 * limits.max_columns + _SLACK
        if self._values > limits.max_cells + beside:
            raise limits.exceeded("max_cells", "The table has too many cells")

    def _measure_lists(self, punctuation: bytes) -> None:
        """`_list` carries the commas that end a chunk, with the marks that tell what they belong to."""
        limits, text = self._limits, self._list + punctuation
        commas = min(len(text) - len(text.rstrip(b",")), max(limits.max_tau, limits.max_columns))
        self._list = text[-commas - 3 :]
        if _has_list(text, [_TAU + b":["], limits.max_tau):
            raise limits.exceeded("max_tau", "The request has too many values of tau")
        if _has_list(text, [_NAMES + b":["], limits.max_columns):
            raise limits.exceeded("max_columns", "The request names too many columns")
        if _has_list(text, [b"[[", b",["], limits.max_columns):
            raise limits.exceeded("max_columns", "A row has too many columns")

    def _sample_names(self, unescaped: bytes) -> None:
        """Short records can still name too many columns between them. A sample of their keys shows it."""
        sample = b'"' * bool(self._quoted) + unescaped[: _KEY_SAMPLE + len(unescaped) // 64]
        whole = _TEXT.findall(sample)[bool(self._quoted) :]
        self._names.update(hash(text) for text, colon in whole if colon)

    def _measure_texts(self, unescaped: bytes) -> None:
        """`_quoted` carries the bytes of a string that the chunk leaves open, with its quote."""
        quotes = np.flatnonzero(np.frombuffer(unescaped, np.uint8) == ord('"'))
        edges = np.r_[[-self._quoted] * bool(self._quoted), quotes, len(unescaped)]
        lengths = np.diff(edges)[::2]
        self._quoted = 0 if len(edges) % 2 else int(lengths[-1])
        if lengths.max(initial=0) > 12 * self._limits.max_cell_length + 256:  # 12 bytes an escaped character
            raise self._limits.exceeded("max_cell_length", "A cell is too long")


def _has_list(punctuation: bytes, openings: list[bytes], longest: int) -> bool:
    """Whether one of `openings` starts a list of more than `longest` values."""
    return len(punctuation) > longest and any(start + b"," * longest in punctuation for start in openings)
