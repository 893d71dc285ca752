"""Putting the distributions for each kind of row together as one `Fit`, with what the diagnostics need."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from qgp.core.data import Dataset, Floats
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.forecasting import scores as forward
from qgp.core.forecasting import training as forecasting
from qgp.core.forecasting.updating import Standing
from qgp.core.learners.lookup import fit_lookup
from qgp.core.methods.auto.conditional import Validated
from qgp.core.methods.auto.groups import NewGroups
from qgp.core.methods.auto.later import InTime
from qgp.core.methods.auto.model import AutoModel, Conditional, Route
from qgp.core.numerics.arrays import weighted_quantiles
from qgp.core.preprocessing.dependence import Dependence
from qgp.core.preprocessing.repeats import Distinct
from qgp.core.relevance import quantile_moves
from qgp.core.run import Run
from qgp.core.series.plan import ForecasterPlan
from qgp.core.validation import Validation


def usual_fit(distinct: Distinct, usual: Validated, dependence: Dependence) -> Fit:
    """For a model that takes every row to be like a training row."""
    lookup = fit_lookup(distinct.data, np.bincount(distinct.place))
    return Fit(
        predictor=AutoModel(usual.model, lookup, routes=()),
        scored=HeldOut(usual.held_out, distinct.rows[: len(usual.held_out)]),
        relevance=quantile_moves(usual.model, distinct.data.x),
        hyperparameters=_describe(usual.model),
        dependence=dependence,
    )


def with_new_groups(usual: Fit, distinct: Distinct, groups: NewGroups, new: Validated) -> Fit:
    """The main scores are those of new groups only if the user has named the group."""
    model = replace(cast(AutoModel, usual.predictor), routes=(Route(groups.kind, new.model),))
    first = slice(len(new.held_out))
    baseline = _baseline(groups.data, groups.validation)[first]
    scored = HeldOut(new.held_out, distinct.rows[groups.order[first]], "by_group", baseline=baseline)
    if distinct.data.roles.group is None:
        return replace(usual, predictor=model, others={"new_groups": scored})
    others = {"known_groups": usual.scored}
    return Fit(model, scored, usual.relevance, _describe(new.model), others, usual.dependence)


def with_forecaster(
    usual: Fit, distinct: Distinct, plan: ForecasterPlan, run: Run, standing: Standing | None = None
) -> Fit:
    """Fits it, though one that is `standing` may go on in its place. The scores are those of its backtest."""
    steps, reach = forward.horizon_of(distinct.data, run.config.horizon_share)
    tested = forecasting.fit(distinct.data, plan, reach, run)
    scored = forward.held_out(tested, distinct.data, distinct.rows, steps, run.rng("totals"))
    carried_on = standing.carried_on(distinct.data, tested) if standing else None
    forecaster = carried_on or tested.forecaster
    members = [{"share": 1.0, **forecaster.describe(), "carried_on": carried_on is not None}]
    shown = {"members": members, "spikes": [], "discrete": forecaster.scaler.grid is not None}
    return Fit(InTime(usual.predictor, forecaster), scored, usual.relevance, shown)


def _baseline(data: Dataset, validation: Validation) -> Floats:
    """As in `HeldOut`."""
    baseline = np.empty((len(validation.rows), len(TAU)))
    for fold in validation.folds():
        baseline[fold.held] = weighted_quantiles(data.y[fold.training], data.weight[fold.training], TAU)
    return baseline


def _describe(model: Conditional) -> dict[str, Any]:
    """The diagnostics' `hyperparameters`."""
    members = [
        {"share": float(weights.sum()), **member.describe()}
        for member, weights in zip(model.ensemble.members, model.ensemble.weights, strict=True)
    ]
    spikes = [hurdle.value for hurdle in model.hurdles]
    return {"members": members, "spikes": spikes, "discrete": model.scaler.grid is not None}
