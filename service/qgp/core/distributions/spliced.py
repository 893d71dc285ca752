"""One distribution up to a value, and another's tail from there on."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions.base import Distribution


@dataclass(frozen=True)
class Spliced(Distribution):
    """The `body` for the levels up to `passed` (n,), its mass below the `joint`; then the `tail`'s quantiles.

    The tail has no mass below the joint.
    """

    body: Distribution
    tail: Distribution
    joint: float
    passed: Floats
    _per_row = "body", "tail", "passed"

    def invert(self, tau: Floats) -> Floats:
        body = np.minimum(self.body.invert(tau), self.joint)
        return np.where(tau <= self.passed[:, None], body, self.tail.invert(tau))

    def cdf(self, y: Floats) -> Floats:
        return np.where(y < self.joint, self.body.cdf(y), np.maximum(self.tail.cdf(y), self.passed))

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        in_body = np.minimum(tau, self.passed[:, None])
        of_tail = self.tail.partial_moments(tau, centre) - self.tail.partial_moments(in_body, centre)
        return np.asarray(self.body.partial_moments(in_body, centre) + of_tail)
