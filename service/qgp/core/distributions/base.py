"""The seam between methods and answers: a model maps rows to a `Distribution`, and answers slice it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints

_CRPS_SCORES = np.linspace(-5.0, 5.0, 201)


class Distribution(ABC):
    """p(y | x) for each of n rows. A subclass is a frozen dataclass.

    _per_row: its fields that differ from row to row: arrays (n, ...) and inner distributions.
    """

    _per_row: ClassVar[tuple[str, ...]]

    def __len__(self) -> int:
        return len(getattr(self, self._per_row[0]))

    def take(self: Any, rows: Ints) -> "Distribution":
        """That of these rows, which may repeat."""
        taken = {}
        for name in self._per_row:
            values = getattr(self, name)
            taken[name] = values.take(rows) if isinstance(values, Distribution) else values[rows]
        return cast(Distribution, replace(self, **taken))

    @abstractmethod
    def invert(self, tau: Floats) -> Floats:
        """Quantiles (n, k) at levels (n, k) or (1, k): exactly ordered in τ, and finite but for `never`."""

    @abstractmethod
    def cdf(self, y: Floats) -> Floats:
        """P(Y ≤ y), for one y per row."""

    @abstractmethod
    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        """(2, n, k): the integrals of Q(u) − centre and of its square, from u = 0 to each level.

        Q is the quantile function. Levels (n, k) lie in [0, 1]. A centre (n,) near the mean spares digits.
        """

    def never(self) -> Floats:
        """P(Y = ∞) for each row: that a duration never ends. Quantiles in that last share are infinite."""
        return np.zeros(len(self))

    def quantiles(self, tau: Floats) -> Floats:
        """Quantiles (n, k) at the same k levels for every row."""
        return self.invert(np.asarray(tau, float).reshape(1, -1))

    def samples(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws (n, count)."""
        return self.invert(np.maximum(rng.random((len(self), count)), 2.0**-54))

    def crps(self, y: Floats, cap: Floats | float = np.inf) -> Floats:
        """The continuous ranked probability score (n,) of min(Y, cap): twice the pinball loss over all τ."""
        tau, mass = special.ndtr(_CRPS_SCORES), np.exp(-(_CRPS_SCORES**2) / 2)
        error = np.minimum(y, cap)[:, None] - np.minimum(self.quantiles(tau), np.reshape(cap, (-1, 1)))
        score: Floats = 2 * (error * (tau - (error < 0))) @ (mass / mass.sum())
        return score
