"""Finding the days that are unusual year after year, with no list of holidays.

A rule gives each day a code, equal on like days: the same date, the fourth Thursday of November, two days
before Easter. A holiday is a rule and a code whose days stand out from their neighbours.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import normal_scores
from qgp.core.series import dates
from qgp.core.series.panel import sum_by
from qgp.core.state import stored

NO_CODE = -1
EASTER_DAYS = range(-49, 62)
"""From Carnival to the day after Corpus Christi."""

_LEAST_DAYS = 120  # even a day of the month needs a few repeats
_MOST_HOLIDAYS = 40  # a country's, with their eves and the days given in their place
_HOLIDAY_SCORE = 3.5  # standard errors. Of the two thousand or so kinds of day, about one passes by chance.
_HOLIDAY_TRUST = 4.0  # how many days the usual scatter counts as, beside a holiday's own
_ONE_OFF_SCORE = 6.0  # deviations. A lesser surge hardly bends the year's season.


def _date(days: Ints) -> Ints:
    months = dates.month_of(days)
    return months % dates.MONTHS * 31 + days - dates.first_day(months)


def _on_workdays(days: Ints, codes: Ints) -> Ints:
    return np.where(dates.weekday(days) < dates.SATURDAY, codes, NO_CODE)


def _nth_weekday(days: Ints, from_end: bool = False) -> Ints:
    months = dates.month_of(days)
    away = dates.first_day(months + 1) - 1 - days if from_end else days - dates.first_day(months)
    return (months % dates.MONTHS * dates.WEEK + dates.weekday(days)) * 5 + away // dates.WEEK


def _last_weekday(days: Ints) -> Ints:
    codes = _nth_weekday(days, from_end=True)
    return np.where(codes % 5 == 0, codes, NO_CODE)


def _from_easter(days: Ints) -> Ints:
    after = days - dates.easter(dates.month_of(days) // dates.MONTHS)
    return np.where(
        (after >= EASTER_DAYS.start) & (after < EASTER_DAYS.stop), after - EASTER_DAYS.start, NO_CODE
    )


def _day_of_month(days: Ints) -> Ints:
    """0 for the last day, whatever its number."""
    return days + 1 - dates.first_day(dates.month_of(days + 1))


RULES: dict[str, Callable[[Ints], Ints]] = {
    "date": _date,
    "date on a workday": lambda days: _on_workdays(days, _date(days)),
    "date on a weekend": lambda days: np.where(dates.weekday(days) >= dates.SATURDAY, _date(days), NO_CODE),
    "monday after a date": lambda days: np.where(dates.weekday(days) == 0, _date(days - 1), NO_CODE),
    "friday before a date": lambda days: np.where(dates.weekday(days) == 4, _date(days + 1), NO_CODE),
    "nth weekday": _nth_weekday,
    "day after an nth weekday": lambda days: _nth_weekday(days - 1),
    "day before an nth weekday": lambda days: _nth_weekday(days + 1),
    "last weekday": _last_weekday,
    "easter": _from_easter,
    "day of the month": _day_of_month,
    "days after a month's first": lambda days: days - dates.first_day(dates.month_of(days)),
    "days before a month's last": lambda days: dates.first_day(dates.month_of(days) + 1) - 1 - days,
}
"""Stored models name these rules, so none may change its meaning."""


@stored("series_holidays")
@dataclass(frozen=True)
class Holidays:
    """Holiday j falls on the days to which `RULES[rules[j]]` gives `codes[j]`.

    once: days since 1970 that stood out in one year alone.
    """

    rules: tuple[str, ...] = ()
    codes: tuple[int, ...] = ()
    once: tuple[int, ...] = ()

    def flags(self, clock: Floats) -> Floats:
        """(n, holidays)."""
        days, place = np.unique(dates.whole_days(clock), return_inverse=True)
        coded = {rule: RULES[rule](days) for rule in set(self.rules)}
        flags = np.array([coded[rule] == code for rule, code in zip(self.rules, self.codes, strict=True)])
        return np.asarray(flags.reshape(len(self.rules), len(days)).T[place], float)


def find_holidays(
    clock: Floats,
    series: Ints,
    y: Floats,
    score: float = _HOLIDAY_SCORE,
    most: int = _MOST_HOLIDAYS,
    by_rank: bool = False,
) -> Holidays:
    """Take the most striking code, remove its effect, and repeat while any is beyond chance.

    by_rank: whether days count by their ranks, so that a few wild ones are never enough.
    """
    if len(np.unique(dates.whole_days(clock))) < _LEAST_DAYS:
        return Holidays()
    days, surprise = _daily_surprises(clock, series, y)
    # Codes of all rules are numbered together, with 0 for none.
    stride = dates.MONTHS * dates.WEEK * 5 + 1
    codes = np.array([rule(days) + 1 for rule in RULES.values()])
    codes = np.where(codes > 0, codes + stride * np.arange(len(RULES))[:, None], 0)
    size = stride * len(RULES)
    counts = np.bincount(codes.ravel(), minlength=size)
    usable = counts >= 2
    usable[0] = False

    chosen: list[int] = []
    while len(chosen) < most:
        values = np.tile(normal_scores(surprise) if by_rank else surprise, len(RULES))
        means = sum_by(codes.ravel(), values, size) / np.maximum(counts, 1)
        scatter = sum_by(codes.ravel(), values**2, size) - counts * means**2
        # Days that disagree count against a code, so that one storm does not make a holiday.
        variance = (scatter + _HOLIDAY_TRUST) / (np.maximum(counts - 1, 0) + _HOLIDAY_TRUST)
        beyond_chance = usable & (counts * means**2 > score**2 * np.maximum(variance, 1))
        if not beyond_chance.any():
            break
        best = int(np.argmax(beyond_chance * counts * means**2))
        chosen.append(best)
        usable[best] = False
        is_holiday = codes[best // stride] == best
        surprise[is_holiday] -= surprise[is_holiday].mean()
    names = list(RULES)
    return Holidays(
        tuple(names[code // stride] for code in chosen), tuple(code % stride - 1 for code in chosen)
    )


def with_one_offs(holidays: Holidays, clock: Floats, series: Ints, y: Floats) -> Holidays:
    """Days that stand far out in a run, as in a surge or a strike, with no second sighting in another year.

    Each gets an effect of its own. The year's season would otherwise bring them back on their anniversary.
    """
    days, surprise = _daily_surprises(clock, series, y)
    found = np.zeros(len(days), bool)
    for signed in (surprise, -surprise):
        in_run = ndimage.binary_opening(signed > _ONE_OFF_SCORE, np.ones(2))
        apart = days[in_run, None] - days[signed > _ONE_OFF_SCORE / 2]
        years = np.round(apart / dates.YEAR)
        found[in_run] = ~((years != 0) & (np.abs(apart - years * dates.YEAR) <= dates.WEEK)).any(axis=1)
    # The last days may be the start of a new level.
    found &= ~holidays.flags(days * 1.0).any(axis=1) & (days < days[-1] - 2 * dates.WEEK)
    largest = np.argsort(-np.abs(surprise[found]), kind="stable")[:_MOST_HOLIDAYS]
    return replace(holidays, once=tuple(sorted(days[found][largest].tolist())))


def _daily_surprises(clock: Floats, series: Ints, y: Floats) -> tuple[Ints, Floats]:
    """The days with rows, and how far each lies from its weekday's norm, in robust deviations."""
    rows = np.maximum(np.bincount(series), 1)
    centred = y - (sum_by(series, y, len(rows)) / rows)[series]
    size = sum_by(series, np.abs(centred), len(rows)) / rows
    standard = centred / np.maximum(size, 1e-12)[series]
    days, place, counts = np.unique(dates.whole_days(clock), return_inverse=True, return_counts=True)
    surprise = sum_by(place, standard, len(days)) / counts
    for weekday in range(dates.WEEK):
        like = dates.weekday(days) == weekday
        surprise[like] -= ndimage.median_filter(surprise[like], 9, mode="mirror")
    surprise -= ndimage.median_filter(surprise, 4 * dates.WEEK + 1, mode="mirror")
    # The median of a window is often the day itself, so the median surprise is too small a yardstick.
    deviation = np.quantile(np.abs(surprise), 0.8) / 1.28
    return days, surprise / deviation if deviation > 0 else np.zeros(len(days))
