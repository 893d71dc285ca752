"""The covariance of `auto`'s GP: a sum of stationary terms, explicit basis functions and noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd

import numpy as np

from qgp.core.config import Correlation
from qgp.core.data import Floats, Ints
from qgp.core.gp.correlations import correlation, in_precision
from qgp.core.preprocessing.basis import Basis, Rows
from qgp.core.state import stored

SOFTENING = 1e-6
"""Added to a Matérn term's s², so that rounding near s = 0 is not magnified by the square root."""

_ROUNDING = 1e-12  # the relative error of a kernel's values
_ROUNDING_SQUARES = 10  # the sum of squared inverse lengths at which that error has doubled
_CLEAR_OF_JITTER = 1000


@stored("stationary_term")
@dataclass(frozen=True)
class Term:
    """variance · correlation(s), with s² = ‖inverse_lengths · (a − b)‖² + softening.

    on_ranks: whether a and b are the columns' ranks, and not their values.
    mixing: (d, d). It first adds a share of some columns to others, so a length may lie along any direction.
    """

    correlation: Correlation
    variance: float
    inverse_lengths: Floats
    on_ranks: bool
    softening: float
    mixing: Floats | None

    def inputs(self, rows: Rows) -> Floats:
        return rows.ranks if self.on_ranks else rows.x

    def scaled(self, rows: Rows) -> Floats:
        mixed = self.inputs(rows) if self.mixing is None else self.inputs(rows) @ self.mixing
        return mixed * self.inverse_lengths

    @property
    def squares_by_column(self) -> Floats:
        """The s² (d,) of a unit step along each column."""
        squares = self.inverse_lengths**2
        return squares if self.mixing is None else self.mixing**2 @ squares

    def covariance(self, squares: Floats) -> Floats:
        """At squared distances between `scaled` rows, which are overwritten."""
        squares += self.softening
        values = correlation(self.correlation, squares)
        values *= self.variance
        return values

    @property
    def rounding_error(self) -> float:
        squares = float(self.squares_by_column.sum())
        return _ROUNDING * self.variance * (1 + squares / _ROUNDING_SQUARES)


@stored("kernel")
@dataclass(frozen=True)
class Kernel:
    """Stationary terms, plus explicit basis functions with independent Gaussian weights, plus noise.

    explicit_variances: the prior variances of those weights, one per column of `Rows.explicit`.
    noise: the variance of a typical row's noise.
    group_terms: terms that are zero between groups, and so unknown for a new one.
    """

    basis: Basis
    terms: tuple[Term, ...]
    explicit_variances: Floats
    noise: float
    group_terms: tuple[Term, ...]

    @cached_property
    def variance(self) -> float:
        """Of the stationary terms at one point. With softening, a little under their variances' sum."""
        return sum(float(term.covariance(np.zeros(1))[0]) for term in self.terms)

    @cached_property
    def jitter(self) -> float:
        """Added to the noise in a fit: more than the rounding error of the kernel's values."""
        of_terms = sum(term.rounding_error for term in self.terms + self.group_terms)
        return _ROUNDING * float(self.explicit_variances.sum()) + of_terms

    @property
    def irreducible_variance(self) -> float:
        """What no amount of data would tell of a new row: its noise, and its new group's own terms."""
        return self.noise + sum(term.variance for term in self.group_terms)

    @property
    def least_variance(self) -> float:
        """Of a new row: far enough above rounding error that the batch it came in has no say in its scale."""
        return self.irreducible_variance + _CLEAR_OF_JITTER * self.jitter

    @property
    def sensitivity(self) -> Floats:
        """For each column of x, about how far the mean moves when it does."""
        width, column = len(self.basis.stretch), self.basis.piecewise.column
        functions = np.bincount(column, None, width).clip(1)
        additive = np.bincount(column, self.explicit_variances[1 + width :], width) / functions
        stationary = sum(term.variance * -np.expm1(-term.squares_by_column / 3) for term in self.terms)
        return np.asarray(np.sqrt(stationary + additive / 4))

    def leading_columns(self, count: int) -> Ints:
        """The `count` columns with the most `sensitivity`, in their own order."""
        return np.sort(np.argsort(-self.sensitivity, kind="stable")[:count])

    def latent_against(self, points: Floats) -> Callable[[Floats], Floats]:
        """As `against`, for encoded rows, and with the explicit basis functions' part."""
        expanded = self.basis(points)
        stationary, explicit = self.against(expanded), (expanded.explicit * self.explicit_variances).T

        def cross_covariance(x: Floats) -> Floats:
            rows = self.basis(x)
            return np.asarray(stationary(rows) + rows.explicit @ explicit)

        return cross_covariance

    def against(self, points: Rows, dtype: type[np.floating] = np.float64) -> Callable[[Rows], Floats]:
        """The function from n rows to the stationary kernel (n, m) between them and the m points.

        dtype: that of the values. Distances are differences of large squares, and always in double precision.
        """
        # ‖a − b‖² = (a, 1, ‖a‖²) · (−2b, ‖b‖², 1), and the right-hand sides are made once.
        scaled = [term.scaled(points) for term in self.terms]
        rights = [np.vstack([-2 * b.T, (b * b).sum(axis=1), np.ones(len(b))]) for b in scaled]

        def cross_covariance(rows: Rows) -> Floats:
            ones, values = rows.explicit[:, :1], []
            for term, right in zip(self.terms, rights, strict=True):
                a = term.scaled(rows)
                left = np.concatenate([a, ones, np.vecdot(a, a)[:, None]], axis=1)
                values.append(term.covariance(in_precision(left @ right, dtype)))
            return reduce(iadd, values)

        return cross_covariance
