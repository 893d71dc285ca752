"""`qgp`, `hqgp` and `sparse_qgp`: a search tunes on a sample, and a fit conditions on every row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Dataset, Floats, Ints, Progress, StalePlanError, named, split
from qgp.core.fit import Fit, HeldOut
from qgp.core.gp.ard.kernel import ArdKernel, spread
from qgp.core.gp.ard.noise import NoiseField
from qgp.core.gp.ard.posterior import exact, exact_held_out, projected, projected_held_out
from qgp.core.gp.ard.tuning import Hyperparameters, Objective, climb, search
from qgp.core.methods.paper.model import BLOCK, PaperModel
from qgp.core.methods.settings import MethodSettings
from qgp.core.preprocessing.dependence import Dependence, find_dependence
from qgp.core.preprocessing.points import PointEncoder, Points, Scaler
from qgp.core.preprocessing.repeats import Distinct, distinct_rows
from qgp.core.run import Run
from qgp.core.state import stored

_SUPPORT_POINTS = 500
_EXACT_TUNING_ROWS = 2000
_PILOT_ROWS = 500
_SPARSE_TUNING_ROWS = 5000
_SPARSE_TUNING_SUPPORT = 1000
_TUNING_WORK = 3e8  # pairs of rows times columns, in one step; it thins the sample of a wide table
_HELD_OUT_ROWS = 5000
_RELEVANCE_ROWS = 200
_TUNING = "tuning the kernel"


@stored("paper_plan")
@dataclass(frozen=True)
class PaperPlan:
    """spacing: for `sparse_qgp`, the kernel under which its `support_points` are spread."""

    kernel: ArdKernel
    noise_variance: float
    dependence: Dependence
    field: NoiseField | None = None
    spacing: ArdKernel | None = None
    support_points: int = 0


@dataclass(frozen=True)
class _Rows:
    """A table with each row's copies merged into it, since they would pass for noise-free evidence."""

    distinct: Distinct
    encoder: PointEncoder
    scaler: Scaler

    @classmethod
    def of(cls, table: Dataset, run: Run) -> "_Rows":
        distinct = distinct_rows(table, run.rng())
        return cls(distinct, PointEncoder.of(table), Scaler.of(distinct.data.y, distinct.data.weight))

    def __len__(self) -> int:
        return len(self.distinct.rows)

    def __getitem__(self, rows: Ints | slice) -> tuple[Points, Floats, Floats]:
        """The points, standardised y and weights of some rows."""
        data = self.distinct.data
        return self.encoder(data.x[rows]), self.scaler(data.y[rows]), data.weight[rows]

    def objective(self, settings: MethodSettings, most_rows: int, support: Points | None = None) -> Objective:
        columns, name = len(self.distinct.data.levels), settings.kernel or "squared_exponential"
        kernel = ArdKernel(name, 1.0, np.ones(columns), self.encoder.numbers, self.encoder.codes)
        pairs = _TUNING_WORK / max(columns, 1)
        affordable = pairs**0.5 if support is None else max(pairs / len(support), 2 * len(support))
        points, y, weight = self[: min(most_rows, int(affordable))]
        return Objective(kernel, points, y, weight / weight.mean(), support)

    def support(self, spacing: ArdKernel, count: int, run: Run) -> Points:
        return spread(spacing, self[:_SPARSE_TUNING_ROWS][0], count, run.rng("support"))

    def plan(self, objective: Objective, parameters: Floats) -> PaperPlan:
        level, of_kernel, of_field = objective.split(parameters)
        field = None if objective.field is None else objective.field.at(of_field)
        dependence = find_dependence(self.distinct.data)
        return PaperPlan(objective.kernel.at(of_kernel), float(np.exp(level)), dependence, field)


def search_qgp(table: Dataset, settings: MethodSettings, run: Run, progress: Progress) -> PaperPlan:
    """An exact GP with constant noise."""
    rows, fixed = run.trials.keep(table, _Rows.of(table, run)), settings.hyperparameters or Hyperparameters()
    objective = rows.objective(settings, _EXACT_TUNING_ROWS)
    return rows.plan(objective, search(objective, fixed, named(progress, _TUNING)))


def search_hqgp(table: Dataset, settings: MethodSettings, run: Run, progress: Progress) -> PaperPlan:
    """An exact GP whose noise is a second GP. Both are tuned together, starting from `qgp`'s parameters."""
    rows, fixed = run.trials.keep(table, _Rows.of(table, run)), settings.hyperparameters or Hyperparameters()
    objective, (tuning, learning) = rows.objective(settings, _EXACT_TUNING_ROWS), split(progress, 0.4, 0.6)
    constant = search(objective, fixed, named(tuning, _TUNING))
    count, rng = settings.noise_locations, run.rng("locations")
    field = NoiseField.flat(objective.kernel, rows.encoder, objective.points, count, rng)
    objective, start = replace(objective, field=field), np.r_[constant, field.parameters]
    return rows.plan(objective, climb(objective, start, fixed, named(learning, "learning the noise")))


def search_sparse_qgp(table: Dataset, settings: MethodSettings, run: Run, progress: Progress) -> PaperPlan:
    """The projected process. An exact pilot on a few rows gives the lengths that space its support."""
    rows, fixed = run.trials.keep(table, _Rows.of(table, run)), settings.hyperparameters or Hyperparameters()
    pilot, (piloting, tuning) = (
        rows.objective(settings, _PILOT_ROWS),
        split(named(progress, _TUNING), 0.15, 0.85),
    )
    start = search(pilot, fixed, piloting)
    spacing, count = pilot.kernel.at(pilot.split(start)[1]), settings.support_points or _SUPPORT_POINTS
    support = run.trials.keep(spacing, rows.support(spacing, count, run))
    objective = rows.objective(settings, _SPARSE_TUNING_ROWS, support[:_SPARSE_TUNING_SUPPORT])
    plan = rows.plan(objective, climb(objective, start, fixed, tuning))
    return replace(plan, spacing=spacing, support_points=count)


def fit(table: Dataset, plan: PaperPlan, run: Run, progress: Progress) -> Fit:
    rows = run.trials.take(table, lambda: _Rows.of(table, run))
    if not np.array_equal(rows.encoder.codes, plan.kernel.codes):
        raise StalePlanError("the new rows change how its columns are encoded")
    conditioning, scoring = split(progress, 0.8, 0.2)

    def with_noise(some: slice) -> tuple[Points, Floats, Floats]:
        points, y, weight = rows[some]
        return points, y, plan.noise_variance * np.exp(plan.field(points) if plan.field else 0) / weight

    def blocks() -> Iterator[tuple[Points, Floats, Floats]]:
        for first in range(0, len(rows), BLOCK):
            conditioning(first / len(rows), "conditioning on the rows")
            yield with_noise(slice(first, first + BLOCK))

    conditioning(0, "conditioning on the rows")
    points, y, noise = with_noise(slice(_HELD_OUT_ROWS if plan.spacing else None))
    if spacing := plan.spacing:
        support = run.trials.take(spacing, lambda: rows.support(spacing, plan.support_points, run))
        posterior = projected(plan.kernel, support, blocks())
        latent = projected_held_out(posterior, points, y, noise)
    else:
        posterior = exact(plan.kernel, points, y, noise)
        latent = exact_held_out(posterior, y, noise)

    scoring(0.8, "measuring relevance")
    model = PaperModel(rows.encoder, rows.scaler, posterior, plan.noise_variance, plan.field)
    scored = HeldOut(model.distribution(points, *latent), rows.distinct.rows[: len(y)])
    relevance = model.relevance(rows.distinct.data.x[:_RELEVANCE_ROWS])
    return Fit(model, scored, relevance, model.hyperparameters(), dependence=plan.dependence)
