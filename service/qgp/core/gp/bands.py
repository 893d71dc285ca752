"""A stationary term's covariance matrix among some rows, and its derivatives in the term's parameters.

The matrix is symmetric, so it is kept as bands of rows that start at the diagonal. That nearly halves the
work, and a band stays in the processor's cache.
"""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.gp.correlations import correlation_and_slope, in_precision
from qgp.core.gp.kernels import Term
from qgp.core.numerics.arrays import blocks
from qgp.core.numerics.linalg import distance_factors
from qgp.core.preprocessing.basis import Rows

_BAND = 128  # rows; with thinner bands, numpy's overhead would cost more than they save


class _Band(NamedTuple):
    """The correlations and slopes between some `rows` and the `columns` from the first of those on."""

    rows: slice
    columns: slice
    value: Floats
    slope: Floats


class TermMatrix:
    """The term's covariances K (n, n), times `mask` (n, n) if there is one.

    is_constant: whether the term has no lengths, and so only its variance for a parameter, and no slopes.
    """

    def __init__(self, term: Term, rows: Rows, mask: Floats | None, dtype: type[np.floating]) -> None:
        z = term.scaled(rows)
        self.is_constant = mask is not None and not term.inverse_lengths.any()
        self._term, self._rows, self._variance, self._z = term, rows, term.variance, z.astype(dtype)
        bands = blocks(len(z), ceil(len(z) / ceil(len(z) / _BAND)))
        places = [(band, slice(band.start, None)) for band in bands]
        if mask is not None and self.is_constant:
            self._bands = [_Band(*place, value=mask[place], slope=np.empty(0)) for place in places]
        else:
            self._bands = list(_evaluate(term, z, places, mask, dtype))

    def add_to(self, covariance: Floats) -> None:
        """Only the upper triangle of `covariance` is right afterwards."""
        for band in self._bands:
            covariance[band.rows, band.columns] += self._variance * band.value

    def by_variance(self, weights: Floats, alpha: Floats) -> tuple[float, Floats]:
        """Σ weights ∘ K', and K'α (n,), for the derivative K' of K in the log variance.

        weights: (n, n), and 0 below the diagonal. For tr(AK'), they are A, doubled above the diagonal.
        """
        total, product = 0.0, np.zeros_like(alpha)
        for band in self._bands:
            total += np.vecdot(weights[band.rows, band.columns], band.value).sum(dtype=float)
            _add_product(product, band.rows, band.value, alpha)
        return self._variance * total, self._variance * product

    def by_inverse_lengths(self, weights: Floats, alpha: Floats) -> tuple[Floats, Floats]:
        """As `by_variance`, (d,) and (n, d), for each column's log inverse length."""
        return self._by_differences(weights, alpha, self._z, slice(None), slice(None))

    def by_mixing(self, weights: Floats, alpha: Floats, pairs: Ints) -> tuple[Floats, Floats]:
        """The same for the share that the first column of each of the `pairs` (2, p) takes of the second."""
        columns, (taking, giving) = np.unique(pairs, return_inverse=True)
        scaled_again = self._z[:, columns] * self._term.inverse_lengths[columns]
        values = np.c_[scaled_again, self._term.inputs(self._rows)[:, columns]].astype(self._z.dtype)
        return self._by_differences(weights, alpha, values, taking, len(columns) + giving)

    def _by_differences(
        self, weights: Floats, alpha: Floats, values: Floats, first: Ints | slice, second: Ints | slice
    ) -> tuple[Floats, Floats]:
        """For K'ᵢⱼ = −variance · slopeᵢⱼ (pᵢ − pⱼ)(qᵢ − qⱼ), with p and q those columns of `values` (n, k).

        Expanding the product needs no (n, n, k) array.
        """
        p, q, width = values[:, first], values[:, second], values.shape[1]
        powers = np.concatenate([values, p * q, np.ones_like(p[:, :1])], axis=1)
        weighted_powers = powers * alpha[:, None]
        sums, products = np.empty_like(powers), np.zeros_like(powers)
        for band in self._bands:
            sums[band.rows] = (weights[band.rows, band.columns] * band.slope) @ powers[band.columns]
            _add_product(products, band.rows, band.slope, weighted_powers)

        def of_differences(of_powers: Floats) -> Floats:
            of_values, of_pq, of_one = of_powers[:, :width], of_powers[:, width:-1], of_powers[:, -1:]
            return -self._variance * (
                p * (q * of_one - of_values[:, second]) - q * of_values[:, first] + of_pq
            )

        return of_differences(sums).sum(axis=0, dtype=float), of_differences(products)


def _evaluate(
    term: Term, z: Floats, places: list[tuple[slice, slice]], mask: Floats | None, dtype: type[np.floating]
) -> Iterator[_Band]:
    """The bands at these rows and columns, for the scaled rows z."""
    # Distances need double precision in any case: those of like rows are differences of large squares.
    left, right = distance_factors(z, z)
    for rows, columns in places:
        squares = in_precision(left[rows] @ right[columns].T, dtype)
        squares += term.softening
        value, slope = correlation_and_slope(term.correlation, squares)
        if mask is not None:
            value *= mask[rows, columns]
            slope *= mask[rows, columns]
        yield _Band(rows, columns, value, slope)


def _add_product(total: Floats, rows: slice, band: Floats, right: Floats) -> None:
    """Add the part of a symmetric matrix's product with `right` that is due to a band and its mirror."""
    total[rows] += band @ right[rows.start :]
    total[rows.stop :] += band[:, len(band) :].T @ right[rows]
