"""Files that hold more than one run of rows: several tables, or years, then quarters, then months.

Nothing here changes how a file is read unless the option `lines` is given. It finds the header of those
lines, and once a file is refused, the values of `lines` to offer.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice

from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS, FileOptions
from qgp.tables.notices import shown
from qgp.tables.parsing.moments import LONGEST_MOMENT, share_of_dates
from qgp.tables.parsing.numerals import is_number
from qgp.tables.parsing.periods import period_of
from qgp.tables.table import Advice

Rows = Iterable[Sequence[str]]

_LEAST_ROWS = 3  # fewer rows with numbers are likely to be export details or notes
_MOST_OFFERED = 8  # more sections than this are no layout, but rows of mixed kinds
_MOST_SCANNED = 100_000  # rows, which take about a second
_YEAR = re.compile(r"(?:1[6-9]|20)\d\d")


@dataclass
class Section:
    """header, first, last: lines. label: its first cell. unit: the period that its first cells name."""

    header: int
    first: int
    last: int
    label: str
    unit: str
    rows: int = 1


def find_sections(rows: Rows, header: int, start: int) -> list[Section]:
    """The sections among `rows`, which begin on line `start`, below the file's first header."""
    found: list[Section] = []
    heading, is_apart = 0, False
    for line, row in enumerate(rows, start):
        cells = [cell.strip() for cell in row]
        filled = [cell for cell in cells if cell]
        unit = _unit(filled[0]) if filled else ""
        if not unit and not any(map(is_number, filled)):
            # Words start a new table only below an empty row or a title. Elsewhere they are a bad row.
            heading = line if len(filled) > 1 and is_apart else 0 if filled else heading
            is_apart = is_apart or len(filled) < 2
            continue
        current = found[-1] if found else None
        is_long = current is not None and current.rows >= _LEAST_ROWS
        if heading and is_long:
            header = heading
        starts_again = is_apart and current is not None and bool(unit) and filled[0] == current.label
        if (
            current
            and not heading
            and not starts_again
            and (unit == current.unit or not (is_apart or (unit and current.unit)))
        ):
            current.last, current.rows = line, current.rows + 1
        else:
            found.append(Section(header, line, line, filled[0], unit))
        heading, is_apart = 0, False
    return found


def chosen_lines(rows: Rows, header: int, start: int, options: FileOptions) -> tuple[int, int, int]:
    """The header, the first and the last line that the option `lines` means. `rows` begin on line `start`."""
    first, last = options.line_range
    if not options.header:
        skipped = max(first - start - _MOST_SCANNED, 0)
        near = islice(rows, skipped, max(min(last + 1, first + HEAD_ROWS) - start, 0))
        sections = find_sections(near, header, start + skipped)
        header = next((each.header for each in sections if each.last >= first), header)
    return header, max(first, start, header + 1), last


def lines_advice(rows: Callable[[], Rows], count: int, header: int, start: int) -> Advice | None:
    """What to add to a refusal of these `count` rows. They are looked at only if there is one."""
    if count > _MOST_SCANNED:
        return None

    @cache
    def scanned() -> tuple[list[Section], list[int]]:
        filled = [line for line, row in enumerate(rows(), start) if "".join(row).strip()]
        return [each for each in find_sections(rows(), header, start) if each.rows >= _LEAST_ROWS], filled

    def advice(line: int | None) -> str:
        sections, filled = scanned()
        if len(sections) == 1:
            first, last = sections[0].first, sections[0].last
            suspects = [filled[0], filled[-1]] if line is None else [line]
            is_outside = not all(first <= each <= last for each in suspects)
            return f" To read the table's rows alone, set the option lines to {first}-{last}." * is_outside
        if not 1 < len(sections) <= _MOST_OFFERED:
            return ""
        units = {each.unit for each in sections}
        is_stacked = len({each.header for each in sections}) == 1 and all(units) and len(units) > 1
        cause = "periods of several lengths, one below another" if is_stacked else "several tables"
        offers = " or ".join(f"{each.first}-{each.last} (from {shown(each.label)})" for each in sections)
        return f" The file holds {cause}. Set the option lines to {offers}."

    return advice


@contextmanager
def advised(advice: Advice | None) -> Iterator[None]:
    """Add the advice to a reader's refusal of the file's layout."""
    try:
        yield
    except InputError as error:
        if advice is None or error.code != "invalid_file":
            raise
        raise InputError(error.detail + advice(None), error.code) from None


def _unit(cell: str) -> str:
    if len(cell) > LONGEST_MOMENT or not any(map(str.isdigit, cell)):
        return ""
    if _YEAR.fullmatch(cell):
        return "year"
    if period := period_of(cell.lower()):
        return period.unit
    return "day" * (not cell.isdigit() and bool(share_of_dates([cell])))
