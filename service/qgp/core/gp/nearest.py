"""The nearest-neighbour GP, which recovers the detail that inducing points smooth away."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qgp.core.data import Floats, Ints, Progress
from qgp.core.gp.influence import Influence
from qgp.core.gp.kernels import SOFTENING, Kernel
from qgp.core.gp.kriging import Kriging
from qgp.core.gp.metric import ROUNDS, MetricLearner
from qgp.core.gp.observations import Observations
from qgp.core.gp.search import NeighbourSearch
from qgp.core.numerics.arrays import DEVIATIONS_PER_MEAN_SIZE, TINY, blocks, have_length
from qgp.core.numerics.parallel import by_blocks
from qgp.core.state import stored

_BLOCK = 32  # rows whose small matrices fit in the processor's cache
_NEIGHBOURS, _MOST_NEIGHBOURS = 48, 256  # in a fit, and in an imported model: their square is memory per row
_ROWS_PER_PARAMETER = 12  # the metric has one for each pair of columns
_START_ROWS = 768  # that choose where tuning starts
# Tuning starts only if neighbours' predictions already correlate this well with the residuals.
# That is two standard errors, and about half the correlation that would give `_LEAST_GAIN`.
_LEAST_AGREEMENT = 0.07
_LEAST_GAIN = 0.008  # the fall in mean |residual| that pays for the slower predictions
_PROBE_ROUNDS = 2  # after which tuning is given up, if it gains less
_CHECKED_ROWS = 1500  # on which the gain is checked at the end


class Correction(NamedTuple):
    """From a row's neighbours: a shift of its mean, and the logs of its variance and their errors' size."""

    shift: Floats
    log_variance: Floats
    log_error: Floats


@stored("nearest_neighbour_gp")
@dataclass(frozen=True)
class NearestNeighbourGP:
    """Kriging of another GP's `residual` (n,), which is in multiples of `unit`, from `count` neighbours.

    variances, noise, softening: as in `Kriging`.
    """

    search: NeighbourSearch
    count: int
    variances: Floats
    softening: float
    residual: Floats
    noise: Floats
    unit: float

    def __call__(self, x: Floats) -> Correction:
        z = self.search.project(x)
        neighbours = self.search.nearest(z, self.count).row
        return self._krige(z, neighbours, self.residual[neighbours].astype(float), np.float64)

    def held_out(self, x: Floats, influence: Influence) -> Correction:
        """At the first training rows x, each left out in turn, with its `influence` on the others undone."""
        rows, influence = np.arange(len(x)), influence.over(self.unit)
        z = self.search.project(x)
        near = self.search.nearest_others(z, self.count, rows)
        residuals = [
            influence.undone(self.residual[near[few]], rows[few], near[few]) for few in blocks(len(z), _BLOCK)
        ]
        return self._krige(z, near, np.concatenate(residuals), np.float32)

    def _krige(self, z: Floats, neighbours: Ints, residuals: Floats, dtype: type[np.floating]) -> Correction:
        def of_block(rows: slice) -> Floats:
            near, values = neighbours[rows], residuals[rows]
            offsets = self.search.points[near] - z[rows, None]
            kriged = Kriging(offsets, values, self.noise[near], self.variances, self.softening, dtype)
            # Half of a neighbour's say follows its weight, and half is shared equally.
            say = np.abs(kriged.weights) + 1e-6
            say = say / say.sum(axis=1, keepdims=True) + 1 / self.count
            return np.array([kriged.mean, kriged.variance, np.vecdot(np.abs(values), say) / 2])

        shift, variance, error = by_blocks(of_block, (3, len(z)), _BLOCK)
        return Correction(shift * self.unit, np.log(variance), np.log(error + 1e-3))

    def is_sound(self) -> bool:
        rows = len(self.search.points)
        return 0 < self.count <= min(rows, _MOST_NEIGHBOURS) and have_length(rows, self.residual, self.noise)


@stored("metric")
@dataclass(frozen=True)
class Metric:
    """What is tuned of a `NearestNeighbourGP`: the `matrix` (d, k) that projects rows, and `variances`."""

    matrix: Floats
    variances: Floats

    def fit(self, residuals: Observations) -> NearestNeighbourGP:
        search, unit = NeighbourSearch.under(residuals.x, self.matrix), _unit(residuals)
        residual, noise = (residuals.t / unit).astype(np.float32), residuals.noise.astype(np.float32)
        return NearestNeighbourGP(search, _NEIGHBOURS, self.variances, SOFTENING, residual, noise, unit)


def _unit(residuals: Observations) -> float:
    return float(np.abs(residuals.t).mean() * DEVIATIONS_PER_MEAN_SIZE + TINY)


def search_metric(
    residuals: Observations, influence: Influence, kernel: Kernel, most_columns: int, progress: Progress
) -> Metric | None:
    """For the held-out `residuals` of a GP with that kernel; None if neighbours say nothing that it did not.

    That is judged at the end on the first rows, which the metric is not tuned to predict.
    """
    affordable = int((len(residuals) / _ROWS_PER_PARAMETER) ** 0.5)
    columns = kernel.leading_columns(min(affordable, most_columns))
    unit = _unit(residuals)
    data = Observations(residuals.x.take(columns, axis=1), residuals.t / unit, residuals.noise)
    checked = min(len(data) // 4, _CHECKED_ROWS)

    # The metric seldom moves far from its start, and any term may be the one that has the detail.
    starts = [term.inverse_lengths[columns] for term in kernel.terms]
    in_units, judged = influence.over(unit), np.arange(checked, len(data))[:_START_ROWS]
    learners = [MetricLearner(data, in_units, start) for start in starts]
    agreements = [each.agreement(judged) for each in learners]
    if max(agreements) < _LEAST_AGREEMENT:
        return None
    learner = learners[np.argmax(agreements)]
    for done in range(1, ROUNDS + 1):
        gain = learner.run_round(first_row=checked)
        if done >= _PROBE_ROUNDS and gain < _LEAST_GAIN:
            return None
        progress(done / ROUNDS, "")

    metric = Metric(np.eye(residuals.x.shape[1])[:, columns] @ learner.search().metric, learner.variances)
    correction = metric.fit(residuals).held_out(residuals.x[:checked], influence)
    before = residuals.t[:checked]
    helps = np.abs(before - correction.shift).sum() <= (1 - _LEAST_GAIN / 2) * np.abs(before).sum()
    return metric if helps else None
