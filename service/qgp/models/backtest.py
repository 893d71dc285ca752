"""The held-out rows behind a model's diagnostics, with the quantiles that each was given."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Clipped, QuantileTable
from qgp.core.fit import TAU, HeldOut
from qgp.core.numerics.arrays import have_length
from qgp.core.state import stored
from qgp.tables.parsing.cells import spread

LEVELS = np.r_[0.01, 0.025, TAU, 0.975, 0.99]
"""Those that are kept. Any other is interpolated along the normal score."""

_MOST_ROWS = 5000  # half a megabyte


@stored("backtest")
@dataclass(frozen=True)
class Backtest:
    """rows: (m,), each one's place among the training rows. With a time, a row recurs for each origin.

    table: (m, `LEVELS`). origin: (m,), a training row at the last moment that its forecast knew.
    """

    rows: Ints
    table: Floats
    origin: Ints | None

    @classmethod
    def of(cls, data: Dataset, scored: HeldOut, lower: float | None, upper: float | None) -> "Backtest":
        """Of the rows that the main scores pool."""
        ahead = scored.ahead
        pooled = np.arange(len(scored.rows)) if ahead is None else np.flatnonzero(ahead.steps <= ahead.pooled)
        kept = spread(pooled, _MOST_ROWS)
        if ahead is None:
            kept, origin = kept[np.argsort(scored.rows[kept])], None
        else:
            kept = kept[np.lexsort((scored.rows[kept], ahead.origin[kept]))]
            moments, first = np.unique(data.x[:, data.roles.time], return_index=True)
            origin = first[moments.searchsorted(ahead.origin[kept])].astype(np.int32)
        bounds = -np.inf if lower is None else lower, np.inf if upper is None else upper
        table = Clipped(scored.distribution.take(kept), *bounds).quantiles(LEVELS)
        return cls(scored.rows[kept].astype(np.int32), table, origin)

    def quantiles(self, tau: Floats) -> Floats:
        """(m, τ). Beyond the levels that are kept, the outermost stand in."""
        table = QuantileTable(special.ndtri(LEVELS), self.table, np.zeros(2))
        with np.errstate(invalid="ignore"):  # a duration that may never end has infinite quantiles
            found = table.quantiles(np.clip(tau, LEVELS[0], LEVELS[-1]))
        found[np.isnan(found)] = np.inf
        asked, kept = np.nonzero(np.equal.outer(tau, LEVELS))
        found[:, asked] = self.table[:, kept]
        return np.maximum.accumulate(found[:, np.argsort(tau)], axis=1)[:, np.argsort(np.argsort(tau))]

    def is_sound(self) -> bool:
        origins = [] if self.origin is None else [self.origin]
        return self.table.shape == (len(self.rows), len(LEVELS)) and have_length(len(self.rows), *origins)
