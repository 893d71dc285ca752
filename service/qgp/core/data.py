"""What every method is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgp.core.state import stored

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Progress = Callable[[float, str], None]
"""Called with the fraction done, which never decreases, and the name of the stage."""

UNSEEN = -1.0
"""The code of a category that training did not have."""


class StalePlanError(Exception):
    """The rows have changed too much for a plan. The message says how, and follows "since"."""


def silent(fraction: float, stage: str) -> None:
    """The `Progress` that tells nobody."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """That of a step which fills this part of the bar."""
    return lambda fraction, stage: progress(min(start + fraction * (end - start), end), stage)


def split(progress: Progress, *shares: float) -> list[Progress]:
    """The progress of steps that follow each other, and take these shares of the time."""
    ends = np.minimum(np.cumsum([0, *shares]) / (sum(shares) or 1), 1).tolist()
    return [span(progress, start, end) for start, end in pairwise(ends)]


def named(progress: Progress, stage: str) -> Progress:
    return lambda fraction, _: progress(fraction, stage)


@stored("roles")
@dataclass(frozen=True)
class Roles:
    """The columns of x that say how rows depend on each other. Those of a group or a time have no gaps.

    group: a category with a level for each subject or series. At prediction, new groups have the
        codes −1, −2 and so on, one each.
    time: the number that orders the rows; for a date, days since 1970.
    clock: for a date, the same on the local clock. It is no feature.
    calendar: the cycles and the weekday of `time`; or, without one, of all the `dates`.
    dates: without a `time`, the days since 1970 of each date, which might have been one.
    horizon: how many steps ahead the diagnostics are pooled.
    group_columns: if several columns name a group, each one's own.
    jumps: with a time, when an update found that the outcomes had jumped.
    regime: with none, once outcomes have jumped, the number that `qgp.core.monitoring.regimes` adds.
    increasing, decreasing, exposure: what the user knows of y; see `qgp.core.constraints`. The exposure
        is positive, has no gaps, and may be constant.
    """

    group: int | None = None
    time: int | None = None
    clock: int | None = None
    calendar: tuple[int, ...] = ()
    dates: tuple[int, ...] = ()
    horizon: int | None = None
    regime: int | None = None
    group_columns: tuple[int, ...] = ()
    jumps: tuple[float, ...] = ()
    increasing: tuple[int, ...] = ()
    decreasing: tuple[int, ...] = ()
    exposure: int | None = None

    @property
    def ordered(self) -> tuple[int, ...]:
        return self.increasing + self.decreasing

    def groups(self, x: Floats) -> Ints:
        """Each row's code. With no group, all rows are one."""
        return np.zeros(len(x), int) if self.group is None else x[:, self.group].astype(int)

    def group_levels(self, x: Floats) -> Ints:
        """(n, columns), each row's code in each of the `group_columns`."""
        return np.nan_to_num(x[:, list(self.group_columns)], nan=UNSEEN).astype(int)


@dataclass(frozen=True)
class Dataset:
    """Training rows in their own units; each method does its own scaling and encoding.

    x: (n, d), with NaN for a missing cell. d may be 0, and no column is constant.
    y: (n,), finite and not constant.
    weight: (n,), positive relative importances with mean 1.
    levels: (d,), 0 for a number column. Otherwise the column holds codes 0 .. levels - 1,
        and at prediction also `UNSEEN`.
    seen: (n,), False where y is censored: the true value is only known to be above it. None if no row is.
    """

    x: Floats
    y: Floats
    weight: Floats
    levels: Ints
    roles: Roles = field(default_factory=Roles)
    seen: Bools | None = None

    @classmethod
    def of(cls, x: Floats, y: Floats) -> "Dataset":
        """Equally weighted rows of number columns; x is (n, d) or (n,)."""
        x = np.asarray(x, float).reshape(len(y), -1)
        return cls(x, np.asarray(y, float), np.ones(len(y)), np.zeros(x.shape[1], int))

    def take(self, rows: Ints | Bools | slice) -> "Dataset":
        weight, seen = self.weight[rows], None if self.seen is None else self.seen[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], weight=weight / weight.mean(), seen=seen)

    def ignoring(self, columns: Iterable[int | None]) -> "Dataset":
        """With these columns constant, so that a fit leaves them out and the others keep their places."""
        ignored = np.isin(np.arange(len(self.levels)), [each for each in columns if each is not None])
        if not ignored.any():
            return self
        return replace(self, x=np.where(ignored, 0.0, self.x), levels=np.where(ignored, 0, self.levels))
