"""The block filter against dense linear algebra."""

import numpy as np
import pytest

from qgp.core.series.kalman import Block, Filter, layout
from qgp.core.series.smoothing import curvature, smooth

RATES = np.array([0.0, 0.002, 0.05, 0.05, 0.7])


@pytest.fixture(scope="module")
def case():
    """Three series of unlike lengths at odd times, some shared by several rows."""
    rng = np.random.default_rng(0)
    counts = [130, 1, 47]
    series = np.repeat(np.arange(3), counts)
    gaps = np.round(rng.exponential(1.5, len(series)))
    time = np.cumsum(gaps)
    basis = np.column_stack([np.ones((len(time), 3)), np.sin(time), rng.normal(size=len(time))])
    # The second and third columns make a damped trend, of which one has a negative variance.
    variances = np.array([2.0, 5.0, -0.2, 0.5, 0.3]) * np.array([[1.0], [2.0], [0.5]])
    noise = rng.uniform(0.1, 0.4, len(time))
    lags = np.abs(time[:, None] - time)
    same = series[:, None] == series
    parts = [
        same * np.outer(column, column) * np.exp(-rate * lags)
        for column, rate in zip(basis.T, RATES, strict=True)
    ]
    dense = sum(variances[series, d, None] * part for d, part in enumerate(parts)) + np.diag(noise)
    grids = layout(series)
    blocks = [Block.of(grid, series[grid[:, 0]], gaps[grid], basis[grid], RATES) for grid in grids]
    return series, variances, noise, parts, dense, blocks


def observe(case, values):
    _, variances, noise, _, _, blocks = case
    state = Filter(variances, values.shape[1])
    factors, whitened = [], np.zeros_like(values)
    for block in blocks:
        factor, shocks = state.observe(block, block.gather(noise, 1.0), block.gather(values))
        block.scatter(shocks, whitened)
        factors.append(factor)
    return factors, whitened


def test_whitening_is_by_the_cholesky_factor(case):
    *_, dense, _ = case
    values = np.random.default_rng(1).normal(size=(len(dense), 2))
    _, whitened = observe(case, values)
    np.testing.assert_allclose(whitened, np.linalg.solve(np.linalg.cholesky(dense), values), atol=1e-7)


def test_simulated_values_have_the_covariance(case):
    _, variances, noise, _, dense, blocks = case
    root = np.eye(len(dense))
    state = Filter(variances, len(dense))
    for block in blocks:
        block.scatter(state.simulate(block, block.gather(noise, 1.0), block.gather(root)), root)
    np.testing.assert_allclose(root @ root.T, dense, atol=1e-7)


def test_slopes_allow_for_a_shared_regression(case):
    series, _, _, parts, dense, blocks = case
    rng = np.random.default_rng(2)
    y, columns = rng.normal(size=len(dense)), rng.normal(size=(len(dense), 3))
    covariance = np.linalg.inv(np.eye(3) + columns.T @ np.linalg.solve(dense, columns))
    left = y - columns @ covariance @ columns.T @ np.linalg.solve(dense, y)
    factors, whitened = observe(case, np.column_stack([left, columns @ np.linalg.cholesky(covariance)]))
    found = smooth(blocks, factors, whitened, 3)

    inverse = np.linalg.inv(dense + columns @ columns.T)
    alpha = inverse @ y
    np.testing.assert_allclose(found.alpha, alpha, atol=1e-6)
    np.testing.assert_allclose(found.precision, inverse.diagonal(), atol=1e-6)
    for d, part in enumerate(parts):
        np.testing.assert_allclose(
            found.trace[:, d], np.bincount(series, (inverse * part).sum(axis=1)), atol=1e-5
        )


def test_curvature_is_the_average_information(case):
    series, _, noise, parts, dense, blocks = case
    y = np.random.default_rng(3).normal(size=len(dense))
    factors, whitened = observe(case, y[:, None])
    found = smooth(blocks, factors, whitened, 3)
    fit, information = curvature(blocks, factors, found, np.eye(len(parts)), noise)

    alpha = np.linalg.solve(dense, y)
    moved = np.column_stack([part @ alpha for part in [*parts, np.diag(noise)]])
    for code in range(3):
        own = moved * (series == code)[:, None]
        np.testing.assert_allclose(fit[code], alpha @ own, atol=1e-5)
        np.testing.assert_allclose(information[code], own.T @ np.linalg.solve(dense, own), atol=1e-5)
