"""Small numerical tools that the parts of `auto` share."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from qgp.core.data import Floats, Progress


def blocks(rows: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def steady(values: Floats) -> Floats:
    """Round standardised values to 2⁻³⁰, so that a change of units gives the optimisers the same bits."""
    return np.asarray(np.rint(values * 2.0**30) / 2.0**30)


def span(progress: Progress, start: float, end: float, stage: str | None = None) -> Progress:
    """The progress of a step that runs from `start` to `end` of the whole."""
    return lambda fraction, inner: progress(start + fraction * (end - start), stage or inner)


def effective_rows(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def cholesky(matrix: Floats) -> Floats:
    """The lower factor of a symmetric matrix, which is overwritten. Its upper triangle is what is read."""
    return np.asarray(linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))


def invert_lower(factor: Floats) -> Floats:
    return np.asarray(linalg.lapack.dtrtri(factor, lower=True)[0])


def squared_norms(lower: Floats, rows: Floats) -> Floats:
    """‖lower @ row‖² for each of the rows (n, m), where `lower` (m, m) is triangular and in Fortran order."""
    if len(rows) == 1:  # the matrix routine would first copy the whole triangle
        product = linalg.blas.dtrmv(lower, rows[0], lower=True)[:, None]
    else:
        product = linalg.blas.dtrmm(1.0, lower, rows.T, lower=True)
    return np.asarray(np.einsum("ij,ij->j", product, product))


def weighted_quantiles(values: Floats, weight: Floats, tau: Floats) -> Floats:
    """With equal weights the i-th of n values sits at i / (n + 1), which a new value undercuts that often."""
    order = np.argsort(values, kind="stable")
    mass = weight[order] / weight.mean()
    position = (np.cumsum(mass) - mass / 2 + 0.5) / (len(values) + 1)
    return np.asarray(np.interp(tau, position, values[order]))


def fences(values: Floats, share: float) -> tuple[float, float]:
    """Limits beyond which a value is wild: far outside the range of all but `share` at each end."""
    skip = max(1, int(share * len(values))) if len(values) > 4 else 0
    ordered = np.sort(values)
    low, high = ordered[skip], ordered[-1 - skip]
    if low == high:
        low, high = ordered[0], ordered[-1]
    margin = (high - low) * (2 + 50 / len(values))
    return float(low - margin), float(high + margin)
