"""Linear quantile regression (Koenker and Bassett, 1978)."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog

from qgp.core.data import Floats


def with_intercept(x: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x])


def coefficients(design: Floats, y: Floats, tau: float) -> Floats:
    """The β of least pinball loss, as the multipliers of the dual linear programme.

    That is: maximise yᵀa, with Xᵀa = 0 and τ − 1 ≤ a ≤ τ. It has a constraint per column, not per row.
    """
    result = linprog(-y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=(tau - 1, tau))
    if not result.success:
        raise ArithmeticError(result.message)
    return -np.asarray(result.eqlin.marginals)


def train(x: Floats, y: Floats, tau: Floats) -> Callable[[Floats], Floats]:
    beta = np.column_stack([coefficients(with_intercept(x), y, level) for level in tau])
    return lambda new: with_intercept(new) @ beta
