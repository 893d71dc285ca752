"""A lineage held the choices of its last fit. They are dropped, so its next update searches for a plan."""

from typing import Any

State = dict[str, Any]


def _lineage(old: State) -> State:
    return {name: value for name, value in old.items() if name not in ("choices", "version")}


def as_job(whole: State) -> State:
    """A first training was queued as a training set alone, which is a lineage that has yet to begin."""
    return {"part": "lineage", "training": whole} if whole.get("part") == "training_set" else whole


CHANGES = {"lineage": _lineage}
