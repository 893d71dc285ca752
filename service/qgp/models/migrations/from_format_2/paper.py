"""The paper's models held their points in two arrays, and had a scaler of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np

State = dict[str, Any]


def _joined(name: str) -> Callable[[State], State]:
    return lambda old: old | {name: np.column_stack([old[name]["numbers"], old[name]["codes"]])}


def _scaler(old: State) -> State:
    return {"part": "target_scaler", "origin": old["mean"], "unit": old["deviation"]}


CHANGES = {"ard_posterior": _joined("basis"), "noise_field": _joined("locations"), "standard_scaler": _scaler}
