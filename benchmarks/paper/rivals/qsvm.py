"""Kernel quantile regression (Takeuchi, Le, Sears and Smola, 2006), tuned by cross-validation."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from qgp.core.data import Floats
from qgp.core.scoring.scores import pinball_loss

_WIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)  # times √d
_COSTS = (0.1, 1.0, 10.0, 100.0)
_FOLDS = 5
_MOST_STEPS = 100


def rbf(a: Floats, b: Floats, width: float | Floats) -> Floats:
    """exp(−|a − b|² / 2 width²), with one width or one per column."""
    return np.asarray(np.exp(-cdist(a / width, b / width, "sqeuclidean") / 2))


def dual(gram: Floats, y: Floats, tau: float, cost: float, gap: float = 1e-8) -> tuple[Floats, float]:
    """The α and b of f = Kα + b that minimise ½ αᵀKα + cost · Σ pinball(y − f).

    A primal-dual interior-point method on the dual: minimise ½ αᵀKα − αᵀy, with Σα = 0 and
    cost · (τ − 1) ≤ α ≤ cost · τ. It stops at a duality `gap` per row and unit of cost.
    """
    rows, side = len(y), np.array([[1.0], [-1.0]])
    alpha, bias = np.zeros(rows), 0.0
    # For the lower bound, then the upper. These starts are feasible, and every step keeps them so.
    slack = np.outer([1 - tau, tau], np.full(rows, cost))
    multiplier = np.maximum(-side * y, 0) + 1
    for _ in range(_MOST_STEPS):
        barrier = np.vdot(slack, multiplier) / (2 * rows)
        if barrier < gap * cost:
            return alpha, bias
        pull, stiffness = 0.1 * barrier / slack, multiplier / slack
        right = np.array([y - gram @ alpha - bias + pull[0] - pull[1], np.ones(rows)]).T
        free, by_bias = lapack.dposv(gram + np.diag(stiffness[0] + stiffness[1]), right)[1].T
        bias_step = free.sum() / by_bias.sum()
        step = free - bias_step * by_bias
        multiplier_step = pull - multiplier - stiffness * side * step
        size = 1 / max(1, (-side * step / slack).max() / 0.99, (-multiplier_step / multiplier).max() / 0.99)
        alpha, bias = alpha + size * step, bias + size * bias_step
        slack, multiplier = slack + size * side * step, multiplier + size * multiplier_step
    raise ArithmeticError(f"qsvm did not converge at τ = {tau} and cost {cost}")


def train(x: Floats, y: Floats, tau: Floats) -> Callable[[Floats], Floats]:
    """Each τ gets the width and cost of its least cross-validated loss on these rows."""
    fold = np.random.default_rng(0).permutation(len(y)) % _FOLDS
    widths = np.array(_WIDTHS) * x.shape[1] ** 0.5
    loss = np.zeros((len(tau), len(widths), len(_COSTS)))
    for (w, width), k in product(enumerate(widths), range(_FOLDS)):
        kept, held = fold != k, fold == k
        gram, cross = rbf(x[kept], x[kept], width), rbf(x[held], x[kept], width)
        for (t, level), (c, cost) in product(enumerate(tau), enumerate(_COSTS)):
            alpha, bias = dual(gram, y[kept], level, cost, gap=1e-4)
            loss[t, w, c] += pinball_loss(y[held], cross @ alpha + bias, level).sum()
    fits = []
    for level, grid in zip(tau, loss, strict=True):
        w, c = divmod(int(grid.argmin()), len(_COSTS))
        fits.append((widths[w], *dual(rbf(x, x, widths[w]), y, level, _COSTS[c])))
    return lambda new: np.column_stack([rbf(new, x, width) @ alpha + bias for width, alpha, bias in fits])
