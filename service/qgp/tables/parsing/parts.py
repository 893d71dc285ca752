"""A part of a moment in a column of its own, or in some digits of a cell: a year, a week, an hour."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qgp.core.data import Floats
from qgp.core.state import stored
from qgp.stopping import stoppable
from qgp.tables.missing import is_missing
from qgp.tables.parsing.cells import Cells
from qgp.tables.parsing.dates import DateStyle, iso_text
from qgp.tables.parsing.moments import LONGEST_MOMENT, split_moment
from qgp.tables.parsing.periods import MONTHS, UNITS
from qgp.tables.table import Cell

HHMM = 100
"""The `per_hour` of times such as 830 for half past eight."""

_NUMBER = re.compile(r"\d{1,14}(?:\.\d{1,9})?")
_LABELLED = re.compile(r"([a-z]+)\.? ?(\d\d?)|(\d\d?)(?:st|nd|rd|th|\.)? ?([a-z]+)")
_RANGE_END = re.compile(r" ?(?:[-–—]|to) ?\d\d?(?::\d\d){0,2} ?(?:[ap]m)?$")
_DOTTED = re.compile(r"^(\d\d?)\.(\d\d)\.(\d\d)$")
_FRENCH = re.compile(r"^(\d\d?) ?h ?(\d\d)$")
_NAVAL = re.compile(
    r"^(\d\d?)(\d\d)? ?(?:z|utc|gmt)$|^(\d\d)(\d\d) ?h(?:rs?|ours)?$"
)  # 00Z, 0830 UTC, 0830 hrs
_HOUR_LABELS = {"he", "hr", "hour"}
_WHOLE_HOUR = re.compile(r"^(\d\d?)(?: ?h)?( ?[ap]m)?$")


@stored("time_part")
@dataclass(frozen=True)
class Part:
    """unit: one of those in `LAYOUTS`, such as "year" or "hour".

    digits: how many it takes of a cell that holds several parts; 0 in a column of its own.
    per_hour: what an hour counts as, such as 2 for the half-hours 1 to 48; 0 if hours are written as 08:30.
        For minutes, more than 1 if they are numbered intervals of the hour, such as 1 to 4.
    lead: the hours by which a value lies after its period's start, as 1 for the hours 1 to 24.
    values, names: the values that training spelled out, such as 1 as Jan.
    """

    column: str
    unit: str
    digits: int = 0
    per_hour: int = 1
    lead: float = 0.0
    values: tuple[float, ...] = ()
    names: tuple[str, ...] = ()

    def read(self, cells: Cells) -> Floats:
        """Each row's number, with hours as hours however they are written; NaN where missing."""
        numbers = np.full(len(cells.values), np.nan)
        for index, cell in enumerate(stoppable(cells.values)):
            if is_missing(cell):
                continue
            unit, number = part_of(cell)
            if unit not in ("", self.unit) or number != number:
                raise cells.refusal(index, f"is not {self.noun}")
            numbers[index] = number if unit else self._in_unit(number)
        return numbers[cells.codes]

    def cell(self, value: float) -> Cell:
        """The inverse of `read`, in training's spelling."""
        if name := self._names.get(round(value, 6)):
            return name
        if not self.per_hour:
            return iso_text(value * 3600, DateStyle(dated=False))
        if self._is_interval:
            return round(value * self.per_hour / 60) + 1
        number = value // 1 * HHMM + value % 1 * 60 if self.per_hour == HHMM else value * self.per_hour
        return round(number) if abs(number - round(number)) < 1e-6 else round(number, 6)

    @property
    def noun(self) -> str:
        return "an hour or a time of day" if self.unit == "hour" else f"a {self.unit}"

    @property
    def _is_interval(self) -> bool:
        return self.unit == "minute" and self.per_hour > 1

    def _in_unit(self, number: float) -> float:
        if self._is_interval:
            return (number - 1) * 60 / self.per_hour if number >= 1 else np.inf
        if self.per_hour == HHMM:
            return number // HHMM + number % HHMM / 60 if number % HHMM < 60 else np.inf
        return number / (self.per_hour or 1)

    @cached_property
    def _names(self) -> dict[float, str]:
        return {round(value, 6): name for value, name in zip(self.values, self.names, strict=False)}


def part_of(cell: Cell) -> tuple[str, float]:
    """The unit that a cell names, if any, and its number: ("quarter", 3) for Q3. NaN if it is no part."""
    text = str(cell).lower()
    if len(text) > LONGEST_MOMENT:
        return "", np.nan
    if _NUMBER.fullmatch(text):
        return "", float(text)
    if text.rstrip(".") in MONTHS:
        return "month", MONTHS[text.rstrip(".")]
    if (match := _LABELLED.fullmatch(text)) and match[4] != "h":
        label, number = match[1] or match[4], float(match[2] or match[3])
        if label in UNITS or label in _HOUR_LABELS:
            return "" if label == "h" else UNITS.get(label, "hour"), number  # H1 is an hour or a half-year
    if match := _NAVAL.fullmatch(text):
        text = f"{match[1] or match[3]}:{match[2] or match[4] or '00'}"
    text = _FRENCH.sub(r"\1:\2", _DOTTED.sub(r"\1:\2:\3", text))
    day, seconds, offset = split_moment(_WHOLE_HOUR.sub(r"\1:00\2", _RANGE_END.sub("", text)))
    return ("", np.nan) if day or offset or not text[:1].isdigit() else ("hour", seconds / 3600)
