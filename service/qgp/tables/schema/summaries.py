"""Rows of a file that would be fitted as observations, but are totals, averages or column numbers."""

import re
from contextlib import suppress

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import Notice
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.table import Table, cells_of

_TOTAL = re.compile(r"(?:sub-?|\b)(?:total[es]?|sum|summe|gesamt|ergebnis)\b|[合小][计計]", re.IGNORECASE)
_MEAN = re.compile(
    r"^(?:average|avg|mean|mittelwert|durchschnitt|moyenne|media|promedio|平均)\W?$", re.IGNORECASE
)
_WORD = re.compile(r"^[^\W\d_]\D*$")  # a label in any language
_SMALL_COUNT = 100  # below this, whole numbers often add up to one of their own by chance
_LABEL_COLUMNS = 3
_FOOT = 4  # rows that a block of summaries may take below a table
_LEAST_ABOVE = 5
_MOST_SUBTOTALS = 20  # to look at; a run of equal counts can give many by chance


def check_summaries(table: Table, name: str, values: Floats) -> list[Notice]:
    """Refuse a summary of a file's column (rows,), or warn of a row that only may be one.

    A value can be the sum or the mean of the others by chance, so something else must mark its row.
    """
    rows = np.flatnonzero(~np.isnan(values))
    known, count = values[rows], len(rows)
    if table.source.lines is None or count < 3:
        return []

    def refuse(place: int, what: str) -> None:
        raise table.refusal(int(rows[place]), name, f"is the {what}. Remove the rows of totals and averages")

    foot = range(min(max(count - _FOOT, _LEAST_ABOVE), count - 1), count)
    totals = [(place, slice(place), "above") for place in foot]
    totals += [(0, slice(1, None), "below")] * (count > _LEAST_ABOVE)
    warnings = []
    for place, others, side in totals:
        if not _is_total(known[place], known[others]):
            continue
        row, is_chance = int(rows[place]), _is_small_count(known[place])
        if _is_marked(table, name, row, rows[others]) or (
            not is_chance and _has_own_label(table, row, _WORD)
        ):
            refuse(place, f"sum of the cells {side} it")
        if not is_chance:
            message = (
                f"{table.where(row, name)} is the sum of the cells {side} it. If it is a total, remove it."
            )
            warnings.append(Notice(code="possible_summary", message=message))
    for place in foot:
        if _is_mean(known[place], known[:place]) and _is_set_apart(table, int(rows[place]), _MEAN):
            refuse(place, "mean of the cells above it")
    adds_up = np.isclose(np.cumsum(known)[1:-1], known[2:], 1e-6, 0) & (known[2:] != 0)
    for place in (np.flatnonzero(adds_up)[:_MOST_SUBTOTALS] + 2).tolist():
        if _has_own_label(table, int(rows[place]), _TOTAL):
            refuse(place, "sum of the cells above it")
    return warnings


def numbering_warnings(table: Table) -> list[Notice]:
    """Official tables often number their columns below the header. It could be data, so it stays."""
    if table.source.lines is None or table.rows < 2:
        return []
    head = table.select(np.arange(2))
    first, second = zip(*(cells_of(head.column(name)) for name in table.names), strict=True)
    counts_across = all(cell in (number, str(number)) for number, cell in enumerate(first, 1))
    if not counts_across or second[0] in (1, "1", 2, "2"):  # or else it counts down too, as data does
        return []
    where = f"{table.source.line_word} {table.source.lines[0]}"
    message = f"The first row ({where}) is 1, 2, ... and was fitted. If it numbers the columns, remove it."
    return [Notice(code="numbered_columns", message=message)]


def _is_total(value: float, others: Floats) -> bool:
    # Small counts, or values of both signs, could add up to one of their own size by chance.
    return bool(abs(value) > 2 * np.abs(others).max() and np.isclose(others.sum(), value, 1e-6, 0))


def _is_small_count(value: float) -> bool:
    return float(value).is_integer() and abs(value) < _SMALL_COUNT


def _is_marked(table: Table, target: str, row: int, summed: Ints) -> bool:
    """Whether a row is unlike those that it sums: by a label, a gap, an empty cell or a second sum."""
    if _is_set_apart(table, row, _TOTAL):
        return True
    both = table.select(np.append(summed, row))
    for name in (name for name in table.names if name != target):
        cells = cells_of(both.column(name))
        if is_missing(cells[-1]) and not any(map(is_missing, cells[:-1])):
            return True
        with suppress(InputError):  # it holds no numbers
            numbers = np.nan_to_num(read_numbers(both, name)[0])
            if _is_total(numbers[-1], numbers[:-1]):
                return True
    return False


def _is_mean(value: float, others: Floats) -> bool:
    """Whether the value is their mean, rounded to any number of decimals."""
    mean = float(others.mean())
    return bool(np.ptp(others) and np.isclose([round(mean, n) for n in range(10)], value, 1e-9, 0).any())


def _is_set_apart(table: Table, row: int, label: re.Pattern[str]) -> bool:
    """By a label, or by the only empty row, as some exports have one between any two rows."""
    assert table.source.lines is not None
    gaps = np.flatnonzero(np.diff(table.source.lines[: row + 1]) > 1)
    return gaps.tolist() == [row - 1] or _has_own_label(table, row, label)


def _has_own_label(table: Table, row: int, label: re.Pattern[str]) -> bool:
    """A grade may be called "Average" and a brand "Total", but then the rows near it have that too."""
    through = table.select(np.arange(row + 1 if row else table.rows))
    for name in table.names[:_LABEL_COLUMNS]:
        (cell,) = cells_of(table.select(np.array([row])).column(name))
        if (
            isinstance(cell, str)
            and label.search(cell.strip())
            and cells_of(through.column(name)).count(cell) == 1
        ):
            return True
    return False
