"""What tells a column's unit of time: its name, and how far it counts in a year."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qgp.core.data import Floats
from qgp.tables.parsing.forms import TimeForm
from qgp.tables.table import CellError, Table, folded

YEARS = 1600, 2199
HIGHEST = {"half-year": 2, "quarter": 4, "month": 12, "week": 53, "day of year": 366, "day": 31, "hour": 24}

_NAMES = {
    "day of year": "day of year|dayofyear|doy|yday|julian",
    "hour": "hour|hr|hh|he|hhmm|heure|stunde|hora|ora|uur|^(h|time|slot|interval)$",
    "minute": "minute|min|mn",
    "week": "week|wk|ww|kw|woche|semaine|semana|(iso|epi|year)week|week(num|no)",
    "quarter": "quarter|qtr|q|quartal|trimestre",
    "half-year": "half|semester",
    "month": "month|mon|mo|mm|mnth|monat|mois|mes|yearmonth",
    "day": "day|dd|dy|tag|jour|dia",
    "year": "year|yr|yyyy|jahr|année|annee|año|ano",
}
# Times of day. Any other "time", such as a wait time, is a duration.
_CLOCK_NAME = re.compile(
    r"(local|utc|start|end|delivery|settlement|trading) (time|period|interval|slot)$"
    r"|time (of day|slot|utc|gmt|local|[a-z]{1,2}[sd]?t)$"
)
_LEAST_END = {"half-year": 2, "quarter": 4, "month": 7, "week": 48, "day of year": 300}  # of a whole year


def words_of(name: str) -> str:
    return " ".join(folded(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", " ", name)).split())


def named_unit(name: str) -> str:
    words = words_of(name)
    if re.search(r"day of (the )?week|per ", words):
        return ""
    if _CLOCK_NAME.search(words):
        return "hour"
    return next((unit for unit, pattern in _NAMES.items() if re.search(rf"\b({pattern})\b", words)), "")


def ends_early(unit: str, years: Floats, numbers: Floats) -> bool:
    """Whether the numbers start again each year too soon to count this unit, as 13 periods do for weeks."""
    known = ~np.isnan(years + numbers)
    distinct, codes = np.unique(years[known], return_inverse=True)
    if len(distinct) < 2 or numbers[known].min() > 1 or (unit == "month" and numbers[known].max() == 1):
        return False
    ends = np.zeros(len(distinct))
    np.maximum.at(ends, codes, numbers[known])
    return bool(np.median(ends[:-1]) < _LEAST_END.get(unit, 0))


def with_weeks(form: TimeForm, table: Table) -> TimeForm:
    """The two ways to count weeks give a 53rd to different years."""
    if all(part.unit != "week" for part in form.parts):
        return form
    for each in (form, replace(form, sundays=True)):
        with suppress(CellError):
            each.read(table)
            return each
    return form
