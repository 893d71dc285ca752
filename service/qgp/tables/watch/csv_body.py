"""Bounds on a CSV body as it arrives, from counts of its line ends and delimiters."""

import re

from qgp.tables.files import DELIMITERS, HEAD_ROWS, LONGEST_LINE, SPACE, FileOptions, line_too_long
from qgp.tables.limits import DAY_NAME, Limits
from qgp.tables.watch.runs import Run

_QUOTED = re.compile(rb'"[^"]*(?:"|$)')
_DAY_NAME = re.compile(DAY_NAME.encode())


class CsvWatch:
    """Stray quotes are common in CSV, so below the first line nothing here relies on their being paired."""

    def __init__(self, limits: Limits, options: FileOptions) -> None:
        self._limits, self._above = limits, HEAD_ROWS + (options.header or 0)
        delimiters = b" \t" if options.delimiter == SPACE else (options.delimiter or DELIMITERS).encode()
        # Blanks come in runs, and a line above the header says nothing of the columns.
        counted = b"" if options.delimiter == SPACE or (options.header or 1) > 1 else delimiters
        self._longest = 4 * limits.max_cell_length + 16  # up to 4 bytes a character
        self._breaks = delimiters + b"\r\n"
        self._cell, self._line = Run(self._breaks, self._longest), Run(b"\r\n", LONGEST_LINE)
        self._ends = {b"\n": 0, b"\r": 0}
        self._first_line = dict.fromkeys(counted, 0)
        self._days = 0  # among the names on the first line
        self._quote, self._tail = b"", b"\n"
        self._quoted = 0  # bytes since a quote that opened a cell, if it was the last quote

    def feed(self, chunk: bytes) -> None:
        if self._cell.is_too_long(chunk) or self._open_cell(chunk) > self._longest:
            raise self._limits.exceeded("max_cell_length", "A cell is too long, or a quote is left open")
        if not any(self._ends.values()):
            line = self._quote + chunk.splitlines()[0]
            self._quote, bare = b'"' * (line.count(b'"') % 2), _QUOTED.sub(b"", line)
            self._days += len(_DAY_NAME.findall(line))
            for delimiter in self._first_line:
                self._first_line[delimiter] += bare.count(delimiter)
        for end in self._ends:
            self._ends[end] += chunk.count(end)
        columns = 1 + min(filter(None, self._first_line.values()), default=0)
        self._limits.check_wide(max(self._ends.values()) - self._above, columns, self._days)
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
