"""A log has a row only where something happened. What a model keeps to give later ones a row a step."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import are_indices, have_length
from qgp.core.series import Step, dates
from qgp.core.series.steps import sparse_step
from qgp.core.state import stored
from qgp.tables.table import Cell

_PLACES = 2**40  # more than the seconds of all dates
_USUAL_STEPS = 0.95  # a step is over once it has run as late as the earliest of so many others did
_MOST_UNSEEN = 0.25  # but never while this share of a step's rows usually comes later


@stored("log_entries")
@dataclass(frozen=True)
class Entries:
    """A log's rows before they are added up, and its state after them.

    step, sums: as in `LogRule`. origin: equal for a training, its updates and their outcomes.
    cells: for each series so far, its group and its latest other features. start: (series,), its first place.
    series, time, clock, y: (n,), of the rows. key: (n,), equal for the same row wherever it is held.
    closed: the places of the steps that these rows were the first to complete.
    since: in a model, the place from which it has all rows.
    first_open, last: so far, the place after the last whole step, and the latest moment on the step's axis.
    """

    step: Step
    sums: bool
    origin: int
    cells: dict[str, list[Cell]]
    start: Ints
    series: Ints
    time: Floats
    clock: Floats
    y: Floats
    key: Ints
    closed: Ints
    since: int
    first_open: int
    last: float

    def take(self, rows: Bools | slice) -> "Entries":
        series, time, clock, y, key = self.rows
        return replace(
            self, series=series[rows], time=time[rows], clock=clock[rows], y=y[rows], key=key[rows]
        )

    @property
    def rows(self) -> tuple[Ints, Floats, Floats, Floats, Ints]:
        return self.series, self.time, self.clock, self.y, self.key

    def is_sound(self) -> bool:
        has_series = all(len(cells) == len(self.start) for cells in self.cells.values())
        return (
            has_series and have_length(len(self.y), *self.rows) and are_indices(self.series, len(self.start))
        )


@stored("log_rule")
@dataclass(frozen=True)
class LogRule:
    """sums: whether rows are added up to the `step`. zeros: whether a step with no row had a y of 0.

    grain: the step of the rows that are added up, if they have one, such as a day.
    lead, lag: if they have none, how far from its ends a whole step's first and last row may lie.
    keyed: whether training had one row to a series and moment, so that those identify a later row.
    """

    step: Step
    sums: bool
    zeros: bool
    grain: Step | None = None
    lead: float = 0.0
    lag: float = 0.0
    keyed: bool = False

    @classmethod
    def of_sums(cls, step: Step, zeros: bool, time: Floats, clock: Floats) -> "LogRule":
        grain, moments = sparse_step(time, clock), np.sort(step.axis(time, clock))
        places = step.period(moments)
        # Times of sale are on a grid of minutes too, but their last one in a day is no sign of its end.
        if grain and (
            grain.mean_length >= 1 or np.mean(np.diff(np.unique(grain.place(moments))) == 1) > 0.95
        ):
            return cls(step, True, zeros, grain)
        is_inner = (places > places[0]) & (places < places[-1])
        if not is_inner.any():
            return cls(step, True, zeros)
        moments, places = moments[is_inner], places[is_inner]
        starts = np.flatnonzero(np.diff(places, prepend=places[0] - 1))

        def margin(distance: Floats) -> float:
            nearest = np.minimum.reduceat(distance, starts)
            return float(min(np.quantile(nearest, _USUAL_STEPS), np.quantile(distance, _MOST_UNSEEN)))

        lead, lag = margin(moments - step.at(places)), margin(step.at(places + 1) - moments)
        return cls(step, True, zeros, None, lead, lag)

    def places(self, time: Floats, clock: Floats) -> Ints:
        moments = self.step.axis(time, clock)
        return self.step.period(moments) if self.sums else self.step.place(moments)

    def whole(self, first: float, last: float) -> tuple[int, int]:
        """The places from which and before which steps are seen whole, by rows between these two moments."""
        ends = np.array([first, last])
        if not self.sums:
            start, end = self.step.place(ends).tolist()
            return start, end + 1
        if self.grain:
            beyond = self.grain.at(self.grain.place(ends) + np.array([-1, 1]))
        else:
            beyond = ends + np.array([-self.lead - dates.SECOND, self.lag])
        own, outer = self.step.period(ends), self.step.period(beyond)
        return int(own[0] + (outer[0] >= own[0])), int(own[1] + (outer[1] > own[1]))

    def moments(self, places: Ints, time: Floats, clock: Floats) -> tuple[Floats, Floats]:
        """The time and the clock of these steps, at the offset of the nearest of these rows after each."""
        moments, first = np.unique(self.step.axis(time, clock), return_index=True)
        own = self.places(time[first], clock[first])
        index = own.searchsorted(places).clip(max=len(own) - 1)
        ticks, offset = self.step.at(places), (clock - time)[first[index]]
        if not self.sums:  # a holiday may have moved the moment, for every series alike
            ticks = np.where(own[index] == places, moments[index], ticks)
        return (ticks - offset, ticks) if self.step.local else (ticks, ticks + offset)


def grid(start: Ints, places: Ints) -> tuple[Ints, Ints]:
    """Each series with each of the sorted `places` from its `start` on, in that order."""
    skipped = places.searchsorted(start)
    counts = len(places) - skipped
    within = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
    return np.arange(len(start)).repeat(counts), places[within + skipped.repeat(counts)]


def pair_keys(series: Ints, places: Ints) -> Ints:
    """One number for each pair, in their order."""
    return series.astype(np.int64) * _PLACES + places + _PLACES // 2


def unpaired(keys: Ints) -> tuple[Ints, Ints]:
    return keys // _PLACES, keys % _PLACES - _PLACES // 2


def sums_at(wanted: Ints, keys: Ints, y: Floats) -> Floats:
    """The sum of the y that have each of the sorted `wanted` keys."""
    is_wanted = np.isin(keys, wanted)
    return np.bincount(wanted.searchsorted(keys[is_wanted]), y[is_wanted], len(wanted)).astype(float)
