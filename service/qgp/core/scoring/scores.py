"""The pinball loss, its expectation under a Gaussian, and the paper's bound on its excess.

Arguments broadcast against each other. The last two are corrected forms of the paper's:
docs/paper-models.md has the counterexamples and the proof.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from qgp.core.data import Floats
from qgp.errors import InputError


def pinball_loss(y: ArrayLike, quantile: ArrayLike, tau: ArrayLike) -> Floats:
    """max(τe, (τ − 1)e) for each e = y − quantile. Its expectation is least at the τ-quantile of y."""
    tau = _levels(tau)
    error = np.asarray(y, float) - np.asarray(quantile, float)
    loss: Floats = np.maximum(tau * error, (tau - 1) * error)
    return loss


def bayes_risk(quantile: ArrayLike, tau: ArrayLike, mean: ArrayLike, deviation: ArrayLike) -> Floats:
    """The expected pinball loss of predicting `quantile` when y is N(mean, deviation²).

    (μ − q)(τ − Φ(z)) + σφ(z), with z = (q − μ)/σ and the standard normal φ.
    """
    tau, deviation = _levels(tau), _deviations(deviation)
    z = (np.asarray(quantile, float) - np.asarray(mean, float)) / deviation
    risk: Floats = deviation * (z * (special.ndtr(z) - tau) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
    return risk


def regret_bound(divergence: ArrayLike, tau: ArrayLike, deviation: ArrayLike) -> Floats:
    """The most that a predicted Gaussian's τ-quantile can add to the least possible risk.

    √(2ε) · max(τ, 1 − τ) · σ · (|Φ⁻¹(τ)| + 1), where σ is the true Gaussian's `deviation` and ε is
    the `divergence` KL(predicted ‖ true). With the divergence the other way round it is no bound.
    """
    tau, deviation, divergence = _levels(tau), _deviations(deviation), np.asarray(divergence, float)
    if (wrong := divergence[~(divergence >= 0)]).size:
        raise InputError(f"divergence must be 0 or more, not {wrong[0]:g}")
    slope = np.maximum(tau, 1 - tau)
    bound: Floats = np.sqrt(2 * divergence) * slope * deviation * (np.abs(special.ndtri(tau)) + 1)
    return bound


def _levels(tau: ArrayLike) -> Floats:
    levels = np.asarray(tau, float)
    if (wrong := levels[~((levels > 0) & (levels < 1))]).size:
        raise InputError(f"tau must be strictly between 0 and 1, not {wrong[0]:g}")
    return levels


def _deviations(deviation: ArrayLike) -> Floats:
    deviations = np.asarray(deviation, float)
    if (wrong := deviations[~(deviations > 0)]).size:
        raise InputError(f"deviation must be positive, not {wrong[0]:g}")
    return deviations
