"""Whether a time column's cells each hold several parts of a moment, which only the whole column shows.

Alone, 202312 may be a counter, 2023-12 a week, and Dec 23 a day. So no other column is read like this.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qgp.core.data import Floats
from qgp.tables.missing import is_missing
from qgp.tables.parsing.cells import Cells, spread
from qgp.tables.parsing.forms import NEXT_YEAR, TimeForm
from qgp.tables.parsing.moments import LONGEST_MOMENT
from qgp.tables.parsing.packed import MONTH_NAME, is_number, unpack
from qgp.tables.parsing.parts import Part, part_of
from qgp.tables.parsing.periods import MONTHS, UNITS, period_of
from qgp.tables.schema.time_units import HIGHEST, YEARS, ends_early, named_unit, with_weeks, words_of
from qgp.tables.table import Cell

_LETTERS = {
    "y": "year",
    "s": "half-year",
    "q": "quarter",
    "m": "month",
    "w": "week",
    "j": "day of year",
    "d": "day",
    "h": "hour",
}
# The likelier first. Eight digits are read as a date in any column.
_NUMBERS = (
    "yyyys yyyyq yyyyss yyyyqq yyyymm yyyyww yyyyjjj yyyymmddhh "
    "yyyy.s yyyy.q yyyy.mm yyyy.ww mmyyyy mm.yyyy yymmdd yymm"
)
_FIELD = re.compile(rf"([0-9]+|{MONTH_NAME})", re.IGNORECASE | re.ASCII)
_YEAR_WORDS = {"fy", "cy", "y", "year"}
_TIME_NAME = re.compile(r"date|time|period|month|week|quarter|yyyy|^y[mwq]")
_FIRST_YEAR = 1800  # lower numbers are more often something else
_LAST_SHORT_YEAR = 2068  # as in `strptime`
_MOSTLY = 0.75  # of the cells show the form. The others are refused, such as a year's total as month 13.
_GLANCE = 15  # cells, which rule out most forms quickly


def packed_form(cells: Cells, sample: list[Cell]) -> TimeForm | None:
    """None for plain numbers, and for periods that `parse_dates` reads. `sample` has different cells."""
    glance = [sample[place] for place in spread(np.arange(len(sample)), _GLANCE)]
    forms = _number_forms(cells.name)
    forms += dict.fromkeys(form for cell in glance[::4] for form in _text_forms(cells.name, cell))
    if not (forms := [form for form in forms if _fit(form, _parts(form, glance)) >= 0.5]):
        return None

    firsts = np.sort(np.unique(cells.codes, return_index=True)[1])
    written = [cell for code in cells.codes[firsts] if not is_missing(cell := cells.values[code])]
    are_periods = np.mean([period_of(str(cell).lower()) is not None for cell in glance]) >= _MOSTLY
    named, best, most = named_unit(cells.name), None, _MOSTLY - 1e-9
    for form in sorted(forms, key=lambda form: _finest(form) != named):
        is_named = _finest(form) == named != "month" and not re.search(r"\w", "".join(form.marks))
        if are_periods and not is_named and _finest(form) != NEXT_YEAR:
            continue
        parts = _parts(form, written)
        if (fit := _fit(form, parts)) > most and _is_likely(form, parts, cells.name):
            best, most = _completed(form, parts, written), fit
    return best and with_weeks(best, cells.table)


def _number_forms(name: str) -> list[TimeForm]:
    forms = []
    for layout in _NUMBERS.split():
        parts = [Part(name, _LETTERS[letter], len(run)) for run, letter in re.findall(r"((\w)\2*)", layout)]
        marks = ("", ".", "") if "." in layout else ("",) * (len(parts) + 1)
        forms.append(TimeForm(tuple(parts), marks=marks))
    return forms


def _text_forms(name: str, cell: Cell) -> Iterator[TimeForm]:
    """The ways in which this cell could be a year and one more part."""
    if not isinstance(cell, str) or len(cell) > LONGEST_MOMENT or len(pieces := _FIELD.split(cell)) != 5:
        return
    marks, fields = tuple(pieces[::2]), pieces[1::2]
    words = set(re.findall("[a-z]+", " ".join(marks).lower())) - _YEAR_WORDS
    has_month = not all(map(str.isdigit, fields))
    if not words <= UNITS.keys() or ("".join(marks) in (".", ",") and not has_month):
        return
    for place, (year, other) in enumerate((fields, fields[::-1])):
        is_full = len(year) == 4
        if not year.isdigit() or not (is_full or (len(year) <= 2 and ":" not in marks)):
            continue
        if has_month:
            others = [Part(name, "month", 1, values=(MONTHS[other.lower()],), names=(other,))]
        else:
            units = [UNITS[word] for word in words] or ["month"]
            if is_full and not words:
                units = [NEXT_YEAR, "half-year", "quarter", "month", "week"]
            others = [Part(name, unit, len(other)) for unit in units]
        for part in others:
            parts = Part(name, "year", len(year)), part
            yield TimeForm(parts[::-1] if place else parts, marks=marks)


def _parts(form: TimeForm, cells: list[Cell]) -> dict[str, Floats]:
    """From the year down to the finest."""
    found = zip((part.unit for part in form.parts), unpack(cells, form.parts, form.marks).T, strict=True)
    return dict(sorted(found, key=lambda each: each[0] != "year"))


def _finest(form: TimeForm) -> str:
    return [part.unit for part in form.parts if part.unit != "year"][-1]


def _has_short_year(form: TimeForm) -> bool:
    return any(part.unit == "year" and part.digits < 4 for part in form.parts)


def _fit(form: TimeForm, parts: dict[str, Floats]) -> float:
    """The share of the cells that have this form, with each part in its range."""
    years = parts["year"]
    fits = years >= 0 if _has_short_year(form) else (years >= _FIRST_YEAR) & (years <= YEARS[1])
    for unit, numbers in parts.items():
        if unit == NEXT_YEAR:
            fits &= (numbers - years) % 100 == 1
        elif unit != "year":
            fits &= (numbers >= (unit != "hour")) & (numbers <= HIGHEST[unit])
    return float(fits.mean())


def _is_likely(form: TimeForm, parts: dict[str, Floats], name: str) -> bool:
    """Whether the cells, in the order of their first rows, run as such moments do."""
    known = ~np.isnan(parts["year"])
    *larger, numbers = (each[known] for each in parts.values())
    unit, years = _finest(form), larger[0]
    is_labelled = bool(UNITS.keys() & re.findall("[a-z]+", " ".join(form.marks).lower()))
    is_spelled = any(part.names for part in form.parts)
    if unit == NEXT_YEAR or is_labelled:
        return len(years) > 2
    if unit != named_unit(name) and not is_spelled and ends_early(unit, years, numbers):
        return False
    if not is_number(form.parts, form.marks):
        return not _has_short_year(form) or _run_in_months(years, numbers, is_spelled)

    is_told = bool(_TIME_NAME.search(words_of(name)))
    rounds = sum(each * 100**place for place, each in enumerate(reversed(larger)))
    wraps = _wraps(np.asarray(rounds), numbers, 10 ** next(p.digits for p in form.parts if p.unit == unit))
    if _has_short_year(form):
        return is_told and wraps and len(np.unique(numbers)) >= 12
    # Within one year they could be a counter, unless the name says otherwise.
    is_usual = form.parts[0].unit == "year" and not any(form.marks)
    return wraps or (is_told and is_usual and len(years) > 1 and _fit(form, parts) == 1)


def _wraps(rounds: Floats, numbers: Floats, base: int) -> bool:
    """Whether the numbers jump at each new year or day, as no counter does."""
    values = np.unique(rounds * base + numbers)
    gaps, is_new = np.diff(values), np.diff(values // base) > 0
    return bool(is_new.any() and not is_new.all() and gaps[is_new].min() > np.median(gaps[~is_new]))


def _run_in_months(years: Floats, months: Floats, is_spelled: bool) -> bool:
    """From row to row, a day with no year would mostly stay in its month."""
    steps = np.abs(np.diff(12 * years + months))
    is_even = len(steps) > 1 and max(np.mean(steps == each) for each in (1, 3, 6)) >= _MOSTLY
    return bool(is_even and (is_spelled or months.max() >= 10))


def _completed(form: TimeForm, parts: dict[str, Floats], written: list[Cell]) -> TimeForm:
    """With what the whole column shows: spelling, padding, hours from 1 to 24, and the century."""

    def completed(place: int, part: Part) -> Part:
        numbers = parts[part.unit]
        if part.unit == "hour" and np.nanmin(numbers) > 0 and np.nanmax(numbers) == 24:
            return replace(part, lead=1.0)
        if is_number(form.parts, form.marks):
            return part
        matching = (cell for cell, number in zip(written, numbers, strict=True) if number == number)
        fields = {_FIELD.findall(str(cell))[place] for cell in matching}
        if not part.names:
            return replace(part, digits=min(map(len, fields)))
        names = tuple(sorted(fields))
        return replace(part, values=tuple(float(part_of(each)[1]) for each in names), names=names)

    first_year = _first_year(parts["year"]) if _has_short_year(form) else 0
    return replace(form, parts=tuple(map(completed, range(4), form.parts)), first_year=first_year)


def _first_year(short: Floats) -> int:
    """Of the hundred years that have these in their middle. They are one run, which ends by 2068."""
    years = np.unique(short[~np.isnan(short)])
    gaps = np.diff(years, append=years[0] + 100)
    last = _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - years[gaps.argmax()]) % 100
    return int(last + gaps.max() // 2 - 99)
