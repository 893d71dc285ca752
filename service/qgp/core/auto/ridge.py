"""Additive regressions whose penalties are set by the evidence: the scale, and a spike's probability."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.auto.numerics import cholesky, invert_lower, squared_norms
from qgp.core.auto.ramps import Ramps
from qgp.core.data import Floats, Ints

_ROUNDS = 12
_GAMMA_SHAPE = 1.4  # that of |residual|: 1.75 if residuals are Gaussian, 1 if Laplace


@dataclass(frozen=True)
class Additive:
    """intercept + a line + ramps. Inputs are held within their training range, lest it explode."""

    low: Floats
    high: Floats
    ramps: Ramps
    intercept: float
    line: Floats
    steps: Floats

    def __call__(self, inputs: Floats) -> Floats:
        held = np.minimum(np.maximum(inputs, self.low), self.high)
        return np.asarray(held @ self.line + self.ramps(inputs) @ self.steps + self.intercept)


class Design:
    """The features of an `Additive`, each in a family that shares one penalty.

    The first `own` inputs are summaries from a GP, each with its own two families; the others share two.
    """

    def __init__(self, inputs: Floats, own: int) -> None:
        width = inputs.shape[1]
        self.low, self.high = inputs.min(axis=0), inputs.max(axis=0)
        self.centre, self.spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.5)
        ramps = Ramps.fit(inputs, int(np.clip(240 // width, 2, 12)))
        # Slight differences in a leave-one-out summary betray the row's own y, so narrow steps count less.
        damped = ramps.slope * np.sqrt(np.minimum(4 * (ramps.end - ramps.start), 1))
        self.ramps = replace(ramps, slope=np.where(ramps.column < own, damped, ramps.slope))
        self.features = np.c_[np.ones(len(inputs)), (inputs - self.centre) / self.spread, self.ramps(inputs)]
        self.family = np.r_[0, 1 + np.minimum(np.arange(width), own), 2 + own + np.minimum(ramps.column, own)]
        self.precision = np.r_[1e-4, np.full(self.family.max(), 10.0)]

    def additive(self, weights: Floats) -> Additive:
        line, steps = np.split(weights[1:], [len(self.low)])
        line = line / self.spread
        return Additive(self.low, self.high, self.ramps, float(weights[0] - line @ self.centre), line, steps)

    def solve(self, gram: Floats, moment: Floats) -> tuple[Floats, Floats]:
        """The weights and a root of their covariance. Also moves the penalties one step."""
        weights, root = posterior(gram, moment, self.precision[self.family])
        self.precision[1:] = reestimate(weights, root, self.precision, self.family, 0.2, 0.004)[1:]
        return weights, root


def posterior(gram: Floats, moment: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Mean weights, and lower-triangular R with covariance RᵀR = (gram + diag(precision))⁻¹."""
    root = invert_lower(cholesky(gram + np.diag(precision)))
    return root.T @ (root @ moment), root


def reestimate(
    weights: Floats, root: Floats, precision: Floats, family: Ints, count: float, size: float
) -> Floats:
    """MacKay's update of each family's precision, as if `count` more weights' squares summed to `size`."""
    settled = 1 - precision[family] * np.einsum("ij,ij->j", root, root)
    total = len(precision)
    return (np.bincount(family, settled, total) + count) / (np.bincount(family, weights**2, total) + size)


def log_scale(inputs: Floats, own: int, residual: Floats, weight: Floats) -> tuple[Additive, Floats]:
    """Gamma regression of |residual| with a log link. Returns it, and its leave-one-out values."""
    design = Design(inputs, own)
    features, strength = design.features, _GAMMA_SHAPE * weight
    size = np.abs(residual)
    typical = np.minimum(size, 10 * np.quantile(size, 0.9)).mean() + 1e-12
    size = size + 0.002 * typical
    rooted = features * np.sqrt(strength)[:, None]
    gram, eta = rooted.T @ rooted, np.full(len(size), np.log(typical))
    for _ in range(_ROUNDS):
        working = eta + np.minimum(size * np.exp(-eta) - 1, 4)  # capped, against wild rows
        weights, root = design.solve(gram, (strength * working) @ features)
        fitted = features @ weights
        eta += 0.7 * (fitted - eta)
    leverage = np.minimum(squared_norms(root, rooted), 0.9)
    return design.additive(weights), working - (working - fitted) / (1 - leverage)


def log_odds(inputs: Floats, own: int, event: Floats, weight: Floats) -> tuple[Additive, Floats]:
    """Logistic regression of a 0/1 event. Returns it, and its leave-one-out values."""
    design = Design(inputs, own)
    features = design.features
    eta = np.full(len(event), special.logit((event @ weight + 0.5) / (weight.sum() + 1)))
    for _ in range(_ROUNDS):
        chance = special.expit(eta)
        # A plain Newton step overshoots for a row that is confidently wrong, and the steps then diverge.
        curvature = np.maximum(chance * (1 - chance), np.abs(event - chance) / 3 + 1e-4)
        working = eta + (event - chance) / curvature
        rooted = features * np.sqrt(weight * curvature)[:, None]
        weights, root = design.solve(rooted.T @ rooted, (weight * curvature * working) @ features)
        eta = features @ weights
    leverage = np.minimum(squared_norms(root, rooted), 0.9)
    return design.additive(weights), working - (working - eta) / (1 - leverage)
