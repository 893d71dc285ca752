"""Whether ranges still hold on outcomes, and which of a name's outcomes speak for its present model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from qgp.core.data import Bools, Floats, Ints
from qgp.core.fit import TAU
from qgp.core.monitoring.drift import FALSE_ALARMS, Alarm, DriftTest, Evidence, normal_scores, straightened
from qgp.models.description import Description
from qgp.models.training.verdict import judge
from qgp.models.updating import tallies
from qgp.models.updating.outcomes import Scored

STATUSES = "ok", "doubtful", "drifted", "too_few_rows"

LEAST_ROWS = 30
"""With fewer, a coverage of 90% is not known to within 10 points, so finding no drift says little."""

_LATEST_ROWS, _LATEST_MOMENTS = 100, 20  # the latest outcomes are at least so many of both
# A share is plainly wrong if it misses by so much, and by so many standard errors of independent rows.
_RANGE_MISS, _QUANTILE_MISS, _STANDARD_ERRORS = 0.1, 0.2, 3


def scores_of(arrived: Scored) -> Floats:
    """The normal scores. The draws for ties and censored rows stay the same as more rows arrive."""
    through = np.where(arrived["seen"], arrived["through"], 1)
    below = np.where(arrived["seen"], arrived["below"], arrived["through"])
    return normal_scores(below, through, np.random.default_rng(0))


@dataclass(frozen=True)
class Sequenced:
    """Outcomes in the order of their time, or else as they arrived, with the test of drift on them.

    order: the place of each among the rows as they arrived. scores: their normal scores.
    """

    model: Description
    order: Ints
    rows: Scored
    scores: Floats
    false_alarms: float = FALSE_ALARMS

    @classmethod
    def of(cls, model: Description, arrived: Scored) -> "Sequenced":
        order = np.argsort(arrived["time"], kind="stable")
        return cls(model, order, arrived.take(order), scores_of(arrived)[order])

    def __len__(self) -> int:
        return len(self.order)

    def only(self, places: Ints) -> "Sequenced":
        if len(places) == len(self):
            return self
        return replace(
            self, order=self.order[places], rows=self.rows.take(places), scores=self.scores[places]
        )

    @cached_property
    def test(self) -> DriftTest:
        model, rows, roles = self.model, self.rows, self.model.encoder.roles
        if model.history:
            clusters, trained = rows["time"], model.history.moments
        else:
            clusters = np.where(rows["subject"] == 0, np.arange(len(rows), dtype=np.uint64), rows["subject"])
            trained = model.rows if roles.group is None else int(model.encoder.levels[roles.group])
        ends, errors = rows["quantiles"][:, [0, -1]], self.scores.copy()
        ranged = rows["seen"] & np.isfinite(ends[:, 1])
        errors[ranged] = straightened(errors[ranged], rows["y"][ranged], ends[ranged], TAU[0])
        evidence = Evidence(self.scores, errors, clusters, rows["foreseen"], rows["is_far"])
        return DriftTest(evidence, trained, self.false_alarms)

    @property
    def latest(self) -> int:
        """Where the latest outcomes begin."""
        start, time = max(len(self) - _LATEST_ROWS, 0), self.rows["time"]
        if self.model.history is None:
            return start
        return min(start, int(time.searchsorted(np.unique(time)[-_LATEST_MOMENTS:][0])))

    def scored(self, part: slice = slice(None)) -> dict[str, Any]:
        rows = self.rows[part]
        return tallies.scores(rows, np.where(rows["seen"], special.ndtr(self.scores[part]), rows["through"]))

    def status(self, alarm: Alarm | None, *parts: slice) -> str:
        """Of the first part of the rows. The others are among those, and must look right too."""
        if alarm:
            return "drifted"
        if self.rows["seen"][parts[0]].sum() < LEAST_ROWS:
            return "too_few_rows"
        return "doubtful" if any(_is_plainly_wrong(self.scores[part]) for part in parts) else "ok"

    def calibration(self) -> dict[str, Any]:
        """Of the latest outcomes, in the form that a model has it."""
        part = slice(self.latest, None)
        rows, found = self.rows[part], self.scored(part)
        found |= {"tau": TAU.tolist(), "censored": 1 - rows["seen"].mean()}
        found["baseline_pinball"] = [np.inf] * len(TAU)  # outcomes are held against no baseline
        if rows["seen"].all():
            is_below = rows["y"][:, None] < rows["quantiles"]
            found["below"] = np.average(is_below, axis=0, weights=rows["weight"]).tolist()
        return judge({"below": found["coverage"]} | found, len(rows))._asdict()


class Judgement(NamedTuple):
    """`places` are those of the outcomes that were judged, and the alarm's rows are among all outcomes."""

    status: str
    alarm: Alarm | None
    places: Ints


def judged(outcomes: Sequenced, stint: Ints, is_own: Bools) -> Judgement:
    """The present model on its own rows. `stint` counts the changes of model up to each row.

    A model that is updated daily never has enough of those. The latest rows of earlier models then stand in,
    but none of a model that was replaced after it had drifted.
    """
    is_used = is_own.copy()
    is_used[outcomes.latest :] |= outcomes.rows["seen"][is_own].sum() < LEAST_ROWS
    while len(places := np.flatnonzero(is_used)):
        used = outcomes.only(places)
        alarm = used.test.alarm()
        if alarm is None or is_own[places[alarm.found]]:
            status = used.status(alarm, slice(None), slice(used.latest, None))
            alarm = alarm and Alarm(alarm.cause, int(places[alarm.since]), int(places[alarm.found]))
            return Judgement(status, alarm, places)
        is_used &= is_own | (stint > stint[places[alarm.found]])
    return Judgement("too_few_rows", None, places)


def _is_plainly_wrong(scores: Floats) -> bool:
    """Whether the 90% range or any quantile is far off its share. This allows for no dependence."""
    shares = np.sort(scores).searchsorted(special.ndtri(TAU), "right") / len(scores)
    found, claimed = np.r_[shares[-1] - shares[0], shares], np.r_[TAU[-1] - TAU[0], TAU]
    least = np.r_[_RANGE_MISS, np.full(len(TAU), _QUANTILE_MISS)]
    chance = _STANDARD_ERRORS * np.sqrt(claimed * (1 - claimed) / len(scores))
    return bool((np.abs(found - claimed) > np.maximum(least, chance)).any())
