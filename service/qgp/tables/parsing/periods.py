"""Names of periods, as statistics offices write them: 2019M01, Q1 2012, 2015 AUG, Jan-15, 2020 W53."""

import datetime as dt
import re
from typing import NamedTuple

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:size]: month for month, name in enumerate(MONTH_NAMES.split(), 1) for size in (3, 4, 9)}

UNITS = {
    **dict.fromkeys(["m", "mm"], "month"),
    **dict.fromkeys(["q", "qtr", "quarter", "k", "t"], "quarter"),  # also kvartal and trimestre
    **dict.fromkeys(["h", "s"], "half-year"),
    **dict.fromkeys(["w", "wk", "week"], "week"),
}
_MONTHS_IN = {"month": 1, "quarter": 3, "half-year": 6}
_PARTS = {
    "year": r"(?P<year>(?:1[6-9]|2[01])\d\d)",
    "short": r"(?P<year>\d\d)",
    "unit": rf"(?P<unit>{'|'.join(UNITS)})",
    "number": r"(?P<number>\d\d?)",
    "month": rf"(?P<month>{'|'.join(MONTHS)})\.?",
    "gap": r"(?:[-/:._ ]|, )",
}
_FORMS = [
    re.compile(form.format(**_PARTS))
    for form in (
        r"{year}[-/](?P<number>\d\d)",
        r"{number}/(?=19|20){year}",
        r"{year}{gap}?{unit} ?{number}",
        r"{unit} ?{number}{gap}{year}",
        r"{unit}{number} ?['’]{short}",
        r"{number}(?:st|nd|rd|th)? ?(?=q|h){unit}{gap}?{year}",
        r"{year}{gap}?{month}",
        r"{month}{gap}?{year}",
        r"{month}(?:-| ?['’]){short}",
    )
]


class Period(NamedTuple):
    """may_be_day: whether the name could be a day with no year instead, as Jan-15 could."""

    unit: str
    start: dt.datetime
    may_be_day: bool


def period_of(name: str) -> Period | None:
    """The period that a name in lower case stands for. Weeks are those of ISO 8601."""
    match = next(filter(None, (form.fullmatch(name) for form in _FORMS)), None)
    if not match:
        return None
    parts = match.groupdict()
    is_short = len(parts["year"]) == 2
    year = dt.datetime.strptime(parts["year"], "%y").year if is_short else int(parts["year"])
    unit = UNITS[parts.get("unit", "m")]
    number = MONTHS[parts["month"]] if "month" in parts else int(parts["number"])
    try:
        if unit == "week":
            start = dt.datetime.fromisocalendar(year, number, 1)
        else:
            start = dt.datetime(year, (number - 1) * _MONTHS_IN[unit] + 1, 1)
    except ValueError:
        return None
    return Period(unit, start, is_short and "-" in name)
