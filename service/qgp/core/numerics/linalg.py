"""Cholesky factors, and the Bayesian linear regression that is built on them."""

import numpy as np
from scipy import linalg

from qgp.core.data import Floats
from qgp.core.numerics.arrays import blocks

_BAND = 192  # rows of a triangle; thinner bands would make poor matrix products
_SMALL_TRIANGLE = 64  # rows up to which halving a triangle gains nothing


def cholesky(matrix: Floats) -> Floats:
    """The lower triangular L with LLᵀ = matrix."""
    return np.asarray(linalg.cholesky(matrix, lower=True, check_finite=False))


def cholesky_in_place(matrix: Floats) -> Floats:
    """`cholesky` with no copy: it reads the upper triangle alone, and overwrites the matrix."""
    return np.asarray(linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))


def solve(factor: Floats, right: Floats, transposed: bool = False) -> Floats:
    """L⁻¹ · right, or L⁻ᵀ · right."""
    return np.asarray(
        linalg.solve_triangular(factor, right, trans=int(transposed), lower=True, check_finite=False)
    )


def inverse(factor: Floats) -> Floats:
    """(LLᵀ)⁻¹."""
    upper = upper_gram(invert_lower(factor))
    whole: Floats = upper + upper.T
    whole.flat[:: len(whole) + 1] /= 2
    return whole


def upper_gram(lower: Floats) -> Floats:
    """The upper triangle of lowerᵀ · lower, with the zeros of the triangular `lower` below it."""
    return np.asarray(linalg.get_lapack_funcs("lauum", [lower])(lower, lower=True)[0].T)


def invert_lower(factor: Floats) -> Floats:
    """L⁻¹, in Fortran order. It goes by halves, which is up to three times as fast as OpenBLAS's `trtri`.

    With A and C the triangles on L's diagonal and B the block below A, that block of L⁻¹ is −C⁻¹BA⁻¹.
    """
    trtri, trmm = linalg.get_lapack_funcs("trtri", [factor]), linalg.get_blas_funcs("trmm", [factor])

    def fill(lower: Floats, inverted: Floats) -> None:
        if len(lower) <= _SMALL_TRIANGLE:
            inverted[:] = trtri(lower, lower=True)[0]
            return
        top, bottom = slice(len(lower) // 2), slice(len(lower) // 2, None)
        fill(lower[top, top], inverted[top, top])
        fill(lower[bottom, bottom], inverted[bottom, bottom])
        corner = trmm(1.0, inverted[top, top], lower[bottom, top], side=True, lower=True)
        inverted[bottom, top] = trmm(-1.0, inverted[bottom, bottom], corner, lower=True, overwrite_b=True)

    whole = np.zeros(factor.shape, trtri.dtype, order="F")
    fill(factor, whole)
    return whole


def pack_lower(lower: Floats) -> Floats:
    """A lower triangle as a vector, in half the space."""
    return np.asarray(linalg.lapack.dtrttp(lower, "L")[0])


def unpack_lower(packed: Floats, size: int) -> Floats:
    return np.asarray(linalg.lapack.dtpttr(size, packed, "L")[0])


def column_squares(matrix: Floats) -> Floats:
    """The sum of squares of each column."""
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))


def squared_norms(lower: Floats, rows: Floats) -> Floats:
    """‖lower @ row‖² for each of the rows (n, m), where `lower` (m, m) is triangular and in Fortran order."""
    if len(rows) == 1:  # the matrix routine would first copy the whole triangle
        return column_squares(linalg.blas.dtrmv(lower, rows[0], lower=True)[:, None])
    return column_squares(times_lower(lower, rows.T))


def times_lower(lower: Floats, right: Floats) -> Floats:
    """lower @ right, in bands that skip most of the zeros. Unlike `trmm`, it lets other threads run."""
    product = np.empty(right.shape, np.result_type(lower, right))
    for band in blocks(len(lower), _BAND):
        np.matmul(lower[band, : band.stop], right[: band.stop], out=product[band])
    return product


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between the rows of a (..., n, d) and b (..., m, d), as one matrix product."""
    left, right = distance_factors(a, b)
    squares: Floats = left @ right.swapaxes(-1, -2)
    return squares


def distance_factors(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rows of a and b, with two more columns, such that their dot products are squared distances."""
    left = np.concatenate([-2 * a, np.vecdot(a, a)[..., None], np.ones((*a.shape[:-1], 1))], axis=-1)
    right = np.concatenate([b, np.ones((*b.shape[:-1], 1)), np.vecdot(b, b)[..., None]], axis=-1)
    return left, right


def ridge(gram: Floats, moment: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """The posterior of a linear regression's weights, from XᵀX, Xᵀy and the prior's diagonal `precision`.

    Returns their mean, and a lower triangular root R of their covariance, RᵀR = (gram + diag(precision))⁻¹.
    """
    root = invert_lower(cholesky_in_place(gram + np.diag(precision)))
    return root.T @ (root @ moment), root
