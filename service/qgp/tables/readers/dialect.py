"""How a CSV file's lines are split into cells: which delimiter, and the rows that it gives."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

from qgp.errors import InputError
from qgp.tables.files import DELIMITERS, LONGEST_LINE, SPACE, line_too_long
from qgp.tables.missing import is_missing
from qgp.tables.parsing.moments import share_of_dates
from qgp.tables.parsing.numerals import is_number, share_of_numbers
from qgp.tables.readers.header import Rows, find_header, header_below_titles, is_comment

_SCORED = 2**12  # characters; on a long cell, the scorer's time grows with their square
_ONE_COLUMN = ";"  # a single column has no delimiter, but a parser wants one

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))  # `Limits` judges a cell's length


@dataclass(frozen=True)
class Dialect:
    """delimiter: one sign, or `SPACE`. padded: whether blanks may stand before a cell's opening quote."""

    delimiter: str
    padded: bool = False

    def split(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        """The rows of these lines. Only `strict` minds a quote in the wrong place."""
        if self.delimiter != SPACE:
            return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=strict)
        trimmed = (line.replace("\t", " ").strip() + "\n" for line in lines)
        return csv.reader(trimmed, delimiter=" ", skipinitialspace=True, strict=strict)

    def find_header(self, head: Rows) -> int:
        """The index of the header among a file's first rows."""
        place = find_header(head)
        if self.delimiter != SPACE or _is_even(head, place) or (lower := header_below_titles(head)) is None:
            return place
        return lower

    def records(
        self, lines: Iterable[str], first: int | None = None
    ) -> Iterator[tuple[list[str], list[str]]]:
        """Each row with its own lines. Given the `first` row's number, quotes are checked as in `rows`."""
        taken: list[str] = []

        def watched() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        for row in self.split(watched()) if first is None else self.rows(watched(), first):
            yield row, taken.copy()
            taken.clear()

    def rows(self, lines: Iterable[str], first: int) -> Iterator[list[str]]:
        """The rows, numbered from `first`, with none swallowed by a quote that was left open."""
        taken: list[str] = []

        def watched() -> Iterator[str]:
            for line in lines:
                if len(line) > LONGEST_LINE:
                    raise line_too_long()
                taken.append(line)
                yield line

        reader, number = self.split(watched(), strict=True), first
        while True:
            try:
                row = next(reader, None)
            except csv.Error:
                row = next(self.split(taken[:1]))  # within one line, `"12" pipe` is harmless
                if len(taken) > 1 or row[-1].endswith("\n"):
                    message = f"Line {number} opens a quote that is not closed at the end of a cell."
                    raise InputError(message, "invalid_file") from None
            if row is None:
                return
            yield row
            taken.clear()
            number += 1


def find_dialect(head: Sequence[str], delimiter: str | None) -> Dialect:
    """The dialect of a file's first lines, with the `delimiter` if one was given."""
    if delimiter is None:
        delimiter = SPACE if _is_aligned(head) else _best_delimiter(head)
    return Dialect(delimiter, any(f'{delimiter} "' in line for line in head))


def _best_delimiter(head: Sequence[str]) -> str:
    """The one that gives the most even rows and the most familiar cells, by CleverCSV's measure."""
    # A block of comments could fill the sample, but its last line may be the header.
    comments = len(list(takewhile(is_comment, head)))
    lines = [line for line in head[max(comments - 1, 0) :] if line.strip()]
    sample, rows = "".join(lines)[:_SCORED], "".join(lines[1:] or lines)
    # A sign in the header alone, as in "Load, kg" above one column, parts nothing.
    candidates = [SimpleDialect(sign, '"', "") for sign in ("", *DELIMITERS) if sign in rows]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, candidates)
    return max(candidates, key=lambda candidate: scores[candidate].Q or 0).delimiter or _ONE_COLUMN


def _is_even(head: Rows, place: int) -> bool:
    """Whether the rows below this header are equally long, and the first of them holds a number."""
    body = [row for row in head[place + 1 :] if "".join(row)]
    widths = set(map(len, body))
    fits = len(widths) == 1 and abs(min(widths) - len(head[place])) <= 1
    return fits and any(is_missing(cell) or is_number(cell) for cell in body[0])


def _is_aligned(head: Sequence[str]) -> bool:
    """Whether blanks part the columns. Blanks alone prove little, as "12 kg" and "zone 1" are cells."""
    lines = [line for line in head if line.strip()]
    rows = [next(Dialect(SPACE).split([line])) for line in lines]
    if len(rows) < 2:
        return False
    place = Dialect(SPACE).find_header(rows)
    header, body = rows[place], rows[place + 1 :]
    unquoted = "".join(lines[place].split('"')[::2])
    if len(header) < 2 or any(sign in unquoted for sign in DELIMITERS) or not body:
        return False
    width = len(body[0])
    if any(len(row) != width for row in body) or abs(width - len(header)) > 1:
        return False
    whole_lines = [line.strip() for line in lines[place + 1 :]]
    is_lined_up = any("  " in line or '" ' in line for line in lines[place:])
    if not is_lined_up and max(share_of_numbers(whole_lines), share_of_dates(whole_lines)) > 0.5:
        return False
    columns = zip(*body, strict=True)
    numeric = sum(all(is_missing(cell) or is_number(cell) for cell in column) for column in columns)
    return numeric >= (1 if is_lined_up else 2)
