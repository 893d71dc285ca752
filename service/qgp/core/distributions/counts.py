"""The negative binomial distribution, for counts over an exposure."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.distributions.base import Distribution

_LARGEST = 2.0**52  # beyond it, floats skip whole numbers


@dataclass(frozen=True)
class NegativeBinomial(Distribution):
    """With a `mean` (n,) and the variance mean + mean²/shape. A large `shape` (n,) gives Poisson's."""

    mean: Floats
    shape: Floats
    _per_row = "mean", "shape"

    def invert(self, tau: Floats) -> Floats:
        """By bisection, whose steps are a row's own whatever τ is. So the quantiles are exactly ordered."""
        tau = np.broadcast_to(tau, (len(self), tau.shape[1]))
        chance, start = self._chance, np.ceil(np.minimum(self.mean, _LARGEST))
        quantiles = np.zeros(tau.shape)
        rows, columns = np.nonzero(tau > _cdf(np.zeros(len(self)), self.shape, chance)[:, None])
        low, high = np.zeros(len(rows)), np.full(len(rows), np.inf)
        while len(rows):
            guess = np.where(np.isinf(high), np.maximum(2 * low, start[rows]), np.floor((low + high) / 2))
            is_reached = _cdf(guess, self.shape[rows], chance[rows]) >= tau[rows, columns]
            low, high = np.where(is_reached, low, guess), np.where(is_reached, guess, high)
            quantiles[rows, columns] = np.minimum(high, _LARGEST)
            is_open = (high - low > 1) & (low < _LARGEST)
            rows, columns, low, high = rows[is_open], columns[is_open], low[is_open], high[is_open]
        return quantiles

    def cdf(self, y: Floats) -> Floats:
        return _cdf(np.floor(np.minimum(y, _LARGEST)), self.shape, self._chance)

    def log_chance(self, y: Floats) -> Floats:
        """Of each row's count (n,)."""
        ways = -special.betaln(y + 1, self.shape) - np.log(y + self.shape)
        of_none = -self.shape * np.log1p(self.mean / self.shape)
        return np.asarray(of_none + ways + special.xlogy(y, self._chance))

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        """A count weighted by its size is 1 more than one whose shape is larger by 1."""
        mean, shape, chance, centre = (
            each[:, None] for each in (self.mean, self.shape, self._chance, centre)
        )
        last = self.invert(np.where(tau < 1, tau, 0))
        mass, sized, paired = (
            np.where(tau < 1, _cdf(last - 1 - more, shape + more, chance), 1) for more in range(3)
        )
        first = mean * sized + last * (tau - mass)
        second = mean**2 * (1 + 1 / shape) * paired + mean * sized + last**2 * (tau - mass)
        return np.stack([first - centre * tau, second - 2 * centre * first + centre**2 * tau])

    @property
    def _chance(self) -> Floats:
        """That of one more, in the terms of trials."""
        return self.mean / (self.mean + self.shape)


def _cdf(count: Floats, shape: Floats, chance: Floats) -> Floats:
    return np.where(count < 0, 0.0, special.betaincc(np.maximum(count, 0) + 1, shape, chance))
