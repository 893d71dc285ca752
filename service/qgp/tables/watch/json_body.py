"""Bounds on a JSON body as it arrives, from its punctuation alone."""

import re

import numpy as np

from qgp.tables.limits import Limits
from qgp.tables.watch.runs import Run

# Among JSON's punctuation, these bytes stand for the fields whose lists are short. JSON cannot hold them.
_TAU, _NAMES = b"\1", b"\2"
_FIELDS = {b'"tau"': _TAU, b'"features"': _NAMES, b'"categorical"': _NAMES, b'"keep"': _NAMES}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},:' + _TAU + _NAMES))
_UNFINISHED = re.compile(rb'(\\|"[a-z]*)?\Z')  # what the next chunk may make an escape or a field
_LONGEST_FIELD = max(map(len, _FIELDS))
_TEXT = re.compile(rb'"([^"]*)(?:"\s*(:)?|\Z)')
_KEY_SAMPLE = 2**11
_SLACK = 16  # for the request's own fields


class JsonWatch:
    """Counts brackets, commas and colons outside of strings, however the chunks are cut."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._flat = Run(b"[]{}", max(limits.max_rows, limits.max_columns, limits.max_tau) + _SLACK)
        self._keys = Run(b"{}", limits.max_columns + _SLACK)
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
