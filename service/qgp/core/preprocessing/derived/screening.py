"""What a linear model leaves of y, in which patterns are looked for."""

import numpy as np
from scipy import stats

from qgp.core.data import Dataset, Floats
from qgp.core.numerics.arrays import normal_scores
from qgp.core.numerics.linalg import ridge

_COLUMNS = 60
_LEVELS = 12  # the commonest of each category


def linear_residuals(data: Dataset) -> Floats:
    """Of y's normal scores, on the ranks of the number columns and on the commonest levels."""
    columns = [np.ones((len(data.y), 1))]
    for cells, levels in zip(data.x.T[:_COLUMNS], data.levels[:_COLUMNS], strict=True):
        if levels:
            columns.append(cells[:, None] == np.arange(min(levels, _LEVELS)))
        else:
            columns.append(stats.rankdata(np.nan_to_num(cells, nan=np.inf))[:, None] / len(cells) - 0.5)
    design = np.concatenate(columns, axis=1)
    t = normal_scores(data.y)
    weights = ridge(design.T @ design, t @ design, np.ones(design.shape[1]))[0]
    return np.asarray(t - design @ weights)
