"""Quantile tables: the residual shape Z, overall and as it changes with a key such as the mean."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy import special

from qgp.core.auto.numerics import effective_rows, weighted_quantiles
from qgp.core.data import Floats

SCORES = np.sinh(np.linspace(-1.9, 1.9, 45)) * (3.3 / np.sinh(1.9))
"""The normal scores at which every table is kept: dense in the middle, where humps part."""

LEVELS: Floats = special.ndtr(SCORES)
_MIDDLE = len(SCORES) // 2
_BEYOND = 2.5  # rows that must lie beyond a level for the data to speak of it
_CHANCE_MISFIT = 0.15
_DEGREES = np.array([2.5, 3.5, 5, 8, 14, 30, 100])


@dataclass(frozen=True)
class Table:
    """Quantiles `values` (m, levels) at increasing `keys` (m,), joined by straight lines."""

    keys: Floats
    values: Floats

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        return np.arange(len(self.keys), dtype=float), np.diff(self.values, axis=0, append=self.values[-1:])

    def __call__(self, key: Floats) -> Floats:
        if len(self.keys) == 1:
            return self.values
        places, rises = self._steps
        place = np.interp(key, self.keys, places)
        below = place.astype(int)
        return np.asarray(self.values.take(below, 0) + (place - below)[:, None] * rises.take(below, 0))


@cache
def _student(degrees: float) -> Floats:
    return np.asarray(special.stdtrit(degrees, LEVELS))


def student(z: Floats, weight: Floats) -> Floats:
    """Quantiles of the centred Student t that fits z, with tails no lighter than so few rows warrant."""
    z, weight = z[:4000], weight[:4000] / weight[:4000].sum()
    degrees = np.minimum(_DEGREES, max(len(z) - 2, 2))[:, None]
    squares = np.minimum(z * z, 1e12)
    variance = np.full_like(degrees, np.median(squares) * 2 + 1e-12)
    for _ in range(8):
        variance = ((degrees + 1) * squares / (degrees + squares / variance)) @ weight[:, None] + 1e-24
    density = -special.betaln(degrees / 2, 0.5) - np.log(degrees * variance) / 2
    density -= (degrees + 1) / 2 * np.log1p(squares / (degrees * variance)) @ weight[:, None]
    belief = special.softmax(len(z) * density[:, 0])
    return np.asarray(belief @ (np.sqrt(variance) * [_student(float(d)) for d in degrees[:, 0]]))


def shrunk(values: Floats, weight: Floats, prior: Floats, patience: float) -> Floats:
    """The quantiles of `values`, drawn toward `prior` unless they differ by more than chance.

    `patience` is the number of rows at which the two count equally, when they agree.
    Where too few rows lie beyond a level, the tail follows the prior's.
    """
    count = effective_rows(weight)
    if count < 4 * _BEYOND:
        return prior
    found = weighted_quantiles(values, weight, LEVELS)
    misfit = count * np.trapezoid((np.interp(found, prior, LEVELS) - LEVELS) ** 2, LEVELS)  # Cramér–von Mises
    trust = max(count / (count + patience), 1 - _CHANCE_MISFIT / (misfit + 1e-9))
    return with_tails(trust * found + (1 - trust) * prior, count, prior)


def with_tails(table: Floats, count: float, model: Floats = SCORES) -> Floats:
    """Continue quantiles (..., levels) of `count` rows in the shape of `model`, past their evidence."""
    edge = min(int(LEVELS.searchsorted(_BEYOND / count)), _MIDDLE - 4)
    for last, beyond in ((edge, slice(edge)), (-1 - edge, slice(len(LEVELS) - edge, None))):
        stretch = (table[..., [last]] - table[..., [_MIDDLE]]) / (model[last] - model[_MIDDLE] or 1.0)
        table[..., beyond] = table[..., [last]] + stretch * (model[beyond] - model[last])
    return table


@lru_cache(maxsize=256)
def smoother(rows: int) -> Floats:
    """A matrix that, on the right of tables made from that many rows, blurs them along the score.

    Empirical quantiles have a ragged density. Straight lines, and so Gaussians, pass unchanged.
    """
    scores = SCORES[:, None] + special.ndtri((np.arange(64) + 0.5) / 64) / rows**0.3
    cell = SCORES[1:-1].searchsorted(scores)
    along = ((scores - SCORES[cell]) / np.diff(SCORES)[cell])[..., None]
    unit = np.eye(len(SCORES))
    return np.asarray((unit[cell] * (1 - along) + unit[cell + 1] * along).mean(axis=1).T)


def by_key(key: Floats, values: Floats, weight: Floats, bins: int, prior: Floats | None) -> Table:
    """Tables for overlapping windows of rows with a similar key. With no prior they are left as found."""
    windows = [
        np.concatenate(pair) for pair in pairwise(np.array_split(np.argsort(key, kind="stable"), bins + 1))
    ]
    keys, first = np.unique([np.median(key[rows]) for rows in windows], return_index=True)
    tables = [
        with_tails(weighted_quantiles(values[rows], weight[rows], LEVELS), len(rows))
        if prior is None
        else shrunk(values[rows], weight[rows], prior, 200)
        for rows in (windows[k] for k in first)
    ]
    return Table(keys, np.array(tables))
