"""Tables of quantiles for the residuals' shape Z: overall, and as it changes with the mean."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.ensemble.levels import LEVELS, with_tails
from qgp.core.numerics.arrays import TINY, effective_rows, weighted_quantiles
from qgp.core.state import stored

# The rows at which a table counts as much as its prior. It is high for tables by the mean, whose luck would
# make a curve ripple.
_OVERALL_PRIOR_ROWS, _LOCAL_PRIOR_ROWS = 150, 2000
_ROOT_ROWS_PER_BIN, _MOST_BINS = 6, 32  # there is a table by the mean for each so many of √rows
_ROWS_BEYOND = 2.5  # a level, for the data to speak of it. Further out, a tail follows the prior's.
_DEGREES = np.array([2.5, 3.5, 5, 8, 14, 30, 100])  # from barely finite variance to nearly Gaussian
_STUDENT_ROWS = 4000  # enough to choose among those
_STUDENT_STEPS = 8
_CHANCE_MISFIT = 0.15  # about the mean of Cramér and von Mises' statistic when the prior is right


@stored("shape_table")
@dataclass(frozen=True)
class ShapeTable:
    """Quantiles `values` (m, levels) at increasing `keys` (m,), joined by straight lines."""

    keys: Floats
    values: Floats

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        return np.arange(len(self.keys), dtype=float), np.diff(self.values, axis=0, append=self.values[-1:])

    def __call__(self, key: Floats) -> Floats:
        """(n, levels); or (1, levels) from a table that is the same for all."""
        if len(self.keys) == 1:
            return self.values
        places, rises = self._steps
        place = np.interp(key, self.keys, places)
        below = place.astype(int)
        return np.asarray(self.values.take(below, 0) + (place - below)[:, None] * rises.take(below, 0))

    def is_sound(self) -> bool:
        return self.keys.shape == self.values.shape[:1]


def fit_shapes(key: Floats, z: Floats, weight: Floats, design_effect: float) -> tuple[ShapeTable, ShapeTable]:
    """From held-out standardised errors z, and their rows' means as a `key`.

    One table is for all rows, and is drawn toward a Student t. The other is for overlapping windows of rows
    with a similar key, and is drawn toward the first.
    """
    of_student = student(z, weight, design_effect)
    prior = ShapePrior(of_student, _OVERALL_PRIOR_ROWS, design_effect)
    overall = replace(prior, quantiles=prior.updated(z, weight), rows=_LOCAL_PRIOR_ROWS)

    bins = int(np.clip(len(key) ** 0.5 / _ROOT_ROWS_PER_BIN, 2, _MOST_BINS))
    parts = np.array_split(np.argsort(key, kind="stable"), bins + 1)
    windows = [np.concatenate(pair) for pair in pairwise(parts)]
    keys, distinct = np.unique([np.median(key[rows]) for rows in windows], return_index=True)
    by_key = [overall.updated(z[windows[k]], weight[windows[k]]) for k in distinct]
    return ShapeTable(np.zeros(1), overall.quantiles[None]), ShapeTable(keys, np.array(by_key))


def student(z: Floats, weight: Floats, design_effect: float = 1.0) -> Floats:
    """Quantiles of the centred Student t that fits z, with tails no lighter than so few rows warrant."""
    z, weight = z[:_STUDENT_ROWS], weight[:_STUDENT_ROWS, None] / weight[:_STUDENT_ROWS].sum()
    independent = len(z) / design_effect
    degrees = np.minimum(_DEGREES, max(independent - 2, 2))[:, None]
    squares = np.minimum(z * z, 1 / TINY)
    variance = np.full_like(degrees, np.median(squares) * 2 + TINY)
    for _ in range(_STUDENT_STEPS):  # of EM, for all the degrees at once
        variance = ((degrees + 1) * squares / (degrees + squares / variance)) @ weight + TINY**2
    log_density = -special.betaln(degrees / 2, 0.5) - np.log(degrees * variance) / 2
    log_density -= (degrees + 1) / 2 * np.log1p(squares / (degrees * variance)) @ weight
    belief = special.softmax(independent * log_density[:, 0])
    quantiles = np.sqrt(variance) * [_student_quantiles(float(each)) for each in degrees[:, 0]]
    return np.asarray(belief @ quantiles)


@cache
def _student_quantiles(degrees: float) -> Floats:
    return np.asarray(special.stdtrit(degrees, LEVELS))


@dataclass(frozen=True)
class ShapePrior:
    """`quantiles` that count as much as that many `rows`, unless the data differ by more than chance.

    design_effect: how many of the data's rows are worth one independent row.
    """

    quantiles: Floats
    rows: float
    design_effect: float = 1.0

    def updated(self, values: Floats, weight: Floats) -> Floats:
        """The quantiles of `values`, drawn toward the prior's."""
        count = effective_rows(weight)
        if count < 4 * _ROWS_BEYOND:  # not even the quartiles are known
            return self.quantiles
        found = weighted_quantiles(values, weight, LEVELS)
        level_under_prior = np.interp(found, self.quantiles, LEVELS)
        independent = count / self.design_effect
        misfit = independent * np.trapezoid((level_under_prior - LEVELS) ** 2, LEVELS)
        trust = max(independent / (independent + self.rows), 1 - _CHANCE_MISFIT / (misfit + TINY))
        blend = trust * found + (1 - trust) * self.quantiles
        return with_tails(blend, _ROWS_BEYOND / count, shape=self.quantiles)
