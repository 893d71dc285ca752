"""Values with a probability of their own: a spike that many rows share, and the y of a row seen before."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.auto.distributions import Spiked
from qgp.core.auto.families import Family
from qgp.core.auto.growing import JUDGED_ROWS, leading_columns, solve
from qgp.core.auto.kernel import Rows
from qgp.core.auto.numerics import span
from qgp.core.auto.ridge import Additive, log_odds
from qgp.core.auto.surface import Surface, blurred
from qgp.core.auto.tuning import tune
from qgp.core.data import Dataset, Floats, Ints, Progress
from qgp.core.distribution import Distribution
from qgp.core.repeats import row_keys

_SAY = 10  # the most repeats of one x that count as evidence


@dataclass(frozen=True)
class Spike:
    """P(y = value | x): a logistic regression on a GP of that event and on `columns` of x."""

    value: float
    surface: Surface
    columns: Ints
    odds: Additive

    def __call__(self, rows: Rows) -> Floats:
        """The log odds."""
        return self.odds(np.column_stack([self.surface.mean(rows), rows.x.take(self.columns, axis=1)]))

    def add_to(self, rest: Distribution, odds: Floats) -> Distribution:
        return Spiked(rest, np.full(len(odds), self.value), special.expit(np.clip(odds, -12, 12)))


def fit_spike(
    value: float, family: Family, x: Floats, y: Floats, weight: Floats, progress: Progress
) -> tuple[Spike, Floats]:
    """The spike, and its leave-one-out log odds at the first rows."""
    event = (y == value).astype(float)
    t, few = (event - event.mean()) / event.std(), slice(500)
    tuned = tune(family, x[few], t[few], np.ones_like(t[few]), family.mean, 8, span(progress, 0, 0.4))
    kernel, support = family.kernel(tuned.parameters), None if len(t) <= 800 else 200
    solved = solve(family, kernel, x, t, 1 / weight, support, span(progress, 0.4, 0.8))
    columns, few = leading_columns(kernel), slice(JUDGED_ROWS)
    key = blurred(solved.mean[few], solved.variance[few] - kernel.noise)
    odds, left_out = log_odds(np.c_[key, x[few, columns]], 1, event[few], weight[few])
    return Spike(value, solved.surface, columns, odds), left_out


@dataclass(frozen=True)
class Echo:
    """Where a repeated x nearly always repeats its y, a row seen before has that y with `chance`.

    keys: the sorted hashes of the training rows whose x has one y, which is in `values`.
    """

    keys: Ints
    values: Floats
    chance: float

    def add_to(self, rest: Distribution, x: Floats) -> Distribution:
        keys = row_keys(x)
        place = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        seen = self.keys[place] == keys
        return Spiked(rest, self.values[place], self.chance * seen) if seen.any() else rest


def fit_echo(data: Dataset, copies: Ints) -> Echo | None:
    """From distinct rows that each came `copies` times."""
    if not data.levels.all():  # equal counts of measured rows mean a table pasted again, not a lookup
        copies = copies // np.gcd.reduce(copies)
    if np.minimum(copies - 1, _SAY).sum() < 2 * _SAY:
        return None
    keys, first, site, variety = np.unique(
        row_keys(data.x), return_index=True, return_inverse=True, return_counts=True
    )
    repeats, single = np.minimum(np.bincount(site, copies) - 1, _SAY), variety == 1
    chance = float(repeats[single].sum() / (repeats.sum() + 2))
    return Echo(keys[single], data.y[first][single], chance) if chance > 0.5 else None
