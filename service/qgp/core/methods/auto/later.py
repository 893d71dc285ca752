"""The parts of a fit that concern later rows: the backtest, its scores by horizon, and the routes."""

from dataclasses import replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Floats
from qgp.core.ensemble.calibration import Calibration
from qgp.core.ensemble.levels import SCORES
from qgp.core.ensemble.members import Ensemble
from qgp.core.fit import HeldOut, Horizons
from qgp.core.learners.series import Series
from qgp.core.methods.auto.conditional import Validated
from qgp.core.methods.auto.model import Route
from qgp.core.methods.auto.routes import Later, NewGroup
from qgp.core.monitoring.regimes import recency
from qgp.core.series import Backtest, find_step, plan_backtest
from qgp.core.validation import Forward


def plan_forward(data: Dataset, rng: np.random.Generator, config: AutoConfig) -> Forward:
    time, roles = data.x[:, data.roles.time], data.roles
    moments = np.unique(time)
    steps = _steps(data, moments[:1], moments[-1:])[0]
    reach = None if roles.horizon is None else float(min(roles.horizon / steps, 1) * np.ptp(moments))
    backtest = plan_backtest(time, roles.groups(data.x), reach, rng, config.series)
    if roles.regime is not None:
        backtest = _within_regimes(backtest, data, reach, rng, config)
    order = rng.permutation(len(backtest.rows))
    return Forward(time, backtest.rows[order], backtest.origin[order], backtest.weight[order])


def _within_regimes(
    backtest: Backtest, data: Dataset, reach: float | None, rng: np.random.Generator, config: AutoConfig
) -> Backtest:
    """No forecast crosses a jump, which is now known. The latest regime gets origins of its own."""
    time, regime = data.x[:, data.roles.time], data.x[:, data.roles.regime]
    starts = np.array([time[regime == each].min() for each in np.unique(regime)])
    is_within = starts.searchsorted(backtest.origin, "right") == starts.searchsorted(
        time[backtest.rows], "right"
    )
    earlier = is_within & (time[backtest.rows] < starts[-1])
    latest = np.flatnonzero(regime == regime.max())
    reach = float(min(reach or config.series.horizon_share * np.ptp(time), np.ptp(time[latest])))
    own = plan_backtest(time[latest], data.roles.groups(data.x)[latest], reach, rng, config.series)
    rows = np.r_[backtest.rows[earlier], latest[own.rows]]
    weight = recency(data, rows)
    return Backtest(rows, np.r_[backtest.origin[earlier], own.origin], weight / weight.mean())


def later_routes(ahead: Validated, data: Dataset) -> list[Route]:
    """A new series has no past and no forward errors, so the series learner's prior alone answers it."""
    roles, groups = data.roles, data.roles.groups(data.x)
    ((series, candidates),) = [
        (f.member, len(f.quantiles)) for f in ahead.fitted if isinstance(f.member, Series)
    ]
    last = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(last, groups, data.x[:, roles.time])
    conditional = replace(ahead.conditional, joiner=series)
    routes = [Route(Later(roles, last), conditional)]
    if roles.group is not None:
        alone = Ensemble((series,), (np.full(candidates, 1 / candidates),), conditional.ensemble.smoother)
        as_it_is = Calibration(SCORES, conditional.calibration.bend)
        routes.insert(0, Route(NewGroup(roles), replace(conditional, ensemble=alone, calibration=as_it_is)))
    return routes


def scored_by_horizon(scores: HeldOut, ahead: Validated, data: Dataset, config: AutoConfig) -> HeldOut:
    forward = ahead.validation
    assert isinstance(forward, Forward)
    scored = slice(len(scores.rows))
    steps = _steps(data, forward.origin[scored], forward.time[forward.rows[scored]])
    span = _steps(data, forward.time.min(keepdims=True), forward.time.max(keepdims=True))[0]
    pooled = data.roles.horizon or round(config.horizon_share * span)
    return replace(
        scores, horizons=Horizons(steps.astype(int), int(np.clip(pooled, steps.min(), steps.max())))
    )


def _steps(data: Dataset, start: Floats, end: Floats) -> Floats:
    """The steps between pairs of training moments. Where those are irregular, a step is their mean gap."""
    roles = data.roles
    moments, first = np.unique(data.x[:, roles.time], return_index=True)
    clock = None if roles.clock is None else data.x[first, roles.clock]
    step = find_step(moments, clock)
    if step is None:
        return np.asarray(np.ceil((end - start) / np.diff(moments).mean()))
    axis = step.axis(moments, clock)
    steps = step.count(axis[moments.searchsorted(start)], axis[moments.searchsorted(end)])
    return np.maximum(steps, 1.0)
