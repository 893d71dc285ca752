"""A censored table in which each unseen y is replaced by a draw of the true one.

A case that is drawn never to end gets the y at which it would have ended, of which its row says nothing.
So a fit to the table learns when cases end, and has every group and moment in it.
"""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.cure import Cure, fit_cure
from qgp.core.censoring.draws import Draws, grid_step
from qgp.core.censoring.mixture import with_cure
from qgp.core.censoring.tail import Tail, WithTail
from qgp.core.censoring.tobit import Tobit
from qgp.core.constraints.ordering import in_order
from qgp.core.data import Bools, Dataset, Floats, Ints, Roles, StalePlanError
from qgp.core.fit import Fit, HeldOut
from qgp.core.numerics.arrays import spread_along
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
    is_cured: whether a share of the cases never ends.
    """

    power: float
    uses_time: bool
    cap: float | None
    is_cured: bool


@dataclass(frozen=True)
class Completion:
    """y: of the distinct rows, among which each row of `data` has its `place`. Copies must stay copies.

    taught: the first of those rows that end.
    """

    data: Dataset
    place: Ints
    taught: Dataset
    draws: Draws
    plan: CompletionPlan
    cure: Cure | None
    tail: Tail | None
    y: Floats

    @classmethod
    def start(cls, data: Dataset, plan: CompletionPlan | None, run: Run) -> "Completion":
        """With draws from a `Tobit` model. Given no `plan`, it makes one."""
        rng, time = run.rng(), data.roles.time
        rows, _, place = distinct_rows(data)
        # A row is completed from all the others, later ones and those of its group included.
        rows = replace(rows.ignoring([data.roles.clock]), roles=Roles(calendar=data.roles.calendar))
        cure, ends = _cure(rows, data.roles, plan, run), np.ones(len(rows.y), bool)
        if cure:
            rows, ends = _ending(rows, cure.will_end, rng)

        teaching, unending = (np.flatnonzero(each)[:TEACHING_ROWS] for each in (ends, ~ends))
        uses_time = plan.uses_time if plan else _time_matters(rows.take(teaching), time, run)
        moments = None if time is None else rows.x[:, time]
        rows = rows if uses_time else rows.ignoring([time])
        taught, first = rows.take(teaching), np.r_[teaching, unending]
        tobit = Tobit.fit(taught, rng, plan.power if plan else None)
        draws = Draws(rows, first, tobit.influence(rows.take(first)), moments, rng)
        y = draws.complete(HeldOut(tobit.held_out, np.arange(len(teaching))), tobit.predict)

        plan = plan or CompletionPlan(
            tobit.warp.power, uses_time, None if cure else _cap(rows, y), bool(cure)
        )
        if plan.cap is not None and _follow_up(rows) > _OUTGROWN * plan.cap:
            raise StalePlanError("its rows have now been followed for much longer")
        tail = None if plan.cap is None else Tail(plan.cap, tobit.warp, tobit.deviation)
        return cls(data, place, taught, draws, plan, cure, tail, y)

    def teaching_rows(self) -> Dataset:
        return replace(self.taught, y=self._capped[self.draws.first[: len(self.taught.y)]], seen=None)

    def redrawn(self, fit: Fit) -> "Completion":
        """From a fit to the `teaching_rows`."""
        fit = self._uncapped(fit)
        return replace(self, y=self.draws.complete(fit.scored, fit.predictor.predict))

    def table(self) -> Dataset:
        return replace(self.data, y=self._capped[self.place], seen=None)

    def of_y(self, fit: Fit, run: Run) -> Fit:
        """A fit of y itself, from one to the `table`. Any order is judged by the completed rows."""
        fit = in_order(self._uncapped(fit), replace(self.data, y=self.y[self.place], seen=None), run)
        return with_cure(fit, self.cure, self.data, self.place) if self.cure else fit

    def _uncapped(self, fit: Fit) -> Fit:
        if (tail := self.tail) is None:
            return fit
        fit = fit.rescored(lambda scored: replace(scored, distribution=tail.after(scored.distribution)))
        return replace(fit, predictor=WithTail(fit.predictor, tail))

    @property
    def _capped(self) -> Floats:
        return self.y if self.tail is None else np.minimum(self.y, self.tail.start)


def _cure(rows: Dataset, order: Roles, plan: CompletionPlan | None, run: Run) -> Cure | None:
    """A cure that the plan has need not convince anew, lest updates go back and forth."""
    cure = fit_cure(rows, order, run.rng("ending"))
    if cure and not (cure.is_convincing or (plan and plan.is_cured)):
        cure = None
    if plan and plan.is_cured != bool(cure):
        raise StalePlanError(f"its rows {'now' if cure else 'no longer'} show that some cases never end")
    return cure


def _ending(rows: Dataset, will_end: Floats, rng: np.random.Generator) -> tuple[Dataset, Bools]:
    """Draws which rows end. The others are censored just before the first ending, which says nothing."""
    ends = spread_along(will_end, rng.random()) < will_end
    first, step = rows.y[rows.seen].min(), grid_step(rows.y) or grid_step(rows.y[rows.seen])
    before = first - step if step else np.nextafter(first, -np.inf)
    return replace(rows, y=np.where(ends, rows.y, before)), ends


def _time_matters(rows: Dataset, time: int | None, run: Run) -> bool:
    """The latest rows are often all open, so their draws would only confirm any trend that was guessed.

    A forecast starts from just those rows. So the draws follow a trend only if the seen values show one.
    """
    if time is None:
        return False
    timed = Tobit.fit(rows, run.rng("trend"))
    timeless = Tobit.fit(rows.ignoring([time]), run.rng("trend"), timed.warp.power)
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
