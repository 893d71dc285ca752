"""Format 2 to 3. Each topic is a module whose `CHANGES` has a function for each tag that it concerns.

A function gets a part whose inner parts are already migrated, and returns a new one.
"""

from collections.abc import Callable, Mapping
from typing import Any

from qgp.models.migrations.from_format_2 import (
    calendar_days,
    defaults,
    forecasts,
    identity,
    names,
    paper,
    plans,
    retired,
    steps,
)

State = dict[str, Any]

_TOPICS: list[Mapping[str, Callable[[State], State]]] = [
    defaults.CHANGES,
    plans.CHANGES,
    calendar_days.CHANGES,
    names.CHANGES,
    steps.CHANGES,
    paper.CHANGES,
    retired.CHANGES,
    identity.CHANGES,
    forecasts.CHANGES,
]
"""In the order in which they see a part."""


def migrate(old: State) -> State:
    migrated: State = _migrated(old, {})
    return plans.as_job(migrated)


def _migrated(value: Any, seen: dict[int, State]) -> Any:
    """A part that occurs twice stays one dict."""
    if isinstance(value, list):
        return [_migrated(item, seen) for item in value]
    if not isinstance(value, dict):
        return value
    if id(value) not in seen:
        part = {name: _migrated(item, seen) for name, item in value.items()}
        for changes in _TOPICS:
            if isinstance(tag := part.get("part"), str) and tag in changes:
                part = changes[tag](part)
        seen[id(value)] = part
    return seen[id(value)]
