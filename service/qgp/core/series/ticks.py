"""A step: the rule that a table's moments follow, which says what comes next and how far apart two are."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qgp.core.data import Floats, Ints
from qgp.core.series import dates
from qgp.core.state import stored

OFF_GRID = 0.07
"""How far from its tick a moment may lie, in steps. Months as years with two decimals are 0.06 off."""

_DURATION = re.compile(r"P(T?)([1-9][0-9]{0,3})([A-Z])")
_SECONDS = {"TS": 1, "TM": 60, "TH": 3600, "D": 86_400, "W": 7 * 86_400}
_MONTHS = {"M": 1, "Y": dates.MONTHS}
_FIRST_MONDAY = 4.0  # 5 January 1970


@stored("series_step")
@dataclass(frozen=True)
class Step:
    """A grid of moments, whose points are ticks.

    length: the distance between ticks, in the unit of time; or if monthly, between the months that have any.
    anchor: tick 0; if monthly, a moment in its month, at its time of day.
    local: whether moments are read on the local clock rather than as `time`; see `axis`.
    days: if monthly, the days from the first of a month to each of its ticks. A shorter month uses its last.
    roll, weekmask: as in `numpy.busday_offset`, how those days move onto certain weekdays, if they do.
    cycle, slots: of every `cycle` ticks only these are open, such as five days of seven.
    slack: how long before its tick a moment may come, as after a change of the clocks or before a holiday.
    """

    length: float
    anchor: float
    local: bool = False
    days: tuple[int, ...] = ()
    roll: str = ""
    weekmask: str = ""
    cycle: int = 1
    slots: tuple[int, ...] = (0,)
    slack: float = 0.0

    @classmethod
    def of_duration(cls, duration: str) -> "Step | None":
        """The calendar's periods of an ISO 8601 length, such as P1W. Weeks begin on Monday."""
        if not (match := _DURATION.fullmatch(duration.strip().upper())):
            return None
        count, unit = int(match[2]), match[1] + match[3]
        if unit in _MONTHS:
            return cls(float(count * _MONTHS[unit]), 0.0, local=True, days=(0,))
        if unit not in _SECONDS:
            return None
        length = count * _SECONDS[unit] / 86_400
        # Up to an hour, periods are the same on any clock, and the hour that autumn repeats is two of them.
        return cls(length, 0.0 if length % dates.WEEK else _FIRST_MONDAY, local=length > dates.HOUR)

    @classmethod
    def of_period(cls, period: str) -> "Step":
        """The calendar's days, weeks, months or years."""
        step = cls.of_duration(f"P1{period[0]}")
        assert step is not None
        return step

    @property
    def monthly(self) -> bool:
        return bool(self.days)

    @property
    def mean_length(self) -> float:
        """Between ticks, in the unit of time."""
        return self.length * dates.MONTH / len(self.days) if self.monthly else self.length

    def describe(self, dated: bool) -> str | float:
        """For dates an ISO 8601 duration, such as P1M, P7D, PT15M, or P0.5M for twice a month."""
        if not dated:
            return float(f"{self.length:.12g}")
        if self.monthly:
            return f"P{self.length / len(self.days):.4g}M"
        if self.length.is_integer():
            return f"P{self.length:.0f}D"
        seconds = round(self.length * 86_400, 6)
        size, unit = (3600, "H") if seconds % 3600 == 0 else (60, "M") if seconds % 60 == 0 else (1, "S")
        return f"PT{np.format_float_positional(seconds / size, trim='-')}{unit}"

    def axis(self, time: Floats, clock: Floats | None) -> Floats:
        """Whichever of the two the other methods take and give. Days stay whole on the local clock."""
        return clock if self.local and clock is not None else time

    def after(self, moment: float, steps: int) -> Floats:
        """The next `steps` open ticks."""
        return self.at(self.place(np.array([moment])) + np.arange(1, steps + 1))

    def count(self, start: ArrayLike, end: ArrayLike) -> Ints:
        """The number of open ticks after `start`, up to and including `end`."""
        return self.place(np.asarray(end, float)) - self.place(np.asarray(start, float))

    def place(self, moments: Floats) -> Ints:
        """The rank among the open ticks of the last one at, just after, or else before each moment."""
        cycles, slot = np.divmod(self._tick(moments), self.cycle)
        places: Ints = cycles * len(self.slots) + np.searchsorted(self.slots, slot, side="right") - 1
        return places

    def period(self, moments: Floats) -> Ints:
        """The place of the last tick at or before each moment, however near the next one is."""
        places = self.place(moments)
        return places - (self.at(places) > moments + dates.SECOND / 100)

    def at(self, places: Ints) -> Floats:
        """The moments of the open ticks with these ranks."""
        cycles, slot = np.divmod(places, len(self.slots))
        return self._moment(cycles * self.cycle + np.array(self.slots)[slot])

    def evened(self, moments: Floats) -> Floats:
        """Each moment's tick, if all ticks were `mean_length` apart. A season then has whole steps."""
        first = self._first_month * dates.MONTH if self.monthly else self.anchor
        return np.asarray(first + self.mean_length * self._tick(moments), float)

    def is_sound(self) -> bool:
        has_rule = self.roll in ("forward", "backward") and bool(
            re.fullmatch("(?=.*1)[01]{7}", self.weekmask)
        )
        has_months = not self.monthly or (self.length >= 1 and all(0 <= day <= 30 for day in self.days))
        return self.length > 0 and has_months and (has_rule or not self.roll) and 0 <= self.slack < dates.WEEK

    def _tick(self, moments: Floats) -> Ints:
        if not self.monthly:
            early = max(OFF_GRID, self.slack / self.length)
            return np.floor((moments - self.anchor) / self.length + early).astype(np.int64)
        # A rule may move a tick into a neighbouring month, so count down from the next month's last.
        months = dates.month_of(dates.whole_days(moments)) + 1 - self._first_month
        ticks: Ints = (months // int(self.length) + 1) * len(self.days) - 1
        for _ in range(3 * len(self.days)):
            ticks = ticks - (self._moment(ticks) > moments + self.slack + dates.SECOND)
        return ticks

    def _moment(self, ticks: Ints) -> Floats:
        if not self.monthly:
            return np.asarray(self.anchor + self.length * ticks, float)
        rounds, within = np.divmod(ticks, len(self.days))
        months = self._first_month + int(self.length) * rounds
        days = dates.day_by_rule(months, np.array(self.days)[within], self.roll, self.weekmask)
        return np.asarray(days + self.anchor % 1, float)

    @property
    def _first_month(self) -> int:
        return int(dates.month_of(dates.whole_days(np.array(self.anchor))))
