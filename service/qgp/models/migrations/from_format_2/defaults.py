"""What older parts left out, because it came after they were written."""

from collections.abc import Callable
from math import inf
from typing import Any

State = dict[str, Any]

_OF_DESCRIPTION = dict.fromkeys(["history", "event", "sample_seen", "follow_up", "weight_column"]) | {
    "weight_unit": 1.0
}


def _model(old: State) -> State:
    """Diagnostics that do not say how they were got are from when there was only one way."""
    return _OF_DESCRIPTION | old | {"diagnostics": {"validation": "leave_one_out"} | old["diagnostics"]}


def _scale(old: State) -> State:
    """With no largest variance on record, none is beyond it."""
    return old | {"seen_variance": inf} if old.get("seen_variance") is None else old


CHANGES: dict[str, Callable[[State], State]] = {
    "model": _model,
    "training_set": lambda old: _OF_DESCRIPTION | {"seen": None} | old,
    "auto": lambda old: {"routes": []} | old,
    "inputs": lambda old: {"derived": []} | old,
    "kernel": lambda old: {"group_terms": []} | old,
    "stationary_term": lambda old: {"mixing": None} | old,
    "warped_gp": lambda old: {"horizon": None, "least_mean": None} | old,
    "scale": _scale,
    "target_scaler": lambda old: {name: value for name, value in old.items() if value is not None},
}
