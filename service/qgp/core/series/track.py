"""One warp of y, followed row by row: its posterior, and fading means of its latest values and shocks."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.series.fading import faded, rows_before, with_latest, with_room
from qgp.core.series.posterior import Design, StatePosterior
from qgp.core.series.warps import SeriesWarp
from qgp.core.state import stored

MEAN_ABSOLUTE = float(np.sqrt(2 / np.pi))
"""E|Z| for a standard normal Z."""

LIVES = np.array([1.0, 3.0, 10.0, 30.0, 100.0, 1000.0])
"""Of the fading means, in rows."""

VALUE, SHOCK, SIZE = range(3)
"""What they are means of. A shock is an error one step ahead, in deviations; its size has a mean of 1."""

_RECENT = 2  # the life by which a row is judged
_PRIOR_ROWS = 7  # what a series' starting means count as
_LARGEST_SHOCK = 5.0  # in recent sizes; a larger one would widen ranges for too long
_FARTHEST_ERROR = 1e6  # in deviations, which keeps squares finite
_BELIEVED_RUN = 3  # so many wild rows in a row, on one side, are no accident
# Their limit is so many times as far. With none, a huge jump would pass into the effects that all share.
_BELIEVED_REACH = 5.0
# A level has moved if the recent shocks' mean is this share of their size, and this many deviations.
# A lesser move is left to the terms that wander.
_ONE_SIDED, _LEAST_MOVE = 0.75, 1.2


@stored("series_track")
@dataclass(frozen=True)
class Track:
    """warp(y) = centre + unit · the value that the `posterior` describes.

    wild: the deviations from its forecast beyond which a row counts less.
    memory: (series + 1, 3, `LIVES`). runs: (series + 1, 2), of wild rows above and below, up to the last.
    """

    warp: SeriesWarp
    centre: float
    unit: float
    wild: float
    posterior: StatePosterior
    memory: Floats
    runs: Floats

    def values(self, y: Floats) -> Floats:
        """−inf for a y that is too low for the warp."""
        with np.errstate(divide="ignore"):
            return (self.warp.forward(np.maximum(y, self.warp.least)) - self.centre) / self.unit

    def inverse(self, values: Floats) -> Floats:
        """y's quantiles (n, levels), from those of the values."""
        return np.maximum.accumulate(self.warp.inverse(self.centre + self.unit * values), axis=1)

    def observe(self, design: Design, y: Floats, weight: Floats, counts: Ints) -> "Track":
        """After rows in order. A lone wild row counts little, and a level that has moved is let go.

        counts: (series + 1,), the rows so far.
        """
        series, posterior = design.panel.series, self.posterior
        expected, _ = posterior.moments(design)
        size = np.maximum(self.memory[series, SIZE, _RECENT], 1)
        limit, farthest = self.wild * size, _FARTHEST_ERROR * np.sqrt(expected.variance)
        error = self.values(y) - expected.mean
        error = np.where(np.isneginf(error), -limit * np.sqrt(expected.variance), error)
        error = np.clip(error, -farthest, farthest)

        # A new series may have any level, so its first rows are judged by one another.
        level = np.where(counts[series] == 0, _middle(error, series), 0)
        excess = ((error - level) / limit) ** 2
        is_wild = (
            np.column_stack([error > level, error < level]) * (excess > expected.variance)[:, None] * 1.0
        )
        runs = faded(is_wild, is_wild, series, self.runs)
        is_believed = runs.max(axis=1) >= _BELIEVED_RUN
        is_doubted = is_wild.any(axis=1) & ~is_believed
        extra = np.maximum(excess / np.where(is_believed, _BELIEVED_REACH**2, 1) - expected.variance, 0)
        unsure = with_latest(np.zeros(len(counts)), series, np.where(is_doubted, level, error) ** 2)

        def with_steps(stepping: Bools) -> Track:
            """After the rows, if these series' levels took a step like their last error just before."""
            start = replace(self, posterior=posterior.with_unsure_levels(unsure * stepping))
            return start.take_in(
                design, expected.mean + error, posterior.noise[series] / weight + extra, counts
            )

        after = with_steps(counts == 0)
        if (has_moved := after._are_one_sided() & (unsure > 0)).any():
            after = with_steps(has_moved | (counts == 0))._forgiving(has_moved)
        return replace(after, runs=with_latest(self.runs, series, runs))

    def _are_one_sided(self) -> Bools:
        """For each series, whether its recent shocks say that its level has moved."""
        drift, size = np.abs(self.memory[:, SHOCK, _RECENT]), self.memory[:, SIZE, _RECENT]
        return np.asarray(drift > np.maximum(_ONE_SIDED * MEAN_ABSOLUTE * size, _LEAST_MOVE))

    def _forgiving(self, series: Bools) -> "Track":
        """Without the one-sided part of these series' shocks, which their new level explains."""
        memory, size = self.memory.copy(), self.memory[series, SIZE]
        memory[series, SIZE] = np.maximum(
            size - np.abs(memory[series, SHOCK]) / MEAN_ABSOLUTE, np.minimum(size, 1)
        )
        memory[series, SHOCK] = 0
        return replace(self, memory=memory)

    def take_in(self, design: Design, values: Floats, noise: Floats, counts: Ints) -> "Track":
        """After rows in order, whose `noise` variances are known."""
        series = design.panel.series
        posterior, shocks = self.posterior.absorb(design, values, noise)
        largest = _LARGEST_SHOCK * np.maximum(self.memory[series, SIZE, _RECENT], 1)
        shocks = np.clip(shocks, -largest, largest)
        signals = np.column_stack([values, shocks, np.abs(shocks) / MEAN_ABSOLUTE])

        before = rows_before(series, counts)[:, None, None] + _PRIOR_ROWS * (np.arange(3) != VALUE)[:, None]
        decay = np.minimum(np.exp(-1 / LIVES), before / (before + 1))
        # A wild value counts as little here as it did in the filter.
        trust = np.minimum(self.posterior.noise[series] / noise, 1)[:, None]
        decay[:, VALUE] = 1 - (1 - decay[:, VALUE]) * np.where(before[:, VALUE] > 0, trust, 1)
        memory = faded(decay, (1 - decay) * signals[:, :, None], series, self.memory)
        return replace(self, posterior=posterior, memory=with_latest(self.memory, series, memory))

    def with_room(self, series: int) -> "Track":
        memory, runs = with_room(self.memory, series), with_room(self.runs, series)
        return replace(self, posterior=self.posterior.with_room(series), memory=memory, runs=runs)

    def is_sound(self) -> bool:
        return self.runs.shape == (len(self.memory), 2) and self.wild > 0


def _middle(errors: Floats, series: Ints) -> Floats:
    """(n,), the error of middle size in each row's series; the smaller of two. Rows are in order."""
    first, end = series.searchsorted(series), series.searchsorted(series, "right")
    return np.asarray(errors[np.lexsort((np.abs(errors), series))][(first + end - 1) // 2])
