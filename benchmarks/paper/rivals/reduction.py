"""Quantile regression by reduction to classification (Langford, Oliveira and Zadrozny, 2006).

With y scaled to [0, 1], one classifier per threshold t learns whether y ≥ t, with importance τ on
the rows above and 1 − τ on those below. It should say yes where the τ-quantile is above t, so the
share of classifiers that say yes is the quantile.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from benchmarks.paper.rivals.linear import with_intercept
from benchmarks.paper.rivals.qsvm import rbf
from qgp.core import methods
from qgp.core.data import Bools, Dataset, Floats
from qgp.core.numerics.linalg import cholesky, solve

_THRESHOLDS = (np.arange(100) + 0.5) / 100
_AMPLITUDES = (1.0, 3.0, 10.0, 30.0)
_BASIS_ROWS = 300
_TUNING_ROWS = 1000
_MOST_STEPS = 100


def feature_map(basis: Floats, lengths: Floats) -> Callable[[Floats], Floats]:
    """Features whose inner product is 1 + rbf: exactly so for the rows of `basis`, else by projection."""
    values, vectors = np.linalg.eigh(rbf(basis, basis, lengths))
    useful = values > 1e-10 * values[-1]
    whiten = vectors[:, useful] / np.sqrt(values[useful])
    return lambda x: with_intercept(rbf(x, basis, lengths) @ whiten)


def classifier(features: Floats, yes: Bools, importance: Floats, start: Floats) -> tuple[Floats, float]:
    """A logistic GP classifier by Laplace's method: the mode of its weights, and its log evidence.

    The latent function is features · weights, and the weights' prior is N(0, I).
    """

    def loss(weights: Floats) -> float:
        margin = np.where(yes, 1, -1) * (features @ weights)
        return float(weights @ weights / 2 - importance @ special.log_expit(margin))

    weights = start
    for _ in range(_MOST_STEPS):
        chance = special.expit(features @ weights)
        curved = features.T * np.sqrt(importance * chance * (1 - chance))
        factor = cholesky(np.eye(len(weights)) + curved @ curved.T)
        slope = solve(factor, (importance * (yes - chance)) @ features - weights)
        step, before = solve(factor, slope, transposed=True), loss(weights)
        while loss(weights + step) > before:  # a full Newton step can overshoot
            step = step / 2
        weights = weights + step
        if slope @ slope < 1e-5 * len(yes):
            return weights, float(-loss(weights) - np.log(np.diag(factor)).sum())
    raise ArithmeticError("a classifier did not converge")


def train(x: Floats, y: Floats, tau: Floats) -> Callable[[Floats], Floats]:
    """All classifiers share a kernel, with `qgp`'s lengths and the amplitude of the best evidence."""
    sample = np.random.default_rng(0).permutation(len(y))[:_TUNING_ROWS]
    _, fit = methods.search("qgp", Dataset.of(x[sample], y[sample]))
    lengths = np.array(fit.hyperparameters["lengths"])
    features_of = feature_map(x[sample[:_BASIS_ROWS]], lengths * x[sample].std(axis=0).clip(1e-3))
    features = features_of(x)
    amplitude = max(_AMPLITUDES, key=lambda size: _evidence(size * features[sample], y[sample]))
    low, span = y.min(), np.ptp(y)
    panels = [_panel(amplitude * features, (y - low) / span, level) for level in tau]

    def predict(new: Floats) -> Floats:
        features = features_of(new)
        return np.asarray(low + span * np.array([(features @ panel > 0).mean(axis=1) for panel in panels]).T)

    return predict


def _evidence(features: Floats, y: Floats) -> float:
    """Of the unweighted classifiers at y's quartiles."""
    even, start = np.ones(len(y)), np.zeros(features.shape[1])
    return sum(classifier(features, y >= t, even, start)[1] for t in np.quantile(y, [0.25, 0.5, 0.75]))


def _panel(features: Floats, y: Floats, tau: float) -> Floats:
    """The weights (features, thresholds). Each classifier starts from its neighbour's."""
    weights: list[Floats] = [np.zeros(features.shape[1])]
    for threshold in _THRESHOLDS:
        yes = y >= threshold
        weights.append(classifier(features, yes, 2 * np.where(yes, tau, 1 - tau), weights[-1])[0])
    return np.column_stack(weights[1:])
