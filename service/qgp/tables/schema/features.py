"""What training decided about each column, and the inputs that it gives to a method."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from qgp.core.data import UNSEEN, Floats
from qgp.core.state import stored
from qgp.tables.parsing.categories import GroupIndex, LevelIndex
from qgp.tables.parsing.dates import DAY, DateStyle, Times, iso_text
from qgp.tables.parsing.forms import TimeForm
from qgp.tables.parsing.numbers import NumberStyle
from qgp.tables.table import Cell

FeatureType = Literal["number", "category", "datetime", "ignored"]

_DESCRIBED_LEVELS = 100


@stored("feature")
@dataclass(frozen=True)
class Feature:
    """One column of the training table.

    low, high, typical: positions, that is a number, an index in `levels`, or seconds since 1970.
    levels: a category's names, the most frequent first.
    inputs: the columns that a method gets. A number gives "value", a category "level", and a
        date some of "trend", "day_cos", "day_sin", "weekday", "year_cos" and "year_sin".
        A column that has one value where it has any gives "present".
    weekdays: those that training had; Monday is 0.
    form: how the time was written, if it was spread over columns or packed into a number. The first of those
        columns has the inputs of the whole moment, and the others have none.
    """

    name: str
    type: FeatureType
    inputs: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    typical: float = 0.0
    has_missing: bool = False
    levels: tuple[str, ...] = ()
    weekdays: tuple[int, ...] = ()
    number_style: NumberStyle = field(default_factory=NumberStyle)
    date_style: DateStyle = field(default_factory=DateStyle)
    form: TimeForm | None = None

    def cell(self, position: float) -> Cell:
        """The JSON cell at a position, which a prediction accepts."""
        if self.type == "ignored" or position != position:
            return None
        if self.type == "category":
            return self.levels[round(position)]
        if self.type == "datetime":
            with_time = any(at % DAY for at in (self.low, self.high, self.typical))
            return iso_text(position, self.date_style, with_time or "day_cos" in self.inputs)
        return float(position)

    def describe(self) -> dict[str, Any]:
        """The feature in JSON values, for a user."""
        description: dict[str, Any] = {"name": self.name, "type": self.type}
        if self.type == "category":
            description |= {"typical": self.levels[0], "levels": list(self.levels[:_DESCRIBED_LEVELS])}
        elif self.type != "ignored":
            description |= {key: self.cell(getattr(self, key)) for key in ("low", "high", "typical")}
        return description

    def level_count(self, kind: str) -> int:
        """How many codes an input has; 0 for a number. A missing category is a level of its own."""
        return {"level": len(self.levels) + self.has_missing, "weekday": len(self.weekdays)}.get(kind, 0)

    def input(self, kind: str, position: Floats, instant: Floats) -> Floats:
        """One input (rows,) from the rows' positions. A date's `instant` is its position less its offset."""
        if kind == "value":
            return position
        if kind == "present":
            return np.isfinite(position).astype(float)
        if kind == "level":
            return np.where(np.isnan(position), len(self.levels) if self.has_missing else UNSEEN, position)
        values = calendar(kind, Times(position, instant))
        if kind != "weekday":
            return values
        codes = np.array([UNSEEN] * 7 + [np.nan])
        codes[list(self.weekdays)] = np.arange(len(self.weekdays))
        return codes.take(np.nan_to_num(values, nan=7).astype(int))

    @cached_property
    def level_index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    @cached_property
    def group_index(self) -> GroupIndex:
        return GroupIndex(self.levels)


def calendar(kind: str, times: Times) -> Floats:
    """The trend in days, the weekday, or a point on the circle of the day or of the year."""
    if kind == "trend":
        return times.instant / DAY
    days = times.clock / DAY
    if kind == "weekday":
        return np.asarray((np.floor(days) + 3) % 7)  # 1970 began on a Thursday
    turns = times.clock % DAY / DAY if kind.startswith("day") else np.floor(days) / 365.2425 % 1
    return np.cos(2 * np.pi * turns) if kind.endswith("cos") else np.sin(2 * np.pi * turns)
