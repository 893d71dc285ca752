"""Categories with many levels, as numbers: each level's effect on y, and how unsure that effect is."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from qgp.core.auto.encoding import Encoder
from qgp.core.auto.ridge import Design
from qgp.core.data import Dataset, Floats, Ints

_MANY = 24  # levels
_FOLDS = 20
_SWEEPS = 8
_FITTED_ROWS = 20_000


@dataclass(frozen=True)
class Effects:
    """For column `source` of x, `table` (levels + 1, 2) holds each level's effect and its variance.

    The last row serves a level that is unseen or missing.
    """

    source: int
    table: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.table[_codes(x[:, self.source], len(self.table) - 1)]


def fit_effects(data: Dataset) -> tuple[tuple[Effects, ...], list[Floats]]:
    """Random effects, backfitted with an additive model of the other columns so that those do not blur them.

    Also returns the training rows' values (n, 2), each from other folds, lest a row see its own y.
    """
    wide = np.flatnonzero(data.levels > _MANY)
    if not len(wide):
        return (), []
    count, weight = len(data.y), data.weight
    t = (data.y - np.median(data.y)) / np.abs(data.y - np.median(data.y)).max()
    if abs(stats.kurtosis(t)) > 3:
        t = special.ndtri(stats.rankdata(t) / (count + 1))
    t = (t - t.mean()) / t.std()
    others, levels = np.delete(data.x, wide, axis=1), np.delete(data.levels, wide)
    x, few = Encoder.fit(others, levels)(others), slice(_FITTED_ROWS)
    design = Design(x[few], 0)
    gram = (design.features.T * weight[few]) @ design.features
    codes = [_codes(data.x[:, j], data.levels[j]) for j in wide]
    parts, ratios = np.zeros((len(wide), count)), np.ones(len(wide))
    noise, residual = 1.0, t
    for _ in range(_SWEEPS):
        left = t - parts.sum(axis=0)
        additive = design.additive(
            design.solve(gram / noise, (weight * left)[few] @ design.features / noise)[0]
        )
        residual = left - np.concatenate([additive(x[k : k + 8192]) for k in range(0, count, 8192)])
        for k, code in enumerate(codes):
            residual = residual + parts[k]
            total, mass = (np.bincount(code, v).astype(float) for v in (weight * residual, weight))
            effect, doubt = _shrink(total, mass, ratios[k]).T
            parts[k], settled = effect[code], np.sum(1 - doubt)
            residual = residual - parts[k]
            noise = (weight @ residual**2 + 1e-3) / (count - settled + 1)
            ratios[k] = np.clip(noise * (settled + 0.5) / (effect @ effect + 0.05), 1e-2, 1e4)

    fold, effects, values = np.arange(count) % _FOLDS, [], []
    for j, code, part, ratio in zip(wide, codes, parts, ratios, strict=True):
        cell, size = code * _FOLDS + fold, (data.levels[j] + 1) * _FOLDS
        total, mass = (
            np.bincount(cell, v, size).reshape(-1, _FOLDS) for v in (weight * (residual + part), weight)
        )
        total[-1] = mass[-1] = 0
        effects.append(Effects(int(j), _shrink(total.sum(axis=1), mass.sum(axis=1), ratio)))
        total, mass = (v.sum(axis=1)[code] - v[code, fold] for v in (total, mass))
        values.append(_shrink(total, mass, ratio))
    return tuple(effects), values


def _shrink(total: Floats, mass: Floats, ratio: float) -> Floats:
    """A level's posterior mean and variance. That and `ratio`, the noise's, are over the prior's."""
    return np.column_stack([total / (mass + ratio), ratio / (mass + ratio)])


def _codes(column: Floats, levels: int) -> Ints:
    return np.where(column >= 0, column, levels).astype(int)
