"""What a quick additive model leaves of y, in which cycles, special days and dependence are looked for."""

import numpy as np

from qgp.core.data import Dataset, Floats
from qgp.core.numerics.arrays import normal_scores
from qgp.core.preprocessing.additive import Design

COLUMNS = 60
"""So many are looked at, in a wide table."""

_LEVELS, _FLAGS = 12, 240  # the most levels that get an effect: of one category, and of all
_FITTED_ROWS = 3000
_SOLVES = 3  # each moves the penalties
_LEAST_NOISE = 1e-3


def residuals(data: Dataset) -> Floats:
    """Of shuffled rows. It takes y and the number columns by their ranks, so that no wild value has a say."""
    most = min(_LEVELS, _FLAGS // (np.count_nonzero(data.levels[:COLUMNS]) or 1))
    columns: list[Floats] = [np.zeros(len(data.y))]
    for cells, levels in zip(data.x.T[:COLUMNS], data.levels, strict=False):
        if levels:
            columns += [cells == level for level in range(min(levels, most))]
        else:
            columns.append(normal_scores(np.nan_to_num(cells, nan=np.inf)))
    x, t = np.column_stack(columns), normal_scores(data.y)
    design, fitted, noise = Design(x[:_FITTED_ROWS]), t[:_FITTED_ROWS], 1.0
    gram = design.matrix.T @ design.matrix
    for _ in range(_SOLVES):
        weights = design.solve(gram / noise, fitted / noise).weights
        noise = max(float(np.var(fitted - design.matrix @ weights)), _LEAST_NOISE)
    return t - design.additive(weights)(x)
