"""Learning the nearest-neighbour GP's metric and variances by Adam, on shuffled rows' leave-one-out loss."""

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.gp.influence import Influence
from qgp.core.gp.kernels import SOFTENING
from qgp.core.gp.kriging import Kriging
from qgp.core.gp.observations import Observations
from qgp.core.gp.search import NeighbourSearch
from qgp.core.numerics.arrays import TINY, blocks, normal_scores
from qgp.core.numerics.parallel import each

ROUNDS = 10
"""The neighbours are found again for each."""

_STEPS, _BATCH = 12, 192  # in a round
_NEIGHBOURS = 32  # fewer than in a prediction, which hardly changes the best metric
_BLOCK = 48  # rows whose small matrices fit in the processor's cache
_START_LOG_VARIANCES = -1.5, -1.5, -0.7  # half is noise, and the two terms share the rest
_LEAST_VARIANCES = np.array([0, 0, 1e-3])  # some noise keeps repeated rows solvable
# The residuals hold finer detail than the first GP did, so its lengths are halved, and none is endless.
_START_SHARPENING, _START_INVERSE_LENGTH = 2, 0.1
_LOG_RANGE = -8, 6
# Adam's rates. Faster steps gain nothing, and end at another metric after any slight change of the rows.
# The mixing matrix has many entries, so each moves more slowly, and more so when it is wide.
_RATE, _MIXING_RATE, _WIDE = 0.12, 0.025, 100
_MEAN_UPDATE, _SQUARE_UPDATE, _EPSILON = 0.2, 0.05, 1e-9


class MetricLearner:
    """The metric is diag(inverse lengths) · (I + mixing), so it can follow ratios and differences of columns.

    The parameters are the three log variances, the log inverse lengths, and the mixing matrix.
    """

    def __init__(self, data: Observations, influence: Influence, inverse_lengths: Floats) -> None:
        self._data, self._influence = data, influence
        self._width = width = len(inverse_lengths)
        start = np.log(_START_SHARPENING * inverse_lengths + _START_INVERSE_LENGTH)
        self._parameters = np.r_[_START_LOG_VARIANCES, start, np.zeros(width * width)]
        mixing_rate = _MIXING_RATE * min(1, _WIDE / width)
        self._rates = np.r_[np.full(3 + width, _RATE), np.full(width * width, mixing_rate)]
        self._mean, self._square = np.zeros((2, len(self._parameters)))
        self._done = 0

    @property
    def variances(self) -> Floats:
        return np.asarray(np.exp(self._parameters[:3]) + _LEAST_VARIANCES)

    @property
    def _inverse_lengths(self) -> Floats:
        return np.asarray(np.exp(self._parameters[3 : 3 + self._width]))[:, None]

    @property
    def _metric(self) -> Floats:
        mixing = self._parameters[3 + self._width :].reshape(self._width, self._width)
        return np.asarray(self._inverse_lengths * (np.eye(self._width) + mixing))

    def search(self) -> NeighbourSearch:
        return NeighbourSearch.fit(self._data.x, self._metric)

    def agreement(self, rows: Ints) -> float:
        """The correlation between these rows' t and what their neighbours predict, as the metric is now."""
        neighbours, t = self._neighbours(rows), self._data.t[rows]
        means = [self._krige(rows[few], neighbours[few])[0].mean for few in blocks(len(rows), _BLOCK)]
        found, wanted = normal_scores(np.concatenate(means)), normal_scores(t)
        return float(found @ wanted / (np.linalg.norm(found) * np.linalg.norm(wanted) + TINY))

    def run_round(self, first_row: int) -> float:
        """Some steps, on the next rows from `first_row` on. Returns the share of |t| that was explained."""
        turn = self._done * _BATCH + np.arange(_STEPS * _BATCH)
        rows = first_row + turn % (len(self._data) - first_row)
        neighbours = self._neighbours(rows)
        error = sum(self._step(rows[batch], neighbours[batch]) for batch in blocks(len(rows), _BATCH))
        return float(1 - error / (np.abs(self._data.t[rows]).sum() + TINY))

    def _neighbours(self, rows: Ints) -> Ints:
        search = self.search()
        return search.nearest_others(search.points[rows], _NEIGHBOURS, rows)

    def _step(self, rows: Ints, neighbours: Ints) -> float:
        """Returns the sum of |error| before the step."""
        found = each(lambda few: self._gradient(rows[few], neighbours[few]), blocks(len(rows), _BLOCK))
        gradients, errors = zip(*found, strict=True)
        self._descend(np.sum(gradients, axis=0))
        return float(sum(errors))

    def _krige(self, rows: Ints, neighbours: Ints) -> tuple[Kriging, Floats]:
        """These rows, from their neighbours; and the neighbours' offsets (b, m, d) in x."""
        data, metric = self._data, self._metric
        offsets = data.x[neighbours] - data.x[rows, None]
        values = self._influence.undone(data.t[neighbours], rows, neighbours)
        kriged = Kriging(
            offsets @ metric, values, data.noise[neighbours], self.variances, SOFTENING, np.float32
        )
        return kriged, offsets

    def _gradient(self, rows: Ints, neighbours: Ints) -> tuple[Floats, float]:
        """Of these rows' loss; and their sum of |error|."""
        data = self._data
        kriged, offsets = self._krige(rows, neighbours)
        by_variances, by_points = kriged.gradients(data.t[rows], data.noise[rows])
        by_metric = offsets.reshape(-1, self._width).T @ by_points[:, :-1].reshape(-1, self._width)
        by_lengths = np.vecdot(by_metric, self._metric)
        by_mixing = self._inverse_lengths * by_metric
        error = float(np.abs(data.t[rows] - kriged.mean).sum())
        return np.r_[by_variances, by_lengths, by_mixing.ravel()], error

    def _descend(self, gradient: Floats) -> None:
        """One step of Adam, at a rate that falls to 0 by the last."""
        self._mean += _MEAN_UPDATE * (gradient - self._mean)
        self._square += _SQUARE_UPDATE * (gradient**2 - self._square)
        rates = self._rates * (1 - self._done / (ROUNDS * _STEPS))
        self._parameters -= rates * self._mean / np.sqrt(self._square + _EPSILON)
        np.clip(self._parameters, *_LOG_RANGE, out=self._parameters)
        self._done += 1
