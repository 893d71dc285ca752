"""How much each column moves a model's answers."""

from collections.abc import Callable

import numpy as np

from qgp.core.data import Floats

_MOVED_ROWS = 100


def moves(answers: Callable[[Floats], Floats], x: Floats) -> Floats:
    """(d,): how far the `answers` for shuffled rows x move when a column takes another row's value."""
    x, columns = x[:_MOVED_ROWS], np.arange(x.shape[1])
    before, other = answers(x), np.roll(x, 1, axis=0)
    return np.array(
        [np.abs(answers(np.where(columns == each, other, x)) - before).mean() for each in columns]
    )
