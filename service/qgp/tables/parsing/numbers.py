"""A column of numbers, however its cells are written.

A column has one decimal mark and one unit. A cell that fits neither is refused by name, and so is
a column such as "1,234" that nothing settles.
"""

import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.state import stored
from qgp.stopping import stoppable
from qgp.tables.missing import MISSING_WORDS, MissingCodes, is_missing
from qgp.tables.notices import shown
from qgp.tables.parsing.cells import ACCOUNTING_ZERO, PLAIN_TYPES, Cells, read_cells, spread
from qgp.tables.parsing.numerals import (
    INFINITY,
    Numeral,
    bare_number,
    mixes_multipliers,
    share_of_numbers,
    take_apart,
)
from qgp.tables.table import Table, cells_of

LARGEST = 1e100
"""Beyond this, the squares and products of a fit would overflow."""

_HUNDREDS = re.compile(r"\D*[1-9]\d\d\D*")


@stored("number_style")
@dataclass(frozen=True)
class NumberStyle:
    """How training wrote a column. It settles what the cells of a prediction leave open.

    decimal: "." or ","; empty if no cell showed it.
    grouped: whether the other mark stood between thousands.
    multipliers: whether K, M, B and T stood for thousands, millions and so on.
    fractions: whether it was a sheet's percentages, which are stored as 0.25 for 25%.
    zero: the values that training was told mean 0.
    """

    decimal: str = ""
    grouped: bool = False
    unit: str = ""
    multipliers: bool = False
    fractions: bool = False
    zero: tuple[str, ...] = ()

    def reads(self, seen: str) -> str:
        """The decimal mark of a cell such as "1,234", whose sign is `seen`; empty if that is left open."""
        return self.decimal if self.decimal == seen or self.grouped else ""


def plain_numbers(
    table: Table, name: str, trained: NumberStyle | None = None
) -> tuple[Floats, NumberStyle] | None:
    """The quick way, for a column of bare, finite numbers whose decimal mark is beyond doubt."""
    column, values, mark = table.column(name), None, "."
    if isinstance(column, np.ndarray):
        values = column.astype(float)
    elif isinstance(column, list):
        if set(map(type, column)) <= PLAIN_TYPES:
            with suppress(OverflowError):
                values = np.array(column, float)
    else:
        for mark in table.source.decimal or ".,":
            if found := column.plain_numbers(mark, table.missing):
                numbers, is_doubtful = found
                is_doubtful |= trained is not None and trained.reads(mark) == _other(mark)
                values = None if is_doubtful and _settle(table, name, mark, trained) != mark else numbers
                break
    if values is None:
        return None
    zero = _zero_codes(table, trained)
    if zero.words & MISSING_WORDS and np.isnan(values).any():  # a dash that means 0 was taken for a gap
        return None
    if np.isinf(values := _decoded(table, name, values, trained)).any():
        return None
    decimal = mark if (values > np.floor(values)).any() else ""
    return values, NumberStyle(decimal, fractions=table.percentages(name) is not None, zero=zero.texts)


def read_numbers(
    table: Table, name: str, trained: NumberStyle | None = None, *, booleans: bool = False
) -> tuple[Floats, NumberStyle]:
    """A column as numbers (rows,), NaN where missing. `booleans` lets true and false be 1 and 0."""
    return plain_numbers(table, name, trained) or parse_numbers(
        read_cells(table, name), trained, booleans=booleans
    )


def parse_numbers(
    cells: Cells, trained: NumberStyle | None = None, *, booleans: bool = False, advice: str = ""
) -> tuple[Floats, NumberStyle]:
    """Read every cell in the column's one style. `advice` ends a complaint about a cell."""
    values = np.full(len(cells.values), np.nan)
    written: dict[int, Numeral] = {}
    zero = _zero_codes(cells.table, trained)
    zeros = {
        at for at, cell in enumerate(cells.values) if zero and isinstance(cell, str) and cell.strip() in zero
    }
    for index, cell in enumerate(stoppable(cells.values)):
        if cell is None or index in zeros or is_missing(cell):
            continue
        if booleans and (truth := str(cell).lower()) in ("true", "false"):
            values[index] = truth == "true"
        elif isinstance(cell, str) and (parts := take_apart(cell)):
            written[index] = parts
        elif INFINITY.fullmatch(str(cell)):
            raise cells.refusal(index, "is not a finite number")
        elif ACCOUNTING_ZERO.match(str(cell)):
            raise cells.refusal(
                index, "may be a zero in an accounting format. If so, set the option zero to '-'"
            )
        elif isinstance(cell, str | bool):
            raise cells.refusal(index, f"is not a number{_remedy(cells, index)}{advice}")
        else:
            values[index] = cell
    multipliers = trained.multipliers if trained else mixes_multipliers(written.values())
    if multipliers:
        written = {index: parts.multiplied() for index, parts in written.items()}
    fractions = trained.fractions if trained else cells.table.percentages(cells.name) is not None
    if fractions:
        written = {index: parts.as_fraction() for index, parts in written.items()}
    unit = _unit(cells, written, ~np.isnan(values), trained, advice)
    mark = _decimal_mark(cells, written, trained)
    for index, parts in written.items():
        values[index] = parts.value(mark or ".")
        if math.isinf(values[index]):
            raise cells.refusal(index, "is not a finite number")
    grouped = bool(mark) and any(_other(mark) in parts.digits for parts in written.values())
    style = NumberStyle(mark, grouped, unit, multipliers, fractions, zero.texts)
    values = _decoded(cells.table, cells.name, values[cells.codes], trained)
    return np.where(np.isin(cells.codes, list(zeros)), 0.0, values), style


def _remedy(cells: Cells, index: int) -> str:
    """What a word among numbers is likely to be. A column of words alone has no remedy."""
    if not share_of_numbers(cells.samples()[1]):
        return ""
    if cells.codes[0] == index and cells.table.source.lines is not None and (cells.codes == index).sum() == 1:
        return ". If this row holds units or more headings, remove it"
    cell = shown(cells.values[index])
    return f". If it stands for no value, list it in missing; if for 0, set the option zero to {cell}"


def check_size(table: Table, name: str, values: Floats) -> None:
    if (huge := np.abs(values) > LARGEST).any():
        raise table.refusal(int(huge.argmax()), name, f"is too large: numbers must lie within ±{LARGEST:g}")


def _zero_codes(table: Table, trained: NumberStyle | None) -> MissingCodes:
    return MissingCodes((*trained.zero, *table.zero.texts)) if trained and trained.zero else table.zero


def _decoded(table: Table, name: str, values: Floats, trained: NumberStyle | None) -> Floats:
    """The values (rows,) on training's scale, with 0 or NaN for those that `zero` or `missing` names."""
    if trained and trained.unit == "%" and (fractions := table.percentages(name)) is not None:
        values = np.where(fractions, np.round(100 * values, 12), values)  # or 0.07 is 7.000000000000001
    for codes, meant in ((table.missing, np.nan), (_zero_codes(table, trained), 0.0)):
        if codes:  # as cells, they may have had a unit or a decimal comma
            written = [number for number in map(bare_number, codes.texts) if number is not None]
            values = np.where(np.isin(values, [*codes.numbers, *written]), meant, values)
    return values


def _unit(
    cells: Cells, written: dict[int, Numeral], typed: Bools, trained: NumberStyle | None, advice: str
) -> str:
    """The column's unit. In training all cells must have it; afterwards a cell may leave it out."""
    if trained is not None:
        unit = trained.unit
    else:
        rows = np.bincount(cells.codes, minlength=len(cells.values))
        uses = Counter({"": int(rows[typed].sum())})
        for index, parts in written.items():
            uses[parts.unit] += rows[index]
        unit = uses.most_common(1)[0][0]
        if unit and typed.any():
            raise cells.refusal(
                int(typed.argmax()), f"lacks the unit of the other cells, {shown(unit)}{advice}"
            )
    for index, parts in written.items():
        if parts.unit != unit and (parts.unit or trained is None):
            others = "the other cells" if trained is None else "the training rows"
            complaint = f"is not in the unit of {others}, {shown(unit)}" if unit else "is not a bare number"
            raise cells.refusal(index, complaint + advice)
    return unit


def _decimal_mark(cells: Cells, written: dict[int, Numeral], trained: NumberStyle | None) -> str:
    """The column's decimal mark: the option, else what its cells show, else what `_settle` finds."""
    source = cells.table.source
    shows = Counter(parts.marks for parts in written.values() if len(parts.marks) == 1)
    doubtful = {
        index: parts.digits[-4]
        for index, parts in written.items()
        if len(parts.marks) == 2 and re.search("[.,]", parts.digits)
    }
    if trained and not source.decimal:
        _check_trained_mark(cells, written, set(doubtful.values()), trained)
    if mark := source.decimal or (shows.most_common(1)[0][0] if shows else ""):
        for index, parts in written.items():
            if mark not in parts.marks:
                whose = "as the option decimal says" if source.decimal else "like the other cells"
                raise cells.refusal(index, f"is not a number with the decimal mark {mark!r}, {whose}")
        return mark
    if not doubtful:
        return ""
    index, seen = next(iter(doubtful.items()))
    if len(set(doubtful.values())) == 1 or (trained and trained.grouped):
        # Among whole numbers, "1,234" is more likely one of them, whatever the delimiter.
        is_usual = seen == "," and source.semicolons and len(doubtful) == len(written)
        is_usual &= not (trained and trained.reads(seen))
        if mark := _settle(cells.table, cells.name, seen, trained) or "," * is_usual:
            return mark
    raise cells.refusal(
        index,
        f"is ambiguous: {seen!r} may mark decimals or thousands. "
        "Set the option decimal to '.' or ',' for a file, or send JSON numbers",
    )


def _check_trained_mark(
    cells: Cells, written: dict[int, Numeral], doubtful_marks: set[str], trained: NumberStyle
) -> None:
    """Where training settles a doubtful cell, one in another style is an error, and no new evidence."""
    if not any(map(trained.reads, doubtful_marks)):
        return
    for index, parts in written.items():
        if trained.decimal not in parts.marks:
            raise cells.refusal(
                index,
                f"is not a number with the decimal mark {trained.decimal!r}, like the training rows. "
                f"If the whole file has the mark {parts.marks!r}, set the option decimal",
            )


def _settle(table: Table, name: str, seen: str, trained: NumberStyle | None) -> str:
    """The decimal mark of a column in which `seen` could be either mark; empty if that stays open."""
    if table.source.decimal:
        return table.source.decimal
    if marks := {_mark_of_table(table), trained.reads(seen) if trained else ""} - {""}:
        return marks.pop() if len(marks) == 1 else ""  # neither overrules the other
    if seen != "." or table.source.semicolons or (trained and trained.decimal == ","):
        return ""
    # Beside 950, a column whose points all have three digits after them more likely means 1234 by 1.234.
    sample = cells_of(table.select(spread(np.arange(table.rows))).column(name))
    return "" if any(_HUNDREDS.fullmatch(str(cell)) for cell in sample) else "."


def _mark_of_table(table: Table) -> str:
    """The decimal mark that the table's columns of numbers agree on, if they do."""
    if "decimal" not in table.findings:
        sample, shown_marks = table.select(spread(np.arange(table.rows), 50)), set()
        for name in table.columns:
            texts = [cell.strip() for cell in cells_of(sample.column(name)) if isinstance(cell, str)]
            parts = [take_apart(text) for text in texts if not is_missing(text)]
            if all(parts):
                shown_marks |= {part.marks for part in parts if part and len(part.marks) == 1}
        table.findings["decimal"] = shown_marks.pop() if len(shown_marks) == 1 else ""
    return table.findings["decimal"]


def _other(mark: str) -> str:
    return "," if mark == "." else "."
