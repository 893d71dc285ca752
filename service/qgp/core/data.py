"""What every method is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Progress = Callable[[float, str], None]
"""Called with the fraction done, which never decreases, and the name of the stage."""

UNSEEN = -1.0
"""The code of a category that training did not have."""


def silent(fraction: float, stage: str) -> None:
    """The `Progress` that tells nobody."""


def span(progress: Progress, start: float, end: float, stage: str | None = None) -> Progress:
    """The progress of a step that runs from `start` to `end` of the whole."""
    return lambda fraction, inner: progress(min(start + fraction * (end - start), end), stage or inner)


@dataclass(frozen=True)
class Dataset:
    """Training rows in their own units; each method does its own scaling and encoding.

    x: (n, d), with NaN for a missing cell. d may be 0, and no column is constant.
    y: (n,), finite and not constant.
    weight: (n,), positive relative importances with mean 1.
    levels: (d,), 0 for a number column. Otherwise the column holds codes 0 .. levels - 1,
        and at prediction also `UNSEEN`.
    """

    x: Floats
    y: Floats
    weight: Floats
    levels: Ints

    @classmethod
    def of(cls, x: Floats, y: Floats) -> "Dataset":
        """Equally weighted rows of number columns; x is (n, d) or (n,)."""
        x = np.asarray(x, float).reshape(len(y), -1)
        return cls(x, np.asarray(y, float), np.ones(len(y)), np.zeros(x.shape[1], int))

    def take(self, rows: Ints | Bools | slice) -> "Dataset":
        weight = self.weight[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], weight=weight / weight.mean())
