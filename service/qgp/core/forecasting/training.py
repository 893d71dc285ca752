"""Fitting a forecaster. All that follows the filters is learned from the errors of their backtest."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Dataset, split
from qgp.core.distributions import Distribution, QuantileTable
from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.cells import calibrate_cells
from qgp.core.ensemble.levels import SCORES
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.ensemble.stacking import convex_weights
from qgp.core.forecasting.backtest import Backtest, plan_backtest
from qgp.core.forecasting.correction import circumstances, fit_correction, moved, scores_of
from qgp.core.forecasting.forecaster import Forecaster, panel_of, sizes_of
from qgp.core.forecasting.joint import SharedShocks
from qgp.core.forecasting.spread import fit_spread
from qgp.core.forecasting.zeros import fit_near_zero, with_zeros
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.preprocessing.support import least_plausible
from qgp.core.preprocessing.target import Target, fit_target
from qgp.core.run import Run
from qgp.core.series.fitting import Observed, pass_through, search_series
from qgp.core.series.plan import ForecasterPlan

_SUMMED_ORIGINS = 30  # earlier ones would have faded


@dataclass(frozen=True)
class Backtested:
    """A forecaster, and the `distribution` that it would have given each pair of the `backtest`."""

    forecaster: Forecaster
    backtest: Backtest
    distribution: Distribution


def search(data: Dataset, run: Run) -> ForecasterPlan:
    _, _, observed = _observed(data, run)
    return search_series(observed, run.rng("series"), run.progress)


def fit(data: Dataset, plan: ForecasterPlan, horizon: float, run: Run) -> Backtested:
    """horizon: the time ahead for which the forecaster is meant."""
    (of_pass, of_rest), roles = split(run.progress, 3, 1), data.roles
    target, encoder, observed = _observed(data, run)
    panel = observed.panel
    backtest = plan_backtest(panel.time, panel.series, data.weight, horizon, roles.jumps, run.rng("backtest"))
    rows, near = backtest.rows, backtest.is_near
    filters, outlook, levels = pass_through(
        observed, plan, panel.take(rows), backtest.origin, run.rng("series"), of_pass
    )

    of_rest(0, "stacking")
    spreads = [
        fit_spread(filters, outlook, place, backtest, target.y[rows], own) for place, own in enumerate(levels)
    ]
    tables = np.array([each.quantiles(filters, outlook, place) for place, each in enumerate(spreads)])
    importance = backtest.weight / backtest.weight.mean()
    outcomes = Outcomes(target.dithered[rows], importance, target.limits, backtest.period).take(near)
    weights = convex_weights(list(tables[:, near]), outcomes)
    blend = np.einsum("c,cnl->nl", weights, tables)
    bend = calibrate(blend[near], outcomes).bend
    is_amount = target.scaler.grid is None and target.scaler.floor == 0  # a grid rounds to 0 by itself
    near_zero = fit_near_zero(blend[near], data.y[rows[near]]) if is_amount else 0.0
    blend = with_zeros(blend, near_zero)

    of_rest(0.3, "calibrating")
    x, timeline = circumstances(filters, outlook, int(weights.argmax())), filters.terms.timeline
    table = QuantileTable(SCORES, target.scaler.backward(blend), bend)
    near_table = replace(table, values=table.values[near])
    # The width is left to the correction.
    scaler, _ = calibrate_cells(near_table, outcomes, target.scaler, widenings=np.zeros(1))
    uncorrected = scaler.on_support(table)
    scores, steps = scores_of(uncorrected, data.y[rows]), max(horizon / timeline.gap, 1.0)
    correction, shift, stretch = fit_correction(x, scores, backtest, steps, timeline, run.rng("correction"))

    used = np.union1d(0, np.flatnonzero(weights))  # the first track has no warp, and can follow any outcome
    forecaster = Forecaster(
        roles=roles,
        encoder=encoder,
        scaler=scaler,
        filters=replace(filters, tracks=tuple(filters.tracks[place] for place in used)),
        spreads=tuple(spreads[place] for place in used),
        weights=weights[used],
        bend=bend,
        correction=correction,
        shared=SharedShocks.none(len(filters.counts) - 1, len(roles.group_columns)),
        least_plausible=least_plausible(data.y),
        near_zero=near_zero,
    )
    distribution = forecaster.distribution(moved(blend, shift, stretch))
    return Backtested(_with_dependence(forecaster, data, backtest, distribution), backtest, distribution)


def _observed(data: Dataset, run: Run) -> tuple[Target, OneHotEncoder | None, Observed]:
    roles, keys = data.roles, row_keys(np.c_[data.x, data.y])
    target = fit_target(data.y, np.empty(0), run.rng("dither"))
    others = data.ignoring([roles.group, roles.time, roles.clock, *roles.calendar])
    fitted = OneHotEncoder.fit(others.x, others.levels)
    encoder = fitted if len(fitted.numbers.source) or len(fitted.flag_source) else None
    return target, encoder, Observed(panel_of(roles, encoder, data.x), target.y, data.weight, keys)


def _with_dependence(
    forecaster: Forecaster, data: Dataset, backtest: Backtest, given: Distribution
) -> Forecaster:
    """The latest sums of the backtest arrive as outcomes will, a horizon at a time."""
    horizon = forecaster.correction.horizon
    for origin, pairs in backtest.spaced(backtest.origin[0], horizon * forecaster.gap)[-_SUMMED_ORIGINS:]:
        rows, own = backtest.rows[pairs], given.take(pairs)
        copula = forecaster.copula(forecaster.as_far_ahead(data.x[rows], origin))
        forecaster = forecaster.with_sums(copula, scores_of(own, data.y[rows])[:, 0], sizes_of(own), horizon)
    return forecaster
