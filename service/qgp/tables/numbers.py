"""Numbers as people write them: 1234.5, "1.234,5", "(12)", "$1,200", "12 kg".

A column has one decimal mark and one unit. A cell that fits neither is refused by name, and so is
a column such as "1,234" that nothing settles.
"""

import math
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.tables.cells import ACCOUNTING_ZERO, PLAIN_TYPES, Cells, read_cells, spread
from qgp.tables.missing import is_missing
from qgp.tables.notices import shown
from qgp.tables.table import Cell, Table, cells_of

LARGEST = 1e100
"""Beyond this, the squares and products of a fit would overflow."""

_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|(?:kr|Rs|Rp|Fr|zł|Kč|RM)\.? "
    r"|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|AED) "
)
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d+)?"
    r"(?P<last_sign>-?) ?(?P<after>(?:[^\W\d_]|[%‰°$€£¥₹₩₽₺₪\"'])(?:[^\d]{0,15}[^\d ])?(?:(?<=m)[23])?)?"
)
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d{{2,3}}\1)*\d{{3}})(?:\{mark}\d*)?")
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + "' ") for mark, other in (".,", ",.")}
_SIGNS = str.maketrans("−–’", "--'")
_NEARLY = re.compile(r"[<>≤≥~≈']=? ?[-+]?[\d.,]+|[\d.,]+ ?[+*]|=\"[-\d.,]+\"")
# Numbers in a dress that no label wears: ca. 5, [5], np.float64(5), 5 ± 1, 5D+01, 5 l/100km, R5.00.
_DRESSED = re.compile(
    (
        r"(?:(?:ca|approx)\.? |about )N|\[N\]|[\w.]*(?:float|int)\d*\(N\)|N ?(?:±|\+/-) ?N|ND[-+]\d+"
        r"|N ?[a-zA-Z]{1,3}/10+ ?[a-zA-Z]{1,2}|R ?N[.,]\d{2,}"
    ).replace("N", r"-?\d[\d.,]{0,40}(?:e[-+]?\d+)?")
)
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)
_HUNDREDS = re.compile(r"\D*[1-9]\d\d\D*")
_MOST_UNITS = 5
_LONGEST = 400  # characters, in any number


@dataclass(frozen=True)
class NumberStyle:
    """How training wrote a column. It settles what the cells of a prediction leave open.

    decimal: "." or ","; empty if no cell showed it.
    grouped: whether the other mark stood between thousands.
    """

    decimal: str = ""
    grouped: bool = False
    unit: str = ""


class _Written(NamedTuple):
    """One cell taken apart. `marks` are the decimal marks under which its digits are a number."""

    sign: str
    digits: str
    power: str
    unit: str
    marks: str

    def value(self, mark: str) -> float:
        return float(self.sign + self.digits.translate(_TO_PLAIN[mark]) + self.power)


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
                values = None if is_doubtful and _settle(table, name, mark, trained) != mark else numbers
                break
    if values is None or np.isinf(values := _without_codes(table, values)).any():
        return None
    return values, NumberStyle(mark if (values > np.floor(values)).any() else "")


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
    written: dict[int, _Written] = {}
    for index, cell in enumerate(cells.values):
        if cell is None or is_missing(cell):
            continue
        if booleans and (truth := str(cell).lower()) in ("true", "false"):
            values[index] = truth == "true"
        elif isinstance(cell, str) and (parts := _take_apart(cell)):
            written[index] = parts
        elif _INFINITY.fullmatch(str(cell)):
            raise cells.refusal(index, "is not a finite number")
        elif ACCOUNTING_ZERO.match(str(cell)):
            raise cells.refusal(index, "may be a zero in an accounting format. Write 0, or empty the cell")
        elif isinstance(cell, str | bool):
            is_first = cells.codes[0] == index and cells.table.source.lines is not None
            units_row = ". If this row holds units or more headings, remove it" if is_first else ""
            raise cells.refusal(index, f"is not a number{units_row}{advice}")
        else:
            values[index] = cell
    unit = _unit(cells, written, ~np.isnan(values), trained, advice)
    mark = _decimal_mark(cells, written, trained)
    for index, parts in written.items():
        values[index] = parts.value(mark or ".")
        if math.isinf(values[index]):
            raise cells.refusal(index, "is not a finite number")
    grouped = bool(mark) and any(_other(mark) in parts.digits for parts in written.values())
    return _without_codes(cells.table, values)[cells.codes], NumberStyle(mark, grouped, unit)


def check_size(table: Table, name: str, values: Floats) -> None:
    if (huge := np.abs(values) > LARGEST).any():
        raise table.refusal(int(huge.argmax()), name, f"is too large: numbers must lie within ±{LARGEST:g}")


def share_of_numbers(sample: list[Cell]) -> float:
    """The share of cells that a person would take for numbers.

    A word after the digits is a unit only if it follows several numbers, and few other words do:
    "1st", "2. Married" and "12 Elm St" are labels. So are "<18" and "65+", unless numbers stand beside them.
    """
    parts = {cell: _take_apart(cell) for cell in sample if isinstance(cell, str)}
    uses = Counter(part.unit for part in parts.values() if part and part.unit)
    units = {
        "",
        *(unit for unit, count in uses.most_common(1 if len(uses) > _MOST_UNITS else None) if count > 1),
    }
    numbers = nearly = 0
    for cell in sample:
        if not isinstance(cell, str):
            numbers += not isinstance(cell, bool)
        elif part := parts[cell]:
            numbers += part.unit in units
        elif _DRESSED.fullmatch(cell):
            numbers += 1
        else:
            nearly += bool(_NEARLY.fullmatch(cell) or _INFINITY.fullmatch(cell))
    is_marked_up = bool(numbers) or any(str(cell).startswith(("'", "=")) for cell in sample)
    return (numbers + nearly * is_marked_up) / max(len(sample), 1)


def bare_number(text: str) -> float | None:
    """The value of text that has one reading as a number, and no unit."""
    parts = _take_apart(text)
    if parts is None or parts.unit or (len(parts.marks) == 2 and "," in parts.digits):
        return None
    return parts.value(parts.marks[0])


def _without_codes(table: Table, values: Floats) -> Floats:
    """NaN for the numbers that `missing` names, which as cells may have had a unit or a decimal comma."""
    if not table.missing:
        return values
    written = [bare_number(text) for text in table.missing.texts if text]
    codes = [*table.missing.numbers, *(number for number in written if number is not None)]
    return np.where(np.isin(values, codes), np.nan, values)


def _take_apart(text: str) -> _Written | None:
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        if re.search(r"\d[²³¹⁰-⁹¼-¾]", text):  # the normal form would turn 10² into 102
            return None
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    bracketed = text[0] == "(" and text[-1] == ")"
    match = _WRITTEN.fullmatch(text[1:-1].strip() if bracketed else text)
    if not match:
        return None
    sign, before, inner_sign, digits, power, last_sign, after = match.groups("")
    sign += inner_sign + last_sign + "-" * bracketed
    marks = "".join(mark for mark in ".," if _DIGITS[mark].fullmatch(digits))
    if power and len(marks) == 2 and not digits.isdigit():  # nobody groups thousands before an exponent
        marks = "," if "," in digits else "."
    if len(sign) > 1 or not marks or (last_sign and after.isalpha()):
        return None
    if len(after) > 3:  # "1 year" and "2 years" have one unit, but "mW" and "MW" have two
        after = after.lower().removesuffix("s")
    return _Written(sign, digits, power, f"{before.strip()} {after}".strip(), marks)


def _unit(
    cells: Cells, written: dict[int, _Written], typed: Bools, trained: NumberStyle | None, advice: str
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


def _decimal_mark(cells: Cells, written: dict[int, _Written], trained: NumberStyle | None) -> str:
    """The column's decimal mark: the option, else what its cells show, else what `_settle` finds."""
    source = cells.table.source
    shows = Counter(parts.marks for parts in written.values() if len(parts.marks) == 1)
    if mark := source.decimal or (shows.most_common(1)[0][0] if shows else ""):
        for index, parts in written.items():
            if mark not in parts.marks:
                whose = "as the option decimal says" if source.decimal else "like the other cells"
                raise cells.refusal(index, f"is not a number with the decimal mark {mark!r}, {whose}")
        return mark
    doubtful = {
        index: parts.digits[-4] for index, parts in written.items() if re.search("[.,]", parts.digits)
    }
    if not doubtful:
        return ""
    index, seen = next(iter(doubtful.items()))
    if len(set(doubtful.values())) == 1:
        # Among whole numbers, "1,234" is more likely one of them, whatever the delimiter.
        is_usual = seen == "," and source.semicolons and len(doubtful) == len(written)
        if mark := _settle(cells.table, cells.name, seen, trained) or "," * is_usual:
            return mark
    raise cells.refusal(
        index,
        f"is ambiguous: {seen!r} may mark decimals or thousands. "
        "Set the option decimal to '.' or ',' for a file, or send JSON numbers",
    )


def _settle(table: Table, name: str, seen: str, trained: NumberStyle | None) -> str:
    """The decimal mark of a column in which `seen` could be either mark; empty if nothing tells."""
    if mark := table.source.decimal or _mark_of_table(table):
        return mark
    if trained and (trained.decimal == seen or trained.grouped):
        return trained.decimal
    if seen != "." or table.source.semicolons:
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
            parts = [_take_apart(text) for text in texts if not is_missing(text)]
            if all(parts):
                shown_marks |= {part.marks for part in parts if part and len(part.marks) == 1}
        table.findings["decimal"] = shown_marks.pop() if len(shown_marks) == 1 else ""
    return table.findings["decimal"]


def _other(mark: str) -> str:
    return "," if mark == "." else "."
