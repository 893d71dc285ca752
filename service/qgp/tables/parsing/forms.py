"""A moment that is spread over columns, or packed into a number such as 202312: reading and writing it."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.state import stored
from qgp.tables.parsing.cells import Cells, read_cells
from qgp.tables.parsing.dates import DAY, DateStyle, Times, iso_text, parse_dates
from qgp.tables.parsing.moments import share_of_dates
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

_MONTHS_IN = {"half-year": 6, "quarter": 3, "month": 1}
_THURSDAY = 3  # the weekday on which 1970 began, from 0 for Monday
_LARGEST = 10_000  # of any part


@stored("time_form")
@dataclass(frozen=True)
class TimeForm:
    """parts: in the order of their columns, or of their digits.

    sundays: whether weeks begin on Sunday, as in American health statistics, and not as in ISO 8601.
        Either way, week 1 is the one with 4 January.
    """

    parts: tuple[Part, ...]
    sundays: bool = False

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
        if self.parts[0].digits:
            values = self._unpacked(replace(self.parts[0], unit="moment").read(first))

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
        packed = np.zeros(len(distinct), np.int64)
        for part in self.parts:
            if part.digits:
                packed = packed * 10**part.digits + values[part.unit].astype(np.int64)
                columns[part.column] = packed.tolist()
            elif part.unit == "date":
                columns[part.column] = [
                    iso_text(at, DateStyle(), with_time=False) for at in distinct.tolist()
                ]
            else:
                columns[part.column] = list(map(part.cell, values[part.unit].tolist()))
        return {name: [cells[code] for code in codes.tolist()] for name, cells in columns.items()}

    def is_sound(self) -> bool:
        return sorted(part.unit for part in self.parts) in map(sorted, LAYOUTS)

    def _are_whole(self, cells: Cells, trained: DateStyle) -> bool:
        """A bare date is no whole moment where an hour belongs to it."""
        sample = cells.samples()[1]
        if sample and share_of_dates(sample) < 0.5:
            return False
        return trained.summed or "hour" not in self._units or all(":" in str(cell) for cell in sample)

    @property
    def _units(self) -> dict[str, Part]:
        return {part.unit: part for part in self.parts}

    def _unpacked(self, numbers: Floats) -> dict[str, Floats]:
        values = {}
        for part in reversed(self.parts[1:]):
            numbers, values[part.unit] = np.divmod(numbers, 10**part.digits)
        return values | {"year": numbers}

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
