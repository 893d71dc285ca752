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


def truncated(weight: Floats) -> Floats:
    """Weights with mean 1 and none above √n, so that one row's error is not the whole shape."""
    ordered, count = np.sort(weight), len(weight)
    totals = np.cumsum(ordered) + ordered * np.arange(count)[::-1]  # if capped at each weight in turn
    last = np.flatnonzero(ordered * count**0.5 <= totals)[-1]
    cap = ordered[: last + 1].sum() / max(count**0.5 - (count - 1 - last), 1e-12)
    weight = np.minimum(weight, cap)
    return np.asarray(weight / weight.mean())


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
    """Limits beyond which a value is wild: far outside the range of all but `share` at each end.

    A few more are set aside if a gulf parts them from the rest, as it does a code such as 999999.
    """
    skip = max(1, int(share * len(values))) if len(values) > 4 else 0
    ordered = np.sort(values)
    most = max(min(4, len(values) // 10), int(2.5 * share * len(values)), skip)
    gaps, gulf = np.diff(ordered), 100 * (ordered[-1 - most] - ordered[most]) or np.inf
    below, above = (
        np.flatnonzero((side[:most] > gulf) & (side[:most] > 30 * reach[1 : most + 1])).max(initial=-1) + 1
        for side, reach in ((gaps, ordered[most] - ordered), (gaps[::-1], ordered[::-1] - ordered[-1 - most]))
    )
    low, high = ordered[max(skip, below)], ordered[-1 - max(skip, above)]
    if low == high:
        low, high = ordered[0], ordered[-1]
    margin = (high - low) * (2 + 50 / len(values))
    return float(low - margin), float(high + margin)
