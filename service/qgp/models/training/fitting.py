"""Fitting a checked training set, and judging the fit."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from qgp.core import methods
from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Floats, Ints, Progress, silent
from qgp.core.fit import TAU, Ahead, Fit, HeldOut
from qgp.core.methods import MethodSettings, Plan
from qgp.core.monitoring.regimes import InLatestRegime, in_latest_regime, with_regimes
from qgp.core.scoring.diagnostics import summarise
from qgp.models.backtest import Backtest
from qgp.models.description import Description
from qgp.models.description.dependent_rows import dependence_warnings, horizon_warnings
from qgp.models.description.events import unchecked_warnings
from qgp.models.description.history import History, times_of
from qgp.models.description.known import order_diagnostics, order_warnings
from qgp.models.description.weights import capped_warnings
from qgp.models.model import Constant, Model
from qgp.models.training.training_set import TrainingSet
from qgp.tables.parsing.cells import spread
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.inference import is_constant


def train(training: TrainingSet, progress: Progress = silent) -> Model:
    """Fit the method that was asked for. The same training set gives the same model."""
    return search_and_fit(training, None, progress)[0]


def search_and_fit(
    training: TrainingSet, regime: Ints | None, progress: Progress
) -> tuple[Model, Plan | None]:
    """A target that never varies needs no plan.

    regime: (rows,), if an update has found jumps among them; see `qgp.core.monitoring.regimes`.
    """
    if is_constant(training.y):
        return _model(training, _constant_fit(training.data, training.history)), None
    data = _dataset(training, regime)
    settings = training.settings if data.roles.regime is None else _for_regimes(training.settings)
    plan, found = methods.search(training.method, data, settings, training.seed, progress)
    return _model(training, in_latest_regime(found, data)), plan


def fit(training: TrainingSet, plan: Plan, regime: Ints | None, progress: Progress) -> Model:
    """With no search. Raises `StalePlanError` if the plan does not suit the rows."""
    data = _dataset(training, regime)
    return _model(training, in_latest_regime(methods.fit(data, plan, progress), data))


def _dataset(training: TrainingSet, regime: Ints | None) -> Dataset:
    data, encoder = training.data, training.encoder
    if training.history is None:
        return with_regimes(data, regime)
    names = encoder.columns.group if len(encoder.columns.group) > 1 else ()
    columns = tuple(encoder.sources.index(((name,), "level")) for name in names)
    time, later = data.x[:, data.roles.time], () if regime is None else np.unique(regime)[1:]
    jumps = tuple(float(time[regime == each].min()) for each in later)
    return replace(data, roles=replace(data.roles, group_columns=columns, jumps=jumps))


def _model(given: TrainingSet, fit: Fit) -> Model:
    encoder = given.encoder
    diagnostics: dict[str, Any] = {
        **summarise(given.data, fit, given.lower, given.upper),
        "relevance": _relevance(encoder, fit.relevance),
        "inputs": _input_names(encoder) + ["(regime)"] * isinstance(fit.predictor, InLatestRegime),
        "hyperparameters": fit.hyperparameters,
        **order_diagnostics(fit.order, encoder),
    }
    if fit.scored.ahead:
        diagnostics["totals"] = _totals(encoder, fit.scored.ahead)
    described = {field.name: getattr(given, field.name) for field in fields(Description)}
    described["warnings"] += (
        *capped_warnings(given.data, given.weight_column),
        *dependence_warnings(fit.dependence, encoder),
        *horizon_warnings(encoder.columns.horizon, diagnostics.get("horizon")),
        *unchecked_warnings(diagnostics, TAU),
        *order_warnings(fit.order, encoder),
    )
    backtest = Backtest.of(given.data, fit.scored, given.lower, given.upper)
    return Model(**described, diagnostics=diagnostics, predictor=fit.predictor, backtest=backtest)


def _totals(encoder: Encoder, ahead: Ahead) -> dict[str, Any]:
    """A kind of sum that the backtest had none of is null."""
    found = {kind: sums._asdict() for kind, sums in ahead.totals.items()}
    by_column = {encoder.sources[kind][0][0]: sums for kind, sums in found.items() if isinstance(kind, int)}
    return {
        "over_time": found.get("over_time"),
        "across_series": found.get("across_series"),
        "group": by_column,
    }


def _for_regimes(settings: MethodSettings) -> MethodSettings:
    """Where the user has fixed each column's length, the regime's is 1."""
    fixed = settings.hyperparameters
    if fixed is None or not isinstance(fixed.lengths, list) or len(fixed.lengths) == 1:
        return settings
    return replace(settings, hyperparameters=replace(fixed, lengths=[*fixed.lengths, 1.0]))


def _constant_fit(data: Dataset, history: History | None) -> Fit:
    """Any row tells all others, so the scores are perfect however rows are held out."""
    constant, relevance = Constant(float(data.y[0])), np.zeros(data.x.shape[1])
    if history:
        time, clock = times_of(data.x, data.roles)
        first, rows = time.argmin(0, keepdims=True), spread(np.argsort(time)[np.sum(time == time.min()) :])
        steps = np.maximum(history.steps((time[first], clock[first]), (time[rows], clock[rows])), 1)
        pooled = data.roles.horizon or round(AutoConfig.horizon_share * steps.max())
        pooled, naive = (
            int(np.clip(pooled, steps.min(), steps.max())),
            np.full((len(rows), len(TAU)), data.y[0]),
        )
        ahead = Ahead(np.full(len(rows), time.min()), steps.astype(int), pooled, naive, {})
        scored = HeldOut(constant.predict(data.x[rows]), rows, "forward", ahead=ahead)
        return Fit(constant, scored, relevance, {})
    scored = HeldOut(constant.predict(data.x[:1]), np.array([0]))
    if data.roles.group is None:
        return Fit(constant, scored, relevance, {})
    of_new = HeldOut(scored.distribution, scored.rows, "by_group")
    return Fit(constant, of_new, relevance, {}, {"known_groups": scored})


def _relevance(encoder: Encoder, of_inputs: Floats) -> dict[str, float]:
    """Each feature's share of the whole. A date has the sum of its inputs; a group's columns split theirs."""
    shares = dict.fromkeys(encoder.names, 0.0)
    constant = {feature.name for feature in encoder.group if len(feature.levels) == 1}
    for (names, _), relevance in zip(encoder.sources, of_inputs.tolist(), strict=True):
        for name in (varying := set(names) - constant):
            shares[name] += relevance / len(varying)
    return {name: share / (float(of_inputs.sum()) or 1.0) for name, share in shares.items()}


def _input_names(encoder: Encoder) -> list[str]:
    alone = {(feature.name,) for feature in encoder.features if len(feature.inputs) == 1}
    return [
        names[0] if names in alone and kind != "clock" else f"{', '.join(names)} ({kind})"
        for names, kind in encoder.sources
    ]
