"""Exact Gaussian-process algebra for many series, in time and memory linear in the rows.

Each series has its own covariance

    k(i, j) = Σ_d variance[d] · basis[i, d] · basis[j, d] · exp(−rate[d] · |time[i] − time[j]|)

plus noise: a regression on D columns whose coefficients drift. What earlier rows say of later ones then
passes through D numbers, as in a Kalman filter. The filter takes a block of rows from many series at a
time, so that the work is in matrix products rather than in Python.

Shapes: k series in a block, B rows of each, D columns, R right-hand sides.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from qgp.core.data import Floats, Ints

PADDING = -1
"""The row index that fills a block where a series has run out of rows."""

BLOCK_ROWS = 40
"""Rows of one series in a block. Shorter blocks cost more Python, and longer ones more arithmetic."""

JITTER = 1e-11
"""Noise added as a share of the prior variance, which keeps a block positive definite under rounding."""

_BLOCK_CELLS = 1280  # rows of all series in a block, few enough to stay in the processor's cache
_MOST_DECAY = 600 / BLOCK_ROWS  # of rate × gap, so that exp of a block's sum is finite; it leaves 3e-7


def layout(series: Ints) -> Iterator[Ints]:
    """Cut rows that are in order of series and then time, into (k, B) blocks in a valid order."""
    _, starts, counts = np.unique(series, return_index=True, return_counts=True)
    longest_first = np.argsort(-counts, kind="stable")
    starts, counts = starts[longest_first], counts[longest_first]
    at = 0
    while at < len(counts):
        rounds = -(-counts[at] // BLOCK_ROWS)
        width = -(-counts[at] // rounds)
        batch = slice(at, at + _BLOCK_CELLS // max(width, BLOCK_ROWS // 4))
        for done in range(0, counts[at], width):
            going = counts[batch] > done
            offsets = np.arange(done, min(done + width, counts[at]))
            real = offsets < counts[batch][going, None]
            yield np.where(real, starts[batch][going, None] + offsets, PADDING)
        at = batch.stop


@dataclass(frozen=True)
class Block:
    """Consecutive rows of k series, with their covariance in factored form.

    rows: (k, B), with `PADDING` at the end. members: (k,), the series.
    reads: (k, B, D), the basis, decayed from the series' row before the block.
    undone: (k, B, D), the basis over that decay, so that reads[i] · undone[j] spans rows j <= i.
    writes: (k, B, D), the basis, decayed to the block's last row.
    decay: (k, D), over the whole block.
    """

    rows: Ints
    members: Ints
    reads: Floats
    undone: Floats
    writes: Floats
    decay: Floats

    @classmethod
    def of(cls, rows: Ints, members: Ints, gaps: Floats, basis: Floats, rates: Floats) -> "Block":
        """gaps: (k, B), the time since the series' previous row. basis: (k, B, D)."""
        real = (rows != PADDING)[..., None]
        exponents = np.minimum(gaps[..., None] * real * rates, _MOST_DECAY)
        so_far = np.exp(-np.tri(rows.shape[1]) @ exponents)
        basis = basis * real
        undone = basis / so_far
        return cls(rows, members, basis * so_far, undone, undone * so_far[:, -1:], so_far[:, -1])

    def gather(self, values: Floats, fill: float = 0.0) -> Floats:
        """The block's rows of an (n, ...) array."""
        taken = values[self.rows]
        taken[self.rows == PADDING] = fill
        return taken

    def scatter(self, values: Floats, into: Floats) -> None:
        real = self.rows != PADDING
        into[self.rows[real]] = values[real]


def blocks_of(
    time: Floats, series: Ints, basis: Floats, rates: Floats, last: Floats | None = None
) -> list[Block]:
    """The blocks of rows that are in order of series and then time.

    `last` (series,) is each series' moment before these rows, if a filter has had any.
    """
    first = np.diff(series, prepend=-1) != 0
    previous = np.roll(time, 1)
    previous[first] = time[first] if last is None else last[series[first]]
    gaps = np.maximum(time - previous, 0)
    return [Block.of(grid, series[grid[:, 0]], gaps[grid], basis[grid], rates) for grid in layout(series)]


@dataclass(frozen=True)
class Factor:
    """whitener: (k, B, B), the inverse Cholesky factor of a block's covariance given the earlier rows.

    gain: (k, B, D), the covariance of the whitened rows with the coefficients after the block.
    """

    whitener: Floats
    gain: Floats


class Filter:
    """What the rows so far say of each series' coefficients, at the time of its latest row.

    variances: (series, D). One may be negative if the sum is still a covariance.
    mean: (series, D, R), for each right-hand side.
    explained: (series, D, D), the prior covariance less the posterior one.
    """

    def __init__(self, variances: Floats, sides: int) -> None:
        count, width = variances.shape
        self.variances = variances
        self.mean = np.zeros((count, width, sides))
        self.explained = np.zeros((count, width, width))

    def observe(self, block: Block, noise: Floats, values: Floats) -> tuple[Factor, Floats]:
        """Take in (k, B, R) values with (k, B) noise variances. Also returns the values whitened."""
        factor = self._factor(block, noise)
        shocks = factor.whitener @ (values - block.reads @ self.mean[block.members])
        self._advance(block, factor, shocks)
        return factor, shocks

    def simulate(self, block: Block, noise: Floats, shocks: Floats) -> Floats:
        """The inverse of `observe`: the values that have these (k, B, R) whitened ones."""
        factor = self._factor(block, noise)
        values = block.reads @ self.mean[block.members] + np.linalg.inv(factor.whitener) @ shocks
        self._advance(block, factor, shocks)
        return values

    def _factor(self, block: Block, noise: Floats) -> Factor:
        variances = self.variances[block.members, None, :]
        explained = self.explained[block.members]
        known = block.reads @ explained
        # Only the lower triangle is meaningful, and only it is read.
        covariance = (block.reads * variances) @ block.undone.mT
        diagonal = np.einsum("kii->ki", covariance)
        diagonal += noise + JITTER * diagonal
        covariance -= known @ block.reads.mT
        whitener = _invert_roots(covariance)
        gain = whitener @ (block.writes * variances - known * block.decay[:, None, :])
        explained *= block.decay[:, :, None] * block.decay[:, None, :]
        self.explained[block.members] = explained + gain.mT @ gain
        return Factor(whitener, gain)

    def _advance(self, block: Block, factor: Factor, shocks: Floats) -> None:
        decayed = self.mean[block.members] * block.decay[:, :, None]
        self.mean[block.members] = decayed + factor.gain.mT @ shocks


def _invert_roots(covariances: Floats) -> Floats:
    """Overwrite each lower triangle with its inverse Cholesky factor. numpy has no batched form of this."""
    for matrix in covariances:
        root, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("A block's covariance is not positive definite.")
        matrix[:] = lapack.dtrtri(root, overwrite_c=True)[0].T
    return covariances
