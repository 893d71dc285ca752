"""Days that recur in the calendar and stand out: the first of a month, its last, a fixed holiday."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from qgp.core.config import AutoConfig
from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import normal_scores
from qgp.core.series.dates import MONTHS, first_day, month_of, whole_days
from qgp.core.state import stored

_RULES = "day_of_month", "days_to_month_end", "day_of_year"
_LEAST_DAYS = 60
_LEVEL_DAYS = 15  # whose running median is the level that a day stands out from
_FARTHEST = 1e7  # days from 1970


@stored("special_days")
@dataclass(frozen=True)
class SpecialDays:
    """A flag for each of the `days` of a `rule`, from column `source`, which holds days since 1970."""

    source: int
    rule: str
    days: Ints

    def __call__(self, x: Floats) -> Floats:
        dates = x[:, self.source]
        flags = _label(self.rule, np.nan_to_num(dates))[:, None] == self.days
        return np.asarray(flags & ~np.isnan(dates)[:, None], float)


def _label(rule: str, dates: Floats) -> Ints:
    """The day of the month from 0, the days left in it, or those of the year as if every month had 31."""
    day = whole_days(np.clip(dates, -_FARTHEST, _FARTHEST))
    month = month_of(day)
    if rule == "days_to_month_end":
        return first_day(month + 1) - day - 1
    of_month = day - first_day(month)
    return of_month if rule == "day_of_month" else month % MONTHS * 31 + of_month


def find_special_days(source: int, dates: Floats, residual: Floats, config: AutoConfig) -> list[SpecialDays]:
    """The days that stand out from their neighbours, the clearest first. No day explains a date twice."""
    is_known = ~np.isnan(dates)
    days, day, rows = np.unique(np.floor(dates[is_known]), return_inverse=True, return_counts=True)
    if len(days) < _LEAST_DAYS:
        return []
    means = np.bincount(day, residual[is_known]) / rows
    excess = (means - ndimage.median_filter(means, _LEVEL_DAYS)) * np.sqrt(rows)

    labels = np.array([_label(rule, days) for rule in _RULES])
    found: dict[str, list[int]] = {}
    for _ in range(config.special_days):
        # By rank, so that a few wild days are never enough.
        score = normal_scores(excess)
        sums = [np.bincount(each, score) / np.sqrt(np.bincount(each).clip(1)) for each in labels]
        rule = int(np.argmax([np.abs(each).max() for each in sums]))
        label = int(np.abs(sums[rule]).argmax())
        if abs(sums[rule][label]) < config.special_day_score:
            break
        found.setdefault(_RULES[rule], []).append(label)
        excess[labels[rule] == label] = 0
    return [SpecialDays(source, rule, np.array(each)) for rule, each in found.items()]
