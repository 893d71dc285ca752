"""Fitting `qgp`, `hqgp` and `sparse_qgp`: tune on a sample, then condition on every row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.choices import Memory, open_memory
from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Floats, Ints, Progress, span
from qgp.core.fit import Fit, HeldOut
from qgp.core.gp.ard.kernel import ArdKernel, spread
from qgp.core.gp.ard.noise import NoiseField
from qgp.core.gp.ard.posterior import exact, exact_held_out, projected, projected_held_out
from qgp.core.gp.ard.tuning import Hyperparameters, Objective, climb, search
from qgp.core.methods.paper.model import BLOCK, PaperModel
from qgp.core.methods.settings import MethodSettings
from qgp.core.preprocessing.dependence import find_dependence
from qgp.core.preprocessing.outliers import truncated
from qgp.core.preprocessing.points import PointEncoder, Points, Scaler
from qgp.core.preprocessing.repeats import originals, shuffled_originals

_SUPPORT_POINTS = 500
_EXACT_TUNING_ROWS = 2000
_PILOT_ROWS = 500
_SPARSE_TUNING_ROWS = 5000
_SPARSE_TUNING_SUPPORT = 1000
_TUNING_WORK = 3e8  # pairs of rows times columns, in one step; it thins the sample of a wide table
_HELD_OUT_ROWS = 5000
_RELEVANCE_ROWS = 200
_LEAST_WEIGHT = 1e-12  # noise variances are divided by weights


@dataclass(frozen=True)
class _Problem:
    """A dataset with each row's copies merged into it, since they would pass for noise-free evidence.

    rows: the rows that are no copy, shuffled, so that any first few are a sample.
    weight: for every row of `data`, its own and its copies', with mean 1 over `rows` and none above √n.
    """

    data: Dataset
    rows: Ints
    weight: Floats
    encoder: PointEncoder
    scaler: Scaler
    kernel: ArdKernel
    fixed: Hyperparameters
    memory: Memory

    @classmethod
    def of(cls, data: Dataset, settings: MethodSettings, rng: np.random.Generator) -> "_Problem":
        original = originals(data.x, data.y)
        rows = shuffled_originals(data, original, rng)
        weight = np.bincount(original, data.weight, len(original)).astype(float)
        weight[rows] = np.maximum(truncated(weight[rows]), _LEAST_WEIGHT).round(12)
        encoder, name = PointEncoder.of(data), settings.kernel or "squared_exponential"
        kernel = ArdKernel(name, 1.0, np.ones(len(data.levels)), encoder.numbers, encoder.codes)
        scaler = Scaler.of(data.y[rows], weight[rows])
        memory, fixed = open_memory("paper"), settings.hyperparameters or Hyperparameters()
        memory.follow_columns(encoder.numbers, encoder.codes, np.arange(len(encoder.codes), dtype=float))
        return cls(data, rows, weight, encoder, scaler, kernel, fixed, memory)

    def take(self, rows: Ints) -> tuple[Points, Floats, Floats]:
        """The points, standardised y and weights of some rows."""
        return self.encoder(self.data.x[rows]), self.scaler(self.data.y[rows]), self.weight[rows]

    def objective(self, most_rows: int, support: Points | None = None) -> Objective:
        pairs = _TUNING_WORK / max(len(self.data.levels), 1)
        affordable = pairs**0.5 if support is None else max(pairs / len(support), 2 * len(support))
        points, y, weight = self.take(self.rows[: min(most_rows, int(affordable))])
        return Objective(self.kernel, points, y, weight / weight.mean(), support)

    def finish(self, model: PaperModel, rows: Ints, latent: tuple[Floats, Floats], progress: Progress) -> Fit:
        """`latent` is the held-out mean and variance at `rows`."""
        progress(0.97, "measuring relevance")
        relevance = model.relevance(self.data.x[self.rows[:_RELEVANCE_ROWS]])
        held_out = model.distribution(self.encoder(self.data.x[rows]), *latent)
        dependence = find_dependence(self.data.take(self.rows), AutoConfig())
        return Fit(model, HeldOut(held_out, rows), relevance, model.hyperparameters(), dependence=dependence)


def fit_qgp(data: Dataset, settings: MethodSettings, rng: np.random.Generator, progress: Progress) -> Fit:
    """An exact GP with constant noise."""
    problem = _Problem.of(data, settings, rng)
    objective = problem.objective(_EXACT_TUNING_ROWS)
    tuning = span(progress, 0, 0.85, "tuning the kernel")
    parameters = problem.memory.once("parameters", lambda: search(objective, problem.fixed, tuning))
    return _condition_exactly(problem, objective, parameters, progress)


def fit_hqgp(data: Dataset, settings: MethodSettings, rng: np.random.Generator, progress: Progress) -> Fit:
    """An exact GP whose noise is a second GP. Both are tuned together, starting from `qgp`'s fit."""
    problem = _Problem.of(data, settings, rng)
    objective = problem.objective(_EXACT_TUNING_ROWS)

    def tune() -> tuple[NoiseField, Floats]:
        constant = search(objective, problem.fixed, span(progress, 0, 0.35, "tuning the kernel"))
        field = NoiseField.flat(
            problem.kernel, problem.encoder, objective.points, settings.noise_locations, rng
        )
        start, learning = np.r_[constant, field.parameters], span(progress, 0.35, 0.85, "learning the noise")
        return field, climb(replace(objective, field=field), start, problem.fixed, learning)

    field, parameters = problem.memory.once("field and parameters", tune)
    return _condition_exactly(problem, replace(objective, field=field), parameters, progress)


def fit_sparse_qgp(
    data: Dataset, settings: MethodSettings, rng: np.random.Generator, progress: Progress
) -> Fit:
    """The projected process. An exact pilot on a few rows gives the lengths that space its support."""
    problem = _Problem.of(data, settings, rng)
    # A row costs about a hundredth as much to stream as to tune on.
    tuned = 0.95 / (1 + len(problem.rows) / (100 * _SPARSE_TUNING_ROWS))
    tuning = span(progress, 0, tuned, "tuning the kernel")
    pilot = problem.objective(_PILOT_ROWS)
    start = problem.memory.once("start", lambda: search(pilot, problem.fixed, span(tuning, 0, 0.15)))
    candidates = problem.take(problem.rows[:_SPARSE_TUNING_ROWS])[0]
    count = settings.support_points or _SUPPORT_POINTS
    support = spread(problem.kernel.at(pilot.split(start)[1]), candidates, count, rng)
    objective = problem.objective(_SPARSE_TUNING_ROWS, support[:_SPARSE_TUNING_SUPPORT])
    best = problem.memory.once("best", lambda: climb(objective, start, problem.fixed, span(tuning, 0.15, 1)))
    level, of_kernel, _ = objective.split(best)
    noise, reading = float(np.exp(level)), span(progress, tuned, 0.95, "conditioning on the rows")

    def blocks() -> Iterator[tuple[Points, Floats, Floats]]:
        for first in range(0, len(problem.rows), BLOCK):
            reading(first / len(problem.rows), "")
            points, y, weight = problem.take(problem.rows[first : first + BLOCK])
            yield points, y, noise / weight

    posterior = projected(problem.kernel.at(of_kernel), support, blocks())
    progress(0.95, "leaving rows out")
    rows = problem.rows[:_HELD_OUT_ROWS]
    points, y, weight = problem.take(rows)
    latent = projected_held_out(posterior, points, y, noise / weight)
    return problem.finish(
        PaperModel(problem.encoder, problem.scaler, posterior, noise), rows, latent, progress
    )


def _condition_exactly(
    problem: _Problem, objective: Objective, parameters: Floats, progress: Progress
) -> Fit:
    progress(0.85, "conditioning on the rows")
    level, of_kernel, of_field = objective.split(parameters)
    field = None if objective.field is None else objective.field.at(of_field)
    points, y, weight = problem.take(problem.rows)
    noise = np.exp(level + (0 if field is None else field(points))) / weight
    posterior = exact(problem.kernel.at(of_kernel), points, y, noise)
    progress(0.91, "leaving rows out")
    model = PaperModel(problem.encoder, problem.scaler, posterior, float(np.exp(level)), field)
    return problem.finish(model, problem.rows, exact_held_out(posterior, y, noise), progress)
