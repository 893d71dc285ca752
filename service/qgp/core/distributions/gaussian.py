"""The normal distribution, which the paper's methods answer with."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.distributions.base import Distribution, normal_score
from qgp.core.distributions.normal_integrals import FARTHEST_SCORE, polynomial_integrals, scores_of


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

    def take(self, rows: Ints) -> "Gaussian":
        return Gaussian(self.mean[rows], self.deviation[rows])

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        line = (self.mean - centre)[:, None], self.deviation[:, None]
        return polynomial_integrals(line, np.array(-FARTHEST_SCORE), scores_of(tau))
