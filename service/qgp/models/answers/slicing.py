"""From encoded rows to numbers: each is a slice of a row's distribution, taken a block of rows at a time."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.distributions import Clipped, Distribution
from qgp.core.distributions.slices import Means, moments, quantiles_above
from qgp.core.fit import Predictor
from qgp.models.answers.chunks import level_blocks, row_blocks
from qgp.models.answers.joint import Joint, quantiles_of_sums

_MOMENT_ARRAYS = 8  # moments take about so many times the memory of quantiles


@dataclass(frozen=True)
class Slicer:
    """A predictor within the user's bounds. What takes in a case that never ends is infinite."""

    predictor: Predictor
    lower: float | None
    upper: float | None

    def distribution(self, x: Floats) -> Distribution:
        distribution = self.predictor.predict(x)
        if self.lower is None and self.upper is None:
            return distribution
        lower = -np.inf if self.lower is None else self.lower
        return Clipped(distribution, lower, np.inf if self.upper is None else self.upper)

    def distributions(self, x: Floats) -> Iterator[tuple[slice, Distribution]]:
        return ((rows, self.distribution(x[rows])) for rows in row_blocks(len(x)))

    def quantiles(self, x: Floats, levels: Floats) -> Floats:
        if len(x) == 1:
            return self.distribution(x).quantiles(levels)
        quantiles = np.empty((len(x), len(levels)))
        for rows, distribution in self.distributions(x):
            for block in level_blocks(len(levels), len(distribution)):
                quantiles[rows, block] = distribution.quantiles(levels[block])
        return quantiles

    def quantiles_above(self, x: Floats, levels: Floats, floor: Floats) -> tuple[Floats, Floats]:
        """Quantiles given that Y is above each row's `floor`, and the probability that it is not."""
        quantiles, passed = np.empty((len(x), len(levels))), np.empty(len(x))
        for rows, distribution in self.distributions(x):
            passed[rows] = distribution.cdf(floor[rows])
            for block in level_blocks(len(levels), len(distribution)):
                quantiles[rows, block] = quantiles_above(distribution, floor[rows], levels[None, block])
        return quantiles, passed

    def cdf(self, x: Floats, y: Floats) -> Floats:
        levels = np.empty(len(x))
        for rows, distribution in self.distributions(x):
            levels[rows] = distribution.cdf(y[rows])
        return levels

    def means(self, x: Floats, levels: Floats) -> Means:
        mean, deviation = np.empty((2, len(x)))
        below, above = np.empty((2, len(x), len(levels)))
        for rows, distribution in self.distributions(x):
            for block in level_blocks(len(levels), _MOMENT_ARRAYS * len(distribution)):
                found = moments(distribution, levels[block])
                mean[rows], deviation[rows], below[rows, block], above[rows, block] = found
        return Means(mean, deviation, below, above)

    def samples(self, x: Floats, count: int, seed: int | None, joint: bool) -> Floats:
        rng = np.random.default_rng(_seed_of(x) if seed is None else seed)
        if joint and len(x):
            return self._joint(x).samples(count, rng)
        samples = np.empty((len(x), count))
        for rows, distribution in self.distributions(x):
            for block in level_blocks(count, len(distribution)):
                samples[rows, block] = distribution.samples(block.stop - block.start, rng)
        return samples

    def totals(self, x: Floats, key: Ints, levels: Floats, draws: int) -> Floats:
        """(keys, τ), where `key` numbers the rows' keys from 0. A key with one row needs no draws."""
        sizes = np.bincount(key)
        quantiles, alone = np.empty((len(sizes), len(levels))), sizes[key] == 1
        quantiles[key[alone]] = self.quantiles(x[alone], levels)
        if not alone.all():
            summed, own = np.unique(key[~alone], return_inverse=True)
            quantiles[summed] = quantiles_of_sums(x[~alone], own, levels, draws, self._joint)
        return quantiles

    def _joint(self, x: Floats) -> Joint:
        return Joint(x, self.distribution, self.predictor.copula(x))


def _seed_of(x: Floats) -> int:
    """A digest of encoded rows, so the same for a table in any shape or file."""
    digest = hashlib.sha256(str(x.shape).encode())
    for rows in row_blocks(len(x)):
        digest.update(np.nan_to_num(x[rows], nan=np.inf).tobytes())  # NaN has many bit patterns
    return int.from_bytes(digest.digest())
