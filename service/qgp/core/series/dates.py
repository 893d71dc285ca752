"""Calendar arithmetic on days since 1970."""

from typing import Literal

import numpy as np

from qgp.core.data import Floats, Ints

WEEK = 7
YEAR = 365.2425
MONTHS = 12
MONTH = YEAR / MONTHS
HOUR, SECOND = 1 / 24, 1 / 86_400
SATURDAY, SUNDAY = 5, 6


def whole_days(clock: Floats) -> Ints:
    """The day of each moment. One that rounding left just short of midnight belongs to the next day."""
    return np.asarray(np.floor(clock + SECOND / 100), np.int64)


def month_of(days: Ints) -> Ints:
    """Months since January 1970."""
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def first_day(months: Ints) -> Ints:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def days_in(months: Ints) -> Ints:
    return first_day(months + 1) - first_day(months)


def day_by_rule(months: Ints, day: Ints | int, roll: str, weekmask: str) -> Ints:
    """The day so long after each month's first, or its last; with a `roll`, as `busday_offset` moves it."""
    days = first_day(months) + np.minimum(day, days_in(months) - 1)
    if not roll:
        return days
    direction: Literal["forward", "backward"] = "forward" if roll == "forward" else "backward"
    return np.busday_offset(days.astype("datetime64[D]"), 0, direction, weekmask).astype(np.int64)


def weekday(days: Ints) -> Ints:
    """0 for Monday. 1 January 1970 was a Thursday."""
    return (days + 3) % WEEK


def easter(years_since_1970: Ints) -> Ints:
    """The day of Western Easter: the Sunday after the church's full moon, which the epact gives."""
    year = years_since_1970 + 1970
    golden = year % 19
    century = year // 100
    after_march_21 = (19 * golden + 15 + century - century // 4 - (8 * century + 13) // 25) % 30
    after_march_21 -= (after_march_21 == 29) | ((after_march_21 == 28) & (golden > 10))
    full_moon = first_day(years_since_1970 * MONTHS + 2) + 20 + after_march_21
    return full_moon + WEEK - (weekday(full_moon) + 1) % WEEK
