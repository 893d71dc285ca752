"""The training rows' extent in time, and the clock that seasons are read on."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.series import dates
from qgp.core.series.panel import Panel
from qgp.core.series.steps import Step, find_step
from qgp.core.state import stored

_LINE_REACH = 3.0  # in spans: a line is followed this far ahead, and then holds


@stored("series_timeline")
@dataclass(frozen=True)
class Timeline:
    """end, span: the last moment, and its distance from the first.

    gap: the typical distance between a series' moments. tick: the finest that seasons can be told at.
    months: how many calendar months a step has, or 0.
    reach: how many spans ahead a line is followed before it holds.
    rule: the step, if moments stray from even ones by a rule, as a month's last workday does.
    """

    end: float
    span: float
    gap: float
    tick: float
    regular: bool
    months: int
    reach: float
    rule: Step | None = None

    @classmethod
    def of(cls, panel: Panel) -> "Timeline":
        """The panel must be in order of series and then time."""
        moments = np.unique(panel.time)
        span = float(moments[-1] - moments[0])
        gaps = np.diff(panel.time)[np.diff(panel.series) == 0]
        gap = float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else span
        step = find_step(panel.time, panel.clock)
        if step is None:
            tick = float(np.median(np.diff(moments)))
            return cls(float(moments[-1]), span, gap, tick, False, 0, _LINE_REACH)
        months, rule = int(step.length) if len(step.days) == 1 else 0, step if step.slack else None
        return cls(float(moments[-1]), span, gap, step.mean_length, True, months, _LINE_REACH, rule)

    def season_clock(self, panel: Panel) -> Floats:
        """(n,) local time. For monthly rows all months are equally long, so that a year has whole steps."""
        if panel.clock is None:
            return panel.time - self.end
        if self.rule:
            return self.rule.evened(panel.clock)
        if self.months:
            return np.asarray(dates.month_of(dates.whole_days(panel.clock)) * dates.MONTH, float)
        return panel.clock

    def progress(self, panel: Panel) -> Floats:
        """(n,) spans since the end, held within `reach`."""
        return np.clip((panel.time - self.end) / self.span, -self.reach, self.reach)
