"""A moment that is spread over columns, or packed into a cell such as 202312: reading and writing it."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.state import stored
from qgp.tables.missing import is_missing
from qgp.tables.parsing.cells import Cells, read_cells
from qgp.tables.parsing.dates import DAY, DateStyle, Times, iso_text, parse_dates
from qgp.tables.parsing.moments import share_of_dates
from qgp.tables.parsing.packed import pack, unpack
from qgp.tables.parsing.parts import Part
from qgp.tables.table import Cell, Table

LAYOUTS = [
    *(["year", unit] for unit in ("half-year", "quarter", "month", "week")),
    *(
        [*day, *time]
        for day in (["date"], ["year", "month", "day"], ["year", "day of year"])
        for time in ([], ["hour"], ["hour", "minute"])
    ),
]
"""The parts that make a moment together."""

NEXT_YEAR = "next year"
"""The second part of a fiscal year or a season, such as 2023/24."""

_MONTHS_IN = {"half-year": 6, "quarter": 3, "month": 1}
_THURSDAY = 3  # the weekday on which 1970 began, from 0 for Monday
_EXAMPLE = 20_800 * DAY  # a day in December 2026
_LARGEST = 10_000  # of any part


@stored("time_form")
@dataclass(frozen=True)
class TimeForm:
    """parts: in the order of their columns, or of their digits.

    sundays: whether weeks begin on Sunday, as in American health statistics, and not as in ISO 8601.
        Either way, week 1 is the one with 4 January.
    marks: if the parts share a cell, the text around them. first_year: that two digits can mean, if any.
    """

    parts: tuple[Part, ...]
    sundays: bool = False
    marks: tuple[str, ...] = ()
    first_year: int = 0

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.column for part in self.parts))

    def read(
        self, table: Table, trained: DateStyle | None = None, taken: Container[str] = ()
    ) -> tuple[Times, DateStyle]:
        """After training, the first column may hold whole moments instead, if the others are left out."""
        first = read_cells(table, table.find(self.columns[0], taken=taken))
        if trained and not any(map(table.has, self.columns[1:])) and self._are_whole(first, trained):
            return parse_dates(first, trained)
        cells = {name: read_cells(table, table.find(name, taken=taken)) for name in self.columns[1:]}
        cells[self.columns[0]] = first

        style, offset, values = DateStyle(), np.zeros(table.rows), dict[str, Floats]()
        for part in self.parts:
            if part.unit == "date":
                dates, style = parse_dates(cells[part.column], trained)
                values["date"], offset = dates.clock // DAY, dates.clock - dates.instant
            elif not part.digits:
                values[part.unit] = part.read(cells[part.column])
        if self.marks:
            values = self._unpacked(first)

        known = ~np.isnan(sum(values.values(), np.zeros(table.rows)))
        clock, wrong = self._joined({unit: np.where(known, each, 1) for unit, each in values.items()})
        for part in reversed(self.parts):  # 30 February is the day's fault, though it moves the month too
            if (rows := wrong[part.unit] & known).any():
                raise table.refusal(int(rows.argmax()), cells[part.column].name, self._complaint(part))
        clock = np.where(known, clock, np.nan)
        return Times(clock, clock - offset), style

    def write(self, clock: Floats) -> dict[str, list[Cell]]:
        """The columns that `read` takes for these seconds since 1970."""
        distinct, codes = np.unique(np.round(clock), return_inverse=True)
        values, columns = self._split(distinct), dict[str, list[Cell]]()
        if self.marks:
            numbers = np.column_stack([values[part.unit] for part in self.parts]).astype(int).tolist()
            columns[self.columns[0]] = [pack(each, self.parts, self.marks) for each in numbers]
        for part in () if self.marks else self.parts:
            if part.unit == "date":
                columns[part.column] = [
                    iso_text(at, DateStyle(), with_time=False) for at in distinct.tolist()
                ]
            else:
                columns[part.column] = list(map(part.cell, values[part.unit].tolist()))
        return {name: [cells[code] for code in codes.tolist()] for name, cells in columns.items()}

    def is_sound(self) -> bool:
        is_layout = sorted(part.unit for part in self.parts) in map(sorted, [*LAYOUTS, ["year", NEXT_YEAR]])
        has_digits = all(part.digits in (range(1, 5) if self.marks else [0]) for part in self.parts)
        return is_layout and has_digits and len(self.marks) in (0, len(self.parts) + 1)

    def _are_whole(self, cells: Cells, trained: DateStyle) -> bool:
        """A bare date is no whole moment where an hour belongs to it."""
        sample = cells.samples()[1]
        if sample and share_of_dates(sample) < 0.5:
            return False
        if self.marks and not np.isnan(unpack(sample, self.parts, self.marks)).all():
            return False  # week 2023-05 would pass for May
        return trained.summed or "hour" not in self._units or all(":" in str(cell) for cell in sample)

    @property
    def _units(self) -> dict[str, Part]:
        return {part.unit: part for part in self.parts}

    def _unpacked(self, cells: Cells) -> dict[str, Floats]:
        numbers = unpack(cells.values, self.parts, self.marks)
        for index in np.flatnonzero(np.isnan(numbers[:, 0])).tolist():
            if not is_missing(cells.values[index]):
                example = next(iter(self.write(np.array([_EXAMPLE])).values()))[0]
                raise cells.refusal(index, f"is not a moment in the form of {example}")
        values = {part.unit: each[cells.codes] for part, each in zip(self.parts, numbers.T, strict=True)}
        if self.first_year:
            values["year"] = self.first_year + (values["year"] - self.first_year) % 100
        if NEXT_YEAR in values:
            values[NEXT_YEAR] = values["year"] + (values[NEXT_YEAR] - values["year"]) % 100
        return values

    def _joined(self, values: dict[str, Floats]) -> tuple[Floats, dict[str, Bools]]:
        """Seconds since 1970, and for each part the rows where it does not exist, like a 13th month."""
        whole: dict[str, Ints] = {
            unit: each.clip(0, _LARGEST).astype(np.int64) for unit, each in values.items()
        }
        days = values["date"] if "date" in values else self._days(whole)
        again = self._split(days * DAY)
        wrong = {unit: again[unit] != values[unit] for unit in values}
        if "year" in values:
            wrong["year"] = (
                (values["year"] != whole["year"]) | (whole["year"] < 1000) | (whole["year"] > 9999)
            )
        hours: Floats = np.zeros(len(days))
        if part := self._units.get("hour"):
            hours = values["hour"] - part.lead
            wrong["hour"] = (hours < -1e-9) | (hours > 24)  # the day that summer time ends has 25
        minutes = values.get("minute", np.zeros(len(days)))
        wrong["minute"] = minutes >= 60
        return days * DAY + np.round(hours * 3600 + minutes * 60, 3), wrong

    def _days(self, parts: dict[str, Ints]) -> Floats:
        months = 12 * (parts["year"] - 1970)
        for unit, length in _MONTHS_IN.items():
            months = months + length * (parts.get(unit, 1) - 1)
        days = _converted(months, "M", "D") + parts.get("day", parts.get("day of year", 1)) - 1
        if "week" in parts:
            days = self._week_start(days + 3) + 7 * (parts["week"] - 1)
        return np.asarray(days, float)

    def _split(self, clock: Floats) -> dict[str, Floats]:
        days, hours = (clock // DAY).astype(np.int64), clock % DAY / 3600
        # A week belongs to the year that has its middle.
        counted = self._week_start(days) + 3 if "week" in self._units else days
        years, months = _converted(counted, "D", "Y"), _converted(days, "D", "M")
        into_year = counted - _converted(years, "Y", "D")
        values = {unit: months % 12 // length + 1 for unit, length in _MONTHS_IN.items()} | {
            "date": days,
            "year": years + 1970,
            NEXT_YEAR: years + 1971,
            "week": into_year // 7 + 1,
            "day of year": into_year + 1,
            "day": days - _converted(months, "M", "D") + 1,
            "hour": hours // 1 if "minute" in self._units else hours,
            "minute": clock % 3600 / 60,
        }
        if part := self._units.get("hour"):
            values["hour"] = values["hour"] + part.lead
        return {unit: np.asarray(each, float) for unit, each in values.items()}

    def _week_start(self, days: Ints) -> Ints:
        return days - (days + _THURSDAY + self.sundays) % 7

    def _complaint(self, part: Part) -> str:
        complaint = f"{'does not hold' if part.digits else 'is not'} {part.noun}"
        if part.unit == "week":
            return f"{complaint} of its year, whose week 1 is the one with 4 January"
        return complaint + {"day": " of its month", "year": " of four digits"}.get(part.unit, "")


def _converted(counts: Ints, unit: str, to: str) -> Ints:
    """Days, months or years since 1970 as another of those."""
    return counts.astype(f"datetime64[{unit}]").astype(f"datetime64[{to}]").astype(np.int64)
