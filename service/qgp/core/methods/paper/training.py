"""`qgp`, `hqgp` and `sparse_qgp`: a search tunes on a sample, and a fit conditions on every row."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core.data import Dataset, Floats, StalePlanError, named, split
from qgp.core.fit import Fit, HeldOut
from qgp.core.gp.ard.kernel import ArdKernel, spread
from qgp.core.gp.ard.noise import NoiseField
from qgp.core.gp.ard.points import DECIMALS, PointEncoder, mean_and_deviation
from qgp.core.gp.ard.posterior import exact, projected
from qgp.core.gp.ard.tuning import Hyperparameters, Objective, tune
from qgp.core.methods.paper.model import BLOCK, PaperModel
from qgp.core.methods.settings import MethodSettings
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.dependence import Dependence, find_dependence
from qgp.core.preprocessing.repeats import Distinct, distinct_rows
from qgp.core.preprocessing.target import TargetScaler
from qgp.core.relevance import quantile_moves
from qgp.core.run import Run
from qgp.core.state import stored

_SUPPORT_POINTS = 500
_EXACT_TUNING_ROWS = 2000
_PILOT_ROWS = 500
_SPARSE_TUNING_ROWS = 5000
_SPARSE_TUNING_SUPPORT = 1000
_TUNING_WORK = 3e8  # pairs of rows times columns, in one step; it thins the sample of a wide table
_HELD_OUT_ROWS = 5000


@stored("paper_plan")
@dataclass(frozen=True)
class PaperPlan:
    """spacing: for `sparse_qgp`, the kernel under which its `support_points` are spread."""

    kernel: ArdKernel
    noise_variance: float
    dependence: Dependence
    field: NoiseField | None
    spacing: ArdKernel | None
    support_points: int


class _Encoded(NamedTuple):
    """A table with each row's copies merged into it, since they would pass for noise-free evidence.

    rows: the `distinct` ones, with their points as x, and y standardised.
    """

    distinct: Distinct
    encoder: PointEncoder
    scaler: TargetScaler
    rows: Dataset


def _encoded(table: Dataset, run: Run) -> _Encoded:
    distinct, encoder = distinct_rows(table), PointEncoder.of(table)
    data = distinct.data
    scaler = TargetScaler(*mean_and_deviation(data.y, data.weight))
    y = ((data.y - scaler.origin) / scaler.unit).round(DECIMALS)
    return _Encoded(distinct, encoder, scaler, replace(data, x=encoder(data.x), y=y))


def search(method: str, table: Dataset, settings: MethodSettings, run: Run) -> tuple[PaperPlan, Fit]:
    """Each method begins as `qgp`, an exact GP with constant noise; the others go on from its parameters.

    For `sparse_qgp` that is a pilot on a few rows, whose lengths space the support points.
    """
    distinct, encoder, _, rows = encoded = _encoded(table, run)
    tuning, fitting = run.split(0.9, 0.1)
    name, fixed = settings.kernel or "squared_exponential", settings.hyperparameters or Hyperparameters()
    kernel = ArdKernel(name, 1.0, np.ones(len(table.levels)), encoder.numbers, encoder.codes)
    pairs = _TUNING_WORK / max(len(table.levels), 1)
    first, second = split(named(tuning.progress, "tuning the kernel"), 1, 0 if method == "qgp" else 2)

    count = min(_PILOT_ROWS if method == "sparse_qgp" else _EXACT_TUNING_ROWS, int(pairs**0.5))
    objective, spacing = Objective(rows.take(slice(count)), kernel), None
    parameters = tune(objective, fixed, first, None)
    support_points = settings.support_points or _SUPPORT_POINTS
    if method == "hqgp":
        rng = run.rng("locations")
        flat = NoiseField.flat(kernel, objective.rows.x, encoder, settings.noise_locations, rng)
        objective, start = replace(objective, field=flat), np.r_[parameters, flat.parameters]
        parameters = tune(objective, fixed, named(second, "learning the noise"), start)
    elif method == "sparse_qgp":
        spacing = objective.at(parameters)[1]
        support = _support(rows, spacing, min(support_points, _SPARSE_TUNING_SUPPORT), run)
        count = min(_SPARSE_TUNING_ROWS, int(max(pairs / len(support), 2 * len(support))))
        objective = Objective(rows.take(slice(count)), kernel, support)
        parameters = tune(objective, fixed, second, parameters)

    level, kernel, field = objective.at(parameters)
    dependence = find_dependence(distinct.data)
    plan = PaperPlan(kernel, float(np.exp(level)), dependence, field, spacing, support_points)
    return plan, _conditioned(encoded, plan, fitting)


def _support(rows: Dataset, spacing: ArdKernel, count: int, run: Run) -> Floats:
    return spread(spacing, rows.x[:_SPARSE_TUNING_ROWS], count, run.rng("support"))


def fit(table: Dataset, plan: PaperPlan, run: Run) -> Fit:
    encoded = _encoded(table, run)
    if not np.array_equal(encoded.encoder.codes, plan.kernel.codes):
        raise StalePlanError("the new rows change how its columns are encoded")
    return _conditioned(encoded, plan, run)


def _conditioned(encoded: _Encoded, plan: PaperPlan, run: Run) -> Fit:
    distinct, encoder, scaler, rows = encoded
    conditioning, scoring = split(run.progress, 0.8, 0.2)

    def with_noise(some: slice) -> tuple[Floats, Floats, Floats]:
        conditioning(some.start / len(rows.y), "conditioning on the rows")
        noise = plan.noise_variance * np.exp(plan.field(rows.x[some]) if plan.field else 0)
        return rows.x[some], rows.y[some], noise / rows.weight[some]

    points, y, noise = with_noise(slice(0, _HELD_OUT_ROWS if plan.spacing else None))
    if plan.spacing:
        support = _support(rows, plan.spacing, plan.support_points, run)
        posterior = projected(plan.kernel, support, map(with_noise, blocks(len(rows.y), BLOCK)))
    else:
        posterior = exact(plan.kernel, points, y, noise)

    scoring(0, "measuring relevance")
    model = PaperModel(encoder, scaler, posterior, plan.noise_variance, plan.field)
    scored = HeldOut(
        model.distribution(points, *posterior.held_out(points, y, noise)), distinct.rows[: len(y)]
    )
    relevance = quantile_moves(model, distinct.data.x)
    return Fit(model, scored, relevance, model.hyperparameters(), dependence=plan.dependence)
