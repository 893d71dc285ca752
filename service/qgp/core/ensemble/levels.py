"""The levels at which learners give their quantiles, and what is done to such tables along them."""

import numpy as np
from scipy import special

from qgp.core.data import Floats

SCORES = np.sinh(np.linspace(-1.9, 1.9, 45)) * (3.3 / np.sinh(1.9))
"""The levels' normal scores: out to 3.3, and dense in the middle, where humps part."""

LEVELS: Floats = special.ndtr(SCORES)

_LEAST_INNER_LEVELS = 4  # on each side of the median, which the data sets however few its rows
_BANDWIDTH_POWER = 0.3  # the blur, in score, is rows to the minus this; a little under a density's rate
_BLUR_POINTS = 64


def with_tails(
    table: Floats, least_level: float, scores: Floats = SCORES, shape: Floats | None = None
) -> Floats:
    """Continue quantiles (..., levels) in place, past `least_level` and its mirror, where evidence ends.

    shape: the quantiles that the tails follow; by default a Gaussian's, which are the `scores`.
    """
    shape = scores if shape is None else shape
    middle = len(scores) // 2
    edge = min(int(special.ndtr(scores).searchsorted(least_level)), middle - _LEAST_INNER_LEVELS)
    for last, beyond in ((edge, slice(edge)), (-1 - edge, slice(len(scores) - edge, None))):
        stretch = (table[..., [last]] - table[..., [middle]]) / (shape[last] - shape[middle] or 1.0)
        table[..., beyond] = table[..., [last]] + stretch * (shape[beyond] - shape[last])
    return table


def smoother(rows: int) -> Floats:
    """A matrix that, on the right of tables made from that many rows, blurs them along the score.

    Empirical quantiles have a ragged density. Straight lines, and so Gaussians, pass unchanged.
    """
    offsets = special.ndtri((np.arange(_BLUR_POINTS) + 0.5) / _BLUR_POINTS)
    scores = SCORES[:, None] + offsets / rows**_BANDWIDTH_POWER
    cell = SCORES[1:-1].searchsorted(scores)
    along = (scores - SCORES[cell]) / np.diff(SCORES)[cell]
    matrix, level = np.zeros((len(SCORES), len(SCORES))), np.arange(len(SCORES))[:, None]
    np.add.at(matrix, (cell, level), (1 - along) / _BLUR_POINTS)
    np.add.at(matrix, (cell + 1, level), along / _BLUR_POINTS)
    return matrix
