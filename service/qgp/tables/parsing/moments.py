"""One date or time as people write it: ISO 8601, and the forms in which spreadsheets save it."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from qgp.tables.parsing.periods import MONTH_NAMES, MONTHS, period_of
from qgp.tables.table import Cell

EPOCH = dt.datetime(1970, 1, 1)

_SHORT_MONTH = f"(?:{'|'.join(name[:3] for name in MONTH_NAMES.split())})"
_CLOCK = re.compile(
    r"(?:^t?|(?<=\d)t|,? (?:at )?)(\d{1,3}):([0-5]\d)(?::((?:[0-5]\d|60)(?:[.,]\d+)?))? ?([ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:([-+])([01]?\d)(?::?([0-5]\d))?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
# Stricter than `fromisoformat`, which reads the time 18.30 as 18:00:00.3, and 18-15 as having an offset.
_ISO = re.compile(
    r"(?:\d{4}-(?:\d\d-\d\d|W\d\d(?:-\d)?)|\d{8}(?=T))"
    r"(?:[T ]\d\d(?:Z|:?\d\d(?::?\d\d(?:[.,]\d+)?)? ?(?:Z|[-+][\d:]+)?)?)?"
)
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0)?")
_NUMERIC = re.compile(r"(\d{1,4})([-/.年]) ?(\d{1,2})(?:\2|月) ?(\d{1,4})[.日]?")
_NAMED = re.compile(
    r"(?:(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?)?([a-z]{3,9})\.?[-/ ]?"
    r"(?:(\d\d?)(?:st|nd|rd|th)?[-/, ]+)?,? ?(\d{4}|\d\d)"
)
# What a person would take for a date, readable or not: it must not become a category.
_LOOKS_LIKE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?\.? (?:de )?[^\W\d]{3,10}\.? (?:de )?\d{4}"
    r"|(?:19|20)\d{6}(?= \d\d?:)|(?:19|20)\d\d[ _][01]\d[ _][0-3]\d|[0-3]\d[ _][0-3]\d[ _](?:19|20)\d\d"
    rf"|(?i:{_SHORT_MONTH}-\d\d|\d\d?-{_SHORT_MONTH}))(?:$|[ T,]|[-+_:]\d\d[-.:]\d\d)"
)
# The same, in any arrangement: the name of a month, and nothing else but numbers and the words of a time.
_MONTH = re.compile(rf"(?<![a-z])(?:{'|'.join(MONTHS)})(?![a-z])")
_NUMBERS_ALONE = re.compile(r"[\W_]*\d+(?:[\W_]+\d+)+(?: ?[ap]m)?[\W_]*")
_LEADING_CLOCK = re.compile(r"^\d\d?:\d\d(?::\d\d)?,? ")
_RANGE = re.compile(r"(.+?)(?: (?:-+|to|bis) | ?[–—] ?|(?<=[\dZ])/(?=\d{4}-\d\d-))(.+)")
_ZONE_NAME = re.compile(r" \([A-Z]{3,4}\)$")  # which grid operators add on the days that the clocks change
LONGEST_MOMENT = 64


def share_of_dates(sample: Sequence[Cell]) -> float:
    texts = Counter(cell for cell in sample if isinstance(cell, str) and len(cell) <= LONGEST_MOMENT)
    dates = [text for text in texts if _looks_like_date(text) or _is_date(range_start(text))]
    return sum(texts[text] for text in dates) / max(len(sample), 1)


def compact_date(cell: Cell) -> str | None:
    """The ISO 8601 text of a date written as one number, such as 20270105 or 202701051030."""
    match = _COMPACT.fullmatch(str(cell))
    text = f"{match[1]}T{match[2] or '00'}" if match else ""
    return text if text and iso_moment(text) else None


def range_start(text: str) -> str:
    """The start of a range such as "01.05.2023 00:00 - 01.05.2023 01:00". Other text stays as it is."""
    if match := _RANGE.fullmatch(text):
        start, end = (_ZONE_NAME.sub("", part) for part in match.groups())
        if split_moment(start)[0] and _is_date(start) and _is_date(end):
            return start
    return text


def _looks_like_date(text: str) -> bool:
    if _LOOKS_LIKE.match(_LEADING_CLOCK.sub("", text)):
        return True
    rest, months = _MONTH.subn(" ", _WEEKDAY.sub("", text.lower()))
    return months == 1 and bool(_NUMBERS_ALONE.fullmatch(rest))


def _is_date(text: str) -> bool:
    day = split_moment(text)[0]
    # A version such as 1.2.10 fits some order too, but a date of that form would be padded: 01.02.10.
    if (match := _NUMERIC.fullmatch(day)) and match[2] != "/" and len(day) < 8:
        return False
    return not day or bool(readings(day)) or iso_moment(text) is not None


def iso_moment(text: str) -> tuple[float, float] | None:
    """The clock time and the offset of ISO 8601, which is by far the most common form."""
    if not _ISO.fullmatch(text):
        return None
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        return None
    if (offset := moment.utcoffset()) is None:
        return (moment - EPOCH).total_seconds(), 0.0
    return (moment.replace(tzinfo=None) - EPOCH).total_seconds(), offset.total_seconds()


def split_moment(text: str) -> tuple[str, float, float]:
    """The text of the day, the seconds since midnight, and the offset."""
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    match = _CLOCK.search(text)
    if not match:
        return text, 0.0, 0.0
    hour, minute, second, half, sign, offset_hours, offset_minutes = match.groups("")
    if half and int(hour) > 12:
        return text, 0.0, 0.0
    hours = int(hour) % 12 + 12 * (half[0] == "p") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
    offset = 3600 * int(offset_hours or 0) + 60 * int(offset_minutes or 0)
    return text[: match.start()], seconds, -offset if sign == "-" else offset


@lru_cache(maxsize=2**15)
def readings(day: str) -> dict[str, float]:
    """Midnight of a written day under each order that it fits; under "" if it needs no order."""
    fields: dict[str, tuple[str, int, int]] = {}
    if match := _NUMERIC.fullmatch(day):
        first, _, middle, last = match.groups()
        if len(first) == 4:
            fields[""] = first, int(middle), int(last)
        elif len(first) < 3:
            fields = {"dmy": (last, int(middle), int(first)), "mdy": (last, int(first), int(middle))}
            if len(last) < 3:
                fields["ymd"] = first, int(middle), int(last)
    elif period := period_of(day):
        return {"": (period.start - EPOCH).total_seconds()}
    elif (match := _NAMED.fullmatch(day)) and match[2] in MONTHS:
        before, month, after, year = match.groups()
        # "Jan 05" may be a day as well as a month, so a short year needs its day.
        if not (before and after) and (before or after or len(year) == 4):
            fields[""] = year, MONTHS[month], int(before or after or 1)
    midnights = {order: _midnight(*parts) for order, parts in fields.items()}
    return {order: midnight for order, midnight in midnights.items() if midnight is not None}


def _midnight(year: str, month: int, day: int) -> float | None:
    pattern = "%y %m %d" if len(year) == 2 else "%Y %m %d"
    try:
        return (
            dt.datetime.strptime(f"{int(year):0{len(year)}} {month} {day}", pattern) - EPOCH
        ).total_seconds()
    except ValueError:
        return None
