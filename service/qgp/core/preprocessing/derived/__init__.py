"""Columns derived from x, for patterns that a kernel on the columns themselves cannot find.

Each is made only where a cheap test finds its pattern, so other tables pay next to nothing.
"""

from typing import Protocol

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Floats
from qgp.core.preprocessing.derived.calendar import find_special_days
from qgp.core.preprocessing.derived.components import find_components
from qgp.core.preprocessing.derived.cycles import find_cycles
from qgp.core.preprocessing.derived.screening import linear_residuals


class Derived(Protocol):
    def __call__(self, x: Floats) -> Floats:
        """Number columns (n, k), from a dataset's x."""
        ...


def find_derived(data: Dataset, config: AutoConfig) -> tuple[tuple[Derived, ...], list[int]]:
    """The derived columns of shuffled rows, and the columns of x that they replace."""
    data = data.take(slice(config.screening_rows))
    components = find_components(data, config)
    derived: list[Derived] = [components] if components else []
    replaced = components.source.tolist() if components else []
    # With a time, the series learner has the seasons and the calendar.
    if data.roles.time is None and len(data.y) >= config.screening_least_rows:
        data = data.ignoring(replaced)
        residual = linear_residuals(data)
        for column in data.roles.dates:
            derived += find_special_days(column, data.x[:, column], residual, config)
        for column in np.flatnonzero(data.levels == 0)[: config.screening_columns].tolist():
            if column not in data.roles.calendar:
                derived += find_cycles(column, data.x[:, column], residual, config)
    return tuple(derived), replaced
