"""The spacing of regular moments: a fixed length, or calendar months, perhaps with closed days and hours."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from qgp.core.data import Floats, Ints
from qgp.core.series import dates
from qgp.core.state import stored

OFF_GRID = 0.07
"""How far from its tick a moment may lie, in steps. Months as years with two decimals are 0.06 off."""

LEAST_ADJACENT = 0.5
"""The share of neighbouring moments that must be one step apart. With fewer, they are events."""

LEAST_CYCLES = 3
"""How many days or weeks must show a slot empty before it counts as closed."""

LEAST_FILLED = 0.8
"""The share of open slots that must hold a moment, or the empty ones may be empty by chance."""

LAST_DAY = 30
"""Days from the first of a month to the last, in the longest."""


@stored("series_step")
@dataclass(frozen=True)
class Step:
    """A grid of moments, whose points are ticks.

    length: the distance between ticks, in months if `monthly`, else in the unit of time.
    anchor: tick 0.
    local: whether moments are read on the local clock rather than as `time`; see `axis`.
    day: if monthly, the days from the first of a month to its tick. A shorter month uses its last day.
    cycle, slots: of every `cycle` ticks only these are open, such as five days of seven.
    """

    length: float
    anchor: float
    local: bool = False
    monthly: bool = False
    day: int = 0
    cycle: int = 1
    slots: tuple[int, ...] = (0,)

    def axis(self, time: Floats, clock: Floats | None) -> Floats:
        """Whichever of the two `after` and `count` take and give. Days stay whole on the local clock."""
        return clock if self.local and clock is not None else time

    def after(self, moment: float, steps: int) -> Floats:
        """The next `steps` open ticks."""
        places = self._place(np.array([moment])) + np.arange(1, steps + 1)
        cycles, slot = np.divmod(places, len(self.slots))
        return self._moment(cycles * self.cycle + np.array(self.slots)[slot])

    def count(self, start: ArrayLike, end: ArrayLike) -> Ints:
        """The number of open ticks after `start`, up to and including `end`."""
        return self._place(np.asarray(end, float)) - self._place(np.asarray(start, float))

    def _place(self, moments: Floats) -> Ints:
        """The rank among the open ticks of the last one at or before each moment."""
        cycles, slot = np.divmod(self._tick(moments), self.cycle)
        places: Ints = cycles * len(self.slots) + np.searchsorted(self.slots, slot, side="right") - 1
        return places

    def _tick(self, moments: Floats) -> Ints:
        """The last tick at or before each moment."""
        if not self.monthly:
            return np.floor((moments - self.anchor) / self.length + OFF_GRID).astype(np.int64)
        ticks = (dates.month_of(dates.whole_days(moments)) - self._first_month) // int(self.length)
        return ticks - (self._moment(ticks) > moments + dates.SECOND)

    def _moment(self, ticks: Ints) -> Floats:
        if not self.monthly:
            return np.asarray(self.anchor + self.length * ticks, float)
        months = self._first_month + int(self.length) * ticks
        days = dates.first_day(months) + np.minimum(self.day, dates.days_in(months) - 1)
        return np.asarray(days + self.anchor % 1, float)

    @property
    def _first_month(self) -> int:
        return int(dates.month_of(dates.whole_days(np.array(self.anchor))))


def find_step(time: Floats, clock: Floats | None) -> Step | None:
    """The grid that the moments lie on, with gaps allowed, or None for events at odd times."""
    moments = np.unique(time)
    if len(moments) < 2:
        return None
    if clock is None:
        return _if_filled(_even_grid(moments, dated=False), moments)
    local = np.unique(clock)
    on_clock = _monthly_grid(local) or _with_closed_slots(_even_grid(local, dated=True), local)
    # Hours that never close run on evenly through a change of the clocks; days and opening hours do not.
    if on_clock is None or (on_clock.length < 1 and on_clock.cycle == 1):
        elapsed = _if_filled(_even_grid(moments, dated=True), moments)
        if elapsed is not None:
            return elapsed
    return _if_filled(on_clock and replace(on_clock, local=True), local)


def _if_filled(step: Step | None, moments: Floats) -> Step | None:
    if step is None or np.mean(step.count(moments[:-1], moments[1:]) == 1) < LEAST_ADJACENT:
        return None
    return step


def _even_grid(moments: Floats, dated: bool) -> Step | None:
    gaps = np.diff(moments)
    if len(gaps) == 0:
        return None
    shortest = gaps[gaps < 1.5 * gaps.min()].mean()
    ticks = np.r_[0, np.cumsum(np.round(gaps / shortest))]
    length = (moments[-1] - moments[0]) / ticks[-1]
    if (
        dated
        and length > dates.SECOND / 2
        and abs(length / dates.SECOND - round(length / dates.SECOND)) < 1e-3
    ):
        length = round(length / dates.SECOND) / 86_400
    if np.abs((moments - moments[0]) / length - ticks).max() > OFF_GRID:
        return None
    return Step(float(length), float(moments[0]))


def _monthly_grid(moments: Floats) -> Step | None:
    days = dates.whole_days(moments)
    months = dates.month_of(days)
    gaps = np.diff(months)
    if len(gaps) == 0 or gaps.min() == 0:
        return None
    at_month_end = (dates.month_of(days + 1) > months).all()
    day = LAST_DAY if at_month_end else int((days - dates.first_day(months)).max())
    step = Step(float(gaps.min()), float(moments[0]), monthly=True, day=day)
    on_grid = np.abs(step._moment(step._tick(moments)) - moments).max() < dates.SECOND
    return step if on_grid else None


def _with_closed_slots(step: Step | None, moments: Floats) -> Step | None:
    """The step without the ticks of each week, or else of each day, that never hold a moment."""
    if step is None:
        return None
    ticks = step._tick(moments)
    for days in (dates.WEEK, 1):
        cycle = round(days / step.length)
        if cycle < 2 or abs(cycle * step.length - days) > dates.SECOND:
            continue
        # The last cycle may end with its closed slots.
        if ticks[-1] < (LEAST_CYCLES - 0.5) * cycle:
            continue
        slots = np.unique(ticks % cycle)
        if len(slots) == cycle:
            return step
        closed = replace(step, cycle=cycle, slots=tuple(slots.tolist()))
        if len(moments) >= LEAST_FILLED * (closed.count(moments[0], moments[-1]) + 1):
            return closed
    return step
