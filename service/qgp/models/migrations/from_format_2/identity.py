"""A model did not say whether it has one row to a series and moment. The last rows that it kept tell."""

from typing import Any

import numpy as np

State = dict[str, Any]

_ROWS_PER_REPEAT = 1000  # they have only clocks, which show one hour twice when summer time ends


def _described(old: State) -> State:
    if not (history := old.get("history")):
        return old
    rows = np.c_[history["series"], history["clock"]]
    repeats = len(rows) - len(np.unique(rows, axis=0))
    return old | {"has_unique_moments": repeats <= len(rows) // _ROWS_PER_REPEAT}


CHANGES = {"model": _described, "training_set": _described}
