"""Ordered target encoding, for categories with too many levels for flags.

Such a category becomes two numbers: its level's random effect, and how unsure that is. A table of very many
categories has flags only for the most telling ones, and each other becomes its effect alone.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import blocks, normal_scores, quantised, z_scores
from qgp.core.preprocessing.additive import Design
from qgp.core.preprocessing.encoding import FLAGS, OneHotEncoder, flags_per_category
from qgp.core.state import stored

_CROWDED_FLAGS = 600  # if there would be more, only the most telling categories get any
_SWEEPS, _FITTED_ROWS = 8, 20_000  # of backfitting, and the rows that fit the other columns' additive model
_KURTOSIS = 3.0  # past this excess a few rows would set the effects, so normal scores of y are used
_BLOCK = 8192
_ORDERED_SWEEPS = 2  # in the second, each category is clear of all the others
_LEAST_SPARE = 0.25  # of the rows that one category would leave for judging the noise
# Weak priors that keep the two variances off zero: a number of imagined values, and their sum of squares.
_NOISE_PRIOR = 1, 1e-3
_EFFECT_PRIOR = 0.5, 0.05
_RATIO_RANGE = 1e-2, 1e4  # from levels that are all but fixed, to levels that do not matter


@stored("target_encoding")
@dataclass(frozen=True)
class TargetEncoding:
    """For column `source` of x, `table` (levels + 1, 1 or 2) holds each level's effect, and its variance.

    The last row serves a level that is unseen or missing.
    """

    source: int
    table: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.table[_codes(x[:, self.source], len(self.table) - 1)]


def crowded_out(data: Dataset) -> list[int]:
    """The categories that get no flags: if there would be too many, those that say least of y alone."""
    categories = np.flatnonzero(data.levels)
    flags = 1 + np.minimum(data.levels[categories], flags_per_category(data.levels, len(data.y)))
    if flags.sum() <= _CROWDED_FLAGS:
        return []
    sample = data.take(slice(_FITTED_ROWS))
    t = z_scores(normal_scores(sample.y))
    scores = [_evidence_of_effect(_codes(sample.x[:, j], data.levels[j]), t) for j in categories]
    best_first = np.argsort(-quantised(np.array(scores)), kind="stable")
    return sorted(categories[best_first][np.cumsum(flags[best_first]) > FLAGS].tolist())


def _evidence_of_effect(code: Ints, t: Floats) -> float:
    """The χ² of the levels' means of standardised t, in its deviations above what chance gives."""
    rows = np.bincount(code)
    freedom = np.count_nonzero(rows)
    return float((np.sum(_sums(code, t) ** 2 / rows.clip(1)) - freedom) / np.sqrt(2 * freedom))


def fit_target_encodings(
    data: Dataset, order: Ints | Floats, flagless: list[int]
) -> tuple[tuple[TargetEncoding, ...], list[Floats]]:
    """The encodings, and for each the training rows' values.

    A training row's values come from the rows after it in `order` (n,) alone. Leaving out just the row is
    not enough: within a level, that value is low exactly when the row's y is high.
    """
    is_wide = data.levels > flags_per_category(data.ignoring(flagless).levels, len(data.y))
    wide = np.flatnonzero(is_wide | np.isin(np.arange(len(is_wide)), flagless))
    if not len(wide):
        return (), []
    residual, effects, ratios = _backfit(data, wide)
    codes = [_codes(data.x[:, column], data.levels[column]) for column in wide]
    masses = [data.weight * (code < levels) for code, levels in zip(codes, data.levels[wide], strict=True)]
    widths = [1 if column in flagless else 2 for column in wide]

    encodings = []
    for k, (code, mass) in enumerate(zip(codes, masses, strict=True)):
        rows = data.levels[wide[k]] + 1
        total = (residual + effects[k]) * mass
        table = _shrink(_sums(code, total, rows), _sums(code, mass, rows), ratios[k])
        encodings.append(TargetEncoding(int(wide[k]), table[:, : widths[k]].copy()))

    # For the training rows, the other categories are taken out by their ordered values. Their fitted
    # effects have seen each row's y, and would hand it back through the later rows' residuals.
    residual = residual + effects.sum(axis=0)
    values: list[Floats] = [np.zeros((len(residual), 1)) for _ in wide]
    for _ in range(_ORDERED_SWEEPS if len(wide) > 1 else 1):
        for k, (code, mass) in enumerate(zip(codes, masses, strict=True)):
            residual = residual + values[k][:, 0]
            later_total, later_mass = _later_sums(code, order, np.array([residual * mass, mass]))
            values[k] = _shrink(later_total, later_mass, ratios[k])[:, : widths[k]]
            residual = residual - values[k][:, 0]
    return tuple(encodings), values


def _backfit(data: Dataset, wide: Ints) -> tuple[Floats, Floats, Floats]:
    """Random effects, backfitted with an additive model of the other columns so that those do not blur them.

    Returns the residuals, and for each wide column its rows' effects, and the noise's variance over theirs.
    """
    t, weight = _standardised(data.y), data.weight
    others = np.delete(data.x, wide, axis=1)
    x = OneHotEncoder.fit(others, np.delete(data.levels, wide))(others)
    sample = slice(_FITTED_ROWS)
    design = Design(x[sample])
    gram = design.gram(weight[sample])
    codes = [_codes(data.x[:, column], data.levels[column]) for column in wide]

    effects, ratios = np.zeros((len(wide), len(t))), np.ones(len(wide))
    freedom = np.zeros(len(wide))
    noise, residual = 1.0, t
    for _ in range(_SWEEPS):
        left = t - effects.sum(axis=0)
        additive = design.additive(design.solve(gram / noise, (weight * left)[sample] / noise).weights)
        residual = left - np.concatenate([additive(x[rows]) for rows in blocks(len(t), _BLOCK)])
        for k, code in enumerate(codes):
            residual = residual + effects[k]
            effect, variance = _shrink(_sums(code, weight * residual), _sums(code, weight), ratios[k]).T
            effects[k] = effect[code]
            residual = residual - effects[k]
            freedom[k] = np.sum(1 - variance)
            # The columns' degrees of freedom overlap, so their sum may pass the number of rows.
            spare_rows = max(len(t) - freedom.sum(), _LEAST_SPARE * (len(t) - freedom[k]))
            noise = (weight @ residual**2 + _NOISE_PRIOR[1]) / (spare_rows + _NOISE_PRIOR[0])
            ratio = noise * (freedom[k] + _EFFECT_PRIOR[0]) / (effect @ effect + _EFFECT_PRIOR[1])
            ratios[k] = np.clip(ratio, *_RATIO_RANGE)
    return residual, effects, ratios


def _standardised(y: Floats) -> Floats:
    centred = y - np.median(y)
    t = centred / np.abs(centred).max()
    if abs(np.mean(z_scores(t) ** 4) - 3) > _KURTOSIS:
        t = normal_scores(t)
    return z_scores(t)


def _sums(code: Ints, values: Floats, levels: int = 0) -> Floats:
    return np.bincount(code, values, levels).astype(float)


def _later_sums(code: Ints, order: Ints | Floats, values: Floats) -> Floats:
    """For each row, the sums of `values` (k, n) over the rows with its code that are higher in `order`."""
    rank = np.unique(order, return_inverse=True)[1]
    place = code * (rank.max() + 1) + rank
    by_place = np.argsort(place, kind="stable")
    running = np.cumsum(values[:, by_place], axis=1)
    last_of_level = code[by_place].searchsorted(code, "right") - 1
    last_of_rank = place[by_place].searchsorted(place, "right") - 1
    return np.asarray(running[:, last_of_level] - running[:, last_of_rank])


def _shrink(total: Floats, mass: Floats, ratio: float) -> Floats:
    """A level's posterior mean and variance. That and `ratio`, the noise's, are over the prior's."""
    return np.column_stack([total / (mass + ratio), ratio / (mass + ratio)])


def _codes(column: Floats, levels: int) -> Ints:
    """A level that training lacked has the last code. That goes too for a series that outcomes have added."""
    return np.where((column >= 0) & (column < levels), column, levels).astype(int)
