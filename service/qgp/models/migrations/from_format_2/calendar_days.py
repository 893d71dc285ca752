"""The special days of a date had rules of their own, and are now holidays as a series has them."""

from typing import Any

State = dict[str, Any]

_RULES = {
    "day_of_month": "days after a month's first",
    "days_to_month_end": "days before a month's last",
    "day_of_year": "date",
}


def _special_days(old: State) -> State:
    codes = old["days"].tolist()
    holidays = {"part": "series_holidays", "rules": [_RULES[old["rule"]]] * len(codes), "codes": codes}
    return {"part": "special_days", "source": old["source"], "holidays": holidays}


CHANGES = {"special_days": _special_days}
