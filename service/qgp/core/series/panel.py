"""Rows in time, as the series learner is given them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints

NEW_SERIES = -1
"""The code of a series that training did not have. -2, -3 and so on are other such series."""

_RUN = 16  # thinning keeps rows in runs this long, so that they still show how neighbours go together


@dataclass(frozen=True)
class Panel:
    """Rows of one or more series, in any order. Several rows may share a series and a moment.

    time: (n,), days since 1970 for dates, else the user's numbers.
    clock: (n,), for dates, local days since 1970, which give the calendar and the time of day.
        None for numbers.
    series: (n,), codes 0 .. k - 1, and at prediction also negative ones; see `NEW_SERIES`.
    x: (n, d), the other features, as standardised numbers and flags with no gaps. d may be 0.
    """

    time: Floats
    clock: Floats | None
    series: Ints
    x: Floats

    @classmethod
    def joined(cls, parts: Sequence["Panel"]) -> "Panel":
        clocks = [each.clock for each in parts if each.clock is not None]
        return cls(
            np.concatenate([each.time for each in parts]),
            np.concatenate(clocks) if clocks else None,
            np.concatenate([each.series for each in parts]),
            np.concatenate([each.x for each in parts]),
        )

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | Bools | slice) -> "Panel":
        clock = None if self.clock is None else self.clock[rows]
        return Panel(self.time[rows], clock, self.series[rows], self.x[rows])

    def firsts(self) -> Ints:
        """The first row of each series at each of its moments. Rows must be in order of series and time."""
        return np.flatnonzero(np.r_[True, (np.diff(self.series) != 0) | (np.diff(self.time) != 0)])

    def with_one_new_series(self) -> "Panel":
        """With `NEW_SERIES` for every negative code, which indexes the last row of any table by series."""
        return replace(self, series=np.maximum(self.series, NEW_SERIES))


def sum_by(codes: Ints, values: Floats, count: int) -> Floats:
    """The sum of the values that have each code 0 .. count - 1."""
    return np.bincount(codes, values, count).astype(float)


def thin(series: Ints, most: int, rng: np.random.Generator) -> Ints:
    """About `most` rows of each series, or all: the latest third of them, and runs from all its past."""
    counts = np.bincount(series)
    age = np.cumsum(counts)[series] - 1 - np.arange(len(series))
    recent = most // 3
    chance = (most - recent) / np.maximum(counts - recent, 1)
    # Evenly spread runs leave no long stretch unseen, and their jitter keeps them off any one season.
    run = (age - recent) // _RUN
    stretch = np.floor(run * chance[series]).astype(np.int64)
    offsets = rng.random(max(int(stretch.max()), 0) + 1)
    picked = np.ceil((stretch + offsets[np.maximum(stretch, 0)] * (1 - chance[series])) / chance[series])
    return np.flatnonzero((age < recent) | (counts[series] <= most) | (run == picked))


def chunks(series: Ints, rows: int) -> list[Ints]:
    """The rows of whole series, about `rows` at a time."""
    starts = np.flatnonzero(np.diff(series, prepend=-1))
    cuts = starts[np.unique(starts // rows, return_index=True)[1]]
    return np.split(np.arange(len(series)), cuts[1:])
