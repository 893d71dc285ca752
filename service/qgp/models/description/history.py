"""What a model with a time keeps of its past: the step, where each series ended, and its last rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qgp.core.data import Floats, Ints, Roles
from qgp.core.numerics.arrays import are_indices, have_length
from qgp.core.series import Step, find_step
from qgp.core.state import stored

# Rows kept for charts: in all, which is 2.4 MB, and of one series. Series beyond those that fit keep none.
_KEPT_ROWS = 100_000
_ROWS_OF_ONE = 50, 2000


@stored("history")
@dataclass(frozen=True)
class History:
    """Times are the input `Roles.time`, and clocks `Roles.clock`; for numbers, the two are the same.

    step: None for events at odd times, whose steps are each the `mean_gap` between moments.
    last_time, last_clock: (series,), those of each series' last row.
    series, clock, y: (m,), the last rows of each series, in order.
    last_x: (series, d), the inputs of each series' last row. Earlier releases did not keep them.
    """

    step: Step | None
    mean_gap: float
    last_time: Floats
    last_clock: Floats
    series: Ints
    clock: Floats
    y: Floats
    last_x: Floats | None = None

    @classmethod
    def of(cls, x: Floats, y: Floats, roles: Roles) -> "History":
        (time, clock), series = times_of(x, roles), roles.groups(x)
        moments, first = np.unique(time, return_index=True)
        step = find_step(moments, None if roles.clock is None else clock[first])
        order = np.lexsort((time, series))
        ends = np.cumsum(np.bincount(series))
        each = int(np.clip(_KEPT_ROWS // len(ends), *_ROWS_OF_ONE))
        kept = order[ends[series[order]] - np.arange(len(order)) <= each][:_KEPT_ROWS]
        last, mean_gap = order[ends - 1], float(np.diff(moments).mean())
        return cls(step, mean_gap, time[last], clock[last], series[kept], clock[kept], y[kept], x[last])

    @cached_property
    def is_in_days(self) -> bool:
        """Whether the dates have no time of day."""
        return not (self.clock % 1).any()

    @cached_property
    def moments(self) -> int:
        """How many different ones the kept rows have."""
        return len(np.unique(self.clock))

    def ends(self, series: Ints) -> tuple[Floats, Floats]:
        """The time and the clock at which these series ended. For a new one, that is when the table did."""
        known = np.where(series < 0, self.last_time.argmax(), series)
        return self.last_time[known], self.last_clock[known]

    def clocks_after(self, time: float, clock: float, steps: int) -> Floats:
        """The clocks of the next moments. They keep this one's offset, since no zone's rules are known."""
        if self.step is None:
            return clock + self.mean_gap * np.arange(1.0, steps + 1)
        if self.step.local:
            return self.step.after(clock, steps)
        return self.step.after(time, steps) + (clock - time)

    def steps(self, start: tuple[Floats, Floats], end: tuple[Floats, Floats]) -> Floats:
        """The steps between moments, each of which is a time and a clock."""
        if self.step is None:
            return np.asarray(np.ceil((end[0] - start[0]) / self.mean_gap))
        return self.step.count(self.step.axis(*start), self.step.axis(*end)).astype(float)

    def describe_step(self, dated: bool) -> str | float | None:
        return None if self.step is None else self.step.describe(dated)

    def is_sound(self) -> bool:
        series = len(self.last_time)
        has_ends = have_length(series, self.last_time, self.last_clock)
        has_rows = have_length(len(self.series), self.clock, self.y) and are_indices(self.series, series)
        has_inputs = self.last_x is None or (self.last_x.ndim == 2 and len(self.last_x) == series)
        return has_ends and has_inputs and has_rows and self.mean_gap > 0


def times_of(x: Floats, roles: Roles) -> tuple[Floats, Floats]:
    """The time and the clock of encoded rows."""
    return x[:, roles.time], x[:, roles.time if roles.clock is None else roles.clock]
