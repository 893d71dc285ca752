"""The tail beyond the follow-up, where it is so long that draws from it would drown the seen values.

A fit then learns only whether a row gets past the follow-up, and the first model's tail goes on from there.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions import Clipped, Distribution, QuantileTable, Spliced
from qgp.core.distributions.gaussian import scores_of
from qgp.core.ensemble.levels import SCORES
from qgp.core.fit import Wrapper
from qgp.core.preprocessing.warps import Warp
from qgp.core.state import stored


@stored("tail")
@dataclass(frozen=True)
class Tail:
    """From `start` on, y is Gaussian under the `warp`, with this `deviation`."""

    start: float
    warp: Warp
    deviation: float

    def after(self, capped: Distribution) -> Distribution:
        """From the distribution of min(y, start). Each row's Gaussian has as much mass past the start."""
        passed = capped.cdf(np.full(len(capped), np.nextafter(self.start, -np.inf)))
        beyond = SCORES - np.clip(scores_of(passed), SCORES[0], SCORES[-1])[:, None]
        values = self.warp.backward(self.warp.forward(np.array([self.start])) + self.deviation * beyond)
        tail = Clipped(QuantileTable(SCORES, values, np.zeros(2)), self.start)
        return Spliced(capped, tail, self.start, passed)


@stored("with_tail")
@dataclass(frozen=True)
class WithTail(Wrapper):
    """A `predictor` that was fitted to values capped at the start of the `tail`."""

    tail: Tail

    def predict(self, x: Floats) -> Distribution:
        return self.tail.after(self.predictor.predict(x))
