"""The search and the fit of a forecaster, which joins the fit for past rows in a model with a time."""

from dataclasses import dataclass
from typing import cast

from qgp.core.fit import Fit
from qgp.core.forecasting import scores as forward
from qgp.core.forecasting import training as forecasting
from qgp.core.forecasting.updating import Standing
from qgp.core.methods.auto.later import InTime
from qgp.core.preprocessing.repeats import Distinct
from qgp.core.run import Run
from qgp.core.series.plan import ForecasterPlan
from qgp.core.state import stored


@stored("forecast_plan")
@dataclass(frozen=True)
class ForecastPlan:
    forecaster: ForecasterPlan
    standing: Standing


def search(past: Fit, distinct: Distinct, run: Run) -> tuple[ForecastPlan, Fit]:
    searching, fitting = run.split(1, 1)
    plan = forecasting.search(distinct.data, searching)
    found = _fit(past, distinct, plan, None, fitting)
    return ForecastPlan(plan, Standing.of(cast(InTime, found.predictor).forecaster, distinct.data)), found


def fit(past: Fit, distinct: Distinct, plan: ForecastPlan, run: Run) -> Fit:
    return _fit(past, distinct, plan.forecaster, plan.standing, run)


def _fit(past: Fit, distinct: Distinct, plan: ForecasterPlan, standing: Standing | None, run: Run) -> Fit:
    """One that is `standing` may go on in the new one's place. The scores are those of the backtest."""
    steps, reach = forward.horizon_of(distinct.data, run.config.horizon_share)
    tested = forecasting.fit(distinct.data, plan, reach, run)
    scored = forward.held_out(tested, distinct.data, distinct.rows, steps, run.rng("totals"))
    carried_on = standing.carried_on(distinct.data, tested) if standing else None
    forecaster = carried_on or tested.forecaster
    members = [{"share": 1.0, **forecaster.describe(), "carried_on": carried_on is not None}]
    shown = {"members": members, "spikes": [], "discrete": forecaster.scaler.grid is not None}
    return Fit(InTime(past.predictor, forecaster), scored, past.relevance, shown)
