"""The warnings of answers that go beyond what the training rows can show, or that have no number."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.models.answers.questions import Question
from qgp.models.answers.slicing import Slicer
from qgp.models.description import Description
from qgp.tables.notices import Notice, about_rows, counted, so_many

NO_QUANTILE = "a higher tau is never reached"
NO_MEAN = "a mean that takes in the other cases is infinite"
NO_DRAW = "a draw of the other cases has no end"


@dataclass(frozen=True)
class Cautions:
    """highest_tau: with censored rows, the highest level that training could check."""

    model: Description
    slicer: Slicer
    highest_tau: float

    @property
    def _least_tau(self) -> float:
        return 1 / (self.model.rows + 1)

    def of_tau(self, tau: Floats) -> list[Notice]:
        levels, least = tau.tolist(), self._least_tau
        if least <= min(levels) and max(levels) <= 1 - least:
            return []
        worst = min(levels, key=lambda level: min(level, 1 - level))
        message = (
            f"tau {worst!r} is beyond what {self.model.rows:,} training rows can show, which is {least:.2g} "
            "from either end. Such a quantile rests on the assumed shape of the tail."
        )
        return [Notice(code="extreme_tau", message=message)]

    def of_elapsed(self, asked: Question, quantiles: Floats, passed: Floats, tau: Floats) -> list[Notice]:
        """About rows whose highest quantile is extreme only because so much has `passed`."""
        beyond, least = 1 - tau.max(), self._least_tau
        rare = (beyond * (1 - passed) < least) & (beyond >= least) & np.isfinite(quantiles).any(axis=1)
        message = (
            f"{so_many(rare, 'have')} already lasted so long that {self.model.rows:,} training rows can show "
            "little of what follows. Such quantiles rest on the assumed shape of the tail."
        )
        return [about_rows("extreme_elapsed", message, rare, asked.kept)] if rare.any() else []

    def of_follow_up(self, values: Floats, levels: Floats | float, numbering: Ints | None) -> list[Notice]:
        """About rows with a number among `values` (rows, k), at `levels`, that training could not see."""
        if self.model.sample_seen is None:
            return []
        follow_up, is_number = self.model.follow_up, np.isfinite(values)
        too_long = is_number & (values > (np.inf if follow_up is None else follow_up))
        concerned = _in_rows(too_long | (is_number & (levels > self.highest_tau)))
        if not concerned.any():
            return []
        end = f"{follow_up:.6g}" if too_long.any() else f"its own quantile at tau {self.highest_tau:.3g}"
        message = (
            f"The answer for {counted(int(concerned.sum()), 'row')} reaches beyond the follow-up: hardly any "
            f"training row was followed past {end}. That part rests on the assumed shape of the tail."
        )
        return [about_rows("beyond_follow_up", message, concerned, numbering)]

    def of_never(
        self, asked: Question, values: Floats, consequence: str, passed: Floats | None = None
    ) -> list[Notice]:
        """About rows with infinity among `values` (rows, k), perhaps given that so much has `passed`."""
        if self.model.sample_seen is None or not (concerned := _in_rows(np.isinf(values))).any():
            return []
        first = int(concerned.argmax())
        never = self.slicer.distribution(asked.x[[first]]).never()[0]
        chance = max(1 - never / (1 if passed is None else 1 - passed[first]), 0)
        message = (
            f"{so_many(concerned, 'have')} an answer with no number, since the event may never come. The "
            f"chance that it {'ever' if passed is None else 'still'} does is {chance:.3g}"
            f"{' in the first' * bool(concerned.sum() > 1)}, and {consequence}."
        )
        return [about_rows("never_reached", message, concerned, asked.kept)]


def _in_rows(found: Bools) -> Bools:
    return np.asarray(found.any(axis=1))


def unending_total_warnings(quantiles: Floats) -> list[Notice]:
    count = int(np.isinf(quantiles).any(axis=1).sum())
    message = (
        f"A quantile of {counted(count, 'total')} has no number, since the event may never come. A total has "
        "an end only if all its rows do, and a tau above the chance of that is never reached."
    )
    return [Notice(code="never_reached", message=message)] if count else []


def stand_in_warnings(stand_in: float | None) -> list[Notice]:
    if stand_in is None:
        return []
    message = (
        "The base and the contributions compare with rows that never reach this tau. Such a quantile counts "
        f"there as {stand_in:.6g}, the end of the follow-up."
    )
    return [Notice(code="never_reached_in_base", message=message)]
