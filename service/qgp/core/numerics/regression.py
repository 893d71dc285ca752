"""Bayesian linear regression with priors that the evidence sets, and Newton's method on top of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import TINY
from qgp.core.numerics.linalg import column_squares, ridge, squared_norms

SWEEPS = 12
"""Of an iteration and of the priors together, after which answers hardly move."""

_LONGEST_STEP = 3  # Newton's method overshoots for a row that is confidently wrong, and would diverge
_PINNED = 1e18  # a prior precision that holds a weight at 0

Derivatives = Callable[[Floats], tuple[Floats, Floats]]
"""At the rows' values, the slope of their log likelihoods and minus the second derivative."""


class Solved(NamedTuple):
    """As `ridge` gives them."""

    weights: Floats
    root: Floats


@dataclass
class Regression:
    """On a `matrix` (n, p). Each weight has the prior `precision` of its `family` (p,); 0 is the constant's.

    imagined: a number of further weights in each family, and their sum of squares, for when it is of no use.
    rising: so many of the last weights may not be negative.
    Each row is a Gaussian observation with a precision, and its *pull* is that times the value observed.
    """

    matrix: Floats
    family: Ints
    precision: Floats
    imagined: tuple[float, float]
    rising: int = 0

    def gram(self, precision: Floats) -> Floats:
        rooted = self.matrix * np.sqrt(precision)[:, None]
        return rooted.T @ rooted

    def solve(self, gram: Floats, pull: Floats) -> Solved:
        """Also moves the priors toward those with the most evidence, by one of MacKay's steps."""
        moment, prior = pull @ self.matrix, self.precision[self.family]
        weights, root = ridge(gram, moment, prior)
        if self.rising:
            prior[-self.rising :] += _PINNED * _are_bounded(weights[-self.rising :], root[:, -self.rising :])
            weights, root = ridge(gram, moment, prior)
            weights[-self.rising :] = np.maximum(weights[-self.rising :], 0)
        determined = 1 - prior * column_squares(root)
        count, squares = (
            np.bincount(self.family, each, len(self.precision)) for each in (determined, weights**2)
        )
        self.precision[1:] = np.maximum((count + self.imagined[0]) / (squares + self.imagined[1]), TINY)[1:]
        return Solved(weights, root)

    def left_out(self, solved: Solved, precision: Floats, pull: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each row's value, given all the other rows."""
        doubt = squared_norms(solved.root, self.matrix)
        others = np.maximum(1 - doubt * precision, TINY)
        return (self.matrix @ solved.weights - doubt * pull) / others, doubt / others

    def held_out(self, solved: Solved, precision: Floats, pull: Floats, folds: Sequence[Bools]) -> Floats:
        """Each row's value without its fold, or else without itself; within a step of the fitted one."""
        fitted = self.matrix @ solved.weights
        values = np.empty(len(pull)) if folds else self.left_out(solved, precision, pull)[0]
        rooted = [self.matrix[held] * np.sqrt(precision[held, None]) for held in folds]
        grams = [each.T @ each for each in rooted]
        for held, gram in zip(folds, grams, strict=True):
            weights, _ = ridge(sum(grams) - gram, (pull * ~held) @ self.matrix, self.precision[self.family])
            values[held] = self.matrix[held] @ weights
        return np.clip(values, fitted - _LONGEST_STEP, fitted + _LONGEST_STEP)

    def laplace(
        self, weight: Floats, start: float, derivatives: Derivatives, folds: Sequence[Bools] = ()
    ) -> tuple[Floats, Floats]:
        """The weights' mode, under a prior around the value `start`; and the rows' held-out values."""
        values = np.zeros(len(weight))
        for _ in range(SWEEPS):
            slope, curvature = derivatives(start + values)
            precision = weight * np.maximum(curvature, np.abs(slope) / _LONGEST_STEP)
            pull = precision * values + weight * slope
            solved = self.solve(self.gram(precision), pull)
            values = self.matrix @ solved.weights
        return solved.weights + start * (self.family == 0), start + self.held_out(
            solved, precision, pull, folds
        )


def _are_bounded(mean: Floats, root: Floats) -> Bools:
    """Which weights are 0 at a Gaussian's highest point with none negative. Its covariance is rootᵀ root."""
    whitening = np.linalg.inv(np.linalg.qr(root, mode="r")).T
    return np.asarray(optimize.nnls(whitening, whitening @ mean)[0] == 0)
