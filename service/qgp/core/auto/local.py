"""A GP on each row's nearest neighbours, which recovers the detail that support points smooth away."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.auto.kernel import squared_distances
from qgp.core.auto.neighbours import Neighbours
from qgp.core.auto.numerics import blocks
from qgp.core.data import Floats, Ints, Progress

WIDTH = 16  # the most dimensions that the metric keeps
_COUNT = 48  # neighbours in a prediction
_TUNING_COUNT = 32
_DEGREES = 4.0
_ROUNDS, _STEPS, _BATCH = 10, 12, 192
_PROBE_ROUNDS = 2
_WORTH = 0.008  # the least fall in mean |residual| that pays for the slower predictions


@dataclass(frozen=True)
class Local:
    """Kriging of the global GP's `residual` (n,), which is in multiples of `unit`.

    variances: of the smooth term, the rough term and the noise.
    noise: (n,), what multiplies each point's noise variance.
    """

    neighbours: Neighbours
    variances: Floats
    residual: Floats
    noise: Floats
    unit: float

    def __call__(self, x: Floats, own: Ints | None = None) -> Floats:
        """(n, 3): the shift of the mean, the log variance, and the log of the neighbours' mean |residual|."""
        z = self.neighbours.project(x)
        index = self.neighbours.nearest(z, _COUNT, own)[1]
        found = np.empty((len(x), 3))
        for rows in blocks(len(x), 32):
            near = index[rows]
            values = self.residual[near].astype(float)
            kriged = Kriging(
                self.neighbours.points[near] - z[rows, None], values, self.noise[near], self.variances
            )
            say = np.abs(kriged.influence) + 1e-6
            size = np.vecdot(np.abs(values), say / say.sum(axis=1, keepdims=True) + 1 / _COUNT) / 2
            found[rows] = np.column_stack(
                [kriged.mean * self.unit, np.log(kriged.variance), np.log(size + 1e-3)]
            )
        return found


class Kriging:
    """A batch of small GPs, each predicting the origin from `values` (b, m) at `offsets` (b, m, k)."""

    def __init__(self, offsets: Floats, values: Floats, noise: Floats, variances: Floats) -> None:
        self.z = np.concatenate([offsets, np.zeros_like(offsets[:, :1])], axis=1)
        self.noise, self.variances = noise, variances
        self.r = np.sqrt(np.abs(squared_distances(self.z, self.z)) + 1e-6)
        self.decay = np.exp(-self.r)
        matrix = self.r * (variances[0] / 3)
        matrix += variances[0]
        matrix *= self.r
        matrix += variances[0] + variances[1]
        matrix *= self.decay
        inner, cross = matrix[:, :-1, :-1], matrix[:, :-1, -1]
        np.einsum("bii->bi", inner)[...] += variances[2] * noise
        self.influence, self.alpha = np.linalg.solve(inner, np.stack([cross, values], axis=2)).transpose(
            2, 0, 1
        )
        self.mean = np.einsum("bm,bm->b", self.influence, values)
        self.latent = np.maximum(matrix[:, -1, -1] - np.einsum("bm,bm->b", self.influence, cross), 0)
        self.variance = self.latent + variances[2]

    def gradients(self, truth: Floats, own_noise: Floats) -> tuple[Floats, Floats]:
        """Of the Student-t loss of `truth`: in the log variances (3,), and in z (b, m + 1, k)."""
        miss, variance = truth - self.mean, self.latent + self.variances[2] * own_noise
        pull = (_DEGREES + 1) * miss / (_DEGREES * variance + miss**2)
        widen = (1 - pull * miss) / (2 * variance)
        # The loss changes by uᵀ dK v.
        u = np.concatenate([-self.influence, np.ones((len(miss), 1))], axis=1)
        v = widen[:, None] * u
        v[:, :-1] -= pull[:, None] * self.alpha
        w = np.stack([u, v], axis=2) @ np.stack([v, u], axis=1)
        w *= self.decay
        rough, scaled = w.sum(), w * self.r
        smooth = rough + scaled.sum() + np.vdot(scaled, self.r) / 3
        noise = np.vdot(u * v, np.c_[self.noise, own_noise])
        scaled += w
        scaled *= self.variances[0] / 3
        w /= self.r
        w *= self.variances[1]
        w += scaled
        return self.variances * [smooth / 2, rough / 2, noise], w @ self.z - w.sum(axis=2)[..., None] * self.z


def fit_local(
    x: Floats,
    columns: Ints,
    residual: Floats,
    noise: Floats,
    rate: Floats,
    rng: np.random.Generator,
    progress: Progress,
) -> Local | None:
    """Learn the metric and variances by Adam, on the leave-one-out loss of random rows.

    The metric, on `columns` of x, is diag(rates) · (I + mixing), so that it can follow ratios and
    differences of columns. Returns None if neighbours say nothing that the global GP did not, as judged
    at the end on the first rows, which the metric is not tuned to predict.
    """
    width, embedding, x = len(columns), np.eye(x.shape[1])[:, columns], x.take(columns, axis=1)
    held = np.arange(min(len(x) // 4, 1500))
    unit = float(np.abs(residual).mean() * 1.25 + 1e-12)
    values = residual / unit
    parameters = np.r_[-1.5, -1.5, -0.7, np.log(2 * rate[columns] + 0.1), np.zeros(width * width)]
    pace = np.r_[np.full(3 + width, 0.2), np.full(width * width, 0.025 * min(1, 100 / width))]
    first, second = np.zeros_like(parameters), np.zeros_like(parameters)

    def unpack() -> tuple[Floats, Floats, Floats]:
        rates, mixing = np.exp(parameters[3 : 3 + width]), parameters[3 + width :].reshape(width, width)
        return (
            np.exp(parameters[:3]) + np.array([0, 0, 1e-3]),
            rates,
            rates[:, None] * (np.eye(width) + mixing),
        )

    for turn in range(_ROUNDS):
        neighbours = Neighbours.fit(x, unpack()[2], WIDTH)
        pool = rng.integers(len(held), len(x), size=_STEPS * _BATCH)
        index = neighbours.nearest(neighbours.points[pool], _TUNING_COUNT, pool)[1]
        missed = 0.0
        for step, rows in enumerate(blocks(len(pool), _BATCH), turn * _STEPS):
            (variances, rates, metric), own, near = unpack(), pool[rows], index[rows]
            offsets = x[near] - x[own, None]
            kriged = Kriging(offsets @ metric, values[near], noise[near], variances)
            missed += np.abs(values[own] - kriged.mean).sum()
            by_variance, by_z = kriged.gradients(values[own], noise[own])
            by_metric = offsets.reshape(-1, width).T @ by_z[:, :-1].reshape(-1, width)
            gradient = np.r_[by_variance, np.vecdot(by_metric, metric), (rates[:, None] * by_metric).ravel()]
            first += 0.2 * (gradient - first)
            second += 0.05 * (gradient**2 - second)
            parameters -= pace * (1 - step / (_ROUNDS * _STEPS)) * first / np.sqrt(second + 1e-9)
            np.clip(parameters, -8, 6, out=parameters)
        gain = 1 - missed / (np.abs(values[pool]).sum() + 1e-12)
        if turn + 1 >= _PROBE_ROUNDS and gain < _WORTH:
            return None
        progress((turn + 1) / _ROUNDS, "")
    variances, _, metric = unpack()
    neighbours = Neighbours.fit(x, metric, WIDTH)
    found = Local(neighbours, variances, values.astype(np.float32), noise.astype(np.float32), unit)
    left = residual[held] - found(x[held], held)[:, 0]
    if np.abs(left).sum() > (1 - _WORTH / 2) * np.abs(residual[held]).sum():
        return None
    return replace(found, neighbours=replace(neighbours, metric=embedding @ neighbours.metric))
