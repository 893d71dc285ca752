"""Slices through a date. It is up to three things to a model: a trend, a weekday and a time of day.

Even steps would land on arbitrary hours and weekdays, and draw their cycles as noise. So a slice runs along
one of the three, and holds the others as they are at one moment, its anchor.
"""

import calendar
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.tables import Feature, from_python
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import DAY, parse_dates

Along = Literal["dates", "weekdays", "hours"]

_WEEK, _HOUR, _MINUTE = 7 * DAY, 3600.0, 60.0
# Over a longer span than these, a cycle has too few points of the grid to show its shape.
_HOURS_SHOWN, _WEEKDAYS_SHOWN = 10 * DAY, 20 * _WEEK
_SPAN_BINS = 12  # stretches of the span, whose means show a trend or a yearly season


@dataclass(frozen=True)
class Slice:
    """grid, x: seconds since 1970, of the fan and of the rows, which are folded into its week or day.

    held: what the whole grid shares, such as "on Tuesdays at 05:00". alike: the rows that share it too.
    """

    grid: Floats
    x: Floats
    held: str
    alike: Bools


def anchor_of(feature: Feature, text: str | None) -> float:
    """The moment that a cell names, read as training read its own; or else the typical one."""
    table = from_python({feature.name: [text]})
    (clock,) = parse_dates(read_cells(table, feature.name), feature.date_style)[0].clock
    return feature.typical if np.isnan(clock) else float(clock)


def directions(feature: Feature, x: Floats, y: Floats) -> list[Along]:
    """The slices that the model tells apart. That along which these rows' y differs most comes first."""
    bins: dict[Along, Floats] = {"dates": np.floor(np.argsort(np.argsort(x)) / len(x) * _SPAN_BINS)}
    if "weekday" in feature.inputs:
        bins["weekdays"] = _weekday(x)
    if _has_hours(feature):
        bins["hours"] = x % DAY // _HOUR
    return sorted(bins, key=lambda along: -_explained(y, bins[along]))


def slice_along(along: Along, feature: Feature, x: Floats, span: Floats, anchor: float, steps: int) -> Slice:
    """`x` are training rows, and `span` is the first and the last moment to draw."""
    midnight, hour = anchor - anchor % DAY, anchor % DAY
    if along == "hours":
        grid, folded = midnight + _times_of_day(x % DAY, steps), midnight + x % DAY
    elif along == "weekdays":
        monday = anchor - _weekday(np.array(anchor)) * DAY
        grid, folded = monday + DAY * np.array(feature.weekdays), monday + DAY * _weekday(x)
    else:
        grid, folded = _dates(feature, span[0], span[1], anchor, steps), x

    held, alike = [], np.ones(len(x), bool)
    if "weekday" in feature.inputs and len(weekdays := np.unique(_weekday(grid))) == 1:
        held.append(f"on {calendar.day_name[int(weekdays[0])]}s")
        alike &= _weekday(x) == weekdays[0]
    if _has_hours(feature) and not np.ptp(grid % DAY):
        held.append(f"at {hour // _HOUR:02.0f}:{hour % _HOUR // _MINUTE:02.0f}")
        alike &= np.abs(x % DAY - hour) <= _HOUR / 2
    return Slice(grid, folded, " ".join(held), alike)


def _dates(feature: Feature, low: float, high: float, anchor: float, steps: int) -> Floats:
    """Whole weeks, days or seconds from the anchor."""
    if high == low:
        return np.array([low])
    whole_days = low % DAY == high % DAY == feature.typical % DAY
    unit = _WEEK if high - low > _WEEKDAYS_SHOWN else DAY if high - low > _HOURS_SHOWN or whole_days else 1.0
    step = unit * np.ceil((high - low) / steps / unit)
    first, last = np.ceil((low - anchor) / step), np.floor((high - anchor) / step)
    return np.asarray(anchor + step * np.arange(first, last + 1))


def _times_of_day(seen: Floats, steps: int) -> Floats:
    """Those that training had, if they are few; or else whole minutes between its earliest and latest."""
    if len(distinct := np.unique(seen)) <= steps:
        return distinct
    return np.unique(np.linspace(distinct[0], distinct[-1], steps + 1) // _MINUTE * _MINUTE)


def _has_hours(feature: Feature) -> bool:
    return feature.date_style.dated and not {"day_cos", "day_sin"}.isdisjoint(feature.inputs)


def _weekday(moments: Floats) -> Floats:
    """Monday is 0. 1970 began on a Thursday."""
    return np.asarray((moments // DAY + 3) % 7)


def _explained(y: Floats, bins: Floats) -> float:
    """The variance of y's ranks between the bins, less what so many bins would explain by chance."""
    ranks = np.argsort(np.argsort(y)) - (len(y) - 1) / 2
    labels: Ints = np.unique(bins, return_inverse=True)[1]
    sizes = np.bincount(labels)
    return float((np.bincount(labels, ranks) ** 2 / sizes).sum() - (len(sizes) - 1) * len(y) ** 2 / 12)
