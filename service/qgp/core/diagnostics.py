"""How good a fit is, judged on rows that it did not see."""

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Clipped
from qgp.core.fit import Fit
from qgp.core.repeats import originals
from qgp.core.scores import pinball_loss

TAU = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])


def summarise(
    data: Dataset, fit: Fit, lower: float | None = None, upper: float | None = None
) -> dict[str, list[float]]:
    """Weighted leave-one-out scores, one per `tau`, with losses in y's units.

    `coverage` is the share of rows with y ≤ q, and `baseline_pinball` the loss with no features.
    """
    held_out = Clipped(fit.held_out, -np.inf if lower is None else lower, np.inf if upper is None else upper)
    quantiles, y = held_out.quantiles(TAU), data.y[fit.rows, None]
    scores: dict[str, Floats] = {
        "pinball": pinball_loss(y, quantiles, TAU),
        "coverage": (y <= quantiles).astype(float),
        "baseline_pinball": pinball_loss(y, _quantiles_of_the_rest(data, fit.rows), TAU),
    }
    weight = data.weight[fit.rows]
    means = {name: np.average(score, axis=0, weights=weight).tolist() for name, score in scores.items()}
    return {"tau": TAU.tolist(), **means}


def _quantiles_of_the_rest(data: Dataset, rows: Ints) -> Floats:
    """For each of `rows`, the weighted quantiles of y without that row and its copies."""
    original = originals(data.x, data.y)
    weight = np.bincount(original, data.weight, len(original))
    order = np.argsort(data.y, kind="stable")
    mass, position = np.cumsum(weight[order]), np.argsort(order)[original[rows], None]
    own = weight[original[rows], None]
    wanted = TAU * (mass[-1] - own)
    below = np.searchsorted(mass, wanted)
    index = np.where(below < position, below, np.searchsorted(mass, wanted + own))
    return np.asarray(data.y[order[np.minimum(index, len(order) - 1)]])
