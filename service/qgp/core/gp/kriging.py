"""A batch of small GPs, each of which predicts one row from its neighbours."""

import numpy as np

from qgp.core.data import Floats
from qgp.core.gp.correlations import distances, in_precision, matern52_polynomial
from qgp.core.numerics.linalg import squared_distances

_DEGREES = 4.0  # of the Student t loss, so that a wild row does not steer the metric


class Kriging:
    """Each GP predicts the origin from `values` (b, m) at `offsets` (b, m, k).

    variances: of a Matérn 5/2 term, a Matérn 1/2 term and the noise. `noise` (b, m) multiplies the last.
    dtype: that of the covariances. Single precision is enough for all but a prediction.
    """

    def __init__(
        self,
        offsets: Floats,
        values: Floats,
        noise: Floats,
        variances: Floats,
        softening: float,
        dtype: type[np.floating] = np.float64,
    ) -> None:
        self._z = np.concatenate([offsets, np.zeros_like(offsets[:, :1])], axis=1)
        self._noise, self._variances = noise, variances
        self._s = distances(in_precision(squared_distances(self._z, self._z), dtype) + softening)
        self._decay = np.exp(-self._s)
        covariance = matern52_polynomial(self._s)
        covariance *= float(variances[0])
        covariance += float(variances[1])
        covariance *= self._decay

        among = covariance[:, :-1, :-1].astype(float, copy=False)  # lest a little noise be rounded away
        cross, own = covariance[:, :-1, -1], covariance[:, -1, -1]
        np.einsum("bii->bi", among)[...] += variances[2] * noise
        solved = np.linalg.solve(among, np.stack([cross, values], axis=2))
        self.weights, self._alpha = solved.transpose(2, 0, 1)
        self.mean = np.einsum("bm,bm->b", self.weights, values)
        self.latent = np.maximum(own - np.einsum("bm,bm->b", self.weights, cross), 0)
        self.variance = self.latent + variances[2]

    def gradients(self, truth: Floats, own_noise: Floats) -> tuple[Floats, Floats]:
        """Of the Student t loss of `truth`: in the log variances (3,), and in the points (b, m + 1, k)."""
        smooth_variance, rough_variance, noise_variance = self._variances.tolist()
        error = truth - self.mean
        variance = self.latent + noise_variance * own_noise
        by_error = (_DEGREES + 1) * error / (_DEGREES * variance + error**2)
        by_variance = (1 - by_error * error) / (2 * variance)

        # The loss changes by uᵀ dK v.
        u = np.concatenate([-self.weights, np.ones((len(error), 1))], axis=1)
        v = by_variance[:, None] * u
        v[:, :-1] -= by_error[:, None] * self._alpha
        pairs = np.stack([u, v], axis=2, dtype=self._s.dtype) @ np.stack([v, u], axis=1, dtype=self._s.dtype)
        pairs *= self._decay
        times_s = pairs * self._s

        by_rough = pairs.sum()
        by_smooth = by_rough + times_s.sum() + np.vdot(times_s, self._s) / 3
        by_noise = np.vdot(u * v, np.c_[self._noise, own_noise])
        by_log_variances = self._variances * [by_smooth / 2, by_rough / 2, by_noise]

        # Each term's slope, as in `correlation_and_slope`, in place.
        times_s += pairs
        times_s *= smooth_variance / 3
        pairs /= self._s
        pairs *= rough_variance
        pairs += times_s
        return by_log_variances, pairs @ self._z - pairs.sum(axis=2)[..., None] * self._z
