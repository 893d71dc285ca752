"""The report on a name's or a model's outcomes: overall, and by model, period and group."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.fit import TAU
from qgp.core.series import Step
from qgp.errors import InputError
from qgp.models.answers.future import moment_cells
from qgp.models.model import Model
from qgp.models.updating.judging import LEAST_ROWS, Sequenced, judged
from qgp.models.updating.tallies import TALLY_SIZE, Recent, Stint, tallied_scores
from qgp.stopping import stoppable
from qgp.tables.notices import Notice, counted, shown
from qgp.tables.parsing.dates import DAY
from qgp.tables.table import Cell

Period = Literal["day", "week", "month", "year"]
Report = dict[str, Any]
Groups = tuple[list[str | None], Ints]

TESTED_ROWS = 10_000
"""By default, only so many of the last outcomes are read, so that a look costs no more as they pile up."""

_PERIODS, _PERIOD_ROWS = 12, 100  # by default: at most so many, of at least so many rows
_MOST_PERIODS, _MOST_STINTS, _MOST_GROUPS = 1000, 100, 10_000
# The first and last second that a date can name, in days since 1970. Rounding can put a clock beyond them.
_CALENDAR = -719_162, 2_932_897 - 1 / DAY
_CAUSES = {
    "higher": "have been higher than predicted",
    "lower": "have been lower than predicted",
    "wider": "have spread more widely than predicted, so ranges are too narrow",
    "narrower": "have spread less than predicted, so ranges are too wide",
}


def monitor(
    model: Model,
    model_id: str,
    recent: Recent,
    last: int | None = None,
    period: Period | None = None,
    groups: Groups | None = None,
) -> Report:
    """The fields of `qgp.replies.Monitor`. `groups` has the values of a column, and each recent row's."""
    if period and model.history and model.encoder.roles.clock is None:
        name = shown(model.encoder.columns.time)
        raise InputError(f"period needs dates, but the time column {name} holds numbers. Leave it out.")
    total = sum((stint.tally for stint in recent.stints), np.zeros(TALLY_SIZE))
    report: Report = tallied_scores(total) | {
        "model": model_id,
        "tau": TAU.tolist(),
        "claimed": {name: model.diagnostics[name] for name in ("validation", "coverage", "pinball")},
        "models": _stints(recent.stints),
        "status": "too_few_rows",
        "judged_rows": 0,
        "calibration": None,
        "drift": None,
        "periods": [],
        "groups": None if groups is None else [],
        "warnings": [],
    }
    if not len(recent.rows):
        return report

    outcomes = Sequenced.of(model, recent.rows)
    outcomes = outcomes.only(np.arange(len(outcomes))[-(last or len(outcomes)) :])
    timeline = _Timeline(model, recent, outcomes, report["rows"] - len(outcomes))
    stint = recent.stint[outcomes.order]
    is_own = np.array([each.model == model_id for each in recent.stints])[stint]
    status, alarm, places = judged(outcomes, stint, is_own)
    if last or report["coverage"] is None:
        report |= outcomes.scored()
    report |= {"status": status, "judged_rows": len(places)}
    report["calibration"] = outcomes.only(places).calibration() if len(places) else None
    report["periods"] = timeline.periods(period, report["warnings"])
    if groups is not None:
        report["groups"] = _groups(outcomes, stint, is_own, groups)
    # Training rows have `is_far` too, but are no forecasts.
    is_ahead = outcomes.rows["time"] > (model.history.last_time.max() if model.history else np.inf)
    if far := int(outcomes.rows["is_far"][is_own & is_ahead].sum()):
        message = (
            f"The model forecast {counted(far, 'outcome')} from further back than it was checked for. Such "
            "forecasts share one error, so drift is slow to show. Record by name, and more often."
        )
        report["warnings"].append(Notice(code="beyond_horizon", message=message, count=far))
    if alarm:
        row, found = timeline.first + alarm.since, timeline.first + alarm.found
        since = f"{timeline.moment(alarm.since)} (row {row:,})" if model.history else f"row {row:,}"
        message = f"Since about {since}, outcomes {_CAUSES[alarm.cause]}. Update the model."
        report["drift"] = {"cause": alarm.cause, "since_row": row, "found_at_row": found, "message": message}
    return report


def discreet_last(last: int, rows: int) -> int:
    """At least `last`, and such that no two requests differ by only a few rows."""
    return rows - max(rows - max(last, LEAST_ROWS), 0) // LEAST_ROWS * LEAST_ROWS or 1


def discreet(report: Report) -> Report:
    """For a reader who may not see rows: without the scores of so few that they tell each one's error."""

    def hidden(part: Report) -> Report:
        return (
            part if part["rows"] >= LEAST_ROWS else part | dict.fromkeys(["coverage", "pinball", "follow_up"])
        )

    parts: Report = {name: list(map(hidden, report[name])) for name in ("periods", "models")}
    if report["groups"]:  # a value of its own may name the row
        parts["groups"] = [group for group in report["groups"] if group["rows"] >= LEAST_ROWS]
    if report["judged_rows"] < LEAST_ROWS:
        parts["calibration"] = None
    return hidden(report) | parts


class _Timeline:
    """When the outcomes were. `first` is the number of those before them."""

    def __init__(self, model: Model, recent: Recent, outcomes: Sequenced, first: int) -> None:
        self._model, self._recent, self._outcomes, self.first = model, recent, outcomes, first
        self._recorded_at = recent.recorded_at[outcomes.order]
        self._clock = outcomes.rows["clock"] if model.history else self._recorded_at / DAY

    def moment(self, row: int) -> Cell:
        if self._model.history is None:
            return _utc(self._recorded_at[row])
        clock = self._clock[row : row + 1]
        offset = clock[0] - self._outcomes.rows["time"][row]
        if self._model.encoder.roles.clock is not None:
            clock = clock.clip(*_CALENDAR)
        return moment_cells(self._model.encoder, self._model.history, clock, offset)[0]

    def periods(self, period: Period | None, warnings: list[Notice]) -> list[Report]:
        edges = _calendar_edges(self._clock, period) if period else _even_edges(self._model, self._clock)
        if len(edges) > _MOST_PERIODS + 1:
            message = f"Of {len(edges) - 1:,} periods, only the last {_MOST_PERIODS:,} are listed."
            warnings.append(Notice(code="many_periods", message=message))
        return [self._period(*ends) for ends in pairwise(edges[-_MOST_PERIODS - 1 :].tolist())]

    def _period(self, start: int, stop: int) -> Report:
        outcomes, recent, part = self._outcomes, self._recent, slice(start, stop)
        return outcomes.scored(part) | {
            "start": self.moment(start),
            "end": self.moment(stop - 1),
            "first_row": self.first + start,
            "model": recent.stints[recent.stint[outcomes.order[stop - 1]]].model,
            "status": outcomes.status(outcomes.test.alarm(start, stop), part),
        }


def _stints(stints: list[Stint]) -> list[Report]:
    stints = [stint for stint in stints if stint.rows]
    firsts = accumulate((stint.rows for stint in stints), initial=0)
    return [
        tallied_scores(stint.tally) | {"model": stint.model, "since": _utc(stint.since), "first_row": first}
        for stint, first in list(zip(stints, firsts, strict=False))[-_MOST_STINTS:]
    ]


def _groups(outcomes: Sequenced, stint: Ints, is_own: Bools, groups: Groups) -> list[Report]:
    """They share the chance of a false alarm, or one of many would always have one."""
    values, group = groups[0], groups[1][outcomes.order]
    order = np.argsort(group, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
    if len(members) > _MOST_GROUPS:
        raise InputError(f"by gives {len(members):,} groups, but the monitor lists at most {_MOST_GROUPS:,}.")
    outcomes, found = replace(outcomes, false_alarms=outcomes.false_alarms / len(members)), []
    for places in stoppable(members):
        own = outcomes.only(places)
        status = judged(own, stint[places], is_own[places]).status
        found.append(own.scored() | {"value": values[group[places[0]]], "status": status})
    return found


def _utc(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _even_edges(model: Model, clock: Floats) -> Ints:
    """Of periods with about equally many rows. With a time, no moment is split."""
    count = int(np.clip(len(clock) // _PERIOD_ROWS, 1, _PERIODS))
    starts = np.arange(count) * len(clock) // count
    if model.history:
        moments = np.flatnonzero(np.diff(clock, prepend=np.nan) != 0)
        starts = moments[moments.searchsorted(starts, side="right") - 1]
    return np.unique(np.r_[starts, len(clock)])


def _calendar_edges(clock: Floats, period: Period) -> Ints:
    """`clock` is in days since 1970. It may step back a little, as when summer time ends."""
    number = Step.of_period(period).period(np.maximum.accumulate(clock))
    return np.asarray(np.r_[0, np.flatnonzero(np.diff(number)) + 1, len(clock)])
