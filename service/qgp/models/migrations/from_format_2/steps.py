"""A monthly step had one day of the month, and may now have several."""

from typing import Any

State = dict[str, Any]


def _step(old: State) -> State:
    kept = {name: value for name, value in old.items() if name not in ("monthly", "day")}
    return kept | {"days": [old.get("day", 0)] if old.get("monthly") else []}


CHANGES = {"series_step": _step}
