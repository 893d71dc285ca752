"""Bayesian linear quantile regression with an asymmetric Laplace likelihood (Yu and Moyeed, 2001).

The prior on β is flat, as theirs is. They hold the scale σ at 1; here it is learned, under a prior of 1/σ.
"""

from collections.abc import Callable

import numpy as np

from benchmarks.paper.rivals.linear import coefficients, with_intercept
from qgp.core.data import Floats
from qgp.core.numerics.linalg import cholesky, solve

_DRAWS = 1000
_BURN_IN = 100  # the chain starts at the posterior's mode


def draws(design: Floats, y: Floats, tau: float, count: int, rng: np.random.Generator) -> Floats:
    """A Markov chain (count, columns) over β, by Kozumi and Kobayashi's (2011) Gibbs sampler.

    Given an exponential v, the error is Gaussian: with c = τ(1 − τ), N(v(1 − 2τ)/c, 2σv/c).
    """
    c = tau * (1 - tau)
    chain = [coefficients(design, y, tau)]
    for _ in range(_BURN_IN + count):
        error = y - design @ chain[-1]
        sigma = error @ (tau - (error < 0)) / rng.gamma(len(y))
        v = 1 / rng.wald(1 / (c * np.maximum(np.abs(error), 1e-6 * sigma)), 1 / (2 * c * sigma))
        weighted = design.T * (c / (2 * sigma * v))
        factor = cholesky(weighted @ design)
        whitened = solve(factor, weighted @ (y - v * (1 - 2 * tau) / c)) + rng.normal(size=len(factor))
        chain.append(solve(factor, whitened, transposed=True))
    return np.array(chain[-count:])


def train(x: Floats, y: Floats, tau: Floats) -> Callable[[Floats], Floats]:
    """Predicts with the posterior mean."""
    design, rng = with_intercept(x), np.random.default_rng(0)
    beta = np.column_stack([draws(design, y, level, _DRAWS, rng).mean(axis=0) for level in tau])
    return lambda new: with_intercept(new) @ beta
