"""Finding the step that moments follow: a fixed length, or days of the month, perhaps with closed hours."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series import dates
from qgp.core.series.ticks import OFF_GRID, Step

__all__ = ["Step", "find_step", "sparse_step"]

_LEAST_ADJACENT = 0.5  # the share of neighbouring moments one step apart; with fewer, they are events
_LEAST_CYCLES = 3  # so many days or weeks must show a slot empty before it counts as closed
_LEAST_FILLED = 0.8  # the share of open slots that hold a moment, or the empty ones may be empty by chance
_LEAST_OBEYING = 0.8  # the share of moments that fall on a rule's very day; holidays move the others
_LAST_DAY = 30  # days from the first of a month to the last, in the longest
_LONG_WEEKEND = 4  # days by which a holiday can move a moment
_WORKDAYS = "1111100"
_USUAL_FIRST = [_LAST_DAY, 0, 14, *range(1, 14), *range(15, _LAST_DAY)]  # of days that fit equally well


def find_step(time: Floats, clock: Floats | None) -> Step | None:
    """The grid that the moments lie on, with gaps allowed, or None for events at odd times."""
    moments = np.unique(time)
    if len(moments) < 2:
        return None
    if clock is None:
        return _if_filled(_even_grid(moments, dated=False), moments)
    local = np.unique(clock)
    if (steady := _without_clock_change(local)) is not None and (step := find_step(steady, steady)):
        return replace(step, slack=step.slack + dates.HOUR)
    step = _fixed_step(moments, local)
    if step is None or (step.local and not _on_ticks(step, local).all()):
        return _by_rule(local) or step
    return step


def sparse_step(time: Floats, clock: Floats | None) -> Step | None:
    """As `find_step`, but most ticks of whole days or numbers may be empty, as in a log of rare sales."""
    if step := find_step(time, clock):
        return step
    moments = np.unique(time if clock is None else clock)
    if len(moments) < 2 or (moments % 1).any():
        return None
    even = Step(float(np.gcd.reduce(np.diff(moments).astype(np.int64))), float(moments[0]))
    return even if clock is None else replace(_monthly_grid(moments, sparse=True) or even, local=True)


def _fixed_step(moments: Floats, local: Floats) -> Step | None:
    on_clock = _monthly_grid(local) or _with_closed_slots(_even_grid(local, dated=True), local)
    # Hours that never close run on evenly through a change of the clocks; days and opening hours do not.
    if on_clock is None or (on_clock.length < 1 and on_clock.cycle == 1):
        elapsed = _if_filled(_even_grid(moments, dated=True), moments)
        if elapsed is not None:
            return elapsed
    return _if_filled(on_clock and replace(on_clock, local=True), local)


def _if_filled(step: Step | None, moments: Floats) -> Step | None:
    if step is None or np.mean(step.count(moments[:-1], moments[1:]) == 1) < _LEAST_ADJACENT:
        return None
    return step


def _on_ticks(step: Step, moments: Floats) -> Floats:
    return np.asarray(np.abs(step.at(step.place(moments)) - moments) < dates.SECOND)


def _without_clock_change(moments: Floats) -> Floats | None:
    """Days that were stored on another clock than their own, such as UTC, at the last one's time of day."""
    steady = moments[-1] + np.round(moments - moments[-1])
    hours = np.unique(np.round((moments - steady) / dates.HOUR, 3))
    is_shifted = len(hours) == 2 and np.ptp(hours) == 1
    return steady if is_shifted and np.diff(steady).all() else None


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


def _monthly_grid(moments: Floats, sparse: bool = False) -> Step | None:
    days = dates.whole_days(moments)
    months = dates.month_of(days)
    gaps = np.diff(months)
    if len(gaps) == 0 or gaps.min() == 0:
        return None
    at_month_end = (dates.month_of(days + 1) > months).all()
    day = _LAST_DAY if at_month_end else int((days - dates.first_day(months)).max())
    step = Step(float(np.gcd.reduce(gaps) if sparse else gaps.min()), float(moments[0]), days=(day,))
    return step if _on_ticks(step, moments).all() else None


def _with_closed_slots(step: Step | None, moments: Floats) -> Step | None:
    """The step without the ticks of each week, or else of each day, that never hold a moment."""
    if step is None:
        return None
    ticks = step.place(moments)
    for days in (dates.WEEK, 1):
        cycle = round(days / step.length)
        if cycle < 2 or abs(cycle * step.length - days) > dates.SECOND:
            continue
        # The last cycle may end with its closed slots.
        if ticks[-1] < (_LEAST_CYCLES - 0.5) * cycle:
            continue
        slots = np.unique(ticks % cycle)
        if len(slots) == cycle:
            return step
        closed = replace(step, cycle=cycle, slots=tuple(slots.tolist()))
        if len(moments) >= _LEAST_FILLED * (closed.count(moments[0], moments[-1]) + 1):
            return closed
    return step


def _by_rule(moments: Floats) -> Step | None:
    """The rule that most moments obey, if the others lie near it. Of equals, the simplest."""
    days = dates.whole_days(moments)
    if len(days) < 2 or np.ptp(moments - days) > dates.SECOND or np.median(np.diff(days)) < dates.WEEK:
        return None
    best, most = None, _LEAST_OBEYING - 1e-9
    for step in _rules(days, float(moments[0] - days[0])):
        places, obeying = step.place(moments), _on_ticks(step, moments).mean()
        is_near = np.abs(step.at(places) - moments).max() <= step.slack + dates.SECOND
        if obeying > most and is_near and np.diff(places).all() and _if_filled(step, moments):
            best, most = step, obeying
    return best


def _rules(days: Ints, time_of_day: float) -> Iterator[Step]:
    """Every so many weeks; and days of the month as they fall, moved onto a workday, or onto one weekday."""
    gap, weekday = float(np.median(np.diff(days))), int(np.bincount(dates.weekday(days)).argmax())
    length = dates.WEEK * round(gap / dates.WEEK)
    anchor = days[dates.weekday(days) == weekday][0] + time_of_day
    yield Step(float(length), float(anchor), local=True, slack=min(_LONG_WEEKEND, length // 2))

    months_apart, in_a_month = max(round(gap / dates.MONTH), 1), max(round(dates.MONTH / gap), 1)
    slack = min(_LONG_WEEKEND, gap // 3)
    first, last = dates.month_of(days[[0, -1]])
    months = np.arange(first - 1, last + 2)
    one_weekday = "".join("01"[day == weekday] for day in range(dates.WEEK))
    rolls = [(roll, mask) for mask in (_WORKDAYS, one_weekday) for roll in ("backward", "forward")]
    for roll, mask in [("", ""), *rolls]:
        hits = {day: np.isin(dates.day_by_rule(months, day, roll, mask), days) for day in _USUAL_FIRST}
        chosen: list[int] = []
        for _ in range(in_a_month):
            free = [day for day in hits if all(dates.WEEK <= abs(day - other) < 25 for other in chosen)]
            chosen += sorted(free, key=lambda day: -hits[day].sum())[:1]
        anchor = dates.first_day(months[hits[chosen[0]].argmax()]) + time_of_day
        yield Step(float(months_apart), float(anchor), True, tuple(sorted(chosen)), roll, mask, slack=slack)
