"""A censored table in which each unseen y is replaced by a draw of the true one."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.draws import Draws, grid_step
from qgp.core.censoring.tail import Tail, WithTail
from qgp.core.censoring.tobit import Tobit
from qgp.core.data import Dataset, Floats, Ints, Roles, StalePlanError
from qgp.core.distributions import ByRow, Distribution
from qgp.core.fit import Fit, HeldOut
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.scoring.censored import follow_up
from qgp.core.state import stored

TEACHING_ROWS = 20_000
"""That the models which make the draws are fitted on."""

_LEAST_TREND_GAIN = 3.0  # in held-out log likelihood: odds of 20 to 1 that time matters
_OUTGROWN = 1.25  # times a plan's cap: a follow-up so long has much to say of what lies beyond that
_ABOVE = 1e-6  # of the follow-up: how far above it the cap lies, off a grid


@stored("completion_plan")
@dataclass(frozen=True)
class CompletionPlan:
    """power: that of the first model's warp. uses_time: whether the draws may follow the time column.

    cap: if there is one, fits take any larger value as this, and a `Tail` goes on from it.
    """

    power: float
    uses_time: bool
    cap: float | None


@dataclass(frozen=True)
class Completion:
    """y: of the distinct rows, among which each row of `data` has its `place`. Copies must stay copies.

    taught: the first of those rows.
    """

    data: Dataset
    place: Ints
    taught: Dataset
    draws: Draws
    plan: CompletionPlan
    tail: Tail | None
    y: Floats

    @classmethod
    def start(cls, data: Dataset, plan: CompletionPlan | None, run: Run) -> "Completion":
        """With draws from a `Tobit` model. Given no `plan`, it makes one."""
        rng, config, time = run.rng(), run.config, data.roles.time
        distinct, _, place = distinct_rows(data, rng)
        # A row is completed from all the others, later ones and those of its group included.
        distinct = replace(distinct.ignoring([data.roles.clock]), roles=Roles(calendar=data.roles.calendar))
        uses_time = plan.uses_time if plan else _time_matters(distinct, time, run)
        moments = None if time is None else distinct.x[:, time]
        distinct = distinct if uses_time else distinct.ignoring([time])

        taught = distinct.take(slice(TEACHING_ROWS))
        tobit = Tobit.fit(taught, rng, config, plan.power if plan else None)
        draws = Draws(distinct, tobit.influence(taught), moments, rng)
        y = draws.complete(tobit.held_out, tobit.predict)

        plan = plan or CompletionPlan(tobit.warp.power, uses_time, _cap(distinct, y))
        if plan.cap is not None and _follow_up(distinct) > _OUTGROWN * plan.cap:
            raise StalePlanError("its rows have now been followed for much longer")
        tail = None if plan.cap is None else Tail(plan.cap, tobit.warp, tobit.deviation)
        return cls(data, place, taught, draws, plan, tail, y)

    def teaching_rows(self) -> Dataset:
        return replace(self.taught, y=self._capped[: len(self.taught.y)], seen=None)

    def redrawn(self, fit: Fit) -> "Completion":
        """From a fit to the `teaching_rows`."""
        fit = self.uncapped(fit)
        return replace(self, y=self.draws.complete(_of_all_rows(fit, self.taught), fit.predictor.predict))

    def table(self) -> Dataset:
        return replace(self.data, y=self._capped[self.place], seen=None)

    def uncapped(self, fit: Fit) -> Fit:
        """Of y itself, from a fit to the `teaching_rows` or the `table`."""
        if (tail := self.tail) is None:
            return fit

        def with_tail(scored: HeldOut) -> HeldOut:
            return replace(scored, distribution=tail.after(scored.distribution))

        others = {name: with_tail(each) for name, each in fit.others.items()}
        return replace(
            fit, predictor=WithTail(fit.predictor, tail), scored=with_tail(fit.scored), others=others
        )

    @property
    def _capped(self) -> Floats:
        return self.y if self.tail is None else np.minimum(self.y, self.tail.start)


def _time_matters(rows: Dataset, time: int | None, run: Run) -> bool:
    """The latest rows are often all open, so their draws would only confirm any trend that was guessed.

    A forecast starts from just those rows. So the draws follow a trend only if the seen values show one.
    """
    if time is None:
        return False
    rows = rows.take(slice(TEACHING_ROWS))
    timed = Tobit.fit(rows, run.rng("trend"), run.config)
    timeless = Tobit.fit(rows.ignoring([time]), run.rng("trend"), run.config, timed.warp.power)
    gain = rows.weight @ (timed.log_likelihoods(rows) - timeless.log_likelihoods(rows))
    return bool(gain > _LEAST_TREND_GAIN)


def _follow_up(rows: Dataset) -> float:
    assert rows.seen is not None
    return min(follow_up(rows.y, rows.seen, rows.weight)[0], float(rows.y.max()))


def _cap(rows: Dataset, completed: Floats) -> float | None:
    """Just above the follow-up, if more of the completed values' sum lies beyond that than within it."""
    limit = _follow_up(rows)
    within = np.minimum(completed, limit)
    if rows.y.min() < 0 or limit == 0 or rows.weight @ (completed - within) <= rows.weight @ within:
        return None
    return limit + (grid_step(rows.y) or _ABOVE * limit)


def _of_all_rows(fit: Fit, data: Dataset) -> Distribution:
    """Held out where it can be: a row that the fit took for a copy was not."""
    rest = np.setdiff1d(np.arange(len(data.y)), fit.scored.rows)
    parts = [(fit.scored.rows, fit.scored.distribution)]
    return ByRow([*parts, (rest, fit.predictor.predict(data.x[rest]))] if len(rest) else parts)
