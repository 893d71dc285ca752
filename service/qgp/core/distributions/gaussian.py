"""The normal distribution, which the paper's methods answer with."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.distributions.base import Distribution, normal_score


@dataclass(frozen=True)
class Gaussian(Distribution):
    """N(mean, deviation²), both (n,). A deviation of 0 is a point mass."""

    mean: Floats
    deviation: Floats

    def __len__(self) -> int:
        return len(self.mean)

    def invert(self, tau: Floats) -> Floats:
        return self.mean[:, None] + self.deviation[:, None] * normal_score(tau)

    def cdf(self, y: Floats) -> Floats:
        point = np.where(y < self.mean, -np.inf, np.inf)
        with np.errstate(over="ignore"):
            score = np.divide(y - self.mean, self.deviation, out=point, where=self.deviation > 0)
        return np.asarray(special.ndtr(score))
