"""Whether a model's ranges still hold on its recorded outcomes: overall, and period by period."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.fit import TAU
from qgp.core.monitoring.drift import Alarm, DriftTest, Evidence, normal_scores, straightened
from qgp.core.scoring.censored import follow_up
from qgp.core.scoring.kaplan_meier import LevelCurve
from qgp.core.scoring.scores import pinball_loss
from qgp.errors import InputError
from qgp.models.answers.future import moment_cells
from qgp.models.description import Description
from qgp.models.model import Model
from qgp.models.updating.outcomes import Scored
from qgp.tables.notices import Notice, counted, shown
from qgp.tables.parsing.dates import DAY
from qgp.tables.table import Cell

Period = Literal["day", "week", "month", "year"]
STATUSES = "ok", "drifted", "too_few_rows"

LEAST_ROWS = 30
"""With fewer, a coverage of 90% is not known to within 10 points, so finding no drift says little."""

_PERIODS, _PERIOD_ROWS = 12, 100  # by default: at most so many, of at least so many rows
_MOST_PERIODS = 1000
_MONDAY = 3  # days from the Monday before 1970 began
# The first and last second that a date can name, in days since 1970. Rounding can put a clock beyond them.
_CALENDAR = -719_162, 2_932_897 - 1 / DAY
_CAUSES = {
    "higher": "have been higher than predicted",
    "lower": "have been lower than predicted",
    "wider": "have spread more widely than predicted, so ranges are too narrow",
    "narrower": "have spread less than predicted, so ranges are too wide",
}


def scores_of(arrived: Scored) -> Floats:
    """The normal scores. The draws for ties and censored rows stay the same as more rows arrive."""
    through = np.where(arrived["seen"], arrived["through"], 1)
    below = np.where(arrived["seen"], arrived["below"], arrived["through"])
    return normal_scores(below, through, np.random.default_rng(0))


@dataclass(frozen=True)
class Sequenced:
    """Outcomes in the order of their time, or else as they arrived, with the test of drift on them.

    order: the place of each among the rows as they arrived.
    """

    order: Ints
    rows: Scored
    levels: Floats
    test: DriftTest

    @classmethod
    def of(cls, model: Description, arrived: Scored) -> "Sequenced":
        order = np.argsort(arrived["time"], kind="stable")
        rows, roles = arrived[order], model.encoder.roles
        if model.history:
            clusters, trained = rows["time"], len(np.unique(model.history.clock))
        else:
            clusters = np.where(rows["subject"] == 0, np.arange(len(rows), dtype=np.uint64), rows["subject"])
            trained = model.rows if roles.group is None else int(model.encoder.levels[roles.group])
        scores = scores_of(arrived)[order]
        levels = np.where(rows["seen"], special.ndtr(scores), rows["through"])
        ends, errors = rows["quantiles"][:, [0, -1]], scores.copy()
        ranged = rows["seen"] & np.isfinite(ends[:, 1])
        errors[ranged] = straightened(scores[ranged], rows["y"][ranged], ends[ranged], TAU[0])
        evidence = Evidence(scores, errors, clusters, rows["foreseen"], rows["is_far"])
        return cls(order, rows, levels, DriftTest(evidence, trained))


def monitor(
    model: Model, arrived: Scored, recorded_at: Floats, last: int | None = None, period: Period | None = None
) -> dict[str, Any]:
    """The fields of `qgp.replies.Monitor`. `recorded_at` (n,) is in Unix seconds."""
    if period and model.history and model.encoder.roles.clock is None:
        name = shown(model.encoder.columns.time)
        raise InputError(f"period needs dates, but the time column {name} holds numbers. Leave it out.")
    claimed = {name: model.diagnostics[name] for name in ("validation", "coverage", "pinball")}
    report: dict[str, Any] = {"tau": TAU.tolist(), "claimed": claimed, "drift": None, "warnings": []}
    if not len(arrived):
        return report | {
            "rows": 0,
            "coverage": None,
            "pinball": None,
            "status": "too_few_rows",
            "periods": [],
        }

    outcomes = Sequenced.of(model, arrived)
    clock = outcomes.rows["clock"] if model.history else recorded_at / DAY
    first, count = max(len(arrived) - (last or len(arrived)), 0), len(arrived)

    def moment(row: int) -> Cell:
        if model.history is None:
            return f"{datetime.fromtimestamp(recorded_at[row], UTC):%Y-%m-%dT%H:%M:%SZ}"
        offset = clock[row] - outcomes.rows["time"][row]
        own = clock[row : row + 1]
        if model.encoder.roles.clock is not None:
            own = own.clip(*_CALENDAR)
        return moment_cells(model.encoder, model.history, own, offset)[0]

    edges = first + (_calendar_edges(clock[first:], period) if period else _even_edges(model, clock[first:]))
    if len(edges) > _MOST_PERIODS + 1:
        message = f"Of {len(edges) - 1:,} periods, only the last {_MOST_PERIODS:,} are listed."
        report["warnings"].append(Notice(code="many_periods", message=message))
    periods = [
        {"start": moment(start), "end": moment(stop - 1), "first_row": start}
        | _scores(outcomes, start, stop, outcomes.test.alarm(start, stop))
        for start, stop in pairwise(edges[-_MOST_PERIODS - 1 :].tolist())
    ]
    if far := int(outcomes.rows["is_far"][first:].sum()):
        message = (
            f"The model forecast {counted(far, 'outcome')} from further back than it was checked for. Such "
            "forecasts share one error, so drift is slow to show. An update moves the origin forward."
        )
        report["warnings"].append(Notice(code="beyond_horizon", message=message, count=far))
    if alarm := outcomes.test.alarm(first):
        since = f"{moment(alarm.since)} (row {alarm.since:,})" if model.history else f"row {alarm.since:,}"
        message = f"Since about {since}, outcomes {_CAUSES[alarm.cause]}. Update the model."
        report["drift"] = {"cause": alarm.cause, "since_row": alarm.since, "found_at_row": alarm.found}
        report["drift"]["message"] = message
    return report | _scores(outcomes, first, count, alarm) | {"periods": periods}


def _scores(outcomes: Sequenced, start: int, stop: int, alarm: Alarm | None) -> dict[str, Any]:
    """As `evaluate` gives them, censored rows included."""
    rows, levels = outcomes.rows[start:stop], outcomes.levels[start:stop]
    y, quantiles, seen, weight = rows["y"][:, None], rows["quantiles"], rows["seen"], rows["weight"]
    covered, limit, reach = (y <= quantiles).astype(float), np.inf, {}
    stands_for: Floats = np.ones(len(rows))
    if not seen.all():
        curve = LevelCurve.fit(levels, seen, weight)
        limit, stands_for = follow_up(rows["y"], seen, weight)
        covered[~seen] = curve.chance_between(levels[~seen, None], rows["reached"][~seen].astype(float))
        reach = {"follow_up": limit if np.isfinite(limit) else None, "highest_tau": curve.highest_level}
    quantiles = np.where(quantiles == np.inf, y.max(), quantiles)
    loss = pinball_loss(np.minimum(y, limit), np.minimum(quantiles, limit), TAU)
    return {
        "rows": len(rows),
        "coverage": (weight @ covered / weight.sum()).tolist(),
        "pinball": ((weight * stands_for) @ loss / weight.sum()).tolist(),
        "status": "drifted" if alarm else "ok" if seen.sum() >= LEAST_ROWS else "too_few_rows",
        **reach,
    }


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
    days = np.floor(np.maximum.accumulate(clock)).astype(np.int64)
    if period in ("day", "week"):
        number = days if period == "day" else (days + _MONDAY) // 7
    else:
        number = days.astype("datetime64[D]").astype(f"datetime64[{period[0].upper()}]").astype(np.int64)
    return np.asarray(np.r_[0, np.flatnonzero(np.diff(number)) + 1, len(clock)])
