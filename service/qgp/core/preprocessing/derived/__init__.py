"""Columns derived from x, for patterns that a kernel on the columns themselves cannot find.

Each is made only where a cheap test finds its pattern, so other tables pay next to nothing.
"""

from typing import Protocol

import numpy as np

from qgp.core.data import Dataset, Floats
from qgp.core.preprocessing.derived.calendar import find_special_days
from qgp.core.preprocessing.derived.components import find_components
from qgp.core.preprocessing.derived.cycles import find_cycles
from qgp.core.preprocessing.derived.differences import find_differences
from qgp.core.preprocessing.screening import residuals

_ROWS, _COLUMNS = 20_000, 30  # in which patterns are looked for
_LEAST_ROWS = 50  # fewer cannot show one


class Derived(Protocol):
    def __call__(self, x: Floats) -> Floats:
        """Number columns (n, k), from a dataset's x."""
        ...


def find_derived(data: Dataset) -> tuple[tuple[Derived, ...], list[int]]:
    """The derived columns of shuffled rows, and the columns of x that they replace."""
    data = data.take(slice(_ROWS))
    components = find_components(data)
    derived: list[Derived] = [components] if components else []
    replaced = components.source.tolist() if components else []
    # With a time, the series learner has the seasons and the calendar.
    if data.roles.time is None and len(data.y) >= _LEAST_ROWS:
        data = data.ignoring(replaced)
        residual = residuals(data)
        for column in data.roles.dates:
            derived += find_special_days(column, data.x[:, column], residual)
        numbers = np.setdiff1d(np.flatnonzero(data.levels == 0)[:_COLUMNS], data.roles.calendar)
        for column in numbers.tolist():
            derived += find_cycles(column, data.x[:, column], residual)
        derived += find_differences(data.x, numbers, residual)
    return tuple(derived), replaced
