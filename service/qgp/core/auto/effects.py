"""Categories with too many levels for flags, as numbers: each level's effect, and how unsure it is."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from qgp.core.auto.encoding import Encoder, flag_room
from qgp.core.auto.numerics import blocks
from qgp.core.auto.ridge import Design
from qgp.core.data import Dataset, Floats, Ints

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

    Also returns the training rows' values (n, 2), each from the rows after it alone. Leaving out just
    the row is not enough: within a level, that value is low exactly when the row's y is high.
    """
    wide = np.flatnonzero(data.levels > flag_room(data.levels, len(data.y)))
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
        residual = left - np.concatenate([additive(x[part]) for part in blocks(count, 8192)])
        for k, code in enumerate(codes):
            residual = residual + parts[k]
            total, mass = (np.bincount(code, v).astype(float) for v in (weight * residual, weight))
            effect, doubt = _shrink(total, mass, ratios[k]).T
            parts[k], settled = effect[code], np.sum(1 - doubt)
            residual = residual - parts[k]
            noise = (weight @ residual**2 + 1e-3) / (count - settled + 1)
            ratios[k] = np.clip(noise * (settled + 0.5) / (effect @ effect + 0.05), 1e-2, 1e4)

    effects, values = [], []
    for j, code, part, ratio in zip(wide, codes, parts, ratios, strict=True):
        own = np.array([residual + part, np.ones(count)]) * weight * (code < data.levels[j])
        total, mass = (np.bincount(code, v, data.levels[j] + 1).astype(float) for v in own)
        effects.append(Effects(int(j), _shrink(total, mass, ratio)))
        values.append(_shrink(_later(own[0], code), _later(own[1], code), ratio))
    return tuple(effects), values


def _later(values: Floats, code: Ints) -> Floats:
    """For each row, the sum of the values of later rows with its code."""
    order = np.argsort(code, kind="stable")
    running, found = np.cumsum(values[order]), np.empty(len(code))
    found[order] = running[code[order].searchsorted(code[order], "right") - 1] - running
    return found


def _shrink(total: Floats, mass: Floats, ratio: float) -> Floats:
    """A level's posterior mean and variance. That and `ratio`, the noise's, are over the prior's."""
    return np.column_stack([total / (mass + ratio), ratio / (mass + ratio)])


def _codes(column: Floats, levels: int) -> Ints:
    return np.where(column >= 0, column, levels).astype(int)
