"""The covariance of the GP mean."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from typing import Literal

import numpy as np

from qgp.core.auto.ramps import Ramps
from qgp.core.data import Floats

Profile = Literal["gaussian", "smooth", "rough"]

_SOFT = 1e-6  # added to r², so that rounding near r = 0 is not magnified by the square root


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between the rows of a (..., n, d) and b (..., m, d), as one matrix product."""
    left = np.concatenate([-2 * a, (a * a).sum(-1, keepdims=True), np.ones_like(a[..., :1])], axis=-1)
    right = np.concatenate([b, np.ones_like(b[..., :1]), (b * b).sum(-1, keepdims=True)], axis=-1)
    squares: Floats = left @ right.swapaxes(-1, -2)
    return squares


def correlation(profile: Profile, squares: Floats) -> Floats:
    """The correlation at squared distances r², which are overwritten.

    gaussian: exp(−r²/6). smooth (Matérn 5/2): (1 + r + r²/3) exp(−r). rough (Matérn 1/2): exp(−r).
    """
    if profile == "gaussian":
        squares *= -1 / 6
        return np.exp(squares, out=squares)
    squares += _SOFT
    r = np.sqrt(np.abs(squares, out=squares), out=squares)
    if profile == "rough":
        return np.exp(np.negative(r, out=r), out=r)
    polynomial = r * (1 / 3)
    polynomial += 1
    polynomial *= r
    polynomial += 1
    polynomial *= np.exp(np.negative(r, out=r), out=r)
    return polynomial


def correlation_and_slope(profile: Profile, squares: Floats) -> tuple[Floats, Floats]:
    """`correlation`, and −2 times its derivative in r²."""
    if profile == "gaussian":
        value = correlation(profile, squares)
        return value, value * (1 / 3)
    squares += _SOFT
    r = np.sqrt(np.abs(squares, out=squares), out=squares)
    decay = np.negative(r)
    np.exp(decay, out=decay)
    if profile == "rough":
        return decay, np.divide(decay, r, out=r)
    slope = r + 1
    slope *= decay
    r *= r
    r *= decay
    r *= 1 / 3
    r += slope
    slope *= 1 / 3
    return r, slope


@dataclass(frozen=True)
class Rows:
    """Encoded rows x (n, d) as a kernel sees them.

    ranks: (n, d), each column's rank, on about the scale of a standardised column.
    explicit: a constant, x and the ramps.
    """

    x: Floats
    ranks: Floats
    explicit: Floats

    def __getitem__(self, rows: slice) -> "Rows":
        return Rows(self.x[rows], self.ranks[rows], self.explicit[rows])


@dataclass(frozen=True)
class Basis:
    """Makes `Rows`. A column's ramps, summed and times `stretch`, are its rank."""

    ramps: Ramps
    stretch: Floats

    @classmethod
    def fit(cls, x: Floats, count: int) -> "Basis":
        ramps = Ramps.fit(x, count)
        steps = np.bincount(ramps.column, minlength=x.shape[1])
        return cls(ramps, np.minimum(1.4 * steps, 3.4) / np.sqrt(np.maximum(steps, 1)))

    @cached_property
    def _sums(self) -> Floats:
        return np.eye(len(self.stretch))[self.ramps.column] * self.stretch

    def __call__(self, x: Floats) -> Rows:
        ramps = self.ramps(x)
        return Rows(x, ramps @ self._sums, np.concatenate([np.ones((len(x), 1)), x, ramps], axis=1))


@dataclass(frozen=True)
class Term:
    """variance · correlation(‖rate · (a − b)‖²), with one rate (an inverse length) per column.

    The rough term compares ranks, so that it finds detail where rows are dense, as a tree would.
    """

    profile: Profile
    variance: float
    rate: Floats

    def scaled(self, rows: Rows) -> Floats:
        return (rows.ranks if self.profile == "rough" else rows.x) * self.rate


@dataclass(frozen=True)
class Kernel:
    """Stationary terms, plus explicit features with independent Gaussian weights, plus noise.

    variances: the prior variances of those weights, one per column of `Rows.explicit`.
    """

    basis: Basis
    terms: tuple[Term, ...]
    variances: Floats
    noise: float

    @cached_property
    def variance(self) -> float:
        """Of the stationary terms at one point. `_SOFT` makes it a little less than their variances' sum."""
        return sum(term.variance * float(correlation(term.profile, np.zeros(1))[0]) for term in self.terms)

    @cached_property
    def jitter(self) -> float:
        """Added to the noise: more than the rounding error of the kernel's values, which grows with rates."""
        return 1e-12 * float(self.variances.sum()) + sum(
            (1e-8 if term.profile == "rough" else 1e-12)
            * term.variance
            * (1 + float(term.rate @ term.rate) / 10)
            for term in self.terms
        )

    @cached_property
    def least_variance(self) -> float:
        """Of a new row: far enough above rounding error that the batch it came in has no say in its scale."""
        return self.noise + 100 * self.jitter

    @property
    def sensitivity(self) -> Floats:
        """For each column of x, about how far the mean moves when it does."""
        width, column = len(self.basis.stretch), self.basis.ramps.column
        ramps = np.bincount(column, self.variances[1 + width :], width) / np.bincount(
            column, None, width
        ).clip(1)
        stationary = sum(term.variance * -np.expm1(-(term.rate**2) / 3) for term in self.terms)
        return np.asarray(np.sqrt(stationary + ramps / 4))

    def against(self, points: Rows) -> Callable[[Rows], Floats]:
        """The function from n rows to the stationary kernel (n, m) between them and the m points."""
        scaled = [term.scaled(points) for term in self.terms]
        anchors = [np.vstack([-2 * z.T, (z * z).sum(axis=1), np.ones(len(z))]) for z in scaled]

        def cross(rows: Rows) -> Floats:
            values = []
            for term, anchor in zip(self.terms, anchors, strict=True):
                z = term.scaled(rows)
                left = np.concatenate([z, rows.explicit[:, :1], np.vecdot(z, z)[:, None]], axis=1)
                values.append(correlation(term.profile, left @ anchor))
                values[-1] *= term.variance
            return reduce(iadd, values)

        return cross
