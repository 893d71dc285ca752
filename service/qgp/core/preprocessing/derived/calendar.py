"""Flags for the days that stand out in a date that is no `time`, as the series learner finds them."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.series.holidays import Holidays, find_holidays
from qgp.core.state import stored

# Each day costs the GP a column, so it must stand out by more standard errors than in a series.
_STRICTER = 4.0, 10  # a day's least score, and the most days
_FARTHEST = 1e7  # days from 1970


@stored("special_days")
@dataclass(frozen=True)
class SpecialDays:
    """Of column `source`, which holds days since 1970."""

    source: int
    holidays: Holidays

    def __call__(self, x: Floats) -> Floats:
        dates = np.clip(x[:, self.source], -_FARTHEST, _FARTHEST)
        return np.asarray(self.holidays.flags(np.nan_to_num(dates)) * ~np.isnan(dates)[:, None])


def find_special_days(source: int, dates: Floats, residual: Floats) -> list[SpecialDays]:
    known = np.abs(dates) < _FARTHEST
    holidays = find_holidays(
        dates[known], np.zeros(known.sum(), int), residual[known], *_STRICTER, by_rank=True
    )
    return [SpecialDays(source, holidays)] if holidays.rules else []
